"""Makes only as much of a column as can be seen, for the viewport and for renders."""

import math
from collections.abc import Collection, Container
from dataclasses import replace
from functools import partial

import numpy as np

from .basics.workers import Lazy
from .chunks import Unlit, are_equal
from .column_grid import ColumnKey
from .columns import Column, Pipeline
from .far import LandTile, Shading, make_land, with_map
from .field.changes import Box, do_overlap
from .hiding import Hiding, Sight
from .light.vertices import height_range
from .mesh.join import joined
from .mesh.mesh import Light, Mesh
from .mesh.parts import WHOLE, Part
from .mesh.seams import ALL_SIDES
from .thinning import thinned


def lacks(column: Column, sight: Sight) -> bool:
    """Return whether a column hides caves that a sight reveals, or is not shaded as that asks for."""
    if column.land:
        return column.land.shading != sight.shading
    return any(column.plug and do_overlap(column.plug, box) for box in sight.revealed)


class VisiblePipeline(Pipeline):
    """A pipeline that can also leave out hidden caves, and mesh far ground without voxels."""

    @Lazy
    def _hiding(self) -> Hiding:
        return Hiding(self.field, self._chunks, self._lighting)

    def revealed_to(self, eyes: np.ndarray) -> tuple[Box, ...]:
        """Return the boxes in which (n, 3) eyes may see caves that have no daylight, for a `Sight`."""
        return self._hiding.revealed_to(eyes)

    def light_jobs(self, keys: Collection[ColumnKey], coming: Container[ColumnKey]) -> list[partial]:
        """Return jobs that sample what these columns will share, so that no two threads sample the same.

        They also sample the neighbours that are `coming`, which light looks into.
        """
        return self._lighting.jobs(keys, coming=coming, hides_caves=self._hiding.has_caves)

    def forget_survey(self, key: ColumnKey) -> None:
        """Free what only an edit of a finished column would need again."""
        self._chunks.forget_survey(key)

    def visible_column(self, key: ColumnKey, sight: Sight, older: Column | None = None) -> Column:
        """Return as much of a column as can be seen: without hidden caves, and from afar without voxels.

        `older` is the same column of any field. What it shows of the caves still shows.
        """
        return self.with_new_water(self._visible_ground(key, sight, older))

    def _visible_ground(self, key: ColumnKey, sight: Sight, older: Column | None) -> Column:
        """Return a `visible_column` without its water."""
        # Blocks stay blocks at any distance, apart from drafts.
        if self.is_far(key.level) and (not self.style.blocky or sight.shading == Shading.DRAFT):
            return self._far_column(key, sight, older.land if older else None)
        floor = self._floor(key, sight, older)
        return self._near_column(key, self._mesh_over(key, floor), floor)

    def _mesh_over(self, key: ColumnKey, floor: int | None) -> Unlit:
        """Return the faces of a column that may reach over its floor."""
        if floor is None:
            return self._chunks.mesh(key, WHOLE)
        return self._chunks.mesh(key, Part.between(floor - self.style.sloped))  # a slope rises past its block

    def _near_column(self, key: ColumnKey, unlit: Unlit, floor: int | None) -> Column:
        mesh = self._lit(key, unlit, is_rough=True)
        return Column(key, unlit, mesh, None, floor, self._hiding.plug(key, floor))

    def _floor(self, key: ColumnKey, sight: Sight, older: Column | None) -> int | None:
        """Return a column's floor, which is never above that of an `older` one."""
        if older and older.floor is None and not older.land:
            return None
        floor = self._hiding.floor(key, sight)
        return min(floor, older.floor) if older and older.floor is not None and floor is not None else floor

    def _far_column(self, key: ColumnKey, sight: Sight, tile: LandTile | None) -> Column:
        """Return a column of far, smooth ground without its water. An older `tile` may save work."""
        voxel = float(self.voxel(key.level))
        is_edited = self._chunks.is_edited(key)
        can_reuse = tile and tile.land == self.field.land and tile.shading == sight.shading
        if not (tile and can_reuse and is_edited):
            tile, mesh = make_land(self.field, key, voxel, sight.shading)
            if not is_edited and (whole := self._heightfield(key, tile, mesh)):
                return Column(
                    key, None, self._walled(key, whole, ALL_SIDES), None, land=tile, is_heightfield=True
                )
        unlit = self._chunks.mesh(key)
        mesh = with_map(self._lit(key, unlit, is_rough=True), tile, self.field, voxel, is_edited=is_edited)
        # It may have a heightfield beside it, on any side.
        mesh = thinned(self._snapped(key, unlit, mesh, ALL_SIDES), voxel)
        return Column(key, None, self._walled(key, mesh, ALL_SIDES), None, land=tile)

    def _heightfield(self, key: ColumnKey, tile: LandTile, mesh: Mesh) -> Mesh | None:
        """Return the mesh of a far column's land, with any islands over it, or None if it needs voxels."""
        if tile.shading == Shading.DRAFT or (tile.is_plain and not tile.has_islands):
            return mesh
        # Only Karst's shader can map a part of a mesh.
        if not tile.is_plain or tile.shading != Shading.BY_MAP:
            return None
        over_land = math.ceil(tile.span[1] / self.voxel(key.level)) + 2
        if not self._chunks.signs(key).is_air(over_land):
            return None
        unlit = self._chunks.mesh(key, Part.between(over_land))
        islands = self._in_metres(key, unlit, Light.of_open_air(len(unlit.surface.positions)))
        islands = self._snapped(key, unlit, islands, ALL_SIDES)
        return replace(joined([mesh, islands]), relief_map=mesh.relief_map)

    def reshaped(self, older: Column, sight: Sight) -> Column:
        """Return a visible column of an older field as it is in this one, but with the water that it had.

        If it needs at most `renewed`, return `older` itself.
        """
        key = older.key
        if not older.unlit:
            return replace(self._visible_ground(key, sight, older), water=older.water)
        unlit = self._mesh_over(key, older.floor)
        if unlit.looks_like(older.unlit):
            return older
        floor = self._floor(key, sight, older)
        if floor != older.floor:
            unlit = self._mesh_over(key, floor)
        return replace(self._near_column(key, unlit, floor), water=older.water)

    def renewed(self, older: Column, sight: Sight) -> Column:
        """Return a visible column whose ground is unchanged, with new light and all that the sight needs.

        If nothing differs, return `older` itself.
        """
        if lacks(older, sight) or self._floor(older.key, sight, older) != older.floor:
            return self.visible_column(older.key, sight, older)
        if older.is_heightfield:
            return older
        if not older.unlit:
            new = self._visible_ground(older.key, sight, older)
            return older if are_equal(new.mesh.light, older.mesh.light) else replace(new, water=older.water)
        light = self._light(older.key, older.unlit, is_rough=True)
        if are_equal(light, older.mesh.light):
            return older
        return replace(older, mesh=replace(older.mesh, light=light))

    def with_new_water(self, older: Column) -> Column:
        """Return a visible column with this field's water, or `older` itself if that stays."""
        if older.key.level < 0 or not len(older.mesh.positions):
            return older
        if older.land and older.is_heightfield:
            bed, (lowest, highest) = older.land.at_voxels, older.land.span
            is_draft = older.land.shading == Shading.DRAFT  # which shows too briefly for rivers to be missed
            only_sea = is_draft or self._water.drowns(highest)
            water = self._water.mesh(older.key, older.water, lowest, bed, only_sea=only_sea)
        else:
            walls = 0 if older.mesh.overlap is None else len(older.mesh.overlap)  # the last vertices
            lowest, _ = height_range(older.mesh.positions[: len(older.mesh.positions) - walls])
            water = self._water.mesh(older.key, older.water, lowest)
        return older if water is older.water else replace(older, water=water)
