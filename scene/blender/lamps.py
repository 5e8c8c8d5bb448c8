"""Reads Blender's lights."""

import bpy
from mathutils import Color

from . import visibility


def colour(light: bpy.types.Light) -> Color:
    """Return a light's colour, tinted by its temperature if it uses one."""
    if getattr(light, "use_temperature", False):  # from Blender 4.5
        return Color([a * b for a, b in zip(light.color, light.temperature_color, strict=True)])
    return light.color.copy()


def gain(light: bpy.types.Light) -> float:
    """Return the factor by which a light's exposure multiplies its power."""
    return 2 ** getattr(light, "exposure", 0.0)  # from Blender 4.5


def power(light: bpy.types.Light) -> float:
    """Return a light's power with its exposure applied. A negative one counts as 0."""
    return max(light.energy, 0.0) * gain(light)


def shown_lamps(terrain: bpy.types.Object, *, render: bool) -> list[bpy.types.Object]:
    """Return the lamps in a terrain's scene that show in renders, or without `render`, in the viewport."""
    if not terrain.users_scene:
        return []
    scene = visibility.scene_of(terrain)
    if render:
        return [obj for obj in visibility.rendered_objects(scene) if obj.type == "LIGHT"]
    layer = bpy.context.view_layer if scene == bpy.context.scene else scene.view_layers[0]
    return [obj for obj in scene.objects if obj.type == "LIGHT" and obj.visible_get(view_layer=layer)]
