"""Keeps plants out of the objects in a terrain's Keep Clear collection."""

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree

from ..blender import stamps
from ..blender.space import Space
from . import region, seating

HEADROOM = 25.0  # m. What is higher above the ground than this leaves room for a tree.
_BOX_FLOOR_AND_LID = np.array([(0, 2, 6), (0, 6, 4), (1, 5, 7), (1, 7, 3)])


def _exists(obj: bpy.types.Object, terrain: bpy.types.Object) -> bool:
    """A deleted object stays in the collection, but is in no scene. Nor is an instanced or a linked one."""
    is_elsewhere = obj.library or not terrain.users_scene
    return bool(obj.users_scene or (is_elsewhere and len(obj.users_collection) > 1))


def objects_of(terrain: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the objects that the terrain's plants keep clear of, by name."""
    held = terrain.karst.keep_clear.all_objects if terrain.karst.keep_clear else ()
    return sorted((obj for obj in held if obj != terrain and _exists(obj, terrain)), key=lambda obj: obj.name)


def _shapes(terrain: bpy.types.Object) -> list[tuple[np.ndarray, np.ndarray]]:
    """Points in the terrain's space, and triangles."""
    objects = objects_of(terrain)
    space, shapes = Space(terrain), []
    for obj, parts in seating.geometry(objects).items() if objects else ():
        if not parts and obj.type == "EMPTY":
            shapes.append((space.to_terrain(region.corners_of(obj)), _BOX_FLOOR_AND_LID))
        shapes += [(space.to_terrain(points), triangles) for points, triangles in parts if len(triangles)]
    return shapes


class Clearings:
    def __init__(self, terrain: bpy.types.Object) -> None:
        self._shapes, self._margin = _shapes(terrain), terrain.karst.clear_margin
        self.stamp = stamps.digest(self._margin, *(points for points, _ in self._shapes))

    def spare(self, positions: np.ndarray) -> np.ndarray:
        """Whether a plant may stand at each of (n, 3) points."""
        spared, margin = np.ones(len(positions), bool), self._margin
        for points, triangles in self._shapes:
            low, high = points.min(axis=0), points.max(axis=0)
            near = (positions > low - margin - (0, 0, HEADROOM)) & (positions < high + margin + (0, 0, 1))
            if len(rows := np.flatnonzero(spared & near.all(axis=1))):
                seen_from_above = (points - low) * (1, 1, 0)
                footprint = BVHTree.FromPolygons(seen_from_above.tolist(), triangles.tolist())
                places = ((positions[rows] - low) * (1, 1, 0)).tolist()
                spared[rows] = [footprint.find_nearest(place, margin + 1e-3)[0] is None for place in places]
        return spared
