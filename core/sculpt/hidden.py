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


class Hidden(NamedTuple):
    """Arrays of a block's samples, indexed [z, y, x]."""

    filled: np.ndarray  # the densities, as if the hidden air were rock
    exposure: np.ndarray  # 0 in hidden air and its walls, and rising to 1 away from them
    roof: np.ndarray | None  # the rock over and beside a cave whose floor is being levelled
    by_roof: np.ndarray | None  # that, and the samples near it


def _undercut(resolution: float) -> int:
    """Return how many samples the open air reaches in under an overhang."""
    return max(4, round(2 / resolution))


def _wall(resolution: float) -> int:
    """Return how many samples of rock round hidden air can belong to it."""
    return min(round(TRUNCATION / resolution), 8)


def margin(resolution: float) -> int:
    """Return how many samples round a block tell what is hidden in it."""
    return _undercut(resolution) + _wall(resolution) + 2


def find(
    patch: FieldGrid, axes: Axes, resolution: float, brush: Brush, stations: Sequence[Station]
) -> tuple[np.ndarray, Hidden | None]:
    """Return a block's densities, and what is hidden in it if anything is.

    The patch and the axes reach `margin` samples past the block.
    """
    zs = axes[2]
    sky = min(zs[-1] + HEADROOM, patch.extent[1] + resolution)
    above = zs[-1] + resolution * np.arange(1, math.ceil((sky - zs[-1]) / resolution) + 1)
    tall = patch.sample(np.concatenate([zs, above]))
    values = tall[: len(zs)]
    air = values <= 0
    under_sky = _under_sky(tall, round(HEADROOM / resolution))[: len(zs)]
    own = filters.spread(under_sky, air, _undercut(resolution))

    caves = [station.cave for station in stations if station.cave]
    indoors = _indoor_columns(axes, stations) if caves else None
    if indoors is not None:
        own &= ~indoors
        in_caves = np.zeros_like(air)
        for cave in caves:
            in_caves |= cave.on(axes)
        # Spreading finds the air between a cave's coarse samples and its walls.
        own |= filters.spread(in_caves & air, air, _undercut(resolution))

    inner = (slice(margin(resolution), -margin(resolution)),) * 3
    before = np.ascontiguousarray(values[inner])
    wall = _wall(resolution)
    filled, exposure = _parted(values, own, wall, margin(resolution), resolution)
    if indoors is None or brush.kind not in LEVELLING:
        return before, Hidden(filled, exposure, None, None) if filled.size else None
    if not filled.size:
        filled, exposure = before, np.ones_like(before)

    if brush.kind == "flatten" and brush.plane_normal[2] < STEEP:
        beyond = filters.squared_distances(own, wall) > wall**2
    else:
        beyond = zs[:, None, None] > np.max([cave.roof(axes) for cave in caves], axis=0)
    roof = beyond & indoors & ~own
    by_roof = filters.squared_distances(roof, 2) <= 4
    return before, Hidden(filled, exposure, roof[inner], by_roof[inner])


def _indoor_columns(axes: Axes, stations: Sequence[Station]) -> np.ndarray:
    """Return the columns that the stroke reaches only from caves, indexed [y, x]."""
    from_caves = np.zeros((len(axes[1]), len(axes[0])), bool)
    from_outside = from_caves.copy()
    for station in stations:
        reached = from_caves if station.cave else from_outside
        reached |= station.columns(axes)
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
def _parted(
    values: np.ndarray, own_air: np.ndarray, wall: int, border: int, resolution: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return `filled` and `exposure` for the samples inside a border. Both are empty if no air is hidden."""
    hidden_air = np.empty(values.shape, np.bool_)
    densities, is_own, is_hidden = values.reshape(-1), own_air.reshape(-1), hidden_air.reshape(-1)
    for i in range(len(densities)):
        is_hidden[i] = (densities[i] <= ZERO) & ~is_own[i]
    if not hidden_air.any():
        return np.empty((0, 0, 0), f32), np.empty((0, 0, 0), f32)
    to_own = filters.squared_distances(own_air, wall)
    to_others = filters.squared_distances(hidden_air, wall)
    depth, length, width = values.shape
    shape = depth - 2 * border, length - 2 * border, width - 2 * border
    filled, exposure = np.empty(shape, f32), np.ones(shape, f32)
    for k in range(shape[0]):
        for j in range(shape[1]):
            for i in range(shape[2]):
                z, y, x = np.uint64(k + border), np.uint64(j + border), np.uint64(i + border)
                filled[k, j, i] = values[z, y, x]
                if to_others[z, y, x] > wall**2:
                    continue
                own, others = np.sqrt(f32(to_own[z, y, x])), np.sqrt(f32(to_others[z, y, x]))
                exposure[k, j, i] = clamp((others - own) / f32(FADE), ZERO, ONE)
                if others > own:
                    continue
                rock = lower(own, f32(wall)) * f32(resolution)
                # Under a floor, the air above tells just where between two samples the surface lies.
                for rise in range(1, wall + 1):
                    if to_own[k + border + rise, y, x] == 0:
                        rock = lower(rock, values[k + border + rise, y, x] + f32(rise * resolution))
                        break
                filled[k, j, i] = higher(values[z, y, x], rock)
    return filled, exposure
