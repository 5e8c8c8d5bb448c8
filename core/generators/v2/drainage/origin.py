"""Chooses where in the endless land a terrain's origin lies: beside a river, in a high range.

Only the seed decides, so that the ground changes smoothly while another setting is dragged. Units are those
of `reaches`.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from ....basics.jit import inline, kernel
from . import network
from .reaches import LEAST_RIVER, floor_half_width, length_of, nearest_on_reach
from .uplift import steepness_at

MIDDLE = 512.0  # along x and y, of the square in which a range is sought. That then needs few tiles.
RANGE_SEARCH = 240.0  # half of that square's width
RIVER_AREAS = 5000.0, 30_000.0  # the least and the most that should drain past the origin
ASIDE = 0.62  # from the river, in half widths of its floor
LEAST_COVE = 80.0  # the area that must drain into it
COVE_SEARCH = 16.0  # how far from a range's foot a cove is sought
SEA_VIEW = 18.0  # how far from that the water should be open


@kernel
def _river_in_range(seed: int, reaches: np.ndarray) -> tuple[float, float]:
    """Return the place on some coarse reaches where a large, winding river has the steepest land round it."""
    x, y = np.empty(len(reaches)), np.empty(len(reaches))
    for i, reach in enumerate(reaches):
        x[i], y[i] = reach.upper.x, reach.upper.y
    steepness = steepness_at(seed, x, y)
    best, best_score = 0, -np.inf
    for i, reach in enumerate(reaches):
        size = min(reach.area / RIVER_AREAS[0], RIVER_AREAS[1] / reach.area, 1.0)
        score = 2.6 * steepness[i] + size - reach.upper.lake - reach.lower.lake
        score += 0.6 * network.sinuosity(seed, reach.upper)
        if score > best_score:
            best, best_score = i, score
    return x[best], y[best]


@kernel
def _foot_of_range(seed: int) -> tuple[float, float]:
    """Return the point near the land's middle at which it gets steeper most quickly."""
    count = 40
    x, y = np.empty(count * count), np.empty(count * count)
    for i in range(len(x)):
        x[i] = MIDDLE + (i % count * 2 / count - 1) * RANGE_SEARCH
        y[i] = MIDDLE + (i // count * 2 / count - 1) * RANGE_SEARCH
    steepness = steepness_at(seed, x, y)
    best, best_rise = 0, 0.0
    for i in range(count, len(x) - count):
        rise = (steepness[i + 1] - steepness[i - 1]) ** 2 + (steepness[i + count] - steepness[i - count]) ** 2
        if rise > best_rise and 0 < i % count < count - 1:
            best, best_rise = i, rise
    return x[best], y[best]


@kernel
def _best_bank(
    reaches: np.ndarray, near: tuple[float, float], areas: tuple[float, float], pull: float
) -> tuple[float, float]:
    """Return a point on the floor beside one of some reaches, which is clear of all other water.

    `areas` should drain past it, at least and at most. `pull` is how much its distance from `near` counts.
    """
    least, most = areas
    best, best_score = near, -np.inf
    for reach in reaches:
        if reach.area < least / 4:
            continue
        top = reach.upper
        for side in (-1, 1):
            aside = side * min(max(ASIDE * floor_half_width(reach.area), 0.2), 0.55)
            x, y = top.x - aside * top.heading_y, top.y + aside * top.heading_x
            clearance = 0.15
            for other in reaches:
                if other.area >= LEAST_RIVER:
                    clearance = min(clearance, _gap(other, x, y))
            fit = min(reach.area / least, most / reach.area, 1.0)
            gradient = (top.z - reach.lower.z) / length_of(reach)
            away = np.sqrt((x - near[0]) ** 2 + (y - near[1]) ** 2)
            score = 40 * clearance + 3 * fit - 10 * gradient - pull * away
            if score > best_score:
                best, best_score = (x, y), score
    return best


@inline
def _gap(reach: Any, x: float, y: float) -> float:
    """Return about how far a point is from a reach's lake, or from the belt in which its river winds."""
    distance, _ = nearest_on_reach(reach, x, y)
    return (
        distance
        - 1.3 * max(reach.upper.lake, reach.lower.lake)
        - min(0.5 * floor_half_width(reach.area), 0.35)
    )


@kernel
def _best_cove(reaches: np.ndarray, near: tuple[float, float]) -> tuple[float, float]:
    """Return a place on a stream from which open water would lie ahead, if the sea came up to it."""
    best, best_score = near, -np.inf
    for reach in reaches:
        top = reach.upper
        if reach.area < LEAST_COVE or max(abs(top.x - near[0]), abs(top.y - near[1])) > COVE_SEARCH:
            continue
        ahead = drowned = behind = dry = 1
        for other in reaches:
            x, y = other.upper.x - top.x, other.upper.y - top.y
            squared = x * x + y * y
            if squared < SEA_VIEW**2:
                weight = 1 + 3 * (squared < (SEA_VIEW / 3) ** 2)
                if x * top.heading_x + y * top.heading_y > 0.3 * np.sqrt(squared):
                    ahead += weight
                    drowned += weight * (other.upper.z < top.z - 0.5)
                elif x * top.heading_x + y * top.heading_y < -0.3 * np.sqrt(squared):
                    behind += weight
                    dry += weight * (other.upper.z > top.z)
        score = 2 * drowned / ahead + min(dry / behind, 0.6)
        if score > best_score:
            best, best_score = (top.x, top.y), score
    return best


@lru_cache(maxsize=64)
def find_origin(seed: int, is_coast: bool) -> tuple[float, float]:
    """Return the place of a terrain's origin: beside a river in a high range, or in a cove at its foot."""
    if is_coast:
        x, y = _foot_of_range(seed)
        x, y = _best_cove(network.reaches_near(seed, (x, y, x, y), COVE_SEARCH + SEA_VIEW), (x, y))
        return _best_bank(network.reaches_near(seed, (x, y, x, y), 2.0), (x, y), (LEAST_COVE, np.inf), 3.0)
    # A coarse level says where the rivers are, for much less than the finest would cost.
    x, y = _river_in_range(seed, network.reaches_near(seed, (MIDDLE,) * 4, RANGE_SEARCH, level=2))
    return _best_bank(network.reaches_near(seed, (x, y, x, y), 4.0), (x, y), RIVER_AREAS, 0.1)
