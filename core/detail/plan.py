"""Plans which columns the viewport needs, by their distance from the eye and from what it looks at."""

import math
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..column_grid import ColumnKey
from ..far import Shading
from ..field.changes import Box
from ..field.field import Field
from ..hiding import EVERYWHERE
from ..layers.bricks import Sculpt
from ..layers.shape_stack import ShapeStack
from ..mesh.grid import CHUNK
from ..mesh.styles import STYLES
from ..shading.materials import NO_WATER, TEMPERATE, Climate
from . import levels
from .levels import Quadtree, Rectangle

# Past this, each level reaches `TAPER` times as many of its columns as the last, down to a least number.
FULL_REACH = 2048.0  # m
TAPER = 0.8
LEAST_TAPERED_RADIUS = 4.0  # columns
LEAST_RADIUS = 1.5  # columns, whatever the settings and the memory limit
LEAST_DETAIL_SHARE = 0.2  # of the detail radius: the memory limit stops shrinking it here
SCULPT_REACH = 4.0  # how much further out sculpted ground keeps a level, from level 1 up
SLACK = 0.25  # of a column: it merges this much further out than it splits, so that no level flickers
LOOKING_DOWN = -0.05  # a view whose forward direction has less z than this looks down
BEHIND = 4.0  # a column behind the eye waits as if it were this many times as far off
IN_FRONT = 0.6  # the cosine of the angle to the side within which a column is in front of the eye
SIGHT_SAMPLES = 1024  # along the line of sight, to find the ground


class ViewSettings(NamedTuple):
    """The settings that decide which columns the viewport shows, and how they are meshed."""

    voxel_size: float  # m
    detail_radius: float  # columns of its own that each level reaches from the view
    far_radius: float  # m
    style: str = "SMOOTH"
    climate: Climate = TEMPERATE
    pinned: tuple[Rectangle, ...] = ()  # these stay at level 0
    memory_limit: float = math.inf  # bytes
    shading: Shading = Shading.BY_MAP  # of far ground
    sees_into_rock: bool = False  # whether any cave may be seen, wherever the eye is

    @classmethod
    def from_settings(cls, settings: Any) -> "ViewSettings":
        """Return what a terrain's settings ask for, without pins or a memory limit."""
        return cls(
            voxel_size=settings.voxel_size,
            detail_radius=settings.detail_radius,
            far_radius=settings.far_radius,
            style=settings.style,
            climate=settings.climate,
        )

    @property
    def meshing(self) -> tuple[float, str, Climate]:
        """The voxel size, style and climate for a `Pipeline`. Only the meshes of blocks depend on climate."""
        climate = self.climate if STYLES[self.style].blocky else TEMPERATE
        return self.voxel_size, self.style, climate

    @property
    def water_level(self) -> float | None:
        """The height of the water in metres, or None without any."""
        return None if self.climate.water_level == NO_WATER else self.climate.water_level

    @property
    def width(self) -> float:
        """The width of a column at level 0, in metres."""
        return CHUNK * self.voxel_size

    @property
    def revealed_boxes(self) -> list[Box]:
        """Where caves show, wherever the eye is. A pin has all its caves, so they show over and under it."""
        if self.sees_into_rock:
            return [EVERYWHERE]
        (_, _, bottom), (_, _, top) = EVERYWHERE
        corners = (np.reshape(self.pinned, (-1, 2, 2)) * self.width).tolist()
        return [((*low, bottom), (*high, top)) for low, high in corners]

    @property
    def top_level(self) -> int:
        """The level of the coarsest columns."""
        return levels.top_level(self.far_radius, self.width)


class View(NamedTuple):
    """Where a viewport looks from and to, in the terrain's space."""

    eye: tuple[float, float, float]  # without perspective: any point on the line of sight
    forward: tuple[float, float, float]
    orbit_distance: float = 0.0  # how far it is zoomed out
    perspective: bool = True


class DetailCentre(NamedTuple):
    """A point that detail lies round."""

    x: float
    y: float
    altitude: float = 0.0  # m above the ground
    reach: float = 1.0  # as a share of the usual

    @property
    def position(self) -> tuple[float, float, float]:
        """Its x, y and altitude."""
        return self.x, self.y, self.altitude


class Focus(NamedTuple):
    """Where a view needs detail, and where its horizon is centred."""

    detail_centres: tuple[DetailCentre, ...]
    centre: tuple[float, float]  # of the horizon

    def is_close_to(self, other: "Focus", metres: float) -> bool:
        """Return whether each of its centres is within `metres` of the other's."""
        if len(self.detail_centres) != len(other.detail_centres):
            return False
        pairs = zip(self.detail_centres, other.detail_centres, strict=True)
        return math.dist(self.centre, other.centre) < metres and all(
            math.dist(mine.position, theirs.position) < metres for mine, theirs in pairs
        )

    def remoteness(self, key: ColumnKey, width: float) -> float:
        """Return a column's distance from the nearest centre of detail, in its own widths."""
        middle = (key.x + 0.5) * width, (key.y + 0.5) * width, 0.0
        return min(math.dist(each.position, middle) for each in self.detail_centres) / width


def urgency(key: ColumnKey, width: float, focus: Focus, view: View) -> float:
    """Return a column's remoteness, raised if it is behind the eye. The lowest are made first."""
    remoteness = focus.remoteness(key, width)
    if remoteness < 1 or not view.perspective:
        return remoteness
    x, y = (key.x + 0.5) * width - view.eye[0], (key.y + 0.5) * width - view.eye[1]
    forward_x, forward_y, forward_z = view.forward
    ahead = x * forward_x + y * forward_y + width / 2  # half a width allows for the column's corners
    least_cosine = IN_FRONT - abs(forward_z)  # looking down, all sides are in view
    return remoteness if ahead > least_cosine * math.hypot(x, y) else BEHIND * remoteness


def _ground_in_sight(field: Field, view: View, reach: float) -> np.ndarray | None:
    """Return roughly the x and y at which the line of sight meets the ground, or None if it does not."""
    eye, forward = np.array(view.eye), np.array(view.forward)
    middle = 0.0  # of the stretch to search, in metres from the eye
    if forward[2] < LOOKING_DOWN:
        # Centred on the height of the ground, so that a view from orbit costs no more than one from a hill.
        middle = (field.base_height(eye[None, :2])[0] - eye[2]) / forward[2]
    start = max(middle - reach, 0.0) if view.perspective else middle - reach
    distances = np.linspace(start, max(middle, start) + reach, SIGHT_SAMPLES)
    points = eye + distances[:, None] * forward
    below = points[:, 2] < field.base_height(points[:, :2], distances[1] - distances[0])
    return points[below.argmax(), :2] if below.any() else None


def find_focus(field: Field, view: View, settings: ViewSettings) -> Focus:
    """Return where a view needs detail.

    That is round the eye and, when the eye is high up or zoomed out, round the ground that it looks at.
    """
    x, y, z = view.eye
    if not view.perspective:
        looks_down = view.forward[2] < LOOKING_DOWN
        target = _ground_in_sight(field, view, settings.far_radius) if looks_down else None
        if target is not None:
            x, y = target.tolist()
        return Focus((DetailCentre(x, y),), (x, y))

    radius = settings.detail_radius * settings.width  # m
    altitude = max(z - float(field.top(np.array([[x, y]]))[0]), 0.0)
    eye = DetailCentre(x, y, altitude)
    is_detached = altitude > radius / 4 or view.orbit_distance > radius / 2
    target = _ground_in_sight(field, view, settings.far_radius) if is_detached else None
    if target is None:
        return Focus((eye,), (x, y))

    target_x, target_y = target
    by_altitude = 0.5 + min(altitude / radius, 1) ** 2 / 2
    # From far off, the eye's own levels are fine enough, and only a little is needed to snap to.
    distance = math.dist(eye.position, (target_x, target_y, z - altitude))
    by_distance = min(2 * radius / max(distance, 1), 1)
    least_reach = min(2 / settings.detail_radius, 1)  # two columns
    ahead = DetailCentre(target_x, target_y, reach=max(by_altitude * by_distance, least_reach))
    # The horizon's centre moves from the eye to the target as the eye rises from one radius to four.
    share = min(max((altitude - radius) / (3 * radius), 0.0), 1.0)
    return Focus((ahead, eye), (x + (ahead.x - x) * share, y + (ahead.y - y) * share))


_edited_by_width: WeakKeyDictionary[Sculpt | ShapeStack, dict[float, set[tuple[int, ...]]]] = (
    WeakKeyDictionary()
)


def _edited_places(edits: Sculpt | ShapeStack, width: float) -> set[tuple[int, ...]]:
    """Return the places of the columns of this width that hold the middle of an edit's box."""
    known = _edited_by_width.setdefault(edits, {})
    if width not in known:
        places = np.floor(edits.boxes.mean(axis=1)[:, :2] / width).astype(np.int64)
        known[width] = set(map(tuple, np.unique(places, axis=0).tolist()))
    return known[width]


def _split_distance(settings: ViewSettings, level: int, detail_share: float) -> float:
    """Return the metres within which a column of this level is split."""
    radius = max(settings.detail_radius * detail_share, LEAST_RADIUS)  # in columns of the level below
    width = settings.width * 2 ** (level - 1)
    levels_past_full = max(math.log2(radius * width / FULL_REACH), 0)
    return max(radius * TAPER**levels_past_full, min(radius, LEAST_TAPERED_RADIUS)) * width


def plan_quadtree(
    field: Field, focus: Focus, settings: ViewSettings, detail_share: float, before: Quadtree
) -> Quadtree:
    """Return the columns for a focus, with `detail_share` of the detail radius.

    The roots and branches of the tree `before` stay a little longer, by `SLACK`.
    """
    centres = np.array(focus.detail_centres)
    xy, altitudes, reaches = centres[:, None, :2], centres[:, 2:3], centres[:, 3:]

    def splits(level: int, places: np.ndarray) -> np.ndarray:
        width = settings.width * 2**level
        rows = places.tolist()
        squares_aside = (((places + 0.5) * width - xy) ** 2).sum(axis=2)  # indexed [centre, column]
        distances = (np.sqrt(squares_aside + altitudes**2) / reaches).min(axis=0)
        was_split = [(level, x, y) in before.branches for x, y in rows]
        distances -= np.where(was_split, SLACK * width, 0.0)
        if level > 1 and (edited := _edited_places(field.sculpt, width) | _edited_places(field.stack, width)):
            is_edited = [(x, y) in edited for x, y in rows]
            distances /= np.where(is_edited, max(SCULPT_REACH * detail_share, 1), 1)
        is_near = distances < _split_distance(settings, level, detail_share)
        if settings.pinned:
            return is_near | levels.touches(level, places, settings.pinned)
        return is_near

    top = settings.top_level
    root_width = settings.width * 2**top
    centre = np.array([focus.centre])
    candidates = levels.places_within(centre, settings.far_radius + SLACK * root_width, root_width)
    was_root = np.array([(top, x, y) in before.roots for x, y in candidates.tolist()])
    is_in_range = levels.squared_gaps(centre, candidates, root_width) <= settings.far_radius**2
    tree = levels.grow_quadtree(top, candidates[was_root | is_in_range], splits)
    assert tree
    return tree
