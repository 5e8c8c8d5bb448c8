"""Erodes a region of a terrain, in slices, and adds the result as a layer."""

import bpy
import numpy as np

from ...core.basics.errors import KarstError
from ...core.erosion import merging
from ...core.erosion.layers import ErodedSculpt, ErosionLayer, first_run
from ...core.erosion.region import Erosion
from ...core.erosion.run import Run
from ...core.erosion.simulation import Weather
from ..ground import following
from ..ground.builds import Build
from ..session import terrains
from ..stored import erosions, layer_reading, snapshot
from . import entries, upgrading


class Eroding(Build[Run]):
    """The job of eroding a region. `finish` adds the result as a layer."""

    def __init__(
        self,
        terrain: bpy.types.Object,
        low: np.ndarray,
        high: np.ndarray,
        weather: Weather,
        cell: float | None,
    ) -> None:
        """Plan the erosion of the box from `low` to `high`, which are in the terrain's space."""
        terrains.check_editable(terrain)
        self._stamp = snapshot.ground_stamp(terrain)
        erosion = Erosion(snapshot.read_field(terrain), low, high, weather, cell)
        super().__init__(terrain, first_run(erosion))

    def _store(self, terrain: bpy.types.Object, run: Run) -> list[bpy.types.Object]:
        terrains.check_editable(terrain)
        if snapshot.ground_stamp(terrain) != self._stamp:  # or a stroke made meanwhile would be lost
            raise KarstError("The terrain changed while it was being eroded. Erode it again")
        following.refresh(terrain)  # so that all that follows knows the ground before this change
        below = erosions.current_erosions(terrain, layer_reading.read_layers(terrain).maps)
        sculpt = merging.overlaid(below.sculpt, run.after, run.patch)
        upgrading.upgrade(terrain)  # in case it was linked, and has just been made local
        erosions.store(terrain, ErodedSculpt(sculpt, (*below.layers, ErosionLayer(run, is_shown=True))))
        entries.add_erosion(terrain, run.name, run.weather)
        entries.notify_changed(terrain)
        following.refresh(terrain)
        return []
