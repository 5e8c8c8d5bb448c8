"""The rule for the sky behind the haze and the clouds: scattered sunlight, the sun, the moon and stars."""

import math
from typing import NamedTuple

from ..shading.maths import AirMaths, Value, group

LIFT = 0.07  # The sky is read this much higher, since light that is scattered once is green at the horizon.
# Tints for the horizon and for higher up. The texture leaves out light that is scattered more than once,
# which is bluer, and AgX pales a bright blue.
LOW_TINT, HIGH_TINT = (0.72, 1.0, 1.12), (0.22, 0.48, 0.92)
SUN_RADIUS, MOON_RADIUS = math.radians(0.45), math.radians(0.7)
MOON = (1.5, 1.5, 1.4)
MOON_HALO = (0.02, 0.03, 0.05)
STAR_CELLS = 190.0  # across a radian
STAR_SHARE = 0.04  # of the cells that have one


class Dome(NamedTuple):
    """The sky in one direction."""

    color: Value


def lifted(m: AirMaths, heading: Value) -> Value:
    """Return the direction in which to read the scattered light for a heading."""
    x, y, z = m.parts(heading)
    return m.apply("normalize", m.vector(x, y, m.apply("max", z, 0.0) + LIFT))


def _disc(m: AirMaths, heading: Value, middle: Value, radius: float) -> Value:
    offset = heading - middle
    return 1 - m.ramp((0.85 * radius) ** 2, (1.1 * radius) ** 2, m.apply("dot", offset, offset))


def _stars(m: AirMaths, heading: Value) -> Value:
    place = heading * STAR_CELLS
    rank = m.apply("max", m.apply("random", m.apply("floor", place)) - (1 - STAR_SHARE), 0.0) / STAR_SHARE
    offset = m.apply("fract", place) - 0.5
    return (rank * rank * rank * 1.6 + rank * 0.1) * (1 - m.ramp(0.0, 0.09, m.apply("dot", offset, offset)))


@group("Karst Dome")
def dome(m: AirMaths, heading: Value, scattered: Value, is_direct: Value) -> Dome:
    """Return the sky's colour. `scattered` is the Sky Texture's, at the `lifted` heading.

    Only a direct view has the sun and the moon, since mirrors show their lamps.
    """
    daylight = scattered * m.air("sky_gain")
    daylight = daylight / (m.apply("dot", daylight, (0.25, 0.45, 0.05)) + 0.85)  # keeps the hue near the sun
    _, _, up = m.parts(heading)
    daylight = daylight * m.mix(LOW_TINT, HIGH_TINT, m.ramp(-0.12, 0.3, up))
    to_moon = m.air("to_sun") * -1
    halo = m.apply("exp", (m.apply("dot", heading, to_moon) - 1) * 60) * MOON_HALO
    seas = m.apply("dot", m.flat("land", m.apply("cross", heading, to_moon) * 9), (0.0, 0.4, 1.4))
    moon = _disc(m, heading, to_moon, MOON_RADIUS) * seas * is_direct * MOON
    sun = m.air("sun_disc") * (_disc(m, heading, m.air("to_sun"), SUN_RADIUS) * is_direct)
    return Dome(daylight + m.air("twilight") + sun + (halo + moon + _stars(m, heading)) * m.air("stars"))
