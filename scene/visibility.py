"""Which objects render, and which may move."""

import bpy


def rendered(scene: bpy.types.Scene) -> set[bpy.types.Object]:
    """In any of the scene's view layers, or its background scene."""
    layers = [layer for layer in scene.view_layers if layer.use] or scene.view_layers
    found = set().union(*(_rendered(layer.layer_collection) for layer in layers))
    return found | rendered(scene.background_set) if scene.background_set else found


def _may_appear(obj: bpy.types.Object) -> bool:
    """A terrain whose visibility may be animated."""
    return bool(obj.type == "EMPTY" and obj.animation_data and obj.karst.format_version)


def _rendered(layer: bpy.types.LayerCollection) -> set[bpy.types.Object]:
    if layer.collection.hide_render:
        return set()
    own = {
        obj
        for obj in (() if layer.exclude else layer.collection.objects)
        if not obj.hide_render or _may_appear(obj)
    }
    return own.union(*map(_rendered, layer.children))


def can_move(obj: bpy.types.Object) -> bool:
    """Or change in any other way from frame to frame."""
    is_animated = obj.animation_data or getattr(obj.data, "animation_data", None)
    is_rigged = any(modifier.type == "ARMATURE" for modifier in obj.modifiers)
    return bool(
        is_animated or is_rigged or obj.constraints or obj.rigid_body or (obj.parent and can_move(obj.parent))
    )


def scenes_in(scene: bpy.types.Scene) -> list[bpy.types.Scene]:
    """Itself, and those that its sequencer and compositor render in turn."""
    scenes = [scene]
    for each in scenes:
        editor = each.render.use_sequencer and each.sequence_editor
        # Both were renamed in Blender 5.0.
        strips = (
            (editor.strips_all if hasattr(editor, "strips_all") else editor.sequences_all) if editor else ()
        )
        tree = each.compositing_node_group if bpy.app.version >= (5, 0) else each.use_nodes and each.node_tree
        for user in [*strips, *(tree.nodes if tree and each.render.use_compositing else ())]:
            if (used := getattr(user, "scene", None)) and not user.mute and used not in scenes:
                scenes.append(used)
    return scenes
