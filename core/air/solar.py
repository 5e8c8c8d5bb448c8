"""Where the sun stands at an hour of local solar time, at which it is highest at 12."""

import math
from typing import NamedTuple

import numpy as np

from ..shading.daylight import Vector

TROPIC = math.radians(23.44)  # the furthest that the sun gets from the celestial equator
YEAR = 365  # days
SOLSTICE = 355  # the day on which it is furthest south
HOUR = math.pi / 12  # the angle by which it moves in an hour


class Site(NamedTuple):
    """A place on Earth, on one day. Angles are in radians."""

    latitude: float = math.radians(45)
    day_of_year: float = 285.0
    north: float = 0.0  # anticlockwise from +Y

    @property
    def declination(self) -> float:
        """How far north of the celestial equator the sun is."""
        return -TROPIC * math.cos(2 * math.pi * (self.day_of_year - SOLSTICE) / YEAR)

    def axes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the directions of the celestial pole, and of the equator's highest and western points."""
        north = np.array([-math.sin(self.north), math.cos(self.north), 0])
        up = np.array([0, 0, 1])
        sine, cosine = math.sin(self.latitude), math.cos(self.latitude)
        return cosine * north + sine * up, cosine * up - sine * north, np.cross(up, north)


def towards_sun(site: Site, hour: float) -> Vector:
    """Return the unit vector towards the sun."""
    pole, noon, west = site.axes()
    angle = (hour - 12) * HOUR
    on_equator = math.cos(angle) * noon + math.sin(angle) * west
    x, y, z = (math.sin(site.declination) * pole + math.cos(site.declination) * on_equator).tolist()
    return x, y, z


def hour_of(site: Site, direction: Vector) -> float:
    """Return the hour, from 0 to 24, at which the sun comes nearest to a direction."""
    _, noon, west = site.axes()
    return 12 + math.atan2(west @ direction, noon @ direction) / HOUR


def hours_from_noon(site: Site, elevation: float) -> float:
    """Return how long before and after noon the sun has an elevation, or comes nearest to it."""
    middle = math.sin(site.latitude) * math.sin(site.declination)
    swing = math.cos(site.latitude) * math.cos(site.declination)
    cosine = (math.sin(elevation) - middle) / max(swing, 1e-9)
    return math.acos(min(max(cosine, -1), 1)) / HOUR


def elevation_of(direction: Vector) -> float:
    """Return a direction's angle over the horizon, in radians."""
    x, y, z = direction
    return math.atan2(z, math.hypot(x, y))
