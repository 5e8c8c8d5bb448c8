"""Islands in the air: lobed slabs with cliffs round their rims, and several keels of rock under each."""

import numpy as np

from ..noises import Points
from ..relief import Relief, length, ramp, soft_max
from ..v1.islands import LEAST_SIZE, SWING
from ..v1.settings import Landform

WARP_NOISE = 290
CELL_NOISE = 298
OUTLINE_NOISE = 300
TOP_NOISE = 304
KEEL_NOISE = 310
BLOCK_NOISE = 314

SPACING = 2.9  # island sizes: the width of the cell that holds one group of them
GROUP_CHANCE = 0.66


def _lay_out(settings: Landform, points: Points, size: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the metres by which each point is inside an outline, the height of the rim, and the thickness.

    The last is a random factor round 1.
    """
    warped = points.warped(WARP_NOISE, 4.3 * size, reach=1.1 * size, octaves=2)  # which hides the cells' rows
    cells = warped.cells(CELL_NOISE, SPACING * size)
    turn_u, turn_v, width, lift, chance, thickness = cells.random
    # A long oval, which noise breaks into lobes and outliers.
    heading_u, heading_v = turn_u - 0.5, turn_v + 0.02
    per_length = 1 / length(heading_u, heading_v)
    along = (cells.u * heading_u + cells.v * heading_v) * per_length
    across = (cells.v * heading_u - cells.u * heading_v) * per_length
    inside = size * (0.14 + 0.5 * width) - length(0.62 * along, across)
    inside *= 0.8
    rows = np.flatnonzero((chance < GROUP_CHANCE) & (inside > -0.6 * size))  # no noise brings the others in
    inside[rows] += 0.3 * size * points.take(rows).noise(OUTLINE_NOISE, 0.62 * size, octaves=4, gain=0.4)

    # Towards its edge a cell takes on values that all cells share, so that the reliefs have no steps.
    from_edge = (0.5 * SPACING - 0.3) * size - np.maximum(abs(cells.u), abs(cells.v))
    inside = np.minimum(inside, from_edge)
    own_share = ramp(-0.3 * size, -0.1 * size, from_edge) * (chance < GROUP_CHANCE)
    inside = np.maximum(inside, -0.1 * size) * own_share - 0.1 * size * (1 - own_share)
    tilt = 0.1 * (thickness - 0.5) * along
    rim_height = (
        settings.island_altitude
        + 0.45 * size
        + (settings.island_altitude * SWING * (2 * lift - 1) + tilt) * own_share
    )
    return inside, rim_height, 0.45 + 0.35 * thickness + 0.35 * width


def make_reliefs(settings: Landform, points: Points) -> tuple[Relief, Relief]:
    """Return the islands' tops, and their undersides with the heights negated.

    There is rock only where the top is above the underside, which is where the two heights sum to over 0.
    """
    size = max(settings.island_size, LEAST_SIZE)
    inside, rim_height, thickness = _lay_out(settings, points, size)
    top, underside = Relief.level(len(inside)), Relief.level(len(inside))
    top.height[:] = rim_height
    top.unseen_bend[:] = 0.3
    underside.height[:] = 5 * np.minimum(inside, 0) - rim_height - 0.01 * size
    underside.unseen_bend[:] = 1.3
    if len(rows := np.flatnonzero(inside > -0.03 * size)):  # further out, the two are plain
        near, inside = points.take(rows), inside[rows]
        rise, top.curvature[rows] = _shape_top(near, size, inside)
        top.height[rows] += rise
        underside.height[rows] += size * thickness[rows] * _hang(near, size, inside)
        underside.cliff[rows] = 0.36 * min(size / 200, 1.0) * ramp(0.0, 0.1 * size, inside)
    return top, underside


def _shape_top(points: Points, size: float, inside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the height of the islands' tops over their rims, and their curvature."""
    rolling = points.noise(TOP_NOISE, 0.6 * size, octaves=4, gain=0.4)
    outcrops = ramp(0.25, 0.42, rolling)
    interior = ramp(0.0, 0.2 * size, inside)
    shoulder = ramp(-0.03 * size, 0.05 * size, inside)
    rise = size * (0.025 * shoulder + interior * (0.04 + 0.09 * rolling + 0.06 * outcrops))
    return rise, rolling * shoulder


def _hang(points: Points, size: float, inside: np.ndarray) -> np.ndarray:
    """Return how far the islands hang under their rims, as a share of their size."""
    keels = soft_max(points.noise(KEEL_NOISE, 0.33 * size, octaves=2, gain=0.3) + 0.08, 0.0, 0.15)
    blocks = points.noise(BLOCK_NOISE, 0.15 * size, octaves=2, gain=0.4)
    ragged = inside + 0.02 * size * blocks
    # A cliff under the rim, two beds that are set back from it, and the keels.
    hang = 0.13 * ramp(0.0, 0.03 * size, inside) + 0.08 * ramp(0.055 * size, 0.08 * size, ragged)
    hang += 0.07 * ramp(0.13 * size, 0.16 * size, ragged)
    return hang + ramp(0.0, 0.16 * size, inside) * (0.66 * keels + 0.07 * ramp(-0.15, 0.15, blocks))
