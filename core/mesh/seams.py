"""Closes a column where its neighbour has another level of detail.

The column's rim is brought onto its border's plane, and the rock there is walled off, down past all air.
Both columns are then solids that touch, so no line of sight passes between them or meets a back face,
whatever their levels, style and caves. Only the small step between two walls' tops ever shows, and it is
shaded like the ground above it.

Blocks and marching cubes end on the plane by themselves. Surface nets end in the cells before it.
"""

from collections.abc import Container
from typing import NamedTuple

import numpy as np

from ..basics.jit import inline, kernel
from ..basics.scalars import ONE, Real, clamp, f32, i64
from .grid import CHUNK, INSET, SNAP, case_of
from .rim import EAST, NORTH, SIDES, SOUTH, WEST

CORNERS = ((-1, -1), (1, -1), (-1, 1), (1, 1))  # the steps to the diagonal neighbours, x fastest
SLIDE_DAMPING = 0.05  # bounds a vertex's slide where the surface is almost parallel to the plane
_EAST_FACE = 0b10101010  # the bits of a cell's case for its corners at the higher x
_NORTH_FACE = 0b11001100  # and for those at the higher y


class Seams(NamedTuple):
    """Where a column meets another level. A side's two corners always count with it."""

    sides: tuple[bool, ...]  # in the order of `SIDES`
    corners: tuple[bool, ...]  # in the order of `CORNERS`

    @classmethod
    def around(cls, key: tuple[int, int, int], shown: Container) -> "Seams":
        """Return a column's seams, which lie wherever its neighbour of the same level is not in `shown`."""
        level, x, y = key
        sides = tuple((level, x + dx, y + dy) not in shown for dx, dy in SIDES)
        corners = []
        for dx, dy in CORNERS:
            ends_a_seam = sides[EAST if dx > 0 else WEST] or sides[NORTH if dy > 0 else SOUTH]
            corners.append(ends_a_seam or (level, x + dx, y + dy) not in shown)
        return cls(sides, tuple(corners))


ALL_SIDES = Seams(sides=(True,) * 4, corners=(True,) * 4)


@kernel
def snap_rim(
    positions: np.ndarray,
    normals: np.ndarray,
    rock: np.ndarray,
    seams: Seams,
    first_z: int,
    voxel: float,
    out: np.ndarray,
) -> None:
    """Slide a column's surface-net vertices along the surface onto the planes that their cells' faces cross.

    Every column that has a vertex sees the same cell and the same seam, so they still agree on it.
    Those that move are written to `out`, in metres. Heights count from 0, and `rock` starts at `first_z`.
    """
    for i in range(len(positions)):
        # The vertex's cell. The column's borders are the east and north faces of cells 0 and `CHUNK`.
        x, y = i64(positions[i, 0] + ONE), i64(positions[i, 1] + ONE)
        level = i64(np.floor(positions[i, 2])) + 1
        z = min(level - first_z, len(rock) - 2)  # very high up, rounding can put a vertex on its cell's top
        at_x_border = x == 0 or x == CHUNK
        at_y_border = y == 0 or y == CHUNK
        if not (at_x_border or at_y_border):
            continue
        east, north = i64(x > 0), i64(y > 0)  # 1 at that border, and 0 at the opposite one
        if at_x_border and at_y_border:
            is_on_seam = seams.corners[east + 2 * north]
        elif at_x_border:
            is_on_seam = seams.sides[WEST + east]
        else:
            is_on_seam = seams.sides[SOUTH + north]
        if is_on_seam:
            # The surface crosses a face if some of its corners are rock, but not all.
            case = case_of(rock, (x, y, z))
            pins_x = at_x_border and 0 < case & _EAST_FACE < _EAST_FACE
            pins_y = at_y_border and 0 < case & _NORTH_FACE < _NORTH_FACE
            if pins_x or pins_y:
                _slide(positions[i], normals[i], (x, y, z + first_z), (pins_x, pins_y, False), out[i])
                for axis in range(3):
                    out[i, axis] *= f32(voxel)


@inline
def _slide(position: np.ndarray, normal: np.ndarray, high: tuple, is_pinned: tuple, out: np.ndarray) -> None:
    """Write to `out` where a vertex ends up, in voxels. `high` is the position of its cell's high corner.

    Along the pinned axes it goes to `high`. Along the free ones it goes back towards its tangent plane,
    as far as its cell allows.
    """
    off_surface: Real = f32(0)  # how far the pinned axes alone take it from that plane
    free_squared = f32(SLIDE_DAMPING)  # the normal's squared length along the free axes
    for axis in range(3):
        if is_pinned[axis]:
            off_surface += normal[axis] * (f32(high[axis]) - position[axis])
        else:
            free_squared += normal[axis] * normal[axis]
    for axis in range(3):
        low = f32(high[axis] - 1)
        within = position[axis] - low - normal[axis] * off_surface / free_squared
        within = clamp(np.floor(within * f32(SNAP)), f32(INSET), f32(SNAP - INSET)) * f32(1 / SNAP)
        out[axis] = low + (ONE if is_pinned[axis] else within)
