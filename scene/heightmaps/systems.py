"""Coordinate systems: their units, and how they lie on the ground of their planet."""

import math
import mmap
import re
import struct
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bpy
import numpy as np

from ...core.basics.errors import KarstError
from ...core.heightmaps.options import FOOT, US_FOOT
from ...core.heightmaps.reading import CoordinateSystem
from . import gdal

WEB_MERCATOR = "+proj=merc +R=6378137"
PLANET_KEYS = {"R", "a", "b", "rf", "f", "ellps", "datum", "pm", "towgs84"}  # of a PROJ string
LEFT_OUT_KEYS = {"nadgrids", "geoidgrids", "vunits", "vto_meter", "wktext"}  # Some of them name files.
GEOTIFF_UNIT_KEY = 3076  # ProjLinearUnitsGeoKey
GEOTIFF_UNITS = {9002: FOOT, 9003: US_FOOT, 9036: 1000.0}  # m, by EPSG code
EQUATOR_RADIUS = 6378137.0  # m, of WGS 84
FLATTENING = 1 / 298.257223563  # of WGS 84


def from_crs(crs: Any, path: Path | None = None) -> CoordinateSystem:
    """Return the `CoordinateSystem` that one of rasterio's coordinate systems describes.

    Call it within `gdal.session`. With the file's path, it can read a unit that GDAL has dropped.
    """
    description = crs.to_wkt()
    parameters = {key: value for key, value in crs.to_dict().items() if key not in LEFT_OUT_KEYS}
    projection = " ".join(
        f"+{key}" if value is True else f"+{key}={value}" for key, value in parameters.items()
    )
    axes = _axes_of(crs)
    height_unit = next((_height_unit(axis) for axis in axes if axis["direction"] in {"up", "down"}), None)
    _, unit = crs.units_factor  # radians or metres
    if crs.is_geographic:
        return CoordinateSystem(math.degrees(unit), True, projection, height_unit)
    if "proj" in parameters:
        return CoordinateSystem(unit, False, projection, height_unit)
    # For a system that it does not know, GDAL drops the unit and keeps only the name.
    name = description.split('"')[1]  # the first quoted words
    named = from_name(name)
    unit = (path and _geotiff_unit(path)) or named.unit or unit
    return CoordinateSystem(unit, height_unit=height_unit or named.height_unit)


def _axes_of(crs: Any) -> list[dict[str, Any]]:
    """Return the axes of a coordinate system, as PROJJSON. A compound one has those of all its parts."""
    whole = crs.to_dict(projjson=True)
    axes = []
    for part in whole.get("components", [whole]):
        axes += part.get("source_crs", part).get("coordinate_system", {}).get("axis", [])
    return axes


def _height_unit(axis: dict[str, Any]) -> float:
    """Return the metres in a vertical axis's unit, which are below 0 if it measures depths."""
    metres = 1.0 if axis.get("unit", "metre") == "metre" else axis["unit"]["conversion_factor"]
    return -metres if axis["direction"] == "down" else metres


def _geotiff_unit(path: Path) -> float | None:
    """Return the metres in the unit that a GeoTIFF's own key names, or None if it names no known one."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        order = {b"II": "<", b"MM": ">"}.get(data[:2])
        if not order:
            return None
        # A key is four 16-bit numbers: its ID, 0 for a value that is stored in place, a count, and the value.
        start = data.find(struct.pack(f"{order}3H", GEOTIFF_UNIT_KEY, 0, 1))
        if start < 0:
            return None
        code = int.from_bytes(data[start + 6 : start + 8], "little" if order == "<" else "big")
        return GEOTIFF_UNITS.get(code)


def from_name(name: str) -> CoordinateSystem:
    """Return what the words tell of a system that GDAL cannot read, such as "A (ftUS) + B height"."""
    horizontal, *vertical = re.split(r" \+ |VERT_?CR?S|ZUNITS", name.upper(), maxsplit=1)
    height_unit = (_foot_named_in(vertical[0]) or 1.0) if vertical else None
    if re.search(r"(WEB|PSEUDO)[-_ ]MERCATOR", horizontal):
        return CoordinateSystem(1.0, False, WEB_MERCATOR, height_unit)
    if "GEOG" in horizontal and not re.search(r"PROJCR?S", horizontal):
        return CoordinateSystem(1.0, True, "", height_unit)
    return CoordinateSystem(_foot_named_in(horizontal), False, "", height_unit)


def _foot_named_in(words: str) -> float | None:
    """Return the metres in the kind of foot that upper-case words name, or None if they name none."""
    if re.search(r"FTUS|FOOT_US|US.SURVEY", words):
        return US_FOOT
    return FOOT if re.search(r"FOOT|FEET|\(FT", words) else None


def from_prj(text: str) -> CoordinateSystem:
    """Return the system in a .prj file: well-known text of any kind, or the lines of Arc/Info."""
    with gdal.session() as rasterio:
        try:
            return from_crs(rasterio.CRS.from_wkt(text.strip()))
        except rasterio.errors.CRSError:
            pass
    # GDAL reads Arc/Info's lines only beside a grid.
    with TemporaryDirectory(dir=bpy.app.tempdir) as folder:
        grid = Path(folder, "grid.asc")
        grid.write_text("ncols 1\nnrows 1\nxllcorner 0\nyllcorner 0\ncellsize 1\n0")
        grid.with_suffix(".prj").write_text(text, "utf-8")
        with gdal.session(), gdal.open_raster(grid, ["AAIGrid"]) as dataset:
            if not dataset.crs:
                note = "Its .prj is incomplete, so only the names in it were used"
                return from_name(text)._replace(notes=(note,))
            system = from_crs(dataset.crs)
            scale, _ = dataset.res  # It is 1, unless GDAL has scaled arc seconds to degrees.
    z_units = re.search(r"(?i)ZUNITS\s+(FEET|METERS)", text)
    height_unit = {"FEET": FOOT, "METERS": 1.0}[z_units[1].upper()] if z_units else system.height_unit
    return system._replace(unit=(system.unit or 1) * scale, height_unit=height_unit)


def _longlat_string(system: CoordinateSystem) -> str:
    """Return the PROJ string of longitudes and latitudes on a system's own planet."""
    planet = (part for part in system.projection.split() if part[1:].partition("=")[0] in PLANET_KEYS)
    return " ".join(["+proj=longlat", *planet]) if system.projection else "+proj=longlat +datum=WGS84"


def radius_of(system: CoordinateSystem) -> float | None:
    """Return the radius of a planet that a system gives by its size, as for the Moon and Mars."""
    for part in system.projection.split():
        if part.startswith(("+R=", "+a=")):
            _, _, radius = part.partition("=")
            return float(radius)
    return None


def proj_string(system: CoordinateSystem) -> str:
    """Return a system's PROJ string, which is empty for plain lengths on a plane."""
    return system.projection or (_longlat_string(system) if system.is_degrees else "")


def convert_points(points: np.ndarray, source: str, target: str) -> np.ndarray:
    """Return (2, n) points in another system. A point that lies outside either is not finite."""
    with gdal.session() as rasterio:
        try:
            return np.array(rasterio.warp.transform(source, target, *points.tolist()))
        except rasterio._err.CPLE_BaseError:
            return np.full(points.shape, np.nan)


def ground_offsets(points: np.ndarray, system: CoordinateSystem) -> tuple[np.ndarray, float]:
    """Return how many metres (2, n) nearby points lie east and north of the first, and its latitude."""
    planet = _longlat_string(system)
    degrees = points if system.is_degrees else convert_points(points, system.projection, planet)
    longitude, latitude = degrees[:, 0].tolist()
    if not (np.isfinite(degrees).all() and abs(latitude) <= 90):
        raise KarstError("its coordinates lie outside its coordinate system. Give its cell unit")
    if system.projection:
        # An azimuthal equidistant projection round the first point gives true metres.
        local = planet.replace("longlat", f"aeqd +lon_0={longitude % 360} +lat_0={latitude}")
        return convert_points(degrees, planet, local), latitude
    # Plain degrees are measured on WGS 84 here, so that an SRTM tile needs no GDAL.
    return np.radians(degrees - degrees[:, :1]) * _metres_per_radian(latitude), latitude


def _metres_per_radian(latitude: float) -> np.ndarray:
    """Return the (2, 1) metres in a radian of longitude and of latitude, on WGS 84."""
    eccentricity_squared = FLATTENING * (2 - FLATTENING)
    angle = math.radians(latitude)
    squeeze = 1 - eccentricity_squared * math.sin(angle) ** 2
    east = math.cos(angle) / math.sqrt(squeeze)
    north = (1 - eccentricity_squared) / squeeze**1.5
    return EQUATOR_RADIUS * np.array([[east], [north]])
