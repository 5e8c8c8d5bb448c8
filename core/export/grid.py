"""Where an export lies: its box, its tiles, and the space that its files are in."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from ..basics.errors import KarstError
from ..basics.limits import MAX_TILES

STEPS = 2**14  # to a voxel, unless float32 cannot hold that
LEAST_TILE = 4.0  # voxels


class FileSpace(NamedTuple):
    """From the terrain's metres to a file's units. It may turn round Z, but not tilt."""

    linear: np.ndarray
    offset: np.ndarray

    @property
    def scale(self) -> float:
        """Units for each level metre."""
        return math.sqrt(abs(np.linalg.det(self.linear[:2, :2])))

    def to_file(self, points: np.ndarray) -> np.ndarray:
        return _turned(points, self.linear) + self.offset

    def to_terrain(self, points: np.ndarray) -> np.ndarray:
        return _turned(points - self.offset, np.linalg.inv(self.linear))

    def normals_to_file(self, normals: np.ndarray) -> np.ndarray:
        return _turned(normals, np.linalg.inv(self.linear).T)

    def normals_to_terrain(self, normals: np.ndarray) -> np.ndarray:
        return _turned(normals, self.linear.T)

    def bounds(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """In the terrain, of a box in the file."""
        corners = self.to_terrain(np.array(list(product(*zip(low, high, strict=True)))))
        return corners.min(axis=0), corners.max(axis=0)


def _turned(points: np.ndarray, linear: np.ndarray) -> np.ndarray:
    # A matrix product may round a row differently by its place in the array, and tiles would not meet.
    turned = points * np.diag(linear)
    if linear[0, 1] or linear[1, 0]:
        turned[:, :2] += points[:, 1::-1] * (linear[0, 1], linear[1, 0])
    return turned


def step_for(voxel: float, largest: float) -> float:
    """A power of two whose multiples up to `largest` are exact in float32."""
    return 2.0 ** max(math.floor(math.log2(voxel / STEPS)), math.floor(math.log2(largest)) - 23)


class Tile(NamedTuple):
    name: str  # empty, if it is the whole
    low: np.ndarray
    high: np.ndarray

    def holds(self, points: np.ndarray) -> np.ndarray:
        """One on a border belongs to just one tile."""
        return np.asarray(((points >= self.low) & (points < self.high)).all(axis=-1))


def tiles_of(low: np.ndarray, high: np.ndarray, size: float, voxel: float) -> list[Tile]:
    """From the south-west, row by row. The last ones end with the box."""
    if not size:
        return [Tile("", low, high)]
    if size < LEAST_TILE * voxel:
        raise KarstError(f"A tile must be at least {LEAST_TILE:g} voxels wide")
    counts = [max(math.ceil((length - voxel) / size), 1) for length in (high - low)[:2]]
    if math.prod(counts) > MAX_TILES:
        raise KarstError(f"The export is too large: it needs over {MAX_TILES:,} tiles")
    xs, ys = ([*(low[axis] + np.arange(count) * size), high[axis]] for axis, count in enumerate(counts))
    return [
        Tile(f"x{i}_y{j}", np.array([xs[i], ys[j], low[2]]), np.array([xs[i + 1], ys[j + 1], high[2]]))
        for j in range(counts[1])
        for i in range(counts[0])
    ]
