"""Which objects render, and which may move."""

import bpy


def rendered(scene: bpy.types.Scene) -> set[bpy.types.Object]:
    """In any of the scene's view layers, or its background scene."""
    layers = [layer for layer in scene.view_layers if layer.use] or scene.view_layers
    found = set().union(*(_rendered(layer.layer_collection) for layer in layers))
    return found | rendered(scene.background_set) if scene.background_set else found


def _rendered(layer: bpy.types.LayerCollection) -> set[bpy.types.Object]:
    if layer.collection.hide_render:
        return set()
    own = {obj for obj in (() if layer.exclude else layer.collection.objects) if not obj.hide_render}
    return own.union(*map(_rendered, layer.children))


def can_move(obj: bpy.types.Object) -> bool:
    """Or change in any other way from frame to frame."""
    is_animated = obj.animation_data or getattr(obj.data, "animation_data", None)
    return bool(is_animated or obj.constraints or obj.rigid_body or (obj.parent and can_move(obj.parent)))
