"""The sidebar's Export panel, and the entry in File > Export."""

import bpy

from .sidebar import SettingsPanel, draw_lines, draw_region, settings_of


class KARST_PT_export(SettingsPanel, bpy.types.Panel):
    """The region box, the buttons that export it, and the report of the last export."""

    bl_label = "Export"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        settings = settings_of(context)
        draw_region(layout, settings)
        layout.operator("karst.export", text="Export...", icon="EXPORT")
        if settings.export.filepath:
            name = bpy.path.basename(settings.export.filepath)
            layout.operator(
                "karst.export_again", text=f"Export {name} Again", icon="FILE_REFRESH", translate=False
            )
        draw_lines(context, layout, settings.export_report)


def menu_entry(menu: bpy.types.Menu, _context: bpy.types.Context) -> None:
    """Draw Karst's entry in File > Export."""
    menu.layout.operator("karst.export", text="Karst Terrain")
