"""Notes what may have changed about the layers since they were last read. Loads no numba."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import bpy

from .records import Slot


@dataclass
class Changes:
    watched: set[int] = field(default_factory=set)  # the objects of one terrain's layers, and itself
    reshaped: set[int] = field(default_factory=set)
    has_hidden: bool = False  # Blender tells nothing of objects that it does not evaluate
    is_due: bool = True


changes = Slot[Changes]()
is_drawing = False


def notice_list() -> None:
    for each in changes.values():
        each.is_due = True


def notice_all() -> None:
    """After undo or redo."""
    for each in changes.values():
        each.reshaped |= each.watched
        each.is_due = True


def notice_updates(depsgraph: bpy.types.Depsgraph) -> None:
    if not any(each.watched for each in changes.values()):
        return
    updates = [(update.id.original, update.is_updated_geometry) for update in depsgraph.updates]
    theirs = {block.session_uid: is_reshaped for block, is_reshaped in updates if not block.is_runtime_data}
    is_relinked = any(
        block.id_type in {"SCENE", "COLLECTION"} and not block.is_runtime_data for block, _ in updates
    )
    for each in changes.values():
        touched = each.watched.intersection(theirs)
        each.reshaped.update(uid for uid in touched if theirs[uid])
        each.is_due |= bool(touched or is_relinked or (each.has_hidden and (theirs or not updates)))


@contextmanager
def drawing() -> Iterator[None]:
    """Meanwhile nothing is evaluated, and layers count as they were last read."""
    global is_drawing
    is_drawing = True
    try:
        yield
    finally:
        is_drawing = False
