"""Generator 2's survey: generator 1's samples, which are worked out again where the rock is jointed."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...basics.noise import Axes
from ...shading.geology import Geology
from ..generator import GridSampler
from ..surface import Surface
from ..v1 import caves
from ..v1.survey import CaveSampler, CaveSurvey
from . import cliffs
from .cliffs import Samples


@dataclass(frozen=True, eq=False)
class RockSurvey(CaveSurvey):
    """A survey of ground that has some jointed rock."""

    geology: Geology
    is_rough: bool = False  # its densities are `cliffs.rough_distances`

    def roughly(self) -> Self:
        return replace(self, is_rough=True)

    def distances(self, side: Surface, at: Samples, limit: float) -> np.ndarray:
        """Return the densities of some samples over the jointed points of one of its surfaces."""
        up = -1.0 if self.islands and side is self.islands[1] else 1.0  # undersides are upside down
        sample = cliffs.rough_distances if self.is_rough else cliffs.distances
        return sample(self.geology, side, at, up, float(limit))

    def side_at_points(self, side: Surface, points: Axes, limit: float) -> np.ndarray:
        values = super().side_at_points(side, points, limit)
        if len(rows := np.flatnonzero(side.jointed).astype(np.int64, copy=False)):
            at = Samples(rows, *(axis[rows] for axis in points))
            values[rows] = self.distances(side, at, limit)
        return values

    def grid_sampler(self, xs: np.ndarray, ys: np.ndarray, limit: float) -> GridSampler:
        return _RockSampler(self, xs, ys, limit)


class _RockSampler(CaveSampler):
    """Samples a `RockSurvey`'s grid."""

    _survey: RockSurvey

    def _side_on_grid(self, side: Surface, zs: np.ndarray, limit: float, band: tuple) -> np.ndarray:
        values = super()._side_on_grid(side, zs, limit, band)
        layers, at = cliffs.near_surface(side, (self._xs, self._ys, zs), limit, cliffs.ALL_SAMPLES)
        distances = self._survey.distances(side, at, limit)
        values.reshape(-1, len(self._xs) * len(self._ys))[layers, at.rows] = distances
        return values

    def _near_surface(self, zs: np.ndarray, limit: float, marked: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the layers, the points and the densities of the marked samples near jointed rock."""
        survey = self._survey
        reach = limit + caves.ROUNDING_REACH * self._has_caves
        layers, at = cliffs.near_surface(survey.surface, (self._xs, self._ys, zs), reach, marked)
        values = survey.distances(survey.surface, at, reach)
        if self._has_caves:
            caves.carve_points(self._seed, survey.caves_at(at.rows), at[1:], limit, values)
        return layers, at.rows, values

    def signs(self, zs: np.ndarray) -> np.ndarray:
        rock = super().signs(zs)
        survey = self._survey
        cliffs.mend_signs(survey.geology, survey.surface, (self._xs, self._ys, zs), self._open_span, rock)
        if self._has_caves:
            near_caves = caves.samples_near(survey.caves, zs, len(self._xs))
            layers, rows, values = self._near_surface(zs, 1e-3, near_caves)
            cliffs.set_signs(rows, layers, values, rock)
        return rock

    def fill_in(self, zs: np.ndarray, needed: np.ndarray, limit: float, samples: np.ndarray) -> None:
        super().fill_in(zs, needed, limit, samples)
        layers, rows, values = self._near_surface(zs, limit, needed)
        samples.reshape(-1, len(self._xs) * len(self._ys))[layers, rows] = values

    def vertex_attributes(
        self, corner: tuple[float, float, float], voxel: float, vertices: np.ndarray
    ) -> dict[str, np.ndarray]:
        attributes = super().vertex_attributes(corner, voxel, vertices)
        survey, width = self._survey, len(self._xs)
        grid = tuple(map(float, corner)), float(voxel), width
        jointed = cliffs.mark_vertices(
            survey.geology, survey.surface, grid, 1.0, vertices, attributes["depth"]
        )
        if self._island_span:
            rows = cliffs.nearest_points(vertices, width)
            heights = (vertices[:, 2] + corner[2]) * voxel
            on_island = (
                heights > survey.surface.height[rows] + survey.surface.crag[rows] + cliffs.HIGHEST_LEDGE
            )
            jointed[on_island] = np.maximum(*(side.jointed[rows[on_island]] for side in survey.islands))
            if not survey.is_rough:  # far islands have no niches to light
                depths = attributes["depth"][on_island]
                cliffs.mark_vertices(
                    survey.geology, survey.islands[1], grid, -1.0, vertices[on_island], depths
                )
                attributes["depth"][on_island] = depths
        return attributes | {"jointed": jointed}
