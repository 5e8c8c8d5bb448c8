"""Generator 2 as the rest of Karst sees it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import islice

import numpy as np

from ...shading.geology import Geology
from ..generator import Bounds, FinishedGround, Landmark, ReliefAt
from ..noises import Points
from ..relief import Relief
from ..surface import Stencils, Surface
from ..v1 import canyons
from ..v1 import settings as v1
from ..v1.generator import Generator1
from ..v1.landforms import MOST_CRAGS
from ..v1.survey import CaveSurvey
from . import banks, cliffs, courses, islands
from .land import DrainedLand, add_dunes_and_sinkholes
from .layout import CLIFF_RISE, HILL_RISE, lay_out
from .plateau import PLATEAU
from .settings import Landform
from .survey import RockSurvey

LARGEST_JOINTED_VOXEL = 6.0  # m: larger ones cannot show a block
FIN_VOXEL = 60.0  # m: the coarseness at which the land decides where fins stand, for all levels of detail


@lru_cache(maxsize=16)
def _drained_land(settings: v1.Landform, river_width: float) -> DrainedLand | None:
    layout = lay_out(settings, river_width)
    return layout and DrainedLand(settings, layout)


@dataclass(frozen=True)
class Generator2(Generator1):
    """Land that rivers drain. Its crags, caves, arches, sinkholes and dunes are those of generator 1."""

    landform: Landform
    voxel: float = 0.0  # m: it may leave out what is finer
    is_smoothed: bool = False

    @classmethod
    def from_landform(cls, landform: Landform) -> "Generator2":
        """Return the generator for some settings."""
        shared = v1.Landform(*(getattr(landform, name) for name in v1.Landform._fields))
        return cls(shared.with_stable_slopes(), landform)

    @cached_property
    def _land(self) -> DrainedLand | None:
        return _drained_land(self.settings, self.landform.river_width)

    @cached_property
    def bounds(self) -> Bounds:
        bounds = Generator1(self.settings).bounds
        more = (HILL_RISE - 2) * self.settings.hill_height + CLIFF_RISE * self.settings.cliff_height
        ledge_height = cliffs.HIGHEST_LEDGE if self.geology else 0.0
        return bounds._replace(rise=bounds.rise + more, ledge_height=ledge_height)

    @cached_property
    def geology(self) -> Geology | None:
        """How its rock breaks, or None if that is smooth or too far off to show."""
        return self.landform.geology if self.voxel <= LARGEST_JOINTED_VOXEL else None

    def _measure(self, relief: Relief, stencils: Stencils, overhang: float) -> Surface:
        surface = super()._measure(relief, stencils, overhang)
        if self.geology:
            cliffs.mark_jointed(self.geology, relief, stencils, surface)
        return surface

    def survey(self, relief_at: ReliefAt, stencils: Stencils, far_voxel: float = 0.0) -> CaveSurvey:
        survey = super().survey(relief_at, stencils, far_voxel)
        if not (self.geology and any(side.jointed.any() for side in (survey.surface, *survey.islands))):
            return survey
        return RockSurvey(survey.surface, survey.islands, survey.caves, survey.settings, self.geology)

    def _far_tops(self, relief: Relief, stencils: Stencils, overhang: float, axes: tuple) -> tuple:
        heights, marks, air = super()._far_tops(relief, stencils, overhang, axes)
        if self.geology:
            cliffs.far_heights(self.geology, relief, axes, heights)
        return heights, marks, air

    def open_heights(
        self, relief_at: ReliefAt, x: np.ndarray, y: np.ndarray, least_step: float
    ) -> tuple[np.ndarray, np.ndarray]:
        if not self.geology or self.settings.island_size:
            return super().open_heights(relief_at, x, y, least_step)
        relief = relief_at(x, y)
        heights, is_on_rock = super().open_heights(lambda _x, _y: relief, x, y, least_step)
        is_jointed = relief.cliff > cliffs.BARE[0]
        crags = relief.cliff * np.float32(self.bounds.crag_height)
        above_blocks = relief.height + crags + np.float32(self.bounds.ledge_height)
        return np.where(is_jointed, above_blocks, heights), is_on_rock & ~is_jointed

    def seen_from_afar(self, voxel: float) -> "Generator2":
        return (
            _seen_from_afar(self, float(voxel))
            if (self._land or self.geology) and voxel != self.voxel
            else self
        )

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
        if self.settings.arch_height:
            canyons.add_fins(self.fins(x, y), relief)
        np.minimum(relief.cliff, np.float32(MOST_CRAGS), out=relief.cliff)
        return relief

    def may_have_fin(self, centres: Points) -> np.ndarray:
        is_clear_of_origin = centres.x**2 + centres.y**2 > (3 * self.settings.arch_height) ** 2
        if not self._land:
            return is_clear_of_origin
        land = self._land.read(centres.x, centres.y, FIN_VOXEL)
        # On the plateau, near its rim, or on gentle ground lower down.
        is_level = (land.height > 1.2 * PLATEAU) | (land.slope < 0.35)
        return (
            is_clear_of_origin
            & is_level
            & (land.height < 1.6 * PLATEAU)
            & (land.aside * self._land.layout.cell > 2.2 * self.settings.arch_height)
        )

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
        least = max(least_half_width, banks.NARROWEST)
        if not (self._land and self.has_water and len(x) and self._land.may_be_wet(x, y, self.voxel, least)):
            return None
        land = self._land.read(x, y, self.voxel)
        is_wide = land.widest * self._land.layout.cell >= least
        is_wet = is_wide & (land.influence > banks.WET_INFLUENCE)
        return np.where(is_wet, self._land.water_level(land.level), np.nan) if is_wet.any() else None

    def rivers(self, low: np.ndarray, high: np.ndarray) -> list[np.ndarray]:
        return courses.river_lines(self._land, low, high) if self._land and self.has_water else []

    def landmarks(self, ground: FinishedGround) -> Iterator[list[Landmark]]:
        # The origin's own valley is the best sight, unless islands hang over it or arches stand on a plain.
        has_sight = self.settings.island_size or (self.settings.arch_height and not self._land)
        return islice(super().landmarks(ground), 1 if has_sight else 0)

    def settings_without(self, *, islands: bool = False, caves: bool = False) -> Landform:
        bare = super().settings_without(islands=islands, caves=caves)
        return self.landform._replace(island_size=bare.island_size, cave_radius=bare.cave_radius)


@lru_cache(maxsize=64)
def _seen_from_afar(generator: Generator2, voxel: float) -> Generator2:
    settings = generator.settings
    if voxel > 2 * settings.arch_height:  # they would not show, and placing them takes finer grids
        settings = settings._replace(arch_height=0.0)
    if voxel > settings.sinkhole_depth:
        settings = settings._replace(sinkhole_depth=0.0)
    return replace(generator, settings=settings, voxel=voxel)
