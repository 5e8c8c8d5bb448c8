"""The line along which a brush's shape meets the ground, for the cursor."""

import numpy as np

from ..field.field import Field
from .shapes import BrushShape

POINTS, LATITUDES = 64, 13


def outline(field: Field, shape: BrushShape, centre: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """A closed loop of points: on each meridian of the shape, the ground nearest to its equator."""
    east = np.array([shape.cosine, shape.sine, 0.0]) if abs(normal[2]) > 0.5 else np.array([0.0, 0.0, 1.0])
    east -= (east @ normal) * normal
    east /= np.linalg.norm(east)
    longitudes, latitudes = np.arange(POINTS) * (2 * np.pi / POINTS), np.linspace(-1.45, 1.45, LATITUDES)
    equator = np.outer(np.cos(longitudes), east) + np.outer(np.sin(longitudes), np.cross(normal, east))

    def points_at(latitude: np.ndarray) -> np.ndarray:
        return centre + shape.boundary(
            equator[:, None] * np.cos(latitude)[..., None] + np.sin(latitude)[..., None] * normal
        )

    low, step = np.zeros(POINTS), latitudes[None]
    found = np.ones(POINTS, bool)
    for _ in range(2):  # the whole meridian, and then the stretch that the ground crosses
        angles = low[:, None] + step
        values = field.density(points_at(angles).reshape(-1, 3)).reshape(POINTS, -1)
        crossed = (values[:, :-1] > 0) != (values[:, 1:] > 0)
        rows, at = (
            np.arange(POINTS),
            np.where(crossed, abs(angles[:, :-1] + angles[:, 1:]), np.inf).argmin(axis=1),
        )
        found &= crossed.any(axis=1)
        low, width = angles[rows, at], step[0, 1] - step[0, 0]
        share = values[rows, at] / np.where(found, values[rows, at] - values[rows, at + 1], 1)
        step = np.linspace(0, width, 4)[None]
    return points_at(np.where(found, low + width * share, 0)[:, None])[:, 0]
