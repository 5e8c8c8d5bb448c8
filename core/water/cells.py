"""Turns the wet cells of a column into triangles."""

import numpy as np

from ..basics.jit import helper
from ..mesh.grid import CHUNK


@helper
def triangulate(wet_cells: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Cover the wet cells, which are indexed [y, x], with quads that are `size` cells wide.

    Return the flat indices of the corners that they use, and their triangles as indices into those.
    """
    east, north = size, (CHUNK + 1) * size  # the steps to a quad's other corners
    corners, count = np.empty(6 * CHUNK * CHUNK, np.int32), 0
    numbers = np.zeros((CHUNK + 1) ** 2, np.int32)
    for y in range(0, CHUNK, size):
        for x in range(0, CHUNK, size):
            if wet_cells[y, x]:
                for step in (0, east, north + east, 0, north + east, north):
                    corners[count] = y * (CHUNK + 1) + x + step
                    numbers[corners[count]] = 1
                    count += 1
    used, found = np.empty(len(numbers), np.int64), 0
    for corner in range(len(numbers)):
        if numbers[corner]:
            used[found], numbers[corner] = corner, found
            found += 1
    triangles = np.empty((count // 3, 3), np.int32)
    for i in range(count):
        triangles[i // 3, i % 3] = numbers[corners[i]]
    return used[:found], triangles


@helper
def at_any_corner(is_so: np.ndarray) -> np.ndarray:
    """Return for each cell whether something holds at any of its corners."""
    cells = np.empty((CHUNK, CHUNK), np.bool_)
    for y in range(CHUNK):
        for x in range(CHUNK):
            cells[y, x] = is_so[y, x] | is_so[y, x + 1] | is_so[y + 1, x] | is_so[y + 1, x + 1]
    return cells
