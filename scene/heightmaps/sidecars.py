"""Reads the small files beside a heightmap that say where it lies and what it measures."""

import json
from contextlib import suppress
from pathlib import Path

import numpy as np

from ...core.basics.errors import KarstError
from ...core.heightmaps import text
from ...core.heightmaps.options import ImportOptions
from ...core.heightmaps.reading import Source
from ..blender import arguments
from . import placing, systems

# A user who selects all of a folder's files brings these along.
SUFFIXES = {
    ".prj",
    ".hdr",
    ".xml",
    ".json",
    ".wld",
    ".tfw",
    ".pgw",
    ".blw",
    ".ovr",
    ".msk",
    ".stx",
    ".aux",
    ".rrd",
}


def _find_beside(path: Path, *suffixes: str) -> Path | None:
    """Return the first file of the same name with one of these suffixes, in lower or upper case."""
    candidates = (path.with_suffix(each) for suffix in suffixes for each in (suffix.lower(), suffix.upper()))
    return next(filter(Path.is_file, candidates), None)


def with_coordinates(source: Source, path: Path) -> Source:
    """Return a source with the world file and the .prj beside it, where it has no such figures itself."""
    suffix = path.suffix
    # For a .tif, these are .tfw, .tifw and .wld.
    world_file = _find_beside(path, f".{suffix[1]}{suffix[-1]}w", f"{suffix}w", ".wld")
    if source.transform is None and world_file:
        source = source._replace(transform=_world_transform(world_file))
    if source.transform is not None and not source.system.unit and (prj := _find_beside(path, ".prj")):
        source = source._replace(system=systems.from_prj(text.read_beginning(prj)))
    return source


def _world_transform(path: Path) -> np.ndarray:
    """Return the (3, 3) transform that a world file holds."""
    try:
        figures = np.array(text.read_beginning(path).replace(",", ".").split(), float).reshape(3, 2)
    except ValueError as error:
        raise KarstError(f"'{path.name}' beside it does not hold the six numbers of a world file") from error
    # A world file places the middle of the first cell.
    return placing.shifted_transform(np.vstack([figures.T, [0, 0, 1]]), -0.5, -0.5)


def options_from_export(path: Path, options: ImportOptions) -> tuple[ImportOptions, float | None]:
    """Return the options, filled in from the .json that Karst's own export leaves beside a heightmap.

    The second result is the metres in an EXR's unit of height, and None for other files.
    """
    with suppress(OSError, ValueError, KeyError, TypeError, KarstError):
        figures = json.loads(path.with_name(f"{path.name}.json").read_bytes())
        unit = float(figures["metres_per_unit"])
        corners = arguments.points([figures["low"], figures["high"]], "") * unit
        (west, south, bottom), (east, north, top) = corners.tolist()
        columns, rows = map(int, figures["pixels"])
        options = options._replace(
            size=options.size or (east - west, north - south),
            pixels=options.pixels or (columns, rows),
            byte_order=options.byte_order or "little",
        )
        if path.suffix.lower() == ".exr":
            return options, unit
        options = options._replace(
            height_range=options.height_range or (bottom, top),
            number_type=options.number_type or "uint16",
        )
    return options, None
