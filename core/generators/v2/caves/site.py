"""The land over one cave system, on a coarse grid."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...relief import Relief
from .pieces import REACH

SPACING = 8.0  # m between the grid's points
ROOF = 4.0  # m of rock that is left over a cave
CRAG_SHARE = 0.6  # of the most that crags move the ground, which they seldom pass
DIP_SHARE, BLOCK_DIP = 0.6, 4.0  # of the same, and m, by which the foot of a cliff usually lies lower
WET = -0.2  # the sediment mark under which ground is a bank or a bed
HOME = 40.0  # m round the origin in which nothing opens
HOME_ROOF = 12.0  # m more of rock there, since that is where the user builds and digs


@dataclass(frozen=True)
class Site:
    """A square of land. Its arrays are indexed [y, x], and a place is the complex number x + iy."""

    middle: complex
    half_side: float  # m
    heights: np.ndarray
    dips: np.ndarray  # how far crags and missing blocks may leave the ground under those
    ceilings: np.ndarray  # the highest that a roof may be
    bottoms: np.ndarray  # the lowest that a floor may be
    may_open: np.ndarray  # whether a mouth or a shaft may be here

    @classmethod
    def read(
        cls,
        relief_at: Callable[[np.ndarray, np.ndarray], Relief],
        square: tuple[complex, float],
        crag_height: float,
        depths: tuple[float, float],
    ) -> "Site":
        """Read the land in a square, which is its middle and half its side.

        `depths` are how far under the land's bulk a floor may be, and the height that it must stay over.
        """
        (middle, half_side), (depth, lowest) = square, depths
        steps = int(half_side / SPACING)
        axis = np.arange(-steps, steps + 1) * SPACING
        x, y = np.meshgrid(middle.real + axis, middle.imag + axis)
        relief = Relief(*(values.reshape(x.shape) for values in relief_at(x.ravel(), y.ravel())))
        heights = relief.height.astype(np.float64)
        ceilings = _least_nearby(heights - CRAG_SHARE * crag_height * relief.cliff) - ROOF
        dips = -_least_nearby(-relief.cliff.astype(np.float64)) * (DIP_SHARE * crag_height + BLOCK_DIP)
        ceilings -= HOME_ROOF * (x * x + y * y < HOME * HOME)
        bottoms = np.maximum(relief.bulk - depth, lowest).astype(np.float64)
        may_open = (_least_nearby(relief.sediment) > WET) & (x * x + y * y > HOME * HOME)
        return cls(middle, steps * SPACING, heights, dips, ceilings, bottoms, may_open)

    def holds(self, place: complex, half_width: float) -> bool:
        """Return whether all that a piece of some width changes at a place lies in the square."""
        offset = place - self.middle
        return max(abs(offset.real), abs(offset.imag)) + half_width + REACH < self.half_side

    def index(self, place: complex) -> tuple[int, int]:
        """Return the row and the column that are nearest to a place in the square."""
        offset = place - self.middle
        return round((offset.imag + self.half_side) / SPACING), round(
            (offset.real + self.half_side) / SPACING
        )

    def place(self, row: int, column: int) -> complex:
        """Return where one of the grid's points lies."""
        return self.middle + complex(column * SPACING - self.half_side, row * SPACING - self.half_side)

    def ceiling(self, place: complex) -> float:
        """Return the highest that a roof may be at a place."""
        return self.ceilings.item(self.index(place))


def _least_nearby(values: np.ndarray) -> np.ndarray:
    """Return the least of each of a grid's values and the eight round it."""
    padded = np.pad(values, 1, mode="edge")
    in_rows = np.minimum(np.minimum(padded[:, :-2], padded[:, 2:]), padded[:, 1:-1])
    return np.minimum(np.minimum(in_rows[:-2], in_rows[2:]), in_rows[1:-1])
