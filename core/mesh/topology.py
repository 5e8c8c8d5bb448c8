"""How the points, edges and parts of any triangle mesh hang together."""

import numpy as np

from ..basics.jit import kernel


def distinct(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first of each different row, and which of those each row is."""
    order = np.lexsort(rows.T)
    is_new, ids = np.ones(len(rows), bool), np.empty(len(rows), np.int64)
    is_new[1:] = np.diff(rows[order], axis=0).any(axis=1)
    ids[order] = is_new.cumsum() - 1
    return order[is_new], ids


def edges_of(triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Starts and ends. Edge 3t + k leaves corner k of triangle t."""
    return triangles.ravel(), np.roll(triangles, -1, axis=1).ravel()


def edge_keys(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return one number for each edge, the same in both directions. Its upper half is the lower point."""
    return np.minimum(starts, ends, dtype=np.int64) << 32 | np.maximum(starts, ends)


def twins_of(triangles: np.ndarray) -> np.ndarray:
    """For each edge, the other between the same points; -1 unless there are just those two."""
    keys = edge_keys(*edges_of(triangles))
    order = np.argsort(keys)
    same = np.concatenate([[False], np.diff(keys[order]) == 0, [False]])
    pairs = np.flatnonzero(same[1:-1] & ~same[:-2] & ~same[2:])
    twins = np.full(len(keys), -1, np.int64)
    twins[order[pairs]], twins[order[pairs + 1]] = order[pairs + 1], order[pairs]
    return twins


def parts_of(count: int, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """For each of `count` things, the least that these links join it to."""
    parents = np.arange(count, dtype=np.int64)
    while (apart := starts != ends).any():
        starts, ends = starts[apart], ends[apart]
        parents[np.maximum(starts, ends)] = np.minimum(starts, ends)
        while not np.array_equal(parents, above := parents[parents]):
            parents = above
        starts, ends = parents[starts], parents[ends]
    return parents


@kernel
def numbered_edges(triangles: np.ndarray, points: int) -> tuple[np.ndarray, np.ndarray]:
    """(n, 2) points of the different edges, and the edge that leaves each corner."""
    ends, leaving = np.empty((triangles.size, 2), np.int32), np.empty((len(triangles), 3), np.int32)
    # The edges of each lower point form a list.
    latest, earlier, count = np.full(points, -1, np.int32), np.empty(triangles.size, np.int32), 0
    for triangle in range(len(triangles)):
        for corner in range(3):
            a, b = triangles[triangle, corner], triangles[triangle, (corner + 1) % 3]
            low, high = np.uint64(min(a, b)), max(a, b)
            edge = latest[low]
            while edge >= 0 and ends[np.uint64(edge), 1] != high:
                edge = earlier[np.uint64(edge)]
            if edge < 0:
                edge, count = np.int32(count), count + 1
                ends[edge, 0], ends[edge, 1], earlier[edge], latest[low] = low, high, latest[low], edge
            leaving[triangle, corner] = edge
    return ends[:count], leaving
