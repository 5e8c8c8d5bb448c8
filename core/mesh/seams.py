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
from .mesh import Mesh
from .walls import EAST, END, NORTH, SIDE, SIDES, SOUTH, START, TRIANGLE, WEST, with_walls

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


@kernel
def _find_rim(positions: np.ndarray, triangles: np.ndarray, sides: tuple, width: Real) -> tuple:
    """Return the rim's edges on the chosen sides, as `with_walls` takes them, and which triangles to keep.

    Triangles that lie in a side's plane go: they were made for a neighbour of the same level.
    """
    planes = np.empty(len(positions), np.uint8)  # a bit for each chosen side that a vertex is on
    chosen = sides[WEST] | sides[EAST] << EAST | sides[SOUTH] << SOUTH | sides[NORTH] << NORTH
    for i in range(len(planes)):
        x, y = positions[i, 0], positions[i, 1]
        on_sides = (x == 0) | (x == width) << EAST | (y == 0) << SOUTH | (y == width) << NORTH
        planes[i] = on_sides & chosen

    touching = np.empty(len(triangles), np.int64)  # the triangles with a corner on any of those
    touching_count = 0
    for i in range(len(triangles)):
        touching[touching_count] = i
        touched = 0
        for corner in range(3):
            touched |= planes[np.uint64(triangles[i, corner])]
        touching_count += touched != 0  # otherwise the next overwrites it, which spares a branch

    kept = np.ones(len(triangles), np.bool_)
    edges = np.empty((3 * touching_count + 1, 4), np.int64)
    edge_count = 0
    for side in range(4):
        along = 1 - side // 2  # the level axis that lies in this side's plane
        for i in touching[:touching_count]:
            corners_on_plane = 0
            corner_off_plane = 0
            for corner in range(3):
                if planes[triangles[i, corner]] >> side & 1:
                    corners_on_plane += 1
                else:
                    corner_off_plane = corner
            if corners_on_plane == 3:
                kept[i] = False
            elif corners_on_plane == 2:
                a, b = triangles[i, (corner_off_plane + 1) % 3], triangles[i, (corner_off_plane + 2) % 3]
                if positions[a, along] > positions[b, along]:
                    a, b = b, a
                if positions[a, along] < positions[b, along]:  # an upright edge has no wall under it
                    edges[edge_count, START], edges[edge_count, END] = a, b
                    edges[edge_count, TRIANGLE] = i
                    edges[edge_count, SIDE] = side
                    edge_count += 1
    return edges[:edge_count], kept


def with_seam_walls(mesh: Mesh, seams: Seams, voxel: float, bottom: float) -> Mesh:
    """Return a column's mesh with walls on its seams, down to the height `bottom` in metres.

    Its rim must be on the seams' planes already.
    """
    edges, kept = _find_rim(mesh.positions, mesh.triangles, seams.sides, f32(CHUNK) * f32(voxel))
    return with_walls(mesh, edges, kept, bottom, voxel)
