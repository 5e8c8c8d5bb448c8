"""Turns the numbers that a file stores into metres, and finds those that only mark missing data."""

import numpy as np

from .options import LENGTH_UNITS, ImportOptions
from .reading import FOOT, Reading, Source

DEEPEST = -12_000.0  # m: no known ground is lower
LARGEST = 1e9  # as stored
# Files often mark missing data with these, give or take one, without declaring it.
MARKERS = (-999, -9999, -32768, -99999, 9999, 32767, 65535)
APART = 500  # how far from all other stored numbers a marker lies
MOST_MARKERS = 4  # in one file
ROWS_AT_ONCE = 512


def convert(reading: Reading, source: Source, options: ImportOptions) -> None:
    """Blank a reading's voids. Unless it runs from black to white, also make its values metres."""
    is_elevation = source.transform is not None and not source.is_picture
    is_scaled = (reading.scale, reading.offset) != (1, 0)
    if is_elevation or is_scaled or reading.unit or options.height_unit:
        reading.white = None
    unit = 1.0 if reading.white else _unit(reading, source, options)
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
    reading.scale, reading.offset, reading.unit = 1.0, 0.0, None


def _unit(reading: Reading, source: Source, options: ImportOptions) -> float:
    """Return the metres in one unit of height, below 0 for depths. A guess goes into the notes."""
    system = source.system
    sign = -1 if (system.height_unit or 1) < 0 else 1
    if options.height_unit:
        return sign * LENGTH_UNITS[options.height_unit]
    if unit := reading.unit or system.height_unit:
        return sign * abs(unit)
    if system.unit and not system.is_degrees and abs(system.unit - FOOT) < 1e-3:
        reading.notes.append("Its heights have no unit, and were taken to be in feet, like its cells")
        return system.unit
    reading.notes.append("Its heights have no unit, and were taken to be in metres")
    return 1.0


def _blank_a_marker(reading: Reading, scale: float, offset: float) -> bool:
    """Blank the lowest or the highest value if it is no height, and return whether there was one."""
    values = reading.values
    for end in map(float, (np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None))):
        is_suspect = any(abs(end - marker) <= 1 for marker in MARKERS) or end * scale + offset < DEEPEST
        if not is_suspect or (end > 0 and reading.white):
            continue
        # Real ground that reaches this value has others close to it.
        is_marker = (values >= end - 1) & (values <= end + 1)
        if np.count_nonzero((values >= end - APART) & (values <= end + APART)) == is_marker.sum():
            values[is_marker] = np.nan
            return True
    return False
