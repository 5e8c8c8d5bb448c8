"""The samples that a stroke works on, and how far round its shape each brush needs them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from ..basics.limits import TRUNCATION
from ..basics.scalars import f32
from ..basics.workers import Lazy
from ..field.field import Field
from ..field.field_grid import FieldGrid
from ..layers.bricks import CELLS, COATS, SAMPLES, UNTOUCHED, BrickKey, Place, Sculpt
from . import filters, hidden
from .brush import COATING, SOLID, SURFACE, UPRIGHT, Brush
from .hidden import Hidden
from .outlook import Station
from .shapes import OUTSIDE

LIFT = 0.5  # radii that raise and lower move the ground at strength 1
WIDEST_BLUR = 8  # samples
WIDEST_ROUNDING = 3.0  # m

NEED_GROUND = {"raise", "lower", "smooth", "roughen"}  # these do nothing high in the air


@dataclass(eq=False)
class Block:
    """The samples of a box of bricks, with a margin."""

    field: Field
    brush: Brush
    place: Place  # of its first stack
    stacks: int  # a side
    heights: range  # of the bricks that the stroke reaches
    ramp: np.ndarray | None = None  # its two ends
    shallow: bool = False  # leave out the bricks under the surface
    stations: tuple[Station, ...] = ()  # those near it, if the stroke is in a cave at any of them
    target: np.ndarray | None = None  # what a blending brush moves towards, once it is known
    swept: int = 0  # how many segments `reached` has seen

    def __post_init__(self) -> None:
        self.resolution, size = self.field.sculpt.resolution, self.field.sculpt.brick_size
        self._margin = margin(self.brush, self.resolution)
        self._outer_margin = hidden.margin(self.resolution) if self.brush.kind in SURFACE else 0
        self.xs, self.ys = (self._axis(first, first + self.stacks) for first in self.place)
        bottom, top, headroom = self.heights.start, self.heights.stop, reach(self.brush, self.resolution)[1]
        if self.shallow:
            bottom = min(max(bottom, math.floor((self._patch.survey.surface_span[0] - headroom) / size)), top)
        if self.brush.kind in NEED_GROUND:
            sculpted = [(z + 1) * size for _, _, z in self.field.sculpt.over(self.xs, self.ys)]
            highest = max(
                [
                    self._patch.survey.surface_span[1],
                    *sculpted,
                    *(near.high[2] for near in self._patch.shapes),
                ]
            )
            top = max(min(top, math.ceil((highest + headroom) / size)), bottom)
        self._levels, self.zs = range(bottom, top), self._axis(bottom, top)
        unreached = OUTSIDE if self.brush.kind in SOLID else 0
        self.reached = np.full((len(self.zs), len(self.ys), len(self.xs)), unreached, f32)

    def _axis(self, first: int, end: int) -> np.ndarray:
        return np.arange(first * CELLS - self._margin, end * CELLS + self._margin + 1) * self.resolution

    def _widened(self, axis: np.ndarray) -> np.ndarray:
        """Return an axis with the further samples that tell what is hidden."""
        steps = np.arange(-self._outer_margin, len(axis) + self._outer_margin)
        return axis[0] + steps * self.resolution

    def bricks_near(self, marked: np.ndarray) -> Iterator[tuple[BrickKey, tuple]]:
        """The key of each brick that marked samples can affect, and where its own samples are."""
        lift = math.ceil(lift_of(self.brush) / self.resolution)
        for y, x in product(range(self.stacks), repeat=2):
            side = SAMPLES + 2 * self._margin
            layers = filters.marked_layers(marked, y * CELLS, x * CELLS, side).tolist()
            for z, height in enumerate(self._levels):
                if any(layers[max(z * CELLS - lift, 0) : z * CELLS + side + lift]):
                    starts = (index * CELLS + self._margin for index in (z, y, x))
                    yield (
                        (self.place[0] + x, self.place[1] + y, height),
                        tuple(slice(i, i + SAMPLES) for i in starts),
                    )

    @Lazy
    def _patch(self) -> FieldGrid:
        # A weak dig blends over the whole distance, so that strength is a share of the radius.
        limit = TRUNCATION + self.brush.radius * (self.brush.kind in SOLID)
        return FieldGrid(self.field, self._widened(self.xs), self._widened(self.ys), limit)

    @Lazy
    def _ground(self) -> tuple[np.ndarray, Hidden | None]:
        if self.brush.kind not in SURFACE:
            return self._patch.sample(self.zs), None
        axes = self._widened(self.xs), self._widened(self.ys), self._widened(self.zs)
        return hidden.find(self._patch, axes, self.resolution, self.brush, self.stations)

    @property
    def before(self) -> np.ndarray:
        """The densities before the stroke."""
        return self._ground[0]

    @property
    def hidden(self) -> Hidden | None:
        """What the stroke must leave alone, if there is any such thing in the block."""
        return self._ground[1]

    @property
    def visible(self) -> np.ndarray:
        """The densities before the stroke, without the caves that are hidden from it."""
        return self.hidden.filled if self.hidden else self.before

    def look_from(self, stations: tuple[Station, ...]) -> bool:
        """Take up the stations so far, and return whether they change what is hidden."""
        if len(stations) == len(self.stations):  # a stroke only ever gains stations
            return False
        self.stations = stations
        self.target = None
        vars(self).pop("_ground", None)
        return True

    @Lazy
    def paint(self) -> dict[str, np.ndarray]:
        """The shares before the stroke, of the materials that have any."""
        shares: dict[str, np.ndarray] = {}
        first = [round(axis[0] / self.resolution) for axis in (self.zs, self.ys, self.xs)]
        for key, brick in self.field.sculpt.over(self.xs, self.ys).items():
            starts = [index * CELLS - start for index, start in zip(key[::-1], first, strict=True)]
            inside = tuple(slice(max(start, 0), max(start + SAMPLES, 0)) for start in starts)
            for name in COATS:
                if (channel := getattr(brick, name)) is not getattr(UNTOUCHED, name):
                    part = shares.setdefault(name, np.zeros_like(self.reached))[inside]
                    taken = tuple(
                        slice(max(-start, 0), max(-start, 0) + size)
                        for start, size in zip(starts, part.shape, strict=True)
                    )
                    part[:] = channel[taken] if channel.size > 1 else channel
        return shares

    def generated(self) -> np.ndarray:
        return FieldGrid(
            replace(self.field, sculpt=Sculpt()), self.xs, self.ys, TRUNCATION, self._patch.survey
        ).sample(self.zs)

    @property
    def weights(self) -> np.ndarray:
        return self.reached * f32(self.brush.strength)


def blur_reach(brush: Brush, resolution: float) -> int:
    width = bump_width(brush, resolution) if brush.kind == "roughen" else brush.radius
    return min(max(round(width / 2 / resolution), 1), WIDEST_BLUR)


def bump_width(brush: Brush, resolution: float) -> float:
    return min(max(brush.radius / 3, 2.7 * resolution), 8.0)


def _is_exact(brush: Brush) -> bool:
    """Whether it stores its own shape, and so needs no neighbouring samples."""
    return brush.kind == "fill" or (brush.kind in SOLID and brush.strength == 1)


def margin(brush: Brush, resolution: float) -> int:
    """Samples round a brick that its new values depend on."""
    if brush.kind in COATING or _is_exact(brush):
        return 0
    return (
        round(TRUNCATION / resolution)
        + 2
        + (blur_reach(brush, resolution) if brush.kind in {"smooth", "roughen"} else 0)
    )


def reach(brush: Brush, resolution: float) -> tuple[float, float]:
    """Metres past the shape within which samples can change: level, and up or down."""
    level = 0.0 if brush.kind in COATING else TRUNCATION
    if brush.kind in SOLID:
        level += rim_rounding(brush)
    if level and not _is_exact(brush):
        level += 2 * resolution
    return level, level + lift_of(brush)


def lift_of(brush: Brush) -> float:
    return LIFT * brush.radius * brush.strength if brush.kind in UPRIGHT else 0.0


def rim_rounding(brush: Brush) -> float:
    return brush.falloff * min(brush.radius, WIDEST_ROUNDING)
