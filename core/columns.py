"""The pipeline: field, samples, mesh, light. It runs on a column of chunks, which share their 2D work."""

import math
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import call

import numpy as np

from .basics import workers
from .chunks import Chunk, ChunkKey, Chunks, ColumnKey, are_equal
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
WALL_MARGIN = 4  # voxels by which a seam's wall goes deeper than any air is expected


@dataclass(frozen=True, eq=False)
class Column:
    """The finished ground and water of one column of chunks."""

    key: ColumnKey
    chunks: dict[ChunkKey, Chunk]  # only those that the surface passes through
    mesh: Mesh  # all of them, lit
    water: Mesh | None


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

    def prepare(self, keys: Collection[ColumnKey]) -> None:
        """Sample what many columns need first, so that no two threads sample the same."""
        workers.run(call, self._preparation_jobs(keys, None))

    def _preparation_jobs(self, keys: Collection[ColumnKey], heights: Container[int] | None) -> list[partial]:
        """Return jobs that mesh the chunks of these columns, and sample what their light will need."""
        return [partial(self._surface_chunks, key, heights) for key in keys] + self.light_jobs(keys)

    def light_jobs(self, keys: Collection[ColumnKey]) -> list[partial]:
        """Return jobs that sample what the light of these columns will need."""
        return self._lighting.tile_jobs(keys)

    def column(self, key: ColumnKey, heights: Container[int] | None = None) -> Column:
        """Return a column, meshed and lit: all its chunks, or only those whose z is in `heights`."""
        chunks = self._surface_chunks(key, heights)
        stacked = _stack(chunks)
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
            light=self._light(key, stacked),
            attributes=stacked.attributes,
            materials=materials,
            block_size=voxel if self.style.blocky else 0.0,
        )
        shared_chunks = self._chunks.share_arrays(chunks, stacked)
        water = self.water(key) if key.level >= 0 else None
        return Column(key, shared_chunks, mesh, water)

    def batches(
        self, keys: Sequence[ColumnKey], heights: Container[int] | None, size: int
    ) -> Iterator[list[Column]]:
        """Yield any number of columns in order, `size` at a time, and hold only one batch's samples."""
        for start in range(0, len(keys), size):
            batch = keys[start : start + size]
            self.forget_all_but(batch)
            # Each thread gets a run of columns, so that two seldom work side by side.
            per_thread = -(-len(batch) // workers.THREADS)  # rounded up
            runs = [batch[at : at + per_thread] for at in range(0, len(batch), per_thread)]
            column_jobs = [partial(self.column, key, heights) for key in workers.interleaved(runs)]
            results = workers.run(call, self._preparation_jobs(batch, heights) + column_jobs)
            by_key = {column.key: column for column in results[-len(batch) :]}
            yield [by_key[key] for key in batch]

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
        return with_seam_walls(mesh, seams, voxel, self._wall_bottom(column.key))

    def _wall_bottom(self, key: ColumnKey) -> float:
        """Return the height down to which a column's walls reach.

        That is below any air of the neighbour's, which may have caves that this level has not.
        """
        voxel = self.voxel(key.level)
        lowest = self.heights(key)[0] * CHUNK * voxel
        cave_depth = self.field.generator.bounds.cave_depth
        caves = cave_depth + UNDER_CAVES if cave_depth else 0
        return lowest - caves - self.field.land.rise / 2 - WALL_MARGIN * voxel

    def keeps_shape(self, older: Column) -> bool:
        """Return whether a column of an older field differs from this field's in light and water at most."""
        chunks = self._surface_chunks(older.key, None)
        if chunks.keys() != older.chunks.keys():
            return False
        return all(chunk.looks_like(older.chunks[key]) for key, chunk in chunks.items())

    def relit(self, older: Column) -> Column:
        """Return a column that keeps its shape with new light and water, or `older` itself if those stay."""
        light = self._light(older.key, _stack(older.chunks))
        mesh = older.mesh if are_equal(light, older.mesh.light) else replace(older.mesh, light=light)
        water = self._water.mesh(older.key, older.water)
        if mesh is older.mesh and water is older.water:
            return older
        return replace(older, mesh=mesh, water=water)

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
        """Return the columns among `keys` whose light or water may differ from an older pipeline's.

        The two fields differ only within `boxes`.
        """
        changed_water = self._water.changed_columns(older._water, boxes, keys)
        changed_light = self._lighting.changed_columns(older._lighting, boxes, keys)
        return changed_light | changed_water

    def forget_all_but(self, keys: Collection[ColumnKey]) -> None:
        """Free what none of these columns needs."""
        self._chunks.forget_all_but(keys)
        self._lighting.forget_all_but(keys)
        self._water.forget_all_but(keys)

    def _surface_chunks(self, key: ColumnKey, heights: Container[int] | None) -> dict[ChunkKey, Chunk]:
        """Return those of a column's chunks that have any surface, and whose z is in `heights` if given."""
        chunks = {}
        for z in self._chunks.heights(key):
            if heights is None or z in heights:
                chunk = self._chunks.chunk(key, z)
                if len(chunk.surface.positions):
                    chunks[ChunkKey(*key, z)] = chunk
        return chunks

    def _light(self, key: ColumnKey, stacked: Stacked) -> Light:
        """Return the light at the vertices of a column's stacked chunks."""
        vertices = Vertices(
            corner=(key.x * CHUNK, key.y * CHUNK, 0),
            voxel=float(self.voxel(key.level)),
            offset=self.style.offset,
            positions=stacked.positions,
            normals=stacked.normals,
            air_corners=stacked.air_corners,
            depth=stacked.attributes["depth"],
        )
        return self._lighting.light_vertices(key, vertices)


def _stack(chunks: dict[ChunkKey, Chunk]) -> Stacked:
    return stack_chunks({key.z: (chunk.surface, chunk.attributes) for key, chunk in chunks.items()})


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
