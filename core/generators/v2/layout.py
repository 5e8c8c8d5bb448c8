"""Turns the settings into the shape of the drained land, and into its scale.

Each landform has a way of its own with valleys, and they are mixed by their heights. The network of rivers
is the same for all of them, so the land changes smoothly while a setting is dragged.
"""

import math
from typing import NamedTuple

from ..v1.settings import Landform
from .drainage.channels import Rivers
from .drainage.grids import Shape
from .drainage.gullies import Weathering
from .drainage.origin import find_origin
from .drainage.pieces import Section
from .plateau import PLATEAU

RELIEF = 9.0  # in the land's own units, from a large valley's floor to the peaks round it
HILL_RISE = 2.7  # hill heights in that, since hills count from their middle
TOWER_RISE = 0.2  # and tower heights, for the plain that they stand on
CLIFF_RISE = 4.2  # and at least so many cliff heights, since a coast needs land for the sea to drown
SMALLEST_CELL = 60.0  # m
STEEPEST = 1.25  # the most that the land's own slopes are multiplied by
WIDEST_RIVER = 0.3  # cells on each side of its middle


class _Kind(NamedTuple):
    """One landform's valleys."""

    section: Section
    weathering: Weathering
    cells: float  # drainage cells in its size or spacing


_MOUNTAINS = _Kind(
    Section(wall=0.82, trough=0.95, floor=0.7, ice=1.0),
    Weathering(0.9, 1.3, rounding=0.0, evenness=0.6),
    12.0,
)
_HILLS = _Kind(Section(wall=1.4, trough=0.12, floor=0.8), Weathering(0.35, 1.0, rounding=0.7), 10.5)
_CANYONS = _Kind(Section(wall=1.6, trough=0.1, floor=0.55), Weathering(0.7, 0.9, rounding=0.6), 13.0)
_TOWERS = _Kind(Section(wall=0.8, trough=1.0, floor=0.55), Weathering(0.2, 0.2, rounding=0.8), 1.3)


class Layout(NamedTuple):
    """The drained land of some settings."""

    shape: Shape
    cell: float  # m along a cell of the finest drainage grid
    rise: float  # m for each unit of its height, apart from any plateau


def lay_out(settings: Landform, river_width: float) -> Layout | None:
    """Return the layout of some settings, or None if their land has no valleys."""
    kinds = _MOUNTAINS, _HILLS, _CANYONS, _TOWERS
    # The height that each gives the land, from a large valley's floor to the peaks.
    mountains = settings.mountain_height
    canyons = settings.canyon_depth * RELIEF / PLATEAU  # of which the plateau leaves only the lower part
    hills = max(HILL_RISE * settings.hill_height, CLIFF_RISE * settings.cliff_height - mountains - canyons)
    plain = TOWER_RISE * settings.tower_height
    weights = mountains, hills, canyons, plain
    if not (total := math.fsum(weights)):
        return None

    def mixed(values: tuple) -> list[float]:
        """Return the mean of one row of values for each kind."""
        shares = (weight / total for weight in weights)
        rows = [[share * value for value in row] for share, row in zip(shares, values, strict=True)]
        return [math.fsum(column) for column in zip(*rows, strict=True)]

    sizes = (
        settings.mountain_size,
        settings.hill_size,
        settings.canyon_spacing,
        settings.tower_spacing,
    )
    (cell,) = mixed(tuple([size / kind.cells] for size, kind in zip(sizes, kinds, strict=True)))
    cell = max(cell, SMALLEST_CELL, total / RELIEF / STEEPEST)
    section = Section(*mixed(tuple(kind.section for kind in kinds)))
    weathering = Weathering(*mixed(tuple(kind.weathering for kind in kinds)))
    rivers = Rivers(min(river_width / 2 / cell, WIDEST_RIVER), canyons / total, section.floor)
    origin = find_origin(settings.seed, settings.cliff_height > 0)
    shape = Shape(settings.seed, section, weathering, rivers, origin)
    return Layout(shape, cell, (mountains + hills + plain) / RELIEF)
