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
from ..shading.points import Looks, shares_at, table_of
from .grid import FileSpace, Tile

BATCH = 4096  # pixels that one thread takes at a time
SURFACE_TOLERANCE = 0.2  # m. Further from the generated surface, that surface's normal is not used.
NORMAL_STEP = 0.25  # m over which the field's own slope is measured instead
MARK_DEPTH = 1  # m past the crags, to which the generated surface's flow, sediment and curvature apply


class HeightmapMaker:
    """Makes one tile's heightmap and splat maps. Arrays are indexed [y, x], from the south."""

    def __init__(
        self,
        ground: Solid,
        file_space: FileSpace,
        tile: Tile,
        size: tuple[int, int],
        materials: Looks | None,
    ) -> None:
        """Prepare a picture of `size` pixels, as width and height. Without `materials` it gets no shares."""
        self._ground = ground
        self._field = ground if isinstance(ground, Field) else ground.field
        self._file_space = file_space
        self._tile = tile
        self._materials = materials
        width, height = size
        self._xs = np.linspace(tile.low[0], tile.high[0], width)
        self._ys = np.linspace(tile.low[1], tile.high[1], height)
        self._heights = np.empty((height, width), np.float32)
        self._shares = np.empty((height, width, len(MATERIALS) if materials else 0), np.uint8)

    def steps(self) -> Steps[tuple[np.ndarray, np.ndarray]]:
        """Return the heights in the file's units, and the materials' shares, which add up to 255."""
        count = self._heights.size
        pixels_per_step = 2 * workers.THREADS * BATCH
        for done in range(0, count, pixels_per_step):
            starts = range(done, min(done + pixels_per_step, count), BATCH)
            workers.run(lambda start: self._fill(np.arange(start, min(start + BATCH, count))), starts)
            yield done / count
        return self._heights, self._shares

    def _fill(self, pixels: np.ndarray) -> None:
        """Work out the heights and shares of some pixels, which are numbered row by row."""
        y, x = np.divmod(pixels, len(self._xs))
        bottom, top = self._tile.low[2], self._tile.high[2]
        on_box_top = np.column_stack([self._xs[x], self._ys[y], np.full(len(x), top)])
        points = self._file_space.to_terrain(on_box_top)
        ceiling = points[0, 2]
        points[:, 2] = rays.ground_height(self._ground, points[:, :2], ceiling)
        self._heights[y, x] = self._file_space.to_file(points)[:, 2].clip(bottom, top)
        if not self._materials:
            return
        spacing = (self._xs[1] - self._xs[0]) / self._file_space.scale
        shaded = self._shaded_points(points, self._materials.block_size)
        shares = shares_at(table_of(shaded, self._field.paint_at(points)), self._materials.climate, spacing)
        # Rounding the running totals, and not the shares, keeps their sum at 255.
        totals = np.round(shares.clip(0).cumsum(axis=1).clip(0, 1) * 255)
        self._shares[y, x] = np.diff(totals, prepend=0)

    def _shaded_points(self, points: np.ndarray, block_size: float) -> ShadedPoint:
        """Return what the shading rules need to know of (n, 3) points on the ground, in full sky light."""
        xs, ys = points.T[:2].copy()
        surface = self._field.surface_at(xs, ys)
        below = surface.height - points[:, 2]
        slack = surface.crag * NOISE3_PEAK + block_size  # how far crags and blocks can move the surface
        normals = np.array(normals_of(surface, np.arange(len(points))), float)
        is_off_surface = (abs(below) > block_size + SURFACE_TOLERANCE) | self._field.is_edited(points)
        if is_off_surface.any():
            normals[is_off_surface] = rays.normals(self._field, points[is_off_surface], NORMAL_STEP)
        marks = np.column_stack([surface.flow, surface.sediment, surface.curvature])
        has_marks = abs(below) < slack + MARK_DEPTH
        marks = marks * has_marks[:, None]  # zero elsewhere
        depth = (below - slack).clip(0)[:, None]
        return ShadedPoint(position=points, normal=normals, depth=depth, sky=1.0, marks=marks)
