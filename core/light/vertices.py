"""What the light needs to know of a column's vertices."""

from typing import NamedTuple

import numpy as np

from ..basics.jit import inline, kernel, quick_kernel
from ..basics.scalars import higher, i64, lower
from ..mesh.grid import Index, corner_of

# Both are in voxels along a vertex's normal.
LOOK_AHEAD = 0.5  # its air corner is the one nearest to this point
ESCAPE_STEP = 0.45  # it moves this far if its cell has no air


class Vertices(NamedTuple):
    """The vertices of one column, and where its grid of samples lies."""

    corner: Index  # the sample that positions start from
    voxel: float  # m
    offset: float  # voxels from the terrain's origin to sample 0, along each axis
    positions: np.ndarray  # in voxels from the corner
    normals: np.ndarray
    air_corners: np.ndarray  # as in `ChunkMesh`
    depth: np.ndarray  # m below the generated surface


@inline
def cell_of(vertices: Vertices, i: int, first: Index) -> Index:
    """Return the cell that vertex `i` is in, counted from the sample `first`."""
    return (
        i64(np.floor(vertices.positions[i, 0])) + vertices.corner[0] - first[0],
        i64(np.floor(vertices.positions[i, 1])) + vertices.corner[1] - first[1],
        i64(np.floor(vertices.positions[i, 2])) + vertices.corner[2] - first[2],
    )


@inline
def node_coordinate(vertices: Vertices, i: int, axis: int, spacing: float) -> float:
    """Return the position of vertex `i` along an axis, in node spacings from the terrain's origin."""
    in_voxels = vertices.corner[axis] + vertices.offset + np.float64(vertices.positions[i, axis])
    return in_voxels * (vertices.voxel / spacing)


@quick_kernel
def height_range(positions: np.ndarray) -> tuple[float, float]:
    """Return the lowest and the highest z of (n, 3) positions. There must be at least one."""
    low = high = positions[0, 2]
    for i in range(len(positions)):
        low, high = min(low, positions[i, 2]), max(high, positions[i, 2])
    return low, high


@quick_kernel
def vertex_bounds(vertices: Vertices) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Return the low and the high corner of the box round one or more vertices, in metres."""
    positions = vertices.positions
    west, south, bottom = east, north, top = positions[0, 0], positions[0, 1], positions[0, 2]
    for i in range(len(positions)):
        west, east = lower(west, positions[i, 0]), higher(east, positions[i, 0])
        south, north = lower(south, positions[i, 1]), higher(north, positions[i, 1])
        bottom, top = lower(bottom, positions[i, 2]), higher(top, positions[i, 2])
    x, y, z = (
        vertices.corner[0] + vertices.offset,
        vertices.corner[1] + vertices.offset,
        vertices.corner[2] + vertices.offset,
    )
    voxel = vertices.voxel
    low = (x + west) * voxel, (y + south) * voxel, (z + bottom) * voxel
    return low, ((x + east) * voxel, (y + north) * voxel, (z + top) * voxel)


@kernel
def assign_air_corners(vertices: Vertices, rock: np.ndarray, first: Index) -> None:
    """Give each vertex of a finer mesh the air corner that it faces in `rock`, a box from the sample `first`.

    A vertex whose cell has no air moves out along its normal, and tries once more.
    """
    for i in range(len(vertices.air_corners)):
        for _ in range(2):
            cell = cell_of(vertices, i, first)
            nearest = np.inf
            for corner in range(8):
                x, y, z = corner_of(cell, corner)
                squared = 0.0
                for axis in range(3):
                    within = vertices.positions[i, axis] - np.floor(vertices.positions[i, axis])
                    ahead = within + LOOK_AHEAD * vertices.normals[i, axis]
                    squared += (ahead - (corner >> axis & 1)) ** 2
                if not rock[z, y, x] and squared < nearest:
                    vertices.air_corners[i] = corner
                    nearest = squared
            if nearest < np.inf:
                break
            for axis in range(3):
                vertices.positions[i, axis] += ESCAPE_STEP * vertices.normals[i, axis]
