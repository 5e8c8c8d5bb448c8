"""Registers the settings, and the handlers that notice undo, loading and changes to the scene."""

import sys
import threading
from pathlib import Path
from types import ModuleType
from typing import Any

import bpy
from bpy.app.handlers import persistent

from ..core import kernel_cache
from . import compiler, live, sky, torches
from .settings import KarstSettings


def _loaded(name: str) -> ModuleType | None:
    """A module of ours only if it is in use, since importing it might load numba."""
    return sys.modules.get(f"{compiler.PACKAGE}.{name}")


@persistent
def _before_load(*_: Any) -> None:
    live.forget_file()
    if store := _loaded("scene.sculpt_store"):
        store.forget()


@persistent
def _after_undo_or_load(*_: Any) -> None:
    live.rescan()


@persistent
def _after_update(_scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    if depsgraph.id_type_updated("COLLECTION"):
        live.rescan()
    elif live.state.terrains:
        changed = (update.id for update in depsgraph.updates)
        if any(
            block.id_type in {"LIGHT", "SCENE"} or getattr(block, "type", "") == "LIGHT" for block in changed
        ):
            live.notice_lamps()
        live.wake()


@persistent
def _after_frame_change(*_: Any) -> None:
    if live.state.terrains and threading.current_thread() is threading.main_thread():
        live.notice_lamps()


@persistent
def _refresh_materials(*_: Any) -> None:
    """Without a window no timer runs. With one, renders start on a thread that must not change data."""
    if threading.current_thread() is threading.main_thread():
        live.state.terrains = None
        for terrain in live.terrains():
            from . import material

            sky.follow(terrain)
            material.refresh(terrain)


@persistent
def _before_save(*_: Any) -> None:
    if pool := _loaded("scene.pool"):
        pool.rescue_strays()
    _refresh_materials()


_HANDLERS = {
    "load_pre": _before_load,
    "load_post": _after_undo_or_load,
    "undo_post": _after_undo_or_load,
    "redo_post": _after_undo_or_load,
    "depsgraph_update_post": _after_update,
    "frame_change_post": _after_frame_change,
    "render_init": _refresh_materials,
    "save_pre": _before_save,
}


def register() -> None:
    kernel_cache.root = Path(bpy.utils.extension_path_user(compiler.PACKAGE, path="kernels"))
    bpy.utils.register_class(KarstSettings)
    bpy.types.Object.karst = bpy.props.PointerProperty(type=KarstSettings)
    bpy.types.Object.karst_resting = bpy.props.BoolProperty(
        name="Rests on Terrain",
        description="Follow the ground when it is sculpted under this object",
        options=set(),
    )
    torches.register()
    for event, handler in _HANDLERS.items():
        getattr(bpy.app.handlers, event).append(handler)
    live.rescan()


def unregister() -> None:
    for event, handler in _HANDLERS.items():
        getattr(bpy.app.handlers, event).remove(handler)
    live.sleep()
    compiler.stop()
    compiler.state.error = ""
    if pool := _loaded("scene.pool"):
        pool.remove_all_but(())
    if workers := _loaded("core.workers"):
        workers.shut_down()
    _before_load()
    torches.unregister()
    del bpy.types.Object.karst, bpy.types.Object.karst_resting
    bpy.utils.unregister_class(KarstSettings)
