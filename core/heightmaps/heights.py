"""Turns the numbers that a file stores into metres, and finds those that only mark missing data."""

import numpy as np

from .options import FOOT, LENGTH_UNITS, ImportOptions
from .reading import Reading, Source

DEEPEST = -12_000.0  # m: no known ground is lower
LARGEST = 1e9  # A stored number that is further from 0 marks missing data.
# Files often mark missing data with these, give or take one, without declaring it.
MARKERS = (-999, -9999, -32768, -99999, 9999, 32767, 65535)
MARKER_GAP = 500  # how far from all other stored numbers a marker lies
MOST_MARKERS = 4  # in one file
ROWS_AT_ONCE = 512


def convert_to_metres(reading: Reading, source: Source, options: ImportOptions) -> None:
    """Turn a reading's values into metres, in place, and set its cells without data to NaN.

    Values that run from black to white stay as they are stored.
    """
    is_elevation = source.transform is not None and not source.is_picture
    is_scaled = (reading.scale, reading.offset) != (1, 0)
    if is_elevation or is_scaled or reading.unit or options.height_unit:
        reading.white = None
    unit = 1.0 if reading.white else _height_unit(reading, source, options)
    scale, offset = np.float32(reading.scale * unit), np.float32(reading.offset * unit)
    for start in range(0, len(reading.values), ROWS_AT_ONCE):
        rows = reading.values[start : start + ROWS_AT_ONCE]
        rows[abs(rows) > LARGEST] = np.nan
        if options.no_data is not None:
            rows[rows == np.float32(options.no_data)] = np.nan
    for _ in range(MOST_MARKERS):
        if not _blank_a_marker(reading, float(scale), float(offset)):
            break
    if scale != 1 or offset:
        reading.values *= scale
        reading.values += offset
    reading.scale, reading.offset = 1.0, 0.0
    reading.unit = None


def _height_unit(reading: Reading, source: Source, options: ImportOptions) -> float:
    """Return the metres in one unit of height, below 0 for depths. A guess goes into the notes."""
    system = source.system
    are_depths = system.height_unit is not None and system.height_unit < 0
    sign = -1 if are_depths else 1
    if options.height_unit:
        return sign * LENGTH_UNITS[options.height_unit]
    if unit := reading.unit or system.height_unit:
        return sign * abs(unit)
    if system.unit and not system.is_degrees and abs(system.unit - FOOT) < 1e-3:  # a US foot passes too
        reading.notes.append("Its heights have no unit, and were taken to be in feet, like its cells")
        return system.unit
    reading.notes.append("Its heights have no unit, and were taken to be in metres")
    return 1.0


def _blank_a_marker(reading: Reading, scale: float, offset: float) -> bool:
    """Set the lowest or the highest value to NaN if it only marks missing data. Return whether one did."""
    values = reading.values
    lowest = float(np.fmin.reduce(values, axis=None))
    highest = float(np.fmax.reduce(values, axis=None))
    for extreme in (lowest, highest):
        is_usual_marker = any(abs(extreme - marker) <= 1 for marker in MARKERS)
        is_too_deep = extreme * scale + offset < DEEPEST
        is_shade_of_grey = extreme > 0 and reading.white
        if is_shade_of_grey or not (is_usual_marker or is_too_deep):
            continue
        # Real ground that reaches this value has others close to it.
        is_marker = (values >= extreme - 1) & (values <= extreme + 1)
        close_count = np.count_nonzero((values >= extreme - MARKER_GAP) & (values <= extreme + MARKER_GAP))
        if close_count == is_marker.sum():
            values[is_marker] = np.nan
            return True
    return False
