"""Generator 2's settings: their defaults, and the presets' values. Loads no numba."""

import math
from typing import Any, NamedTuple

from ...shading.geology import Geology, make_geology, usual_rock
from ...shading.materials import NO_WATER

NOTCH_LEVEL = -1.2  # m: where waves cut deepest into sea cliffs, a little over the sea


class Landform(NamedTuple):
    """The settings that shape generator 2's ground. Lengths are in metres.

    The defaults are level ground. Any of the landforms may be mixed, and they share one network of rivers.
    """

    seed: int = 0
    mountain_height: float = 0.0
    mountain_size: float = 2600.0
    hill_height: float = 0.0
    hill_size: float = 1000.0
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
    river_width: float = 0.0  # of the largest rivers
    overhang: float = 0.0  # about how far crags push steep ground in and out
    cave_radius: float = 0.0
    cave_spacing: float = 75.0
    cave_depth: float = 70.0
    chamber_radius: float = 10.0
    dripstone: float = 3.5  # the length of the longest stalactites, apart from pillars
    jointing: float = 0.0  # from 0 to 1: how far bare rock is broken into blocks
    rock_type: str = "LIMESTONE"  # a key of `ROCK_TYPES`
    bed_thickness: float = 2.5
    bed_dip: float = 0.0  # radians from level
    dip_direction: float = 0.0  # the way that the beds fall, in radians anticlockwise from +X
    block_size: float = 3.5

    @property
    def geology(self) -> Geology | None:
        """How its rock breaks, or None if that is smooth."""
        if not self.jointing:
            return None
        beds = self.bed_thickness, self.bed_dip, self.dip_direction
        notch_level = NOTCH_LEVEL if self.cliff_height else NO_WATER
        return make_geology(self.seed, self.rock_type, self.jointing, beds, self.block_size, notch_level)


def _of_rock(rock_type: str, **settings: Any) -> Landform:
    return Landform(jointing=1.0, rock_type=rock_type, **usual_rock(rock_type), **settings)


# The landform of each preset, by the preset's name.
LANDFORMS = {
    "alpine": _of_rock(
        "GRANITE",
        mountain_height=2000.0,
        mountain_size=4200.0,
        river_width=40.0,
        overhang=3.0,
        cave_radius=4.5,
        cave_spacing=130.0,
        cave_depth=120.0,
        chamber_radius=17.0,
        dripstone=5.0,
    ),
    "hills": _of_rock("SANDSTONE", hill_height=105.0, river_width=24.0),
    "canyon": _of_rock("SANDSTONE", canyon_depth=220.0, arch_height=42.0, river_width=40.0, overhang=1.5),
    "karst": _of_rock(
        "LIMESTONE",
        tower_height=230.0,
        sinkhole_depth=28.0,
        river_width=70.0,
        overhang=3.0,
        cave_radius=6.0,
        cave_spacing=110.0,
        cave_depth=120.0,
        chamber_radius=24.0,
        dripstone=9.0,
    ),
    "dunes": Landform(dune_height=42.0, hill_height=25.0, hill_size=2100.0),
    "coast": _of_rock(
        "LIMESTONE",
        hill_height=130.0,
        hill_size=1400.0,
        cliff_height=60.0,
        river_width=40.0,
        overhang=2.0,
        cave_radius=5.5,
        cave_spacing=150.0,
        cave_depth=100.0,
        chamber_radius=16.0,
        dripstone=5.0,
    ),
    "floating": _of_rock(
        "SANDSTONE",
        hill_height=50.0,
        hill_size=1300.0,
        island_size=210.0,
        island_altitude=300.0,
        river_width=40.0,
        overhang=3.0,
    ),
    "flat": Landform(),
}

# The lowest and the highest value of each setting that generator 1 lacks, or has a narrower range for.
RANGES = {
    "mountain_height": (0.0, 2500.0),
    "river_width": (0.0, 100.0),
    "jointing": (0.0, 1.0),
    "bed_thickness": (1.2, 8.0),
    "bed_dip": (0.0, math.pi / 2),
    "dip_direction": (-2 * math.pi, 2 * math.pi),
    "block_size": (2.0, 8.0),
}

# Sampling these calls every kernel of the generator.
WARM_UPS = (
    LANDFORMS["alpine"]._replace(canyon_depth=20.0, tower_height=20.0, arch_height=20.0, sinkhole_depth=9.0),
    LANDFORMS["coast"]._replace(island_size=40.0),
)
