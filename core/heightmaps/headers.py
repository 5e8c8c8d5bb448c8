"""Pictures' headers: the size and wholeness of a file before anything decodes it, and an EXR's channels."""

import shutil
import struct
from pathlib import Path
from typing import BinaryIO, NamedTuple

from ..basics.errors import KarstError
from .reading import check_sides

CUT_SHORT = "it is cut short"
_EXR_TILED, _EXR_OTHER = 0x200, 0x1800  # flags: in tiles; deep, or in several parts


def _unpacked(file: BinaryIO, layout: str) -> tuple:
    if len(data := file.read(struct.calcsize(layout))) < struct.calcsize(layout):
        raise KarstError(CUT_SHORT)
    return struct.unpack(layout, data)


def check_png(path: Path) -> tuple[tuple[int, int], int]:
    """Refuse a PNG that is too large or not whole. Return its rows and columns, and its bits a channel."""
    with path.open("rb") as file:
        if file.read(8) != b"\x89PNG\r\n\x1a\n":
            raise KarstError("it is no PNG file")
        columns, rows, bits = _unpacked(file, ">8xIIB")
        check_sides(columns, rows)
        file.seek(8)
        while (chunk := _unpacked(file, ">I4s"))[1] != b"IEND":
            file.seek(chunk[0] + 4, 1)
    return (rows, columns), bits


def _name(file: BinaryIO) -> bytes:
    start = file.tell()
    name, end, _ = file.read(256).partition(b"\0")
    if not end:
        raise KarstError(CUT_SHORT)
    file.seek(start + len(name) + 1)
    return name


class ExrLayout(NamedTuple):
    shape: tuple[int, int]  # rows and columns
    channels: list[bytes]
    channels_at: int  # where the size of their list is stored
    table_at: int
    offsets: list[int]


def _channels(file: BinaryIO) -> list[bytes]:
    names = []
    while name := _name(file):
        names.append(name)
        file.seek(16, 1)
    return names


def check_exr(path: Path) -> ExrLayout:
    """Blender would fill what is missing of one with zeros."""
    shape, channels, channels_at = (0, 0), list[bytes](), 0
    length = path.stat().st_size
    with path.open("rb") as file:
        if file.read(4) != b"v/1\x01":
            raise KarstError("it is no OpenEXR file")
        (flags,) = _unpacked(file, "<I")
        if flags & _EXR_OTHER:
            raise KarstError("it has several parts or deep pixels. Save it as one plain picture")
        while name := _name(file):
            _name(file)
            end = _unpacked(file, "<I")[0] + file.tell()
            if name == b"channels":
                channels_at, channels = file.tell() - 4, _channels(file)
            elif name == b"dataWindow":
                left, top, right, bottom = _unpacked(file, "<4i")
                shape = bottom - top + 1, right - left + 1
                check_sides(*shape[::-1])
            file.seek(end)
        # A table of where its chunks lie comes next, up to the first of them.
        offsets: list[int] = []
        first, table_at = length, file.tell()
        while file.tell() < first:
            offsets += _unpacked(file, "<Q")
            first = min(first, offsets[-1])
        if not offsets or first < file.tell() or max(offsets) >= length:
            raise KarstError(CUT_SHORT)
        file.seek(max(offsets))
        if _unpacked(file, "<16xI" if flags & _EXR_TILED else "<4xI")[0] + file.tell() > length:
            raise KarstError(CUT_SHORT)
    return ExrLayout(shape, channels, channels_at, table_at, offsets)


def copy_as_grey(path: Path, layout: ExrLayout, copy: Path) -> None:
    """With its one channel named Y."""
    shorter = len(layout.channels[0]) - 1
    with path.open("rb") as source, copy.open("wb") as target:
        target.write(source.read(layout.channels_at))
        target.write(struct.pack("<Ic", max(_unpacked(source, "<I")[0] - shorter, 0), b"Y"))
        source.seek(shorter + 1, 1)
        target.write(source.read(layout.table_at - source.tell()))
        target.write(b"".join(struct.pack("<Q", offset - shorter) for offset in layout.offsets))
        source.seek(8 * len(layout.offsets), 1)
        shutil.copyfileobj(source, target)
