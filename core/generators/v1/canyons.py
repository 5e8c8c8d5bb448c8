"""A plateau of level beds, cut into canyons, mesas and buttes, and the fins that arches go through."""

from typing import NamedTuple

import numpy as np

from ..noises import Points
from ..relief import Relief, length, mid_ramp, ramp, soft_max
from .gullies import Cut, gullies
from .settings import Landform

# From the floor up. Where each cliff stands, in shares of the way in; its share of the depth; and its run.
CLIFFS = ((0.2, 0.07, 0.04), (0.45, 0.3, 0.06), (0.56, 0.06, 0.035), (0.86, 0.2, 0.05))
# The slopes of fallen rock under the high ones: where each starts and ends, and its share of the depth.
TALUS = ((0.02, 0.46, 0.24), (0.6, 0.87, 0.13))
# In values of the noise whose zero line the river follows: a floor's half, a wall, and where the origin is.
FLOOR, WALL, BANK = 0.1, 0.36, 0.06
RIVER_DEPTH = 4.0  # m under the floor
ARCH_SPACING = 7.5  # arch heights


def _way_in(land: Landform, at: Points) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray]]:
    """0 at the edge of a canyon's floor and 1 on the plateau, and a guide to its slope."""
    noise = at.waves(70, land.canyon_spacing, 3, 0.42)
    value = noise.value + BANK
    side = value / length(value, 0.03) * (1 / WALL)
    return (abs(value) - FLOOR) * (1 / WALL), (noise.slope_x * side, noise.slope_y * side)


def add(land: Landform, at: Points, relief: Relief) -> np.ndarray:
    """Returns the share of other hills that may stand at each point."""
    depth, size = land.canyon_depth, land.canyon_spacing
    way, slope = _way_in(land, at)
    from_river = way + FLOOR / WALL + 0.02 * at.noise(84, 0.03 * size, 2)
    bays = gullies(at, 74, Cut(0.17 * size, 0.16, 0.46, 4, 1.6 / size, 0.5), slope, (way * 2 - 1).clip(-1, 1))
    way += bays.rise * ramp(-0.22, 0.25, way)
    joints = at.noise(80, 0.03 * size, 2, 0.35), at.noise(82, 0.022 * size, 2, 0.5)
    share = 0.03 * ramp(0.9, 2.0, way)
    for number, (place, rise, run) in enumerate(CLIFFS):
        ragged = way + (abs(joints[number % 2]) - 0.25) * 0.07
        share += rise * ramp(place - run / 2, place + run / 2, ragged)
        relief.cliff[:] += 3.5 * rise * mid_ramp(ramp(place - run * 0.7, place + run * 0.7, ragged))
        relief.unseen_bend[:] += 8 * depth / size * ramp(0.1, 0.04, abs(ragged - place))
    for start, end, rise in TALUS:
        up = ((way - start) * (1 / (end - start))).clip(0, 1)
        share += rise * up * up
        relief.sediment[:] += ramp(0.15, 0.5, up) * ramp(1.0, 0.92, up)
    relief.height[:] += depth * share - RIVER_DEPTH * ramp(0.11, 0.0, from_river)
    relief.bulk[:] += depth * 0.9 * ramp(0.2, 1.7, way)
    relief.cliff[:] += 0.25 * ramp(0.05, 0.25, way) * ramp(1.1, 0.9, way)
    relief.flank[:] += ramp(0.0, 0.3, way)
    relief.flow[:] += ramp(0.13, 0.06, from_river) + bays.flow * ramp(-0.2, 0.1, way) * 0.7
    relief.curvature[:] += bays.crest * 0.5 * ramp(-0.2, 0.2, way)
    relief.unseen_bend[:] += 3 * depth / size * ramp(-0.1, 0.15, way) * ramp(1.2, 1.0, way) + 0.02
    return ramp(0.1, 0.5, from_river)


class Fins(NamedTuple):
    wall: np.ndarray  # m
    mound: np.ndarray  # m, that the wall stands on
    near: np.ndarray  # 0 to 1
    aside: np.ndarray  # m from the middle of the window through it, measured level
    window: np.ndarray  # m: that window's radius


def fins(land: Landform, at: Points) -> Fins:
    """Walls of rock that stand on low ground. `caves` cuts their windows."""
    size = ARCH_SPACING * land.arch_height
    sites = at.sites(86, size)
    turn_u, turn_v, scale, chance, lean, _ = sites.random
    per_length = 1 / length(turn_u - 0.5, turn_v + 0.01)
    along = (sites.u * (turn_u - 0.5) + sites.v * (turn_v + 0.01)) * per_length
    across = (sites.v * (turn_u - 0.5) - sites.u * (turn_v + 0.01)) * per_length
    stands = chance < 0.5
    if land.canyon_depth:
        stands &= abs(_way_in(land, at.at_middles(sites))[0] + 0.05) < 0.14
    height = land.arch_height * (0.7 + 0.3 * scale)
    along, across = along / height, across / height + 0.12 * at.noise(87, 1.5 * land.arch_height, 2)
    lumps = at.noise(89, 0.8 * land.arch_height, 2)
    end = abs(along - (lean - 0.5)) + 0.25 * lumps
    wall = ramp(0.36, 0.1, abs(across) - 0.04 * end) * (
        0.55 * ramp(1.35, 1.0, end) + 0.4 * ramp(1.9, 1.6, end)
    )
    mound = ramp(2.6, 0.3, length(along * 0.8, across * 1.4))
    wall *= height * stands * (1.05 + 0.14 * lumps - 0.07 * along * along)
    beyond = soft_max(abs(across) - 0.6, 0.0, 0.2)
    aside = np.minimum(length(along * 0.8, beyond), 1.5) * height
    return Fins(
        wall,
        0.16 * height * mound * stands,
        mound * stands,
        np.where(stands, aside, 1.5 * height),
        0.52 * height,
    )


def add_fins(land: Landform, at: Points, relief: Relief) -> None:
    walls = fins(land, at)
    relief.height[:] += walls.wall + walls.mound
    relief.cliff[:] += 0.15 * walls.near
    relief.sediment[:] += walls.near
    relief.unseen_bend[:] += walls.near
