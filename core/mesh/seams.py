"""Closes a column where its neighbour has another level of detail.

The column's rim is brought onto its border's plane, and the rock there is walled off, down past all air.
Both columns are then solids that touch, so no line of sight passes between them or meets a back face,
whatever their levels, style and caves. Only the small step between two walls' tops ever shows, and it is
shaded like the ground above it.

Blocks and marching cubes end on the plane by themselves. Surface nets end in the cells before it.
"""

from collections.abc import Container
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from ..jit import helper, kernel
from ..scalars import ONE, Real, clamp, f32, i64
from .grid import CHUNK, INSET, SNAP, case_of
from .join import joined
from .mesh import Mesh
from .walls import SIDES, wall

CORNERS = ((-1, -1), (1, -1), (-1, 1), (1, 1))
_EAST_FACE, _NORTH_FACE = 0b10101010, 0b11001100  # a cell's corners


class Seams(NamedTuple):
    """Where a column meets another level. A side's two corners always count with it."""

    sides: tuple[bool, ...]
    corners: tuple[bool, ...]

    @classmethod
    def of(cls, key: tuple[int, int, int], shown: Container) -> "Seams":
        level, x, y = key
        sides = tuple((level, x + dx, y + dy) not in shown for dx, dy in SIDES)
        return cls(
            sides,
            tuple(
                sides[dx > 0] or sides[2 + (dy > 0)] or (level, x + dx, y + dy) not in shown
                for dx, dy in CORNERS
            ),
        )


@kernel
def snap_rim(positions: np.ndarray, normals: np.ndarray, rock: np.ndarray, seams: Seams) -> None:
    """Slide one chunk's surface-net vertices along the surface onto the planes that their cells' faces cross.

    Every column that has a vertex sees the same cell and the same seam, so they still agree on it.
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
                _slide(positions[i], normals[i], (x, y, z), (to_x, to_y, False))


@helper
def _slide(position: np.ndarray, normal: np.ndarray, ends: tuple, is_pinned: tuple) -> None:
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
        position[axis] = f32(ends[axis] - 1) + (ONE if is_pinned[axis] else within)


@kernel
def _rim(
    positions: np.ndarray, triangles: np.ndarray, axis: int, plane: Real, kept: np.ndarray
) -> np.ndarray:
    """Rows of an edge's two vertices, in the order they lie along the plane, and its triangle.

    Triangles that lie in the plane are not `kept`: they were made for a neighbour of the same level.
    """
    edges, count = np.empty((len(triangles), 3), np.int64), 0
    for i in range(len(triangles)):
        on_plane = off = 0
        for corner in range(3):
            if positions[triangles[i, corner], axis] == plane:
                on_plane += 1
            else:
                off = corner
        kept[i] &= on_plane < 3
        if on_plane == 2:
            a, b = triangles[i, (off + 1) % 3], triangles[i, (off + 2) % 3]
            if positions[a, 1 - axis] > positions[b, 1 - axis]:
                a, b = b, a
            edges[count, 0], edges[count, 1], edges[count, 2] = a, b, i
            count += positions[a, 1 - axis] < positions[b, 1 - axis]
    return edges[:count]


def closed(mesh: Mesh, seams: Seams, voxel: float, bottom: float) -> Mesh:
    """A column whose rim is on its planes, with walls down to `bottom` metres on its seams."""
    kept, walls, planes = np.ones(len(mesh.triangles), bool), [], (f32(0), f32(CHUNK) * f32(voxel))
    for side in compress(range(4), seams.sides):
        if len(edges := _rim(mesh.positions, mesh.triangles, side // 2, planes[side % 2], kept)):
            walls.append(wall(mesh, edges, side, bottom, voxel))
    if not kept.all():
        materials = None if mesh.materials is None else mesh.materials[kept]
        mesh = replace(mesh, triangles=mesh.triangles[kept], materials=materials)
    overlap = np.concatenate([np.empty((0, 3), f32), *(part.overlap for part in walls)])
    return replace(joined([mesh, *walls]), overlap=overlap)
