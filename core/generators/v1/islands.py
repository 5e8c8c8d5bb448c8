"""Islands in the air. Each lies between two reliefs: its top, and its underside turned upside down."""

import numpy as np

from ..noises import Points
from ..relief import Relief, length, ramp
from .settings import Landform

WARP_NOISE = 170
LARGE_CELL_NOISE = 180
SMALL_CELL_NOISE = 185
TOP_NOISE = 190
SPIKE_NOISE = 194
OUTLINE_NOISE = 198

SPACING = 1.75  # island sizes: the width of a large island's cell
LEAST_SIZE = 30.0  # m
SWING = 0.55  # the share of the altitude by which an island may lie higher or lower
UNDERSIDE_CRAGS = 0.36  # the `Relief.cliff` of a large island's underside
# Each cell has a random `chance` from 0 to 1, which these two are compared with.
LARGE_CHANCE = 0.62  # below this a large cell stays whole. Otherwise it is for up to four small islands.
ISLAND_CHANCE = 0.58  # below this a cell of either size holds an island


def _size(settings: Landform) -> float:
    return max(settings.island_size, LEAST_SIZE)


def ceiling(settings: Landform) -> float:
    """Return a height that is above all islands, in metres."""
    return settings.island_altitude * (1 + SWING) + 0.8 * _size(settings)


def _lay_out(settings: Landform, points: Points) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return three values for each point, which describe the island in its cell.

    They are the metres by which the point is inside the outline, the height of the rim, and a random number
    from 0 to 1 for the depth of the keel.
    """
    size = _size(settings)
    warped = points.warped(WARP_NOISE, 0.5 * size, reach=0.13 * size, octaves=2)
    large = warped.cells(LARGE_CELL_NOISE, SPACING * size)
    small = warped.cells(SMALL_CELL_NOISE, SPACING * size / 2)
    _, _, _, _, large_chance, _ = large.random
    is_large = large_chance < LARGE_CHANCE
    u, v = np.where(is_large, large.u, small.u), np.where(is_large, large.v, small.v)
    shift_u, shift_v, width, lift, chance, keel = np.where(is_large, large.random, small.random)
    cell_size = np.where(is_large, np.float32(SPACING * size), np.float32(SPACING * size / 2))

    radius = cell_size * np.where(is_large, 0.23 + 0.14 * width, 0.11 + 0.21 * width)
    slack = 0.8 * cell_size - 2 * radius  # m of room to shift the island in
    inside = radius - length(u - slack * (shift_u - 0.5), v - slack * (shift_v - 0.5))
    notches = abs(points.noise(OUTLINE_NOISE, 0.3 * size, octaves=3, gain=0.42))
    inside -= notches * np.minimum(radius, 0.4 * size) * 0.3

    # Towards its edge a cell takes on values that all cells share, so that the reliefs have no steps.
    has_island = chance < ISLAND_CHANCE
    own_share = ramp(0.5, 0.41, np.maximum(abs(u), abs(v)) / cell_size) * has_island
    inside = np.maximum(inside, -0.1 * size) * own_share - 0.1 * size * (1 - own_share)
    rim_height = settings.island_altitude * (1 + SWING * (2 * lift - 1) * own_share) + 0.5 * size
    return inside, rim_height, keel


def make_reliefs(settings: Landform, points: Points) -> tuple[Relief, Relief]:
    """Return the islands' tops, and their undersides with the heights negated.

    There is rock only where the top is above the underside, which is where the two heights sum to over 0.
    """
    size = _size(settings)
    inside, rim_height, keel = _lay_out(settings, points)

    top = Relief.level(len(points.x))
    shoulder = ramp(-0.03 * size, 0.08 * size, inside)
    interior = ramp(0.0, 0.25 * size, inside)
    rolling = points.noise(TOP_NOISE, 0.45 * size, octaves=4, gain=0.4)
    top.height[:] = rim_height + size * (0.04 * shoulder + interior * (0.06 + 0.15 * rolling))
    top.curvature[:] = rolling
    top.unseen_bend[:] = 0.08

    underside = Relief.level(len(points.x))
    spikes = 0.45 - abs(points.noise(SPIKE_NOISE, 0.3 * size, octaves=3, gain=0.45)).clip(0, 0.9)
    outside = np.minimum(inside, 0)
    hang = 5 * outside + (inside - outside) * (1.0 + 0.7 * keel + 1.9 * spikes)  # m below the rim
    ledges = ramp(0.0, 0.03 * size, inside) + (1 + spikes) * ramp(0.09 * size, 0.13 * size, inside)
    underside.height[:] = hang + 0.05 * size * ledges - rim_height - 0.01 * size
    underside.cliff[:] = UNDERSIDE_CRAGS * min(size / 200, 1.0) * ramp(0.0, 0.15 * size, inside)
    underside.unseen_bend[:] = 0.9
    return top, underside
