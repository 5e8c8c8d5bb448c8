"""The endless network of streams, made in tiles from the largest rivers down. It depends only on the seed.

Each level has a grid that is four times as fine as the last. It cuts that level's reaches into four, and
adds the streams that join them. Level 0 is the finest. Units are those of `reaches`.
"""

import math
from itertools import product
from typing import Any

import numpy as np

from ....basics import workers
from ....basics.arrays import joined_records
from ....basics.jit import helper, inline, kernel, quick_kernel
from ....basics.noise import hash_component, lattice_hash, noise2
from ....basics.workers import cached_once
from ...noises import noise_seed
from . import trunks
from .catchments import MARGIN, TILE, Window, find_streams
from .reaches import REACH, floor_half_width, halved, length_of, unit_vector

Square = tuple[float, float, float, float]  # its west, south, east and north sides

MEANDER_NOISE = 215

LEVELS = 3  # under that of the trunks
FULL_MEANDERS_FROM = 0.65  # the half width of a valley's floor
MEANDER_SIZE = 15.0  # of the noise by which straight and winding stretches take turns
CONFLUENCE = 0.7  # floor half widths of calm water, which show that a reach ends where another joins it
LAKE_CHANCE = 0.1  # for each reach that is cut into four
TARN_CHANCE = 0.36  # the same at the heads of valleys
TARNS_UP_TO = 150.0  # the area that drains through one


@quick_kernel
def _beginning_in(reaches: np.ndarray, square: Square, spread: float) -> np.ndarray:
    """Return the reaches that begin in a square, or within `spread` times their own extent of it.

    That extent takes in a reach's length, its valley's floor and its lake.
    """
    west, south, east, north = square
    kept = np.empty(len(reaches), np.int32)
    count = 0
    for i, reach in enumerate(reaches):
        top, bottom = reach.upper, reach.lower
        extent = max(abs(bottom.x - top.x), abs(bottom.y - top.y)) + 1.3 * max(top.lake, bottom.lake)
        margin = spread * (extent + floor_half_width(reach.area))
        kept[count] = i
        count += west - margin <= top.x < east + margin and south - margin <= top.y < north + margin
    out = np.empty(count, REACH)
    for i in range(count):
        out[i] = reaches[kept[i]]
    return out


@helper
def _add_lakes(quarters: np.ndarray) -> None:
    """Turn the middle two of some reaches' quarters into a lake. The outer two take their fall."""
    for start in range(0, len(quarters), 4):
        first, second, third, last = (
            quarters[start],
            quarters[start + 1],
            quarters[start + 2],
            quarters[start + 3],
        )
        hashed = lattice_hash(first.name, 4, 0, 0)
        # The valley that joins there would cut into the lake's rim.
        is_confluence = last.calm > CONFLUENCE * floor_half_width(last.area) or third.calm > 0
        is_free = first.upper.z > last.lower.z and not is_confluence
        chance = TARN_CHANCE if first.area < TARNS_UP_TO else LAKE_CHANCE
        if is_free and hash_component(hashed, 0) < 2 * chance - 1:
            first.lower.z = second.upper.z = third.lower.z = last.upper.z = second.lower.z
            length = min(length_of(second), length_of(third))
            second.lower.lake = third.upper.lake = np.sqrt(length) * (0.4 + 0.15 * hash_component(hashed, 1))


@inline
def _turn(end: Any, swing: float) -> None:
    """Turn the heading at the end of a reach to the left, by the angle whose tangent is `swing`."""
    x, y = end.heading_x, end.heading_y
    end.heading_x, end.heading_y = unit_vector(x - swing * y, y + swing * x)


@helper
def sinuosity(seed: int, end: Any) -> float:
    """Return how much a river winds at the end of a reach: from nearly 0 to about 1."""
    noise, _, _ = noise2(noise_seed(seed, MEANDER_NOISE), end.x / MEANDER_SIZE, end.y / MEANDER_SIZE)
    return min(max(0.72 + 1.1 * noise, 0.15), 1.3)


@helper
def _add_meanders(seed: int, quarters: np.ndarray) -> None:
    """Make the quarters of each large river's reach swing to the left, and then to the right."""
    for start in range(0, len(quarters), 2):
        first, second = quarters[start], quarters[start + 1]
        side = 1 if start % 4 == 0 else -1
        size = min(floor_half_width(first.area) / FULL_MEANDERS_FROM, 1.0)
        _turn(first.upper, side * size * sinuosity(seed, first.upper))
        _turn(second.lower, -side * size * sinuosity(seed, second.lower))
        hashed = lattice_hash(first.name, 6, 0, 0)
        bend = first.lower
        scale = size * sinuosity(seed, bend) * (length_of(first) + length_of(second)) / (1 + 3 * bend.lake)
        aside = side * scale * (0.25 + 0.18 * hash_component(hashed, 0))
        along = 0.12 * scale * hash_component(hashed, 1)
        bend.x += along * bend.heading_x - aside * bend.heading_y
        bend.y += along * bend.heading_y + aside * bend.heading_x
        second.upper = bend


@kernel
def _refine(window: Window, coarser: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the quarters of some coarser reaches, and the streams that join them in a tile."""
    quarters = halved(halved(coarser))
    _add_lakes(quarters)
    if window.level == 0:
        _add_meanders(window.seed, quarters)
    return quarters, find_streams(window, quarters)


def _spacing(level: int) -> float:
    return 4.0**level


def _widened(square: Square, margin: float) -> Square:
    west, south, east, north = square
    return west - margin, south - margin, east + margin, north + margin


@cached_once(128)
def _tile(seed: int, level: int, x: int, y: int) -> np.ndarray:
    """Return the reaches that belong to one tile. Some begin up to `MARGIN` nodes outside it."""
    if level == LEVELS:
        return trunks.find_trunks(seed, x, y)
    spacing = _spacing(level)
    width = TILE * spacing
    square = x * width, y * width, (x + 1) * width, (y + 1) * width
    coarser = reaches_near(seed, square, MARGIN * spacing, level + 1)
    quarters, streams = _refine(Window(seed, level, spacing, x * TILE - MARGIN, y * TILE - MARGIN), coarser)
    return joined_records([_beginning_in(quarters, square, 0.0), streams])


def reaches_near(seed: int, square: Square, distance: float, level: int = 0) -> np.ndarray:
    """Return the reaches of one level whose floors may come within `distance` of a square."""
    square = _widened(square, distance)
    width = (trunks.TILE if level == LEVELS else TILE) * _spacing(level)
    overhang = (3 if level == LEVELS else MARGIN + 2) * _spacing(level)
    west, south, east, north = (math.floor(side / width) for side in _widened(square, overhang))
    places = list(product(range(west, east + 1), range(south, north + 1)))
    tiles = workers.run_shared(lambda place: _tile(seed, level, *place), places)
    return joined_records([_beginning_in(tile, square, 1.0) for tile in tiles])
