"""Gives each block one material: the one of which the shading rules give the largest share."""

import numpy as np

from ..shading import cover as rules
from ..shading.arrays import Arrays
from ..shading.cover import ShadedPoint
from ..shading.materials import MATERIALS, Climate

ROCK = list(MATERIALS).index("rock")
SOIL_DEPTH = 2.0  # m at which the rules give soil
ROCK_DEPTH = 6.0  # m at which the rules give rock
TOP_DEPTH = 1.25  # m within which a block on level ground counts as the surface
LEVEL_TOP = 0.1  # added to a normal's z: a block's top is level, so more grows on it than on its slope
STEEP = 0.85  # only a normal whose z is less than this gets `LEVEL_TOP`


def block_materials(ground: ShadedPoint, blocks_above: np.ndarray, climate: Climate) -> np.ndarray:
    """Return an index into `MATERIALS` for each block.

    The normals are the generated ground's, so that digging one block leaves its neighbours as they are.
    `blocks_above` counts the blocks that lie on each, up to two.
    """
    up = ground.normal[:, 2:]
    blocks_above = blocks_above[:, None]
    is_top = (blocks_above == 0) & (ground.depth < TOP_DEPTH / up)
    is_built_on = (blocks_above > 1) & (ground.depth < TOP_DEPTH)
    buried_depth = np.where(is_built_on, ROCK_DEPTH, np.maximum(ground.depth, SOIL_DEPTH))
    depth = np.where(is_top, 0, buried_depth)

    materials = np.full(len(depth), ROCK, np.uint8)
    rows = np.flatnonzero(depth < ROCK_DEPTH)  # deeper blocks are rock, and need no rules
    if len(rows):
        normals = ground.normal + np.where(up < STEEP, np.array([0, 0, LEVEL_TOP]), 0.0)
        point = ShadedPoint(ground.position[rows], normals[rows], depth[rows], ground.sky, ground.marks[rows])
        maths = Arrays(np.broadcast_to((0.0, 0.0, 1.0), point.normal.shape))
        patterns = rules.patterns_at(maths, rules.bend_position(maths, point.position))
        habitat = rules.habitat_of(maths, point.position, point.marks, patterns, climate)
        shares = np.hstack(rules.cover(maths, point, habitat, climate))
        materials[rows] = shares.argmax(axis=1)
    return materials


def painted_materials(materials: np.ndarray, paint: np.ndarray) -> np.ndarray:
    """Return the blocks' materials, replaced by the strongest paint where paint covers most of a block.

    `paint` has a row for each block, with the share of each material.
    """
    is_covered = paint.sum(axis=1) > 0.5
    return np.where(is_covered, paint.argmax(axis=1).astype(np.uint8), materials)
