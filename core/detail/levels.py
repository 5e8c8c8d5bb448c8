"""The quadtree of columns: each level halves the one above, and the leaves cover the ground exactly once.

A column's place is its x and y, counted in columns of its own level.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..column_grid import ColumnKey

ROOTS_ACROSS = 3  # at most this many of the largest columns reach from the middle to the horizon
_QUARTERS = np.array([(0, 0), (1, 0), (0, 1), (1, 1)])

Rectangle = tuple[int, int, int, int]  # of level 0: the first x and y, and those past the last
Splits = Callable[[int, np.ndarray], np.ndarray]  # for a level and (n, 2) places, which are too coarse


class Quadtree(NamedTuple):
    """The columns of all levels that one view or shot needs."""

    roots: list[ColumnKey]  # those of the top level, each of which is also a leaf or a branch
    leaves: set[ColumnKey]  # those that show
    branches: set[ColumnKey]  # those that are split


def top_level(far_radius: float, width: float) -> int:
    """Return the level of the roots for a horizon at `far_radius` m, if level 0 is `width` m wide."""
    return max(math.ceil(math.log2(far_radius / (ROOTS_ACROSS * width))), 1)


def places_within(centres: np.ndarray, radius: float, width: float) -> np.ndarray:
    """Return the places of the columns of `width` m that come within `radius` of any of (n, 2) centres."""
    reach = math.ceil(radius / width) + 1
    span = np.arange(-reach, reach + 1)
    offsets = np.stack(np.meshgrid(span, span), -1).reshape(-1, 2)
    places = np.floor(centres / width).astype(np.int64)[:, None] + offsets
    return np.unique(places[squared_gaps(centres[:, None], places, width) <= radius**2], axis=0)


def squared_gaps(points: np.ndarray, places: np.ndarray, width: Any) -> np.ndarray:
    """Return the squared horizontal distances from points to the columns of `width` m at some places."""
    gaps = (abs((places + 0.5) * width - points) - width / 2).clip(0)
    return (gaps**2).sum(axis=-1)


def grow_quadtree(
    top: int, roots: np.ndarray, splits: Splits, finest: int = 0, most: float = math.inf
) -> Quadtree | None:
    """Return the tree that `splits` makes of the (n, 2) roots, from the level `top` down to `finest`.

    Return None if it would have over `most` leaves.
    """
    tree = Quadtree(_keys(top, roots), leaves=set(), branches=set())
    places = roots
    for level in range(top, finest - 1, -1):
        if len(tree.leaves) + len(places) > most:
            return None
        is_split = splits(level, places) if level > finest and len(places) else np.zeros(len(places), bool)
        tree.leaves.update(_keys(level, places[~is_split]))
        tree.branches.update(_keys(level, places[is_split]))
        places = (2 * places[is_split, None] + _QUARTERS).reshape(-1, 2)
    return tree


def _keys(level: int, places: np.ndarray) -> list[ColumnKey]:
    return [ColumnKey(level, x, y) for x, y in places.tolist()]


def children(key: ColumnKey) -> list[ColumnKey]:
    """Return a column's four quarters, one level down."""
    return [ColumnKey(key.level - 1, 2 * key.x + dx, 2 * key.y + dy) for dy in (0, 1) for dx in (0, 1)]


def ancestors(key: ColumnKey, top: int) -> Iterator[ColumnKey]:
    """Return the coarser columns that hold a column, from its parent up to the level `top`."""
    return (ColumnKey(key.level + up, key.x >> up, key.y >> up) for up in range(1, top - key.level + 1))


def touches(level: int, places: np.ndarray, rectangles: Iterable[Rectangle]) -> np.ndarray:
    """Return which columns overlap a rectangle, or the ring of level 0 round it that keeps seams off it."""
    corners = np.array(list(rectangles), np.int64).reshape(-1, 1, 2, 2)
    lows, highs = corners[:, :, 0] - 1, corners[:, :, 1] + 1
    size = 2.0**level
    overlaps = (places * size < highs) & ((places + 1) * size > lows)  # indexed [rectangle, column, axis]
    return overlaps.all(axis=2).any(axis=0)
