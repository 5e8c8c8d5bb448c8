"""From what a file holds to a map in metres."""

from typing import NamedTuple

import numpy as np

from ..basics.errors import KarstError
from ..basics.jobs import Steps, between
from ..basics.limits import MAP_SIZES, MAX_HEIGHT
from .mending import fill_holes, smooth_steps
from .reading import FLOAT_WHITE, Footprint, Reading, check_rise

FEW_LEVELS = 4  # are meant as steps
USUAL_RELIEF = 0.2  # from black to white, as a share of the width, where a file has no heights in metres
HIGHEST_GROUND = 9000.0  # m, on Earth

Sides = tuple[float, float]  # m: the width and the length, of which one may be 0 to keep the shape


class Scaled(NamedTuple):
    values: np.ndarray  # from the south-west, in the file's own units
    size: tuple[float, float]  # m from its first cell to its last
    low: float  # m: of its lowest and its highest cell
    high: float
    is_real: bool  # its heights are the file's own metres
    latitude: float | None
    rotation: float  # radians, anticlockwise
    notes: list[str]


def _size(reading: Reading, footprint: Footprint | None, size: Sides | None) -> tuple[float, float]:
    (rows, columns), cell = reading.values.shape, footprint.cell if footprint else (1.0, 1.0)
    own = (columns - 1) * cell[0], (rows - 1) * cell[1]
    if size is None and footprint is None:
        reading.notes.append("The file has no size, so a pixel is a metre")
    width, length = (
        own if size is None else (size[0] or size[1] * own[0] / own[1], size[1] or size[0] * own[1] / own[0])
    )
    if not MAP_SIZES[0] <= min(width, length) <= max(width, length) <= MAP_SIZES[1]:
        raise KarstError(
            f"it would measure {width:g} × {length:g} m, and a side must be from {MAP_SIZES[0]:g} m to "
            f"{MAP_SIZES[1] / 1000:,.0f} km. Give its size"
        )
    return width, length


def _step(values: np.ndarray, white: float | None) -> float:
    """Between its levels, if it has only 8 bits of them."""
    steps = {255.0: (1.0,), 65535.0: (257.0, 256.0)}.get(white or 0, ())
    sample = values[:: len(values) // 256 + 1]
    step = next((step for step in steps if not (sample % step > 0).any()), 0.0)
    return step if step and len(np.unique(sample)) > FEW_LEVELS else 0.0


def _white(reading: Reading, *, may_be_metres: bool) -> float | None:
    """Return the value of white, or None if the map's own range shows that it holds metres."""
    low, high = (extreme.reduce(reading.values, axis=None) for extreme in (np.fmin, np.fmax))
    # Programs that sculpt terrain write floats from 0 to 1, give or take, and others write metres.
    is_past_white = reading.white == FLOAT_WHITE and (low < -1.1 or high > 2)
    is_dark = may_be_metres and reading.white == 65535 and high < HIGHEST_GROUND
    if is_past_white or is_dark:
        reading.notes.append("Its heights have no unit, and were taken to be in metres")
        return None
    return reading.white


def scaled(
    reading: Reading,
    footprint: Footprint | None,
    size: Sides | None,
    height_range: tuple[float, float] | None,
) -> Steps[Scaled]:
    """Fill a map's holes, and give it a size and heights.

    The range is that from black to white, or for metres, that from the lowest cell to the highest.
    """
    values, extent = reading.values, _size(reading, footprint, size)
    if (missing := int(np.isnan(values).sum())) == values.size:
        raise KarstError("it has no heights: every cell is marked as without data")
    white = _white(reading, may_be_metres=bool(footprint and not height_range))
    step = _step(values, white)
    if missing:
        reading.notes.append(f"{missing:,} cells without data were filled in")
        fill_holes(values)
    yield 0.3
    if step:
        yield from between(0.3, 1, smooth_steps(values, step))
    low, high = float(values.min()), float(values.max())
    if white and not height_range:
        height_range = 0.0, float(f"{USUAL_RELIEF * min(extent):.2g}")
        reading.notes.append(f"The file has no heights in metres, so white is {height_range[1]:g} m")
    is_real = not height_range
    if height_range:
        shares = (low / white, high / white) if white else (0.0, float(high > low))
        low, high = (height_range[0] + share * (height_range[1] - height_range[0]) for share in shares)
    if max(-low, high) > MAX_HEIGHT:
        raise KarstError(
            f"its heights reach {max(low, high, key=abs):g} m, past the limit of {MAX_HEIGHT:,.0f}. "
            "Give its height unit or its height range"
        )
    check_rise(high - low, extent)
    latitude, rotation = (footprint.latitude, footprint.rotation) if footprint else (None, 0.0)
    return Scaled(values[::-1], extent, low, high, is_real, latitude, rotation, reading.notes)
