"""A brick as bytes. `docs/format.md` is the specification."""

import zlib

import numpy as np

from ..errors import KarstError
from .bricks import SAMPLES, UNTOUCHED, Brick

_STORED = np.dtype("<f2")
_LONGEST = 1 + len(UNTOUCHED) * SAMPLES**3 * _STORED.itemsize


def as_stored(values: np.ndarray) -> np.ndarray:
    """A channel exactly as it will come back from the file, so that reopening moves nothing."""
    rounded = values.astype(_STORED).astype(np.float32)
    return rounded[:1, :1, :1].copy() if (rounded == rounded[0, 0, 0]).all() else rounded


def encode(brick: Brick) -> bytes:
    varying = sum((channel.size > 1) << bit for bit, channel in enumerate(brick))
    return zlib.compress(
        bytes([varying]) + b"".join(channel.astype(_STORED).tobytes() for channel in brick), 1
    )


def decode(data: bytes) -> Brick:
    stream = zlib.decompressobj()
    try:
        raw = stream.decompress(data, _LONGEST + 1)
    except zlib.error as error:
        raise KarstError(f"its data does not unpack ({error})") from error
    if not stream.eof or not raw or raw[0] >> len(UNTOUCHED):
        raise KarstError("its data is cut short or not a brick")
    sides = [SAMPLES if raw[0] >> bit & 1 else 1 for bit in range(len(UNTOUCHED))]
    ends = np.cumsum([side**3 for side in sides])
    if len(raw) != 1 + ends[-1] * _STORED.itemsize:
        raise KarstError("its data has the wrong length")
    values = np.frombuffer(raw, _STORED, offset=1).astype(np.float32)
    if not np.isfinite(values).all():
        raise KarstError("it holds values that are not numbers")
    parts = np.split(values, ends[:-1])
    return Brick(*(part.reshape(side, side, side) for part, side in zip(parts, sides, strict=True)))
