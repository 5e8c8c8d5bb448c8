"""Registers the panels, tools and menu entries."""

import bpy

from . import panels, tools

_register_classes, _unregister_classes = bpy.utils.register_classes_factory(
    (panels.KARST_PT_terrain, panels.KARST_PT_landscape, panels.KARST_PT_viewport, panels.KARST_PT_build)
)


def _add_menu(menu: bpy.types.Menu, _context: bpy.types.Context) -> None:
    menu.layout.separator()
    menu.layout.operator("karst.add_terrain", icon="RNDCURVE")


def _status_bar(header: bpy.types.Header, _context: bpy.types.Context) -> None:
    panels.draw_compile_progress(header.layout)


def register() -> None:
    _register_classes()
    for tool in tools.TOOLS:
        bpy.utils.register_tool(tool, separator=tool is tools.TOOLS[0])
    bpy.types.VIEW3D_MT_add.append(_add_menu)
    bpy.types.STATUSBAR_HT_header.append(_status_bar)


def unregister() -> None:
    bpy.types.STATUSBAR_HT_header.remove(_status_bar)
    bpy.types.VIEW3D_MT_add.remove(_add_menu)
    for tool in reversed(tools.TOOLS):
        bpy.utils.unregister_tool(tool)
    _unregister_classes()
