"""Makes surface nets manifold at thin walls and diagonal contacts.

A cell with several sheets gets a vertex for each. Two cells that share an ambiguous face may be joined twice
through it, so each such link gets a vertex of its own on the face. The quads of these cells become fans round
their edge's crossing. Each rule reads only the cells round one edge, so chunks agree without more padding.

All these vertices have different positions, by which they are welded.
"""

import numpy as np

from ..basics.jit import helper, inline, kernel
from ..basics.noise import lattice_hash
from ..basics.scalars import HALF, ONE, ZERO, Real, clamp, f32, i64
from .cube import EDGE_START, SHEET
from .grid import (
    SNAP,
    ChunkMesh,
    Index,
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


@inline
def _crossing(a: Real, b: Real) -> Real:
    return snapped(clamp(a / (a - b), f32(APART), f32(1 - APART)))


@inline
def _cell_of(vertex: np.ndarray) -> Index:
    return i64(vertex[0] + ONE), i64(vertex[1] + ONE), i64(vertex[2] + ONE)


@helper
def _finish(vertex: np.ndarray, air: Index) -> None:
    """Normalise its normal, and give it its home."""
    vertex[NORMAL + 2] += f32(1e-15)
    x, y, z = vertex[NORMAL], vertex[NORMAL + 1], vertex[NORMAL + 2]
    for axis in range(3):
        vertex[NORMAL + axis] /= np.sqrt(x * x + y * y + z * z)
    vertex[HOME] = corner_number(_cell_of(vertex), air)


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
    rows: np.ndarray,
    plain: np.ndarray,
    ring: np.ndarray,
    fan: np.ndarray,
) -> int:
    """Fill `ring` with the vertices round an edge, and its last row with their hub. Returns their number.

    `plain` has the `rows` of the cells that are not tangled. `fan` gets those, and -1 for each new vertex.
    """
    start, along = (i64(edge[0]), i64(edge[1]), i64(edge[2])), i64(edge[3])
    from_rock, in_cells, count = value_at(samples, start) > ZERO, np.empty((4, WIDTH), f32), 0
    known = np.full(4, -1)
    for turn in range(4):
        cell, number = cell_round(start, along, turn, from_rock)
        for row in plain:
            if row >= 0 and _cell_of(rows[row]) == cell:
                known[turn] = row
                _copy(rows[row], in_cells[turn])
        if known[turn] < 0:
            case = case_of(rock, cell)
            _sheet_vertex(samples, cell, case, i64(SHEET[case, number]), in_cells[turn])
    fan.fill(-1)
    air, solid = moved(start, along, i64(from_rock)), moved(start, along, 1 - from_rock)
    to_rock = _crossing(value_at(samples, air), value_at(samples, solid)) * (-ONE if from_rock else ONE)
    hub = ring[-1]
    hub.fill(ZERO)
    for turn in range(4):
        here, ahead = in_cells[turn], in_cells[(turn + 1) & 3]
        _copy(here, ring[count])
        fan[count], count = known[turn], count + 1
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


@helper
def _welded(vertex: np.ndarray, rows: np.ndarray, count: int, table: np.ndarray) -> int:
    """The row with this vertex's position, or else row `count`, which becomes it. `table` hashes the rows."""
    x, y, z = vertex[0], vertex[1], vertex[2]
    slot = i64(lattice_hash(0, i64(x * SNAP), i64(y * SNAP), i64(z * SNAP))) % len(table)
    while table[slot] >= 0:
        row = table[slot]
        if rows[row, 0] == x and rows[row, 1] == y and rows[row, 2] == z:
            return row
        slot = (slot + 1) % len(table)
    table[slot] = count
    _copy(vertex, rows[count])
    return count


@kernel
def untangled(nets: ChunkMesh, tangled: np.ndarray, samples: np.ndarray, rock: np.ndarray) -> ChunkMesh:
    """`nets` has a quad for each `listed` edge, and a vertex for each cell, which may be `tangled`."""
    edges, quads = listed(crossed_edges(rock)), nets.triangles.reshape(-1, 6)
    replaced = 0
    for is_tangled in tangled:
        replaced += 12 * is_tangled
    replaced = min(replaced, len(quads))
    rows, row_of, count = np.empty((len(tangled) + 9 * replaced, WIDTH), f32), np.full(len(tangled), -1), 0
    for i in range(len(tangled)):
        if not tangled[i]:
            for axis in range(3):
                rows[count, axis], rows[count, NORMAL + axis] = nets.positions[i, axis], nets.normals[i, axis]
            rows[count, HOME], row_of[i], count = nets.homes[i], count, count + 1
    corners, filled = np.empty(quads.size + 18 * replaced, np.int32), 0
    table, ring, fan = np.full(18 * replaced, -1), np.empty((9, WIDTH), f32), np.empty(9, np.int64)
    plain = np.empty(6, np.int64)
    for i in range(len(quads)):
        is_kept = True
        for at in range(6):
            corners[filled + at] = plain[at] = row_of[quads[i, at]]
            is_kept &= plain[at] >= 0
        if is_kept:
            filled += 6
            continue
        sides = _ring(samples, rock, edges[i], rows, plain, ring, fan)
        for at in range(-1, sides):
            if fan[at] < 0:
                fan[at] = _welded(ring[at], rows, count, table)
                count += fan[at] == count
        for at in range(sides):
            corners[filled], corners[filled + 1], corners[filled + 2] = (
                fan[-1],
                fan[at],
                fan[(at + 1) % sides],
            )
            filled += 3
    positions, normals, homes = (
        np.empty((count, 3), f32),
        np.empty((count, 3), f32),
        np.empty(count, np.uint8),
    )
    for i in range(count):
        homes[i] = rows[i, HOME]
        for axis in range(3):
            positions[i, axis], normals[i, axis] = rows[i, axis], rows[i, NORMAL + axis]
    return ChunkMesh(positions, normals, corners[:filled].reshape(-1, 3), homes)
