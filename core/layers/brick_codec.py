"""A brick as bytes. `docs/format.md` is the specification."""

import struct
import zlib

import numpy as np

from ..basics.errors import KarstError
from .bricks import SAMPLES, STEPS, UNTOUCHED, Brick

_HEADER = struct.Struct("<II")  # a bit for each channel that is stored, and for each that varies
_VALUE = np.dtype("<i2")
_LONGEST = _HEADER.size + len(UNTOUCHED) * SAMPLES**3 * _VALUE.itemsize


def encode(brick: Brick) -> bytes:
    stored = {bit: channel for bit, channel in enumerate(brick) if channel is not UNTOUCHED[bit]}
    header = _HEADER.pack(
        sum(1 << bit for bit in stored), sum(1 << bit for bit in stored if stored[bit].size > 1)
    )
    return zlib.compress(
        header + b"".join((channel * STEPS).astype(_VALUE).tobytes() for channel in stored.values()), 1
    )


def decode(data: bytes) -> Brick:
    stream = zlib.decompressobj()
    try:
        raw = stream.decompress(data, _LONGEST + 1)
    except zlib.error as error:
        raise KarstError(f"its data does not unpack ({error})") from error
    if not stream.eof or len(raw) < _HEADER.size:
        raise KarstError("its data is cut short or not a brick")
    stored, varying = _HEADER.unpack_from(raw)
    if stored >> len(UNTOUCHED) or varying & ~stored:
        raise KarstError("it has unknown channels")
    sides = {
        name: SAMPLES if varying >> bit & 1 else 1
        for bit, name in enumerate(Brick._fields)
        if stored >> bit & 1
    }
    ends = np.cumsum([0] + [side**3 for side in sides.values()])
    if len(raw) != _HEADER.size + ends[-1] * _VALUE.itemsize:
        raise KarstError("its data has the wrong length")
    values = np.frombuffer(raw, _VALUE, offset=_HEADER.size).astype(np.float32) / STEPS
    channels = {
        name: values[start:][: side**3].reshape(side, side, side)
        for (name, side), start in zip(sides.items(), ends, strict=False)
    }
    return UNTOUCHED._replace(**channels) if channels else UNTOUCHED
