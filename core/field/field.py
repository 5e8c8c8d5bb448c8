"""The generated ground and the sculpt as one field, sampled at points or on grids."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..landform import Landform
from ..sculpt.bricks import TRUNCATION, Sculpt
from ..workers import in_batches
from . import caves, heights, surface

Span = tuple[float, float]


@dataclass(frozen=True)
class Field:
    """An immutable snapshot, so any number of threads may sample it. Lengths are in metres."""

    landform: Landform
    sculpt: Sculpt = field(default_factory=Sculpt)

    def __post_init__(self) -> None:
        object.__setattr__(self, "landform", self.landform.standing())

    @cached_property
    def home(self) -> heights.Home:
        return heights.find_home(self.landform)

    def base_height(self, xy: np.ndarray) -> np.ndarray:
        """The 2D height at (n, 2) points: no overhangs, caves or edits."""
        return in_batches(lambda part: heights.relief_at(self.landform, self.home, *_axes(part)).height, xy)

    def survey(self, x: np.ndarray, y: np.ndarray) -> tuple[surface.Surface, caves.Storeys]:
        ground = surface.survey_points(self.landform, self.home, x, y)
        return ground, caves.survey_caves(self.landform, ground, x, y)

    def density(self, points: np.ndarray) -> np.ndarray:
        """At (n, 3) points, cut off at `TRUNCATION`."""
        return in_batches(self._density, points)

    def _density(self, points: np.ndarray) -> np.ndarray:
        x, y, z = axes = _axes(points)
        ground, storeys = self.survey(x, y)
        values = surface.surface_at_points(
            self.landform.seed, ground, axes, TRUNCATION + caves.ROUNDING_REACH
        )
        caves.carve_points(self.landform.seed, storeys, axes, TRUNCATION, values)
        self.sculpt.apply_to_points(np.column_stack((x, y, z)), TRUNCATION, values)
        return values


def _axes(points: np.ndarray) -> tuple[Any, ...]:
    return tuple(np.array(points.T, np.float64, order="C"))


def _samples_per_stencil(xs: np.ndarray, ys: np.ndarray) -> int:
    """Or 0, unless the grid is spaced so that sharing heights rounds nothing."""
    steps = set((xs[1:] - xs[:-1]).tolist() + (ys[1:] - ys[:-1]).tolist())
    return next((count for count in (1, 2, 4, 8) if steps == {surface.STENCIL / count}), 0)


class Patch:
    """The field over a level grid. All the 2D work is done once, for any number of heights."""

    def __init__(self, source: Field, xs: np.ndarray, ys: np.ndarray, limit: float) -> None:
        """Samples are cut off at `limit`: the smaller it is, the less has to be computed."""
        self._seed, self._sculpt = source.landform.seed, source.sculpt
        self._xs, self._ys, self._limit = xs, ys, float(limit)
        x, y = np.empty((2, len(ys), len(xs)))
        x[:], y[:] = xs, ys[:, None]
        x, y = x.ravel(), y.ravel()
        if per_stencil := _samples_per_stencil(xs, ys):
            first, shape = (float(xs[0]), float(ys[0])), (len(ys), len(xs))
            self._surface = surface.survey_grid(source.landform, source.home, first, shape, per_stencil)
        else:
            self._surface = surface.survey_points(source.landform, source.home, x, y)
        self._caves = caves.survey_caves(source.landform, self._surface, x, y)
        self._cave_bands = caves.cave_bands(self._caves, self._limit)
        self._cave_spans = [(low, high) for low, high in self._cave_bands.tolist() if low <= high]
        # Rounding the rims of caves needs the surface's distance a little past the limit.
        self._surface_limit = self._limit + (caves.ROUNDING_REACH if self._cave_spans else 0.0)
        self._surface_band = surface.surface_band(self._surface, self._surface_limit)

    @cached_property
    def spans(self) -> list[Span]:
        """Ranges of height outside which every sample is at the limit. They may overlap."""
        return [self._surface_band, *self._cave_spans, *self._sculpt.spans(self._xs, self._ys)]

    @property
    def extent(self) -> Span:
        """There is only rock below this range, and only air above it."""
        return min(low for low, _ in self.spans), max(high for _, high in self.spans)

    def sample(self, zs: np.ndarray) -> np.ndarray:
        """Densities indexed [z, y, x], for rising `zs`."""
        xs, ys, limit = self._xs, self._ys, self._limit
        rows = np.empty((len(zs), len(ys) * len(xs)), np.float32)
        lowest = min(low for low, _ in [self._surface_band, *self._cave_spans])
        start, first, last = zs.searchsorted((lowest, *self._surface_band))
        rows[:start], rows[start:first], rows[last:] = limit, self._surface_limit, -limit
        if first < last:
            axes = (xs, ys, zs[first:last])
            surface.surface_on_grid(self._seed, self._surface, axes, self._surface_limit, rows[first:last])
        if self._cave_spans and start < last:
            axes = (xs, ys, zs[start:last])
            caves.carve_grid(self._seed, self._caves, self._cave_bands, axes, limit, rows[start:last])
        values = rows.reshape(len(zs), len(ys), len(xs))
        self._sculpt.apply_to_grid((xs, ys, zs), limit, values)
        return values

    def depth(self, corner: tuple[int, int, int], voxel: float, vertices: np.ndarray) -> np.ndarray:
        """Metres below the generated surface, for vertices in voxels from the grid's second sample."""
        return surface.depth_of_vertices(self._seed, self._surface, len(self._xs), corner, voxel, vertices)
