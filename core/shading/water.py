"""How water looks: clear over the shallows, its own colour over the deep, and foam at the shore."""

from typing import NamedTuple

from .maths import Maths, Value, group
from .patterns import SIZE

# The fine and the wide ripples: the tiling of each, in metres, and its height as a share of that.
RIPPLES = ((13.5, 0.0022), (72.0, 0.0026))
SLOPE_STEP = 2 / SIZE  # how far apart the picture is read for its slope, as a share of its width
SHALLOWS = (2.4, 2.8, 2.2)  # tints the colour where the bed still throws light back
FOAM_COLOUR = (0.7, 0.72, 0.72)


class WaterLook(NamedTuple):
    """The water's surface at a point, before it is lit."""

    color: Value
    opacity: Value  # of that colour, over the bed
    normal: Value
    reflection: Value  # the share of the light that it mirrors


@group("Karst Water")
def water(
    m: Maths, position: Value, to_eye: Value, depth: Value, color: Value, clarity: Value, waves: Value
) -> WaterLook:
    """Return how water looks at a point that is `depth` metres above its bed.

    `clarity` is the metres of water that hide most of the bed. `waves` runs from 0 to 1.
    """

    def rise(beside: Value, here: Value) -> Value:
        """Return how much higher the ripples are at the place `beside` than where the picture is `here`."""
        return m.apply("dot", m.flat("land", beside) - here, (0.0, 0.35, 2.0))

    slope = (0.0, 0.0, 0.0)
    patterns = []
    for tiling, height in RIPPLES:
        place = position * (1 / tiling, 2 / tiling, 0.0)  # twice as dense along y, and so twice as steep
        here = m.flat("land", place)
        x, y = (rise(place + step, here) for step in ((SLOPE_STEP, 0.0, 0.0), (0.0, SLOPE_STEP, 0.0)))
        slope = m.vector(x, y * 2, 0.0) * (height / SLOPE_STEP) + slope
        patterns.append(m.parts(here))
    normal = m.apply("normalize", slope * waves * -1.6 + (0.0, 0.0, 1.0))

    # A grazing view passes through more water on its way to the bed.
    facing = m.apply("abs", m.apply("dot", normal, to_eye))
    grazing = 1 - m.apply("min", facing, 1.0)
    depth = m.apply("max", depth, 0.0)
    transparency = m.apply("exp", depth * (grazing * 0.6 + 1) * -1.6 / clarity)

    # Foam lies in bands along the shore, and reaches deeper water as the waves grow.
    fine_patterns, wide_patterns = patterns
    _, froth, _ = fine_patterns
    _, _, swell = wide_patterns
    surf = m.apply("sin", depth * 7 + swell * 11) * 0.17 + froth * 0.9 + swell * 0.4
    breaking = m.ramp(0.0, 0.18, surf - 0.42 - depth * 0.1 / (waves * waves + 0.01) * 1.4)
    foam = breaking * m.ramp(0.0, 0.6, waves) * 0.85

    body = m.mix(color * SHALLOWS, color, m.ramp(0.0, 2.2, depth / clarity))
    shore_fade = m.ramp(0.0, 0.08, depth)
    grazing_squared = grazing * grazing
    foamy_body = m.mix(body, FOAM_COLOUR, foam)
    opacity = m.apply("max", 1 - transparency, foam) * shore_fade
    fresnel = grazing_squared * grazing_squared * grazing * (0.95 - waves * 0.55) + 0.02  # after Schlick
    return WaterLook(foamy_body, opacity, normal, fresnel * (1 - foam) * shore_fade)
