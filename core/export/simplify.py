"""Removes points while the surface stays within a distance of the full mesh.

A point goes by merging into a neighbour, so those that stay keep their places and values. Each point and each
edge's middle of the full mesh is a witness, which a triangle answers for. A merge is made only if every
witness of the triangles that it changes finds a new one near enough, and with values like its own, and if
the witnesses' edges pass near enough to the new edges that they cross. The new triangles must also lie
near the full mesh, or they could span a hollow.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..basics.jit import inline, kernel
from ..basics.scalars import i64
from ..basics.vectors import Vector, cross, dot, minus, on_triangle, row_of, scaled
from ..mesh.nearest import TriangleTree, is_within
from ..mesh.topology import edges_of, twins_of
from .shell import Shell

MOST_NEIGHBOURS = 16
LEAST_FULLNESS = 0.04  # a triangle's height over its longest side, unless it was thinner before
LEAST_TURN = 0.4  # the cosine of the angle by which one merge may turn a triangle
SURE = 0.6  # of the error, for witnesses: the rest is for what lies between them
FIXED = 64  # a bit of `sides`
BATCH = 100_000  # points between two looks at the clock
WAITING, SETTLED, MOVED = 0, 1, 2  # a point's state. One whose ring has moved rests until the next round.


class _Mesh(NamedTuple):
    points: np.ndarray
    watched: np.ndarray  # (n, k) values, in multiples of what they may change by
    sides: np.ndarray  # (n,) bits: the planes of the box that a point lies on
    states: np.ndarray
    triangles: np.ndarray  # one that is gone starts with -1
    first_corner: np.ndarray  # of each point. Lists end in -1.
    next_corner: np.ndarray
    witnesses: np.ndarray  # (w, 2): each lies midway between two points
    first_witness: np.ndarray  # of each triangle
    next_witness: np.ndarray
    heirs: np.ndarray  # (w,): the triangle that each would go to


class Simplifier:
    """Each call of `steps` goes on from the last, with a larger error."""

    def __init__(self, shell: Shell, sides: np.ndarray, watched: np.ndarray) -> None:
        """A point stays if its `sides` have `FIXED`, and otherwise merges only along its planes."""
        self._shell, (starts, ends) = shell, edges_of(shell.triangles)
        edges = np.flatnonzero(np.arange(len(starts)) > twins_of(shell.triangles))
        some_corner = np.empty(len(shell.points), int)
        some_corner[starts] = np.arange(len(starts))
        corners = np.append(some_corner, edges)
        witnesses = np.column_stack([starts[corners], np.append(starts[some_corner], ends[edges])])
        self._mesh = _Mesh(
            (shell.points - shell.points.min(axis=0)).astype(float),
            np.ascontiguousarray(watched, np.float32),
            sides.astype(np.uint8),
            np.zeros(len(sides), np.uint8),
            shell.triangles.astype(np.int32),
            *_lists(starts, len(sides)),
            witnesses.astype(np.int32),
            *_lists(corners // 3, len(shell.triangles)),
            np.empty(len(witnesses), np.int32),
        )
        self._full = TriangleTree.build(self._mesh.points, shell.triangles)

    def steps(self, error: float, slack: float = 1.0) -> Iterator[None]:
        """`error` is in steps, and `slack` is how far the watched values may change."""
        states = self._mesh.states
        for share in (SURE / 2, SURE):  # the cheapest merges first
            states[:] = WAITING
            while (states == WAITING).any():
                for start in range(0, len(states), BATCH):
                    stop, limits = min(start + BATCH, len(states)), (error * share, slack)
                    _merge_some(self._mesh, self._full, start, stop, limits)
                    yield
                states[states == MOVED] = WAITING

    @property
    def shell(self) -> Shell:
        triangles = self._mesh.triangles.astype(np.int64)
        return replace(self._shell, triangles=triangles).faces(triangles[:, 0] >= 0).compact()


def _lists(owners: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The first item of each owner, and the next after each item."""
    order = np.argsort(owners, kind="stable")
    first, after = np.full(count, -1, np.int32), np.full(len(owners), -1, np.int32)
    goes_on = np.diff(owners[order]) == 0
    after[order[:-1][goes_on]] = order[1:][goes_on]
    heads = order[np.append(True, ~goes_on)]
    first[owners[heads]] = heads
    return first, after


@inline
def _fan_of(mesh: _Mesh, point: int, fan: np.ndarray) -> int:
    """Fills rows of a corner and the two points after it. Returns how many there are, even if more."""
    corner, before, count = mesh.first_corner[point], -1, 0
    while corner >= 0:
        triangle, after = corner // 3, mesh.next_corner[corner]
        if mesh.triangles[triangle, 0] >= 0:
            if count < len(fan):
                fan[count, 0], fan[count, 1] = corner, mesh.triangles[triangle, (corner + 1) % 3]
                fan[count, 2] = mesh.triangles[triangle, (corner + 2) % 3]
            count, before = count + 1, corner
        elif before < 0:
            mesh.first_corner[point] = after
        else:
            mesh.next_corner[before] = after
        corner = after
    return count


@inline
def _put_in_order(fan: np.ndarray, count: int) -> bool:
    """Each row then starts where the last one ended. False unless the fan is one sheet."""
    for done in range(count):
        found = matches = 0
        for row in range(done, count):
            follows = done > 0 and fan[row, 1] == fan[done - 1, 2]
            leads = done == 0
            for other in range(count if leads else 0):
                leads &= fan[other, 2] != fan[row, 1]
            if follows or leads:
                found, matches = row, matches + 1
        if matches > 1 or (done and not matches):
            return False
        for column in range(3):
            fan[done, column], fan[found, column] = fan[found, column], fan[done, column]
    return True


@inline
def _shape(a: Vector, b: Vector, c: Vector) -> tuple[Vector, float, float]:
    """A triangle's normal, that normal's length, and its fullness."""
    ab, ac, bc = minus(b, a), minus(c, a), minus(c, b)
    normal = cross(ab, ac)
    size = np.sqrt(dot(normal, normal))
    return normal, size, size / max(dot(ab, ab), dot(ac, ac), dot(bc, bc))


@inline
def _keeps_shapes(mesh: _Mesh, point: int, target: int, fan: np.ndarray, count: int) -> bool:
    points, thinnest, thinnest_before = mesh.points, 1.0, LEAST_FULLNESS
    for row in range(count):
        b, c = row_of(points, fan[row, 1]), row_of(points, fan[row, 2])
        old, old_size, fullness = _shape(row_of(points, point), b, c)
        thinnest_before = min(thinnest_before, fullness)
        if target != fan[row, 1] and target != fan[row, 2]:
            new, size, fullness = _shape(row_of(points, target), b, c)
            thinnest = min(thinnest, fullness)
            in_one_plane = (
                mesh.sides[target] & mesh.sides[fan[row, 1]] & mesh.sides[fan[row, 2]] & (FIXED - 1)
            )
            if dot(old, new) <= LEAST_TURN * old_size * size or in_one_plane:
                return False
    return thinnest >= thinnest_before


@inline
def _stays_a_sheet(mesh: _Mesh, target: int, fan: np.ndarray, count: int, other: np.ndarray) -> bool:
    """The target may share only the neighbours that are across their edge."""
    others, left, right = _fan_of(mesh, target, other), -1, -1
    if others > len(other) or (others + count - 4 > MOST_NEIGHBOURS and count > 4):
        return False
    for row in range(count):
        left = fan[row, 2] if fan[row, 1] == target else left
        right = fan[row, 1] if fan[row, 2] == target else right
    for at in range(others):
        b, c = other[at, 1], other[at, 2]
        if (b == left and c == right) or (b == right and c == left):
            return False
        for row in range(2 * count):
            near = fan[row >> 1, 1 + (row & 1)]
            if (near == b or near == c) and near != left and near != right:  # noqa: SIM109
                return False
    return True


@inline
def _heir(mesh: _Mesh, ends: tuple, target: int, fan: np.ndarray, rows: tuple, limits: tuple) -> int:
    """The triangle that would answer for a witness, or -1. `rows` are the first to try, and their count."""
    points, watched, (one, two), (row, count) = mesh.points, mesh.watched, ends, rows
    p, q = row_of(points, one), row_of(points, two)
    place = (p[0] + q[0]) / 2, (p[1] + q[1]) / 2, (p[2] + q[2]) / 2
    least, best, u, v = limits[0] ** 2, -1, 0.0, 0.0
    for _ in range(count):
        b, c = fan[row, 1], fan[row, 2]
        if target != b and target != c:
            distance, s, t = on_triangle(place, row_of(points, target), row_of(points, b), row_of(points, c))
            if distance <= least:
                least, best, u, v = distance, row, s, t
                if s > 0 and t > 0 and s + t < 0.999999:
                    break
        row = row + 1 if row + 1 < count else 0
    if best < 0:
        return -1
    for k in range(watched.shape[1]):
        there = watched[target, k] * (1 - u - v) + watched[fan[best, 1], k] * u + watched[fan[best, 2], k] * v
        if abs(there - (watched[one, k] + watched[two, k]) / 2) > limits[1]:
            return -1
    return fan[best, 0] // 3


@inline
def _find_spokes(
    mesh: _Mesh, point: int, target: int, fan: np.ndarray, count: int, spokes: np.ndarray
) -> None:
    """For the edges from the target: their ways, and the normals of the upright planes through them."""
    points, up = mesh.points, (0.0, 0.0, 0.0)
    for row in range(count):
        up = minus(
            up, _shape(row_of(points, point), row_of(points, fan[row, 1]), row_of(points, fan[row, 2]))[0]
        )
    for row in range(count + 1):
        way = minus(row_of(points, fan[row, 1] if row < count else fan[count - 1, 2]), row_of(points, target))
        spokes[2 * row, 0], spokes[2 * row, 1], spokes[2 * row, 2] = way
        spokes[2 * row + 1, 0], spokes[2 * row + 1, 1], spokes[2 * row + 1, 2] = cross(way, up)


@inline
def _passes_near(p: Vector, q: Vector, spokes: np.ndarray, count: int, error: float) -> bool:
    """For an edge's ends, measured from the target."""
    for row in range(count + 1):
        before, after = dot(p, row_of(spokes, 2 * row + 1)), dot(q, row_of(spokes, 2 * row + 1))
        if before * after < 0:
            way, crossing = row_of(spokes, 2 * row), minus(p, scaled(minus(p, q), before / (before - after)))
            along = dot(crossing, way) / dot(way, way)
            gap = minus(crossing, scaled(way, along))
            if 0 < along < 1 and dot(gap, gap) > error * error:
                return False
    return True


@inline
def _finds_heirs(
    mesh: _Mesh, target: int, fan: np.ndarray, count: int, spokes: np.ndarray, limits: tuple
) -> bool:
    points, hub = mesh.points, row_of(mesh.points, target)
    for row in range(count):
        witness = mesh.first_witness[fan[row, 0] // 3]
        while witness >= 0:
            ends = i64(mesh.witnesses[witness, 0]), i64(mesh.witnesses[witness, 1])
            mesh.heirs[witness] = _heir(mesh, ends, target, fan, (row, count), limits)
            p, q = minus(row_of(points, ends[0]), hub), minus(row_of(points, ends[1]), hub)
            if mesh.heirs[witness] < 0 or not _passes_near(p, q, spokes, count, limits[0]):
                return False
            witness = mesh.next_witness[witness]
    return True


@inline
def _spans_no_hollow(
    full: TriangleTree, target: int, fan: np.ndarray, error: float, stack: np.ndarray
) -> bool:
    """Tries the middle of each new triangle, and of each new edge."""
    a = row_of(full.points, target)
    for row in range(len(fan)):
        if target != fan[row, 1] and target != fan[row, 2]:
            b, c = row_of(full.points, fan[row, 1]), row_of(full.points, fan[row, 2])
            middle = (a[0] + b[0] + c[0]) / 3, (a[1] + b[1] + c[1]) / 3, (a[2] + b[2] + c[2]) / 3
            halfway = (a[0] + b[0]) / 2, (a[1] + b[1]) / 2, (a[2] + b[2]) / 2
            if not (is_within(full, middle, error, stack) and is_within(full, halfway, error, stack)):
                return False
    return True


@inline
def _merge(mesh: _Mesh, point: int, target: int, fan: np.ndarray, count: int, held: np.ndarray) -> None:
    for row in range(count):
        corner, b, c = fan[row, 0], fan[row, 1], fan[row, 2]
        held[row], mesh.first_witness[corner // 3] = mesh.first_witness[corner // 3], -1
        mesh.states[b] = mesh.states[c] = MOVED
        if target == b or target == c:  # noqa: SIM109
            mesh.triangles[corner // 3, 0] = -1
        else:
            mesh.triangles[corner // 3, corner % 3] = target
            mesh.next_corner[corner], mesh.first_corner[target] = mesh.first_corner[target], corner
    mesh.first_corner[point] = -1
    for row in range(count):
        witness = held[row]
        while witness >= 0:
            after, heir = mesh.next_witness[witness], mesh.heirs[witness]
            mesh.next_witness[witness], mesh.first_witness[heir] = mesh.first_witness[heir], witness
            witness = after


@kernel
def _merge_some(mesh: _Mesh, full: TriangleTree, start: int, stop: int, limits: tuple) -> None:
    fan, other = np.empty((2 * MOST_NEIGHBOURS, 3), np.int64), np.empty((4 * MOST_NEIGHBOURS, 3), np.int64)
    lengths, held, spokes = (
        np.empty(len(fan) + 1),
        np.empty(len(fan), np.int64),
        np.empty((2 * len(fan) + 2, 3)),
    )
    stack = np.empty(64, np.int64)
    for point in range(start, stop):
        if mesh.states[point] != WAITING:
            continue
        mesh.states[point], sides = SETTLED, mesh.sides[point]
        count = 0 if sides & FIXED else _fan_of(mesh, point, fan)
        if not (2 <= count <= len(fan) and _put_in_order(fan, count)):
            continue
        is_open = fan[0, 1] != fan[count - 1, 2]
        if is_open and not sides:
            continue
        for row in range(count + 1):
            target = fan[row, 1] if row < count else fan[count - 1, 2]
            step = minus(row_of(mesh.points, target), row_of(mesh.points, point))
            is_allowed = (row in (0, count) if is_open else row < count) and mesh.sides[
                target
            ] & sides == sides
            lengths[row] = dot(step, step) if is_allowed else np.inf
        for _ in range(count):  # the nearest neighbour first
            row = 0
            for at in range(count + 1):
                row = at if lengths[at] < lengths[row] else row
            if lengths[row] == np.inf:
                break
            target, lengths[row] = fan[row, 1] if row < count else fan[count - 1, 2], np.inf
            if (
                _keeps_shapes(mesh, point, target, fan, count)
                and _heir(mesh, (point, point), target, fan, (i64(0), count), limits) >= 0
                and _stays_a_sheet(mesh, target, fan, count, other)
            ):
                _find_spokes(mesh, point, target, fan, count, spokes)
                if _finds_heirs(mesh, target, fan, count, spokes, limits) and _spans_no_hollow(
                    full, target, fan[:count], limits[0], stack
                ):
                    _merge(mesh, point, target, fan, count, held)
                    break
