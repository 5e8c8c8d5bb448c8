"""What each brush does to the bricks of one block.

An effect sees the ground as it was before the stroke, and how far the stroke has reached each sample so far.
So the result depends only on the path, and not on how many events it came in.
"""

from collections.abc import Callable

import numpy as np

from ..basics.limits import TRUNCATION
from ..basics.scalars import f32
from ..layers.bricks import COATS, SHAPING, UNTOUCHED, Brick
from ..shading.materials import MATERIALS
from . import filters
from .block import NEED_GROUND, Block, lift_of, rim_rounding
from .brush import LEVELLING
from .hidden import Hidden
from .targets import TARGETS

FULL_WEIGHT = 0.95  # from here on, a levelling brush puts the surface where its target is

Change = Callable[[Brick, tuple], Brick]  # a brick, and where its samples are in the block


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
    if rounding := rim_rounding(brush):
        overlap = np.maximum(rounding - abs(inside - sign * block.before), 0)
        inside = inside + overlap * overlap / (4 * rounding)
    bound = inside.clip(-TRUNCATION, TRUNCATION) * f32(sign)
    if brush.strength < 1:  # it has blended with densities that may jump where they are cut off
        before = block.before.clip(-TRUNCATION, TRUNCATION)
        return bounded(
            before, filters.as_distances(combine(before, bound), np.zeros_like(bound), block.resolution)
        )

    def change(brick: Brick, at: tuple) -> Brick:
        if brush.block and sign > 0:
            brick = _coated(brick, (inside[at] > 0).astype(f32), brush.material)
        return brick.with_channels(
            floor=combine(brick.floor, bound[at]), ceiling=combine(brick.ceiling, bound[at])
        )

    return change


def _fill(block: Block) -> Change:
    inside = (block.reached - f32((1 - block.brush.strength) * block.brush.radius)).clip(
        -TRUNCATION, TRUNCATION
    )
    if block.brush.erase:
        return lambda brick, at: brick.with_channels(plug=np.minimum(brick.plug, -inside[at]))
    return lambda brick, at: brick.with_channels(plug=np.maximum(brick.plug, inside[at]))


def _coated(brick: Brick, weights: np.ndarray, coat: str | None) -> Brick:
    return brick.with_channels(
        **{
            name: getattr(brick, name) * (1 - weights) + weights * (name == coat)
            for name in MATERIALS
            if name == coat or brick.has(name)
        }
    )


def _paint(block: Block) -> Change:
    weights, coat = block.weights, None if block.brush.erase else block.brush.material
    return lambda brick, at: _coated(brick, weights[at], coat)


def _plants(block: Block) -> Change:
    weights, extra = block.weights, 0.0 if block.brush.erase else block.brush.density - 1
    return lambda brick, at: brick.with_channels(
        plants=brick.plants * (1 - weights[at]) + weights[at] * extra
    )


def _lift(block: Block) -> Change:
    lift = lift_of(block.brush) / block.resolution * (1 if block.brush.kind == "raise" else -1)
    moved = filters.lifted(block.before, block.reached, lift)
    reshape = bounded(
        block.before, filters.as_distances(moved, np.minimum(abs(moved - block.before), 1), block.resolution)
    )
    paint = {name: filters.lifted(shares, block.reached, lift) for name, shares in block.paint.items()}
    return lambda brick, at: reshape(brick, at).with_channels(
        **{name: shares[at] for name, shares in paint.items()}
    )


def _target(block: Block) -> np.ndarray:
    if block.target is None:
        block.target = TARGETS[block.brush.kind](block)
    return block.target


def _blended(block: Block) -> np.ndarray:
    if block.hidden and block.brush.kind in LEVELLING:
        blend, weights = _levelled_round(block, block.hidden)
    else:
        weights = block.weights * block.hidden.exposure if block.hidden else block.weights
        blend = filters.blended(block.before, _target(block), weights)
    if block.brush.kind in NEED_GROUND and block.brush.falloff * block.brush.radius > 4 * TRUNCATION:
        return filters.levelled(blend, weights, block.resolution)  # too gentle to make a hidden wall
    return filters.as_distances(blend, weights, block.resolution)


def _levelled_round(block: Block, hidden: Hidden) -> tuple[np.ndarray, np.ndarray]:
    """Return the blend and the weights of a levelling brush that may cut hidden caves, but not fill them."""
    target, weights = _target(block), block.weights
    if hidden.roof is not None and hidden.by_roof is not None:
        weights[hidden.roof | (hidden.by_roof & (target < 0))] = 0
    blend = filters.blended(hidden.filled, target, weights)
    kept = (hidden.exposure == 0) & (blend >= block.before)
    # A cave that the new surface breaks into gets a lid, so that the surface has no hole.
    kept &= (target > block.resolution) | (weights < FULL_WEIGHT)
    np.copyto(blend, block.before, where=kept)
    weights[kept] = 0
    return blend, weights


def _shift_to_target(block: Block) -> Change:
    return _shifted(block.before, _blended(block))


def _bound_to_target(block: Block) -> Change:
    return bounded(block.before, _blended(block))


def _restore(block: Block) -> Change:
    new, weights = _blended(block), block.weights
    blend = bounded(block.before, new)
    # Where the result is the generated ground again, nothing need be stored.
    blank = (weights >= 1) & (
        abs(_target(block))
        <= abs(filters.as_distances(new, weights * 0, block.resolution)) + block.resolution
    )

    def change(brick: Brick, at: tuple) -> Brick:
        if brick is UNTOUCHED:
            return brick
        brick = blend(brick, at)
        faded = {name: getattr(brick, name) * (1 - weights[at]) for name in COATS if brick.has(name)}
        erased = {
            name: np.where(blank[at], getattr(UNTOUCHED, name), getattr(brick, name)) for name in SHAPING
        }
        return brick.with_channels(**faded, **erased)

    return change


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
    "plants": _plants,
    "restore": _restore,
    "fill": _fill,
}
