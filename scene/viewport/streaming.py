"""One tick: brings each shown terrain's stream and objects up to date with the file and the view."""

import time
from collections.abc import Iterable
from dataclasses import replace

import bpy

from ...core.basics.errors import KarstError
from ...core.chunks import ColumnKey
from ...core.detail.plan import ViewSettings
from ...core.detail.stream import Stream
from ...core.field.field import Field
from ...core.queries.block_ground import Solid, solid_for_style
from ..blender import compiler
from ..blender.space import Space, WorldView
from ..ground import following, pins, section
from ..look import material
from ..session import caches, live, terrains
from ..stored import erosions, snapshot
from . import lighting, pool, viewport_plants

COMPUTE_SHARE = 0.65  # of a tick's budget; the rest fills the objects
# While the view has no fine ground yet, or stands still and lacks much ground or all plants.
LOADING_BUDGET = 0.06  # s
MUCH = 100  # columns

_status: str | None = None  # what the status bar was last told


def tick(budget: float = live.BUDGET) -> bool:
    """Show every edit, and load for about `budget` seconds. True if work is left."""
    if bpy.app.is_job_running("RENDER"):  # whose thread is reading the scene
        return True
    caches.free_deleted()
    state = live.state
    shown = _shown_terrains()
    before = set(live.streams), dict(live.problems)
    live.problems.clear()
    state.busy.clear()
    changed = False
    pool.remove_all_but(terrain.session_uid for terrain in shown)
    for terrain, view in shown.items():
        try:
            changed |= _update(terrain, view, budget / len(shown), len(shown))
        except KarstError as error:
            live.problems[terrain.session_uid] = str(error)
    for uid in live.streams.keys() - ({terrain.session_uid for terrain in shown} - live.problems.keys()):
        del live.streams[uid]
        live.growths.pop(uid, None)
    if live.problems:
        pool.remove_all_but(live.streams)
    changed |= _show_erosion_progress(shown)
    if changed or before != (set(live.streams), dict(live.problems)):
        live.redraw()
    return bool(state.busy) or any(growth.waiting for growth in live.growths.values())


def _show_erosion_progress(shown: Iterable[bpy.types.Object]) -> bool:
    """Put the progress of reruns into the status bar. Returns whether it has changed."""
    global _status
    shares = [share for share in map(erosions.progress, shown) if share is not None]
    status = f"Eroding the changed land: {min(shares):.0%}" if shares else None
    if status == _status:
        return False
    _status = status
    for window in bpy.context.window_manager.windows:
        with bpy.context.temp_override(window=window):
            window.workspace.status_text_set(status)
    return True


def viewport_field(terrain: bpy.types.Object, seconds: float = 0.0) -> Field:
    """Return the ground as the viewport shows it: with the stroke in progress, and cut by the section box.

    It spends about `seconds` on erosions that must be run again. Until then they show as they were.
    """
    field = snapshot.read_field(terrain, seconds)
    return replace(
        field,
        sculpt=live.drafts.get(terrain.session_uid, field.sculpt),
        section=section.read_section(terrain),
    )


def viewport_solid(terrain: bpy.types.Object) -> Solid:
    return solid_for_style(viewport_field(terrain), terrain.karst.voxel_size, terrain.karst.style)


def _shown_terrains() -> dict[bpy.types.Object, WorldView]:
    shown = {}
    for window in bpy.context.window_manager.windows:
        if view := live.state.views.get(window.scene.session_uid):
            for terrain in terrains.in_file():
                if terrain.karst.show_live and terrain.visible_get(view_layer=window.view_layer):
                    shown[terrain] = view
    return shown


def _update(terrain: bpy.types.Object, world_view: WorldView, budget: float, shown: int) -> bool:
    started, settings, uid = time.perf_counter(), terrain.karst, terrain.session_uid
    field = viewport_field(terrain, max(budget, LOADING_BUDGET) if budget else 0.0)
    if is_eroding := erosions.progress(terrain) is not None:
        started = time.perf_counter()  # the changed land must show meanwhile
    relit, torches = lighting.update(terrain), lighting.in_viewport(terrain).torches
    extent, view = _extent(terrain, shown), Space(terrain).view(world_view)
    stream = live.streams.get(uid) or live.streams.setdefault(uid, Stream(field, extent, view, torches))
    revision, has_moved = stream.revision, view != stream.view and not settings.freeze
    stream.follow(field, extent, view if has_moved else stream.view, torches)
    if (waiting := stream.waiting) and budget:
        is_loading = (waiting > MUCH and not has_moved) or all(key.level > 0 for key in stream.columns)
        stream.work(started + COMPUTE_SHARE * max(budget, LOADING_BUDGET * is_loading))
    # While the ground is changing, all that can wait is left to a last, thorough tick.
    is_busy = bool(has_moved or waiting or is_eroding or not budget)
    if not is_busy and uid not in live.drafts:
        following.refresh(terrain)
    # The viewport shader needs no objects. Those near the view are there for snapping.
    is_traced = _is_cycles_showing()
    wanted = {
        key: mesh
        for key, mesh in stream.meshes.items()
        if not key.level or live.shows_node_material(terrain) or is_traced
    }
    for pin in pins.find_pins(terrain) if is_traced and extent.pinned else ():
        for place in pins.columns_held(terrain, pin) if pin.visible_get() else ():
            wanted.pop(ColumnKey(0, *place), None)
    is_known = is_busy and uid in live.pooled
    dressed = dict.fromkeys(
        wanted.values(), (is_known and settings.material) or material.ensure_material(terrain)
    )
    if (live.shows_node_material(terrain) or is_traced) and stream.water:
        dressed |= dict.fromkeys(stream.water, material.ensure_water_material(terrain))
    changed = pool.show(terrain, dressed, is_busy=is_busy)
    if budget:
        is_bare = not is_busy and not (uid in live.growths and live.growths[uid].plants)
        changed |= viewport_plants.show(
            terrain, stream, started + max(budget, LOADING_BUDGET * is_bare), is_busy=is_busy
        )
    if is_busy:
        live.state.busy.add(uid)
    return changed or relit or stream.revision != revision


def _extent(terrain: bpy.types.Object, shown: int) -> ViewSettings:
    """With this machine's preferences, which no render sees."""
    extent, add_on = (
        ViewSettings.from_settings(terrain.karst),
        bpy.context.preferences.addons.get(compiler.PACKAGE),
    )
    extent = extent._replace(
        pinned=tuple(pins.rectangle(terrain, pin[pins.REGION]) for pin in pins.find_pins(terrain))
    )
    if not (preferences := add_on and add_on.preferences):
        return extent
    limit = preferences.memory_limit * 2**20 / shown
    return extent._replace(detail_radius=extent.detail_radius * preferences.quality, memory_limit=limit)


def _is_cycles_showing() -> bool:
    return any(
        area.type == "VIEW_3D" and live.is_path_traced(window.scene, area.spaces.active)
        for window, area in live.areas()
    )
