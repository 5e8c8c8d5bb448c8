"""TIFF and GeoTIFF. tifffile reads the tags, and Blender the pixels, as it has all the codecs."""

import math
import re
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from ...core.errors import KarstError
from ...core.heightmaps.reading import (
    EQUATOR,
    FOOT,
    Reading,
    System,
    check_sides,
    mark_voids,
    place,
    white_of_floats,
)
from .pictures import pixels_of, whole

GEOGRAPHIC, WEB_MERCATOR = 2, {3857, 3785, 900913}
UTM_EQUATORS = {326: 0.0, 327: 1e7}  # their northing, by the hundreds of the EPSG code
UNITS = {9001: 1.0, 9002: FOOT, 9003: 1200 / 3937, 9036: 1000.0}  # m, by their EPSG codes
_DAMAGE = (ValueError, IndexError, KeyError, TypeError, struct.error, zlib.error, tifffile.TiffFileError)


def read_tiff(path: Path) -> Reading:
    try:
        with tifffile.TiffFile(path) as file:
            page = file.pages.first
            kind, geo = page.dtype, dict(page.geotiff_tags or _world_file(path))
            no_data, notes = (str(page.tags.valueof(name, "")) for name in ("GDAL_NODATA", "GDAL_METADATA"))
            check_sides(page.imagewidth, page.imagelength)
            ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))
            if max(ends, default=math.inf) > path.stat().st_size:
                raise KarstError("it is cut short")
            if kind is None or kind.kind not in "uif":
                raise KarstError("its pixels are no plain numbers")
            white = None if kind.kind == "f" else float(np.iinfo(kind).max)
            if all(page.databytecounts):
                values = whole(pixels_of(path), white) if white else pixels_of(path)
            else:  # empty tiles are left out, which Blender takes for damage
                values = page.asarray(squeeze=False)[0, 0, ..., 0].astype(np.float32)
            for mask in (each for each in file.pages[1:8] if each.is_mask and each.shape == values.shape):
                values[mask.asarray() == 0] = np.nan
    except _DAMAGE as error:
        raise KarstError(f"it is no TIFF file that Karst reads, or is cut short ({error})") from error
    with np.errstate(over="ignore"):
        values[values == np.float32(_number(no_data.strip("\0 "), math.nan))] = np.nan
    if {"ModelPixelScale", "ModelTransformation"}.isdisjoint(geo):
        return Reading(
            values, white_of_floats(values) if kind.kind == "f" else white if kind.kind == "u" else None
        )
    scale, offset = (re.search(rf'role="{role}"[^>]*>([^<]*)<', notes) for role in ("scale", "offset"))
    unit = _units(geo)[1]
    mark_voids(values)
    values *= np.float32(unit * _number(scale and scale[1], 1.0))
    values += np.float32(unit * _number(offset and offset[1], 0.0))
    return _placed(values, geo)


def _world_file(path: Path) -> dict[str, Any]:
    """What a .tfw beside it says, as the tags would."""
    for beside in filter(Path.is_file, map(path.with_suffix, (".tfw", ".TFW"))):
        east, turn, _, north, x, y = map(float, beside.read_text("utf-8-sig").replace(",", ".").split())
        return {"ModelTransformation": [[east, turn, 0, x], [0, north, 0, y], [0] * 4, [0] * 4]}
    return {}


def _units(geo: dict[str, Any]) -> tuple[float, float]:
    """Level and upright. A compound system has them only in its name, as in "A (ftUS) + B height"."""
    names = str(geo.get("GTCitationGeoKey", "")).split(" + ")
    named = [UNITS[9003] if "(ftUS)" in name else FOOT if "(ft" in name else 1.0 for name in names]
    level = UNITS.get(geo.get("ProjLinearUnitsGeoKey", 0), named[0])
    return level, UNITS.get(geo.get("VerticalUnitsGeoKey", 0), named[1] if len(named) > 1 else level)


def _number(text: Any, otherwise: float) -> float:
    try:
        return float(text)
    except (TypeError, ValueError):
        return otherwise


def _placed(values: np.ndarray, geo: dict[str, Any]) -> Reading:
    if "ModelPixelScale" in geo:
        (east, south), tie = geo["ModelPixelScale"][:2], np.ravel(geo.get("ModelTiepoint", [0] * 6))
        left, top = tie[3] - tie[0] * east, tie[4] + tie[1] * south
    else:
        matrix = np.reshape(geo["ModelTransformation"], (4, 4))
        if abs(matrix[0, 1]) > 1e-3 * abs(matrix[0, 0]):
            raise KarstError("its grid is turned against north. Warp it to north up first")
        east, south, left, top = matrix[0, 0], -matrix[1, 1], *matrix[:2, 3]
    reading = Reading(values[:: 1 if south > 0 else -1, :: 1 if east > 0 else -1])
    middle, model = (
        (left + east * values.shape[1] / 2, top - south * len(values) / 2),
        geo.get("GTModelTypeGeoKey"),
    )
    code = int(geo.get("ProjectedCSTypeGeoKey", 0))
    system = System(model and model == GEOGRAPHIC, code in WEB_MERCATOR, *_units(geo))
    place(reading, (abs(float(east)), abs(float(south))), middle, system)
    if code // 100 in UTM_EQUATORS:
        reading.latitude = math.degrees((middle[1] - UTM_EQUATORS[code // 100]) / EQUATOR)
    return reading
