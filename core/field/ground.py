"""The generated ground over a level grid. It computes only the heights near the surface or a cave."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..landform import Landform
from . import caves, surface
from .heights import Home
from .noise import NOISE3_PEAK

LARGEST_REMEMBERED = 50_000  # samples
LARGEST_WITH_CAVES = 11.0  # m: voxels past this show neither mouths nor crags
MOUTH_DEPTH = 14.0  # m under the surface at which a mouth begins to close
LEAST_MOUTH = 0.8  # voxels of radius, so that none slips between the samples

Span = tuple[float, float]  # a range of heights


def _samples_per_stencil(xs: np.ndarray, ys: np.ndarray) -> int:
    """Or 0, unless the grid is spaced so that sharing heights rounds nothing."""
    steps = set((xs[1:] - xs[:-1]).tolist() + (ys[1:] - ys[:-1]).tolist())
    return next((count for count in (1, 2, 4, 8) if steps == {surface.STENCIL / count}), 0)


@dataclass(frozen=True, eq=False)
class Survey:
    """The 2D work for a grid, which is worth keeping."""

    surface: surface.Surface
    caves: caves.Storeys

    @classmethod
    def of_grid(cls, land: Landform, home: Home, xs: np.ndarray, ys: np.ndarray) -> "Survey":
        x, y = np.empty((2, len(ys), len(xs)))
        x[:], y[:] = xs, ys[:, None]
        if per_stencil := _samples_per_stencil(xs, ys):
            ground = surface.survey_grid(
                land, home, (float(xs[0]), float(ys[0])), x.shape, per_stencil, surface.STENCIL
            )
        else:
            ground = surface.survey_points(land, home, x.ravel(), y.ravel())
        return cls(ground, caves.survey_caves(land, ground, x.ravel(), y.ravel(), mouths_only=False))

    @classmethod
    def from_afar(cls, land: Landform, home: Home, xs: np.ndarray, ys: np.ndarray, voxel: float) -> "Survey":
        """The ground as a coarse grid sees it: even between samples, and of its caves only the mouths.

        Its density is no bound on the distance, as bends too small for the grid would only add noise.
        """
        if voxel > LARGEST_WITH_CAVES:
            land = land._replace(overhang=0.0, cave_radius=0.0)
        ground = surface.survey_grid(land, home, (float(xs[0]), float(ys[0])), (len(ys), len(xs)), 1, voxel)
        ground.spread[:] = ground.curvature[:] = 0
        x, y = (values.ravel() for values in np.meshgrid(xs, ys))
        mouths = caves.survey_caves(land._replace(cave_depth=MOUTH_DEPTH), ground, x, y, mouths_only=True)
        np.maximum(mouths.radius, LEAST_MOUTH * voxel, out=mouths.radius)
        return cls(ground, mouths)

    def within(self, limit: float) -> "Survey":
        """Without the storeys that come no nearer than `limit`, which are most of its memory."""
        low, high = caves.cave_bands(self.caves, float(limit)).T
        return Survey(self.surface, caves.Storeys(*(rows[low <= high] for rows in self.caves)))

    @property
    def relief(self) -> Span:
        """The heights between which the open surface lies."""
        crags = self.surface.crag * np.float32(NOISE3_PEAK)
        return float((self.surface.height - crags).min()), float((self.surface.height + crags).max())


class Ground:
    def __init__(self, seed: int, survey: Survey, xs: np.ndarray, ys: np.ndarray, limit: float) -> None:
        self._seed, self._xs, self._ys, self._limit = seed, xs, ys, float(limit)
        self._survey, self._surface, self._caves = survey, survey.surface, survey.caves
        self._cave_bands = caves.cave_bands(self._caves, self._limit)
        cave_spans = [(low, high) for low, high in self._cave_bands.tolist() if low <= high]
        # Rounding the rims of caves needs the surface's distance a little past the limit.
        self._surface_limit = self._limit + (caves.ROUNDING_REACH if cave_spans else 0.0)
        self._band = surface.surface_band(self._surface, self._surface_limit)
        self.spans: list[Span] = [self._band, *cave_spans]

    def __hash__(self) -> int:
        return hash((self._survey, self._limit))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ground) and (self._survey, self._limit) == (other._survey, other._limit)

    def carved(self, zs: np.ndarray, *, remember: bool = False) -> np.ndarray:
        """Densities with caves. A growing stroke asks for the same ones again and again."""
        if remember and len(zs) * len(self._ys) * len(self._xs) <= LARGEST_REMEMBERED:
            return _remembered(self, zs.tobytes()).copy()
        values = self.surface(zs)
        self._carve(zs, values)
        return values

    def surface(self, zs: np.ndarray) -> np.ndarray:
        """Densities without caves, indexed [z, y, x]. They may pass the limit."""
        rows = np.empty((len(zs), len(self._ys) * len(self._xs)), np.float32)
        start, first, last = zs.searchsorted((min(self.spans)[0], *self._band))
        rows[:start], rows[start:first], rows[last:] = self._limit, self._surface_limit, -self._limit
        if first < last:
            axes = (self._xs, self._ys, zs[first:last])
            surface.surface_on_grid(self._seed, self._surface, axes, self._surface_limit, rows[first:last])
        return rows.reshape(len(zs), len(self._ys), len(self._xs))

    def _carve(self, zs: np.ndarray, values: np.ndarray) -> None:
        start, last = zs.searchsorted((min(self.spans)[0], self._band[1]))
        if len(self.spans) > 1 and start < last:
            axes, rows = (self._xs, self._ys, zs[start:last]), values.reshape(len(zs), -1)[start:last]
            caves.carve_grid(self._seed, self._caves, self._cave_bands, axes, self._limit, rows)

    def depth(self, corner: tuple[float, float, float], voxel: float, vertices: np.ndarray) -> np.ndarray:
        return surface.depth_of_vertices(self._seed, self._surface, len(self._xs), corner, voxel, vertices)


@lru_cache(maxsize=256)
def _remembered(ground: Ground, zs: bytes) -> np.ndarray:
    return ground.carved(np.frombuffer(zs).copy())
