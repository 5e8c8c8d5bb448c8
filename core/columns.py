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
from .mesh import seams
from .mesh.grid import CHUNK
from .mesh.mesh import Light, Mesh
from .mesh.stacking import Stacked, stack_chunks
from .mesh.styles import STYLES
from .shading.materials import TEMPERATE, Climate
from .water import Water

UNDER_CAVES = 80.0  # m past the cave depth that the end of a tunnel can reach


@dataclass(frozen=True, eq=False)
class Column:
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
        self.field, self.style = field, STYLES[style]
        self._chunks = Chunks(field, voxel_size, self.style, climate, relief)
        self._water = Water(field, self._chunks, water_level)
        self.torches, self.relief = frozenset(torches), relief
        self._lighting = Lighting(field, self._chunks, self.torches)
        # All else that its columns are made from.
        self.recipe = field.land.foundation, voxel_size, style, climate, water_level, relief and relief.height
        self.is_far, self.heights = self._chunks.is_far, self._chunks.heights

    def voxel(self, level: int) -> float:
        return self._chunks.voxel(level)

    def width(self, level: int = 0) -> float:
        return self._chunks.width(level)

    def covering(self, low: Sequence[float], high: Sequence[float], level: int = 0) -> list[range]:
        """Along each axis, the chunks whose faces together cover a box."""
        voxel, width = self.voxel(level), self.width(level)
        # A chunk's faces may end within the voxel before its upper edge.
        return [
            range(math.floor(a / width), math.ceil((b + voxel) / width))
            for a, b in zip(low, high, strict=True)
        ]

    def prepare(self, keys: Collection[ColumnKey]) -> None:
        """Sample what many columns need first, so that no two threads sample the same."""
        workers.run(call, self._preparations(keys, None))

    def _preparations(self, keys: Collection[ColumnKey], heights: Container[int] | None) -> list[partial]:
        return [partial(self._meshed, key, heights) for key in keys] + self.surroundings(keys)

    def surroundings(self, keys: Collection[ColumnKey]) -> list[partial]:
        """Jobs that sample what the light of these columns will need."""
        return self._lighting.missing_tiles(keys)

    def column(self, key: ColumnKey, heights: Container[int] | None = None) -> Column:
        """All chunks of a column, or those whose z is in `heights`."""
        chunks, voxel = self._meshed(key, heights), self.voxel(key.level)
        whole, parts = _stacked(chunks), list(chunks.values())
        positions = whole.positions + np.float32(self.style.offset) if self.style.offset else whole.positions
        materials = [np.empty(0, np.uint8), *(chunk.materials for chunk in parts)]
        mesh = Mesh(
            (key.x * self.width(key.level), key.y * self.width(key.level), 0.0),
            positions if voxel == 1 else positions * np.float32(voxel),
            whole.normals,
            whole.triangles,
            self._light(key, whole),
            whole.attributes,
            np.concatenate(materials) if self.style.blocky else None,  # type: ignore[arg-type]
            voxel if self.style.blocky else 0.0,
        )
        return Column(
            key, self._chunks.sharing(chunks, whole), mesh, self.water(key) if key.level >= 0 else None
        )

    def batches(
        self, keys: Sequence[ColumnKey], heights: Container[int] | None, size: int
    ) -> Iterator[list[Column]]:
        """Any number of columns, while the samples of only `size` are held."""
        for start in range(0, len(keys), size):
            batch = keys[start : start + size]
            self.forget_all_but(batch)
            share = -(-len(batch) // workers.THREADS)
            apart = workers.interleaved([batch[at : at + share] for at in range(0, len(batch), share)])
            jobs = self._preparations(batch, heights) + [partial(self.column, key, heights) for key in apart]
            made = {column.key: column for column in workers.run(call, jobs)[-len(batch) :]}
            yield [made[key] for key in batch]

    def water(self, key: ColumnKey) -> Mesh | None:
        """For level 0 or coarser."""
        return self._water.mesh(key)

    def closed(self, column: Column, where: seams.Seams) -> Mesh:
        """Its mesh, with walls where it meets other levels."""
        mesh, voxel = column.mesh, self.voxel(column.key.level)
        if not any(where.corners) or not column.chunks:
            return mesh
        if self.style == STYLES["SMOOTH"]:
            positions, start = mesh.positions.copy(), 0
            for key, chunk in column.chunks.items():
                own = chunk.surface.positions, chunk.surface.normals, chunk.rock
                seams.snap_rim(*own, where, (key.z * CHUNK, float(voxel)), positions[start:])
                start += len(chunk.surface.positions)
            mesh = replace(mesh, positions=positions)
        # Below any air of the neighbour's, which may have caves that this level has not.
        lowest = self.heights(column.key)[0] * CHUNK * voxel
        cave_depth = self.field.generator.bounds.cave_depth
        caves = cave_depth + UNDER_CAVES if cave_depth else 0
        return seams.closed(mesh, where, voxel, lowest - caves - self.field.land.rise / 2 - 4 * voxel)

    def keeps_shape(self, older: Column) -> bool:
        """Whether a column of an older field differs from this one's in light at most."""
        chunks = self._meshed(older.key, None)
        return chunks.keys() == older.chunks.keys() and all(
            chunk.looks_like(older.chunks[key]) for key, chunk in chunks.items()
        )

    def relit(self, older: Column) -> Column:
        """A column that keeps its shape, with new light and water: the very same, if those stay too."""
        light = self._light(older.key, _stacked(older.chunks))
        mesh = older.mesh if are_equal(light, older.mesh.light) else replace(older.mesh, light=light)
        water = self._water.mesh(older.key, older.water)
        return older if (mesh, water) == (older.mesh, older.water) else replace(older, mesh=mesh, water=water)

    def inherit(self, older: "Pipeline", boxes: Sequence[Box]) -> None:
        """Take over the work of a pipeline whose field differs only within `boxes`."""
        self._chunks.inherit(older._chunks, boxes)
        self._lighting.inherit(older._lighting, boxes)
        self._water.inherit(older._water, boxes)

    def reshaped_by(self, boxes: Sequence[Box], keys: Collection[ColumnKey]) -> list[ColumnKey]:
        return list(self._chunks.near(boxes, keys))

    def relit_since(
        self, older: "Pipeline", boxes: Sequence[Box], keys: Collection[ColumnKey]
    ) -> set[ColumnKey]:
        flooded = self._water.differs_in(older._water, boxes, keys)
        return self._lighting.differs_in(older._lighting, boxes, keys) | flooded

    def forget_all_but(self, keys: Collection[ColumnKey]) -> None:
        """Free what none of these columns needs."""
        self._chunks.forget_all_but(keys)
        self._lighting.forget_all_but(keys)
        self._water.forget_all_but(keys)

    def _meshed(self, key: ColumnKey, heights: Container[int] | None) -> dict[ChunkKey, Chunk]:
        chunks = {
            z: self._chunks.chunk(key, z)
            for z in self._chunks.heights(key)
            if heights is None or z in heights
        }
        return {ChunkKey(*key, z): chunk for z, chunk in chunks.items() if len(chunk.surface.positions)}

    def _light(self, key: ColumnKey, whole: Stacked) -> Light:
        corner, voxel = (key.x * CHUNK, key.y * CHUNK, 0), float(self.voxel(key.level))
        arrays = whole.positions, whole.normals, whole.homes, whole.attributes["depth"]
        return self._lighting.light_vertices(key, Vertices(corner, voxel, self.style.offset, *arrays))


def _stacked(chunks: dict[ChunkKey, Chunk]) -> Stacked:
    return stack_chunks({key.z: (chunk.surface, chunk.attributes) for key, chunk in chunks.items()})
