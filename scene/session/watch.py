"""Notes what may have changed about the layers since they were last read. Loads no numba."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import bpy

from .records import Slot


@dataclass
class Changes:
    """What may have changed about one terrain's layers. Objects are given by `session_uid`."""

    watched: set[int] = field(default_factory=set)  # the terrain and the objects of its layers
    reshaped: set[int] = field(default_factory=set)  # those of them whose geometry may have changed
    has_hidden: bool = False  # some are not evaluated, so Blender tells nothing of their changes
    is_due: bool = True  # the layers must be read again


changes = Slot[Changes]()
is_drawing = False  # True within `drawing`


def notice_list() -> None:
    """Note that a list of layers, or a setting of one of its entries, has changed."""
    for each in changes.values():
        each.is_due = True


def notice_all() -> None:
    """Note that anything about the layers may have changed, as after undo or redo."""
    for each in changes.values():
        each.reshaped |= each.watched
        each.is_due = True


def notice_updates(depsgraph: bpy.types.Depsgraph) -> None:
    """Note which layers a depsgraph update may have changed."""
    if not any(each.watched for each in changes.values()):
        return
    updates = [(update.id.original, update.is_updated_geometry) for update in depsgraph.updates]
    # For each updated datablock that belongs to the file: whether its geometry has changed.
    updated = {block.session_uid: is_reshaped for block, is_reshaped in updates if not block.is_runtime_data}
    is_relinked = any(
        block.id_type in {"SCENE", "COLLECTION"} and not block.is_runtime_data for block, _ in updates
    )
    # Hidden objects are never listed, so any update may be theirs unless it lists only runtime data.
    may_affect_hidden = bool(updated) or not updates
    for each in changes.values():
        touched = each.watched.intersection(updated)
        each.reshaped.update(uid for uid in touched if updated[uid])
        if touched or is_relinked or (each.has_hidden and may_affect_hidden):
            each.is_due = True


@contextmanager
def drawing() -> Iterator[None]:
    """Mark a block as drawing code, in which nothing is evaluated and layers stay as they were last read."""
    global is_drawing
    is_drawing = True
    try:
        yield
    finally:
        is_drawing = False
