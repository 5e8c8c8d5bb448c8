"""The looks, and how the sun moves and colours them through the day. Colours are linear."""

import math
from typing import NamedTuple

import numpy as np

from ..basics.transfer import ease, srgb_to_linear
from .constants import Colour

Vector = tuple[float, float, float]

# The sun circles this axis, as at 45 degrees north with north along +Y.
POLE, NOON, WEST = np.array([(0, 1, 1), (0, -1, 1), (-math.sqrt(2), 0, 0)]) / math.sqrt(2)
TROPIC = math.radians(23.4)
# Ramps over the sine of the sun's height.
SUN_RISES, SUN_REDDENS, DAY_BREAKS, DUSK_GLOWS = (-0.02, 0.04), (0.0, 0.4), (-0.25, 0.02), (0.0, 0.35)
RED_SUN = (1.15, 0.48, 0.18)  # tints a sun on the horizon
# What the day's colours are multiplied by.
DUSK = {"zenith": (0.6, 0.55, 0.62), "horizon": (1.65, 0.7, 0.33), "sky_light": (1.3, 0.9, 0.8)}
NIGHT = {"zenith": (0.012, 0.012, 0.017), "horizon": (0.014, 0.018, 0.03), "sky_light": (0.14, 0.16, 0.26)}


class Palette(NamedTuple):
    zenith: Colour
    horizon: Colour  # also the fog
    sun: Colour
    sky_light: Colour
    ground_light: Colour
    cave_glow: Colour
    lamp: Colour


def _colour(values: np.ndarray) -> Colour:
    red, green, blue = values.tolist()
    return red, green, blue


def _lilac() -> Palette:
    """Its source adds display values. These linear ones show the same in cave, shade and sun."""

    def shown(code: str, factor: float = 1.0) -> np.ndarray:
        return np.array(list(bytes.fromhex(code))) / 255 * factor

    def added(light: np.ndarray, to: np.ndarray) -> Colour:
        return _colour(srgb_to_linear(to + light) - srgb_to_linear(to))

    air, glow, sky = _colour(srgb_to_linear(shown("b8a4e0"))), shown("5b21b6", 0.3), shown("c4b5fd", 0.6)
    level = math.sin(math.radians(40))  # how squarely its sun meets level ground
    return Palette(
        zenith=air,
        horizon=air,
        sun=_colour(np.array(added(shown("ffd8a8", 1.1) * level, glow + sky)) / level),
        sky_light=added(sky, glow),
        ground_light=added(shown("3b1676", 0.6), glow),
        cave_glow=_colour(srgb_to_linear(glow)),
        lamp=added(shown("fdba74", 1.2), glow),
    )


# Files store a look by its place in this order.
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
    "LILAC": _lilac(),
}


def _ramp(ends: tuple[float, float], value: float) -> float:
    return ease(min(max((value - ends[0]) / (ends[1] - ends[0]), 0.0), 1.0))


def risen(towards_sun: Vector) -> float:
    """How much of the sun's light clears the horizon."""
    return _ramp(SUN_RISES, towards_sun[2])


def darkness(towards_sun: Vector) -> float:
    return 1 - _ramp(DAY_BREAKS, towards_sun[2])


def palette(look: str, towards_sun: Vector) -> Palette:
    day, night, high = LOOKS[look], darkness(towards_sun), _ramp(DUSK_GLOWS, towards_sun[2])
    colours = {}
    for name in ("zenith", "horizon", "sky_light", "ground_light"):
        dusk, dark = (np.array(tints.get(name, tints["sky_light"])) for tints in (DUSK, NIGHT))
        colours[name] = _colour((dusk + (1 - dusk) * high) ** (1 - night) * dark**night * getattr(day, name))
    red = np.array(RED_SUN)
    sun = (red + (1 - red) * _ramp(SUN_REDDENS, towards_sun[2])) * risen(towards_sun) * day.sun
    return day._replace(sun=_colour(sun), **colours)


def hour_of(towards_sun: Vector) -> float:
    return 12 + math.atan2(WEST @ towards_sun, NOON @ towards_sun) * 12 / math.pi


def at_hour(towards_sun: Vector, hour: float) -> Vector:
    """The same sun at another hour. It keeps its season, as far as that leaves a day and a night."""
    season = min(max(math.asin(min(max(POLE @ towards_sun, -1), 1)), -TROPIC), TROPIC)
    turn = (hour - 12) * math.pi / 12
    return _colour(
        math.sin(season) * POLE + math.cos(season) * (math.cos(turn) * NOON + math.sin(turn) * WEST)
    )
