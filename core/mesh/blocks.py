"""Blocks, and blocks with slopes.

Method: each sample is the centre of a block, and each edge from rock to air is a face. Faces share their
corners, except where they face air that is not joined there, so light cannot pass a diagonal wall.
`slopes.py` moves the corners; a wall that this leaves without height is dropped.

Padding and seams are those of `grid.py`. A chunk owns the edges that start at samples 0..31.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ..basics.jit import count_bits, helper, inline, kernel
from ..basics.scalars import HALF, ZERO, f32, i64
from . import slopes
from .cube import AIR, SHEET
from .grid import (
    SAMPLES,
    ChunkMesh,
    Index,
    case_of,
    cell_round,
    corner_number,
    crossed_edges,
    listed,
    moved,
    value_at,
)

OPEN_CORNER = 4  # blocks of air round a corner of level ground
HALFWAY = 8  # added to the tag of a vertex that has moved


class _Vertices(NamedTuple):
    """Those of one cell form a chain. They are counted from 1, and row 0 of `earlier` counts them."""

    latest: np.ndarray  # [z, y, x]
    earlier: np.ndarray
    tags: np.ndarray  # tell a cell's vertices apart
    positions: np.ndarray
    homes: np.ndarray


@inline
def _vertex(made: _Vertices, cell: Index, tag: int, home: int) -> int:
    x, y, z = cell
    vertex = made.latest[z, y, x]
    while vertex and made.tags[vertex] != tag:
        vertex = made.earlier[vertex]
    if not vertex:
        made.earlier[0] += 1
        vertex = made.earlier[0]
        made.earlier[vertex], made.latest[z, y, x] = made.latest[z, y, x], vertex
        made.tags[vertex], made.homes[vertex] = tag, home
        made.positions[vertex, 0], made.positions[vertex, 1] = f32(x) - HALF, f32(y) - HALF
        made.positions[vertex, 2] = f32(z - 1) + (ZERO if tag >= HALFWAY else HALF)
    return vertex - 1


@inline
def _add_triangle(triangles: np.ndarray, count: int, a: int, b: int, c: int) -> int:
    triangles[count, 0], triangles[count, 1], triangles[count, 2] = a, b, c
    return count + (a != b and b != c and c != a)


@helper
def _faces(samples: np.ndarray, rock: np.ndarray, edges: np.ndarray, made: _Vertices, sloped: bool) -> tuple:
    triangles, owners = np.empty((2 * len(edges), 3), np.int32), np.empty(2 * len(edges), np.int32)
    quad, lifts, openness, count = np.empty(4, np.int64), np.zeros(4, np.int64), np.empty(4, np.int64), 0
    for row in range(len(edges)):
        start, axis = (i64(edges[row, 0]), i64(edges[row, 1]), i64(edges[row, 2])), i64(edges[row, 3])
        from_rock = value_at(samples, start) > ZERO
        air, block = moved(start, axis, i64(from_rock)), moved(start, axis, 1 - from_rock)
        for turn in range(4):
            cell, edge = cell_round(start, axis, turn, from_rock)
            corner = corner_number(cell, air)
            lifts[turn] = slopes.lift(samples, cell) if sloped else 0
            if lifts[turn] > 0:  # it may meet a corner that comes down, so it joins that one's cell
                cell, corner = moved(cell, 2, 1), corner & 3
            case = case_of(rock, cell)
            home = trailing_zeros(i64(AIR[case, corner]))
            quad[turn] = _vertex(made, cell, HALFWAY + home if lifts[turn] else SHEET[case, edge], home)
            openness[turn] = min(count_bits(i64(AIR[case, corner])), OPEN_CORNER)
        if axis == 2 and lifts[0] + lifts[2] != lifts[1] + lifts[3]:
            first = slopes.folds_first(lifts[0], lifts[1], lifts[2], lifts[3])
        else:  # the brighter diagonal, so that a dark corner looks the same whichever it is
            first = openness[0] + openness[2] >= openness[1] + openness[3]
        a, b, c, d = (quad[0], quad[1], quad[2], quad[3]) if first else (quad[1], quad[2], quad[3], quad[0])
        owners[count] = owners[count + 1] = (block[2] * len(samples) + block[1]) * len(samples) + block[0]
        count = _add_triangle(triangles, _add_triangle(triangles, count, a, b, c), a, c, d)
    return triangles[:count], owners[:count]


@kernel
def _blocks(samples: np.ndarray, rock: np.ndarray, sloped: bool) -> tuple:
    edges = listed(crossed_edges(rock))
    most = 4 * len(edges) + 1
    made = _Vertices(
        np.zeros((SAMPLES, SAMPLES, SAMPLES), np.int32),
        np.zeros(most, np.int32),
        np.empty(most, np.int8),
        np.empty((most, 3), f32),
        np.empty(most, np.uint8),
    )
    triangles, owners = _faces(samples, rock, edges, made, sloped)
    end = made.earlier[0] + 1
    return made.positions[1:end], made.homes[1:end], triangles, owners


def blocks(samples: np.ndarray, rock: np.ndarray, *, sloped: bool) -> tuple[ChunkMesh, np.ndarray]:
    """One chunk's mesh, and each triangle's block as a flat index into `samples`."""
    positions, homes, triangles, owners = _blocks(samples, rock, sloped)
    used = np.zeros(len(homes), bool)  # a dropped wall may have been a corner's only face in this chunk
    used[triangles] = True
    triangles = (used.cumsum(dtype=np.int32) - 1)[triangles]
    return ChunkMesh(positions[used], np.zeros((used.sum(), 3), f32), triangles, homes[used]), owners
