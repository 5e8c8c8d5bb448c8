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
from ..mesh.cube import JOINED_AIR
from ..mesh.grid import Index, case_of
from .nodes import REACH
from .vertices import Vertices, cell_of

WIDTH = 64  # blocks
MARGIN = 16  # blocks round the column, and the most steps that light takes


def max_steps(voxel: float) -> int:
    """Return over how many blocks of this size the light fades to nothing."""
    return min(max(round(REACH / voxel), 1), MARGIN)


@helper
def _spread(lit: np.ndarray, rock: np.ndarray, wider: np.ndarray) -> None:
    """Write to `wider` the air that is `lit`, or one step from it.

    The outermost rows come out wrong, but they are too far from any vertex to matter.
    """
    before, solid, after = lit.reshape(-1), rock.reshape(-1), wider.reshape(-1)
    for below in range(len(before) - 2 * WIDTH):
        at = below + WIDTH
        row = before[at]
        other_rows = before[at - 1] | before[at + 1] | before[below] | before[at + WIDTH]
        after[at] = (row | row << 1 | row >> 1 | other_rows) & ~solid[at]


@kernel
def block_sky(
    rock: np.ndarray, lit: np.ndarray, first: Index, steps: int, vertices: Vertices
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sky light and the occlusion of each vertex. Light fades to nothing over `steps` blocks.

    `rock` has a word for each [z, y], from the sample `first` up to the open sky. `lit` has the same form,
    and marks the air that counts as open whatever is above it. It is overwritten.
    """
    # Light falls straight down, as far as the first rock.
    shade = np.zeros(WIDTH, np.int64)
    for z in range(len(rock) - 1, -1, -1):
        for y in range(WIDTH):
            shade[y] = (shade[y] & ~lit[z, y]) | rock[z, y]
            lit[z, y] = ~shade[y]

    count = len(vertices.positions)
    cells = np.empty((count, 3), np.int64)
    air = np.empty(count, np.int64)  # a bit for each corner of its cell that a vertex reads
    for i in range(count):
        cell = cell_of(vertices, i, first)
        cells[i, 0], cells[i, 1], cells[i, 2] = cell
        air[i] = JOINED_AIR[case_of(rock, cell), vertices.air_corners[i]]

    # Then it spreads, and at each step a vertex scores one for each of its lit corners.
    scores = np.zeros(count, np.int64)
    shaded = np.arange(count)  # the vertices that still have an unlit corner
    shaded_count = count
    wider = lit.copy()
    for step in range(steps):
        waiting = shaded_count
        shaded_count = 0
        for i in shaded[:waiting]:
            lit_corners = case_of(lit, (cells[i, 0], cells[i, 1], cells[i, 2])) & air[i]
            # One that is wholly lit scores for all remaining steps at once, and drops out of the list.
            scores[i] += count_bits(lit_corners) * (steps - step if lit_corners == air[i] else 1)
            shaded[shaded_count] = i
            shaded_count += lit_corners != air[i]  # counts without a branch
        if shaded_count:
            _spread(lit, rock, wider)
            lit, wider = wider, lit

    sky = np.empty(count, f32)
    occlusion = np.empty(count, f32)
    for i in range(count):
        air_blocks = count_bits(air[i])
        sky[i] = scores[i] / (air_blocks * steps)
        occlusion[i] = min(i64(air_blocks), OPEN_CORNER) / OPEN_CORNER
    return sky, occlusion
