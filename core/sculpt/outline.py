"""The line along which a brush's shape meets the ground, for the cursor."""

import numpy as np

from ..field.field import Field
from .shapes import BrushShape

POINTS = 64  # of the loop, one on each meridian
LATITUDES = 13  # at which each meridian is sampled first
HIGHEST_LATITUDE = 1.45  # radians: a little short of the poles
REFINING_LATITUDES = 4  # across the stretch of a meridian in which the ground was found


def outline(field: Field, shape: BrushShape, centre: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """Return a closed loop of points where the brush's shape meets the ground.

    The shape's poles lie along `normal`. Each meridian gives the point of ground nearest to the equator,
    or its point on the equator if it meets none.
    """
    equator = _equator(shape, normal)

    def points_at(latitudes: np.ndarray) -> np.ndarray:
        """Return the points of the shape's surface at latitudes that are indexed [meridian, sample]."""
        directions = equator[:, None] * np.cos(latitudes)[..., None] + np.sin(latitudes)[..., None] * normal
        return centre + shape.boundary(directions)

    meridians = np.arange(POINTS)
    starts = np.zeros(POINTS)
    offsets = np.linspace(-HIGHEST_LATITUDE, HIGHEST_LATITUDE, LATITUDES)
    found = np.ones(POINTS, bool)
    for _ in range(2):  # the whole meridian, and then the stretch that the ground crosses
        latitudes = starts[:, None] + offsets
        densities = field.density(points_at(latitudes).reshape(-1, 3)).reshape(POINTS, -1)
        crossed = (densities[:, :-1] > 0) != (densities[:, 1:] > 0)
        found &= crossed.any(axis=1)
        from_equator = abs(latitudes[:, :-1] + latitudes[:, 1:])
        nearest = np.where(crossed, from_equator, np.inf).argmin(axis=1)
        starts = latitudes[meridians, nearest]
        width = offsets[1] - offsets[0]
        offsets = np.linspace(0, width, REFINING_LATITUDES)
    at_start, at_end = densities[meridians, nearest], densities[meridians, nearest + 1]
    share = at_start / np.where(found, at_start - at_end, 1)
    crossings = np.where(found, starts + width * share, 0)
    return points_at(crossings[:, None])[:, 0]


def _equator(shape: BrushShape, normal: np.ndarray) -> np.ndarray:
    """Return unit directions round `normal`. They start along the shape's own x, or upwards on a wall."""
    is_level = abs(normal[2]) > 0.5
    east = np.array([shape.cosine, shape.sine, 0.0]) if is_level else np.array([0.0, 0.0, 1.0])
    east -= (east @ normal) * normal
    east /= np.linalg.norm(east)
    longitudes = np.arange(POINTS) * (2 * np.pi / POINTS)
    return np.outer(np.cos(longitudes), east) + np.outer(np.sin(longitudes), np.cross(normal, east))
