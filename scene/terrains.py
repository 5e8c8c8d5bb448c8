"""Terrain objects: making one, finding one, and checking that this release can read it."""

import math

import bpy

from ..core.errors import KarstError
from ..core.landform import GENERATOR_VERSION, RANGES
from ..core.shading.materials import MATERIALS
from . import caches, live, presets, properties

FORMAT_VERSION = 2


def is_terrain(obj: object) -> bool:
    return isinstance(obj, bpy.types.Object) and obj.type == "EMPTY" and bool(obj.karst.format_version)


def create(preset: str, seed: int, name: str = "Terrain") -> bpy.types.Object:
    presets.values_of(preset)  # refuses it before anything is made
    low, high = RANGES["seed"]
    if not hasattr(seed, "__index__") or not low <= seed <= high:
        raise KarstError(f"The seed must be a whole number from {low} to {high}, not {seed!r}")
    terrain = bpy.data.objects.new(name, None)
    settings = terrain.karst
    properties.store_defaults(settings)
    settings.format_version, settings.generator_version = FORMAT_VERSION, GENERATOR_VERSION
    settings.units_per_metre = 1 / bpy.context.scene.unit_settings.scale_length
    settings.seed = int(seed)
    presets.apply(terrain, preset)
    terrain.empty_display_size = settings.units_per_metre
    terrain.lock_rotation = terrain.lock_scale = (True, True, True)
    bpy.context.collection.objects.link(terrain)
    live.rescan()
    caches.free_deleted()  # a script may add and delete terrains without any update in between
    return terrain


def active(context: bpy.types.Context) -> bpy.types.Object | None:
    """The active object if it is a terrain, and otherwise the scene's first."""
    if is_terrain(context.view_layer.objects.active):
        return context.view_layer.objects.active
    return next((obj for obj in live.terrains() if context.scene in obj.users_scene), None)


def check_readable(terrain: bpy.types.Object) -> None:
    settings = terrain.karst
    if settings.format_version > FORMAT_VERSION or settings.generator_version > GENERATOR_VERSION:
        raise KarstError(
            f"'{terrain.name}' was saved by a newer Karst (format {settings.format_version}, "
            f"generator {settings.generator_version}). Update Karst to open it"
        )
    if not math.isfinite(sum(map(sum, terrain.matrix_basis))):
        raise KarstError(f"The location, rotation or scale of '{terrain.name}' is not a number")
    for group in (settings, *(getattr(settings.materials, name) for name in MATERIALS), *settings.plants):
        properties.check_numbers(group)
    if not all(terrain.scale):
        raise KarstError(f"'{terrain.name}' has a scale of zero")


def own_store(terrain: bpy.types.Object, setting: str, name: str) -> bpy.types.Mesh:
    """The mesh that holds some of its edits, ready to change. A duplicate shares it until then."""
    store = getattr(terrain.karst, setting)
    if store is None or store.users > 1 or store.library:
        setattr(terrain.karst, setting, store := store.copy() if store else bpy.data.meshes.new(name))
    return store


def check_editable(terrain: bpy.types.Object) -> None:
    if terrain.library or terrain.override_library:
        raise KarstError(f"'{terrain.name}' is linked from another file. Make it local to change it")
