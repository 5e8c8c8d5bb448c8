"""Pictures' headers: the size and wholeness of a file before anything decodes it, and an EXR's channels."""

import os
import shutil
import struct
from pathlib import Path
from typing import BinaryIO, NamedTuple

from ..basics.errors import KarstError
from .reading import check_sides

CUT_SHORT = "it is cut short"
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_CHECKSUM_BYTES = 4  # after each chunk
_EXR_SIGNATURE = b"v/1\x01"
_EXR_TILED = 0x200  # a flag
_EXR_DEEP_OR_MULTIPART = 0x1800  # two flags
_EXR_LONGEST_NAME = 256  # bytes, with the zero that ends it
_EXR_CHANNEL_BYTES = 16  # after a channel's name: its type and its sampling
_EXR_OFFSET_BYTES = 8  # for each entry in the table of chunks


def _read_struct(file: BinaryIO, layout: str) -> tuple:
    """Read the values of a `struct` layout. Raise `KarstError` if the file ends first."""
    size = struct.calcsize(layout)
    data = file.read(size)
    if len(data) < size:
        raise KarstError(CUT_SHORT)
    return struct.unpack(layout, data)


def check_png(path: Path) -> tuple[tuple[int, int], int]:
    """Refuse a PNG that is too large or not whole. Return its rows and columns, and its bits a channel."""
    with path.open("rb") as file:
        if file.read(len(_PNG_SIGNATURE)) != _PNG_SIGNATURE:
            raise KarstError("it is no PNG file")
        columns, rows, bits = _read_struct(file, ">8xIIB")  # after the first chunk's length and type
        check_sides(columns, rows)
        file.seek(len(_PNG_SIGNATURE))
        while True:
            length, chunk_type = _read_struct(file, ">I4s")
            if chunk_type == b"IEND":
                return (rows, columns), bits
            file.seek(length + _PNG_CHECKSUM_BYTES, os.SEEK_CUR)


def _read_name(file: BinaryIO) -> bytes:
    """Read an EXR's next name, which ends in a zero. An empty name ends a list."""
    start = file.tell()
    name, end, _ = file.read(_EXR_LONGEST_NAME).partition(b"\0")
    if not end:
        raise KarstError(CUT_SHORT)
    file.seek(start + len(name) + 1)
    return name


class ExrLayout(NamedTuple):
    """What an EXR holds, and where. Places are in bytes from the start of the file."""

    shape: tuple[int, int]  # rows and columns
    channels: list[bytes]  # their names
    channels_at: int  # where the size of their list is stored
    table_at: int  # where the table of chunks begins
    offsets: list[int]  # that table: where each chunk of pixels begins


def _read_channel_names(file: BinaryIO) -> list[bytes]:
    names = []
    while name := _read_name(file):
        names.append(name)
        file.seek(_EXR_CHANNEL_BYTES, os.SEEK_CUR)
    return names


def check_exr(path: Path) -> ExrLayout:
    """Refuse an EXR that is too large, not whole or not one plain picture. Return its layout.

    Blender would fill what is missing of one with zeros.
    """
    shape = (0, 0)
    channels: list[bytes] = []
    channels_at = 0
    length = path.stat().st_size
    with path.open("rb") as file:
        if file.read(len(_EXR_SIGNATURE)) != _EXR_SIGNATURE:
            raise KarstError("it is no OpenEXR file")
        (flags,) = _read_struct(file, "<I")
        if flags & _EXR_DEEP_OR_MULTIPART:
            raise KarstError("it has several parts or deep pixels. Save it as one plain picture")
        # Each attribute has a name, the name of its type, a size and a value.
        while name := _read_name(file):
            _read_name(file)
            size_at = file.tell()
            (size,) = _read_struct(file, "<I")
            end = file.tell() + size
            if name == b"channels":
                channels_at = size_at
                channels = _read_channel_names(file)
            elif name == b"dataWindow":
                left, top, right, bottom = _read_struct(file, "<4i")
                rows, columns = bottom - top + 1, right - left + 1
                check_sides(columns, rows)
                shape = rows, columns
            file.seek(end)
        table_at = file.tell()
        offsets = _read_chunk_table(file, length)
        # The last chunk must be whole. Its size follows the numbers of its tile, or that of its first line.
        file.seek(max(offsets))
        (size,) = _read_struct(file, "<16xI" if flags & _EXR_TILED else "<4xI")
        if file.tell() + size > length:
            raise KarstError(CUT_SHORT)
    return ExrLayout(shape, channels, channels_at, table_at, offsets)


def _read_chunk_table(file: BinaryIO, length: int) -> list[int]:
    """Read where each chunk lies in an EXR of `length` bytes. The table runs up to the first chunk."""
    offsets = []
    first_chunk = length
    while file.tell() < first_chunk:
        (offset,) = _read_struct(file, "<Q")
        offsets.append(offset)
        first_chunk = min(first_chunk, offset)
    if not offsets or first_chunk < file.tell() or max(offsets) >= length:
        raise KarstError(CUT_SHORT)
    return offsets


def copy_as_grey(path: Path, layout: ExrLayout, copy: Path) -> None:
    """Copy an EXR that has one channel, and name that channel Y, which stands for grey."""
    old_name = layout.channels[0]
    saved_bytes = len(old_name) - 1  # all that follows the name moves forward by these
    with path.open("rb") as source, copy.open("wb") as target:
        target.write(source.read(layout.channels_at))
        (list_size,) = _read_struct(source, "<I")
        target.write(struct.pack("<Ic", max(list_size - saved_bytes, 0), b"Y"))
        source.seek(len(old_name), os.SEEK_CUR)
        target.write(source.read(layout.table_at - source.tell()))
        target.write(b"".join(struct.pack("<Q", offset - saved_bytes) for offset in layout.offsets))
        source.seek(_EXR_OFFSET_BYTES * len(layout.offsets), os.SEEK_CUR)
        shutil.copyfileobj(source, target)
