"""Tells what may change from frame to frame. Loads no numba."""

from collections.abc import Container, Iterator

import bpy

from . import compiler

# These modifiers change with the frame or with other data, though none of their settings points to an object.
_DYNAMIC_MODIFIERS = {
    *("BUILD", "CLOTH", "DYNAMIC_PAINT", "EXPLODE", "FLUID", "MESH_CACHE"),
    *("MESH_SEQUENCE_CACHE", "NODES", "OCEAN", "SOFT_BODY", "WAVE"),
}


def can_move(obj: bpy.types.Object, *, carrier: bpy.types.Object | None = None) -> bool:
    """Return whether an object's place or settings may change from frame to frame.

    Being taken along by `carrier`, as a child, does not count, and nor do a terrain's own settings.
    """
    has_own_keys = any(not path.startswith("karst.") for path in animated_paths(obj))
    is_animated = has_own_keys or getattr(obj.data, "animation_data", None)
    is_rigged = any(modifier.type == "ARMATURE" for modifier in obj.modifiers)
    if is_animated or is_rigged or obj.constraints or obj.rigid_body:
        return True
    return obj.parent not in (None, carrier) and can_move(obj.parent, carrier=carrier)


def can_turn(obj: bpy.types.Object) -> bool:
    """Return whether anything but its own, plain rotation decides which way an object faces."""
    is_keyed = any("rotation" in path for path in animated_paths(obj))
    return bool(is_keyed or obj.constraints or obj.rigid_body or (obj.parent and can_move(obj.parent)))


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
    return {curve.data_path for curve in curves_of(block)}


def curves_of(block: bpy.types.ID) -> list[bpy.types.FCurve]:
    """Return the F-curves of a datablock's drivers, action and strips."""
    if not (animation := block.animation_data):
        return []
    curves = list(animation.drivers)
    for player in (animation, *(strip for track in animation.nla_tracks for strip in track.strips)):
        for curve_set in curve_sets(player):
            curves.extend(curve_set)
    return curves


def curve_sets(player: bpy.types.AnimData | bpy.types.NlaStrip) -> list[bpy.types.bpy_prop_collection]:
    """Return the collections of F-curves that something plays. From Blender 4.4 they lie within layers."""
    if not (action := player.action):
        return []
    if bpy.app.version < (4, 4):
        return [action.fcurves]
    bags = (bag for layer in action.layers for strip in layer.strips for bag in strip.channelbags)
    return [bag.fcurves for bag in bags if bag.slot_handle == player.action_slot_handle]


def describe_curves(block: bpy.types.ID, paths: Container[str]) -> list[tuple]:
    """Return plain values that change when the keys or the drivers' expressions of some data paths do."""
    described = []
    for curve in curves_of(block):
        if curve.data_path in paths:
            keys = [
                (*key.co, *key.handle_left, *key.handle_right, key.interpolation)
                for key in curve.keyframe_points
            ]
            described.append((curve.data_path, curve.mute, curve.driver and curve.driver.expression, keys))
    return described
