"""The topmost ground in a box as a picture, with its materials. The outer pixels lie on the box's sides."""

import numpy as np

from ..basics import workers
from ..basics.jobs import Steps
from ..basics.noise import NOISE3_PEAK
from ..field.field import Field
from ..generators.surface import normals_of
from ..queries import rays
from ..queries.block_ground import Solid
from ..shading.cover import ShadedPoint
from ..shading.materials import MATERIALS
from .grid import FileSpace, Tile
from .looks import MaterialSettings

BATCH = 4096  # pixels for one job


class HeightmapMaker:
    """Arrays are indexed [y, x], from the south."""

    def __init__(
        self,
        ground: Solid,
        frame: FileSpace,
        tile: Tile,
        size: tuple[int, int],
        materials: MaterialSettings | None,
    ) -> None:
        """Without a materials, it has no shares."""
        self._ground, self._frame, self._tile, self._materials = ground, frame, tile, materials
        self._field = ground if isinstance(ground, Field) else ground.field
        self._xs, self._ys = (np.linspace(tile.low[axis], tile.high[axis], size[axis]) for axis in range(2))
        self._heights = np.empty(size[::-1], np.float32)
        self._shares = np.empty(
            (*size[::-1], len(MATERIALS) * bool(materials)), np.uint8
        )  # they add up to 255

    def steps(self) -> Steps[tuple[np.ndarray, np.ndarray]]:
        """Return the heights, and the materials' shares."""
        count, stride = self._heights.size, 2 * workers.THREADS * BATCH
        for done in range(0, count, stride):
            starts = range(done, min(done + stride, count), BATCH)
            workers.run(lambda start: self._fill(np.arange(start, min(start + BATCH, count))), starts)
            yield done / count
        return self._heights, self._shares

    def _fill(self, pixels: np.ndarray) -> None:
        (y, x), (bottom, top) = np.divmod(pixels, len(self._xs)), (self._tile.low[2], self._tile.high[2])
        points = self._frame.to_terrain(np.column_stack([self._xs[x], self._ys[y], np.full(len(x), top)]))
        points[:, 2] = rays.ground_height(self._ground, points[:, :2], points[0, 2])
        self._heights[y, x] = self._frame.to_file(points)[:, 2].clip(bottom, top)
        if self._materials:
            spacing = (self._xs[1] - self._xs[0]) / self._frame.scale
            shares = self._materials.shares_at(self._spots(points), self._field.paint_at(points), spacing)
            self._shares[y, x] = np.diff(np.round(shares.clip(0).cumsum(axis=1).clip(0, 1) * 255), prepend=0)

    def _spots(self, points: np.ndarray) -> ShadedPoint:
        surface = self._field.surface_at(*points.T[:2].copy())
        assert self._materials
        below, slack = surface.height - points[:, 2], surface.crag * NOISE3_PEAK + self._materials.block_size
        normals = np.array(normals_of(surface, np.arange(len(points))), float)
        elsewhere = (abs(below) > self._materials.block_size + 0.2) | self._field.is_edited(points)
        if elsewhere.any():
            normals[elsewhere] = rays.normals(self._field, points[elsewhere], 0.25)
        marks = (
            np.column_stack([surface.flow, surface.sediment, surface.curvature])
            * (abs(below) < slack + 1)[:, None]
        )
        return ShadedPoint(points, normals, (below - slack).clip(0)[:, None], 1.0, marks)
