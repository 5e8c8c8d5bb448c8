"""Torches: point lights that are marked to light the terrain in the viewport too.

Their power sets their reach, so the viewport and renders agree.
"""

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

DEFAULT_COLOUR = (1.0, 0.6, 0.3)  # of a new torch, by default
DEFAULT_REACH = 12.0  # m, of a new torch, by default
# A torch's power in watts is this times the square of its reach. At a third of the reach, the lamp is then
# as bright as the baked light.
POWER_PER_REACH_SQUARED = 3.0
FLAME_RADIUS = 0.08  # m, the size of the lamp
WALL_GAP = 0.45  # m from the ground that was clicked to a torch that is placed on it
COLLECTION = "karst_torches"  # a property that marks the collection for new torches


def _reach(light: bpy.types.Light) -> float:
    """Return how far a light shines as a torch, in world units."""
    return math.sqrt(lamps.power(light) / POWER_PER_REACH_SQUARED)


def _set_reach(light: bpy.types.Light, reach: float) -> None:
    light.energy = POWER_PER_REACH_SQUARED * reach**2 / lamps.gain(light)


def add_torch(
    terrain: bpy.types.Object, location: Iterable[float], colour: Iterable[float], reach: float
) -> bpy.types.Object:
    """Add a torch that moves with a terrain, and return it. The location and the reach are in world units."""
    light = bpy.data.lights.new("Torch", "POINT")
    light.karst_torch = True
    light.color = tuple(colour)
    light.karst_reach = reach
    light.transmission_factor = 0  # or EEVEE dims it in caves; see `ensure_shading_group`
    light.shadow_soft_size = FLAME_RADIUS * Space(terrain).scale
    torch = bpy.data.objects.new("Torch", light)
    torch.location = tuple(location)
    _ensure_collection(terrain).objects.link(torch)
    carrying.carry(terrain, torch)
    live.notice_lamps()
    return torch


def _ensure_collection(terrain: bpy.types.Object) -> bpy.types.Collection:
    """Return the collection for torches in a terrain's scene, and make it if need be.

    Hundreds of torches are normal, so they stay out of the user's collections.
    """
    scene = bpy.context.scene
    terrain_scenes = terrain.users_scene if len(bpy.data.scenes) > 1 else ()  # it goes through all objects
    if terrain_scenes and scene not in terrain_scenes:
        scene = terrain_scenes[0]
    root = scene.collection
    for collection in root.children_recursive:
        if COLLECTION in collection and not collection.library:
            return collection
    collection = bpy.data.collections.new("Torches")
    collection[COLLECTION] = True
    root.children.link(collection)
    return collection


def is_torch(obj: bpy.types.Object) -> bool:
    """Return whether an object is a point light that is marked as a torch."""
    return obj.type == "LIGHT" and obj.data.karst_torch and obj.data.type == "POINT"


def read_torches(terrain: bpy.types.Object, *, render: bool, still: bool = False) -> frozenset["Torch"]:
    """Return the torches that show in renders, or else in the viewport, in the terrain's space.

    `still` leaves out the animated ones.
    """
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
    """The settings of the Torch tool."""

    color: FloatVectorProperty(
        name="Color",
        description="Color of new torches",
        subtype="COLOR",
        min=0,
        max=1,
        default=DEFAULT_COLOUR,
    )
    reach: FloatProperty(
        name="Reach",
        description="How far new torches shine, in metres",
        min=1,
        max=MAX_TORCH_REACH,
        soft_max=32,
        default=DEFAULT_REACH,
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
        description="How far the torch shines on the terrain. Changing this changes its power",
        subtype="DISTANCE",
        min=0,
        options=set(),
        get=_reach,
        set=_set_reach,
    )


def unregister() -> None:
    del bpy.types.Light.karst_torch, bpy.types.Light.karst_reach, bpy.types.WorkSpace.karst_torch
    bpy.utils.unregister_class(KarstTorchTool)
