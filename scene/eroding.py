"""Erodes a region of a terrain, in slices."""

import bpy
import numpy as np

from ..core.erosion.region import Erosion
from ..core.erosion.simulation import Weather
from ..core.errors import KarstError
from . import editing, snapshot, stamps, terrains
from .builds import Build


class Eroding(Build):
    def __init__(
        self,
        terrain: bpy.types.Object,
        low: np.ndarray,
        high: np.ndarray,
        weather: Weather,
        cell: float | None,
    ) -> None:
        """`low` and `high` are in the terrain's space."""
        terrains.check_editable(terrain)
        self._erosion, self._stamp = (
            Erosion(snapshot.field_of(terrain), low, high, weather, cell),
            stamps.of_shape(terrain),
        )
        self.steps = self._erosion.steps()

    def finish(self, terrain: bpy.types.Object) -> list[bpy.types.Object]:
        if stamps.of_shape(terrain) != self._stamp:  # or a stroke made meanwhile would be lost
            raise KarstError("The terrain changed while it was being eroded. Erode it again")
        self.work()
        editing.commit(terrain, self._erosion.field.sculpt, self._erosion.field.erosions)
        return []
