"""The haze between the eye and the ground."""

from typing import NamedTuple

from .constants import FOG, HAZE
from .maths import Maths, Value


class AirLook(NamedTuple):
    """What the air does to the ground behind it."""

    clearness: Value  # the share of the ground's own colour that reaches the eye


def air(m: Maths, distance: Value, sky: Value) -> AirLook:
    """Return how clear the air is. `distance` is horizontal, and a share of the view distance.

    The haze thickens only under the sky, so caves stay dark. The fog before the horizon hides all.
    """
    through_fog = 1 - m.ramp(*FOG, distance)
    through_haze = m.apply("exp", distance * sky * -HAZE)
    return AirLook(through_fog * through_haze)
