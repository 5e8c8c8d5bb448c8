"""Lays a grid on the ground: its cells in true metres, with north along +Y."""

import math
from typing import NamedTuple

import numpy as np

from ...core.basics.errors import KarstError
from ...core.basics.jobs import Steps
from ...core.heightmaps.options import LENGTH_UNITS
from ...core.heightmaps.reading import CoordinateSystem, Footprint, Reading, Source, check_sides, north_up
from . import gdal, systems

LARGEST_DEGREES = 0.02  # A cell up to this size, at a longitude and a latitude, may be in degrees.
# Survey grids such as UTM stay within these, and their users expect the grid's own metres and north.
GRID_STRETCH = 0.003
GRID_TURN = math.radians(5)
LEAST_TURN = math.radians(0.05)  # A map that is turned by less counts as not turned.
SLANT = 0.003  # the cosine between rows and columns, past which a grid is resampled
PROBE = 0.1  # cells: the distance over which a grid's steps on the ground are measured
CELLS_AT_ONCE = 1 << 21
PLANE = "+proj=eqc"  # GDAL warps only between systems, and any one will do for both.


class Grid(NamedTuple):
    """Where the cells of an array lie."""

    transform: np.ndarray  # (3, 3), as in `Source`
    projection: str  # a PROJ string


def with_units(source: Source, cell_unit: str | None) -> Source:
    """Return a source whose system has a unit: the user's, the file's or the likely one.

    Its transform then gives angles in degrees.
    """
    if (transform := source.transform) is None:
        return source
    if not np.isfinite(transform).all() or not np.linalg.det(transform):
        raise KarstError("its cells have no size")
    system = source.system
    if cell_unit == "degrees":
        system = (
            system._replace(unit=1.0)
            if system.is_degrees
            else CoordinateSystem(1.0, True, "", system.height_unit)
        )
    elif cell_unit:
        system = CoordinateSystem(LENGTH_UNITS[cell_unit], height_unit=system.height_unit)
    elif not system.unit:
        x, y, _ = transform @ middle_of(source.shape)
        has_tiny_cells = abs(transform[:2, :2]).max() <= LARGEST_DEGREES
        is_degrees = bool(has_tiny_cells and abs(x) <= 360 and abs(y) < 90)
        note = f"Its cells have no unit, and were taken to be in {'degrees' if is_degrees else 'metres'}"
        system = CoordinateSystem(1.0, is_degrees, "", system.height_unit, (*system.notes, note))
    if system.is_degrees:
        transform = np.diag(np.array([system.unit, system.unit, 1])) @ transform
        system = system._replace(unit=1.0)
    return source._replace(transform=transform, system=system)


def middle_of(shape: tuple[int, ...]) -> np.ndarray:
    """Return the (column, row, 1) of a grid's middle."""
    rows, columns = shape
    return np.array([columns / 2, rows / 2, 1])


def shifted_transform(transform: np.ndarray, column: float, row: float) -> np.ndarray:
    """Return the transform of the grid that begins at a column and a row of this one."""
    return transform @ [[1, 0, column], [0, 1, row], [0, 0, 1]]


def lay_on_ground(reading: Reading, transform: np.ndarray, system: CoordinateSystem) -> Steps[Footprint]:
    """Turn a reading's values so that their first row is the northern one, and return how they lie."""
    steps, latitude = _ground_steps(reading, transform, system)
    values = reading.values
    if abs(steps[0, 0]) < abs(steps[1, 0]):  # its rows run north or south
        values = values.T
        steps = steps[:, ::-1]
    # Flip it so that columns are counted eastwards, and rows southwards.
    column_order = 1 if steps[0, 0] > 0 else -1
    row_order = 1 if steps[1, 1] < 0 else -1
    reading.values = values[::row_order, ::column_order]
    steps = steps * (column_order, row_order)
    width, length = np.hypot(*steps).tolist()
    if not min(width, length) > 0:
        raise KarstError("its cells have no size")
    if abs(steps[:, 0] @ steps[:, 1]) > SLANT * width * length:
        cell = yield from _straighten(reading, steps)
        return Footprint(cell, latitude)
    rotation = math.atan2(steps[1, 0], steps[0, 0])
    if abs(rotation) < LEAST_TURN:
        return Footprint((width, length), latitude)
    reading.notes.append(f"Its grid is turned by {math.degrees(rotation):.1f}°, so that north is along +Y")
    return Footprint((width, length), latitude, rotation)


def _ground_steps(
    reading: Reading, transform: np.ndarray, system: CoordinateSystem
) -> tuple[np.ndarray, float | None]:
    """Return the metres east and north to the next column and to the next row, and the latitude.

    They are measured at the map's middle. The two steps are the columns of the (2, 2) result.
    """
    nominal = transform[:2, :2] * system.unit
    if not systems.proj_string(system):
        return nominal, None
    # The middle, a point towards the next column, and one towards the next row.
    pixels = middle_of(reading.values.shape)[:, None] + np.array([[0, PROBE, 0], [0, 0, PROBE], [0, 0, 0]])
    metres, latitude = systems.ground_offsets((transform @ pixels)[:2], system)
    steps = (metres[:, 1:] - metres[:, :1]) / PROBE
    if not np.isfinite(steps).all():
        raise KarstError("its coordinates lie outside its coordinate system. Give its cell unit")
    if system.is_degrees:
        return steps, latitude
    distortion = steps @ np.linalg.inv(nominal)
    turn = math.atan2(distortion[1, 0] - distortion[0, 1], distortion[0, 0] + distortion[1, 1])
    if abs(turn) > GRID_TURN:
        return steps, latitude
    turn_back = np.array([[math.cos(turn), math.sin(turn)], [-math.sin(turn), math.cos(turn)]])
    stretch = turn_back @ distortion
    if abs(stretch - np.eye(2)).max() < GRID_STRETCH:
        return nominal, latitude
    return stretch @ nominal, latitude


def _straighten(reading: Reading, steps: np.ndarray) -> Steps[tuple[float, float]]:
    """Resample a grid whose columns slant against its rows, and return its new cell's width and length."""
    rows, columns = reading.values.shape
    corners = steps @ [[0, columns, 0, columns], [0, 0, rows, rows]]
    width, length = float(steps[0, 0]), float(-steps[1, 1])
    cell = width, length
    counts = np.round(np.ptp(corners, axis=1) / np.maximum(cell, 1e-9))
    new_columns, new_rows = counts.astype(np.int64).tolist()
    check_sides(new_columns, new_rows)
    straight = np.full((new_rows, new_columns), np.nan, np.float32)
    slanted = np.eye(3)
    slanted[:2, :2] = steps
    x, y = corners.mean(axis=1)
    upright = north_up(x - new_columns * width / 2, y + new_rows * length / 2, cell)
    yield from resample(reading.values, Grid(slanted, PLANE), straight, Grid(upright, PLANE))
    reading.values = straight
    reading.notes.append("Its grid slants on the ground, so it was resampled")
    return cell


def resample(values: np.ndarray, grid: Grid, target: np.ndarray, target_grid: Grid) -> Steps[None]:
    """Fill the empty cells of `target` by interpolating `values`."""
    values = np.ascontiguousarray(values)
    strip_rows = CELLS_AT_ONCE // target.shape[1] + 1
    for top in range(0, len(target), strip_rows):
        strip = target[top : top + strip_rows]
        warped = np.empty(strip.shape, np.float32)
        strip_transform = shifted_transform(target_grid.transform, 0, top)
        with gdal.session() as rasterio:
            rasterio.warp.reproject(
                values,
                warped,
                src_transform=rasterio.Affine(*grid.transform[:2].flat),
                src_crs=grid.projection,
                src_nodata=np.nan,
                dst_transform=rasterio.Affine(*strip_transform[:2].flat),
                dst_crs=target_grid.projection,
                dst_nodata=np.nan,
                resampling=rasterio.warp.Resampling.bilinear,
                XSCALE=1,  # GDAL would take a slanted grid for a finer one, and blur it.
                YSCALE=1,
            )
        np.copyto(strip, warped, where=np.isnan(strip))
        yield top / len(target)
