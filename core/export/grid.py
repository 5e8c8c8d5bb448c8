"""Where an export lies: its box, its tiles, and the space that its files are in."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from ..basics.errors import KarstError
from ..basics.limits import MAX_TILES

STEPS_PER_VOXEL = 2**14  # unless float32 cannot hold that
FLOAT32_FRACTION_BITS = 23
MIN_TILE_SIZE = 4.0  # voxels


class FileSpace(NamedTuple):
    """The transform from the terrain's metres to a file's units. It may turn round Z, but not tilt."""

    linear: np.ndarray  # (3, 3)
    offset: np.ndarray  # (3,)

    @property
    def scale(self) -> float:
        """The file's units for each horizontal metre."""
        return math.sqrt(abs(np.linalg.det(self.linear[:2, :2])))

    def to_file(self, points: np.ndarray) -> np.ndarray:
        """Return (n, 3) points of the terrain in the file's space."""
        return _transformed(points, self.linear) + self.offset

    def to_terrain(self, points: np.ndarray) -> np.ndarray:
        """Return (n, 3) points of the file in the terrain's space."""
        return _transformed(points - self.offset, np.linalg.inv(self.linear))

    def normals_to_file(self, normals: np.ndarray) -> np.ndarray:
        """Return (n, 3) normals of the terrain in the file's space. They are not normalised."""
        return _transformed(normals, np.linalg.inv(self.linear).T)

    def normals_to_terrain(self, normals: np.ndarray) -> np.ndarray:
        """Return (n, 3) normals of the file in the terrain's space. They are not normalised."""
        return _transformed(normals, self.linear.T)

    def bounds_in_terrain(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the low and high corners, in the terrain's space, that enclose a box in the file's."""
        corners_in_file = np.array(list(product(*zip(low, high, strict=True))))
        corners = self.to_terrain(corners_in_file)
        return corners.min(axis=0), corners.max(axis=0)


def _transformed(points: np.ndarray, linear: np.ndarray) -> np.ndarray:
    """Return (n, 3) points multiplied by a matrix that does not tilt."""
    # A matrix product may round a row differently by its place in the array, and tiles would not meet.
    result = points * np.diag(linear)
    if linear[0, 1] or linear[1, 0]:
        y_and_x = points[:, 1::-1]
        result[:, :2] += y_and_x * (linear[0, 1], linear[1, 0])
    return result


def step_for(voxel: float, largest: float) -> float:
    """Return the step to round coordinates to: a power of two whose multiples up to `largest` fit float32."""
    wanted_exponent = math.floor(math.log2(voxel / STEPS_PER_VOXEL))
    exact_exponent = math.floor(math.log2(largest)) - FLOAT32_FRACTION_BITS
    return 2.0 ** max(wanted_exponent, exact_exponent)


class Tile(NamedTuple):
    """The part of an export's box that goes into one file. Its corners are in the file's space."""

    name: str  # such as "x0_y1", or empty if the export is not tiled
    low: np.ndarray
    high: np.ndarray

    def contains(self, points: np.ndarray) -> np.ndarray:
        """Return which points lie in the tile. One on a border belongs to just one tile."""
        return np.asarray(((points >= self.low) & (points < self.high)).all(axis=-1))


def tiles_of(low: np.ndarray, high: np.ndarray, size: float, voxel: float) -> list[Tile]:
    """Return a box's tiles, row by row from the south-west. A `size` of 0 gives the whole box as one.

    The last ones end with the box. They take in a remainder of up to one voxel.
    """
    if not size:
        return [Tile("", low, high)]
    if size < MIN_TILE_SIZE * voxel:
        raise KarstError(f"A tile must be at least {MIN_TILE_SIZE:g} voxels wide")
    columns, rows = (max(math.ceil((length - voxel) / size), 1) for length in (high - low)[:2])
    if columns * rows > MAX_TILES:
        raise KarstError(f"The export is too large: it needs over {MAX_TILES:,} tiles")
    xs = [*(low[0] + np.arange(columns) * size), high[0]]
    ys = [*(low[1] + np.arange(rows) * size), high[1]]
    return [
        Tile(f"x{i}_y{j}", np.array([xs[i], ys[j], low[2]]), np.array([xs[i + 1], ys[j + 1], high[2]]))
        for j in range(rows)
        for i in range(columns)
    ]
