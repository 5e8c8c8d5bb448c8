"""Which columns a render needs: sized in pixels, for all views along the camera's path at once."""

import math
from typing import NamedTuple

import numpy as np

from ..chunks import ColumnKey
from ..field.field import Field
from . import levels
from .levels import Quadtree, Rectangle

FINEST_VOXEL = 0.125  # m
# Whatever the pixels ask for, a voxel is at most its distance over these, down to the terrain's own size.
IN_VIEW, OUT_OF_VIEW = 64.0, 24.0
INTEREST = 4.0  # how much finer the ground is where it is sculpted or bears a prop
# Whatever the budget, these are split: metres round an eye underground, so that it keeps its caves,
# and voxels round any eye, so that coarse ground never swallows it.
CAVE_ROOM, ELBOW_ROOM = 40.0, 2.0
SHADOW_REACH = 15.0  # m
USUAL_CRAG = 5 / 7  # the share of their greatest height that crags seldom pass
_PROBES = np.array([(x, y) for x in (0, 0.5, 1) for y in (0, 0.5, 1)])


class Views(NamedTuple):
    """A row for each, in the terrain's space."""

    eyes: np.ndarray  # (n, 3)
    pixels: np.ndarray  # (n, 2): a pixel's width is the first plus the second times the distance
    planes: np.ndarray  # (n, 4, 4): points in view give (x, y, z, 1) a positive product with all four
    centres: np.ndarray  # (n, 2): of the ground that must be covered


class Shot(NamedTuple):
    views: Views
    radius: float  # m round the centres
    voxel_pixels: float  # the most that a voxel in view may measure
    props: np.ndarray  # (m, 2, 3) boxes


def finest_level(voxel_size: float) -> int:
    return math.ceil(math.log2(FINEST_VOXEL / voxel_size) - 1e-9)


class Framing:
    def __init__(self, field: Field, shot: Shot, width: float, fixed: list[Rectangle]) -> None:
        """`width` is a column's at level 0. The `fixed` rectangles stay at that level."""
        self._field, self._shot, self._width, self._fixed = field, shot, width, fixed
        self._sculpted = field.edited_boxes
        eyes = shot.views.eyes
        self._underground = eyes[:, 2] < field.base_height(eyes[:, :2])

    def tree(self, coarseness: float, finest: int, most: float) -> Quadtree | None:
        """With voxels `coarseness` times as large as the shot asks for. None past `most` columns."""
        top = levels.top_level(self._shot.radius, self._width)
        roots = levels.places_within(self._shot.views.centres, self._shot.radius, self._width * 2**top)
        return levels.grow_quadtree(
            top, roots, lambda level, places: self._splits(level, places, coarseness), finest, most
        )

    def _splits(self, level: int, places: np.ndarray, coarseness: float) -> np.ndarray:
        width = self._width * 2.0**level
        parts = [
            self._too_coarse(level, part * width, coarseness)
            for part in np.array_split(places, len(places) // 128 + 1)
        ]
        fixed = levels.touches(level, places, self._fixed)
        return np.concatenate(parts) | fixed if level > 0 else np.concatenate(parts) & ~fixed

    def _boxes(self, corners: np.ndarray, width: float) -> tuple[np.ndarray, np.ndarray]:
        """The middles and half sizes of boxes that hold each column's ground, roughly."""
        land = self._field.generator.bounds
        heights = self._field.base_height((corners[:, None] + _PROBES * width).reshape(-1, 2)).reshape(
            len(corners), -1
        )
        slack = (
            np.ptp(heights, axis=1) / 2
            + np.minimum(np.ptp(heights, axis=1) / width, 1) * land.crag_height * USUAL_CRAG
        )
        low, high = (
            heights.min(axis=1) - slack - land.cave_depth,
            heights.max(axis=1) + slack,
        )
        if land.island_size:
            top, under = self._field.generator.islands(
                *(corners[:, None] + _PROBES * width).reshape(-1, 2).T.copy()
            )
            near = (top.height + under.height > -0.4 * land.island_size) | (width > land.island_size / 4)
            high = np.maximum(high, np.where(near, top.height, -np.inf).reshape(len(corners), -1).max(axis=1))
        over = _overlaps(corners, width, self._sculpted)
        low = np.minimum(low, np.where(over, self._sculpted[:, 0, 2], np.inf).min(axis=1, initial=np.inf))
        high = np.maximum(high, np.where(over, self._sculpted[:, 1, 2], -np.inf).max(axis=1, initial=-np.inf))
        halves = np.column_stack([np.full((len(corners), 2), width / 2), (high - low) / 2])
        return np.column_stack([corners, low]) + halves, halves

    def _in_view(self, middles: np.ndarray, halves: np.ndarray) -> np.ndarray:
        """[view, box]. The planes' sum faces forwards, and rules out large boxes behind the eye."""
        planes = self._shot.views.planes
        planes = np.concatenate([planes, planes.sum(axis=1, keepdims=True)], axis=1)
        reach = planes[..., :3] @ middles.T + abs(planes[..., :3]) @ halves.T
        return (reach + planes[..., 3:] >= -1e-3).all(axis=1)

    def sees(self, keys: list[ColumnKey]) -> np.ndarray:
        """Whether any view may see each column, or the shadow of a tree on it."""
        places, seen = np.array(keys), np.zeros(len(keys), bool)
        for level in np.unique(places[:, 0]).tolist():
            width, rows = self._width * 2.0**level, np.flatnonzero(places[:, 0] == level)
            for part in np.array_split(rows, len(rows) // 128 + 1):
                middles, halves = self._boxes(places[part, 1:] * width, width)
                seen[part] = self._in_view(middles, halves + SHADOW_REACH).any(axis=0)
        return seen

    def _too_coarse(self, level: int, corners: np.ndarray, coarseness: float) -> np.ndarray:
        views, width = self._shot.views, self._width * 2.0**level
        voxel, (middles, halves) = width / 32, self._boxes(corners, width)
        distances = np.linalg.norm((abs(middles - views.eyes[:, None]) - halves).clip(0), axis=2)
        # A margin that grows with the column, so that detail fades out beside the picture.
        in_view = self._in_view(middles, halves + width / 2)
        wanted = (
            (views.pixels[:, :1] + views.pixels[:, 1:] * distances) * self._shot.voxel_pixels * coarseness
        )
        if level <= 0:
            return (in_view & (voxel > wanted)).any(axis=0)
        wanted = np.where(
            in_view,
            np.minimum(wanted, distances / IN_VIEW * coarseness),
            distances / OUT_OF_VIEW * math.sqrt(coarseness),
        )
        marks = np.concatenate([self._sculpted, self._shot.props])
        wanted /= np.where(in_view & _overlaps(corners, width, marks).any(axis=1), INTEREST, 1)
        return (
            (voxel > wanted)
            | (distances < np.maximum(self._underground[:, None] * CAVE_ROOM, ELBOW_ROOM * voxel))
        ).any(axis=0)


def _overlaps(corners: np.ndarray, width: float, boxes: np.ndarray) -> np.ndarray:
    """[column, box], seen from above."""
    x, y = (
        (corners[:, i, None] < boxes[:, 1, i]) & (corners[:, i, None] + width > boxes[:, 0, i])
        for i in (0, 1)
    )
    return x & y
