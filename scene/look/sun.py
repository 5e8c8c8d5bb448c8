"""Where the sun is. Loads no numba.

It is at the scene's sun lamp, or without one, where Sun Height and Sun Direction say. The clock's settings
move both of those. While they are animated, they place the sun themselves, and the lamp follows.
"""

import math

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ...core.air import solar
from ...core.shading import daylight
from ...core.shading.daylight import Palette
from ..blender import lamps, motion
from ..blender.space import placement_of
from ..session import properties
from . import air

# Properties of the lights that Karst added, whose colours follow the time of day.
KARST_SUN = "karst_sun"
KARST_MOON = "karst_moon"
CLOCK = {f"karst.{name}" for name in ("time_of_day", *solar.Site._fields)}


def _rotation(terrain: bpy.types.Object) -> Matrix:
    """Return the 3×3 rotation from the terrain's axes to the world's."""
    return placement_of(terrain).to_quaternion().to_matrix()


def lamp_of(terrain: bpy.types.Object) -> bpy.types.Object | None:
    """Return the lamp that is a terrain's sun, or None: Karst's own, or else the strongest sun lamp.

    Any that renders counts, even if it is hidden in the viewport.
    """
    if not any(light.type == "SUN" for light in bpy.data.lights):
        return None
    shown = lamps.shown_lamps(terrain, render=True)
    suns = [lamp for lamp in shown if lamp.data.type == "SUN" and KARST_MOON not in lamp.data]
    return max(suns, key=lambda sun: (KARST_SUN in sun.data, sun.data.energy, sun.name), default=None)


def moon_of(lamp: bpy.types.Object) -> bpy.types.Object | None:
    """Return the moon that goes with a sun lamp, if it has one."""
    return next((each for each in lamp.children if each.type == "LIGHT" and KARST_MOON in each.data), None)


def add_lamp(terrain: bpy.types.Object, scene: bpy.types.Scene) -> None:
    """Add Karst's own sun lamp to a scene, where the terrain's sun is."""
    lamp = bpy.data.objects.new("Sun", bpy.data.lights.new("Sun", "SUN"))
    lamp.data[KARST_SUN] = True
    aim(lamp, terrain, direction(terrain))
    scene.collection.objects.link(lamp)


def add_moon(lamp: bpy.types.Object) -> None:
    """Give a sun lamp a moon. As its child it always stands opposite, as a full moon does."""
    moon = bpy.data.objects.new("Moon", bpy.data.lights.new("Moon", "SUN"))
    moon.data[KARST_MOON] = True
    moon.parent = lamp
    moon.rotation_euler.x = math.pi
    for collection in lamp.users_collection:
        if not collection.library:
            collection.objects.link(moon)


def site_of(terrain: bpy.types.Object) -> solar.Site:
    """Return where on Earth a terrain lies, and on which day."""
    return solar.Site._make(getattr(terrain.karst, name) for name in solar.Site._fields)


def follows_clock(terrain: bpy.types.Object, lamp: bpy.types.Object | None) -> bool:
    """Return whether animated settings place a terrain's sun. A lamp's own animation comes first."""
    return bool(CLOCK & motion.animated_paths(terrain)) and not (lamp and motion.can_turn(lamp))


def direction(terrain: bpy.types.Object, depsgraph: bpy.types.Depsgraph | None = None) -> solar.Vector:
    """Return the unit vector towards the sun in the terrain's space: now, or as a depsgraph has it."""
    lamp = lamp_of(terrain)
    now = terrain.evaluated_get(depsgraph) if depsgraph else terrain
    if follows_clock(terrain, lamp):
        return solar.towards_sun(site_of(now), now.karst.time_of_day)
    if lamp:
        placement = placement_of(lamp.evaluated_get(depsgraph) if depsgraph else lamp)
        lamp_z = placement.to_quaternion() @ Vector((0, 0, 1))  # a lamp shines along its -Z
        x, y, z = _rotation(now).transposed() @ lamp_z
        return x, y, z
    elevation, angle = terrain.karst.sun_elevation, terrain.karst.sun_angle
    return math.cos(elevation) * math.cos(angle), math.cos(elevation) * math.sin(angle), math.sin(elevation)


def read_clock(terrain: bpy.types.Object) -> None:
    """Set the time of day to the sun's, after that was placed in another way."""
    if CLOCK & motion.animated_paths(terrain):
        return
    hour = solar.hour_of(site_of(terrain), direction(terrain))
    if abs(math.remainder(hour - terrain.karst.time_of_day, 24)) > 1e-3:
        with properties.batched_changes(terrain):
            terrain.karst.time_of_day = hour


def palette(terrain: bpy.types.Object) -> Palette:
    """Return the terrain's palette for its sun. A lamp gives that its colour and strength, as in renders."""
    towards = direction(terrain)
    lamp = lamp_of(terrain)
    colours = air.read_palette(terrain, towards)
    if lamp is None:
        return colours
    is_recoloured = terrain.karst.use_physical_sky or not motion.can_move(lamp)
    share = 1.0 if KARST_SUN in lamp.data and is_recoloured else daylight.sunlight_share(towards)
    red, green, blue = light_of(lamp) * share
    return colours._replace(sun=(red, green, blue))


def light_of(lamp: bpy.types.Object) -> np.ndarray:
    """Return the colour that a sun lamp gives a white surface that faces it."""
    return np.array(lamps.colour(lamp.data)) * lamps.power(lamp.data) / math.pi


def move(terrain: bpy.types.Object, towards: solar.Vector) -> None:
    """Put the sun in a direction of the terrain's space, both in the settings and by turning its lamp."""
    x, y, _ = towards
    with properties.batched_changes(terrain):
        terrain.karst.sun_elevation = solar.elevation_of(towards)
        terrain.karst.sun_angle = math.atan2(y, x)
    if lamp := lamp_of(terrain):
        aim(lamp, terrain, towards)


def in_world(terrain: bpy.types.Object, towards: solar.Vector) -> Vector:
    """Return a direction of the terrain's space along the world's axes."""
    return _rotation(terrain) @ Vector(towards)


def aim(lamp: bpy.types.Object, terrain: bpy.types.Object, towards: solar.Vector) -> None:
    """Turn a lamp so that it shines from a direction of the terrain's space. A linked one stays."""
    location, rotation, scale = placement_of(lamp).decompose()
    wanted = in_world(terrain, towards)
    if not lamp.library and (rotation @ Vector((0, 0, 1)) - wanted).length > 1e-5:
        lamp.matrix_world = Matrix.LocRotScale(location, wanted.to_track_quat("Z", "Y"), scale)
