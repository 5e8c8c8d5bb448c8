"""Reads one file, or the tiles of a set, as one map."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import bpy
import numpy as np

from ...core.basics.errors import KarstError
from ...core.basics.jobs import Steps, between, in_turn
from ...core.heightmaps import archives, ascii_grid, heights, plain, raw, tile_names, xyz
from ...core.heightmaps.options import ImportOptions
from ...core.heightmaps.reading import Footprint, Reading, Source
from . import GDAL_DRIVERS, MAP_SUFFIXES, TEXT_SUFFIXES, mosaic, pictures, placing, rasters, sidecars, systems

RADIUS_TOLERANCE = 0.02  # of a planet's radius: heights this close to it count from the planet's middle

Map = tuple[Reading, Footprint | None]


class MapReader:
    """Reads the files of one import, and joins them into one map."""

    def __init__(self, paths: Sequence[Path], options: ImportOptions) -> None:
        self._given_paths = paths
        self.options = options
        self._unit: float | None = None  # m: of the heights in an EXR that Karst exported
        if len(paths) == 1:
            self.options, self._unit = sidecars.options_from_export(paths[0], options)
        self._notes: list[str] = []

    def read(self) -> Steps[Map]:
        """Return the map with its northern row first, and how it lies, if the files tell."""
        with TemporaryDirectory(dir=bpy.app.tempdir, ignore_cleanup_errors=True) as folder:
            unpacking = [
                self._unpack(path, Path(folder, str(number))) for number, path in enumerate(self._given_paths)
            ]
            unpacked = yield from between(0, 0.1, in_turn(unpacking))
            paths = [path for group in unpacked for path in group]
            sources = yield from between(0.1, 0.2, in_turn([self._open(path) for path in paths]))
            placed = [source.transform is not None for source in sources]
            if any(placed) and not all(placed):
                raise KarstError(f"'{paths[placed.index(False)].name}' has no coordinates, unlike the others")
            join = self._join_by_coordinates if all(placed) else self._join_by_names
            reading, footprint = yield from between(0.2, 1, join(paths, sources))
        if len(paths) > 1:
            self._notes.insert(0, f"{len(paths)} tiles were joined")
        reading.notes = list(dict.fromkeys([*self._notes, *reading.notes]))
        return reading, footprint

    @contextmanager
    def _naming_errors(self, path: Path) -> Iterator[None]:
        """Have an error say which of several files it is about."""
        try:
            yield
        except (KarstError, OSError) as error:
            cause = getattr(error, "strerror", None) or error
            is_only_file = [path] == self._given_paths
            raise KarstError(cause if is_only_file else f"in '{path.name}', {cause}") from error

    def _unpack(self, path: Path, folder: Path) -> Steps[list[Path]]:
        """Return the heightmaps that an archive unpacks to in a folder. Any other file stands for itself."""
        with self._naming_errors(path):
            _check_not_empty(path)
            if path.suffix.lower() not in archives.SUFFIXES:
                return [path]
            return (yield from archives.unpack(path, folder / path.name, MAP_SUFFIXES, self._notes))

    def _open(self, path: Path) -> Steps[Source]:
        """Read a file's header and the small files beside it. Its cells are left for later."""
        suffix = path.suffix.lower()
        options = self.options
        with self._naming_errors(path):
            _check_not_empty(path)
            if suffix in TEXT_SUFFIXES:
                is_grid = ascii_grid.is_grid(path)
                source = ascii_grid.open_grid(path) if is_grid else (yield from xyz.open_points(path))
            elif suffix in GDAL_DRIVERS:
                source = rasters.open_raster(path, GDAL_DRIVERS[suffix], options.encoding)
            elif suffix in raw.TYPES_BY_SUFFIX:
                source = raw.open_raw(path, options)
            elif suffix == ".png":
                source = pictures.open_png(path, options.encoding)
            else:
                openers = {".exr": pictures.open_exr, ".pgm": plain.open_pgm, ".hgt": plain.open_hgt}
                source = openers[suffix](path)
            source = sidecars.with_coordinates(source, path)
            source = placing.with_units(source, options.cell_unit)
            if suffix == ".hgt" and source.transform is None and not options.size:
                raise KarstError("its name does not say where it lies, as N44W072.hgt does. Give its size")
        return source

    def _read_cells(self, path: Path, source: Source) -> Steps[Reading]:
        """Read a file's cells, as metres unless they run from black to white."""
        with self._naming_errors(path):
            reading = yield from source.steps
        reading.unit = reading.unit or self._unit
        heights.convert_to_metres(reading, source, self.options)
        self._notes += [*source.system.notes, *reading.notes]
        return reading

    def _join_by_names(self, paths: list[Path], sources: list[Source]) -> Steps[Map]:
        """Read files that have no coordinates, and join them by the numbers in their names."""
        tiles = tile_names.find_tiling(paths)
        if not tiles and len(paths) > 1:
            raise KarstError(
                f"'{paths[0].name}' and '{paths[1].name}' have no coordinates, "
                "and no names that tell where they lie, as map_x0_y0.png does"
            )
        if tiles:
            tile_names.check_size(tiles, [source.shape for source in sources])
        readings = yield from in_turn([self._read_cells(*pair) for pair in zip(paths, sources, strict=True)])
        reading = Reading(readings[0].values, _common_white(readings))
        cells = [each.values for each in readings]
        rows, columns = sources[0].shape
        is_web_map = readings[0].is_packed and rows == columns
        readings.clear()  # so that only `cells` keeps the other tiles in memory
        if tiles and len(paths) > 1:
            reading.values = tile_names.join(tiles, cells, self.options.tile_order, reading.notes)
        # A name may have three numbers for other reasons.
        if not (tiles and tiles.web_corner and is_web_map):
            return reading, None
        zoom, _, _ = tiles.web_corner
        reading.notes.append(f"Its name was taken for that of a web map's tile, at zoom {zoom}")
        return reading, tile_names.web_footprint(tiles, reading.values.shape)

    def _join_by_coordinates(self, paths: list[Path], sources: list[Source]) -> Steps[Map]:
        """Read files that have coordinates, join them if there are several, and lay them on the ground."""
        if len(sources) == 1:
            reading = yield from between(0, 0.9, self._read_cells(paths[0], sources[0]))
            transform, system = sources[0].transform, sources[0].system
        else:
            finest_first = sorted(range(len(sources)), key=lambda index: mosaic.cell_area(sources[index]))
            files = [(paths[index], sources[index]) for index in finest_first]
            joined = mosaic.Mosaic([source for _, source in files], [path.name for path, _ in files])
            parts = [self._read_into_mosaic(joined, number, *file) for number, file in enumerate(files)]
            readings = yield from between(0, 0.9, in_turn(parts))
            reading = Reading(joined.values, _common_white(readings))
            transform, system = joined.transform, joined.system
        assert transform is not None
        # Maps of the Moon and of Mars often hold the distance from the planet's middle.
        radius = systems.radius_of(system)
        if radius and abs(np.fmax.reduce(reading.values, axis=None) / radius - 1) < RADIUS_TOLERANCE:
            reading.values -= np.float32(radius)
            reading.notes.append(f"The planet's radius of {radius:,.0f} m was taken off its heights")
        footprint = yield from between(0.9, 1, placing.lay_on_ground(reading, transform, system))
        return reading, footprint

    def _read_into_mosaic(
        self, joined: mosaic.Mosaic, number: int, path: Path, source: Source
    ) -> Steps[Reading]:
        """Put a tile into the mosaic, and return its reading without the cells."""
        reading = yield from between(0, 0.8, self._read_cells(path, source))
        yield from between(0.8, 1, joined.put(number, reading.values))
        return Reading(np.empty(0), reading.white)


def _check_not_empty(path: Path) -> None:
    if not path.is_file():
        raise KarstError("there is no such file")
    if not path.stat().st_size:
        raise KarstError("it is empty")


def _common_white(readings: Sequence[Reading]) -> float | None:
    """Return the value of white that all tiles share, or raise if they differ."""
    if len({reading.white for reading in readings}) > 1:
        raise KarstError(
            "they seem to hold different kinds of numbers. If they are raw files, give their number type"
        )
    return readings[0].white
