"""Puts the landforms on the drained land, and carves its rivers through them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial

import numpy as np

from ...basics.jit import quick_kernel
from ...basics.scalars import ONE, f32, smoothstep
from ..noises import Points
from ..relief import Relief, ramp
from ..v1 import dunes
from ..v1 import settings as v1
from ..v1.towers import add_sinkholes
from . import banks, coast, plateau, slopes, talus, towers
from .drainage.grids import ALL_CHANNELS_FROM, FINEST
from .drainage.noise_grids import TILE
from .drainage.sampling import Frame, Reading, read_land, widest_channel
from .layout import Layout
from .squares import squares_near

SMOOTH_VOXEL = 17.0  # m
LEVEL_PER_VOXEL = 1.2  # the most voxels that a cell of the grid that is read from afar may measure
PLAIN_LEVEL_PER_VOXEL = 2.2  # likewise on a plain, whose finest relief is too low to show
PLAIN_RISE = 0.15  # cells for each unit of height, under which the land counts as one
TALUS_VOXEL = 0.2  # spacings of its cones: the largest voxel that shows them, and the one that places them
LEAST_TALUS_VOXEL = 8.0  # m
TALUS_ROOM = (-0.06, 0.1)  # the range of `Reading.aside` over which talus begins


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
        return frame._replace(origin_z=float(at_origin.height[0]))

    @cached_property
    def _wetness(self) -> float:
        """From 0 without any rivers, to 1 once the largest hold water. Channels fade in with it."""
        return min(self.layout.shape.rivers.half_width * self.layout.cell / banks.NARROWEST, 1.0)

    def grid_level(self, voxel: float) -> int:
        """Return the coarsest level of the land's grids that is fine enough for voxels of this size."""
        is_plain = self.layout.rise < PLAIN_RISE * self.layout.cell and not self.settings.canyon_depth
        widest_cell = (PLAIN_LEVEL_PER_VOXEL if is_plain else LEVEL_PER_VOXEL) * voxel
        level = FINEST
        while level and self.layout.cell / 2 ** (level - 1) <= widest_cell:
            level -= 1
        return level

    def read(self, x: np.ndarray, y: np.ndarray, voxel: float) -> Reading:
        """Return the land at the points (x[i], y[i]), perhaps without what a `voxel` cannot show."""
        return read_land(self.layout.shape, self.frame, self.grid_level(voxel), x, y)

    def may_be_wet(self, x: np.ndarray, y: np.ndarray, voxel: float, least_half_width: float) -> bool:
        """Return whether so wide a channel may reach any of some points, without reading them."""
        square = west, south, east, north = x.min(), y.min(), x.max(), y.max()
        level = self.grid_level(voxel)
        is_small = max(east - west, north - south) < TILE / 2**level * self.layout.cell
        return (
            not is_small or widest_channel(self.layout.shape, self.frame, level, square) >= least_half_width
        )

    def water_level(self, floors: np.ndarray) -> np.ndarray:
        """Return the water's level in metres, for the heights of valleys' floors in the land's own units."""
        levels = floors * f32(self.layout.rise) - f32(banks.FREEBOARD)
        if self.settings.canyon_depth:
            levels += plateau.river_levels(self.settings.canyon_depth, floors)
        return levels

    def relief(self, x: np.ndarray, y: np.ndarray, voxel: float, *, is_smoothed: bool = False) -> Relief:
        """Return the relief at the points (x[i], y[i]), perhaps without what a `voxel` cannot show.

        If it `is_smoothed`, it reads the grid for a `SMOOTH_VOXEL`, or the first that has all streams.
        """
        shape, cell, _ = self.layout
        level = self.grid_level(voxel)
        if is_smoothed:
            level = min(level, max(self.grid_level(SMOOTH_VOXEL), ALL_CHANNELS_FROM))
        land = read_land(shape, self.frame, level, x, y)
        points = Points(self.settings.seed, x, y)
        relief = self._bedrock(points, land, voxel)
        if voxel <= self._talus_voxel and len(cones := self._cones_near(x, y)):
            talus.add(cones, points, ramp(*TALUS_ROOM, land.aside), relief)
        if self.settings.dune_height or self.settings.sinkhole_depth:
            self._add_away_from_water(points, land, relief)
        if self._wetness and land.influence.any():
            land.influence[:] *= self._wetness
            levels = self.water_level(land.level)
            metre_upstream = self.water_level(land.level + land.gradient * f32(1 / cell))
            banks.carve(cell, voxel, points, land, (levels, metre_upstream - levels), relief)
        return relief

    def _bedrock(self, points: Points, land: Reading, voxel: float) -> Relief:
        """Return the relief of the slopes and the cliffs, without anything loose and without channels."""
        settings, (_, cell, rise) = self.settings, self.layout
        relief = Relief.level(len(points.x))
        slopes.add(rise, cell, voxel, points, land, relief)
        if settings.canyon_depth:
            plateau.add(settings.canyon_depth, points, land, relief)
        if settings.cliff_height and coast.may_reach(settings.cliff_height, points, relief):
            coast.add(settings.cliff_height, rise / cell, points, land, relief)
        if settings.tower_height:
            towers.add(settings.tower_height, settings.tower_spacing, points, land, relief)
        return relief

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
        return np.concatenate([talus.NO_CONES, *(self._cones_in(tile) for tile in tiles)])

    @cached_property
    def _cones_in(self) -> Callable[[tuple[int, int]], np.ndarray]:
        """Gives the cones of one tile, and keeps them."""

        def bedrock_at(x: np.ndarray, y: np.ndarray) -> Relief:
            voxel = self._talus_voxel
            return self._bedrock(Points(self.settings.seed, x, y), self.read(x, y, voxel), voxel)

        return lru_cache(1024)(partial(talus.find_cones, bedrock_at, self.settings.seed, self._talus_spacing))

    def _add_away_from_water(self, points: Points, land: Reading, relief: Relief) -> None:
        """Add generator 1's dunes and sinkholes, which fade out on the floors of valleys with rivers."""
        added = Relief.level(len(points.x))
        add_dunes_and_sinkholes(self.settings, points, added)
        _add_off_floors(tuple(added), self._wetness, land.aside, tuple(relief))


@quick_kernel
def _add_off_floors(added: tuple, wetness: float, asides: np.ndarray, out: tuple) -> None:
    """Add the fields of one relief to another's, less by the share `wetness` on the valleys' floors."""
    for field, more in enumerate(added):
        values = out[field]
        for i in range(len(values)):
            values[i] += more[i] * (ONE - f32(wetness) * smoothstep(0.5, 0.0, asides[i]))


def add_dunes_and_sinkholes(settings: v1.Landform, points: Points, relief: Relief) -> None:
    """Add the landforms that owe nothing to rivers, which are generator 1's."""
    if settings.dune_height:
        dunes.add(settings, points, relief)
    if settings.sinkhole_depth:
        add_sinkholes(float(settings.sinkhole_depth), points, relief)
