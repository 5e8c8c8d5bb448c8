"""The pipeline: field, samples, mesh, light. It runs on a column of chunks, which share their 2D work."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from . import workers
from .changes import Box
from .field.field import Field, Patch
from .light.nodes import TILE, NodeLattice, node_spacing
from .light.sky import Vertices, light_margin, sky_light
from .mesh.mesh import Mesh
from .mesh.surface_nets import CHUNK, SAMPLES, Surface, surface_nets
from .sculpt.bricks import MATERIALS
from .sculpt.sampling import paint_at

MESH_LIMIT = 2.0  # voxels: further than any corner of a cell that the surface crosses


class ColumnKey(NamedTuple):
    level: int  # each level doubles the voxel size
    x: int
    y: int


class ChunkKey(NamedTuple):
    level: int
    x: int
    y: int
    z: int


class Chunk(NamedTuple):
    surface: Surface
    depth: np.ndarray
    paint: np.ndarray | None

    def equals(self, other: "Chunk") -> bool:
        mine, theirs = ((*chunk.surface, chunk.paint) for chunk in (self, other))
        return all(np.array_equal(a, b) for a, b in zip(mine, theirs, strict=True))  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class Column:
    key: ColumnKey
    chunks: dict[ChunkKey, Chunk]  # only those that the surface passes through
    mesh: Mesh  # all of them, lit


class Damage(NamedTuple):
    """What an edit has outdated."""

    reshaped: dict[ColumnKey, set[int]]  # the z of the chunks to mesh again
    relit: set[ColumnKey]  # includes the reshaped


class Pipeline:
    """Makes the columns of one field."""

    def __init__(self, field: Field, voxel_size: float) -> None:
        self.field, self.voxel_size = field, voxel_size
        self._lattices: dict[float, NodeLattice] = {}

    def voxel(self, level: int) -> float:
        return self.voxel_size * 2**level

    def width(self, level: int = 0) -> float:
        return CHUNK * self.voxel(level)

    def _lattice(self, level: int) -> NodeLattice:
        spacing = node_spacing(self.voxel(level))
        return self._lattices.get(spacing) or self._lattices.setdefault(
            spacing, NodeLattice(self.field, spacing)
        )

    def covering(self, low: Sequence[float], high: Sequence[float], level: int = 0) -> list[range]:
        """Along each axis, the chunks whose faces together cover a box."""
        voxel, width = self.voxel(level), self.width(level)
        # A chunk's faces end within the voxel before its upper edge.
        return [
            range(math.floor(a / width), math.ceil((b + voxel) / width))
            for a, b in zip(low, high, strict=True)
        ]

    def column(self, key: ColumnKey, heights: range | None = None) -> Column:
        """All chunks of a column, or those whose z is in `heights`."""
        return self._lit(key, self._meshed(key, heights))

    def repaired(self, column: Column, reshaped: Collection[int]) -> Column:
        """A column relit, with the chunks at `reshaped` meshed again; the same one if nothing differs."""
        old = column.chunks
        chunks = {key: chunk for key, chunk in old.items() if key.z not in reshaped}
        chunks |= self._meshed(column.key, reshaped) if reshaped else {}
        repaired = self._lit(column.key, chunks)
        same_light = chunks.keys() == old.keys() and np.array_equal(repaired.mesh.sky, column.mesh.sky)
        same = same_light and all(
            chunk is old[key] or chunk.equals(old[key]) for key, chunk in chunks.items()
        )
        return column if same else repaired

    def _tiles(self, keys: Iterable[ColumnKey]) -> set[tuple[NodeLattice, tuple[int, int]]]:
        tiles: set[tuple[NodeLattice, tuple[int, int]]] = set()
        for key in keys:
            lattice = self._lattice(key.level)
            low, high = self._bounds(key, 0, 0, light_margin(lattice.spacing, self.voxel(key.level)))
            tiles.update((lattice, place) for place in lattice.tiles_for(low, high))
        return tiles

    def prepare(self, keys: Iterable[ColumnKey]) -> None:
        """Sample the light nodes of many columns first, so that no two threads sample the same ones."""
        workers.run(lambda job: job[0].tile(job[1]), list(self._tiles(keys)))

    def _bounds(self, key: ColumnKey, bottom: float, top: float, margin: float = 0) -> tuple[tuple, tuple]:
        voxel, width = self.voxel(key.level), self.width(key.level)
        low = (key.x * width - voxel - margin, key.y * width - voxel - margin, bottom)
        return low, ((key.x + 1) * width + margin, (key.y + 1) * width + margin, top)

    def _meshed(self, key: ColumnKey, heights: Collection[int] | None) -> dict[ChunkKey, Chunk]:
        voxel, width = self.voxel(key.level), self.width(key.level)
        steps = np.arange(-1, SAMPLES - 1)
        patch = Patch(
            self.field, (key.x * CHUNK + steps) * voxel, (key.y * CHUNK + steps) * voxel, MESH_LIMIT * voxel
        )
        near_surface = {
            z
            for low, high in patch.spans
            for z in range(math.floor((low - voxel) / width), math.floor((high + voxel) / width) + 1)
        }
        chunks = {}
        for z in near_surface:
            if heights is None or z in heights:
                surface = surface_nets(patch.sample((z * CHUNK + steps) * voxel))
                if len(surface.triangles):
                    corner = key.x * CHUNK, key.y * CHUNK, z * CHUNK
                    depth = patch.depth(corner, voxel, surface.positions)
                    paint = None
                    if patch.is_painted:
                        paint = paint_at(self.field.sculpt, (surface.positions + np.array(corner)) * voxel)
                    chunks[ChunkKey(*key, z)] = Chunk(surface, depth, paint)
        return chunks

    def _lit(self, key: ColumnKey, chunks: dict[ChunkKey, Chunk]) -> Column:
        voxel = self.voxel(key.level)
        ordered = sorted(chunks)
        count = sum(len(chunk.depth) for chunk in chunks.values())
        positions, normals = np.empty((2, count, 3), np.float32)
        sky, depth = np.empty((2, count), np.float32)
        triangles = np.empty((sum(len(chunk.surface.triangles) for chunk in chunks.values()), 3), np.int32)
        painted = any(chunk.paint is not None for chunk in chunks.values())
        paint = np.zeros((count, len(MATERIALS)), np.float32) if painted else None
        vertex = triangle = 0
        for chunk_key in ordered:
            surface, chunk_depth, chunk_paint = chunks[chunk_key]
            rows = slice(vertex, vertex + len(chunk_depth))
            positions[rows], normals[rows], depth[rows] = surface.positions, surface.normals, chunk_depth
            if paint is not None and chunk_paint is not None:
                paint[rows] = chunk_paint
            positions[rows, 2] += chunk_key.z * CHUNK
            np.add(surface.triangles, vertex, out=triangles[triangle : triangle + len(surface.triangles)])
            vertex, triangle = rows.stop, triangle + len(surface.triangles)
        if count:
            vertices = Vertices((key.x * CHUNK, key.y * CHUNK, 0), voxel, positions, normals, depth)
            bottom, top = float(positions[:, 2].min()) * voxel, float(positions[:, 2].max()) * voxel
            sky[:] = sky_light(self._lattice(key.level), vertices, *self._bounds(key, bottom, top))
            positions *= voxel
        origin = (key.x * self.width(key.level), key.y * self.width(key.level), 0.0)
        return Column(key, chunks, Mesh(origin, positions, normals, triangles, sky, depth, paint))

    def damage(self, boxes: Sequence[Box], keys: Sequence[ColumnKey]) -> Damage:
        """What changes to the field within `boxes` do to some columns of one level."""
        if not boxes or not keys:
            return Damage({}, set())
        voxel, width, lattice = (
            self.voxel(keys[0].level),
            self.width(keys[0].level),
            self._lattice(keys[0].level),
        )
        light_reach = light_margin(lattice.spacing, voxel) + lattice.max_steps * lattice.spacing + voxel
        corners, (lows, highs) = np.array(keys)[:, None, 1:] * width, np.array(boxes).transpose(1, 0, 2)
        gaps = np.maximum(lows[:, :2] - (corners + width), corners - voxel - highs[:, :2]).max(axis=2)
        bottoms = np.ceil(lows[:, 2].clip(-1e4, 1e4) / width - 1.001).astype(int)
        tops = np.floor((highs[:, 2].clip(-1e4, 1e4) + 1.001 * voxel) / width).astype(int)
        damage = Damage({}, {keys[row] for row in np.flatnonzero(gaps.min(axis=1) <= light_reach).tolist()})
        for row, box in np.argwhere(gaps <= voxel / 100).tolist():
            damage.reshaped.setdefault(keys[row], set()).update(range(bottoms[box], tops[box] + 1))
        return damage

    def inherit(self, older: "Pipeline", boxes: Sequence[Box]) -> None:
        """Take over the light nodes of a pipeline whose field differs only within `boxes`."""
        lows, highs = np.array(boxes).reshape(-1, 2, 3)[..., :2].transpose(1, 0, 2)
        for spacing, old in older._lattices.items():
            corners = np.array(list(old.tiles)).reshape(-1, 1, 2) * TILE * spacing
            changed = ((corners < highs) & (corners + TILE * spacing > lows)).all(axis=2).any(axis=1)
            lattice = self._lattices[spacing] = NodeLattice(self.field, spacing)
            lattice.tiles = dict(compress(old.tiles.items(), ~changed))

    def forget_all_but(self, keys: Iterable[ColumnKey]) -> None:
        """Free the light nodes that none of these columns needs."""
        needed = self._tiles(keys)
        for lattice in self._lattices.values():
            lattice.tiles = {
                place: tile for place, tile in lattice.tiles.items() if (lattice, place) in needed
            }
