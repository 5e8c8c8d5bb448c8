"""Adds a new terrain to the scene. Loads no numba."""

import bpy

from ...core.basics.errors import KarstError
from ...core.landform import RANGES, VERSIONS
from ..look import sky
from ..session import caches, properties, terrains
from ..session.terrains import FORMAT_VERSION
from . import presets


def create_terrain(preset: str, seed: int, name: str = "Terrain") -> bpy.types.Object:
    """Make a terrain from a preset, and link it into the active collection."""
    presets.values_of(preset)  # refuses a bad preset before anything is made
    low, high = RANGES["seed"]
    if not hasattr(seed, "__index__") or not low <= seed <= high:
        raise KarstError(f"The seed must be a whole number from {low} to {high}, not {seed!r}")
    terrain = bpy.data.objects.new(name, None)
    settings = terrain.karst
    properties.store_defaults(settings)
    settings.format_version = FORMAT_VERSION
    settings.generator_version = max(VERSIONS)  # a saved preset may go back to its own
    settings.units_per_metre = 1 / bpy.context.scene.unit_settings.scale_length
    settings.seed = int(seed)
    settings.use_physical_sky = True
    presets.apply(terrain, preset)
    terrain.empty_display_size = settings.units_per_metre
    terrain.lock_rotation = terrain.lock_scale = (True, True, True)
    bpy.context.collection.objects.link(terrain)
    terrains.rescan()
    sky.keep_current(terrain)
    caches.free_deleted()  # a script may add and delete terrains without any update in between
    return terrain
