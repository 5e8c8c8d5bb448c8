"""Finds which squares of a grid some points need. Square (0, 0) has its middle at the origin."""

import math
from itertools import product

import numpy as np

from ...basics.arrays import rectangle_round
from ...basics.jit import quick_kernel

Square = tuple[int, int]


def squares_meeting(low: tuple[float, float], high: tuple[float, float], side: float) -> list[Square]:
    """Return the squares that meet a rectangle, in order."""
    columns = range(math.floor(low[0] / side + 0.5), math.floor(high[0] / side + 0.5) + 1)
    rows = range(math.floor(low[1] / side + 0.5), math.floor(high[1] / side + 0.5) + 1)
    return list(product(columns, rows))


@quick_kernel
def _squares_under(x: np.ndarray, y: np.ndarray, side: float, margin: float) -> np.ndarray:
    """Return rows of the first column and row and the last ones that some points need. Most repeats go."""
    spans = np.empty((len(x), 4), np.int64)
    west = south = np.inf  # of the places that need no square but those of the last row
    east = north = -np.inf
    count = 0
    for i in range(len(x)):
        if (west < x[i]) & (x[i] < east) & (south < y[i]) & (y[i] < north):
            continue
        span = spans[count]
        span[0], span[2] = np.floor((x[i] - margin) / side + 0.5), np.floor((x[i] + margin) / side + 0.5)
        span[1], span[3] = np.floor((y[i] - margin) / side + 0.5), np.floor((y[i] + margin) / side + 0.5)
        west, east = (span[0] - 0.5) * side + margin, (span[2] + 0.5) * side - margin
        south, north = (span[1] - 0.5) * side + margin, (span[3] + 0.5) * side - margin
        count += 1
    return spans[:count]


def squares_near(x: np.ndarray, y: np.ndarray, side: float, margin: float = 0.0) -> list[Square]:
    """Return, in order, at least the squares within `margin` of the points. That is under half a side."""
    if not len(x):
        return []
    west, south, east, north = rectangle_round(x, y)
    if max(east - west, north - south) < 2 * side:
        return squares_meeting((west - margin, south - margin), (east + margin, north + margin), side)
    spans = set(map(tuple, _squares_under(x, y, float(side), float(margin)).tolist()))
    return sorted({square for span in spans for square in product(span[::2], span[1::2])})
