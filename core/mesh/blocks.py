"""Meshes the ground as blocks, with or without slopes.

Method: each sample is the centre of a block, and each edge from rock to air is a face. Faces share their
corners, except where they face air that is not joined there, so light cannot pass a diagonal wall.
`slopes.py` moves the corners; a wall that this leaves without height is dropped.

Padding and seams are those of `grid.py`. A chunk owns the edges that start at samples 0..31.
"""

from typing import NamedTuple

import numpy as np

from ..basics.jit import count_bits, helper, inline, trailing_zeros
from ..basics.scalars import HALF, ZERO, f32, i64
from . import slopes
from .cube import JOINED_AIR, SHEET
from .grid import (
    EDGE_AXIS,
    SAMPLES,
    ChunkMesh,
    Index,
    case_of,
    cell_round_edge,
    corner_number,
    crossed_edges,
    is_rock,
    list_edges,
    moved,
)

OPEN_CORNER = 4  # blocks of air round a corner of level ground
HALFWAY = 8  # added to the tag of a vertex that a slope has moved by half a block


class _VertexTable(NamedTuple):
    """The vertices so far, with a linked list of those in each cell.

    They are numbered from 1, so that 0 can end a list. `previous[0]` holds how many there are.
    """

    last_in_cell: np.ndarray  # [z, y, x]
    previous: np.ndarray  # the vertex before each in its cell's list
    tags: np.ndarray  # these tell a cell's vertices apart: the sheet, or `HALFWAY` plus the air corner
    positions: np.ndarray
    air_corners: np.ndarray


@inline
def _ensure_vertex(table: _VertexTable, cell: Index, tag: int, air_corner: int) -> int:
    """Return the index, from 0, of the cell's vertex with this tag. Add that vertex if it is missing."""
    x, y, z = cell
    vertex = table.last_in_cell[z, y, x]
    while vertex and table.tags[vertex] != tag:
        vertex = table.previous[vertex]
    if not vertex:
        table.previous[0] += 1
        vertex = table.previous[0]
        table.previous[vertex] = table.last_in_cell[z, y, x]
        table.last_in_cell[z, y, x] = vertex
        table.tags[vertex] = tag
        table.air_corners[vertex] = air_corner
        table.positions[vertex, 0] = f32(x) - HALF
        table.positions[vertex, 1] = f32(y) - HALF
        table.positions[vertex, 2] = f32(z - 1) + (ZERO if tag >= HALFWAY else HALF)
    return vertex - 1


@inline
def _add_triangle(triangles: np.ndarray, count: int, a: int, b: int, c: int) -> int:
    """Write a triangle into row `count`, and return the new count."""
    triangles[count, 0], triangles[count, 1], triangles[count, 2] = a, b, c
    # One with a repeated corner is not counted, so the next overwrites it.
    return count + (a != b and b != c and c != a)


@helper
def _make_faces(
    samples: np.ndarray, rock: np.ndarray, edges: np.ndarray, table: _VertexTable, sloped: bool
) -> tuple:
    """Return the triangles for the crossed `edges`, and each one's block. Their vertices go into `table`."""
    triangles = np.empty((2 * len(edges), 3), np.int32)
    owners = np.empty(2 * len(edges), np.int32)
    count = 0
    # For each corner of one face: its vertex, its rise in half blocks, and the blocks of air round it.
    quad = np.empty(4, np.int64)
    lifts = np.zeros(4, np.int64)
    openness = np.empty(4, np.int64)
    for row in range(len(edges)):
        start = i64(edges[row, 0]), i64(edges[row, 1]), i64(edges[row, 2])
        axis = i64(edges[row, EDGE_AXIS])
        from_rock = is_rock(rock, start)
        # The air is one step along the edge if that starts in rock, and otherwise the block is.
        air = moved(start, axis, i64(from_rock))
        block = moved(start, axis, 1 - from_rock)
        for turn in range(4):
            cell, edge = cell_round_edge(start, axis, turn, from_rock)
            corner = corner_number(cell, air)
            lifts[turn] = slopes.corner_lift(samples, cell) if sloped else 0
            if lifts[turn] > 0:  # it may meet a corner that comes down, so it joins that one's cell
                cell = moved(cell, 2, 1)
                corner = corner & 3  # the same x and y, at the bottom of that cell
            case = case_of(rock, cell)
            air_corner = trailing_zeros(i64(JOINED_AIR[case, corner]))  # the first of the joined ones
            tag = HALFWAY + air_corner if lifts[turn] else SHEET[case, edge]
            quad[turn] = _ensure_vertex(table, cell, tag, air_corner)
            openness[turn] = min(count_bits(i64(JOINED_AIR[case, corner])), OPEN_CORNER)

        if axis == 2 and lifts[0] + lifts[2] != lifts[1] + lifts[3]:  # a top that is not flat
            folds_first = slopes.folds_first(lifts[0], lifts[1], lifts[2], lifts[3])
        else:  # the brighter diagonal, so that a dark corner looks the same whichever it is
            folds_first = openness[0] + openness[2] >= openness[1] + openness[3]
        if folds_first:
            a, b, c, d = quad[0], quad[1], quad[2], quad[3]
        else:
            a, b, c, d = quad[1], quad[2], quad[3], quad[0]
        owners[count] = owners[count + 1] = (block[2] * len(samples) + block[1]) * len(samples) + block[0]
        count = _add_triangle(triangles, count, a, b, c)
        count = _add_triangle(triangles, count, a, c, d)
    return triangles[:count], owners[:count]


@helper
def blocks(
    samples: np.ndarray, rock: np.ndarray, owned: np.ndarray, sloped: bool
) -> tuple[ChunkMesh, np.ndarray]:
    """Return one chunk's mesh, and each triangle's block as a flat index into `samples`.

    Only slopes read the samples' values. They may leave some vertices unused.
    """
    edges = list_edges(crossed_edges(rock, owned))
    capacity = 4 * len(edges) + 1
    table = _VertexTable(
        np.zeros((SAMPLES, SAMPLES, SAMPLES), np.int32),
        np.zeros(capacity, np.int32),
        np.empty(capacity, np.int8),
        np.empty((capacity, 3), f32),
        np.empty(capacity, np.uint8),
    )
    triangles, owners = _make_faces(samples, rock, edges, table, sloped)
    end = table.previous[0] + 1
    normals = np.zeros((end - 1, 3), f32)
    return ChunkMesh(table.positions[1:end], normals, triangles, table.air_corners[1:end]), owners
