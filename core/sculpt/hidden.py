"""What a stroke must leave alone in one block: the air that it is not drawn in, and the rock round that.

A stroke in the open works in the air under the sky, and a little way in under overhangs and into the mouths
of caves. A stroke in a cave works in that cave. All other air is hidden from it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..basics.jit import kernel
from ..basics.limits import TRUNCATION
from ..basics.noise import Axes
from ..basics.scalars import ONE, ZERO, clamp, f32, higher, lower
from ..field.field_grid import FieldGrid
from . import filters
from .brush import LEVELLING, Brush
from .outlook import HEADROOM, Station

FADE = 3.0  # samples over which a brush fades out towards hidden air
STEEP = 0.5  # a plane whose normal has less z than this is a wall or a roof
THICKEST_WALL = 8  # samples
NEAR_ROOF = 2  # samples


class Hidden(NamedTuple):
    """What is hidden from a stroke in one block, as arrays that are indexed [z, y, x]."""

    filled: np.ndarray  # the densities, as if the hidden air were rock
    exposure: np.ndarray  # 0 in hidden air and its walls, and rising to 1 away from them
    roof: np.ndarray | None  # the rock over and beside a cave whose floor is being levelled
    near_roof: np.ndarray | None  # that, and the samples within `NEAR_ROOF` of it


def _undercut_samples(resolution: float) -> int:
    """Return how many samples the open air reaches in under an overhang: 2 m, but at least 4."""
    return max(4, round(2 / resolution))


def _wall_samples(resolution: float) -> int:
    """Return how many samples of rock round hidden air can belong to it."""
    return min(round(TRUNCATION / resolution), THICKEST_WALL)


def margin(resolution: float) -> int:
    """Return how many samples round a block tell what is hidden in it."""
    return _undercut_samples(resolution) + _wall_samples(resolution) + 2


def find(
    grid: FieldGrid, axes: Axes, resolution: float, brush: Brush, stations: Sequence[Station]
) -> tuple[np.ndarray, Hidden | None]:
    """Return a block's densities, and what is hidden in it if anything is.

    The grid and the axes reach `margin` samples past the block.
    """
    _, _, zs = axes
    values, under_sky = _sample_with_sky(grid, zs, resolution)
    air = values <= 0
    own_air = filters.spread(under_sky, air, _undercut_samples(resolution))  # what the stroke works in

    caves = [station.cave for station in stations if station.cave]
    cave_columns = _cave_columns(axes, stations) if caves else None
    if cave_columns is not None:
        own_air &= ~cave_columns
        in_caves = np.zeros_like(air)
        for cave in caves:
            in_caves |= cave.contains(axes)
        # Spreading finds the air between a cave's coarse samples and its walls.
        own_air |= filters.spread(in_caves & air, air, _undercut_samples(resolution))

    border = margin(resolution)
    inner = (slice(border, -border),) * 3
    before = np.ascontiguousarray(values[inner])
    wall_samples = _wall_samples(resolution)
    filled, exposure = _filled_and_exposure(values, own_air, wall_samples, border, resolution)
    has_hidden_air = filled.size > 0
    if cave_columns is None or brush.kind not in LEVELLING:
        hidden = Hidden(filled, exposure, roof=None, near_roof=None) if has_hidden_air else None
        return before, hidden
    if not has_hidden_air:
        filled = before
        exposure = np.ones_like(before)

    if brush.kind == "flatten" and brush.plane_normal[2] < STEEP:
        beyond_cave = filters.squared_distances(own_air, wall_samples) > wall_samples**2
    else:
        beyond_cave = zs[:, None, None] > np.max([cave.roof_heights(axes) for cave in caves], axis=0)
    roof = beyond_cave & cave_columns & ~own_air
    near_roof = filters.squared_distances(roof, NEAR_ROOF) <= NEAR_ROOF**2
    return before, Hidden(filled, exposure, roof[inner], near_roof[inner])


def _sample_with_sky(grid: FieldGrid, zs: np.ndarray, resolution: float) -> tuple[np.ndarray, np.ndarray]:
    """Return a grid's densities at some heights, and which of the samples are air under the open sky."""
    _, highest_rock = grid.extent
    sky = min(zs[-1] + HEADROOM, highest_rock + resolution)
    above = zs[-1] + resolution * np.arange(1, math.ceil((sky - zs[-1]) / resolution) + 1)
    values = grid.sample(np.concatenate([zs, above]))
    under_sky = _under_sky(values, round(HEADROOM / resolution))
    return values[: len(zs)], under_sky[: len(zs)]


def _cave_columns(axes: Axes, stations: Sequence[Station]) -> np.ndarray:
    """Return the columns that the stroke reaches only from caves, indexed [y, x]."""
    xs, ys, _ = axes
    from_caves = np.zeros((len(ys), len(xs)), bool)
    from_outside = from_caves.copy()
    for station in stations:
        if station.cave:
            from_caves |= station.reached_columns(axes)
        else:
            from_outside |= station.reached_columns(axes)
    return from_caves & ~from_outside


@kernel
def _under_sky(values: np.ndarray, headroom: int) -> np.ndarray:
    """Return the air that has no rock within `headroom` samples above it."""
    layers = values.reshape(len(values), -1)
    found = np.empty(layers.shape, np.bool_)
    clear = np.full(layers.shape[1], headroom, np.int32)  # samples since the last rock
    for z in range(len(layers) - 1, -1, -1):
        for i in range(len(clear)):
            clear[i] = 0 if layers[z, i] > ZERO else clear[i] + 1
            found[z, i] = clear[i] > headroom
    return found.reshape(values.shape)


@kernel
def _filled_and_exposure(
    values: np.ndarray, own_air: np.ndarray, wall_samples: int, border: int, resolution: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return `Hidden.filled` and `Hidden.exposure`, without the `border` samples on each side.

    `own_air` marks the air that the stroke works in. Both results are empty if there is no other air.
    """
    hidden_air = np.empty(values.shape, np.bool_)
    densities = values.reshape(-1)
    is_own, is_hidden = own_air.reshape(-1), hidden_air.reshape(-1)
    for i in range(len(densities)):
        is_hidden[i] = (densities[i] <= ZERO) & ~is_own[i]
    if not hidden_air.any():
        return np.empty((0, 0, 0), f32), np.empty((0, 0, 0), f32)
    squares_to_own = filters.squared_distances(own_air, wall_samples)
    squares_to_hidden = filters.squared_distances(hidden_air, wall_samples)
    depth, length, width = values.shape
    shape = depth - 2 * border, length - 2 * border, width - 2 * border
    filled = np.empty(shape, f32)
    exposure = np.ones(shape, f32)
    for k in range(shape[0]):
        for j in range(shape[1]):
            for i in range(shape[2]):
                z, y, x = np.uint64(k + border), np.uint64(j + border), np.uint64(i + border)
                filled[k, j, i] = values[z, y, x]
                if squares_to_hidden[z, y, x] > wall_samples**2:
                    continue
                to_own = np.sqrt(f32(squares_to_own[z, y, x]))
                to_hidden = np.sqrt(f32(squares_to_hidden[z, y, x]))
                exposure[k, j, i] = clamp((to_hidden - to_own) / f32(FADE), ZERO, ONE)
                if to_hidden > to_own:
                    continue
                as_rock = lower(to_own, f32(wall_samples)) * f32(resolution)
                # Under a floor, the air above tells just where between two samples the surface lies.
                for rise in range(1, wall_samples + 1):
                    if squares_to_own[k + border + rise, y, x] == 0:
                        as_rock = lower(as_rock, values[k + border + rise, y, x] + f32(rise * resolution))
                        break
                filled[k, j, i] = higher(values[z, y, x], as_rock)
    return filled, exposure
