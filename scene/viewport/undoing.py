"""Makes undo safe from the data that timers add, which is in no undo step.

Undo frees such data, but leaves alone any datablock that two steps share. One that pointed to the freed data
would crash Blender. So those pointers are taken out before an undo, and put back if both ends survive it.
"""

from collections.abc import Iterable
from typing import Any

import bpy

from ..blender import meshes
from ..session import properties, terrains
from . import pool

_MATERIALS = ("material", "water_material")

_links: list[tuple[int, str, int]] = []  # an owner, a kind of link and its target, by `session_uid`


def _note(owner: bpy.types.ID, kind: str, target: bpy.types.ID) -> None:
    _links.append((owner.session_uid, kind, target.session_uid))


def detach() -> None:
    _links.clear()
    for collection in pool.collections():
        _detach_pool(collection)
    for terrain in (
        terrain for terrain in terrains.in_file() if not (terrain.library or terrain.override_library)
    ):
        for setting in _MATERIALS:
            if material := getattr(terrain.karst, setting):
                _note(terrain, setting, material)
                with properties.batched_changes(terrain):
                    setattr(terrain.karst, setting, None)


def _detach_pool(collection: bpy.types.Collection) -> None:
    meshes.remove([obj for obj in collection.objects if obj.get(pool.STAMP) == pool.PLANTS])
    # Entering Edit Mode has put an object into a step.
    for obj in [obj for obj in collection.objects if pool.STAMP in obj and obj.mode == "OBJECT"]:
        if obj.active_material and obj.active_material.session_uid > obj.session_uid:
            obj.active_material, obj[pool.PLACING] = None, ""
        _note(collection, "objects", obj)
        collection.objects.unlink(obj)
    for scene in bpy.data.scenes if not collection.objects else ():
        if collection in scene.collection.children.values():
            _note(scene, "children", collection)
            scene.collection.children.unlink(collection)


def reattach() -> None:
    kinds: Iterable = bpy.data.scenes, bpy.data.collections, bpy.data.objects, bpy.data.materials
    blocks: dict[int, Any] = {block.session_uid: block for kind in kinds if _links for block in kind}
    for owner, kind, target in ((blocks.get(a), kind, blocks.get(b)) for a, kind, b in _links):
        if owner is None or target is None:
            continue
        if kind in _MATERIALS:
            with properties.batched_changes(owner):
                setattr(owner.karst, kind, getattr(owner.karst, kind) or target)
        elif target.name not in (members := getattr(getattr(owner, "collection", owner), kind)):
            members.link(target)
    _links.clear()
