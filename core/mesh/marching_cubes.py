"""Marching cubes.

Method: each edge that the surface crosses gets a vertex at the crossing, and each cell the triangles that
`cube.py` derives for its case. Normals are central differences.

Padding and seams are those of `grid.py`. A chunk owns cells 0..31, and the normals need samples -1..33.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ..basics.jit import helper, inline, kernel
from ..basics.scalars import ONE, ZERO, Real, f32, i64, lerp
from .cube import CORNER_COUNT, EDGE_START, TRIANGLES
from .grid import CHUNK, OWNED, SAMPLES, ChunkMesh, Index, case_of, corner_of, moved, snapped, value_at


@inline
def _crossed_cells(rock: np.ndarray, y: int, z: int) -> int:
    some = rock[z, y] | rock[z, y + 1] | rock[z + 1, y] | rock[z + 1, y + 1]
    every = rock[z, y] & rock[z, y + 1] & rock[z + 1, y] & rock[z + 1, y + 1]
    return (some | some >> 1) & ~(every & every >> 1) & OWNED


@helper
def _triangle_corners(rock: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each triangle's vertices, and each vertex's edge, as in `grid.listed`."""
    count = 0
    for z in range(1, CHUNK + 1):
        for y in range(1, CHUNK + 1):
            bits = _crossed_cells(rock, y, z)
            while bits:
                count += CORNER_COUNT[case_of(rock, (trailing_zeros(bits), y, z))]
                bits &= bits - 1
    corners, edges = np.empty(count, np.int32), np.empty((count, 4), np.int8)
    vertex_of = np.zeros((SAMPLES, SAMPLES, SAMPLES, 3), np.int32)  # counted from 1
    filled = made = 0
    for z in range(1, CHUNK + 1):
        for y in range(1, CHUNK + 1):
            bits = _crossed_cells(rock, y, z)
            while bits:
                cell = trailing_zeros(bits), y, z
                bits &= bits - 1
                case = case_of(rock, cell)
                for at in range(CORNER_COUNT[case]):
                    edge = TRIANGLES[case, at]
                    (i, j, k), axis = corner_of(cell, i64(EDGE_START[edge])), edge // 4
                    if not vertex_of[k, j, i, axis]:
                        edges[made, 0], edges[made, 1], edges[made, 2], edges[made, 3] = i, j, k, axis
                        made += 1
                        vertex_of[k, j, i, axis] = made
                    corners[filled] = vertex_of[k, j, i, axis] - 1
                    filled += 1
    return corners.reshape(-1, 3), edges[:made]


@inline
def _fall(samples: np.ndarray, at: Index, axis: int) -> Real:
    return value_at(samples, moved(at, axis, -1)) - value_at(samples, moved(at, axis, 1))


@kernel
def marching_cubes(samples: np.ndarray, rock: np.ndarray) -> ChunkMesh:
    """Mesh one chunk from its 35 x 35 x 35 float32 samples and their `rock_rows`."""
    triangles, edges = _triangle_corners(rock)
    positions, normals = np.empty((len(edges), 3), f32), np.empty((len(edges), 3), f32)
    homes = np.empty(len(edges), np.uint8)
    for i in range(len(edges)):
        start, along = (i64(edges[i, 0]), i64(edges[i, 1]), i64(edges[i, 2])), i64(edges[i, 3])
        end = moved(start, along, 1)
        a, b = value_at(samples, start), value_at(samples, end)
        share, homes[i] = snapped(a / (a - b)), (a > ZERO) << along
        for axis in range(3):
            positions[i, axis] = f32(start[axis] - 1) + (share if axis == along else ZERO)
            normals[i, axis] = lerp(_fall(samples, start, axis), _fall(samples, end, axis), share)
        # A central difference sees through a thin wall.
        if normals[i, along] * np.sign(a - b) < f32(1e-15):
            normals[i, along] = a - b + np.sign(a - b) * f32(1e-15)
        per_length = ONE / np.sqrt(normals[i, 0] ** 2 + normals[i, 1] ** 2 + normals[i, 2] ** 2)
        for axis in range(3):
            normals[i, axis] *= per_length
    return ChunkMesh(positions, normals, triangles, homes)
