"""ESRI ASCII grids: a header of named numbers, and then the rows."""

import re
from pathlib import Path

import numpy as np

from ..basics.errors import KarstError
from ..basics.jobs import Steps
from . import text
from .reading import Reading, Source, check_sides, north_up

# One name of the header and its number, with whatever a spreadsheet may have put round them.
_ENTRY = re.compile(
    r'[\s,;"]*([a-z_]+)[ \t,;"]+([-+]?(?:nan|\d*[.,]?\d+(?:e[-+]?\d+)?))\.?(?![^\s,;"])', re.IGNORECASE
)


def is_grid(path: Path) -> bool:
    """Return whether a text file begins with the header of an ESRI ASCII grid."""
    header, _ = _read_header(path)
    return "ncols" in header


def open_grid(path: Path) -> Source:
    """Read an ESRI ASCII grid's header, and return the source that reads its cells."""
    header, start = _read_header(path)
    if not all(name in header and header[name].is_integer() for name in ("ncols", "nrows")):
        raise KarstError("it is no ESRI ASCII grid: it does not begin with ncols and nrows")
    columns, rows = int(header["ncols"]), int(header["nrows"])
    check_sides(columns, rows)
    cell_x, cell_y = (header.get(name, header.get("cellsize", 0.0)) for name in ("dx", "dy"))
    if not min(cell_x, cell_y) > 0:
        raise KarstError("its header has no cellsize above 0")
    west = _low_edge(header, "x", cell_x)
    north = _low_edge(header, "y", cell_y) + rows * cell_y
    no_data = header.get("nodata_value", header.get("nodata", np.nan))
    steps = _read_cells(path, start, rows, columns, no_data)
    return Source((rows, columns), steps, north_up(west, north, (cell_x, cell_y)))


def _low_edge(header: dict[str, float], axis: str, cell: float) -> float:
    """Return where the grid begins along "x" or "y", from its lower left cell's corner or centre, or 0."""
    centre = header.get(f"{axis}llcenter", cell / 2)
    return header.get(f"{axis}llcorner", centre - cell / 2)


def _read_header(path: Path) -> tuple[dict[str, float], int]:
    """Return the header's numbers by name, and the character at which the rows begin."""
    head = text.read_beginning(path)
    header = {}
    at = 0
    while entry := _ENTRY.match(head, at):
        name, number = entry.groups()
        if name.lower() == "nan":  # no name, but the first cell
            break
        header[name.lower()] = float(number.replace(",", "."))
        at = entry.end()
    rest = head[at:].lstrip(' ,;\t"')
    return header, len(head) - len(rest)


def _read_cells(path: Path, start: int, rows: int, columns: int, no_data: float) -> Steps[Reading]:
    """Read the heights that follow the first `start` characters."""
    count = 0
    parts = [np.empty(0, np.float32)]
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
