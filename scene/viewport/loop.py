"""The main loop: waits for the kernels, and then runs the viewport's ticks. Loads no numba by itself."""

import time

import bpy

from ..blender import compiler
from ..session import live, terrains

LONGEST_BUDGET = 0.4  # s of work in one tick
POLL_INTERVAL = 0.2  # s, while a compile or a render is awaited


def step() -> float | None:
    """Do one turn of the loop. Return the seconds until the next, or None if there is no more to do."""
    state = live.state
    before = compiler.state.progress, compiler.state.error
    needed = bool(terrains.in_file() or live.streams)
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
    more = streaming.tick(min(max(live.BUDGET, frame / 2), LONGEST_BUDGET))
    state.busy_since = time.perf_counter() if more else None
    return 0.0 if more else None


def _show_compiler(before: tuple) -> None:
    if before != (compiler.state.progress, compiler.state.error):
        live.redraw()
        for window in bpy.context.window_manager.windows:
            with bpy.context.temp_override(window=window):
                window.workspace.status_text_set_internal(None)  # the one call that redraws the status bar
