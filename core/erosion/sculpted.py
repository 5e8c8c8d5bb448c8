"""Lets erosion see the sculpt's surface, and move the sculpt with the ground."""

import math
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

THIN_ROOF = 10.0  # m more than the height of the air beneath
STILL_DEPTH = 10.0  # m. Below this and twice the change, tunnels stay where they are.


def places_between(sculpt: Sculpt, low: tuple[float, ...], high: tuple[float, ...]) -> list[Place]:
    """Return the stacks of bricks that reach into a rectangle."""
    boxes = sculpt.boxes[:, :, :2]
    corners = boxes[((boxes[:, 1] > low[:2]) & (boxes[:, 0] <= high[:2])).all(axis=1), 0]
    return sorted(map(tuple, np.round(corners / sculpt.brick_size).astype(int).tolist()))


def _below_islands(field: Field, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """Indexed [y, x]: the height from which sculpting belongs to an island, and not to the ground."""
    islands = field.generator.islands(*(values.ravel() for values in np.meshgrid(xs, ys)))
    heights = np.minimum(-islands[1].height, islands[0].height) - STILL_DEPTH if islands else np.inf
    return np.broadcast_to(heights, len(ys) * len(xs)).reshape(len(ys), len(xs))


def _tops(field: Field, xs: np.ndarray, ys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Indexed [y, x]: the topmost ground without caves, islands and shapes, and whether it is a bridge."""
    ceiling, step = _below_islands(field, xs, ys), field.sculpt.resolution
    patch = FieldGrid(
        replace(field.without(islands=True, caves=True), stack=NO_SHAPES),
        xs,
        ys,
        2 * step,
    )
    zs = np.arange(math.floor(patch.extent[0] / step) - 1, math.ceil(patch.extent[1] / step) + 2) * step
    values = np.where(zs[:, None, None] > np.maximum(ceiling, zs[0]), -step, patch.sample(zs))
    top = len(zs) - 1 - (values[::-1] > 0).argmax(axis=0)[None]
    rock, air = (np.take_along_axis(values, np.minimum(top + up, len(zs) - 1), 0)[0] for up in (0, 1))
    under_top = np.arange(len(zs))[:, None, None] < top
    hollow = (values <= 0) & under_top
    roof = top[0] - (len(zs) - 1 - hollow[::-1].argmax(axis=0))
    is_bridge = hollow.any(axis=0) & (roof < THIN_ROOF / step + hollow.sum(axis=0))
    return zs[top[0]] + step * rock / np.maximum(rock - air, 1e-9), is_bridge


def add_heights(
    field: Field, xs: np.ndarray, ys: np.ndarray, heights: np.ndarray, bridges: np.ndarray
) -> Steps[None]:
    """Add the sculpt's heights to a grid, and mark its bridges. Yields the share that is done."""
    places, size = places_between(field.sculpt, (xs[0], ys[0]), (xs[-1], ys[-1])), field.sculpt.brick_size
    for done, place in enumerate(places):
        across, along = (
            slice(*axis.searchsorted((at * size, (at + 1) * size)))
            for axis, at in zip((xs, ys), place, strict=True)
        )
        if heights[along, across].size:
            (after, is_bridge), (before, was_bridge) = (
                _tops(each, xs[across], ys[along])
                for each in (field, replace(field, sculpt=Sculpt(field.sculpt.resolution)))
            )
            heights[along, across] += after - before
            bridges[along, across] |= is_bridge & ~was_bridge
        yield done / len(places)


class Carrying:
    """Moves the sculpt up and down with the ground that an erosion has changed."""

    def __init__(self, field: Field, patch: ErosionPatch) -> None:
        self._field, self._patch, self.sculpt = field, patch, field.sculpt

    def steps(self) -> Steps[Sculpt]:
        """Return the moved sculpt."""
        places = places_between(self.sculpt, *self._patch.box)
        bricks: dict[BrickKey, Brick] = {}
        for done, place in enumerate(places):
            bricks |= self._moved(place)
            yield done / len(places)
        return self.sculpt.updated(bricks)

    def _moved(self, place: Place) -> dict[BrickKey, Brick]:
        sculpt, stack = self.sculpt, self.sculpt.stack(place)
        xs, ys = ((index * CELLS + np.arange(SAMPLES)) * sculpt.resolution for index in place)
        relief = Relief.level(SAMPLES**2)
        self._patch.add(np.tile(xs, SAMPLES), ys.repeat(SAMPLES), relief)
        if not (rise := relief.height.reshape(SAMPLES, SAMPLES)).any():
            return {}
        extra = math.ceil(abs(rise).max() / sculpt.brick_size)
        levels = range(min(stack) - extra, max(stack) + extra + 1)
        samples = np.arange(len(levels) * CELLS + 1)[:, None, None]
        zs = (samples + levels[0] * CELLS) * sculpt.resolution
        depth = _tops(self._field, xs, ys)[0] - zs - TRUNCATION - abs(rise)
        carried = (1 - depth / (STILL_DEPTH + abs(rise))).clip(0, 1) * (
            zs < _below_islands(self._field, xs, ys)
        )
        source = (samples - rise * carried / sculpt.resolution).clip(0, len(samples) - 1)
        first = np.minimum(source.astype(int), len(samples) - 2)
        channels = {}
        for name in (name for name in Brick._fields if any(brick.has(name) for brick in stack.values())):
            values = np.full(source.shape, getattr(UNTOUCHED, name).item(), np.float32)
            for z, brick in stack.items():
                values[(z - levels[0]) * CELLS :][:SAMPLES] = getattr(brick, name)
            low, high = (np.take_along_axis(values, first + up, 0) for up in (0, 1))
            channels[name] = low + (high - low) * (source - first)
        return {
            (*place, z): sculpt[(*place, z)].with_channels(
                **{name: values[index * CELLS :][:SAMPLES] for name, values in channels.items()}
            )
            for index, z in enumerate(levels)
        }
