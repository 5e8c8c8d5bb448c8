"""Registers the panels, tools and menu entries."""

import bpy

from . import (
    export_panel,
    landscape_panels,
    layers_panel,
    panels,
    preferences,
    preset_picker,
    region_handles,
    sky_panels,
    tools,
)

_register_classes, _unregister_classes = bpy.utils.register_classes_factory(
    (
        panels.KARST_PT_terrain,
        landscape_panels.KARST_PT_landscape,
        panels.KARST_PT_sculpt,
        layers_panel.KARST_UL_layers,
        layers_panel.KARST_MT_add_layer,
        layers_panel.KARST_PT_layers,
        landscape_panels.KARST_PT_erosion,
        landscape_panels.KARST_PT_materials,
        landscape_panels.KARST_PT_water,
        landscape_panels.KARST_UL_plants,
        landscape_panels.KARST_PT_plants,
        sky_panels.KARST_PT_light,
        sky_panels.KARST_PT_air,
        panels.KARST_PT_torch,
        panels.KARST_PT_viewport,
        panels.KARST_PT_render,
        export_panel.KARST_PT_export,
        region_handles.KARST_GGT_region,
        preferences.KarstPreferences,
    )
)


def _draw_add_entry(menu: bpy.types.Menu, _context: bpy.types.Context) -> None:
    menu.layout.separator()
    menu.layout.operator("karst.add_terrain", icon="RNDCURVE")


def _draw_snap_entry(menu: bpy.types.Menu, _context: bpy.types.Context) -> None:
    menu.layout.operator("karst.drop")


def _draw_navigation_entry(menu: bpy.types.Menu, _context: bpy.types.Context) -> None:
    menu.layout.operator_context = "INVOKE_DEFAULT"
    menu.layout.operator("karst.walk", text="Walk and Fly on Terrain")


def _draw_status_bar(header: bpy.types.Header, _context: bpy.types.Context) -> None:
    panels.draw_compile_progress(header.layout)


def register() -> None:
    _register_classes()
    preset_picker.register()
    tools.register()
    bpy.types.VIEW3D_MT_snap.append(_draw_snap_entry)
    bpy.types.VIEW3D_MT_view_navigation.append(_draw_navigation_entry)
    bpy.types.VIEW3D_MT_add.append(_draw_add_entry)
    bpy.types.TOPBAR_MT_file_import.append(layers_panel.menu_entry)
    bpy.types.TOPBAR_MT_file_export.append(export_panel.menu_entry)
    bpy.types.STATUSBAR_HT_header.append(_draw_status_bar)


def unregister() -> None:
    bpy.types.STATUSBAR_HT_header.remove(_draw_status_bar)
    bpy.types.TOPBAR_MT_file_import.remove(layers_panel.menu_entry)
    bpy.types.TOPBAR_MT_file_export.remove(export_panel.menu_entry)
    bpy.types.VIEW3D_MT_add.remove(_draw_add_entry)
    bpy.types.VIEW3D_MT_view_navigation.remove(_draw_navigation_entry)
    bpy.types.VIEW3D_MT_snap.remove(_draw_snap_entry)
    tools.unregister()
    preset_picker.unregister()
    _unregister_classes()
