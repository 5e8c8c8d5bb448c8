"""How the surface passes through one cell, for each of the 256 cases, derived from the cube's geometry.

A corner is x + 2y + 4z, and a case has a bit for each corner in rock. An edge is 4 * axis + u + 2v, where
u and v place it along the next two axes in turn.

On each face, a line cuts off each run of air corners. So on an ambiguous face the rock is joined and the air
is not: two cells always agree on their face, and a thin diagonal wall has no holes. The lines chain into
loops, and each loop is the rim of one sheet of surface.
"""

import math
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

Loop = tuple[int, ...]  # of edges, anticlockwise seen from the air


class _Triangulation(NamedTuple):
    chord_length: float  # in total. It comes first, so that `min` goes by it.
    corners: tuple[int, ...]  # three edges for each triangle


def _corner(axis: int, along: int, u: int, v: int) -> int:
    """Return the corner that lies at `along` on an axis, and at `u` and `v` on the next two."""
    return along << axis | u << (axis + 1) % 3 | v << (axis + 2) % 3


def _face_corners(axis: int, side: int) -> list[int]:
    """Return the corners of the face on side 0 or 1 of an axis, anticlockwise seen from outside."""
    corners = [_corner(axis, side, u, v) for u, v in ((0, 0), (1, 0), (1, 1), (0, 1))]
    return corners if side else corners[::-1]


def _midpoint(a: int, b: int) -> list[int]:
    """Return the x, y and z of the point between two corners, in half voxels."""
    return [(a >> axis & 1) + (b >> axis & 1) for axis in range(3)]


# The two corners of each edge.
_ENDS = [(_corner(axis, 0, u, v), _corner(axis, 1, u, v)) for axis, v, u in product(range(3), (0, 1), (0, 1))]
# The edge between two corners, in either order.
_EDGE_BETWEEN = {pair: edge for edge, (a, b) in enumerate(_ENDS) for pair in ((a, b), (b, a))}
_MIDPOINTS = [_midpoint(a, b) for a, b in _ENDS]
_FACES = [_face_corners(axis, side) for axis, side in product(range(3), (0, 1))]


def _lines(case: int, face: list[int]) -> Iterator[tuple[int, int]]:
    """Yield the lines in which the surface crosses a face, from edge to edge with the air on the left."""
    rock = [case >> corner & 1 for corner in face]
    for end in range(4):
        if rock[end] and not rock[end - 1]:
            # A run of air ends here. Walk back round the face to the rock before it.
            start = next(at for at in range(end - 1, end - 5, -1) if rock[at])
            yield _EDGE_BETWEEN[face[end - 1], face[end]], _EDGE_BETWEEN[face[start], face[start + 1]]


def _loops(case: int) -> list[Loop]:
    """Return the loops into which the lines on all six faces chain."""
    next_edge = dict(line for face in _FACES for line in _lines(case, face))
    loops = []
    while next_edge:
        loop = [min(next_edge)]
        while (edge := next_edge.pop(loop[-1])) != loop[0]:
            loop.append(edge)
        loops.append(tuple(loop))
    return loops


def _chord_length(a: int, b: int) -> float:
    """Return the distance between the midpoints of two edges.

    It is infinite if that chord lies in a face, where the next cell might have it too.
    """
    in_face = any(p == q and p != 1 for p, q in zip(_MIDPOINTS[a], _MIDPOINTS[b], strict=True))
    return math.inf if in_face else math.dist(_MIDPOINTS[a], _MIDPOINTS[b])


@cache
def _triangulate(loop: Loop) -> _Triangulation:
    """Return the triangles that fill a loop with the least total length of chords."""
    options = []
    for apex in range(1, len(loop) - 1):
        # The triangle from the loop's two ends to the apex leaves up to two smaller loops.
        parts = [part for part in (loop[: apex + 1], loop[apex:]) if len(part) > 2]
        length = sum(_chord_length(part[0], part[-1]) + _triangulate(part).chord_length for part in parts)
        others = (edge for part in parts for edge in _triangulate(part).corners)
        options.append(_Triangulation(length, (loop[0], loop[apex], loop[-1], *others)))
    return min(options)


def _triangle_corners(loops: list[Loop]) -> list[int]:
    """Return three edges for each triangle that fills these loops."""
    return [edge for loop in loops for edge in _triangulate(loop).corners]


def _sheets(loops: list[Loop]) -> list[int]:
    """Return the index of the loop that crosses each of the twelve edges, or -1."""
    sheets = [-1] * 12
    for sheet, loop in enumerate(loops):
        for edge in loop:
            sheets[edge] = sheet
    return sheets


def _is_tangled(case: int, loops: list[Loop]) -> bool:
    """Return whether a cell has several sheets, or an ambiguous face."""
    return len(loops) > 1 or any(len(list(_lines(case, face))) > 1 for face in _FACES)


def _air_joined_to(case: int, corner: int) -> int:
    """Return a bit for each air corner that the cell's edges join to this one, or 0 if this one is rock."""
    if case >> corner & 1:
        return 0
    joined = [corner]
    for reached in joined:  # the list grows meanwhile
        for neighbour in (reached ^ 1, reached ^ 2, reached ^ 4):
            is_rock = case >> neighbour & 1
            if not is_rock and neighbour not in joined:
                joined.append(neighbour)
    return sum(1 << reached for reached in joined)


_LOOPS = [_loops(case) for case in range(256)]
_CORNERS = [_triangle_corners(loops) for loops in _LOOPS]
_MOST_CORNERS = max(map(len, _CORNERS))

# [edge]: the corner at its lower end.
EDGE_START = np.array([start for start, _ in _ENDS], np.int8)
# [case, edge]: the sheet that crosses the edge, or -1.
SHEET = np.array([_sheets(loops) for loops in _LOOPS], np.int8)
# [case]: whether it has several sheets, or an ambiguous face.
TANGLED = np.array([_is_tangled(case, loops) for case, loops in enumerate(_LOOPS)])
# [case, corner]: a bit for each air corner that is joined to that one along the cell's edges.
JOINED_AIR = np.array(
    [[_air_joined_to(case, corner) for corner in range(8)] for case in range(256)], np.uint8
)
# [case]: three times the number of marching cubes' triangles.
CORNER_COUNT = np.array(list(map(len, _CORNERS)), np.int8)
# [case]: those triangles, as the edges that their corners lie on, padded with -1.
TRIANGLES = np.array([edges + [-1] * (_MOST_CORNERS - len(edges)) for edges in _CORNERS], np.int8)
