"""The colour palettes of the Look setting, and how the time of day changes them. Colours are linear."""

import math
from typing import NamedTuple

import numpy as np

from ..basics.transfer import ramp, srgb_to_linear
from .constants import Colour

Vector = tuple[float, float, float]

# The ends of ramps over the sine of the sun's elevation.
SUN_RISES = (-0.02, 0.04)  # from no sunlight to all of it
SUN_REDDENS = (0.0, 0.4)  # from a red sun to the day's
DAY_BREAKS = (-0.25, 0.02)  # from night to dusk
DUSK_GLOWS = (0.0, 0.35)  # from dusk to day
RED_SUN = (1.15, 0.48, 0.18)  # tints a sun on the horizon
# What the day's colours are multiplied by. The light from the ground takes the tint of the sky's light.
DUSK = {"zenith": (0.6, 0.55, 0.62), "horizon": (1.65, 0.7, 0.33), "sky_light": (1.3, 0.9, 0.8)}
NIGHT = {"zenith": (0.012, 0.012, 0.017), "horizon": (0.014, 0.018, 0.03), "sky_light": (0.14, 0.16, 0.26)}


class Palette(NamedTuple):
    """The colours of the sky and of each kind of light. shaders/frame.glsl has them in the same order."""

    zenith: Colour
    horizon: Colour  # also the fog
    sun: Colour
    sky_light: Colour  # ambient light from above
    ground_light: Colour  # ambient light from below
    cave_glow: Colour  # reaches everywhere, so that no cave is black
    lamp: Colour  # of the viewport's lamp at the eye


def as_tuple(values: np.ndarray) -> tuple[float, float, float]:
    """Return an array's three values as plain numbers."""
    first, second, third = values.tolist()
    return first, second, third


def _from_hex(code: str, factor: float = 1.0) -> np.ndarray:
    """Return the sRGB values of a hex colour, from 0 to 1, times a factor."""
    return np.array(list(bytes.fromhex(code))) / 255 * factor


def _linear_increase(light: np.ndarray, base: np.ndarray) -> Colour:
    """Return the linear light that brightens the sRGB colour `base` by the sRGB values `light`."""
    return as_tuple(srgb_to_linear(base + light) - srgb_to_linear(base))


def _lilac_palette() -> Palette:
    """Return the palette of the Lilac look.

    Its source adds lights up as sRGB values. These linear ones show the same in cave, shade and sun.
    """
    air = as_tuple(srgb_to_linear(_from_hex("b8a4e0")))
    glow = _from_hex("5b21b6", 0.3)
    sky = _from_hex("c4b5fd", 0.6)
    incidence = math.sin(math.radians(40))  # how squarely its sun meets level ground
    sun_on_ground = _linear_increase(_from_hex("ffd8a8", 1.1) * incidence, glow + sky)
    return Palette(
        zenith=air,
        horizon=air,
        sun=as_tuple(np.array(sun_on_ground) / incidence),
        sky_light=_linear_increase(sky, glow),
        ground_light=_linear_increase(_from_hex("3b1676", 0.6), glow),
        cave_glow=as_tuple(srgb_to_linear(glow)),
        lamp=_linear_increase(_from_hex("fdba74", 1.2), glow),
    )


# Each look's palette in full day. Files store a look by its place in this order.
LOOKS = {
    "DAYLIGHT": Palette(
        zenith=(0.12, 0.29, 0.68),
        horizon=(0.56, 0.69, 0.86),
        sun=(1.4, 1.22, 0.98),
        sky_light=(0.22, 0.31, 0.5),
        ground_light=(0.13, 0.13, 0.1),
        cave_glow=(0.012, 0.014, 0.02),
        lamp=(0.75, 0.56, 0.36),
    ),
    "LILAC": _lilac_palette(),
}


def sunlight_share(towards_sun: Vector) -> float:
    """Return how much of the sun's light clears the horizon, from 0 to 1."""
    return ramp(SUN_RISES, towards_sun[2])


def darkness(towards_sun: Vector) -> float:
    """Return how dark it is, from 0 by day to 1 at night."""
    return 1 - ramp(DAY_BREAKS, towards_sun[2])


def palette(look: str, towards_sun: Vector) -> Palette:
    """Return a look's palette, tinted for the sun's elevation."""
    day = LOOKS[look]
    night = darkness(towards_sun)
    daytime = ramp(DUSK_GLOWS, towards_sun[2])
    colours = {}
    for name in ("zenith", "horizon", "sky_light", "ground_light"):
        dusk_tint = np.array(DUSK.get(name, DUSK["sky_light"]))
        night_tint = np.array(NIGHT.get(name, NIGHT["sky_light"]))
        day_tint = dusk_tint + (1 - dusk_tint) * daytime
        tint = day_tint ** (1 - night) * night_tint**night  # a geometric blend
        colours[name] = as_tuple(tint * getattr(day, name))
    red = np.array(RED_SUN)
    sun_tint = red + (1 - red) * ramp(SUN_REDDENS, towards_sun[2])
    sun = sun_tint * sunlight_share(towards_sun) * day.sun
    return day._replace(sun=as_tuple(sun), **colours)
