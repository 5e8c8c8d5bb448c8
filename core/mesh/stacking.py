"""The chunks of a column, one after another in the same arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..basics.jit import inline, kernel, quick_kernel
from ..basics.scalars import f32
from .grid import ChunkMesh

Attributes = dict[str, np.ndarray]


class Stacked(NamedTuple):
    """The meshes and attributes of a column's chunks, joined."""

    positions: np.ndarray  # as in `ChunkMesh`, but from height 0
    normals: np.ndarray
    triangles: np.ndarray
    air_corners: np.ndarray
    attributes: Attributes


def stack_chunks(parts: Sequence[tuple[ChunkMesh, Attributes, int]]) -> Stacked:
    """Join chunks, each given with the number that its triangles have for its first vertex.

    Kernels do the copying, since with numpy threads would wait.
    """
    vertex_count = sum(len(surface.positions) for surface, _, _ in parts)
    face_count = sum(len(surface.triangles) for surface, _, _ in parts)
    whole = ChunkMesh(
        np.empty((vertex_count, 3), f32),
        np.empty((vertex_count, 3), f32),
        np.empty((face_count, 3), np.int32),
        np.empty(vertex_count, np.uint8),
    )
    # Light reads the depth, even of a column without chunks.
    attributes = {"depth": np.zeros(vertex_count, f32)}
    first_vertex = first_face = 0
    for surface, own_attributes, own_first in parts:
        _put_surface(tuple(surface), own_first, tuple(whole), first_vertex, first_face)
        for name, values in own_attributes.items():
            if name not in attributes:
                attributes[name] = np.zeros((vertex_count, *values.shape[1:]), f32)
            _put_rows(values, attributes[name], first_vertex)
        first_vertex += len(surface.positions)
        first_face += len(surface.triangles)
    return Stacked(*whole, attributes)


@quick_kernel
def lift(positions: np.ndarray, rise: int) -> None:
    """Raise positions by some voxels, in place."""
    for i in range(len(positions)):
        positions[i, 2] += f32(rise)


@inline
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    """Copy all of `source` to the start of `target`."""
    for i in range(source.size):
        target.flat[i] = source.flat[i]


@quick_kernel
def _put_rows(source: np.ndarray, target: np.ndarray, first_row: int) -> None:
    """Copy all rows of `source` into `target`, from one of its rows on."""
    _copy(source, target[first_row:])


@quick_kernel
def _put_surface(part: tuple, own_first: int, whole: tuple, first_vertex: int, first_face: int) -> None:
    """Copy the arrays of one `ChunkMesh` into a larger one. Its corners count from `own_first`."""
    positions, normals, triangles, air_corners = part
    all_positions, all_normals, all_triangles, all_air_corners = whole
    _copy(positions, all_positions[first_vertex:])
    _copy(normals, all_normals[first_vertex:])
    _copy(air_corners, all_air_corners[first_vertex:])
    renumbered = all_triangles[first_face:]
    for i in range(triangles.size):
        renumbered.flat[i] = triangles.flat[i] + (first_vertex - own_first)


@kernel
def _triangles_above(positions: np.ndarray, triangles: np.ndarray, floor: float) -> tuple:
    """Return the triangles with a corner over the height `floor`, as part of a smaller mesh.

    The results are their rows, the rows of their vertices, and their corners as indices into those vertices.
    """
    is_used = np.zeros(len(positions), np.bool_)
    kept = np.empty(len(triangles), np.int64)
    count = 0
    for i in range(len(triangles)):
        a, b, c = np.uint64(triangles[i, 0]), np.uint64(triangles[i, 1]), np.uint64(triangles[i, 2])
        if max(positions[a, 2], positions[b, 2], positions[c, 2]) > floor:
            is_used[a] = is_used[b] = is_used[c] = True
            kept[count] = i
            count += 1
    vertices = np.empty(len(positions), np.int64)
    new_index = np.empty(len(positions), np.int32)
    vertex_count = 0
    for i in range(len(positions)):
        vertices[vertex_count] = i
        new_index[i] = vertex_count
        vertex_count += is_used[i]  # otherwise the next overwrites it
    corners = np.empty((count, 3), np.int32)
    for i in range(count):
        for corner in range(3):
            corners[i, corner] = new_index[np.uint64(triangles[kept[i], corner])]
    return kept[:count], vertices[:vertex_count], corners


def part_above(surface: ChunkMesh, floor: float) -> tuple[ChunkMesh, np.ndarray]:
    """Return the triangles of a mesh with a corner over the height `floor`, and the rows that they had."""
    rows, vertices, triangles = _triangles_above(surface.positions, surface.triangles, floor)
    if len(vertices) == len(surface.positions) and len(rows) == len(surface.triangles):
        return surface, rows
    positions, normals = surface.positions.take(vertices, axis=0), surface.normals.take(vertices, axis=0)
    return ChunkMesh(positions, normals, triangles, surface.air_corners.take(vertices)), rows
