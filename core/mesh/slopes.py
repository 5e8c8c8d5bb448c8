"""The shape of a sloped block, for the mesher and for collisions alike.

Where blocks meet, a corner with a floor and no ceiling round it may move half a block up or down: to close a
step, or to where the field puts the ground. All blocks at that corner move with it, so slabs, ramps and
saddles meet without gaps, and a slope may run from the middle of one layer to the middle of the next. Steeper
ground keeps walls between its slopes. Ceilings stay, so neither rock nor air gets thinner than half a block.
"""

import numpy as np

from ..basics.jit import helper, inline
from ..basics.limits import TRUNCATION
from ..basics.scalars import ZERO, f32
from .grid import Index, corner_of, value_at


def sample_limit(voxel: float) -> float:
    """Return the density at which samples are cut off before the slopes are read from them."""
    return min(2 * voxel, TRUNCATION)


@helper
def corner_lift(samples: np.ndarray, cell: Index) -> int:
    """Return by how many half blocks the corner amid a cell's eight blocks rises: -1, 0 or 1."""
    below = above = ZERO  # the summed densities of the lower four blocks, and of the upper four
    rock_below = rock_above = 0  # how many of those are rock
    for corner in range(4):
        low = value_at(samples, corner_of(cell, corner))
        high = value_at(samples, corner_of(cell, corner + 4))
        if low <= ZERO < high:  # a ceiling
            return 0
        below += low
        above += high
        rock_below += low > ZERO  # counts without a branch
        rock_above += high > ZERO
    if rock_below == rock_above:  # only walls
        return 0
    if (rock_below == 4) != (rock_above == 0):  # the foot and the brink of a step meet halfway
        return 1 if rock_above else -1
    # These sums have the sign of the density a quarter block above the corner, and a quarter block below.
    if below + f32(3) * above > ZERO:
        return 1
    return 0 if f32(3) * below + above > ZERO else -1


@inline
def folds_first(a: int, b: int, c: int, d: int) -> bool:
    """Return whether a block's top, with these heights at its corners, folds from a to c and not b to d.

    It folds along the more level diagonal, or else along the higher one.
    """
    return abs(a - c) < abs(b - d) or (abs(a - c) == abs(b - d) and a + c > b + d)
