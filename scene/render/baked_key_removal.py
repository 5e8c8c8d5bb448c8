"""Takes the keyframes of `baked_keys` out of the open file. Loads no numba."""

import bpy

from ..blender import motion
from ..look import typed_values

GROUP = "Karst Bake"  # the name of the group that their curves are in
IS_BAKED = "karst_baked"  # a property of an action that holds nothing else


def remove_all() -> None:
    """Remove the keys from all datablocks but linked ones."""
    if not bpy.data.actions:
        return
    trees = [owner.node_tree for owner in (*bpy.data.materials, *bpy.data.worlds) if owner.node_tree]
    for block in (*bpy.data.scenes, *bpy.data.objects, *bpy.data.lights, *trees):
        if (animation := block.animation_data) and animation.action and not block.library:
            _remove_from(block, animation)


def _remove_from(block: bpy.types.ID, animation: bpy.types.AnimData) -> None:
    action = animation.action
    for curves in motion.curve_sets(animation):
        for curve in [each for each in curves if each.group and each.group.name == GROUP]:
            if isinstance(block, bpy.types.NodeTree):
                _adopt(block, curve.data_path)
            curves.remove(curve)
    if IS_BAKED in action and not any(map(len, motion.curve_sets(animation))):
        if animation.drivers or animation.nla_tracks:
            animation.action = None
        else:
            block.animation_data_clear()
        if not action.users:
            bpy.data.actions.remove(action)


def _adopt(tree: bpy.types.NodeTree, path: str) -> None:
    """Count a keyed value as Karst's own, since the file may have been saved on another frame without it."""
    owner_path, _, setting = path.rpartition(".")
    owner = tree.path_resolve(owner_path)
    if isinstance(owner, bpy.types.Node):
        typed_values.adopt(owner, [setting])
    else:
        typed_values.adopt(owner.node, [owner.name])
