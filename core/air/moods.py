"""Ready-made combinations of an hour and the weather."""

import math
from typing import NamedTuple

from . import solar


class Mood(NamedTuple):
    """A time of day and its weather. The time goes by the sun's height, so it suits any place and season."""

    description: str
    sun_elevation: float  # degrees
    is_morning: bool
    haze: float
    clouds: float
    fog: float = 0.0

    def hour(self, site: solar.Site) -> float:
        """Return its time of day."""
        from_noon = solar.hours_from_noon(site, math.radians(self.sun_elevation))
        return 12 - from_noon if self.is_morning else 12 + from_noon


MOODS = {
    "clear_noon": Mood("A high sun, clear air and a few clouds", 90, False, haze=0.15, clouds=0.15),
    "golden_hour": Mood("A low evening sun in warm haze", 9, False, haze=0.34, clouds=0.25),
    "misty_morning": Mood("An early sun, over fog in the valleys", 13, True, haze=0.33, clouds=0.1, fog=0.55),
    "overcast": Mood("Soft light under closed cloud", 30, False, haze=0.45, clouds=1.0),
    "dusk": Mood("The glow after sunset", -2, False, haze=0.3, clouds=0.35),
    "night": Mood("A full moon and stars", -25, False, haze=0.25, clouds=0.2),
}
