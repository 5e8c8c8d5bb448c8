"""Short names for what a saved mesh was made from, which tell whether it is out of date. Loads no numba."""

import hashlib

import bpy
import numpy as np

from ..core.styles import STYLES

BUILT_FROM = "karst_terrain"  # a property of built collections and objects: their terrain
MADE_FROM = "karst_made_from"  # and their stamp


def of(*parts: object) -> str:
    """Numbers are rounded, so that a farm's processors agree with the artist's."""
    digest = hashlib.blake2b(digest_size=12)
    for part in parts:
        digest.update(
            part.encode() if isinstance(part, str) else (np.round(np.asarray(part, float), 3) + 0).tobytes()
        )
        digest.update(b"|")
    return digest.hexdigest()


def of_shape(terrain: bpy.types.Object) -> str:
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
    return of(
        repr(numbers),
        settings.style,
        str(store and store.get("revision")),
        str(erosions and erosions.get("order")),
    )
