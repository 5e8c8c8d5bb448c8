"""Generator 1 as the rest of Karst sees it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...basics.noise import NOISE3_PEAK
from ..generator import Bounds, Cave, FarLand, FinishedGround, Generator, Landmark, ReliefAt, Survey
from ..noises import Points
from ..relief import Relief
from ..surface import Stencils, Surface
from . import canyons, caves, crags, islands, landforms, landmarks, tops
from .settings import Landform
from .survey import CaveSurvey

LARGEST_VOXEL_WITH_CAVES = 11.0  # m: larger voxels show neither mouths nor crags
MOUTH_DEPTH = 14.0  # m under the surface at which a mouth begins to close, from afar
FAR_SEARCH_STEP = 3.0  # m, the least step of the search for the topmost ground from afar
LEAST_MOUTH_RADIUS = 0.8  # voxels, so that no mouth slips between the samples


@dataclass(frozen=True)
class Generator1(Generator):
    """The first generator: summed landforms, with crags, storeys of caves, arches and floating islands."""

    settings: Landform  # as `Landform.with_stable_slopes` leaves them

    @property
    def seed(self) -> int:
        return self.settings.seed

    @cached_property
    def bounds(self) -> Bounds:
        settings = self.settings
        return Bounds(
            rise=settings.rise,
            crag_height=settings.overhang * crags.CRAG_GAIN * NOISE3_PEAK,
            cave_depth=settings.cave_depth if settings.cave_radius else 0.0,
            island_size=settings.island_size,
            island_ceiling=islands.ceiling(settings),
        )

    @cached_property
    def _without_dripstones(self) -> Landform:
        return self.settings._replace(dripstone=0.0)

    def relief(self, x: np.ndarray, y: np.ndarray) -> Relief:
        return landforms.summed_relief(self.settings, x, y)

    def surface(self, relief: Relief, stencils: Stencils) -> Surface:
        return crags.measure_surface(relief, stencils, self.settings.overhang)

    def survey(self, relief_at: ReliefAt, stencils: Stencils, far_voxel: float = 0.0) -> Survey:
        if far_voxel:
            return self._survey_from_afar(relief_at, stencils, far_voxel)
        return self._survey(relief_at, stencils, self.settings, mouths_only=False)

    def _survey(
        self,
        relief_at: ReliefAt,
        stencils: Stencils,
        settings: Landform,
        *,
        mouths_only: bool,
        deepest: float = np.inf,
    ) -> CaveSurvey:
        """Survey the surface, islands and caves by `settings`, which may differ from the generator's own.

        `mouths_only` and `deepest` are as in `survey_caves`.
        """
        x, y = stencils.x, stencils.y
        ground = self._measure(relief_at(x, y), stencils, settings.overhang)
        island_sides = tuple(
            self._measure(relief, stencils, settings.overhang) for relief in self.islands(x, y)
        )
        storeys = caves.survey_caves(settings, ground, stencils, mouths_only, float(deepest))
        if settings.arch_height:
            fins = self.fins(x[stencils.centres], y[stencils.centres])
            window_floor = ground.height - fins.wall + 1  # a metre over the fin's foot
            storeys = storeys.with_window(fins.aside, window_floor, fins.window_radius)
        return CaveSurvey(ground, island_sides, storeys, self.settings)

    def _measure(self, relief: Relief, stencils: Stencils, overhang: float) -> Surface:
        """Return one of a survey's surfaces."""
        return crags.measure_surface(relief, stencils, overhang)

    def _far_tops(self, relief: Relief, stencils: Stencils, overhang: float, axes: tuple) -> tuple:
        """Return `tops.topmost` at the stencils' probes, which are a grid with these axes."""
        return tops.topmost(self.seed, relief, (stencils.x, stencils.y), overhang, FAR_SEARCH_STEP)

    def _survey_from_afar(
        self, relief_at: ReliefAt, stencils: Stencils, voxel: float, deepest: float = np.inf
    ) -> CaveSurvey:
        """Survey the ground as a coarse grid sees it: smooth between samples, and with only cave mouths.

        Its density is no bound on the distance, as bends too small for the grid would only add noise.
        """
        settings = self._settings_from_afar(voxel)
        survey = self._survey(relief_at, stencils, settings, mouths_only=True, deepest=deepest)
        for side in (survey.surface, *survey.islands):
            side.spread[:] = side.bulge[:] = side.hollow[:] = 0
        if settings.cave_radius or settings.arch_height:
            np.maximum(survey.caves.radius, LEAST_MOUTH_RADIUS * voxel, out=survey.caves.radius)
        return survey

    def _settings_from_afar(self, voxel: float) -> Landform:
        return self._smooth_settings if voxel > LARGEST_VOXEL_WITH_CAVES else self._shallow_settings

    @cached_property
    def _shallow_settings(self) -> Landform:
        return self.settings._replace(cave_depth=MOUTH_DEPTH, dripstone=0.0)

    @cached_property
    def _smooth_settings(self) -> Landform:
        return self._shallow_settings._replace(overhang=0.0, cave_radius=0.0)

    def far_land(self, relief_at: ReliefAt, xs: np.ndarray, ys: np.ndarray, far_voxel: float) -> FarLand:
        settings = self._settings_from_afar(far_voxel)
        spacing = float(xs[1] - xs[0])
        stencils = Stencils.of_grid(xs[1:-1], ys[1:-1], 1, spacing, reach=1)  # whose probes are the grid
        relief = relief_at(stencils.x, stencils.y)
        heights, marks, air = self._far_tops(relief, stencils, settings.overhang, (xs, ys))
        heights, marks = heights.reshape(len(ys), len(xs)), marks.reshape(3, len(ys), len(xs))
        has_overhang = air > max(far_voxel, FAR_SEARCH_STEP)
        may_have_more = settings.cave_radius and (settings.cliff_height or relief.flank.any())
        if has_overhang or not (may_have_more or self._may_show_rock_in_air(stencils, far_voxel)):
            return FarLand(heights, marks, is_plain=not has_overhang)
        at_voxels = stencils.thinned(len(xs) - 2, round(far_voxel / spacing))
        deepest = (relief.bulk - heights.ravel()).max(initial=0) + far_voxel
        survey = self._survey_from_afar(lambda _x, _y: relief, at_voxels, far_voxel, deepest)
        return FarLand(heights, marks, survey.is_plain(far_voxel))

    def _may_show_rock_in_air(self, stencils: Stencils, far_voxel: float) -> bool:
        """Return whether voxels of this size may show an island or an arch at some stencils."""
        return bool(self.settings.arch_height or self.settings.island_size)

    def open_heights(
        self, relief_at: ReliefAt, x: np.ndarray, y: np.ndarray, least_step: float
    ) -> tuple[np.ndarray, np.ndarray]:
        if self.settings.island_size:
            return super().open_heights(relief_at, x, y, least_step)
        relief = relief_at(x, y)
        heights, _, _ = tops.topmost(self.seed, relief, (x, y), self.settings.overhang, least_step)
        densities = np.zeros(len(x), np.float32)
        if self.settings.cave_radius or self.settings.arch_height:
            # Caves need no slopes. They have not moved the ground if they leave its density at 0.
            survey = self._survey(
                lambda _x, _y: relief,
                Stencils.without_probes(x, y),
                self._without_dripstones,
                mouths_only=False,
                deepest=(relief.bulk - heights).max(initial=0),
            )
            caves.carve_points(self.seed, survey.caves, (x, y, heights.astype(np.float64)), 1.0, densities)
        return heights, densities == 0

    def settings_without(self, *, islands: bool = False, caves: bool = False) -> Any:
        settings = self.settings
        if islands:
            settings = settings._replace(island_size=0.0)
        if caves:
            settings = settings._replace(cave_radius=0.0)
        return settings

    def islands(self, x: np.ndarray, y: np.ndarray) -> tuple[Relief, ...]:
        if not self.settings.island_size:
            return ()
        return islands.make_reliefs(self.settings, Points(self.seed, x, y))

    def fins(self, x: np.ndarray, y: np.ndarray) -> canyons.Fins:
        """Return the fins that arches go through, at the points (x[i], y[i])."""
        return canyons.make_fins(self.settings, Points(self.seed, x, y), self.may_have_fin)

    def may_have_fin(self, centres: Points) -> np.ndarray:
        """Return whether a fin may stand at each of some points."""
        return canyons.may_have_fin(self.settings, centres)

    def is_bridge(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        if not self.settings.arch_height:
            return super().is_bridge(x, y)
        return self.fins(x, y).wall > 0

    def caves(self, ground: FinishedGround, middle: np.ndarray, reach: float) -> list[Cave]:
        if not self.settings.cave_radius:
            return []
        return list(map(landmarks.cave_behind, landmarks.cave_entrances(ground, reach, middle.tolist())))

    def landmarks(self, ground: FinishedGround) -> Iterator[list[Landmark]]:
        return landmarks.near_the_origin(self.settings, ground, self.fins, self.islands)
