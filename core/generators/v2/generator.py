"""Generator 2 as the rest of Karst sees it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import islice
from weakref import ref

import numpy as np

from ...basics.arrays import grid_points, has_any
from ...shading.geology import Geology
from ..generator import Bounds, Cave, Cover, FarLand, FinishedGround, Landmark, ReliefAt, Survey, WeakCover
from ..noises import Points
from ..relief import Relief
from ..surface import Stencils, Surface
from ..v1 import canyons
from ..v1 import settings as v1
from ..v1.generator import Generator1
from ..v1.landforms import MOST_CRAGS
from ..v1.survey import CaveSurvey
from . import banks, cliffs, courses, far_crags, islands
from .caves import site, walls
from .caves.hollows import FLARE, Hollows, hollows_under
from .caves.survey import SystemSurvey
from .caves.systems import Systems, Table
from .fin_sites import FinSites
from .land import DrainedLand, add_dunes_and_sinkholes
from .layout import CLIFF_RISE, HILL_RISE, lay_out
from .settings import Landform
from .survey import RockSurvey

LARGEST_JOINTED_VOXEL = 6.0  # m: larger ones cannot show a block
LARGEST_VOXEL_WITH_MOUTHS = 5.0  # m
FIN_VOXEL, WINDOW_VOXEL = 1.0, 0.4  # heights of an arch: the largest voxels that show a fin, and its window


@lru_cache(maxsize=16)
def _drained_land(settings: v1.Landform, river_width: float) -> DrainedLand | None:
    layout = lay_out(settings, river_width)
    return layout and DrainedLand(settings, layout)


_fin_sites = lru_cache(maxsize=16)(FinSites)


@dataclass(frozen=True)
class Generator2(Generator1):
    """Land that rivers drain, with cave systems. Its crags, arches, sinkholes and dunes are generator 1's."""

    landform: Landform
    voxel: float = 0.0  # m: it may leave out what is finer
    is_smoothed: bool = False
    covers: tuple[WeakCover, ...] = field(default=(), repr=False)  # that its caves lie under

    @classmethod
    def from_landform(cls, landform: Landform) -> "Generator2":
        """Return the generator for some settings."""
        shared = v1.Landform(*(getattr(landform, name) for name in v1.Landform._fields))
        return cls(shared.with_stable_slopes()._replace(cave_radius=0.0), landform)

    @cached_property
    def _land(self) -> DrainedLand | None:
        return _drained_land(self.settings, self.landform.river_width)

    @cached_property
    def bounds(self) -> Bounds:
        bounds = Generator1(self.settings).bounds
        more = (HILL_RISE - 2) * self.settings.hill_height + CLIFF_RISE * self.settings.cliff_height
        ledge_height = cliffs.HIGHEST_LEDGE if self.geology else 0.0
        cave_depth = self.landform.cave_depth if self.landform.cave_radius else 0.0
        return bounds._replace(rise=bounds.rise + more, ledge_height=ledge_height, cave_depth=cave_depth)

    def under(self, covers: tuple[Cover, ...]) -> "Generator2":
        return replace(self, covers=tuple(map(ref, covers))) if covers and self.landform.cave_radius else self

    @cached_property
    def _systems(self) -> Systems | None:
        """Its caves, or None if it has none or they are too far off to show."""
        if not self.landform.cave_radius or self.voxel > LARGEST_VOXEL_WITH_MOUTHS:
            return None
        return Systems(
            self.landform, self.from_landform(self.landform).seen_from_afar(site.SPACING), self.covers
        )

    def _hollows(self, x: np.ndarray, y: np.ndarray, table: Table = "pieces") -> Hollows | None:
        if not self._systems:
            return None
        return hollows_under(self.seed, self._systems.pieces_under(x, y, table), x, y)

    def caves(self, ground: FinishedGround, middle: np.ndarray, reach: float) -> list[Cave]:
        if not self._systems:
            return []
        return [system.cave for system in self._systems.in_rectangle(middle - reach, middle + reach)]

    def cave_water(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        if not (hollows := self._hollows(x, y, "bare_pieces")) or np.isnan(hollows.table["water"]).all():
            return None
        levels = np.where(hollows.slots < 0, np.nan, hollows.table["water"][hollows.slots])
        return levels, levels - hollows.table["floor"][hollows.slots]

    @cached_property
    def geology(self) -> Geology | None:
        """How its rock breaks, or None if that is smooth or too far off to show."""
        return self.landform.geology if self.voxel <= LARGEST_JOINTED_VOXEL else None

    def _measure(self, relief: Relief, stencils: Stencils, overhang: float) -> Surface:
        surface = super()._measure(relief, stencils, overhang)
        if self.geology:
            cliffs.mark_jointed(self.geology, relief, stencils, surface)
        return surface

    def survey(self, relief_at: ReliefAt, stencils: Stencils, far_voxel: float = 0.0) -> Survey:
        survey = super().survey(relief_at, stencils, far_voxel)
        assert isinstance(survey, CaveSurvey)
        if self.geology and any(has_any(side.jointed) for side in (survey.surface, *survey.islands)):
            survey = RockSurvey(survey.surface, survey.islands, survey.caves, survey.settings, self.geology)
        if not self._systems or far_voxel > LARGEST_VOXEL_WITH_MOUTHS:
            return survey
        x, y = stencils.x[stencils.centres], stencils.y[stencils.centres]
        hollows = self._hollows(x, y, "open_pieces" if far_voxel else "pieces")
        return SystemSurvey.of(survey, hollows, self._wall_geology) if hollows else survey

    @cached_property
    def _wall_geology(self) -> Geology:
        return walls.geology_of_walls(self.landform)

    def far_land(self, relief_at: ReliefAt, xs: np.ndarray, ys: np.ndarray, far_voxel: float) -> FarLand:
        land = super().far_land(relief_at, xs, ys, far_voxel)
        if land.is_plain and self.settings.island_size:
            at_voxels = (
                np.arange(axis[1] - far_voxel, axis[-2] + 1.5 * far_voxel, far_voxel) for axis in (xs, ys)
            )
            land = land._replace(
                has_islands=islands.lie_over(self.settings, Points(self.seed, *grid_points(*at_voxels)))
            )
        if not (land.is_plain and self._systems) or far_voxel > LARGEST_VOXEL_WITH_MOUTHS:
            return land
        hollows = self._hollows_to_show(*grid_points(xs, ys))
        is_cut = hollows and walls.are_near(hollows, land.heights.ravel(), float(far_voxel + FLARE)).any()
        return land._replace(is_plain=False) if is_cut else land

    def _hollows_to_show(self, x: np.ndarray, y: np.ndarray) -> Hollows | None:
        """Return those caves under some points that can show in the open ground."""
        return self._hollows(x, y, "open_pieces" if self.voxel else "bare_pieces")

    def _far_tops(self, relief: Relief, stencils: Stencils, overhang: float, axes: tuple) -> tuple:
        heights, marks, air = far_crags.topmost(self.seed, relief, (stencils.x, stencils.y), float(overhang))
        if self.geology:
            cliffs.far_heights(self.geology, relief, axes, heights)
        return heights, marks, air

    def open_heights(
        self, relief_at: ReliefAt, x: np.ndarray, y: np.ndarray, least_step: float
    ) -> tuple[np.ndarray, np.ndarray]:
        if self.settings.island_size:
            return super().open_heights(relief_at, x, y, least_step)
        relief = relief_at(x, y)
        heights, is_on_rock = super().open_heights(lambda _x, _y: relief, x, y, least_step)
        if hollows := self._hollows_to_show(x, y):
            is_on_rock &= ~walls.are_near(hollows, heights, float(FLARE))
        if not self.geology:
            return heights, is_on_rock
        is_jointed = relief.cliff > cliffs.BARE[0]
        return np.where(is_jointed, self.bounds.top_over(relief), heights), is_on_rock & ~is_jointed

    def seen_from_afar(self, voxel: float) -> "Generator2":
        has_detail = self._land or self.geology or self.landform.cave_radius
        return _seen_from_afar(self, float(voxel)) if has_detail and voxel != self.voxel else self

    def smoothed(self) -> "Generator2":
        return self._smoothed

    @cached_property
    def _smoothed(self) -> "Generator2":
        return replace(self, is_smoothed=True)

    def relief(self, x: np.ndarray, y: np.ndarray) -> Relief:
        if self._land:
            relief = self._land.relief(x, y, self.voxel, is_smoothed=self.is_smoothed)
        else:
            relief = Relief.level(len(x))
            add_dunes_and_sinkholes(self.settings, Points(self.seed, x, y), relief)
        if self._fin_sites.may_reach(x, y):
            canyons.add_fins(self.fins(x, y), relief)
            np.minimum(relief.cliff, np.float32(MOST_CRAGS), out=relief.cliff)
        return relief

    @cached_property
    def _fin_sites(self) -> FinSites:
        return _fin_sites(self.seed, self.settings.arch_height, self._land)

    def may_have_fin(self, centres: Points) -> np.ndarray:
        return self._fin_sites.have_fins(centres.x, centres.y)

    def _may_show_rock_in_air(self, stencils: Stencils, far_voxel: float) -> bool:
        # `far_land` has a quicker test for islands.
        is_fine_enough = far_voxel <= WINDOW_VOXEL * self.settings.arch_height
        return is_fine_enough and self._fin_sites.may_reach(stencils.x, stencils.y)

    def islands(self, x: np.ndarray, y: np.ndarray) -> tuple[Relief, ...]:
        if not self.settings.island_size:
            return ()
        return islands.make_reliefs(self.settings, Points(self.seed, x, y))

    @property
    def has_water(self) -> bool:
        return bool(self._land and self.landform.river_width > 2 * banks.NARROWEST)

    def streams(
        self, corner: tuple[float, float], width: float, half_widths: tuple[float, float]
    ) -> np.ndarray:
        least, most = max(half_widths[0], banks.NARROWEST), half_widths[1]
        if not self._land or least >= min(most, self.landform.river_width / 2):
            return super().streams(corner, width, half_widths)
        return courses.stretches_in(
            self._land, self._land.grid_level(self.voxel), corner, width, (least, most)
        )

    def water_levels(self, x: np.ndarray, y: np.ndarray, least_half_width: float = 0.0) -> np.ndarray | None:
        if not (self._land and self.has_water and len(x)):
            return None
        return self._land.water_levels(x, y, self.voxel, max(least_half_width, banks.NARROWEST))

    def rivers(self, low: np.ndarray, high: np.ndarray) -> list[np.ndarray]:
        return courses.river_lines(self._land, low, high) if self._land and self.has_water else []

    def landmarks(self, ground: FinishedGround) -> Iterator[list[Landmark]]:
        # The origin's own valley is the best sight, unless islands hang over it or arches stand on a plain.
        has_sight = self.settings.island_size or (self.settings.arch_height and not self._land)
        return islice(super().landmarks(ground), 1 if has_sight else 0)

    def settings_without(self, *, islands: bool = False, caves: bool = False) -> Landform:
        landform = self.landform._replace(island_size=0.0) if islands else self.landform
        return landform._replace(cave_radius=0.0) if caves else landform


@lru_cache(maxsize=64)
def _seen_from_afar(generator: Generator2, voxel: float) -> Generator2:
    settings = generator.settings
    if voxel > FIN_VOXEL * settings.arch_height:  # they would not show, and placing them takes finer grids
        settings = settings._replace(arch_height=0.0)
    if voxel > settings.sinkhole_depth:
        settings = settings._replace(sinkhole_depth=0.0)
    return replace(generator, settings=settings, voxel=voxel)
