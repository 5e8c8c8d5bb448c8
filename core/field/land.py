"""The open ground as heights: the generator's relief, the heightmaps on it, and what has been eroded."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..basics.jit import quick_kernel
from ..generators.generator import Generator, Survey
from ..generators.relief import Relief
from ..generators.surface import STENCIL, Stencils, Surface
from ..layers.erosion_patch import ErosionPatch
from ..layers.heightmap import NO_MAPS, MapLayer, Maps


@dataclass(frozen=True)
class Land:
    """The open ground, which has one height at each (x, y)."""

    generator: Generator
    erosions: tuple[ErosionPatch, ...] = ()
    maps: Maps = NO_MAPS

    @cached_property
    def whole_maps(self) -> tuple[MapLayer, ...]:
        """The heightmaps that reach everywhere, unlike stamps."""
        return tuple(layer for layer in self.maps if layer.is_whole)

    @property
    def foundation(self) -> tuple:
        """The parts of it that reach everywhere. Two lands that share these differ only within boxes."""
        return self.generator, self.whole_maps

    @cached_property
    def rise(self) -> float:
        """About how far it rises from its lowest to its highest, in metres."""
        return self.generator.bounds.rise + max((layer.rise for layer in self.maps), default=0.0)

    def relief(self, x: np.ndarray, y: np.ndarray) -> Relief:
        """Return the relief at the points (x[i], y[i]), before overhangs, caves and sculpting."""
        relief = self.generator.relief(x, y)
        for layer in self.maps.near(x, y):
            layer.apply(x, y, relief)
        for erosion in self.erosions:
            erosion.add(x, y, relief)
        return relief

    def surface_at(self, x: np.ndarray, y: np.ndarray) -> Surface:
        """Return the surface at the points (x[i], y[i]), for half the cost of a survey.

        Only its height, slope and marks are valid.
        """
        stencils = Stencils.of_points(x, y, reach=1)
        return self.generator.surface(self.relief(stencils.x, stencils.y), stencils)

    def survey_points(self, x: np.ndarray, y: np.ndarray) -> Survey:
        """Survey the points (x[i], y[i])."""
        return self.generator.survey(self.relief, Stencils.of_points(x, y))

    def survey_grid(self, xs: np.ndarray, ys: np.ndarray, far_voxel: float = 0.0) -> Survey:
        """Survey a grid, with x fastest. With a `far_voxel`, slopes are taken over one such voxel."""
        if far_voxel:
            stencils = Stencils.of_grid(xs, ys, 1, far_voxel, reach=1)
            return self.generator.survey(self.relief, stencils, far_voxel)
        if per_stencil := _samples_per_stencil(
            np.ascontiguousarray(xs, float), np.ascontiguousarray(ys, float)
        ):
            return self.generator.survey(self.relief, Stencils.of_grid(xs, ys, per_stencil, STENCIL))
        return self.survey_points(*(values.ravel() for values in np.meshgrid(xs, ys)))


@quick_kernel
def _samples_per_stencil(xs: np.ndarray, ys: np.ndarray) -> int:
    """Return how many of a grid's steps make exactly one stencil, or 0 if no whole number does."""
    for count in (1, 2, 4, 8):
        fits = len(xs) > 1 or len(ys) > 1
        for axis in (xs, ys):
            for i in range(1, len(axis)):
                fits &= axis[i] - axis[i - 1] == STENCIL / count
        if fits:
            return count
    return 0
