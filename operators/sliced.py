"""Long work in slices, with progress in the status bar, which Esc cancels."""

from collections.abc import Generator, Iterator
from time import perf_counter
from typing import Any

import bpy

from .common import reporting

SLICE = 0.1  # s of work between two looks at the keyboard


class Sliced:
    """An operator supplies `steps`, which yields its progress and leaves the file alone, and `finish`."""

    bl_label: str
    _steps: Iterator[float]
    _timer: Any = None

    def steps(self, context: bpy.types.Context) -> Iterator[float]:
        raise NotImplementedError

    def finish(self, context: bpy.types.Context) -> set[str]:
        raise NotImplementedError

    @reporting
    def execute(self, context: bpy.types.Context) -> set[str]:
        for _ in self.steps(context):
            pass
        return self.finish(context)

    @reporting
    def invoke(self: Any, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        self._steps = self.steps(context)
        self._timer = context.window_manager.event_timer_add(0.01, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    @reporting
    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if event.type == "ESC":
            self.cancel(context)
            return {"CANCELLED"}
        if event.type != "TIMER":
            return {"RUNNING_MODAL"}
        deadline = perf_counter() + SLICE
        for progress in self._steps:
            if perf_counter() > deadline:
                context.workspace.status_text_set(f"{self.bl_label}: {progress:.0%}. Esc cancels")
                return {"RUNNING_MODAL"}
        self.cancel(context)
        return self.finish(context)

    def cancel(self, context: bpy.types.Context) -> None:
        if self._timer:
            context.window_manager.event_timer_remove(self._timer)
            context.workspace.status_text_set(None)
            self._timer = None
            if isinstance(self._steps, Generator):
                self._steps.close()  # lets it clean up
