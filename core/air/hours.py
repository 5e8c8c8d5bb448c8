"""The colours of the light at each height of the sun, as an eye sees them that has adapted to it.

A real night is a million times darker than the day. Here it is about a twentieth as bright, so that one
exposure serves a whole animation. Colours are linear.
"""

import math
from typing import NamedTuple

import numpy as np

from ..shading.constants import Colour


class Hour(NamedTuple):
    """The light under a clear sky. That of the sun and the moon is what a white surface that faces it has."""

    sun: Colour
    moon: Colour
    even_light: Colour  # what the whole sky gives
    haze: Colour  # of endless haze, away from the sun
    glow: Colour  # what that gains or loses towards the sun
    twilight: Colour  # added to the sky, for the light that is scattered more than once
    on_clouds: Colour  # of the sun, which reaches them for longer than the ground, or of the moon
    gain: float  # of the Sky Texture


_DARK = (0.0, 0.0, 0.0)
MOONRISE = math.radians(-6)  # the sun's elevation under which the moon lights the land and the clouds

# By the sun's elevation, in degrees.
_HOURS = {
    -18: Hour(
        sun=_DARK,
        moon=(0.13, 0.19, 0.33),
        even_light=(0.016, 0.026, 0.058),
        haze=(0.014, 0.024, 0.052),
        glow=_DARK,
        twilight=(0.003, 0.007, 0.02),
        on_clouds=(0.045, 0.06, 0.095),
        gain=0.0,
    ),
    -6: Hour(
        sun=_DARK,
        moon=_DARK,
        even_light=(0.1, 0.12, 0.24),
        haze=(0.07, 0.08, 0.16),
        glow=(0.36, 0.13, 0.05),
        twilight=(0.018, 0.035, 0.11),
        on_clouds=_DARK,
        gain=1.0,
    ),
    -1: Hour(
        sun=_DARK,
        moon=_DARK,
        even_light=(0.27, 0.25, 0.36),
        haze=(0.24, 0.21, 0.31),
        glow=(1.2, 0.36, -0.1),
        twilight=(0.02, 0.035, 0.09),
        on_clouds=(1.0, 0.3, 0.08),
        gain=0.8,
    ),
    2: Hour(
        sun=(2.4, 0.9, 0.28),
        moon=_DARK,
        even_light=(0.25, 0.25, 0.34),
        haze=(0.37, 0.35, 0.41),
        glow=(2.2, 0.85, -0.18),
        twilight=(0.01, 0.015, 0.04),
        on_clouds=(1.15, 0.55, 0.25),
        gain=0.42,
    ),
    7: Hour(
        sun=(3.0, 1.8, 0.78),
        moon=_DARK,
        even_light=(0.22, 0.26, 0.37),
        haze=(0.56, 0.55, 0.58),
        glow=(2.5, 1.35, -0.3),
        twilight=(0.0, 0.005, 0.02),
        on_clouds=(1.25, 0.8, 0.36),
        gain=0.27,
    ),
    15: Hour(
        sun=(2.4, 1.85, 1.2),
        moon=_DARK,
        even_light=(0.19, 0.26, 0.41),
        haze=(0.5, 0.62, 0.78),
        glow=(1.0, 0.6, -0.1),
        twilight=(0.0, 0.01, 0.07),
        on_clouds=(0.92, 0.78, 0.58),
        gain=0.21,
    ),
    30: Hour(
        sun=(1.85, 1.63, 1.3),
        moon=_DARK,
        even_light=(0.18, 0.26, 0.44),
        haze=(0.48, 0.74, 1.05),
        glow=(0.26, 0.2, 0.1),
        twilight=(0.0, 0.01, 0.1),
        on_clouds=(0.82, 0.75, 0.63),
        gain=0.16,
    ),
    70: Hour(
        sun=(1.45, 1.34, 1.16),
        moon=_DARK,
        even_light=(0.18, 0.26, 0.44),
        haze=(0.48, 0.74, 1.05),
        glow=(0.2, 0.16, 0.1),
        twilight=(0.0, 0.01, 0.1),
        on_clouds=(0.8, 0.74, 0.64),
        gain=0.11,
    ),
}
# Square roots blend more evenly to the eye than the values themselves.
_ROOTS = np.array([np.hstack(hour) for hour in _HOURS.values()])
_ROOTS = np.sign(_ROOTS) * np.sqrt(abs(_ROOTS))


def light_at(sun_elevation: float) -> Hour:
    """Return the light for an elevation of the sun, in radians."""
    place = np.interp(math.degrees(sun_elevation), list(_HOURS), range(len(_HOURS)))
    row = min(int(place), len(_HOURS) - 2)
    roots = _ROOTS[row] + (_ROOTS[row + 1] - _ROOTS[row]) * (place - row)
    values = roots * abs(roots)
    colours = [tuple(colour) for colour in values[:-1].reshape(-1, 3).tolist()]
    return Hour._make([*colours, float(values[-1])])
