"""Evaluates a few objects in a scene of their own. Stepping the user's scene would run its simulations."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import bpy


@contextmanager
def scene_for(scene: bpy.types.Scene, objects: Iterable[bpy.types.Object]) -> Iterator[bpy.types.Scene]:
    """Make a temporary scene with the same clock, in which these objects are placed even if hidden."""
    stand_in = bpy.data.scenes.new(".Karst Stand-in")
    for name in ("fps", "fps_base", "frame_map_old", "frame_map_new"):
        setattr(stand_in.render, name, getattr(scene.render, name))
    stand_in.frame_current = scene.frame_current
    handles = []
    try:
        for obj in objects:
            handle = bpy.data.objects.new(".Karst Handle", None)
            handles.append(handle)
            handle.parent = obj  # Blender places the parent of anything that shows
            stand_in.collection.objects.link(handle)
        with _without_handlers():
            yield stand_in
    finally:
        bpy.data.batch_remove([*handles, stand_in])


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
