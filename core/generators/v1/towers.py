"""Limestone: towers that stand on a plain, and sinkholes in it."""

import numpy as np

from ...basics.jit import kernel
from ...basics.scalars import HALF, ONE, ZERO, f32, smoothstep
from ..noises import Points, find_cells, warp
from ..relief import Relief, length, mid_ramp, ramp, soft_max
from .settings import Landform

TOWER_WARP_NOISE = 100
FLUTE_NOISE = 108
TOWER_CELL_NOISE = 110  # and the next two: one for each of `GRIDS`
CLUSTER_NOISE = 114  # where towers crowd together
KNOLL_NOISE = 116
SINKHOLE_WARP_NOISE = 120
SINKHOLE_CELL_NOISE = 128

# Grids of towers that overlap: each one's spacing and height, as shares of the settings.
GRIDS = ((1.35, 1.0), (1.05, 0.8), (0.8, 0.55))
CLEARING = 0.75  # spacings round the origin in which no tower stands
SINKHOLE_SPACING = 9.0  # sinkhole depths


def add(settings: Landform, points: Points, relief: Relief) -> None:
    """Add the towers to a relief. Each has fluted walls, a domed top and a skirt round its foot."""
    spacing = settings.tower_spacing
    warped = points.warped(TOWER_WARP_NOISE, 0.42 * spacing, reach=0.11 * spacing, octaves=3)
    flutes = abs(points.noise(FLUTE_NOISE, 0.13 * spacing, octaves=2, gain=0.5))
    knolls = points.noise(KNOLL_NOISE, 0.2 * spacing, octaves=2)
    rise, bulk, footprint, walls = np.zeros((4, len(points.x)), np.float32)
    for number, (spacing_share, height_share) in enumerate(GRIDS):
        cell_size = spacing_share * spacing
        cells = warped.cells(TOWER_CELL_NOISE + number, cell_size)
        shift_u, shift_v, width, scale, chance, pointedness = cells.random
        is_in_cluster = points.at_centres(cells).noise(CLUSTER_NOISE, 5.5 * spacing) + 0.55 > chance
        is_in_clearing = length(cells.centre_x, cells.centre_y) < (CLEARING + 0.3 * spacing_share) * spacing
        has_tower = is_in_cluster & ~is_in_clearing
        height = settings.tower_height * height_share * (0.42 + 0.58 * scale) * has_tower

        radius = cell_size * (0.34 + 0.12 * width)
        slack = cell_size - 2 * radius  # m of room to shift the tower in
        # 0 on the tower's axis, and 1 at the edge of its skirt.
        out = length(cells.u - slack * (shift_u - 0.5), cells.v - slack * (shift_v - 0.5)) / radius
        cone = np.maximum(1 - out, 0)
        fluted_out = out + (flutes - 0.25) * 0.09
        dome = 0.72 - (0.8 + 0.7 * pointedness) * out * out + 0.07 * knolls
        profile = ramp(0.58, 0.4, fluted_out) * dome + 0.36 * ramp(1.0, -0.1, out)

        rise = soft_max(rise, height * profile, 5.0) - 1.25  # the rounding adds 1.25 where the two are equal
        walls = np.maximum(walls, mid_ramp(ramp(0.62, 0.36, fluted_out)) * (height / settings.tower_height))
        bulk = np.maximum(bulk, height * 0.6 * cone * cone)
        footprint = np.maximum(footprint, ramp(1.0, 0.6, out) * (height > 0))
    relief.height[:] += rise + 2.3
    relief.bulk[:] += bulk
    relief.cliff[:] += 0.27 * footprint + 0.9 * walls
    relief.flank[:] += footprint
    relief.curvature[:] += (flutes - 0.25) * 2.5 * footprint
    relief.unseen_bend[:] += 1.0 * footprint * settings.tower_height / spacing


@kernel
def add_sinkholes(depth: float, points: Points, relief: Relief) -> None:
    """Sink bowls into a relief, some with a shaft. The bulk stays, so they break into the caves beneath."""
    size = SINKHOLE_SPACING * max(depth, 15.0)
    seed, x, y = warp(points, SINKHOLE_WARP_NOISE, 0.15 * size, 0.035 * size, 2)
    cells, _ = find_cells(seed, SINKHOLE_CELL_NOISE, size, x, y)
    us, vs, shifts_u, shifts_v = cells[0], cells[1], cells[2], cells[3]
    widths, scales, chances, shaft_chances = cells[4], cells[5], cells[6], cells[7]
    for i in range(len(x)):
        u = us[i] - (shifts_u[i] - HALF) * f32(0.4) * f32(size)
        v = vs[i] - (shifts_v[i] - HALF) * f32(0.4) * f32(size)
        out = np.sqrt(u * u + v * v) / (f32(size) * (f32(0.16) + f32(0.12) * widths[i]))  # 1 at the rim
        if out < ONE and chances[i] < f32(0.6):
            has_shaft = shaft_chances[i] > f32(0.4)
            bowl = smoothstep(1.0, 0.0, out)
            shaft = 0.75 * has_shaft * smoothstep(0.52, 0.36, out)
            relief.height[i] -= f32(depth) * (f32(0.6) + f32(0.4) * scales[i]) * (f32(0.35) * bowl + shaft)
            relief.cliff[i] += f32(0.15) * bowl if has_shaft else ZERO
            relief.curvature[i] -= bowl
            relief.unseen_bend[i] += bowl
