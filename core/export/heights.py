"""The topmost ground in a box as a picture, with its materials. The outer pixels lie on the box's sides."""

from collections.abc import Iterator

import numpy as np

from .. import rays, workers
from ..block_ground import Solid
from ..field.field import Field
from ..field.surface import normals_of
from ..noise import NOISE3_PEAK
from ..shading.cover import Spot
from ..shading.materials import MATERIALS
from .grid import Frame, Tile
from .looks import Dressing

BATCH = 4096  # pixels for one job


class Heightmap:
    """Arrays are indexed [y, x], from the south."""

    def __init__(
        self, ground: Solid, frame: Frame, tile: Tile, size: tuple[int, int], dressing: Dressing | None
    ) -> None:
        """Without a dressing, it has no shares."""
        self._ground, self._frame, self._tile, self._dressing = ground, frame, tile, dressing
        self._field = ground if isinstance(ground, Field) else ground.field
        self._xs, self._ys = (np.linspace(tile.low[axis], tile.high[axis], size[axis]) for axis in range(2))
        self.heights = np.empty(size[::-1], np.float32)
        self.shares = np.empty((*size[::-1], len(MATERIALS) * bool(dressing)), np.uint8)  # they add up to 255

    def steps(self) -> Iterator[float]:
        count, stride = self.heights.size, 2 * workers.THREADS * BATCH
        for done in range(0, count, stride):
            starts = range(done, min(done + stride, count), BATCH)
            workers.run(lambda start: self._fill(np.arange(start, min(start + BATCH, count))), starts)
            yield done / count

    def _fill(self, pixels: np.ndarray) -> None:
        (y, x), (bottom, top) = np.divmod(pixels, len(self._xs)), (self._tile.low[2], self._tile.high[2])
        points = self._frame.to_terrain(np.column_stack([self._xs[x], self._ys[y], np.full(len(x), top)]))
        points[:, 2] = rays.ground_height(self._ground, points[:, :2], points[0, 2])
        self.heights[y, x] = self._frame.to_file(points)[:, 2].clip(bottom, top)
        if self._dressing:
            spacing = (self._xs[1] - self._xs[0]) / self._frame.scale
            shares = self._dressing.shares_at(self._spots(points), self._field.paint_at(points), spacing)
            self.shares[y, x] = np.diff(np.round(shares.clip(0).cumsum(axis=1).clip(0, 1) * 255), prepend=0)

    def _spots(self, points: np.ndarray) -> Spot:
        surface = self._field.surface_at(*points.T[:2].copy())
        assert self._dressing
        below, slack = surface.height - points[:, 2], surface.crag * NOISE3_PEAK + self._dressing.block_size
        normals = np.array(normals_of(surface, np.arange(len(points))), float)
        elsewhere = (abs(below) > self._dressing.block_size + 0.2) | self._field.is_edited(points)
        if elsewhere.any():
            normals[elsewhere] = rays.normals(self._field, points[elsewhere], 0.25)
        marks = (
            np.column_stack([surface.flow, surface.sediment, surface.curvature])
            * (abs(below) < slack + 1)[:, None]
        )
        return Spot(points, normals, (below - slack).clip(0)[:, None], 1.0, marks)
