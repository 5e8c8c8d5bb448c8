"""What each brush does to the bricks of one stack.

An effect sees the ground as it was before the stroke, and how far the stroke has reached each sample so far.
So the result depends only on the path, and not on how many events it came in.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..field import noise
from ..field.field import Field, Patch
from ..scalars import f32
from . import filters
from .bricks import CELLS, MATERIALS, SAMPLES, TRUNCATION, UNTOUCHED, Brick, Place, Sculpt
from .brush import SOLID, Brush
from .shapes import OUTSIDE

LIFT = 0.5  # radii that raise and lower move the ground at strength 1
WIDEST_BLUR = 8  # samples
WIDEST_ROUNDING = 3.0  # m
ROUGHNESS = 0.7  # the bumps' height against their width

Change = Callable[[Brick, tuple], Brick]  # a brick, and where its samples are in the block


@dataclass(eq=False)
class Block:
    """The samples of some bricks of one stack, with a margin."""

    field: Field
    brush: Brush
    place: Place
    heights: range  # of the bricks
    ramp: np.ndarray | None = None  # its two ends
    swept: int = 0  # how many segments `reached` has seen

    def __post_init__(self) -> None:
        self.resolution, self.margin = (
            self.field.sculpt.resolution,
            margin(self.brush, self.field.sculpt.resolution),
        )
        x, y, z = self.place[0], self.place[1], self.heights
        ends = (x, x + 1), (y, y + 1), (z.start, z.stop)
        self.xs, self.ys, self.zs = (
            np.arange(a * CELLS - self.margin, b * CELLS + self.margin + 1) * self.resolution for a, b in ends
        )
        self.reached = np.full(
            (len(self.zs), len(self.ys), len(self.xs)), OUTSIDE if self.brush.kind in SOLID else 0, f32
        )

    def part(self, z: int) -> tuple:
        level, bottom = (
            slice(self.margin, self.margin + SAMPLES),
            (z - self.heights.start) * CELLS + self.margin,
        )
        return slice(bottom, bottom + SAMPLES), level, level

    def sample(self, field: Field, limit: float = TRUNCATION) -> np.ndarray:
        return Patch(field, self.xs, self.ys, limit).sample(self.zs)

    @cached_property
    def before(self) -> np.ndarray:
        # A weak dig blends over the whole distance, so that strength is a share of the radius.
        return self.sample(self.field, TRUNCATION + self.brush.radius * (self.brush.kind in SOLID))

    @cached_property
    def target(self) -> np.ndarray:
        return _TARGETS[self.brush.kind](self)

    @property
    def weights(self) -> np.ndarray:
        return self.reached * f32(self.brush.strength)


def _blur_reach(brush: Brush, resolution: float) -> int:
    return min(max(round(brush.radius / 2 / resolution), 1), WIDEST_BLUR)


def margin(brush: Brush, resolution: float) -> int:
    """Samples round a brick that its new values depend on."""
    if brush.kind in SOLID or brush.kind == "paint":
        return 0
    return (
        round(TRUNCATION / resolution) + 1 + (_blur_reach(brush, resolution) if brush.kind == "smooth" else 0)
    )


def reach(brush: Brush, resolution: float) -> tuple[float, float]:
    """Metres past the shape within which samples can change: level, and up or down."""
    level = 0.0 if brush.kind == "paint" else TRUNCATION
    if brush.kind in SOLID:
        level += _rounding(brush)
    elif level:
        level += resolution
    return level, level + (LIFT * brush.radius * brush.strength if brush.kind in {"raise", "lower"} else 0)


def _rounding(brush: Brush) -> float:
    return brush.falloff * min(brush.radius, WIDEST_ROUNDING)


def bounded(old: np.ndarray, new: np.ndarray) -> Change:
    """Stores a change in the bounds alone. What was only taken away then stays away under any seed."""
    at_least, at_most = filters.bounds(old, new)

    def change(brick: Brick, at: tuple) -> Brick:
        floor, ceiling = (
            np.minimum(np.maximum(bound, at_least[at]), at_most[at]) for bound in (brick.floor, brick.ceiling)
        )
        return brick.with_channels(floor=floor, ceiling=ceiling)

    return change


def _shifted(old: np.ndarray, new: np.ndarray) -> Change:
    """Stores a small change as an offset, which keeps the ground's fine detail and is no rock of its own."""
    known = abs(old) < TRUNCATION
    shift = np.where(known, new - old, f32(0))
    bound_the_rest = bounded(np.where(known, new, old), new)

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
    lift = LIFT * block.brush.radius * block.brush.strength / block.resolution
    moved = filters.lifted(block.before, block.reached, lift if block.brush.kind == "raise" else -lift)
    new = filters.as_distances(moved, np.minimum(abs(moved - block.before), 1), block.resolution)
    return bounded(block.before, new)


def _blended(block: Block) -> np.ndarray:
    weights = block.weights
    return filters.as_distances(
        block.before + (block.target - block.before) * weights, weights, block.resolution
    )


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


def _bumpy(block: Block) -> np.ndarray:
    width, bumps = min(max(block.brush.radius / 1.5, 3 * block.resolution), 10.0), np.zeros_like(block.before)
    for octave, size in enumerate((width, max(width / 2.3, 2.2 * block.resolution))):
        xs, ys, zs = (axis / size + 0.37 for axis in (block.xs, block.ys, block.zs))
        bumps += noise.noise3_grid(octave, xs, ys, zs, noise.VALUE).reshape(bumps.shape) * f32(
            ROUGHNESS * size
        )
    return block.before + bumps * (1 - np.square(np.square(block.before / f32(TRUNCATION))))


_TARGETS: dict[str, Callable[[Block], np.ndarray]] = {
    "smooth": lambda block: filters.blurred(block.before, _blur_reach(block.brush, block.resolution)),
    "roughen": _bumpy,
    "flatten": _plane,
    "ramp": _slope,
    "restore": lambda block: block.sample(replace(block.field, sculpt=Sculpt())),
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
