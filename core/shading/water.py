"""How water looks: clear over the shallows, its own colour over the deep, and white at shores and falls."""

import math
from typing import NamedTuple

from .materials import PERIOD
from .maths import Maths, Value, group
from .patterns import SIZE

# The fine and the wide ripples: the tiling of each, in metres, and its height as a share of that.
FINE_RIPPLES, WIDE_RIPPLES = (13.5, 0.0022), (72.0, 0.0026)
SLOPE_STEP = 2 / SIZE  # how far apart the picture is read for its slope, as a share of its width
FASTEST = 2.6  # m/s
DRIFT = 1.5  # s for which the ripples drift with the current, before others have taken their place
LAG_WAVE = 2 * math.pi * 151 / PERIOD, 2 * math.pi * 97 / PERIOD, 0.0  # per m
SHALLOWS = (2.4, 2.8, 2.2)  # tints the colour where the bed still throws light back
FOAM_COLOUR = (0.7, 0.72, 0.72)


class WaterPoint(NamedTuple):
    """A point of the water's surface, in the terrain's space."""

    position: Value
    normal: Value
    depth: Value  # m down to the bed
    marks: Value  # the current along x and y, as shares of `FASTEST`, and how white the water is


class WaterLook(NamedTuple):
    """The water's surface at a point, before it is lit."""

    color: Value
    opacity: Value  # of that colour, over the bed
    normal: Value
    reflection: Value  # the share of the light that it mirrors


@group("Karst Water")
def water(
    m: Maths, spot: WaterPoint, to_eye: Value, seconds: Value, color: Value, clarity: Value, waves: Value
) -> WaterLook:
    """Return how water looks at a point, at some time.

    `clarity` is the metres of water that hide most of the bed. `waves` runs from 0 to 1.
    """

    def rise(beside: Value, here: Value) -> Value:
        """Return how much higher the ripples are at the place `beside` than where the picture is `here`."""
        return m.apply("dot", m.flat("land", beside) - here, (0.0, 0.35, 2.0))

    def ripples(position: Value, tiling: float, height: float) -> tuple[Value, Value]:
        """Return the slope of one size of ripples, and their picture's colour."""
        place = position * (1 / tiling, 2 / tiling, 0.0)  # twice as dense along y, and so twice as steep
        here = m.flat("land", place)
        x, y = (rise(place + step, here) for step in ((SLOPE_STEP, 0.0, 0.0), (0.0, SLOPE_STEP, 0.0)))
        return m.vector(x, y * 2, 0.0) * (height / SLOPE_STEP), here

    # Two sets of fine ripples drift downstream in turn. Each starts again while the other one shows.
    current = spot.marks * (FASTEST * DRIFT, FASTEST * DRIFT, 0.0)
    _, _, white = m.parts(spot.marks)
    wide_slope, wide_colour = ripples(spot.position, *WIDE_RIPPLES)
    _, _, swell = m.parts(wide_colour)
    lag = m.apply("sin", m.apply("dot", spot.position, LAG_WAVE)) * 0.6  # or the whole river would pulse
    turn = m.apply("fract", seconds / DRIFT + lag)
    share = m.apply("abs", turn * 2 - 1)
    first_slope, first_colour = ripples(spot.position - current * turn, *FINE_RIPPLES)
    second_slope, second_colour = ripples(
        spot.position - current * m.apply("fract", turn + 0.5), *FINE_RIPPLES
    )
    _, froth, _ = m.parts(m.mix(first_colour, second_colour, share))
    stirred = waves + m.apply("sqrt", m.apply("dot", spot.marks, spot.marks)) * 0.45
    slope = m.mix(first_slope, second_slope, share) * stirred + wide_slope * waves
    normal = m.apply("normalize", slope * -1.6 + spot.normal)

    # A grazing view passes through more water on its way to the bed.
    facing = m.apply("abs", m.apply("dot", normal, to_eye))
    grazing = 1 - m.apply("min", facing, 1.0)
    depth = m.apply("max", spot.depth, 0.0)
    transparency = m.apply("exp", depth * (grazing * 0.6 + 1) * -1.6 / clarity)

    # Foam lies in bands along the shore, and reaches deeper water as the waves grow.
    surf = m.apply("sin", depth * 7 + swell * 11) * 0.17 + froth * 0.9 + swell * 0.4
    breaking = m.ramp(0.0, 0.18, surf - 0.42 - depth * 0.1 / (waves * waves + 0.01) * 1.4)
    churning = m.ramp(0.0, 0.45, white * 0.7 + froth * 2.0 + swell * 0.8 - 1.55) * m.ramp(0.0, 0.15, white)
    foam = m.apply("max", breaking * m.ramp(0.0, 0.6, waves) * 0.85, churning * 0.7 + white * 0.28)

    body = m.mix(color * SHALLOWS, color, m.ramp(0.0, 2.2, depth / clarity))
    shore_fade = m.ramp(0.0, 0.08, depth - white * m.ramp(0.35, 0.7, 1 - froth) * 0.3)  # a fall's edges fray
    grazing_squared = grazing * grazing
    foamy_body = m.mix(body, FOAM_COLOUR, foam) * (1 + white * 0.28)
    opacity = m.apply("max", 1 - transparency, foam) * shore_fade
    fresnel = grazing_squared * grazing_squared * grazing * (0.95 - waves * 0.55) + 0.02  # after Schlick
    return WaterLook(foamy_body, opacity, normal, fresnel * (1 - foam) * shore_fade)
