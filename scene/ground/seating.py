"""Measures objects' undersides, and how far they lie from the ground."""

import bpy
import numpy as np
from mathutils import Matrix
from mathutils.bvhtree import BVHTree

from ...core.basics.limits import MAX_STROKE_HEIGHT
from ...core.mesh.join import joined_triangles
from ...core.queries import rays
from ...core.queries.block_ground import Solid
from ..blender import meshes
from ..blender.space import placement_of

GRID = 9  # points a side at which an object's underside is tried


def geometry(roots: list[bpy.types.Object]) -> dict[bpy.types.Object, list[tuple]]:
    """For each object, the world points and triangles of itself, its children and its instances."""
    root_of = {member: root for root in roots for member in (root, *root.children_recursive)}
    parts: dict[bpy.types.Object, list[tuple]] = {root: [] for root in roots}
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        root, shown = root_of.get((instance.parent or instance.object).original), instance.object
        if root and shown.type == "MESH" and shown.data.vertices:  # curves and text come as instanced meshes
            parts[root].append(_in_world(shown.data, instance.matrix_world))
    for root in roots:
        if not parts[root] and root.type == "MESH" and root.data.vertices:  # hidden, and so not evaluated
            parts[root].append(_in_world(root.data, placement_of(root)))
    return parts


def _in_world(mesh: bpy.types.Mesh, placement: Matrix) -> tuple[np.ndarray, np.ndarray]:
    points, triangles = meshes.read_triangles(mesh)
    matrix = np.array(placement)
    return points @ matrix[:3, :3].T + matrix[:3, 3], triangles


def underside(obj: bpy.types.Object, parts: list[tuple]) -> np.ndarray:
    """Return the world points that can touch the ground: low vertices, and points on the faces between."""
    if not parts:
        return np.array([placement_of(obj).translation])
    points, triangles = joined_triangles(parts)
    faces, low, high = (
        BVHTree.FromPolygons(points.tolist(), triangles.tolist()),
        points.min(axis=0),
        points.max(axis=0),
    )
    across = np.linspace(low[:2], high[:2], GRID + 2)[1:-1]
    hits = [faces.ray_cast((x, y, low[2] - 1), (0, 0, 1))[0] for x in across[:, 0] for y in across[:, 1]]
    rising = points[np.argsort(points[:, 2])]
    cells = ((rising[:, :2] - low[:2]) / np.maximum(high[:2] - low[:2], 1e-9) * 2 * GRID).astype(int)
    lowest = rising[np.unique(cells @ (1, 4 * GRID), return_index=True)[1]]
    return np.array([*lowest, *(hit for hit in hits if hit is not None)], np.float64)


def gap(field: Solid, points: np.ndarray) -> float:
    """Return how far the points can fall together, or must rise."""
    gaps = rays.clearance(field, points, 3 * MAX_STROKE_HEIGHT)
    # A branch that pokes into a cave's roof must not lift the tree onto the mountain.
    lowest = points[:, 2].argmin()
    plausible = gaps > min(gaps[lowest], 0) - np.ptp(points, axis=0).max() - 0.1
    return float(gaps[plausible].min())


def without_children(objects: list[bpy.types.Object]) -> list[bpy.types.Object]:
    """Return the objects that none of the others carries as a parent."""
    chosen = set(objects)

    def is_carried(obj: bpy.types.Object) -> bool:
        return bool(obj.parent) and (obj.parent in chosen or is_carried(obj.parent))

    return [obj for obj in objects if not is_carried(obj)]
