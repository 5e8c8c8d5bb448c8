"""Registers the operators and the command line."""

import bpy

from . import build, cli, sculpt, terrain

_register_classes, _unregister_classes = bpy.utils.register_classes_factory(
    (
        terrain.KARST_OT_add_terrain,
        terrain.KARST_OT_apply_preset,
        terrain.KARST_OT_first_view,
        sculpt.KARST_OT_sculpt,
        build.KARST_OT_build,
    )
)
_commands: list[object] = []


def register() -> None:
    _register_classes()
    _commands.append(bpy.utils.register_cli_command("karst", cli.main))


def unregister() -> None:
    bpy.utils.unregister_cli_command(_commands.pop())
    _unregister_classes()
