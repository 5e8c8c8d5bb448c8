"""What grows where, and how it thins with distance. Loads no numba."""

import math
from typing import NamedTuple

# Plants stand on this many jittered grids, called tiers. Tier 0 is the densest. Each further one has cells
# twice as wide as the last, and is seen twice as far.
TIERS = 3
SPACINGS = (0.25, 500.0)  # m, the least and the greatest spacing of a species
DISTANCES = (5.0, 10_000.0)  # m, the least and the greatest distance of a species
# The kinds of place that a species may keep to, with their names and descriptions for the user.
HABITATS = {
    "ANYWHERE": ("Anywhere", "Wherever its other settings allow"),
    "SHORE": ("Shores", "In beds, in the shallows and on the wet banks of lakes and slow rivers"),
    "TALUS": ("Talus", "On talus and on the rubble in caves. The largest lie at the foot"),
    "CAVE_MOUTH": ("Cave Mouths", "In the mouths and the shafts of caves, as far as daylight reaches"),
    "DRIP_FLOOR": ("Floors by Dripstone", "On the floors of caves, round their dripstone"),
    "DRIP_ROOF": ("Roofs by Dripstone", "Hanging from the roofs of caves, round their dripstone"),
}


class Species(NamedTuple):
    """The settings that say where one kind of plant or rock stands, and how."""

    seed: int = 0
    spacing: float = 8.0  # m between plants, where it grows best
    distance: float = 1000.0  # m from the eye at which it starts to thin
    materials: frozenset[str] = frozenset({"grass", "soil"})  # that it grows on
    max_slope: float = math.radians(40)
    min_sky: float = 0.6  # the least sky light that it needs
    woods: float = 0.0  # from -1, only in clearings, to 1, only in woods
    min_scale: float = 0.7
    max_scale: float = 1.3
    lean: float = 0.0  # from 0, upright, to 1, along the ground's normal
    underwater: bool = False
    habitat: str = "ANYWHERE"  # a key of `HABITATS`

    @property
    def is_land_plant(self) -> bool:
        """Whether it keeps out of all water."""
        return not (self.underwater or self.habitat == "SHORE")

    @property
    def is_rare(self) -> bool:
        """Whether it keeps to talus or to caves, which the ground's marks show."""
        return self.habitat not in ("ANYWHERE", "SHORE")

    def cell_size(self, tier: int) -> float:
        """Return the metres between the plants of one tier. All tiers together have the species' spacing."""
        # A tier holds three quarters of the plants that the denser ones leave, and the last holds the rest.
        share = 1.0 if tier == TIERS - 1 else 0.75
        return self.spacing * 2**tier / math.sqrt(share)

    def distance_share_for(self, count: float) -> float:
        """Return the share of its distance, at most 1, that shows about `count` plants on the best ground."""
        # Each tier shows about 0.6 * pi * (distance / spacing) ** 2 plants round an eye.
        return min(self.spacing / self.distance * math.sqrt(count / (0.6 * math.pi * TIERS)), 1.0)
