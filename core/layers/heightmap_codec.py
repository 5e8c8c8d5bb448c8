"""Heights as bytes for the .blend, in strips of rows. `docs/format.md` is the specification."""

import math
import struct
import zlib
from collections.abc import Callable, Iterator

import numpy as np

from ..basics import workers
from ..basics.errors import KarstError
from ..basics.limits import MAX_MAP_SIDE
from .heightmap import Heights

STRIP = 256  # rows
LEVELS = 2**18  # the least number of steps between the lowest value and the highest
BEST_PACKING = 1032  # the most bytes that one byte of a zlib stream can stand for
_LARGEST_VALUE = 1e20  # A header with a larger lowest value or step is damaged.
_HEADER = struct.Struct("<IIdd")  # columns, rows, the lowest value and the step


def encode_header(values: np.ndarray) -> bytes:
    """Return the header for a map's values. Its step is a power of two."""
    rows, columns = values.shape
    low, high = float(values.min()), float(values.max())
    span = (high - low) or 1
    step = 2.0 ** math.floor(math.log2(span / LEVELS))
    return _HEADER.pack(columns, rows, low, step)


def encode_strips(values: np.ndarray, header: bytes) -> Iterator[list[bytes]]:
    """Return an iterator over a map's compressed strips, in batches with one strip for each thread."""
    _, rows, low, step = _HEADER.unpack(header)

    def encode_strip(start: int) -> bytes:
        levels = np.round((values[start : start + STRIP].astype(float) - low) / step).astype("<i4")
        changes = np.diff(np.diff(levels, axis=0, prepend=0), axis=1, prepend=0).astype("<i4", order="C")
        zigzag = (changes << 1) ^ (changes >> 31)  # 0, -1, 1, -2 and so on become 0, 1, 2, 3
        byte_planes = zigzag.view(np.uint8).reshape(-1, 4).T  # all the lowest bytes come first
        return zlib.compress(byte_planes.tobytes(), level=1)

    starts = range(0, rows, STRIP)
    return (
        workers.run(encode_strip, starts[first : first + workers.THREADS])
        for first in range(0, len(starts), workers.THREADS)
    )


def decode(header: bytes, strip: Callable[[int], bytes]) -> Heights:
    """Return the heights that a header and its strips hold. Raise `KarstError` if they are damaged.

    `strip` gives a strip's bytes by its number.
    """
    try:
        columns, rows, low, step = _HEADER.unpack(header)
        has_valid_size = 2 <= min(columns, rows) <= max(columns, rows) <= MAX_MAP_SIDE
        if not (has_valid_size and abs(low) + abs(step) < _LARGEST_VALUE):
            raise KarstError("its size or its range is impossible")
        strips = [bytes(memoryview(strip(number))) for number in range(math.ceil(rows / STRIP))]
        if sum(map(len, strips)) * BEST_PACKING < 4 * rows * columns:
            raise KarstError("its data is too short for its size")
        values = np.empty((rows, columns), np.float32)

        def decode_strip(number: int) -> None:
            part = values[number * STRIP : (number + 1) * STRIP]
            stream = zlib.decompressobj()
            raw = stream.decompress(strips[number], part.nbytes + 1)
            if not stream.eof or len(raw) != part.nbytes:
                raise KarstError("its data has the wrong length")
            part[:] = _levels_in(raw, part.shape) * step + low

        workers.run(decode_strip, range(len(strips)))
    except (struct.error, zlib.error, TypeError) as error:
        raise KarstError(f"its data does not unpack ({error})") from error
    return Heights(values)


def _levels_in(raw: bytes, shape: tuple[int, ...]) -> np.ndarray:
    """Return the whole numbers of steps in an unpacked strip, by undoing each stage of its encoding."""
    byte_planes = np.frombuffer(raw, np.uint8).reshape(4, -1)
    zigzag = byte_planes.T.copy().view("<i4").reshape(shape)
    changes = (zigzag >> 1) ^ -(zigzag & 1)
    return changes.cumsum(axis=1, dtype="i4").cumsum(axis=0, dtype="i4")
