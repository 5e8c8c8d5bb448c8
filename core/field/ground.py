"""The generated ground over a level grid. It computes only the heights near the surface or a cave."""

from functools import lru_cache

import numpy as np

from . import caves, surface
from .survey import Span, Survey

LARGEST_REMEMBERED = 50_000  # samples
ALL = (-np.inf, np.inf)  # heights


class Ground:
    def __init__(self, seed: int, survey: Survey, xs: np.ndarray, ys: np.ndarray, limit: float) -> None:
        self._seed, self._xs, self._ys, self._limit = seed, xs, ys, float(limit)
        self._survey, self._surface, self._caves = survey, survey.surface, survey.caves
        self._cave_bands = caves.cave_bands(self._caves, self._limit)
        cave_spans = [(low, high) for low, high in self._cave_bands.tolist() if low <= high]
        # Rounding the rims of caves needs the surface's distance a little past the limit.
        self._surface_limit = self._limit + (caves.ROUNDING_REACH if cave_spans else 0.0)
        self._band = surface.surface_band(self._surface, self._surface_limit)
        self._has_caves = bool(cave_spans)
        low, high = (
            surface.island_band(survey.islands[0], survey.islands[1], self._limit)
            if survey.islands
            else (1, 0)
        )
        self._island_spans = [(low, high)] if low <= high else []
        self.spans: list[Span] = [self._band, *cave_spans, *self._island_spans]

    def __hash__(self) -> int:
        return hash((self._survey, self._limit))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ground) and (self._survey, self._limit) == (other._survey, other._limit)

    def carved(self, zs: np.ndarray, *, remember: bool = False) -> np.ndarray:
        """Densities with caves. A growing stroke asks for the same ones again and again."""
        if remember and len(zs) * len(self._ys) * len(self._xs) <= LARGEST_REMEMBERED:
            return _remembered(self, zs.tobytes()).copy()
        values = self._under_the_sky(zs)
        if self._has_caves:
            axes = self._xs, self._ys, zs
            caves.carve_grid(self._seed, self._caves, self._cave_bands, axes, self._limit, values)
        return self._with_islands(zs, values)

    def surface(self, zs: np.ndarray) -> np.ndarray:
        """Densities without caves, indexed [z, y, x]. They may pass the limit."""
        return self._with_islands(zs, self._under_the_sky(zs))

    def _with_islands(self, zs: np.ndarray, values: np.ndarray) -> np.ndarray:
        for first, last in map(zs.searchsorted, self._island_spans):
            if first < last:
                top, under = (
                    surface.surface_on_grid(self._seed, side, (self._xs, self._ys, heights), self._limit, ALL)
                    for side, heights in zip(
                        self._survey.islands, (zs[first:last], -zs[first:last]), strict=True
                    )
                )
                np.maximum(values[first:last], np.minimum(top, under), out=values[first:last])
        return values

    def _under_the_sky(self, zs: np.ndarray) -> np.ndarray:
        axes = self._xs, self._ys, zs
        return surface.surface_on_grid(self._seed, self._surface, axes, self._surface_limit, self._band)

    def at_vertices(
        self, corner: tuple[float, float, float], voxel: float, vertices: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Metres below the generated surface, and its marks."""
        seed, width = self._seed, len(self._xs)
        depth, marks = surface.at_vertices(seed, self._surface, width, corner, voxel, vertices)
        if self._island_spans:
            (top, under), turned_over = self._survey.islands, vertices * np.array([1, 1, -1], np.float32)
            from_top = surface.at_vertices(seed, top, width, corner, voxel, vertices)[0]
            from_under = surface.at_vertices(
                seed, under, width, (*corner[:2], -corner[2]), voxel, turned_over
            )[0]
            np.maximum(depth, np.minimum(from_top, from_under), out=depth)
        return depth, marks


@lru_cache(maxsize=256)
def _remembered(ground: Ground, zs: bytes) -> np.ndarray:
    return ground.carved(np.frombuffer(zs).copy())
