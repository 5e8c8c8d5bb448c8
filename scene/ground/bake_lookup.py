"""Finds a terrain's bake and its objects. Loads no numba."""

import bpy

from ..blender.stamps import BUILT_FROM

IS_BAKE = "karst_for_camera"  # a property of a bake's collection and of its objects


def find_bake(terrain: bpy.types.Object) -> bpy.types.Collection | None:
    """Return the collection that holds the terrain's bake, if it has one."""
    bakes = (each for each in bpy.data.collections if each.get(IS_BAKE) and each.users)
    return next((bake for bake in bakes if bake.get(BUILT_FROM) == terrain), None)


def objects_in(bake: bpy.types.Collection | None) -> list[bpy.types.Object]:
    """Return the objects that Karst made for a bake, without any that the user has added."""
    return [obj for obj in bake.objects if IS_BAKE in obj] if bake else []
