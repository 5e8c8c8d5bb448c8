"""What the light needs to know of a column's vertices."""

from typing import NamedTuple

import numpy as np

from ..basics.jit import inline, kernel, quick_kernel
from ..basics.scalars import i64
from ..mesh.grid import Index, corner_of


class Vertices(NamedTuple):
    corner: Index  # the sample that positions start from
    voxel: float  # m
    offset: float  # voxels from the terrain's origin to sample 0, along each axis
    positions: np.ndarray  # in voxels from the corner
    normals: np.ndarray
    homes: np.ndarray  # as in `Surface`
    depth: np.ndarray  # m below the generated surface


@inline
def cell_of(vertices: Vertices, i: int, first: Index) -> Index:
    """The cell that a vertex is in, counted from the sample `first`."""
    return (
        i64(np.floor(vertices.positions[i, 0])) + vertices.corner[0] - first[0],
        i64(np.floor(vertices.positions[i, 1])) + vertices.corner[1] - first[1],
        i64(np.floor(vertices.positions[i, 2])) + vertices.corner[2] - first[2],
    )


@inline
def in_nodes(vertices: Vertices, i: int, axis: int, spacing: float) -> float:
    """A vertex's position along an axis, in node spacings from the terrain's origin."""
    return (vertices.corner[axis] + vertices.offset + np.float64(vertices.positions[i, axis])) * (
        vertices.voxel / spacing
    )


@quick_kernel
def height_range(positions: np.ndarray) -> tuple[float, float]:
    low = high = positions[0, 2]
    for i in range(len(positions)):
        low, high = min(low, positions[i, 2]), max(high, positions[i, 2])
    return low, high


@quick_kernel
def all_open(count: int) -> np.ndarray:
    return np.ones(count, np.float32)


@kernel
def find_homes(vertices: Vertices, rock: np.ndarray, first: Index) -> None:
    """For a finer mesh: the air corner that each vertex faces. One with none moves along its normal."""
    for i in range(len(vertices.homes)):
        for _ in range(2):
            cell, nearest = cell_of(vertices, i, first), np.inf
            for corner in range(8):
                x, y, z = corner_of(cell, corner)
                distance = 0.0
                for axis in range(3):
                    within = vertices.positions[i, axis] - np.floor(vertices.positions[i, axis])
                    distance += (within + 0.5 * vertices.normals[i, axis] - (corner >> axis & 1)) ** 2
                if not rock[z, y, x] and distance < nearest:
                    vertices.homes[i], nearest = corner, distance
            if nearest < np.inf:
                break
            for axis in range(3):
                vertices.positions[i, axis] += 0.45 * vertices.normals[i, axis]
