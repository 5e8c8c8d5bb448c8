"""Small operations on arrays that keep the GIL, for the code that every column runs through.

numpy gives the GIL up for any array of over 500 values. Another thread then takes it, and this one sleeps for
far longer than the operation took.
"""

from collections.abc import Sequence

import numpy as np

from .jit import quick_kernel
from .scalars import f32, higher, lower

Rectangle = tuple[float, float, float, float]  # its west, south, east and north sides


@quick_kernel
def filled(rows: int, count: int, value: float) -> np.ndarray:
    """Return a float32 table with `count` copies of a value in each row."""
    table = np.empty(rows * count, f32)
    for i in range(len(table)):
        table[i] = value
    return table.reshape(rows, count)


@quick_kernel
def grid_points(xs: np.ndarray, ys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the x and the y of all points of a grid, with x fastest."""
    x, y = np.empty((len(ys), len(xs))), np.empty((len(ys), len(xs)))
    for j in range(len(ys)):
        for i in range(len(xs)):
            x[j, i], y[j, i] = xs[i], ys[j]
    return x.reshape(-1), y.reshape(-1)


@quick_kernel
def value_range(values: np.ndarray) -> tuple[float, float]:
    """Return the least and the greatest of a flat array's values. There must be at least one."""
    low = high = other_low = other_high = values[-1]
    for i in range(len(values) // 2):  # two at a time, so that no comparison waits for the last
        low, high = lower(low, values[2 * i]), higher(high, values[2 * i])
        other_low, other_high = lower(other_low, values[2 * i + 1]), higher(other_high, values[2 * i + 1])
    return lower(low, other_low), higher(high, other_high)


@quick_kernel
def rectangle_round(x: np.ndarray, y: np.ndarray) -> Rectangle:
    """Return the least rectangle that holds the points (x[i], y[i]). There must be at least one."""
    (west, east), (south, north) = value_range(x), value_range(y)
    return west, south, east, north


@quick_kernel
def has_any(values: np.ndarray) -> bool:
    """Return whether any value of a flat array is not 0."""
    is_found = False
    for i in range(len(values)):
        is_found |= values[i] != 0
    return is_found


def joined_records(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Return flat arrays of one record type end to end. numpy would copy them field by field."""
    return np.frombuffer(bytearray().join(part.view(np.uint8).data for part in parts), parts[0].dtype)
