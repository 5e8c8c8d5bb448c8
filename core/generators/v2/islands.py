"""Islands in the air: lobed slabs with cliffs round their rims, and several keels of rock under each."""

import numpy as np

from ...basics.arrays import value_range
from ...basics.jit import helper, kernel
from ...basics.scalars import HALF, ONE, ZERO, f32, higher, lerp, lower, smoothstep
from ..noises import Points, find_cells, fractal_values, points_over, warp
from ..relief import Relief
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
PLAIN_FROM = -0.03  # sizes inside an outline. Further out, an island has no rock and no relief.


@helper
def _lay_out(points: Points, size: float, altitude: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the sizes by which each point is inside an outline, the height of the rim, and the thickness.

    The last is a random factor round 1.
    """
    seed, x, y = warp(points, WARP_NOISE, 4.3 * size, 1.1 * size, 2)  # which hides the cells' rows
    cells, _ = find_cells(seed, CELL_NOISE, SPACING * size, x, y)
    us, vs, turns_u, turns_v = cells[0], cells[1], cells[2], cells[3]
    widths, lifts, chances, thicknesses = cells[4], cells[5], cells[6], cells[7]
    inside, rims = np.empty_like(us), np.empty_like(us)
    for i in range(len(us)):
        # A long oval, which noise breaks into lobes and outliers.
        heading_u, heading_v = turns_u[i] - HALF, turns_v[i] + f32(0.02)
        scale = f32(1 / size) / np.sqrt(heading_u * heading_u + heading_v * heading_v)
        along = (us[i] * heading_u + vs[i] * heading_v) * scale
        across = (vs[i] * heading_u - us[i] * heading_v) * scale
        oval = f32(0.14) + HALF * widths[i] - np.sqrt(f32(0.62**2) * along * along + across * across)
        inside[i] = f32(0.8) * oval if chances[i] < GROUP_CHANCE else -ONE
        tilt = f32(0.1 * size) * (thicknesses[i] - HALF) * along
        rims[i] = f32(altitude * SWING) * (lifts[i] + lifts[i] - ONE) + tilt
    rows, near = points_over(points, inside, -0.6)  # no noise brings the others in
    for row, lobe in zip(rows, fractal_values(near, OUTLINE_NOISE, 0.62 * size, 4, 0.4)):  # noqa: B905
        inside[row] += f32(0.3) * lobe

    for i in range(len(us)):
        # Towards its edge a cell takes on values that all cells share, so that the reliefs have no steps.
        from_edge = f32(0.5 * SPACING - 0.3) - higher(abs(us[i]), abs(vs[i])) * f32(1 / size)
        own_share = smoothstep(-0.3, -0.1, from_edge) if chances[i] < GROUP_CHANCE else ZERO
        inside[i] = lerp(f32(-0.1), higher(lower(inside[i], from_edge), f32(-0.1)), own_share)
        rims[i] = f32(altitude + 0.45 * size) + rims[i] * own_share
        thicknesses[i] = f32(0.45) + f32(0.35) * (thicknesses[i] + widths[i])
    return inside, rims, thicknesses


@helper
def _hang(inside: np.float32, keel: np.float32, block: np.float32) -> np.float32:
    """Return how far an island hangs under its rim, as a share of its size. The last two are noises."""
    keel += f32(0.08)
    overlap = higher(f32(0.15) - abs(keel), ZERO)
    keel = higher(keel, ZERO) + overlap * overlap * f32(0.25 / 0.15)
    ragged = inside + f32(0.02) * block
    # A cliff under the rim, two beds that are set back from it, and the keels.
    hang = f32(0.13) * smoothstep(0.0, 0.03, inside) + f32(0.08) * smoothstep(0.055, 0.08, ragged)
    hang += f32(0.07) * smoothstep(0.13, 0.16, ragged)
    return hang + smoothstep(0.0, 0.16, inside) * (
        f32(0.66) * keel + f32(0.07) * smoothstep(-0.15, 0.15, block)
    )


@kernel
def _fill_reliefs(points: Points, size: float, altitude: float, top: Relief, underside: Relief) -> None:
    insides, rims, thicknesses = _lay_out(points, size, altitude)
    for i in range(len(rims)):
        top.height[i], top.unseen_bend[i], underside.unseen_bend[i] = rims[i], 0.3, 1.3
        underside.height[i] = f32(size) * (f32(5) * lower(insides[i], ZERO) - f32(0.01)) - rims[i]
    rows, near = points_over(points, insides, PLAIN_FROM)
    swells = fractal_values(near, TOP_NOISE, 0.6 * size, 4, 0.4)
    keels = fractal_values(near, KEEL_NOISE, 0.33 * size, 2, 0.3)
    blocks = fractal_values(near, BLOCK_NOISE, 0.15 * size, 2, 0.4)
    for n, i in enumerate(rows):
        inside, swell = insides[i], swells[n]
        shoulder = smoothstep(-0.03, 0.05, inside)
        hills = f32(0.04) + f32(0.09) * swell + f32(0.06) * smoothstep(0.25, 0.42, swell)
        top.height[i] += f32(size) * (f32(0.025) * shoulder + smoothstep(0.0, 0.2, inside) * hills)
        top.curvature[i] = swell * shoulder
        underside.height[i] += f32(size) * thicknesses[i] * _hang(inside, keels[n], blocks[n])
        underside.cliff[i] = f32(0.36 * min(size / 200, 1.0)) * smoothstep(0.0, 0.1, inside)


@kernel
def _has_any(points: Points, size: float) -> bool:
    insides, _, _ = _lay_out(points, size, 0.0)
    return value_range(insides)[1] > PLAIN_FROM


def lie_over(settings: Landform, points: Points) -> bool:
    """Return whether an island may lie over any of some points. This costs less than its reliefs."""
    return _has_any(points, float(max(settings.island_size, LEAST_SIZE)))


def make_reliefs(settings: Landform, points: Points) -> tuple[Relief, Relief]:
    """Return the islands' tops, and their undersides with the heights negated.

    There is rock only where the top is above the underside, which is where the two heights sum to over 0.
    """
    top, underside = Relief.level(len(points.x)), Relief.level(len(points.x))
    size = float(max(settings.island_size, LEAST_SIZE))
    _fill_reliefs(points, size, float(settings.island_altitude), top, underside)
    return top, underside
