"""The nearest point of a mesh, through a tree of boxes. Node n has the children 2n and 2n + 1."""

from typing import NamedTuple

import numpy as np

from ..jit import inline, kernel
from ..vectors import Vector, on_triangle, row_of

LEAF = 4  # triangles


class Tree(NamedTuple):
    points: np.ndarray  # (n, 3) float64
    triangles: np.ndarray  # (m, 3) int32, leaf by leaf
    numbers: np.ndarray  # (m,): the row that each had in the mesh
    boxes: np.ndarray  # (nodes, 6): low and high corners

    @classmethod
    def of(cls, points: np.ndarray, triangles: np.ndarray) -> "Tree":
        points = np.ascontiguousarray(points, np.float64)
        a, b, c = (points[corner] for corner in triangles.T)
        lows, highs = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
        leaves = 1 << (-(-len(triangles) // LEAF) - 1).bit_length()
        order, boxes = np.arange(len(triangles)), np.empty((2 * leaves, 6))
        _sort(lows + highs, order, leaves)
        starts = np.arange(leaves) * len(order) // leaves
        boxes[leaves:, :3] = np.minimum.reduceat(lows[order], starts)
        boxes[leaves:, 3:] = np.maximum.reduceat(highs[order], starts)
        while leaves > 1:
            pairs, leaves = boxes[leaves : 2 * leaves].reshape(-1, 2, 6), leaves // 2
            boxes[leaves : 2 * leaves] = np.hstack([pairs[..., :3].min(axis=1), pairs[..., 3:].max(axis=1)])
        return cls(points, triangles[order].astype(np.int32), order, boxes)

    def nearest(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For (n, 3) places: a triangle and its corners' weights. Neighbours in a row are found fastest."""
        rows, weights = np.empty(len(places), np.int64), np.empty((len(places), 3))
        _search(self, np.ascontiguousarray(places, np.float64), rows, weights)
        return self.numbers[rows], weights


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
def _search(tree: Tree, places: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> None:
    points, triangles, _, boxes = tree
    leaves, stack, best_leaf = len(boxes) // 2, np.empty(64, np.int64), len(boxes) // 2
    for i in range(len(places)):
        place, least, start = row_of(places, i), np.inf, best_leaf
        stack[0], stack[1], held = 1, start, 2  # the last answer is a good first bound
        while held:
            held -= 1
            node = stack[held]
            if _from_box(boxes, node, place) >= least or (node == start and least < np.inf):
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
