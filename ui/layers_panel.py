"""The sidebar's list of layers, and the entry in File > Import."""

from typing import Any

import bpy

from ..operators.layers import candidates
from ..scene.blender import compiler
from ..scene.settings.layer_settings import WEATHER
from .sidebar import SettingsPanel, draw_lines, draw_properties, settings_of

ICONS = {"sculpt": "SCULPTMODE_HLT", "map": "WORLD", "stamp": "IMAGE_DATA", "erosion": "MOD_FLUIDSIM"}
MODE_ICONS = {"cut": "SELECT_SUBTRACT", "add": "SELECT_EXTEND", "road": "AUTO", "river": "MOD_OCEAN"}
# The name of each mode in the menu.
CURVE_LABELS = {"road": "Road", "river": "River", "cut": "Tunnel", "add": "Ridge"}
MESH_LABELS = {"cut": "Cut", "add": "Add"}


def _problem(entry: Any) -> str:
    """Return why a layer does nothing, or "" if nothing is known to be wrong."""
    has_object = entry.object and (entry.object.users_collection or entry.object.library)
    if entry.kind in {"shape", "stamp"} and not has_object:
        return "its object was deleted"
    if not compiler.state.ready:
        return ""
    from ..scene.stored import layer_reading

    return layer_reading.problems(entry.id_data).get(entry.number, "")


class KARST_UL_layers(bpy.types.UIList):
    """A row for each layer."""

    def draw_item(
        self,
        _context: bpy.types.Context,
        layout: bpy.types.UILayout,
        _owner: object,
        entry: Any,
        _icon: int,
        _active_owner: object,
        _active_name: str,
    ) -> None:
        icon = "ERROR" if _problem(entry) else ICONS.get(entry.kind) or MODE_ICONS[entry.mode]
        layout.prop(entry, "name", text="", emboss=False, icon=icon)
        if entry.kind != "sculpt":
            layout.prop(entry, "use", text="", emboss=False, icon="HIDE_OFF" if entry.use else "HIDE_ON")


class KARST_MT_add_layer(bpy.types.Menu):
    bl_label = "Add Layer"
    bl_description = "Let objects, a new curve or a heightmap shape the ground"

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        objects = candidates(context)
        are_curves = all(obj.type == "CURVE" for obj in objects)
        layout.label(text="Selected Objects" if objects else "New Curve")
        labels = CURVE_LABELS if are_curves else MESH_LABELS
        for mode, label in labels.items():
            layout.operator("karst.add_shape", text=label, icon=MODE_ICONS[mode]).mode = mode
        layout.separator()
        layout.operator_context = "INVOKE_DEFAULT"
        button = layout.operator("karst.import_heightmap", text="Heightmap Stamp...", icon="IMAGE_DATA")
        button.as_stamp = True


class KARST_PT_layers(SettingsPanel, bpy.types.Panel):
    """The list of layers, and the settings of the active one."""

    bl_label = "Layers"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        settings = settings_of(context)
        row = layout.row()
        row.template_list(
            "KARST_UL_layers",
            "",
            settings,
            "stack",
            settings,
            "active_layer",
            rows=4,
            sort_reverse=True,
            sort_lock=True,
        )
        column = row.column(align=True)
        column.menu("KARST_MT_add_layer", text="", icon="ADD")
        column.operator("karst.remove_layer", text="", icon="REMOVE")
        column.separator()
        for step, icon in ((1, "TRIA_UP"), (-1, "TRIA_DOWN")):
            column.operator("karst.move_layer", text="", icon=icon).step = step
        if 0 <= settings.active_layer < len(settings.stack):
            _draw_entry(context, layout, settings.stack[settings.active_layer])


def _draw_entry(context: bpy.types.Context, layout: bpy.types.UILayout, entry: Any) -> None:
    if problem := _problem(entry):
        draw_lines(context, layout, f"It does nothing: {problem}", alert=True)
    if entry.kind == "map":
        draw_properties(layout, entry, "width", "length", "low", "high", "rotation")
    elif entry.kind == "erosion":
        draw_properties(layout, entry, *WEATHER)
    elif entry.kind != "sculpt":
        layout.prop(entry, "object", text="")
    if entry.kind == "stamp":
        draw_properties(layout, entry, "stamp_mode", "fade")
    elif entry.kind == "shape":
        draw_properties(layout, entry, "mode", "material", "blend", *["natural"] * entry.can_weather)
        if entry.object and entry.object.type == "CURVE":
            _draw_curve_settings(context, layout, entry)
    draw_lines(context, layout, entry.notes)


def _draw_curve_settings(context: bpy.types.Context, layout: bpy.types.UILayout, entry: Any) -> None:
    names = ["radius"]
    if entry.mode != "cut":
        names.append("bank")
    if entry.mode == "river":
        names.append("depth")
    draw_properties(layout, entry, *names)
    layout.operator("karst.drape", icon="TRIA_DOWN_BAR")
    for modifier in entry.object.modifiers:
        if not modifier.use_apply_on_spline:
            draw_lines(context, layout, f"'{modifier.name}' counts only with Apply on Spline", alert=True)


def menu_entry(menu: bpy.types.Menu, _context: bpy.types.Context) -> None:
    """Draw Karst's entry in File > Import."""
    menu.layout.operator("karst.import_heightmap", text="Karst Heightmap")
