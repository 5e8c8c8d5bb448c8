"""Joins neighbouring tiles by their coordinates, on the grid of the finest."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.basics.errors import KarstError
from ...core.basics.jobs import Steps
from ...core.heightmaps.reading import Source, check_sides
from . import placing, systems

ALIGNMENT_TOLERANCE = 0.05  # cells: a tile that lies this close to the grid is copied, and not resampled
WIDEST_GAP = 0.05  # between neighbours, as a share of a tile's side
FURTHEST_TILE = 1e9  # cells from the first tile
METRES_PER_DEGREE = 111_000  # roughly


class _Tile(NamedTuple):
    """Where one file lies in the mosaic."""

    grid: placing.Grid  # its own
    box: np.ndarray  # (2, 2): its first and last corner, as columns and rows of the mosaic's grid
    is_aligned: bool


def cell_area(source: Source) -> float:
    """Return about how many square metres a cell has. Rounding keeps equal tiles in their order."""
    assert source.transform is not None
    unit = METRES_PER_DEGREE if source.system.is_degrees else source.system.unit or 1
    return float(f"{abs(np.linalg.det(source.transform)) * unit**2:.3g}")


class Mosaic:
    """A map that its tiles are put into one by one. Where they overlap, the earlier one counts."""

    def __init__(self, sources: Sequence[Source], names: Sequence[str]) -> None:
        """Lay the tiles out on the grid of the first. The names are for messages."""
        sources = _across_the_date_line(sources)
        # A tile that has lost its .prj is in its neighbours' system.
        self.system = next((each.system for each in sources if each.system.projection), sources[0].system)
        first_grid = self._grid_of(sources[0])
        if first_grid.projection != systems.proj_string(self.system):
            self.system = sources[0].system
        tiles = [self._locate_tile(source, first_grid) for source in sources]
        boxes = np.array([tile.box for tile in tiles])
        _check_neighbours(boxes, names)
        corner = boxes[:, 0].min(axis=0)
        columns, rows = (boxes[:, 1].max(axis=0) - corner).tolist()
        check_sides(columns, rows)
        self._tiles = [tile._replace(box=tile.box - corner) for tile in tiles]
        self._projection = first_grid.projection
        self.transform = placing.shifted_transform(first_grid.transform, *corner)
        self.values = np.full((rows, columns), np.nan, np.float32)

    def _grid_of(self, source: Source) -> placing.Grid:
        """Return a tile's grid. One that names no projection gets the mosaic's, if their units are alike."""
        assert source.transform is not None
        is_alike = not source.system.projection and source.system.is_degrees == self.system.is_degrees
        return placing.Grid(source.transform, systems.proj_string(self.system if is_alike else source.system))

    def _locate_tile(self, source: Source, first_grid: placing.Grid) -> _Tile:
        """Return where a tile lies on the grid of the first."""
        transform, projection = self._grid_of(source)
        rows, columns = source.shape
        if bool(projection) != bool(first_grid.projection):
            raise KarstError("only some of them have a coordinate system")
        # Its corners, its middle and the middles of its sides.
        pixels = np.array([(x * columns / 2, y * rows / 2, 1) for y in range(3) for x in range(3)]).T
        points = transform @ pixels
        if projection != first_grid.projection:
            points[:2] = systems.convert_points(points[:2], projection, first_grid.projection)
        places = np.linalg.solve(first_grid.transform, points)[:2]
        if not (abs(places) < FURTHEST_TILE).all():  # or not finite
            raise KarstError("they are no neighbours")
        box = np.round([places.min(axis=1), places.max(axis=1)]).astype(np.int64)
        is_aligned = abs(places - pixels[:2] - box[0][:, None]).max() < ALIGNMENT_TOLERANCE
        return _Tile(placing.Grid(transform, projection or placing.PLANE), box, bool(is_aligned))

    def put(self, number: int, values: np.ndarray) -> Steps[None]:
        """Fill the cells that are still empty from one tile's values."""
        tile = self._tiles[number]
        (left, top), (right, bottom) = tile.box.tolist()
        part = self.values[top:bottom, left:right]
        if tile.is_aligned:
            np.copyto(part, values, where=np.isnan(part))
        elif part.size:
            part_transform = placing.shifted_transform(self.transform, left, top)
            part_grid = placing.Grid(part_transform, self._projection or placing.PLANE)
            yield from placing.resample(values, tile.grid, part, part_grid)


def _across_the_date_line(sources: Sequence[Source]) -> Sequence[Source]:
    """Return the tiles with their longitudes from 0 to 360, if that brings them closer together."""
    longitudes = []  # of their middles
    moved = []
    for source in sources:
        if source.transform is None or not source.system.is_degrees:
            return sources
        longitude = source.transform[0] @ placing.middle_of(source.shape)
        longitudes.append(longitude)
        transform = source.transform.copy()
        transform[0, 2] += longitude % 360 - longitude
        moved.append(source._replace(transform=transform))
    is_closer = np.ptp(np.mod(longitudes, 360)) < np.ptp(longitudes) - 1
    return moved if is_closer else sources


def _check_neighbours(boxes: np.ndarray, names: Sequence[str]) -> None:
    """Refuse tiles that cover the same ground, or that do not all hang together."""
    reach = WIDEST_GAP * (boxes[:, 1] - boxes[:, 0]) + 1
    joined = {0}  # the tiles that hang together with the first
    waiting = [0]
    while waiting:
        number = waiting.pop()
        low, high = boxes[number]
        twins = np.flatnonzero((boxes == boxes[number]).all(axis=(1, 2))).tolist()
        if len(twins) > 1:
            raise KarstError(f"'{names[twins[0]]}' and '{names[twins[1]]}' cover the same ground. Choose one")
        touching = ((boxes[:, 0] - reach <= high) & (boxes[:, 1] + reach >= low)).all(axis=1)
        found = set(np.flatnonzero(touching).tolist()) - joined
        waiting += found
        joined |= found
    if apart := sorted(set(range(len(boxes))) - joined):
        raise KarstError(f"'{names[apart[0]]}' is no neighbour of '{names[0]}' or of the tiles round that")
