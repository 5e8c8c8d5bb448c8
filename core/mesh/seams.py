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
from ..scalars import HALF, ONE, Real, clamp, f32, i64, lerp
from .block_materials import ROCK
from .grid import CHUNK, INSET, SNAP, case_of
from .join import joined
from .mesh import Light, Mesh

SIDES = ((-1, 0), (1, 0), (0, -1), (0, 1))
CORNERS = ((-1, -1), (1, -1), (-1, 1), (1, 1))
LIT_DEPTH = 2.0  # voxels under level ground to which a wall looks like it; on a slope, more
BURIED = 100.0  # m: the depth that the rest of a wall is given
OVERLAP = 0.02  # voxels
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


class _Strips(NamedTuple):
    """Upright strips of rock, each from a floor's edge down to a ceiling's, or to the bottom."""

    edges: np.ndarray  # the floor's
    places: np.ndarray  # (n, 2): its two ends along the plane
    shares: np.ndarray  # (n, 2): how far along the floor's edge those are
    tops: np.ndarray  # (n, 2)
    lows: np.ndarray  # (n, 2)


@helper
def _on_edge(positions: np.ndarray, edge: np.ndarray, along: int, place: Real) -> tuple[Real, Real]:
    """How far along an edge a place is, and its height there."""
    a, b = positions[edge[0]], positions[edge[1]]
    share = (place - a[along]) / (b[along] - a[along])
    return share, a[2] * (ONE - share) + b[2] * share


@kernel
def _strips(positions: np.ndarray, edges: np.ndarray, along: int, cuts: np.ndarray, bottom: float) -> _Strips:
    """Between two cuts, the edges are floors and ceilings by turns from the top."""
    starts, ends, most = np.empty(len(edges), f32), np.empty(len(edges), f32), 0
    for i in range(len(edges)):
        starts[i], ends[i] = positions[edges[i, 0], along], positions[edges[i, 1], along]
        for cut in cuts:
            most += starts[i] <= cut < ends[i]
    floors, rows, count = np.empty(most, np.int64), np.empty((4, most, 2), f32), 0
    crossing, heights = np.empty(len(edges), np.int64), np.empty(len(edges), f32)
    for cut in range(len(cuts) - 1):
        found = 0
        for i in range(len(edges)):
            if starts[i] <= cuts[cut] < ends[i]:
                at, height = (
                    found,
                    _on_edge(positions, edges[i], along, (cuts[cut] + cuts[cut + 1]) * HALF)[1],
                )
                while at and heights[at - 1] < height:
                    crossing[at], heights[at], at = crossing[at - 1], heights[at - 1], at - 1
                crossing[at], heights[at], found = i, height, found + 1
        for at in range(0, found, 2):
            for end in range(2):
                place = rows[0, count, end] = cuts[cut + end]
                rows[1, count, end], rows[2, count, end] = _on_edge(
                    positions, edges[crossing[at]], along, place
                )
                rows[3, count, end] = (
                    _on_edge(positions, edges[crossing[at + 1]], along, place)[1]
                    if at + 1 < found
                    else bottom
                )
            floors[count], count = crossing[at], count + 1
    return _Strips(floors[:count], rows[0, :count], rows[1, :count], rows[2, :count], rows[3, :count])


@kernel
def _spread(values: np.ndarray, edges: np.ndarray, strips: _Strips, buried: np.ndarray) -> np.ndarray:
    """For each strip's eight vertices: its floor's values on the upper quad, and `buried` on the lower."""
    result = np.empty((8 * len(strips.edges), len(buried)), f32)
    for row in range(len(result)):
        edge, share = edges[strips.edges[row >> 3]], strips.shares[row >> 3, row & 1]
        for i in range(len(buried)):
            result[row, i] = buried[i] if row & 4 else lerp(values[edge[0], i], values[edge[1], i], share)
    return result


@kernel
def _quads(strips: _Strips, normals: np.ndarray, side: int, plane: Real, voxel: float) -> tuple:
    """Positions, overlaps, triangles, and each triangle's quad. A strip has an upper and a lower one."""
    count, axis = 8 * len(strips.edges), side // 2
    positions, overlap = np.empty((count, 3), f32), np.zeros((count, 3), f32)
    for row in range(count):
        strip, end, step = row >> 3, row & 1, row >> 1 & 3
        top, low = strips.tops[strip, end], strips.lows[strip, end]
        middle = max(top - LIT_DEPTH * voxel / max(abs(normals[8 * strip + end, 2]), 0.2), low)
        positions[row, axis], positions[row, 1 - axis] = plane, strips.places[strip, end]
        positions[row, 2] = top if step == 0 else low if step == 3 else middle
        overlap[row, 1 - axis], overlap[row, 2] = (
            (2 * end - 1) * OVERLAP * voxel,
            (1 - (row & 2)) * OVERLAP * voxel,
        )
    triangles, quads, made = np.empty((count // 2, 3), np.int32), np.empty(count // 2, np.int64), 0
    for first in range(0, count, 4):
        for end in range(2):
            a, b, c = (first, first + 3, first + 1) if end else (first, first + 2, first + 3)
            triangles[made, 0], triangles[made, 1], triangles[made, 2] = (
                (a, b, c) if side in (1, 2) else (a, c, b)
            )
            quads[made] = first // 4
            made += positions[first + end, 2] > positions[first + end + 2, 2]
    return positions, overlap, triangles[:made], quads[:made]


def _wall(mesh: Mesh, edges: np.ndarray, side: int, bottom: float, voxel: float) -> Mesh:
    along, light = 1 - side // 2, mesh.light
    strips = _strips(
        mesh.positions, edges, along, np.unique(mesh.positions[edges[:, :2], along]), float(bottom)
    )

    def spread(values: np.ndarray, *buried: float) -> np.ndarray:
        rows = _spread(values.reshape(len(values), -1), edges, strips, np.array(buried, f32))
        return rows.reshape(-1, *values.shape[1:])

    normals = spread(mesh.normals, *((0, 0) if mesh.block_size else SIDES[side]), 0)
    positions, overlap, triangles, quads = _quads(
        strips, normals, side, mesh.positions[edges[0, 0], side // 2], float(voxel)
    )
    materials = None
    if mesh.materials is not None:
        materials = np.where(quads % 2, np.uint8(ROCK), mesh.materials[edges[strips.edges[quads // 2], 2]])
    torch = (None if values is None else spread(values, 0, 0, 0) for values in (light.torch, light.to_torch))
    return Mesh(
        mesh.origin,
        positions,
        normals,
        triangles,
        Light(spread(light.sky, 0), spread(light.occlusion, 1), *torch),
        spread(mesh.depth, BURIED),
        None if mesh.paint is None else spread(mesh.paint, 0, 0, 0, 0),
        materials,
        mesh.block_size,
        overlap=overlap,
    )


def closed(mesh: Mesh, seams: Seams, voxel: float, bottom: float) -> Mesh:
    """A column whose rim is on its planes, with walls down to `bottom` metres on its seams."""
    kept, walls, planes = np.ones(len(mesh.triangles), bool), [], (f32(0), f32(CHUNK) * f32(voxel))
    for side in compress(range(4), seams.sides):
        if len(edges := _rim(mesh.positions, mesh.triangles, side // 2, planes[side % 2], kept)):
            walls.append(_wall(mesh, edges, side, bottom, voxel))
    if not kept.all():
        materials = None if mesh.materials is None else mesh.materials[kept]
        mesh = replace(mesh, triangles=mesh.triangles[kept], materials=materials)
    overlap = np.concatenate([np.empty((0, 3), f32), *(wall.overlap for wall in walls)])
    return replace(joined([mesh, *walls]), overlap=overlap)
