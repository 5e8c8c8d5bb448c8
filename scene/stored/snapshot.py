"""A terrain as the file holds it now: its settings, erosions, layers and sculpt, as one field."""

import math

import bpy

from ...core.basics import workers
from ...core.field.field import Field
from ...core.mesh.styles import STYLES
from ..blender import stamps
from ..session import signals, terrains
from . import erosion_entries, erosions, layer_reading, setting_stamps


def read_field(terrain: bpy.types.Object, seconds: float = math.inf) -> Field:
    """Return a terrain's ground as a `Field`.

    Erosions that must run again get up to about `seconds`. If that is too little, they show as they were.
    """
    terrains.check_readable(terrain)
    layers = layer_reading.read_layers(terrain)
    eroded = erosions.current_erosions(terrain, layers.maps, seconds)
    return Field(terrain.karst.landform, eroded.sculpt, None, eroded.patches, layers.maps, layers.stack)


def ground_stamp(terrain: bpy.types.Object) -> str:
    """Return a stamp of a terrain's ground, which changes whenever its meshes would."""
    settings = terrain.karst
    landform = setting_stamps.landform_parts(settings.landform)
    # Only blocks have their materials in the mesh.
    is_blocky = STYLES[settings.style].blocky
    climate = setting_stamps.climate_parts(settings.climate) if is_blocky else setting_stamps.NO_PARTS
    numbers = (
        settings.generator_version,
        *landform.format_1.values(),
        settings.voxel_size,
        settings.units_per_metre,
        *climate.format_1.values(),
    )
    sculpt_revision = settings.sculpt_store and settings.sculpt_store.get("revision")
    erosion_order = settings.erosion_store and settings.erosion_store.get("order")
    layers = str(erosion_order) + erosion_entries.stamp(terrain) + layer_reading.read_layers(terrain).stamp
    return stamps.digest(
        repr(numbers),
        settings.style,
        str(sculpt_revision),
        layers,
        *landform.named,
        *climate.named,
        *setting_stamps.code_version("meshes"),
        *setting_stamps.code_version(settings.style),
    )


def _free_land(keeping: frozenset[int]) -> None:
    """Free the generators' tiles of land, which terrains share, once no terrain is left."""
    if not keeping:
        workers.clear_caches()


signals.freeing.connect(_free_land)
