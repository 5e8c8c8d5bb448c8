"""Unpacks zipped and gzipped heightmaps into a folder, with the files that describe them."""

import errno
import gzip
import lzma
import re
import shutil
import zipfile
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from ..basics.errors import KarstError
from ..basics.jobs import Steps, between
from ..basics.limits import MAX_UNPACKED_BYTES

SUFFIXES = (".zip", ".gz")
PIECE = 1 << 22  # bytes that are copied in one step
# What a damaged archive may raise.
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError)
# Words in the names of files that hold heights, and of files that hold something else.
_HEIGHTS = r"(?<![a-z])(dem|dsm|dtm|elev(ation)?|height(map)?s?)"
_OTHER = (
    "read.?me|licen[cs]e|metadata|preview|thumb|hillshade|shaded|mask|normal|slope|flow|splat|colou?r|texture"
)
# A download also holds notes, previews and masks. Each test that some files pass rules out the rest.
_PREFERENCES = (
    rf"^(?!.*({_OTHER}|(?<![a-z])(ao|num|msk)\.))",  # is not named as something else
    rf"{_HEIGHTS}\.\w+$",  # ends in a word for heights
    rf"{_HEIGHTS}(?![a-z])",  # has such a word anywhere
    r"(?<!\.txt)(?<!\.csv)$",  # is not plain text
    r"(?<!\.png)(?<!\.webp)$",  # is not a plain picture
)
NAMES_IN_A_NOTE = 5
_TOO_LARGE = f"it is too large: the limit is {MAX_UNPACKED_BYTES / 1e9:g} GB when unpacked"


def unpack(path: Path, folder: Path, suffixes: Collection[str], notes: list[str]) -> Steps[list[Path]]:
    """Unpack an archive's heightmaps into a new folder, and return their paths.

    `suffixes` are those of heightmaps. If it has to choose among the files, it adds a line to `notes`.
    """
    folder.mkdir(parents=True)
    try:
        if path.suffix.lower() == ".zip":
            return (yield from _unzip(path, folder, suffixes, notes))
        return [(yield from _gunzip(path, folder, suffixes))]
    except _DAMAGE as error:
        if getattr(error, "errno", None) not in {None, errno.EINVAL}:  # as when the disk is full
            raise
        raise KarstError(f"it is no whole {path.suffix[1:]} file, or is cut short ({error})") from error


def _gunzip(path: Path, folder: Path, suffixes: Collection[str]) -> Steps[Path]:
    """Unpack a gzip file's one heightmap, copy the files that describe it, and return its path."""
    target = folder / path.stem
    if target.suffix.lower() not in suffixes:
        raise KarstError("its name does not tell what it holds, as dem.asc.gz does")
    length = path.stat().st_size
    with path.open("rb") as packed, gzip.open(packed) as file:
        for _ in _copy(file, target):
            yield packed.tell() / length
    for beside in path.parent.iterdir():
        is_companion = beside.name.startswith(f"{target.stem}.") and beside.is_file()
        if is_companion and beside.suffix.lower() not in {*suffixes, *SUFFIXES}:
            shutil.copyfile(beside, folder / beside.name)
    return target


def _unzip(path: Path, folder: Path, suffixes: Collection[str], notes: list[str]) -> Steps[list[Path]]:
    """Unpack a zip file's heightmaps, with the files that describe them, and return the maps' paths."""
    with zipfile.ZipFile(path) as archive:
        members = {_safe_name(each.filename): each for each in archive.infolist() if not each.is_dir()}
        readable = [name for name in members if name.suffix.lower() in suffixes]
        maps = _choose_maps(readable, path, notes)
        stems = {_stem(name) for name in maps}
        companions = [
            name for name in members if _stem(name) in stems and name.suffix.lower() not in suffixes
        ]
        wanted = [*maps, *companions]
        if sum(members[name].file_size for name in wanted) > MAX_UNPACKED_BYTES:
            raise KarstError(_TOO_LARGE)
        for number, name in enumerate(wanted):
            with archive.open(members[name]) as file:
                shares = (done / members[name].file_size for done in _copy(file, folder / name))
                yield from between(number / len(wanted), (number + 1) / len(wanted), shares)
    return [folder / name for name in maps]


def _choose_maps(names: list[PurePosixPath], archive: Path, notes: list[str]) -> list[PurePosixPath]:
    """Return the names that most likely hold heights. If that rules out others, add a line to `notes`."""
    candidates = [name for name in names if not name.name.startswith(".")]
    if not candidates:
        raise KarstError("it holds no heightmap that Karst reads")
    maps = candidates
    for pattern in _PREFERENCES:
        maps = [name for name in maps if re.search(pattern, name.name, re.IGNORECASE)] or maps
    if len(maps) < len(candidates):
        chosen = ", ".join(name.name for name in maps[:NAMES_IN_A_NOTE])
        if len(maps) > NAMES_IN_A_NOTE:
            chosen += " …"
        notes.append(f"The heights in '{archive.name}' were taken to be in {chosen}")
    return maps


def _stem(name: PurePosixPath) -> PurePosixPath:
    """Return a path with its file's name in lower case, and cut off at the first dot."""
    return name.parent / name.name.partition(".")[0].lower()


def _safe_name(name: str) -> PurePosixPath:
    """Return a member's name as a path that stays within its folder on every system."""
    parts = (re.sub(r'[\0-\x1f<>:"|?*]', "_", part).rstrip(". ") for part in re.split(r"[/\\]", name))
    return PurePosixPath(*filter(None, parts))


def _copy(file: IO[bytes] | gzip.GzipFile, target: Path) -> Iterator[int]:
    """Write a stream to a file, and yield how many bytes are written."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("wb") as copy:
        while piece := file.read(PIECE):
            copy.write(piece)
            if copy.tell() > MAX_UNPACKED_BYTES:
                raise KarstError(_TOO_LARGE)
            yield copy.tell()
