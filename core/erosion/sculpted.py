"""Lets erosion see the sculpt's surface, and move the sculpt with the ground."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..basics.jobs import Steps
from ..basics.limits import TRUNCATION
from ..field.field import Field
from ..field.field_grid import FieldGrid
from ..generators.relief import Relief
from ..layers.bricks import CELLS, SAMPLES, UNTOUCHED, Brick, BrickKey, Place, Sculpt
from ..layers.erosion_patch import ErosionPatch
from ..layers.shape_stack import NO_SHAPES

THIN_ROOF = 10.0  # m. A roof is a bridge while it is thinner than this plus the height of the air beneath.
STILL_DEPTH = 10.0  # m. Below this and twice the change, tunnels stay where they are.


def places_between(sculpt: Sculpt, low: tuple[float, ...], high: tuple[float, ...]) -> list[Place]:
    """Return the stacks of bricks that reach into a rectangle."""
    lows, highs = sculpt.boxes[:, 0, :2], sculpt.boxes[:, 1, :2]
    reaches_in = ((highs > low[:2]) & (lows <= high[:2])).all(axis=1)
    places = np.round(lows[reaches_in] / sculpt.brick_size).astype(int)
    return sorted(map(tuple, places.tolist()))


def _island_floors(field: Field, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """Return the heights from which sculpting belongs to an island and not to the ground, indexed [y, x]."""
    x, y = np.meshgrid(xs, ys)
    islands = field.generator.islands(x.ravel(), y.ravel())
    if not islands:
        return np.broadcast_to(np.inf, x.shape)
    tops, undersides = islands
    return (np.minimum(-undersides.height, tops.height) - STILL_DEPTH).reshape(x.shape)


def _topmost_ground(field: Field, xs: np.ndarray, ys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the height of the topmost ground and whether it is a bridge, both indexed [y, x].

    It leaves out the shapes, the generated caves, and the islands with their sculpt. A bridge is a roof
    that is thinner than `THIN_ROOF` plus the height of the air beneath it.
    """
    island_floors = _island_floors(field, xs, ys)
    step = field.sculpt.resolution
    ground = replace(field.without(islands=True, caves=True), stack=NO_SHAPES)
    grid = FieldGrid(ground, xs, ys, 2 * step)
    low, high = grid.extent
    zs = np.arange(math.floor(low / step) - 1, math.ceil(high / step) + 2) * step
    is_among_islands = zs[:, None, None] > np.maximum(island_floors, zs[0])
    values = np.where(is_among_islands, -step, grid.sample(zs))

    top = _last_true(values > 0)
    in_rock = _at_layers(values, top)
    in_air = _at_layers(values, np.minimum(top + 1, len(zs) - 1))
    heights = zs[top] + step * in_rock / np.maximum(in_rock - in_air, 1e-9)

    hollow = (values <= 0) & (np.arange(len(zs))[:, None, None] < top)
    roof_thickness = top - _last_true(hollow)  # samples
    is_bridge = hollow.any(axis=0) & (roof_thickness < THIN_ROOF / step + hollow.sum(axis=0))
    return heights, is_bridge


def _last_true(mask: np.ndarray) -> np.ndarray:
    """Return the highest marked layer in each column of a [z, y, x] array, or the top one if none is."""
    return len(mask) - 1 - mask[::-1].argmax(axis=0)


def _at_layers(values: np.ndarray, layers: np.ndarray) -> np.ndarray:
    """Return one value from each column of a [z, y, x] array, at `layers`, which is indexed [y, x]."""
    return np.take_along_axis(values, layers[None], 0)[0]


def add_heights(
    field: Field, xs: np.ndarray, ys: np.ndarray, heights: np.ndarray, bridges: np.ndarray
) -> Steps[None]:
    """Add the sculpt's heights to a grid, and mark its bridges. Yields the share that is done."""
    size = field.sculpt.brick_size
    places = places_between(field.sculpt, (xs[0], ys[0]), (xs[-1], ys[-1]))
    for done, (x, y) in enumerate(places):
        columns = slice(*xs.searchsorted((x * size, (x + 1) * size)))
        rows = slice(*ys.searchsorted((y * size, (y + 1) * size)))
        if heights[rows, columns].size:
            unsculpted = replace(field, sculpt=Sculpt(field.sculpt.resolution))
            after, is_bridge = _topmost_ground(field, xs[columns], ys[rows])
            before, was_bridge = _topmost_ground(unsculpted, xs[columns], ys[rows])
            heights[rows, columns] += after - before
            bridges[rows, columns] |= is_bridge & ~was_bridge
        yield done / len(places)


def moved_sculpt(field: Field, patch: ErosionPatch) -> Steps[Sculpt]:
    """Return the field's sculpt, moved up and down with the ground that an erosion has changed."""
    places = places_between(field.sculpt, *patch.box)
    bricks: dict[BrickKey, Brick] = {}
    for done, place in enumerate(places):
        bricks |= _moved_stack(field, patch, place)
        yield done / len(places)
    return field.sculpt.updated(bricks)


def _moved_stack(field: Field, patch: ErosionPatch, place: Place) -> dict[BrickKey, Brick]:
    """Return the bricks of one stack after the move, with those above and below that it moves into."""
    sculpt = field.sculpt
    xs, ys = ((index * CELLS + np.arange(SAMPLES)) * sculpt.resolution for index in place)
    relief = Relief.level(SAMPLES**2)
    patch.add(np.tile(xs, SAMPLES), ys.repeat(SAMPLES), relief)
    rise = relief.height.reshape(SAMPLES, SAMPLES)
    if not rise.any():
        return {}
    stack = sculpt.stack(place)
    extra = math.ceil(abs(rise).max() / sculpt.brick_size)
    heights = range(min(stack) - extra, max(stack) + extra + 1)
    layers = np.arange(len(heights) * CELLS + 1)[:, None, None]
    zs = (layers + heights.start * CELLS) * sculpt.resolution

    # The share of the rise that each sample takes: all near the surface, and none deep down or on an island.
    surface, _ = _topmost_ground(field, xs, ys)
    depth = surface - zs - TRUNCATION - abs(rise)
    share = (1 - depth / (STILL_DEPTH + abs(rise))).clip(0, 1)
    share = np.where(zs < _island_floors(field, xs, ys), share, 0.0)
    sources = (layers - rise * share / sculpt.resolution).clip(0, len(layers) - 1)

    channels = _resampled_channels(stack, heights.start, sources)
    bricks = {}
    for index, z in enumerate(heights):
        own = {name: values[index * CELLS :][:SAMPLES] for name, values in channels.items()}
        bricks[(*place, z)] = sculpt[(*place, z)].with_channels(**own)
    return bricks


def _resampled_channels(
    stack: Mapping[int, Brick], bottom: int, sources: np.ndarray
) -> dict[str, np.ndarray]:
    """Return each channel that a stack uses, interpolated along z.

    `sources` has the layer that each sample reads, counted from the underside of the brick at z = `bottom`.
    """
    below = np.minimum(sources.astype(int), len(sources) - 2)
    channels = {}
    for name in Brick._fields:
        if not any(brick.has(name) for brick in stack.values()):
            continue
        values = np.full(sources.shape, getattr(UNTOUCHED, name).item(), np.float32)
        for z, brick in stack.items():
            values[(z - bottom) * CELLS :][:SAMPLES] = getattr(brick, name)
        low, high = np.take_along_axis(values, below, 0), np.take_along_axis(values, below + 1, 0)
        channels[name] = low + (high - low) * (sources - below)
    return channels
