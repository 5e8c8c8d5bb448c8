"""Reads the formats that GDAL knows."""

import math
import re
import struct
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from ...core.basics.errors import KarstError
from ...core.basics.jobs import Steps
from ...core.heightmaps import colours, raw, text, units
from ...core.heightmaps.headers import CUT_SHORT
from ...core.heightmaps.reading import FLOAT_WHITE, Reading, Source, System, check_sides
from . import gdal, systems

CELLS_AT_ONCE = 1 << 21
BT_SCALE = struct.Struct("<62xf")  # metres in a unit of height
PICTURE_DRIVERS = {"PNG", "WEBP"}


def open_raster(path: Path, drivers: tuple[str, ...], encoding: str | None) -> Source:
    with closing(gdal.open_raster(path, drivers)) as dataset, gdal.session() as rasterio:
        check_sides(dataset.width, dataset.height)
        if not dataset.count or "complex" in dataset.dtypes[0]:
            raise KarstError("its pixels are no plain numbers")
        if dataset.driver in {"ENVI", "EHdr"}:
            _check_header(path, dataset)
        transform = None if dataset.transform.is_identity else np.reshape(dataset.transform[:9], (3, 3))
        if (
            dataset.driver == "Terragen"
        ):  # GDAL gives its rows from the north, and its transform from the south.
            transform = np.diag([dataset.res[0], -dataset.res[1], 1])
        crs, (points, their_crs) = dataset.crs, dataset.gcps
        if transform is None and len(points) > 2:  # It is placed by control points.
            crs, transform = their_crs, np.reshape(rasterio.transform.from_gcps(points)[:9], (3, 3))
        system = systems.from_crs(crs, path) if crs else System()
        is_picture = dataset.driver in PICTURE_DRIVERS
        return Source(dataset.shape, _cells(path, drivers, encoding), transform, system, is_picture)


def _header(dataset: Any) -> dict[str, str]:
    """Return the entries of the .hdr beside a file of plain numbers, by their names in lower case."""
    lines = "\n".join(text.beginning(Path(file)) for file in dataset.files if file.lower().endswith(".hdr"))
    return dict(re.findall(r"(?m)^\s*(header offset|\w+)[ \t=]+(\S+)", lines.lower()))


def _check_header(path: Path, dataset: Any) -> None:
    """Refuse a file of plain numbers that GDAL would misread without a word."""
    header, size = _header(dataset), np.dtype(dataset.dtypes[0]).itemsize
    row = dataset.width * dataset.count * size
    skipped = header.get("skipbytes", header.get("header offset", "0"))
    if path.stat().st_size < row * dataset.height + (int(skipped) if skipped.isdecimal() else 0):
        raise KarstError(CUT_SHORT)
    if dataset.driver == "EHdr" and size > 1 and "byteorder" not in header:
        raise KarstError(
            "its .hdr has no byte order. Add the line BYTEORDER I, or BYTEORDER M for big-endian"
        )
    stated = header.get("totalrowbytes", "")
    if stated.isdecimal() and int(stated) > row:
        raise KarstError("its rows are padded, which Karst does not read. Save it as a GeoTIFF")


def _cells(path: Path, drivers: tuple[str, ...], encoding: str | None) -> Steps[Reading]:
    with closing(gdal.open_raster(path, drivers)) as dataset:
        with gdal.session():
            bands, palette, white = _bands(dataset), _palette(dataset), _white(dataset)
            structure = dataset.tags(ns="IMAGE_STRUCTURE")
        is_plain = len(bands) == 1 and palette is None and encoding in {None, "grey"}
        channels = np.empty((len(bands), *dataset.shape), np.float32 if is_plain else dataset.dtypes[0])
        voids = np.zeros(dataset.shape, bool)
        block_rows = dataset.block_shapes[0][0]
        rows = math.ceil(CELLS_AT_ONCE / dataset.width / block_rows) * block_rows
        for top in range(0, dataset.height, rows):
            strip = np.s_[top : top + rows]
            with gdal.session(), np.errstate(over="ignore"):
                channels[:, strip], voids[strip] = _strip(dataset, bands, top, top + rows)
            yield min((top + rows) / dataset.height, 1)
        if is_plain:
            reading = Reading(channels[0], white)
        elif palette is not None:
            reading = colours.read(palette[channels[0]], 255.0, encoding, are_shares=False)
        else:
            reading = colours.read(np.moveaxis(channels, 0, -1), white, encoding, are_shares=False)
        if dataset.driver == "EHdr" and dataset.dtypes[0] == "uint16" and "pixeltype" not in _header(dataset):
            # Elevation data often leaves out that its numbers have a sign.
            numbers = reading.values.astype(np.uint16)
            reading.values[:] = min(numbers.view(np.int16), numbers, key=raw.count_wraps)
        if structure.get("MINISWHITE") == "YES" and palette is None and white:
            np.subtract(white, reading.values, out=reading.values)
        reading.values[voids] = np.nan
        if not reading.unit:
            with gdal.session():
                _take_units(reading, dataset, path)
        if len(bands) == 1 < dataset.count:
            reading.notes.append(f"The first of its {dataset.count} bands was read")
    return reading


def _bands(dataset: Any) -> list[int]:
    """Return the numbers of the bands to read: one, or red, green, blue and any alpha."""
    roles = [role.name for role in dataset.colorinterp]
    if roles[:3] == ["red", "green", "blue"]:
        return [1, 2, 3, 4] if roles[3:4] == ["alpha"] else [1, 2, 3]
    return [1, 1, 1, 2] if roles[1:] == ["alpha"] else [1]


def _palette(dataset: Any) -> np.ndarray | None:
    if dataset.colorinterp[0].name != "palette" or dataset.dtypes[0] != "uint8":
        return None
    listed = dataset.colormap(1)
    return np.array([listed.get(index, (0, 0, 0))[:3] for index in range(256)], np.uint8)


def _white(dataset: Any) -> float | None:
    """Return the value of white, or None for a format that holds only heights."""
    if dataset.driver not in {"GTiff", *PICTURE_DRIVERS}:
        return None
    kind = np.dtype(dataset.dtypes[0])
    bits = int(dataset.tags(1, ns="IMAGE_STRUCTURE").get("NBITS", 8 * kind.itemsize))
    return {"u": 2.0**bits - 1, "i": None, "f": FLOAT_WHITE}[kind.kind]


def _strip(dataset: Any, bands: list[int], top: int, bottom: int) -> tuple[np.ndarray, np.ndarray | bool]:
    """Return some rows of the bands, and where they have no data."""
    window = (top, min(bottom, dataset.height)), (0, dataset.width)
    cells = dataset.read(bands, window=window)
    voids = dataset.nodata is not None and (cells[:3] == dataset.nodata).all(axis=0)
    if [flag.name for flag in dataset.mask_flag_enums[0]] == ["per_dataset"]:
        voids = voids | (dataset.read_masks(1, window=window) == 0)
    return cells, voids


def _take_units(reading: Reading, dataset: Any, path: Path) -> None:
    reading.scale, reading.offset = dataset.scales[0], dataset.offsets[0]
    if not (reading.scale and math.isfinite(reading.scale + reading.offset)):
        raise KarstError("the scale or the offset of its heights is impossible")
    reading.unit = units.unit_in(dataset.units[0] or "")
    if dataset.driver == "BT":  # GDAL tells only of metres and feet.
        with path.open("rb") as file:
            reading.unit = BT_SCALE.unpack(file.read(BT_SCALE.size))[0] or 1.0
