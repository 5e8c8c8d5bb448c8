"""Keeps plants out of the objects in a terrain's Keep Clear collection."""

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree

from ..blender import stamps
from ..blender.space import Space
from . import region, seating

HEADROOM = 25.0  # m. What is higher above the ground than this leaves room for a tree.
_SUNK = 1.0  # m. An object whose top is less deep than this under the ground still clears it.
_SLACK = 1e-3  # m added to the margin, so that a margin of 0 still finds the places within a footprint
# The triangles of a box's bottom and top, over the corners that `region.corners_of` gives.
_BOX_FLOOR_AND_LID = np.array([(0, 2, 6), (0, 6, 4), (1, 5, 7), (1, 7, 3)])


def _exists(obj: bpy.types.Object, terrain: bpy.types.Object) -> bool:
    """Return whether an object of the Keep Clear collection has not been deleted.

    A deleted object stays in that collection, but is in no scene. An instanced or a linked object is in no
    scene either, so it counts if it is also in another collection.
    """
    is_elsewhere = obj.library or not terrain.users_scene
    return bool(obj.users_scene or (is_elsewhere and len(obj.users_collection) > 1))


def objects_of(terrain: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the objects that the terrain's plants keep clear of, sorted by name."""
    collection = terrain.karst.keep_clear
    if not collection:
        return []
    objects = [obj for obj in collection.all_objects if obj != terrain and _exists(obj, terrain)]
    return sorted(objects, key=lambda obj: obj.name)


def _read_shapes(terrain: bpy.types.Object) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the points, in the terrain's space, and the triangles of each mesh to keep clear of.

    An empty that has no geometry among its children or instances counts as its box.
    """
    objects = objects_of(terrain)
    if not objects:
        return []
    space = Space(terrain)
    shapes = []
    for obj, parts in seating.geometry(objects).items():
        if not parts and obj.type == "EMPTY":
            shapes.append((space.to_terrain(region.corners_of(obj)), _BOX_FLOOR_AND_LID))
        shapes += [(space.to_terrain(points), triangles) for points, triangles in parts if len(triangles)]
    return shapes


class Clearings:
    """The places where a terrain's plants may not stand, as they are when this is created."""

    def __init__(self, terrain: bpy.types.Object) -> None:
        self._shapes = _read_shapes(terrain)
        self._margin = terrain.karst.clear_margin
        self.stamp = stamps.digest(self._margin, *(points for points, _ in self._shapes))

    def allows(self, positions: np.ndarray) -> np.ndarray:
        """Return whether a plant may stand at each of (n, 3) points in the terrain's space."""
        allowed = np.ones(len(positions), bool)
        margin = self._margin
        for points, triangles in self._shapes:
            low, high = points.min(axis=0), points.max(axis=0)
            near = (positions > low - margin - (0, 0, HEADROOM)) & (positions < high + margin + (0, 0, _SUNK))
            rows = np.flatnonzero(allowed & near.all(axis=1))
            if not len(rows):
                continue
            seen_from_above = (points - low) * (1, 1, 0)
            footprint = BVHTree.FromPolygons(seen_from_above.tolist(), triangles.tolist())
            places = ((positions[rows] - low) * (1, 1, 0)).tolist()
            hits = (footprint.find_nearest(place, margin + _SLACK) for place in places)
            allowed[rows] = [location is None for location, _, _, _ in hits]
        return allowed
