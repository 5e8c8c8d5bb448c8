"""Stalactites and stalagmites: upright cones that widen all the way into the rock, so no tip breaks off."""

import numpy as np

from ...basics.jit import helper, inline
from ...basics.noise import hash_component, lattice_hash, split_coordinate
from ...basics.scalars import HALF, ONE, ZERO, Real, clamp, f32, higher, lower
from ..noises import noise_seed, octave_rotation
from .settings import Landform

DRIPSTONE_NOISE = 65  # the scale is added to this, which gives 66 for small stones and 68 for pillars

DRIP_SPACING = 4.5  # m
TAPER = 0.17  # a stalactite's radius for each metre of its length
PILLAR_SCALE = 3.0  # pillars, which only chambers have, are this many times as large as the small stones
STALAGMITE_SHARE = 0.7  # of the length of the stalactite above it
AISLE = 1.6  # m each side of a tunnel's axis that stalagmites leave free
ROOF = 1.45  # radii from a tunnel's floor to its top
JITTER = 0.36  # spacings by which a stone may stand off its lattice corner, along each axis
NEAREST_UNSEEN = 0.64  # spacings, 1 - JITTER: no stone of a further cell is nearer than this
TIP_ROUNDING = 0.0003  # added to the squared distance in spacings, which blunts each tip
FAR = 1e6  # m: stands for "none anywhere near"


@helper
def _stalactite_reach(settings: Landform, x: np.ndarray, y: np.ndarray, scale: float) -> np.ndarray:
    """Return how far down from the roof stalactites reach at each point, in metres. Beside them it is < 0."""
    reach = np.full(len(x), -FAR, f32)
    seed = noise_seed(settings.seed, DRIPSTONE_NOISE + int(scale))
    c, s = octave_rotation(2, DRIP_SPACING * scale)
    for corner in range(4):  # of each point's cell; one stone hangs near each corner
        step_u, step_v = np.int32(corner & 1), np.int32(corner >> 1)
        for i in range(len(x)):
            cell_u, u = split_coordinate(c * x[i] + s * y[i])
            cell_v, v = split_coordinate(c * y[i] - s * x[i])
            hashed = lattice_hash(seed, cell_u + step_u, cell_v + step_v, 0)
            du = u - f32(step_u) + f32(JITTER) * hash_component(hashed, 0)
            dv = v - f32(step_v) + f32(JITTER) * hash_component(hashed, 1)
            share = HALF + HALF * hash_component(hashed, 2)
            # The distance is cut off, so that no stone appears suddenly at a cell's border.
            spacings = lower(np.sqrt(du * du + dv * dv + f32(TIP_ROUNDING)), f32(NEAREST_UNSEEN))
            from_axis = spacings * f32(DRIP_SPACING * scale)
            stone_length = f32(settings.dripstone * scale) * share * np.sqrt(share)
            reach[i] = higher(reach[i], stone_length - from_axis * f32(1 / TAPER))
    return reach


@helper
def survey(settings: Landform, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `_stalactite_reach` for the small stones and for the pillars. All storeys share these."""
    if settings.dripstone == 0:
        return np.full(len(x), -FAR, f32), np.full(len(x), -FAR, f32)
    return _stalactite_reach(settings, x, y, 1.0), _stalactite_reach(settings, x, y, PILLAR_SCALE)


@helper
def place(
    settings: Landform, stones: tuple, storey: tuple, hanging: np.ndarray, standing: np.ndarray
) -> None:
    """Fill `hanging` and `standing` with the heights of one storey's stalactites and stalagmites.

    `stones` comes from `survey`. They shrink under a low roof, to leave headroom, and under a thin one,
    which may be missing.
    """
    small, pillars = stones
    aside, floor, radius, spare_cover = storey
    longest = f32(settings.dripstone)
    tunnel_radius = f32(settings.cave_radius)
    for i in range(len(aside)):
        small_reach = small[i] - higher(longest - f32(0.72) * radius[i], ZERO)
        widening = radius[i] - tunnel_radius
        pillar_reach = pillars[i] - higher(f32(PILLAR_SCALE) * longest + f32(3) - f32(2.2) * widening, ZERO)
        reach = higher(small_reach, pillar_reach)
        reach -= f32(1.5) * clamp(-spare_cover[i], ZERO, f32(20))
        across = lower(aside[i] / radius[i], ONE)
        hanging[i] = floor[i] + (f32(ROOF) - f32(0.6) * across * across) * radius[i] - reach
        into_aisle = higher(f32(AISLE) - aside[i], ZERO)
        standing[i] = floor[i] + f32(STALAGMITE_SHARE) * (reach - f32(1.5) * into_aisle)


@inline
def distance(hanging: Real, standing: Real, z: Real) -> Real:
    """Return the distance from the height `z` to the nearer of the two stones. It is positive in the air."""
    # The taper turns a height over a cone into a distance from its side.
    return lower(hanging - z, (z - standing) * f32(1 / STALAGMITE_SHARE)) * f32(0.85 * TAPER)
