"""Makes undo safe from the data that timers add, which is in no undo step.

Undo frees such data, but leaves alone any datablock that two steps share. One that pointed to the freed data
would crash Blender. So those pointers are taken out before an undo, and put back if both ends survive it.
"""

from typing import Any

import bpy

from ..blender import meshes
from ..session import properties, terrains
from . import pool

_MATERIALS = ("material", "water_material")  # a terrain's settings

# An owner and a target, by `session_uid`, and between them "objects", "children" or one of `_MATERIALS`.
_links: list[tuple[int, str, int]] = []


def _remember_link(owner: bpy.types.ID, kind: str, target: bpy.types.ID) -> None:
    _links.append((owner.session_uid, kind, target.session_uid))


def detach() -> None:
    """Take out the pointers to data that timers may have added, and remember them for `reattach`."""
    _links.clear()
    for collection in pool.all_pools():
        _detach_pool(collection)
    for terrain in terrains.in_file():
        if terrains.is_linked(terrain):
            continue
        for setting in _MATERIALS:
            if material := getattr(terrain.karst, setting):
                _remember_link(terrain, setting, material)
                with properties.batched_changes(terrain):
                    setattr(terrain.karst, setting, None)


def _detach_pool(collection: bpy.types.Collection) -> None:
    """Remove a pool's plants, and unlink its other objects. An emptied pool is unlinked too."""
    meshes.remove([obj for obj in collection.objects if obj.get(pool.STAMP) == pool.PLANTS])
    # An object in Edit Mode stays, since entering that mode has put it into an undo step.
    for obj in [obj for obj in collection.objects if pool.STAMP in obj and obj.mode == "OBJECT"]:
        if obj.active_material and obj.active_material.session_uid > obj.session_uid:  # so it is newer
            obj.active_material = None
            obj[pool.PLACING] = ""
        _remember_link(collection, "objects", obj)
        collection.objects.unlink(obj)
    if collection.objects:
        return
    for scene in bpy.data.scenes:
        if collection in scene.collection.children.values():
            _remember_link(scene, "children", collection)
            scene.collection.children.unlink(collection)


def reattach() -> None:
    """Put back the pointers that `detach` took out, where both ends still exist."""
    if not _links:
        return
    blocks: dict[int, Any] = {}
    for of_one_type in (bpy.data.scenes, bpy.data.collections, bpy.data.objects, bpy.data.materials):
        blocks.update((block.session_uid, block) for block in of_one_type)
    for owner_uid, kind, target_uid in _links:
        owner, target = blocks.get(owner_uid), blocks.get(target_uid)
        if owner is None or target is None:
            continue
        if kind in _MATERIALS:
            with properties.batched_changes(owner):
                setattr(owner.karst, kind, getattr(owner.karst, kind) or target)
        else:
            members = owner.collection.children if kind == "children" else owner.objects
            if target.name not in members:
                members.link(target)
    _links.clear()
