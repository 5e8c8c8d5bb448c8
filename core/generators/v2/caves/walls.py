"""The densities of caves, from the hollow under each point. They are positive in rock."""

from typing import Any

import numpy as np

from ....basics.jit import helper, inline, kernel
from ....basics.noise import NOISE3_PEAK, VALUE, Axes, clamp_to_peak, noise3_points
from ....basics.scalars import ONE, ZERO, Real, clamp, f32, higher, i64, lower, smoothstep
from ....shading.geology import Geology
from ... import weathering
from ...noises import noise_seed
from ...v1.caves import WALL_NOISE, wall_space
from ..cliffs import Samples, samples_in_bands
from ..settings import Landform
from .hollows import FAR, FLARE, Hollows
from .pieces import AIR_KINDS, AISLE_HALF_WIDTH, AISLE_HEIGHT, OVER_SHAFT, REACH, SHAFT, SHAFT_TAPER

SWING = 1.7  # m by which the 3D noise moves a wall, for each unit of its value and of weathering
# What distances are scaled by, for the slopes that noise and changing sizes add.
WALL_SCALE, FLOOR_SCALE, STONE_SCALE = 0.53, 0.55, 0.5
SHAFT_LIP = 4.0  # m over which the edge between a dome and a shaft is rounded, or blocks would come off it
FLARE_DEPTH = 4.5  # m under the land at which a rim begins to fall back
PROBE = 1.5  # m up and down, over which a wall's lean is measured
MARK_REACH = 1.2  # m past the weathering's reach over which a cave's marks fade
OUTCROP_SWING = 6.0  # m by which noise moves the edge of those marks on open ground
LEAST_MARK = 0.1  # the flow mark of a cave is minus this, and down to -1 on dripstone
MOUTH_RUBBLE = 0.8  # the sediment mark along the walls of a mouth
CALMING = 0.5  # of how far blocks stand out and lean. More looks like masonry, and loosens some.
SOUNDEST, GREAT_STAND = 0.85, 0.8  # as in `Geology`. Water opens every bed, and so leaves many ledges.
DRIP_REACH = 3.5  # m round a stone that are wet with calcite
LEDGE_GAIN, DEEPEST_LEDGE = 7.0, 1.8  # water takes soft beds further back than the weather does, up to some m


def geology_of_walls(landform: Landform) -> Geology:
    """Return how a landform's rock breaks in its caves. Its jointing may be 0."""
    geology = landform._replace(jointing=1.0).geology
    assert geology
    geology = geology._replace(
        jointing=float(landform.jointing),
        push=CALMING * geology.push,
        tilt=CALMING * geology.tilt,
        recess=min(LEDGE_GAIN * geology.recess, DEEPEST_LEDGE),
        great_stand=GREAT_STAND,
        soundest=SOUNDEST,
    )
    return weathering.at_small_scale(geology)


@inline
def _past_walls(hollow: Any, z: Real) -> Real:
    """Return the signed distance from the smooth walls and roofs."""
    distance = f32(FAR)
    for kind in range(AIR_KINDS):
        if hollow.inside[kind] > -2 * REACH:
            rounding = hollow.rounding[kind]
            across = rounding - hollow.inside[kind]
            if kind == SHAFT:
                across += f32(SHAFT_TAPER) * higher(hollow.roof[kind] - f32(OVER_SHAFT) - z, ZERO)
            up = higher(z - hollow.roof[kind], hollow.bottom[kind] - z) + rounding
            corner = np.sqrt(higher(across, ZERO) ** 2 + higher(up, ZERO) ** 2)
            own = corner + lower(higher(across, up), ZERO) - rounding
            overlap = higher(f32(SHAFT_LIP) - abs(own - distance), ZERO) if kind == SHAFT else ZERO
            distance = lower(distance, own) - overlap * overlap * f32(0.25 / SHAFT_LIP)
    return distance


@inline
def _in_stone(hollow: Any, z: Real) -> Real:
    """Return the density of the dripstone. No stone bulges, so that no voxel can cut a piece off one."""
    over, aside, radius = z - hollow.floor, hollow.to_stone, hollow.radius
    density = -hollow.past_others
    if aside < FAR:
        under_tip = hollow.standing - over
        share = clamp(under_tip / higher(hollow.standing, radius + radius), ZERO, ONE)
        girth = radius * (f32(0.42) + f32(0.26) * share + f32(0.32) * (share * share) ** 2)
        density = higher(density, lower(girth - aside, f32(0.5) * under_tip - f32(0.85) * aside))
        if hollow.hanging > ZERO:
            over_tip = over - (hollow.height - hollow.hanging)
            share = clamp(over_tip / higher(hollow.hanging, radius + radius), ZERO, ONE)
            girth = radius * (f32(0.2) + f32(0.35) * share + f32(0.45) * share * share * share)
            density = higher(density, lower(girth - aside, f32(0.25) * over_tip - f32(0.95) * aside))
    return f32(STONE_SCALE) * density


@inline
def _at_rim(hollow: Any, z: Real) -> Real:
    """Return how far a height is in the rim of an opening in gentle land, from 0 to 1."""
    return hollow.flare * f32(1 / FLARE) * clamp(ONE - (hollow.top - z) * f32(1 / FLARE_DEPTH), ZERO, ONE)


@inline
def _natural_at(geology: Geology, hollow: Any, z: Real) -> Real:
    """Return how far a wall is weathered. A rim has no ledges, which the turf would cut to thin plates."""
    return hollow.natural * f32(geology.jointing) * (ONE - _at_rim(hollow, z))


@inline
def _slack(hollow: Any, limit: float) -> Real:
    """Return how far from the smooth walls the density may still be within `limit`."""
    moved = hollow.natural * f32(SWING * NOISE3_PEAK + weathering.REACH)
    return moved + hollow.flare + f32(limit / WALL_SCALE + SHAFT_LIP / 4)


@inline
def _band(hollow: Any, limit: float) -> tuple[Real, Real]:
    """Return the heights between which the density may be under `limit`. If it is not, low is above high."""
    slack = _slack(hollow, limit)
    high = f32(-np.inf)
    if hollow.aside < AISLE_HALF_WIDTH + limit / FLOOR_SCALE:
        high = hollow.floor + f32(AISLE_HEIGHT + limit / FLOOR_SCALE)
    for kind in range(AIR_KINDS):
        if hollow.inside[kind] > -slack:
            high = higher(high, hollow.roof[kind] + slack)
    return hollow.floor - f32(limit / FLOOR_SCALE + 0.01), high


@kernel
def span(hollows: Hollows, limit: float) -> tuple[float, float]:
    """Return the heights between which any density may be under `limit`. If none is, low is above high."""
    low, high = np.inf, -np.inf
    for slot in hollows.slots:
        if slot >= 0:
            below, above = _band(hollows.table[slot], limit)
            if below < above:
                low, high = min(low, below), max(high, above)
    return low, high


@kernel
def are_near(hollows: Hollows, heights: np.ndarray, limit: float) -> np.ndarray:
    """Return whether the density may be under `limit` at one height over each point."""
    out = np.zeros(len(heights), np.bool_)
    for i, slot in enumerate(hollows.slots):
        if slot >= 0:
            low, high = _band(hollows.table[slot], limit)
            out[i] = low < heights[i] < high
    return out


@kernel
def near_caves(hollows: Hollows, axes: Axes, limit: float, marked: np.ndarray) -> tuple[np.ndarray, Samples]:
    """Return the `samples_in_bands` whose density may be under `limit`."""
    bands = np.zeros((len(hollows.slots), 2))
    for i, slot in enumerate(hollows.slots):
        if slot >= 0:
            bands[i, 0], bands[i, 1] = _band(hollows.table[slot], limit)
    return samples_in_bands(axes, bands, marked)


@helper
def _weather(geology: Geology, hollows: Hollows, at: Samples, is_rough: bool, walls: np.ndarray) -> None:
    """Break the walls' densities into blocks, in place."""
    (slots, table), (rows, x, y, z) = hollows, at
    chosen, count = np.empty(len(walls), np.int64), 0
    for n in range(len(walls)):
        reach = _natural_at(geology, table[slots[rows[n]]], f32(z[n])) * f32(weathering.REACH)
        if abs(walls[n]) < reach + f32(0 if is_rough else weathering.NEAR):
            chosen[count] = n
            count += 1
        elif not is_rough:
            walls[n] -= reach if walls[n] > ZERO else -reach
    points, faces, smooth = np.empty((3, count)), np.empty((4, count), f32), np.empty(count, f32)
    for i in range(count):
        n = chosen[i]
        hollow, height = table[slots[rows[n]]], f32(z[n])
        rise = _past_walls(hollow, height + f32(PROBE)) - _past_walls(hollow, height - f32(PROBE))
        up = rise * f32(0.5 / PROBE)
        level = np.sqrt(higher(ONE - up * up, ZERO))
        points[0, i], points[1, i], points[2, i], smooth[i] = x[n], y[n], z[n], walls[n]
        faces[0, i], faces[1, i], faces[2, i] = hollow.outward_x * level, hollow.outward_y * level, up
        faces[3, i] = _natural_at(geology, hollow, height)
    broken = weathering.broken_near_surface(geology, points, faces, smooth, is_rough)
    for i in range(count):
        walls[chosen[i]] = broken[i]


@kernel
def densities(geology: Geology, hollows: Hollows, at: Samples, is_rough: bool, limit: float) -> np.ndarray:
    """Return the densities of samples over points that have a hollow, cut off at `limit`.

    If it `is_rough`, they have the same signs, cost less, and are no bound on the distance.
    """
    (slots, table), (rows, x, y, z) = hollows, at
    u, v, w = wall_space(x, y, z)
    out = noise3_points(i64(noise_seed(geology.seed, WALL_NOISE)), u, v, w, i64(VALUE))
    for n in range(len(out)):
        hollow = table[slots[rows[n]]]
        moved = f32(SWING) * hollow.natural * clamp_to_peak(out[n])
        moved -= f32(FLARE) * _at_rim(hollow, f32(z[n]))
        out[n] = _past_walls(hollow, f32(z[n])) + moved
    if geology.jointing:
        _weather(geology, hollows, at, is_rough, out)
    gain = f32(1 / WALL_SCALE if is_rough else 1)
    for n in range(len(out)):
        hollow, height = table[slots[rows[n]]], f32(z[n])
        past_aisle = higher(hollow.aside - f32(AISLE_HALF_WIDTH), height - hollow.floor - f32(AISLE_HEIGHT))
        walls = lower(
            higher(f32(WALL_SCALE) * out[n], _in_stone(hollow, height)), f32(FLOOR_SCALE) * past_aisle
        )
        density = higher(walls, f32(FLOOR_SCALE) * (hollow.floor - height))
        out[n] = clamp(gain * density, -f32(limit), f32(limit))
    return out


@kernel
def mark(hollows: Hollows, rows: np.ndarray, heights: np.ndarray, attributes: tuple) -> None:
    """Change the marks and the jointed shares of the vertices on caves. Each lies over a point of `rows`."""
    depths, marks, jointed = attributes
    for n in range(len(rows)):
        slot = hollows.slots[rows[n]]
        if slot < 0:
            continue
        hollow, z = hollows.table[slot], heights[n]
        past = higher(_past_walls(hollow, z) - _slack(hollow, 0.0), hollow.floor - z - ONE)
        buried = smoothstep(0.1, 1.2, depths[n])
        past += (ONE - buried) * f32(OUTCROP_SWING) * (f32(0.45) + hollow.ragged)
        share = smoothstep(MARK_REACH, 0.0, past)
        if share == ZERO:
            continue
        gap = hollow.to_stone - hollow.radius
        calcite = f32(0.55) * smoothstep(DRIP_REACH, 0.0, gap) + f32(0.45) * smoothstep(0.7, 0.1, gap)
        on_floor = smoothstep(1.0, 0.4, z - hollow.floor)
        in_mouth = smoothstep(16.0, 8.0, depths[n]) * smoothstep(-0.3, 0.1, hollow.ragged)
        rubble = higher(hollow.rubble, f32(MOUTH_RUBBLE) * in_mouth) * (f32(0.7) + f32(0.3) * buried)
        is_wet = z < hollow.water
        sediment = -ONE if is_wet else rubble * on_floor * (ONE - calcite)
        outcrop = (ONE - buried) * smoothstep(0.5, 2.5, z - hollow.floor)  # the turf ends short of a rim
        own = -higher(calcite, f32(LEAST_MARK)), sediment, outcrop
        for column in range(3):
            marks[n, column] += (own[column] - marks[n, column]) * share
        jointed[n] = higher(jointed[n], share * buried * (ONE - on_floor) * smoothstep(0.1, 0.7, gap))
