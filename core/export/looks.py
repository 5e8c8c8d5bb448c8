"""The ground's colour, relief, roughness and materials at any places, by the rules that renders follow."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .. import look
from ..shading import cover
from ..shading.arrays import Arrays, Picture
from ..shading.cover import Spot
from ..shading.ground import Look, ground
from ..shading.materials import MATERIALS, Climate, Materials
from .shell import unit


class Dressing(NamedTuple):
    """A snapshot of the Materials panel."""

    climate: Climate
    colours: Materials
    sizes: Materials
    pictures: Mapping[str, Picture]
    block_size: float  # m, or 0 for smooth ground

    def look_at(self, spot: Spot, paint: np.ndarray | None, footprint: float) -> Look:
        """Patterns finer than `footprint` metres are averaged."""
        m = Arrays(spot.normal, footprint, self.pictures)
        seen = ground(
            m, spot, _materials(paint), self.climate, Materials(*map(np.array, self.colours)), self.sizes
        )
        if not self.block_size:
            return seen
        tone = _block_tone(spot.position / self.block_size, spot.normal, footprint / self.block_size)
        normal = unit(spot.normal + (seen.normal - spot.normal) * look.BLOCK_RELIEF)
        return Look(seen.color * tone[:, None], normal, seen.roughness)

    def shares_at(self, spot: Spot, paint: np.ndarray | None, footprint: float) -> np.ndarray:
        """(n, materials), which add up to 1."""
        m = Arrays(spot.normal, footprint)
        patterns = cover.patterns_at(m, cover.bent(m, spot.position))
        habitat = cover.habitat_of(m, spot.position, spot.marks, patterns, self.climate)
        return np.hstack(cover.painted(m, cover.cover(m, spot, habitat, self.climate), _materials(paint)))


def _materials(paint: np.ndarray | None) -> Materials:
    return Materials(*([0.0] * len(MATERIALS) if paint is None else paint.T[..., None]))


def _block_tone(at: np.ndarray, normals: np.ndarray, footprint: float) -> np.ndarray:
    width = max(look.BLOCK_EDGE_WIDTH, footprint)  # a line thinner than a texel is spread over one
    from_edge = (0.5 - abs(at % 1 - 0.5) + (abs(normals) > (0.9, 0.9, 0.1))).min(axis=1)
    edge = (1 - from_edge / width).clip(0) * (look.BLOCK_EDGE_WIDTH / width)
    blocks = np.floor(at - normals * 0.02)
    blocks[normals[:, 2] >= 0.1, 2] = 0
    random = np.sin(blocks % 4093 @ (17.31, 71.93, 43.57)) * 9631.7 % 1
    return ((random - 0.5) * look.BLOCK_TONE + 1) * (1 - edge * look.BLOCK_EDGE)
