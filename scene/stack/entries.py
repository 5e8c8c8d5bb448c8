"""Adding, moving and removing a terrain's layers. The first in the list is the lowest."""

from typing import Any

import bpy
import numpy as np

from ...core.errors import KarstError
from .. import live, properties, terrains
from . import reading, watch
from .settings import HEIGHTS

AS_IT_WAS = "karst_before_layer"  # an object property: its display type, and whether it rendered
USUAL_MATERIALS = {"road": "gravel", "river": "gravel"}


def index_of(terrain: bpy.types.Object, number: int) -> int:
    numbers = np.empty(len(terrain.karst.stack), np.int32)
    terrain.karst.stack.foreach_get("number", numbers)
    if number not in numbers:
        raise KarstError("The layer no longer exists")
    return int((numbers == number).argmax())


def _heights_count(terrain: bpy.types.Object) -> int:
    return next(index for index, entry in enumerate(terrain.karst.stack) if not entry.is_heights)


def add(terrain: bpy.types.Object, kind: str, name: str, **values: Any) -> int:
    """On top, or a heightmap on top of the others. Returns its number."""
    terrains.check_editable(terrain)
    settings = terrain.karst
    if kind != "sculpt" and not any(entry.kind == "sculpt" for entry in settings.stack):
        add(terrain, "sculpt", "Sculpt")
    with properties.unnoticed(terrain):
        entry = settings.stack.add()
        properties.store_defaults(entry)
        settings.last_layer_number += 1
        for setting, value in {
            "kind": kind,
            "name": name,
            "number": settings.last_layer_number,
            **values,
        }.items():
            setattr(entry, setting, value)
        index = _heights_count(terrain) if entry.is_heights else len(settings.stack) - 1
        settings.stack.move(len(settings.stack) - 1, index)
        settings.active_layer = index
    return settings.last_layer_number


def add_objects(terrain: bpy.types.Object, objects: list[bpy.types.Object], **values: Any) -> list[int]:
    """All of them, or none if one cannot be a layer."""
    stack, active = terrain.karst.stack, terrain.karst.active_layer
    was_empty, present = not stack, set().union(*(scene.objects for scene in terrain.users_scene))
    if missing := [obj.name for obj in objects if obj not in present]:
        raise KarstError(f"'{missing[0]}' is not in the terrain's scene")
    values.setdefault("material", USUAL_MATERIALS.get(values.get("mode", ""), "none"))
    numbers = [
        add(terrain, "stamp" if HEIGHTS in obj else "shape", obj.name, object=obj, **values)
        for obj in objects
    ]
    try:
        reading.of(terrain)
        problems = reading.problems(terrain)
        for obj, number in zip(objects, numbers, strict=True):
            if number in problems:
                raise KarstError(f"'{obj.name}' cannot shape the ground: {problems[number]}")
    except KarstError:
        for number in numbers:
            stack.remove(index_of(terrain, number))
        if was_empty:
            stack.clear()
        terrain.karst.active_layer = active
        raise
    for obj in objects:
        if not obj.library and HEIGHTS not in obj and AS_IT_WAS not in obj:  # it would cover what it makes
            obj[AS_IT_WAS] = {
                "display_type": obj.display_type,
                "hide_render": obj.hide_render,
                "show_in_front": obj.show_in_front,
            }
            obj.display_type, obj.hide_render, obj.show_in_front = "WIRE", True, obj.type == "CURVE"
    changed(terrain)
    return numbers


def remove(terrain: bpy.types.Object, index: int) -> None:
    """Its object stays, and shows again as it did."""
    terrains.check_editable(terrain)
    settings = terrain.karst
    if settings.stack[index].kind == "sculpt":
        raise KarstError("The sculpt cannot be removed. The Restore brush takes strokes away")
    obj = settings.stack[index].object
    settings.stack.remove(index)
    settings.active_layer = max(min(settings.active_layer, len(settings.stack) - 1), 0)
    if (
        obj
        and AS_IT_WAS in obj
        and not any(entry.object == obj for each in live.terrains() for entry in each.karst.stack)
    ):
        for name, value in dict(obj[AS_IT_WAS]).items():
            if name in {"display_type", "hide_render", "show_in_front"}:
                setattr(obj, name, value)
        del obj[AS_IT_WAS]
    changed(terrain)


def move(terrain: bpy.types.Object, index: int, to: int) -> None:
    terrains.check_editable(terrain)
    stack = terrain.karst.stack
    if not (isinstance(to, int) and 0 <= to < len(stack)):
        raise KarstError(f"A layer's place must be from 0 to {len(stack) - 1}, not {to!r}")
    if stack[index].is_heights != stack[to].is_heights:
        raise KarstError("Heightmaps lie under the sculpt and all shapes")
    stack.move(index, to)
    terrain.karst.active_layer = to
    changed(terrain)


def changed(terrain: bpy.types.Object) -> None:
    watch.notice_list()
    properties.changed(terrain.karst, bpy.context)
