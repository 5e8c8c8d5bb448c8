"""Meshes smooth ground by marching cubes.

Method: each edge that the surface crosses gets a vertex at the crossing, and each cell the triangles that
`cube.py` derives for its case. Normals are central differences.

Padding and seams are those of `grid.py`. A chunk owns cells 0..31, and the normals need samples -1..33.
"""

import numpy as np

from ..basics.jit import helper, inline, trailing_zeros
from ..basics.scalars import ONE, ZERO, Real, f32, i64, lerp
from ..basics.signs import crossed_cells
from .cube import CORNER_COUNT, EDGE_START, TRIANGLES
from .grid import (
    CHUNK,
    EDGE_AXIS,
    SAMPLES,
    TINY_SLOPE,
    ChunkMesh,
    Index,
    case_of,
    corner_of,
    moved,
    snapped,
    value_at,
)


@helper
def _make_triangles(rock: np.ndarray, owned: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the triangles, and the edge that each vertex lies on, as a row like those of `list_edges`."""
    count = 0
    for z in range(1, CHUNK + 1):
        for y in range(1, CHUNK + 1):
            bits = crossed_cells(rock, y, z) & owned[z, y]
            while bits:
                count += CORNER_COUNT[case_of(rock, (trailing_zeros(bits), y, z))]
                bits &= bits - 1

    corners = np.empty(count, np.int32)
    edges = np.empty((count, 4), np.int8)
    # [z, y, x, axis]: the vertex on each edge, numbered from 1 so that 0 means none yet.
    vertex_of = np.zeros((SAMPLES, SAMPLES, SAMPLES, 3), np.int32)
    corner_count = vertex_count = 0
    for z in range(1, CHUNK + 1):
        for y in range(1, CHUNK + 1):
            bits = crossed_cells(rock, y, z) & owned[z, y]
            while bits:
                cell = trailing_zeros(bits), y, z
                bits &= bits - 1
                case = case_of(rock, cell)
                for at in range(CORNER_COUNT[case]):
                    edge = TRIANGLES[case, at]
                    i, j, k = corner_of(cell, i64(EDGE_START[edge]))
                    axis = edge // 4
                    if not vertex_of[k, j, i, axis]:
                        edges[vertex_count, 0], edges[vertex_count, 1], edges[vertex_count, 2] = i, j, k
                        edges[vertex_count, EDGE_AXIS] = axis
                        vertex_count += 1
                        vertex_of[k, j, i, axis] = vertex_count
                    corners[corner_count] = vertex_of[k, j, i, axis] - 1
                    corner_count += 1
    return corners.reshape(-1, 3), edges[:vertex_count]


@inline
def _fall(samples: np.ndarray, at: Index, axis: int) -> Real:
    """Return how much the density falls along an axis, from the sample before `at` to the one after."""
    return value_at(samples, moved(at, axis, -1)) - value_at(samples, moved(at, axis, 1))


@helper
def marching_cubes(samples: np.ndarray, rock: np.ndarray, owned: np.ndarray) -> ChunkMesh:
    """Mesh one chunk from its 35 x 35 x 35 samples."""
    triangles, edges = _make_triangles(rock, owned)
    positions = np.empty((len(edges), 3), f32)
    normals = np.empty((len(edges), 3), f32)
    air_corners = np.empty(len(edges), np.uint8)
    for i in range(len(edges)):
        start = i64(edges[i, 0]), i64(edges[i, 1]), i64(edges[i, 2])
        along = i64(edges[i, EDGE_AXIS])
        end = moved(start, along, 1)
        a, b = value_at(samples, start), value_at(samples, end)
        share = snapped(a / (a - b))
        air_corners[i] = (a > ZERO) << along  # the edge's end if it starts in rock, and otherwise corner 0
        for axis in range(3):
            positions[i, axis] = f32(start[axis] - 1) + (share if axis == along else ZERO)
            normals[i, axis] = lerp(_fall(samples, start, axis), _fall(samples, end, axis), share)
        # A central difference sees through a thin wall, and may point into the rock. The edge itself cannot.
        if normals[i, along] * np.sign(a - b) < f32(TINY_SLOPE):
            normals[i, along] = a - b + np.sign(a - b) * f32(TINY_SLOPE)
        per_length = ONE / np.sqrt(normals[i, 0] ** 2 + normals[i, 1] ** 2 + normals[i, 2] ** 2)
        for axis in range(3):
            normals[i, axis] *= per_length
    return ChunkMesh(positions, normals, triangles, air_corners)
