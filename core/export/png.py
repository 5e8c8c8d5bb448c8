"""Encodes pictures of bytes as PNG. Blender's own writer takes one core, and a copy as floats."""

import struct
import zlib

import numpy as np

from ..basics import workers

STRIP = 256  # rows that one thread compresses at a time
_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOUR_TYPES = {1: 0, 3: 2, 4: 6}  # by the number of channels: grey, RGB and RGBA
_UP = 2  # the filter that stores each byte less the one above it
_ZLIB_HEADER = b"\x78\x01"
_LAST_BLOCK = b"\x03\x00"  # an empty one


def _chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(data, zlib.crc32(kind)))


def _compressed_chunk(rows: np.ndarray) -> bytes:
    """Return a chunk with some filtered rows. It ends on a whole byte, so that the next can follow it."""
    # Textures hardly repeat, so searching for more than runs would only cost time.
    stream = zlib.compressobj(wbits=-zlib.MAX_WBITS, strategy=zlib.Z_RLE)
    return _chunk(b"IDAT", stream.compress(rows.data) + stream.flush(zlib.Z_SYNC_FLUSH))


def encode(texels: np.ndarray) -> bytes:
    """Return the file for [y, x, channel] bytes, which start with the bottom row."""
    height, width, channels = texels.shape
    rows = texels[::-1].reshape(height, -1)
    filtered = np.empty((height, 1 + width * channels), np.uint8)
    filtered[:, 0] = _UP
    filtered[0, 1:] = rows[0]
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
    strips = workers.run(_compressed_chunk, np.split(filtered, range(STRIP, height, STRIP)))
    header = _chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, _COLOUR_TYPES[channels], 0, 0, 0))
    ending = _chunk(b"IDAT", _LAST_BLOCK + struct.pack(">I", zlib.adler32(filtered.data)))
    return b"".join(
        [_SIGNATURE, header, _chunk(b"IDAT", _ZLIB_HEADER), *strips, ending, _chunk(b"IEND", b"")]
    )
