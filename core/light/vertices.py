"""What the light needs to know of a column's vertices."""

from typing import NamedTuple

import numpy as np

from ..jit import inline
from ..mesh.grid import Index
from ..scalars import i64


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
