"""Which columns a render needs: sized in pixels, for all views along the camera's path at once."""

import math
from typing import NamedTuple

import numpy as np

from ..column_grid import ColumnKey
from ..field.field import Field
from ..mesh.grid import CHUNK
from . import levels
from .levels import Quadtree, Rectangle

FINEST_VOXEL = 0.125  # m
# Whatever the pixels ask for, a voxel is at most its distance over these, down to the terrain's own size.
IN_VIEW, OUT_OF_VIEW = 64.0, 24.0
INTEREST = 4.0  # how much finer the ground is where it is sculpted or bears a prop
# Whatever the budget, columns this near an eye are split.
CAVE_ROOM = 40.0  # m round an eye underground, so that it keeps its caves
ELBOW_ROOM = 2.0  # voxels round any eye, so that coarse ground never swallows it
SHADOW_REACH = 15.0  # m that a tree's shadow may fall beside its column
USUAL_CRAG = 5 / 7  # the share of their greatest height that crags seldom pass
NEAR_ISLAND = -0.4  # island sizes. An island's thickness is negative beside it, and above this it is near.
COLUMNS_AT_ONCE = 128  # that are compared with all views
_PROBES = np.array([(x, y) for x in (0, 0.5, 1) for y in (0, 0.5, 1)])  # in a column, as shares of its width


class Views(NamedTuple):
    """The views along a camera's path, with a row for each, in the terrain's space."""

    eyes: np.ndarray  # (n, 3)
    pixels: np.ndarray  # (n, 2): a pixel's width is the first plus the second times the distance
    planes: np.ndarray  # (n, 4, 4): points in view give (x, y, z, 1) a positive product with all four
    centres: np.ndarray  # (n, 2): of the ground that must be covered


class Shot(NamedTuple):
    """What a render looks at, and how much detail it asks for."""

    views: Views
    radius: float  # m round the centres
    voxel_pixels: float  # the most that a voxel in view may measure
    props: np.ndarray  # (m, 2, 3) boxes
    sees_into_rock: bool = False  # whether it may see any cave, wherever its eyes are
    has_horizon: bool = True  # whether haze carries the ground on past the radius


def finest_level(voxel_size: float) -> int:
    """Return the lowest level whose voxels measure at least `FINEST_VOXEL`."""
    return math.ceil(math.log2(FINEST_VOXEL / voxel_size) - 1e-9)  # so that rounding costs no level


class Framing:
    """Chooses the columns for one shot of a field."""

    def __init__(self, field: Field, shot: Shot, width: float, fixed: list[Rectangle]) -> None:
        """Take the `width` of a column at level 0, and the `fixed` rectangles that stay at that level."""
        self._field = field
        self._shot = shot
        self._width = width
        self._fixed = fixed
        self._edited_boxes = field.edited_boxes
        eyes = shot.views.eyes
        self._is_underground = eyes[:, 2] < field.base_height(eyes[:, :2])

    def plan_quadtree(self, coarseness: float, finest: int, most: float) -> Quadtree | None:
        """Return columns whose voxels are `coarseness` times as large as the shot asks for.

        They go down to the level `finest`. Return None if there would be over `most` of them.
        """
        top = levels.top_level(self._shot.radius, self._width)
        roots = levels.places_within(self._shot.views.centres, self._shot.radius, self._width * 2**top)
        return levels.grow_quadtree(
            top, roots, lambda level, places: self._splits(level, places, coarseness), finest, most
        )

    def _splits(self, level: int, places: np.ndarray, coarseness: float) -> np.ndarray:
        """Return which of a level's columns to split, given their (n, 2) places."""
        width = self._width * 2.0**level
        too_coarse = np.concatenate(
            [self._too_coarse(level, batch * width, coarseness) for batch in _batches(places)]
        )
        is_fixed = levels.touches(level, places, self._fixed)
        return too_coarse | is_fixed if level > 0 else too_coarse & ~is_fixed

    def _boxes(self, corners: np.ndarray, width: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the middles and half sizes of boxes that roughly hold the ground of some columns.

        `corners` has each column's lowest x and y, in metres.
        """
        bounds = self._field.generator.bounds
        probes = (corners[:, None] + _PROBES * width).reshape(-1, 2)
        heights = self._field.base_height(probes, width / 8).reshape(len(corners), -1)
        spread = np.ptp(heights, axis=1)
        steepness = np.minimum(spread / width, 1)
        slack = spread / 2 + steepness * bounds.crag_height * USUAL_CRAG
        low = heights.min(axis=1) - slack - bounds.cave_depth
        high = heights.max(axis=1) + slack
        if bounds.island_size:
            tops, undersides = self._field.generator.islands(*probes.T.copy())
            thickness = tops.height + undersides.height  # the undersides are upside down
            is_near = (thickness > NEAR_ISLAND * bounds.island_size) | (width > bounds.island_size / 4)
            island_tops = np.where(is_near, tops.height, -np.inf).reshape(len(corners), -1)
            high = np.maximum(high, island_tops.max(axis=1))
        has_edit = _overlaps(corners, width, self._edited_boxes)
        edit_bottoms = np.where(has_edit, self._edited_boxes[:, 0, 2], np.inf)
        edit_tops = np.where(has_edit, self._edited_boxes[:, 1, 2], -np.inf)
        low = np.minimum(low, edit_bottoms.min(axis=1, initial=np.inf))
        high = np.maximum(high, edit_tops.max(axis=1, initial=-np.inf))
        halves = np.column_stack([np.full((len(corners), 2), width / 2), (high - low) / 2])
        return np.column_stack([corners, low]) + halves, halves

    def _in_view(self, middles: np.ndarray, halves: np.ndarray) -> np.ndarray:
        """Return whether each view may see each box, indexed [view, box]."""
        sides = self._shot.views.planes
        # The sum of the four faces forwards, and rules out large boxes behind the eye.
        planes = np.concatenate([sides, sides.sum(axis=1, keepdims=True)], axis=1)
        normals, offsets = planes[..., :3], planes[..., 3:]
        innermost = normals @ middles.T + abs(normals) @ halves.T  # the corner furthest in from each plane
        return (innermost + offsets >= -1e-3).all(axis=1)

    def sees(self, keys: list[ColumnKey]) -> np.ndarray:
        """Return whether any view may see each column, or the shadow of a tree on it."""
        rows = np.array(keys)
        key_levels, places = rows[:, 0], rows[:, 1:]
        seen = np.zeros(len(keys), bool)
        for level in np.unique(key_levels).tolist():
            width = self._width * 2.0**level
            for batch in _batches(np.flatnonzero(key_levels == level)):
                middles, halves = self._boxes(places[batch] * width, width)
                seen[batch] = self._in_view(middles, halves + SHADOW_REACH).any(axis=0)
        return seen

    def _too_coarse(self, level: int, corners: np.ndarray, coarseness: float) -> np.ndarray:
        """Return whether any view needs smaller voxels than this level has, for each column."""
        views = self._shot.views
        width = self._width * 2.0**level
        voxel = width / CHUNK
        middles, halves = self._boxes(corners, width)
        # The arrays from here on are indexed [view, column].
        distances = np.linalg.norm((abs(middles - views.eyes[:, None]) - halves).clip(0), axis=2)
        # The margin grows with the column, so that detail fades out beside the picture.
        in_view = self._in_view(middles, halves + width / 2)
        pixel_widths = views.pixels[:, :1] + views.pixels[:, 1:] * distances
        largest_voxels = pixel_widths * self._shot.voxel_pixels * coarseness
        if level <= 0:
            return (in_view & (voxel > largest_voxels)).any(axis=0)
        largest_voxels = np.where(
            in_view,
            np.minimum(largest_voxels, distances / IN_VIEW * coarseness),
            distances / OUT_OF_VIEW * math.sqrt(coarseness),
        )
        edits_and_props = np.concatenate([self._edited_boxes, self._shot.props])
        is_interesting = _overlaps(corners, width, edits_and_props).any(axis=1)
        largest_voxels /= np.where(in_view & is_interesting, INTEREST, 1)
        cave_room = np.where(self._is_underground[:, None], CAVE_ROOM, 0.0)
        is_at_eye = distances < np.maximum(cave_room, ELBOW_ROOM * voxel)
        return ((voxel > largest_voxels) | is_at_eye).any(axis=0)


def _batches(rows: np.ndarray) -> list[np.ndarray]:
    """Return the rows in parts of at most `COLUMNS_AT_ONCE`."""
    return np.array_split(rows, len(rows) // COLUMNS_AT_ONCE + 1)


def _overlaps(corners: np.ndarray, width: float, boxes: np.ndarray) -> np.ndarray:
    """Return whether each column overlaps each of (m, 2, 3) boxes from above, indexed [column, box]."""
    lows, highs = boxes[:, 0], boxes[:, 1]
    along_x, along_y = (
        (corners[:, axis, None] < highs[:, axis]) & (corners[:, axis, None] + width > lows[:, axis])
        for axis in (0, 1)
    )
    return along_x & along_y
