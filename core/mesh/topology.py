"""Finds how the points, edges and parts of any triangle mesh hang together."""

import numpy as np

from ..basics.jit import kernel
from ..basics.noise import lattice_hash
from ..basics.scalars import i64


def unique_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the index at which each different row first occurs, and which of those each equals."""
    return _unique_rows(np.ascontiguousarray(rows, np.int64))


@kernel
def _unique_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    size = 2  # of a hash table that is at most half full
    while size < 2 * len(rows):
        size *= 2
    table = np.full(size, -1, np.int32)
    firsts = np.empty(len(rows), np.int64)
    ids = np.empty(len(rows), np.int64)
    count = 0
    for i in range(len(rows)):
        hashed = 0
        for value in rows[i]:
            hashed = i64(lattice_hash(hashed, value, value >> 32, 0))
        slot = (hashed ^ hashed >> 16) & (size - 1)
        while table[slot] >= 0:
            is_equal = True
            for column in range(rows.shape[1]):
                is_equal &= rows[table[slot], column] == rows[i, column]
            if is_equal:
                break
            slot = (slot + 1) & (size - 1)
        if table[slot] < 0:
            table[slot] = firsts[count] = i
            ids[i] = count
            count += 1
        else:
            ids[i] = ids[table[slot]]
    return firsts[:count], ids


def edges_of(triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the start and the end point of every edge. Edge 3t + k leaves corner k of triangle t."""
    return triangles.ravel(), np.roll(triangles, -1, axis=1).ravel()


def edge_keys(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return one number for each edge, the same in both directions. Its upper half is the lower point."""
    return np.minimum(starts, ends, dtype=np.int64) << 32 | np.maximum(starts, ends)


def twins_of(triangles: np.ndarray) -> np.ndarray:
    """Return, for each edge, the other one between the same points, or -1 unless there are just two."""
    ends, leaving = numbered_edges(triangles.astype(np.int32), int(triangles.max(initial=-1)) + 1)
    return _pair_up(leaving.reshape(-1), len(ends))


@kernel
def _pair_up(groups: np.ndarray, group_count: int) -> np.ndarray:
    """Return, for each item, the other one in its group, or -1 unless that group has just two."""
    sizes = np.zeros(group_count, np.int32)
    sums = np.zeros(group_count, np.int64)
    for i, group in enumerate(groups):
        sizes[group] += 1
        sums[group] += i
    others = np.empty(len(groups), np.int64)
    for i, group in enumerate(groups):
        others[i] = sums[group] - i if sizes[group] == 2 else -1
    return others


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
