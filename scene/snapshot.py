"""A terrain as the file holds it now: its settings, erosions, layers and sculpt, as one field."""

import math

import bpy

from ..core.field.field import Field
from . import erosions, terrains
from .stack import reading


def field_of(terrain: bpy.types.Object, seconds: float = math.inf) -> Field:
    """Return the terrain's ground. An erosion that `seconds` are too few to run again shows as it was."""
    terrains.check_readable(terrain)
    layers = reading.of(terrain)
    eroded = erosions.of(terrain, layers.maps, seconds)
    return Field(terrain.karst.landform, eroded.sculpt, None, eroded.patches, layers.maps, layers.stack)
