"""The open file's terrains, what the viewport shows of them, and the timer that keeps that current.

Terrains are keyed by `session_uid`, which survives undo and renaming. No Blender reference is kept.
It loads no numba.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import bpy

from ..core.errors import KarstError
from . import signals
from .space import WorldView

if TYPE_CHECKING:
    from ..core.plants.growth import Growth
    from ..core.sculpt.bricks import Sculpt
    from ..core.stream import Stream

BUDGET = 0.008  # s of work in one tick

main_loop: Callable[[], float | None] | None = None  # what the timer runs; `lifecycle` sets it


@dataclass
class _State:
    terrains: dict[int, tuple[str, str | None]] | None = (
        None  # name and library; None when they must be found again
    )
    streams: dict[int, "Stream"] = field(default_factory=dict)
    growths: dict[int, "Growth"] = field(default_factory=dict)
    drafts: dict[int, "Sculpt"] = field(default_factory=dict)  # a stroke that is still being drawn
    grounds: dict[int, Any] = field(default_factory=dict)  # as resting objects last found them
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


def require(uid: int) -> bpy.types.Object:
    """Return the terrain with this `session_uid`, or raise if it has been deleted."""
    if (terrain := find(uid)) is None:
        raise KarstError("The terrain no longer exists")
    return terrain


def rescan() -> None:
    state.terrains = None
    state.pooled.clear()
    notice_lamps()


def notice_lamps() -> None:
    state.lamp_changes += 1
    wake()


def forget_file() -> None:
    vars(state).update(vars(_State()))


def _forget_terrains(keeping: frozenset[int]) -> None:
    """Free what is remembered of all other terrains."""
    for held in (state.streams, state.growths, state.grounds, state.render_notes):
        for uid in held.keys() - keeping:
            del held[uid]


signals.freeing.connect(_forget_terrains)


def wake() -> None:
    """Make sure that a tick follows. The timer stops itself when there is nothing to do."""
    signals.woken.send()
    if not bpy.app.timers.is_registered(_timer):
        bpy.app.timers.register(_timer, persistent=True)


def resting_objects(terrain: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the objects in the terrain's scenes that are marked to rest on the ground."""
    marked = (obj for scene in terrain.users_scene for obj in scene.objects if obj.karst_resting)
    return [obj for obj in dict.fromkeys(marked) if not obj.library and not obj.karst.format_version]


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


def _timer() -> float | None:
    return main_loop() if main_loop else None
