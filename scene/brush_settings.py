"""The brushes' settings. They live on the workspace, like Blender's tools: saved, but left alone by undo."""

import bpy
from bpy.props import FloatProperty, PointerProperty

from ..core.limits import MAX_BRUSH_RADIUS


class KarstBrush(bpy.types.PropertyGroup):
    radius: FloatProperty(
        name="Radius",
        description="Radius of the brush, in metres",
        min=0.25,
        max=MAX_BRUSH_RADIUS,
        soft_max=64,
        default=4.0,
    )
    strength: FloatProperty(
        name="Strength",
        description="How much of the brush takes effect",
        min=0,
        max=1,
        default=1.0,
        subtype="FACTOR",
    )


class KarstBrushes(bpy.types.PropertyGroup):
    dig: PointerProperty(type=KarstBrush)
    build: PointerProperty(type=KarstBrush)


def register() -> None:
    bpy.utils.register_class(KarstBrush)
    bpy.utils.register_class(KarstBrushes)
    bpy.types.WorkSpace.karst_brushes = PointerProperty(type=KarstBrushes)


def unregister() -> None:
    del bpy.types.WorkSpace.karst_brushes
    bpy.utils.unregister_class(KarstBrushes)
    bpy.utils.unregister_class(KarstBrush)
