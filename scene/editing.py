"""The two ends of every change to a terrain's sculpt."""

from dataclasses import replace

import bpy

from ..core.field.field import Field
from ..core.sculpt.bricks import Sculpt
from ..core.sculpt.sampling import refined
from . import live, sculpt_store, seating, terrains


def begin(terrain: bpy.types.Object) -> Field:
    """The field to change, at the resolution that the settings ask for."""
    terrains.check_editable(terrain)
    field = sculpt_store.field_of(terrain)
    return replace(field, sculpt=refined(field.sculpt, terrain.karst.sculpt_resolution))


def commit(terrain: bpy.types.Object, sculpt: Sculpt) -> None:
    """Store the sculpt and move what rests on it, so that one undo step holds both."""
    before = sculpt_store.field_of(terrain)
    sculpt_store.save(terrain, sculpt)
    seating.follow(terrain, before, replace(before, sculpt=sculpt))
    live.wake()
