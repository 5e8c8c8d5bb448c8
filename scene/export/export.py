"""What all exports do: go through the tiles, and put each one's files in place."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import bpy
import numpy as np

from ...core.basics.errors import KarstError
from ...core.basics.jobs import Job, Steps, between
from ...core.export.grid import FileSpace, Tile
from ...core.export.options import FORMATS
from ..blender import stamps
from ..blender.space import Space
from ..stored import setting_stamps, snapshot
from . import blend_files
from .files import Record, Stage, staged
from .request import Request, check_is_not_open

CUT_OFF = "The ground leaves the box at its top or bottom, and is cut off there"


@dataclass
class Exported:
    files: list[Path] = field(default_factory=list)  # meshes or heightmaps, with those of skipped tiles
    companions: list[Path] = field(default_factory=list)  # textures, splat maps and the like
    skipped: int = 0  # tiles that were already finished
    notes: list[str] = field(default_factory=list)
    height_range: tuple[float, float] | None = None  # of a heightmap

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def __str__(self) -> str:
        what = f"'{self.files[0].name}'" if len(self.files) == 1 else f"{len(self.files)} tiles"
        return f"Exported {what}" + (f" ({self.skipped} already finished)" if self.skipped else "")


class Export(Job[Exported]):
    """The job of writing all of an export's files."""

    tiles: list[Tile]  # in the file's space
    stamp: str  # of all that the files are made from

    def __init__(self, terrain: bpy.types.Object, request: Request) -> None:
        super().__init__(self._write_all())
        self.request = request
        self._exported = Exported()
        space, options = Space(terrain), request.options
        if (
            not np.allclose([*space.linear[2, :2], *space.linear[:2, 2]], 0, atol=1e-6 * space.scale)
            or space.linear[2, 2] < 0
        ):
            raise KarstError(f"'{terrain.name}' is tilted. Clear its X and Y rotation to export it")
        # From the world to the file.
        self.scale, self.shift = np.ones(3), np.zeros(3)
        if options.preset == "print":
            self.scale = (
                options.width / (request.high - request.low)[0] * np.array([1, 1, options.exaggeration])
            )
            self.shift[:2] = -request.low[:2] * self.scale[:2]
        elif FORMATS[request.suffix].is_in_metres:
            self.scale *= float(f"{bpy.context.scene.unit_settings.scale_length:.7g}")
        if options.center:
            self.shift[:2] = -((request.low + request.high) / 2 * self.scale)[:2]
        self.frame = FileSpace(space.linear * self.scale[:, None], space.origin * self.scale + self.shift)
        self.low, self.high = (end * self.scale + self.shift for end in (request.low, request.high))
        self.shape_stamp = stamps.digest(
            snapshot.ground_stamp(terrain),
            *setting_stamps.named_changes(options._replace(resume=True)),
            *setting_stamps.named_changes(terrain.karst.climate),
            repr([each.tolist() for each in (*self.frame, self.low, self.high)]),
        )

    def write(self, tile: Tile, stage: Stage) -> Steps[None]:
        """Writes nothing for a tile without ground."""
        raise NotImplementedError

    def label(self, tile: Tile) -> str:
        """A name for what is in a file, which is short and plain enough for every format and engine."""
        stem = re.sub(r"\W", "_", self.request.path.stem).encode()[:28].decode(errors="ignore")
        return f"{stem}_{tile.name}" if tile.name else stem

    def _check_may_replace(self, tile: Tile) -> None:
        """Refuse to replace a .blend that Karst did not export, unless told to. It may be someone's work."""
        path = self._path_of(tile)
        if self.request.suffix != ".blend" or not path.exists():
            return
        check_is_not_open(path)
        if not (self.request.overwrite or blend_files.is_export(path, self.label(tile))):
            raise KarstError(
                f"'{path}' exists, and is not a file that Karst exported. "
                "Choose another name, delete it, or pass overwrite=True or --overwrite"
            )

    @property
    def _own_tiles(self) -> list[Tile]:
        return self.tiles[self.request.part[0] - 1 :: self.request.part[1]]

    def _path_of(self, tile: Tile) -> Path:
        path = self.request.path
        return path.with_stem(f"{path.stem}_{tile.name}") if tile.name else path

    def _write_all(self) -> Steps[Exported]:
        tiles, parts, path = self._own_tiles, self.request.part[1], self.request.path
        try:
            if self.request.suffix == ".blend":
                for tile in tiles:  # all before the first is written, so that a refusal changes nothing
                    self._check_may_replace(tile)
                    yield 0.0
            for done, tile in enumerate(tiles):
                yield from self._tile(tile, done / len(tiles), (done + 1) / len(tiles))
        except OSError as error:
            raise KarstError(f"'{path}' could not be written: {error.strerror or error}") from error
        if parts == 1 and not self._exported.files:
            raise KarstError("There is no ground surface in the box: it is all air or all rock")
        if not self._exported.files:
            self._exported.note("This part has no tiles with ground")
        if self.tiles[0].name:
            pattern = re.compile(rf"{re.escape(path.stem)}_(x\d+_y\d+){re.escape(path.suffix)}")
            found = {match[1] for each in path.parent.iterdir() if (match := pattern.fullmatch(each.name))}
            if strays := sorted(found - {tile.name for tile in self.tiles}):
                self._exported.note(
                    f"{len(strays)} tiles of an earlier export are still there, such as {strays[0]}"
                )
        return self._exported

    def _tile(self, tile: Tile, start: float, end: float) -> Steps[None]:
        record = Record(self.request.path, tile.name) if tile.name else None
        if record and self.request.options.resume and record.is_finished(self.stamp):
            files = record.files
            self._exported.skipped += bool(files)
            yield end
        else:
            with staged(self._path_of(tile)) as stage:
                yield from between(start, end, self.write(tile, stage))
                yield end  # a cancel that came while Blender wrote is seen here
                self._check_may_replace(tile)  # it may have been saved while the tile was made
                files = record.commit(stage, self.stamp) if record else stage.commit()
        self._exported.files += files[:1]
        self._exported.companions += files[1:]
