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

ANIMATABLE = {"ANIMATABLE"}  # the `options` of a property that takes keyframes and drivers

_batched: list[int] = []  # the terrains that are within `batched_changes`


def is_complete(terrain: bpy.types.Object) -> bool:
    """Return whether a change of a terrain's setting should take effect at once, and not with others."""
    return bool(terrain.karst.format_version) and terrain.session_uid not in _batched


def changed(settings: Any, _context: bpy.types.Context) -> None:
    """Make a changed setting take effect. This is the update callback of a terrain's properties."""
    terrain = settings.id_data
    if bpy.app.background and is_complete(terrain):  # without a window, no tick follows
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
    """Return a float property that lies from `low` to `high`. By default it cannot be animated."""
    options = {"update": changed, "options": set()} | options
    return FloatProperty(name=name, description=description, min=low, max=high, default=default, **options)


def length(name: str, description: str, low: float, high: float, default: float, **options: Any) -> Any:
    """Return a `number` in metres. The unit is added to its label and its tooltip."""
    return number(
        f"{name} (m)", f"{description}, in metres", low, high, default, precision=1, step=50, **options
    )


def share(name: str, description: str, default: float, **options: Any) -> Any:
    """Return a `number` from 0 to 1, which shows as a slider."""
    return number(name, description, 0.0, 1.0, default, subtype="FACTOR", **options)


def toggle(name: str, description: str, *, default: bool, update: Any = changed) -> Any:
    """Return a checkbox property that cannot be animated."""
    return BoolProperty(name=name, description=description, default=default, options=set(), update=update)


def colour(name: str, description: str, default: Colour, **options: Any) -> Any:
    """Return an RGB property. By default it cannot be animated."""
    options = {"update": changed, "options": set()} | options
    return FloatVectorProperty(
        name=name, description=description, subtype="COLOR", min=0, max=1, default=default, **options
    )


def _stored_floats(kind: Any) -> list[bpy.types.Property]:
    """Return the float properties of a kind of property group that are saved in the file."""
    return [prop for prop in kind.bl_rna.properties if prop.type == "FLOAT" and not prop.is_skip_save]


@cache
def _floats_of(kind: Any) -> tuple[attrgetter, list[str]]:
    """Return a function that reads the single numbers of a kind of property group, and its vectors' names."""
    stored = _stored_floats(kind)
    numbers = [prop.identifier for prop in stored if not prop.is_array]
    # With the first twice, the result is a tuple even if there is only one.
    return attrgetter(numbers[0], *numbers), [prop.identifier for prop in stored if prop.is_array]


def check_numbers(group: bpy.types.PropertyGroup) -> None:
    """Raise if any of a group's settings is NaN, which Blender lets a script set despite its range."""
    read_numbers, vectors = _floats_of(group.__class__)
    total = sum(read_numbers(group))  # any NaN makes it NaN
    for name in vectors:
        total += sum(getattr(group, name))
    if math.isnan(total):
        for prop in _stored_floats(group.__class__):
            if np.isnan(getattr(group, prop.identifier)).any():
                label = prop.name.removesuffix(" (m)")
                raise KarstError(f"The setting {label} of '{group.id_data.name}' is not a number")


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
    """Set each of a group's settings to the value that it has, so that the file stores it.

    Blender saves only what has been set, and a later release may have other defaults.
    """
    for prop in group.bl_rna.properties:
        if not prop.is_runtime:  # Blender's own, such as `rna_type`
            continue
        value = getattr(group, prop.identifier)
        if isinstance(value, bpy.types.PropertyGroup):
            store_defaults(value)
        elif prop.type not in {"POINTER", "COLLECTION"} and not prop.is_skip_save:
            setattr(group, prop.identifier, value)
