"""Lets Karst's timers change data, even after Blender has wrongly locked it.

Blender 4.3 forbids changes while a panel draws, through one flag for all threads. If Cycles starts a frame at
that moment, it later puts the flag back as it found it, and all timers are refused from then on. But Blender
lifts the flag for a property's getter, so the timers work inside one.
"""

from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

import bpy

Result = TypeVar("Result")

_waiting: list[tuple[Callable[[], object], Future]] = []


def call(work: Callable[[], Result]) -> Result:
    """Call `work` where it may change data, and return its result. Only the main thread may use this."""
    future: Future[Result] = Future()
    _waiting.append((work, future))
    _ = bpy.context.window_manager.karst_writing
    return future.result(0)


def _do_waiting(_window_manager: bpy.types.WindowManager) -> bool:
    if _waiting:
        work, future = _waiting.pop()
        try:
            future.set_result(work())
        except Exception as error:  # noqa: BLE001 (Blender would swallow it, so `call` raises it)
            future.set_exception(error)
    return True


def register() -> None:
    bpy.types.WindowManager.karst_writing = bpy.props.BoolProperty(get=_do_waiting, options={"HIDDEN"})


def unregister() -> None:
    del bpy.types.WindowManager.karst_writing
