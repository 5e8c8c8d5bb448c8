"""What the viewport is showing now, and the timer that keeps it current. Loads no numba.

Terrains are keyed by `session_uid`, which survives undo and renaming. No Blender reference is kept.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import bpy

from ..core.errors import KarstError
from . import compiler
from .space import WorldView

if TYPE_CHECKING:
    from ..core.plants.growth import Growth
    from ..core.sculpt.bricks import Sculpt
    from ..core.stream import Stream
    from .clearings import Clearings
    from .lighting import Lighting
    from .pins import Source
    from .resting import Ground

BUDGET, LONGEST_BUDGET = 0.008, 0.4  # s of work in one tick
POLL_INTERVAL = 0.2  # s, while a compile or a render is awaited


@dataclass
class _State:
    terrains: dict[int, tuple[str, str | None]] | None = (
        None  # name and library; None when they must be found again
    )
    streams: dict[int, "Stream"] = field(default_factory=dict)
    growths: dict[int, "Growth"] = field(default_factory=dict)
    clearings: dict[int, tuple[str, "Clearings"]] = field(
        default_factory=dict
    )  # after what they were made for
    drafts: dict[int, "Sculpt"] = field(default_factory=dict)  # a stroke that is still being drawn
    lighting: dict[int, tuple[tuple, "Lighting"]] = field(default_factory=dict)  # and what it was made for
    pin_sources: dict[int, dict[int, "Source"]] = field(default_factory=dict)  # by terrain, then by pin
    grounds: dict[int, "Ground"] = field(default_factory=dict)  # as resting objects last found them
    lamp_changes: int = 0
    shader_error: str = ""  # why the viewport shader cannot be used
    problems: dict[int, str] = field(default_factory=dict)
    views: dict[int, WorldView] = field(default_factory=dict)  # by scene: the viewport that moved last
    saved_ranges: dict[int, tuple[int, int]] = field(default_factory=dict)  # by scene, without a window
    render_notes: dict[int, list[str]] = field(default_factory=dict)  # on the last render
    when_ready: list[Callable[[], None]] = field(default_factory=list)
    busy: set[int] = field(default_factory=set)  # the terrains that the last tick left work on
    pooled: dict[int, dict[str, tuple]] = field(
        default_factory=dict
    )  # what `pool.show` last left in each pool
    busy_since: float | None = None  # the end of the last tick, if it left work


state = _State()


def terrains() -> list[bpy.types.Object]:
    """Every terrain in the file. Remembered, because the draw handler asks on every frame."""
    if state.terrains is not None:
        found = [bpy.data.objects.get(name) for name in state.terrains.values()]
        if [obj and obj.session_uid for obj in found] == list(state.terrains):
            return found
    found = [obj for obj in bpy.data.objects if obj.type == "EMPTY" and obj.karst.format_version]
    state.terrains = {obj.session_uid: (obj.name, obj.library and obj.library.filepath) for obj in found}
    return found


def is_present(obj: bpy.types.Object) -> bool:
    """Return False for a deleted object, which stays in the file for as long as another points to it."""
    return bool(obj.library or obj.users_collection)


def present_terrains() -> list[bpy.types.Object]:
    return list(filter(is_present, terrains()))


def find(uid: int) -> bpy.types.Object | None:
    if uid not in (state.terrains or ()):
        state.terrains = None
    return next((obj for obj in terrains() if obj.session_uid == uid), None)


def rescan() -> None:
    state.terrains = None
    state.pooled.clear()
    notice_lamps()


def notice_lamps() -> None:
    state.lamp_changes += 1
    wake()


def forget_file() -> None:
    vars(state).update(vars(_State()))


def forget_terrains(keeping: frozenset[int]) -> None:
    """Free what is remembered of all other terrains."""
    shown = state.streams, state.growths, state.clearings, state.lighting
    for held in (*shown, state.pin_sources, state.grounds, state.render_notes):
        for uid in held.keys() - keeping:
            del held[uid]


def wake() -> None:
    """Make sure that a tick follows. The timer stops itself when there is nothing to do."""
    from . import rendering

    rendering.listen()
    if not bpy.app.timers.is_registered(_timer):
        bpy.app.timers.register(_timer, persistent=True)


def resting_objects(terrain: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the objects in the terrain's scenes that are marked to rest on the ground."""
    marked = (obj for scene in terrain.users_scene for obj in scene.objects if obj.karst_resting)
    return [obj for obj in dict.fromkeys(marked) if not obj.library and not obj.karst.format_version]


def note_ground() -> None:
    """Let resting objects learn their ground before a script changes it. In a window, a tick does that."""
    for terrain in terrains() if bpy.app.background else ():
        if terrain.session_uid not in state.grounds and resting_objects(terrain):
            from . import resting

            with suppress(KarstError):  # the next render names it
                resting.note_ground(terrain)
    wake()


def refresh_followers(terrain: bpy.types.Object) -> None:
    """For callers that must not freeze on the first compile, or fail on a terrain that cannot be read."""
    if not (bpy.app.background or compiler.state.ready):
        return
    has_pins = terrain.users > 1  # each pin is a user
    if has_pins or terrain.session_uid in state.grounds or resting_objects(terrain):
        from . import following

        with suppress(KarstError):  # the next tick or render names it
            following.refresh(terrain)


def shows_node_material(terrain: bpy.types.Object) -> bool:
    """Return whether Blender draws the terrain's meshes, in place of the viewport shader."""
    return bool(terrain.karst.use_node_material or state.shader_error)


def is_awake() -> bool:
    return bpy.app.timers.is_registered(_timer)


def sleep() -> None:
    if is_awake():
        bpy.app.timers.unregister(_timer)


def areas() -> Iterator[tuple[bpy.types.Window, bpy.types.Area]]:
    for window in bpy.context.window_manager.windows:
        yield from ((window, area) for area in window.screen.areas)


def is_path_traced(scene: bpy.types.Scene, viewport: bpy.types.SpaceView3D) -> bool:
    return viewport.shading.type == "RENDERED" and not scene.render.engine.startswith("BLENDER_")


def redraw() -> None:
    for _, area in areas():
        if area.type == "VIEW_3D":
            area.tag_redraw()


def _show_compiler(before: tuple) -> None:
    if before != (compiler.state.progress, compiler.state.error):
        redraw()
        for window in bpy.context.window_manager.windows:
            with bpy.context.temp_override(window=window):
                window.workspace.status_text_set_internal(None)  # the one call that redraws the status bar


def _timer() -> float | None:
    before = compiler.state.progress, compiler.state.error
    needed = bool(terrains() or state.streams)
    waiting = not (compiler.ready_now() if needed else compiler.compile_in_background())
    _show_compiler(before)
    if compiler.state.error or not (needed or waiting):
        return None
    if waiting:
        return POLL_INTERVAL
    if bpy.app.is_job_running("RENDER"):
        return POLL_INTERVAL
    from . import streaming

    while state.when_ready:
        state.when_ready.pop(0)()
    # When frames are slow anyway, longer ticks fill the view sooner and cost nothing that shows.
    frame = time.perf_counter() - state.busy_since if state.busy_since else 0.0
    more = streaming.tick(min(max(BUDGET, frame / 2), LONGEST_BUDGET))
    state.busy_since = time.perf_counter() if more else None
    return 0.0 if more else None
