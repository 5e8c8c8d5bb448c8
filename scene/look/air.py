"""A terrain's air, and the properties of the scene in which renders read it. Loads no numba.

Attribute nodes read a scene's properties directly. So the air reaches every material and the world without
any input being written, and a baked file can animate it without Karst.
"""

from collections.abc import Mapping
from typing import Any

import bpy
import numpy as np

from ...core.air import weather
from ...core.air.solar import Vector
from ...core.air.weather import Air, Ground, Weather
from ...core.shading import daylight
from ...core.shading.daylight import Palette

STORE = "karst_air"  # the scene's group of properties: the fields of `Air`, and these others
LEADER = "terrain"  # the name of the terrain whose air it is
HAS_SKY = "has_sky"  # 1 if the scene's world shows the physical sky
# The scene's time, but 0 while nothing drifts, since Cycles compiles each material anew when a value changes.
SECONDS = "seconds"
AXES = ("x_axis", "y_axis", "z_axis")  # the rows of the matrix from the world's space to the terrain's
ORIGIN = "origin"  # of the terrain, in the world


def is_physical(terrain: bpy.types.Object) -> bool:
    """Return whether a terrain has the physical sky, and not the painted one."""
    return terrain.karst.use_physical_sky and terrain.karst.look == "DAYLIGHT"


def is_drifting(terrain: bpy.types.Object) -> bool:
    """Return whether a terrain has clouds or fog that the wind moves."""
    settings = terrain.karst
    return bool(is_physical(terrain) and settings.wind_speed and (settings.clouds or settings.fog))


def seconds_at(scene: bpy.types.Scene, frame: float) -> float:
    """Return the time of a scene's frame."""
    return frame * scene.render.fps_base / scene.render.fps


def read_air(terrain: bpy.types.Object, to_sun: Vector) -> Air:
    """Return a terrain's air, with the sun in a direction of its space."""
    settings = terrain.karst
    values = Weather._make(getattr(settings, name) for name in Weather._fields)
    albedo = weather.average_albedo(settings.climate, settings.materials.colours)
    ground = Ground(albedo, settings.water_color[:], settings.water_clarity)
    if is_physical(terrain):
        return weather.air_for(values, to_sun, ground)
    colours = daylight.palette(settings.look, to_sun)
    light = np.multiply(colours.sun, max(to_sun[2], 0.0)) + colours.sky_light
    return weather.painted_air(values, light.tolist(), ground)


def read_palette(terrain: bpy.types.Object, to_sun: Vector) -> Palette:
    """Return the colours of a terrain's light, with the sun in a direction of its space."""
    colours = daylight.palette(terrain.karst.look, to_sun)
    if not is_physical(terrain):
        return colours
    air = read_air(terrain, to_sun)
    sunlight = weather.lamps_at(to_sun, terrain.karst.clouds).sun
    return colours._replace(
        horizon=air.haze_light, sun=sunlight, sky_light=air.even_light, ground_light=air.land_light
    )


def path_of(name: str) -> str:
    """Return the data path of one of the stored values, from its scene."""
    return f'["{STORE}"]["{name}"]'


def stored(scene: bpy.types.Scene) -> dict[str, Any]:
    """Return the values that a scene holds, by name."""
    return scene[STORE].to_dict() if STORE in scene else {}


def store(scene: bpy.types.Scene, values: Mapping[str, Any]) -> None:
    """Write some values into a scene. If none differs, a rendered viewport goes on undisturbed."""
    before = stored(scene)
    plain = {name: np.array(value).tolist() for name, value in values.items()}
    if changes := {name: value for name, value in plain.items() if before.get(name) != value}:
        if STORE not in scene:
            scene[STORE] = {}
        scene[STORE].update(changes)
        scene.update_tag()


def placement_values(to_terrain: np.ndarray) -> dict[str, np.ndarray]:
    """Return the values to store for the 4 × 4 matrix from the world to a terrain's metres."""
    return dict(zip(AXES, to_terrain[:3, :3], strict=True)) | {ORIGIN: np.linalg.inv(to_terrain)[:3, 3]}
