"""Sums the landforms into one relief."""

from functools import lru_cache

import numpy as np

from ...basics.jit import quick_kernel
from ..noises import Points
from ..relief import Relief
from . import canyons, coast, dunes, hills, mountains, towers
from .settings import Landform

MOST_CRAGS = 1.3  # where the cliffs of several landforms meet


def _generated(land: Landform, x: np.ndarray, y: np.ndarray, origin: float = 0.0) -> Relief:
    at, relief = Points(land.seed, x, y), Relief.level(len(x))
    for amount, add in (
        (land.mountain_height, mountains.add),
        (land.arch_height, canyons.add_fins),
        (land.tower_height, towers.add),
        (land.sinkhole_depth, towers.add_sinkholes),
        (land.dune_height, dunes.add),
    ):
        if amount > 0:
            add(land, at, relief)
    share: np.ndarray | float = 1.0
    for amount, cut in ((land.canyon_depth, canyons.add), (land.cliff_height, coast.add)):
        if amount > 0:
            share *= cut(land, at, relief)
    if land.hill_height > 0:
        hills.add(land, at, relief, share)
    _settle(relief, origin)
    return relief


@quick_kernel
def _settle(relief: Relief, origin: float) -> None:
    for i in range(len(relief.height)):
        relief.height[i] -= np.float32(origin)
        relief.bulk[i] -= np.float32(origin)
        relief.cliff[i] = min(relief.cliff[i], np.float32(MOST_CRAGS))


@lru_cache(maxsize=64)
def _height_at_origin(land: Landform) -> np.float32:
    """Without the coast, whose sea has a level of its own, and without what may happen to stand there."""
    plain = land._replace(cliff_height=0.0, arch_height=0.0, sinkhole_depth=0.0)
    return _generated(
        plain._replace(hill_height=0.0) if land.cliff_height else plain, *np.zeros((2, 1))
    ).height[0]


def summed_relief(land: Landform, x: np.ndarray, y: np.ndarray) -> Relief:
    """Return the relief of all landforms together at the points (x[i], y[i]). The origin is at height 0."""
    return _generated(land, x, y, float(_height_at_origin(land)))
