"""What all shapes share.

A shape looks no further than `Sight.limit` past its blend, and there it must see the true ground for another
blend's width. So whatever else is near, every chunk gets the same value for a sample.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..basics.limits import TRUNCATION
from ..generators.relief import ramp

COAT = 0.6  # m from a shape's surface within which ground takes all of its material


class Sight(NamedTuple):
    limit: float = TRUNCATION  # m up to which distances count
    grain: float = 0.0  # m: the least half-width that a road or a river shows with, from afar

    @property
    def margin(self) -> float:
        return self.limit + self.grain


@dataclass(frozen=True, eq=False)
class Shape:
    """Immutable, and in the terrain's metres."""

    boxes: np.ndarray  # (n, 2, 3) round all that it changes, with its blend
    adds: bool  # whether it can make rock
    blend: float
    material: int | None

    is_upright = False  # it also changes what is above and below its boxes, as far as the ground

    def apply(self, points: np.ndarray, values: np.ndarray, heights: np.ndarray, sight: Sight) -> np.ndarray:
        """New densities for (n, 3) points, over which the generated ground has these heights."""
        reach, side = sight.limit + self.blend, 1 if self.adds else -1
        rows = np.flatnonzero(side * values < reach + self.blend)
        values[rows] = side * united(side * values[rows], self.inside(points[rows], reach), self.blend, reach)
        return values

    def inside(self, points: np.ndarray, reach: float) -> np.ndarray:
        """How far within it points are, cut off at `reach`."""
        raise NotImplementedError

    def coat(self, points: np.ndarray, grain: float) -> np.ndarray:
        """How much of its material points of the surface get."""
        near = COAT + grain / 2
        far = near + min(0.5 + self.blend / 2, TRUNCATION - COAT + self.blend)
        return ramp(far, near, abs(self.inside(points, far)).astype(np.float32))

    def clears(self, points: np.ndarray) -> np.ndarray:
        """Where nothing may grow."""
        return np.zeros(len(points), bool)


def united(values: np.ndarray, other: np.ndarray, blend: np.ndarray | float, reach: float) -> np.ndarray:
    """The larger, with the crease filled in. Where the other is `reach` away, it counts for nothing."""
    other = np.minimum(other, reach)
    overlap = np.maximum(blend - abs(values - other), 0)
    return np.where(other > -reach, np.maximum(values, other) + overlap**2 / (4 * blend + 1e-9), values)
