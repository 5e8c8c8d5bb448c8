"""Long work in slices, with progress in the status bar, which Esc cancels."""

from typing import Any

import bpy

from ..core.basics.jobs import Job
from .common import reporting

SLICE = 0.1  # s of work between two looks at the keyboard
TIMER_INTERVAL = 0.01  # s


class Sliced:
    """A base for operators that work in slices. A subclass supplies `plan` and `finish`."""

    bl_label: str
    job: Any  # what `plan` returned
    _timer: Any = None

    def plan(self, context: bpy.types.Context) -> Job:
        """Return the job to run. It must leave the file alone, so that Esc can cancel it."""
        raise NotImplementedError

    def finish(self, context: bpy.types.Context) -> set[str]:
        """Use the result of `self.job`, which is done, and return the operator's status."""
        raise NotImplementedError

    @reporting
    def execute(self, context: bpy.types.Context) -> set[str]:
        self.job = self.plan(context)
        self.job.run()
        return self.finish(context)

    @reporting
    def invoke(self: Any, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        self.job = self.plan(context)
        self._timer = context.window_manager.event_timer_add(TIMER_INTERVAL, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    @reporting
    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if event.type == "ESC":
            self.cancel(context)
            return {"CANCELLED"}
        if event.type != "TIMER":
            return {"RUNNING_MODAL"}
        if not self.job.work(SLICE):
            context.workspace.status_text_set(f"{self.bl_label}: {self.job.progress:.0%}. Esc cancels")
            return {"RUNNING_MODAL"}
        self.cancel(context)  # only stops the timer, since the job is done
        return self.finish(context)

    def cancel(self, context: bpy.types.Context) -> None:
        if self._timer:
            context.window_manager.event_timer_remove(self._timer)
            context.workspace.status_text_set(None)
            self._timer = None
            self.job.close()
