"""Sums the landforms into one relief."""

from functools import lru_cache, partial

import numpy as np

from ...basics.jit import quick_kernel
from ..noises import Points
from ..relief import Relief
from . import canyons, coast, dunes, hills, mountains, towers
from .settings import Landform

MOST_CRAGS = 1.3  # the limit of `Relief.cliff`, which adds up where the cliffs of several landforms meet


def _sum_landforms(settings: Landform, x: np.ndarray, y: np.ndarray, origin_height: float = 0.0) -> Relief:
    """Return the relief of all landforms together, lowered by `origin_height`."""
    points = Points(settings.seed, x, y)
    relief = Relief.level(len(x))
    if settings.mountain_height > 0:
        mountains.add(settings, points, relief)
    if settings.arch_height > 0:
        canyons.add_fins(canyons.make_fins(settings, points, partial(canyons.may_have_fin, settings)), relief)
    if settings.tower_height > 0:
        towers.add(settings, points, relief)
    if settings.sinkhole_depth > 0:
        towers.add_sinkholes(float(settings.sinkhole_depth), points, relief)
    if settings.dune_height > 0:
        dunes.add(settings, points, relief)
    # Canyons and the coast flatten the hills near their water.
    hill_share: np.ndarray | float = 1.0
    if settings.canyon_depth > 0:
        hill_share *= canyons.add(settings, points, relief)
    if settings.cliff_height > 0:
        hill_share *= coast.add(settings, points, relief)
    if settings.hill_height > 0:
        hills.add(settings, points, relief, hill_share)
    _lower_and_limit_crags(relief, origin_height)
    return relief


@quick_kernel
def _lower_and_limit_crags(relief: Relief, drop: float) -> None:
    for i in range(len(relief.height)):
        relief.height[i] -= np.float32(drop)
        relief.bulk[i] -= np.float32(drop)
        relief.cliff[i] = min(relief.cliff[i], np.float32(MOST_CRAGS))


@lru_cache(maxsize=64)
def _height_at_origin(settings: Landform) -> np.float32:
    """Return the height by which the ground must be lowered for the origin to lie at 0.

    That leaves out the coast, whose sea has a level of its own, and any arch or sinkhole that happens to
    be there.
    """
    plain = settings._replace(cliff_height=0.0, arch_height=0.0, sinkhole_depth=0.0)
    if settings.cliff_height:  # the origin is then on a beach, without hills
        plain = plain._replace(hill_height=0.0)
    x, y = np.zeros((2, 1))
    return _sum_landforms(plain, x, y).height[0]


def summed_relief(settings: Landform, x: np.ndarray, y: np.ndarray) -> Relief:
    """Return the relief of all landforms together at the points (x[i], y[i]). The origin is at height 0."""
    return _sum_landforms(settings, x, y, float(_height_at_origin(settings)))
