"""Sky light and occlusion for blocks, block by block.

Air with no block above it has full light, which falls by one step for each block into the shade. A vertex
takes the mean of the air round it that is joined to its own. Its occlusion is the share of four blocks that
this air makes, so together they give the mean of the four blocks in front of a face, with rock as 0.

A column and its margin are 64 blocks wide, so a row is one word, and light spreads a whole row at a time.
"""

import numpy as np

from ..basics.jit import count_bits, helper, kernel
from ..basics.scalars import f32, i64
from ..mesh.blocks import OPEN_CORNER
from ..mesh.cube import AIR
from ..mesh.grid import Index, case_of
from .nodes import REACH
from .vertices import Vertices, cell_of

WIDTH = 64  # blocks
MARGIN = 16  # blocks round the column, and the most steps that light takes


def max_steps(voxel: float) -> int:
    return min(max(round(REACH / voxel), 1), MARGIN)


@helper
def _spread(lit: np.ndarray, rock: np.ndarray, wider: np.ndarray) -> None:
    """One step. The outermost rows are too far from any vertex to matter."""
    before, solid, after = lit.reshape(-1), rock.reshape(-1), wider.reshape(-1)
    for i in range(len(before) - 2 * WIDTH):
        at = i + WIDTH
        row = before[at]
        beside = before[at - 1] | before[at + 1] | before[i] | before[at + WIDTH]
        after[at] = (row | row << 1 | row >> 1 | beside) & ~solid[at]


@kernel
def block_sky(
    rock: np.ndarray, lit: np.ndarray, first: Index, steps: int, vertices: Vertices
) -> tuple[np.ndarray, np.ndarray]:
    """Sky light and occlusion. `rock` has rows from sample `first` up to the open; `lit` is open too."""
    shade = np.zeros(WIDTH, np.int64)
    for z in range(len(rock) - 1, -1, -1):
        for y in range(WIDTH):
            shade[y] = (shade[y] & ~lit[z, y]) | rock[z, y]
            lit[z, y] = ~shade[y]
    count = len(vertices.positions)
    sky, occlusion = np.empty(count, f32), np.empty(count, f32)
    cells, air = np.empty((count, 3), np.int64), np.empty(count, np.int64)
    totals, shaded = np.zeros(count, np.int64), np.arange(count)
    for i in range(count):
        cell = cells[i, 0], cells[i, 1], cells[i, 2] = cell_of(vertices, i, first)
        air[i] = AIR[case_of(rock, cell), vertices.homes[i]]
    wider, left = lit.copy(), count
    for step in range(steps):
        waiting, left = left, 0
        for i in shaded[:waiting]:
            reached = case_of(lit, (cells[i, 0], cells[i, 1], cells[i, 2])) & air[i]
            totals[i] += count_bits(reached) * (steps - step if reached == air[i] else 1)
            shaded[left] = i
            left += reached != air[i]
        if left:
            _spread(lit, rock, wider)
            lit, wider = wider, lit
    for i in range(count):
        blocks = count_bits(air[i])
        sky[i], occlusion[i] = totals[i] / (blocks * steps), min(i64(blocks), OPEN_CORNER) / OPEN_CORNER
    return sky, occlusion
