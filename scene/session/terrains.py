"""Terrain objects: finding them, and checking that this release can read them. Loads no numba.

Terrains are known by `session_uid`, which survives undo and renaming. No Blender reference is kept.
"""

import math

import bpy

from ...core.basics.errors import KarstError
from ...core.landform import VERSIONS
from ...core.shading.materials import MATERIALS
from ..blender.space import is_terrain
from . import live, properties

FORMAT_VERSION = 2  # of what this release stores in a .blend. See `docs/format.md`.

# Each terrain's name and library, by `session_uid`. It is None when they must be found again.
_names: dict[int, tuple[str, str | None]] | None = None


def in_file() -> list[bpy.types.Object]:
    """Return every terrain in the file. They are remembered, because the draw handler asks on every frame."""
    global _names
    if _names is not None:
        found = [bpy.data.objects.get(name) for name in _names.values()]
        uids = [obj and obj.session_uid for obj in found]  # None for one that was renamed or removed
        if uids == list(_names):
            return found
    found = [obj for obj in bpy.data.objects if is_terrain(obj)]
    _names = {obj.session_uid: (obj.name, obj.library and obj.library.filepath) for obj in found}
    return found


def may_exist() -> bool:
    """Return False if the file had no terrain at the last look. It reads no Blender data."""
    return _names is None or bool(_names)


def forget() -> None:
    """Have the next call of `in_file` search the file."""
    global _names
    _names = None


def rescan() -> None:
    """Note that terrains, or any of their objects, may have come or gone."""
    forget()
    live.pooled.clear()
    live.notice_lamps()


def is_present(obj: bpy.types.Object) -> bool:
    """Return False for a deleted object, which stays in the file for as long as another points to it."""
    return bool(obj.library or obj.users_collection)


def present() -> list[bpy.types.Object]:
    """Return the terrains that have not been deleted."""
    return list(filter(is_present, in_file()))


def find(uid: int) -> bpy.types.Object | None:
    """Return the terrain with this `session_uid`, or None if it has gone."""
    if uid not in (_names or ()):
        forget()
    return next((obj for obj in in_file() if obj.session_uid == uid), None)


def require(uid: int) -> bpy.types.Object:
    """Return the terrain with this `session_uid`, or raise if it has gone."""
    if (terrain := find(uid)) is None:
        raise KarstError("The terrain no longer exists")
    return terrain


def resting_objects(terrain: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the objects in the terrain's scenes that are marked to rest on the ground."""
    marked = (obj for scene in terrain.users_scene for obj in scene.objects if obj.karst_resting)
    return [obj for obj in dict.fromkeys(marked) if not obj.library and not is_terrain(obj)]


def active(context: bpy.types.Context) -> bpy.types.Object | None:
    """Return the active object if it is a terrain, and otherwise the scene's first terrain or None."""
    if is_terrain(context.view_layer.objects.active):
        return context.view_layer.objects.active
    return next((obj for obj in in_file() if context.scene in obj.users_scene), None)


def check_version(terrain: bpy.types.Object) -> None:
    """Raise if a terrain needs a newer format or generator than this release has."""
    settings = terrain.karst
    if settings.format_version > FORMAT_VERSION or settings.generator_version not in VERSIONS:
        raise KarstError(
            f"'{terrain.name}' was saved by a newer Karst (format {settings.format_version}, "
            f"generator {settings.generator_version}). Update Karst to open it"
        )


def check_readable(terrain: bpy.types.Object) -> None:
    """Raise if a terrain is from a newer Karst, or if its transform or its settings cannot be used."""
    settings = terrain.karst
    check_version(terrain)
    if not math.isfinite(sum(map(sum, terrain.matrix_basis))):
        raise KarstError(f"The location, rotation or scale of '{terrain.name}' is not a number")
    materials = [getattr(settings.materials, name) for name in MATERIALS]
    for group in (settings, *materials, *settings.plants):
        properties.check_numbers(group)
    if not all(terrain.scale):
        raise KarstError(f"'{terrain.name}' has a scale of zero")


def ensure_own_store(terrain: bpy.types.Object, setting: str, name: str) -> bpy.types.Mesh:
    """Return the store that a terrain's `setting` points to, ready to be changed.

    A store is a mesh whose properties hold some of the terrain's edits. A missing one is made, with this
    `name`. One that is linked, or shared with a duplicate of the terrain, is copied first.
    """
    store = getattr(terrain.karst, setting)
    if store is None or is_shared(store):
        store = store.copy() if store else bpy.data.meshes.new(name)
        setattr(terrain.karst, setting, store)
    return store


def is_shared(store: bpy.types.Mesh) -> bool:
    """Return whether changing a store would change other data too, or what a later Append reuses."""
    return bool(store.users > 1 or store.library or store.library_weak_reference)


def is_linked(terrain: bpy.types.Object) -> bool:
    """Return whether a terrain belongs to another file, even through a library override."""
    return bool(terrain.library or terrain.override_library)


def check_editable(terrain: bpy.types.Object) -> None:
    """Raise if a terrain is linked from another file, even as an override."""
    if is_linked(terrain):
        raise KarstError(f"'{terrain.name}' is linked from another file. Make it local to change it")
