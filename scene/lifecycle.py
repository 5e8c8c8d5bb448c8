"""Registers the settings, and the handlers that notice undo, loading and changes to the scene."""

import threading
from collections.abc import Container
from pathlib import Path
from typing import Any

import bpy
from bpy.app.handlers import persistent

from ..core.basics import kernel_cache, workers
from .blender import borrowing, compiler, motion, threads, writing
from .blender.node_groups import ROLE
from .edit import layer_objects, upgrading
from .ground import bake_lookup, following
from .look import sky, sun, torches
from .render import baked_key_removal, rendering
from .session import caches, carrying, live, signals, terrains, watch
from .settings.export_settings import KarstExport
from .settings.layer_settings import KarstStackEntry
from .settings.material_settings import KarstMaterial, KarstMaterials
from .settings.plant_settings import KarstPlant
from .settings.terrain_settings import KarstSettings
from .viewport import loop, pool, undoing

_register_classes, _unregister_classes = bpy.utils.register_classes_factory(
    (KarstMaterial, KarstMaterials, KarstPlant, KarstExport, KarstStackEntry, KarstSettings)
)


@persistent
def _before_load(*_: Any) -> None:
    """Forget all that belongs to the file that is about to close."""
    rendering.abandon()  # Blender waits for a render to stop, which may be waiting for its terrain
    live.forget_file()
    terrains.forget()
    layer_objects.forget()
    carrying.forget()
    caches.forget()
    signals.file_closed.send()


@persistent
def _before_undo(*_: Any) -> None:
    """Take out the data that no undo step holds."""
    rendering.clear_up()  # Blender has stopped any render by now
    undoing.detach()


@persistent
def _after_undo(*_: Any) -> None:
    """Put that data back, and look at the whole file anew, since anything may have changed."""
    undoing.reattach()
    watch.notice_all()
    terrains.rescan()
    caches.free_deleted()
    layer_objects.update(after_undo=True)
    carrying.remember_parents(bpy.data.objects)


@persistent
def _after_update(_scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    """Note what the depsgraph has changed, and wake the viewport."""
    watch.notice_updates(depsgraph)
    if depsgraph.id_type_updated("COLLECTION"):
        terrains.rescan()
    elif not terrains.may_exist():
        return
    else:
        if any(_may_affect_lighting(update.id) for update in depsgraph.updates):
            live.notice_lamps()
        if live.growths and _touches_models(depsgraph):
            live.state.model_changes += 1
        live.wake()
    if threading.current_thread() is threading.main_thread():
        _follow_objects(depsgraph)


def _may_affect_lighting(block: bpy.types.ID) -> bool:
    """Return whether a datablock is a light, a light's object or a scene."""
    return block.id_type in {"LIGHT", "SCENE"} or getattr(block, "type", "") == "LIGHT"


def _touches_models(depsgraph: bpy.types.Depsgraph) -> bool:
    """Return whether the depsgraph has changed an object or a material of any terrain's plants."""
    changed = {
        update.id.original for update in depsgraph.updates if update.id.id_type in {"OBJECT", "MATERIAL"}
    }
    if not changed:
        return False
    collections = {plant.collection for terrain in terrains.in_file() for plant in terrain.karst.growing}
    models = {obj for collection in collections for obj in collection.all_objects}
    # Karst writes to its own materials on every frame of an animation.
    models |= {
        slot.material
        for obj in models
        for slot in obj.material_slots
        if slot.material and ROLE not in slot.material
    }
    return not changed.isdisjoint(models)


def _follow_objects(depsgraph: bpy.types.Depsgraph) -> None:
    """Upgrade the terrains that were made local, and see to the objects that came to or left a terrain."""
    upgrading.upgrade_all()
    caches.free_deleted()
    layer_objects.update()
    changed = [update.id.original for update in depsgraph.updates if update.id.id_type == "OBJECT"]
    layer_objects.release_copies(changed)
    carrying.remember_parents(changed)
    if any(obj.type == "LIGHT" and obj.data.type == "SUN" for obj in changed):
        for terrain in terrains.in_file():
            sun.read_clock(terrain)


@persistent
def _after_frame_change(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph | None = None) -> None:
    """Note that animation may have moved layers and lamps."""
    if terrains.may_exist() and threading.current_thread() is threading.main_thread():
        if depsgraph and scene == bpy.context.scene:
            watch.notice_updates(depsgraph)
        live.notice_lamps()
        if depsgraph and depsgraph.mode == "VIEWPORT" and not bpy.app.is_job_running("RENDER"):
            _follow_animation(scene)


def _follow_animation(scene: bpy.types.Scene) -> None:
    """Bring an animated sky to the new frame at once, since a tick would come only after it is drawn."""
    if leader := sky.leader_of(scene):
        lamp = sun.lamp_of(leader)
        if leader.animation_data or (lamp and motion.can_turn(lamp)):
            from .look import material

            sky.match_terrain(leader)
            material.refresh(leader, scene)
            signals.sky_changed.send(scene)


def _update_groups(spared: Container[bpy.types.ID] = ()) -> None:
    """Renew Karst's node groups. A file without any need not wait for the materials' modules to load."""
    if any(ROLE in group for group in bpy.data.node_groups):
        from .look import group_updates

        group_updates.update_groups(spared)


@persistent
def _after_reading(*_: Any) -> None:
    """Upgrade a file before Blender makes its first undo step, which would otherwise undo that."""
    terrains.rescan()
    baked_key_removal.remove_all()
    _update_groups()
    upgrading.separate_erosion_stores()
    upgrading.upgrade_all()


@persistent
def _after_load(*_: Any) -> None:
    """Take note of the terrains, layers and frame ranges of a file that was just opened."""
    terrains.rescan()
    layer_objects.start()
    carrying.remember_parents(bpy.data.objects)
    upgrading.remember_lands()
    following.note_ground()
    for terrain in terrains.in_file():
        upgrading.fill_in_settings(terrain)
    if bpy.app.background:
        live.state.saved_ranges = {
            scene.session_uid: (scene.frame_start, scene.frame_end) for scene in bpy.data.scenes
        }
    if terrains.in_file():
        borrowing.give_back()  # in case the file was saved during a render


@persistent
def _after_import(context: Any) -> None:
    """Tidy up after Append or Link, and upgrade the terrains that they brought."""
    brought_along = [item.id for item in context.import_items if "INDIRECT_USAGE" in item.import_info]
    _remove_internals_from_scene(brought_along)
    terrains.rescan()
    baked_key_removal.remove_all()
    # Blender still hands those that were asked for to its caller, so they must not be deleted.
    asked_for = {item.id for item in context.import_items if "INDIRECT_USAGE" not in item.import_info}
    _update_groups(spared=asked_for)
    upgrading.upgrade_all()
    upgrading.remember_lands()


def _remove_internals_from_scene(blocks: list[bpy.types.ID]) -> None:
    """Take the stores and the plants' models among imported datablocks out of the scene.

    Append and Link put all that a terrain brings into the scene, where the models would show.
    """
    stores = [
        block for block in blocks if isinstance(block, bpy.types.Mesh) and block.name.startswith(".Karst")
    ]
    models = [block for block in blocks if isinstance(block, bpy.types.Collection) and ROLE in block]
    if not (stores or models):
        return
    bpy.data.batch_remove([obj for obj in bpy.data.objects if obj.data in stores])
    for parent in (*bpy.data.collections, bpy.context.scene.collection):
        if not parent.library:
            for model in set(parent.children).intersection(models):
                parent.children.unlink(model)


@persistent
def _before_save(*_: Any) -> None:
    """Bring what depends on the terrains up to date, since without a window no timer has done so."""
    pool.rescue_strays()
    terrains.forget()
    if bpy.app.is_job_running("RENDER"):
        return
    for terrain in terrains.in_file():
        from .look import material

        sky.keep_current(terrain)
        material.refresh(terrain)
        following.refresh_if_ready(terrain)
        signals.saving.send(terrain)
    _add_baked_keys()


def _add_baked_keys() -> None:
    """Let the file's bakes animate without Karst. A file that has none need not wait for the kernels."""
    if any(map(bake_lookup.find_bake, terrains.in_file())):
        from .render import baked_keys

        baked_keys.add_all()


@persistent
def _after_save(*_: Any) -> None:
    baked_key_removal.remove_all()


_HANDLERS = {
    "load_pre": _before_load,
    "version_update": _after_reading,
    "load_post": _after_load,
    "undo_pre": _before_undo,
    "redo_pre": _before_undo,
    "undo_post": _after_undo,
    "redo_post": _after_undo,
    "depsgraph_update_post": _after_update,
    "frame_change_post": _after_frame_change,
    "render_init": rendering.before_render,
    "render_pre": rendering.before_frame,
    "render_complete": rendering.after_render,
    "render_cancel": rendering.after_render,
    "blend_import_post": _after_import,
    "save_pre": _before_save,
    "save_post": _after_save,
    "save_post_fail": _after_save,
}


def register() -> None:
    kernel_cache.root = Path(bpy.utils.extension_path_user(compiler.PACKAGE, path="kernels"))
    threads.follow_command_line()
    live.main_loop = loop.step
    signals.woken.connect(rendering.listen)
    signals.setting_changed.connect(following.refresh_if_ready)
    _register_classes()
    bpy.types.Object.karst = bpy.props.PointerProperty(type=KarstSettings)
    bpy.types.Object.karst_resting = bpy.props.BoolProperty(
        name="Rests on Terrain",
        description="Follow the ground whenever it changes under this object",
        options=set(),
        update=lambda _object, _context: following.note_ground(),
    )
    torches.register()
    writing.register()
    for event, handler in _HANDLERS.items():
        getattr(bpy.app.handlers, event).append(handler)
    terrains.rescan()


def unregister() -> None:
    for event, handler in _HANDLERS.items():
        getattr(bpy.app.handlers, event).remove(handler)
    live.sleep()
    _add_baked_keys()
    rendering.stop()
    compiler.stop()
    compiler.state.error = ""
    pool.remove_all_but(())
    workers.shut_down()
    _before_load()
    torches.unregister()
    writing.unregister()
    del bpy.types.Object.karst, bpy.types.Object.karst_resting
    _unregister_classes()
