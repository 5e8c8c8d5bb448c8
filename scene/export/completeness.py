"""Tells whether Blender wrote a file to its end.

Blender's own writers mostly ignore write errors, so on a full disk they leave a short file and report
nothing. What Python writes needs no such check, because it raises an OSError.
"""

import filecmp
import json
import re
import struct
from collections.abc import Callable, Iterable
from pathlib import Path
from urllib.parse import unquote

from ...core.basics.errors import KarstError

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_JPEG_END = b"\xff\xd9"
_ZSTD_SEEK_TABLE_END = b"\xb1\xea\x92\x8f"
_ZSTD_FOOTER_SIZE = 9  # the number of frames, a byte of flags, and that ending
_ZSTD_ENTRY_SIZE = 8  # a frame's size with and without compression
_ZSTD_TABLE_HEADER_SIZE = 8
_USD_TABLE_POINTER = 16  # where a binary layer's header says that its table starts
_USD_SECTION_SIZE = 32  # in that table: a name, a start and a length
_GLB_HEADER_SIZE = 12
_GLB_CHUNK_HEADER_SIZE = 8  # its length and its kind
_PLY_SIZES = {b"uchar": 1, b"int": 4, b"uint": 4, b"float": 4}
_PLY_TRIANGLE_SIZE = 13  # a byte that counts the corners, and three indices
_STL_HEADER_SIZE = 84
_STL_TRIANGLE_SIZE = 50


def incomplete(path: Path) -> KarstError:
    """Return the error for a file that was cut short."""
    return KarstError(
        f"'{path.name}' could not be written in full. Check the disk's free space, and your quota"
    )


def check(path: Path) -> None:
    """Refuse a PNG, EXR, PLY, .blend or USD layer that is shorter than its own structure says."""
    is_whole = {
        ".png": _is_whole_png,
        ".exr": _is_whole_exr,
        ".ply": _is_whole_ply,
        ".blend": _is_whole_blend,
        ".usda": _is_whole_text_usd,
        ".usdc": _is_whole_binary_usd,
        ".usd": _is_whole_usd,
    }
    _check(path, is_whole[path.suffix])


def check_stl(path: Path, triangles: int) -> None:
    """Refuse an STL that lacks some of its triangles."""
    if path.stat().st_size != _STL_HEADER_SIZE + _STL_TRIANGLE_SIZE * triangles:
        raise incomplete(path)


def check_obj(path: Path, vertices: int, triangles: int) -> None:
    """Refuse an OBJ that lacks some of its lines."""
    _check(path, lambda data: _is_whole_obj(data, vertices, triangles))


def check_mtl(path: Path, materials: int, pictures: int) -> None:
    """Refuse an OBJ's material library that lacks some of its lines."""
    _check(path, lambda data: _is_whole_mtl(data, materials, pictures))


def check_gltf(path: Path) -> None:
    """Refuse a glTF with half a picture. The exporter encodes some in the system's temporary folder."""
    _check(path, lambda data: _has_whole_pictures(data, path))


def check_copies(originals: Iterable[Path], folder: Path, listing: bytes) -> None:
    """Refuse unless `folder` holds a true copy of each picture whose name `listing` mentions."""
    for original in originals:
        if original.name.encode() not in listing:
            continue
        copy = folder / original.name
        if not (copy.is_file() and filecmp.cmp(original, copy, shallow=False)):
            raise incomplete(copy)


def _check(path: Path, is_whole: Callable[[bytes], bool]) -> None:
    """Refuse a file unless `is_whole` accepts its bytes."""
    try:
        if not is_whole(path.read_bytes()):
            raise incomplete(path)
    except (FileNotFoundError, struct.error, ValueError) as error:  # what was looked for lies past the end
        raise incomplete(path) from error


def _is_whole_png(data: bytes) -> bool:
    """Return whether its chunks lead from the signature to the closing one."""
    place = len(_PNG_SIGNATURE)
    kind = b""
    while kind != b"IEND":
        length, kind = struct.unpack_from(">I4s", data, place)
        place += length + 12  # with the length, the kind and the checksum
    return place <= len(data)


def _is_whole_exr(data: bytes) -> bool:
    """Return whether the blocks of rows lie where its table says, one after another up to the end."""
    place = 8  # after the signature and the version
    while data[place : place + 1] != b"\0":  # an attribute is a name, a type, a length and a value
        name_end = data.index(b"\0", place)
        type_end = data.index(b"\0", name_end + 1)
        (length,) = struct.unpack_from("<I", data, type_end + 1)
        place = type_end + 5 + length  # past the type's closing zero and the four bytes of the length
    table_start = place + 1
    (table_end,) = struct.unpack_from("<Q", data, table_start)  # which is where the first block starts
    place = table_end
    for (block_start,) in struct.iter_unpack("<Q", data[table_start:table_end]):
        if block_start != place:
            return False
        _row, length = struct.unpack_from("<iI", data, place)
        place += 8 + length  # with those two numbers
    return place == len(data)


def _is_whole_ply(data: bytes) -> bool:
    """Return whether a binary PLY of triangles is as long as its header says."""
    header_size = data.index(b"end_header\n") + len(b"end_header\n")
    expected = header_size
    for element in data[:header_size].split(b"\nelement ")[1:]:
        name, count = element.split()[:2]
        if name == b"face":
            item_size = _PLY_TRIANGLE_SIZE
        else:
            item_size = sum(_PLY_SIZES[kind] for kind in re.findall(rb"\nproperty (\w+)", element))
        expected += int(count) * item_size
    return len(data) == expected


def _is_whole_blend(data: bytes) -> bool:
    """Return whether a compressed .blend ends in Zstandard's seek table, and has every frame in that."""
    if not data.endswith(_ZSTD_SEEK_TABLE_END):
        return False
    footer_start = len(data) - _ZSTD_FOOTER_SIZE
    (frames,) = struct.unpack_from("<I", data, footer_start)
    entries_start = footer_start - _ZSTD_ENTRY_SIZE * frames
    entries = struct.iter_unpack("<II", data[entries_start:footer_start])
    table_start = entries_start - _ZSTD_TABLE_HEADER_SIZE
    return sum(compressed_size for compressed_size, _ in entries) == table_start


def _is_whole_usd(data: bytes) -> bool:
    return _is_whole_text_usd(data) if data.startswith(b"#usda") else _is_whole_binary_usd(data)


def _is_whole_text_usd(data: bytes) -> bool:
    """Return whether the root prim is closed. Only its brace is not indented."""
    return data.endswith(b"\n}\n\n")


def _is_whole_binary_usd(data: bytes) -> bool:
    """Return whether it ends in the table of sections that its header points to."""
    (table_start,) = struct.unpack_from("<Q", data, _USD_TABLE_POINTER)
    (sections,) = struct.unpack_from("<Q", data, table_start)
    return len(data) == table_start + struct.calcsize("<Q") + _USD_SECTION_SIZE * sections


def _is_whole_obj(data: bytes, vertices: int, triangles: int) -> bool:
    """Return whether it has a line for every vertex and triangle, and for all their UVs and normals."""
    if not data.endswith(b"\n") or data.count(b"\nv ") != vertices or data.count(b"\nf ") != triangles:
        return False
    # Equal UVs and normals share a line, so their number is unknown. But faces use every one of them:
    # if a line is lost, a corner names the one after the last.
    lost_uv = data.count(b"\nvt ") + 1
    lost_normal = data.count(b"\nvn ") + 1
    mentions = (b"/%d/" % lost_uv, b"/%d " % lost_normal, b"/%d\n" % lost_normal)
    return not any(mention in data for mention in mentions)


def _is_whole_mtl(data: bytes, materials: int, pictures: int) -> bool:
    """Return whether it has all the lines of that many materials and pictures."""
    if not data.endswith(b"\n"):
        return False
    # A material's numbers end with "anisor", and only its pictures come after that.
    return data.count(b"\nanisor ") == materials and data.count(b"\nmap_") == pictures


def _has_whole_pictures(data: bytes, path: Path) -> bool:
    """Return whether each picture of a glTF has its end, be it within the file or beside it."""
    if path.suffix == ".glb":  # a chunk of text, and then a binary one
        (text_size,) = struct.unpack_from("<I", data, _GLB_HEADER_SIZE)
        text_start = _GLB_HEADER_SIZE + _GLB_CHUNK_HEADER_SIZE
        gltf = json.loads(data[text_start : text_start + text_size])
        buffer_start = text_start + text_size + _GLB_CHUNK_HEADER_SIZE
    else:
        gltf = json.loads(data)
    for image in gltf.get("images", ()):
        if "uri" in image:
            picture = (path.parent / unquote(image["uri"])).read_bytes()
        else:
            view = gltf["bufferViews"][image["bufferView"]]
            start = buffer_start + view.get("byteOffset", 0)
            picture = data[start : start + view["byteLength"]]
        if image["mimeType"] == "image/png" and not _is_whole_png(picture):
            return False
        if image["mimeType"] == "image/jpeg" and _JPEG_END not in picture:
            return False
    return True
