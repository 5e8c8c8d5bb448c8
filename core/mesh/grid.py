"""What all meshers share: a chunk's grid of samples, their signs, and the record that comes out.

Padding: a chunk of 32 voxels is given samples -1..32, or a few more, indexed [z, y, x]. A sample of exactly
zero is air. The signs along a row in x are the bits of one word, so empty space costs one test for each row.

Seams: neighbours make a shared vertex again from the same samples. Vertices snap to 1/4096 of a voxel,
so that adding a cell's whole-number position rounds nothing, and the two agree exactly.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ..basics.jit import count_bits, helper, inline, kernel
from ..basics.scalars import HALF, ZERO, Real, clamp, f32, i64

CHUNK = 32
SAMPLES = CHUNK + 2
SNAP = 4096
INSET = 4  # steps of the snap that a vertex keeps from a sample, so that no two meet on one that is zero
OWNED = ((1 << CHUNK) - 1) << 1  # the bits of samples 0..31

Index = tuple[int, int, int]  # x, y and z in the array of samples


class ChunkMesh(NamedTuple):
    positions: np.ndarray  # (n, 3) float32, in voxels from sample 0
    normals: np.ndarray  # (n, 3) float32, pointing into the air; zero where faces are flat
    triangles: np.ndarray  # (m, 3) int32, anticlockwise seen from the air
    homes: np.ndarray  # (n,) uint8: a corner of the cell that a vertex is in, in the air that it faces


@kernel
def rock_rows(samples: np.ndarray) -> np.ndarray:
    """A word for each [z, y], with a bit for each sample along x."""
    side = len(samples)
    rows = np.empty((side, side), np.int64)
    for z in range(side):
        for y in range(side):
            row, bits = samples[z, y], np.uint32(0)
            for x in range(CHUNK):
                bits = np.uint32(bits | (np.uint32(1 << x) if row[x] > ZERO else np.uint32(0)))
            rows[z, y] = i64(bits) | i64(row[CHUNK] > ZERO) << CHUNK | i64(row[CHUNK + 1] > ZERO) << CHUNK + 1
    return rows


@helper
def crossed_edges(rock: np.ndarray) -> np.ndarray:
    """For each axis and row, which of samples 0..31 start a crossed edge along that axis."""
    edges = np.zeros((3, SAMPLES, SAMPLES), np.int64)
    for z in range(1, CHUNK + 1):
        for y in range(1, CHUNK + 1):
            row = rock[z, y]
            edges[0, z, y] = (row ^ row >> 1) & OWNED
            edges[1, z, y] = (row ^ rock[z, y + 1]) & OWNED
            edges[2, z, y] = (row ^ rock[z + 1, y]) & OWNED
    return edges


@helper
def listed(edges: np.ndarray) -> np.ndarray:
    """A row for each of the `crossed_edges`: the x, y and z index of its start, and its axis."""
    count = 0
    for bits in edges.reshape(-1):
        count += count_bits(bits)
    found, row = np.empty((count, 4), np.int8), np.uint64(0)
    for axis in range(3):
        for z in range(1, CHUNK + 1):
            for y in range(1, CHUNK + 1):
                bits = edges[axis, z, y]
                while bits:
                    found[row, 0], found[row, 1], found[row, 2], found[row, 3] = (
                        trailing_zeros(bits),
                        y,
                        z,
                        axis,
                    )
                    bits &= bits - 1
                    row += np.uint64(1)
    return found


@inline
def case_of(rock: np.ndarray, cell: Index) -> int:
    x, y, z = cell[0], np.uint64(cell[1]), np.uint64(cell[2])
    north, up = y + np.uint64(1), z + np.uint64(1)
    below = (rock[z, y] >> x & 3) | (rock[z, north] >> x & 3) << 2
    return below | (rock[up, y] >> x & 3) << 4 | (rock[up, north] >> x & 3) << 6


@inline
def moved(at: Index, axis: int, steps: int) -> Index:
    return at[0] + steps * (axis == 0), at[1] + steps * (axis == 1), at[2] + steps * (axis == 2)


@inline
def corner_of(cell: Index, corner: int) -> Index:
    return cell[0] + (corner & 1), cell[1] + (corner >> 1 & 1), cell[2] + (corner >> 2)


@inline
def corner_number(cell: Index, at: Index) -> int:
    return at[0] - cell[0] + 2 * (at[1] - cell[1]) + 4 * (at[2] - cell[2])


@inline
def cell_round(start: Index, axis: int, turn: int, from_rock: bool) -> tuple[Index, int]:
    """One of the four cells round an edge, anticlockwise seen from the air, and the edge's number in it."""
    step = turn if from_rock else -turn & 3
    u, v = i64(step == 0 or step == 3), i64(step < 2)
    return moved(moved(start, (axis + 1) % 3, -u), (axis + 2) % 3, -v), 4 * axis + u + 2 * v


@inline
def value_at(samples: np.ndarray, at: Index) -> Real:
    return samples[np.uint64(at[2]), np.uint64(at[1]), np.uint64(at[0])]


@inline
def snapped(fraction: Real) -> Real:
    """Kept strictly inside the cell, so that a vertex's position names its cell."""
    return clamp(np.floor(fraction * f32(SNAP) + HALF), f32(INSET), f32(SNAP - INSET)) * f32(1 / SNAP)
