"""Where the sun is: at the scene's sun lamp, or else where the terrain's settings say. Loads no numba."""

import math

import bpy
from mathutils import Matrix, Vector

from ...core.shading import daylight
from ...core.shading.daylight import Palette
from ..blender import lamps, motion
from ..blender.space import placement_of

KARST_SUN = "karst_sun"  # a property of the lamp that Karst added, whose colour follows the time of day


def _rotation(terrain: bpy.types.Object) -> Matrix:
    """Return the 3×3 rotation from the terrain's axes to the world's."""
    return placement_of(terrain).to_quaternion().to_matrix()


def lamp_of(terrain: bpy.types.Object) -> bpy.types.Object | None:
    """Return the lamp that is a terrain's sun, or None: Karst's own, or else the strongest sun lamp.

    Any that renders counts, even if it is hidden in the viewport.
    """
    if not any(light.type == "SUN" for light in bpy.data.lights):
        return None
    suns = [lamp for lamp in lamps.shown_lamps(terrain, render=True) if lamp.data.type == "SUN"]
    return max(suns, key=lambda sun: (KARST_SUN in sun.data, sun.data.energy, sun.name), default=None)


def direction(terrain: bpy.types.Object) -> daylight.Vector:
    """Return the unit vector towards the sun, in the terrain's space."""
    if lamp := lamp_of(terrain):
        lamp_z = placement_of(lamp).to_quaternion() @ Vector((0, 0, 1))  # a lamp shines along its -Z
        x, y, z = _rotation(terrain).transposed() @ lamp_z
        return x, y, z
    elevation, angle = terrain.karst.sun_elevation, terrain.karst.sun_angle
    return math.cos(elevation) * math.cos(angle), math.cos(elevation) * math.sin(angle), math.sin(elevation)


def palette(terrain: bpy.types.Object) -> Palette:
    """Return the terrain's palette for its sun. A lamp gives that its colour and strength, as in renders."""
    towards = direction(terrain)
    lamp = lamp_of(terrain)
    colours = daylight.palette(terrain.karst.look, towards)
    if lamp is None:
        return colours
    # Karst's own lamp is dimmed at sunset by `sky.match_terrain`, unless it is animated.
    is_already_dimmed = KARST_SUN in lamp.data and not motion.can_move(lamp)
    share = 1.0 if is_already_dimmed else daylight.sunlight_share(towards)
    red, green, blue = lamps.colour(lamp.data) * (lamps.power(lamp.data) / math.pi * share)
    return colours._replace(sun=(red, green, blue))


def move(terrain: bpy.types.Object, towards: daylight.Vector) -> None:
    """Put the sun in a direction of the terrain's space, both in the settings and by turning its lamp."""
    x, y, z = towards
    terrain.karst.sun_elevation = math.atan2(z, math.hypot(x, y))
    terrain.karst.sun_angle = math.atan2(y, x)
    if (lamp := lamp_of(terrain)) and not lamp.library:
        aim(lamp, terrain, towards)


def in_world(terrain: bpy.types.Object, towards: daylight.Vector) -> Vector:
    """Return a direction of the terrain's space along the world's axes."""
    return _rotation(terrain) @ Vector(towards)


def aim(lamp: bpy.types.Object, terrain: bpy.types.Object, towards: daylight.Vector) -> None:
    """Turn a lamp so that it shines from a direction of the terrain's space."""
    location, _, scale = placement_of(lamp).decompose()
    rotation = in_world(terrain, towards).to_track_quat("Z", "Y")
    lamp.matrix_world = Matrix.LocRotScale(location, rotation, scale)
