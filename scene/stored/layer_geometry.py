"""The geometry of a layer's object, with its modifiers, in its own space."""

from collections.abc import Iterable
from typing import NamedTuple

import bpy
import numpy as np
from mathutils import Matrix

from ...core.basics.errors import KarstError
from ...core.basics.limits import MAX_SHAPE_TRIANGLES
from ...core.mesh.join import joined_triangles
from ..blender import meshes, motion, stamps, stand_in
from ..blender.space import transformed
from . import curves

_COUNT_EVERY = 64  # instances between checks of the total number of triangles


class Geometry(NamedTuple):
    """What a layer takes from its object, in the object's own space, with a stamp of that."""

    is_curve: bool
    arrays: list[np.ndarray]  # a curve's lines, or a mesh's points and triangles
    stamp: str


def _triangles(mesh: bpy.types.Mesh | None, matrix: Matrix | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return a mesh's points, moved by `matrix` if there is one, and its triangles."""
    if mesh is None:
        return np.empty((0, 3), np.float32), np.empty((0, 3), np.int32)
    triangle_count = len(mesh.loops) - 2 * len(mesh.polygons)  # a face with n corners gives n - 2
    if triangle_count > MAX_SHAPE_TRIANGLES:
        raise KarstError(f"it has over {MAX_SHAPE_TRIANGLES:,} triangles")
    points, triangles = meshes.read_triangles(mesh)
    if matrix:
        points = transformed(points, matrix)
    return points, triangles


def _read_mesh(obj: bpy.types.Object, depsgraph: bpy.types.Depsgraph | None) -> list[np.ndarray]:
    """Return an object's points and triangles. With a depsgraph, its Geometry Nodes instances count too."""
    try:
        parts = [_triangles(obj.to_mesh())]
    finally:
        obj.to_mesh_clear()
    if depsgraph and any(modifier.type == "NODES" for modifier in obj.original.modifiers):
        to_own = obj.matrix_world.inverted_safe()
        for instance in depsgraph.object_instances:
            is_own = instance.is_instance and instance.parent.original == obj.original
            if not (is_own and instance.object.type == "MESH"):
                continue
            parts.append(_triangles(instance.object.data, to_own @ instance.matrix_world))
            if len(parts) % _COUNT_EVERY == 0 and sum(len(faces) for _, faces in parts) > MAX_SHAPE_TRIANGLES:
                break
    return list(joined_triangles(parts))


def _is_deformed(obj: bpy.types.Object) -> bool:
    return bool(obj.modifiers or getattr(obj.data, "shape_keys", None))


def _read(obj: bpy.types.Object, depsgraph: bpy.types.Depsgraph | None, metres_per_unit: float) -> Geometry:
    """Return the geometry of an object that `depsgraph` has evaluated, or without one, of its own data."""
    if obj.type != "CURVE":
        arrays = _read_mesh(obj, depsgraph)
    elif depsgraph and _is_deformed(obj.original):
        try:
            arrays = curves.lines_of(obj.to_curve(depsgraph, apply_modifiers=True), metres_per_unit)
        finally:
            obj.to_curve_clear()
    else:
        arrays = curves.lines_of(obj.original.data, metres_per_unit)
    return Geometry(obj.type == "CURVE", arrays, stamps.digest(obj.type, *arrays))


def read_shown(obj: bpy.types.Object, depsgraph: bpy.types.Depsgraph, metres_per_unit: float) -> Geometry:
    """Return the geometry of an object that shows, and that the depsgraph has therefore evaluated."""
    return _read(obj.evaluated_get(depsgraph), depsgraph, metres_per_unit)


def inputs_stamp(obj: bpy.types.Object) -> str:
    """Return a stamp of a hidden object's own data and its modifiers' settings.

    That is all that its geometry depends on, unless `motion.can_deform` is true of it.
    """
    return stamps.digest(_read(obj, None, 1.0).stamp, *map(stamps.digest_settings, obj.modifiers))


def read_hidden(obj: bpy.types.Object, metres_per_unit: float) -> Geometry:
    """Return the geometry of a hidden object.

    Blender evaluates only what shows, so a deformed object is copied and shown in a scene of its own.
    """
    if not (_is_deformed(obj) or motion.can_deform(obj)):
        return _read(obj, None, metres_per_unit)
    copy = obj.copy()
    try:
        copy.hide_viewport = False
        with stand_in.scene_for(bpy.context.scene, (), "updating") as scene:
            scene.collection.objects.link(copy)
            scene.view_layers[0].update()
            return read_shown(copy, scene.view_layers[0].depsgraph, metres_per_unit)
    finally:
        bpy.data.objects.remove(copy)


def evaluate_hidden(objects: Iterable[bpy.types.Object]) -> None:
    """Apply the keyframes, drivers and constraints of hidden objects, which Blender leaves undone."""
    if moving := list(filter(_needs_evaluating, objects)):
        with stand_in.scene_for(bpy.context.scene, moving, "updating") as scene:
            scene.view_layers[0].update()  # which writes its results to the objects themselves


def _needs_evaluating(obj: bpy.types.Object) -> bool:
    """Return whether an object's place depends on more than its own transform and those of its parents."""
    if motion.can_move(obj):
        return True
    return bool(obj.parent) and (obj.parent_type != "OBJECT" or _needs_evaluating(obj.parent))


def placement(obj: bpy.types.Object, *, is_evaluated: bool) -> Matrix:
    """Return an object's matrix in the world. For a hidden one, call `evaluate_hidden` first."""
    if is_evaluated or _needs_evaluating(obj):
        return obj.matrix_world
    if obj.parent is None:
        return obj.matrix_basis
    return placement(obj.parent, is_evaluated=False) @ obj.matrix_parent_inverse @ obj.matrix_basis
