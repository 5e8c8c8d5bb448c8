"""Lets a terrain carry objects as its children, and leaves them in place when it goes. Loads no numba."""

from collections.abc import Iterable

import bpy
import numpy as np
from mathutils import Matrix

from ..blender import motion
from ..blender.space import is_terrains_child, placement_of
from ..blender.stamps import BUILT_FROM
from . import terrains

CARRIED = "karst_carried"  # an object property, which marks that Karst made it a terrain's child

# When Blender deletes a terrain, its children lose their parent and jump. These tell how to put them back.
# Objects and terrains are given by `session_uid`.
_parents: dict[int, int] = {}  # the terrain of each child
_carriers: dict[int, int] = {}  # the terrain of each object that is or was carried, for undo
_placements: dict[int, Matrix] = {}  # where each terrain last was


def carry(terrain: bpy.types.Object, obj: bpy.types.Object) -> None:
    """Make an object the terrain's child, without moving it. One that already has a parent keeps that."""
    if obj.parent or obj.library or obj.override_library or obj in motion.with_parents(terrain):
        return
    obj.parent = terrain
    obj.matrix_parent_inverse = placement_of(terrain).inverted_safe()
    obj[CARRIED] = True
    remember_parents([obj])


def put_down(obj: bpy.types.Object) -> None:
    """Undo `carry`, without moving the object."""
    if CARRIED in obj and is_terrains_child(obj):
        _unparent(obj, placement_of(obj.parent))
    obj.pop(CARRIED, None)


def _unparent(obj: bpy.types.Object, parent_placement: Matrix) -> None:
    """Clear an object's parent without moving it. `parent_placement` is the parent's matrix in the world."""
    shift = parent_placement @ obj.matrix_parent_inverse
    obj.parent = None
    if np.allclose(shift.to_3x3(), np.eye(3), atol=1e-6):  # neither turned nor scaled
        obj.location += shift.translation  # setting the matrix could rewrite its rotation and scale
    else:
        obj.matrix_basis = shift @ obj.matrix_basis
    obj.pop(CARRIED, None)


def remember_parents(objects: Iterable[bpy.types.Object]) -> None:
    """Remember where the terrains are, and which of these objects are their children."""
    for terrain in terrains.in_file():
        _placements[terrain.session_uid] = placement_of(terrain).copy()
    for obj in objects:
        if obj.is_runtime_data or obj.library:
            continue
        if not is_terrains_child(obj):
            _parents.pop(obj.session_uid, None)
            obj.pop(CARRIED, None)  # the user has given it another parent, or none
            continue
        _parents[obj.session_uid] = obj.parent.session_uid
        if CARRIED in obj:
            _carriers[obj.session_uid] = obj.parent.session_uid


def leave_children(deleted: set[int]) -> None:
    """Keep the children of just deleted terrains in their places in the world."""
    _unparent_orphans({child: terrain for child, terrain in _parents.items() if terrain in deleted})


def leave_children_again(present: set[int]) -> None:
    """Keep carried objects in their places after undo or redo, if their terrain is not among the `present`.

    Blender records a deletion's undo step before `leave_children` has run, so the step lacks its work.
    """
    orphans = {child: terrain for child, terrain in _carriers.items() if terrain not in present}
    if orphans:
        carried = {obj.session_uid for obj in bpy.data.objects if CARRIED in obj}
        _unparent_orphans({child: terrain for child, terrain in orphans.items() if child in carried})


def _unparent_orphans(terrain_of: dict[int, int]) -> None:
    """Unparent the children of deleted terrains in place. `terrain_of` gives each child's terrain."""
    for obj in bpy.data.objects:
        terrain = terrain_of.get(obj.session_uid)
        if terrain not in _placements:
            continue
        # Built objects keep a deleted terrain in the file, and they stay its children.
        is_still_child = obj.parent and obj.parent.session_uid == terrain and BUILT_FROM not in obj
        if is_still_child or obj.parent is None:
            _unparent(obj, _placements[terrain])
            _parents.pop(obj.session_uid, None)


def forget() -> None:
    """Forget all parents and places, before another file is opened."""
    _parents.clear()
    _carriers.clear()
    _placements.clear()
