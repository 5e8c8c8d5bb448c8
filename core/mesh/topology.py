"""Finds how the points, edges and parts of any triangle mesh hang together."""

import numpy as np

from ..basics.jit import kernel


def unique_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the index at which each different row first occurs, and which of those each row equals."""
    order = np.lexsort(rows.T)
    is_new = np.ones(len(rows), bool)
    is_new[1:] = np.diff(rows[order], axis=0).any(axis=1)
    ids = np.empty(len(rows), np.int64)
    ids[order] = is_new.cumsum() - 1
    return order[is_new], ids


def edges_of(triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the start and the end point of every edge. Edge 3t + k leaves corner k of triangle t."""
    return triangles.ravel(), np.roll(triangles, -1, axis=1).ravel()


def edge_keys(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return one number for each edge, the same in both directions. Its upper half is the lower point."""
    return np.minimum(starts, ends, dtype=np.int64) << 32 | np.maximum(starts, ends)


def twins_of(triangles: np.ndarray) -> np.ndarray:
    """Return, for each edge, the other one between the same points, or -1 unless there are just two."""
    keys = edge_keys(*edges_of(triangles))
    order = np.argsort(keys)
    # Whether each sorted key equals the one before it, with a False at each end.
    repeats = np.concatenate([[False], np.diff(keys[order]) == 0, [False]])
    # A key starts a pair if the next one repeats it, while neither it nor the one after that is a repeat.
    pairs = np.flatnonzero(repeats[1:-1] & ~repeats[:-2] & ~repeats[2:])
    first, second = order[pairs], order[pairs + 1]
    twins = np.full(len(keys), -1, np.int64)
    twins[first] = second
    twins[second] = first
    return twins


def connected_components(count: int, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return the connected component of each of `count` items, as the lowest item in that component.

    Item `starts[i]` is linked to item `ends[i]`.
    """
    parents = np.arange(count, dtype=np.int64)
    while (apart := starts != ends).any():
        starts, ends = starts[apart], ends[apart]
        parents[np.maximum(starts, ends)] = np.minimum(starts, ends)
        # Point each item straight at its root, and let the links join those roots.
        while not np.array_equal(parents, grandparents := parents[parents]):
            parents = grandparents
        starts, ends = parents[starts], parents[ends]
    return parents


@kernel
def numbered_edges(triangles: np.ndarray, point_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the (n, 2) points of the different edges, and the edge that leaves each triangle's corners."""
    ends = np.empty((triangles.size, 2), np.int32)  # the lower point first
    leaving = np.empty((len(triangles), 3), np.int32)
    # The edges with the same lower point form a linked list, which -1 ends.
    last_of_point = np.full(point_count, -1, np.int32)
    previous = np.empty(triangles.size, np.int32)
    count = 0
    for triangle in range(len(triangles)):
        for corner in range(3):
            a, b = triangles[triangle, corner], triangles[triangle, (corner + 1) % 3]
            low, high = np.uint64(min(a, b)), max(a, b)
            edge = last_of_point[low]
            while edge >= 0 and ends[np.uint64(edge), 1] != high:
                edge = previous[np.uint64(edge)]
            if edge < 0:
                edge = np.int32(count)
                count += 1
                previous[edge] = last_of_point[low]
                last_of_point[low] = edge
                ends[edge, 0], ends[edge, 1] = low, high
            leaving[triangle, corner] = edge
    return ends[:count], leaving
