"""Meshes smooth ground by surface nets.

Method: a cell that the surface crosses gets one vertex, at the mean of the crossings on its edges.
Each crossed edge joins the four cells round it with a quad, split along its shorter diagonal.
Where that would pinch the surface, `tangles.py` mends it.

Padding and seams are those of `grid.py`. A chunk owns the edges that start at samples 0..31,
so it has cells -1..31.
"""

import numpy as np

from ..basics.jit import count_bits, helper, inline, trailing_zeros
from ..basics.scalars import ONE, ZERO, Real, f32, lerp
from .cube import TANGLED
from .grid import CHUNK, SAMPLES, TINY_SLOPE, ChunkMesh, case_of, crossed_edges, list_edges, snapped
from .tangles import untangled


@inline
def _cells_in_row(edges: np.ndarray, z: int, y: int) -> int:
    """Return a bit for each cell in a row that touches one of the chunk's `crossed_edges`.

    No other cell's vertex would be used.
    """
    along_x = edges[0, z, y] | edges[0, z, y + 1] | edges[0, z + 1, y] | edges[0, z + 1, y + 1]
    others = edges[1, z, y] | edges[1, z + 1, y] | edges[2, z, y] | edges[2, z, y + 1]
    # An edge along y or z also touches the cell before it in x.
    return along_x | others | others >> 1


@inline
def _crossing(a: Real, b: Real) -> tuple[Real, Real]:
    """Return 1 and how far along it is if the surface crosses the edge from density a to b, or else 0, 0."""
    along = a / (a - b)
    crossed = (a > ZERO) != (b > ZERO)
    return (ONE if crossed else ZERO), (along if crossed else ZERO)


@inline
def _sum_crossings(starts: tuple, ends: tuple) -> tuple[Real, Real, Real, Real]:
    """Return the number of crossings on a cell's four edges along one axis, and their summed coordinates.

    The sum along that axis comes first, and then those along the two other axes, u and v.
    `starts` and `ends` are the edges' densities, with u fastest.
    """
    count0, along0 = _crossing(starts[0], ends[0])
    count1, along1 = _crossing(starts[1], ends[1])
    count2, along2 = _crossing(starts[2], ends[2])
    count3, along3 = _crossing(starts[3], ends[3])
    count = count0 + count1 + count2 + count3
    sum_along = along0 + along1 + along2 + along3
    sum_u = count1 + count3  # these two edges lie at u = 1, and the others at 0
    sum_v = count2 + count3
    return count, sum_along, sum_u, sum_v


@inline
def _fall(starts: tuple, ends: tuple, u: Real, v: Real) -> Real:
    """Return how fast the density falls along a cell's four parallel edges, interpolated at u and v."""
    near = lerp(starts[0] - ends[0], starts[1] - ends[1], u)
    far = lerp(starts[2] - ends[2], starts[3] - ends[3], u)
    return lerp(near, far, v)


@helper
def _place_vertices(corners: np.ndarray, positions: np.ndarray, normals: np.ndarray) -> None:
    """Move each position from its cell's low corner to the mean of its crossings, and fill in its normal.

    `corners` holds densities, as [corner, cell]. `positions` and `normals` are flat: three values a cell.
    """
    for i in range(corners.shape[1]):
        # The digits are the corner's x, y and z.
        c000, c100, c010, c110 = corners[0, i], corners[1, i], corners[2, i], corners[3, i]
        c001, c101, c011, c111 = corners[4, i], corners[5, i], corners[6, i], corners[7, i]
        west, east = (c000, c010, c001, c011), (c100, c110, c101, c111)
        south, north = (c000, c100, c001, c101), (c010, c110, c011, c111)
        bottom, top = (c000, c100, c010, c110), (c001, c101, c011, c111)

        # `xy` is the summed y of the crossings on the edges along x, and so on.
        count_x, xx, xy, xz = _sum_crossings(west, east)
        count_y, yy, yx, yz = _sum_crossings(south, north)
        count_z, zz, zx, zy = _sum_crossings(bottom, top)
        share = ONE / (count_x + count_y + count_z)
        x = snapped((xx + yx + zx) * share)
        y = snapped((xy + yy + zy) * share)
        z = snapped((xz + yz + zz) * share)

        nx = _fall(west, east, y, z)
        ny = _fall(south, north, x, z)
        nz = _fall(bottom, top, x, y) + f32(TINY_SLOPE)  # up, where a saddle has no slope at all
        per_length = ONE / np.sqrt(nx * nx + ny * ny + nz * nz)

        at = 3 * i
        position = positions[at] + x, positions[at + 1] + y, positions[at + 2] + z
        positions[at], positions[at + 1], positions[at + 2] = position
        normals[at], normals[at + 1], normals[at + 2] = nx * per_length, ny * per_length, nz * per_length


@helper
def _gather_cells(
    samples: np.ndarray, rock: np.ndarray, edges: np.ndarray, vertex_of: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the corners' densities, the position and the case of each cell that needs a vertex.

    The number of each one's vertex goes into `vertex_of`, at the cell's flat index.
    """
    count = 0
    for z in range(SAMPLES - 1):
        for y in range(SAMPLES - 1):
            count += count_bits(_cells_in_row(edges, z, y))

    corners = np.empty((8, count), f32)
    cells = np.empty((count, 3), f32)
    cases = np.empty(count, np.uint8)
    flat = samples.reshape(-1)
    vertex = np.uint64(0)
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
                cases[vertex] = case_of(rock, (x, y, z))
                vertex_of[np.uint64(at)] = vertex
                vertex += np.uint64(1)
    return corners, cells, cases


@inline
def _squared_distance(positions: np.ndarray, a: int, b: int) -> Real:
    dx = positions[a, 0] - positions[b, 0]
    dy = positions[a, 1] - positions[b, 1]
    dz = positions[a, 2] - positions[b, 2]
    return dx * dx + dy * dy + dz * dz


@helper
def _join_cells(
    rock: np.ndarray, edges: np.ndarray, vertex_of: np.ndarray, positions: np.ndarray
) -> np.ndarray:
    """Return two triangles for each of the `crossed_edges`, in the order of `list_edges`."""
    count = 0
    for bits in edges.reshape(-1):
        count += count_bits(bits)
    quads = np.empty((count, 6), np.int32)
    quad = np.uint64(0)
    strides = (1, SAMPLES, SAMPLES**2)  # of a flat index, along each axis
    for axis in range(3):
        stride_u, stride_v = strides[(axis + 1) % 3], strides[(axis + 2) % 3]
        for z in range(1, CHUNK + 1):
            for y in range(1, CHUNK + 1):
                bits = edges[axis, z, y]
                while bits:
                    x = trailing_zeros(bits)
                    bits &= bits - 1
                    at = (z * SAMPLES + y) * SAMPLES + x
                    # The quad faces the air, so its winding depends on which end of the edge is rock.
                    from_rock = rock[z, y] >> x & 1
                    left, right = (stride_v, stride_u) if from_rock else (stride_u, stride_v)
                    a = vertex_of[np.uint64(at - stride_u - stride_v)]
                    b = vertex_of[np.uint64(at - left)]
                    c = vertex_of[np.uint64(at)]
                    d = vertex_of[np.uint64(at - right)]
                    if _squared_distance(positions, a, c) > _squared_distance(positions, b, d):
                        a, b, c, d = b, c, d, a
                    quads[quad, 0], quads[quad, 1], quads[quad, 2] = a, b, c
                    quads[quad, 3], quads[quad, 4], quads[quad, 5] = a, c, d
                    quad += np.uint64(1)
    return quads.reshape(2 * count, 3)


@helper
def surface_nets(samples: np.ndarray, rock: np.ndarray, owned: np.ndarray) -> ChunkMesh:
    """Mesh one chunk from its 34 x 34 x 34 samples."""
    edges = crossed_edges(rock, owned)
    vertex_of = np.empty(SAMPLES**3, np.uint16)
    corners, positions, cases = _gather_cells(samples, rock, edges, vertex_of)
    air_corners = cases  # each case is overwritten once it is read, which saves an array
    tangled = np.empty(len(cases), np.bool_)
    any_tangled = False
    for i, case in enumerate(cases):
        tangled[i] = TANGLED[case]
        air_corners[i] = trailing_zeros(~case)  # the first corner in air
        any_tangled |= tangled[i]
    normals = np.empty_like(positions)
    _place_vertices(corners, positions.reshape(-1), normals.reshape(-1))  # flat, or it would not vectorise
    triangles = _join_cells(rock, edges, vertex_of, positions)
    nets = ChunkMesh(positions, normals, triangles, air_corners)
    return untangled(nets, tangled, samples, rock, list_edges(edges)) if any_tangled else nets
