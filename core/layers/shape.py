"""What all shapes share.

A shape acts no further than `Sampling.limit` past its blend. There it needs the true ground for another
blend's width. So whatever else is near, every chunk gets the same value for a sample.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from ..basics.limits import TRUNCATION
from ..generators import weathering
from ..generators.relief import ramp
from ..shading.geology import Geology

PAINT_DEPTH = 0.6  # m from a shape's surface within which ground takes all of its material


class Sampling(NamedTuple):
    """How far and how finely shapes are sampled."""

    limit: float = TRUNCATION  # m up to which distances count
    least_half_width: float = 0.0  # m: the least half-width that a road or a river shows with, from afar
    geology: Geology | None = None  # by which shapes weather

    @property
    def margin(self) -> float:
        """The distance outside its boxes at which a shape can still change a sample, in metres."""
        return self.limit + self.least_half_width


@dataclass(frozen=True, eq=False)
class Shape:
    """A solid that is added to the ground or cut out of it. It is immutable, and in the terrain's metres."""

    boxes: np.ndarray  # (n, 2, 3) round all that it changes, with its blend
    adds: bool  # whether it can make rock
    blend: float  # m over which its join with the ground is rounded
    material: int | None  # an index into `MATERIALS`, or None to leave the natural one
    natural: float = field(default=0.0, kw_only=True)  # from 0 for the exact shape, to 1 for weathered rock

    is_upright = False  # whether it also changes what is above and below its boxes, as far as the ground

    def apply(
        self, points: np.ndarray, values: np.ndarray, heights: np.ndarray, sampling: Sampling
    ) -> np.ndarray:
        """Return the densities at (n, 3) points once the shape is in place. It may overwrite `values`.

        `heights` are those of the generated ground over the points.
        """
        reach = sampling.limit + self.blend
        sign = 1 if self.adds else -1  # to cut rock is to add air
        rows = np.flatnonzero(sign * values < reach + self.blend)
        inside = self._weathered_inside(points[rows], reach, sampling.geology)
        values[rows] = sign * smooth_union(sign * values[rows], inside, self.blend, reach)
        return values

    def weathered(self, natural: float) -> Self:
        """Return the same exact shape with some weathering."""
        return replace(
            self, natural=natural, boxes=self.boxes + np.array([[-1], [1]]) * weathering.REACH * natural
        )

    def _weathered_inside(self, points: np.ndarray, reach: float, geology: Geology | None) -> np.ndarray:
        """Return `inside` for the shape as it has weathered."""
        if not (self.natural and geology):
            return self.inside(points, reach)
        sign = 1 if self.adds else -1
        wide_reach = reach + weathering.REACH * self.natural + 1e-3  # so that rounding leaves it past `reach`
        exact = sign * self.inside(points, wide_reach)

        def samples_at(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            probes = points[rows, None] + weathering.PROBE * np.eye(3)
            beside = sign * self.inside(probes.reshape(-1, 3), wide_reach).reshape(-1, 3)
            return points[rows], beside - exact[rows, None]

        return sign * weathering.weather(geology, self.natural, exact, samples_at).clip(-reach, reach)

    def jointed_share(self, points: np.ndarray) -> np.ndarray:
        """Return how far (n, 3) points of the surface lie on the shape's weathered rock."""
        near = weathering.REACH * self.natural + self.blend / 4 + 0.5
        distances = abs(self.inside(points, near + 1)).astype(np.float32)
        return ramp(near + 0.5, near, distances) * weathering.jointed_share(self.natural)

    def inside(self, points: np.ndarray, reach: float) -> np.ndarray:
        """Return how far inside the shape each (n, 3) point is: negative outside, and cut off at `reach`."""
        raise NotImplementedError

    def paint_share(self, points: np.ndarray, least_half_width: float) -> np.ndarray:
        """Return the share of the shape's material at (n, 3) points of the surface.

        `least_half_width` is as in `Sampling`.
        """
        near = PAINT_DEPTH + least_half_width / 2 + weathering.REACH * self.natural
        far = near + min(0.5 + self.blend / 2, TRUNCATION - PAINT_DEPTH + self.blend)
        return ramp(far, near, abs(self.inside(points, far)).astype(np.float32))

    @property
    def is_river(self) -> bool:
        """Whether it holds water."""
        return False

    def clears_plants(self, points: np.ndarray) -> np.ndarray:
        """Return whether the shape keeps plants from growing at each (n, 3) point."""
        return np.zeros(len(points), bool)


def smooth_union(
    values: np.ndarray, other: np.ndarray, blend: np.ndarray | float, reach: float
) -> np.ndarray:
    """Return the larger of two densities, with the crease filled in over the width `blend`.

    Where the other solid is `reach` or more away, it counts for nothing.
    """
    other = np.minimum(other, reach)
    overlap = np.maximum(blend - abs(values - other), 0)
    fillet = overlap**2 / (4 * blend + 1e-9)  # the tiny term allows a blend of 0
    return np.where(other > -reach, np.maximum(values, other) + fillet, values)
