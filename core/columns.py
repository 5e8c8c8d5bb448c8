"""The pipeline: field, samples, mesh, light. It runs on a column of chunks, which share their 2D work."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import call

import numpy as np

from .basics import workers
from .chunks import Chunks, Unlit
from .column_grid import ColumnKey
from .far import LandTile
from .field.changes import Box
from .field.field import Field
from .field.fine_relief import FineRelief
from .light.lighting import Lighting
from .light.sky import SURFACE_DEPTH
from .light.torches import Torch
from .light.vertices import Vertices, height_range
from .mesh.grid import CHUNK
from .mesh.mesh import Light, Mesh
from .mesh.parts import WHOLE, Part
from .mesh.seams import Seams, snap_rim
from .mesh.styles import STYLES
from .mesh.walls import with_walls
from .shading.materials import TEMPERATE, Climate
from .water.flooding import Flooding
from .water.surface import Water

UNDER_CAVES = 80.0  # m past the cave depth that the end of a tunnel can reach
NICHE_LIGHT = 0.55  # the least sky light on an open cliff
COLUMNS_PER_THREAD = 4  # in a batch, at least
WALL_MARGIN = 4  # voxels by which a seam's wall goes deeper than any air is expected


@dataclass(frozen=True, eq=False)
class Column:
    """The finished ground and water of one column of chunks."""

    key: ColumnKey
    unlit: Unlit | None  # which shares its arrays with `mesh`. None for far ground that has all its walls.
    mesh: Mesh
    water: Mesh | None
    # Only `VisiblePipeline` gives the rest.
    floor: int | None = None  # voxels: the caves under this z are hidden
    plug: Box | None = None  # the rock that stands in for those
    land: LandTile | None = None  # of far, smooth ground
    is_heightfield: bool = False  # that land was meshed from its heights, without voxels

    def sharing(self, walled: Mesh) -> "Column":
        """Return the same column, but with views of its mesh with walls, so that less is held twice."""
        assert self.unlit
        own = slice(len(self.mesh.positions))  # the walls' vertices come last
        normals = walled.normals[own]
        attributes = {name: values[own] for name, values in walled.attributes.items()}
        light = Light(*(part if part is None else part[own] for part in walled.light))  # type: ignore[arg-type]
        unlit = self.unlit._replace(
            surface=self.unlit.surface._replace(normals=normals), attributes=attributes
        )
        return replace(
            self, unlit=unlit, mesh=replace(self.mesh, normals=normals, light=light, attributes=attributes)
        )


class Pipeline:
    """Makes the columns of one field. Only blocks need the climate, as their material is in the mesh."""

    def __init__(
        self,
        field: Field,
        voxel_size: float,
        style: str = "SMOOTH",
        climate: Climate = TEMPERATE,
        torches: Iterable[Torch] = (),
        relief: FineRelief | None = None,
        water_level: float | None = None,
    ) -> None:
        self.field = field
        self.style = STYLES[style]
        self.torches = frozenset(torches)
        self.relief = relief
        self._chunks = Chunks(field, voxel_size, self.style, climate, relief)
        self._water = Water(field, self._chunks, water_level)
        self._lighting = Lighting(field, self._chunks, self.torches)
        # All that its columns are made from, apart from the torches and what changes only within boxes.
        relief_height = relief.height if relief else None
        self.recipe = field.land.foundation, voxel_size, style, climate, water_level, relief_height

    def voxel(self, level: int) -> float:
        """Return the size of a voxel at this level, in metres."""
        return self._chunks.voxel(level)

    def width(self, level: int = 0) -> float:
        """Return the width of a column at this level, in metres."""
        return self._chunks.width(level)

    def is_far(self, level: int) -> bool:
        """Return whether the level leaves out what cannot be seen from afar."""
        return self._chunks.is_far(level)

    def column(self, key: ColumnKey, part: Part = WHOLE) -> Column:
        """Return a column, meshed and lit: all of it, or what lies in a part of the ground."""
        unlit = self._chunks.mesh(key, part)
        mesh = self._lit(key, unlit, is_rough=False)
        return Column(key, unlit, mesh, self.water(key) if key.level >= 0 else None)

    def block_size(self, level: int = 0) -> float:
        """Return the size of a block at this level in metres, or 0 in a smooth style."""
        return self.style.block_size(self.voxel(level))

    def _lit(self, key: ColumnKey, unlit: Unlit, *, is_rough: bool) -> Mesh:
        """Return a column's mesh in metres, with its light."""
        return self._in_metres(key, unlit, self._light(key, unlit, is_rough=is_rough))

    def _in_metres(self, key: ColumnKey, unlit: Unlit, light: Light) -> Mesh:
        voxel = self.voxel(key.level)
        width = self.width(key.level)
        positions = unlit.surface.positions
        if self.style.offset:
            positions = positions + np.float32(self.style.offset)
        if voxel != 1:
            positions = positions * np.float32(voxel)
        return Mesh(
            origin=(key.x * width, key.y * width, 0.0),
            positions=positions,
            normals=unlit.surface.normals,
            triangles=unlit.surface.triangles,
            light=light,
            attributes=unlit.attributes,
            materials=unlit.materials,
            block_size=self.block_size(key.level),
        )

    def batches(self, keys: Sequence[ColumnKey], part: Part, size: int) -> Iterator[list[Column]]:
        """Yield any number of columns in order, with all their caves, and hold only one batch's samples.

        A batch has `size` columns, or more where there are many threads.
        """
        size = max(size, COLUMNS_PER_THREAD * workers.THREADS)
        for start in range(0, len(keys), size):
            batch = keys[start : start + size]
            self.forget_all_but(batch)
            # The second round needs the first one's work, of its neighbours too.
            workers.run(call, self._lighting.jobs(batch, part.box))
            yield workers.run(partial(self.column, part=part), batch)

    @property
    def flooding(self) -> Flooding:
        """What has flowed into the field's dug ground."""
        return self._water.flooding

    def water_round(self, point: np.ndarray) -> float:
        """Return the level of the water that a point is in, or else `NO_WATER`."""
        return self._water.level_round(point)

    def water(self, key: ColumnKey) -> Mesh | None:
        """Return the water of a column of level 0 or coarser, or None if it has none."""
        return self._water.mesh(key)

    def mesh_with_walls(self, column: Column, seams: Seams) -> Mesh:
        """Return a column's mesh with walls where it meets other levels."""
        if not any(seams.corners) or not column.unlit:  # a side's corners always count with it
            return column.mesh
        return self._walled(column.key, self._snapped(column.key, column.unlit, column.mesh, seams), seams)

    def _snapped(self, key: ColumnKey, unlit: Unlit, mesh: Mesh, seams: Seams) -> Mesh:
        """Return a column's mesh with its rim on the planes of its seams."""
        if self.style != STYLES["SMOOTH"]:
            return mesh
        surface, _, _, signs = unlit
        positions = mesh.positions.copy()
        voxel = float(self.voxel(key.level))
        snap_rim(surface.positions, surface.normals, signs.rock, seams, signs.bottom, voxel, positions)
        return replace(mesh, positions=positions)

    def _walled(self, key: ColumnKey, mesh: Mesh, seams: Seams) -> Mesh:
        """Return a mesh whose rim lies on its seams, with walls under that."""
        if not len(mesh.positions):
            return mesh
        voxel = self.voxel(key.level)
        lowest, _ = height_range(mesh.positions)
        return with_walls(mesh, seams.sides, voxel, self._wall_bottom(lowest, voxel))

    def _wall_bottom(self, lowest: float, voxel: float) -> float:
        """Return the height down to which the walls reach of a column whose mesh lies over `lowest`.

        That is below any air of the neighbour's, which may have caves that this level has not.
        """
        cave_depth = self.field.generator.bounds.cave_depth
        caves = cave_depth + UNDER_CAVES if cave_depth else 0
        return lowest - caves - self.field.land.rise / 2 - WALL_MARGIN * voxel

    def inherit(self, older: "Pipeline", boxes: Sequence[Box]) -> None:
        """Take over the work of a pipeline whose field differs only within `boxes`."""
        self._chunks.inherit(older._chunks, boxes)
        self._lighting.inherit(older._lighting, boxes)
        self._water.inherit(older._water, boxes)

    def reshaped_by(self, boxes: Sequence[Box], keys: Collection[ColumnKey]) -> list[ColumnKey]:
        """Return the columns among `keys` whose shape an edit within `boxes` can change."""
        return list(self._chunks.columns_near(boxes, keys))

    def needing_new_light(
        self, older: "Pipeline", boxes: Sequence[Box], keys: Collection[ColumnKey]
    ) -> set[ColumnKey]:
        """Return the columns among `keys` whose light may differ from an older pipeline's.

        The two fields differ only within `boxes`.
        """
        return self._lighting.changed_columns(older._lighting, boxes, keys)

    def needing_new_water(
        self, older: "Pipeline", boxes: Sequence[Box], keys: Collection[ColumnKey]
    ) -> set[ColumnKey]:
        """Return the columns among `keys` whose water may differ, as `needing_new_light` does for light."""
        return self._water.changed_columns(older._water, boxes, keys)

    def forget_all_but(self, keys: Collection[ColumnKey]) -> None:
        """Free what none of these columns needs."""
        self._chunks.forget_all_but(keys)
        self._lighting.forget_all_but(keys)
        self._water.forget_all_but(keys)

    def _light(self, key: ColumnKey, unlit: Unlit, *, is_rough: bool) -> Light:
        """Return the light at the vertices of a column's mesh. `is_rough` is as in `Lighting`."""
        vertices = Vertices(
            corner=(key.x * CHUNK, key.y * CHUNK, 0),
            voxel=float(self.voxel(key.level)),
            offset=self.style.offset,
            positions=unlit.surface.positions,
            normals=unlit.surface.normals,
            air_corners=unlit.surface.air_corners,
            depth=unlit.attributes["depth"],
        )
        light = self._lighting.light_vertices(key, vertices, is_rough=is_rough)
        if "jointed" not in unlit.attributes or self.style.blocky:
            return light
        return light._replace(sky=self._lit_niches(vertices, unlit.attributes["jointed"], light.sky))

    def _lit_niches(self, vertices: Vertices, jointed: np.ndarray, sky: np.ndarray) -> np.ndarray:
        """Return the sky light, with some in every niche of a generated cliff. Nodes are too coarse."""
        least = NICHE_LIGHT * jointed
        rows = np.flatnonzero((sky < least) & (vertices.depth < SURFACE_DEPTH))
        if len(rows):
            points = (vertices.positions[rows] + np.array(vertices.corner)) * vertices.voxel
            rows = rows[~self.field.is_edited(points)]
            sky[rows] = least[rows]
        return sky
