"""Reads the formats that GDAL knows."""

import math
import re
import struct
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import KarstError
from ...core.heightmaps import colours
from ...core.heightmaps.headers import CUT_SHORT
from ...core.heightmaps.reading import FLOAT_WHITE, FOOT, US_FOOT, Reading, Source, System, check_sides
from . import gdal, systems

CELLS_AT_ONCE = 1 << 21
BT_SCALE = struct.Struct("<62xf")  # metres in a unit of height
# A band's unit is free text. The first pattern that matches it counts.
UNIT_NAMES = {
    r"sft|us.*f(oo|ee)?t|f(oo|ee)?t.*us.*": US_FOOT,
    r"(int.*)?f(oo|ee)?t\.?": FOOT,
    r"km|kilomet.*": 1000.0,
    r"dm|decimet.*": 0.1,
    r"cm|centimet.*": 0.01,
    r"mm|millimet.*": 0.001,
    r"m\b.*|met(er|re).*": 1.0,
}


def open_raster(path: Path, drivers: tuple[str, ...], encoding: str | None) -> Source:
    with closing(gdal.open_raster(path, drivers)) as dataset, gdal.session():
        check_sides(dataset.width, dataset.height)
        if not dataset.count or "complex" in dataset.dtypes[0]:
            raise KarstError("its pixels are no plain numbers")
        # GDAL would fill up a short file of plain numbers with zeros.
        needed = math.prod(dataset.shape) * dataset.count * np.dtype(dataset.dtypes[0]).itemsize
        if dataset.driver in {"ENVI", "EHdr"} and path.stat().st_size < needed:
            raise KarstError(CUT_SHORT)
        transform = None if dataset.transform.is_identity else np.reshape(dataset.transform[:9], (3, 3))
        if (
            dataset.driver == "Terragen"
        ):  # GDAL gives its rows from the north, and its transform from the south.
            transform = np.diag([dataset.res[0], -dataset.res[1], 1])
        system = systems.from_crs(dataset.crs, path) if dataset.crs else System()
        is_picture = dataset.driver in {"PNG", "WEBP"}
        return Source(dataset.shape, _cells(path, drivers, encoding), transform, system, is_picture)


def _cells(path: Path, drivers: tuple[str, ...], encoding: str | None) -> Generator[float, None, Reading]:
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
    name = (dataset.units[0] or "").strip().lower()
    reading.unit = next((unit for known, unit in UNIT_NAMES.items() if re.fullmatch(known, name)), None)
    if dataset.driver == "BT":  # GDAL tells only of metres and feet.
        with path.open("rb") as file:
            reading.unit = BT_SCALE.unpack(file.read(BT_SCALE.size))[0] or 1.0
