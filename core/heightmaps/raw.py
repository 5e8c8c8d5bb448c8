"""Files without a header: RAW, R16 and R32. Their layout is the one in which they look most like land."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..basics.errors import KarstError
from ..basics.limits import MAX_MAP_SIDE
from .options import BYTE_ORDERS, ImportOptions
from .reading import FLOAT_WHITE, Reading, Source, check_sides, in_one_step

KINDS = {".r16": ("u2", "i2"), ".r32": ("f4",), ".raw": ("u2", "i2", "f4", "u1")}
SAMPLE = 200_000  # values from the middle of a file, by which its layouts are compared
CLEARLY = 1.5  # how much smoother one layout must be than another
SAMPLE_LINES = 512
LONGEST_STEP = 50_000  # between neighbouring 16-bit numbers

# The bits of half floats, read as whole numbers.
HALF_OCTAVE, HALF_MAGNITUDE = 0x400, 0x7FFF
HALF_PEAKS = (0x2C00, 0x7100)  # 1/16 and 10,240: the highest value of a map lies between
LEAST_KINK, SURE = 0.04, 4  # the latter in standard errors


class RawLayout(NamedTuple):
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


def _layouts(
    data: np.ndarray, length: int, kinds: list[np.dtype], pixels: tuple[int, int] | None
) -> list[RawLayout]:
    """Return all that fit a file of that length, the smoothest first. `data` is bytes from its middle."""
    found = []
    for kind in (kind for kind in kinds if not length % kind.itemsize):
        count = length // kind.itemsize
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
                    RawLayout(handicap * _roughness(data, kind, columns), kind, columns, count // columns)
                )
    return sorted((each for each in found if each.roughness < math.inf), key=lambda each: each.roughness)


def _has_half_floats(codes: np.ndarray) -> bool:
    """Return whether a map of 16-bit numbers holds half floats.

    Read in the wrong way, land is smooth too. But it has a kink wherever the floats pass a power of two:
    outwards if they are read as whole numbers, and inwards if whole numbers are read as floats.
    """
    kinks = []
    for lines in (codes, codes.T):
        sample = lines[:: len(lines) // SAMPLE_LINES + 1]
        if not HALF_PEAKS[0] < (sample & HALF_MAGNITUDE).max() < HALF_PEAKS[1]:
            return False
        triples = np.array([sample[:, :-2], sample[:, 1:-1], sample[:, 2:]], np.uint16) & HALF_MAGNITUDE
        octaves = triples // HALF_OCTAVE
        passing = triples[:, np.ptp(octaves, axis=0) == 1]
        readings = passing.astype(float), passing.view(np.float16).astype(float)
        kinks.append(sum((each[0] - 2 * each[1] + each[2]) / np.ptp(each, axis=0) for each in readings) / 2)
    kink = np.concatenate(kinks)
    return len(kink) > 30 and bool(-kink.mean() > max(LEAST_KINK, SURE * kink.std() / len(kink) ** 0.5))


def count_wraps(numbers: np.ndarray) -> int:
    """Return about how often 16-bit neighbours leap across their range, as they do with the wrong sign."""
    samples = (lines[:: len(lines) // SAMPLE_LINES + 1].astype(np.int32) for lines in (numbers, numbers.T))
    return sum(int(np.count_nonzero(abs(np.diff(sample)) > LONGEST_STEP)) for sample in samples)


def open_raw(path: Path, options: ImportOptions) -> Source:
    if options.pixels:
        check_sides(*options.pixels)
    _, kind, columns, rows = _best_layout(path, options)
    check_sides(columns, rows)
    steps = in_one_step(_cells, path, kind, (rows, columns), not options.number_type)
    return Source((rows, columns), steps, is_picture=True)


def _cells(path: Path, kind: np.dtype, shape: tuple[int, int], is_guessed: bool) -> Reading:
    numbers = np.fromfile(path, kind).reshape(shape)
    if is_guessed and kind.itemsize == 2:
        unsigned, signed, halves = (numbers.view(f"{kind.str[0]}{name}") for name in ("u2", "i2", "f2"))
        whole = min(unsigned, signed, key=count_wraps)
        numbers = halves if _has_half_floats(unsigned) else whole
        kind = numbers.dtype
    white = {"u": 256.0**kind.itemsize - 1, "i": None, "f": FLOAT_WHITE}[kind.kind]
    order = {"<": "little-endian ", ">": "big-endian ", "|": ""}[kind.str[0]]
    notes = [f"Its numbers were read as {order}{kind.name}"] if is_guessed else []
    return Reading(numbers.astype(np.float32), white, notes=notes)


def _best_layout(path: Path, options: ImportOptions) -> RawLayout:
    length, pixels = path.stat().st_size, options.pixels
    names = [options.number_type] if options.number_type else KINDS[path.suffix.lower()]
    orders = [BYTE_ORDERS[options.byte_order]] if options.byte_order else BYTE_ORDERS.values()
    kinds = list(
        dict.fromkeys(np.dtype(order + np.dtype(name).str[1:]) for name in names for order in orders)
    )
    if length > MAX_MAP_SIDE**2 * max(kind.itemsize for kind in kinds) or (
        not pixels and math.isqrt(length // 2) ** 2 * 2 == length and length > 2 * MAX_MAP_SIDE**2
    ):
        raise KarstError(f"it is too large: the limit is {MAX_MAP_SIDE:,} cells a side")
    # Not a memory map, which on Windows would keep the file locked for as long as an error refers to it.
    data = np.fromfile(path, np.uint8, min(4 * SAMPLE, length), offset=max(length // 4 - SAMPLE, 0) // 2 * 4)
    layouts = _layouts(data, length, kinds, pixels)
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
            and not np.array_equal(np.fromfile(path, best.kind), np.fromfile(path, other.kind))
        ):
            raise KarstError(
                "its byte order is ambiguous. Give it as little (Windows, and usual) or big (Mac)"
            )
    return best
