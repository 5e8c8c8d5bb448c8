"""The sky as a camera sees it: a gradient, the sun's glow and clouds."""

from typing import NamedTuple

from .maths import Maths, Value, group


class SkyLook(NamedTuple):
    """The sky in one direction."""

    color: Value


@group("Karst Sky")
def sky(
    m: Maths, heading: Value, to_sun: Value, zenith: Value, horizon: Value, sunlight: Value, clouds: Value
) -> SkyLook:
    """Return the sky's colour along the unit vector `heading`. `clouds` runs from 0 to 1."""
    _, _, heading_z = m.parts(heading)
    up = m.apply("max", heading_z, 0.0)
    squared = (1 - up) * (1 - up)
    near_horizon = squared * squared
    glow = m.apply("exp", (m.apply("dot", heading, to_sun) - 1) * 24)
    clear_sky = m.mix(zenith, horizon, near_horizon) + sunlight * (glow * (1 - near_horizon) * 0.25)

    def thickness_at(place: Value) -> Value:
        """Return how thick the cloud is. There is none below 0."""
        billows = m.apply("dot", m.flat("land", place * 3.3), (0.0, 0.1, 0.2))
        return m.apply("dot", m.flat("land", place), (0.0, 0.16, 0.84)) + billows + clouds * 0.6 - 1.02

    # The clouds are a layer overhead. One is lit where it thins towards the zenith and the sun.
    place = heading / (up + 0.16) * (0.1, 0.06, 0.0)
    thickness = thickness_at(place)
    sunward_thickness = thickness_at(place * 0.975 + to_sun * 0.004)
    lit = m.ramp(-0.16, 0.09, thickness * 0.55 - sunward_thickness)
    shaded_cloud = horizon * 0.75 + zenith * 0.1
    sunlit_cloud = horizon * 0.55 + sunlight * 0.47
    cloud = m.mix(shaded_cloud, sunlit_cloud, lit)
    cover = m.ramp(0.0, 0.17, thickness) * m.ramp(0.01, 0.2, up) * m.ramp(0.0, 0.05, clouds)
    return SkyLook(m.mix(clear_sky, cloud, cover * 0.95))
