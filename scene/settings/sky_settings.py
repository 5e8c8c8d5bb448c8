"""A terrain's settings for the sun, the air and the clouds."""

import math
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty

from ...core.air import solar
from ...core.air.moods import MOODS
from ...core.air.weather import Weather
from ...core.basics.errors import KarstError
from ..look import sky, sun
from ..session import live, properties
from ..session.properties import ANIMATABLE, colour, length, number, share, toggle

SUN_ELEVATION, SUN_ANGLE = math.radians(28), math.radians(-50)  # a new terrain's
TIME_OF_DAY = 9.665  # at which the sun stands there
LONGEST_TIME = 24.0 * solar.YEAR  # hours


def _recolour(settings: Any, _context: bpy.types.Context) -> None:
    """Bring the scene's sky and the viewport's light up to date with the terrain's settings."""
    if properties.is_complete(settings.id_data):
        sky.match_terrain(settings.id_data)
    live.notice_lamps()
    live.redraw()


def _move_sun(settings: Any, context: bpy.types.Context) -> None:
    if properties.is_complete(settings.id_data):
        sky.set_clock(settings.id_data)
        _recolour(settings, context)


def _switch_sky(settings: Any, context: bpy.types.Context) -> None:
    if settings.use_physical_sky:
        for scene in settings.id_data.users_scene:
            sky.complete(settings.id_data, scene)
    _recolour(settings, context)


def _share(key: str, name: str, description: str) -> Any:
    """Return the property for a share of the `Weather`, with its default."""
    return share(name, description, getattr(Weather(), key), update=_recolour, options=ANIMATABLE)


def _height(key: str, name: str, description: str) -> Any:
    """Return the property for a height of the `Weather`, with its default."""
    default = getattr(Weather(), key)
    return length(name, description, -4000.0, 12000.0, default, update=_recolour, options=ANIMATABLE)


def _angle(name: str, description: str, default: float, **options: Any) -> Any:
    return FloatProperty(
        name=name, description=description, subtype="ANGLE", default=default, step=100, **options
    )


class SkySettings:
    """A base of `KarstSettings`."""

    look: EnumProperty(
        name="Look",
        description="The colors of the sky and the light",
        items=[
            ("DAYLIGHT", "Daylight", "A blue sky and natural light"),
            ("LILAC", "Lilac", "A lilac sky, a peach sun and violet caves"),
        ],
        options=set(),
        update=_recolour,
    )
    use_physical_sky: BoolProperty(
        name="Physical Sky",
        description="Give Daylight a sky of scattered light, with haze, fog, solid clouds and a moon. "
        "Without it, the sky is painted",
        options=set(),
        update=_switch_sky,
    )

    sun_elevation: _angle(
        "Sun Height",
        "Angle of the sun above the horizon, while the scene has no sun lamp",
        SUN_ELEVATION,
        min=-math.pi / 2,
        max=math.pi / 2,
        options=set(),
        update=_recolour,
    )
    sun_angle: _angle(
        "Sun Direction",
        "Compass angle of the sun, anticlockwise from +X, while the scene has no sun lamp",
        SUN_ANGLE,
        options=set(),
        update=_recolour,
    )
    time_of_day: FloatProperty(
        name="Time of Day",
        description="The hour, with the sun highest at 12. It turns the scene's sun lamp. "
        "To animate past midnight, type more than 24",
        min=0.0,
        max=LONGEST_TIME,
        soft_max=24.0,
        default=TIME_OF_DAY,
        step=10,
        update=_move_sun,
    )
    latitude: _angle(
        "Latitude",
        "How far north of the equator the terrain lies. South is negative",
        solar.Site().latitude,
        min=-math.pi / 2,
        max=math.pi / 2,
        update=_move_sun,
    )
    day_of_year: IntProperty(
        name="Day of Year",
        description="The season, which sets how high the sun climbs and how long the day is",
        min=1,
        max=solar.YEAR + 1,
        default=round(solar.Site().day_of_year),
        update=_move_sun,
    )
    north: _angle("North", "Direction of north, anticlockwise from +Y", solar.Site().north, update=_move_sun)

    use_haze: toggle(
        "Haze and Fog",
        "Put air in front of the land. Switch it off to add your own in compositing",
        default=True,
        update=_recolour,
    )
    haze: _share(
        "haze", "Haze", "How thick the air is, from clear at 0 to hiding all past a few kilometres at 1"
    )
    haze_tint: colour(
        "Tint", "Color that multiplies the haze", Weather().haze_tint, update=_recolour, options=ANIMATABLE
    )
    fog: _share("fog", "Fog", "How dense the fog in the valleys is")
    fog_height: _height("fog_height", "Fog Height", "Height up to which the fog reaches")
    clouds: _share("clouds", "Clouds", "How much of Karst's sky is cloud")
    cloud_height: _height("cloud_height", "Cloud Height", "Height of the clouds' bases")
    wind_speed: number(
        "Wind (m/s)",
        "How fast the clouds drift, in metres a second",
        0.0,
        10000.0,
        Weather().wind_speed,
        soft_max=100.0,
        precision=1,
        step=50,
        update=_recolour,
        options=ANIMATABLE,
    )
    wind_direction: _angle(
        "Wind Direction",
        "Direction in which the wind blows, anticlockwise from +X",
        Weather().wind_direction,
        update=_recolour,
    )


def apply_mood(terrain: bpy.types.Object, name: object) -> None:
    """Give a terrain the time of day and the weather of one of `MOODS`, under the physical sky."""
    if not isinstance(name, str) or name not in MOODS:
        raise KarstError(f"Unknown mood {name!r}: choose from {', '.join(MOODS)}")
    settings, mood = terrain.karst, MOODS[name]
    settings.look, settings.use_physical_sky = "DAYLIGHT", True
    settings.haze, settings.clouds, settings.fog = mood.haze, mood.clouds, mood.fog
    settings.time_of_day = mood.hour(sun.site_of(terrain))
