"""What each brush does to the bricks of one block.

An effect sees the ground as it was before the stroke, and how far the stroke has reached each sample so far.
So the result depends only on the path, and not on how many events it came in.
"""

from collections.abc import Callable

import numpy as np

from ..basics.limits import TRUNCATION
from ..basics.scalars import f32
from ..generators import weathering
from ..layers.bricks import COAT_CHANNELS, SHAPING_DEFAULTS, UNTOUCHED, Brick
from ..shading.materials import MATERIALS
from . import filters
from .block import Block, lift_distance, rim_rounding
from .brush import LEVELLING, NEED_GROUND
from .hidden import Hidden
from .targets import TARGETS

FULL_WEIGHT = 0.95  # from here on, a levelling brush puts the surface where its target is
JOINTED_REACH = 2.0  # m outside a brush's shape at which ground ceases to count as its own
GENTLE_FADE = 4 * TRUNCATION  # m. A brush that fades over more is too gentle to make a hidden wall.

# Takes a brick and the slices of its samples in the block, and returns the new brick.
Change = Callable[[Brick, tuple], Brick]


def change_by_bounds(old: np.ndarray, new: np.ndarray) -> Change:
    """Return a change that turns the `old` densities into the `new` ones through floors and ceilings alone.

    What was only taken away then stays away under any seed.
    """
    at_least, at_most = filters.bounds(old, new)

    def change(brick: Brick, at: tuple) -> Brick:
        zs, ys, xs = at
        start = zs.start, ys.start, xs.start
        channels = {}
        for name in ("floor", "ceiling"):
            values, has_changed = filters.clamped_channel(getattr(brick, name), at_least, at_most, start)
            if has_changed:
                channels[name] = values
        return brick.with_channels(**channels)

    return change


def _change_by_offset(old: np.ndarray, new: np.ndarray) -> Change:
    """Return a change that stores a small difference as an offset, and the rest in the bounds.

    An offset keeps the ground's fine detail, and adds no rock of its own.
    """
    shift, shifted = filters.shifts(old, new)
    bound_the_rest = change_by_bounds(shifted, new)

    def change(brick: Brick, at: tuple) -> Brick:
        if shift[at].any():
            floor = _shifted_bound(brick.floor, shift[at])
            ceiling = _shifted_bound(brick.ceiling, shift[at])
            brick = brick.with_channels(offset=brick.offset + shift[at], floor=floor, ceiling=ceiling)
        return bound_the_rest(brick, at)

    return change


def _shifted_bound(bound: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """Return a floor or a ceiling plus `shift`. Where it is cut off it bounds nothing, and so stays."""
    return np.where(abs(bound) < TRUNCATION, bound + shift, bound).clip(-TRUNCATION, TRUNCATION)


def _dig_or_build(block: Block) -> Change:
    """Return the change that cuts the brush's shape out of the ground, or adds it."""
    brush = block.brush
    is_building = brush.kind == "build"
    sign = 1 if is_building else -1
    combine = np.maximum if is_building else np.minimum
    depth = sign * _weathered(block, sign * block.reached) if brush.weathering else block.reached
    if brush.strength < 1:  # go only part of the way from the ground to the shape
        depth = depth - f32(1 - brush.strength) * np.maximum(depth - sign * block.before, 0)
    if rounding := rim_rounding(brush):  # a smooth maximum of the shape and the ground
        overlap = np.maximum(rounding - abs(depth - sign * block.before), 0)
        depth = depth + overlap * overlap / (4 * rounding)
    bound = depth.clip(-TRUNCATION, TRUNCATION) * f32(sign)
    if brush.strength < 1:  # it has blended with densities that may jump where they are cut off
        before = block.before.clip(-TRUNCATION, TRUNCATION)
        after = filters.as_distances(combine(before, bound), np.zeros_like(bound), block.resolution)
        reshape = change_by_bounds(before, after)
        return lambda brick, at: _marked_jointed(reshape(brick, at), depth[at], brush.weathering)

    def change(brick: Brick, at: tuple) -> Brick:
        if brush.block and is_building:
            brick = _painted(brick, (depth[at] > 0).astype(f32), brush.material)
        return _marked_jointed(brick, depth[at], brush.weathering).with_channels(
            floor=combine(brick.floor, bound[at]), ceiling=combine(brick.ceiling, bound[at])
        )

    return change


def _weathered(block: Block, densities: np.ndarray) -> np.ndarray:
    """Return the densities of the brush's shape, which are positive in rock, once that has weathered."""

    def samples_at(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        z, y, x = np.unravel_index(rows, densities.shape)
        slopes = [along.ravel()[rows] for along in np.gradient(densities)[::-1]]
        return np.column_stack([block.xs[x], block.ys[y], block.zs[z]]), np.column_stack(slopes)

    flat = weathering.weather(block.field.geology, block.brush.weathering, densities.ravel(), samples_at)
    return flat.reshape(densities.shape)


def _marked_jointed(brick: Brick, depth: np.ndarray, natural: float) -> Brick:
    """Return the brick with the ground round a solid brush's shape marked as weathered, or as not."""
    if not (natural or brick.has("jointed")):
        return brick
    weights = (depth + f32(JOINTED_REACH)).clip(0, 1)
    return brick.with_channels(
        jointed=brick.jointed * (1 - weights) + weights * weathering.jointed_share(natural)
    )


def _fill(block: Block) -> Change:
    """Return the change that plugs generated caves, or opens them again. A weak brush is smaller."""
    shrinkage = f32((1 - block.brush.strength) * block.brush.radius)
    depth = (block.reached - shrinkage).clip(-TRUNCATION, TRUNCATION)
    if block.brush.erase:
        return lambda brick, at: brick.with_channels(plug=np.minimum(brick.plug, -depth[at]))
    return lambda brick, at: brick.with_channels(plug=np.maximum(brick.plug, depth[at]))


def _painted(brick: Brick, weights: np.ndarray, material: str | None) -> Brick:
    """Return the brick with its paint faded by `weights`, and `material` in its place unless that is None."""
    shares = {}
    for name in MATERIALS:
        if name == material:
            shares[name] = getattr(brick, name) * (1 - weights) + weights
        elif brick.has(name):
            shares[name] = getattr(brick, name) * (1 - weights)
    return brick.with_channels(**shares)


def _paint(block: Block) -> Change:
    """Return the change that paints the brush's material, or erases all paint."""
    weights = block.weights
    material = None if block.brush.erase else block.brush.material
    return lambda brick, at: _painted(brick, weights[at], material)


def _plants(block: Block) -> Change:
    """Return the change that sets the plants' density, or brings back the natural one."""
    weights = block.weights
    extra = 0.0 if block.brush.erase else block.brush.density - 1  # bricks store the difference from 1
    return lambda brick, at: brick.with_channels(
        plants=brick.plants * (1 - weights[at]) + weights[at] * extra
    )


def _raise_or_lower(block: Block) -> Change:
    """Return the change that moves the ground up or down, together with its paint and plants."""
    lift = lift_distance(block.brush) / block.resolution  # samples
    if block.brush.kind != "raise":
        lift = -lift
    moved = filters.lifted(block.before, block.reached, lift)
    weights = np.minimum(abs(moved - block.before), 1)
    reshape = change_by_bounds(block.before, filters.as_distances(moved, weights, block.resolution))
    coats = {name: filters.lifted(values, block.reached, lift) for name, values in block.coats.items()}

    def change(brick: Brick, at: tuple) -> Brick:
        return reshape(brick, at).with_channels(**{name: values[at] for name, values in coats.items()})

    return change


def _ensure_target(block: Block) -> np.ndarray:
    """Return the densities that the brush moves the ground towards, and keep them in the block."""
    if block.target is None:
        block.target = TARGETS[block.brush.kind](block)
    return block.target


def _blended(block: Block) -> np.ndarray:
    """Return the densities after the stroke: moved towards the target, and made distances again."""
    brush = block.brush
    if block.hidden and brush.kind in LEVELLING:
        blend, weights = _blended_round_caves(block, block.hidden)
    else:
        weights = block.weights * block.hidden.exposure if block.hidden else block.weights
        blend = filters.blended(block.before, _ensure_target(block), weights)
    if brush.kind in NEED_GROUND and brush.falloff * brush.radius > GENTLE_FADE:
        return filters.with_unit_slope(blend, weights, block.resolution)
    return filters.as_distances(blend, weights, block.resolution)


def _blended_round_caves(block: Block, hidden: Hidden) -> tuple[np.ndarray, np.ndarray]:
    """Return the blend and the weights of a levelling brush that may cut hidden caves, but not fill them."""
    target = _ensure_target(block)
    weights = block.weights
    if hidden.roof is not None and hidden.near_roof is not None:
        weights[hidden.roof | (hidden.near_roof & (target < 0))] = 0
    blend = filters.blended(hidden.filled, target, weights)
    spared = (hidden.exposure == 0) & (blend >= block.before)
    # A cave that the new surface breaks into gets a lid, so that the surface has no hole.
    spared &= (target > block.resolution) | (weights < FULL_WEIGHT)
    np.copyto(blend, block.before, where=spared)
    weights[spared] = 0
    return blend, weights


def _shift_to_target(block: Block) -> Change:
    """Return the blend towards the brush's target, stored as an offset."""
    return _change_by_offset(block.before, _blended(block))


def _bound_to_target(block: Block) -> Change:
    """Return the blend towards the brush's target, stored in the bounds."""
    return change_by_bounds(block.before, _blended(block))


def _restore(block: Block) -> Change:
    """Return the change that brings back the generated ground, and fades the paint and plants on it."""
    restored = _blended(block)
    weights = block.weights
    reshape = change_by_bounds(block.before, restored)
    distances = abs(filters.as_distances(restored, np.zeros_like(weights), block.resolution))
    # Where the result is the generated ground again, nothing need be stored.
    is_blank = (weights >= 1) & (abs(_ensure_target(block)) <= distances + block.resolution)

    def change(brick: Brick, at: tuple) -> Brick:
        if brick is UNTOUCHED:
            return brick
        brick = reshape(brick, at)
        faded = {name: getattr(brick, name) * (1 - weights[at]) for name in COAT_CHANNELS if brick.has(name)}
        erased = {
            name: np.where(is_blank[at], getattr(UNTOUCHED, name), getattr(brick, name))
            for name in SHAPING_DEFAULTS
        }
        return brick.with_channels(**faded, **erased)

    return change


EFFECTS: dict[str, Callable[[Block], Change]] = {
    "dig": _dig_or_build,
    "build": _dig_or_build,
    "raise": _raise_or_lower,
    "lower": _raise_or_lower,
    "smooth": _shift_to_target,
    "flatten": _bound_to_target,
    "ramp": _bound_to_target,
    "roughen": _shift_to_target,
    "paint": _paint,
    "plants": _plants,
    "restore": _restore,
    "fill": _fill,
}
