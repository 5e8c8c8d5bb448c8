"""Terrain objects: finding one, and checking that this release can read it."""

import math

import bpy

from ..core.errors import KarstError
from ..core.landform import GENERATOR_VERSION
from ..core.shading.materials import MATERIALS
from . import live, properties

FORMAT_VERSION = 2


def is_terrain(obj: object) -> bool:
    return isinstance(obj, bpy.types.Object) and obj.type == "EMPTY" and bool(obj.karst.format_version)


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
