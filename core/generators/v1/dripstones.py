"""Stalactites and stalagmites: upright cones that widen all the way into the rock, so no tip breaks off."""

import numpy as np

from ...basics.jit import helper, inline
from ...basics.noise import hash_component, lattice_hash, split
from ...basics.scalars import HALF, ONE, ZERO, Real, clamp, f32, higher, lower
from ..noises import noise_seed, octave_rotation
from .settings import Landform

DRIP_SPACING = 4.5  # m
TAPER = 0.17  # a stalactite's radius for each metre of its length
PILLARS = 3.0  # times as large: those that only chambers have
STALAGMITE = 0.7  # of the length of the stalactite above it
AISLE = 1.6  # m each side of a tunnel's axis that stalagmites leave free
ROOF = 1.45  # radii from a tunnel's floor to its top
FAR = 1e6  # m


@helper
def _reach(land: Landform, x: np.ndarray, y: np.ndarray, scale: float) -> np.ndarray:
    """How far from the roof a stalactite reaches at each point, in metres; less than 0 beside them."""
    reach, seed = np.full(len(x), -FAR, f32), noise_seed(land.seed, 65 + int(scale))
    c, s = octave_rotation(2, DRIP_SPACING * scale)
    for corner in range(4):
        step_u, step_v = np.int32(corner & 1), np.int32(corner >> 1)
        for i in range(len(x)):
            (cell_u, u), (cell_v, v) = split(c * x[i] + s * y[i]), split(c * y[i] - s * x[i])
            hashed = lattice_hash(seed, cell_u + step_u, cell_v + step_v, 0)
            du = u - f32(step_u) + f32(0.36) * hash_component(hashed, 0)
            dv = v - f32(step_v) + f32(0.36) * hash_component(hashed, 1)
            share = HALF + HALF * hash_component(hashed, 2)
            # Those of further cells are no nearer than this, so none appears suddenly.
            off = lower(np.sqrt(du * du + dv * dv + f32(0.0003)), f32(0.64)) * f32(DRIP_SPACING * scale)
            reach[i] = higher(
                reach[i], f32(land.dripstone * scale) * share * np.sqrt(share) - off * f32(1 / TAPER)
            )
    return reach


@helper
def survey(land: Landform, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The small ones and the pillars, which all storeys share."""
    if land.dripstone == 0:
        return np.full(len(x), -FAR, f32), np.full(len(x), -FAR, f32)
    return _reach(land, x, y, 1.0), _reach(land, x, y, PILLARS)


@helper
def place(land: Landform, stones: tuple, storey: tuple, hanging: np.ndarray, standing: np.ndarray) -> None:
    """They shrink under a low roof, to leave headroom, and under a thin one, which may be missing."""
    (small, pillars), (aside, floor, radius, room) = stones, storey
    longest, tunnel = f32(land.dripstone), f32(land.cave_radius)
    for i in range(len(aside)):
        reach = higher(
            small[i] - higher(longest - f32(0.72) * radius[i], ZERO),
            pillars[i] - higher(f32(PILLARS) * longest + f32(3) - f32(2.2) * (radius[i] - tunnel), ZERO),
        )
        reach -= f32(1.5) * clamp(-room[i], ZERO, f32(20))
        across = lower(aside[i] / radius[i], ONE)
        hanging[i] = floor[i] + (f32(ROOF) - f32(0.6) * across * across) * radius[i] - reach
        standing[i] = floor[i] + f32(STALAGMITE) * (reach - f32(1.5) * higher(f32(AISLE) - aside[i], ZERO))


@inline
def distance(hanging: Real, standing: Real, z: Real) -> Real:
    """Positive in the air."""
    return lower(hanging - z, (z - standing) * f32(1 / STALAGMITE)) * f32(0.85 * TAPER)
