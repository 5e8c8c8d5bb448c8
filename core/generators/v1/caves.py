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
    clamp_to_peak,
    fill_row,
    make_sheets,
    noise2,
    noise3_points,
    scaled_array,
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

BAY_NOISE = 59  # makes the outlines of chambers irregular
# Each storey adds its number to the seeds of these three.
PATH_NOISE = 60
FLOOR_NOISE = 61
CHAMBER_NOISE = 62
GATE_NOISE = 63
WALL_NOISE = 64

STOREY_HEIGHT = 27.0  # m, or more where chambers need it
FLOOR_SWING = 10.0  # m by which a floor rises and falls
FLOOR_SIZE = 130.0  # m: the width of those swells
CHAMBER_SIZE = 8.5  # chamber radii from one to the next
PATH_CURVATURE = 5  # the bound on the path noise's curvature, for the distance from its zero lines
WALL_SWING = 2.4  # m by which the 3D noise moves a wall, for each unit of its value
WALL_WIDTH, WALL_HEIGHT = 11.0, 8.0  # m: the size of that noise's cells
ROUNDING = 1.6  # m over which the rim of a mouth, or the foot of a wall, is rounded off
ROUNDING_REACH = 1.25 * ROUNDING  # m past a limit within which a distance still matters to the result
AXIS_HEIGHT = 0.45  # a tunnel's axis above its floor, in radii
UNDERSTATEMENT = 0.64  # scales the distance down, for the slopes that rough walls and changing radii add
HOME_RADIUS = 600.0  # m round the origin, where caves open most readily
GATE_SIZE = 170.0  # m: the width of the patches in which caves may open
OUTCROP = 12.0  # m of bare rock round a mouth
USUAL_NOISE = 0.3  # the 3D noise seldom passes this
HEADROOM = 10.0  # m above the surface within which a storey can still shape the ground


class Storeys(NamedTuple):
    """The caves under some points, in metres.

    Each field has one row for each storey near the surface, from the top, and one column for each (x, y).
    """

    aside: np.ndarray  # the level distance from the nearest tunnel's axis
    floor: np.ndarray  # the floor's height
    radius: np.ndarray  # of the tunnel or chamber
    hanging: np.ndarray  # a stalactite fills all above this height
    standing: np.ndarray  # a stalagmite fills all below this height

    def with_window(self, aside: np.ndarray, floor: np.ndarray, radius: np.ndarray) -> "Storeys":
        """Return these storeys and one more, without dripstones, for the windows of arches."""
        window = Storeys(
            aside, floor, radius, hanging=np.full_like(aside, FAR), standing=np.full_like(aside, -FAR)
        )
        return Storeys(*(np.concatenate([rows, row[None]]) for rows, row in zip(self, window, strict=True)))


_FIELD_COUNT = len(Storeys._fields)
_RADIUS_FIELD = Storeys._fields.index("radius")


@inline
def _storey_height(settings: Landform) -> float:
    """Return the metres from one storey to the next, which leave rock over the tallest chamber."""
    return max(STOREY_HEIGHT, (1 + AXIS_HEIGHT) * settings.chamber_radius + 13)


@inline
def _steepest_bulk(settings: Landform) -> Real:
    """Return the steepest slope that the bulk usually has. A height divided by it is a level distance."""
    mountains = 9 * settings.mountain_height / settings.mountain_size
    hills = 5 * settings.hill_height / settings.hill_size
    # How many of the landforms with cliffs are in use.
    cliff_kinds = (settings.canyon_depth > 0) + (settings.tower_height > 0) + (settings.cliff_height > 0)
    return f32(1 + mountains + hills + 1.2 * cliff_kinds)


@helper
def _lay_out_storey(
    settings: Landform, x: np.ndarray, y: np.ndarray, number: np.ndarray, layout: np.ndarray
) -> None:
    """Fill `layout` for the storey `number[i]` at each point, without regard to the ground above it.

    Its three rows are the level distance from a tunnel's axis, the floor's height, and how far the tunnel
    swells into a chamber, from 0 to 1.
    """
    aside, floor, swell = layout[0], layout[1], layout[2]
    path_seed = noise_seed(settings.seed, PATH_NOISE)
    floor_seed = noise_seed(settings.seed, FLOOR_NOISE)
    chamber_seed = noise_seed(settings.seed, CHAMBER_NOISE)
    c, s = octave_rotation(1, settings.cave_spacing)
    for i in range(len(x)):
        # The shift keeps the storeys' lattices, where noise is always zero, from lining up.
        u, v = c * x[i] + s * y[i] + 0.37 * number[i], c * y[i] - s * x[i] + 0.61 * number[i]
        value, du, dv = noise2(path_seed + number[i], u, v)
        spacings = distance_bound(abs(value), np.sqrt(du * du + dv * dv), f32(PATH_CURVATURE))
        aside[i] = spacings * f32(settings.cave_spacing)
    storey_height = f32(_storey_height(settings))
    chambers_per_metre = 1 / (CHAMBER_SIZE * max(settings.chamber_radius, 8.0))
    for i in range(len(x)):
        swing, _, _ = noise2(floor_seed + number[i], x[i] * (1 / FLOOR_SIZE), y[i] * (1 / FLOOR_SIZE))
        floor[i] = storey_height * f32(number[i]) + f32(FLOOR_SWING) * swing
    for i in range(len(x)):
        chamber, _, _ = noise2(chamber_seed + number[i], x[i] * chambers_per_metre, y[i] * chambers_per_metre)
        swell[i] = smoothstep(-0.15, 0.7, chamber)


@helper
def _gates(settings: Landform, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return how readily caves may open at each point, from 0 to 1. The value is highest near the origin.

    Many mouths would make a sponge, but the first view needs one.
    """
    gates = octave_at(noise_seed(settings.seed, GATE_NOISE), octave_rotation(2, GATE_SIZE), x, y)[0]
    for i in range(len(x)):
        away = smoothstep(HOME_RADIUS, 2 * HOME_RADIUS, f32(np.sqrt(x[i] * x[i] + y[i] * y[i])))
        gates[i] = smoothstep(-0.8, -0.2, gates[i] - f32(0.85) * away)
    return gates


@helper
def _may_open_anywhere(gates: np.ndarray, flank: np.ndarray) -> bool:
    found = False
    for i in range(len(gates)):
        found |= gates[i] * flank[i] > 0
    return found


@helper
def _mark_mouths(caves: Storeys, slot: int, may_open: np.ndarray, surface: Surface) -> None:
    """Raise the surface's curvature towards 1 round one storey's mouths, which marks it as bare rock."""
    aside, floor, radius = caves.aside[slot], caves.floor[slot], caves.radius[slot]
    for i in range(len(aside)):
        rise = (surface.height[i] - floor[i] - radius[i]) * HALF
        to_wall = np.sqrt(aside[i] * aside[i] + rise * rise) - radius[i]
        bare = (ONE - smoothstep(0.0, OUTCROP, to_wall)) * smoothstep(0.0, 0.3, may_open[i])
        surface.curvature[i] = lerp(surface.curvature[i], ONE, lower(bare * f32(1.6), ONE))


@kernel
def survey_caves(
    settings: Landform, surface: Surface, stencils: Stencils, mouths_only: bool, deepest: float
) -> Storeys:
    """Return the storeys under the stencils' centres, and mark their mouths on `surface`.

    With `mouths_only`, tunnels end where they cannot open. Storeys that cannot come within a few metres
    of the depth `deepest` under the bulk are left out.
    """
    n = len(stencils.centres)
    storey_height = f32(_storey_height(settings))
    steepest = _steepest_bulk(settings)
    # Only storeys within these metres above and below the bulk can shape the ground.
    above = FLOOR_SWING + HEADROOM + CRAG_GAIN * settings.overhang
    below = settings.cave_depth + FLOOR_SWING + (settings.chamber_radius + 11) * steepest
    below = min(below, deepest + FLOOR_SWING + (1 + AXIS_HEIGHT) * settings.chamber_radius + HEADROOM)
    count = int((above + below) / storey_height) + 1 if settings.cave_radius > 0 else 0
    x, y = np.empty(n), np.empty(n)
    for i, centre in enumerate(stencils.centres):
        x[i], y[i] = stencils.x[centre], stencils.y[centre]
    gates = _gates(settings, x, y) if count else np.zeros(n, f32)
    has_coast = settings.cliff_height > 0  # sea caves open without a gate
    if mouths_only and not has_coast and not _may_open_anywhere(gates, surface.flank):
        count = 0
    fields = np.empty((_FIELD_COUNT, count, n), f32)
    out = Storeys(fields[0], fields[1], fields[2], fields[3], fields[4])
    if not count:
        return out

    stones = dripstones.survey(settings, x, y)
    bay_size = 14 + 0.7 * settings.chamber_radius
    bays = octave_at(noise_seed(settings.seed, BAY_NOISE), octave_rotation(3, bay_size), x, y)[0]
    tunnel_radius = f32(settings.cave_radius)
    most_widening = f32(settings.chamber_radius - settings.cave_radius)
    least_cover = tunnel_radius * (ONE + f32(1.4) * steepest)  # m from a closed tunnel's floor to the bulk
    number = np.empty(n, np.int32)  # which storey is in this slot; 0 has its floor near height 0
    layout = np.empty((3, n), f32)
    to_path, rolling_floor, chamber = layout[0], layout[1], layout[2]
    may_open = np.empty(n, f32)  # from 0 to 1
    spare_cover = np.empty(n, f32)  # m that the roof could still rise
    for slot in range(count):
        for i in range(n):
            number[i] = np.int32(np.floor((surface.bulk[i] + f32(above)) / storey_height)) - slot
        _lay_out_storey(settings, x, y, number, layout)
        aside, floor, radius = out.aside[slot], out.floor[slot], out.radius[slot]
        for i in range(n):
            # Conditions are numbers here, 0 or 1, which keeps branches out of the loop.
            at_sea = f32(has_coast & (number[i] == 0))
            flank = lower(surface.flank[i], ONE)
            floor[i] = lerp(rolling_floor[i], f32(SEA_LEVEL + 2) - f32(3.5) * flank, at_sea)
            cover = surface.bulk[i] - floor[i]
            may_open[i] = higher(gates[i], at_sea) * flank
            # A tunnel ends where it is too shallow or too deep, by seeming further and further aside.
            too_shallow = higher(least_cover - (least_cover + f32(12)) * may_open[i] - cover, ZERO)
            too_deep = higher(cover - f32(settings.cave_depth), ZERO)
            past_the_end = (too_shallow + too_deep) / steepest
            past_the_end += f32(50 * mouths_only) * (ONE - smoothstep(0.0, 0.2, may_open[i]))
            aside[i] = np.sqrt(to_path[i] * to_path[i] + past_the_end * past_the_end)
            spare_cover[i] = (cover - least_cover) / steepest
            swell = chamber[i] * (f32(0.75) + f32(0.3) * bays[i])
            radius[i] = tunnel_radius + swell * clamp(spare_cover[i] * HALF + f32(2), ZERO, most_widening)
        storey = aside, floor, radius, spare_cover
        dripstones.place(settings, stones, storey, out.hanging[slot], out.standing[slot])
        _mark_mouths(out, slot, may_open, surface)
    return out


@inline
def slack(limit: float) -> Real:
    """Return how far from a tunnel's smooth wall its distance may still be within `limit`."""
    return f32((limit + ROUNDING_REACH) / UNDERSTATEMENT + WALL_SWING * NOISE3_PEAK + 0.01)


@quick_kernel
def regroup_by_height(settings: Landform, caves: Storeys, limit: float) -> np.ndarray:
    """Return the fields of `Storeys` with one height in each row, and only what comes within `limit`.

    On a slope, a surveyed row steps from one storey to the next. Once regrouped, few rows meet any one
    height, so sampling can skip the rest.
    """
    slots, n = caves.aside.shape
    spare = slack(limit)
    storeys_per_metre = f32(1 / _storey_height(settings))
    new_rows = np.empty((slots, n), np.int32)  # the row that each entry moves to, or -1 to drop it
    numbers = np.empty(slots * n + 1, np.int32)  # for each new row, its storey's number
    last_point = np.empty(slots * n + 1, np.int32)  # and the last point that took a place in it
    count = 0
    for i in range(n):
        for slot in range(slots):
            new_rows[slot, i] = -1
            if caves.aside[slot, i] < caves.radius[slot, i] + spare:
                number = np.int32(np.floor(caves.floor[slot, i] * storeys_per_metre + HALF))
                # Try the previous point's row first. Otherwise find a free row of this number, or add one.
                row = max(new_rows[slot, i - 1], 0) if i else 0
                if row >= count or numbers[row] != number or last_point[row] == i:
                    row = 0
                    while row < count and (numbers[row] != number or last_point[row] == i):
                        row += 1
                new_rows[slot, i] = row
                numbers[row] = number
                last_point[row] = i
                count = max(count, row + 1)
    out = np.full((_FIELD_COUNT, count, n), FAR, f32)
    out[_RADIUS_FIELD].fill(ONE)
    for field, values in enumerate(caves):
        for slot in range(slots):
            for i in range(n):
                if new_rows[slot, i] >= 0:
                    # An unsigned index spares numba's check for a negative one.
                    out[field, np.uint64(new_rows[slot, i]), i] = values[slot, i]
    return out


@inline
def band_at(caves: Storeys, slot: int, i: int, spare: Real) -> tuple[Real, Real]:
    """Return the heights over point `i` between which one storey's smooth wall is within `spare` metres.

    If it is nowhere, low is above high.
    """
    aside, floor, radius = caves.aside[slot, i], caves.floor[slot, i], caves.radius[slot, i]
    if aside >= radius + spare:
        return f32(np.inf), f32(-np.inf)
    axis = floor + f32(AXIS_HEIGHT) * radius
    half_height = np.sqrt((radius + spare) * (radius + spare) - aside * aside)
    return higher(floor - spare, axis - half_height), axis + half_height


@kernel
def samples_near(caves: Storeys, zs: np.ndarray, side: int) -> np.ndarray:
    """Return words that mark the samples of a square grid which a cave, or its rounded rim, may make air."""
    marked = np.zeros((len(zs), side), np.int64)
    for slot in range(len(caves.aside)):
        for i in range(side * side):
            low, high = band_at(caves, slot, i, slack(0.0))
            if low < high:
                for k in range(np.searchsorted(zs, low), np.searchsorted(zs, high)):
                    marked[k, i // side] |= 1 << i % side
    return marked


@helper
def cave_bands(caves: Storeys, limit: float) -> np.ndarray:
    """Return, for each row, the low and high heights between which a cave is within `limit`.

    For a row without such a cave, low is above high.
    """
    bands = np.empty((len(caves.aside), 2))
    spare = slack(limit)
    for slot in range(len(bands)):
        low, high = f32(np.inf), f32(-np.inf)
        for i in range(caves.aside.shape[1]):
            below, above = band_at(caves, slot, i, spare)
            low, high = lower(low, below), higher(high, above)
        bands[slot, 0], bands[slot, 1] = low, high
    return bands


@quick_kernel
def has_mouth(caves: Storeys, surface: Surface, voxel: float) -> bool:
    """Return whether a cave may break through the surface within a voxel of any point."""
    roughness = f32(WALL_SWING * USUAL_NOISE)
    for slot in range(len(caves.aside)):
        for i in range(len(surface.height)):
            aside, floor, radius = caves.aside[slot, i], caves.floor[slot, i], caves.radius[slot, i]
            if aside < radius + roughness:
                roof = floor + f32(AXIS_HEIGHT) * radius + np.sqrt((radius + roughness) ** 2 - aside * aside)
                slope = abs(surface.slope_x[i]) + abs(surface.slope_y[i])
                spread = slope * f32(voxel / 2) + surface.crag[i] * f32(USUAL_NOISE)
                if floor - spread < surface.height[i] < roof + spread:
                    return True
    return False


@inline
def rounded_min(a: Real, b: Real) -> Real:
    """Return the smaller value, with the crease rounded where the two are within `ROUNDING`."""
    overlap = higher(f32(ROUNDING) - abs(a - b), ZERO)
    return lower(a, b) - overlap * overlap * f32(0.25 / ROUNDING)


@inline
def distance(caves: Storeys, slot: int, i: int, z: Real, noise: Real) -> Real:
    """Return the distance from one storey's cave, at the height `z` over point `i`. It is negative inside."""
    aside, floor, radius = caves.aside[slot, i], caves.floor[slot, i], caves.radius[slot, i]
    roughness = clamp_to_peak(noise)
    over_axis = z - floor - f32(AXIS_HEIGHT) * radius
    inside_wall = radius - np.sqrt(aside * aside + over_axis * over_axis) - f32(WALL_SWING) * roughness
    over_floor = z - floor - f32(0.15 * WALL_SWING) * roughness
    inside = rounded_min(inside_wall, over_floor)
    off_stone = dripstones.distance(caves.hanging[slot, i], caves.standing[slot, i], z)
    return f32(-UNDERSTATEMENT) * lower(inside, off_stone)


@helper
def wall_space(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> Axes:
    """Convert metres to the coordinates of the walls' noise."""
    return scaled_array(x, 1 / WALL_WIDTH), scaled_array(y, 1 / WALL_WIDTH), scaled_array(z, 1 / WALL_HEIGHT)


@kernel
def carve_grid(
    seed: int, caves: Storeys, bands: np.ndarray, axes: Axes, limit: float, out: np.ndarray
) -> None:
    """Cut the caves out of a grid's densities in `out`, indexed [z, y, x], and cut those off at `limit`.

    They must be right up to `limit + ROUNDING_REACH`. `bands` comes from `cave_bands`.
    """
    xs, ys, zs = axes
    bound = f32(limit)
    count = out[0].size
    sheets = make_sheets(i64(noise_seed(seed, WALL_NOISE)), wall_space(xs, ys, zs), i64(VALUE))
    nearest = np.empty(count, f32)
    wall_noise = np.empty(count, f32)
    for k in range(len(zs)):
        z = f32(zs[k])
        row = out[k].reshape(-1)
        has_noise = False  # it is made only for heights that some cave reaches
        nearest.fill(FAR)
        for slot in range(len(bands)):
            low, high = bands[slot, 0], bands[slot, 1]
            if low <= zs[k] <= high:
                if not has_noise:
                    fill_row(sheets, k, False, wall_noise)
                has_noise = True
                for i in range(count):
                    nearest[i] = lower(nearest[i], distance(caves, slot, i, z, wall_noise[i]))
        for i in range(count):
            row[i] = clamp(rounded_min(row[i], nearest[i]), -bound, bound)


@kernel
def carve_points(seed: int, caves: Storeys, points: Axes, limit: float, out: np.ndarray) -> None:
    """Cut the caves out of the densities in `out`, as `carve_grid` does, but at single points."""
    x, y, z = points
    bound = f32(limit)
    u, v, w = wall_space(x, y, z)
    wall_noise = noise3_points(i64(noise_seed(seed, WALL_NOISE)), u, v, w, i64(VALUE))
    nearest = np.full(len(z), FAR, f32)
    for slot in range(len(caves.aside)):
        for i in range(len(z)):
            nearest[i] = lower(nearest[i], distance(caves, slot, i, f32(z[i]), wall_noise[i]))
    for i in range(len(z)):
        out[i] = clamp(rounded_min(out[i], nearest[i]), -bound, bound)
