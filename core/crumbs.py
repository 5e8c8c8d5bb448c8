"""Finds crumbs: a few samples of rock that no other rock touches.

The tip of a block can hang on a neck that is thinner than a voxel. Its mesh would hover beside the cliff.
Grids are the words of `signs`.
"""

import numpy as np

from .basics.jit import inline, kernel, trailing_zeros
from .mesh.grid import CHUNK

MOST_SAMPLES = 48  # in all of a column's crumbs. More are something else, such as a small island.
CRUMB_CLEARANCE = 0.25  # voxels from any rock, at which a sample that is left out seems to lie
NO_CRUMBS = np.empty((0, 3), np.int64)


@inline
def _spread(rock: np.ndarray, held: np.ndarray, z: int) -> bool:
    """Hold the rock of one layer that touches held rock, and return whether there was any more."""
    has_spread = False
    for y in range(1, rock.shape[1] - 1):
        if held[z, y] != rock[z, y]:
            bits = rock[z, y] & (
                held[z, y] | held[z - 1, y] | held[z + 1, y] | held[z, y - 1] | held[z, y + 1]
            )
            wider = rock[z, y] & (bits | bits << 1 | bits >> 1)
            while wider != bits:
                bits, wider = wider, rock[z, y] & (wider | wider << 1 | wider >> 1)
            has_spread |= bits != held[z, y]
            held[z, y] = bits
    return has_spread


@kernel
def find_crumbs(rock: np.ndarray) -> np.ndarray:
    """Return the x, y and z of the samples of a column's crumbs, as (n, 3) indices.

    Rock that reaches a sample which a neighbouring column has too counts as held, so that the two agree.
    """
    layers, side = rock.shape
    shared = side - CHUNK
    inner = (1 << CHUNK) - (1 << shared)
    held = rock.copy()
    for z in range(1, layers - 1):
        for y in range(shared, CHUNK):
            held[z, y] &= ~inner
    has_spread = True
    while has_spread:
        has_spread = False
        for z in range(1, layers - 1):
            has_spread |= _spread(rock, held, z)
        for z in range(layers - 2, 0, -1):
            has_spread |= _spread(rock, held, z)

    samples, count = np.empty((MOST_SAMPLES, 3), np.int64), 0
    for z in range(layers):
        for y in range(side):
            bits = rock[z, y] & ~held[z, y]
            while bits:
                if count == MOST_SAMPLES:
                    return samples[:0]
                samples[count, 0], samples[count, 1], samples[count, 2] = trailing_zeros(bits), y, z
                bits &= bits - 1
                count += 1
    return samples[:count]
