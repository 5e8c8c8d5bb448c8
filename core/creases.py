"""Moves the vertices of smooth ground onto the beds and joints that cross their cells.

Surface nets put a vertex in the middle of what crosses its cell, which rounds every edge off. The edges of
jointed rock all lie in those planes, so a vertex that keeps to them stays on the edge. It never leaves its
cell, so the mesh is joined up as before. Each moves by itself, so two chunks agree on those that they share.
"""

import numpy as np

from .basics.jit import count_bits, inline, kernel
from .basics.scalars import HALF, ONE, ZERO, Real, clamp, f32, lerp
from .basics.vectors import dot
from .generators import joints
from .generators.joints import Triple, weighted_sum
from .mesh.grid import ChunkMesh, snapped
from .shading.geology import Geology

ROUNDS = 3  # of moving to each plane in turn
MOST_OF_THE_WAY = 0.94  # so that no triangle collapses
LEAST_JOINTING = 0.5

Plane = tuple[Triple, Real]  # a linear function that is 0 on it: its slope, and its value at a vertex


@inline
def _crosses(plane: Plane, within: Triple) -> bool:
    """Return whether a plane passes through the middle of a vertex's cell, seen along its nearest axis."""
    slope, value = plane
    to_middle = HALF - within[0], HALF - within[1], HALF - within[2]
    return abs(value + dot(slope, to_middle)) <= HALF * max(abs(slope[0]), abs(slope[1]), abs(slope[2]))


@inline
def _towards(plane: Plane, normal: Triple, moved: Triple) -> Triple:
    """Return a vertex's move, continued to a plane. It keeps to the ground, unless that is the plane."""
    slope, value = plane
    way = weighted_sum(slope, ONE, normal, -f32(0.8) * dot(slope, normal))
    return weighted_sum(moved, ONE, way, -(value + dot(slope, moved)) / dot(slope, way))


@inline
def _move(planes: tuple, surface: ChunkMesh, i: int) -> int:
    """Move a vertex onto those of three planes that cross its cell, and return a bit for each of those."""
    x, y, z = surface.positions[i, 0], surface.positions[i, 1], surface.positions[i, 2]
    cell = np.floor(x), np.floor(y), np.floor(z)
    within = x - cell[0], y - cell[1], z - cell[2]
    normal = surface.normals[i, 0], surface.normals[i, 1], surface.normals[i, 2]
    crossing = 0
    for number in range(3):
        crossing |= _crosses(planes[number], within) << number
    moved = ZERO, ZERO, ZERO
    for turn in range(3 * ROUNDS if crossing else 0):
        if crossing >> turn % 3 & 1:
            moved = _towards(planes[turn % 3], normal, moved)
    for axis in range(3):
        target = clamp(within[axis] + moved[axis], ZERO, ONE)
        surface.positions[i, axis] = cell[axis] + snapped(lerp(within[axis], target, f32(MOST_OF_THE_WAY)))
    return crossing


@inline
def _are_diagonal(positions: np.ndarray, a: int, b: int) -> bool:
    """Return whether the cells of two vertices share an edge, but no side."""
    apart = 0
    for axis in range(3):
        apart += np.floor(positions[a, axis]) != np.floor(positions[b, axis])
    return apart == 2


@inline
def _split_along_edges(surface: ChunkMesh, on_planes: np.ndarray) -> None:
    """Turn the diagonal of each quad whose other two corners lie on more of the same planes."""
    triangles = surface.triangles
    for face in range(0, len(triangles) - 1, 2):
        a, b, c, d = triangles[face, 0], triangles[face, 1], triangles[face, 2], triangles[face + 1, 2]
        is_better = count_bits(on_planes[b] & on_planes[d]) > count_bits(on_planes[a] & on_planes[c])
        if not (is_better and triangles[face + 1, 0] == a and triangles[face + 1, 1] == c):
            continue
        # Cells that lie corner to corner share no other quad, so the new edge is not there already.
        if _are_diagonal(surface.positions, a, c) and _are_diagonal(surface.positions, b, d):
            triangles[face, 2], triangles[face + 1, 0] = d, b


@kernel
def sharpen(geology: Geology, corner: tuple, voxel: float, jointed: np.ndarray, surface: ChunkMesh) -> None:
    """Sharpen the edges of a mesh's `jointed` vertices, in place. They count in voxels from `corner`."""
    positions = surface.positions
    on_planes = np.zeros(len(positions), np.uint8)
    for i in range(len(positions)):
        if jointed[i] >= LEAST_JOINTING:
            x, y = (corner[0] + positions[i, 0]) * voxel, (corner[1] + positions[i, 1]) * voxel
            z = (corner[2] + positions[i, 2]) * voxel
            fold = joints.fold_at(x, y)
            place = joints.place_in(geology, x + fold[0], y + fold[1], z + fold[2])
            on_planes[i] = _move(joints.nearest_planes(geology, place, f32(voxel)), surface, i)
    _split_along_edges(surface, on_planes)
