"""Tells whether a scene's frames may need different terrain, and brings the scene to a frame."""

from collections.abc import Iterator
from contextlib import contextmanager

import bpy

from ...core.mesh.styles import STYLES
from ..blender import motion, visibility
from ..blender.visibility import Placement
from . import shots


def may_differ(scene: bpy.types.Scene) -> bool:
    """Return whether the scene's frames may need different terrain.

    Keyed cameras, props and terrains do not count, since one mesh allows for their whole paths.
    """
    if motion.has_frame_handlers() or any(map(_may_change, visibility.terrains_in(scene))):
        return True
    # The haze follows the world's colour and the kind of camera.
    world = scene.world
    if world and (world.animation_data or (world.node_tree and world.node_tree.animation_data)):
        return True
    cameras = filter(None, {shots.camera_at(scene, frame) for frame in shots.frames_of(scene)})
    return len({getattr(camera.data, "type", "") for camera in cameras}) > 1


def changes_with_settings(terrain: bpy.types.Object) -> bool:
    """Return whether a terrain has an animated setting that needs a new mesh. Blocks hold their own snow."""
    paths, settings = motion.animated_paths(terrain), terrain.karst
    has_tide = settings.use_water and "karst.water_level" in paths
    return has_tide or (STYLES[settings.style].blocky and "karst.snow_line" in paths)


def _may_change(placed: Placement) -> bool:
    """Return whether a terrain may change between frames, as when its layers or clearings move on it."""
    terrain = placed.obj
    if changes_with_settings(terrain):
        return True
    if placed.instancers and placed.can_move:
        return True
    objects = [entry.object for entry in terrain.karst.stack if entry.use and entry.object]
    if terrain.karst.keep_clear:
        for member in terrain.karst.keep_clear.all_objects:
            objects += [member, *member.children_recursive]
    if motion.can_move(terrain) and any(terrain not in motion.with_parents(obj) for obj in objects):
        return True
    return any(motion.can_move(obj, carrier=terrain) or motion.can_deform(obj) for obj in objects)


@contextmanager
def evaluated(scene: bpy.types.Scene, *, anew: bool) -> Iterator[None]:
    """Make a scene the current one. With `anew`, its animation and scripts' handlers are applied first."""
    is_current = scene == bpy.context.scene
    view_layer = bpy.context.view_layer if is_current else scene.view_layers[0]
    with bpy.context.temp_override(scene=scene, view_layer=view_layer):
        view_layer.update()  # which also lets its results reach the objects themselves
        if anew:
            scene.frame_set(scene.frame_current, subframe=scene.frame_subframe)
        yield
