"""ESRI ASCII grids: a header of named numbers, and then the rows."""

import re
from pathlib import Path

import numpy as np

from ..basics.errors import KarstError
from ..basics.jobs import Steps
from . import text
from .reading import Reading, Source, check_sides, north_up

_ENTRY = re.compile(
    r'[\s,;"]*([a-z_]+)[ \t,;"]+([-+]?(?:nan|\d*[.,]?\d+(?:e[-+]?\d+)?))\.?(?![^\s,;"])', re.IGNORECASE
)


def is_grid(path: Path) -> bool:
    return "ncols" in _header(path)[0]


def open_grid(path: Path) -> Source:
    header, start = _header(path)
    if not all(header.get(name, 0.5).is_integer() for name in ("ncols", "nrows")):
        raise KarstError("it is no ESRI ASCII grid: it does not begin with ncols and nrows")
    columns, rows = int(header["ncols"]), int(header["nrows"])
    check_sides(columns, rows)
    cell = [header.get(f"d{axis}", header.get("cellsize", 0.0)) for axis in "xy"]
    if not min(cell) > 0:
        raise KarstError("its header has no cellsize above 0")
    west, south = (
        header.get(f"{axis}llcorner", header.get(f"{axis}llcenter", side / 2) - side / 2)
        for axis, side in zip("xy", cell, strict=True)
    )
    no_data = header.get("nodata_value", header.get("nodata", np.nan))
    steps = _cells(path, start, rows, columns, no_data)
    return Source((rows, columns), steps, north_up(west, south + rows * cell[1], cell))


def _header(path: Path) -> tuple[dict[str, float], int]:
    """Return the header's numbers by name, and the character at which the rows begin."""
    start, header, at = text.beginning(path), {}, 0
    while (entry := _ENTRY.match(start, at)) and entry[1].lower() != "nan":
        header[entry[1].lower()], at = float(entry[2].replace(",", ".")), entry.end()
    return header, len(start) - len(start[at:].lstrip(' ,;\t"'))


def _cells(path: Path, start: int, rows: int, columns: int, no_data: float) -> Steps[Reading]:
    count, parts = 0, [np.empty(0, np.float32)]
    for numbers, share in text.numbers_in_pieces(path, start, columns):
        with np.errstate(over="ignore"):
            part = numbers.astype(np.float32)
            part[part == np.float32(no_data)] = np.nan
        wanted = max(rows * columns - count, 0)
        if not np.isnan(numbers[wanted:]).all():  # empty rows may follow
            raise KarstError(f"it has more heights than the {columns:,} × {rows:,} that its header states")
        parts.append(part[:wanted])
        count += len(parts[-1])
        yield share
    if count < rows * columns:
        raise KarstError(
            f"it is cut short: it has {count:,} heights of the {columns:,} × {rows:,} that its header states"
        )
    return Reading(np.concatenate(parts).reshape(rows, columns))
