"""Sets an object up while it is a layer, as a wire that does not render and moves with the terrain.

Loads no numba.
"""

from collections.abc import Iterable

import bpy

from ..blender.stamps import BUILT_FROM
from ..session import carrying, terrains
from ..settings.layer_settings import HEIGHTS, MESH_TYPES

DISPLAY_BEFORE = "karst_before_layer"  # an object property: how it showed and rendered before
_DISPLAY_SETTINGS = ("display_type", "hide_render", "show_in_front")

# All numbers are `session_uid`s.
_users: dict[int, list[int]] = {}  # the terrains of each object that is or was a layer
_terrains: set[int] = set()  # those that the last update found


def _set_up_as_layer(terrain: bpy.types.Object, obj: bpy.types.Object) -> None:
    """Make an object look and move like a layer of this terrain."""
    is_shape = obj.type in {*MESH_TYPES, "CURVE"} and BUILT_FROM not in obj and not obj.is_runtime_data
    if obj.library or not is_shape:
        return
    carrying.carry(terrain, obj)
    if HEIGHTS in obj:
        if obj.parent == terrain:  # a stamp is made as a child
            obj[carrying.CARRIED] = True
    elif DISPLAY_BEFORE not in obj:  # left solid, it would hide the ground that it shapes
        obj[DISPLAY_BEFORE] = {name: getattr(obj, name) for name in _DISPLAY_SETTINGS}
        obj.display_type = "WIRE"
        obj.hide_render = True
        obj.show_in_front = obj.type == "CURVE"


def _restore_display(obj: bpy.types.Object) -> None:
    """Let an object show and render as it did before it became a layer."""
    if DISPLAY_BEFORE not in obj:
        return
    for name, value in dict(obj[DISPLAY_BEFORE]).items():
        if name in _DISPLAY_SETTINGS:
            setattr(obj, name, value)
    del obj[DISPLAY_BEFORE]


def _find_users(terrains: list[bpy.types.Object]) -> dict[int, list[int]]:
    """Return the terrains that use each object as a layer. A former layer has an empty list."""
    users: dict[int, list[int]] = {uid: [] for uid in _users}
    for terrain in terrains:
        for entry in terrain.karst.stack:
            if obj := entry.object:
                users.setdefault(obj.session_uid, []).append(terrain.session_uid)
    return users


def update(*, after_undo: bool = False) -> None:
    """Set up the objects that have become layers, and restore those whose layer or terrain is gone."""
    present = {terrain.session_uid: terrain for terrain in terrains.present()}
    deleted = _terrains - present.keys()
    _terrains.clear()
    _terrains.update(present)
    if after_undo:
        carrying.leave_children_again(_terrains)
    elif deleted:
        carrying.leave_children(deleted)

    users = _find_users(list(present.values()))
    due = {uid for uid, own in users.items() if own != _users.get(uid)}
    if after_undo:  # The step that undo has reached may have been made before its objects were restored.
        due.update(uid for uid, own in users.items() if not own)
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
        _restore_display(obj)
    elif not users[0].library:
        _set_up_as_layer(users[0], obj)


def release_copies(objects: Iterable[bpy.types.Object]) -> None:
    """Make the duplicates of layers' objects ordinary. They would otherwise be missing from renders."""
    for obj in objects:
        if DISPLAY_BEFORE in obj and not obj.library and not _users.get(obj.session_uid):
            _hand_over(obj, [])


def start() -> None:
    """Take note of a file that was just opened, and change nothing in it."""
    forget()
    present = terrains.present()
    _terrains.update(terrain.session_uid for terrain in present)
    _users.update(_find_users(present))


def forget() -> None:
    """Forget all layers and terrains, as when their file is closed."""
    _users.clear()
    _terrains.clear()
