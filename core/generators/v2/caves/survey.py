"""Cuts cave systems out of another survey's ground."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ....basics.noise import Axes
from ....shading.geology import Geology
from ...generator import GridSampler, Span, Survey
from ..cliffs import ALL_SAMPLES, Samples, nearest_points, set_signs
from . import walls
from .hollows import Hollows


@dataclass(frozen=True, eq=False)
class SystemSurvey(Survey):
    """A survey of ground that has some of a cave system under it."""

    ground: Survey
    hollows: Hollows
    geology: Geology  # of the walls
    is_rough: bool = False

    @classmethod
    def of(cls, ground: Survey, hollows: Hollows, geology: Geology) -> "SystemSurvey":
        """Return the survey of some ground, with the hollows under the same points."""
        hollows.flare_under(ground.surface)
        return cls(ground.surface, ground.islands, ground, hollows, geology, reach=ground.reach)

    def _over(self, ground: Survey) -> Self:
        return replace(
            self, surface=ground.surface, islands=ground.islands, ground=ground, reach=ground.reach
        )

    def take(self, rows: np.ndarray) -> Self:
        hollows = self.hollows._replace(slots=self.hollows.slots[rows])
        return replace(self._over(self.ground.take(rows)), hollows=hollows)

    def within(self, limit: float) -> Self:
        return self._over(self.ground.within(limit))

    def roughly(self) -> Self:
        return replace(self._over(self.ground.roughly()), is_rough=True)

    def without_islands(self) -> Self:
        return self._over(self.ground.without_islands())

    def sample_points(self, points: Axes, limit: float) -> tuple[np.ndarray, np.ndarray]:
        carved, uncarved = self.ground.sample_points(points, limit)
        rows = np.flatnonzero(self.hollows.slots >= 0).astype(np.int64, copy=False)
        at = Samples(rows, *(axis[rows] for axis in points))
        caves = walls.densities(self.geology, self.hollows, at, self.is_rough, float(limit))
        carved[rows] = np.minimum(carved[rows], caves)
        return carved, uncarved

    def grid_sampler(self, xs: np.ndarray, ys: np.ndarray, limit: float) -> GridSampler:
        return _SystemSampler(self, xs, ys, float(limit))


class _SystemSampler(GridSampler):
    """Samples a `SystemSurvey`'s grid."""

    def __init__(self, survey: SystemSurvey, xs: np.ndarray, ys: np.ndarray, limit: float) -> None:
        self._survey = survey
        self._ground = survey.ground.grid_sampler(xs, ys, limit)
        self._xs, self._ys, self._limit = xs, ys, limit
        low, high = walls.span(survey.hollows, limit)
        # A shaft goes on over the land, where it has nothing to cut.
        high = min(high, max(top for _, top in self._ground.spans))
        self.spans = self._ground.spans + [(low, high)] * (low < high)
        self.dense_spans = self._ground.dense_spans

    @property
    def crossed_span(self) -> Span:
        return self._ground.crossed_span

    def _carve(self, zs: np.ndarray, limit: float, marked: np.ndarray, samples: np.ndarray) -> None:
        """Cut the caves out of the marked samples."""
        survey = self._survey
        layers, at = walls.near_caves(survey.hollows, (self._xs, self._ys, zs), limit, marked)
        caves = walls.densities(survey.geology, survey.hollows, at, survey.is_rough, limit)
        by_point = samples.reshape(-1, len(self._xs) * len(self._ys))
        by_point[layers, at.rows] = np.minimum(by_point[layers, at.rows], caves)

    def signs(self, zs: np.ndarray) -> np.ndarray:
        survey, rock = self._survey, self._ground.signs(zs)
        # Only rock is sampled, so a cave never turns air into rock.
        layers, at = walls.near_caves(survey.hollows, (self._xs, self._ys, zs), 0.0, rock)
        set_signs(at.rows, layers, walls.densities(survey.geology, survey.hollows, at, True, 1.0), rock)
        return rock

    def fill_in(self, zs: np.ndarray, needed: np.ndarray, limit: float, samples: np.ndarray) -> None:
        self._ground.fill_in(zs, needed, limit, samples)
        self._carve(zs, float(limit), needed, samples)

    def carved(self, zs: np.ndarray, *, remember: bool = False) -> np.ndarray:
        samples = self._ground.carved(zs, remember=remember)
        self._carve(zs, self._limit, ALL_SAMPLES, samples)
        return samples

    def uncarved(self, zs: np.ndarray) -> np.ndarray:
        return self._ground.uncarved(zs)

    def vertex_attributes(
        self, corner: tuple[float, float, float], voxel: float, vertices: np.ndarray
    ) -> dict[str, np.ndarray]:
        attributes = self._ground.vertex_attributes(corner, voxel, vertices)
        jointed = attributes.get("jointed", np.zeros(len(vertices), np.float32))
        heights = ((vertices[:, 2] + corner[2]) * voxel).astype(np.float32)
        rows = nearest_points(vertices, len(self._xs))
        walls.mark(self._survey.hollows, rows, heights, (attributes["depth"], attributes["marks"], jointed))
        return attributes | {"jointed": jointed} if self._survey.geology.jointing else attributes
