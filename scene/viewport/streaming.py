"""One tick: brings each shown terrain's stream and objects up to date with the file and the view."""

import math
import time
from collections.abc import Iterable
from dataclasses import replace

import bpy

from ...core.basics.errors import KarstError
from ...core.column_grid import ColumnKey
from ...core.detail.plan import ViewSettings
from ...core.detail.stream import Stream
from ...core.far import Shading
from ...core.field.field import Field
from ...core.hiding import LONG_CLIP_START
from ...core.mesh.mesh import Mesh
from ...core.queries.block_ground import Solid, solid_for_style
from ..blender import compiler
from ..blender.space import Space, WorldView
from ..ground import following, pins, section
from ..look import material
from ..session import caches, live, terrains
from ..session.records import Slot
from ..stored import erosions, snapshot
from . import lighting, pool, viewport_plants

COMPUTE_SHARE = 0.75  # of a tick's budget; the rest fills the objects
# A tick's budget while the view has no fine ground yet, or stands still and lacks much ground or any plants.
LOADING_BUDGET = 0.1  # s
BUDGET_PER_OBJECT = 0.008  # s. While the view moves, a tick fills one object for each of these.
MANY_COLUMNS = 100  # A view that waits for more lacks much ground.

_is_filling = Slot[bool]()  # whether a still view has lacked much, and is not yet full
_status: str | None = None  # what the status bar was last told


def tick(budget: float = live.BUDGET) -> bool:
    """Show every edit, and load for about `budget` seconds. Return whether work is left."""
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
    still_shown = {terrain.session_uid for terrain in shown} - live.problems.keys()
    for uid in live.streams.keys() - still_shown:
        del live.streams[uid]
        live.growths.pop(uid, None)
    if live.problems:
        pool.remove_all_but(live.streams)
    changed |= _show_erosion_progress(shown)
    if changed or before != (set(live.streams), dict(live.problems)):
        live.redraw()
    return bool(state.busy) or any(growth.waiting for growth in live.growths.values())


def _show_erosion_progress(shown: Iterable[bpy.types.Object]) -> bool:
    """Put the progress of erosions that are run again into the status bar. Return whether it changed."""
    global _status
    shares = [share for share in map(erosions.progress, shown) if share is not None]
    status = f"Eroding the changed land: {min(shares):.0%}" if shares else None
    if status == _status:
        return False
    _status = status
    live.show_status(status)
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
    """Return what rays and the walker meet in the viewport: the ground, as blocks in a blocky style."""
    return solid_for_style(viewport_field(terrain), terrain.karst.voxel_size, terrain.karst.style)


def _shown_terrains() -> dict[bpy.types.Object, WorldView]:
    """Return the terrains that any window shows live, each with the view to stream it round."""
    shown = {}
    for window in bpy.context.window_manager.windows:
        if view := live.state.views.get(window.scene.session_uid):
            for terrain in terrains.in_file():
                if terrain.karst.show_live and terrain.visible_get(view_layer=window.view_layer):
                    shown[terrain] = view
    return shown


def _update(terrain: bpy.types.Object, world_view: WorldView, budget: float, terrain_count: int) -> bool:
    """Do one terrain's share of a tick, and return whether the viewport must be redrawn."""
    started = time.perf_counter()
    uid = terrain.session_uid
    field = viewport_field(terrain, max(budget, LOADING_BUDGET) if budget else 0.0)
    is_eroding = erosions.progress(terrain) is not None
    if is_eroding:
        started = time.perf_counter()  # the changed land must show meanwhile
    is_relit = lighting.update(terrain)
    torches = lighting.in_viewport(terrain).torches
    view_settings = _view_settings(terrain, terrain_count)
    view = Space(terrain).view(world_view)

    if uid not in live.streams:
        live.streams[uid] = Stream(field, view_settings, view, torches)
    stream = live.streams[uid]
    revision = stream.revision
    has_moved = view != stream.view and not terrain.karst.freeze
    stream.follow(field, view_settings, view if has_moved else stream.view, torches)
    waiting = stream.waiting
    lacks_much = not has_moved and waiting > (0 if _is_filling.get(uid) else MANY_COLUMNS)
    _is_filling[uid] = lacks_much
    is_loading = lacks_much or all(key.level > 0 for key in stream.columns)
    if waiting and budget:
        seconds = max(budget, LOADING_BUDGET) if is_loading else budget
        stream.work(started + COMPUTE_SHARE * seconds)

    # While the ground is changing, all that can wait is left to a last, thorough tick.
    is_busy = bool(has_moved or waiting or is_eroding or not budget)
    if not is_busy and uid not in live.drafts:
        following.refresh(terrain)
    lighting.follow_view(terrain, stream, is_shaded_by_blender=view_settings.shading != Shading.BY_MAP)
    wanted = _meshes_for_pool(terrain, stream, view_settings, is_busy=is_busy)
    if is_busy and budget and view_settings.shading == Shading.BY_MAP:
        most = None if is_loading else math.ceil(budget / BUDGET_PER_OBJECT)
        for mesh in _meshes_that_can_wait(terrain, stream, most):
            del wanted[mesh]
    changed = pool.show(terrain, wanted, is_busy=is_busy)
    if budget:
        seconds = budget if is_busy or uid in live.drafts else max(budget, LOADING_BUDGET)
        changed |= viewport_plants.show(terrain, stream, started + seconds, is_busy=is_busy)
    if is_busy:
        live.state.busy.add(uid)
    return changed or is_relit or stream.revision != revision


def _meshes_for_pool(
    terrain: bpy.types.Object, stream: Stream, view_settings: ViewSettings, *, is_busy: bool
) -> dict:
    """Return the stream's meshes that need Blender objects, each with its material.

    The viewport shader needs no objects. Those of level 0, near the view, are there for snapping.
    """
    is_drawn_by_blender = view_settings.shading != Shading.BY_MAP
    columns = {key: mesh for key, mesh in stream.meshes.items() if not key.level or is_drawn_by_blender}
    if view_settings.pinned and _is_cycles_showing():  # Cycles shows a pin's own mesh
        for pin in pins.find_pins(terrain):
            if pin.visible_get():
                for place in pins.claimed_columns(terrain, pin):
                    columns.pop(ColumnKey(0, *place), None)
    can_skip_check = is_busy and terrain.session_uid in live.pooled
    ground_material = (can_skip_check and terrain.karst.material) or material.ensure_material(terrain)
    wanted = dict.fromkeys(columns.values(), ground_material)
    if is_drawn_by_blender and stream.plugs:
        wanted[stream.plugs] = ground_material
    if is_drawn_by_blender and stream.water:
        wanted |= dict.fromkeys(stream.water, material.ensure_water_material(terrain))
    return wanted


def _meshes_that_can_wait(terrain: bpy.types.Object, stream: Stream, most: int | None) -> list[Mesh]:
    """Return the near meshes whose objects are left for later ticks, since Karst's shader shows them anyway.

    Up to `most` get theirs now, from the eye outwards. Those with walls get none, as they will change again.
    """
    near = {mesh: key for key, mesh in stream.meshes.items() if not key.level}
    missing = sorted(near[mesh] for mesh in pool.lacking(terrain, near))
    without_walls = [key for key in missing if stream.meshes[key] is stream.columns[key].mesh]
    without_walls.sort(key=lambda key: stream.focus.remoteness(key, stream.extent.width))
    due = set(without_walls[:most])
    return [stream.meshes[key] for key in missing if key not in due]


def _view_settings(terrain: bpy.types.Object, terrain_count: int) -> ViewSettings:
    """Return how to stream a terrain, with its pins and the user's preferences, which no render sees.

    The shown terrains share the memory limit equally.
    """
    settings = ViewSettings.from_settings(terrain.karst)
    pinned = tuple(pins.rectangle(terrain, pin[pins.REGION]) for pin in pins.find_pins(terrain))
    shading = Shading.BY_MAP
    if live.shows_node_material(terrain) or _is_cycles_showing():
        shading = Shading.BY_GRID if material.displaces(terrain.karst.material) else Shading.BY_FINE_VERTICES
    is_clear = shading != Shading.BY_MAP and material.is_see_through(terrain.karst.material)
    sees_into_rock = is_clear or _has_view_into_rock(terrain)
    settings = settings._replace(pinned=pinned, shading=shading, sees_into_rock=sees_into_rock)
    add_on = bpy.context.preferences.addons.get(compiler.PACKAGE)
    preferences = add_on and add_on.preferences
    if not preferences:
        return settings
    limit = preferences.memory_limit * 2**20 / terrain_count  # bytes
    return settings._replace(detail_radius=settings.detail_radius * preferences.quality, memory_limit=limit)


def _is_cycles_showing() -> bool:
    return any(
        area.type == "VIEW_3D" and live.is_path_traced(window.scene, area.spaces.active)
        for window, area in live.areas()
    )


def _has_view_into_rock(terrain: bpy.types.Object) -> bool:
    """Return whether any viewport shows wires or X-Ray, or clips enough to cut a terrain open."""
    viewports = [area.spaces.active for _, area in live.areas() if area.type == "VIEW_3D"]
    long_clip_start = LONG_CLIP_START * Space(terrain).scale
    return any(live.is_see_through(each) or each.clip_start > long_clip_start for each in viewports)
