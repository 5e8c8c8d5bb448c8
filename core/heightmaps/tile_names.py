"""Joins tiles by the numbers in their names: map_x0_y0 of Gaea and World Machine, or a web map's z/x/y."""

import math
import re
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..basics.errors import KarstError
from .reading import Footprint, check_sides

EARTH_RADIUS = 6378137.0  # m, of the sphere of web maps
DEEPEST_ZOOM = 24  # of a web map
CLEARLY = 2.0  # how much better the seams must match in one order than in the other
REPEATED = 10  # how much better the rows at a seam must match than those beside it, to be one row
_DIMENSIONS = r"\d+x\d+(?![\dyY]|_[yY])"  # as in 1024x1024
# The zoom, x and y at the end of a path, as in 12/2100/1189.png or 12_2100_1189@2x.png.
_WEB_TILE = re.compile(r"(?<!\d)(?<!\d[-_])(\d{1,2})[-_/](\d{1,8})[-_/](\d{1,8})(?:@\dx)?\.\w+$")

Place = tuple[int, int]  # x and y


class Tiling(NamedTuple):
    """How the files of a set lie beside one another."""

    places: list[Place]  # of each file, counted from 0
    columns: int
    rows: int
    web_corner: tuple[int, int, int] | None  # the zoom, x and y of a web map's first tile


def find_tiling(paths: Sequence[Path]) -> Tiling | None:
    """Return where the files lie in their set, or None if their names do not tell."""
    zoom = None
    places = [place for path in paths if (place := _place_in_name(path))]
    if len(places) < len(paths):
        tiles = [tile for path in paths if (tile := _web_tile(path))]
        zooms = {tile_zoom for tile_zoom, _, _ in tiles}
        if len(tiles) < len(paths) or len(zooms) > 1:
            return None
        (zoom,) = zooms
        places = [(x, y) for _, x, y in tiles]
    if len(set(places)) < len(places):
        twins = [path.name for path, place in zip(paths, places, strict=True) if places.count(place) > 1]
        raise KarstError(f"'{twins[0]}' and '{twins[1]}' are the same tile")
    first_x, first_y = np.min(places, axis=0).tolist()
    last_x, last_y = np.max(places, axis=0).tolist()
    return Tiling(
        places=[(x - first_x, y - first_y) for x, y in places],
        columns=last_x - first_x + 1,
        rows=last_y - first_y + 1,
        web_corner=None if zoom is None else (zoom, first_x, first_y),
    )


def _place_in_name(path: Path) -> Place | None:
    """Return the numbers after the last x and y in a name such as map_x0_y1, or None without both."""
    name = re.sub(_DIMENSIONS, "", path.stem)
    x, y = (re.findall(rf"(?i)(?<![a-z]){axis}(-?\d{{1,6}})", name) for axis in "xy")
    return (int(x[-1]), int(y[-1])) if x and y else None


def _web_tile(path: Path) -> tuple[int, int, int] | None:
    """Return the zoom, x and y in the path of a web map's tile, or None if it is no such path."""
    if not (found := _WEB_TILE.search(path.as_posix())):
        return None
    zoom, x, y = map(int, found.groups())
    return (zoom, x, y) if zoom <= DEEPEST_ZOOM and max(x, y) < 2**zoom else None


def check_size(tiles: Tiling, shapes: Sequence[tuple[int, int]]) -> None:
    """Refuse a set that cannot be joined, before its cells are read."""
    if len(set(shapes)) > 1:
        sizes = " and ".join(f"{columns} × {rows}" for rows, columns in sorted(set(shapes))[:2])
        raise KarstError(f"their sizes differ: {sizes} pixels")
    rows, columns = shapes[0]
    check_sides(tiles.columns * (columns - 1) + 1, tiles.rows * (rows - 1) + 1)


def web_footprint(tiles: Tiling, shape: tuple[int, int]) -> Footprint | None:
    """Return the ground that a web map's tiles cover, given the joined map's shape."""
    if not tiles.web_corner:
        return None
    zoom, _, first_y = tiles.web_corner
    # The Web Mercator y of the map's middle, on a unit sphere. There, its cosh is the projection's stretch.
    northing = math.pi * (1 - 2 * (first_y + tiles.rows / 2) / 2**zoom)
    tile_side = 2 * math.pi * EARTH_RADIUS / 2**zoom / math.cosh(northing)
    rows, columns = shape
    cell = tile_side * tiles.columns / columns, tile_side * tiles.rows / rows
    return Footprint(cell, latitude=math.degrees(math.atan(math.sinh(northing))))


def join(tiles: Tiling, cells: list[np.ndarray], order: str | None, notes: list[str]) -> np.ndarray:
    """Return the tiles as one map. It empties `cells` as it goes, so that their memory is freed."""
    by_place = dict(zip(tiles.places, cells, strict=True))
    rows, columns = cells[0].shape
    cells.clear()
    if tiles.rows > 1 and not (order or tiles.web_corner):
        order = _likely_order(by_place, notes)
    if order == "south_first":
        by_place = {(x, tiles.rows - 1 - y): tile for (x, y), tile in by_place.items()}
    shared = 1 if not tiles.web_corner and _share_edges(by_place) else 0  # cells that neighbours both have
    joined_rows = tiles.rows * (rows - shared) + shared
    joined_columns = tiles.columns * (columns - shared) + shared
    check_sides(joined_columns, joined_rows)
    joined = np.empty((joined_rows, joined_columns), np.float32)
    places = sorted(product(range(tiles.columns), range(tiles.rows)), key=lambda place: place in by_place)
    for x, y in places:  # missing tiles first, since they would blank a neighbour's shared edge
        top, left = y * (rows - shared), x * (columns - shared)
        joined[top : top + rows, left : left + columns] = by_place.pop((x, y), np.nan)
    return joined


def _mismatch(first: np.ndarray, second: np.ndarray) -> float:
    """Return the sum of the differences between two rows of cells, where both have data."""
    return float(np.nansum(abs(first - second), dtype=float))


def _pairs_along_y(tiles: dict[Place, np.ndarray]) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return each tile that has a neighbour at the next y, with that neighbour."""
    return [(tile, tiles[x, y + 1]) for (x, y), tile in tiles.items() if (x, y + 1) in tiles]


def _likely_order(tiles: dict[Place, np.ndarray], notes: list[str]) -> str:
    """Return the order in which the seams between rows of tiles match best. Programs differ in it."""
    pairs = _pairs_along_y(tiles)
    north_first = sum(_mismatch(first[-1], second[0]) for first, second in pairs)
    south_first = sum(_mismatch(first[0], second[-1]) for first, second in pairs)
    if south_first * CLEARLY < north_first:
        return "south_first"
    if north_first * CLEARLY >= south_first:
        notes.append("The seams do not show the order of the tiles, so y0 was taken to be in the north")
    return "north_first"


def _share_edges(tiles: dict[Place, np.ndarray]) -> bool:
    """Return whether each tile repeats its neighbour's last row or column."""
    pairs = _pairs_along_y(tiles)
    pairs += [(tile.T, tiles[x + 1, y].T) for (x, y), tile in tiles.items() if (x + 1, y) in tiles]
    across_seams = sum(_mismatch(first[-1], second[0]) for first, second in pairs)
    beside_seams = sum(_mismatch(first[-2], first[-1]) for first, _ in pairs)
    if not across_seams and not beside_seams:
        # Level seams tell nothing, but odd sizes such as 1,025 are made for sharing.
        any_tile = next(iter(tiles.values()))
        return len(any_tile) % 2 == 1
    return across_seams * REPEATED < beside_seams
