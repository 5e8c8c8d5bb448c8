"""How water looks: clear over the shallows, its own colour over the deep, and foam at the shore."""

from typing import NamedTuple

from .maths import Maths, Value, group
from .patterns import SIZE

RIPPLES = ((13.5, 0.0022), (72.0, 0.0026))  # the tiling of each, in metres, and its height as a share of that
SHALLOWS = (2.4, 2.8, 2.2)  # tints the colour where the bed still throws light back


class WaterLook(NamedTuple):
    color: Value
    opacity: Value  # of that colour, over the bed
    normal: Value
    reflection: Value


@group("Karst Water")
def water(
    m: Maths, position: Value, to_eye: Value, depth: Value, color: Value, clarity: Value, waves: Value
) -> WaterLook:
    """`clarity` is the metres of water that hide most of the bed. `waves` runs from 0 to 1."""
    slope, seen = (0.0, 0.0, 0.0), []
    for tiling, height in RIPPLES:
        place, step = position * (1 / tiling, 2 / tiling, 0.0), 2 / SIZE
        here = m.flat("land", place)
        x, y = (
            m.apply("dot", m.flat("land", place + at) - here, (0.0, 0.35, 2.0))
            for at in ((step, 0.0, 0.0), (0.0, step, 0.0))
        )
        slope = m.vector(x, y * 2, 0.0) * (height / step) + slope
        seen.append(m.parts(here))
    normal = m.apply("normalize", slope * waves * -1.6 + (0.0, 0.0, 1.0))
    facing = m.apply("abs", m.apply("dot", normal, to_eye))
    grazing = 1 - m.apply("min", facing, 1.0)
    depth = m.apply("max", depth, 0.0)
    clear = m.apply("exp", depth * (grazing * 0.6 + 1) * -1.6 / clarity)

    (_, froth, _), (_, _, swell) = seen
    surf = m.apply("sin", depth * 7 + swell * 11) * 0.17 + froth * 0.9 + swell * 0.4
    foam = (
        m.ramp(0.0, 0.18, surf - 0.42 - depth * 0.1 / (waves * waves + 0.01) * 1.4)
        * m.ramp(0.0, 0.6, waves)
        * 0.85
    )
    body = m.mix(color * SHALLOWS, color, m.ramp(0.0, 2.2, depth / clarity))
    shore, squared = m.ramp(0.0, 0.08, depth), grazing * grazing
    return WaterLook(
        m.mix(body, (0.7, 0.72, 0.72), foam),
        m.apply("max", 1 - clear, foam) * shore,
        normal,
        (squared * squared * grazing * (0.95 - waves * 0.55) + 0.02) * (1 - foam) * shore,
    )
