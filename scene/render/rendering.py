"""Follows Blender's renders, so that each frame has its terrain with no step beforehand. Loads no numba.

In a window, render handlers run on the render's thread, where changing data can crash Blender, with or
without Lock Interface. So they hand the work to a timer on the main thread and wait. The timer also clears
up, once the render's job is over.
"""

import inspect
import sys
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import bpy
from bpy.app.handlers import persistent

from ...core.basics.errors import KarstError
from ...core.basics.jobs import Steps
from ..blender import compiler, writing
from ..session import live, signals, terrains
from . import failing

if TYPE_CHECKING:
    from .render_objects import Render

POLL_INTERVAL = 0.05  # s
SLICE = 0.1  # s of work in one turn of the timer
PATIENCE = 30.0  # s without a sign of the main thread, which may itself be waiting for the render to stop


@dataclass
class Request:
    """Work that the render's thread waits for the main thread to do."""

    steps: Steps[None]
    scene: bpy.types.Scene
    done: threading.Event = field(default_factory=threading.Event)
    last_seen: float | None = field(default_factory=time.monotonic)  # None while the main thread works on it
    is_watched: bool = False  # `render_waiting` has been sent, so that Esc can cancel it


@dataclass
class _State:
    request: Request | None = None
    listening: bool = False  # the timer runs, and will take a request
    render: "Render | None" = None  # from its start until its objects are removed


state = _State()


def _start(scene: bpy.types.Scene) -> Steps[None]:
    """Clear up after any earlier render, wait for the kernels, and make the terrain for a new one."""
    from ..blender import visibility

    clear_up()
    terrains.forget()
    if not terrains.in_file():
        return
    scenes = visibility.scenes_in(scene)
    if any(map(visibility.terrains_in, scenes)):
        while not (bpy.app.background or compiler.ready_now() or compiler.state.error):
            yield 0.0
    elif not (bpy.app.background or compiler.state.ready):  # no terrain shows, so it need not wait
        return
    from .render_objects import Render

    state.render = Render(scenes)
    yield from state.render.start()


def _catching_errors(
    steps: Steps[None], scene: bpy.types.Scene, fail: Callable[[bpy.types.Scene, str], None]
) -> Steps[None]:
    """Go through the steps. If one raises, call `fail` with the cause."""
    try:
        yield from steps
    except KarstError as error:
        fail(scene, str(error))
    except Exception as error:  # noqa: BLE001 (whatever went wrong, the picture would lack its terrain)
        traceback.print_exc()
        fail(scene, f"{type(error).__name__}: {error}")


def clear_up() -> None:
    """Remove the last render's objects, and put back all that it changed."""
    failing.repair()
    if render := state.render:
        state.render = None
        render.remove()
        live.redraw()


def _on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _wait_for(steps: Steps[None], scene: bpy.types.Scene) -> None:
    """Have the main thread go through the steps."""
    if _on_main_thread():
        for _progress in steps:
            is_compiling = bool(compiler.state.children)
            time.sleep(POLL_INTERVAL if is_compiling else 0.0)
    elif state.listening:
        state.request = request = Request(steps, scene)
        while not request.done.wait(POLL_INTERVAL):
            if (seen := request.last_seen) is not None and time.monotonic() - seen > PATIENCE:
                state.request = None
                failing.interrupt(scene, "Blender was too busy to make it")
                return


def _is_inner(scene: bpy.types.Scene) -> bool:
    """Return whether a strip of the running render is rendering this scene."""
    return bool(state.render and state.render.is_running and scene.session_uid in state.render.scenes[1:])


@persistent
def before_render(scene: bpy.types.Scene, *_: Any) -> None:
    """Make the terrain for a render that is starting, or have the render refused."""
    if not _is_inner(scene):
        _wait_for(_catching_errors(_start(scene), scene, failing.refuse), scene)


@persistent
def before_frame(scene: bpy.types.Scene, *_: Any) -> None:
    """Bring the terrain up to date for the next frame, or have the render interrupted."""
    if state.render and not failing.state.cause and state.render.is_due(scene):
        _wait_for(_catching_errors(state.render.step(scene), scene, failing.interrupt), scene)


@persistent
def after_render(scene: bpy.types.Scene, *_: Any) -> None:
    """End a render that is complete or cancelled. Off the main thread, the timer clears up later."""
    if _is_inner(scene):
        return
    # A script gets Blender's error as an exception. But `-a` and `-f` would end with a status of 0.
    frame = inspect.currentframe()
    is_outside_script = frame and frame.f_back is None  # no Python code is further up the stack
    if failing.state.cause and bpy.app.background and is_outside_script:
        sys.exit(1)
    if state.render:
        state.render.is_running = False
    if _on_main_thread():
        clear_up()


def abandon() -> None:
    """Let the waiting render go on, to find that it is cancelled."""
    failing.repair()
    _release_request()


def _release_request() -> None:
    """Let the render's thread go on, if it is waiting."""
    if request := state.request:
        state.request = None
        request.done.set()
        live.show_status(None)


def _serve(request: Request) -> None:
    """Work on a request for one slice of time, and release it once it is done."""
    request.last_seen = None
    deadline = time.perf_counter() + SLICE
    try:
        for progress in request.steps:
            if time.perf_counter() > deadline or not compiler.state.ready:
                request.last_seen = time.monotonic()
                _offer_cancel(request)
                stage = f"Making terrain for the render: {progress:.0%}"
                live.show_status(f"{stage if compiler.state.ready else 'Karst is compiling'}. Esc cancels")
                return
    except Exception:  # noqa: BLE001 (the render must not wait for ever, and the timer must go on)
        traceback.print_exc()
    _release_request()


def _offer_cancel(request: Request) -> None:
    """Have every window watch for Esc, once for each request.

    A locked interface runs no operator, so there Esc takes effect once the mesh is made.
    """
    window_manager = bpy.context.window_manager
    if not request.is_watched and not window_manager.is_interface_locked:
        request.is_watched = True
        for window in window_manager.windows:
            with bpy.context.temp_override(window=window):
                signals.render_waiting.send()


def _timer() -> float | None:
    """Serve the waiting request, or else clear up after a render that is over."""
    if request := state.request:
        writing.call(partial(_serve, request))
        return 0.0 if compiler.state.ready else POLL_INTERVAL
    if bpy.app.is_job_running("RENDER"):
        return POLL_INTERVAL
    if state.listening:
        writing.call(clear_up)
    else:  # Karst has been switched off
        clear_up()
    if not terrains.may_exist():
        state.listening = False
    return POLL_INTERVAL if state.listening else None


def listen() -> None:
    """Start the timer that takes the requests of the render's thread, which cannot start one itself.

    It runs for as long as the file may have a terrain.
    """
    state.listening = True
    if not bpy.app.timers.is_registered(_timer):
        bpy.app.timers.register(_timer, persistent=True)


def stop() -> None:
    """Stop serving renders, as Karst is switched off. During a render the timer stays, to clear up."""
    if state.request:
        failing.interrupt(state.request.scene, "Karst was switched off")
    _release_request()
    state.listening = False
    if not bpy.app.is_job_running("RENDER"):
        clear_up()
        if bpy.app.timers.is_registered(_timer):
            bpy.app.timers.unregister(_timer)
