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
    progress_before = compiler.state.progress, compiler.state.error
    needs_kernels = bool(terrains.in_file() or live.streams)
    is_waiting = not (compiler.ready_now() if needs_kernels else compiler.compile_in_background())
    _redraw_progress(progress_before)
    if compiler.state.error or not (needs_kernels or is_waiting):
        return None
    if is_waiting:
        return POLL_INTERVAL
    if bpy.app.is_job_running("RENDER"):
        return POLL_INTERVAL
    from . import streaming

    while state.when_ready:
        state.when_ready.pop(0)()
    # When frames are slow anyway, longer ticks fill the view sooner and cost nothing that shows.
    frame_time = time.perf_counter() - state.busy_since if state.busy_since else 0.0
    budget = min(max(live.BUDGET, frame_time / 2), LONGEST_BUDGET)
    has_work_left = streaming.tick(budget)
    state.busy_since = time.perf_counter() if has_work_left else None
    return 0.0 if has_work_left else None


def _redraw_progress(progress_before: tuple) -> None:
    """Redraw the viewports and the status bars if the compiler's progress or its error has changed."""
    if progress_before != (compiler.state.progress, compiler.state.error):
        live.redraw()
        for window in bpy.context.window_manager.windows:
            with bpy.context.temp_override(window=window):
                window.workspace.status_text_set_internal(None)  # the one call that redraws the status bar
