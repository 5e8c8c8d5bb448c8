"""Gridded XYZ: one point of a regular grid on each line, in any order."""

import re
from pathlib import Path

import numpy as np

from ..basics.errors import KarstError
from ..basics.jobs import Steps
from ..basics.limits import MAX_MAP_SIDE
from . import text
from .reading import CoordinateSystem, Reading, Source, check_sides, in_one_step, north_up
from .units import unit_in

SPARSEST = 50  # the most cells that a grid may have for each point
UNEVEN = 0.2  # of a cell: how far rounding may move a point
MOST_LINES = 1e9  # along one side. With more, the points count as lying on no grid.
# What a header may call the columns of x, y and z.
COLUMN_NAMES = (r"x|lon\w*|lng|e|east\w*", r"y|lat\w*|n|north\w*", r"z|h|alt\w*|ele\w*|height|depth")
NO_GRID = "its points lie on no regular grid. Make a raster of them first"
# A line with nothing but numbers and their separators.
_FIRST_POINT = re.compile(r'^[ \t"]*[-+.\d][-+.,;"\deE \t]*\d"?[,; \t]*$', re.MULTILINE)


def open_points(path: Path) -> Steps[Source]:
    """Return the source for a list of points. This reads the whole file, as nothing else tells its size."""
    head = text.read_beginning(path)
    first_point = _FIRST_POINT.search(head)
    if not first_point or (columns := len(text.numbers(first_point.group(), 0))) < 3:
        raise KarstError("it is no ESRI ASCII grid, and no list of points with x, y and z")
    table = yield from _read_table(path, first_point.start(), columns)
    order, system = _read_header(head[: first_point.start()], columns)
    x, y, z = (table[:, column] for column in order)
    is_placed = np.isfinite(x) & np.isfinite(y)
    if not is_placed.all():  # as in a spreadsheet's empty rows
        x, y, z = x[is_placed], y[is_placed], z[is_placed]
    values, transform = _put_on_grid(x, y, z)
    return Source(values.shape, in_one_step(Reading, values), transform, system)


def _read_table(path: Path, start: int, columns: int) -> Steps[np.ndarray]:
    """Read the numbers that follow the first `start` characters, as a row for each point."""
    count = 0
    parts = []
    for numbers, share in text.numbers_in_pieces(path, start, columns):
        parts.append(numbers)
        count += len(numbers)
        if count > columns * MAX_MAP_SIDE**2:
            raise KarstError(f"it is too large: the limit is {MAX_MAP_SIDE:,} cells a side")
        yield share
    if count % columns:
        raise KarstError(f"it is cut short, or not all of its lines have {columns} numbers")
    return np.concatenate(parts).reshape(-1, columns)


def _put_on_grid(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the points' heights as a grid, with the north first and NaN for gaps, and its transform."""
    column, west, cell_x = _grid_lines(x)
    row, minus_north, cell_y = _grid_lines(-y)
    rows, columns = int(row.max()) + 1, int(column.max()) + 1
    if rows * columns > SPARSEST * len(z):
        raise KarstError(NO_GRID)
    check_sides(columns, rows)
    values = np.full((rows, columns), np.nan, np.float32)
    with np.errstate(over="ignore"):
        heights = z.astype(np.float32)
    values[row, column] = heights
    was_overwritten = values[row, column] != heights
    if was_overwritten[~np.isnan(heights)].any():
        raise KarstError("it has several heights at one place, and a heightmap has one")
    # The points are the cells' middles, and a transform is for their corners.
    return values, north_up(west - cell_x / 2, cell_y / 2 - minus_north, (cell_x, cell_y))


def _split_header_line(line: str) -> list[str]:
    """Return the titles of a header's columns. A unit in brackets stays with the word before it."""
    if re.search(r"[,;\t]", line):
        return re.split(r"[,;\t]", line.rstrip(",;"))
    return re.split(r"\s+(?![(\[])", line.strip("# "))


def _columns_named(pattern: str, names: list[str]) -> list[int]:
    return [column for column, name in enumerate(names) if re.fullmatch(pattern, name)]


def _read_header(header: str, columns: int) -> tuple[list[int], CoordinateSystem]:
    """Return the columns of x, y and z, and their units. Without names for them, they are the first three."""
    for line in header.lower().splitlines():
        titles = _split_header_line(line)
        names = [re.sub(r"^[\W\d]*([^\W\d_]*).*", r"\1", title) for title in titles]  # their first words
        named_x, named_y, named_z = (_columns_named(pattern, names) for pattern in COLUMN_NAMES)
        if not (named_x and named_y and len(titles) == columns):
            continue
        x, y = named_x[0], named_y[0]
        # Heights without a name are sought after the coordinates first. A column before numbers the points.
        after = list(range(max(x, y) + 1, columns))
        before = [column for column in range(max(x, y)) if column not in (x, y)]
        z = (named_z or after or before)[0]
        is_degrees = names[y].startswith("lat")
        unit = 1.0 if is_degrees else unit_in(titles[x])
        height_unit = unit_in(titles[z])
        if names[z] == "depth":
            height_unit = -(height_unit or 1.0)
        return [x, y, z], CoordinateSystem(unit, is_degrees, height_unit=height_unit)
    return [0, 1, 2], CoordinateSystem()


def _grid_lines(coordinates: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Return each coordinate's line of the grid, the first line's coordinate, and the lines' spacing."""
    lines = np.unique(coordinates)
    if len(lines) < 2:
        raise KarstError(NO_GRID)
    gaps = np.diff(lines)
    # Counting gap by gap keeps the rounding of the coordinates from adding up.
    numbers = np.append(0, np.round(gaps / np.median(gaps)).cumsum())
    spacing = float(lines[-1] - lines[0]) / numbers[-1]
    is_regular = abs(lines - lines[0] - numbers * spacing).max() <= UNEVEN * spacing
    if not is_regular or numbers[-1] > MOST_LINES:
        raise KarstError(NO_GRID)
    return numbers.astype(np.int64)[np.searchsorted(lines, coordinates)], float(lines[0]), spacing
