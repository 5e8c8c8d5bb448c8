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
    """A hidden folder beside the target, so that moving out of it is one step."""

    folder: Path
    target: Path

    @property
    def scratch(self) -> Path:
        return self.folder / "scratch"

    @property
    def file(self) -> Path:
        """Where to write the target. What is written beside it goes along."""
        return self.folder / "new" / self.target.with_suffix(self.target.suffix.lower()).name

    def written(self) -> dict[Path, Path]:
        """Return where each new file is to go, the target first. Without the target there are none."""
        if not self.file.exists():
            return {}
        new = self.file.parent
        places = {self.file: self.target}
        for path in sorted(new.rglob("*")):
            if path.is_file() and path != self.file:
                places[path] = self.target.parent / path.relative_to(new)
        return places

    def commit(self) -> list[Path]:
        """Move the new files into place. The target goes last, and a failure brings all earlier ones back."""
        written = self.written()
        if not written:
            return []
        for source in written:
            _flush(source)
        companions = list(written.items())[1:]
        moved = []
        try:
            for number, (source, target) in enumerate(companions):
                kept = self.scratch / f"earlier {number}"
                target.parent.mkdir(parents=True, exist_ok=True)
                if target.is_file() and filecmp.cmp(source, target, shallow=False):
                    continue  # tiles share a model's images, and other processes may be reading them
                if target.is_file():
                    target.replace(kept)
                moved.append((target, kept))
                source.replace(target)
            self.file.replace(self.target)
        except BaseException:
            for target, kept in moved:
                with suppress(OSError):
                    kept.replace(target) if kept.exists() else target.unlink()
            raise
        return list(written.values())


def _flush(path: Path) -> None:
    """Wait until a file is on its disk. A file server may only now say that there is no room for it."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


@contextmanager
def staged(target: Path) -> Iterator[Stage]:
    stage = Stage(target.with_name(f".{target.name}.part"), target)
    shutil.rmtree(stage.folder, ignore_errors=True)  # left by a process that was killed
    try:
        stage.scratch.mkdir(parents=True)
        stage.file.parent.mkdir()
        yield stage
    finally:
        shutil.rmtree(stage.folder, ignore_errors=True)


class Record:
    """What one tile's files were made from. Each tile has its own, so processes share nothing."""

    def __init__(self, export: Path, tile: str) -> None:
        self._folder = export.parent
        self._path = export.with_name(f".{export.name}.tiles") / f"{tile}.json"
        try:
            held = json.loads(self._path.read_bytes())
            self._stamp, self._sizes = held["stamp"], dict(held["sizes"])
            if held.get("version") != RECORD_VERSION:
                self._stamp = None
        except (OSError, ValueError, KeyError, TypeError):
            self._stamp, self._sizes = None, {}

    @property
    def files(self) -> list[Path]:
        return [self._folder / name for name in self._sizes]

    def is_finished(self, stamp: str) -> bool:
        found = [path.is_file() and path.stat().st_size for path in self.files]
        return self._stamp == stamp and found == list(self._sizes.values())

    def commit(self, stage: Stage, stamp: str) -> list[Path]:
        """Put a tile's files in place, and note them."""
        sizes = {
            target.relative_to(self._folder).as_posix(): source.stat().st_size
            for source, target in stage.written().items()
        }
        # All that needs room on the disk comes first, so that a full one leaves the earlier tile as it was.
        draft = stage.scratch / "record.json"
        draft.write_text(json.dumps({"version": RECORD_VERSION, "stamp": stamp, "sizes": sizes}))
        _flush(draft)
        self._path.parent.mkdir(exist_ok=True)
        self._path.unlink(missing_ok=True)
        files = stage.commit()
        if not files and stage.target in self.files:  # the ground has left this tile
            stage.target.unlink(missing_ok=True)
        draft.replace(self._path)
        return files
