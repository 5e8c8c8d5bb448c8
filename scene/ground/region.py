"""The region box: an ordinary empty round the ground to work on. Loads no numba."""

from itertools import product
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...core.basics.errors import KarstError
from ..blender.space import Space, placement_of, transformed
from ..session import carrying, terrains

WIDTH = 512.0  # m, of a new box
EXPORT_WIDTH = 256.0  # m, of an export that has no box
BELOW, ABOVE = 24.0, 16.0  # m of room that a box leaves under and over the ground
_SAMPLES = 65  # heights along each side of the grid that a box is fitted to


def find_box(terrain: bpy.types.Object) -> bpy.types.Object | None:
    """Return a terrain's region box, or None if it has none or that has been deleted."""
    box = terrain.karst.region
    return box if box and box.users_scene else None


def active_box(context: bpy.types.Context) -> bpy.types.Object | None:
    """Return the active object if it is a region box that is selected and visible, and otherwise None."""
    box = context.object
    is_shown = box and box.type == "EMPTY" and box.select_get() and box.visible_get()
    return box if is_shown and any(terrain.karst.region == box for terrain in terrains.in_file()) else None


def corners_of(empty: bpy.types.Object) -> np.ndarray:
    """Return the (8, 3) corners of a box-shaped empty, in the world."""
    matrix = np.array(placement_of(empty))
    corners = np.array(list(product((-1, 1), repeat=3))) * empty.empty_display_size
    return transformed(corners, matrix)


def ends_of(box: bpy.types.Object) -> np.ndarray:
    """Return the (2, 3) low and high corner that enclose a box, along the world's axes."""
    corners = corners_of(box)
    return np.array([corners.min(axis=0), corners.max(axis=0)])


def set_ends(box: bpy.types.Object, ends: np.ndarray) -> None:
    """Move and scale a box to span a low and a high corner of the world, and clear its rotation."""
    low, high = ends
    scale = (high - low) / (2 * box.empty_display_size)
    box.matrix_world = Matrix.LocRotScale(ends.mean(axis=0), None, scale)


def require_corners(terrain: bpy.types.Object) -> np.ndarray:
    """Return the low and high corner of a terrain's region box in the world, or raise if it has none."""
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
    """Return the middle and the size, in the world, of a box round the ground at the world point `middle`.

    The box is `width` metres wide, and as high as the ground in it, with some room below and above.
    """
    from ..stored import snapshot

    space = Space(terrain)
    field = snapshot.read_field(terrain)
    steps = np.linspace(-width / 2, width / 2, _SAMPLES)
    xy = np.array(list(product(steps, steps))) + space.to_terrain(middle)[:2]
    heights = np.array([field.base_height(xy).min() - BELOW, field.top(xy).max() + ABOVE])
    low, high = np.sort(np.round(heights) * space.linear[2, 2] + space.origin[2])
    x, y = (np.round(middle / space.scale) * space.scale)[:2]  # at whole metres
    side = width * space.scale
    return np.array([x, y, (low + high) / 2]), np.array([side, side, high - low])


def add_box(terrain: bpy.types.Object, middle: np.ndarray) -> bpy.types.Object:
    """Add a region box round the ground at a world point, and make it the terrain's."""
    box = bpy.data.objects.new(f"{terrain.name} Region", None)
    middle, size = fit_to_ground(terrain, middle, WIDTH)
    box.empty_display_type = "CUBE"
    box.hide_render = True
    box.show_in_front = True
    box.location = middle
    box.scale = size / 2
    box.lock_rotation = (True, True, True)
    bpy.context.collection.objects.link(box)
    carrying.carry(terrain, box)
    terrain.karst.region = box
    return box
