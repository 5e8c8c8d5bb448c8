"""Gives each block one material: the one of which the shading rules give the largest share."""

import numpy as np

from ..basics.jit import kernel
from ..shading.materials import MATERIALS, Climate
from ..shading.points import DEPTH, FIRST_MARK, FIRST_NORMAL, PAINT, SKY, shares_at
from .grid import is_rock

ROCK = list(MATERIALS).index("rock")
SOIL_DEPTH = 2.0  # m at which the rules give soil
ROCK_DEPTH = 6.0  # m at which the rules give rock
TOP_DEPTH = 1.25  # m within which a block on level ground counts as the surface
LEVEL_TOP = 0.1  # added to a normal's z: a block's top is level, so more grows on it than on its slope
STEEP = 0.85  # only a normal whose z is less than this gets `LEVEL_TOP`


@kernel
def list_blocks(owners: np.ndarray, rock: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the blocks that own some triangles. `owners` are flat indices into the grid of `rock`.

    The results are each block's place in voxels from sample 0, how many blocks lie on it, up to two, and
    each triangle's block.
    """
    side = rock.shape[1]
    numbers = np.zeros(rock.size * side, np.int32)  # from 1, so that 0 means none yet
    places = np.empty((len(owners), 3), np.float32)
    blocks_above = np.empty(len(owners), np.uint8)
    block_of_triangle = np.empty(len(owners), np.int32)
    count = 0
    for i, owner in enumerate(owners):
        if not numbers[owner]:
            x, y, z = owner % side, owner // side % side, owner // (side * side)
            places[count, 0], places[count, 1], places[count, 2] = x - 1, y - 1, z - 1
            has_one_above = is_rock(rock, (x, y, z + 1))
            blocks_above[count] = has_one_above + (has_one_above and is_rock(rock, (x, y, z + 2)))
            count += 1
            numbers[owner] = count
        block_of_triangle[i] = numbers[owner] - 1
    return places[:count], blocks_above[:count], block_of_triangle


@kernel
def _shallow_blocks(blocks: tuple, ground: tuple, corner: tuple, voxel: float) -> tuple:
    """Return the shading rules' table of the blocks that need not be rock, and which blocks those are."""
    places, blocks_above = blocks
    slope_x, slope_y, depths, marks = ground
    table = np.empty((len(places), PAINT))
    rows = np.empty(len(places), np.int64)
    count = 0
    for i in range(len(places)):
        x, y = int(places[i, 0]) + 1, int(places[i, 1]) + 1
        length = np.sqrt(slope_x[y, x] ** 2 + slope_y[y, x] ** 2 + np.float32(1))
        up = np.float32(1) / length
        # A large block is as shallow as a top of one metre would be.
        depth = float(depths[i] - np.float32(max(voxel - 1, 0)))
        if blocks_above[i] == 0 and depth < TOP_DEPTH / up:
            depth = 0.0
        elif blocks_above[i] > 1 and depth < TOP_DEPTH:  # it was built on
            depth = ROCK_DEPTH
        else:
            depth = max(depth, SOIL_DEPTH)
        if depth < ROCK_DEPTH:
            for axis in range(3):
                table[count, axis] = (places[i, axis] + corner[axis]) * voxel
                table[count, FIRST_MARK + axis] = marks[i, axis]
            table[count, FIRST_NORMAL] = -slope_x[y, x] / length
            table[count, FIRST_NORMAL + 1] = -slope_y[y, x] / length
            table[count, FIRST_NORMAL + 2] = up + (LEVEL_TOP if up < STEEP else 0.0)
            table[count, DEPTH] = depth
            table[count, SKY] = 1
            rows[count] = i
            count += 1
    return table[:count], rows[:count]


@kernel
def _strongest(shares: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    """Return the materials of `count` blocks: that with the largest share for `rows`, or else rock."""
    materials = np.full(count, ROCK, np.uint8)
    for i, row in enumerate(rows):
        best = 0
        for material in range(1, shares.shape[1]):
            if shares[i, material] > shares[i, best]:
                best = material
        materials[row] = best
    return materials


def block_materials(
    blocks: tuple[np.ndarray, np.ndarray], ground: tuple, corner: tuple, voxel: float, climate: Climate
) -> np.ndarray:
    """Return an index into `MATERIALS` for each of some blocks, which are as `list_blocks` gives them.

    `ground` has the generated surface's [y, x] slopes along x and y, and each block's depth and marks. With
    those slopes, digging one block leaves its neighbours as they are. `corner` is sample 0, in voxels.
    """
    table, rows = _shallow_blocks(blocks, ground, corner, voxel)
    places, _ = blocks
    return _strongest(shares_at(table, climate, is_level=True), rows, len(places))


def painted_materials(materials: np.ndarray, paint: np.ndarray) -> np.ndarray:
    """Return the blocks' materials, replaced by the strongest paint where paint covers most of a block.

    `paint` has a row for each block, with the share of each material.
    """
    is_covered = paint.sum(axis=1) > 0.5
    return np.where(is_covered, paint.argmax(axis=1).astype(np.uint8), materials)
