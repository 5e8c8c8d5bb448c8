"""What a reader finds in a file, and what readers share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..errors import KarstError
from ..limits import MAX_MAP_RISE, MAX_MAP_SIDE

DEEPEST = -12_000.0  # lower values mark missing data, and so does -9999
LARGEST_DEGREES = 0.02  # a cell up to this size, at a longitude and a latitude, may be in degrees
FOOT = 0.3048
EQUATOR, FLATTENING = 6378137.0, 1 / 298.257223563  # WGS 84


@dataclass
class Reading:
    values: np.ndarray  # float32, with the north row first, and NaN where there is no data
    white: float | None = None  # the value that stands for the top of a range; None if they are metres
    cell: tuple[float, float] | None = None  # m from west to east and from south to north
    latitude: float | None = None  # of its middle, in degrees
    notes: list[str] = field(default_factory=list)


def check_sides(columns: int, rows: int) -> None:
    if max(columns, rows) > MAX_MAP_SIDE:
        raise KarstError(
            f"it is too large: {columns:,} × {rows:,} cells, and the limit is {MAX_MAP_SIDE:,} a side"
        )
    if min(columns, rows) < 2:
        raise KarstError(f"it is too small: {columns} × {rows} cells, and it needs two a side")


def check_rise(rise: float, size: Sequence[float]) -> None:
    """Steeper ground would be all walls, and fill any memory."""
    if abs(rise) > max(MAX_MAP_RISE, min(map(abs, size))):
        raise KarstError(
            f"it rises by {abs(rise):,.0f} m, which is over {MAX_MAP_RISE:,.0f} m and more than its width. "
            "Give it a larger size or a smaller height range"
        )


class System(NamedTuple):
    """What a file says of its coordinates."""

    is_degrees: bool | None = None  # None if it does not say
    is_web_mercator: bool = False
    level_unit: float = 1.0  # m
    upright_unit: float = 1.0


def mark_voids(values: np.ndarray) -> None:
    """Whether or not the file declares them. It must come before any change of unit."""
    for rows in np.array_split(values, len(values) // 512 + 1):
        rows[~((rows > DEEPEST) & (rows < 1e9)) | (rows == -9999)] = np.nan


def place(reading: Reading, cell: tuple[float, float], middle: tuple[float, float], system: System) -> None:
    """Gives it its cells in metres, from those and its middle in the file's own coordinates."""
    if not (min(cell) > 0 and math.isfinite(sum(middle))):
        raise KarstError("its cells have no size")
    is_degrees, unit = system.is_degrees, system.level_unit
    if is_degrees is None and max(cell) <= LARGEST_DEGREES and abs(middle[0]) <= 360 and abs(middle[1]) < 90:
        reading.notes.append("Its cells were taken to be in degrees. If they are metres, give its size")
        is_degrees = True
    if is_degrees:
        reading.cell, reading.latitude = in_metres(cell, middle[1]), middle[1]
        return
    if system.is_web_mercator:
        unit, reading.latitude = _web_mercator(middle[1])
    reading.cell = cell[0] * unit, cell[1] * unit


def in_metres(degrees: tuple[float, float], latitude: float) -> tuple[float, float]:
    """A cell's size, at the latitude of the map's middle."""
    if not abs(latitude) < 90:
        raise KarstError(f"its latitude of {latitude:g}° is not on Earth")
    squared, angle = FLATTENING * (2 - FLATTENING), math.radians(latitude)
    squeeze = 1 - squared * math.sin(angle) ** 2
    across, along = math.cos(angle) / math.sqrt(squeeze), (1 - squared) / squeeze**1.5
    return math.radians(degrees[0]) * EQUATOR * across, math.radians(degrees[1]) * EQUATOR * along


def _web_mercator(northing: float) -> tuple[float, float]:
    """The metres in one of its units, which it stretches away from the equator, and the latitude."""
    if not abs(northing) < 4 * EQUATOR:
        raise KarstError(f"its northing of {northing:g} is not on Earth")
    return 1 / math.cosh(northing / EQUATOR), math.degrees(math.atan(math.sinh(northing / EQUATOR)))


def white_of_floats(values: np.ndarray) -> float | None:
    """Programs that sculpt terrain write 0 to 1, give or take, and others write metres."""
    finite = values[np.isfinite(values) & (values > -9000)]
    return 1.0 if len(finite) and finite.min() >= -1.1 and finite.max() <= 2 else None
