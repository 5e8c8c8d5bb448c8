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
from ...core.heightmaps.reading import FOOT, US_FOOT, System
from . import gdal

WEB_MERCATOR = "+proj=merc +R=6378137"
PLANET_KEYS = {"R", "a", "b", "rf", "f", "ellps", "datum", "pm", "towgs84"}  # of a PROJ string
LEFT_OUT_KEYS = {"nadgrids", "geoidgrids", "vunits", "vto_meter", "wktext"}  # Some of them name files.
GEOTIFF_UNIT_KEY, GEOTIFF_UNITS = 3076, {9002: FOOT, 9003: US_FOOT, 9036: 1000.0}
EQUATOR, FLATTENING = 6378137.0, 1 / 298.257223563  # of WGS 84


def from_crs(crs: Any, path: Path | None = None) -> System:
    """Return what rasterio's coordinate system says. Call it within a session."""
    description = crs.to_wkt()
    parameters = {key: value for key, value in crs.to_dict().items() if key not in LEFT_OUT_KEYS}
    projection = " ".join(
        f"+{key}" if value is True else f"+{key}={value}" for key, value in parameters.items()
    )
    stated = crs.to_dict(projjson=True)
    axes = [
        axis
        for part in stated.get("components", [stated])
        for axis in part.get("source_crs", part).get("coordinate_system", {}).get("axis", [])
    ]
    height_unit = next((_height_unit(axis) for axis in axes if axis["direction"] in {"up", "down"}), None)
    unit = crs.units_factor[1]
    if crs.is_geographic:
        return System(math.degrees(unit), True, projection, height_unit)
    if "proj" in parameters:
        return System(unit, False, projection, height_unit)
    # For a system that it does not know, GDAL drops the unit and keeps only the name.
    named = from_name(description.split('"')[1])
    unit = (path and _geotiff_unit(path)) or named.unit or unit
    return System(unit, height_unit=height_unit or named.height_unit)


def _height_unit(axis: dict[str, Any]) -> float:
    metres = 1.0 if axis.get("unit", "metre") == "metre" else axis["unit"]["conversion_factor"]
    return -metres if axis["direction"] == "down" else metres


def _geotiff_unit(path: Path) -> float | None:
    """Return the unit in a GeoTIFF's own key for it."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        order = {b"II": "<", b"MM": ">"}.get(data[:2])
        if not order or (at := data.find(struct.pack(f"{order}3H", GEOTIFF_UNIT_KEY, 0, 1))) < 0:
            return None
        return GEOTIFF_UNITS.get(int.from_bytes(data[at + 6 : at + 8], "little" if order == "<" else "big"))


def from_name(name: str) -> System:
    """Return what the words tell of a system that GDAL cannot read, such as "A (ftUS) + B height"."""
    level, *upright = re.split(r" \+ |VERT_?CR?S|ZUNITS", name.upper(), maxsplit=1)

    def feet(words: str) -> float | None:
        if re.search(r"FTUS|FOOT_US|US.SURVEY", words):
            return US_FOOT
        return FOOT if re.search(r"FOOT|FEET|\(FT", words) else None

    height_unit = (feet(upright[0]) or 1.0) if upright else None
    if re.search(r"(WEB|PSEUDO)[-_ ]MERCATOR", level):
        return System(1.0, False, WEB_MERCATOR, height_unit)
    if "GEOG" in level and not re.search(r"PROJCR?S", level):
        return System(1.0, True, "", height_unit)
    return System(feet(level), False, "", height_unit)


def from_prj(text: str) -> System:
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
            system, seconds = from_crs(dataset.crs), dataset.res[0]  # GDAL scales arc seconds to degrees.
    upright = re.search(r"(?i)ZUNITS\s+(FEET|METERS)", text)
    height_unit = {"FEET": FOOT, "METERS": 1.0}[upright[1].upper()] if upright else system.height_unit
    return system._replace(unit=(system.unit or 1) * seconds, height_unit=height_unit)


def geographic(system: System) -> str:
    """Return the PROJ string of longitudes and latitudes on a system's own planet."""
    planet = (part for part in system.projection.split() if part[1:].partition("=")[0] in PLANET_KEYS)
    return " ".join(["+proj=longlat", *planet]) if system.projection else "+proj=longlat +datum=WGS84"


def radius_of(system: System) -> float | None:
    """Return the radius of a planet that a system gives by its size, as for the Moon and Mars."""
    sizes = (part[3:] for part in system.projection.split() if part.startswith(("+R=", "+a=")))
    return next(map(float, sizes), None)


def proj_string(system: System) -> str:
    """Return a system's PROJ string, which is empty for plain lengths on a plane."""
    return system.projection or (geographic(system) if system.is_degrees else "")


def converted(points: np.ndarray, source: str, target: str) -> np.ndarray:
    """Return (2, n) points in another system. A point that lies outside either is not finite."""
    with gdal.session() as rasterio:
        try:
            return np.array(rasterio.warp.transform(source, target, *points.tolist()))
        except rasterio._err.CPLE_BaseError:
            return np.full(points.shape, np.nan)


def on_the_ground(points: np.ndarray, system: System) -> tuple[np.ndarray, float]:
    """Return how many metres (2, n) nearby points lie east and north of the first, and its latitude."""
    planet = geographic(system)
    degrees = points if system.is_degrees else converted(points, system.projection, planet)
    longitude, latitude = degrees[:, 0].tolist()
    if not (np.isfinite(degrees).all() and abs(latitude) <= 90):
        raise KarstError("its coordinates lie outside its coordinate system. Give its cell unit")
    if system.projection:
        local = planet.replace("longlat", f"aeqd +lon_0={longitude % 360} +lat_0={latitude}")
        return converted(degrees, planet, local), latitude
    # An SRTM tile needs no GDAL.
    squared, angle = FLATTENING * (2 - FLATTENING), math.radians(latitude)
    squeeze = 1 - squared * math.sin(angle) ** 2
    radii = EQUATOR * np.array([[math.cos(angle) / math.sqrt(squeeze)], [(1 - squared) / squeeze**1.5]])
    return np.radians(degrees - degrees[:, :1]) * radii, latitude
