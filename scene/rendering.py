"""Follows Blender's renders, so that each has its terrain with no step beforehand. Loads no numba.

In a window, render handlers run on the render's thread, where changing data can crash Blender, with or
without Lock Interface. So they hand the work to a timer on the main thread and wait. The timer also clears
up, once the render's job is over.
"""

import threading
import time
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import bpy
from bpy.app.handlers import persistent

from . import compiler, live, visibility

POLL_INTERVAL, SLICE = 0.05, 0.1  # s
PATIENCE = 30.0  # s without a sign of the main thread, which may itself be waiting for the render to stop


@dataclass
class Request:
    steps: Iterator[float]
    done: threading.Event = field(default_factory=threading.Event)
    last_seen: float | None = field(default_factory=time.monotonic)  # None while the main thread works on it
    is_watched: bool = False


@dataclass
class _State:
    request: Request | None = None
    listening: bool = False
    frames: range | None = None  # that the render's objects serve, while there are any
    extra_frame: int = 0  # and one more
    inner: frozenset[int] = frozenset()  # the scenes that this render renders in turn


state = _State()


def _prepare(scene: bpy.types.Scene) -> Iterator[float]:
    live.state.terrains = None
    if not live.terrains():
        return
    while not (bpy.app.background or compiler.ready_now() or compiler.state.error):
        yield 0.0
    from . import render_objects, shots

    state.frames, state.extra_frame = shots.whole_range(scene), scene.frame_current
    scenes = visibility.scenes_in(scene)
    state.inner = frozenset(each.session_uid for each in scenes[1:])
    yield from render_objects.add(scenes)


def clear_up() -> None:
    if state.frames is not None:
        from . import render_objects

        state.frames, state.inner = None, frozenset()
        render_objects.remove()
        live.redraw()


def _on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


@persistent
def before_render(scene: bpy.types.Scene, *_: Any) -> None:
    if scene.session_uid in state.inner:
        return
    if _on_main_thread():
        for _progress in _prepare(scene):
            time.sleep(POLL_INTERVAL * bool(compiler.state.children))
    elif state.listening:
        state.request = request = Request(_prepare(scene))
        while not request.done.wait(POLL_INTERVAL):
            if (seen := request.last_seen) is not None and time.monotonic() - seen > PATIENCE:
                state.request = None
                print("Karst: Blender was too busy to make the terrain for this render", flush=True)
                return


@persistent
def before_frame(scene: bpy.types.Scene, *_: Any) -> None:
    """`blender -f` may ask for a frame off the camera's path."""
    if (
        state.frames is not None
        and scene.frame_current not in state.frames
        and scene.frame_current != state.extra_frame
    ):
        before_render(scene)


@persistent
def after_render(scene: bpy.types.Scene, *_: Any) -> None:
    if _on_main_thread() and scene.session_uid not in state.inner:
        clear_up()


def abandon() -> None:
    """Let the waiting render go on, to find that it is cancelled."""
    if request := state.request:
        state.request = None
        request.done.set()
        _show(None)


def _show(text: str | None) -> None:
    for window in bpy.context.window_manager.windows:
        with bpy.context.temp_override(window=window):
            window.workspace.status_text_set(text)


def _serve(request: Request) -> None:
    request.last_seen, deadline = None, time.perf_counter() + SLICE
    try:
        for progress in request.steps:
            if time.perf_counter() > deadline or not compiler.state.ready:
                request.last_seen = time.monotonic()
                _watch(request)
                stage = f"Making terrain for the render: {progress:.0%}"
                _show(f"{stage if compiler.state.ready else 'Karst is compiling'}. Esc cancels")
                return
    except Exception:  # noqa: BLE001 (the render must not wait for ever, and the timer must go on)
        traceback.print_exc()
    abandon()


def _watch(request: Request) -> None:
    """A locked interface runs no operator, so there Esc takes effect once the mesh is made."""
    window_manager = bpy.context.window_manager
    if not request.is_watched and not window_manager.is_interface_locked:
        request.is_watched = True
        for window in window_manager.windows:
            with bpy.context.temp_override(window=window):
                bpy.ops.karst.watch_render("INVOKE_DEFAULT")


def _timer() -> float | None:
    if request := state.request:
        _serve(request)
        return 0.0 if compiler.state.ready else POLL_INTERVAL
    if bpy.app.is_job_running("RENDER"):
        return POLL_INTERVAL
    clear_up()
    state.listening &= bool(live.state.terrains is None or live.state.terrains)
    return POLL_INTERVAL if state.listening else None


def listen() -> None:
    """The render's thread cannot start a timer, so one runs while the file may have a terrain."""
    state.listening = True
    if not bpy.app.timers.is_registered(_timer):
        bpy.app.timers.register(_timer, persistent=True)


def stop() -> None:
    """During a render the timer stays, to clear up after it."""
    abandon()
    state.listening = False
    if not bpy.app.is_job_running("RENDER"):
        clear_up()
        if bpy.app.timers.is_registered(_timer):
            bpy.app.timers.unregister(_timer)
