"""Puts the landforms on the drained land, and carves its rivers through them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial

import numpy as np

from ...basics.arrays import filled, rectangle_round
from ...basics.jit import kernel, quick_kernel
from ...basics.scalars import ONE, f32, lower, smoothstep
from ..noises import Points
from ..relief import Relief
from ..v1 import dunes
from ..v1 import settings as v1
from ..v1.landforms import MOST_CRAGS
from ..v1.towers import add_sinkholes
from . import banks, coast, plateau, slopes, talus, towers
from .drainage.grids import ALL_CHANNELS_FROM, FINEST
from .drainage.noise_grids import TILE
from .drainage.sampling import Frame, Reading, read_land, reading_in, widest_channel
from .forms import Forms
from .layout import Layout
from .squares import Square, squares_near

SMOOTH_VOXEL = 17.0  # m
# The most voxels that a cell of the grid that is read from afar may measure. Gentle land has less to lose.
LEVEL_PER_VOXEL = (2.2, 1.2)
STEEPNESS = (0.3, 0.45)  # cells for each unit of height, between which the first gives way to the second
TALUS_VOXEL = 0.2  # spacings of its cones: the largest voxel that shows them, and the one that places them
LEAST_TALUS_VOXEL = 8.0  # m
TALUS_ROOM = (-0.06, 0.1)  # the range of `Reading.aside` over which talus begins
_NOTHING_ADDED = np.empty((0, 0), f32)


@dataclass(frozen=True)
class DrainedLand:
    """The open ground of some settings, in metres."""

    settings: v1.Landform
    layout: Layout

    @cached_property
    def frame(self) -> Frame:
        """Where the terrain lies in the land. Its origin is at height 0."""
        frame = Frame(self.layout.cell, *self.layout.shape.origin, 0.0)
        at_origin = read_land(self.layout.shape, frame, FINEST, np.zeros(1), np.zeros(1))
        return frame._replace(origin_z=float(Reading(*at_origin).height[0]))

    @cached_property
    def forms(self) -> Forms:
        """What its kernels need of the settings."""
        (shape, cell, rise), settings = self.layout, self.settings
        heights = settings.canyon_depth, settings.cliff_height, settings.tower_height
        wetness = min(shape.rivers.half_width * cell / banks.NARROWEST, 1.0)
        return Forms(*map(float, (cell, rise, *heights, settings.tower_spacing, wetness)))

    @cached_property
    def _level_per_voxel(self) -> float:
        rise = self.layout.rise + self.settings.canyon_depth / plateau.PLATEAU
        return float(np.interp(rise / self.layout.cell, STEEPNESS, LEVEL_PER_VOXEL))

    def grid_level(self, voxel: float) -> int:
        """Return the coarsest level of the land's grids that is fine enough for voxels of this size."""
        widest_cell = self._level_per_voxel * voxel
        level = FINEST
        while level and self.layout.cell / 2 ** (level - 1) <= widest_cell:
            level -= 1
        return level

    def _table(self, x: np.ndarray, y: np.ndarray, level: int) -> np.ndarray:
        return read_land(self.layout.shape, self.frame, level, x, y)

    def read(self, x: np.ndarray, y: np.ndarray, voxel: float) -> Reading:
        """Return the land at the points (x[i], y[i]), perhaps without what a `voxel` cannot show."""
        return Reading(*self._table(x, y, self.grid_level(voxel)))

    def water_levels(
        self, x: np.ndarray, y: np.ndarray, voxel: float, least_half_width: float
    ) -> np.ndarray | None:
        """Return `Generator.water_levels` for one or more points, as a `voxel` of this size shows them."""
        square = west, south, east, north = rectangle_round(x, y)
        level = self.grid_level(voxel)
        is_small = max(east - west, north - south) < TILE / 2**level * self.layout.cell
        if is_small and widest_channel(self.layout.shape, self.frame, level, square) < least_half_width:
            return None
        levels, is_wet = _water_levels(self.forms, self._table(x, y, level), float(least_half_width))
        return levels if is_wet else None

    def relief(self, x: np.ndarray, y: np.ndarray, voxel: float, *, is_smoothed: bool = False) -> Relief:
        """Return the relief at the points (x[i], y[i]), perhaps without what a `voxel` cannot show.

        If it `is_smoothed`, it reads the grid for a `SMOOTH_VOXEL`, or the first that has all streams.
        """
        level = self.grid_level(voxel)
        if is_smoothed:
            level = min(level, max(self.grid_level(SMOOTH_VOXEL), ALL_CHANNELS_FROM))
        points = Points(self.settings.seed, x, y)
        cones = self._cones_near(x, y) if voxel <= self._talus_voxel else talus.NO_CONES
        added = _NOTHING_ADDED
        if self.settings.dune_height or self.settings.sinkhole_depth:
            added = filled(len(Relief._fields), len(x), 0.0)
            add_dunes_and_sinkholes(self.settings, points, Relief(*added))
        return Relief(*_make_relief(self.forms, float(voxel), points, self._table(x, y, level), cones, added))

    @cached_property
    def _talus_spacing(self) -> float:
        return talus.spacing_for(self.settings)

    @cached_property
    def _talus_voxel(self) -> float:
        """The largest voxel that shows talus. It is negative if there is none."""
        return max(TALUS_VOXEL * self._talus_spacing, LEAST_TALUS_VOXEL) if self._talus_spacing else -1.0

    def _cones_near(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return at least the cones of talus that reach the points (x[i], y[i])."""
        spacing = self._talus_spacing
        tiles = squares_near(x, y, talus.TILE * spacing, talus.REACH * talus.RADII[1] * spacing)
        return self._cones_in(tiles[0]) if len(tiles) == 1 else self._cones_of_all(tuple(tiles))

    @cached_property
    def _cones_of_all(self) -> Callable[[tuple[Square, ...]], np.ndarray]:
        """Gives the cones of several tiles, and keeps the last few results for the next columns."""
        return lru_cache(16)(lambda tiles: np.concatenate([talus.NO_CONES, *map(self._cones_in, tiles)]))

    @cached_property
    def _cones_in(self) -> Callable[[Square], np.ndarray]:
        """Gives the cones of one tile, and keeps them."""

        def bedrock_at(x: np.ndarray, y: np.ndarray) -> Relief:
            voxel, points = self._talus_voxel, Points(self.settings.seed, x, y)
            table, dry = self._table(x, y, self.grid_level(voxel)), self.forms._replace(wetness=0.0)
            return Relief(*_make_relief(dry, voxel, points, table, talus.NO_CONES, _NOTHING_ADDED))

        return lru_cache(1024)(partial(talus.find_cones, bedrock_at, self.settings.seed, self._talus_spacing))


@kernel
def _make_relief(
    forms: Forms, voxel: float, points: Points, table: np.ndarray, cones: np.ndarray, added: np.ndarray
) -> np.ndarray:
    """Return a row for each field of a relief, from the `table` of a `Reading` and the cones of talus.

    The rows of the relief `added`, if it has any, fade out on the floors of valleys with rivers.
    """
    land, rows = reading_in(table), np.zeros((8, len(points.x)), f32)
    relief = Relief(rows[0], rows[1], rows[2], rows[3], rows[4], rows[5], rows[6], rows[7])
    slopes.add(forms.rise, forms.cell, voxel, points, land, relief)
    if forms.canyon_depth:
        plateau.add(forms.canyon_depth, points, land, relief)
    if forms.cliff_height and coast.may_reach(forms.cliff_height, points, relief):
        coast.add(forms.cliff_height, forms.rise / forms.cell, points, land, relief)
    if forms.tower_height:
        towers.add(forms.tower_height, forms.tower_spacing, points, land, relief)
    if len(cones):
        room = np.empty_like(land.aside)
        for i in range(len(room)):
            room[i] = smoothstep(TALUS_ROOM[0], TALUS_ROOM[1], land.aside[i])
        talus.add(cones, points, room, relief)
    for field in range(len(added)):
        for i in range(len(points.x)):
            rows[field, i] += added[field, i] * (
                ONE - f32(forms.wetness) * smoothstep(0.5, 0.0, land.aside[i])
            )
    if forms.wetness:
        banks.carve(forms, voxel, points, land, relief)
    for i in range(len(points.x)):
        relief.cliff[i] = lower(relief.cliff[i], f32(MOST_CRAGS))
    return rows


@quick_kernel
def _water_levels(forms: Forms, table: np.ndarray, least_half_width: float) -> tuple[np.ndarray, bool]:
    """Return the water's levels for the table of a `Reading`, with NaN where it is dry, and if any is wet."""
    land, levels, is_wet = reading_in(table), np.empty(table.shape[1], f32), False
    for i in range(len(levels)):
        levels[i] = np.nan
        if land.influence[i] > f32(banks.WET_INFLUENCE) and land.widest[i] * forms.cell >= least_half_width:
            levels[i], is_wet = banks.water_level(forms, land.level[i]), True
    return levels, is_wet


def add_dunes_and_sinkholes(settings: v1.Landform, points: Points, relief: Relief) -> None:
    """Add the landforms that owe nothing to rivers, which are generator 1's."""
    if settings.dune_height:
        dunes.add(settings, points, relief)
    if settings.sinkhole_depth:
        add_sinkholes(float(settings.sinkhole_depth), points, relief)
