"""A heightmap stamp's object: a wire box. Unlike an empty, it keeps its shape when its scale is applied."""

from itertools import product

import bpy
import numpy as np

# A box's property: the map's lowest height, as a share of the box's height. Boxes of format 1 lack it.
FLOOR = "karst_floor"
CORNERS = np.array(list(product((-1.0, 1.0), (-1.0, 1.0), (0.0, 1.0), (1.0,))))
_FIT = np.linalg.pinv(CORNERS.T)
EDGES = [(corner, corner | bit) for corner, bit in product(range(8), (1, 2, 4)) if not corner & bit]


def new(name: str, size: np.ndarray, floor: float) -> bpy.types.Object:
    """Make a box whose floor lies above its origin by `floor` times its height."""
    box = bpy.data.objects.new(name, bpy.data.meshes.new(name))
    box.data.from_pydata(((CORNERS[:, :3] + (0, 0, floor)) * size * (0.5, 0.5, 1)).tolist(), EDGES, [])
    box[FLOOR] = float(floor)
    box.show_in_front = box.hide_render = True
    return box


def matrix_of(box: bpy.types.Object) -> np.ndarray:
    """From `CORNERS` to its own space. Zero if it is no longer a box."""
    if box.type != "MESH" or len(box.data.vertices) != len(CORNERS):
        return np.zeros((4, 4))
    return np.array([(*vertex.co, 1) for vertex in box.data.vertices]).T @ _FIT
