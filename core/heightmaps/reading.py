"""What a reader finds in a heightmap's file, and what all readers share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..basics.errors import KarstError
from ..basics.jobs import Steps
from ..basics.limits import MAX_MAP_RISE, MAX_MAP_SIDE

FLOAT_WHITE = 1.0  # Floats are shares of this if the whole map lies within about 0 to 1, and else heights.


@dataclass
class Reading:
    """A map's cells. A height is the value times `scale`, plus `offset`, in `unit`."""

    values: np.ndarray  # float32, in the file's order of rows, and NaN where there is no data
    white: float | None = None  # the value that stands for the top of a range; None if they are heights
    scale: float = 1.0
    offset: float = 0.0
    unit: float | None = None  # m; None if the file does not say
    is_packed: bool = False  # into a picture's colours, as web maps are
    notes: list[str] = field(default_factory=list)


class CoordinateSystem(NamedTuple):
    """What a file says of its coordinates."""

    unit: float | None = None  # metres or degrees in one of its units; None if it does not say
    is_degrees: bool = False
    projection: str = ""  # a PROJ string, where the file names a whole coordinate system
    height_unit: float | None = None  # m; below 0 for depths
    notes: tuple[str, ...] = ()


class Source(NamedTuple):
    """A file whose header has been read."""

    shape: tuple[int, int]  # rows and columns
    steps: Steps[Reading]  # reads its cells
    transform: np.ndarray | None = None  # (3, 3), from the (column, row, 1) of cells' corners to coordinates
    system: CoordinateSystem = CoordinateSystem()
    is_picture: bool = False  # It may run from black to white even if it has a place on a map.


class Footprint(NamedTuple):
    """How a map lies on the ground, once its first row is its northern one."""

    cell: tuple[float, float]  # m along a row and along a column
    latitude: float | None = None  # of its middle, in degrees
    rotation: float = 0.0  # radians, anticlockwise from east to its rows


def in_one_step(read: Callable[..., Reading], *arguments: Any) -> Steps[Reading]:
    """Run a read that cannot show its progress as one step, which is put off until the cells are wanted."""
    yield 0.0
    return read(*arguments)


def north_up(west: float, north: float, cell: Sequence[float]) -> np.ndarray:
    """Return the transform of a grid whose first row is its northern one."""
    return np.array([[cell[0], 0, west], [0, -cell[1], north], [0, 0, 1]])


def check_sides(columns: int, rows: int) -> None:
    """Refuse a map with too many or too few cells along a side."""
    if max(columns, rows) > MAX_MAP_SIDE:
        raise KarstError(
            f"it is too large: {columns:,} × {rows:,} cells, and the limit is {MAX_MAP_SIDE:,} a side"
        )
    if min(columns, rows) < 2:
        raise KarstError(f"it is too small: {columns} × {rows} cells, and it needs two a side")


def check_rise(rise: float, size: Sequence[float]) -> None:
    """Refuse ground so steep that it would be all walls, and fill any memory."""
    if abs(rise) > max(MAX_MAP_RISE, min(map(abs, size))):
        raise KarstError(
            f"it rises by {abs(rise):,.0f} m, which is over {MAX_MAP_RISE:,.0f} m and more than its width. "
            "Give it a larger size or a smaller height range"
        )
