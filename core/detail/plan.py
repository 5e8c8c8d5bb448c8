"""Which columns the viewport wants."""

import math
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..chunks import ColumnKey
from ..field.field import Field
from ..layers.bricks import Sculpt
from ..layers.shape_stack import ShapeStack
from ..mesh.grid import CHUNK
from ..mesh.styles import STYLES
from ..shading.materials import NO_WATER, TEMPERATE, Climate
from . import levels
from .levels import Quadtree, Rectangle

FULL_REACH = (
    2048.0  # m. Past it, each level reaches fewer of its columns than the last, down to a least number.
)
TAPER, LEAST_RADIUS = 0.8, 4.0
LEAST_DETAIL_SHARE = 0.2
SCULPT_REACH = 4.0  # how much further out sculpted ground keeps a level, from level 1 up
SLACK = 0.25  # of a column: it merges this much further out than it splits, so that no level flickers


class ViewSettings(NamedTuple):
    voxel_size: float  # m
    detail_radius: float  # columns of its own that each level reaches from the view
    far_radius: float  # m
    style: str = "SMOOTH"
    climate: Climate = TEMPERATE
    pinned: tuple[Rectangle, ...] = ()
    memory_limit: float = math.inf  # bytes

    @classmethod
    def from_settings(cls, settings: Any) -> "ViewSettings":
        """Return the extent that a terrain's settings ask for."""
        return cls(
            voxel_size=settings.voxel_size,
            detail_radius=settings.detail_radius,
            far_radius=settings.far_radius,
            style=settings.style,
            climate=settings.climate,
        )

    @property
    def meshing(self) -> tuple[float, str, Climate]:
        """What a `Pipeline` needs of it."""
        return self.voxel_size, self.style, self.climate if STYLES[self.style].blocky else TEMPERATE

    @property
    def water_level(self) -> float | None:
        return None if self.climate.water_level == NO_WATER else self.climate.water_level

    @property
    def width(self) -> float:
        return CHUNK * self.voxel_size

    @property
    def top_level(self) -> int:
        return levels.top_level(self.far_radius, self.width)


class View(NamedTuple):
    """In the terrain's space."""

    eye: tuple[float, float, float]  # without perspective: any point on the line of sight
    forward: tuple[float, float, float]
    orbit_distance: float = 0.0  # how far it is zoomed out
    perspective: bool = True


class DetailCentre(NamedTuple):
    """A point that detail lies round."""

    x: float
    y: float
    altitude: float = 0.0
    reach: float = 1.0  # as a share of the usual


class Focus(NamedTuple):
    spots: tuple[DetailCentre, ...]
    centre: tuple[float, float]  # of the horizon

    def is_close_to(self, other: "Focus", metres: float) -> bool:
        mine, theirs = ([spot[:3] for spot in focus.spots] + [focus.centre] for focus in (self, other))
        return len(mine) == len(theirs) and all(
            math.dist(a, b) < metres for a, b in zip(mine, theirs, strict=True)
        )

    def remoteness(self, key: ColumnKey, width: float) -> float:
        """A column's distance in its own widths."""
        middle = (key.x + 0.5) * width, (key.y + 0.5) * width, 0.0
        return min(math.dist(spot[:3], middle) for spot in self.spots) / width


def _looked_at(field: Field, view: View, reach: float) -> np.ndarray | None:
    """Roughly where the line of sight meets the ground."""
    eye, forward = np.array(view.eye), np.array(view.forward)
    # Centred on the height of the ground, so that a view from orbit costs no more than one from a hill.
    middle = (field.base_height(eye[None, :2])[0] - eye[2]) / forward[2] if forward[2] < -0.05 else 0.0
    start = max(middle - reach, 0.0) if view.perspective else middle - reach
    points = eye + np.linspace(start, max(middle, start) + reach, 1024)[:, None] * forward
    below = points[:, 2] < field.base_height(points[:, :2])
    return points[below.argmax(), :2] if below.any() else None


def find_focus(field: Field, view: View, extent: ViewSettings) -> Focus:
    """Detail lies round the eye and, when that is high up or zoomed out, round the ground it looks at."""
    (x, y, z), radius = view.eye, extent.detail_radius * extent.width
    if not view.perspective:
        target = _looked_at(field, view, extent.far_radius) if view.forward[2] < -0.05 else None
        x, y = (x, y) if target is None else target.tolist()
        return Focus((DetailCentre(x, y),), (x, y))
    eye = DetailCentre(x, y, max(z - float(field.top(np.array([[x, y]]))[0]), 0.0))
    detached = eye.altitude > radius / 4 or view.orbit_distance > radius / 2
    target = _looked_at(field, view, extent.far_radius) if detached else None
    if target is None:
        return Focus((eye,), (x, y))
    # From far off, the eye's own levels are fine enough, and only a little is needed to snap to.
    afar = min(2 * radius / max(math.dist(eye[:3], (*target, z - eye.altitude)), 1), 1)
    ahead = DetailCentre(
        target[0],
        target[1],
        reach=max((0.5 + min(eye.altitude / radius, 1) ** 2 / 2) * afar, min(2 / extent.detail_radius, 1)),
    )
    share = min(max((eye.altitude - radius) / (3 * radius), 0.0), 1.0)
    return Focus((ahead, eye), (x + (ahead.x - x) * share, y + (ahead.y - y) * share))


_edited_by_width: WeakKeyDictionary[Sculpt | ShapeStack, dict[float, set[tuple[int, ...]]]] = (
    WeakKeyDictionary()
)


def _edited(edits: Sculpt | ShapeStack, width: float) -> set[tuple[int, ...]]:
    """Return the columns of this width that hold edits."""
    known = _edited_by_width.setdefault(edits, {})
    if width not in known:
        places = np.floor(edits.boxes.mean(axis=1)[:, :2] / width).astype(np.int64)
        known[width] = set(map(tuple, np.unique(places, axis=0).tolist()))
    return known[width]


def _reach(extent: ViewSettings, level: int, detail_share: float) -> float:
    """Metres within which a column of this level is split."""
    radius, width = max(extent.detail_radius * detail_share, 1.5), extent.width * 2 ** (level - 1)
    past_full = max(math.log2(radius * width / FULL_REACH), 0)
    return max(radius * TAPER**past_full, min(radius, LEAST_RADIUS)) * width


def plan_quadtree(
    field: Field, around: Focus, extent: ViewSettings, detail_share: float, before: Quadtree
) -> Quadtree:
    spots, top = np.array(around.spots), extent.top_level

    def splits(level: int, places: np.ndarray) -> np.ndarray:
        width, rows = extent.width * 2**level, places.tolist()
        aside = (((places + 0.5) * width - spots[:, None, :2]) ** 2).sum(axis=2)
        distances = (np.sqrt(aside + spots[:, 2:3] ** 2) / spots[:, 3:]).min(axis=0)
        distances -= np.array([(level, x, y) in before.branches for x, y in rows]) * SLACK * width
        if level > 1 and (sculpted := _edited(field.sculpt, width) | _edited(field.stack, width)):
            distances /= np.where(
                [(x, y) in sculpted for x, y in rows], max(SCULPT_REACH * detail_share, 1), 1
            )
        is_near = distances < _reach(extent, level, detail_share)
        return is_near | levels.touches(level, places, extent.pinned) if extent.pinned else is_near

    centre, width = np.array([around.centre]), extent.width * 2**top
    places = levels.places_within(centre, extent.far_radius + SLACK * width, width)
    is_staying = np.array([(top, x, y) in before.roots for x, y in places.tolist()])
    roots = places[is_staying | (levels.squared_gaps(centre, places, width) <= extent.far_radius**2)]
    grown = levels.grow_quadtree(top, roots, splits)
    assert grown
    return grown
