"""A column's sides, and the edges of its mesh that lie on them."""

import numpy as np

from ..basics.jit import helper
from ..basics.scalars import Real

# A column's sides. `side // 2` is the axis across one, and `side & 1` is 1 at that axis's high end.
WEST, EAST = 0, 1
SOUTH, NORTH = 2, 3
SIDES = ((-1, 0), (1, 0), (0, -1), (0, 1))  # the step to the neighbour on each

# The columns of an edge of the rim.
START, END = 0, 1  # its two vertices, in their order along the plane
TRIANGLE = 2
SIDE = 3


@helper
def find_rim(positions: np.ndarray, triangles: np.ndarray, sides: tuple, width: Real) -> tuple:
    """Return the rim's edges on the chosen sides, sorted by side, and which triangles to keep.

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
