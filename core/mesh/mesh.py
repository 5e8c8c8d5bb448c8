"""The record that leaves the core, for Blender objects and GPU batches alike."""

from dataclasses import dataclass, field
from itertools import count

import numpy as np


@dataclass(frozen=True, eq=False)
class Mesh:
    origin: tuple[float, float, float]  # m, in the terrain's space
    positions: np.ndarray  # (n, 3) float32, m from the origin
    normals: np.ndarray  # (n, 3) float32
    triangles: np.ndarray  # (m, 3) int32
    sky: np.ndarray  # (n,) float32, 0 to 1
    depth: np.ndarray  # (n,) float32, m below the generated surface
    paint: np.ndarray | None = None  # (n, materials) float32 shares, unless nothing is painted
    serial: int = field(default_factory=count().__next__, init=False)  # lets a copy say what it was made from

    @property
    def light(self) -> np.ndarray:
        """(n, 4) colours: all baked light, never the sun."""
        colours = np.ones((len(self.sky), 4), np.float32)
        colours[:, 0] = colours[:, 1] = colours[:, 2] = self.sky
        return colours
