"""The open ground as heights: the generator's relief, the heightmaps on it, and what has been eroded."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..basics.arrays import grid_points
from ..basics.jit import quick_kernel
from ..generators.generator import Generator, Survey
from ..generators.relief import Relief
from ..generators.surface import STENCIL, Stencils, Surface
from ..layers.erosion_patch import ErosionPatch
from ..layers.heightmap import NO_MAPS, MapLayer, Maps

MOST_LOWERED = 1.0  # m by which heightmaps may lower the ground that generated water stays on
KEPT_FROM_AFAR = 32  # versions of one land, each for a size of voxel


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

    def seen_from_afar(self, voxel: float) -> "Land":
        """Return the same land, perhaps without the relief that voxels of this many metres cannot show."""
        if land := self._from_afar.get(voxel):
            return land
        generator = self.generator.seen_from_afar(voxel)
        if generator is self.generator:
            return self
        if len(self._from_afar) > KEPT_FROM_AFAR:
            self._from_afar.clear()
        return self._from_afar.setdefault(voxel, replace(self, generator=generator))

    @cached_property
    def _from_afar(self) -> dict[float, "Land"]:
        return {}

    @cached_property
    def smoothed(self) -> "Land":
        """The same land, with a `Generator.smoothed`, which costs less over a wide area."""
        return replace(self, generator=self.generator.smoothed())

    def relief(self, x: np.ndarray, y: np.ndarray) -> Relief:
        """Return the relief at the points (x[i], y[i]), before overhangs, caves and sculpting."""
        relief = self._generated_relief(x, y)
        for layer in self.maps.near(x, y):
            layer.apply(x, y, relief)
        for erosion in self.erosions:
            erosion.add(x, y, relief)
        return relief

    def _uncovered(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the rows of the points at which no whole map has replaced the generated land."""
        return np.flatnonzero(~np.any([layer.covers(x, y) for layer in self.whole_maps], axis=0))

    def _generated_relief(self, x: np.ndarray, y: np.ndarray) -> Relief:
        """Return the generator's relief, or level ground where a whole map will replace it."""
        if not self.whole_maps:
            return self.generator.relief(x, y)
        relief, rows = Relief.level(len(x)), self._uncovered(x, y)
        if len(rows):
            for values, generated in zip(relief, self.generator.relief(x[rows], y[rows]), strict=True):
                values[rows] = generated
        return relief

    def water(
        self, x: np.ndarray, y: np.ndarray, least_half_width: float = 0.0
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """Return the level and depth of the generated water at the points (x[i], y[i]), or None.

        Both are NaN away from it, and for a river that is too narrow.
        """
        if self.whole_maps and not len(self._uncovered(x, y)):
            return None
        if (levels := self.generator.water_levels(x, y, least_half_width)) is None:
            return None
        rows = np.flatnonzero(~np.isnan(levels))
        relief, depths = self.relief(x[rows], y[rows]), levels.copy()
        depths[rows] -= relief.height
        if self.maps:
            lost = rows[self._has_lost_bed(x[rows], y[rows], relief)]
            levels[lost] = depths[lost] = np.nan
        return levels, depths

    def streams(
        self, corner: tuple[float, float], width: float, half_widths: tuple[float, float]
    ) -> np.ndarray:
        """Return the generator's `streams`, apart from those whose bed a heightmap has taken away."""
        stretches = self.generator.streams(corner, width, half_widths)
        if not (len(stretches) and self.maps):
            return stretches
        x, y = stretches[:, 0, :2].T.copy()
        return stretches[~self._has_lost_bed(x, y, self.relief(x, y))]

    def _has_lost_bed(self, x: np.ndarray, y: np.ndarray, relief: Relief) -> np.ndarray:
        """Return whether heightmaps have replaced or lowered the generated water's bed at some points."""
        generated = self.generator.relief(x, y)
        is_replaced = relief.sediment > generated.sediment / 2  # which is below 0 under water
        return is_replaced | (relief.height < generated.height - MOST_LOWERED)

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
            far = self.seen_from_afar(far_voxel)
            return far.generator.survey(far.relief, stencils, far_voxel)
        if per_stencil := _samples_per_stencil(
            np.ascontiguousarray(xs, float), np.ascontiguousarray(ys, float)
        ):
            return self.generator.survey(self.relief, Stencils.of_grid(xs, ys, per_stencil, STENCIL))
        return self.survey_points(*grid_points(np.array(xs, float), np.array(ys, float)))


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
