"""A terrain's erosions in the .blend. `docs/format.md` is the specification."""

import uuid

import bpy

from ..core.erosion.patch import ErosionPatch
from ..core.errors import KarstError
from . import terrains

REMEMBERED = 8  # besides those in use, for undo

_by_name: dict[str, ErosionPatch] = {}


def _names(terrain: bpy.types.Object) -> list[str]:
    store = terrain.karst.erosion_store
    return str(store.get("order", "")).split() if store else []


def load(terrain: bpy.types.Object) -> tuple[ErosionPatch, ...]:
    """Oldest first."""
    for name in (names := _names(terrain)):
        if name not in _by_name:
            try:
                _by_name[name] = ErosionPatch.decoded(terrain.karst.erosion_store.get(name))
            except KarstError as error:
                raise KarstError(
                    f"An erosion of '{terrain.name}' is damaged, and is left as it is: {error}"
                ) from error
    return tuple(_by_name[name] for name in names)


def save(terrain: bpy.types.Object, patches: tuple[ErosionPatch, ...]) -> None:
    terrains.check_editable(terrain)
    settings, held = terrain.karst, dict(zip(load(terrain), _names(terrain), strict=True))
    if tuple(held) == patches:
        return
    if settings.erosion_store is None:
        settings.erosion_store = bpy.data.meshes.new(".Karst Erosion")
    elif settings.erosion_store.users > 1 or settings.erosion_store.library:  # shared with a duplicate
        settings.erosion_store = settings.erosion_store.copy()
    store, names = settings.erosion_store, [held.get(patch) or uuid.uuid4().hex for patch in patches]
    for name in set(held.values()).difference(names):
        del store[name]
    for name, patch in zip(names, patches, strict=True):
        if name not in store:
            store[name], _by_name[name] = patch.encoded(), patch
    store["order"] = " ".join(names)
    in_use = {name for other in bpy.data.meshes for name in str(other.get("order", "")).split()}
    for name in [name for name in _by_name if name not in in_use][:-REMEMBERED]:
        del _by_name[name]


def forget() -> None:
    _by_name.clear()
