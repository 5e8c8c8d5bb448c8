"""The region box: an ordinary empty round the ground to work on. Loads no numba."""

from itertools import product
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...core.basics.errors import KarstError
from ..blender.space import Space, placement_of
from ..session import carrying, terrains

WIDTH, EXPORT_WIDTH = 512.0, 256.0  # m: of a new box, and of an export without one
BELOW, ABOVE = 24.0, 16.0  # m of room round the ground


def find_box(terrain: bpy.types.Object) -> bpy.types.Object | None:
    box = terrain.karst.region
    return box if box and box.users_scene else None


def active_box(context: bpy.types.Context) -> bpy.types.Object | None:
    """The active object, if it is a selected region box."""
    box = context.object
    is_shown = box and box.type == "EMPTY" and box.select_get() and box.visible_get()
    return box if is_shown and any(terrain.karst.region == box for terrain in terrains.in_file()) else None


def corners_of(empty: bpy.types.Object) -> np.ndarray:
    """The eight of a box-shaped empty, in the world."""
    matrix = np.array(placement_of(empty))
    return (
        np.array(list(product((-1, 1), repeat=3))) * empty.empty_display_size @ matrix[:3, :3].T
        + matrix[:3, 3]
    )


def ends_of(box: bpy.types.Object) -> np.ndarray:
    """Its low and high corner, along the world's axes."""
    corners = corners_of(box)
    return np.array([corners.min(axis=0), corners.max(axis=0)])


def set_ends(box: bpy.types.Object, ends: np.ndarray) -> None:
    box.matrix_world = Matrix.LocRotScale(
        ends.mean(axis=0), None, (ends[1] - ends[0]) / (2 * box.empty_display_size)
    )


def require_corners(terrain: bpy.types.Object) -> np.ndarray:
    if (box := find_box(terrain)) is None:
        raise KarstError("Add a region box first")
    return ends_of(box)


def export_box(terrain: bpy.types.Object, settings: Any) -> Any:
    """Return the corners to export: the region box's, or without one, those in an export's settings."""
    if find_box(terrain) or not any(settings.box_size):
        return require_corners(terrain)
    return settings.box_center - settings.box_size / 2, settings.box_center + settings.box_size / 2


def fit_to_ground(
    terrain: bpy.types.Object, middle: np.ndarray, width: float
) -> tuple[np.ndarray, np.ndarray]:
    """The middle and the size of a box that is `width` metres wide, and as high as the ground in it."""
    from ..stored import snapshot

    space, field = Space(terrain), snapshot.read_field(terrain)
    steps = np.linspace(-width / 2, width / 2, 65)
    xy = np.array(list(product(steps, steps))) + space.to_terrain(middle)[:2]
    heights = np.array([field.base_height(xy).min() - BELOW, field.top(xy).max() + ABOVE])
    low, high = np.sort(np.round(heights) * space.linear[2, 2] + space.origin[2])
    middle = np.round(middle / space.scale) * space.scale
    return np.array([*middle[:2], (low + high) / 2]), np.array(
        [width * space.scale, width * space.scale, high - low]
    )


def add_box(terrain: bpy.types.Object, middle: np.ndarray) -> bpy.types.Object:
    box, (middle, size) = (
        bpy.data.objects.new(f"{terrain.name} Region", None),
        fit_to_ground(terrain, middle, WIDTH),
    )
    box.empty_display_type, box.hide_render, box.show_in_front = "CUBE", True, True
    box.location, box.scale, box.lock_rotation = middle, size / 2, (True, True, True)
    bpy.context.collection.objects.link(box)
    carrying.carry(terrain, box)
    terrain.karst.region = box
    return box
