"""Keeps a scene's air, and Karst's own lamps and world, in step with a terrain's settings."""

import math
from contextlib import suppress

import bpy
import numpy as np

from ...core.air import solar, weather
from ...core.basics.errors import KarstError
from ...core.shading import daylight
from ...core.shading.constants import Colour
from ..blender import motion
from ..blender.space import Space
from ..session import properties, terrains
from . import air, cloud_shadows, sun, wind, world

# A property of Karst's world and lamps: a text of what they were coloured for. It starts with the look, and
# the world's ends with the clouds. Until it changes, the user's edits of a lamp stay.
MADE_FOR = "karst_made_for"
NEW_WORLD = 0.0505  # the light of the world that Blender starts with


def add_daylight(terrain: bpy.types.Object, scene: bpy.types.Scene) -> None:
    """Give a terrain the physical sky, and a scene the lamps and the world that match its viewport.

    A sun lamp that is already there stays the sun. The scene's old world is kept in the file, unused.
    """
    if sun.lamp_of(terrain) is None:
        sun.add_lamp(terrain, scene)
    if not world.is_karsts(scene.world):
        _replace_world(scene)
    terrain.karst.use_physical_sky = True
    complete(terrain, scene)
    cloud_shadows.add(scene)
    if not air.is_physical(terrain):
        scene.view_settings.view_transform = "Standard"  # which the painted sky's colours are meant for
    match_terrain(terrain)


def has_own_world(scene: bpy.types.Scene) -> bool:
    """Return whether a scene's world is the user's: neither Karst's, nor the dark grey of a new file."""
    if not scene.world or world.is_karsts(scene.world):
        return False
    light = world.even_light(scene.world)
    return not (light and np.allclose(light, NEW_WORLD, atol=0.001))


def complete(terrain: bpy.types.Object, scene: bpy.types.Scene) -> None:
    """Add what Karst's world and sun of release 0.1 lack for the physical sky."""
    if scene.library:
        return
    if world.is_karsts(scene.world) and not world.has_physical_sky(scene.world):
        _replace_world(scene)
        cloud_shadows.add(scene)
    if (lamp := sun.lamp_of(terrain)) and not sun.moon_of(lamp):
        is_wanted = sun.KARST_SUN in lamp.data or (world.is_karsts(scene.world) and air.is_physical(terrain))
        if is_wanted and not lamp.library:
            sun.add_moon(lamp)


def _replace_world(scene: bpy.types.Scene) -> None:
    if scene.world and not scene.world.library:
        scene.world.use_fake_user = True
    scene.world = world.new_world()


def leader_of(scene: bpy.types.Scene) -> bpy.types.Object | None:
    """Return the one of a scene's terrains whose air it has: that whose settings were last changed."""
    in_scene = [each for each in terrains.in_file() if scene in each.users_scene]
    if len(in_scene) < 2:
        return next(iter(in_scene), None)
    lamp = sun.lamp_of(in_scene[0])
    made_for = (scene.world and scene.world.get(MADE_FOR)) or (lamp and lamp.data.get(MADE_FOR)) or ""
    name = air.stored(scene).get(air.LEADER)

    def likeness(each: bpy.types.Object) -> tuple:
        """Return the key of the best match. After renaming, only the look and the clouds tell."""
        has_same_look = made_for.startswith(each.karst.look)
        has_same_clouds = made_for.endswith(f" {each.karst.clouds:.4f}")
        return each.name == name, has_same_look, has_same_clouds, each.name

    return max(in_scene, key=likeness)


def keep_current(terrain: bpy.types.Object) -> None:
    """Bring the scenes of a terrain up to date, each for its own leader."""
    for leader in filter(None, {leader_of(scene) for scene in terrain.users_scene}):
        match_terrain(leader)


def match_terrain(terrain: bpy.types.Object) -> None:
    """Make a terrain the leader of its scenes, and bring those up to date."""
    with suppress(KarstError, np.linalg.LinAlgError):  # the next tick or render reports a bad setting
        properties.check_numbers(terrain.karst)
        to_terrain = np.linalg.inv(Space(terrain).placement * (*[terrain.karst.units_per_metre] * 3, 1))
        sun.read_clock(terrain)
        for scene in terrain.users_scene:
            show(terrain, scene, to_terrain, scene.frame_float)


def show(
    terrain: bpy.types.Object,
    scene: bpy.types.Scene,
    to_terrain: np.ndarray,
    frame: float,
    depsgraph: bpy.types.Depsgraph | None = None,
) -> None:
    """Write a terrain's air and light into a scene, as they are now, or as a depsgraph has them on a frame.

    `to_terrain` is the matrix from the world to its metres.
    """
    now = terrain.evaluated_get(depsgraph) if depsgraph else terrain
    lamp = sun.lamp_of(terrain)
    to_sun = sun.direction(terrain, depsgraph)
    if lamp and sun.follows_clock(terrain, lamp):
        sun.aim(lamp, now, to_sun)
    _store_air(now, scene, to_sun, to_terrain, frame)
    cloud_shadows.place(scene)

    look = now.karst.look
    if lamp and not now.karst.use_physical_sky and motion.can_move(lamp):
        # Files of release 0.1 have one colour for all frames.
        colours, stamp, bearing = daylight.LOOKS[look], f"{look} animated", ""
    else:
        colours = air.read_palette(now, to_sun)
        stamp, bearing = f"{look} {to_sun[2]:.4f}", f"{to_sun[0]:.3f} {to_sun[1]:.3f}"
    if lamp:
        _colour_lamps(now, lamp, to_sun, colours.sun, stamp)
    if world.is_karsts(scene.world):
        _colour_world(now, scene.world, to_sun, colours, f"{stamp} {bearing} {now.karst.clouds:.4f}")


def _store_air(
    terrain: bpy.types.Object,
    scene: bpy.types.Scene,
    to_sun: solar.Vector,
    to_terrain: np.ndarray,
    frame: float,
) -> None:
    """Write into a scene all that renders read of a terrain's air."""
    water_top = air.stored(scene).get("water_top", weather.Air().water_top)  # which `show_from` writes
    drift = wind.drift(terrain, scene, frame)
    values = air.read_air(terrain, to_sun)._replace(drift=drift, water_top=water_top)._asdict()
    values |= air.placement_values(to_terrain)
    values[air.SECONDS] = air.seconds_at(scene, frame) * air.is_drifting(terrain)
    values[air.LEADER] = terrain.name
    values[air.HAS_SKY] = float(air.is_physical(terrain) and world.has_physical_sky(scene.world))
    air.store(scene, values)


def _colour_lamps(
    terrain: bpy.types.Object, lamp: bpy.types.Object, to_sun: solar.Vector, sunlight: Colour, stamp: str
) -> None:
    """Colour a sun lamp if it is Karst's own, and its moon if it has one."""
    is_physical = air.is_physical(terrain)
    if sun.KARST_SUN in lamp.data:
        _light(lamp.data, sunlight, f"{stamp} {np.round(sunlight, 4)}" if is_physical else stamp)
    if moon := sun.moon_of(lamp):
        moonlight = weather.lamps_at(to_sun, terrain.karst.clouds).moon if is_physical else weather.NONE
        _light(moon.data, moonlight, f"{np.round(moonlight, 5)}")


def _colour_world(
    terrain: bpy.types.Object,
    own: bpy.types.World,
    to_sun: solar.Vector,
    colours: daylight.Palette,
    stamp: str,
) -> None:
    """Colour Karst's own world. In one of release 0.1, only the stamp guards what the user had typed."""
    if world.has_physical_sky(own) or own.get(MADE_FOR) != stamp:
        own[MADE_FOR] = stamp
        world.recolour(own, colours, terrain.karst.clouds, to_sun, sun.in_world(terrain, to_sun))


def show_from(scene: bpy.types.Scene, eye: np.ndarray, water_top: float) -> None:
    """Write into a scene what depends on the eye, which is in its leader's space."""
    air.store(scene, {"water_top": water_top})
    cloud_shadows.place(scene, eye)


def _light(light: bpy.types.Light, colour: Colour, stamp: str) -> None:
    """Give one of Karst's lamps a colour and its strength, if the stamp is new. Linked ones stay."""
    if light.library or light.get(MADE_FOR) == stamp:
        return
    light[MADE_FOR] = stamp
    if brightest := max(colour):
        light.color = [channel / brightest for channel in colour]
    light.energy = brightest * math.pi  # a sun of strength pi lights a white surface to 1


def set_clock(terrain: bpy.types.Object) -> None:
    """Move a terrain's sun to where its time of day, latitude, season and north put it."""
    with suppress(KarstError):
        properties.check_numbers(terrain.karst)
        sun.move(terrain, solar.towards_sun(sun.site_of(terrain), terrain.karst.time_of_day))
