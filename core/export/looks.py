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
    pictures: Mapping[str, Picture]  # the user's images, by names such as "rock_normal"
    block_size: float  # m, or 0 for smooth ground

    def look_at(self, points: ShadedPoint, paint: np.ndarray | None, footprint: float) -> GroundLook:
        """Return the ground's colour, normal and roughness at some points.

        `paint` is the (n, materials) painted shares, if any. Patterns finer than `footprint` metres are
        averaged.
        """
        m = Arrays(points.normal, footprint, self.pictures)
        colours = Materials(*map(np.array, self.colours))
        look = ground(m, points, _paint_by_material(paint), self.climate, colours, self.sizes)
        if not self.block_size:
            return look
        in_blocks = points.position / self.block_size
        tone = block_tone(m, in_blocks, points.normal, footprint / self.block_size).tone
        normal = unit(points.normal + (look.normal - points.normal) * constants.BLOCK_RELIEF)
        return GroundLook(look.color * tone, normal, look.roughness)

    def shares_at(self, points: ShadedPoint, paint: np.ndarray | None, footprint: float) -> np.ndarray:
        """Return the (n, materials) shares at some points, which add up to 1. See `look_at` for the rest."""
        m = Arrays(points.normal, footprint)
        patterns = cover.patterns_at(m, cover.bend_position(m, points.position))
        habitat = cover.habitat_of(m, points.position, points.marks, patterns, self.climate)
        unpainted = cover.cover(m, points, habitat, self.climate)
        return np.hstack(cover.shares_with_paint(m, unpainted, _paint_by_material(paint)))


def _paint_by_material(paint: np.ndarray | None) -> Materials:
    """Return (n, materials) paint as the rules take it: an (n, 1) array for each material, or 0 for none."""
    if paint is None:
        return Materials(*[0.0] * len(MATERIALS))
    return Materials(*paint.T[..., None])
