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
from .files import Stage, TileRecord, staged
from .request import Request, check_is_not_open

CUT_OFF = "The ground leaves the box at its top or bottom, and is cut off there"
MAX_TILT = 1e-6  # radians, which allows for rounding
MAX_LABEL_BYTES = 28  # of the file's name that go into the names of its objects


@dataclass
class Exported:
    """The result of an export: its files, and what the user should know about them."""

    files: list[Path] = field(default_factory=list)  # meshes or heightmaps, with those of skipped tiles
    companions: list[Path] = field(default_factory=list)  # textures, splat maps and the like
    skipped: int = 0  # tiles that were already finished
    notes: list[str] = field(default_factory=list)
    height_range: tuple[float, float] | None = None  # of a heightmap

    def note(self, text: str) -> None:
        """Add a note for the user, unless it is there already."""
        if text not in self.notes:
            self.notes.append(text)

    def __str__(self) -> str:
        what = f"'{self.files[0].name}'" if len(self.files) == 1 else f"{len(self.files)} tiles"
        skipped = f" ({self.skipped} already finished)" if self.skipped else ""
        return f"Exported {what}{skipped}"


class Export(Job[Exported]):
    """The job of writing all of an export's files. A subclass sets `tiles` and `stamp`, and has `write`."""

    tiles: list[Tile]  # in the file's space
    stamp: str  # of all that the files are made from

    def __init__(self, terrain: bpy.types.Object, request: Request) -> None:
        super().__init__(self._write_all())
        self.request = request
        self._exported = Exported()
        space = Space(terrain)
        if _is_tilted(space):
            raise KarstError(f"'{terrain.name}' is tilted. Clear its X and Y rotation to export it")
        self.scale, self.shift = _world_to_file(request)
        self.file_space = FileSpace(
            space.linear * self.scale[:, None], space.origin * self.scale + self.shift
        )
        # The box, in the file's space.
        self.low, self.high = (end * self.scale + self.shift for end in (request.low, request.high))
        # The part of `stamp` that every kind of export has.
        self.shape_stamp = stamps.digest(
            snapshot.ground_stamp(terrain),
            *setting_stamps.named_changes(request.options._replace(resume=True)),  # which changes no file
            *setting_stamps.named_changes(terrain.karst.climate),
            repr([array.tolist() for array in (*self.file_space, self.low, self.high)]),
        )

    def write(self, tile: Tile, stage: Stage) -> Steps[None]:
        """Write one tile's files into the stage, or nothing if the tile has no ground."""
        raise NotImplementedError

    def label(self, tile: Tile) -> str:
        """Return a name for what is in a tile's file, short and plain enough for every format and engine."""
        plain = re.sub(r"\W", "_", self.request.path.stem)
        stem = plain.encode()[:MAX_LABEL_BYTES].decode(errors="ignore")  # drops half a character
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

    def _path_of(self, tile: Tile) -> Path:
        path = self.request.path
        return path.with_stem(f"{path.stem}_{tile.name}") if tile.name else path

    def _write_all(self) -> Steps[Exported]:
        """Write the tiles of the requested part, and return the result."""
        part, parts = self.request.part
        tiles = self.tiles[part - 1 :: parts]
        try:
            if self.request.suffix == ".blend":
                for tile in tiles:  # all before the first is written, so that a refusal changes nothing
                    self._check_may_replace(tile)
                    yield 0.0
            for done, tile in enumerate(tiles):
                yield from self._write_or_skip(tile, done / len(tiles), (done + 1) / len(tiles))
        except OSError as error:
            cause = error.strerror or error
            raise KarstError(f"'{self.request.path}' could not be written: {cause}") from error
        if parts == 1 and not self._exported.files:
            raise KarstError("There is no ground surface in the box: it is all air or all rock")
        if not self._exported.files:
            self._exported.note("This part has no tiles with ground")
        if self.tiles[0].name:
            self._note_stray_tiles()
        return self._exported

    def _write_or_skip(self, tile: Tile, start: float, end: float) -> Steps[None]:
        """Put a tile's files in place, unless they are finished. The progress runs from `start` to `end`."""
        record = TileRecord(self.request.path, tile.name) if tile.name else None
        if record and self.request.options.resume and record.is_finished(self.stamp):
            files = record.files
            if files:
                self._exported.skipped += 1
            yield end
        else:
            with staged(self._path_of(tile)) as stage:
                yield from between(start, end, self.write(tile, stage))
                yield end  # a cancel that came while Blender wrote is seen here
                self._check_may_replace(tile)  # it may have been saved while the tile was made
                files = record.commit(stage, self.stamp) if record else stage.commit()
        if files:
            target, *companions = files
            self._exported.files.append(target)
            self._exported.companions += companions

    def _note_stray_tiles(self) -> None:
        """Tell the user of files in the folder that are named like tiles of this export, but are none."""
        path = self.request.path
        pattern = re.compile(rf"{re.escape(path.stem)}_(?P<tile>x\d+_y\d+){re.escape(path.suffix)}")
        matches = (pattern.fullmatch(file.name) for file in path.parent.iterdir())
        found = {match["tile"] for match in matches if match}
        if strays := sorted(found - {tile.name for tile in self.tiles}):
            self._exported.note(
                f"{len(strays)} tiles of an earlier export are still there, such as {strays[0]}"
            )


def _is_tilted(space: Space) -> bool:
    """Return whether a terrain's Z axis points anywhere but straight up."""
    tilts = [*space.linear[2, :2], *space.linear[:2, 2]]
    return not np.allclose(tilts, 0, atol=MAX_TILT * space.scale) or space.linear[2, 2] < 0


def _world_to_file(request: Request) -> tuple[np.ndarray, np.ndarray]:
    """Return the (3,) scale, and the (3,) shift after it, that take the world's coordinates to the file's."""
    options = request.options
    scale = np.ones(3)
    shift = np.zeros(3)
    if options.preset == "print":  # in millimetres from the box's south-west corner
        box_width = (request.high - request.low)[0]
        scale = options.width / box_width * np.array([1, 1, options.exaggeration])
        shift[:2] = -request.low[:2] * scale[:2]
    elif FORMATS[request.suffix].is_in_metres:
        # Seven digits give the number that the user typed, without the rounding of its float32.
        scale *= float(f"{bpy.context.scene.unit_settings.scale_length:.7g}")
    if options.center:
        middle = (request.low + request.high) / 2
        shift[:2] = -(middle * scale)[:2]
    return scale, shift
