"""Finds which scenes and objects a render shows, and where. Loads no numba."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import bpy
from mathutils import Matrix

from . import motion
from .space import is_terrain

MAX_NESTING = 8  # collection instances within one another, which is also Blender's own limit


class Placement(NamedTuple):
    """One place at which an object shows: directly in the scene, or through collection instances."""

    obj: bpy.types.Object
    instancers: tuple[bpy.types.Object, ...] = ()  # from the outermost

    @property
    def chain(self) -> tuple[bpy.types.Object, ...]:
        """The objects whose transforms add up to its place, from the one in the scene to itself."""
        return (*self.instancers, self.obj)

    @property
    def can_move(self) -> bool:
        """Whether the object or any of its instancers may change from frame to frame."""
        return any(map(motion.can_move, self.chain))

    def matrix(self, depsgraph: bpy.types.Depsgraph | None = None) -> Matrix:
        """Return its matrix in the world: as last evaluated, or in another depsgraph."""
        matrix = Matrix()
        for obj in self.chain:
            matrix @= (obj.evaluated_get(depsgraph) if depsgraph else obj).matrix_world
            if obj != self.obj:
                matrix @= Matrix.Translation(-obj.instance_collection.instance_offset)
        return matrix


def rendered_objects(scene: bpy.types.Scene) -> set[bpy.types.Object]:
    """Return the objects that render on this frame, in the scene's view layers or its background scene.

    A terrain whose Disable in Renders is animated counts on every frame.
    """
    return {obj for obj in _members(scene) if not obj.hide_render or _is_terrain_that_may_render(obj)}


def ever_rendered(scene: bpy.types.Scene) -> set[bpy.types.Object]:
    """Return the objects that may render on some frame, wherever the playhead is."""
    return set(filter(_may_render, _members(scene)))


def _may_render(obj: bpy.types.Object) -> bool:
    """Return whether an object is enabled in renders, or has that setting animated."""
    return not obj.hide_render or "hide_render" in motion.animated_paths(obj)


def _is_terrain_that_may_render(obj: bpy.types.Object) -> bool:
    return is_terrain(obj) and _may_render(obj)


def _members(scene: bpy.types.Scene) -> set[bpy.types.Object]:
    """Return the objects of the collections that render, in a scene's view layers and background scene."""
    layers = [layer for layer in scene.view_layers if layer.use] or scene.view_layers
    found = set().union(*(_members_of_layer(layer.layer_collection) for layer in layers))
    if scene.background_set:
        return found | _members(scene.background_set)
    return found


def _members_of_layer(layer: bpy.types.LayerCollection) -> set[bpy.types.Object]:
    if layer.collection.hide_render:
        return set()
    own = set() if layer.exclude else set(layer.collection.objects)
    return own.union(*map(_members_of_layer, layer.children))


def instanced_by(instancer: bpy.types.Object) -> set[bpy.types.Object]:
    """Return the objects that may render in the collection that an object instances."""
    if instancer.instance_type != "COLLECTION" or not (collection := instancer.instance_collection):
        return set()
    return set(filter(_may_render, _members_of_collection(collection)))


def _members_of_collection(collection: bpy.types.Collection) -> set[bpy.types.Object]:
    if collection.hide_render:
        return set()
    return set(collection.objects).union(*map(_members_of_collection, collection.children))


def rendered_beside(placed: Placement, scene: bpy.types.Scene) -> set[bpy.types.Object]:
    """Return the objects that may render in the same space: those of its instance, or of the scene."""
    return instanced_by(placed.instancers[-1]) if placed.instancers else ever_rendered(scene)


def terrains_in(scene: bpy.types.Scene) -> list[Placement]:
    """Return each place at which a terrain may render."""
    return sorted(_terrains_among(ever_rendered(scene), ()), key=lambda placed: repr(placed.chain))


def _terrains_among(objects: set[bpy.types.Object], instancers: tuple) -> Iterator[Placement]:
    """Yield the terrains among some objects, and within the collections that those instance."""
    members: dict[bpy.types.Collection, set] = {}  # a forest may instance one collection many times
    for obj in objects:
        if is_terrain(obj):
            yield Placement(obj, instancers)
        elif obj.instance_type == "COLLECTION" and len(instancers) < MAX_NESTING:
            if (collection := obj.instance_collection) not in members:
                members[collection] = {each for each in instanced_by(obj) if each.type == "EMPTY"}
            yield from _terrains_among(members[collection], (*instancers, obj))


def scene_strips(scene: bpy.types.Scene) -> list[Any]:
    """Return the strips through which a scene's sequencer renders other scenes."""
    editor = scene.sequence_editor
    if not (scene.render.use_sequencer and editor):
        return []
    strips = editor.strips_all if hasattr(editor, "strips_all") else editor.sequences_all  # before 4.4
    return [strip for strip in strips if getattr(strip, "scene", None) and not strip.mute]


def composited_scenes(scene: bpy.types.Scene) -> list[bpy.types.Scene]:
    """Return the other scenes that a scene's compositor renders, on the same frame."""
    if bpy.app.version >= (5, 0):
        tree = scene.compositing_node_group
    else:
        tree = scene.node_tree if scene.use_nodes else None
    if not (tree and scene.render.use_compositing):
        return []
    used = (node.scene for node in tree.nodes if getattr(node, "scene", None) and not node.mute)
    return [each for each in dict.fromkeys(used) if each != scene]


def scenes_in(scene: bpy.types.Scene) -> list[bpy.types.Scene]:
    """Return the scene, and those that its sequencer and compositor render in turn."""
    scenes = [scene]
    for each in scenes:  # the list grows meanwhile, so the scenes that are found are searched too
        used = [*(strip.scene for strip in scene_strips(each)), *composited_scenes(each)]
        scenes += [other for other in dict.fromkeys(used) if other not in scenes]
    return scenes


def scene_of(obj: bpy.types.Object) -> bpy.types.Scene:
    """Return the current scene, or if an object is in others only, the first of those."""
    scenes = obj.users_scene
    return scenes[0] if scenes and bpy.context.scene not in scenes else bpy.context.scene
