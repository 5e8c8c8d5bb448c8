"""Writes the picture beside a preset that the user saves."""

from pathlib import Path

import bpy
import numpy as np

from ...core.basics.transfer import linear_to_srgb
from ...core.field.field import Field
from ...core.queries import thumbnail


def save(terrain: bpy.types.Object, path: Path) -> None:
    """Write a picture of the terrain's generated ground from above, without its layers or sculpt."""
    settings = terrain.karst
    colours = thumbnail.from_above(
        Field(settings.landform), settings.climate, settings.materials.colours, settings.water_color[:]
    )
    image = bpy.data.images.new("Karst Thumbnail", thumbnail.SIZE, thumbnail.SIZE)
    alpha = np.ones(colours.shape[:2])
    pixels = np.dstack([linear_to_srgb(colours.clip(0, 1)), alpha])
    image.pixels.foreach_set(pixels.astype(np.float32).ravel())
    image.save(filepath=str(path))
    bpy.data.images.remove(image)
