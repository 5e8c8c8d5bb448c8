"""The ground's colour, relief, roughness and materials at any places, by the rules that renders follow."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..shading import constants, cover
from ..shading.arrays import Arrays, Picture
from ..shading.blocks import block_tone
from ..shading.cover import ShadedPoint
from ..shading.ground import GroundLook, ground
from ..shading.materials import MATERIALS, Climate, Materials
from .shell import unit


class MaterialSettings(NamedTuple):
    """A snapshot of the Materials panel."""

    climate: Climate
    colours: Materials
    sizes: Materials
    pictures: Mapping[str, Picture]
    block_size: float  # m, or 0 for smooth ground

    def look_at(self, spot: ShadedPoint, paint: np.ndarray | None, footprint: float) -> GroundLook:
        """Patterns finer than `footprint` metres are averaged."""
        m = Arrays(spot.normal, footprint, self.pictures)
        seen = ground(
            m, spot, _materials(paint), self.climate, Materials(*map(np.array, self.colours)), self.sizes
        )
        if not self.block_size:
            return seen
        tone = block_tone(m, spot.position / self.block_size, spot.normal, footprint / self.block_size).tone
        normal = unit(spot.normal + (seen.normal - spot.normal) * constants.BLOCK_RELIEF)
        return GroundLook(seen.color * tone, normal, seen.roughness)

    def shares_at(self, spot: ShadedPoint, paint: np.ndarray | None, footprint: float) -> np.ndarray:
        """(n, materials), which add up to 1."""
        m = Arrays(spot.normal, footprint)
        patterns = cover.patterns_at(m, cover.bent(m, spot.position))
        habitat = cover.habitat_of(m, spot.position, spot.marks, patterns, self.climate)
        return np.hstack(cover.painted(m, cover.cover(m, spot, habitat, self.climate), _materials(paint)))


def _materials(paint: np.ndarray | None) -> Materials:
    return Materials(*([0.0] * len(MATERIALS) if paint is None else paint.T[..., None]))
