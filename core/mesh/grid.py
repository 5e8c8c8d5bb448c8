"""What all meshers share: a chunk's grid of samples and the record that comes out.

Padding: a chunk of 32 voxels is given samples -1..32, or a few more, indexed [z, y, x]. Their signs are the
words `rock`, as in `basics/signs.py`. The words `owned` mark the samples whose edges and cells are to be
meshed, which are at most samples 0..31. `cube.py` numbers a cell's corners, its edges and its cases.

Seams: neighbours make a shared vertex again from the same samples. Vertices snap to 1/4096 of a voxel,
so that adding a cell's whole-number position rounds nothing, and the two agree exactly.
"""

from typing import NamedTuple

import numpy as np

from ..basics.jit import count_bits, helper, inline, trailing_zeros
from ..basics.scalars import HALF, Real, clamp, f32, i64

CHUNK = 32  # voxels along a side
SAMPLES = CHUNK + 2  # along a side, with the padding
SNAP = 4096  # steps in a voxel
INSET = 4  # steps of the snap that a vertex keeps from a sample, so that no two meet on one that is zero
EDGE_AXIS = 3  # the column of `list_edges` that follows x, y and z
TINY_SLOPE = 1e-15  # added to a normal that may have no length, so that it can be normalised

Index = tuple[int, int, int]  # x, y and z in the array of samples


class ChunkMesh(NamedTuple):
    """What a mesher makes of one chunk, or of a column of them: n vertices and m triangles, without light."""

    positions: np.ndarray  # (n, 3) float32, in voxels from sample 0
    normals: np.ndarray  # (n, 3) float32, pointing into the air; zero where faces are flat
    triangles: np.ndarray  # (m, 3) int32, anticlockwise seen from the air
    air_corners: np.ndarray  # (n,) uint8: a corner of each vertex's cell, in the air that the vertex faces


@helper
def crossed_edges(rock: np.ndarray, owned: np.ndarray) -> np.ndarray:
    """Return the chunk's edges between rock and air, as a word for each [axis, z, y].

    It has a bit for each `owned` sample that starts such an edge along that axis.
    """
    edges = np.zeros((3, SAMPLES, SAMPLES), np.int64)
    for z in range(1, CHUNK + 1):
        for y in range(1, CHUNK + 1):
            row = rock[z, y]
            edges[0, z, y] = (row ^ row >> 1) & owned[z, y]
            edges[1, z, y] = (row ^ rock[z, y + 1]) & owned[z, y]
            edges[2, z, y] = (row ^ rock[z + 1, y]) & owned[z, y]
    return edges


@helper
def list_edges(edges: np.ndarray) -> np.ndarray:
    """Return a row for each of the `crossed_edges`: the x, y and z index of its start, and its axis."""
    count = 0
    for bits in edges.reshape(-1):
        count += count_bits(bits)
    rows = np.empty((count, 4), np.int8)
    row = np.uint64(0)
    for axis in range(3):
        for z in range(1, CHUNK + 1):
            for y in range(1, CHUNK + 1):
                bits = edges[axis, z, y]
                while bits:
                    rows[row, 0], rows[row, 1], rows[row, 2] = trailing_zeros(bits), y, z
                    rows[row, EDGE_AXIS] = axis
                    bits &= bits - 1
                    row += np.uint64(1)
    return rows


@inline
def case_of(rock: np.ndarray, cell: Index) -> int:
    """Return a cell's case, which has a bit for each of its corners that is rock."""
    x, y, z = cell[0], np.uint64(cell[1]), np.uint64(cell[2])
    north = y + np.uint64(1)
    up = z + np.uint64(1)
    # Each of the four rows gives two neighbouring bits.
    below = (rock[z, y] >> x & 3) | (rock[z, north] >> x & 3) << 2
    return below | (rock[up, y] >> x & 3) << 4 | (rock[up, north] >> x & 3) << 6


@inline
def moved(at: Index, axis: int, steps: int) -> Index:
    """Return the index that lies some steps from `at` along an axis."""
    # Multiplying by the comparisons picks the axis without a branch.
    return at[0] + steps * (axis == 0), at[1] + steps * (axis == 1), at[2] + steps * (axis == 2)


@inline
def corner_of(cell: Index, corner: int) -> Index:
    """Return the index of the sample at one of a cell's eight corners."""
    return cell[0] + (corner & 1), cell[1] + (corner >> 1 & 1), cell[2] + (corner >> 2)


@inline
def corner_number(cell: Index, at: Index) -> int:
    """Return which corner of a cell the sample `at` is. This undoes `corner_of`."""
    return at[0] - cell[0] + 2 * (at[1] - cell[1]) + 4 * (at[2] - cell[2])


@inline
def cell_round_edge(start: Index, axis: int, turn: int, from_rock: bool) -> tuple[Index, int]:
    """Return one of the four cells round a crossed edge, and the edge's number in that cell.

    `turn` goes from 0 to 3, anticlockwise seen from the air. `from_rock` is whether `start` is rock.
    """
    step = turn if from_rock else -turn & 3  # the other way round: 0, 3, 2, 1
    # Where the edge lies in the cell, along the next two axes.
    u, v = i64(step == 0 or step == 3), i64(step < 2)
    cell = moved(moved(start, (axis + 1) % 3, -u), (axis + 2) % 3, -v)
    return cell, 4 * axis + u + 2 * v


@inline
def value_at(samples: np.ndarray, at: Index) -> Real:
    """Return the density of the sample at an x, y and z."""
    # Unsigned indices spare numba its test for negative ones.
    return samples[np.uint64(at[2]), np.uint64(at[1]), np.uint64(at[0])]


@inline
def is_rock(rock: np.ndarray, at: Index) -> bool:
    """Return whether the sample at an x, y and z is rock."""
    return rock[np.uint64(at[2]), np.uint64(at[1])] >> at[0] & 1 == 1


@inline
def snapped(fraction: Real) -> Real:
    """Return a fraction of a voxel, rounded to the nearest step of the snap.

    It stays strictly inside the cell, so that a vertex's position names its cell.
    """
    steps = np.floor(fraction * f32(SNAP) + HALF)
    return clamp(steps, f32(INSET), f32(SNAP - INSET)) * f32(1 / SNAP)
