"""Makes surface nets manifold at thin walls and diagonal contacts.

A cell is tangled if it has several sheets of surface, or an ambiguous face; see `cube.py`.

A cell with several sheets gets a vertex for each. Two cells that share an ambiguous face may be joined twice
through it, so each such link gets a vertex of its own on the face. The quads of these cells become fans round
their edge's crossing. Each rule reads only the cells round one edge, so chunks agree without more padding.

All these vertices have different positions, by which they are welded.
"""

import numpy as np

from ..basics.jit import helper, inline
from ..basics.noise import lattice_hash
from ..basics.scalars import HALF, ONE, ZERO, Real, clamp, f32, i64
from .cube import EDGE_START, SHEET
from .grid import (
    EDGE_AXIS,
    SNAP,
    TINY_SLOPE,
    ChunkMesh,
    Index,
    case_of,
    cell_round_edge,
    corner_number,
    corner_of,
    moved,
    snapped,
    value_at,
)

MIN_GAP = 1 / 16  # of an edge, between a crossing and a sample, so that two sheets never touch

# A vertex under construction is a row of float32, which starts with its position.
NORMAL = 3  # the first of its normal's three columns
AIR_CORNER = 6
VERTEX_WIDTH = 7

# A fan has at most a vertex in each of four cells, one on each face between those, and its hub.
FAN_VERTICES = 9
FAN_EXTRA_CORNERS = 18  # its eight triangles have this many more corners than the quad's two
HUB = -1  # the hub is the last of a fan's rows


@inline
def _crossing(a: Real, b: Real) -> Real:
    """Return how far along the edge from density a to b the surface crosses, kept away from both ends."""
    return snapped(clamp(a / (a - b), f32(MIN_GAP), f32(1 - MIN_GAP)))


@inline
def _cell_of(vertex: np.ndarray) -> Index:
    return i64(vertex[0] + ONE), i64(vertex[1] + ONE), i64(vertex[2] + ONE)


@helper
def _finish_vertex(vertex: np.ndarray, air: Index) -> None:
    """Normalise a vertex's normal, and make the sample `air` its air corner."""
    vertex[NORMAL + 2] += f32(TINY_SLOPE)
    x, y, z = vertex[NORMAL], vertex[NORMAL + 1], vertex[NORMAL + 2]
    for axis in range(3):
        vertex[NORMAL + axis] /= np.sqrt(x * x + y * y + z * z)
    vertex[AIR_CORNER] = corner_number(_cell_of(vertex), air)


@helper
def _make_sheet_vertex(samples: np.ndarray, cell: Index, case: int, sheet: int, vertex: np.ndarray) -> None:
    """Fill the row `vertex` with the vertex of one sheet in a cell, at the mean of that sheet's crossings."""
    vertex.fill(ZERO)
    count = ZERO
    air = cell
    for edge in range(12):
        if SHEET[case, edge] == sheet:
            along = edge // 4
            corner = i64(EDGE_START[edge])
            start = corner_of(cell, corner)
            a, b = value_at(samples, start), value_at(samples, moved(start, along, 1))
            for axis in range(3):
                vertex[axis] += _crossing(a, b) if axis == along else f32(corner >> axis & 1)
            vertex[NORMAL + along] += a - b
            count += ONE
            air = moved(start, along, i64(a > ZERO))  # the edge's end, if it starts in rock
    for axis in range(3):
        vertex[axis] = snapped(vertex[axis] / count) + f32(cell[axis] - 1)
    _finish_vertex(vertex, air)


@helper
def _make_fan(
    samples: np.ndarray,
    rock: np.ndarray,
    edge: np.ndarray,
    vertices: np.ndarray,
    quad_rows: np.ndarray,
    fan: np.ndarray,
    fan_rows: np.ndarray,
) -> int:
    """Fill `fan` with the vertices round a crossed edge and with their hub. Return how many go round.

    `quad_rows` has the row in `vertices` of each corner of the edge's quad, or -1 where the cell is tangled.
    `fan_rows` gets those rows for the vertices that stay, and -1 for each new one.
    """
    start = i64(edge[0]), i64(edge[1]), i64(edge[2])
    along = i64(edge[EDGE_AXIS])
    from_rock = value_at(samples, start) > ZERO

    # Each of the four cells keeps its vertex. A tangled one gets that of the sheet which crosses the edge.
    cell_vertices = np.empty((4, VERTEX_WIDTH), f32)
    cell_rows = np.full(4, -1)
    for turn in range(4):
        cell, edge_number = cell_round_edge(start, along, turn, from_rock)
        for row in quad_rows:
            if row >= 0 and _cell_of(vertices[row]) == cell:
                cell_rows[turn] = row
                _copy_vertex(vertices[row], cell_vertices[turn])
        if cell_rows[turn] < 0:
            case = case_of(rock, cell)
            _make_sheet_vertex(samples, cell, case, i64(SHEET[case, edge_number]), cell_vertices[turn])

    # The air is one step along the edge if that starts in rock, and otherwise the rock is.
    air = moved(start, along, i64(from_rock))
    solid = moved(start, along, 1 - from_rock)
    # The signed distance along the edge from the air to the surface, where the hub lies.
    to_surface = _crossing(value_at(samples, air), value_at(samples, solid)) * (-ONE if from_rock else ONE)
    fan_rows.fill(-1)
    hub = fan[HUB]
    hub.fill(ZERO)
    count = 0
    for turn in range(4):
        here, ahead = cell_vertices[turn], cell_vertices[(turn + 1) & 3]
        _copy_vertex(here, fan[count])
        fan_rows[count] = cell_rows[turn]
        count += 1
        # The face between the two cells lies beside the edge, along the axis `side` and in this direction.
        side = (along + 1 + (turn + from_rock) % 2) % 3
        direction = 1 if turn == 1 or turn == 2 else -1
        beside_air = value_at(samples, moved(air, side, direction))
        is_ambiguous = beside_air > ZERO >= value_at(samples, moved(solid, side, direction))
        for axis in range(3):
            hub[axis] = f32(air[axis] - 1) + (to_surface if axis == along else ZERO)
            hub[NORMAL + axis] += here[NORMAL + axis]
            # The start of a vertex on that face. The next overwrites it unless the face is ambiguous.
            fan[count, axis] = air[axis] - 1
            fan[count, NORMAL + axis] = here[NORMAL + axis] + ahead[NORMAL + axis]
        if is_ambiguous:
            # It lies midway between the two crossings that cut off the air's corner of the face.
            fan[count, along] += np.sign(to_surface) * snapped(abs(to_surface) * HALF)
            fan[count, side] += f32(direction) * snapped(_crossing(value_at(samples, air), beside_air) * HALF)
            _finish_vertex(fan[count], air)
            count += 1
    _finish_vertex(hub, air)
    return count


@helper
def _copy_vertex(source: np.ndarray, target: np.ndarray) -> None:
    """Copy one row in a loop, since assigning a slice takes numba seconds to compile."""
    for i in range(VERTEX_WIDTH):
        target[i] = source[i]


@helper
def _ensure_vertex(vertex: np.ndarray, vertices: np.ndarray, count: int, table: np.ndarray) -> int:
    """Return the row of `vertices` with this vertex's position. If it is missing, add it as row `count`.

    `table` is a hash table of the rows that were added so, with -1 in its free slots.
    """
    x, y, z = vertex[0], vertex[1], vertex[2]
    slot = i64(lattice_hash(0, i64(x * SNAP), i64(y * SNAP), i64(z * SNAP))) % len(table)
    while table[slot] >= 0:
        row = table[slot]
        if vertices[row, 0] == x and vertices[row, 1] == y and vertices[row, 2] == z:
            return row
        slot = (slot + 1) % len(table)
    table[slot] = count
    _copy_vertex(vertex, vertices[count])
    return count


@helper
def untangled(
    nets: ChunkMesh, tangled: np.ndarray, samples: np.ndarray, rock: np.ndarray, edges: np.ndarray
) -> ChunkMesh:
    """Return a mesh in which every quad that touches a tangled cell is replaced by a fan.

    `nets` has a quad for each of the listed `edges`, and a vertex for each cell, as `tangled` has a flag.
    """
    quads = nets.triangles.reshape(-1, 6)
    most_fans = 0
    for is_tangled in tangled:
        most_fans += 12 * is_tangled  # a tangled cell may have a fan on each of its edges
    most_fans = min(most_fans, len(quads))

    # Keep the vertices of the other cells.
    vertices = np.empty((len(tangled) + FAN_VERTICES * most_fans, VERTEX_WIDTH), f32)
    row_of = np.full(len(tangled), -1)
    vertex_count = 0
    for i in range(len(tangled)):
        if not tangled[i]:
            for axis in range(3):
                vertices[vertex_count, axis] = nets.positions[i, axis]
                vertices[vertex_count, NORMAL + axis] = nets.normals[i, axis]
            vertices[vertex_count, AIR_CORNER] = nets.air_corners[i]
            row_of[i] = vertex_count
            vertex_count += 1

    # Keep each quad that has all its vertices, and make a fan for each of the rest.
    corners = np.empty(quads.size + FAN_EXTRA_CORNERS * most_fans, np.int32)
    corner_count = 0
    table = np.full(2 * FAN_VERTICES * most_fans, -1)  # at most half full
    fan = np.empty((FAN_VERTICES, VERTEX_WIDTH), f32)
    fan_rows = np.empty(FAN_VERTICES, np.int64)
    quad_rows = np.empty(6, np.int64)
    for i in range(len(quads)):
        is_kept = True
        for at in range(6):
            corners[corner_count + at] = quad_rows[at] = row_of[quads[i, at]]
            is_kept &= quad_rows[at] >= 0
        if is_kept:
            corner_count += 6
            continue
        sides = _make_fan(samples, rock, edges[i], vertices, quad_rows, fan, fan_rows)
        for at in range(HUB, sides):  # the hub first
            if fan_rows[at] < 0:
                fan_rows[at] = _ensure_vertex(fan[at], vertices, vertex_count, table)
                if fan_rows[at] == vertex_count:
                    vertex_count += 1
        for at in range(sides):
            corners[corner_count] = fan_rows[HUB]
            corners[corner_count + 1] = fan_rows[at]
            corners[corner_count + 2] = fan_rows[(at + 1) % sides]
            corner_count += 3

    positions = np.empty((vertex_count, 3), f32)
    normals = np.empty((vertex_count, 3), f32)
    air_corners = np.empty(vertex_count, np.uint8)
    for i in range(vertex_count):
        air_corners[i] = vertices[i, AIR_CORNER]
        for axis in range(3):
            positions[i, axis] = vertices[i, axis]
            normals[i, axis] = vertices[i, NORMAL + axis]
    return ChunkMesh(positions, normals, corners[:corner_count].reshape(-1, 3), air_corners)
