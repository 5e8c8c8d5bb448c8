"""Makes a render fail, so that it writes no picture without its terrain. Loads no numba.

A handler cannot stop a render. But Blender stops when its engine reports an error, or its camera has gone.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import bpy


@dataclass
class _State:
    cause: str = ""  # why the render fails; empty while it does not
    repairs: list[Callable[[], None]] = field(default_factory=list)  # each undoes one change


state = _State()


class KarstRefusal(bpy.types.RenderEngine):
    """Stands in for the scene's engine, only to report why there is no terrain."""

    bl_idname = "KARST_REFUSAL"
    bl_label = "Karst"

    def render(self, _depsgraph: bpy.types.Depsgraph) -> None:
        self.report({"ERROR"}, state.cause)


def _set_until_repair(owner: Any, name: str, value: object) -> None:
    before = getattr(owner, name)
    state.repairs.append(lambda: setattr(owner, name, before))
    setattr(owner, name, value)


def _report_cause(cause: str) -> None:
    state.cause = f"The render has no terrain: {cause}"
    print(f"Karst: {state.cause}", file=sys.stderr, flush=True)


def refuse(scene: bpy.types.Scene, cause: str) -> None:
    """Fail a render that has not chosen its engine yet. Only the main thread may call this."""
    _report_cause(cause)
    bpy.utils.register_class(KarstRefusal)
    state.repairs.append(lambda: bpy.utils.unregister_class(KarstRefusal))
    _set_until_repair(scene.render, "engine", KarstRefusal.bl_idname)
    _set_until_repair(scene.render, "use_sequencer", False)
    _set_until_repair(scene.render, "use_compositing", False)
    if scene.camera is None:  # as in a scene of strips, where Blender would complain of that instead
        _set_until_repair(scene, "camera", bpy.data.objects[0])
    # Blender empties a movie's file before its first frame.
    _set_until_repair(scene.render, "filepath", str(Path(bpy.app.tempdir, "karst-refused")))


def interrupt(scene: bpy.types.Scene, cause: str) -> None:
    """Fail a render that is under way."""
    _report_cause(cause)
    for owner in (scene, *scene.timeline_markers):
        _set_until_repair(owner, "camera", None)


def repair() -> None:
    """Put the scene's settings back, once the render has stopped."""
    while state.repairs:
        state.repairs.pop()()
    state.cause = ""
