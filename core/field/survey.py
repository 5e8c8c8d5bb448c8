"""The 2D work for some points or a grid, which is worth keeping."""

from dataclasses import dataclass, replace

import numpy as np

from ..jit import brief
from ..landform import Landform
from ..landforms import canyons
from ..landforms.relief import Points
from ..noise import NOISE3_PEAK
from . import caves
from .land import Land
from .surface import STENCIL, Stencils, Surface, surveyed

LARGEST_WITH_CAVES = 11.0  # m: voxels past this show neither mouths nor crags
MOUTH_DEPTH = 14.0  # m under the surface at which a mouth begins to close
LEAST_MOUTH = 0.8  # voxels of radius, so that none slips between the samples

Span = tuple[float, float]  # a range of heights


def _samples_per_stencil(xs: np.ndarray, ys: np.ndarray) -> int:
    """Or 0, unless the grid is spaced so that sharing heights rounds nothing."""
    steps = set((xs[1:] - xs[:-1]).tolist() + (ys[1:] - ys[:-1]).tolist())
    return next((count for count in (1, 2, 4, 8) if steps == {STENCIL / count}), 0)


@brief
def _taken(parts: tuple, rows: np.ndarray) -> np.ndarray:
    out = np.empty((len(parts), len(rows)), np.float32)
    for part, values in enumerate(parts):
        for i, row in enumerate(rows):
            out[part, i] = values[row]
    return out


@dataclass(frozen=True, eq=False)
class Survey:
    surface: Surface
    caves: caves.Storeys
    islands: tuple[Surface, ...]  # their tops and their undersides, or nothing
    reach: float = np.inf  # m up to which it knows of all caves

    @classmethod
    def _of(cls, land: Land, stencils: Stencils, *, mouths_only: bool = False) -> "Survey":
        form, (x, y) = land.form, stencils[:2]
        ground, *islands = (
            surveyed(relief, stencils, form.overhang) for relief in (land.relief(x, y), *land.islands(x, y))
        )
        storeys = caves.survey_caves(form, ground, stencils, mouths_only)
        if form.arch_height:
            fins = canyons.fins(form, Points(form.seed, x[stencils.centres], y[stencils.centres]))
            storeys = storeys.with_window(fins.aside, ground.height - fins.wall + 1, fins.window)
        return cls(ground, storeys, tuple(islands))

    @classmethod
    def of_points(cls, land: Land, x: np.ndarray, y: np.ndarray) -> "Survey":
        return cls._of(land, Stencils.of_points(x, y))

    @classmethod
    def of_grid(cls, land: Land, xs: np.ndarray, ys: np.ndarray) -> "Survey":
        if per_stencil := _samples_per_stencil(xs, ys):
            return cls._of(land, Stencils.of_grid(xs, ys, per_stencil, STENCIL))
        return cls.of_points(land, *(values.ravel() for values in np.meshgrid(xs, ys)))

    @classmethod
    def from_afar(cls, land: Land, xs: np.ndarray, ys: np.ndarray, voxel: float) -> "Survey":
        """The ground as a coarse grid sees it: even between samples, and of its caves only the mouths.

        Its density is no bound on the distance, as bends too small for the grid would only add noise.
        """
        form = land.form._replace(cave_depth=MOUTH_DEPTH, dripstone=0.0)
        if voxel > LARGEST_WITH_CAVES:
            form = form._replace(overhang=0.0, cave_radius=0.0)
        survey = cls._of(replace(land, form=form), Stencils.of_grid(xs, ys, 1, voxel, 1), mouths_only=True)
        for side in (survey.surface, *survey.islands):
            side.spread[:] = side.bulge[:] = side.hollow[:] = 0
        if form.cave_radius or form.arch_height:
            np.maximum(survey.caves.radius, LEAST_MOUTH * voxel, out=survey.caves.radius)
        return survey

    def take(self, rows: np.ndarray) -> "Survey":
        rows = rows.astype(np.int64, copy=False)  # another type would compile the kernel again
        sides = (self.surface, *self.islands)
        ground, *islands = (Surface(*_taken(tuple(side), rows)) for side in sides)
        flat = np.arange(len(self.caves.aside))[:, None] * self.caves.aside.shape[1] + rows
        storeys = _taken(tuple(values.reshape(-1) for values in self.caves), flat.reshape(-1))
        return Survey(
            ground, caves.Storeys(*storeys.reshape(len(storeys), *flat.shape)), tuple(islands), self.reach
        )

    def within(self, form: Landform, limit: float) -> "Survey":
        """For a grid: without the caves that come no nearer than `limit`, which are most of its memory."""
        storeys = caves.Storeys(*caves.level_storeys(form, self.caves, float(limit)))
        return Survey(self.surface, storeys, self.islands, limit)

    @property
    def surface_span(self) -> Span:
        """The heights between which the open surface lies, on islands too."""
        crags = self.surface.crag * np.float32(NOISE3_PEAK)
        tops = [self.surface.height + crags, *(top.height for top in self.islands[:1])]
        return float((self.surface.height - crags).min()), float(np.max(tops))
