"""Water that flows from the sea, a lake or a river into ground that the user has dug.

Method: from each open water's edge, a flood spreads at that water's level through dug air, from column to
column, and each corner takes the flood that reaches it first. Where it would run out onto lower land, it
sinks to the rim there. Generated caves are not dug air, so sealed ones stay dry.
"""

import threading
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..basics.jit import inline, kernel
from ..basics.limits import TRUNCATION
from ..field.changes import Box
from ..field.field import Field
from ..mesh.grid import CHUNK
from ..shading.materials import NO_WATER
from .hollows import FLOOR, RIM, ROOF, STEPS, DugColumn, Place, survey_column

MOST_COLUMNS = 4096  # of dug ground that are searched for the water that feeds one of them
SPILL_SLOPE = 0.3  # of water that runs out over a rim
DEEPEST = 18.0  # m: any more looks the same
# For each side of a column: the step to its neighbour, its own corners there, and the neighbour's.
_SIDES = (
    ((1, 0), np.s_[:, -1], np.s_[:, 0]),
    ((-1, 0), np.s_[:, 0], np.s_[:, -1]),
    ((0, 1), np.s_[-1], np.s_[0]),
    ((0, -1), np.s_[0], np.s_[-1]),
)


class Flood(NamedTuple):
    """The water that has flowed into one column. Its arrays are indexed [y, x] by its corners."""

    level: np.ndarray  # m, and NaN where there is none
    depth: np.ndarray  # m
    roofed: np.ndarray  # m from the open water, or 0 under the open sky


class _Front(NamedTuple):
    """How far the floods have come in one column, indexed [y, x]. All is infinite where none has."""

    steps: np.ndarray  # from its source
    level: np.ndarray
    limit: np.ndarray  # the level above which it would spill, onto the land or into other water


_Part = tuple[Place, int]  # a column, and one of its labels


@dataclass(frozen=True, eq=False)
class _Passage:
    """Some dug ground that is all joined, and that nothing joins to any other."""

    floods: dict[Place, Flood | None]  # for each column that it runs through


class Flooding:
    """Floods the dug ground of one field, and keeps the columns that it has looked at."""

    def __init__(self, field: Field, voxel: float, sea_level: float) -> None:
        self._field = field
        self._voxel = voxel
        self._sea_level = sea_level
        self._columns: dict[Place, DugColumn | None] = {}
        self._passages: dict[_Part, _Passage] = {}
        self._lock = threading.Lock()  # threads would otherwise all flood the same passage

    def flood(self, place: Place) -> Flood | None:
        """Return the water that has flowed into a column of level 0, or None if none has."""
        if not self._column(place):
            return None
        with self._lock:
            passages = [self._passage(part) for part in self._parts_in([place])]
        floods = [flood for passage in passages if (flood := passage.floods[place])]
        return Flood(*np.fmax.reduce(floods)) if floods else None

    def levels_at(self, points: np.ndarray) -> np.ndarray:
        """Return the level of the water that has flowed to the x and y of some points, or else NaN."""
        levels = np.full(len(points), np.nan)
        places, corners = np.divmod(np.round(points[:, :2] / self._voxel).astype(np.int64), CHUNK)
        for place in set(map(tuple, places.tolist())):
            if flood := self.flood(place):
                is_here = (places == place).all(axis=1)
                levels[is_here] = flood.level[corners[is_here, 1], corners[is_here, 0]]
        return levels

    def level_round(self, point: np.ndarray) -> float:
        """Return the level of the water that has flowed round a point, or else `NO_WATER`."""
        (x, y), corner = np.divmod(np.round(point[:2] / self._voxel).astype(np.int64), CHUNK)
        if flood := self.flood((int(x), int(y))):
            level, depth = (values[corner[1], corner[0]] for values in (flood.level, flood.depth))
            if level - point[2] > 0 and (level - point[2] <= depth or depth >= DEEPEST):
                return float(level)
        return NO_WATER

    def _column(self, place: Place) -> DugColumn | None:
        if place not in self._columns:
            self._columns[place] = survey_column(self._field, place, self._voxel, self._sea_level)
        return self._columns[place]

    def _passage(self, part: _Part) -> _Passage:
        if part not in self._passages:
            labels = self._joined_to(part)
            columns = {place: column for place in labels if (column := self._column(place))}
            if any(column.source.min() < np.inf for column in columns.values()):
                floods = self._flood_all(
                    {place: columns[place].with_only(labels[place]) for place in columns}
                )
            else:
                floods = dict.fromkeys(columns)
            parts = [(place, label) for place in labels for label in labels[place]]
            self._passages |= dict.fromkeys(parts, _Passage(floods))
        return self._passages[part]

    def _joined_to(self, start: _Part) -> dict[Place, set[int]]:
        """Return the labels, by column, of one part and of all that dug air may join to it."""
        found = {start[0]: {start[1]}}
        waiting = deque([start])
        while waiting and len(found) < MOST_COLUMNS:
            (x, y), label = waiting.popleft()
            column = self._column((x, y))
            assert column
            for (dx, dy), edge, other_edge in _SIDES:
                place, is_own = (x + dx, y + dy), column.labels[edge] == label
                if is_own.any() and (other := self._column(place)):
                    for new in set(other.labels[other_edge][is_own].tolist()) - {0, *found.get(place, ())}:
                        found.setdefault(place, set()).add(new)
                        waiting.append((place, new))
        return found

    def _flood_all(self, columns: dict[Place, DugColumn]) -> dict[Place, Flood | None]:
        """Return the floods of some columns that nothing joins to any others."""
        fronts = {}
        for place, column in columns.items():
            steps = np.where(column.source < np.inf, 0.0, np.inf)
            fronts[place] = _Front(steps, column.source.copy(), column.source.copy())
        wet = [place for place in sorted(columns) if columns[place].source.min() < np.inf]
        wet = _until_settled(
            wet, fronts, lambda place: _spread(columns[place], fronts[place]), _pass_on_flood
        )
        fall = SPILL_SLOPE * self._voxel
        _until_settled(
            wet,
            fronts,
            lambda place: _spill(columns[place], fronts[place], fall, self._sea_level),
            _pass_on_limit,
        )
        floods: dict[Place, Flood | None] = dict.fromkeys(columns)
        for place in wet:
            flood = Flood(*_measure(columns[place], fronts[place], self._voxel))
            floods[place] = None if np.isnan(flood.level).all() else flood
        return floods

    def _places_in(self, boxes: Sequence[Box], places: Collection[Place]) -> Iterator[Place]:
        """Yield those of some columns that an edit within `boxes` can change."""
        if boxes and places:
            width = CHUNK * self._voxel
            corners = np.array(list(places))[:, None] * width
            lows, highs = np.array(boxes)[:, 0, :2] - TRUNCATION, np.array(boxes)[:, 1, :2] + TRUNCATION
            is_reached = ((corners <= highs) & (corners + width >= lows)).all(axis=2).any(axis=1)
            yield from (place for place, reached in zip(places, is_reached, strict=True) if reached)

    def inherit(self, older: "Flooding", boxes: Sequence[Box]) -> None:
        """Take over the columns of a field that differs only within `boxes`, if its sea is the same."""
        if older._sea_level == self._sea_level:
            edited = set(self._places_in(boxes, older._columns))
            self._columns, self._passages = older._columns.copy(), older._passages.copy()
            for passage in older._passages_through(edited):
                for part in older._parts_in(passage.floods):
                    if self._passages.get(part) is passage:
                        del self._passages[part]
            for place in edited:
                del self._columns[place]

    def _parts_in(self, places: Iterable[Place]) -> Iterator[_Part]:
        """Yield the parts of those of some columns that it has looked at."""
        for place in places:
            if column := self._columns.get(place):
                yield from ((place, label) for label in range(1, column.labels.max() + 1))

    def _passages_through(self, places: Iterable[Place]) -> set[_Passage]:
        """Return the passages that it has found in some columns."""
        return {self._passages[part] for part in self._parts_in(places) if part in self._passages}

    def joined_to_boxes(self, boxes: Sequence[Box]) -> set[Place]:
        """Return the columns that it has found to be joined to any in `boxes`."""
        passages = self._passages_through(self._places_in(boxes, self._columns))
        return set().union(*(passage.floods for passage in passages))

    def forget_all_but(self, places: Collection[Place]) -> None:
        """Free the columns that are neither among `places` nor joined to one of those."""
        passages = self._passages_through(places)
        kept = set(places).union(*(passage.floods for passage in passages))
        self._passages = {part: passage for part, passage in self._passages.items() if passage in passages}
        self._columns = {place: column for place, column in self._columns.items() if place in kept}


def _until_settled(
    first: list[Place],
    fronts: dict[Place, _Front],
    work: Callable[[Place], None],
    pass_on: Callable[..., bool],
) -> list[Place]:
    """Work on some columns, and then on each neighbour that `pass_on` changes. Return all of those."""
    waiting, reached = dict.fromkeys(first), set(first)
    while waiting:
        x, y = place = next(iter(waiting))
        del waiting[place]
        work(place)
        for (dx, dy), edge, other_edge in _SIDES:
            other = x + dx, y + dy
            if other in fronts:
                own, theirs = (
                    _Front(*(part[at] for part in fronts[key]))
                    for key, at in ((place, edge), (other, other_edge))
                )
                if pass_on(own, theirs):
                    waiting[other] = None
                    reached.add(other)
    return sorted(reached)


def _pass_on_flood(own: _Front, theirs: _Front) -> bool:
    """Give a neighbour's edge the floods that came here sooner. Return whether any did."""
    is_sooner = (own.steps < theirs.steps) | ((own.steps == theirs.steps) & (own.level < theirs.level))
    theirs.steps[is_sooner], theirs.level[is_sooner] = own.steps[is_sooner], own.level[is_sooner]
    return bool(is_sooner.any())


def _pass_on_limit(own: _Front, theirs: _Front) -> bool:
    """Give a neighbour's edge the lower limits of the same corners here. Return whether there were any."""
    is_lower = own.limit < theirs.limit
    theirs.limit[is_lower] = own.limit[is_lower]
    return bool(is_lower.any())


@inline
def _hollow_at(column: DugColumn, x: int, y: int, level: float) -> int:
    """Return the index of a corner's hollow in which water can stand at a level, or -1."""
    for index in range(column.hollows.shape[2]):
        if column.hollows[y, x, index, FLOOR] < level < column.hollows[y, x, index, RIM]:
            return index
    return -1


@kernel
def _spread(column: DugColumn, front: _Front) -> None:
    """Let the floods spread through one column, as far as they can."""
    steps, levels = front.steps, front.level
    waiting = [(x, y) for y in range(CHUNK + 1) for x in range(CHUNK + 1) if steps[y, x] < np.inf]
    done = 0
    while done < len(waiting):
        x, y = waiting[done]
        done += 1
        for dx, dy in STEPS:
            i, j = x + dx, y + dy
            if min(i, j) >= 0 and max(i, j) <= CHUNK and _hollow_at(column, i, j, levels[y, x]) >= 0:
                is_tie = steps[y, x] + 1 == steps[j, i] and levels[y, x] < levels[j, i]
                if steps[y, x] + 1 < steps[j, i] or is_tie:
                    steps[j, i], levels[j, i] = steps[y, x] + 1, levels[y, x]
                    waiting.append((i, j))


@kernel
def _spill(column: DugColumn, front: _Front, fall: float, sea_level: float) -> None:
    """Lower the limits of the floods in one column, towards wherever they meet dry land under their level."""
    steps, levels, limits = front
    is_settled = False
    while not is_settled:
        is_settled = True
        for y in range(CHUNK + 1):
            for x in range(CHUNK + 1):
                if not (0 < steps[y, x] < np.inf and levels[y, x] > sea_level):
                    continue
                for dx, dy in STEPS:
                    i, j = x + dx, y + dy
                    if min(i, j) >= 0 and max(i, j) <= CHUNK:
                        limit = limits[j, i] + fall if steps[j, i] < np.inf else column.top[j, i]
                        if limit < min(limits[y, x], levels[y, x]):
                            limits[y, x] = limit
                            is_settled = False


@kernel
def _measure(column: DugColumn, front: _Front, voxel: float) -> tuple:
    """Return the fields of a column's `Flood`."""
    table = np.zeros((3, CHUNK + 1, CHUNK + 1))
    level, depth, roofed = table[0], table[1], table[2]
    for y in range(CHUNK + 1):
        for x in range(CHUNK + 1):
            level[y, x] = np.nan
            index = _hollow_at(column, x, y, front.level[y, x])
            if front.steps[y, x] > 0 and index >= 0:
                level[y, x] = min(front.level[y, x], front.limit[y, x])
                depth[y, x] = min(level[y, x] - column.hollows[y, x, index, FLOOR], DEEPEST)
                roofed[y, x] = (
                    front.steps[y, x] * voxel if column.hollows[y, x, index, ROOF] < np.inf else 0.0
                )
    return level, depth, roofed
