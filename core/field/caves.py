"""Caves: storeys of winding tunnels and chambers.

A storey has a gently rolling floor, and its tunnels follow the zero lines of a 2D noise. So floors
are always walkable, and a tunnel opens wherever its storey meets a mountainside. Under gentle ground
tunnels pinch out before they reach the surface, where they would only cut trenches.
3D noise roughens the walls.
"""

from typing import NamedTuple

import numpy as np

from ..jit import helper, inline, kernel
from ..landform import Landform
from ..scalars import ONE, ZERO, Real, clamp, distance_bound, f32, higher, i64, lower, smoothstep
from .heights import octave_at, stream, turned
from .noise import NOISE3_PEAK, VALUE, Axes, capped, noise2, noise3_grid, noise3_points, scaled
from .surface import CRAG_GAIN, Surface

STOREY_HEIGHT = 27.0  # m
FLOOR_SWING, FLOOR_SIZE = 10.0, 130.0  # m
CHAMBER_SIZE = 75.0  # m
WALL_SWING, WALL_WIDTH, WALL_HEIGHT = 2.4, 11.0, 8.0  # m
ROUNDING = 1.6  # m over which the rim of a mouth, or the foot of a wall, is rounded off
ROUNDING_REACH = 1.25 * ROUNDING  # m past a limit within which a distance still matters to the result
AXIS_HEIGHT = 0.45  # a tunnel's axis above its floor, in radii
UNDERSTATEMENT = 0.67  # allows for the slopes that rough walls and changing radii add to the distance
FAR = 1e6  # m
HEADROOM = 10.0  # m above the surface within which a storey can still shape the ground


class Storeys(NamedTuple):
    """One row for each storey near the surface, from the top, and one entry for each (x, y). In metres."""

    aside: np.ndarray  # level distance from the nearest tunnel's axis
    floor: np.ndarray
    radius: np.ndarray


@helper
def _survey_storey(land: Landform, x: np.ndarray, y: np.ndarray, number: np.ndarray, out: np.ndarray) -> None:
    aside, floor, radius = out[0], out[1], out[2]
    path_seed, floor_seed, size_seed = stream(land.seed, 60), stream(land.seed, 61), stream(land.seed, 62)
    c, s = turned(1, land.cave_spacing)
    for i in range(len(x)):
        # The shift keeps the storeys' lattices, where noise is always zero, from lining up.
        u, v = c * x[i] + s * y[i] + 0.37 * number[i], c * y[i] - s * x[i] + 0.61 * number[i]
        value, du, dv = noise2(path_seed + number[i], u, v)
        turns = distance_bound(abs(value), np.sqrt(du * du + dv * dv), f32(5))
        aside[i] = turns * f32(land.cave_spacing)
    for i in range(len(x)):
        swing = noise2(floor_seed + number[i], x[i] * (1 / FLOOR_SIZE), y[i] * (1 / FLOOR_SIZE))[0]
        floor[i] = f32(STOREY_HEIGHT) * f32(number[i]) + f32(FLOOR_SWING) * swing
    for i in range(len(x)):
        size = noise2(size_seed + number[i], x[i] * (1 / CHAMBER_SIZE), y[i] * (1 / CHAMBER_SIZE))[0]
        radius[i] = f32(land.cave_radius) * (ONE + f32(0.9) * smoothstep(0.0, 1.0, size))


@kernel
def survey_caves(
    land: Landform, surface: Surface, x: np.ndarray, y: np.ndarray, mouths_only: bool
) -> Storeys:
    """With `mouths_only`, tunnels end where they cannot open."""
    n = len(x)
    # The steepest that the ground usually gets: dividing a height by it gives a level distance.
    steepest = f32(1 + 6.5 * land.mountain_height / land.mountain_size + 0.02 * land.hill_height)
    above = FLOOR_SWING + HEADROOM + CRAG_GAIN * land.overhang
    below = land.cave_depth + FLOOR_SWING + (2 * land.cave_radius + 11) * steepest
    count = int((above + below) / STOREY_HEIGHT) + 1 if land.cave_radius > 0 else 0
    rows = np.empty((3, count, n), f32)
    gate = octave_at(stream(land.seed, 63), turned(2, 170.0), x, y)[0]
    roof = f32(land.cave_radius * (1 + 1.4 * steepest))
    number, storey = np.empty(n, np.int32), np.empty((3, n), f32)
    for slot in range(count):
        for i in range(n):
            number[i] = np.int32(np.floor((surface.height[i] + f32(above)) / f32(STOREY_HEIGHT))) - slot
        _survey_storey(land, x, y, number, storey)
        for i in range(n):
            cover = surface.height[i] - storey[1, i]
            may_open = smoothstep(-0.5, 0.1, gate[i]) * surface.flank[i]
            too_shallow = higher(roof - (roof + f32(12)) * may_open - cover, ZERO)
            past_the_end = (too_shallow + higher(cover - f32(land.cave_depth), ZERO)) / steepest
            past_the_end += f32(50 * mouths_only) * (ONE - smoothstep(0.0, 0.2, may_open))
            rows[0, slot, i] = np.sqrt(storey[0, i] * storey[0, i] + past_the_end * past_the_end)
            rows[1, slot, i], rows[2, slot, i] = storey[1, i], storey[2, i]
    return Storeys(rows[0], rows[1], rows[2])


@helper
def _storey_band(caves: Storeys, slot: int, limit: float) -> tuple[float, float]:
    slack = (limit + ROUNDING_REACH) / UNDERSTATEMENT + WALL_SWING * NOISE3_PEAK + 0.01
    low, high = np.inf, -np.inf
    for i in range(caves.aside.shape[1]):
        floor, radius = caves.floor[slot, i], caves.radius[slot, i]
        if caves.aside[slot, i] < radius + slack:
            low, high = min(low, floor - slack), max(high, floor + (1 + AXIS_HEIGHT) * radius + slack)
    return low, high


@kernel
def cave_bands(caves: Storeys, limit: float) -> np.ndarray:
    """For each row, the heights between which a cave is within `limit`. Without one, low is above high."""
    bands = np.empty((len(caves.aside), 2))
    for slot in range(len(bands)):
        bands[slot, 0], bands[slot, 1] = _storey_band(caves, slot, limit)
    return bands


@inline
def _rounded_min(a: Real, b: Real) -> Real:
    overlap = higher(f32(ROUNDING) - abs(a - b), ZERO)
    return lower(a, b) - overlap * overlap * f32(0.25 / ROUNDING)


@inline
def _distance(aside: Real, floor: Real, radius: Real, z: Real, noise: Real) -> Real:
    noise = capped(noise)
    rise = z - floor - f32(AXIS_HEIGHT) * radius
    inside_wall = radius - np.sqrt(aside * aside + rise * rise) - f32(WALL_SWING) * noise
    return f32(-UNDERSTATEMENT) * _rounded_min(inside_wall, z - floor - f32(0.15 * WALL_SWING) * noise)


@helper
def _wall_space(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> Axes:
    return scaled(x, 1 / WALL_WIDTH), scaled(y, 1 / WALL_WIDTH), scaled(z, 1 / WALL_HEIGHT)


@kernel
def carve_grid(
    seed: int, caves: Storeys, bands: np.ndarray, axes: Axes, limit: float, out: np.ndarray
) -> None:
    """Cut the caves out of `out`, one row for each z, which must be right up to `limit + ROUNDING_REACH`."""
    zs, bound = axes[2], f32(limit)
    u, v, w = _wall_space(*axes)
    noise = noise3_grid(i64(stream(seed, 64)), u, v, w, i64(VALUE))
    nearest = np.empty(out.shape[1], f32)
    for k in range(len(zs)):
        z, row, wall = f32(zs[k]), out[k], noise[k]
        nearest[:] = FAR
        for slot in range(len(bands)):
            if bands[slot, 0] <= zs[k] <= bands[slot, 1]:
                aside, floor, radius = caves.aside[slot], caves.floor[slot], caves.radius[slot]
                for i in range(len(row)):
                    nearest[i] = lower(nearest[i], _distance(aside[i], floor[i], radius[i], z, wall[i]))
        for i in range(len(row)):
            row[i] = clamp(_rounded_min(row[i], nearest[i]), -bound, bound)


@kernel
def carve_points(seed: int, caves: Storeys, points: Axes, limit: float, out: np.ndarray) -> None:
    z, bound = points[2], f32(limit)
    u, v, w = _wall_space(*points)
    wall = noise3_points(i64(stream(seed, 64)), u, v, w, i64(VALUE))
    nearest = np.full(len(z), FAR, f32)
    for slot in range(len(caves.aside)):
        aside, floor, radius = caves.aside[slot], caves.floor[slot], caves.radius[slot]
        for i in range(len(z)):
            nearest[i] = lower(nearest[i], _distance(aside[i], floor[i], radius[i], f32(z[i]), wall[i]))
    for i in range(len(z)):
        out[i] = clamp(_rounded_min(out[i], nearest[i]), -bound, bound)
