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
    """Where densities are cut off before `lift` sees them."""
    return min(2 * voxel, TRUNCATION)


@helper
def lift(samples: np.ndarray, cell: Index) -> int:
    """By how many half blocks the corner amid a cell's eight blocks rises: -1, 0 or 1."""
    below = above = ZERO
    rock_below = rock_above = 0
    for corner in range(4):
        low, high = value_at(samples, corner_of(cell, corner)), value_at(samples, corner_of(cell, corner + 4))
        if low <= ZERO < high:
            return 0
        below, above = below + low, above + high
        rock_below, rock_above = rock_below + (low > ZERO), rock_above + (high > ZERO)
    if rock_below == rock_above:  # only walls
        return 0
    if (rock_below == 4) != (rock_above == 0):  # the foot and the brink of a step meet halfway
        return 1 if rock_above else -1
    # The density a quarter block above and below the corner.
    if below + f32(3) * above > ZERO:
        return 1
    return 0 if f32(3) * below + above > ZERO else -1


@inline
def folds_first(a: int, b: int, c: int, d: int) -> bool:
    """Whether a top with these heights folds along a to c: the more level diagonal, or else the higher."""
    return abs(a - c) < abs(b - d) or (abs(a - c) == abs(b - d) and a + c > b + d)
