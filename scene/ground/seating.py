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
from ..blender.space import placement_of, transformed

GRID = 9  # rays along each side of the grid that finds an object's underside
_REACH = 3 * MAX_STROKE_HEIGHT  # m within which the ground is sought, above or below a point
_SLACK = 0.1  # m, besides an object's size, by which one point may lie deeper than its lowest one does


def geometry(roots: list[bpy.types.Object]) -> dict[bpy.types.Object, list[tuple]]:
    """Return for each object the meshes of itself, its children and its instances.

    Each mesh is a pair of its points in the world and its triangles.
    """
    root_of = {member: root for root in roots for member in (root, *root.children_recursive)}
    parts: dict[bpy.types.Object, list[tuple]] = {root: [] for root in roots}
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        root = root_of.get((instance.parent or instance.object).original)
        shown = instance.object
        if root and shown.type == "MESH" and shown.data.vertices:  # curves and text come as instanced meshes
            parts[root].append(_in_world(shown.data, instance.matrix_world))
    for root in roots:
        if not parts[root] and root.type == "MESH" and root.data.vertices:  # hidden, and so not evaluated
            parts[root].append(_in_world(root.data, placement_of(root)))
    return parts


def _in_world(mesh: bpy.types.Mesh, placement: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Return a mesh's points, moved into the world by `placement`, and its triangles."""
    points, triangles = meshes.read_triangles(mesh)
    matrix = np.array(placement)
    return transformed(points, matrix), triangles


def underside(obj: bpy.types.Object, parts: list[tuple]) -> np.ndarray:
    """Return the (n, 3) world points at which an object can touch the ground.

    They are the low vertices of its `parts` from `geometry`, and points on the faces between those. Without
    any parts, the only point is its origin.
    """
    if not parts:
        return np.array([placement_of(obj).translation])
    points, triangles = joined_triangles(parts)
    low, high = points.min(axis=0), points.max(axis=0)
    hits = _hits_from_below(points, triangles, low, high)
    return np.array([*_lowest_vertices(points, low, high), *hits], np.float64)


def _hits_from_below(points: np.ndarray, triangles: np.ndarray, low: np.ndarray, high: np.ndarray) -> list:
    """Return where a grid of upward rays first meets a mesh, whose bounds are `low` and `high`."""
    tree = BVHTree.FromPolygons(points.tolist(), triangles.tolist())
    xs, ys = np.linspace(low[:2], high[:2], GRID + 2)[1:-1].T  # without the very edges
    below = low[2] - 1
    hits = (tree.ray_cast((x, y, below), (0, 0, 1)) for x in xs for y in ys)
    return [location for location, _, _, _ in hits if location is not None]


def _lowest_vertices(points: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Return the lowest point in each cell of a grid from `low` to `high`, seen from above."""
    rising = points[np.argsort(points[:, 2])]
    size = np.maximum(high[:2] - low[:2], 1e-9)  # never 0, even for a flat object
    cells = ((rising[:, :2] - low[:2]) / size * 2 * GRID).astype(int)  # twice as fine as the rays
    cell_numbers = cells @ (1, 4 * GRID)  # any stride beyond the last cell keeps them distinct
    _, first_rows = np.unique(cell_numbers, return_index=True)
    return rising[first_rows]


def gap(field: Solid, points: np.ndarray) -> float:
    """Return how far an object's points can fall together. It is negative if they must rise."""
    gaps = rays.clearance(field, points, _REACH)
    # A branch that pokes into a cave's roof must not lift the tree onto the mountain. So a point is ignored
    # if it is buried deeper than the lowest point, by more than the object's size.
    lowest = points[:, 2].argmin()
    size = np.ptp(points, axis=0).max()
    is_plausible = gaps > min(gaps[lowest], 0) - size - _SLACK
    return float(gaps[is_plausible].min())


def without_children(objects: list[bpy.types.Object]) -> list[bpy.types.Object]:
    """Return the objects that have none of the others among their ancestors."""
    chosen = set(objects)

    def is_carried(obj: bpy.types.Object) -> bool:
        return bool(obj.parent) and (obj.parent in chosen or is_carried(obj.parent))

    return [obj for obj in objects if not is_carried(obj)]
