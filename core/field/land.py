"""The open ground as heights: the landforms, the heightmaps on them, and what has been eroded."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from ..erosion.patch import ErosionPatch
from ..heightmaps.layer import NO_MAPS, MapLayer, Maps
from ..jit import brief
from ..landform import Landform
from ..landforms import canyons, coast, dunes, hills, islands, mountains, towers
from ..landforms.relief import Points, Relief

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


@brief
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


@dataclass(frozen=True)
class Land:
    form: Landform
    erosions: tuple[ErosionPatch, ...] = ()
    maps: Maps = NO_MAPS

    @cached_property
    def whole_maps(self) -> tuple[MapLayer, ...]:
        return tuple(layer for layer in self.maps if layer.is_whole)

    @property
    def foundation(self) -> tuple:
        """All that reaches everywhere. Two lands that share it differ only within boxes."""
        return self.form, self.whole_maps

    @cached_property
    def rise(self) -> float:
        """About how far it rises from its lowest to its highest."""
        return self.form.rise + max((layer.rise for layer in self.maps), default=0.0)

    def relief(self, x: np.ndarray, y: np.ndarray) -> Relief:
        """At the points (x[i], y[i]), before overhangs, caves and sculpting. The origin is at height 0."""
        relief = _generated(self.form, x, y, float(_height_at_origin(self.form)))
        for layer in self.maps.near(x, y):
            layer.apply(x, y, relief)
        for erosion in self.erosions:
            erosion.add(x, y, relief)
        return relief

    def islands(self, x: np.ndarray, y: np.ndarray) -> tuple[Relief, ...]:
        """Their tops and their undersides, or nothing."""
        return islands.reliefs(self.form, Points(self.form.seed, x, y)) if self.form.island_size else ()
