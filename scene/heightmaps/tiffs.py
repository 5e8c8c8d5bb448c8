"""TIFF and GeoTIFF. tifffile reads the tags, and Blender the pixels, as it has all the codecs."""

import math
import re
import struct
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from ...core.errors import KarstError
from ...core.heightmaps.reading import EQUATOR, Reading, check_sides, in_metres, white_of_floats
from .pictures import pixels_of, whole

GEOGRAPHIC, WEB_MERCATOR = 2, {3857, 3785, 900913}
UTM_EQUATORS = {326: 0.0, 327: 1e7}  # their northing, by the hundreds of the EPSG code
UNITS = {
    9002: 0.3048,
    9003: 1200 / 3937,
    9036: 1000.0,
}  # m in the feet and the kilometre, by their EPSG codes


def read_tiff(path: Path) -> Reading:
    try:
        with tifffile.TiffFile(path) as file:
            page = file.pages.first
            kind, sides, geo = page.dtype, (page.imagewidth, page.imagelength), dict(page.geotiff_tags or {})
            no_data, notes = (str(page.tags.valueof(name, "")) for name in ("GDAL_NODATA", "GDAL_METADATA"))
            end = max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=False)), default=math.inf)
    except (ValueError, IndexError, KeyError, TypeError, struct.error, tifffile.TiffFileError) as error:
        raise KarstError(f"it is no TIFF file, or is cut short ({error})") from error
    check_sides(*sides)
    if end > path.stat().st_size:
        raise KarstError("it is cut short")
    if kind is None or kind.kind not in "uif":
        raise KarstError("its pixels are no plain numbers")
    values, white = pixels_of(path), None
    if kind.kind != "f":
        white = float(np.iinfo(kind).max)
        values = whole(values, white)
    with np.errstate(over="ignore"):
        values[values == np.float32(_number(no_data.strip("\0 "), math.nan))] = np.nan
    if {"ModelPixelScale", "ModelTransformation"}.isdisjoint(geo):
        return Reading(
            values, white_of_floats(values) if kind.kind == "f" else white if kind.kind == "u" else None
        )
    scale, offset = (re.search(rf'role="{role}"[^>]*>([^<]*)<', notes) for role in ("scale", "offset"))
    unit = UNITS.get(geo.get("VerticalUnitsGeoKey", geo.get("ProjLinearUnitsGeoKey", 0)), 1.0)
    values *= np.float32(unit * _number(scale and scale[1], 1.0))
    values += np.float32(unit * _number(offset and offset[1], 0.0))
    return _placed(values, geo)


def _number(text: Any, otherwise: float) -> float:
    try:
        return float(text)
    except (TypeError, ValueError):
        return otherwise


def _placed(values: np.ndarray, geo: dict[str, Any]) -> Reading:
    if "ModelPixelScale" in geo:
        (east, south), tie = geo["ModelPixelScale"][:2], np.ravel(geo.get("ModelTiepoint", [0] * 6))
        top = tie[4] + tie[1] * south
    else:
        matrix = np.reshape(geo["ModelTransformation"], (4, 4))
        if abs(matrix[0, 1]) > 1e-3 * abs(matrix[0, 0]):
            raise KarstError("its grid is turned against north. Warp it to north up first")
        east, south, top = matrix[0, 0], -matrix[1, 1], matrix[1, 3]
    reading = Reading(values[:: 1 if south > 0 else -1, :: 1 if east > 0 else -1])
    cell, middle = (abs(float(east)), abs(float(south))), top - south * len(values) / 2
    if not (min(cell) > 0 and math.isfinite(middle)):
        raise KarstError("its cells have no size")
    system = geo.get("GTModelTypeGeoKey")
    if system == GEOGRAPHIC or (system is None and max(cell) < 0.02):
        reading.cell, reading.latitude = in_metres(cell, middle), middle
    else:
        unit = UNITS.get(geo.get("ProjLinearUnitsGeoKey", 0), 1.0)
        code = int(geo.get("ProjectedCSTypeGeoKey", 0))
        if code // 100 in UTM_EQUATORS:
            reading.latitude = math.degrees((middle - UTM_EQUATORS[code // 100]) / EQUATOR)
        if code in WEB_MERCATOR:  # which stretches all away from the equator
            unit, reading.latitude = (
                1 / math.cosh(middle / EQUATOR),
                math.degrees(math.atan(math.sinh(middle / EQUATOR))),
            )
        reading.cell = cell[0] * unit, cell[1] * unit
    return reading
