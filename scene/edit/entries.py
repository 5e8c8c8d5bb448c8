"""Adding, moving and removing a terrain's layers. The first in the list is the lowest."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import bpy
import numpy as np

from ...core.basics.errors import KarstError
from ..session import properties, terrains, watch
from ..settings.layer_settings import HEIGHTS, WEATHER
from ..stored import erosion_entries, erosions, layer_reading
from . import layer_objects

DEFAULT_MATERIALS = {"road": "gravel", "river": "gravel"}  # by a shape's mode


def index_of(terrain: bpy.types.Object, number: int) -> int:
    """Return the place in the list of the layer with this number, or raise if it has gone."""
    numbers = np.empty(len(terrain.karst.stack), np.int32)
    terrain.karst.stack.foreach_get("number", numbers)
    if number not in numbers:
        raise KarstError("The layer no longer exists")
    return int((numbers == number).argmax())


def add(terrain: bpy.types.Object, kind: str, name: str, **values: Any) -> int:
    """Add a layer on top of the others of its tier, and return its number."""
    terrains.check_editable(terrain)
    settings = terrain.karst
    if kind != "sculpt" and not any(entry.kind == "sculpt" for entry in settings.stack):
        add(terrain, "sculpt", "Sculpt")
    with properties.batched_changes(terrain):
        entry = settings.stack.add()
        properties.store_defaults(entry)
        settings.last_layer_number += 1
        values = {"kind": kind, "name": name, "number": settings.last_layer_number, "mitred": True, **values}
        for setting, value in values.items():
            setattr(entry, setting, value)
        index = sum(other.tier <= entry.tier for other in settings.stack) - 1  # the sum counts the entry too
        settings.stack.move(len(settings.stack) - 1, index)
        settings.active_layer = index
    return settings.last_layer_number


def add_erosion(terrain: bpy.types.Object, run_name: str, weather: Iterable[float] = WEATHER.values()) -> int:
    """Add the layer of a stored erosion, and return its number."""
    count = len(erosion_entries.all_entries(terrain))
    name = f"Erosion {count + 1}" if count else "Erosion"
    return add(terrain, "erosion", name, erosion=run_name, **dict(zip(WEATHER, weather, strict=True)))


def add_objects(terrain: bpy.types.Object, objects: list[bpy.types.Object], **values: Any) -> list[int]:
    """Add a layer for each object, and return their numbers. If one cannot be a layer, none is added."""
    stack = terrain.karst.stack
    active_before = terrain.karst.active_layer
    was_empty = not stack
    present = set().union(*(scene.objects for scene in terrain.users_scene))
    if missing := [obj.name for obj in objects if obj not in present]:
        raise KarstError(f"'{missing[0]}' is not in the terrain's scene")
    values.setdefault("material", DEFAULT_MATERIALS.get(values.get("mode", ""), "none"))
    numbers = [
        add(terrain, "stamp" if HEIGHTS in obj else "shape", obj.name, object=obj, **values)
        for obj in objects
    ]
    try:
        layer_reading.read_layers(terrain)
        problems = layer_reading.problems(terrain)
        for obj, number in zip(objects, numbers, strict=True):
            if number in problems:
                raise KarstError(f"'{obj.name}' cannot shape the ground: {problems[number]}")
    except KarstError:
        for number in numbers:
            stack.remove(index_of(terrain, number))
        if was_empty:
            stack.clear()  # of the sculpt's entry, which came with the first layer
        terrain.karst.active_layer = active_before
        layer_objects.update()
        raise
    layer_objects.update()
    notify_changed(terrain)
    return numbers


def remove(terrain: bpy.types.Object, index: int) -> None:
    """Remove a layer. Its object stays, and shows again as it did before it became a layer."""
    terrains.check_editable(terrain)
    settings = terrain.karst
    if settings.stack[index].kind == "sculpt":
        raise KarstError("The sculpt cannot be removed. The Restore brush takes strokes away")
    is_erosion = settings.stack[index].kind == "erosion"
    settings.stack.remove(index)
    settings.active_layer = max(min(settings.active_layer, len(settings.stack) - 1), 0)
    layer_objects.update()
    if is_erosion:
        with suppress(KarstError):  # the next tick or render reports it
            erosions.drop_removed(terrain)
    notify_changed(terrain)


def move(terrain: bpy.types.Object, index: int, to: int) -> None:
    """Move a layer to another place within its tier, and make it the active one."""
    terrains.check_editable(terrain)
    stack = terrain.karst.stack
    if not (isinstance(to, int) and 0 <= to < len(stack)):
        raise KarstError(f"A layer's place must be from 0 to {len(stack) - 1}, not {to!r}")
    if stack[index].tier != stack[to].tier:
        raise KarstError("Heightmaps lie under the sculpt and all shapes, and erosions lie between")
    if stack[index].kind == "erosion" and to != index:
        raise KarstError("Erosions stay in the order in which they were made")
    stack.move(index, to)
    terrain.karst.active_layer = to
    notify_changed(terrain)


def notify_changed(terrain: bpy.types.Object) -> None:
    """Have a change to the list of layers take effect."""
    watch.notice_list()
    properties.changed(terrain.karst, bpy.context)
