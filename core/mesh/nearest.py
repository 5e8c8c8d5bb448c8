"""Finds a mesh's nearest point and its inside, by a tree of bounding boxes.

The tree is complete, and lies in one array: node 1 is the root, node n has the children 2n and 2n + 1,
and the second half of the nodes are the leaves. Those share out the triangles evenly, in order.
"""

from typing import NamedTuple

import numpy as np

from ..basics import workers
from ..basics.jit import inline, kernel
from ..basics.vectors import Vector, nearest_on_triangle, row_of

LEAF_SIZE = 4  # triangles, at most
ROOT = 1
MANY_TRIANGLES = 20_000  # more than this are sorted on several threads
BRANCHES = 16  # that those share
STACK_SIZE = 64  # nodes that can wait during a search
RAY_NUDGE = (1.1e-7, 2.7e-7, 3.9e-7)  # moves a ray, so that it meets no edge of a mesh on round coordinates
# The columns of `TriangleTree.boxes`.
LOW_X, LOW_Y, LOW_Z = 0, 1, 2
HIGH_X, HIGH_Y, HIGH_Z = 3, 4, 5


class TriangleTree(NamedTuple):
    """A mesh of n points and m triangles, with the tree of boxes round its triangles."""

    points: np.ndarray  # (n, 3) float64
    triangles: np.ndarray  # (m, 3) int32, leaf by leaf
    numbers: np.ndarray  # (m,): the row that each triangle had in the mesh
    boxes: np.ndarray  # (nodes, 6): low and high corners

    @classmethod
    def build(cls, points: np.ndarray, triangles: np.ndarray, *, is_sorted: bool = False) -> "TriangleTree":
        """Return the tree of a mesh.

        `is_sorted` skips the sorting. The triangles of an earlier tree are sorted, also after its points
        have moved together.
        """
        points = np.ascontiguousarray(points, np.float64)
        triangles = np.ascontiguousarray(triangles, np.int32)
        fewest_leaves = -(-len(triangles) // LEAF_SIZE)  # rounded up
        leaves = 1 << (fewest_leaves - 1).bit_length()  # rounded up to a power of two
        order = np.arange(len(triangles), dtype=np.int64)
        if not is_sorted:
            centres = _double_centres(points, triangles)
            # The first levels leave a branch for each job.
            branches = min(leaves, BRANCHES if len(triangles) > MANY_TRIANGLES else 1)
            _sort_branch(centres, order, ROOT, branches)
            workers.run(
                lambda node: _sort_branch(centres, order, node, leaves), range(branches, 2 * branches)
            )
        triangles = triangles.take(order, axis=0)
        return cls(points, triangles, order, _node_boxes(points, triangles, leaves))

    def leaves_of_points(self) -> np.ndarray:
        """Return a leaf for each point that has one of its triangles, or any leaf if it has none."""
        leaves = len(self.boxes) // 2
        starts = np.arange(leaves + 1, dtype=np.int64) * len(self.triangles) // leaves
        found = np.full(len(self.points), leaves, np.int32)
        found[self.triangles.ravel()] = np.arange(leaves, 2 * leaves, dtype=np.int32).repeat(
            3 * np.diff(starts)
        )
        return found

    def nearest(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the mesh's nearest point to each of (n, 3) places, as a triangle and its corners' weights.

        It is fastest when places that follow one another are close together.
        """
        rows, weights, _ = _search(self, np.ascontiguousarray(places, np.float64), np.inf)
        return self.numbers[rows], weights

    def distances(self, places: np.ndarray, reach: float) -> np.ndarray:
        """Return the distance from each of (n, 3) places to the mesh, cut off at `reach`."""
        _, _, distances = _search(self, np.ascontiguousarray(places, np.float64), float(reach))
        return distances

    def windings(self, places: np.ndarray) -> np.ndarray:
        """Return how many times a closed mesh winds round each of (n, 3) places, which is 0 outside it.

        Places that follow one another along x share a ray.
        """
        return _count_windings(self, np.ascontiguousarray(places, np.float64))


@inline
def _extent(points: np.ndarray, triangles: np.ndarray, row: int, axis: int) -> tuple[float, float]:
    """Return a triangle's lowest and highest coordinate along an axis."""
    a, b, c = (
        points[triangles[row, 0], axis],
        points[triangles[row, 1], axis],
        points[triangles[row, 2], axis],
    )
    return min(a, b, c), max(a, b, c)


@kernel
def _double_centres(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Return twice the centre of each triangle's box, which sorts as that does."""
    centres = np.empty((len(triangles), 3))
    for row in range(len(triangles)):
        for axis in range(3):
            low, high = _extent(points, triangles, row, axis)
            centres[row, axis] = low + high
    return centres


@kernel
def _node_boxes(points: np.ndarray, triangles: np.ndarray, leaves: int) -> np.ndarray:
    """Return the box of every node, from the sorted triangles."""
    boxes = np.empty((2 * leaves, 6))
    for node in range(2 * leaves - 1, 0, -1):
        for axis in range(3):
            low, high = np.inf, -np.inf
            if node < leaves:
                low = min(boxes[2 * node, axis], boxes[2 * node + 1, axis])
                high = max(boxes[2 * node, HIGH_X + axis], boxes[2 * node + 1, HIGH_X + axis])
            else:
                leaf = node - leaves
                for row in range(leaf * len(triangles) // leaves, (leaf + 1) * len(triangles) // leaves):
                    own_low, own_high = _extent(points, triangles, row, axis)
                    low, high = min(low, own_low), max(high, own_high)
            boxes[node, axis], boxes[node, HIGH_X + axis] = low, high
    return boxes


@kernel
def _sort_branch(centres: np.ndarray, order: np.ndarray, top: int, leaves: int) -> None:
    """Rearrange `order` under the node `top`, so that each node is halved along its longest side.

    It goes level by level, down to that which has `leaves` nodes. `centres` is rearranged too, which keeps
    the memory that is read together.
    """
    nodes = 1  # in a whole level
    while 2 * nodes <= top:
        nodes *= 2
    across = 1  # and in the branch's part of it
    while nodes < leaves:
        for node in range(top * across - nodes, (top + 1) * across - nodes):
            first = node * len(order) // nodes
            last = (node + 1) * len(order) // nodes - 1
            middle = (2 * node + 1) * len(order) // (2 * nodes)

            axis = 0
            longest = -1.0
            for along in range(3):
                low, high = np.inf, -np.inf
                for at in range(first, last + 1):
                    low, high = min(low, centres[at, along]), max(high, centres[at, along])
                if high - low > longest:
                    axis = along
                    longest = high - low

            # Quickselect: partition round a pivot, and go on with the part that holds the middle.
            while first < last:
                pivot = centres[middle, axis]
                i, j = first, last
                while i <= j:
                    while centres[i, axis] < pivot:
                        i += 1
                    while centres[j, axis] > pivot:
                        j -= 1
                    if i <= j:
                        order[i], order[j] = order[j], order[i]
                        for along in range(3):
                            centres[i, along], centres[j, along] = centres[j, along], centres[i, along]
                        i += 1
                        j -= 1
                if j < middle:
                    first = i
                if middle < i:
                    last = j
        nodes *= 2
        across *= 2


@inline
def _squared_gap(boxes: np.ndarray, node: int, place: Vector) -> float:
    """Return the squared distance from a place to a node's box, which is 0 inside it."""
    x = max(boxes[node, LOW_X] - place[0], place[0] - boxes[node, HIGH_X], 0.0)
    y = max(boxes[node, LOW_Y] - place[1], place[1] - boxes[node, HIGH_Y], 0.0)
    z = max(boxes[node, LOW_Z] - place[2], place[2] - boxes[node, HIGH_Z], 0.0)
    return x * x + y * y + z * z


@kernel
def _search(
    tree: TriangleTree, places: np.ndarray, reach: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each place's nearest row of `tree.triangles`, its corners' weights there, and the distance.

    With no triangle within `reach`, the distance is `reach`, and the row and the weights are undefined.
    """
    rows = np.empty(len(places), np.int64)
    weights = np.empty((len(places), 3))
    distances = np.empty(len(places))
    points, triangles, _, boxes = tree
    leaves = len(boxes) // 2
    stack = np.empty(STACK_SIZE, np.int64)
    best_leaf = leaves
    for i in range(len(places)):
        place = row_of(places, i)
        least = reach * reach  # squared, like all distances in this loop
        # The last answer is a good first bound, so its leaf is tried before the root, and skipped after that.
        guess = best_leaf
        stack[0] = ROOT
        stack[1] = guess
        waiting = 2
        tried = 0
        while waiting:
            waiting -= 1
            tried += 1
            node = stack[waiting]
            if _squared_gap(boxes, node, place) >= least or (node == guess and tried > 1):
                continue
            if node < leaves:
                right_gap = _squared_gap(boxes, 2 * node + 1, place)
                left_gap = _squared_gap(boxes, 2 * node, place)
                nearer = 2 * node + (right_gap < left_gap)  # picks a child without a branch
                stack[waiting] = nearer ^ 1  # its sibling
                stack[waiting + 1] = nearer
                waiting += 2
                continue
            leaf = node - leaves
            for row in range(leaf * len(triangles) // leaves, (leaf + 1) * len(triangles) // leaves):
                a, b, c = triangles[row, 0], triangles[row, 1], triangles[row, 2]
                squared, u, v = nearest_on_triangle(
                    place, row_of(points, a), row_of(points, b), row_of(points, c)
                )
                if squared < least:
                    least = squared
                    best_leaf = node
                    rows[i] = row
                    weights[i, 0], weights[i, 1], weights[i, 2] = 1 - u - v, u, v
        distances[i] = np.sqrt(least) if least < reach * reach else reach
    return rows, weights, distances


@inline
def leaf_within(tree: TriangleTree, place: Vector, reach: float, start: int, stack: np.ndarray) -> int:
    """Return a leaf with a triangle within `reach` of a place, or 0 if there is none.

    The search widens from the leaf `start`, so it is quick near that. `stack` is room for `STACK_SIZE` nodes.
    """
    points, triangles, _, boxes = tree
    leaves = len(boxes) // 2
    searched = stack[0] = start
    waiting = 1
    while waiting or searched > ROOT:
        if not waiting:
            stack[0] = searched ^ 1  # its sibling
            searched >>= 1
            waiting = 1
        waiting -= 1
        node = stack[waiting]
        if _squared_gap(boxes, node, place) > reach * reach:
            continue
        if node < leaves:
            stack[waiting], stack[waiting + 1] = 2 * node, 2 * node + 1
            waiting += 2
            continue
        leaf = node - leaves
        for row in range(leaf * len(triangles) // leaves, (leaf + 1) * len(triangles) // leaves):
            a, b, c = triangles[row, 0], triangles[row, 1], triangles[row, 2]
            squared, _u, _v = nearest_on_triangle(
                place, row_of(points, a), row_of(points, b), row_of(points, c)
            )
            if squared <= reach * reach:
                return node
    return 0


@inline
def _ray_crossing(tree: TriangleTree, row: int, y: float, z: float) -> tuple[float, int]:
    """Return the x at which a line along x passes through a triangle, and the triangle's facing.

    The facing is 1 towards +x, -1 towards -x, and 0 if the line misses.
    """
    points, triangles = tree.points, tree.triangles
    a = row_of(points, triangles[row, 0])
    b = row_of(points, triangles[row, 1])
    c = row_of(points, triangles[row, 2])
    ay, az = a[1] - y, a[2] - z
    by, bz = b[1] - y, b[2] - z
    cy, cz = c[1] - y, c[2] - z
    # The corners' weights, as signed areas. The line hits if all three have one sign.
    u = by * cz - bz * cy
    v = cy * az - cz * ay
    w = ay * bz - az * by
    x = (u * a[0] + v * b[0] + w * c[0]) / (u + v + w)
    facing = (min(u, v, w) > 0) - (max(u, v, w) < 0)
    return x, facing


@kernel
def _count_windings(tree: TriangleTree, places: np.ndarray) -> np.ndarray:
    """Return, for each place, the summed facings of the triangles that a ray from it towards +x meets."""
    boxes = tree.boxes
    count = len(tree.triangles)
    leaves = len(boxes) // 2
    windings = np.zeros(len(places), np.int64)
    stack = np.empty(STACK_SIZE, np.int64)
    first = 0
    while first < len(places):
        # The places from `first` up to `end` have the same y and z, and share a ray.
        end = first + 1
        while end < len(places) and places[end, 1] == places[first, 1] and places[end, 2] == places[first, 2]:
            end += 1
        y = places[first, 1] + RAY_NUDGE[1]
        z = places[first, 2] + RAY_NUDGE[2]
        stack[0] = ROOT
        waiting = 1
        while waiting:
            waiting -= 1
            node = stack[waiting]
            if not boxes[node, LOW_Y] <= y <= boxes[node, HIGH_Y]:
                continue
            if not boxes[node, LOW_Z] <= z <= boxes[node, HIGH_Z]:
                continue
            if node < leaves:
                stack[waiting], stack[waiting + 1] = 2 * node, 2 * node + 1
                waiting += 2
                continue
            leaf = node - leaves
            for row in range(leaf * count // leaves, (leaf + 1) * count // leaves):
                x, facing = _ray_crossing(tree, row, y, z)
                if facing:
                    for i in range(first, end):
                        # Only a triangle ahead of the place counts. Multiplying spares a branch.
                        windings[i] += facing * (x > places[i, 0] + RAY_NUDGE[0])
        first = end
    return windings
