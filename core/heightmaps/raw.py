"""Files without a header: RAW, R16 and R32, and SRTM's .hgt."""

import lzma
import math
import re
import zipfile
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import KarstError
from ..limits import MAX_MAP_SIDE
from .reading import Reading, check_sides, in_metres, white_of_floats

KINDS = {".r16": ("u2", "i2"), ".r32": ("f4",), ".raw": ("u2", "i2", "f4", "u1")}
ORDERS = {"little": "<", "big": ">"}
SAMPLE = 200_000  # values from the middle of a file, by which its layouts are compared
CLEARLY = 1.5  # how much smoother one layout must be than another
VOID = -32768
_ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, OSError, UnicodeError)


class Layout(NamedTuple):
    roughness: float
    kind: np.dtype
    columns: int
    rows: int


def _roughness(data: np.ndarray, kind: np.dtype, columns: int) -> float:
    """How much neighbours differ, against how much all do: near 0 for land, and 2 for noise."""
    values = data[: len(data) // kind.itemsize * kind.itemsize].view(kind)
    with np.errstate(all="ignore"):
        part = values[max(len(values) - SAMPLE, 0) // 2 :][:SAMPLE].astype(float)
        if kind.kind == "f":
            is_height = (part == 0) | ((abs(part) > 1e-12) & (abs(part) < 1e6))
            if (is_height | np.isnan(part) | (part < -1e30)).mean() < 0.99:
                return math.inf
            part = np.where(is_height, part, 0)
        steps = abs(np.diff(part)).mean() + abs(part[columns:] - part[:-columns]).mean()
        return float(steps / (abs(part - np.median(part)).mean() + 1e-30))


def _layouts(data: np.ndarray, kinds: list[np.dtype], pixels: tuple[int, int] | None) -> list[Layout]:
    """All that fit its length, the smoothest first."""
    found = []
    for kind in (kind for kind in kinds if not len(data) % kind.itemsize):
        count = len(data) // kind.itemsize
        widths = np.arange(
            max(math.isqrt(count // 16), 2),
            min(math.isqrt(count * 16), MAX_MAP_SIDE, count // 2) + 1,
            dtype=np.int64,
        )
        for columns in [pixels[0]] if pixels else widths[count % widths == 0].tolist():
            if not pixels or math.prod(pixels) == count:
                # Signed numbers are rare, and read the same as unsigned ones until they pass zero.
                handicap = 1.2 if kind.kind == "i" else 1
                found.append(
                    Layout(handicap * _roughness(data, kind, columns), kind, columns, count // columns)
                )
    return sorted((each for each in found if each.roughness < math.inf), key=lambda each: each.roughness)


def read_raw(path: Path, pixels: tuple[int, int] | None, byte_order: str | None) -> Reading:
    length, names = path.stat().st_size, KINDS[path.suffix.lower()]
    orders = [ORDERS[byte_order]] if byte_order else ORDERS.values()
    kinds = list(dict.fromkeys(np.dtype(order + name) for name in names for order in orders))
    if length > MAX_MAP_SIDE**2 * max(kind.itemsize for kind in kinds) or (
        not pixels and math.isqrt(length // 2) ** 2 * 2 == length and length > 2 * MAX_MAP_SIDE**2
    ):
        raise KarstError(f"it is too large: the limit is {MAX_MAP_SIDE:,} cells a side")
    data = np.memmap(path, np.uint8, "r")
    layouts = _layouts(data, kinds, pixels)
    if pixels and not layouts:
        raise KarstError(
            f"its {length:,} bytes are not {pixels[0]:,} × {pixels[1]:,} heights. It may be cut short"
        )
    square = [each for each in layouts if pixels or each.columns == each.rows]
    if not square or layouts[0].roughness * CLEARLY < square[0].roughness:
        likely = (
            f", such as {layouts[0].columns} × {layouts[0].rows}"
            if layouts and layouts[0].roughness < 0.5
            else ""
        )
        raise KarstError(
            f"its {length:,} bytes are no square map, so its size is ambiguous. "
            f"Unless it is cut short, give its width and height in pixels{likely}"
        )
    best = square[0]
    for other in square[1:]:
        is_swapped = other.kind != best.kind and other.kind == best.kind.newbyteorder()
        if (
            is_swapped
            and other.roughness < best.roughness * CLEARLY
            and not np.array_equal(data.view(best.kind), data.view(other.kind))
        ):
            raise KarstError(
                "its byte order is ambiguous. Give it as little (Windows, and usual) or big (Mac)"
            )
    check_sides(best.columns, best.rows)
    values = np.array(data.view(best.kind), np.float32).reshape(best.rows, best.columns)
    whites = {"u": 256.0**best.kind.itemsize - 1, "i": None}
    return Reading(values, whites[best.kind.kind] if best.kind.kind in whites else white_of_floats(values))


def read_hgt(path: Path) -> Reading:
    """Its name is all that tells where it lies."""
    if path.suffix.lower() != ".zip":
        side, name = _hgt_side(path.stat().st_size), path.name
        data = path.read_bytes()
    else:
        try:
            with zipfile.ZipFile(path) as archive:
                tiles = [
                    each
                    for each in archive.infolist()
                    if re.search(r"(?i)(^|/)[^./][^/]*\.hgt$", each.filename)
                ]
                if len(tiles) != 1:
                    raise KarstError(f"it holds {len(tiles)} .hgt tiles, and must hold one")
                side, name = _hgt_side(tiles[0].file_size), f"{tiles[0].filename} {path.name}"
                data = archive.read(tiles[0])
        except _ZIP_DAMAGE as error:
            raise KarstError(f"it is no whole zip file, or is cut short ({error})") from error
    if len(data) != 2 * side**2:
        raise KarstError("it is cut short")
    values = np.frombuffer(data, ">i2").reshape(side, side).astype(np.float32)
    values[values == VOID] = np.nan
    if not (place := re.search(r"(?i)([NS])(\d\d)_?[EW]\d{3}", name)):
        return Reading(values)
    latitude = int(place[2]) * (1 if place[1] in "Nn" else -1) + 0.5
    return Reading(values, cell=in_metres((1 / (side - 1),) * 2, latitude), latitude=latitude)


def _hgt_side(length: int) -> int:
    side = math.isqrt(length // 2)
    if 2 * side**2 != length:
        raise KarstError(f"its {length:,} bytes are no square of heights, so it is cut short or no SRTM tile")
    check_sides(side, side)
    return side
