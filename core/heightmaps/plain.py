"""Formats that are plain numbers with a hint of their size: SRTM's .hgt, and PGM.

GDAL reads an .hgt only under its exact name and at the usual sizes. Of a PGM it drops the value of white.
"""

import math
import re
from pathlib import Path

import numpy as np

from ..basics.errors import KarstError
from ..basics.jobs import Steps
from . import text
from .headers import CUT_SHORT
from .reading import CoordinateSystem, Reading, Source, check_sides, in_one_step, north_up

HGT_VOID = -32768  # marks a cell without data
_HGT_NAME = re.compile(r"(?i)([NS])(\d\d)_?([EW])(\d{3})")  # its south-west corner, as in N44W072
# P2 for text or P5 for bytes, and then the columns, the rows and white, with comments between them.
_PGM_HEADER = re.compile(rb"P([25])" + rb"(?:\s|#[^\n]*\n)+(\d{1,9})" * 3 + rb"\s")
_NO_PGM = "it is no PGM file"


def open_hgt(path: Path) -> Source:
    """Return the source for an SRTM tile. Only its name, or that of its zip, tells where it lies."""
    length = path.stat().st_size
    side = math.isqrt(length // 2)
    if 2 * side**2 != length:
        raise KarstError(f"its {length:,} bytes are no square of heights, so it is cut short or no SRTM tile")
    check_sides(side, side)
    steps = in_one_step(_read_hgt_cells, path, side)
    zip_names = [folder.name for folder in path.parents if folder.suffix.lower() == ".zip"]
    place = _HGT_NAME.search(" ".join([path.name, *zip_names]))
    if not place:
        return Source((side, side), steps)
    north_or_south, latitude, east_or_west, longitude = place.groups()
    south = int(latitude) if north_or_south in "Nn" else -int(latitude)
    west = int(longitude) if east_or_west in "Ee" else -int(longitude)
    cell = 1 / (side - 1)  # degrees: the middles of the outer cells lie on whole ones
    transform = north_up(west - cell / 2, south + 1 + cell / 2, (cell, cell))
    return Source((side, side), steps, transform, CoordinateSystem(1.0, is_degrees=True))


def _read_hgt_cells(path: Path, side: int) -> Reading:
    values = np.fromfile(path, ">i2").reshape(side, side).astype(np.float32)
    values[values == HGT_VOID] = np.nan
    return Reading(values, unit=1.0)


def open_pgm(path: Path) -> Source:
    """Read a PGM picture's header, and return the source that reads its cells."""
    with path.open("rb") as file:
        match = _PGM_HEADER.match(file.read(text.PIECE))
    if not match:
        raise KarstError(_NO_PGM)
    version, columns, rows, white = map(int, match.groups())
    if not 0 < white < 65536:
        raise KarstError(_NO_PGM)
    check_sides(columns, rows)
    steps = _read_pgm_cells(path, match.group(), (rows, columns), white, is_binary=version == 5)
    return Source((rows, columns), steps, is_picture=True)


def _read_pgm_cells(
    path: Path, header: bytes, shape: tuple[int, int], white: int, *, is_binary: bool
) -> Steps[Reading]:
    count = math.prod(shape)
    if is_binary:
        start = len(header)
        if header.endswith(b"\r") and b"\r\n" in header:
            start += 1  # One blank ends the header, but Windows makes two of it.
        values = np.fromfile(path, ">u2" if white > 255 else "u1", count, offset=start)
    else:
        parts = [np.empty(0, np.float32)]
        start = len(header.decode(errors="replace").replace("\r\n", "\n"))  # in characters, as text is read
        for numbers, share in text.numbers_in_pieces(path, start, 0):
            parts.append(numbers.clip(0, white).astype(np.float32))
            yield share
        values = np.concatenate(parts)[:count]
    if len(values) < count:
        raise KarstError(CUT_SHORT)
    return Reading(values.astype(np.float32).reshape(shape), float(white))
