"""The chunks of a column, one after another in the same arrays."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..basics.jit import inline, quick_kernel
from ..basics.scalars import f32
from .grid import CHUNK, ChunkMesh

Attributes = dict[str, np.ndarray]


class Stacked(NamedTuple):
    """The meshes and attributes of a column's chunks, joined."""

    positions: np.ndarray  # as in `ChunkMesh`, but from height 0
    normals: np.ndarray
    triangles: np.ndarray
    air_corners: np.ndarray
    attributes: Attributes


def stack_chunks(by_height: Mapping[int, tuple[ChunkMesh, Attributes]]) -> Stacked:
    """Join chunks, given by their z. Kernels do the copying, since with numpy threads would wait."""
    vertex_count = sum(len(surface.positions) for surface, _ in by_height.values())
    face_count = sum(len(surface.triangles) for surface, _ in by_height.values())
    whole = ChunkMesh(
        np.empty((vertex_count, 3), f32),
        np.empty((vertex_count, 3), f32),
        np.empty((face_count, 3), np.int32),
        np.empty(vertex_count, np.uint8),
    )
    # Light reads the depth, even of a column without chunks.
    attributes = {"depth": np.zeros(vertex_count, f32)}
    first_vertex = first_face = 0
    for z, (surface, own_attributes) in by_height.items():
        _put_surface(tuple(surface), z * CHUNK, tuple(whole), first_vertex, first_face)
        for name, values in own_attributes.items():
            if name not in attributes:
                attributes[name] = np.zeros((vertex_count, *values.shape[1:]), f32)
            _put_rows(values, attributes[name], first_vertex)
        first_vertex += len(surface.positions)
        first_face += len(surface.triangles)
    return Stacked(*whole, attributes)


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
def _put_surface(part: tuple, rise: int, whole: tuple, first_vertex: int, first_face: int) -> None:
    """Copy the arrays of one `ChunkMesh` into those of a larger one, and lift it by `rise` voxels."""
    positions, normals, triangles, air_corners = part
    all_positions, all_normals, all_triangles, all_air_corners = whole
    lifted = all_positions[first_vertex:]
    _copy(positions, lifted)
    for i in range(len(positions)):
        lifted[i, 2] += f32(rise)
    _copy(normals, all_normals[first_vertex:])
    _copy(air_corners, all_air_corners[first_vertex:])
    renumbered = all_triangles[first_face:]
    for i in range(triangles.size):
        renumbered.flat[i] = triangles.flat[i] + first_vertex
