"""A terrain as the file holds it now: its settings, erosions, layers and sculpt, as one field."""

import bpy

from ..core.field.field import Field
from . import erosion_store, sculpt_store, terrains
from .stack import reading


def field_of(terrain: bpy.types.Object) -> Field:
    terrains.check_readable(terrain)
    maps, stack, _ = reading.of(terrain)
    sculpt, erosions = sculpt_store.load(terrain), erosion_store.load(terrain)
    return Field(terrain.karst.landform, sculpt, None, erosions, maps, stack)
