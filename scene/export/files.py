"""Puts an export's files in place only once they are whole, and remembers which tiles are finished."""

import filecmp
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple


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

    def commit(self) -> list[Path]:
        """The target goes last, and if anything fails, all earlier files come back."""
        new, moved = self.file.parent, []
        if not self.file.exists():
            return []
        companions = [path for path in sorted(new.rglob("*")) if path.is_file() and path != self.file]
        try:
            for number, source in enumerate(companions):
                target, kept = (
                    self.target.parent / source.relative_to(new),
                    self.scratch / f"earlier {number}",
                )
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
        return [self.target, *(self.target.parent / source.relative_to(new) for source in companions)]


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
        except (OSError, ValueError, KeyError, TypeError):
            self._stamp, self._sizes = None, {}

    @property
    def files(self) -> list[Path]:
        return [self._folder / name for name in self._sizes]

    def is_finished(self, stamp: str) -> bool:
        found = [path.is_file() and path.stat().st_size for path in self.files]
        return self._stamp == stamp and found == list(self._sizes.values())

    def commit(self, stage: Stage, stamp: str) -> list[Path]:
        self._path.unlink(missing_ok=True)
        files = stage.commit()
        if not files and stage.target in self.files:  # the ground has left this tile
            stage.target.unlink(missing_ok=True)
        sizes = {path.relative_to(self._folder).as_posix(): path.stat().st_size for path in files}
        self._path.parent.mkdir(exist_ok=True)
        self._path.write_text(json.dumps({"stamp": stamp, "sizes": sizes}))
        return files
