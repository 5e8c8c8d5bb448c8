"""Decides at which of generator 1's sites a fin stands on the drained land."""

from functools import lru_cache, partial

import numpy as np

from ...basics.arrays import rectangle_round
from ..v1.canyons import ARCH_SPACING, sites_near
from .land import DrainedLand
from .plateau import PLATEAU

VOXEL = 60.0  # m: the coarseness at which the land decides, for all levels of detail
MOST_CELLS = 8  # along a rectangle whose sites are worth listing


class FinSites:
    """The sites of one terrain's fins. It keeps what it has decided."""

    def __init__(self, seed: int, arch_height: float, land: DrainedLand | None) -> None:
        self._seed = seed
        self._arch_height = float(arch_height)
        self._has_fin = lru_cache(4096)(partial(_has_fin, land, arch_height))

    def have_fins(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return whether a fin stands at each of the sites (x[i], y[i])."""
        return np.fromiter(map(self._has_fin, x.tolist(), y.tolist()), bool, len(x))

    def may_reach(self, x: np.ndarray, y: np.ndarray) -> bool:
        """Return whether a fin may reach any of the points (x[i], y[i]). This costs less than making it."""
        if not (self._arch_height and len(x)):
            return False
        rectangle = west, south, east, north = rectangle_round(x, y)
        if max(east - west, north - south) > MOST_CELLS * ARCH_SPACING * self._arch_height:
            return True
        return any(
            self._has_fin(*site) for site in sites_near(self._seed, self._arch_height, rectangle).tolist()
        )


def _has_fin(land: DrainedLand | None, arch_height: float, x: float, y: float) -> bool:
    if x * x + y * y <= (3 * arch_height) ** 2:  # the origin stays clear
        return False
    if not land:
        return True
    (height,), (slope,), (aside,), *_ = land.read(np.array([x]), np.array([y]), VOXEL)
    # On the plateau, near its rim, or on gentle ground lower down.
    is_level = height > 1.2 * PLATEAU or slope < 0.35
    return bool(is_level and height < 1.6 * PLATEAU and aside * land.layout.cell > 2.2 * arch_height)
