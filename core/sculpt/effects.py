"""What each brush does to the bricks of one block.

An effect sees the ground as it was before the stroke, and how far the stroke has reached each sample so far.
So the result depends only on the path, and not on how many events it came in.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from ..field import noise
from ..field.field import Field, Patch
from ..scalars import f32
from . import filters
from .bricks import CELLS, MATERIALS, SAMPLES, TRUNCATION, UNTOUCHED, Brick, BrickKey, Place, Sculpt
from .brush import SOLID, UPRIGHT, Brush
from .shapes import OUTSIDE

LIFT = 0.5  # radii that raise and lower move the ground at strength 1
WIDEST_BLUR = 8  # samples
WIDEST_ROUNDING = 3.0  # m
ROUGHNESS = 0.8  # the bumps' height against their width

_NEED_GROUND = {"raise", "lower", "smooth", "roughen"}  # these do nothing high in the air

Change = Callable[[Brick, tuple], Brick]  # a brick, and where its samples are in the block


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
    swept: int = 0  # how many segments `reached` has seen

    def __post_init__(self) -> None:
        self.resolution, size = self.field.sculpt.resolution, self.field.sculpt.brick_size
        self._margin = margin(self.brush, self.resolution)
        self.xs, self.ys = (self._axis(first, first + self.stacks) for first in self.place)
        bottom, top, headroom = self.heights.start, self.heights.stop, reach(self.brush, self.resolution)[1]
        if self.shallow:
            bottom = min(max(bottom, math.floor((self._patch.survey.relief[0] - headroom) / size)), top)
        if self.brush.kind in _NEED_GROUND:
            sculpted = [(z + 1) * size for _, _, z in self.field.sculpt.over(self.xs, self.ys)]
            highest = max([self._patch.survey.relief[1], *sculpted])
            top = max(min(top, math.ceil((highest + headroom) / size)), bottom)
        self._levels, self.zs = range(bottom, top), self._axis(bottom, top)
        unreached = OUTSIDE if self.brush.kind in SOLID else 0
        self.reached = np.full((len(self.zs), len(self.ys), len(self.xs)), unreached, f32)

    def _axis(self, first: int, end: int) -> np.ndarray:
        return np.arange(first * CELLS - self._margin, end * CELLS + self._margin + 1) * self.resolution

    def bricks_near(self, marked: np.ndarray) -> Iterator[tuple[BrickKey, tuple]]:
        """The key of each brick that marked samples can affect, and where its own samples are."""
        lift = math.ceil(_lift_of(self.brush) / self.resolution)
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

    @cached_property
    def _patch(self) -> Patch:
        # A weak dig blends over the whole distance, so that strength is a share of the radius.
        return Patch(
            self.field, self.xs, self.ys, TRUNCATION + self.brush.radius * (self.brush.kind in SOLID)
        )

    @cached_property
    def before(self) -> np.ndarray:
        return self._patch.sample(self.zs)

    @cached_property
    def paint(self) -> dict[str, np.ndarray]:
        """The shares before the stroke, of the materials that have any."""
        shares: dict[str, np.ndarray] = {}
        first = [round(axis[0] / self.resolution) for axis in (self.zs, self.ys, self.xs)]
        for key, brick in self.field.sculpt.over(self.xs, self.ys).items():
            starts = [index * CELLS - start for index, start in zip(key[::-1], first, strict=True)]
            inside = tuple(slice(max(start, 0), max(start + SAMPLES, 0)) for start in starts)
            for name in MATERIALS:
                if (channel := getattr(brick, name)) is not getattr(UNTOUCHED, name):
                    part = shares.setdefault(name, np.zeros_like(self.reached))[inside]
                    taken = tuple(
                        slice(max(-start, 0), max(-start, 0) + size)
                        for start, size in zip(starts, part.shape, strict=True)
                    )
                    part[:] = channel[taken] if channel.size > 1 else channel
        return shares

    def generated(self) -> np.ndarray:
        return Patch(
            replace(self.field, sculpt=Sculpt()), self.xs, self.ys, TRUNCATION, self._patch.survey
        ).sample(self.zs)

    @cached_property
    def target(self) -> np.ndarray:
        return _TARGETS[self.brush.kind](self)

    @property
    def weights(self) -> np.ndarray:
        return self.reached * f32(self.brush.strength)


def _blur_reach(brush: Brush, resolution: float) -> int:
    width = _bump_width(brush, resolution) if brush.kind == "roughen" else brush.radius
    return min(max(round(width / 2 / resolution), 1), WIDEST_BLUR)


def _bump_width(brush: Brush, resolution: float) -> float:
    return min(max(brush.radius / 3, 2.7 * resolution), 8.0)


def margin(brush: Brush, resolution: float) -> int:
    """Samples round a brick that its new values depend on."""
    if brush.kind in SOLID or brush.kind == "paint":
        return 0
    return (
        round(TRUNCATION / resolution)
        + 2
        + (_blur_reach(brush, resolution) if brush.kind in {"smooth", "roughen"} else 0)
    )


def reach(brush: Brush, resolution: float) -> tuple[float, float]:
    """Metres past the shape within which samples can change: level, and up or down."""
    level = 0.0 if brush.kind == "paint" else TRUNCATION
    if brush.kind in SOLID:
        level += _rounding(brush)
    elif level:
        level += 2 * resolution
    return level, level + _lift_of(brush)


def _lift_of(brush: Brush) -> float:
    return LIFT * brush.radius * brush.strength if brush.kind in UPRIGHT else 0.0


def _rounding(brush: Brush) -> float:
    return brush.falloff * min(brush.radius, WIDEST_ROUNDING)


def bounded(old: np.ndarray, new: np.ndarray) -> Change:
    """Stores a change in the bounds alone. What was only taken away then stays away under any seed."""
    at_least, at_most = filters.bounds(old, new)

    def change(brick: Brick, at: tuple) -> Brick:
        start = at[0].start, at[1].start, at[2].start
        results = {
            name: filters.narrowed(getattr(brick, name), at_least, at_most, start)
            for name in ("floor", "ceiling")
        }
        return brick.with_channels(**{name: values for name, (values, changed) in results.items() if changed})

    return change


def _shifted(old: np.ndarray, new: np.ndarray) -> Change:
    """Stores a small change as an offset, which keeps the ground's fine detail and is no rock of its own."""
    shift, shifted = filters.shifts(old, new)
    bound_the_rest = bounded(shifted, new)

    def change(brick: Brick, at: tuple) -> Brick:
        if shift[at].any():
            floor, ceiling = (
                (bound + shift[at] * (abs(bound) < TRUNCATION)).clip(-TRUNCATION, TRUNCATION)
                for bound in (brick.floor, brick.ceiling)
            )
            brick = brick.with_channels(offset=brick.offset + shift[at], floor=floor, ceiling=ceiling)
        return bound_the_rest(brick, at)

    return change


def _solid(block: Block) -> Change:
    brush, inside = block.brush, block.reached
    sign, combine = (1, np.maximum) if brush.kind == "build" else (-1, np.minimum)
    if brush.strength < 1:
        inside = inside - f32(1 - brush.strength) * np.maximum(inside - sign * block.before, 0)
    if rounding := _rounding(brush):
        overlap = np.maximum(rounding - abs(inside - sign * block.before), 0)
        inside = inside + overlap * overlap / (4 * rounding)
    bound = inside.clip(-TRUNCATION, TRUNCATION) * f32(sign)
    return lambda brick, at: brick.with_channels(
        floor=combine(brick.floor, bound[at]), ceiling=combine(brick.ceiling, bound[at])
    )


def _fill(block: Block) -> Change:
    inside = (block.reached - f32((1 - block.brush.strength) * block.brush.radius)).clip(
        -TRUNCATION, TRUNCATION
    )
    if block.brush.erase:
        return lambda brick, at: brick.with_channels(plug=np.minimum(brick.plug, -inside[at]))
    return lambda brick, at: brick.with_channels(plug=np.maximum(brick.plug, inside[at]))


def _paint(block: Block) -> Change:
    weights, coat = block.weights, None if block.brush.erase else block.brush.material

    def change(brick: Brick, at: tuple) -> Brick:
        return brick.with_channels(
            **{
                name: getattr(brick, name) * (1 - weights[at]) + weights[at] * (name == coat)
                for name in MATERIALS
            }
        )

    return change


def _lift(block: Block) -> Change:
    lift = _lift_of(block.brush) / block.resolution * (1 if block.brush.kind == "raise" else -1)
    moved = filters.lifted(block.before, block.reached, lift)
    reshape = bounded(
        block.before, filters.as_distances(moved, np.minimum(abs(moved - block.before), 1), block.resolution)
    )
    paint = {name: filters.lifted(shares, block.reached, lift) for name, shares in block.paint.items()}
    return lambda brick, at: reshape(brick, at).with_channels(
        **{name: shares[at] for name, shares in paint.items()}
    )


def _blended(block: Block) -> np.ndarray:
    blend = filters.blended(block.before, block.target, block.reached, block.brush.strength)
    if block.brush.kind in _NEED_GROUND and block.brush.falloff * block.brush.radius > 4 * TRUNCATION:
        return filters.levelled(blend, block.weights, block.resolution)  # too gentle to make a hidden wall
    return filters.as_distances(blend, block.weights, block.resolution)


def _shift_to_target(block: Block) -> Change:
    return _shifted(block.before, _blended(block))


def _bound_to_target(block: Block) -> Change:
    return bounded(block.before, _blended(block))


def _restore(block: Block) -> Change:
    new, weights = _blended(block), block.weights
    blend = bounded(block.before, new)
    # Where the result is the generated ground again, nothing need be stored.
    blank = (weights >= 1) & (
        abs(block.target) <= abs(filters.as_distances(new, weights * 0, block.resolution)) + block.resolution
    )

    def change(brick: Brick, at: tuple) -> Brick:
        if brick is UNTOUCHED:
            return brick
        brick = blend(brick, at)
        faded = {name: getattr(brick, name) * (1 - weights[at]) for name in MATERIALS}
        channels = zip(Brick._fields[:4], brick, UNTOUCHED, strict=False)
        return brick.with_channels(
            **faded, **{name: np.where(blank[at], empty, values) for name, values, empty in channels}
        )

    return change


def _plane(block: Block) -> np.ndarray:
    assert block.brush.plane_point
    (x, y, z), (nx, ny, nz) = block.brush.plane_point, block.brush.plane_normal
    level = nx * (x - block.xs) + ny * (y - block.ys[:, None])
    return level.astype(f32) + (nz * (z - block.zs[:, None, None])).astype(f32)


def _slope(block: Block) -> np.ndarray:
    """Level across, and with a level landing at each end."""
    assert block.ramp is not None
    start, (dx, dy, dz) = block.ramp[0], block.ramp[1] - block.ramp[0]
    run = max(dx * dx + dy * dy, 1e-9)
    along = ((dx * (block.xs - start[0]) + dy * (block.ys[:, None] - start[1])) / run).clip(0, 1)
    return ((start[2] + dz * along - block.zs[:, None, None]) * np.sqrt(run / (run + dz * dz))).astype(f32)


def _smoothed(block: Block) -> np.ndarray:
    return filters.blurred(block.before, _blur_reach(block.brush, block.resolution))


def _bumpy(block: Block) -> np.ndarray:
    """The bumps replace earlier ones. Piled on those, they would turn the ground to sponge."""
    width, bumps = _bump_width(block.brush, block.resolution), np.zeros_like(block.before)
    for octave, size in enumerate((width, max(width / 2.3, 1.9 * block.resolution))):
        xs, ys, zs = (axis / size + 0.37 for axis in (block.xs, block.ys, block.zs))
        bumps += noise.noise3_grid(octave, xs, ys, zs, noise.VALUE).reshape(bumps.shape) * f32(
            ROUGHNESS * size
        )
    even = _smoothed(block)
    bumps -= filters.blurred(
        bumps, _blur_reach(block.brush, block.resolution)
    )  # or the wide ones would pile up
    return even + bumps * (1 - np.square(np.square(even / f32(TRUNCATION))))


_TARGETS: dict[str, Callable[[Block], np.ndarray]] = {
    "smooth": _smoothed,
    "roughen": _bumpy,
    "flatten": _plane,
    "ramp": _slope,
    "restore": Block.generated,
}

EFFECTS: dict[str, Callable[[Block], Change]] = {
    "dig": _solid,
    "build": _solid,
    "raise": _lift,
    "lower": _lift,
    "smooth": _shift_to_target,
    "flatten": _bound_to_target,
    "ramp": _bound_to_target,
    "roughen": _shift_to_target,
    "paint": _paint,
    "restore": _restore,
    "fill": _fill,
}
