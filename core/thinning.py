"""Thins out the mesh of a far column of voxels, where a relief map shades it anyway.

Method: the vertices in each cube of two voxels merge into the one nearest to their middle. Merging never
opens a hole. A cube keeps all its vertices if the map does not shade them, if they are on the column's rim,
or if merging would turn a triangle over.
"""

import numpy as np

from .basics.jit import helper, inline, kernel
from .basics.scalars import Real, f32, i64
from .mesh.grid import CHUNK
from .mesh.mesh import Mesh
from .mesh.stacking import used_vertices

CUBE = 2  # voxels a side
LEAST_MAPPED = 0.5  # of a vertex that may merge
LEAST_AGREEMENT = 0.3  # the cosine of the angle by which a triangle may turn from its corners' normals
_SIDE = CHUNK // CUBE + 2  # cubes along a column, whose vertices reach a voxel past it


@helper
def _cubes_of(positions: np.ndarray, voxel: float) -> tuple[np.ndarray, int]:
    """Return the number of each vertex's cube, counting only those with any, and how many there are."""
    per_cube = f32(1 / (CUBE * voxel))
    low = high = positions[0, 2]
    for i in range(len(positions)):
        low, high = min(low, positions[i, 2]), max(high, positions[i, 2])
    numbers = np.full((i64((high - low) * per_cube) + 1, _SIDE, _SIDE), -1, np.int32)
    cubes = np.empty(len(positions), np.int32)
    count = 0
    for i in range(len(positions)):
        x, y = i64(positions[i, 0] * per_cube + 1), i64(positions[i, 1] * per_cube + 1)
        z = i64((positions[i, 2] - low) * per_cube)
        if numbers[z, y, x] < 0:
            numbers[z, y, x] = count
            count += 1
        cubes[i] = numbers[z, y, x]
    return cubes, count


@helper
def _middle_vertices(positions: np.ndarray, cubes: np.ndarray, count: int) -> np.ndarray:
    """Return the vertex of each cube that is nearest to the mean of them all."""
    sums = np.zeros((count, 4), f32)  # x, y, z and the number
    for i, cube in enumerate(cubes):
        for axis in range(3):
            sums[cube, axis] += positions[i, axis]
        sums[cube, 3] += 1
    middles = np.empty(count, np.int32)
    least = np.full(count, np.inf, f32)
    for i, cube in enumerate(cubes):
        squared = f32(0)
        for axis in range(3):
            squared += (positions[i, axis] - sums[cube, axis] / sums[cube, 3]) ** 2
        if squared < least[cube]:
            least[cube], middles[cube] = squared, i
    return middles


@inline
def _is_turned(positions: np.ndarray, normals: np.ndarray, a: int, b: int, c: int) -> bool:
    """Return whether a triangle faces too far away from its corners' normals."""
    agreement: Real = f32(0)
    area = length = f32(0)  # both squared
    for axis in range(3):
        u, v = (axis + 1) % 3, (axis + 2) % 3
        facing = (positions[b, u] - positions[a, u]) * (positions[c, v] - positions[a, v])
        facing -= (positions[b, v] - positions[a, v]) * (positions[c, u] - positions[a, u])
        normal = normals[a, axis] + normals[b, axis] + normals[c, axis]
        agreement += facing * normal
        area += facing * facing
        length += normal * normal
    return agreement <= f32(LEAST_AGREEMENT) * np.sqrt(area * length)


@kernel
def _merged_triangles(vertices: tuple, triangles: np.ndarray, voxel: float) -> np.ndarray:
    """Return the triangles that merging leaves, with their new corners."""
    positions, normals, mapped = vertices
    cubes, count = _cubes_of(positions, voxel)
    middles = _middle_vertices(positions, cubes, count)
    merges = np.ones(count, np.bool_)
    for i, cube in enumerate(cubes):
        x, y = positions[i, 0], positions[i, 1]
        is_inside = min(x, y) > 0 and max(x, y) < (CHUNK - 1) * voxel
        merges[cube] &= is_inside and mapped[i] >= LEAST_MAPPED

    targets = np.empty(len(positions), np.uint32)
    kept = np.empty_like(triangles)
    kept_count = 0
    is_settled = False
    while not is_settled:
        for i, cube in enumerate(cubes):
            targets[i] = middles[cube] if merges[cube] else i
        is_settled = True
        kept_count = 0
        for face in range(len(triangles)):
            first, second, third = triangles[face, 0], triangles[face, 1], triangles[face, 2]
            a, b, c = targets[first], targets[second], targets[third]
            if a != b and b != c and c != a:
                kept[kept_count, 0], kept[kept_count, 1], kept[kept_count, 2] = a, b, c
                kept_count += 1
                if (a != first or b != second or c != third) and _is_turned(positions, normals, a, b, c):
                    merges[cubes[first]] = merges[cubes[second]] = merges[cubes[third]] = False
                    is_settled = False
    return kept[:kept_count]


def thinned(mesh: Mesh, voxel: float) -> Mesh:
    """Return a column's mesh with fewer triangles where a map shades it. Its rim stays as it is."""
    if "mapped" not in mesh.attributes:
        return mesh
    vertices = mesh.positions, mesh.normals, mesh.attributes["mapped"]
    rows, triangles = used_vertices(_merged_triangles(vertices, mesh.triangles, voxel), len(mesh.positions))
    return mesh.with_vertices(rows, triangles)
