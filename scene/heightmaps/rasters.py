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
from ...core.heightmaps.reading import FLOAT_WHITE, CoordinateSystem, Reading, Source, check_sides
from . import gdal, systems

CELLS_AT_ONCE = 1 << 21
BT_SCALE = struct.Struct("<62xf")  # the place in a .bt file's header of the metres in a unit of height
PICTURE_DRIVERS = {"PNG", "WEBP"}


def open_raster(path: Path, drivers: tuple[str, ...], encoding: str | None) -> Source:
    """Open a file with one of these GDAL drivers, and return the source that reads its cells."""
    with closing(gdal.open_raster(path, drivers)) as dataset, gdal.session() as rasterio:
        check_sides(dataset.width, dataset.height)
        if not dataset.count or "complex" in dataset.dtypes[0]:
            raise KarstError("its pixels are no plain numbers")
        if dataset.driver in {"ENVI", "EHdr"}:
            _check_header(path, dataset)
        transform = None if dataset.transform.is_identity else _as_matrix(dataset.transform)
        if dataset.driver == "Terragen":
            # GDAL gives its rows from the north, and its transform from the south.
            cell_width, cell_length = dataset.res
            transform = np.diag([cell_width, -cell_length, 1])
        crs = dataset.crs
        control_points, control_crs = dataset.gcps
        if transform is None and len(control_points) > 2:
            crs = control_crs
            transform = _as_matrix(rasterio.transform.from_gcps(control_points))
        system = systems.from_crs(crs, path) if crs else CoordinateSystem()
        is_picture = dataset.driver in PICTURE_DRIVERS
        return Source(dataset.shape, _read_cells(path, drivers, encoding), transform, system, is_picture)


def _as_matrix(affine: Any) -> np.ndarray:
    """Return one of rasterio's transforms as a (3, 3) array."""
    return np.reshape(affine[:9], (3, 3))


def _hdr_entries(dataset: Any) -> dict[str, str]:
    """Return the entries of the .hdr beside a file of plain numbers, by their names in lower case."""
    lines = "\n".join(
        text.read_beginning(Path(file)) for file in dataset.files if file.lower().endswith(".hdr")
    )
    return dict(re.findall(r"(?m)^\s*(header offset|\w+)[ \t=]+(\S+)", lines.lower()))


def _check_header(path: Path, dataset: Any) -> None:
    """Refuse a file of plain numbers that GDAL would misread without a word."""
    header = _hdr_entries(dataset)
    number_bytes = np.dtype(dataset.dtypes[0]).itemsize
    row_bytes = dataset.width * dataset.count * number_bytes
    stated_skip = header.get("skipbytes", header.get("header offset", "0"))
    skipped_bytes = int(stated_skip) if stated_skip.isdecimal() else 0
    if path.stat().st_size < row_bytes * dataset.height + skipped_bytes:
        raise KarstError(CUT_SHORT)
    if dataset.driver == "EHdr" and number_bytes > 1 and "byteorder" not in header:
        raise KarstError(
            "its .hdr has no byte order. Add the line BYTEORDER I, or BYTEORDER M for big-endian"
        )
    stated_row = header.get("totalrowbytes", "")
    if stated_row.isdecimal() and int(stated_row) > row_bytes:
        raise KarstError("its rows are padded, which Karst does not read. Save it as a GeoTIFF")


def _read_cells(path: Path, drivers: tuple[str, ...], encoding: str | None) -> Steps[Reading]:
    """Read a raster's values, with NaN where it has no data."""
    with closing(gdal.open_raster(path, drivers)) as dataset:
        with gdal.session():
            bands = _bands(dataset)
            palette = _palette(dataset)
            white = _white(dataset)
            structure = dataset.tags(ns="IMAGE_STRUCTURE")
        is_plain = len(bands) == 1 and palette is None and encoding in {None, "grey"}
        dtype = np.float32 if is_plain else dataset.dtypes[0]
        channels, voids = yield from _read_bands(dataset, bands, dtype)
        if is_plain:
            reading = Reading(channels[0], white)
        elif palette is not None:
            reading = colours.read(palette[channels[0]], 255.0, encoding, are_shares=False)
        else:
            reading = colours.read(np.moveaxis(channels, 0, -1), white, encoding, are_shares=False)
        if _may_be_signed(dataset):
            numbers = reading.values.astype(np.uint16)
            reading.values[:] = min(numbers.view(np.int16), numbers, key=raw.count_wraps)
        if structure.get("MINISWHITE") == "YES" and palette is None and white:
            np.subtract(white, reading.values, out=reading.values)
        reading.values[voids] = np.nan
        if not reading.unit:
            with gdal.session():
                _read_units(reading, dataset, path)
        if len(bands) == 1 and dataset.count > 1:
            reading.notes.append(f"The first of its {dataset.count} bands was read")
    return reading


def _read_bands(dataset: Any, bands: list[int], dtype: Any) -> Steps[tuple[np.ndarray, np.ndarray]]:
    """Read bands a strip at a time. Return them as (bands, rows, columns), and where they have no data."""
    channels = np.empty((len(bands), *dataset.shape), dtype)
    voids = np.zeros(dataset.shape, bool)
    block_rows, _ = dataset.block_shapes[0]
    strip_rows = math.ceil(CELLS_AT_ONCE / dataset.width / block_rows) * block_rows  # whole blocks
    for top in range(0, dataset.height, strip_rows):
        bottom = top + strip_rows
        with gdal.session(), np.errstate(over="ignore"):
            channels[:, top:bottom], voids[top:bottom] = _read_strip(dataset, bands, top, bottom)
        yield min(bottom / dataset.height, 1)
    return channels, voids


def _may_be_signed(dataset: Any) -> bool:
    """Return whether a .hdr leaves open if its 16-bit numbers have a sign, as elevation data often does."""
    is_uint16 = dataset.driver == "EHdr" and dataset.dtypes[0] == "uint16"
    return is_uint16 and "pixeltype" not in _hdr_entries(dataset)


def _bands(dataset: Any) -> list[int]:
    """Return the numbers of the bands to read: one, or red, green, blue and any alpha."""
    roles = [role.name for role in dataset.colorinterp]
    if roles[:3] == ["red", "green", "blue"]:
        return [1, 2, 3, 4] if roles[3:4] == ["alpha"] else [1, 2, 3]
    return [1, 1, 1, 2] if roles[1:] == ["alpha"] else [1]  # grey with alpha is read as a colour


def _palette(dataset: Any) -> np.ndarray | None:
    """Return the (256, 3) colours of an 8-bit picture with a palette, or None for any other file."""
    if dataset.colorinterp[0].name != "palette" or dataset.dtypes[0] != "uint8":
        return None
    listed = dataset.colormap(1)
    return np.array([listed.get(index, (0, 0, 0))[:3] for index in range(256)], np.uint8)


def _white(dataset: Any) -> float | None:
    """Return the value of white, or None for a format that holds only heights."""
    if dataset.driver not in {"GTiff", *PICTURE_DRIVERS}:
        return None
    dtype = np.dtype(dataset.dtypes[0])
    bits = int(dataset.tags(1, ns="IMAGE_STRUCTURE").get("NBITS", 8 * dtype.itemsize))
    return {"u": 2.0**bits - 1, "i": None, "f": FLOAT_WHITE}[dtype.kind]  # signed numbers are heights


def _read_strip(
    dataset: Any, bands: list[int], top: int, bottom: int
) -> tuple[np.ndarray, np.ndarray | bool]:
    """Return some rows of the bands, and where they have no data."""
    window = (top, min(bottom, dataset.height)), (0, dataset.width)
    cells = dataset.read(bands, window=window)
    voids = dataset.nodata is not None and (cells[:3] == dataset.nodata).all(axis=0)
    if [flag.name for flag in dataset.mask_flag_enums[0]] == ["per_dataset"]:
        voids = voids | (dataset.read_masks(1, window=window) == 0)
    return cells, voids


def _read_units(reading: Reading, dataset: Any, path: Path) -> None:
    """Give a reading the scale, the offset and the unit that the file states for its heights."""
    reading.scale, reading.offset = dataset.scales[0], dataset.offsets[0]
    if not (reading.scale and math.isfinite(reading.scale + reading.offset)):
        raise KarstError("the scale or the offset of its heights is impossible")
    reading.unit = units.unit_in(dataset.units[0] or "")
    if dataset.driver == "BT":  # GDAL tells only of metres and feet.
        with path.open("rb") as file:
            (metres,) = BT_SCALE.unpack(file.read(BT_SCALE.size))
        reading.unit = metres or 1.0
