"""The pipeline: field, samples, mesh, light. It runs on a column of chunks, which share their 2D work."""

import math
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import call

import numpy as np

from .basics import workers
from .chunks import Chunk, ChunkKey, Chunks, ColumnKey
from .far import LandTile
from .field.changes import Box
from .field.field import Field
from .field.fine_relief import FineRelief
from .light.lighting import Lighting
from .light.torches import Torch
from .light.vertices import Vertices
from .mesh.grid import CHUNK
from .mesh.mesh import Light, Mesh
from .mesh.seams import Seams, snap_rim, with_seam_walls
from .mesh.stacking import Stacked, stack_chunks
from .mesh.styles import STYLES
from .shading.materials import TEMPERATE, Climate
from .water import Water

UNDER_CAVES = 80.0  # m past the cave depth that the end of a tunnel can reach
COLUMNS_PER_THREAD = 4  # in a batch, at least
WALL_MARGIN = 4  # voxels by which a seam's wall goes deeper than any air is expected


@dataclass(frozen=True, eq=False)
class Column:
    """The finished ground and water of one column of chunks."""

    key: ColumnKey
    chunks: dict[ChunkKey, Chunk]  # only those that the surface passes through
    mesh: Mesh  # all of them, lit
    water: Mesh | None
    # Only `VisiblePipeline` gives the rest.
    floor: int | None = None  # voxels: the caves under this z are hidden
    plug: Box | None = None  # the rock that stands in for those
    land: LandTile | None = None  # of far, smooth ground

    @property
    def is_heightfield(self) -> bool:
        """Whether it is far ground that was meshed from its heights, with walls on all sides."""
        return bool(self.land and not self.chunks)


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

    def heights(self, key: ColumnKey) -> list[int]:
        """Return the z of every chunk of a column that the surface may pass through, rising."""
        return self._chunks.heights(key)

    def chunk_ranges(self, low: Sequence[float], high: Sequence[float], level: int = 0) -> list[range]:
        """Return, along each axis, the chunks whose faces together cover a box that is given in metres."""
        voxel = self.voxel(level)
        width = self.width(level)
        # A chunk's faces may end within the voxel before its upper edge.
        return [
            range(math.floor(a / width), math.ceil((b + voxel) / width))
            for a, b in zip(low, high, strict=True)
        ]

    def column(self, key: ColumnKey, heights: Container[int] | None = None) -> Column:
        """Return a column, meshed and lit: all its chunks, or only those whose z is in `heights`."""
        chunks, mesh = self._lit(key, self._surface_chunks(key, heights), is_rough=False)
        return Column(key, chunks, mesh, self.water(key) if key.level >= 0 else None)

    def _lit(
        self, key: ColumnKey, chunks: dict[ChunkKey, Chunk], *, is_rough: bool
    ) -> tuple[dict[ChunkKey, Chunk], Mesh]:
        """Return a column's chunks as one lit mesh, after the same chunks with that mesh's arrays."""
        stacked = stacked_chunks(chunks)
        voxel = self.voxel(key.level)
        width = self.width(key.level)
        positions = stacked.positions
        if self.style.offset:
            positions = positions + np.float32(self.style.offset)
        if voxel != 1:
            positions = positions * np.float32(voxel)
        materials = None
        if self.style.blocky:
            parts = [chunk.materials for chunk in chunks.values() if chunk.materials is not None]
            materials = np.concatenate([np.empty(0, np.uint8), *parts])  # there may be no chunks
        mesh = Mesh(
            origin=(key.x * width, key.y * width, 0.0),
            positions=positions,
            normals=stacked.normals,
            triangles=stacked.triangles,
            light=self._light(key, stacked, is_rough=is_rough),
            attributes=stacked.attributes,
            materials=materials,
            block_size=voxel if self.style.blocky else 0.0,
        )
        return self._chunks.share_arrays(chunks, stacked), mesh

    def batches(
        self, keys: Sequence[ColumnKey], heights: Container[int] | None, size: int
    ) -> Iterator[list[Column]]:
        """Yield any number of whole columns in order, and hold only one batch's samples.

        A batch has `size` columns, or more where there are many threads.
        """
        size = max(size, COLUMNS_PER_THREAD * workers.THREADS)
        for start in range(0, len(keys), size):
            batch = keys[start : start + size]
            self.forget_all_but(batch)
            # Each round needs the last one's work, of its neighbours too.
            workers.run(partial(self._surface_chunks, heights=heights), batch)
            workers.run(call, self._lighting.tile_jobs(batch, hides_caves=False))
            yield workers.run(partial(self.column, heights=heights), batch)

    def water(self, key: ColumnKey) -> Mesh | None:
        """Return the water of a column of level 0 or coarser, or None if it has none."""
        return self._water.mesh(key)

    def mesh_with_walls(self, column: Column, seams: Seams) -> Mesh:
        """Return a column's mesh with walls where it meets other levels."""
        if not any(seams.corners) or not column.chunks:  # a side's corners always count with it
            return column.mesh
        voxel = self.voxel(column.key.level)
        mesh = column.mesh
        if self.style == STYLES["SMOOTH"]:
            mesh = replace(mesh, positions=_snapped_positions(column, seams, voxel))
        lowest = min(key.z for key in column.chunks) * CHUNK * voxel
        return with_seam_walls(mesh, seams, voxel, self._wall_bottom(lowest, voxel))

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

    def _surface_chunks(
        self, key: ColumnKey, heights: Container[int] | None, floor: int | None = None
    ) -> dict[ChunkKey, Chunk]:
        """Return a column's chunks that have any surface. `heights` and `floor` may limit them."""
        chunks = {}
        for z in self._chunks.heights(key):
            is_hidden = floor is not None and (z + 1) * CHUNK < floor
            if (heights is None or z in heights) and not is_hidden:
                chunk = self._chunks.chunk(key, z, floor)
                if len(chunk.surface.positions):
                    chunks[ChunkKey(*key, z)] = chunk
        return chunks

    def _light(self, key: ColumnKey, stacked: Stacked, *, is_rough: bool) -> Light:
        """Return the light at the vertices of a column's stacked chunks. `is_rough` is as in `Lighting`."""
        vertices = Vertices(
            corner=(key.x * CHUNK, key.y * CHUNK, 0),
            voxel=float(self.voxel(key.level)),
            offset=self.style.offset,
            positions=stacked.positions,
            normals=stacked.normals,
            air_corners=stacked.air_corners,
            depth=stacked.attributes["depth"],
        )
        return self._lighting.light_vertices(key, vertices, is_rough=is_rough)


def stacked_chunks(chunks: dict[ChunkKey, Chunk]) -> Stacked:
    """Return a column's chunks in one set of arrays."""
    return stack_chunks([(chunk.surface, chunk.attributes, chunk.first_vertex) for chunk in chunks.values()])


def _snapped_positions(column: Column, seams: Seams, voxel: float) -> np.ndarray:
    """Return the positions of a column of surface nets, with its rim moved onto the seams' planes."""
    positions = column.mesh.positions.copy()
    start = 0
    for key, chunk in column.chunks.items():
        surface = chunk.surface
        out = positions[start:]
        snap_rim(surface.positions, surface.normals, chunk.rock, seams, key.z * CHUNK, float(voxel), out)
        start += len(surface.positions)
    return positions
