"""Seats objects on the ground, and keeps the resting ones there."""

import bpy
import numpy as np
from mathutils import Matrix, Vector
from mathutils.bvhtree import BVHTree

from ..core import rays
from ..core.block_ground import Solid, solid
from ..core.changes import changed_boxes
from ..core.field.field import Field
from ..core.limits import MAX_STROKE_HEIGHT
from . import snapshot
from .space import Space

ASSET_REACH = 16.0  # m from its origin that an instanced asset is taken to extend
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
            parts[root].append(_in_world(root.data, root.matrix_world))
    return parts


def _in_world(mesh: bpy.types.Mesh, placement: Matrix) -> tuple[np.ndarray, np.ndarray]:
    points, matrix = np.empty((len(mesh.vertices), 3), np.float32), np.array(placement)
    triangles = np.empty((len(mesh.loop_triangles), 3), np.int32)
    mesh.vertices.foreach_get("co", points.ravel())
    mesh.loop_triangles.foreach_get("vertices", triangles.ravel())
    return points @ matrix[:3, :3].T + matrix[:3, 3], triangles


def _underside(obj: bpy.types.Object, parts: list[tuple]) -> np.ndarray:
    """World points that can touch the ground: low vertices, and points on the faces between them."""
    if not parts:
        return np.array([obj.matrix_world.translation])
    starts = np.cumsum([0, *(len(points) for points, _ in parts)])
    points = np.concatenate([points for points, _ in parts])
    triangles = np.concatenate([faces + start for (_, faces), start in zip(parts, starts, strict=False)])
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


def _solid(terrain: bpy.types.Object, field: Field) -> Solid:
    return solid(field, terrain.karst.voxel_size, terrain.karst.style)


def _gap(field: Solid, points: np.ndarray) -> float:
    """How far the points can fall together, or must rise."""
    gaps = rays.clearance(field, points, 3 * MAX_STROKE_HEIGHT)
    # A branch that pokes into a cave's roof must not lift the tree onto the mountain.
    lowest = points[:, 2].argmin()
    plausible = gaps > min(gaps[lowest], 0) - np.ptp(points, axis=0).max() - 0.1
    return float(gaps[plausible].min())


def _move(obj: bpy.types.Object, space: Space, rise: float) -> None:
    matrix = obj.matrix_world.copy()
    matrix.translation += Vector(space.linear[:, 2] * rise)
    obj.matrix_world = matrix


def _without_children(objects: list[bpy.types.Object]) -> list[bpy.types.Object]:
    """A child moves with its parent."""
    chosen = set(objects)

    def is_carried(obj: bpy.types.Object) -> bool:
        return bool(obj.parent) and (obj.parent in chosen or is_carried(obj.parent))

    return [obj for obj in objects if not is_carried(obj)]


def drop(terrain: bpy.types.Object, objects: list[bpy.types.Object], *, by_origin: bool) -> None:
    bpy.context.view_layer.update()
    field, space = _solid(terrain, snapshot.field_of(terrain)), Space(terrain)
    movable = _without_children([obj for obj in objects if obj != terrain])
    for obj, parts in geometry(movable).items():
        _move(obj, space, -_gap(field, space.to_terrain(_underside(obj, [] if by_origin else parts))))


def _is_near(obj: bpy.types.Object, space: Space, boxes: np.ndarray) -> bool:
    """Roughly, and measured level, since evaluating every resting object would slow each stroke."""
    family = (obj, *obj.children_recursive) if obj.type == "EMPTY" else (obj,)
    corners = space.to_terrain(
        np.array([member.matrix_world @ Vector(corner) for member in family for corner in member.bound_box])
    )
    low, high = corners.min(axis=0) - ASSET_REACH, corners.max(axis=0) + ASSET_REACH
    return bool(((low <= boxes[:, 1]) & (high >= boxes[:, 0]))[:, :2].all(axis=1).any())


def follow(terrain: bpy.types.Object, before: Field, after: Field) -> None:
    """Move the resting objects whose ground has changed. One that was sunk into it stays sunk as far."""
    resting = [
        obj
        for scene in terrain.users_scene
        for obj in scene.objects
        if obj.karst_resting and not obj.library and obj != terrain
    ]
    if not resting or not (boxes := changed_boxes(before, after)):
        return
    bpy.context.view_layer.update()
    space, changed = Space(terrain), np.array(boxes)
    for obj, parts in geometry(
        [obj for obj in _without_children(resting) if _is_near(obj, space, changed)]
    ).items():
        points = space.to_terrain(_underside(obj, parts))
        was, now = (_gap(_solid(terrain, field), points) for field in (before, after))
        if abs(now - was) > 0.005:
            _move(obj, space, min(was, 0) - now)
