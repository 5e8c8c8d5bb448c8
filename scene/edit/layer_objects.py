"""What an object is like while it is a layer: a wire that does not render, and moves with the terrain.

Loads no numba.
"""

from collections.abc import Iterable

import bpy

from ..blender.stamps import BUILT_FROM
from ..session import carrying, terrains
from ..settings.layer_settings import HEIGHTS, MESH_TYPES

AS_IT_WAS = "karst_before_layer"  # an object property: how it showed and rendered before
_CHANGED = ("display_type", "hide_render", "show_in_front")

# All numbers are `session_uid`s.
_users: dict[int, list[int]] = {}  # the terrains of each object that is or was a layer
_terrains: set[int] = set()  # those that were there at the last look


def take(terrain: bpy.types.Object, obj: bpy.types.Object) -> None:
    """Make an object look and move like a layer of this terrain."""
    is_shape = obj.type in {*MESH_TYPES, "CURVE"} and BUILT_FROM not in obj and not obj.is_runtime_data
    if obj.library or not is_shape:
        return
    carrying.carry(terrain, obj)
    if HEIGHTS in obj:
        if obj.parent == terrain:  # a stamp is made as a child
            obj[carrying.CARRIED] = True
    elif AS_IT_WAS not in obj:  # it would cover what it makes
        obj[AS_IT_WAS] = {name: getattr(obj, name) for name in _CHANGED}
        obj.display_type = "WIRE"
        obj.hide_render = True
        obj.show_in_front = obj.type == "CURVE"


def _give_back(obj: bpy.types.Object) -> None:
    if AS_IT_WAS not in obj:
        return
    for name, value in dict(obj[AS_IT_WAS]).items():
        if name in _CHANGED:
            setattr(obj, name, value)
    del obj[AS_IT_WAS]


def _users_now(terrains: list[bpy.types.Object]) -> dict[int, list[int]]:
    users: dict[int, list[int]] = {uid: [] for uid in _users}
    for terrain in terrains:
        for obj in filter(None, (entry.object for entry in terrain.karst.stack)):
            users.setdefault(obj.session_uid, []).append(terrain.session_uid)
    return users


def update(*, after_undo: bool = False) -> None:
    """Take the objects that have become layers, and give back those whose layer or terrain is gone."""
    present = {terrain.session_uid: terrain for terrain in terrains.present()}
    deleted = _terrains - present.keys()
    _terrains.clear()
    _terrains.update(present)
    if after_undo:
        carrying.leave_children_again(_terrains)
    elif deleted:
        carrying.leave_children(deleted)

    users = _users_now(list(present.values()))
    # The step that undo has reached may have been made before its objects were given back.
    due = {uid for uid, now in users.items() if now != _users.get(uid) or (after_undo and not now)}
    _users.update(users)
    if not due:
        return
    for obj in bpy.data.objects:
        if obj.session_uid in due and not obj.library:
            _hand_over(obj, [present[uid] for uid in users[obj.session_uid]])


def _hand_over(obj: bpy.types.Object, users: list[bpy.types.Object]) -> None:
    """Give an object to the terrains that now use it. Of several, it stays with the one that carries it."""
    if obj.parent not in users:
        carrying.put_down(obj)
    if not users:
        _give_back(obj)
    elif not users[0].library:
        take(users[0], obj)


def release_copies(objects: Iterable[bpy.types.Object]) -> None:
    """Make the duplicates of layers' objects ordinary. They would otherwise be missing from renders."""
    for obj in objects:
        if AS_IT_WAS in obj and not obj.library and not _users.get(obj.session_uid):
            _hand_over(obj, [])


def start() -> None:
    """Take note of a file that was just opened, and change nothing in it."""
    forget()
    present = terrains.present()
    _terrains.update(terrain.session_uid for terrain in present)
    _users.update(_users_now(present))


def forget() -> None:
    _users.clear()
    _terrains.clear()
