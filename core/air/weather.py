"""The weather's settings, and the values that the rules of the air read for them. Lengths are in metres."""

import math
from typing import NamedTuple

import numpy as np

from ..basics.transfer import ramp
from ..shading.constants import Colour
from ..shading.daylight import as_tuple
from ..shading.materials import NO_WATER, Climate, Materials
from . import hours
from .solar import Vector, elevation_of

NONE = (0.0, 0.0, 0.0)
WHITE = (1.0, 1.0, 1.0)
LUMINANCE = np.array([0.2126, 0.7152, 0.0722])
OVERCAST = (0.55, 1.0)  # the range of cloud cover over which the light turns grey
LOW_SUN = (math.radians(3), math.radians(12))  # below this, the clouds' shadows fall short of the land


class Weather(NamedTuple):
    """The settings of the air. Those without a unit run from 0 to 1."""

    haze: float = 0.3
    haze_tint: Colour = WHITE
    use_haze: bool = True
    fog: float = 0.0
    fog_height: float = 120.0
    clouds: float = 0.4
    cloud_height: float = 2200.0  # of their bases
    wind_speed: float = 12.0  # m/s
    wind_direction: float = 0.0  # in which it blows, in radians anticlockwise from +X


class Air(NamedTuple):
    """All that the rules read with `AirMaths.air`. Densities are the optical depth of a metre.

    A scene that holds none of these reads them as 0, which gives the painted sky and its usual haze.
    """

    is_physical: float = 0.0
    is_clear: float = 0.0  # the haze is switched off
    extra_haze: float = 0.0  # of the painted sky, as a share of its usual haze
    tint_loss: Colour = NONE  # what the haze's tint takes from white
    to_sun: Vector = NONE
    to_light: Vector = NONE  # the sun, or at night the moon
    blue_haze: float = 0.0  # its density at a height of 0
    grey_haze: float = 0.0
    haze_light: Colour = NONE
    haze_glow: Colour = NONE
    land_light: Colour = NONE  # how the land past the View Distance looks, before the haze
    fog: float = 0.0
    fog_top: float = 0.0
    fog_shade: Colour = NONE
    fog_sunlight: Colour = NONE
    has_clouds: float = 0.0
    cloud_shadow: float = 0.0  # the share of the sunlight that one takes away
    cloud_threshold: float = 0.0  # the value of their pattern at which they begin
    cloud_doming: float = 0.0  # how much higher that value is at the top of their layer
    cloud_base: float = 0.0
    cloud_depth: float = 0.0
    cloud_shade: Colour = NONE
    cloud_sunlight: Colour = NONE
    wind: Vector = NONE  # m/s
    sky_gain: float = 0.0
    twilight: Colour = NONE
    stars: float = 0.0
    sun_disc: Colour = NONE
    even_light: Colour = NONE
    water_light: Colour = NONE
    water_murk: float = 0.0
    # These two depend on more than the settings.
    drift: Vector = NONE  # how much further the clouds have gone than the present wind would have taken them
    water_top: float = NO_WATER  # the level of the water that the eye is in


class Lamps(NamedTuple):
    """The light of the sun and the moon, as in `Hour`."""

    sun: Colour
    moon: Colour


class Ground(NamedTuple):
    """What the air needs to know of the terrain."""

    albedo: Colour  # its average colour
    water_colour: Colour
    water_clarity: float


def average_albedo(climate: Climate, colours: Materials) -> Colour:
    """Return about the colour that open ground has on average."""
    bare = np.add(colours.rock, colours.soil) / 2
    grown = bare + (np.multiply(colours.grass, 1 - 0.5 * climate.woods) - bare) * 0.8 * climate.greenery
    return as_tuple(grown + (colours.sand - grown) * climate.sand)


def wind_of(speed: float, direction: float) -> Vector:
    """Return the wind as a vector, in m/s."""
    return speed * math.cos(direction), speed * math.sin(direction), 0.0


def lamps_at(to_sun: Vector, clouds: float) -> Lamps:
    """Return the light of the sun and of the full moon, which stands opposite, over the clouds."""
    elevation = elevation_of(to_sun)
    hour = hours.light_at(elevation)
    share = 1 - ramp(OVERCAST, clouds) * (1 - ramp(LOW_SUN, abs(elevation)))
    return Lamps(as_tuple(np.multiply(hour.sun, share)), as_tuple(np.multiply(hour.moon, share)))


def air_for(weather: Weather, to_sun: Vector, ground: Ground) -> Air:
    """Return the values for the physical sky."""
    elevation = elevation_of(to_sun)
    hour = hours.light_at(elevation)
    is_night = elevation < hours.MOONRISE
    to_light = as_tuple(np.negative(to_sun)) if is_night else to_sun
    direct = np.add(hour.sun, hour.moon) * max(to_light[2], 0.0)  # on level ground

    # Under a closed deck all light is grey, and comes from the whole sky.
    overcast = ramp(OVERCAST, weather.clouds)
    clear_light = np.array(hour.even_light)
    dull_light = 0.15 * clear_light + (0.85 * clear_light + 0.42 * direct) @ LUMINANCE
    even_light = clear_light + (dull_light - clear_light) * (0.25 * weather.clouds + 0.75 * overcast)
    haze_light = hour.haze + (0.85 * dull_light - hour.haze) * overcast
    # Thick haze is whiter, since its light is scattered many times.
    haze_light += (haze_light @ LUMINANCE * 1.1 - haze_light) * 0.6 * ramp((0.35, 1.0), weather.haze)
    sunny = 1 - overcast
    on_ground = even_light + direct * sunny
    amount = float(weather.use_haze)
    air_density = 8e-6 + 8e-5 * weather.haze
    threshold = float(np.interp(weather.clouds, (0, 0.1, 0.7, 1), (1.0, 0.7, 0.33, -0.15)))
    tint = np.array(weather.haze_tint)
    return Air(
        is_physical=1.0,
        is_clear=1 - amount,
        tint_loss=as_tuple(1 - tint),
        to_sun=to_sun,
        to_light=to_light,
        blue_haze=amount * air_density * (1 - 0.7 * overcast),
        grey_haze=amount * (8e-4 * weather.haze**3.5 + 0.7 * overcast * air_density),
        haze_light=as_tuple(haze_light * tint),
        haze_glow=as_tuple(np.multiply(hour.glow, 1 - 0.9 * overcast) * tint),
        land_light=as_tuple(on_ground * ground.albedo),
        fog=amount * 0.03 * weather.fog**2.5,
        fog_top=weather.fog_height,
        fog_shade=as_tuple(0.5 * (even_light + haze_light)),
        fog_sunlight=as_tuple(np.multiply(hour.on_clouds, 0.6 * sunny)),
        has_clouds=float(weather.clouds > 0),
        cloud_shadow=(weather.clouds > 0) * (0.76 + 0.24 * overcast),
        cloud_threshold=threshold,
        cloud_doming=max(0.93 - threshold, 0.3),
        cloud_base=weather.cloud_height,
        cloud_depth=700.0,
        cloud_shade=as_tuple(0.4 * (even_light + haze_light)),
        cloud_sunlight=hour.on_clouds,
        wind=wind_of(weather.wind_speed, weather.wind_direction),
        sky_gain=hour.gain,
        twilight=hour.twilight,
        stars=ramp((math.radians(5), math.radians(14)), -elevation),
        sun_disc=as_tuple(np.multiply(hour.sun, 12)),
        even_light=as_tuple(even_light),
        water_light=as_tuple(on_ground * ground.water_colour * 1.6),
        water_murk=0.25 / ground.water_clarity,
    )


def painted_air(weather: Weather, light: Colour, ground: Ground) -> Air:
    """Return the values for the painted sky, which gives open ground this light."""
    return Air(
        is_clear=float(not weather.use_haze),
        extra_haze=(weather.haze / Weather().haze) ** 2 - 1,
        tint_loss=as_tuple(1 - np.array(weather.haze_tint)),
        water_light=as_tuple(np.multiply(light, ground.water_colour) * 1.6),
        water_murk=0.25 / ground.water_clarity,
    )
