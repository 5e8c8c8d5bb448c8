"""What the viewport shows of the terrains, and the timer that keeps that current. Loads no numba."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import bpy

from ..blender import writing
from ..blender.space import WorldView
from . import signals
from .records import Slot

if TYPE_CHECKING:
    from ...core.detail.stream import Stream
    from ...core.layers.bricks import Sculpt
    from ...core.plants.growth import Growth

BUDGET = 0.008  # s of work in one tick

main_loop: Callable[[], float | None] | None = None  # what the timer runs; `lifecycle` sets it


# What the viewport and renders last made of each terrain.
streams: Slot["Stream"] = Slot()
growths: Slot["Growth"] = Slot()  # its plants
drafts: Slot["Sculpt"] = Slot()  # its sculpt, with the stroke that is still being drawn
grounds: Slot[Any] = Slot()  # the `resting.Ground` that resting objects last found
problems: Slot[str] = Slot()  # why it cannot be shown
render_notes: Slot[list[str]] = Slot()  # remarks on its last render, for the user
pooled: Slot[dict[str, tuple]] = Slot()  # what `pool.show` last left in its pool


@dataclass
class _State:
    """What belongs to the whole open file."""

    lamp_changes: int = 0  # how often the lamps may have changed
    model_changes: int = 0  # how often the models of plants may have
    shader_error: str = ""  # why the viewport shader cannot be used
    views: dict[int, WorldView] = field(default_factory=dict)  # by scene: the viewport that moved last
    # By scene: its first and last frame when the file was opened. Only set when Blender has no window.
    saved_ranges: dict[int, tuple[int, int]] = field(default_factory=dict)
    when_ready: list[Callable[[], None]] = field(default_factory=list)  # called once the kernels are ready
    busy: set[int] = field(default_factory=set)  # the terrains that the last tick left work on
    busy_since: float | None = None  # the end of the last tick, if it left work


state = _State()


def notice_lamps() -> None:
    """Have the next tick read the sun and the torches again."""
    state.lamp_changes += 1
    wake()


def forget_file() -> None:
    """Reset `state` in place, before another file is opened."""
    vars(state).update(vars(_State()))


def wake() -> None:
    """Make sure that a tick follows. The timer stops itself when there is nothing to do."""
    signals.woken.send()
    if not bpy.app.timers.is_registered(_timer):
        bpy.app.timers.register(_timer, persistent=True)


def shows_node_material(terrain: bpy.types.Object) -> bool:
    """Return whether Blender draws the terrain's meshes, in place of the viewport shader."""
    return bool(terrain.karst.use_node_material or state.shader_error)


def is_awake() -> bool:
    """Return whether the timer is running."""
    return bpy.app.timers.is_registered(_timer)


def sleep() -> None:
    """Stop the timer, until the next `wake`."""
    if is_awake():
        bpy.app.timers.unregister(_timer)


def areas() -> Iterator[tuple[bpy.types.Window, bpy.types.Area]]:
    """Yield each area of each window, together with that window."""
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            yield window, area


def is_path_traced(scene: bpy.types.Scene, viewport: bpy.types.SpaceView3D) -> bool:
    """Return whether a viewport is rendered by Cycles, or another engine that is not EEVEE or Workbench."""
    return viewport.shading.type == "RENDERED" and not scene.render.engine.startswith("BLENDER_")


def is_see_through(viewport: bpy.types.SpaceView3D) -> bool:
    """Return whether a viewport shows wires or X-Ray."""
    shading = viewport.shading
    return shading.type == "WIREFRAME" or (shading.type == "SOLID" and shading.show_xray)


def show_status(text: str | None) -> None:
    """Put a text into every window's status bar, or with None take it out again."""
    for window in bpy.context.window_manager.windows:
        with bpy.context.temp_override(window=window):
            window.workspace.status_text_set(text)


def redraw() -> None:
    """Have every 3D viewport redrawn."""
    for _, area in areas():
        if area.type == "VIEW_3D":
            area.tag_redraw()


def _timer() -> float | None:
    return writing.call(main_loop) if main_loop else None
