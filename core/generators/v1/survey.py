"""Generator 1's survey, and the 3D samples that follow from it, at points and on grids."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np

from ...basics.jit import quick_kernel
from ...basics.noise import NOISE3_PEAK, Axes
from ...basics.scalars import f32, higher, lower
from ..generator import GridSampler, Span, Survey
from ..surface import Surface
from . import caves, crags, sparse
from .caves import Storeys
from .settings import Landform

LARGEST_REMEMBERED = 50_000  # samples in one result that `carved` keeps for a repeat of the call


@quick_kernel
def _take_rows(parts: tuple, rows: np.ndarray) -> np.ndarray:
    """Return the same rows of several arrays, with one row of the result for each array."""
    out = np.empty((len(parts), len(rows)), np.float32)
    for part, values in enumerate(parts):
        for i, row in enumerate(rows):
            out[part, i] = values[row]
    return out


@quick_kernel
def _take_points(storeys: Storeys, points: np.ndarray) -> np.ndarray:
    """Return the fields of some storeys, at only some of their points."""
    out = np.empty((len(storeys), len(storeys.aside), len(points)), np.float32)
    for field, values in enumerate(storeys):
        for slot in range(len(values)):
            for i, point in enumerate(points):
                out[field, slot, i] = values[slot, point]
    return out


@quick_kernel
def _find_bands(surface: Surface, storeys: Storeys, limit: float) -> tuple:
    """Return the heights between which the open surface lies, its `surface_band`, and the `cave_bands`."""
    low, high = np.inf, -np.inf
    for i in range(len(surface.height)):
        reach = surface.crag[i] * f32(NOISE3_PEAK)
        low = min(low, surface.height[i] - reach - surface.recess[i])
        high = max(high, surface.height[i] + reach + surface.ledge[i])
    cave_bands = caves.cave_bands(storeys, limit)
    has_caves = False
    for slot in range(len(cave_bands)):
        has_caves |= cave_bands[slot, 0] <= cave_bands[slot, 1]
    return (low, high), crags.surface_band(surface, limit + caves.ROUNDING_REACH * has_caves), cave_bands


@quick_kernel
def _join_island(under_top: np.ndarray, over_underside: np.ndarray, values: np.ndarray) -> None:
    """Join what lies between an island's sides to a grid's densities. The underside's grid is upside down."""
    for k in range(len(values)):
        layer, top, underside = (
            values[k].reshape(-1),
            under_top[k].reshape(-1),
            over_underside[-1 - k].reshape(-1),
        )
        for i in range(len(layer)):
            layer[i] = higher(layer[i], lower(top[i], underside[i]))


@dataclass(frozen=True, eq=False)
class CaveSurvey(Survey):
    """A survey with the storeys of caves under each point."""

    caves: Storeys
    settings: Landform

    def take(self, rows: np.ndarray) -> Self:
        rows = rows.astype(np.int64, copy=False)  # another type would compile the kernel again
        ground, *islands = (Surface(*_take_rows(tuple(side), rows)) for side in (self.surface, *self.islands))
        return replace(self, surface=ground, islands=tuple(islands), caves=self.caves_at(rows))

    def caves_at(self, rows: np.ndarray) -> Storeys:
        """Return the storeys under only some of its points."""
        return Storeys(*_take_points(self.caves, rows))

    def side_at_points(self, side: Surface, points: Axes, limit: float) -> np.ndarray:
        """Return the densities under the open surface alone, or under one side of the islands."""
        return crags.surface_at_points(self.settings.seed, side, points, limit)

    def within(self, limit: float) -> Self:
        storeys = Storeys(*caves.regroup_by_height(self.settings, self.caves, float(limit)))
        return replace(self, caves=storeys, reach=limit)

    def sample_points(self, points: Axes, limit: float) -> tuple[np.ndarray, np.ndarray]:
        seed = self.settings.seed
        uncarved = self.side_at_points(self.surface, points, limit + caves.ROUNDING_REACH)
        carved = uncarved.copy()
        caves.carve_points(seed, self.caves, points, limit, carved)
        if not self.islands:
            return carved, uncarved
        x, y, z = points
        top, underside = self.islands
        islands = np.minimum(
            self.side_at_points(top, points, limit), self.side_at_points(underside, (x, y, -z), limit)
        )
        return np.maximum(carved, islands), np.maximum(uncarved, islands)

    def is_plain(self, voxel: float) -> bool:
        """Return whether no island lies over its points, and no cave opens within a voxel of them."""
        if self.islands:
            top, underside = self.islands
            low, high = crags.island_band(top, underside, voxel)
            if low <= high:
                return False
        return not caves.has_mouth(self.caves, self.surface, voxel)

    def grid_sampler(self, xs: np.ndarray, ys: np.ndarray, limit: float) -> GridSampler:
        return CaveSampler(self, xs, ys, limit)


class CaveSampler(GridSampler):
    """Samples a `CaveSurvey`'s grid. It computes only the heights near the surface, a cave or an island."""

    def __init__(self, survey: CaveSurvey, xs: np.ndarray, ys: np.ndarray, limit: float) -> None:
        self._survey = survey
        self._seed = survey.settings.seed
        self._xs, self._ys = xs, ys
        self._limit = float(limit)
        self._open_span, self._surface_span, self._cave_bands = _find_bands(
            survey.surface, survey.caves, self._limit
        )
        cave_spans = [(low, high) for low, high in self._cave_bands.tolist() if low <= high]
        self._has_caves = bool(cave_spans)
        # Rounding the rims of caves needs the surface's distance a little past the limit.
        self._surface_limit = self._limit + (caves.ROUNDING_REACH if cave_spans else 0.0)
        self._island_span = None
        self.spans = [self._surface_span, *cave_spans]
        if survey.islands:
            top, underside = survey.islands
            low, high = crags.island_band(top, underside, self._limit)
            if low <= high:
                self._island_span = low, high
                self.spans.append(self._island_span)
                self.dense_spans = (self._island_span,)

    @property
    def crossed_span(self) -> Span:
        return self._open_span

    @property
    def _ground(self) -> sparse.Ground:
        survey = self._survey
        return sparse.Ground(self._seed, survey.surface, survey.caves, self._open_span, self._cave_bands)

    def signs(self, zs: np.ndarray) -> np.ndarray:
        return sparse.signs(self._ground, (self._xs, self._ys, zs), self._surface_span)

    def fill_in(self, zs: np.ndarray, needed: np.ndarray, limit: float, samples: np.ndarray) -> None:
        sparse.fill_in(self._ground, (self._xs, self._ys, zs), self._surface_span, needed, limit, samples)

    # Samplers of one survey and limit are equal, so they share the entries of `_remembered_samples`.
    def __hash__(self) -> int:
        return hash((self._survey, self._limit))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, CaveSampler):
            return False
        return (self._survey, self._limit) == (other._survey, other._limit)

    def carved(self, zs: np.ndarray, *, remember: bool = False) -> np.ndarray:
        if remember and len(zs) * len(self._ys) * len(self._xs) <= LARGEST_REMEMBERED:
            return _remembered_samples(self, zs.tobytes()).copy()
        values = self._open_ground(zs)
        if self._has_caves:
            axes = self._xs, self._ys, zs
            caves.carve_grid(self._seed, self._survey.caves, self._cave_bands, axes, self._limit, values)
        self._add_islands(zs, values)
        return values

    def uncarved(self, zs: np.ndarray) -> np.ndarray:
        values = self._open_ground(zs)
        self._add_islands(zs, values)
        return values

    def _open_ground(self, zs: np.ndarray) -> np.ndarray:
        """Return densities without caves and islands."""
        return self._side_on_grid(self._survey.surface, zs, self._surface_limit, self._surface_span)

    def _side_on_grid(self, side: Surface, zs: np.ndarray, limit: float, band: tuple) -> np.ndarray:
        """Return `CaveSurvey.side_at_points` for the grid. Past the heights of `band`, it is at the limit."""
        return crags.surface_on_grid(self._seed, side, (self._xs, self._ys, zs), limit, band)

    def _add_islands(self, zs: np.ndarray, values: np.ndarray) -> None:
        """Join the floating islands to the densities in `values`, which are those of the heights `zs`."""
        if self._island_span is None:
            return
        first, last = zs.searchsorted(self._island_span)
        if first < last:
            (top, underside), heights = self._survey.islands, zs[first:last]
            # A grid's heights must rise, also where it is upside down.
            under_top, over_underside = (
                self._island_side(top, heights),
                self._island_side(underside, -heights[::-1]),
            )
            _join_island(under_top, over_underside, values[first:last])

    def _island_side(self, side: Surface, zs: np.ndarray) -> np.ndarray:
        """Return the densities under an island's top alone, or under its underside turned upside down."""
        return self._side_on_grid(side, zs, self._limit, crags.surface_band(side, self._limit))

    def vertex_attributes(
        self, corner: tuple[float, float, float], voxel: float, vertices: np.ndarray
    ) -> dict[str, np.ndarray]:
        width = len(self._xs)
        depth, marks = crags.depths_and_marks(
            self._seed, self._survey.surface, width, corner, voxel, vertices
        )
        if self._island_span:  # inside an island, the depth is from the nearer of its top and its underside
            top, underside = self._survey.islands
            below_top, _ = crags.depths_and_marks(self._seed, top, width, corner, voxel, vertices)
            x, y, z = corner
            turned_over = vertices * np.array([1, 1, -1], np.float32)
            above_underside, _ = crags.depths_and_marks(
                self._seed, underside, width, (x, y, -z), voxel, turned_over
            )
            np.maximum(depth, np.minimum(below_top, above_underside), out=depth)
        return {"depth": depth, "marks": marks}


@lru_cache(maxsize=256)
def _remembered_samples(sampler: CaveSampler, zs: bytes) -> np.ndarray:
    """Return cached densities with caves. A growing stroke asks for the same ones again and again."""
    return sampler.carved(np.frombuffer(zs).copy())
