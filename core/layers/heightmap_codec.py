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
LEVELS = 2**18  # at least, between the lowest and the highest
BEST_PACKING = 1032  # bytes that one of zlib's can stand for
_HEADER = struct.Struct("<IIdd")  # columns, rows, the lowest value and the step


def header_of(values: np.ndarray) -> bytes:
    low, high = float(values.min()), float(values.max())
    return _HEADER.pack(*values.shape[::-1], low, 2.0 ** math.floor(math.log2((high - low or 1) / LEVELS)))


def strips_of(values: np.ndarray, header: bytes) -> Iterator[list[bytes]]:
    """A few at a time."""
    _, rows, low, step = _HEADER.unpack(header)

    def encoded(start: int) -> bytes:
        levels = np.round((values[start : start + STRIP].astype(float) - low) / step).astype("<i4")
        changes = np.diff(np.diff(levels, axis=0, prepend=0), axis=1, prepend=0).astype("<i4", order="C")
        return zlib.compress((changes << 1 ^ changes >> 31).view(np.uint8).reshape(-1, 4).T.tobytes(), 1)

    starts = range(0, rows, STRIP)
    return (
        workers.run(encoded, starts[at : at + workers.THREADS])
        for at in range(0, len(starts), workers.THREADS)
    )


def decoded(header: bytes, strip: Callable[[int], bytes]) -> Heights:
    try:
        columns, rows, low, step = _HEADER.unpack(header)
        if not (
            2 <= min(columns, rows) <= max(columns, rows) <= MAX_MAP_SIDE and abs(low) + abs(step) < 1e20
        ):
            raise KarstError("its size or its range is impossible")
        strips = [bytes(memoryview(strip(number))) for number in range(math.ceil(rows / STRIP))]
        if sum(map(len, strips)) * BEST_PACKING < 4 * rows * columns:
            raise KarstError("its data is too short for its size")
        values = np.empty((rows, columns), np.float32)

        def unpack(number: int) -> None:
            part, stream = values[number * STRIP :][:STRIP], zlib.decompressobj()
            raw = stream.decompress(strips[number], part.nbytes + 1)
            if not stream.eof or len(raw) != part.nbytes:
                raise KarstError("its data has the wrong length")
            folded = np.frombuffer(raw, np.uint8).reshape(4, -1).T.copy().view("<i4").reshape(part.shape)
            part[:] = (folded >> 1 ^ -(folded & 1)).cumsum(axis=1, dtype="i4").cumsum(
                axis=0, dtype="i4"
            ) * step + low

        workers.run(unpack, range(len(strips)))
    except (struct.error, zlib.error, TypeError) as error:
        raise KarstError(f"its data does not unpack ({error})") from error
    return Heights(values)
