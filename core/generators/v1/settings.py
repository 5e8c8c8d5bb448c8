"""Generator 1's settings: their defaults, their ranges, and the presets' values. Loads no numba."""

from typing import NamedTuple


class Landform(NamedTuple):
    """The settings that shape generator 1's ground. Lengths are in metres.

    The defaults are level ground, and any of the landforms may be mixed.
    """

    seed: int = 0
    mountain_height: float = 0.0
    mountain_size: float = 2200.0
    hill_height: float = 0.0
    hill_size: float = 260.0
    canyon_depth: float = 0.0
    canyon_spacing: float = 1900.0
    arch_height: float = 0.0
    tower_height: float = 0.0
    tower_spacing: float = 230.0
    sinkhole_depth: float = 0.0
    dune_height: float = 0.0
    cliff_height: float = 0.0
    island_size: float = 0.0
    island_altitude: float = 230.0
    overhang: float = 0.0  # about how far crags push steep ground in and out
    cave_radius: float = 0.0
    cave_spacing: float = 75.0
    cave_depth: float = 70.0
    chamber_radius: float = 10.0
    dripstone: float = 3.5  # the length of the longest stalactites, apart from pillars

    def with_stable_slopes(self) -> "Landform":
        """Return these settings with all that is too steep to stand made wider.

        Chambers also become at least as wide as tunnels.
        """
        return self._replace(
            mountain_size=max(self.mountain_size, 1.8 * self.mountain_height),
            hill_size=max(self.hill_size, 5 * self.hill_height),
            canyon_spacing=max(self.canyon_spacing, 5 * self.canyon_depth),
            tower_spacing=max(self.tower_spacing, 1.2 * self.tower_height),
            chamber_radius=max(self.chamber_radius, self.cave_radius),
        )

    @property
    def rise(self) -> float:
        """About how far the ground rises from its lowest to its highest."""
        cliffs = self.canyon_depth + self.tower_height + self.cliff_height + self.sinkhole_depth
        return self.mountain_height + 2 * (self.hill_height + self.dune_height) + cliffs + self.arch_height


# The landform of each preset, by the preset's name.
LANDFORMS = {
    "alpine": Landform(mountain_height=700.0, hill_height=12.0, overhang=4.5, cave_radius=4.5),
    "hills": Landform(hill_height=125.0, hill_size=1000.0),
    "canyon": Landform(canyon_depth=190.0, arch_height=42.0, hill_height=3.0, overhang=4.0),
    "karst": Landform(
        hill_height=9.0,
        hill_size=600.0,
        tower_height=170.0,
        sinkhole_depth=28.0,
        overhang=5.0,
        cave_radius=6.0,
        cave_spacing=130.0,
        cave_depth=90.0,
        chamber_radius=24.0,
        dripstone=9.0,
    ),
    "dunes": Landform(dune_height=42.0, hill_height=14.0, hill_size=1200.0),
    "coast": Landform(
        hill_height=16.0,
        hill_size=420.0,
        cliff_height=60.0,
        cave_spacing=150.0,
        overhang=4.0,
        cave_radius=5.5,
        cave_depth=50.0,
    ),
    "floating": Landform(hill_height=38.0, hill_size=650.0, island_size=210.0, overhang=5.0),
    "flat": Landform(),
}

# The lowest and the highest value of each setting.
RANGES = {
    "seed": (0, 2**31 - 1),
    "mountain_height": (0.0, 1500.0),
    "mountain_size": (400.0, 8000.0),
    "hill_height": (0.0, 200.0),
    "hill_size": (100.0, 3000.0),
    "canyon_depth": (0.0, 500.0),
    "canyon_spacing": (500.0, 6000.0),
    "arch_height": (0.0, 70.0),
    "tower_height": (0.0, 350.0),
    "tower_spacing": (100.0, 1000.0),
    "sinkhole_depth": (0.0, 60.0),
    "dune_height": (0.0, 120.0),
    "cliff_height": (0.0, 150.0),
    "island_size": (0.0, 500.0),
    "island_altitude": (50.0, 1000.0),
    "overhang": (0.0, 10.0),
    "cave_radius": (0.0, 8.0),
    "cave_spacing": (60.0, 400.0),
    "cave_depth": (30.0, 200.0),
    "chamber_radius": (0.0, 30.0),
    "dripstone": (0.0, 12.0),
}

# Sampling this calls every kernel of the generator.
WARM_UP = LANDFORMS["alpine"]._replace(island_size=100.0, arch_height=30.0)
