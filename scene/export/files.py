"""Puts an export's files in place only once they are whole, and remembers which tiles are finished."""

import filecmp
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

# Records of version 1, which have no number, may describe files that a full disk cut short.
RECORD_VERSION = 2


class Stage(NamedTuple):
    """A hidden folder in which files are made. It lies beside the target, so moving out of it is one step."""

    folder: Path
    target: Path  # where the main file is to go

    @property
    def scratch_folder(self) -> Path:
        """Where to write files that are not to be moved into place."""
        return self.folder / "scratch"

    @property
    def file(self) -> Path:
        """Where to write the target. What is written beside it goes along."""
        return self.folder / "new" / self.target.with_suffix(self.target.suffix.lower()).name

    def destinations(self) -> dict[Path, Path]:
        """Return where each new file is to go, the target first. Without the target there are none."""
        if not self.file.exists():
            return {}
        new_folder = self.file.parent
        destinations = {self.file: self.target}
        for path in sorted(new_folder.rglob("*")):
            if path.is_file() and path != self.file:
                destinations[path] = self.target.parent / path.relative_to(new_folder)
        return destinations

    def commit(self) -> list[Path]:
        """Move the new files into place, and return their paths, the target's first.

        The target moves last, and a failure brings all earlier files back.
        """
        destinations = self.destinations()
        if not destinations:
            return []
        for source in destinations:
            _flush(source)
        _, *companions = destinations.items()
        moved = []
        try:
            for number, (source, target) in enumerate(companions):
                backup = self.scratch_folder / f"earlier {number}"
                target.parent.mkdir(parents=True, exist_ok=True)
                if target.is_file() and filecmp.cmp(source, target, shallow=False):
                    continue  # tiles share a model's images, and other processes may be reading them
                if target.is_file():
                    target.replace(backup)
                moved.append((target, backup))
                source.replace(target)
            self.file.replace(self.target)
        except BaseException:
            for target, backup in moved:
                with suppress(OSError):
                    if backup.exists():
                        backup.replace(target)
                    else:
                        target.unlink()
            raise
        return list(destinations.values())


def _flush(path: Path) -> None:
    """Wait until a file is on its disk. A file server may only now say that there is no room for it."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


@contextmanager
def staged(target: Path) -> Iterator[Stage]:
    """Yield an empty stage for a target, and afterwards delete it with all that was not committed."""
    stage = Stage(target.with_name(f".{target.name}.part"), target)
    shutil.rmtree(stage.folder, ignore_errors=True)  # left by a process that was killed
    try:
        stage.scratch_folder.mkdir(parents=True)
        stage.file.parent.mkdir()
        yield stage
    finally:
        shutil.rmtree(stage.folder, ignore_errors=True)


class TileRecord:
    """The stamp and sizes of one tile's files. Each tile has its own record, so processes share nothing."""

    def __init__(self, export: Path, tile: str) -> None:
        """Read the record of the tile of that name. One that is missing or damaged counts as unfinished."""
        self._folder = export.parent
        self._path = export.with_name(f".{export.name}.tiles") / f"{tile}.json"
        try:
            stored = json.loads(self._path.read_bytes())
            self._stamp = stored["stamp"]
            self._sizes = dict(stored["sizes"])  # in bytes, by path from the export's folder
            if stored.get("version") != RECORD_VERSION:
                self._stamp = None
        except (OSError, ValueError, KeyError, TypeError):
            self._stamp = None
            self._sizes = {}

    @property
    def files(self) -> list[Path]:
        """The files that it lists, the tile's main one first. A tile without ground has none."""
        return [self._folder / name for name in self._sizes]

    def is_finished(self, stamp: str) -> bool:
        """Return whether the tile was made with that stamp, and its files still have their sizes."""
        sizes = [path.stat().st_size if path.is_file() else None for path in self.files]
        return self._stamp == stamp and sizes == list(self._sizes.values())

    def commit(self, stage: Stage, stamp: str) -> list[Path]:
        """Put a tile's files in place, record them, and return their paths."""
        sizes = {
            target.relative_to(self._folder).as_posix(): source.stat().st_size
            for source, target in stage.destinations().items()
        }
        # All that needs room on the disk comes first, so that a full one leaves the earlier tile as it was.
        draft = stage.scratch_folder / "record.json"
        draft.write_text(json.dumps({"version": RECORD_VERSION, "stamp": stamp, "sizes": sizes}))
        _flush(draft)
        self._path.parent.mkdir(exist_ok=True)
        self._path.unlink(missing_ok=True)
        files = stage.commit()
        if not files and stage.target in self.files:  # the ground has left this tile
            stage.target.unlink(missing_ok=True)
        draft.replace(self._path)
        return files
