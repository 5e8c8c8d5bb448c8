"""Gridded XYZ: one point of a regular grid on each line, in any order."""

import re
from pathlib import Path

import numpy as np

from ..basics.errors import KarstError
from ..basics.jobs import Steps
from ..basics.limits import MAX_MAP_SIDE
from . import text
from .reading import Reading, Source, System, check_sides, in_one_step, north_up
from .units import unit_in

SPARSEST = 50  # cells for each point
UNEVEN = 0.2  # of a cell: how far rounding may move a point
COLUMN_NAMES = (r"x|lon\w*|lng|e|east\w*", r"y|lat\w*|n|north\w*", r"z|h|alt\w*|ele\w*|height|depth")
NO_GRID = "its points lie on no regular grid. Make a raster of them first"
_FIRST_POINT = re.compile(r'^[ \t"]*[-+.\d][-+.,;"\deE \t]*\d"?[,; \t]*$', re.MULTILINE)


def open_points(path: Path) -> Steps[Source]:
    """Read the whole file, since nothing else tells the size of its grid."""
    start = text.beginning(path)
    first = _FIRST_POINT.search(start)
    if not first or (columns := len(text.numbers(first[0], 0))) < 3:
        raise KarstError("it is no ESRI ASCII grid, and no list of points with x, y and z")
    count, parts = 0, []
    for numbers, share in text.numbers_in_pieces(path, first.start(), columns):
        parts.append(numbers)
        if (count := count + len(numbers)) > columns * MAX_MAP_SIDE**2:
            raise KarstError(f"it is too large: the limit is {MAX_MAP_SIDE:,} cells a side")
        yield share
    if count % columns:
        raise KarstError(f"it is cut short, or not all of its lines have {columns} numbers")
    table = np.concatenate(parts).reshape(-1, columns)
    order, system = _read_header(start[: first.start()], columns)
    x, y, z = (table[:, column] for column in order)
    if not (is_placed := np.isfinite(x) & np.isfinite(y)).all():  # as in a spreadsheet's empty rows
        x, y, z = x[is_placed], y[is_placed], z[is_placed]
    (column, west, width), (row, top, length) = _lines(x), _lines(-y)
    shape = int(row.max()) + 1, int(column.max()) + 1
    if shape[0] * shape[1] > SPARSEST * len(z):
        raise KarstError(NO_GRID)
    check_sides(*shape[::-1])
    values = np.full(shape, np.nan, np.float32)
    with np.errstate(over="ignore"):
        values[row, column] = heights = z.astype(np.float32)
    if (values[row, column] != heights)[~np.isnan(heights)].any():
        raise KarstError("it has several heights at one place, and a heightmap has one")
    transform = north_up(west - width / 2, length / 2 - top, (width, length))
    return Source(shape, in_one_step(Reading, values), transform, system)


def _read_header(header: str, columns: int) -> tuple[list[int], System]:
    """Return the columns of x, y and z, and their units. Without names for them, they are the first three."""
    for line in header.lower().splitlines():
        cells = (
            re.split(r"[,;\t]", line.rstrip(",;"))
            if re.search(r"[,;\t]", line)
            else re.split(r"\s+(?![(\[])", line.strip("# "))
        )
        names = [re.sub(r"^[\W\d]*([^\W\d_]*).*", r"\1", cell) for cell in cells]
        x, y, z = (
            [at for at, name in enumerate(names) if re.fullmatch(known, name)] for known in COLUMN_NAMES
        )
        if x and y and len(cells) == columns:
            # A column before the coordinates numbers the points.
            others = sorted(set(range(columns)) - {x[0], y[0]}, key=lambda at: (at < max(x[0], y[0]), at))
            height = (z or others)[0]
            is_degrees = names[y[0]].startswith("lat")
            height_unit = unit_in(cells[height])
            if names[height] == "depth":
                height_unit = -(height_unit or 1.0)
            system = System(1.0 if is_degrees else unit_in(cells[x[0]]), is_degrees, "", height_unit)
            return [x[0], y[0], height], system
    return [0, 1, 2], System()


def _lines(coordinates: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Return each coordinate's line of the grid, the first line's coordinate, and the lines' spacing."""
    lines = np.unique(coordinates)
    if len(lines) < 2:
        raise KarstError(NO_GRID)
    gaps = np.diff(lines)
    # Counting gap by gap keeps the rounding of the coordinates from adding up.
    numbers = np.append(0, np.round(gaps / np.median(gaps)).cumsum())
    spacing = float(lines[-1] - lines[0]) / numbers[-1]
    if not abs(lines - lines[0] - numbers * spacing).max() <= UNEVEN * spacing or numbers[-1] > 1e9:
        raise KarstError(NO_GRID)
    return numbers.astype(np.int64)[np.searchsorted(lines, coordinates)], float(lines[0]), spacing
