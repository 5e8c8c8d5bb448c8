"""Joins neighbouring tiles by their coordinates, on the grid of the finest."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.basics.errors import KarstError
from ...core.basics.jobs import Steps
from ...core.heightmaps.reading import Source, check_sides
from . import placing, systems

ALIGNED = 0.05  # cells: a tile that lies this close to the grid is copied, and not resampled
NEIGHBOURING = 0.05  # of a tile's side: the widest gap between neighbours
METRES_PER_DEGREE = 111_000  # roughly


class _Tile(NamedTuple):
    grid: tuple[np.ndarray, str]  # its transform and its PROJ string
    box: np.ndarray  # (2, 2): its first and last corner, as columns and rows of the mosaic's grid
    is_aligned: bool


def coarseness(source: Source) -> float:
    """Return about how many square metres a cell has. Rounding keeps equal tiles in their order."""
    assert source.transform is not None
    unit = METRES_PER_DEGREE if source.system.is_degrees else source.system.unit or 1
    return float(f"{abs(np.linalg.det(source.transform)) * unit**2:.3g}")


class Mosaic:
    """A map that its tiles are put into one by one. Where they overlap, the earlier one counts."""

    def __init__(self, sources: Sequence[Source], names: Sequence[str]) -> None:
        sources = _across_the_date_line(sources)
        # A tile that has lost its .prj is in its neighbours' system.
        self.system = next((each.system for each in sources if each.system.projection), sources[0].system)
        first = self._grid_of(sources[0])
        if first[1] != systems.proj_string(self.system):
            self.system = sources[0].system
        tiles = [self._placed(source, first) for source in sources]
        _check_neighbours(np.array([tile.box for tile in tiles]), names)
        corner = np.min([tile.box[0] for tile in tiles], axis=0)
        columns, rows = (np.max([tile.box[1] for tile in tiles], axis=0) - corner).tolist()
        check_sides(columns, rows)
        self._tiles = [tile._replace(box=tile.box - corner) for tile in tiles]
        self._projection = first[1]
        self.transform = placing.shifted(first[0], *corner)
        self.values = np.full((rows, columns), np.nan, np.float32)

    def _grid_of(self, source: Source) -> tuple[np.ndarray, str]:
        assert source.transform is not None
        is_alike = not source.system.projection and source.system.is_degrees == self.system.is_degrees
        return source.transform, systems.proj_string(self.system if is_alike else source.system)

    def _placed(self, source: Source, first: tuple[np.ndarray, str]) -> _Tile:
        (transform, projection), (rows, columns) = self._grid_of(source), source.shape
        if bool(projection) != bool(first[1]):
            raise KarstError("only some of them have a coordinate system")
        pixels = np.array([(x * columns / 2, y * rows / 2, 1) for y in range(3) for x in range(3)]).T
        points = transform @ pixels
        if projection != first[1]:
            points[:2] = systems.converted(points[:2], projection, first[1])
        places = np.linalg.solve(first[0], points)[:2]
        if not (abs(places) < 1e9).all():
            raise KarstError("they are no neighbours")
        box = np.round([places.min(axis=1), places.max(axis=1)]).astype(np.int64)
        is_aligned = abs(places - pixels[:2] - box[0][:, None]).max() < ALIGNED
        return _Tile((transform, projection or placing.PLANE), box, bool(is_aligned))

    def put(self, number: int, values: np.ndarray) -> Steps[None]:
        """Fill the cells that are still empty from one tile's values."""
        tile = self._tiles[number]
        (left, top), (right, bottom) = tile.box.tolist()
        part = self.values[top:bottom, left:right]
        if tile.is_aligned:
            np.copyto(part, values, where=np.isnan(part))
        elif part.size:
            target = placing.shifted(self.transform, left, top), self._projection or placing.PLANE
            yield from placing.resample(values, tile.grid, part, target)


def _across_the_date_line(sources: Sequence[Source]) -> Sequence[Source]:
    """Return the tiles with their longitudes from 0 to 360, if that brings them closer together."""
    middles, moved = [], []
    for source in sources:
        if source.transform is None or not source.system.is_degrees:
            return sources
        middles.append(middle := source.transform[0] @ placing.middle_of(source.shape))
        transform = source.transform.copy()
        transform[0, 2] += middle % 360 - middle
        moved.append(source._replace(transform=transform))
    return moved if np.ptp(np.mod(middles, 360)) < np.ptp(middles) - 1 else sources


def _check_neighbours(boxes: np.ndarray, names: Sequence[str]) -> None:
    """Refuse tiles that cover the same ground, or that do not all hang together."""
    reach = NEIGHBOURING * (boxes[:, 1] - boxes[:, 0]) + 1
    joined, waiting = {0}, [0]
    while waiting:
        low, high = boxes[number := waiting.pop()]
        twins = np.flatnonzero((boxes == boxes[number]).all(axis=(1, 2))).tolist()
        if len(twins) > 1:
            raise KarstError(f"'{names[twins[0]]}' and '{names[twins[1]]}' cover the same ground. Choose one")
        touching = ((boxes[:, 0] - reach <= high) & (boxes[:, 1] + reach >= low)).all(axis=1)
        waiting += (found := set(np.flatnonzero(touching).tolist()) - joined)
        joined |= found
    if apart := sorted(set(range(len(boxes))) - joined):
        raise KarstError(f"'{names[apart[0]]}' is no neighbour of '{names[0]}' or of the tiles round that")
