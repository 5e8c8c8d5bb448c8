"""Plans each cell's cave system on first use, and keeps it."""

import math
import random
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np

from ....basics.arrays import joined_records
from ....basics.workers import Lazy, cached_once
from ...generator import Cave, CaveView, Generator, WeakCover
from ...relief import Relief
from ...v1.coast import SEA_LEVEL
from ..settings import Landform
from ..squares import Square, squares_meeting, squares_near
from .dripstone import with_dripstone
from .entrances import entrances
from .furnishing import SEEN_STATIONS, furnish
from .pieces import PIECE, table_of, turned
from .planning import Plan, Sizes, Station
from .site import Site

SPACINGS_PER_CELL = 4  # the setting is roughly the distance between passages, and a cell holds many
LEAST_CELL, LARGEST_SITE = 260.0, 440.0  # m
CHANCE = 0.6  # that a cell has a system, if its land allows one. The cell of the origin always tries.
ENTRANCE_TRIES = 4
EYE_HEIGHT = 1.8  # m
HALL_EYE_HEIGHT = 3.2  # m, which is over the rubble
MOUTH_VIEW_DISTANCE = 10.0  # m, where no tree stands yet
Table = Literal["pieces", "bare_pieces", "open_pieces"]  # of a `System`
NO_PIECES = np.empty(0, PIECE)


class System:
    """One cell's caves."""

    def __init__(self, plan: Plan, dripstone: float) -> None:
        self.cave = _cave_of(plan)
        self._bare = furnish(plan)
        self._inner_stations = plan.stations[SEEN_STATIONS - 1 :]
        self._dripstone, self._seed = dripstone, plan.draw()
        self.open_pieces = table_of([piece for piece in self._bare if piece.is_open])  # seen from outside

    @Lazy
    def bare_pieces(self) -> np.ndarray:
        """The table of its pieces without the dripstone."""
        return table_of(self._bare)

    @Lazy
    def pieces(self) -> np.ndarray:
        """The table of all its pieces. Most systems are only seen from afar, and never need it."""
        draw = random.Random(self._seed).random
        return table_of(with_dripstone(self._bare, self._inner_stations, self._dripstone, draw))


@dataclass(frozen=True)
class Systems:
    """All of one terrain's cave systems."""

    landform: Landform
    land: Generator  # gives the open ground, at the spacing of a site
    covers: tuple[WeakCover, ...]

    @property
    def cell(self) -> float:
        """The width in metres of the squares that hold at most one system each."""
        return max(SPACINGS_PER_CELL * self.landform.cave_spacing, LEAST_CELL)

    def in_rectangle(self, low: tuple[float, float], high: tuple[float, float]) -> list[System]:
        """Return the systems whose cells meet a rectangle."""
        return self._in_cells(squares_meeting(low, high, self.cell))

    def _in_cells(self, cells: list[Square]) -> list[System]:
        return [system for cell in cells if (system := _system(self, *cell))]

    def pieces_under(self, x: np.ndarray, y: np.ndarray, table: Table) -> np.ndarray:
        """Return at least those pieces that reach the points (x[i], y[i]), from one table of each system."""
        systems = self._in_cells(squares_near(x, y, self.cell))
        tables = [getattr(system, table) for system in systems]
        return tables[0] if len(tables) == 1 else joined_records([NO_PIECES, *tables])

    def relief(self, x: np.ndarray, y: np.ndarray) -> Relief:
        """Return the land that the caves are fitted under."""
        relief = self.land.relief(x, y)
        for reference in self.covers:
            cover = reference()
            assert cover, "the field that is being sampled holds it"
            cover.apply(x, y, relief)
        return relief


@cached_once(256)
def _system(systems: Systems, column: int, row: int) -> System | None:
    """Return one cell's system, or None if it has none."""
    landform = systems.landform
    # Python promises that `random()` keeps its sequence for a seed, and promises that of no other method.
    draw = random.Random(f"{landform.seed} {column} {row}").random
    if draw() > CHANCE and (column or row):
        return None
    square = complex(column, row) * systems.cell, min(systems.cell, LARGEST_SITE) / 2
    sea = SEA_LEVEL if landform.cliff_height else -math.inf
    site = Site.read(systems.relief, square, systems.land.bounds.crag_height, (landform.cave_depth, sea + 2))
    sizes = Sizes(landform.cave_radius, max(landform.chamber_radius, landform.cave_radius))
    joints = turned(1, draw())
    for entrance in islice(entrances(site, sizes.passage_height, sea + 0.5), ENTRANCE_TRIES):
        plan = Plan(site, sizes, draw, joints)
        if plan.grow(entrance):
            return System(plan, landform.dripstone)
    return None


def _over(station: Station, height: float, ahead: float = 0.0) -> np.ndarray:
    """Return the point some metres over a station's floor, and some metres further in."""
    place = station.place + ahead * station.heading
    return np.array([place.real, place.imag, station.floor + height])


def _cave_of(plan: Plan) -> Cave:
    """Return where a system is best seen from, and the way to its first hall."""
    mouth, inner = plan.stations[:2]
    back = MOUTH_VIEW_DISTANCE if inner.floor > mouth.floor else 0.0
    eye = _over(mouth, EYE_HEIGHT, -back)
    eye[2] = max(eye[2], plan.site.heights[plan.site.index(complex(*eye[:2]))] + EYE_HEIGHT)
    views = [CaveView("mouth", eye, _over(inner, 0.6 * inner.height))]
    for hall in plan.halls:
        door = _over(hall, HALL_EYE_HEIGHT, -0.8 * hall.half_width)
        views.append(CaveView("hall", door, _over(hall, 0.42 * hall.height, 0.3 * hall.half_width)))
    return Cave(views, np.array([_over(station, 0.0) for station in plan.halls[0].way_in()]))
