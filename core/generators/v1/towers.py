"""Limestone: towers that stand on a plain, and sinkholes in it."""

import numpy as np

from ..noises import Points
from ..relief import Relief, length, mid_ramp, ramp, soft_max
from .settings import Landform

# Grids of towers that overlap: each one's spacing and height, as shares of the settings.
GRIDS = ((1.35, 1.0), (1.05, 0.8), (0.8, 0.55))
CLEARING = 0.75  # spacings round the origin in which no tower stands
SINKHOLE_SPACING = 9.0  # depths


def add(land: Landform, at: Points, relief: Relief) -> None:
    spacing = land.tower_spacing
    bent = at.warped(100, 0.42 * spacing, 0.11 * spacing, 3)
    flutes = abs(at.noise(108, 0.13 * spacing, 2, 0.5))
    knolls = at.noise(116, 0.2 * spacing, 2)
    rise, core, foot, walls = np.zeros((4, len(at.x)), np.float32)
    for number, (apart, tall) in enumerate(GRIDS):
        sites = bent.sites(110 + number, apart * spacing)
        shift_u, shift_v, width, scale, chance, point = sites.random
        thronged = at.at_middles(sites).noise(114, 5.5 * spacing) + 0.55 > chance
        is_clear = length(sites.middle_x, sites.middle_y) < (CLEARING + 0.3 * apart) * spacing
        height = land.tower_height * tall * (0.42 + 0.58 * scale) * (thronged & ~is_clear)
        outer = apart * spacing * (0.34 + 0.12 * width)
        slack = apart * spacing - 2 * outer
        out = length(sites.u - slack * (shift_u - 0.5), sites.v - slack * (shift_v - 0.5)) / outer
        skirt = np.maximum(1 - out, 0)
        wall = out + (flutes - 0.25) * 0.09
        dome = 0.72 - (0.8 + 0.7 * point) * out * out + 0.07 * knolls
        tower = ramp(0.58, 0.4, wall) * dome + 0.36 * ramp(1.0, -0.1, out)
        rise = soft_max(rise, height * tower, 5.0) - 1.25
        walls = np.maximum(walls, mid_ramp(ramp(0.62, 0.36, wall)) * (height / land.tower_height))
        core = np.maximum(core, height * 0.6 * skirt * skirt)
        foot = np.maximum(foot, ramp(1.0, 0.6, out) * (height > 0))
    relief.height[:] += rise + 2.3
    relief.bulk[:] += core
    relief.cliff[:] += 0.27 * foot + 0.9 * walls
    relief.flank[:] += foot
    relief.curvature[:] += (flutes - 0.25) * 2.5 * foot
    relief.unseen_bend[:] += 1.0 * foot * land.tower_height / spacing


def add_sinkholes(land: Landform, at: Points, relief: Relief) -> None:
    """Bowls, some with a shaft. The bulk stays, so they break into the caves beneath."""
    size = SINKHOLE_SPACING * max(land.sinkhole_depth, 15.0)
    sites = at.warped(120, 0.15 * size, 0.035 * size, 2).sites(128, size)
    shift_u, shift_v, width, scale, chance, shaft = sites.random
    out = length(sites.u - (shift_u - 0.5) * 0.4 * size, sites.v - (shift_v - 0.5) * 0.4 * size)
    out /= size * (0.16 + 0.12 * width)
    depth, is_open = land.sinkhole_depth * (0.6 + 0.4 * scale) * (chance < 0.6), shaft > 0.4
    bowl = ramp(1.0, 0.0, out)
    relief.height[:] -= depth * (0.35 * bowl + 0.75 * is_open * ramp(0.52, 0.36, out))
    bowl *= depth > 0
    relief.cliff[:] += 0.15 * bowl * is_open
    relief.curvature[:] -= bowl
    relief.unseen_bend[:] += bowl
