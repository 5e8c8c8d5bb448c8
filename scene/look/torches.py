"""Torches: point lights with a mark. Their power sets their reach, so the viewport and renders agree."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

import bpy
import numpy as np
from bpy.props import BoolProperty, FloatProperty, FloatVectorProperty, PointerProperty

from ...core.basics.limits import MAX_DISTANCE, MAX_TORCH_REACH
from ..blender import lamps, motion
from ..blender.space import Space, origin_in
from ..session import carrying, live

if TYPE_CHECKING:
    from ...core.light.torches import Torch

COLOUR, REACH = (1.0, 0.6, 0.3), 12.0
POWER = (
    3.0  # W, times the square of the reach: the lamp is then as bright as the baked light at a third of it
)
FLAME = 0.08  # m, the lamp's radius
OFF_WALL = 0.45  # m
COLLECTION = "karst_torches"  # a collection property


def _reach(light: bpy.types.Light) -> float:
    return math.sqrt(lamps.power(light) / POWER)


def _set_reach(light: bpy.types.Light, reach: float) -> None:
    light.energy = POWER * reach**2 / lamps.gain(light)


def add_torch(
    terrain: bpy.types.Object, location: Iterable[float], colour: Iterable[float], reach: float
) -> bpy.types.Object:
    """The location and the reach are in world units."""
    light = bpy.data.lights.new("Torch", "POINT")
    light.karst_torch, light.color, light.karst_reach = True, tuple(colour), reach
    light.transmission_factor = 0  # see `adjustments.py`
    light.shadow_soft_size = FLAME * Space(terrain).scale
    torch = bpy.data.objects.new("Torch", light)
    torch.location = tuple(location)
    _collection(terrain).objects.link(torch)
    carrying.carry(terrain, torch)
    live.notice_lamps()
    return torch


def _collection(terrain: bpy.types.Object) -> bpy.types.Collection:
    """Hundreds of torches are normal, so they stay out of the user's collections."""
    scenes = terrain.users_scene
    root = (bpy.context.scene if bpy.context.scene in scenes or not scenes else scenes[0]).collection
    for collection in root.children_recursive:
        if COLLECTION in collection and not collection.library:
            return collection
    collection = bpy.data.collections.new("Torches")
    collection[COLLECTION] = True
    root.children.link(collection)
    return collection


def is_torch(obj: bpy.types.Object) -> bool:
    return obj.type == "LIGHT" and obj.data.karst_torch and obj.data.type == "POINT"


def read_torches(terrain: bpy.types.Object, *, render: bool, still: bool = False) -> frozenset["Torch"]:
    """Those in the viewport, or in renders, in the terrain's space. `still` leaves out animated ones."""
    from ...core.light.torches import Torch

    if not any(light.karst_torch for light in bpy.data.lights):
        return frozenset()
    objects = [
        obj
        for obj in lamps.shown_lamps(terrain, render=render)
        if is_torch(obj) and not (still and motion.can_move(obj, carrier=terrain))
    ]
    space = Space(terrain)
    places = np.array([origin_in(terrain, obj) for obj in objects])
    colours = np.array([lamps.colour(obj.data) for obj in objects]).clip(0, 1)
    reaches = np.array([_reach(obj.data) / space.scale for obj in objects]).clip(0, MAX_TORCH_REACH)
    return frozenset(
        Torch(tuple(place), tuple(colour), reach)
        for place, colour, reach in zip(places.tolist(), colours.tolist(), reaches.tolist(), strict=True)
        if reach > 0 and all(abs(value) <= MAX_DISTANCE for value in place)
    )


class KarstTorchTool(bpy.types.PropertyGroup):
    color: FloatVectorProperty(
        name="Color",
        description="Color read_torches new torches",
        subtype="COLOR",
        min=0,
        max=1,
        default=COLOUR,
    )
    reach: FloatProperty(
        name="Reach",
        description="How far new torches shine, in metres",
        min=1,
        max=MAX_TORCH_REACH,
        soft_max=32,
        default=REACH,
    )


def register() -> None:
    bpy.utils.register_class(KarstTorchTool)
    bpy.types.WorkSpace.karst_torch = PointerProperty(type=KarstTorchTool)
    bpy.types.Light.karst_torch = BoolProperty(
        name="Karst Torch",
        description="Light the terrain in the viewport, and bake into its light attribute",
        options=set(),
        update=lambda _light, _context: live.notice_lamps(),
    )
    bpy.types.Light.karst_reach = FloatProperty(
        name="Reach",
        description="How far the torch shines on the terrain. This is another view of its power",
        subtype="DISTANCE",
        min=0,
        options=set(),
        get=_reach,
        set=_set_reach,
    )


def unregister() -> None:
    del bpy.types.Light.karst_torch, bpy.types.Light.karst_reach, bpy.types.WorkSpace.karst_torch
    bpy.utils.unregister_class(KarstTorchTool)
