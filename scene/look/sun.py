"""Where the sun is: at the scene's sun lamp, or else where the terrain's settings say. Loads no numba."""

import math

import bpy
from mathutils import Matrix, Vector

from ...core.shading import daylight
from ...core.shading.daylight import Palette
from ..blender import lamps, motion
from ..blender.space import placement_of

OURS = "karst_sun"  # a property of the lamp that Karst added, whose colour follows the time of day


def _turn(terrain: bpy.types.Object) -> Matrix:
    return placement_of(terrain).to_quaternion().to_matrix()


def lamp_of(terrain: bpy.types.Object) -> bpy.types.Object | None:
    """The strongest sun lamp that renders, even if its gizmo is hidden. Karst's own comes first."""
    if not any(light.type == "SUN" for light in bpy.data.lights):
        return None
    suns = [lamp for lamp in lamps.shown_lamps(terrain, render=True) if lamp.data.type == "SUN"]
    return max(suns, key=lambda sun: (OURS in sun.data, sun.data.energy, sun.name), default=None)


def direction(terrain: bpy.types.Object) -> daylight.Vector:
    """Towards the sun, in the terrain's space."""
    if lamp := lamp_of(terrain):
        x, y, z = _turn(terrain).transposed() @ (placement_of(lamp).to_quaternion() @ Vector((0, 0, 1)))
        return x, y, z
    height, angle = terrain.karst.sun_elevation, terrain.karst.sun_angle
    return math.cos(height) * math.cos(angle), math.cos(height) * math.sin(angle), math.sin(height)


def palette(terrain: bpy.types.Object) -> Palette:
    """A lamp gives the sun its colour and strength, as it does in renders."""
    towards, lamp = direction(terrain), lamp_of(terrain)
    colours = daylight.palette(terrain.karst.look, towards)
    if lamp is None:
        return colours
    has_faded = OURS in lamp.data and not motion.can_move(lamp)
    risen = 1.0 if has_faded else daylight.risen(towards)
    red, green, blue = lamps.colour(lamp.data) * (lamps.power(lamp.data) / math.pi * risen)
    return colours._replace(sun=(red, green, blue))


def move(terrain: bpy.types.Object, towards: daylight.Vector) -> None:
    settings, (x, y, z) = terrain.karst, towards
    settings.sun_elevation, settings.sun_angle = math.atan2(z, math.hypot(x, y)), math.atan2(y, x)
    if (lamp := lamp_of(terrain)) and not lamp.library:
        aim(lamp, terrain, towards)


def in_world(terrain: bpy.types.Object, towards: daylight.Vector) -> Vector:
    return _turn(terrain) @ Vector(towards)


def aim(lamp: bpy.types.Object, terrain: bpy.types.Object, towards: daylight.Vector) -> None:
    location, _, scale = placement_of(lamp).decompose()
    rotation = in_world(terrain, towards).to_track_quat("Z", "Y")
    lamp.matrix_world = Matrix.LocRotScale(location, rotation, scale)
