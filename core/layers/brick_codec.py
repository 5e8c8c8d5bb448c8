"""A brick as bytes. `docs/format.md` is the specification."""

import struct
import zlib

import numpy as np

from ..basics.errors import KarstError
from .bricks import SAMPLES, STEPS, UNTOUCHED, Brick

_HEADER = struct.Struct("<II")  # a bit for each channel that is stored, and for each that varies
_VALUE = np.dtype("<i2")
_MAX_UNPACKED_BYTES = _HEADER.size + len(UNTOUCHED) * SAMPLES**3 * _VALUE.itemsize


def encode(brick: Brick) -> bytes:
    """Return a brick's compressed bytes. Untouched channels are left out."""
    stored = {bit: channel for bit, channel in enumerate(brick) if channel is not UNTOUCHED[bit]}
    stored_bits = sum(1 << bit for bit in stored)
    varying_bits = sum(1 << bit for bit in stored if stored[bit].size > 1)
    values = b"".join((channel * STEPS).astype(_VALUE).tobytes() for channel in stored.values())
    return zlib.compress(_HEADER.pack(stored_bits, varying_bits) + values, level=1)


def decode(data: bytes) -> Brick:
    """Return the brick that `encode` stored. Raise `KarstError` if the data is damaged."""
    stream = zlib.decompressobj()
    try:
        raw = stream.decompress(data, _MAX_UNPACKED_BYTES + 1)
    except zlib.error as error:
        raise KarstError(f"its data does not unpack ({error})") from error
    if not stream.eof or len(raw) < _HEADER.size:
        raise KarstError("its data is cut short or not a brick")
    sides = _stored_sides(*_HEADER.unpack_from(raw))
    if len(raw) != _HEADER.size + sum(side**3 for side in sides.values()) * _VALUE.itemsize:
        raise KarstError("its data has the wrong length")
    values = np.frombuffer(raw, _VALUE, offset=_HEADER.size).astype(np.float32) / STEPS
    channels = {}
    start = 0
    for name, side in sides.items():
        channels[name] = values[start : start + side**3].reshape(side, side, side)
        start += side**3
    return UNTOUCHED._replace(**channels) if channels else UNTOUCHED


def _stored_sides(stored_bits: int, varying_bits: int) -> dict[str, int]:
    """Return how many samples a side each stored channel has, by name and in the order of the data."""
    if stored_bits >> len(UNTOUCHED) or varying_bits & ~stored_bits:
        raise KarstError("it has unknown channels")
    sides = {}
    for bit, name in enumerate(Brick._fields):
        if stored_bits & (1 << bit):
            sides[name] = SAMPLES if varying_bits & (1 << bit) else 1
    return sides
