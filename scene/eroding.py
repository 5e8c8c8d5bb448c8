"""Erodes a region of a terrain, in slices, and adds the result as a layer."""

from collections.abc import Iterator

import bpy
import numpy as np

from ..core.erosion import merging
from ..core.erosion.layers import Eroded, ErosionLayer, first_run
from ..core.erosion.region import Erosion
from ..core.erosion.run import Run
from ..core.erosion.simulation import Weather
from ..core.errors import KarstError
from . import erosions, following, snapshot, terrains, upgrading
from .builds import Build
from .stack import entries, reading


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
        super().__init__(terrain)
        terrains.check_editable(terrain)
        self._stamp = snapshot.stamp_of(terrain)
        self._run: Run | None = None
        self.steps = self._erode(Erosion(snapshot.field_of(terrain), low, high, weather, cell))

    def _erode(self, erosion: Erosion) -> Iterator[float]:
        self._run = yield from first_run(erosion)

    @property
    def is_done(self) -> bool:
        return self._run is not None

    def _store(self, terrain: bpy.types.Object) -> list[bpy.types.Object]:
        terrains.check_editable(terrain)
        if snapshot.stamp_of(terrain) != self._stamp:  # or a stroke made meanwhile would be lost
            raise KarstError("The terrain changed while it was being eroded. Erode it again")
        assert self._run
        run = self._run
        following.refresh(terrain)  # so that all that follows knows the ground before this change
        below = erosions.of(terrain, reading.of(terrain).maps)
        sculpt = merging.overlaid(below.sculpt, run.after, run.patch)
        upgrading.upgrade(terrain)  # one that was just made local
        erosions.store(terrain, Eroded(sculpt, (*below.layers, ErosionLayer(run, is_shown=True))))
        entries.add_erosion(terrain, run.name, run.weather)
        entries.changed(terrain)
        following.refresh(terrain)
        return []
