"""Evaluates a few objects in a scene of their own. Stepping the user's scene would run its simulations."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import bpy

IS_SPARE = "karst_spare_stand_in"  # a property of a stand-in that waits to be used again: what for

_keeps_spares = False


@contextmanager
def scene_for(
    scene: bpy.types.Scene, objects: Iterable[bpy.types.Object], use: str = "stepping"
) -> Iterator[bpy.types.Scene]:
    """Make a temporary scene with the same clock, in which these objects are placed even if hidden.

    Its `use` is "updating" if its view layer will be updated, which makes it write to the objects.
    """
    stand_in = next((each for each in _spares() if each[IS_SPARE] == use), None) or bpy.data.scenes.new(
        ".Karst Stand-in"
    )
    stand_in[IS_SPARE] = ""
    for name in ("fps", "fps_base", "frame_map_old", "frame_map_new"):
        setattr(stand_in.render, name, getattr(scene.render, name))
    stand_in.frame_current = scene.frame_current
    handles = list(stand_in.collection.objects)
    try:
        for number, obj in enumerate(objects):
            if number == len(handles):
                handles.append(bpy.data.objects.new(".Karst Handle", None))
                stand_in.collection.objects.link(handles[-1])
            handles[number].parent = obj  # Blender places the parent of anything that shows
        with _without_handlers():
            yield stand_in
    finally:
        if _keeps_spares:
            for handle in handles:
                handle.parent = None
            stand_in[IS_SPARE], stand_in.is_runtime_data = use, True
        else:
            bpy.data.batch_remove([*handles, stand_in])


def _spares() -> list[bpy.types.Scene]:
    return [scene for scene in bpy.data.scenes if scene.get(IS_SPARE)]


def keep_spares(*, is_on: bool) -> None:
    """Start or stop keeping stand-ins for reuse. Deleting an object while a strip renders crashes Blender."""
    global _keeps_spares
    _keeps_spares = is_on
    if not is_on and (spares := _spares()):
        bpy.data.batch_remove([*(obj for each in spares for obj in each.collection.objects), *spares])


@contextmanager
def _without_handlers() -> Iterator[None]:
    """Suspend the frame and depsgraph handlers, which expect their own scene and would move its objects."""
    handlers = bpy.app.handlers
    events = (
        handlers.frame_change_pre,
        handlers.frame_change_post,
        handlers.depsgraph_update_pre,
        handlers.depsgraph_update_post,
    )
    suspended = [list(event) for event in events]
    for event in events:
        event.clear()
    try:
        yield
    finally:
        for event, functions in zip(events, suspended, strict=True):
            event.extend(functions)
