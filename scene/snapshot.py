"""A terrain as the file holds it now: its settings, erosions, layers and sculpt, as one field."""

import math

import bpy

from ..core.field.field import Field
from ..core.styles import STYLES
from . import erosions, stamps, terrains
from .stack import erosion_entries, reading


def field_of(terrain: bpy.types.Object, seconds: float = math.inf) -> Field:
    """Return the terrain's ground. An erosion that `seconds` are too few to run again shows as it was."""
    terrains.check_readable(terrain)
    layers = reading.of(terrain)
    eroded = erosions.of(terrain, layers.maps, seconds)
    return Field(terrain.karst.landform, eroded.sculpt, None, eroded.patches, layers.maps, layers.stack)


def stamp_of(terrain: bpy.types.Object) -> str:
    """Return a short name for the terrain's ground, which changes whenever its meshes would."""
    settings, store = terrain.karst, terrain.karst.sculpt_store
    erosions = settings.erosion_store
    climate = settings.climate if STYLES[settings.style].blocky else ()
    numbers = (
        settings.generator_version,
        *settings.landform,
        settings.voxel_size,
        settings.units_per_metre,
        *climate,
    )
    return stamps.of(
        repr(numbers),
        settings.style,
        str(store and store.get("revision")),
        str(erosions and erosions.get("order")) + erosion_entries.stamp(terrain) + reading.of(terrain).stamp,
    )
