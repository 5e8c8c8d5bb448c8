"""Kinds of property that a terrain's settings share. A change to any shows at once."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from operator import attrgetter
from typing import Any

import bpy
import numpy as np
from bpy.props import BoolProperty, FloatProperty, FloatVectorProperty

from ...core.basics.errors import KarstError
from ...core.shading.constants import Colour
from . import live, signals

_batched: list[int] = []  # the terrains that are within `batched_changes`


def changed(settings: Any, _context: bpy.types.Context) -> None:
    """Have a changed setting take effect. It is the update callback of a terrain's properties."""
    terrain = settings.id_data
    is_complete = terrain.karst.format_version and terrain.session_uid not in _batched
    if bpy.app.background and is_complete:  # where no tick follows
        signals.setting_changed.send(terrain)
    live.wake()
    live.redraw()


@contextmanager
def batched_changes(terrain: bpy.types.Object) -> Iterator[None]:
    """Let many settings change within the block, without pins being refilled for each."""
    _batched.append(terrain.session_uid)
    try:
        yield
    finally:
        _batched.pop()


def number(name: str, description: str, low: float, high: float, default: float, **options: Any) -> Any:
    options = {"update": changed} | options
    return FloatProperty(
        name=name, description=description, min=low, max=high, default=default, options=set(), **options
    )


def length(name: str, description: str, low: float, high: float, default: float, **options: Any) -> Any:
    return number(
        f"{name} (m)", f"{description}, in metres", low, high, default, precision=1, step=50, **options
    )


def share(name: str, description: str, default: float, **options: Any) -> Any:
    return number(name, description, 0.0, 1.0, default, subtype="FACTOR", **options)


def toggle(name: str, description: str, *, default: bool, update: Any = changed) -> Any:
    return BoolProperty(name=name, description=description, default=default, options=set(), update=update)


def colour(name: str, description: str, default: Colour) -> Any:
    return FloatVectorProperty(
        name=name,
        description=description,
        subtype="COLOR",
        min=0,
        max=1,
        default=default,
        options=set(),
        update=changed,
    )


def _stored_floats(kind: Any) -> list[bpy.types.Property]:
    return [prop for prop in kind.bl_rna.properties if prop.type == "FLOAT" and not prop.is_skip_save]


@cache
def _floats_of(kind: Any) -> tuple[attrgetter, list[str]]:
    """Return a function that reads all numbers of a kind of property group, and their labels."""
    stored = _stored_floats(kind)
    labels = [prop.name.removesuffix(" (m)") for prop in stored]
    return attrgetter(*(prop.identifier for prop in stored)), labels


def check_numbers(group: bpy.types.PropertyGroup) -> None:
    """Blender keeps a setting within its range, but lets a script give it NaN."""
    read, names = _floats_of(group.__class__)
    for value, name in zip(read(group), names, strict=True):
        if math.isnan(value if value.__class__ is float else sum(value)):
            raise KarstError(f"The setting {name} of '{group.id_data.name}' is not a number")


def check_all_numbers(groups: bpy.types.bpy_prop_collection) -> None:
    """Do `check_numbers` for a whole collection at once. Its groups must have no vectors or colours."""
    if not groups:
        return
    values = np.empty(len(groups), np.float32)
    for prop in _stored_floats(groups[0].__class__):
        groups.foreach_get(prop.identifier, values)
        if np.isnan(values).any():
            check_numbers(groups[int(np.isnan(values).argmax())])


def store_defaults(group: bpy.types.PropertyGroup) -> None:
    """Blender saves only what was set, and a later release may have other defaults."""
    for prop in (prop for prop in group.bl_rna.properties if prop.is_runtime):
        value = getattr(group, prop.identifier)
        if isinstance(value, bpy.types.PropertyGroup):
            store_defaults(value)
        elif prop.type not in {"POINTER", "COLLECTION"} and not prop.is_skip_save:
            setattr(group, prop.identifier, value)
