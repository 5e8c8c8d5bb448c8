"""All of a column's water, as one mesh."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..chunks import Chunks, are_equal
from ..column_grid import ColumnKey
from ..field.changes import Box
from ..field.field import Field
from ..field.field_grid import LEAST_HALF_WIDTH
from ..light.nodes import REACH as LIGHT_REACH
from ..mesh.grid import CHUNK
from ..mesh.join import joined
from ..mesh.mesh import Mesh
from ..shading.materials import NO_WATER
from .caves import cave_level_round, cave_water_under
from .flooding import DEEPEST, Flood, Flooding
from .queries import open_level_round
from .sea import Sea
from .sloping import MARGIN, SlopingWater, ribbon_mesh, river_layers, water_mesh, waters_over

# Far ground is only roughly right, and would swallow a river. These are in voxels.
FAR_LIFT, RIBBON_LIFT = 0.1, 0.2
THINNEST_RIBBON = 0.07  # voxels on each side of its middle


class _Inland(NamedTuple):
    """A column's rivers and lakes, whatever the sea's level."""

    waters: list[SlopingWater]
    streams: np.ndarray  # the stretches of those that are too narrow for its grid
    underground: SlopingWater | None  # the streams and pools of its caves


class Water:
    """Makes the water of one field's columns."""

    def __init__(self, field: Field, chunks: Chunks, water_level: float | None) -> None:
        self._chunks = chunks
        self._sea_level = -math.inf if water_level is None else water_level
        # An island is no roof, and a section box lets no water in.
        self._field = replace(field.without(islands=True), section=None)
        self.flooding = Flooding(self._field, chunks.voxel(0), self._sea_level)
        self._sea = Sea(self._field, chunks, water_level, self._flood)
        has_rivers = field.generator.has_water or bool(river_layers(field.stack.shapes))
        self._has_any = has_rivers or water_level is not None or bool(field.generator.bounds.cave_depth)
        self._inland: dict[ColumnKey, _Inland] = {}

    def _flood(self, key: ColumnKey) -> Flood | None:
        """Return the water that has flowed into a column's dug ground. Far columns show none."""
        return self.flooding.flood((key.x, key.y)) if key.level == 0 else None

    def mesh(
        self,
        key: ColumnKey,
        older: Mesh | None = None,
        lowest: float = -math.inf,
        bed: np.ndarray | None = None,
        *,
        only_sea: bool = False,
    ) -> Mesh | None:
        """Return a column's water, or None. If it equals `older`, return that very mesh.

        A sea that lies under the height `lowest` is left out. A column without voxels gives the heights of
        its `bed`, at the corners of its cells.
        """
        if not self._has_any:
            return None
        sea = self._sea.mesh(key, bed) if self._sea_level > lowest else None
        parts = [sea] if sea else []
        if not only_sea:
            if key not in self._inland:
                self._inland[key] = self._find_inland(key)
            waters, streams, underground = self._inland[key]
            parts += filter(None, (self._river_mesh(key, waters), self._ribbon_mesh(key, streams)))
            if underground and (in_caves := self._cave_mesh(key, underground)):
                parts.append(in_caves)
        if not parts:
            return None
        mesh = joined(parts) if len(parts) > 1 else parts[0]
        return older if older and _is_same_water(mesh, older) else mesh

    def drowns(self, height: float) -> bool:
        """Return whether ground of this height lies too deep in the sea for other water to show."""
        return height < self._sea_level - DEEPEST

    def level_round(self, point: np.ndarray) -> float:
        """Return the level of the water that a point is in, or else `NO_WATER`."""
        if not self._has_any:
            return NO_WATER
        level = open_level_round(self._field, point, self._sea_level)
        if level <= NO_WATER:
            level = cave_level_round(self._field, point)
        if level <= NO_WATER and self._field.is_edited(point[None])[0]:
            level = self.flooding.level_round(point)
        return self._sea_level if level <= NO_WATER and self._sea.holds(point) else level

    def _origin(self, key: ColumnKey) -> tuple[float, float, float]:
        width = float(self._chunks.width(key.level))
        return key.x * width, key.y * width, 0.0

    def _far_voxel(self, key: ColumnKey) -> float:
        return self._chunks.voxel(key.level) if self._chunks.is_far(key.level) else 0.0

    def _find_inland(self, key: ColumnKey) -> _Inland:
        voxel, far_voxel = self._chunks.voxel(key.level), self._far_voxel(key)
        x, y, _ = self._origin(key)
        offsets = np.arange(-MARGIN, CHUNK + 1 + MARGIN) * voxel
        waters = waters_over(self._field, x + offsets, y + offsets, far_voxel, LEAST_HALF_WIDTH * far_voxel)
        land = self._field.land.seen_from_afar(voxel)
        streams = land.streams((x, y), CHUNK * voxel, (THINNEST_RIBBON * voxel, voxel))
        underground = None if far_voxel else cave_water_under(self._field, x + offsets, y + offsets)
        return _Inland(waters, streams, underground)

    def _cave_mesh(self, key: ColumnKey, water: SlopingWater) -> Mesh | None:
        """Return the water in a column's caves, or None. The sea's level means nothing in there."""
        return water_mesh([water], self._origin(key), self._chunks.voxel(key.level), -math.inf, 0.0)

    def _river_mesh(self, key: ColumnKey, waters: list[SlopingWater]) -> Mesh | None:
        """Return the water of rivers and lakes, and what has flowed from them, or None."""
        if flood := self._flood(key):
            level, depth = (
                np.pad(values, MARGIN, constant_values=np.nan) for values in (flood.level, flood.depth)
            )
            sky = _spread_shade(np.pad((1 - flood.roofed / LIGHT_REACH).clip(0), MARGIN), level)
            waters = [*waters, SlopingWater(np.where(level > self._sea_level, level, np.nan), depth, sky)]
        if not waters:
            return None
        lift = FAR_LIFT * self._far_voxel(key) if self._field.generator.has_water else 0.0
        return water_mesh(waters, self._origin(key), self._chunks.voxel(key.level), self._sea_level, lift)

    def _ribbon_mesh(self, key: ColumnKey, streams: np.ndarray) -> Mesh | None:
        """Return the streams that lie over the sea, or None."""
        if not len(streams):
            return None
        lift = RIBBON_LIFT * self._chunks.voxel(key.level)
        return ribbon_mesh(streams, self._origin(key), self._sea_level, lift)

    def inherit(self, older: "Water", boxes: Sequence[Box]) -> None:
        """Take over what is known of a field that differs only within `boxes`."""
        self._sea.inherit(older._sea, boxes)
        self.flooding.inherit(older.flooding, boxes)
        self._inland = older._inland.copy()
        for key in self._chunks.columns_near(boxes, older._inland):
            del self._inland[key]

    def changed_columns(
        self, older: "Water", boxes: Sequence[Box], keys: Collection[ColumnKey]
    ) -> set[ColumnKey]:
        """Return the columns among `keys` whose water an edit within `boxes`, or a new level, can change."""
        changed = self._sea.changed_columns(older._sea, boxes, keys)
        # Digging may let water into any passage, or cut it off.
        joined_places = older.flooding.joined_to_boxes(boxes)
        return changed | {key for x, y in joined_places if (key := ColumnKey(0, x, y)) in keys}

    def forget_all_but(self, keys: Collection[ColumnKey]) -> None:
        """Free what none of these columns needs."""
        self._sea.forget_all_but(keys)
        self._inland = {key: inland for key, inland in self._inland.items() if key in keys}
        self.flooding.forget_all_but(
            {(key.x, key.y) for key in (each.at_least(0) for each in keys) if not key.level}
        )


def _spread_shade(sky: np.ndarray, level: np.ndarray) -> np.ndarray:
    """Return a flood's sky light, in which each dry corner has the least of the wet ones round it."""
    wet = np.pad(np.where(np.isnan(level), 1.0, sky), 1, constant_values=1.0)
    least = np.lib.stride_tricks.sliding_window_view(wet, sky.shape).min(axis=(0, 1))
    return np.where(np.isnan(level), least, sky)


def _is_same_water(a: Mesh, b: Mesh) -> bool:
    return are_equal(
        (a.positions, a.triangles, a.depth, *a.light), (b.positions, b.triangles, b.depth, *b.light)
    )
