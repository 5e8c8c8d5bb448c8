"""Which things hang together."""

import numpy as np


def parts_of(count: int, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """For each of `count` things, the least that these links join it to."""
    parents = np.arange(count)
    while (apart := starts != ends).any():
        starts, ends = starts[apart], ends[apart]
        parents[np.maximum(starts, ends)] = np.minimum(starts, ends)
        while not np.array_equal(parents, above := parents[parents]):
            parents = above
        starts, ends = parents[starts], parents[ends]
    return parents
