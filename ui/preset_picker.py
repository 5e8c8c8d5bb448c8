"""The Terrain panel's preset: a thumbnail that opens all the others."""

import bpy

from ..core.presets import PRESETS
from ..operators import preset_items


def _get(terrain: bpy.types.Object) -> int:
    return next((item[4] for item in preset_items.items() if item[0] == terrain.karst.preset), 0)


def _set(_terrain: bpy.types.Object, number: int) -> None:
    try:
        bpy.ops.karst.apply_preset(preset=next(item[0] for item in preset_items.items() if item[4] == number))
    except RuntimeError as error:  # a property has no reports
        cause = str(error).removeprefix("Error: ").strip()
        bpy.context.window_manager.popup_menu(
            lambda menu, _: menu.layout.label(text=cause), title="Preset", icon="ERROR"
        )


def draw(layout: bpy.types.UILayout, terrain: bpy.types.Object) -> None:
    column = layout.column(align=True)
    column.template_icon_view(terrain, "karst_preset", show_labels=True, scale=4.0, scale_popup=7.0)
    row = column.row(align=True)
    row.prop(terrain, "karst_preset", text="")
    row.operator("karst.save_preset", text="", icon="ADD")
    if terrain.karst.preset not in PRESETS:
        row.operator("karst.remove_preset", text="", icon="REMOVE").name = terrain.karst.preset


def register() -> None:
    bpy.types.Object.karst_preset = bpy.props.EnumProperty(
        name="Preset",
        description="The kind of landscape. The seed, sculpted changes, and your own images and plants stay",
        items=preset_items.items,
        get=_get,
        set=_set,
        options=set(),
    )


def unregister() -> None:
    del bpy.types.Object.karst_preset
