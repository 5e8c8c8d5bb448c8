"""Registers the operators and the command line."""

import bpy

from ..scene.session import signals
from . import (
    bake,
    build,
    daylight,
    erode,
    export,
    heightmaps,
    layers,
    objects,
    plants_and_images,
    preset_items,
    presets,
    region,
    sculpt,
    terrain,
    torch,
    walk,
    walk_keys,
)
from .command_line import commands

_register_classes, _unregister_classes = bpy.utils.register_classes_factory(
    (
        terrain.KARST_OT_add_terrain,
        presets.KARST_OT_apply_preset,
        presets.KARST_OT_update_generator,
        presets.KARST_OT_save_preset,
        presets.KARST_OT_remove_preset,
        region.KARST_OT_add_region,
        region.KARST_OT_drag_region,
        heightmaps.KARST_OT_import_heightmap,
        heightmaps.KARST_FH_heightmap,
        layers.KARST_OT_add_shape,
        layers.KARST_OT_remove_layer,
        layers.KARST_OT_move_layer,
        layers.KARST_OT_drape,
        export.KARST_OT_export,
        export.KARST_OT_export_again,
        erode.KARST_OT_erode,
        erode.KARST_OT_remove_erosion,
        plants_and_images.KARST_OT_load_images,
        plants_and_images.KARST_OT_add_plant,
        plants_and_images.KARST_OT_remove_plant,
        plants_and_images.KARST_OT_keep_clear,
        terrain.KARST_OT_first_view,
        terrain.KARST_OT_find_cave,
        sculpt.KARST_OT_sculpt,
        sculpt.KARST_OT_adjust_brush,
        torch.KARST_OT_place_torch,
        objects.KARST_OT_loose_pieces,
        objects.KARST_OT_drop,
        objects.KARST_OT_add_section,
        walk.KARST_OT_walk,
        walk.KARST_OT_walk_change,
        walk.KARST_OT_walk_key,
        daylight.KARST_OT_add_daylight,
        daylight.KARST_OT_set_mood,
        build.KARST_OT_build,
        build.KARST_OT_pin,
        bake.KARST_OT_bake,
        bake.KARST_OT_save_baked,
        bake.KARST_OT_remove_bake,
        bake.KARST_OT_watch_render,
    )
)
_commands: list[object] = []  # the handle of the command `karst`, while it is registered


@bpy.app.handlers.persistent
def _before_load(*_: object) -> None:
    walk.end_session()


def _watch_render() -> None:
    bpy.ops.karst.watch_render("INVOKE_DEFAULT")


def register() -> None:
    signals.render_waiting.connect(_watch_render)
    _register_classes()
    walk_keys.register()
    bpy.app.handlers.load_pre.append(_before_load)
    _commands.append(bpy.utils.register_cli_command("karst", commands.main))


def unregister() -> None:
    bpy.utils.unregister_cli_command(_commands.pop())
    bpy.app.handlers.load_pre.remove(_before_load)
    walk.end_session()
    walk_keys.unregister()
    preset_items.release()
    _unregister_classes()
