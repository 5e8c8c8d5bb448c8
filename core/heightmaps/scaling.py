"""Turns what a file holds into a map without holes, whose size and heights are in metres."""

from typing import NamedTuple

import numpy as np

from ..basics.errors import KarstError
from ..basics.jobs import Steps, between
from ..basics.limits import MAP_SIZES, MAX_HEIGHT
from .mending import fill_holes, smooth_steps
from .reading import FLOAT_WHITE, Footprint, Reading, check_rise

FEW_LEVELS = 4  # A map with no more levels than this is meant as terraces, and is not smoothed.
SAMPLE_ROWS = 256  # the most rows in which its levels are sought
# By the value of white: how far apart the levels of 8 bits may be, also when they were widened to 16.
EIGHT_BIT_STEPS = {255.0: (1.0,), 65535.0: (257.0, 256.0)}
USUAL_RELIEF = 0.2  # from black to white, as a share of the width, where a file has no heights in metres
HIGHEST_GROUND = 9000.0  # m, on Earth

Sides = tuple[float, float]  # m: the width and the length, of which one may be 0 to keep the shape


class ScaledMap(NamedTuple):
    """A map that is ready to be stored and laid on the land."""

    values: np.ndarray  # from the south-west, in the file's own units
    size: tuple[float, float]  # m from its first cell to its last
    low: float  # m: of its lowest and its highest cell
    high: float
    is_real: bool  # its heights are the file's own metres
    latitude: float | None
    rotation: float  # radians, anticlockwise
    notes: list[str]


def _size_in_metres(reading: Reading, footprint: Footprint | None, size: Sides | None) -> tuple[float, float]:
    """Return a map's width and length: the user's, or else the file's, or else a metre a pixel."""
    rows, columns = reading.values.shape
    cell_x, cell_y = footprint.cell if footprint else (1.0, 1.0)
    own_width, own_length = (columns - 1) * cell_x, (rows - 1) * cell_y
    if size is None:
        width, length = own_width, own_length
        if footprint is None:
            reading.notes.append("The file has no size, so a pixel is a metre")
    else:
        given_width, given_length = size
        width = given_width or given_length * own_width / own_length
        length = given_length or given_width * own_length / own_width
    if not MAP_SIZES[0] <= min(width, length) <= max(width, length) <= MAP_SIZES[1]:
        raise KarstError(
            f"it would measure {width:g} × {length:g} m, and a side must be from {MAP_SIZES[0]:g} m to "
            f"{MAP_SIZES[1] / 1000:,.0f} km. Give its size"
        )
    return width, length


def _eight_bit_step(values: np.ndarray, white: float | None) -> float:
    """Return the step between a map's levels if it has only 8 bits of them, or 0 if it needs no smoothing."""
    sample = values[:: len(values) // SAMPLE_ROWS + 1]
    for step in EIGHT_BIT_STEPS.get(white or 0, ()):
        if not (sample % step > 0).any():
            return step if len(np.unique(sample)) > FEW_LEVELS else 0.0
    return 0.0


def _white(reading: Reading, *, may_be_metres: bool) -> float | None:
    """Return the value of white, or None if the map's own range shows that it holds metres."""
    low, high = np.fmin.reduce(reading.values, axis=None), np.fmax.reduce(reading.values, axis=None)
    # Programs that sculpt terrain write floats from 0 to 1, give or take, and others write metres.
    is_past_white = reading.white == FLOAT_WHITE and (low < -1.1 or high > 2)
    is_dark = may_be_metres and reading.white == 65535 and high < HIGHEST_GROUND
    if is_past_white or is_dark:
        reading.notes.append("Its heights have no unit, and were taken to be in metres")
        return None
    return reading.white


def scale_to_metres(
    reading: Reading,
    footprint: Footprint | None,
    size: Sides | None,
    height_range: tuple[float, float] | None,
) -> Steps[ScaledMap]:
    """Fill a map's holes and smooth its steps, in place. Return it with its size and heights in metres.

    `height_range` runs from black to white or, for a file in metres, from the lowest cell to the highest.
    """
    values = reading.values
    extent = _size_in_metres(reading, footprint, size)
    missing = int(np.isnan(values).sum())
    if missing == values.size:
        raise KarstError("it has no heights: every cell is marked as without data")
    white = _white(reading, may_be_metres=bool(footprint and not height_range))
    step = _eight_bit_step(values, white)
    if missing:
        reading.notes.append(f"{missing:,} cells without data were filled in")
        fill_holes(values)
    yield 0.3
    if step:
        yield from between(0.3, 1, smooth_steps(values, step))
    low, high = float(values.min()), float(values.max())
    if white and not height_range:
        white_height = float(f"{USUAL_RELIEF * min(extent):.2g}")  # rounded to two digits
        height_range = 0.0, white_height
        reading.notes.append(f"The file has no heights in metres, so white is {white_height:g} m")
    is_real = not height_range
    if height_range:
        bottom, top = height_range
        # Where the lowest and the highest cell lie in that range. A level map lies at its bottom.
        shares = (low / white, high / white) if white else (0.0, 1.0 if high > low else 0.0)
        low, high = (bottom + share * (top - bottom) for share in shares)
    if max(-low, high) > MAX_HEIGHT:
        raise KarstError(
            f"its heights reach {max(low, high, key=abs):g} m, past the limit of {MAX_HEIGHT:,.0f}. "
            "Give its height unit or its height range"
        )
    check_rise(high - low, extent)
    latitude = footprint.latitude if footprint else None
    rotation = footprint.rotation if footprint else 0.0
    return ScaledMap(values[::-1], extent, low, high, is_real, latitude, rotation, reading.notes)
