"""The pipeline: field, samples, mesh, light. It runs on a column of chunks, which share their 2D work."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from . import workers
from .changes import Box
from .chunks import Chunk, ChunkKey, Chunks, ColumnKey
from .field.field import Field
from .light.nodes import NodeLattice, node_spacing
from .light.sky import Vertices, light_margin, sky_light
from .mesh.mesh import Mesh
from .mesh.surface_nets import CHUNK
from .sculpt.bricks import MATERIALS


@dataclass(frozen=True, eq=False)
class Column:
    key: ColumnKey
    chunks: dict[ChunkKey, Chunk]  # only those that the surface passes through
    mesh: Mesh  # all of them, lit


class Pipeline:
    """Makes the columns of one field."""

    def __init__(self, field: Field, voxel_size: float) -> None:
        self.field, self.voxel_size, self._chunks = field, voxel_size, Chunks(field, voxel_size)
        self._lattices: dict[float, NodeLattice] = {}

    def voxel(self, level: int) -> float:
        return self._chunks.voxel(level)

    def width(self, level: int = 0) -> float:
        return CHUNK * self.voxel(level)

    def covering(self, low: Sequence[float], high: Sequence[float], level: int = 0) -> list[range]:
        """Along each axis, the chunks whose faces together cover a box."""
        voxel, width = self.voxel(level), self.width(level)
        # A chunk's faces end within the voxel before its upper edge.
        return [
            range(math.floor(a / width), math.ceil((b + voxel) / width))
            for a, b in zip(low, high, strict=True)
        ]

    def prepare(self, keys: Collection[ColumnKey], heights: range | None = None) -> None:
        """Sample what many columns need first, so that no two threads sample the same."""
        jobs: list[Callable[[], object]] = [partial(self._meshed, key, heights) for key in keys]
        jobs += [
            partial(lattice.tile, place) for lattice, place in self._tiles(keys) if place not in lattice.tiles
        ]
        workers.run(lambda job: job(), jobs)

    def column(self, key: ColumnKey, heights: range | None = None) -> Column:
        """All chunks of a column, or those whose z is in `heights`."""
        return self._lit(key, self._meshed(key, heights))

    def keeps_shape(self, older: Column) -> bool:
        """Whether a column of an older field differs from this one's in light at most."""
        chunks = self._meshed(older.key, None)
        return chunks.keys() == older.chunks.keys() and all(
            chunk.looks_like(older.chunks[key]) for key, chunk in chunks.items()
        )

    def relit(self, older: Column) -> Column:
        """A column that keeps its shape: the very same, if its light stays too."""
        column = self.column(older.key)
        return older if np.array_equal(column.mesh.sky, older.mesh.sky) else column

    def inherit(self, older: "Pipeline", boxes: Sequence[Box]) -> None:
        """Take over the work of a pipeline whose field differs only within `boxes`."""
        self._chunks.inherit(older._chunks, boxes)
        self._lattices = {
            spacing: lattice.changed(self.field, boxes) for spacing, lattice in older._lattices.items()
        }

    def reshaped_by(self, boxes: Sequence[Box], keys: Sequence[ColumnKey]) -> list[ColumnKey]:
        return list(self._chunks.near(boxes, keys))

    def relit_by(self, boxes: Sequence[Box], keys: Sequence[ColumnKey]) -> list[ColumnKey]:
        level = max((key.level for key in keys), default=0)
        lattice, voxel = self._lattice(level), self.voxel(level)
        reach = light_margin(lattice.spacing, voxel) + lattice.max_steps * lattice.spacing + voxel
        return list(self._chunks.near(boxes, keys, reach))

    def forget_all_but(self, keys: Collection[ColumnKey]) -> None:
        """Free what none of these columns needs."""
        self._chunks.forget_all_but(keys)
        needed = self._tiles(keys)
        for lattice in self._lattices.values():
            lattice.keep({place for owner, place in needed if owner is lattice})

    def _lattice(self, level: int) -> NodeLattice:
        spacing = node_spacing(self.voxel(level))
        return self._lattices.get(spacing) or self._lattices.setdefault(
            spacing, NodeLattice(self.field, spacing)
        )

    def _tiles(self, keys: Iterable[ColumnKey]) -> set[tuple[NodeLattice, tuple[int, int]]]:
        tiles: set[tuple[NodeLattice, tuple[int, int]]] = set()
        for key in keys:
            lattice = self._lattice(key.level)
            low, high = self._bounds(key, 0, 0, light_margin(lattice.spacing, self.voxel(key.level)))
            tiles.update((lattice, place) for place in lattice.tiles_for(low, high))
        return tiles

    def _bounds(self, key: ColumnKey, bottom: float, top: float, margin: float = 0) -> tuple[tuple, tuple]:
        voxel, width = self.voxel(key.level), self.width(key.level)
        low = (key.x * width - voxel - margin, key.y * width - voxel - margin, bottom)
        return low, ((key.x + 1) * width + margin, (key.y + 1) * width + margin, top)

    def _meshed(self, key: ColumnKey, heights: range | None) -> dict[ChunkKey, Chunk]:
        chunks = {
            z: self._chunks.chunk(key, z)
            for z in self._chunks.heights(key)
            if heights is None or z in heights
        }
        return {ChunkKey(*key, z): chunk for z, chunk in chunks.items() if len(chunk.depth)}

    def _lit(self, key: ColumnKey, chunks: dict[ChunkKey, Chunk]) -> Column:
        voxel, count = self.voxel(key.level), sum(len(chunk.depth) for chunk in chunks.values())
        positions, normals = np.empty((2, count, 3), np.float32)
        sky, depth = np.empty((2, count), np.float32)
        triangles = np.empty((sum(len(chunk.surface.triangles) for chunk in chunks.values()), 3), np.int32)
        painted = any(chunk.paint is not None for chunk in chunks.values())
        paint = np.zeros((count, len(MATERIALS)), np.float32) if painted else None
        vertex = triangle = 0
        for chunk_key, chunk in chunks.items():
            rows, faces = slice(vertex, vertex + len(chunk.depth)), chunk.surface.triangles
            positions[rows], normals[rows], depth[rows] = (
                chunk.surface.positions,
                chunk.surface.normals,
                chunk.depth,
            )
            positions[rows, 2] += chunk_key.z * CHUNK
            if paint is not None and chunk.paint is not None:
                paint[rows] = chunk.paint
            np.add(faces, vertex, out=triangles[triangle : triangle + len(faces)])
            vertex, triangle = rows.stop, triangle + len(faces)
        if count:
            vertices = Vertices((key.x * CHUNK, key.y * CHUNK, 0), voxel, positions, normals, depth)
            box = self._bounds(
                key, float(positions[:, 2].min()) * voxel, float(positions[:, 2].max()) * voxel
            )
            sky[:] = sky_light(self._lattice(key.level), partial(self._chunks.rock, key.level), vertices, box)
            positions *= voxel
        origin = (key.x * self.width(key.level), key.y * self.width(key.level), 0.0)
        return Column(key, chunks, Mesh(origin, positions, normals, triangles, sky, depth, paint))
