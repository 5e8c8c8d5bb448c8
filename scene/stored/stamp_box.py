"""A heightmap stamp's object: a wire box. Unlike an empty, it keeps its shape when its scale is applied."""

from itertools import product

import bpy
import numpy as np

# A box's property: the map's lowest height, as a share of the box's height. Boxes of format 1 lack it.
FLOOR = "karst_floor"
# The (8, 4) corners of the unit box, as x, y, z and 1. It spans -1 to 1 across, and 0 to 1 upwards.
CORNERS = np.array(list(product((-1.0, 1.0), (-1.0, 1.0), (0.0, 1.0), (1.0,))))
_FIT = np.linalg.pinv(CORNERS.T)  # gives the matrix that best maps them to eight points, by least squares
# Two corners share an edge if their numbers differ in one bit.
EDGES = [(corner, corner | bit) for corner, bit in product(range(8), (1, 2, 4)) if not corner & bit]


def make_box(name: str, size: np.ndarray, floor: float) -> bpy.types.Object:
    """Make a box whose floor lies above its origin by `floor` times its height."""
    box = bpy.data.objects.new(name, bpy.data.meshes.new(name))
    vertices = (CORNERS[:, :3] + (0, 0, floor)) * size * (0.5, 0.5, 1)  # the unit box is 2 wide
    box.data.from_pydata(vertices.tolist(), EDGES, [])
    box[FLOOR] = float(floor)
    box.show_in_front = box.hide_render = True
    return box


def matrix_of(box: bpy.types.Object) -> np.ndarray:
    """Return the matrix from `CORNERS` to a box's own space, or zeros unless it has eight vertices."""
    if box.type != "MESH" or len(box.data.vertices) != len(CORNERS):
        return np.zeros((4, 4))
    return np.array([(*vertex.co, 1) for vertex in box.data.vertices]).T @ _FIT
