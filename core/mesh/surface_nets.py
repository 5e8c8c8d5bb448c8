"""Surface nets.

Method: a cell that the surface crosses gets one vertex, at the mean of the crossings on its edges.
Each crossed edge joins the four cells round it with a quad, split along its shorter diagonal.
Where that would pinch the surface, `tangles.py` mends it.

Padding and seams are those of `grid.py`. A chunk owns the edges that start at samples 0..31,
so it has cells -1..31.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ..basics.jit import count_bits, helper, inline, kernel
from ..basics.scalars import ONE, ZERO, Real, f32, lerp
from .cube import TANGLED
from .grid import CHUNK, SAMPLES, ChunkMesh, case_of, crossed_edges, snapped
from .tangles import untangled


def surface_nets(samples: np.ndarray, rock: np.ndarray) -> ChunkMesh:
    """Mesh one chunk from its 34 x 34 x 34 float32 samples and their `rock_rows`."""
    parts, tangled, any_tangled = _one_vertex_a_cell(samples, rock)
    surface = ChunkMesh(*parts)
    return untangled(surface, tangled, samples, rock) if any_tangled else surface


@inline
def _cells_in_row(edges: np.ndarray, z: int, y: int) -> int:
    """The cells that touch an owned, crossed edge. No other cell's vertex would be used."""
    along_x = edges[0, z, y] | edges[0, z, y + 1] | edges[0, z + 1, y] | edges[0, z + 1, y + 1]
    others = edges[1, z, y] | edges[1, z + 1, y] | edges[2, z, y] | edges[2, z, y + 1]
    return along_x | others | others >> 1


@inline
def _crossing(a: Real, b: Real) -> tuple[Real, Real]:
    """1 and how far along, if the surface crosses the edge from a to b; else two zeros."""
    along = a / (a - b)
    crossed = (a > ZERO) != (b > ZERO)
    return (ONE if crossed else ZERO), (along if crossed else ZERO)


@inline
def _parallel_crossings(starts: tuple, ends: tuple) -> tuple[Real, Real, Real, Real]:
    """Over a cell's four edges along one axis: the count, and position sums along it and the two others."""
    (n0, t0), (n1, t1) = _crossing(starts[0], ends[0]), _crossing(starts[1], ends[1])
    (n2, t2), (n3, t3) = _crossing(starts[2], ends[2]), _crossing(starts[3], ends[3])
    return n0 + n1 + n2 + n3, t0 + t1 + t2 + t3, n1 + n3, n2 + n3


@inline
def _fall(starts: tuple, ends: tuple, u: Real, v: Real) -> Real:
    """How fast the interpolated density falls along those four edges."""
    near = lerp(starts[0] - ends[0], starts[1] - ends[1], u)
    return lerp(near, lerp(starts[2] - ends[2], starts[3] - ends[3], u), v)


@helper
def _place_vertices(corners: np.ndarray, positions: np.ndarray, normals: np.ndarray) -> None:
    """`corners` has a row for each corner of a cell, x fastest. `positions` holds the cells on entry."""
    for i in range(corners.shape[1]):
        c000, c100, c010, c110 = corners[0, i], corners[1, i], corners[2, i], corners[3, i]
        c001, c101, c011, c111 = corners[4, i], corners[5, i], corners[6, i], corners[7, i]
        west, east = (c000, c010, c001, c011), (c100, c110, c101, c111)
        south, north = (c000, c100, c001, c101), (c010, c110, c011, c111)
        bottom, top = (c000, c100, c010, c110), (c001, c101, c011, c111)
        on_x, xx, xy, xz = _parallel_crossings(west, east)
        on_y, yy, yx, yz = _parallel_crossings(south, north)
        on_z, zz, zx, zy = _parallel_crossings(bottom, top)
        share = ONE / (on_x + on_y + on_z)
        x, y, z = (
            snapped((xx + yx + zx) * share),
            snapped((xy + yy + zy) * share),
            snapped((xz + yz + zz) * share),
        )
        nx, ny = _fall(west, east, y, z), _fall(south, north, x, z)
        nz = _fall(bottom, top, x, y) + f32(1e-15)  # up, where a saddle has no slope at all
        per_length = ONE / np.sqrt(nx * nx + ny * ny + nz * nz)
        at = 3 * i
        positions[at], positions[at + 1], positions[at + 2] = (
            positions[at] + x,
            positions[at + 1] + y,
            positions[at + 2] + z,
        )
        normals[at], normals[at + 1], normals[at + 2] = nx * per_length, ny * per_length, nz * per_length


@helper
def _gather_cells(
    samples: np.ndarray, rock: np.ndarray, edges: np.ndarray, vertex_of: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The samples, position and case of each cell that needs a vertex."""
    count = 0
    for z in range(SAMPLES - 1):
        for y in range(SAMPLES - 1):
            count += count_bits(_cells_in_row(edges, z, y))
    corners, cells, cases = np.empty((8, count), f32), np.empty((count, 3), f32), np.empty(count, np.uint8)
    flat, vertex = samples.reshape(-1), np.uint64(0)
    for z in range(SAMPLES - 1):
        for y in range(SAMPLES - 1):
            bits = _cells_in_row(edges, z, y)
            while bits:
                x = trailing_zeros(bits)
                bits &= bits - 1
                at = (z * SAMPLES + y) * SAMPLES + x
                for corner in range(8):
                    step = (corner & 1) + (corner >> 1 & 1) * SAMPLES + (corner >> 2) * SAMPLES**2
                    corners[corner, vertex] = flat[np.uint64(at + step)]
                cells[vertex, 0], cells[vertex, 1], cells[vertex, 2] = x - 1, y - 1, z - 1
                vertex_of[np.uint64(at)], cases[vertex] = vertex, case_of(rock, (x, y, z))
                vertex += np.uint64(1)
    return corners, cells, cases


@inline
def _squared_distance(positions: np.ndarray, a: int, b: int) -> Real:
    dx, dy, dz = (
        positions[a, 0] - positions[b, 0],
        positions[a, 1] - positions[b, 1],
        positions[a, 2] - positions[b, 2],
    )
    return dx * dx + dy * dy + dz * dz


@helper
def _join_cells(
    rock: np.ndarray, edges: np.ndarray, vertex_of: np.ndarray, positions: np.ndarray
) -> np.ndarray:
    count = 0
    for bits in edges.reshape(-1):
        count += count_bits(bits)
    quads, quad = np.empty((count, 6), np.int32), np.uint64(0)
    steps = (1, SAMPLES, SAMPLES**2)
    for axis in range(3):
        first, second = steps[(axis + 1) % 3], steps[(axis + 2) % 3]
        for z in range(1, CHUNK + 1):
            for y in range(1, CHUNK + 1):
                bits = edges[axis, z, y]
                while bits:
                    x = trailing_zeros(bits)
                    bits &= bits - 1
                    at = (z * SAMPLES + y) * SAMPLES + x
                    left, right = (second, first) if rock[z, y] >> x & 1 else (first, second)
                    a, b = vertex_of[np.uint64(at - first - second)], vertex_of[np.uint64(at - left)]
                    c, d = vertex_of[np.uint64(at)], vertex_of[np.uint64(at - right)]
                    if _squared_distance(positions, a, c) > _squared_distance(positions, b, d):
                        a, b, c, d = b, c, d, a
                    quads[quad, 0], quads[quad, 1], quads[quad, 2] = a, b, c
                    quads[quad, 3], quads[quad, 4], quads[quad, 5] = a, c, d
                    quad += np.uint64(1)
    return quads.reshape(2 * count, 3)


@kernel
def _one_vertex_a_cell(samples: np.ndarray, rock: np.ndarray) -> tuple[tuple, np.ndarray, bool]:
    """A `ChunkMesh` as a plain tuple, which is quicker to return; the tangled cells; and whether any is."""
    edges = crossed_edges(rock)
    vertex_of = np.empty(SAMPLES**3, np.uint16)
    corners, positions, homes = _gather_cells(samples, rock, edges, vertex_of)
    tangled, any_tangled = np.empty(len(homes), np.bool_), False
    for i, case in enumerate(homes):
        tangled[i], homes[i] = TANGLED[case], trailing_zeros(~case)
        any_tangled |= tangled[i]
    normals = np.empty_like(positions)
    _place_vertices(corners, positions.reshape(-1), normals.reshape(-1))  # flat, or it would not vectorise
    return (
        (positions, normals, _join_cells(rock, edges, vertex_of, positions), homes),
        tangled,
        any_tangled,
    )
