"""One material for each block: the one that the rules give most of."""

import numpy as np

from ..shading import cover as rules
from ..shading.arrays import Arrays
from ..shading.cover import ShadedPoint
from ..shading.materials import MATERIALS, Climate

ROCK = list(MATERIALS).index("rock")
SOIL_DEPTH, ROCK_DEPTH = 2.0, 6.0  # m at which the rules give these
TOP_DEPTH = 1.25  # m within which a block on level ground counts as the surface
LEVEL_TOP = 0.1  # added to a normal's z: a block's top is level, so more grows on it than on its slope


def block_materials(ground: ShadedPoint, cover: np.ndarray, climate: Climate) -> np.ndarray:
    """An index into `MATERIALS` for each block.

    The normals are the generated ground's, so that digging one block leaves its neighbours as they are.
    `cover` counts the blocks that lie on it, up to two.
    """
    up, cover = ground.normal[:, 2:], cover[:, None]
    is_top = (cover == 0) & (ground.depth < TOP_DEPTH / up)
    is_built_on = (cover > 1) & (ground.depth < TOP_DEPTH)
    depth = np.where(is_top, 0, np.where(is_built_on, ROCK_DEPTH, np.maximum(ground.depth, SOIL_DEPTH)))
    materials, rows = np.full(len(depth), ROCK, np.uint8), np.flatnonzero(depth < ROCK_DEPTH)
    if len(rows):
        normals = ground.normal + np.array([0, 0, LEVEL_TOP]) * (up < 0.85)
        spot = ShadedPoint(ground.position[rows], normals[rows], depth[rows], ground.sky, ground.marks[rows])
        m = Arrays(np.broadcast_to((0.0, 0.0, 1.0), spot.normal.shape))
        patterns = rules.patterns_at(m, rules.bent(m, spot.position))
        habitat = rules.habitat_of(m, spot.position, spot.marks, patterns, climate)
        materials[rows] = np.hstack(rules.cover(m, spot, habitat, climate)).argmax(axis=1)
    return materials


def painted(materials: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Paint wins where it covers most of a block."""
    return np.where(shares.sum(axis=1) > 0.5, shares.argmax(axis=1).astype(np.uint8), materials)
