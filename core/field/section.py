"""A box cut out of the viewport's terrain, to show what is underground."""

from typing import NamedTuple

import numpy as np

from ..basics.limits import MAX_STROKE_HEIGHT

Vector = tuple[float, float, float]


class Section(NamedTuple):
    """The section box, which may be turned in any way. Lengths are in the terrain's metres."""

    centre: Vector
    axes: tuple[Vector, Vector, Vector]  # unit vectors
    half_size: Vector

    @property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The low and high corner of the axis-aligned box round it."""
        reach = np.array(self.half_size) @ np.abs(self.axes)
        return self.centre - reach, self.centre + reach

    def height_span(self, xs: np.ndarray, ys: np.ndarray, limit: float) -> tuple[float, float] | None:
        """Return the heights at which it is within `limit` of a horizontal grid, or None if it never is."""
        low, high = self.bounds
        west, south, bottom = low - limit
        east, north, top = high + limit
        if xs[-1] < west or xs[0] > east or ys[-1] < south or ys[0] > north:
            return None
        return max(bottom, -MAX_STROKE_HEIGHT), min(top, MAX_STROKE_HEIGHT)

    def signed_distance(self, x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
        """Return the distance from the box, negative inside it, for coordinates that broadcast together."""
        x, y, z = x - self.centre[0], y - self.centre[1], z - self.centre[2]
        # How far each point lies past the faces, along each of the box's own axes.
        a, b, c = (
            abs((x * i + y * j).astype(np.float32) + (z * k).astype(np.float32)) - np.float32(half)
            for (i, j, k), half in zip(self.axes, self.half_size, strict=True)
        )
        outside = np.sqrt(np.maximum(a, 0) ** 2 + np.maximum(b, 0) ** 2 + np.maximum(c, 0) ** 2)
        inside = np.minimum(np.maximum(np.maximum(a, b), c), 0)
        return outside + inside
