"""A mesh's nearest point and its inside, by a tree of boxes. Node n has the children 2n and 2n + 1."""

from typing import NamedTuple

import numpy as np

from ..basics.jit import inline, kernel
from ..basics.vectors import Vector, on_triangle, row_of

LEAF = 4  # triangles
OFF_EDGES = (1.1e-7, 2.7e-7, 3.9e-7)  # moves a ray, so that it meets no edge of a mesh on round coordinates


class TriangleTree(NamedTuple):
    points: np.ndarray  # (n, 3) float64
    triangles: np.ndarray  # (m, 3) int32, leaf by leaf
    numbers: np.ndarray  # (m,): the row that each had in the mesh
    boxes: np.ndarray  # (nodes, 6): low and high corners

    @classmethod
    def build(cls, points: np.ndarray, triangles: np.ndarray, *, is_sorted: bool = False) -> "TriangleTree":
        """The triangles of an earlier tree are sorted, also after its points have moved together."""
        points = np.ascontiguousarray(points, np.float64)
        a, b, c = (points[corner] for corner in triangles.T)
        lows, highs = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
        leaves = 1 << (-(-len(triangles) // LEAF) - 1).bit_length()
        order = np.arange(len(triangles), dtype=np.int64)
        boxes = np.empty((2 * leaves, 6))
        if not is_sorted:
            _sort(lows + highs, order, leaves)
        starts = np.arange(leaves, dtype=np.int64) * len(order) // leaves
        boxes[leaves:, :3] = np.minimum.reduceat(lows[order], starts)
        boxes[leaves:, 3:] = np.maximum.reduceat(highs[order], starts)
        while leaves > 1:
            pairs, leaves = boxes[leaves : 2 * leaves].reshape(-1, 2, 6), leaves // 2
            boxes[leaves : 2 * leaves] = np.hstack([pairs[..., :3].min(axis=1), pairs[..., 3:].max(axis=1)])
        return cls(points, triangles[order].astype(np.int32), order, boxes)

    def nearest(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For (n, 3) places: a triangle and its corners' weights. Neighbours in a row are found fastest."""
        rows, weights, _ = _search(self, np.ascontiguousarray(places, np.float64), np.inf)
        return self.numbers[rows], weights

    def distances(self, places: np.ndarray, reach: float) -> np.ndarray:
        """Cut off at `reach`."""
        return _search(self, np.ascontiguousarray(places, np.float64), float(reach))[2]

    def windings(self, places: np.ndarray) -> np.ndarray:
        """How many times a closed mesh is round each place. Those in a row along x share a ray."""
        return _windings(self, np.ascontiguousarray(places, np.float64))


@kernel
def _sort(centres: np.ndarray, order: np.ndarray, leaves: int) -> None:
    """Halves each node along its longest side, by quickselect."""
    nodes = 1
    while nodes < leaves:
        for node in range(nodes):
            first, last = node * len(order) // nodes, (node + 1) * len(order) // nodes - 1
            middle, axis, longest = (2 * node + 1) * len(order) // (2 * nodes), 0, -1.0
            for along in range(3):
                low, high = np.inf, -np.inf
                for at in range(first, last + 1):
                    low, high = min(low, centres[order[at], along]), max(high, centres[order[at], along])
                if high - low > longest:
                    axis, longest = along, high - low
            while first < last:
                pivot, i, j = centres[order[middle], axis], first, last
                while i <= j:
                    while centres[order[i], axis] < pivot:
                        i += 1
                    while centres[order[j], axis] > pivot:
                        j -= 1
                    if i <= j:
                        order[i], order[j], i, j = order[j], order[i], i + 1, j - 1
                first, last = (i if j < middle else first), (j if middle < i else last)
        nodes *= 2


@inline
def _from_box(boxes: np.ndarray, node: int, place: Vector) -> float:
    x = max(boxes[node, 0] - place[0], place[0] - boxes[node, 3], 0.0)
    y = max(boxes[node, 1] - place[1], place[1] - boxes[node, 4], 0.0)
    z = max(boxes[node, 2] - place[2], place[2] - boxes[node, 5], 0.0)
    return x * x + y * y + z * z


@kernel
def _search(
    tree: TriangleTree, places: np.ndarray, reach: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rows, weights, distances = (
        np.empty(len(places), np.int64),
        np.empty((len(places), 3)),
        np.empty(len(places)),
    )
    points, triangles, _, boxes = tree
    leaves, stack, best_leaf = len(boxes) // 2, np.empty(64, np.int64), len(boxes) // 2
    for i in range(len(places)):
        place, least, start = row_of(places, i), reach * reach, best_leaf
        stack[0], stack[1], held = 1, start, 2  # the last answer is a good first bound
        tried = 0
        while held:
            held, tried = held - 1, tried + 1
            node, is_first = stack[held], tried == 1
            if _from_box(boxes, node, place) >= least or (node == start and not is_first):
                continue
            if node < leaves:
                nearer = 2 * node + (
                    _from_box(boxes, 2 * node + 1, place) < _from_box(boxes, 2 * node, place)
                )
                stack[held], stack[held + 1], held = nearer ^ 1, nearer, held + 2
                continue
            first = (node - leaves) * len(triangles)
            for row in range(first // leaves, (first + len(triangles)) // leaves):
                a, b, c = triangles[row, 0], triangles[row, 1], triangles[row, 2]
                distance, u, v = on_triangle(place, row_of(points, a), row_of(points, b), row_of(points, c))
                if distance < least:
                    least, best_leaf, rows[i] = distance, node, row
                    weights[i, 0], weights[i, 1], weights[i, 2] = 1 - u - v, u, v
        distances[i] = np.sqrt(least) if least < reach * reach else reach
    return rows, weights, distances


@inline
def is_within(tree: TriangleTree, place: Vector, reach: float, stack: np.ndarray) -> bool:
    """Whether the mesh comes that near. `stack` is room for 64 nodes."""
    points, triangles, _, boxes = tree
    leaves, stack[0], held = len(boxes) // 2, 1, 1
    while held:
        held -= 1
        node = stack[held]
        if _from_box(boxes, node, place) > reach * reach:
            continue
        if node < leaves:
            stack[held], stack[held + 1], held = 2 * node, 2 * node + 1, held + 2
            continue
        first = (node - leaves) * len(triangles)
        for row in range(first // leaves, (first + len(triangles)) // leaves):
            a, b, c = triangles[row, 0], triangles[row, 1], triangles[row, 2]
            if (
                on_triangle(place, row_of(points, a), row_of(points, b), row_of(points, c))[0]
                <= reach * reach
            ):
                return True
    return False


@inline
def _crossing(tree: TriangleTree, row: int, y: float, z: float) -> tuple[float, int]:
    """Where a line along x passes through a triangle, and 1 or -1 by its facing; or 0 if it misses."""
    points, triangles = tree.points, tree.triangles
    a, b, c = (
        row_of(points, triangles[row, 0]),
        row_of(points, triangles[row, 1]),
        row_of(points, triangles[row, 2]),
    )
    ay, az, by, bz, cy, cz = a[1] - y, a[2] - z, b[1] - y, b[2] - z, c[1] - y, c[2] - z
    u, v, w = by * cz - bz * cy, cy * az - cz * ay, ay * bz - az * by
    return (u * a[0] + v * b[0] + w * c[0]) / (u + v + w), (min(u, v, w) > 0) - (max(u, v, w) < 0)


@kernel
def _windings(tree: TriangleTree, places: np.ndarray) -> np.ndarray:
    boxes, count, leaves = tree.boxes, len(tree.triangles), len(tree.boxes) // 2
    windings, stack, first = np.zeros(len(places), np.int64), np.empty(64, np.int64), 0
    while first < len(places):
        last = first + 1
        while (
            last < len(places) and places[last, 1] == places[first, 1] and places[last, 2] == places[first, 2]
        ):
            last += 1
        y, z, stack[0], held = places[first, 1] + OFF_EDGES[1], places[first, 2] + OFF_EDGES[2], 1, 1
        while held:
            held -= 1
            node = stack[held]
            if not (boxes[node, 1] <= y <= boxes[node, 4] and boxes[node, 2] <= z <= boxes[node, 5]):
                continue
            if node < leaves:
                stack[held], stack[held + 1], held = 2 * node, 2 * node + 1, held + 2
                continue
            for row in range((node - leaves) * count // leaves, (node - leaves + 1) * count // leaves):
                x, facing = _crossing(tree, row, y, z)
                for i in range(first, last if facing else first):
                    windings[i] += facing * (x > places[i, 0] + OFF_EDGES[0])
        first = last
    return windings
