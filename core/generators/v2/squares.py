"""Finds which squares of a grid some points need. Square (0, 0) has its middle at the origin."""

import math
from itertools import product

import numpy as np

Square = tuple[int, int]


def squares_meeting(low: tuple[float, float], high: tuple[float, float], side: float) -> list[Square]:
    """Return the squares that meet a rectangle, in order."""
    columns, rows = (
        range(math.floor(a / side + 0.5), math.floor(b / side + 0.5) + 1)
        for a, b in zip(low, high, strict=True)
    )
    return list(product(columns, rows))


def squares_near(x: np.ndarray, y: np.ndarray, side: float, margin: float = 0.0) -> list[Square]:
    """Return, in order, at least the squares within `margin` of the points. That is under half a side."""
    if not len(x):
        return []
    low, high = (x.min() - margin, y.min() - margin), (x.max() + margin, y.max() + margin)
    if max(high[0] - low[0], high[1] - low[1]) < 2 * side:
        return squares_meeting(low, high, side)
    corners = [
        np.floor((x + along_x) / side + 0.5) + 1j * np.floor((y + along_y) / side + 0.5)
        for along_x, along_y in product({-margin, margin}, repeat=2)
    ]
    return [(int(square.real), int(square.imag)) for square in np.unique(corners).tolist()]
