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

from ..basics.jit import inline, kernel, quick_kernel
from ..basics.scalars import ONE, Real, clamp, f32, i64
from .grid import CHUNK, INSET, SNAP, case_of
from .mesh import Mesh
from .walls import SIDES, wall_in

CORNERS = ((-1, -1), (1, -1), (-1, 1), (1, 1))
_EAST_FACE, _NORTH_FACE = 0b10101010, 0b11001100  # a cell's corners


class Seams(NamedTuple):
    """Where a column meets another level. A side's two corners always count with it."""

    sides: tuple[bool, ...]
    corners: tuple[bool, ...]

    @classmethod
    def around(cls, key: tuple[int, int, int], shown: Container) -> "Seams":
        level, x, y = key
        sides = tuple((level, x + dx, y + dy) not in shown for dx, dy in SIDES)
        return cls(
            sides,
            tuple(
                sides[dx > 0] or sides[2 + (dy > 0)] or (level, x + dx, y + dy) not in shown
                for dx, dy in CORNERS
            ),
        )


@quick_kernel
def snap_rim(
    positions: np.ndarray,
    normals: np.ndarray,
    rock: np.ndarray,
    seams: Seams,
    placing: tuple,
    out: np.ndarray,
) -> None:
    """Slide one chunk's surface-net vertices along the surface onto the planes that their cells' faces cross.

    Every column that has a vertex sees the same cell and the same seam, so they still agree on it.
    They go into `out` in metres: `placing` is the chunk's first z in voxels, and the voxel size.
    """
    for i in range(len(positions)):
        x, y, z = i64(positions[i, 0] + ONE), i64(positions[i, 1] + ONE), i64(positions[i, 2] + ONE)
        at_x, at_y = x == 0 or x == CHUNK, y == 0 or y == CHUNK
        if not (at_x or at_y):
            continue
        side = i64(x > 0) if at_x else 2 + i64(y > 0)
        if seams.corners[i64(x > 0) + 2 * i64(y > 0)] if at_x and at_y else seams.sides[side]:
            case = case_of(rock, (x, y, z))
            to_x = at_x and 0 < case & _EAST_FACE < _EAST_FACE
            to_y = at_y and 0 < case & _NORTH_FACE < _NORTH_FACE
            if to_x or to_y:
                _slide(positions[i], normals[i], (x, y, z), (to_x, to_y, False), out[i])
                out[i, 2] += f32(placing[0])
                for axis in range(3):
                    out[i, axis] *= f32(placing[1])


@inline
def _slide(position: np.ndarray, normal: np.ndarray, ends: tuple, is_pinned: tuple, out: np.ndarray) -> None:
    off_surface: Real = f32(0)
    free = f32(0.05)
    for axis in range(3):
        if is_pinned[axis]:
            off_surface += normal[axis] * (f32(ends[axis]) - position[axis])
        else:
            free += normal[axis] * normal[axis]
    for axis in range(3):
        within = position[axis] - f32(ends[axis] - 1) - normal[axis] * off_surface / free
        within = clamp(np.floor(within * f32(SNAP)), f32(INSET), f32(SNAP - INSET)) * f32(1 / SNAP)
        out[axis] = f32(ends[axis] - 1) + (ONE if is_pinned[axis] else within)


@kernel
def _rim(positions: np.ndarray, triangles: np.ndarray, sides: tuple, width: Real) -> tuple:
    """The edges on some sides, as `wall_in` takes them, and which triangles to keep.

    Those that lie in a side's plane go: they were made for a neighbour of the same level.
    """
    planes = np.empty(len(positions), np.uint8)  # a bit for each side that a vertex is on
    wanted = sides[0] | sides[1] << 1 | sides[2] << 2 | sides[3] << 3
    for i in range(len(planes)):
        x, y = positions[i, 0], positions[i, 1]
        planes[i] = ((x == 0) | (x == width) << 1 | (y == 0) << 2 | (y == width) << 3) & wanted
    touching, count, kept = np.empty(len(triangles), np.int64), 0, np.ones(len(triangles), np.bool_)
    for i in range(len(triangles)):
        touching[count], on = i, 0
        for corner in range(3):
            on |= planes[np.uint64(triangles[i, corner])]
        count += on != 0
    edges, found = np.empty((3 * count + 1, 4), np.int64), 0
    for side in range(4):
        for i in touching[:count]:
            on_plane = off = 0
            for corner in range(3):
                if planes[triangles[i, corner]] >> side & 1:
                    on_plane += 1
                else:
                    off = corner
            kept[i] &= on_plane < 3
            if on_plane == 2:
                a, b, along = triangles[i, (off + 1) % 3], triangles[i, (off + 2) % 3], 1 - side // 2
                if positions[a, along] > positions[b, along]:
                    a, b = b, a
                edges[found, 0], edges[found, 1], edges[found, 2], edges[found, 3] = a, b, i, side
                found += positions[a, along] < positions[b, along]
    return edges[:found], kept


def closed(mesh: Mesh, seams: Seams, voxel: float, bottom: float) -> Mesh:
    """A column whose rim is on its planes, with walls down to `bottom` metres on its seams."""
    edges, kept = _rim(mesh.positions, mesh.triangles, seams.sides, f32(CHUNK) * f32(voxel))
    return wall_in(mesh, edges, kept, bottom, voxel)
