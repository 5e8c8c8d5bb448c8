"""The samples that a stroke works on, and how far round its shape each brush needs them.

A stroke divides the ground into blocks of samples, which threads work on side by side. These have nothing
to do with the blocks of the blocky styles.
"""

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
from ..generators import weathering
from ..layers.bricks import CELLS, COAT_CHANNELS, SAMPLES, UNTOUCHED, BrickKey, Place, Sculpt
from . import filters, hidden
from .brush import COATING, NEED_GROUND, SOLID, SURFACE, UPRIGHT, Brush
from .hidden import Hidden
from .outlook import Station
from .shapes import OUTSIDE

LIFT = 0.5  # radii that raise and lower move the ground at strength 1
WIDEST_BLUR = 8  # samples
WIDEST_ROUNDING = 3.0  # m
NARROWEST_BUMP = 2.7  # samples
WIDEST_BUMP = 8.0  # m


@dataclass(eq=False)
class Block:
    """The samples of a box of bricks, with a margin. Its arrays are indexed [z, y, x].

    `reached` tells how far the stroke has come at each sample: for a solid brush the depth inside its shape,
    and for a soft one a weight from 0 to 1.
    """

    field: Field
    brush: Brush
    first_stack: Place
    stacks_per_side: int
    heights: range  # the z of the bricks that the stroke reaches
    ramp_ends: np.ndarray | None = None
    shallow: bool = False  # leave out the bricks under the surface
    stations: tuple[Station, ...] = ()  # those near it, if the stroke is in a cave at any of them
    target: np.ndarray | None = None  # what a blending brush moves towards, once it is known
    swept_segments: int = 0  # how many of the stroke's segments `reached` includes

    def __post_init__(self) -> None:
        self.resolution = self.field.sculpt.resolution
        self._margin = margin(self.brush, self.resolution)
        self._outer_margin = hidden.margin(self.resolution) if self.brush.kind in SURFACE else 0
        self.xs, self.ys = (self._axis(first, first + self.stacks_per_side) for first in self.first_stack)
        self._needed_heights = self._trimmed(self.heights)
        self.zs = self._axis(self._needed_heights.start, self._needed_heights.stop)
        unreached = OUTSIDE if self.brush.kind in SOLID else 0
        self.reached = np.full((len(self.zs), len(self.ys), len(self.xs)), unreached, f32)

    def covers(self, heights: range) -> bool:
        """Return whether it has all that is needed of the bricks at these heights."""
        needed = self._trimmed(heights)
        return not needed or (needed.start in self._needed_heights and needed[-1] in self._needed_heights)

    def _trimmed(self, heights: range) -> range:
        """Return heights without the air that the brush cannot change, nor the underground if `shallow`."""
        size = self.field.sculpt.brick_size
        bottom, top = heights.start, heights.stop
        _, vertical_reach = reach(self.brush, self.resolution)
        if self.shallow:
            lowest_surface, _ = self._grid.survey.surface_span
            bottom = min(max(bottom, math.floor((lowest_surface - vertical_reach) / size)), top)
        if self.brush.kind in NEED_GROUND:
            _, highest_surface = self._grid.survey.surface_span
            brick_tops = [(z + 1) * size for _, _, z in self.field.sculpt.over(self.xs, self.ys)]
            shape_tops = [near.high[2] for near in self._grid.shapes]
            highest = max([highest_surface, *brick_tops, *shape_tops])
            top = max(min(top, math.ceil((highest + vertical_reach) / size)), bottom)
        return range(bottom, top)

    def _axis(self, first: int, end: int) -> np.ndarray:
        """Return the samples' coordinates in metres, for the bricks from `first` to before `end`."""
        return np.arange(first * CELLS - self._margin, end * CELLS + self._margin + 1) * self.resolution

    def _widened(self, axis: np.ndarray) -> np.ndarray:
        """Return an axis with the further samples that tell what is hidden."""
        steps = np.arange(-self._outer_margin, len(axis) + self._outer_margin)
        return axis[0] + steps * self.resolution

    def bricks_near(self, marked: np.ndarray) -> Iterator[tuple[BrickKey, tuple]]:
        """Yield the key of each brick that marked samples can affect, and the slices of its own samples."""
        lift = math.ceil(lift_distance(self.brush) / self.resolution)
        side = SAMPLES + 2 * self._margin
        first_x, first_y = self.first_stack
        for y, x in product(range(self.stacks_per_side), repeat=2):
            layers = filters.marked_layers(marked, y * CELLS, x * CELLS, side).tolist()
            for z, height in enumerate(self._needed_heights):
                if any(layers[max(z * CELLS - lift, 0) : z * CELLS + side + lift]):
                    starts = (index * CELLS + self._margin for index in (z, y, x))
                    slices = tuple(slice(start, start + SAMPLES) for start in starts)
                    yield (first_x + x, first_y + y, height), slices

    @Lazy
    def _grid(self) -> FieldGrid:
        """The field over the block and its outer margin."""
        limit = TRUNCATION
        if self.brush.kind in SOLID:
            # A weak dig blends over the whole distance, so that strength is a share of the radius.
            limit += self.brush.radius
        return FieldGrid(self.field, self._widened(self.xs), self._widened(self.ys), limit)

    @Lazy
    def _ground(self) -> tuple[np.ndarray, Hidden | None]:
        """The values of `before` and `hidden`, which are worked out together."""
        if self.brush.kind not in SURFACE:
            return self._grid.sample(self.zs), None
        axes = self._widened(self.xs), self._widened(self.ys), self._widened(self.zs)
        return hidden.find(self._grid, axes, self.resolution, self.brush, self.stations)

    @property
    def before(self) -> np.ndarray:
        """The densities before the stroke."""
        densities, _ = self._ground
        return densities

    @property
    def hidden(self) -> Hidden | None:
        """What the stroke must leave alone, if there is any such thing in the block."""
        _, hidden_ground = self._ground
        return hidden_ground

    @property
    def visible(self) -> np.ndarray:
        """The densities before the stroke, without the caves that are hidden from it."""
        return self.hidden.filled if self.hidden else self.before

    def update_stations(self, stations: tuple[Station, ...]) -> bool:
        """Store the stroke's stations so far, and return whether they change what is hidden."""
        if len(stations) == len(self.stations):  # a stroke only ever gains stations
            return False
        self.stations = stations
        self.target = None
        vars(self).pop("_ground", None)  # so that it is worked out again
        return True

    @Lazy
    def coats(self) -> dict[str, np.ndarray]:
        """The channels of paint and plants before the stroke, by name. Untouched ones are left out."""
        coats: dict[str, np.ndarray] = {}
        origin = [round(axis[0] / self.resolution) for axis in (self.zs, self.ys, self.xs)]
        for key, brick in self.field.sculpt.over(self.xs, self.ys).items():
            # Where the brick starts in the block, as z, y and x. It may stick out on any side.
            starts = [index * CELLS - first for index, first in zip(key[::-1], origin, strict=True)]
            in_block = tuple(slice(max(start, 0), max(start + SAMPLES, 0)) for start in starts)
            for name in COAT_CHANNELS:
                if (channel := getattr(brick, name)) is not getattr(UNTOUCHED, name):
                    overlap = coats.setdefault(name, np.zeros_like(self.reached))[in_block]
                    in_brick = tuple(
                        slice(max(-start, 0), max(-start, 0) + size)
                        for start, size in zip(starts, overlap.shape, strict=True)
                    )
                    overlap[:] = channel[in_brick] if channel.size > 1 else channel
        return coats

    def sample_unsculpted(self) -> np.ndarray:
        """Return the densities that the block would have without any sculpt."""
        unsculpted = replace(self.field, sculpt=Sculpt())
        return FieldGrid(unsculpted, self.xs, self.ys, TRUNCATION, self._grid.survey).sample(self.zs)

    @property
    def weights(self) -> np.ndarray:
        """How strongly a soft brush acts on each sample, from 0 to 1. Each call gives a new array."""
        return self.reached * f32(self.brush.strength)


def blur_reach(brush: Brush, resolution: float) -> int:
    """Return how many samples the blur of smooth and roughen reaches to each side."""
    width = bump_width(brush, resolution) if brush.kind == "roughen" else brush.radius
    return min(max(round(width / 2 / resolution), 1), WIDEST_BLUR)


def bump_width(brush: Brush, resolution: float) -> float:
    """Return the width in metres of the largest bumps that roughen makes."""
    return min(max(brush.radius / 3, NARROWEST_BUMP * resolution), WIDEST_BUMP)


def _is_exact(brush: Brush) -> bool:
    """Return whether the brush stores its own shape, and so needs no neighbouring samples."""
    return brush.kind == "fill" or (brush.kind in SOLID and brush.strength == 1)


def margin(brush: Brush, resolution: float) -> int:
    """Return how many samples round a brick its new values depend on."""
    if brush.kind in COATING or _is_exact(brush):
        return int(brush.weathering > 0)  # which needs the shape's slope
    samples = round(TRUNCATION / resolution) + 2  # what `filters.as_distances` and `filters.bounds` read
    if brush.kind in {"smooth", "roughen"}:
        samples += blur_reach(brush, resolution)
    return samples


def reach(brush: Brush, resolution: float) -> tuple[float, float]:
    """Return how many metres past the brush's shape samples can change, horizontally and vertically."""
    if brush.kind in COATING:
        return 0.0, 0.0
    horizontal = TRUNCATION
    if brush.kind in SOLID:
        horizontal += spread(brush)
    if not _is_exact(brush):
        horizontal += 2 * resolution
    return horizontal, horizontal + lift_distance(brush)


def lift_distance(brush: Brush) -> float:
    """Return the most metres that raise or lower moves the ground, or 0 for other brushes."""
    return LIFT * brush.radius * brush.strength if brush.kind in UPRIGHT else 0.0


def rim_rounding(brush: Brush) -> float:
    """Return the metres over which a solid brush rounds the edge where its shape meets the ground."""
    return brush.falloff * min(brush.radius, WIDEST_ROUNDING)


def spread(brush: Brush) -> float:
    """Return the metres past a solid brush's shape that its rounding and its weathering reach."""
    return rim_rounding(brush) + weathering.REACH * brush.weathering
