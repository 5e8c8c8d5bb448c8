"""Islands in the air. Each lies between two reliefs: its top, and its underside turned upside down."""

import numpy as np

from ..noises import Points
from ..relief import Relief, length, ramp
from .settings import Landform

SPACING = 1.75  # island sizes
LEAST_SIZE = 30.0  # m
SWING = 0.55  # of the altitude, up or down
CRAGS = 0.36  # of the underside


def _size(land: Landform) -> float:
    return max(land.island_size, LEAST_SIZE)


def ceiling(land: Landform) -> float:
    """Above all islands."""
    return land.island_altitude * (1 + SWING) + 0.8 * _size(land)


def reliefs(land: Landform, at: Points) -> tuple[Relief, Relief]:
    size = _size(land)
    bent = at.warped(170, 0.5 * size, 0.13 * size, 2)
    # A cell holds one large island, or up to four small ones.
    large, small = bent.sites(180, SPACING * size), bent.sites(185, SPACING * size / 2)
    is_large = large.random[4] < 0.62
    u, v = np.where(is_large, large.u, small.u), np.where(is_large, large.v, small.v)
    shift_u, shift_v, width, lift, chance, keel = np.where(is_large, large.random, small.random)
    cell = np.where(is_large, np.float32(SPACING * size), np.float32(SPACING * size / 2))
    radius = cell * np.where(is_large, 0.23 + 0.14 * width, 0.11 + 0.21 * width)
    slack = 0.8 * cell - 2 * radius
    inside = radius - length(u - slack * (shift_u - 0.5), v - slack * (shift_v - 0.5))
    inside -= abs(at.noise(198, 0.3 * size, 3, 0.42)) * np.minimum(radius, 0.4 * size) * 0.3
    # Towards its edge a cell takes on common values, so that the reliefs have no steps.
    own = ramp(0.5, 0.41, np.maximum(abs(u), abs(v)) / cell) * (chance < 0.58)
    inside = np.maximum(inside, -0.1 * size) * own - 0.1 * size * (1 - own)
    level = land.island_altitude * (1 + SWING * (2 * lift - 1) * own) + 0.5 * size
    within, rolling = ramp(0.0, 0.25 * size, inside), at.noise(190, 0.45 * size, 4, 0.4)
    spikes = 0.45 - abs(at.noise(194, 0.3 * size, 3, 0.45)).clip(0, 0.9)
    top, under = Relief.level(len(at.x)), Relief.level(len(at.x))
    top.height[:] = level + size * (
        0.04 * ramp(-0.03 * size, 0.08 * size, inside) + within * (0.06 + 0.15 * rolling)
    )
    top.curvature[:] = rolling
    outside = np.minimum(inside, 0)
    hang = 5 * outside + (inside - outside) * (1.0 + 0.7 * keel + 1.9 * spikes)
    under.height[:] = (
        hang
        + 0.05
        * size
        * (ramp(0.0, 0.03 * size, inside) + (1 + spikes) * ramp(0.09 * size, 0.13 * size, inside))
        - level
        - 0.01 * size
    )
    under.cliff[:] = CRAGS * min(size / 200, 1.0) * ramp(0.0, 0.15 * size, inside)
    top.unseen_bend[:], under.unseen_bend[:] = 0.08, 0.9
    return top, under
