"""Tells what may change from frame to frame. Loads no numba."""

from collections.abc import Iterator

import bpy

from . import compiler

# These modifiers change with the frame or with other data, though none of their settings points to an object.
_DYNAMIC_MODIFIERS = {
    *("BUILD", "CLOTH", "DYNAMIC_PAINT", "EXPLODE", "FLUID", "MESH_CACHE"),
    *("MESH_SEQUENCE_CACHE", "NODES", "OCEAN", "SOFT_BODY", "WAVE"),
}


def can_move(obj: bpy.types.Object, *, carrier: bpy.types.Object | None = None) -> bool:
    """Return whether an object's place or settings may change from frame to frame.

    Being taken along by `carrier`, as a child, does not count.
    """
    is_animated = obj.animation_data or getattr(obj.data, "animation_data", None)
    is_rigged = any(modifier.type == "ARMATURE" for modifier in obj.modifiers)
    if is_animated or is_rigged or obj.constraints or obj.rigid_body:
        return True
    return obj.parent not in (None, carrier) and can_move(obj.parent, carrier=carrier)


def with_parents(obj: bpy.types.Object | None) -> Iterator[bpy.types.Object]:
    """Yield an object, its parent, and so on."""
    while obj:
        yield obj
        obj = obj.parent


def can_deform(obj: bpy.types.Object) -> bool:
    """Return whether an object's geometry depends on more than its own data and its modifiers' settings."""
    if getattr(obj.data, "shape_keys", None) or getattr(obj.data, "animation_data", None):
        return True
    if obj.modifiers and obj.animation_data:
        return True
    return any(each.type in _DYNAMIC_MODIFIERS or _points_to_data(each) for each in obj.modifiers)


def _points_to_data(modifier: bpy.types.Modifier) -> bool:
    """Return whether any of a modifier's settings refers to a datablock, such as an object or a texture."""
    pointers = (prop.identifier for prop in modifier.bl_rna.properties if prop.type == "POINTER")
    return any(isinstance(getattr(modifier, name), bpy.types.ID) for name in pointers)


def has_frame_handlers() -> bool:
    """Return whether a script or another add-on runs at each change of frame, and so may move anything."""
    handlers = (*bpy.app.handlers.frame_change_pre, *bpy.app.handlers.frame_change_post)
    modules = (str(getattr(handler, "__module__", "")) for handler in handlers)
    return any(not module.startswith(f"{compiler.PACKAGE}.") for module in modules)


def animated_paths(block: bpy.types.ID) -> set[str]:
    """Return the data paths of a datablock that have keyframes or drivers."""
    if not (animation := block.animation_data):
        return set()
    actions = [animation.action]
    for track in animation.nla_tracks:
        actions.extend(strip.action for strip in track.strips)
    curves = list(animation.drivers)
    for action in filter(None, actions):
        curves.extend(_curves(action))
    return {curve.data_path for curve in curves}


def _curves(action: bpy.types.Action) -> Iterator[bpy.types.FCurve]:
    """Return an action's F-curves. From Blender 4.4 they lie within its layers."""
    if bpy.app.version < (4, 4):
        return iter(action.fcurves)
    strips = (strip for layer in action.layers for strip in layer.strips)
    return (curve for strip in strips for bag in strip.channelbags for curve in bag.fcurves)
