"""Lets a terrain carry objects as its children, and leaves them in place when it goes. Loads no numba."""

from collections.abc import Iterable

import bpy
import numpy as np
from mathutils import Matrix

from ..blender import motion
from ..blender.space import placement_of
from ..blender.stamps import BUILT_FROM
from . import terrains

CARRIED = "karst_carried"  # an object property: Karst made it a terrain's child

# Blender forgets these when it deletes a terrain, and its children then jump. All keys are `session_uid`s.
_parents: dict[int, int] = {}  # the terrain of each child
_carriers: dict[int, int] = {}  # the terrain of each object that is or was carried, for undo
_placements: dict[int, Matrix] = {}  # where each terrain last was


def carry(terrain: bpy.types.Object, obj: bpy.types.Object) -> None:
    """Make an object the terrain's child, where it is. One that has a parent keeps following that."""
    if obj.parent or obj.library or obj.override_library or obj in motion.with_parents(terrain):
        return
    obj.parent = terrain
    obj.matrix_parent_inverse = placement_of(terrain).inverted_safe()
    obj[CARRIED] = True
    note([obj])


def put_down(obj: bpy.types.Object) -> None:
    """Undo `carry`, and leave the object where it is now."""
    if CARRIED in obj and _is_child(obj):
        _unparent(obj, placement_of(obj.parent))
    obj.pop(CARRIED, None)


def _is_child(obj: bpy.types.Object) -> bool:
    return bool(obj.parent and obj.parent.karst.format_version and obj.parent_type == "OBJECT")


def _unparent(obj: bpy.types.Object, parent_placement: Matrix) -> None:
    shift = parent_placement @ obj.matrix_parent_inverse
    obj.parent = None
    if np.allclose(shift.to_3x3(), np.eye(3), atol=1e-6):
        obj.location += shift.translation  # setting the matrix could rewrite its rotation and scale
    else:
        obj.matrix_basis = shift @ obj.matrix_basis
    obj.pop(CARRIED, None)


def note(objects: Iterable[bpy.types.Object]) -> None:
    """Remember where the terrains are, and which of these objects are their children."""
    for terrain in terrains.in_file():
        _placements[terrain.session_uid] = placement_of(terrain).copy()
    for obj in objects:
        if obj.is_runtime_data or obj.library:
            continue
        if not _is_child(obj):
            _parents.pop(obj.session_uid, None)
            obj.pop(CARRIED, None)  # the user has given it another parent, or none
            continue
        _parents[obj.session_uid] = obj.parent.session_uid
        if CARRIED in obj:
            _carriers[obj.session_uid] = obj.parent.session_uid


def leave_children(deleted: set[int]) -> None:
    """Keep the children of terrains that were just deleted where they were."""
    _leave({child: terrain for child, terrain in _parents.items() if terrain in deleted})


def leave_children_again(present: set[int]) -> None:
    """Do the same after undo or redo, since a deletion's step is made before its children are seen to."""
    if orphans := {child: terrain for child, terrain in _carriers.items() if terrain not in present}:
        carried = {obj.session_uid for obj in bpy.data.objects if CARRIED in obj}
        _leave({child: terrain for child, terrain in orphans.items() if child in carried})


def _leave(terrain_of: dict[int, int]) -> None:
    for obj in bpy.data.objects:
        if (terrain := terrain_of.get(obj.session_uid)) not in _placements:
            continue
        # Built objects keep a deleted terrain in the file, and they stay its children.
        is_held = obj.parent and obj.parent.session_uid == terrain and BUILT_FROM not in obj
        if is_held or obj.parent is None:
            _unparent(obj, _placements[terrain])
            _parents.pop(obj.session_uid, None)


def forget() -> None:
    _parents.clear()
    _carriers.clear()
    _placements.clear()
