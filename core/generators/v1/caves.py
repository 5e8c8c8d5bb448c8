"""Caves: storeys of winding tunnels and chambers.

A storey has a gently rolling floor, and its tunnels follow the zero lines of a 2D noise. So floors
are always walkable, and a tunnel opens wherever its storey meets a mountainside. Under gentle ground
tunnels pinch out before they reach the surface, where they would only cut trenches.
3D noise roughens the walls.
"""

from typing import NamedTuple

import numpy as np

from ...basics.jit import helper, inline, kernel, quick_kernel
from ...basics.noise import (
    NOISE3_PEAK,
    VALUE,
    Axes,
    capped,
    fill_row,
    noise2,
    noise3_points,
    scaled,
    sheets_of,
)
from ...basics.scalars import (
    HALF,
    ONE,
    ZERO,
    Real,
    clamp,
    distance_bound,
    f32,
    higher,
    i64,
    lerp,
    lower,
    smoothstep,
)
from ..noises import noise_seed, octave_at, octave_rotation
from ..surface import Stencils, Surface
from . import dripstones
from .coast import SEA_LEVEL
from .crags import CRAG_GAIN
from .dripstones import FAR
from .settings import Landform

STOREY_HEIGHT = 27.0  # m, or more where chambers need it
FLOOR_SWING, FLOOR_SIZE = 10.0, 130.0  # m
CHAMBER_SIZE = 8.5  # chamber radii from one to the next
WALL_SWING, WALL_WIDTH, WALL_HEIGHT = 2.4, 11.0, 8.0  # m
ROUNDING = 1.6  # m over which the rim of a mouth, or the foot of a wall, is rounded off
ROUNDING_REACH = 1.25 * ROUNDING  # m past a limit within which a distance still matters to the result
AXIS_HEIGHT = 0.45  # a tunnel's axis above its floor, in radii
UNDERSTATEMENT = 0.64  # allows for the slopes that rough walls and changing radii add to the distance
HOME_RADIUS = 600.0  # m round the origin, where caves open most readily
OUTCROP = 12.0  # m of bare rock round a mouth
HEADROOM = 10.0  # m above the surface within which a storey can still shape the ground


class Storeys(NamedTuple):
    """One row for each storey near the surface, from the top, and one entry for each (x, y). In metres."""

    aside: np.ndarray  # level distance from the nearest tunnel's axis
    floor: np.ndarray
    radius: np.ndarray
    hanging: np.ndarray  # a stalactite fills all above this height
    standing: np.ndarray  # and a stalagmite all below this one

    def with_window(self, aside: np.ndarray, floor: np.ndarray, radius: np.ndarray) -> "Storeys":
        """One more row, without dripstones."""
        rows = aside, floor, radius, np.full_like(aside, FAR), np.full_like(aside, -FAR)
        return Storeys(*(np.concatenate([held, row[None]]) for held, row in zip(self, rows, strict=True)))


@inline
def _storey_height(land: Landform) -> float:
    return max(STOREY_HEIGHT, (1 + AXIS_HEIGHT) * land.chamber_radius + 13)


@helper
def _survey_storey(land: Landform, x: np.ndarray, y: np.ndarray, number: np.ndarray, out: np.ndarray) -> None:
    aside, floor, swell = out[0], out[1], out[2]
    path_seed, floor_seed, size_seed = (
        noise_seed(land.seed, 60),
        noise_seed(land.seed, 61),
        noise_seed(land.seed, 62),
    )
    c, s = octave_rotation(1, land.cave_spacing)
    for i in range(len(x)):
        # The shift keeps the storeys' lattices, where noise is always zero, from lining up.
        u, v = c * x[i] + s * y[i] + 0.37 * number[i], c * y[i] - s * x[i] + 0.61 * number[i]
        value, du, dv = noise2(path_seed + number[i], u, v)
        turns = distance_bound(abs(value), np.sqrt(du * du + dv * dv), f32(5))
        aside[i] = turns * f32(land.cave_spacing)
    height, per_chamber = f32(_storey_height(land)), 1 / (CHAMBER_SIZE * max(land.chamber_radius, 8.0))
    for i in range(len(x)):
        swing = noise2(floor_seed + number[i], x[i] * (1 / FLOOR_SIZE), y[i] * (1 / FLOOR_SIZE))[0]
        floor[i] = height * f32(number[i]) + f32(FLOOR_SWING) * swing
    for i in range(len(x)):
        swell[i] = smoothstep(
            -0.15, 0.7, noise2(size_seed + number[i], x[i] * per_chamber, y[i] * per_chamber)[0]
        )


@helper
def _gates(land: Landform, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """From 0 to 1, where caves may open. Many mouths would make a sponge, but the first view needs one."""
    gates = octave_at(noise_seed(land.seed, 63), octave_rotation(2, 170.0), x, y)[0]
    for i in range(len(x)):
        away = smoothstep(HOME_RADIUS, 2 * HOME_RADIUS, f32(np.sqrt(x[i] * x[i] + y[i] * y[i])))
        gates[i] = smoothstep(-0.8, -0.2, gates[i] - f32(0.85) * away)
    return gates


@helper
def _may_open(gates: np.ndarray, flank: np.ndarray) -> bool:
    found = False
    for i in range(len(gates)):
        found |= gates[i] * flank[i] > 0
    return found


@helper
def _mark_mouths(caves: Storeys, slot: int, may_open: np.ndarray, surface: Surface) -> None:
    aside, floor, radius = caves.aside[slot], caves.floor[slot], caves.radius[slot]
    for i in range(len(aside)):
        rise = (surface.height[i] - floor[i] - radius[i]) * HALF
        to_wall = np.sqrt(aside[i] * aside[i] + rise * rise) - radius[i]
        bare = (ONE - smoothstep(0.0, OUTCROP, to_wall)) * smoothstep(0.0, 0.3, may_open[i])
        surface.curvature[i] = lerp(surface.curvature[i], ONE, lower(bare * f32(1.6), ONE))


@kernel
def survey_caves(land: Landform, surface: Surface, stencils: Stencils, mouths_only: bool) -> Storeys:
    """With `mouths_only`, tunnels end where they cannot open. It marks their mouths on the surface."""
    n, height = len(stencils.centres), f32(_storey_height(land))
    # The steepest that the bulk usually gets: dividing a height by it gives a level distance.
    slopes = 1 + 9 * land.mountain_height / land.mountain_size + 5 * land.hill_height / land.hill_size
    steepest = f32(
        slopes + 1.2 * ((land.canyon_depth > 0) + (land.tower_height > 0) + (land.cliff_height > 0))
    )
    above = FLOOR_SWING + HEADROOM + CRAG_GAIN * land.overhang
    below = land.cave_depth + FLOOR_SWING + (land.chamber_radius + 11) * steepest
    count = int((above + below) / height) + 1 if land.cave_radius > 0 else 0
    x, y = np.empty(n), np.empty(n)
    for i, at in enumerate(stencils.centres):
        x[i], y[i] = stencils.x[at], stencils.y[at]
    gates = _gates(land, x, y) if count else np.zeros(n, f32)
    count *= not mouths_only or land.cliff_height > 0 or _may_open(gates, surface.flank)
    rows = np.empty((5, count, n), f32)
    out = Storeys(rows[0], rows[1], rows[2], rows[3], rows[4])
    if not count:
        return out
    stones = dripstones.survey(land, x, y)
    bays = octave_at(noise_seed(land.seed, 59), octave_rotation(3, 14 + 0.7 * land.chamber_radius), x, y)[0]
    tunnel, widening = f32(land.cave_radius), f32(land.chamber_radius - land.cave_radius)
    roof = tunnel * (ONE + f32(1.4) * steepest)
    number, storey, may_open, room = (
        np.empty(n, np.int32),
        np.empty((3, n), f32),
        np.empty(n, f32),
        np.empty(n, f32),
    )
    for slot in range(count):
        for i in range(n):
            number[i] = np.int32(np.floor((surface.bulk[i] + f32(above)) / height)) - slot
        _survey_storey(land, x, y, number, storey)
        aside, floor, radius = out.aside[slot], out.floor[slot], out.radius[slot]
        for i in range(n):
            at_sea, flank = f32((land.cliff_height > 0) & (number[i] == 0)), lower(surface.flank[i], ONE)
            floor[i] = lerp(storey[1, i], f32(SEA_LEVEL + 2) - f32(3.5) * flank, at_sea)
            cover, may_open[i] = surface.bulk[i] - floor[i], higher(gates[i], at_sea) * flank
            too_shallow = higher(roof - (roof + f32(12)) * may_open[i] - cover, ZERO)
            past_the_end = (too_shallow + higher(cover - f32(land.cave_depth), ZERO)) / steepest
            past_the_end += f32(50 * mouths_only) * (ONE - smoothstep(0.0, 0.2, may_open[i]))
            aside[i] = np.sqrt(storey[0, i] * storey[0, i] + past_the_end * past_the_end)
            room[i] = (cover - roof) / steepest  # m that the roof could still rise
            swell = storey[2, i] * (f32(0.75) + f32(0.3) * bays[i])
            radius[i] = tunnel + swell * clamp(room[i] * HALF + f32(2), ZERO, widening)
        dripstones.place(land, stones, (aside, floor, radius, room), out.hanging[slot], out.standing[slot])
        _mark_mouths(out, slot, may_open, surface)
    return out


@inline
def _slack(limit: float) -> Real:
    """How far from a tunnel's smooth wall its distance may still be within `limit`."""
    return f32((limit + ROUNDING_REACH) / UNDERSTATEMENT + WALL_SWING * NOISE3_PEAK + 0.01)


@kernel
def level_storeys(land: Landform, caves: Storeys, limit: float) -> np.ndarray:
    """The parts of `Storeys`, with only what comes within `limit`, and a row for each height.

    On a slope a row steps from one storey to the next. Kept apart, few of them meet any one height.
    """
    (slots, n), slack, per_height = caves.aside.shape, _slack(limit), f32(1 / _storey_height(land))
    rows, numbers, count = np.empty((slots, n), np.int32), np.empty(slots * n + 1, np.int32), 0
    last_used = np.empty(slots * n + 1, np.int32)
    for i in range(n):
        for slot in range(slots):
            rows[slot, i] = -1
            if caves.aside[slot, i] < caves.radius[slot, i] + slack:
                number = np.int32(np.floor(caves.floor[slot, i] * per_height + HALF))
                row = max(rows[slot, i - 1], 0) if i else 0
                if row >= count or numbers[row] != number or last_used[row] == i:
                    row = 0
                    while row < count and (numbers[row] != number or last_used[row] == i):
                        row += 1
                rows[slot, i], numbers[row], last_used[row], count = row, number, i, max(count, row + 1)
    out = np.full((5, count, n), FAR, f32)
    out[2].fill(ONE)
    for part, values in enumerate(caves):
        for slot in range(slots):
            for i in range(n):
                if rows[slot, i] >= 0:
                    out[part, np.uint64(rows[slot, i]), i] = values[slot, i]
    return out


@quick_kernel
def cave_bands(caves: Storeys, limit: float) -> np.ndarray:
    """For each row, the heights between which a cave is within `limit`. Without one, low is above high."""
    bands, slack = np.empty((len(caves.aside), 2)), _slack(limit)
    for slot in range(len(bands)):
        low, high = f32(np.inf), f32(-np.inf)
        for i in range(caves.aside.shape[1]):
            aside, floor, radius = caves.aside[slot, i], caves.floor[slot, i], caves.radius[slot, i]
            if aside < radius + slack:
                axis, rise = floor + f32(AXIS_HEIGHT) * radius, np.sqrt((radius + slack) ** 2 - aside * aside)
                low, high = lower(low, higher(floor - slack, axis - rise)), higher(high, axis + rise)
        bands[slot, 0], bands[slot, 1] = low, high
    return bands


@inline
def _rounded_min(a: Real, b: Real) -> Real:
    overlap = higher(f32(ROUNDING) - abs(a - b), ZERO)
    return lower(a, b) - overlap * overlap * f32(0.25 / ROUNDING)


@inline
def _distance(caves: Storeys, slot: int, i: int, z: Real, noise: Real) -> Real:
    aside, floor, radius, noise = (
        caves.aside[slot, i],
        caves.floor[slot, i],
        caves.radius[slot, i],
        capped(noise),
    )
    rise = z - floor - f32(AXIS_HEIGHT) * radius
    inside_wall = radius - np.sqrt(aside * aside + rise * rise) - f32(WALL_SWING) * noise
    inside = _rounded_min(inside_wall, z - floor - f32(0.15 * WALL_SWING) * noise)
    off_stone = dripstones.distance(caves.hanging[slot, i], caves.standing[slot, i], z)
    return f32(-UNDERSTATEMENT) * lower(inside, off_stone)


@helper
def _wall_space(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> Axes:
    return scaled(x, 1 / WALL_WIDTH), scaled(y, 1 / WALL_WIDTH), scaled(z, 1 / WALL_HEIGHT)


@kernel
def carve_grid(
    seed: int, caves: Storeys, bands: np.ndarray, axes: Axes, limit: float, out: np.ndarray
) -> None:
    """Cut the caves out of `out`, indexed [z, y, x], which must be right up to `limit + ROUNDING_REACH`."""
    zs, bound, count = axes[2], f32(limit), out[0].size
    sheets = sheets_of(i64(noise_seed(seed, 64)), _wall_space(*axes), i64(VALUE))
    nearest, wall = np.empty(count, f32), np.empty(count, f32)
    for k in range(len(zs)):
        z, row, has_caves = f32(zs[k]), out[k].reshape(-1), False
        nearest.fill(FAR)
        for slot in range(len(bands)):
            if bands[slot, 0] <= zs[k] <= bands[slot, 1]:
                if not has_caves:
                    fill_row(sheets, k, False, wall)
                has_caves = True
                for i in range(count):
                    nearest[i] = lower(nearest[i], _distance(caves, slot, i, z, wall[i]))
        for i in range(count):
            row[i] = clamp(_rounded_min(row[i], nearest[i]), -bound, bound)


@kernel
def carve_points(seed: int, caves: Storeys, points: Axes, limit: float, out: np.ndarray) -> None:
    z, bound = points[2], f32(limit)
    u, v, w = _wall_space(*points)
    wall = noise3_points(i64(noise_seed(seed, 64)), u, v, w, i64(VALUE))
    nearest = np.full(len(z), FAR, f32)
    for slot in range(len(caves.aside)):
        for i in range(len(z)):
            nearest[i] = lower(nearest[i], _distance(caves, slot, i, f32(z[i]), wall[i]))
    for i in range(len(z)):
        out[i] = clamp(_rounded_min(out[i], nearest[i]), -bound, bound)
