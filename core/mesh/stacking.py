"""Meshes all chunks of a column in one call, one after another in the same arrays.

A column's samples are one tall grid. Each chunk is a slice of it, and shares its padding with the next.
"""

import numpy as np

from ..basics.jit import helper, inline, kernel
from ..basics.scalars import f32
from ..basics.signs import rock_rows
from .blocks import blocks
from .grid import CHUNK, ChunkMesh
from .marching_cubes import marching_cubes
from .styles import STYLES, Style
from .surface_nets import surface_nets

_SMOOTH, _MARCHING_CUBES, _BLOCKS, _SLOPES = range(4)  # the styles' places in `STYLES`
_STYLE_NUMBERS = {style: number for number, style in enumerate(STYLES.values())}


def mesh_column(
    samples: np.ndarray, rock: np.ndarray, owned: np.ndarray, heights: list[int], style: Style
) -> tuple[ChunkMesh, np.ndarray]:
    """Return the mesh of some chunks, with its positions from height 0, and each triangle's block, if any.

    `heights` are the chunks' z, rising. The grid starts with the first of them. A block is a flat index
    into that grid.
    """
    *parts, owners = _mesh_column(samples, rock, owned, np.array(heights, np.int64), _STYLE_NUMBERS[style])
    surface = ChunkMesh(*parts)
    return without_unused_vertices(surface) if style.sloped else surface, owners


def mesh_chunk(samples: np.ndarray, style: Style) -> ChunkMesh:
    """Return the mesh of one chunk, from all of its samples."""
    owned = np.full(samples.shape[:2], ((1 << CHUNK) - 1) << 1, np.int64)
    surface, _ = mesh_column(samples, rock_rows(samples), owned, [0], style)
    return surface


@inline
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    """Copy all of `source` to the start of `target`."""
    for i in range(source.size):
        target.flat[i] = source.flat[i]


@helper
def _mesh_chunk(
    samples: np.ndarray, rock: np.ndarray, owned: np.ndarray, style: int
) -> tuple[ChunkMesh, np.ndarray]:
    if style >= _BLOCKS:
        return blocks(samples, rock, owned, style == _SLOPES)
    surface = surface_nets(samples, rock, owned) if style == _SMOOTH else marching_cubes(samples, rock, owned)
    return surface, np.empty(0, np.int32)


@kernel
def _mesh_column(
    samples: np.ndarray, rock: np.ndarray, owned: np.ndarray, heights: np.ndarray, style: int
) -> tuple:
    """Return the fields of `mesh_column`'s mesh, and then its blocks."""
    side = samples.shape[1]
    parts = []
    vertex_count = face_count = 0
    for z in heights:
        first = (z - heights[0]) * CHUNK
        end = first + side
        parts.append(_mesh_chunk(samples[first:end], rock[first:end], owned[first:end], style))
        vertex_count += len(parts[-1][0].positions)
        face_count += len(parts[-1][0].triangles)

    positions, normals = np.empty((vertex_count, 3), f32), np.empty((vertex_count, 3), f32)
    air_corners = np.empty(vertex_count, np.uint8)
    triangles = np.empty((face_count, 3), np.int32)
    owners = np.empty(face_count if style >= _BLOCKS else 0, np.int32)
    vertex = face = 0
    for number, z in enumerate(heights):
        surface, own_owners = parts[number]
        _copy(surface.positions, positions[vertex:])
        _copy(surface.normals, normals[vertex:])
        _copy(surface.air_corners, air_corners[vertex:])
        for i in range(len(surface.positions)):
            positions[vertex + i, 2] += f32(z * CHUNK)
        renumbered = triangles[face:]
        for i in range(surface.triangles.size):
            renumbered.flat[i] = surface.triangles.flat[i] + vertex
        for i in range(len(own_owners)):
            owners[face + i] = own_owners[i] + (z - heights[0]) * CHUNK * side * side
        vertex += len(surface.positions)
        face += len(surface.triangles)
    return positions, normals, triangles, air_corners, owners


@kernel
def used_vertices(triangles: np.ndarray, vertex_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows of the vertices that any triangle has, and the triangles as indices into those."""
    corners = triangles.reshape(-1)
    is_used = np.zeros(vertex_count, np.bool_)
    for corner in corners:
        is_used[np.uint64(corner)] = True
    rows = np.empty(vertex_count, np.int64)
    new_index = np.empty(vertex_count, np.int32)
    count = 0
    for i in range(vertex_count):
        rows[count] = i
        new_index[i] = count
        count += is_used[i]  # otherwise the next overwrites it
    renumbered = np.empty(len(corners), np.int32)
    for i, corner in enumerate(corners):
        renumbered[i] = new_index[np.uint64(corner)]
    return rows[:count], renumbered.reshape(-1, 3)


def without_unused_vertices(surface: ChunkMesh) -> ChunkMesh:
    """Return a mesh without the vertices that no triangle has, as a slope's dropped wall leaves."""
    rows, triangles = used_vertices(surface.triangles, len(surface.positions))
    if len(rows) == len(surface.positions):
        return surface
    positions, normals = surface.positions.take(rows, axis=0), surface.normals.take(rows, axis=0)
    return ChunkMesh(positions, normals, triangles, surface.air_corners.take(rows))
