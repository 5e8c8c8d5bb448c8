"""The sky as a camera sees it: a gradient, the sun's glow and clouds."""

from typing import NamedTuple

from .maths import Maths, Value, group


class SkyLook(NamedTuple):
    color: Value


@group("Karst Sky")
def sky(
    m: Maths, heading: Value, to_sun: Value, zenith: Value, horizon: Value, sunlight: Value, clouds: Value
) -> SkyLook:
    up = m.apply("max", m.parts(heading)[2], 0.0)
    low = (1 - up) * (1 - up)
    low = low * low
    glow = m.apply("exp", (m.apply("dot", heading, to_sun) - 1) * 24)
    clear = m.mix(zenith, horizon, low) + sunlight * (glow * (1 - low) * 0.25)

    def thickness(place: Value) -> Value:
        billows = m.apply("dot", m.flat("land", place * 3.3), (0.0, 0.1, 0.2))
        return m.apply("dot", m.flat("land", place), (0.0, 0.16, 0.84)) + billows + clouds * 0.6 - 1.02

    place = heading / (up + 0.16) * (0.1, 0.06, 0.0)
    here, nearer = thickness(place), thickness(place * 0.975 + to_sun * 0.004)
    lit = m.ramp(-0.16, 0.09, here * 0.55 - nearer)
    cloud = m.mix(horizon * 0.75 + zenith * 0.1, horizon * 0.55 + sunlight * 0.47, lit)
    cover = m.ramp(0.0, 0.17, here) * m.ramp(0.01, 0.2, up) * m.ramp(0.0, 0.05, clouds)
    return SkyLook(m.mix(clear, cloud, cover * 0.95))
