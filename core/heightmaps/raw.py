"""Files without a header: RAW, R16 and R32. Their layout is the one in which they look most like land."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..basics.errors import KarstError
from ..basics.limits import MAX_MAP_SIDE
from .options import BYTE_ORDERS, ImportOptions
from .reading import FLOAT_WHITE, Reading, Source, check_sides, in_one_step

# The number types that are tried for each suffix.
TYPES_BY_SUFFIX = {".r16": ("u2", "i2"), ".r32": ("f4",), ".raw": ("u2", "i2", "f4", "u1")}
SAMPLE = 200_000  # values from the middle of a file, by which its layouts are compared
CLEARLY = 1.5  # how much smoother one layout must be than another
SIGNED_HANDICAP = 1.2  # Signed numbers are rare, and read the same as unsigned ones until they pass zero.
LIKE_LAND = 0.5  # A layout with less roughness than this is suggested to the user.
LONGEST_ASPECT = 16  # Layouts are tried with one side up to this many times as long as the other.
SAMPLE_LINES = 512  # the most rows, or columns, by which a whole map is judged
LONGEST_STEP = 50_000  # between neighbouring 16-bit numbers

# The bits of half floats, read as whole numbers.
HALF_OCTAVE = 0x400  # the step from one power of two to the next
HALF_MAGNITUDE = 0x7FFF  # all but the sign
HALF_PEAKS = (0x2C00, 0x7100)  # 1/16 and 10,240: the highest value of a map lies between
# What it takes for the kinks at the powers of two to show half floats.
FEW_KINKS = 30  # There must be more of them than this.
LEAST_KINK = 0.04  # The size of their mean must be above this.
LEAST_STANDARD_ERRORS = 4  # It must also be above this many standard errors.


class RawLayout(NamedTuple):
    """One way to read a raw file, and how rough the land is when it is read so."""

    roughness: float
    dtype: np.dtype
    columns: int
    rows: int


def _roughness(data: np.ndarray, dtype: np.dtype, columns: int) -> float:
    """Return how much neighbours differ, against how much all values do: near 0 for land, and 2 for noise.

    It is infinite for floats that cannot be heights.
    """
    values = data[: len(data) // dtype.itemsize * dtype.itemsize].view(dtype)
    first = max(len(values) - SAMPLE, 0) // 2
    with np.errstate(all="ignore"):
        part = values[first : first + SAMPLE].astype(float)
        if dtype.kind == "f":
            # Bytes that are no floats give sizes that no height has.
            is_height = (part == 0) | ((abs(part) > 1e-12) & (abs(part) < 1e6))
            is_void = np.isnan(part) | (part < -1e30)
            if (is_height | is_void).mean() < 0.99:
                return math.inf
            part = np.where(is_height, part, 0)
        along_rows = abs(np.diff(part)).mean()
        along_columns = abs(part[columns:] - part[:-columns]).mean()
        spread = abs(part - np.median(part)).mean() + 1e-30  # never 0
        return float((along_rows + along_columns) / spread)


def _possible_widths(count: int, pixels: tuple[int, int] | None) -> list[int]:
    """Return the numbers of columns that a map of `count` cells may have. `pixels` is the user's size."""
    if pixels:
        columns, rows = pixels
        return [columns] if columns * rows == count else []
    least = max(math.isqrt(count // LONGEST_ASPECT), 2)
    most = min(math.isqrt(count * LONGEST_ASPECT), MAX_MAP_SIDE, count // 2)
    widths = np.arange(least, most + 1, dtype=np.int64)
    return widths[count % widths == 0].tolist()


def _layouts(
    data: np.ndarray, length: int, dtypes: list[np.dtype], pixels: tuple[int, int] | None
) -> list[RawLayout]:
    """Return the layouts that fit a file of `length` bytes, the smoothest first.

    `data` is bytes from the file's middle.
    """
    layouts = []
    for dtype in dtypes:
        count, left_over = divmod(length, dtype.itemsize)
        if left_over:
            continue
        handicap = SIGNED_HANDICAP if dtype.kind == "i" else 1
        for columns in _possible_widths(count, pixels):
            roughness = handicap * _roughness(data, dtype, columns)
            if roughness < math.inf:
                layouts.append(RawLayout(roughness, dtype, columns, count // columns))
    return sorted(layouts, key=lambda layout: layout.roughness)


def _sample_lines(numbers: np.ndarray) -> list[np.ndarray]:
    """Return some evenly spaced rows of a map, and some of its columns turned into rows."""
    return [lines[:: len(lines) // SAMPLE_LINES + 1] for lines in (numbers, numbers.T)]


def _kinks(triples: np.ndarray) -> np.ndarray:
    """Return the second difference of each column of three neighbours, as a share of their range."""
    before, middle, after = triples
    return (before - 2 * middle + after) / np.ptp(triples, axis=0)


def _has_half_floats(codes: np.ndarray) -> bool:
    """Return whether a map of 16-bit numbers holds half floats.

    Read in the wrong way, land is smooth too. But it has a kink wherever the floats pass a power of two:
    outwards if they are read as whole numbers, and inwards if whole numbers are read as floats.
    """
    least_peak, greatest_peak = HALF_PEAKS
    parts = []
    for sample in _sample_lines(codes):
        if not least_peak < (sample & HALF_MAGNITUDE).max() < greatest_peak:
            return False
        triples = np.array([sample[:, :-2], sample[:, 1:-1], sample[:, 2:]], np.uint16) & HALF_MAGNITUDE
        passes_a_power = np.ptp(triples // HALF_OCTAVE, axis=0) == 1
        passing = triples[:, passes_a_power]
        as_whole_numbers = _kinks(passing.astype(float))
        as_floats = _kinks(passing.view(np.float16).astype(float))
        parts.append((as_whole_numbers + as_floats) / 2)
    kinks = np.concatenate(parts)
    if len(kinks) <= FEW_KINKS:
        return False
    return bool(-kinks.mean() > max(LEAST_KINK, LEAST_STANDARD_ERRORS * kinks.std() / len(kinks) ** 0.5))


def count_wraps(numbers: np.ndarray) -> int:
    """Return about how often 16-bit neighbours leap across their range, as they do with the wrong sign."""
    steps = (abs(np.diff(sample.astype(np.int32))) for sample in _sample_lines(numbers))
    return sum(int(np.count_nonzero(step > LONGEST_STEP)) for step in steps)


def open_raw(path: Path, options: ImportOptions) -> Source:
    """Work out a raw file's layout, and return the source that reads its cells."""
    if options.pixels:
        check_sides(*options.pixels)
    layout = _best_layout(path, options)
    check_sides(layout.columns, layout.rows)
    shape = layout.rows, layout.columns
    is_guessed = not options.number_type
    return Source(shape, in_one_step(_read_cells, path, layout.dtype, shape, is_guessed), is_picture=True)


def _read_cells(path: Path, dtype: np.dtype, shape: tuple[int, int], is_guessed: bool) -> Reading:
    """Read a raw file. If its 16-bit type is only a guess, the whole map decides which one it is."""
    numbers = np.fromfile(path, dtype).reshape(shape)
    byte_order = dtype.str[0]
    if is_guessed and dtype.itemsize == 2:
        unsigned, signed, halves = (numbers.view(byte_order + name) for name in ("u2", "i2", "f2"))
        whole = min(unsigned, signed, key=count_wraps)
        numbers = halves if _has_half_floats(unsigned) else whole
        dtype = numbers.dtype
    white = {"u": 256.0**dtype.itemsize - 1, "i": None, "f": FLOAT_WHITE}[dtype.kind]
    order = {"<": "little-endian ", ">": "big-endian ", "|": ""}[byte_order]
    notes = [f"Its numbers were read as {order}{dtype.name}"] if is_guessed else []
    return Reading(numbers.astype(np.float32), white, notes=notes)


def _possible_dtypes(path: Path, options: ImportOptions) -> list[np.dtype]:
    """Return each number type and byte order that the file's suffix and the options allow."""
    names = [options.number_type] if options.number_type else TYPES_BY_SUFFIX[path.suffix.lower()]
    orders = [BYTE_ORDERS[options.byte_order]] if options.byte_order else BYTE_ORDERS.values()
    codes = [np.dtype(name).str[1:] for name in names]  # such as "u2", without a byte order
    dtypes = [np.dtype(order + code) for code in codes for order in orders]
    return list(dict.fromkeys(dtypes))  # single bytes are the same in both orders


def _check_length(length: int, dtypes: list[np.dtype], pixels: tuple[int, int] | None) -> None:
    """Refuse a file whose length in bytes shows that its map is too large."""
    fits_no_type = length > MAX_MAP_SIDE**2 * max(dtype.itemsize for dtype in dtypes)
    is_16_bit_square = not pixels and math.isqrt(length // 2) ** 2 * 2 == length
    if fits_no_type or (is_16_bit_square and length > 2 * MAX_MAP_SIDE**2):
        raise KarstError(f"it is too large: the limit is {MAX_MAP_SIDE:,} cells a side")


def _best_layout(path: Path, options: ImportOptions) -> RawLayout:
    """Return the smoothest layout that is square or has the given size. Refuse a file that leaves doubt."""
    length = path.stat().st_size
    pixels = options.pixels
    dtypes = _possible_dtypes(path, options)
    _check_length(length, dtypes, pixels)
    offset = max(length // 4 - SAMPLE, 0) // 2 * 4  # a multiple of 4, so that no number is cut in two
    # Not a memory map, which on Windows would keep the file locked for as long as an error refers to it.
    data = np.fromfile(path, np.uint8, min(4 * SAMPLE, length), offset=offset)
    layouts = _layouts(data, length, dtypes, pixels)
    if pixels and not layouts:
        raise KarstError(
            f"its {length:,} bytes are not {pixels[0]:,} × {pixels[1]:,} heights. It may be cut short"
        )
    allowed = layouts if pixels else [layout for layout in layouts if layout.columns == layout.rows]
    if not allowed or layouts[0].roughness * CLEARLY < allowed[0].roughness:
        likely = ""
        if layouts and layouts[0].roughness < LIKE_LAND:
            likely = f", such as {layouts[0].columns} × {layouts[0].rows}"
        raise KarstError(
            f"its {length:,} bytes are no square map, so its size is ambiguous. "
            f"Unless it is cut short, give its width and height in pixels{likely}"
        )
    best, *others = allowed
    _check_byte_order(path, best, others)
    return best


def _check_byte_order(path: Path, best: RawLayout, others: list[RawLayout]) -> None:
    """Refuse a file whose other byte order gives different land that is about as smooth."""
    for other in others:
        is_swapped = other.dtype != best.dtype and other.dtype == best.dtype.newbyteorder()
        is_rival = is_swapped and other.roughness < best.roughness * CLEARLY
        if is_rival and not np.array_equal(np.fromfile(path, best.dtype), np.fromfile(path, other.dtype)):
            raise KarstError(
                "its byte order is ambiguous. Give it as little (Windows, and usual) or big (Mac)"
            )
