"""Heightmap files for the tests, and checks of the terrains made from them."""

import struct
import zlib

import numpy as np
import pytest
import rasterio
import tifffile

ROWS, COLUMNS = 41, 61
Y, X = np.indices((ROWS, COLUMNS))
# From 0 to 1, with the north row first and its summit in the north-east.
LAND = 0.75 * np.exp(-((X - 45) ** 2 + (Y - 9) ** 2) / 200) + 0.1 * np.sin(X / 5) * np.cos(Y / 7) + 0.12
METRES = np.round(LAND * 900 - 150)
COLOUR_TYPES = {(): 0, (3,): 2, (4,): 6}


def png(path, levels, bits=16):
    rows = np.asarray(levels, ">u2" if bits == 16 else "u1")
    header = struct.pack(">IIBBBBB", rows.shape[1], len(rows), bits, COLOUR_TYPES[rows.shape[2:]], 0, 0, 0)
    chunks = (
        (b"IHDR", header),
        (b"gAMA", struct.pack(">I", 45455)),
        (b"IDAT", zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))),
        (b"IEND", b""),
    )
    path.write_bytes(
        b"\x89PNG\r\n\x1a\n"
        + b"".join(
            struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
            for name, data in chunks
        )
    )
    return path


def geotiff(path, values, cell, keys, top=0.0, no_data=None, **options):
    directory = [1, 1, 0, len(keys), *(part for key, value in keys.items() for part in (key, 0, 1, value))]
    tags = [
        (33550, "d", 3, (*cell, 0)),
        (33922, "d", 6, (0, 0, 0, 10, top, 0)),
        (34735, "H", len(directory), directory),
    ]
    tifffile.imwrite(
        path, values, extratags=tags + [(42113, "s", 0, str(no_data))] * (no_data is not None), **options
    )
    return path


def heights_of(terrain, shape=LAND.shape):
    """At the map's own cells, with the north row first."""
    layer = terrain.layers[0]
    x, y = np.meshgrid(
        np.linspace(-0.5, 0.5, shape[1]) * layer.width, np.linspace(0.5, -0.5, shape[0]) * layer.length
    )
    return terrain.height(np.column_stack([x.ravel(), y.ravel()])).reshape(shape)


def check(terrain, expected, size, error=0.02):
    assert (terrain.layers[0].width, terrain.layers[0].length) == pytest.approx(size, rel=2e-3)
    np.testing.assert_allclose(heights_of(terrain, expected.shape), expected, atol=error)


def raster(path, values, crs, transform, driver="GTiff", **options):
    """Write a file with GDAL, and return it still open."""
    bands = values.reshape(-1, *values.shape[-2:])
    file = rasterio.open(path, "w", driver, *bands.shape[::-1], crs, transform, values.dtype, **options)
    file.write(bands)
    return file
