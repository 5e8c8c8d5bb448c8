"""Samples the ground without islands for a mesher: first the signs of a grid, and then a few densities.

A sign costs a small part of a density, and a mesher reads the densities of about one sample in twenty.
Both have the very bits that sampling the whole grid gives.
"""

from typing import NamedTuple

import numpy as np

from ...basics.jit import helper, inline, kernel, trailing_zeros
from ...basics.noise import (
    ALONG_X,
    ALONG_Y,
    VALUE,
    Axes,
    NoiseLayer,
    Sheets,
    fill_row,
    make_sheets,
    noise_at,
    noise_layer,
)
from ...basics.scalars import ZERO, Real, clamp, f32, higher, i64, lower
from ...basics.signs import row_signs
from ..noises import noise_seed
from ..surface import Surface
from . import caves, crags
from .caves import ROUNDING_REACH, Storeys
from .dripstones import FAR

_SPARE = 1.0  # m by which a range of heights is widened, against rounding


class Ground(NamedTuple):
    """The generated ground over a grid."""

    seed: int
    surface: Surface
    storeys: Storeys
    surface_span: tuple[float, float]  # the heights between which the open surface lies
    cave_bands: np.ndarray  # from `caves.cave_bands`


class _Noises(NamedTuple):
    """The 3D noises of a grid. Each has sheets only for the heights at which it matters."""

    crags: Sheets
    crags_along_x: Sheets
    crags_along_y: Sheets
    crag_layers: tuple[int, int]  # the first layer of the grid that those cover, and the one past the last
    walls: Sheets
    wall_layers: tuple[int, int]


@inline
def _layers_between(zs: np.ndarray, low: float | f32, high: float | f32) -> tuple[int, int]:
    """Return the first of some rising heights that is within a range, and the one past the last."""
    first = end = 0
    for z in zs:
        # Adding a condition counts the heights for which it holds.
        first += z < low
        end += z <= high
    return first, max(end, first)


@helper
def _make_noises(ground: Ground, axes: Axes, crag_span: tuple[float, float], with_slopes: bool) -> _Noises:
    """Return the noises of a grid, with the crags for the heights in `crag_span`."""
    xs, ys, zs = axes
    first, end = crag_layers = _layers_between(zs, crag_span[0], crag_span[1])
    seed = i64(noise_seed(ground.seed, crags.CRAG_NOISE))
    space = crags.crag_space(xs, ys, zs[first:end])
    values = make_sheets(seed, space, i64(VALUE))
    along_x = make_sheets(seed, space, i64(ALONG_X)) if with_slopes else values
    along_y = make_sheets(seed, space, i64(ALONG_Y)) if with_slopes else values

    low, high = np.inf, -np.inf
    for slot in range(len(ground.cave_bands)):
        low, high = min(low, ground.cave_bands[slot, 0]), max(high, ground.cave_bands[slot, 1])
    first, end = wall_layers = _layers_between(zs, low, high)
    seed = i64(noise_seed(ground.seed, caves.WALL_NOISE))
    walls = make_sheets(seed, caves.wall_space(xs, ys, zs[first:end]), i64(VALUE))
    return _Noises(values, along_x, along_y, crag_layers, walls, wall_layers)


@inline
def _crag_layers(noises: _Noises, k: int) -> tuple[NoiseLayer, NoiseLayer]:
    """Return the crags' layers at the grid's height number `k`: for the noise, and for its slope along z."""
    k -= noises.crag_layers[0]
    return noise_layer(noises.crags, k, False), noise_layer(noises.crags, k, True)


@inline
def _surface_distance(surface: Surface, noises: _Noises, layers: tuple, i: int, z: Real) -> Real:
    """Return the distance from the surface at the height `z` over point `i`, from its `_crag_layers`."""
    level, along_z = layers
    noise = (
        noise_at(noises.crags, level, i),
        noise_at(noises.crags_along_x, level, i),
        noise_at(noises.crags_along_y, level, i),
        noise_at(noises.crags, along_z, i),
    )
    return crags.distance(surface, i, z, noise)


@helper
def _open_signs(ground: Ground, noises: _Noises, axes: Axes) -> np.ndarray:
    """Return the signs of a grid without its caves."""
    xs, ys, zs = axes
    rock = np.zeros((len(zs), len(ys)), np.int64)
    low, high = ground.surface_span
    first, end = _layers_between(zs, low - _SPARE, high + _SPARE)
    first, end = max(first, noises.crag_layers[0]), min(end, noises.crag_layers[1])
    rock[:first].fill((1 << len(xs)) - 1)
    depths = np.empty((len(ys), len(xs)), f32)
    flat = depths.reshape(-1)
    for k in range(first, end):
        fill_row(noises.crags, k - noises.crag_layers[0], False, flat)
        z = f32(zs[k])
        for i in range(len(flat)):
            flat[i] = crags.depth_at(ground.surface, i, z, flat[i])
        for y in range(len(ys)):
            rock[k, y] = row_signs(depths[y])
    return rock


@inline
def _gather(values: np.ndarray, points: np.ndarray, out: np.ndarray) -> None:
    for n in range(len(points)):
        out[n] = values[points[n]]


@helper
def _near_cave(storeys: Storeys, slot: int, rim_heights: np.ndarray) -> tuple[np.ndarray, f32, f32]:
    """Return the points over which one storey can make air, and the heights between which it can."""
    points = np.empty(len(rim_heights), np.uint64)
    count = 0
    bottom, top = f32(np.inf), f32(-np.inf)
    for i in range(len(points)):
        low, high = caves.band_at(storeys, slot, i, caves.slack(0.0))
        if low < high < rim_heights[i]:  # no rounding takes any rock outside the cave
            low, high = caves.band_at(storeys, slot, i, caves.slack(-ROUNDING_REACH))
        points[count] = i
        count += low < high  # otherwise the next overwrites it
        bottom, top = lower(bottom, low), higher(top, high)
    return points[:count], bottom, top


@helper
def _carve_signs(
    ground: Ground, noises: _Noises, slot: int, axes: Axes, rim_heights: np.ndarray, rock: np.ndarray
) -> None:
    """Clear the signs of the samples that one storey makes air.

    Over `rim_heights`, the surface is near enough to round the rim of a cave.
    """
    xs, _, zs = axes
    points, low, high = _near_cave(ground.storeys, slot, rim_heights)
    first, end = _layers_between(zs, low, high)
    first_wall, end_wall = noises.wall_layers
    first, end = max(first, first_wall), min(end, end_wall)
    if first >= end:
        return
    # Only those points are copied, side by side, so that the work on them is vectorised.
    fields = np.empty((len(ground.storeys), 1, len(points)), f32)
    for field, values in enumerate(ground.storeys):
        _gather(values[slot], points, fields[field, 0])
    storey = Storeys(fields[0], fields[1], fields[2], fields[3], fields[4])
    planes, below, fractions = noises.walls
    walls = Sheets(np.empty((len(planes), 2, len(points)), f32), below, fractions)
    for plane in range(below[first - first_wall], below[end - 1 - first_wall] + 2):
        for row in range(2):
            _gather(planes[plane, row], points, walls.planes[plane, row])
    rows, bits = np.empty(len(points), np.uint64), np.empty(len(points), np.int64)
    for n in range(len(points)):
        rows[n] = points[n] // np.uint64(len(xs))
        bits[n] = 1 << i64(points[n] - rows[n] * np.uint64(len(xs)))

    distances = np.empty(len(points), f32)
    for k in range(first, end):
        z = f32(zs[k])
        fill_row(walls, k - first_wall, False, distances)
        for n in range(len(points)):
            distances[n] = caves.distance(storey, 0, n, z, distances[n])
        if noises.crag_layers[0] <= k < noises.crag_layers[1]:
            layers = _crag_layers(noises, k)
            for n in range(len(points)):
                if z > rim_heights[points[n]] and ZERO < distances[n] < f32(ROUNDING_REACH):
                    distances[n] = caves.rounded_min(
                        _surface_distance(ground.surface, noises, layers, points[n], z), distances[n]
                    )
        layer = rock[k]
        row, air = rows[0], 0  # the air of one row is collected, and then cleared at once
        for n in range(len(points)):
            if rows[n] != row:
                layer[row] &= ~air
                row, air = rows[n], 0
            air |= bits[n] if distances[n] <= ZERO else 0
        layer[row] &= ~air


@kernel
def signs(ground: Ground, axes: Axes, surface_band: tuple[float, float]) -> np.ndarray:
    """Return the `rock_rows` of a grid. With caves, `surface_band` must reach `ROUNDING_REACH` or further."""
    has_caves = len(ground.cave_bands) > 0
    noises = _make_noises(ground, axes, surface_band, has_caves)
    rock = _open_signs(ground, noises, axes)
    rim_heights = np.empty(len(ground.surface.height) if has_caves else 0, f32)
    for i in range(len(rim_heights)):
        rim_heights[i], _ = crags.band_at(ground.surface, i, ROUNDING_REACH)
    for slot in range(len(ground.cave_bands)):
        _carve_signs(ground, noises, slot, axes, rim_heights, rock)
    return rock


@inline
def _list_points(words: np.ndarray, points: np.ndarray) -> int:
    """Write the flat indices of a square layer's set bits to `points`, and return how many there are."""
    count = 0
    for y in range(len(words)):
        bits = words[y]
        while bits:
            points[count] = y * len(words) + trailing_zeros(bits)
            bits &= bits - 1
            count += 1
    return count


@kernel
def fill_in(
    ground: Ground,
    axes: Axes,
    surface_band: tuple[float, float],
    needed: np.ndarray,
    limit: float,
    out: np.ndarray,
) -> None:
    """Write the densities of a square grid's `needed` samples to `out`, cut off at `limit`.

    `surface_band` and the ground's cave bands are as for `crags.surface_on_grid` and `caves.carve_grid`.
    """
    xs, ys, zs = axes
    storeys = ground.storeys
    bands = ground.cave_bands
    noises = _make_noises(ground, axes, surface_band, True)
    bound = f32(limit)
    spare = caves.slack(limit)
    points = np.empty(len(ys) * len(xs), np.uint64)  # those of one layer
    nearest = np.empty(len(points), f32)  # their distances from the nearest cave
    for k in range(len(zs)):
        count = _list_points(needed[k], points)
        z = f32(zs[k])
        nearest[:count].fill(FAR)
        for slot in range(len(bands)):
            if bands[slot, 0] <= zs[k] <= bands[slot, 1]:
                walls = noise_layer(noises.walls, k - noises.wall_layers[0], False)
                for n in range(count):
                    i = points[n]
                    if storeys.aside[slot, i] < storeys.radius[slot, i] + spare:
                        nearest[n] = lower(
                            nearest[n], caves.distance(storeys, slot, i, z, noise_at(noises.walls, walls, i))
                        )
        layer = out[k].reshape(-1)
        if noises.crag_layers[0] <= k < noises.crag_layers[1]:
            layers = _crag_layers(noises, k)
            for n in range(count):
                distance = _surface_distance(ground.surface, noises, layers, points[n], z)
                layer[points[n]] = clamp(caves.rounded_min(distance, nearest[n]), -bound, bound)
        else:
            for n in range(count):
                layer[points[n]] = clamp(nearest[n], -bound, bound) if zs[k] < surface_band[0] else -bound
