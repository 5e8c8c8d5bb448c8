"""The Terrain panel's preset: a thumbnail that opens all the others."""

import bpy

from ..core.presets import PRESETS
from ..operators import preset_items


def _get_preset_number(terrain: bpy.types.Object) -> int:
    """Return the number of the menu item for the terrain's preset, or 0 if that has none."""
    return next((number for name, *_, number in preset_items.items() if name == terrain.karst.preset), 0)


def _apply_preset_number(_terrain: bpy.types.Object, chosen: int) -> None:
    """Apply the preset of the menu item with this number."""
    try:
        preset = next(name for name, *_, number in preset_items.items() if number == chosen)
        bpy.ops.karst.apply_preset(preset=preset)
    except RuntimeError as error:  # a property has no reports
        cause = str(error).removeprefix("Error: ").strip()
        bpy.context.window_manager.popup_menu(
            lambda menu, _: menu.layout.label(text=cause), title="Preset", icon="ERROR"
        )


def draw(layout: bpy.types.UILayout, terrain: bpy.types.Object) -> None:
    """Draw the picker, with the buttons that save a preset and delete one of the user's own."""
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
        get=_get_preset_number,
        set=_apply_preset_number,
        options=set(),
    )


def unregister() -> None:
    del bpy.types.Object.karst_preset
