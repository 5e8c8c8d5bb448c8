"""What grows where, and how it thins with distance. Loads no numba."""

import math
from typing import NamedTuple

# Plants stand on this many jittered grids. Each is twice as wide as the last, and is seen twice as far.
TIERS = 3
SPACINGS, DISTANCES = (0.25, 500.0), (5.0, 10_000.0)  # m


class Species(NamedTuple):
    seed: int = 0
    spacing: float = 8.0  # m, where it grows best
    distance: float = 1000.0  # m from the eye at which it starts to thin
    materials: frozenset[str] = frozenset({"grass", "soil"})
    max_slope: float = math.radians(40)
    min_sky: float = 0.6
    woods: float = 0.0  # from -1, only in clearings, to 1, only in woods
    min_scale: float = 0.7
    max_scale: float = 1.3
    lean: float = 0.0  # from 0, upright, to 1, along the ground's normal
    underwater: bool = False

    def cell(self, tier: int) -> float:
        """Metres between the plants of a grid. All grids together have the species' spacing."""
        return self.spacing * 2**tier / math.sqrt(1.0 if tier == TIERS - 1 else 0.75)

    def share_for(self, count: float) -> float:
        """The share of its distance at which about `count` stand round an eye, on the best of ground."""
        return min(self.spacing / self.distance * math.sqrt(count / (0.6 * math.pi * TIERS)), 1.0)
