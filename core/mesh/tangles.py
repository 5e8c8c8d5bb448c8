"""Makes surface nets manifold at thin walls and diagonal contacts.

A cell with several sheets gets a vertex for each. Two cells that share an ambiguous face may be joined twice
through it, so each such link gets a vertex of its own on the face. The quads of these cells become fans round
their edge's crossing. Each rule reads only the cells round one edge, so chunks agree without more padding.

All these vertices have different positions, by which they are welded.
"""

import numpy as np

from ..jit import helper, inline, kernel
from ..scalars import HALF, ONE, ZERO, Real, clamp, f32, i64
from .cube import EDGE_START, SHEET, TANGLED
from .grid import (
    SNAP,
    Index,
    Surface,
    case_of,
    cell_round,
    corner_number,
    corner_of,
    crossed_edges,
    listed,
    moved,
    snapped,
    value_at,
)

APART = 1 / 16  # of an edge: the least between a crossing and a sample, so that two sheets never touch
# A vertex under construction is a row: its position, normal and home.
NORMAL, HOME, WIDTH = 3, 6, 7


def untangled(nets: Surface, samples: np.ndarray, rock: np.ndarray) -> Surface:
    """`nets` has one vertex for each cell, and a quad for each of the `listed` edges."""
    plain = np.column_stack([nets.positions, nets.normals, nets.homes])
    kept, corners = _mend(samples, rock, plain, nets.triangles.reshape(-1, 6))
    rows = np.concatenate([plain, corners])
    used = np.concatenate([nets.triangles.reshape(-1, 6)[kept].ravel(), np.arange(len(plain), len(rows))])
    places = ((rows[:, :NORMAL] + 1) * SNAP).astype(np.int64) @ (1, 1 << 20, 1 << 40)
    _, first, welded = np.unique(places[used], return_index=True, return_inverse=True)
    rows = rows[used[first]]
    return Surface(
        rows[:, :NORMAL].copy(),
        rows[:, NORMAL:HOME].copy(),
        welded.astype(np.int32).reshape(-1, 3),
        rows[:, HOME].astype(np.uint8),
    )


@inline
def _crossing(a: Real, b: Real) -> Real:
    return snapped(clamp(a / (a - b), f32(APART), f32(1 - APART)))


@helper
def _finish(vertex: np.ndarray, air: Index) -> None:
    """Normalise its normal, and give it its home."""
    vertex[NORMAL + 2] += f32(1e-15)
    x, y, z = vertex[NORMAL], vertex[NORMAL + 1], vertex[NORMAL + 2]
    for axis in range(3):
        vertex[NORMAL + axis] /= np.sqrt(x * x + y * y + z * z)
    cell = i64(vertex[0] + ONE), i64(vertex[1] + ONE), i64(vertex[2] + ONE)
    vertex[HOME] = corner_number(cell, air)


@helper
def _sheet_vertex(samples: np.ndarray, cell: Index, case: int, sheet: int, vertex: np.ndarray) -> None:
    vertex.fill(ZERO)
    count, air = ZERO, cell
    for edge in range(12):
        if SHEET[case, edge] == sheet:
            along, corner = edge // 4, i64(EDGE_START[edge])
            start = corner_of(cell, corner)
            a, b = value_at(samples, start), value_at(samples, moved(start, along, 1))
            for axis in range(3):
                vertex[axis] += _crossing(a, b) if axis == along else f32(corner >> axis & 1)
            vertex[NORMAL + along] += a - b
            count, air = count + ONE, moved(start, along, i64(a > ZERO))
    for axis in range(3):
        vertex[axis] = snapped(vertex[axis] / count) + f32(cell[axis] - 1)
    _finish(vertex, air)


@helper
def _ring(
    samples: np.ndarray,
    rock: np.ndarray,
    edge: np.ndarray,
    plain: np.ndarray,
    quad: np.ndarray,
    ring: np.ndarray,
) -> int:
    """Fill `ring` with the vertices round an edge, and its last row with their hub. Returns their number."""
    start, along = (i64(edge[0]), i64(edge[1]), i64(edge[2])), i64(edge[3])
    from_rock, in_cells, count = value_at(samples, start) > ZERO, np.empty((4, WIDTH), f32), 0
    for turn in range(4):
        cell, number = cell_round(start, along, turn, from_rock)
        case = case_of(rock, cell)
        if TANGLED[case]:
            _sheet_vertex(samples, cell, case, i64(SHEET[case, number]), in_cells[turn])
        for i in quad:
            if (
                not TANGLED[case]
                and (i64(plain[i, 0] + ONE), i64(plain[i, 1] + ONE), i64(plain[i, 2] + ONE)) == cell
            ):
                _copy(plain[i], in_cells[turn])
    air, solid = moved(start, along, i64(from_rock)), moved(start, along, 1 - from_rock)
    to_rock = _crossing(value_at(samples, air), value_at(samples, solid)) * (-ONE if from_rock else ONE)
    hub = ring[-1]
    hub.fill(ZERO)
    for turn in range(4):
        here, ahead = in_cells[turn], in_cells[(turn + 1) & 3]
        _copy(here, ring[count])
        count += 1
        # The face between the two cells lies to this side of the edge.
        side = (along + 1 + (turn + from_rock) % 2) % 3
        way = 1 if turn == 1 or turn == 2 else -1
        beside = value_at(samples, moved(air, side, way))
        is_ambiguous = beside > ZERO >= value_at(samples, moved(solid, side, way))
        for axis in range(3):
            hub[axis] = f32(air[axis] - 1) + (to_rock if axis == along else ZERO)
            hub[NORMAL + axis] += here[NORMAL + axis]
            ring[count, axis], ring[count, NORMAL + axis] = (
                air[axis] - 1,
                here[NORMAL + axis] + ahead[NORMAL + axis],
            )
        if is_ambiguous:
            ring[count, along] += np.sign(to_rock) * snapped(abs(to_rock) * HALF)
            ring[count, side] += f32(way) * snapped(_crossing(value_at(samples, air), beside) * HALF)
            _finish(ring[count], air)
            count += 1
    _finish(hub, air)
    return count


@helper
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    """Assigning a slice takes numba seconds to compile."""
    for i in range(WIDTH):
        target[i] = source[i]


@kernel
def _mend(
    samples: np.ndarray, rock: np.ndarray, plain: np.ndarray, quads: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Which quads stay, and the corners of the triangles that replace the others."""
    edges = listed(crossed_edges(rock))
    kept, replaced = np.empty(len(edges), np.bool_), 0
    for i, edge in enumerate(edges):
        start, tangled = (i64(edge[0]), i64(edge[1]), i64(edge[2])), False
        for turn in range(4):
            tangled |= TANGLED[case_of(rock, cell_round(start, i64(edge[3]), turn, from_rock=True)[0])]
        kept[i], replaced = not tangled, replaced + tangled
    corners, ring, filled = np.empty((24 * replaced, WIDTH), f32), np.empty((9, WIDTH), f32), 0
    for i in range(len(edges)):
        count = 0 if kept[i] else _ring(samples, rock, edges[i], plain, quads[i], ring)
        for at in range(count):
            for row in (len(ring) - 1, at, (at + 1) % count):
                _copy(ring[row], corners[filled])
                filled += 1
    return kept, corners[:filled]
