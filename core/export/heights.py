"""The topmost ground in a box as a picture, with its materials. The outer pixels lie on the box's sides."""

import numpy as np

from ..basics import workers
from ..basics.jobs import Steps, between
from ..basics.noise import NOISE3_PEAK
from ..field.field import Field
from ..generators.surface import Stencils, normals_of
from ..queries import rays
from ..queries.block_ground import Solid
from ..shading.cover import ShadedPoint
from ..shading.materials import MATERIALS
from ..shading.points import Looks, shares_at, table_of
from .grid import FileSpace, Tile
from .shell import unit

BATCH = 4096  # pixels that one thread takes at a time
BATCHES_PER_THREAD = 8  # between two reports of progress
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
        # These have one more pixel all round, which gives the outer ones their slopes.
        self._xs = np.pad(np.linspace(tile.low[0], tile.high[0], width), 1, "reflect", reflect_type="odd")
        self._ys = np.pad(np.linspace(tile.low[1], tile.high[1], height), 1, "reflect", reflect_type="odd")
        self._tops = np.empty((height + 2, width + 2))  # in the terrain's metres
        self._heights = np.empty((height, width), np.float32)
        self._shares = np.empty((height, width, len(MATERIALS) if materials else 0), np.uint8)

    def steps(self) -> Steps[tuple[np.ndarray, np.ndarray]]:
        """Return the heights in the file's units, and the materials' shares, which add up to 255."""
        at_once = BATCHES_PER_THREAD * workers.THREADS * BATCH
        for start in range(0, self._tops.size, at_once):
            self._find_tops(np.arange(start, min(start + at_once, self._tops.size)))  # on all cores by itself
            yield 0.7 * start / self._tops.size
        count = self._heights.size
        batches = [range(start, min(start + BATCH, count)) for start in range(0, count, BATCH)]
        yield from between(
            0.7, 1, workers.in_steps(lambda batch: self._fill(np.arange(batch.start, batch.stop)), batches)
        )
        return self._heights, self._shares

    def _on_box_top(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the points of the terrain on the box's top, for pixels that are numbered as in `_tops`."""
        in_file = np.column_stack([self._xs[x], self._ys[y], np.full(len(x), self._tile.high[2])])
        return self._file_space.to_terrain(in_file)

    def _find_tops(self, pixels: np.ndarray) -> None:
        """Find the ground under some pixels of `_tops`, which are numbered row by row."""
        y, x = np.divmod(pixels, len(self._xs))
        points = self._on_box_top(x, y)
        self._tops[y, x] = rays.topmost_height(self._ground, points[:, :2], ceiling=points[0, 2])

    def _fill(self, pixels: np.ndarray) -> None:
        """Work out the heights and shares of some pixels, which are numbered row by row."""
        y, x = np.divmod(pixels, self._heights.shape[1])
        points = self._on_box_top(x + 1, y + 1)
        points[:, 2] = self._tops[y + 1, x + 1]
        self._heights[y, x] = self._file_space.to_file(points)[:, 2].clip(
            self._tile.low[2], self._tile.high[2]
        )
        if not self._materials:
            return
        field = self._field
        spacing = (self._xs[1] - self._xs[0]) / self._file_space.scale
        is_edited = field.sculpt.pages or field.stack.shapes
        table = table_of(
            self._shaded_points(points, x + 1, y + 1), field.paint_at(points) if is_edited else None
        )
        shares = shares_at(table, self._materials.climate, spacing)
        # Rounding the running totals, and not the shares, keeps their sum at 255.
        totals = np.round(shares.clip(0).cumsum(axis=1).clip(0, 1) * 255)
        self._shares[y, x] = np.diff(totals, prepend=0)

    def _shaded_points(self, points: np.ndarray, x: np.ndarray, y: np.ndarray) -> ShadedPoint:
        """Return what the shading rules need to know of the ground under some pixels, in full sky light."""
        xs, ys = points.T[:2].copy()
        generator = self._field.generator
        surface = generator.surface(self._field.relief(xs, ys), Stencils.without_probes(xs, ys))
        block_size = self._materials.block_size if self._materials else 0.0
        normals = self._normals_of_blocks(points, block_size) if block_size else self._normals(x, y)
        below = surface.height - points[:, 2]
        slack = surface.crag * NOISE3_PEAK + block_size  # how far crags and blocks can move the surface
        marks = np.column_stack([surface.flow, surface.sediment, surface.curvature])
        has_marks = abs(below) < slack + MARK_DEPTH
        marks = marks * has_marks[:, None]  # zero elsewhere
        depth = (below - slack).clip(0)[:, None]
        return ShadedPoint(position=points, normal=normals, depth=depth, sky=1.0, marks=marks)

    def _normals_of_blocks(self, points: np.ndarray, block_size: float) -> np.ndarray:
        """Return the normals of the ground that the blocks at some points stand for, without their steps."""
        surface = self._field.surface_at(*points.T[:2].copy())
        normals = np.array(normals_of(surface, np.arange(len(points))), float)
        is_off_surface = abs(surface.height - points[:, 2]) > block_size + SURFACE_TOLERANCE
        is_off_surface |= self._field.is_edited(points)
        if is_off_surface.any():
            normals[is_off_surface] = rays.normals(self._field, points[is_off_surface], NORMAL_STEP)
        return normals

    def _normals(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the picture's own normals at some pixels of `_tops`, in the terrain's space."""
        tops = self._tops
        rise = self._file_space.linear[2, 2]  # the file's units for each metre of height
        fall_x = (tops[y, x - 1] - tops[y, x + 1]) * rise / (self._xs[2] - self._xs[0])
        fall_y = (tops[y - 1, x] - tops[y + 1, x]) * rise / (self._ys[2] - self._ys[0])
        in_file = np.column_stack([fall_x, fall_y, np.ones(len(x))]) * np.sign(rise)
        return unit(self._file_space.normals_to_terrain(in_file))
