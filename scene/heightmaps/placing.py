"""Lays a grid on the ground: its cells in true metres, with north along +Y."""

import math

import numpy as np

from ...core.basics.errors import KarstError
from ...core.basics.jobs import Steps
from ...core.heightmaps.options import LENGTH_UNITS
from ...core.heightmaps.reading import Footprint, Reading, Source, System, check_sides, north_up
from . import gdal, systems

LARGEST_DEGREES = 0.02  # A cell up to this size, at a longitude and a latitude, may be in degrees.
# Survey grids such as UTM stay within these, and their users expect the grid's own metres and north.
GRID_STRETCH, GRID_TURN = 0.003, math.radians(5)
LEAST_TURN = math.radians(0.05)
SLANT = 0.003  # the cosine between rows and columns, past which a grid is resampled
CELLS_AT_ONCE = 1 << 21
PLANE = "+proj=eqc"  # GDAL warps only between systems, and any one will do for both.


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
        system = system._replace(unit=1.0) if system.is_degrees else System(1.0, True, "", system.height_unit)
    elif cell_unit:
        system = System(LENGTH_UNITS[cell_unit], height_unit=system.height_unit)
    elif not system.unit:
        x, y, _ = transform @ middle_of(source.shape)
        is_degrees = bool(abs(transform[:2, :2]).max() <= LARGEST_DEGREES and abs(x) <= 360 and abs(y) < 90)
        note = f"Its cells have no unit, and were taken to be in {'degrees' if is_degrees else 'metres'}"
        system = System(1.0, is_degrees, "", system.height_unit, (*system.notes, note))
    if system.is_degrees:
        transform = np.diag(np.array([system.unit, system.unit, 1])) @ transform
        system = system._replace(unit=1.0)
    return source._replace(transform=transform, system=system)


def middle_of(shape: tuple[int, ...]) -> np.ndarray:
    """Return the (column, row, 1) of a grid's middle."""
    return np.array([shape[1] / 2, shape[0] / 2, 1])


def shifted(transform: np.ndarray, column: float, row: float) -> np.ndarray:
    """Return the transform of the grid that begins at a column and a row of this one."""
    return transform @ [[1, 0, column], [0, 1, row], [0, 0, 1]]


def lay(reading: Reading, transform: np.ndarray, system: System) -> Steps[Footprint]:
    """Turn a reading's values so that their first row is the northern one, and return how they lie."""
    steps, latitude = _ground_steps(reading, transform, system)
    values = reading.values
    if abs(steps[0, 0]) < abs(steps[1, 0]):
        values, steps = values.T, steps[:, ::-1]
    signs = 1 if steps[0, 0] > 0 else -1, 1 if steps[1, 1] < 0 else -1
    reading.values, steps = values[:: signs[1], :: signs[0]], steps * signs
    width, length = np.hypot(*steps).tolist()
    if not min(width, length) > 0:
        raise KarstError("its cells have no size")
    if abs(steps[:, 0] @ steps[:, 1]) > SLANT * width * length:
        return Footprint((yield from _straighten(reading, steps)), latitude)
    rotation = math.atan2(steps[1, 0], steps[0, 0])
    if abs(rotation) < LEAST_TURN:
        return Footprint((width, length), latitude)
    reading.notes.append(f"Its grid is turned by {math.degrees(rotation):.1f}°, so that north is along +Y")
    return Footprint((width, length), latitude, rotation)


def _ground_steps(reading: Reading, transform: np.ndarray, system: System) -> tuple[np.ndarray, float | None]:
    """Return the metres east and north to the next column and to the next row, and the latitude.

    They are measured at the map's middle. The two steps are the columns of the (2, 2) result.
    """
    nominal = transform[:2, :2] * system.unit
    if not systems.proj_string(system):
        return nominal, None
    pixels = middle_of(reading.values.shape)[:, None] + np.array([[0, 0.1, 0], [0, 0, 0.1], [0, 0, 0]])
    metres, latitude = systems.on_the_ground((transform @ pixels)[:2], system)
    steps = (metres[:, 1:] - metres[:, :1]) / 0.1
    if not np.isfinite(steps).all():
        raise KarstError("its coordinates lie outside its coordinate system. Give its cell unit")
    if system.is_degrees:
        return steps, latitude
    distortion = steps @ np.linalg.inv(nominal)
    turn = math.atan2(distortion[1, 0] - distortion[0, 1], distortion[0, 0] + distortion[1, 1])
    if abs(turn) > GRID_TURN:
        return steps, latitude
    stretch = np.array([[math.cos(turn), math.sin(turn)], [-math.sin(turn), math.cos(turn)]]) @ distortion
    return nominal if abs(stretch - np.eye(2)).max() < GRID_STRETCH else stretch @ nominal, latitude


def _straighten(reading: Reading, steps: np.ndarray) -> Steps[tuple[float, float]]:
    """Resample a grid whose columns slant against its rows, and return its new cell."""
    rows, columns = reading.values.shape
    corners = steps @ [[0, columns, 0, columns], [0, 0, rows, rows]]
    cell = float(steps[0, 0]), float(-steps[1, 1])
    size = np.round(np.ptp(corners, axis=1) / np.maximum(cell, 1e-9)).astype(np.int64).tolist()
    check_sides(*size)
    slanted, straight = np.eye(3), np.full(size[::-1], np.nan, np.float32)
    slanted[:2, :2] = steps
    x, y = corners.mean(axis=1)
    upright = north_up(x - size[0] * cell[0] / 2, y + size[1] * cell[1] / 2, cell)
    yield from resample(reading.values, (slanted, PLANE), straight, (upright, PLANE))
    reading.values = straight
    reading.notes.append("Its grid slants on the ground, so it was resampled")
    return cell


def resample(
    values: np.ndarray, grid: tuple[np.ndarray, str], target: np.ndarray, target_grid: tuple[np.ndarray, str]
) -> Steps[None]:
    """Fill the empty cells of `target` from `values`. A grid is a transform and a PROJ string."""
    values, rows = np.ascontiguousarray(values), CELLS_AT_ONCE // target.shape[1] + 1
    for top in range(0, len(target), rows):
        strip = target[top : top + rows]
        warped = np.empty(strip.shape, np.float32)
        strip_transform = shifted(target_grid[0], 0, top)
        with gdal.session() as rasterio:
            rasterio.warp.reproject(
                values,
                warped,
                src_transform=rasterio.Affine(*grid[0][:2].flat),
                src_crs=grid[1],
                src_nodata=np.nan,
                dst_transform=rasterio.Affine(*strip_transform[:2].flat),
                dst_crs=target_grid[1],
                dst_nodata=np.nan,
                resampling=rasterio.warp.Resampling.bilinear,
                XSCALE=1,  # GDAL would take a slanted grid for a finer one, and blur it.
                YSCALE=1,
            )
        np.copyto(strip, warped, where=np.isnan(strip))
        yield top / len(target)
