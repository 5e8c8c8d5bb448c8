"""A terrain's erosions in the .blend. `docs/format.md` is the specification."""

import uuid

import bpy

from ..core.erosion.patch import ErosionPatch
from ..core.errors import KarstError
from . import live, terrains

REMEMBERED = 8  # besides those in use, for undo

_by_name: dict[str, ErosionPatch] = {}


def load(terrain: bpy.types.Object) -> tuple[ErosionPatch, ...]:
    """Oldest first."""
    for name in (names := terrain.karst.erosion_names):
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
    held = dict(zip(load(terrain), terrain.karst.erosion_names, strict=True))
    if tuple(held) == patches:
        return
    store = terrains.own_store(terrain, "erosion_store", ".Karst Erosion")
    names = [held.get(patch) or uuid.uuid4().hex for patch in patches]
    for name in set(held.values()).difference(names):
        del store[name]
    for name, patch in zip(names, patches, strict=True):
        if name not in store:
            store[name], _by_name[name] = patch.encoded(), patch
    store["order"] = " ".join(names)
    in_use = {*names, *(name for other in live.terrains() for name in other.karst.erosion_names)}
    for name in [name for name in _by_name if name not in in_use][:-REMEMBERED]:
        del _by_name[name]


def forget() -> None:
    _by_name.clear()
