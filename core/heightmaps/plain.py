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
from .reading import Reading, Source, System, check_sides, in_one_step, north_up

HGT_VOID = -32768
_HGT_NAME = re.compile(r"(?i)([NS])(\d\d)_?([EW])(\d{3})")
_PGM_HEADER = re.compile(rb"P([25])" + rb"(?:\s|#[^\n]*\n)+(\d{1,9})" * 3 + rb"\s")


def open_hgt(path: Path) -> Source:
    """Only its name, or that of its zip, tells where a tile lies."""
    length = path.stat().st_size
    side = math.isqrt(length // 2)
    if 2 * side**2 != length:
        raise KarstError(f"its {length:,} bytes are no square of heights, so it is cut short or no SRTM tile")
    check_sides(side, side)
    steps = in_one_step(_hgt_cells, path, side)
    names = [path.name, *(folder.name for folder in path.parents if folder.suffix.lower() == ".zip")]
    if not (place := _HGT_NAME.search(" ".join(names))):
        return Source((side, side), steps)
    south = int(place[2]) * (1 if place[1] in "Nn" else -1)
    west = int(place[4]) * (1 if place[3] in "Ee" else -1)
    cell = 1 / (side - 1)
    transform = north_up(west - cell / 2, south + 1 + cell / 2, (cell, cell))
    return Source((side, side), steps, transform, System(1.0, is_degrees=True))


def _hgt_cells(path: Path, side: int) -> Reading:
    values = np.fromfile(path, ">i2").reshape(side, side).astype(np.float32)
    values[values == HGT_VOID] = np.nan
    return Reading(values, unit=1.0)


def open_pgm(path: Path) -> Source:
    with path.open("rb") as file:
        header = _PGM_HEADER.match(file.read(text.PIECE))
    if not header or not 0 < int(header[4]) < 65536:
        raise KarstError("it is no PGM file")
    check_sides(int(header[2]), int(header[3]))
    shape = int(header[3]), int(header[2])
    return Source(shape, _pgm_cells(path, header, shape), is_picture=True)


def _pgm_cells(path: Path, header: re.Match[bytes], shape: tuple[int, int]) -> Steps[Reading]:
    white, count = int(header[4]), math.prod(shape)
    if header[1] == b"5":
        # One blank ends the header, but Windows makes two of it.
        start = header.end() + (header[0].endswith(b"\r") and b"\r\n" in header[0])
        values = np.fromfile(path, ">u2" if white > 255 else "u1", count, offset=start)
    else:
        parts = [np.empty(0, np.float32)]
        start = len(header[0].decode(errors="replace").replace("\r\n", "\n"))
        for numbers, share in text.numbers_in_pieces(path, start, 0):
            parts.append(numbers.clip(0, white).astype(np.float32))
            yield share
        values = np.concatenate(parts)[:count]
    if len(values) < count:
        raise KarstError(CUT_SHORT)
    return Reading(values.astype(np.float32).reshape(shape), float(white))
