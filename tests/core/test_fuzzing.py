"""Damaged bytes give a `KarstError` or a sane result, within a cap on memory."""

import shutil
import struct
import sys
import zipfile
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import fields
from karst.core.basics.errors import KarstError
from karst.core.generators.relief import Relief
from karst.core.heightmaps import archives, ascii_grid, headers, heights, plain, raw, scaling, xyz
from karst.core.heightmaps.options import ImportOptions
from karst.core.layers import brick_codec
from karst.core.layers import heightmap_codec as map_codec
from karst.core.layers.erosion_patch import ErosionPatch

ROUNDS, SPARE_MEMORY = 400, 400 * 2**20
HEIGHTS = np.add.outer(np.arange(20), np.sin(np.arange(20) / 3) * 90).astype(np.float32) + 300
EXTREMES = [
    b"\0" * 8,
    b"\xff" * 8,
    b"\xff\xff\xff\x7f",
    b"\x01\x40\0\0" * 2,
    b"9" * 30,
    b"1e999",
    b"nan",
    b"-",
]

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")


@pytest.fixture(autouse=True)
def _capped_memory():
    import resource

    fields.stroked(fields.FLAT, "dig", [(0, 0, 0)], 3)  # compiles, and starts the threads
    before = resource.getrlimit(resource.RLIMIT_AS)
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + SPARE_MEMORY, before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_AS, before)


def damaged(data, random):
    """Mostly near the start, where the headers are."""
    data = bytearray(data)
    for _ in range(random.integers(1, 4)):
        at = int(len(data) * random.random() ** 3)
        patch = [random.bytes(1), EXTREMES[random.integers(len(EXTREMES))]][random.integers(2)]
        gone = [len(patch), len(patch), len(patch), 0, 9, len(data)][random.integers(6)]
        data[at : at + gone] = patch
    return bytes(data)


def repacked(stream, random):
    """zlib's checksum would stop nearly all damage before it reaches our own code."""
    if random.random() < 0.2:
        return damaged(stream, random)
    return zlib.compress(damaged(zlib.decompress(stream), random), 1)


def fuzz(attempt):
    random, outcomes = np.random.default_rng(0), Counter()
    for _ in range(ROUNDS):
        try:
            assert all(np.isfinite(values).all() for values in attempt(random))
            outcomes["read"] += 1
        except KarstError:
            outcomes["refused"] += 1
    assert min(outcomes["read"], outcomes["refused"]) >= 5, f"the damage reaches too little: {outcomes}"


def test_the_cap_holds():
    with pytest.raises(MemoryError):
        np.ones(2 * SPARE_MEMORY, np.uint8)


def test_bricks():
    stored = brick_codec.encode(fields.stroked(fields.FLAT, "raise", [(8, 8, 0)], 5).sculpt[0, 0, 0])
    fuzz(lambda random: brick_codec.decode(repacked(stored, random)))


def test_erosions():
    stored = ErosionPatch((0.0, 0.0), 2.0, HEIGHTS.astype(np.int16), np.ones((3, 20, 20), np.uint8)).encoded()

    def attempt(random):
        header, body = stored[:32], stored[32:]
        data = damaged(header, random) + body if random.integers(2) else header + repacked(body, random)
        relief = Relief.level(50)
        ErosionPatch.decoded(data).add(np.arange(50.0), np.arange(50.0), relief)
        return relief

    fuzz(attempt)


def test_stored_heightmaps():
    header = map_codec.encode_header(HEIGHTS)
    ((strip,),) = map_codec.encode_strips(HEIGHTS, header)

    def attempt(random):
        parts = (damaged(header, random), strip) if random.integers(2) else (header, repacked(strip, random))
        return [map_codec.decode(parts[0], lambda _: parts[1]).values]

    fuzz(attempt)


def test_streams_that_unpack_to_gigabytes():
    packer = zlib.compressobj(9)
    start = packer.compress(bytes(2**20)) + packer.flush(zlib.Z_FULL_FLUSH)
    bomb = start + (packer.compress(bytes(2**20)) + packer.flush(zlib.Z_FULL_FLUSH)) * 4000
    for decode in (
        lambda: brick_codec.decode(bomb),
        lambda: ErosionPatch.decoded(struct.pack("<dddII", 0, 0, 1, 9, 9) + bomb),
        lambda: map_codec.decode(map_codec.encode_header(HEIGHTS), lambda _: bomb),
        lambda: map_codec.decode(struct.pack("<IIdd", 16385, 16385, 0, 1), lambda _: b"short"),
    ):
        with pytest.raises(KarstError):
            decode()


def result_of(steps):
    try:
        while True:
            next(steps)
    except StopIteration as end:
        return end.value


def ascii_file(path):
    rows = "\n".join(" ".join(f"{value:.1f}" for value in row) for row in HEIGHTS)
    path.write_text(
        f"ncols 20\nnrows 20\nxllcorner 7\nyllcorner 45\ncellsize 0.001\nNODATA_value -9999\n{rows}"
    )


def points_file(path):
    path.write_text("".join(f"{x} {y} {height:.1f}\n" for (y, x), height in np.ndenumerate(HEIGHTS)))


def unpacked_tile(path):
    shutil.rmtree(folder := path.with_name("unpacked"), ignore_errors=True)
    return plain.open_hgt(result_of(archives.unpack(path, folder, [".hgt"], []))[0])


def zipped_tile(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("N44W072.hgt", HEIGHTS.astype(">i2").tobytes())


@pytest.mark.parametrize(
    ("name", "write", "read"),
    [
        ("a.asc", ascii_file, ascii_grid.open_grid),
        ("a.xyz", points_file, lambda path: result_of(xyz.open_points(path))),
        ("a.pgm", lambda path: path.write_bytes(b"P5 20 20 255\n" + bytes(range(200)) * 2), plain.open_pgm),
        ("a.raw", HEIGHTS.tofile, lambda path: raw.open_raw(path, ImportOptions())),
        ("a.r16", HEIGHTS.astype("<u2").tofile, lambda path: raw.open_raw(path, ImportOptions())),
        ("N44W072.hgt", HEIGHTS.astype(">i2").tofile, plain.open_hgt),
        ("N44W072.zip", zipped_tile, unpacked_tile),
    ],
)
def test_heightmap_files(name, write, read, tmp_path):
    write(path := tmp_path / name)
    whole = path.read_bytes()

    def attempt(random):
        # A zip's directory is at its end.
        is_mirrored = name.endswith("zip") and random.integers(2)
        path.write_bytes(damaged(whole[::-1], random)[::-1] if is_mirrored else damaged(whole, random))
        source = read(path)
        heights.convert_to_metres(reading := result_of(source.steps), source, ImportOptions())
        return result_of(scaling.scale_to_metres(reading, None, None, None))[:4]

    fuzz(attempt)


def _png():
    chunks = (b"IHDR", struct.pack(">IIB4x", 20, 20, 16)), (b"IDAT", bytes(40)), (b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + b"".join(struct.pack(">I4s", len(b), a) + b + bytes(4) for a, b in chunks)


def _exr():
    start = b"v/1\x01\2\0\0\0dataWindow\0box2i\0" + struct.pack("<I4ix", 16, 0, 0, 19, 19)
    return start + struct.pack("<QII", len(start) + 8, 0, 40) + bytes(40)


@pytest.mark.parametrize(
    ("whole", "check"), [(_png(), headers.check_png), (_exr(), headers.check_exr)], ids=["png", "exr"]
)
def test_picture_headers(whole, check, tmp_path):
    def attempt(random):
        (tmp_path / "picture").write_bytes(damaged(whole, random))
        check(tmp_path / "picture")
        return []

    fuzz(attempt)
