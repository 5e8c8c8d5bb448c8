"""Removes points while the surface stays within a distance of the full mesh.

A point goes by collapsing into a neighbour, its target, so those that stay keep their places and values.
This module chooses the points and their targets, and `collapse_checks` decides which collapses are allowed.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..basics import workers
from ..basics.jit import inline, kernel
from ..basics.scalars import i64
from ..basics.vectors import dot, minus, row_of
from ..mesh.nearest import STACK_SIZE, TriangleTree
from ..mesh.topology import edges_of, twins_of
from .collapse_checks import (
    MAX_NEIGHBOURS,
    find_new_owners,
    find_spokes,
    keeps_shapes,
    new_owner,
    spans_no_hollow,
    stays_manifold,
)
from .fans import (
    FIXED,
    SECOND,
    THIRD,
    LinkedMesh,
    collapse_into,
    gather_fan,
    linked_lists,
    neighbour_of,
    sort_fan,
)
from .shell import Shell

SAMPLE_SHARE = 0.6  # of the error, which samples may use up: the rest is for what lies between them
# Points in a block. The borders of each size lie elsewhere, so what waited at one gets its turn in the next.
BLOCK_SIZES = (4_000, 23_000, 130_000)

# A point's states.
WAITING = 0  # it is to be tried in this round
SETTLED = 1  # it has been tried
CHANGED = 2  # a collapse has changed its fan, so it rests until the next round
DEFERRED = 3  # its fan reaches into another block


class Simplifier:
    """Simplifies one shell. Each call of `steps` goes on from the last, with a larger error."""

    def __init__(self, shell: Shell, sides: np.ndarray, values: np.ndarray) -> None:
        """Start from the full mesh.

        `sides` has a bit for each of the box's planes that a point lies on. A point stays if it also has
        `FIXED`, and otherwise collapses only along its planes. `values` are (n, k) values to preserve, in
        multiples of what they may change by.
        """
        self._shell = shell
        starts, ends = edges_of(shell.triangles)
        edges = np.flatnonzero(np.arange(len(starts)) > twins_of(shell.triangles))  # one of each two twins
        corner_of_point = np.empty(len(shell.points), int)  # any one of its corners
        corner_of_point[starts] = np.arange(len(starts))
        # The points' samples come first, and then the edges'.
        sample_corners = np.append(corner_of_point, edges)
        samples = np.column_stack([starts[sample_corners], np.append(starts[corner_of_point], ends[edges])])
        first_corner, next_corner = linked_lists(starts.astype(np.int64), len(sides))
        first_sample, next_sample = linked_lists(sample_corners.astype(np.int64) // 3, len(shell.triangles))
        self._full = TriangleTree.build(shell.points - shell.points.min(axis=0), shell.triangles)
        self._mesh = LinkedMesh(
            points=self._full.points,
            leaves=self._full.leaves_of_points(),
            values=np.ascontiguousarray(values, np.float32),
            sides=sides.astype(np.uint8),
            states=np.zeros(len(sides), np.uint8),
            triangles=shell.triangles.astype(np.int32),
            first_corner=first_corner,
            next_corner=next_corner,
            samples=samples.astype(np.int32),
            first_sample=first_sample,
            next_sample=next_sample,
            new_owners=np.empty(len(samples), np.int32),
        )

    def steps(self, error: float, slack: float = 1.0) -> Iterator[None]:
        """Collapse all points that can go, and yield after each batch.

        The surface may move by `error`, in the lattice's steps, and the values may change by `slack`.
        """
        self._mesh.states[:] = WAITING
        for size in (*BLOCK_SIZES, math.inf):
            yield from self._work_in_blocks(size, error * SAMPLE_SHARE, slack)

    def _work_in_blocks(self, size: float, error: float, slack: float) -> Iterator[None]:
        """Collapse the waiting points, in upright blocks that each held about `size` points at first.

        A collapse changes only triangles that lie wholly in one block, so the blocks can be worked on at
        once, and the result does not depend on their order.
        """
        mesh = self._mesh
        extent = mesh.points[:, :2].max(axis=0) + 1
        width = math.sqrt(extent.prod() * size / len(mesh.points))
        x, y = (mesh.points[:, :2] / width).astype(np.int32).T
        blocks = x * (y.max() + 1) + y
        waiting = np.flatnonzero(mesh.states == WAITING)
        waiting = waiting[np.argsort(blocks[waiting], kind="stable")]
        jobs = np.split(waiting, np.flatnonzero(np.diff(blocks[waiting])) + 1)

        def collapse(points: np.ndarray) -> None:
            _collapse_points(mesh, self._full, blocks, points.astype(np.int32), error, slack)

        for _ in workers.in_steps(collapse, jobs):
            yield
        mesh.states[mesh.states == DEFERRED] = WAITING

    @property
    def shell(self) -> Shell:
        """The shell as far as it has been simplified."""
        triangles = self._mesh.triangles.astype(np.int64)
        return replace(self._shell, triangles=triangles).faces(triangles[:, 0] >= 0).compact()


@inline
def _try_to_collapse(
    mesh: LinkedMesh,
    full: TriangleTree,
    blocks: np.ndarray,
    point: int,
    limits: tuple[float, float],
    room: tuple,
) -> int:
    """Collapse a point into the nearest neighbour that allows it. Return its fan's rows, or 0 if it stays."""
    error, slack = limits
    fan, target_fan, distances, heads, spokes, stack = room
    mesh.states[point] = SETTLED
    sides = mesh.sides[point]
    if sides & FIXED:
        return 0
    count = gather_fan(mesh, point, fan)
    if not (2 <= count <= len(fan) and sort_fan(fan, count)):
        return 0
    for number in range(count + 1):
        if blocks[neighbour_of(fan, count, number)] != blocks[point]:
            mesh.states[point] = DEFERRED
            return 0
    # A point on the mesh's rim may go only if it is on a side of the box, and only along the rim.
    is_open = fan[0, SECOND] != fan[count - 1, THIRD]
    if is_open and not sides:
        return 0
    for number in range(count + 1):
        target = neighbour_of(fan, count, number)
        edge = minus(row_of(mesh.points, target), row_of(mesh.points, point))
        is_candidate = number in (0, count) if is_open else number < count
        is_on_same_planes = (mesh.sides[target] & sides) == sides
        distances[number] = dot(edge, edge) if is_candidate and is_on_same_planes else np.inf
    for _ in range(count):
        nearest = i64(0)
        for number in range(count + 1):
            if distances[number] < distances[nearest]:
                nearest = number
        if distances[nearest] == np.inf:
            break
        distances[nearest] = np.inf
        target = neighbour_of(fan, count, nearest)
        if (
            keeps_shapes(mesh, point, target, fan, count)
            and new_owner(mesh, (point, point), target, fan, count, i64(0), error, slack) >= 0
            and stays_manifold(mesh, target, fan, count, target_fan)
        ):
            find_spokes(mesh, point, target, fan, count, spokes)
            has_owners = find_new_owners(mesh, target, fan, count, spokes, error, slack)
            if has_owners and spans_no_hollow(
                full, target, fan[:count], error, i64(mesh.leaves[point]), stack
            ):
                collapse_into(mesh, point, target, fan, count, heads)
                return count
    return 0


@kernel
def _collapse_points(
    mesh: LinkedMesh, full: TriangleTree, blocks: np.ndarray, points: np.ndarray, error: float, slack: float
) -> None:
    """Collapse some waiting points of one block, and in further rounds those round them that this changes."""
    fan = np.empty((2 * MAX_NEIGHBOURS, 3), np.int64)
    target_fan = np.empty((4 * MAX_NEIGHBOURS, 3), np.int64)
    distances = np.empty(len(fan) + 1)  # squared, to each neighbour; infinite once it is ruled out
    heads = np.empty(len(fan), np.int64)
    spokes = np.empty((2 * len(fan) + 2, 3))
    room = fan, target_fan, distances, heads, spokes, np.empty(STACK_SIZE, np.int64)
    while len(points):
        changed = np.empty((len(fan) + 1) * len(points), np.int32)
        count = 0
        for point in points:
            if mesh.states[point] == WAITING:
                rows = _try_to_collapse(mesh, full, blocks, i64(point), (error, slack), room)
                for number in range(rows + 1 if rows else 0):
                    neighbour = neighbour_of(fan, rows, number)
                    changed[count] = neighbour
                    count += mesh.states[neighbour] != CHANGED
                    mesh.states[neighbour] = CHANGED
        points = changed[:count]
        for point in points:
            mesh.states[point] = WAITING
