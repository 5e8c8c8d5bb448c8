"""What the panels of the sidebar's Karst tab share."""

import textwrap

import bpy

from ..scene.ground import region
from ..scene.session import terrains

LETTER_WIDTH = 7.5  # pixels, at a scale of 1
SHORTEST_LINE = 20  # letters


class InSidebar:
    """A base for the panels in the Karst tab."""

    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Karst"


class SettingsPanel(InSidebar):
    """A base for the panels that need a terrain. It draws each of its `groups` of settings as a column."""

    groups: tuple[tuple[str, ...], ...] = ()
    layout: bpy.types.UILayout

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return terrains.active(context) is not None

    def draw(self, context: bpy.types.Context) -> None:
        for names in self.groups:
            draw_properties(self.layout, settings_of(context), *names)


def settings_of(context: bpy.types.Context) -> bpy.types.PropertyGroup:
    """Return the active terrain's settings. There must be a terrain."""
    terrain = terrains.active(context)
    assert terrain
    return terrain.karst


def draw_lines(
    context: bpy.types.Context, layout: bpy.types.UILayout, text: str, *, alert: bool = False
) -> None:
    """Draw a text as labels, wrapped to the region's width. With `alert`, it is red."""
    letters = context.region.width / context.preferences.system.ui_scale / LETTER_WIDTH
    column = layout.column(align=True)
    column.alert |= alert
    for paragraph in text.splitlines():
        for line in textwrap.wrap(paragraph, max(int(letters), SHORTEST_LINE)):
            column.label(text=line, translate=False)


def draw_region(layout: bpy.types.UILayout, settings: bpy.types.PropertyGroup) -> bool:
    """Draw the region box's row, or the button that adds one. Return whether there is a box."""
    if box := region.find_box(settings.id_data):
        row = layout.row(align=True)
        row.prop(settings, "region", text="")
        row.prop(box, "hide_viewport", text="")
    else:
        layout.operator("karst.add_region", icon="MESH_CUBE")
    return bool(box)


def draw_properties(layout: bpy.types.UILayout, owner: bpy.types.PropertyGroup, *names: str) -> None:
    """Draw some properties as one aligned column."""
    column = layout.column(align=True)
    for name in names:
        column.prop(owner, name)
