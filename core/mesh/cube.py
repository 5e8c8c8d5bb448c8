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

import numpy as np

Loop = tuple[int, ...]  # of edges, anticlockwise seen from the air


def _corner(axis: int, along: int, u: int, v: int) -> int:
    return along << axis | u << (axis + 1) % 3 | v << (axis + 2) % 3


_ENDS = [(_corner(axis, 0, u, v), _corner(axis, 1, u, v)) for axis, v, u in product(range(3), (0, 1), (0, 1))]
_EDGE_BETWEEN = {pair: edge for edge, ends in enumerate(_ENDS) for pair in (ends, ends[::-1])}
_MIDDLES = [[(a >> axis & 1) + (b >> axis & 1) for axis in range(3)] for a, b in _ENDS]  # in half voxels
# Each face's corners, anticlockwise seen from outside.
_FACES = [
    [_corner(axis, side, u, v) for u, v in ((0, 0), (1, 0), (1, 1), (0, 1))[:: 1 if side else -1]]
    for axis, side in product(range(3), (0, 1))
]


def _lines(case: int, face: list[int]) -> Iterator[tuple[int, int]]:
    """From edge to edge, with the air on the left."""
    rock = [case >> corner & 1 for corner in face]
    for end in range(4):
        if rock[end] and not rock[end - 1]:
            start = next(at for at in range(end - 1, end - 5, -1) if rock[at])
            yield _EDGE_BETWEEN[face[end - 1], face[end]], _EDGE_BETWEEN[face[start], face[start + 1]]


def _loops(case: int) -> list[Loop]:
    following, loops = dict(line for face in _FACES for line in _lines(case, face)), []
    while following:
        loop = [min(following)]
        while (edge := following.pop(loop[-1])) != loop[0]:
            loop.append(edge)
        loops.append(tuple(loop))
    return loops


def _chord(a: int, b: int) -> float:
    """Its length, or infinity if it lies in a face, where the next cell might have it too."""
    in_face = any(p == q != 1 for p, q in zip(_MIDDLES[a], _MIDDLES[b], strict=True))
    return math.inf if in_face else math.dist(_MIDDLES[a], _MIDDLES[b])


@cache
def _triangulated(loop: Loop) -> tuple[float, Loop]:
    """The least total length of chords, and the corners of those triangles."""
    options = []
    for apex in range(1, len(loop) - 1):
        parts = [part for part in (loop[: apex + 1], loop[apex:]) if len(part) > 2]
        length = sum(_chord(part[0], part[-1]) + _triangulated(part)[0] for part in parts)
        others = (edge for part in parts for edge in _triangulated(part)[1])
        options.append((length, (loop[0], loop[apex], loop[-1], *others)))
    return min(options)


def _air_joined_to(case: int, corner: int) -> int:
    if case >> corner & 1:
        return 0
    joined = [corner]
    for reached in joined:
        joined += [
            near
            for near in (reached ^ 1, reached ^ 2, reached ^ 4)
            if not (case >> near & 1 or near in joined)
        ]
    return sum(1 << reached for reached in joined)


_LOOPS = [_loops(case) for case in range(256)]
_CORNERS = [[edge for loop in loops for edge in _triangulated(loop)[1]] for loops in _LOOPS]

EDGE_START = np.array([start for start, _ in _ENDS], np.int8)
# [case, edge]: the sheet that crosses the edge, or -1.
SHEET = np.array(
    [
        [next((i for i, loop in enumerate(loops) if edge in loop), -1) for edge in range(12)]
        for loops in _LOOPS
    ],
    np.int8,
)
# [case]: whether it has several sheets, or an ambiguous face.
TANGLED = np.array(
    [
        len(loops) > 1 or any(len(list(_lines(case, face))) > 1 for face in _FACES)
        for case, loops in enumerate(_LOOPS)
    ]
)
# [case, corner]: a bit for each air corner that is joined to that one along the cell's edges.
AIR = np.array([[_air_joined_to(case, corner) for corner in range(8)] for case in range(256)], np.uint8)
# [case]: marching cubes' triangles, as the edges that their corners lie on.
CORNER_COUNT = np.array(list(map(len, _CORNERS)), np.int8)
TRIANGLES = np.array([edges + [-1] * (int(CORNER_COUNT.max()) - len(edges)) for edges in _CORNERS], np.int8)
