"""The values that define generated ground, and their presets."""

from typing import NamedTuple

# Stored in each terrain. Any change that moves released ground needs a new number beside the old code.
GENERATOR_VERSION = 1


class Landform(NamedTuple):
    """Lengths are in metres. The defaults are level ground."""

    seed: int = 0
    mountain_height: float = 0.0
    mountain_size: float = 680.0
    hill_height: float = 0.0
    overhang: float = 0.0
    cave_radius: float = 0.0
    cave_spacing: float = 75.0
    cave_depth: float = 70.0

    def standing(self) -> "Landform":
        """Mountains too steep to stand are widened."""
        return self._replace(mountain_size=max(self.mountain_size, 1.8 * self.mountain_height))


PRESETS = {
    "alpine": Landform(mountain_height=300.0, hill_height=12.0, overhang=5.0, cave_radius=4.5),
    "flat": Landform(),
}

RANGES = {
    "seed": (0, 2**31 - 1),
    "mountain_height": (0.0, 600.0),
    "mountain_size": (400.0, 5000.0),
    "hill_height": (0.0, 60.0),
    "overhang": (0.0, 10.0),
    "cave_radius": (0.0, 8.0),
    "cave_spacing": (60.0, 400.0),
    "cave_depth": (30.0, 200.0),
}
