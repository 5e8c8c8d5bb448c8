"""A box cut out of the viewport's terrain, to show what is underground."""

from typing import NamedTuple

import numpy as np

from ..basics.limits import MAX_STROKE_HEIGHT

Vector = tuple[float, float, float]


class Section(NamedTuple):
    centre: Vector
    axes: tuple[Vector, Vector, Vector]  # unit vectors
    half_size: Vector

    @property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        reach = np.array(self.half_size) @ np.abs(self.axes)
        return self.centre - reach, self.centre + reach

    def span(self, xs: np.ndarray, ys: np.ndarray, limit: float) -> tuple[float, float] | None:
        """The heights at which it is within `limit` of a level grid."""
        low, high = self.bounds[0] - limit, self.bounds[1] + limit
        if xs[-1] < low[0] or xs[0] > high[0] or ys[-1] < low[1] or ys[0] > high[1]:
            return None
        return max(low[2], -MAX_STROKE_HEIGHT), min(high[2], MAX_STROKE_HEIGHT)

    def outside(self, x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
        """The signed distance from the box, for coordinates that broadcast together."""
        x, y, z = x - self.centre[0], y - self.centre[1], z - self.centre[2]
        a, b, c = (
            abs((x * i + y * j).astype(np.float32) + (z * k).astype(np.float32)) - np.float32(half)
            for (i, j, k), half in zip(self.axes, self.half_size, strict=True)
        )
        beyond = np.sqrt(np.maximum(a, 0) ** 2 + np.maximum(b, 0) ** 2 + np.maximum(c, 0) ** 2)
        return beyond + np.minimum(np.maximum(np.maximum(a, b), c), 0)
