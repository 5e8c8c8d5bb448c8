"""The lattice of light nodes, and how far each is from the sky.

A node is air if the rock is more than half a spacing away, so that no roof fits between two air nodes.
An air node with only air nodes above it is open. Light spreads from those, one node for each step.
Densities are sampled once, in tiles that neighbouring columns share.
"""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from ..field.field import Field, Patch
from ..jit import helper, kernel

REACH = 16.0  # m that light travels into the shade
TILE = 16  # nodes a side
ROCK, DARK = 255, 254  # in place of a number of steps


def node_spacing(voxel: float) -> float:
    """2 m, doubled along with voxels larger than 1 m."""
    return 2.0 * 2 ** max(0, math.floor(math.log2(voxel)))


class Tile(NamedTuple):
    bottom: int  # the first node's z. There is only rock below, and only air above the last.
    density: np.ndarray  # [z, y, x]
    roof: np.ndarray  # [y, x]: the z of the highest node that is not air


class Nodes(NamedTuple):
    """A box of the lattice, indexed [z, y, x]."""

    corner: tuple[int, int, int]  # the first node's x, y and z
    spacing: float
    max_steps: int  # light is 1 - steps / max_steps
    density: np.ndarray
    steps: np.ndarray


class NodeLattice:
    """The nodes of one field. Two threads may sample the same tile, which only wastes the work."""

    def __init__(self, field: Field, spacing: float) -> None:
        self.field, self.spacing = field, spacing
        self.max_steps = max(1, round(REACH / spacing))
        self.tiles: dict[tuple[int, int], Tile] = {}

    def tile(self, place: tuple[int, int]) -> Tile:
        if (tile := self.tiles.get(place)) is None:
            xs, ys = (np.arange(index * TILE, (index + 1) * TILE) * self.spacing for index in place)
            patch = Patch(self.field, xs, ys, self.spacing)
            low, high = patch.extent
            bottom = math.floor(low / self.spacing)
            density = patch.sample(np.arange(bottom, math.ceil(high / self.spacing) + 1) * self.spacing)
            tile = self.tiles[place] = Tile(bottom, density, _roof(density, bottom, self.spacing))
        return tile

    def _node_range(self, low: float, high: float) -> range:
        margin = self.max_steps - 1
        return range(math.floor(low / self.spacing) - margin, math.floor(high / self.spacing) + margin + 2)

    def tiles_for(self, low: tuple[float, ...], high: tuple[float, ...]) -> list[tuple[int, int]]:
        xs, ys = self._node_range(low[0], high[0]), self._node_range(low[1], high[1])
        return list(
            product(range(xs[0] // TILE, xs[-1] // TILE + 1), range(ys[0] // TILE, ys[-1] // TILE + 1))
        )

    def nodes(self, low: tuple[float, ...], high: tuple[float, ...]) -> Nodes:
        """Nodes whose steps are right for every cell that touches the box from `low` to `high`, in metres."""
        xs, ys, zs = (self._node_range(a, b) for a, b in zip(low, high, strict=True))
        shape, corner = (len(zs), len(ys), len(xs)), (xs[0], ys[0], zs[0])
        density, roof = np.empty(shape, np.float32), np.empty(shape[1:], np.int32)
        for place in self.tiles_for(low, high):
            _paste(self.tile(place), place, corner, self.spacing, density, roof)
        steps = _steps_from_sky(density, roof, self.spacing, self.max_steps)
        return Nodes(corner, self.spacing, self.max_steps, density, steps)


@kernel
def _roof(density: np.ndarray, bottom: int, spacing: float) -> np.ndarray:
    roof = np.full((TILE, TILE), bottom - 1, np.int32)
    air_below = np.float32(-spacing / 2)
    for z in range(len(density)):
        for y in range(TILE):
            for x in range(TILE):
                roof[y, x] = roof[y, x] if density[z, y, x] < air_below else np.int32(bottom + z)
    return roof


@kernel
def _paste(
    tile: Tile,
    place: tuple[int, int],
    corner: tuple[int, int, int],
    limit: float,
    density: np.ndarray,
    roof: np.ndarray,
) -> None:
    """Copy the part of a tile that lies in a box. Roofs become indices into the box."""
    shift_x, shift_y = place[0] * TILE - corner[0], place[1] * TILE - corner[1]
    first_x, last_x = max(0, -shift_x), min(TILE, density.shape[2] - shift_x)
    for y in range(max(0, -shift_y), min(TILE, density.shape[1] - shift_y)):
        for x in range(first_x, last_x):
            roof[y + shift_y, x + shift_x] = tile.roof[y, x] - corner[2]
        for k in range(len(density)):
            z, row = (
                k + corner[2] - tile.bottom,
                density[k, y + shift_y, first_x + shift_x : last_x + shift_x],
            )
            if 0 <= z < len(tile.density):
                source = tile.density[z, y, first_x:last_x]
                for i in range(len(row)):
                    row[i] = source[i]
            else:
                row[:] = limit if z < 0 else -limit


@helper
def _classify(density: np.ndarray, roof: np.ndarray, spacing: float) -> np.ndarray:
    steps = np.empty(density.shape, np.uint8)
    air_below, roofs = np.float32(-spacing / 2), roof.reshape(-1)
    for z in range(len(density)):
        values, out = density[z].reshape(-1), steps[z].reshape(-1)
        for i in range(len(values)):
            shaded = np.uint8(DARK) if values[i] < air_below else np.uint8(ROCK)
            out[i] = np.uint8(0) if np.int32(z) > roofs[i] else shaded
    return steps


@kernel
def _steps_from_sky(density: np.ndarray, roof: np.ndarray, spacing: float, max_steps: int) -> np.ndarray:
    steps = _classify(density, roof, spacing)
    depth, rows, columns = steps.shape
    # Few nodes are shaded air, so they look for light, and not the other way round.
    shaded, count = np.empty((steps.size, 3), np.int16), 0
    for z in range(depth):
        for y in range(rows):
            for x in range(columns):
                if steps[z, y, x] == DARK:
                    shaded[count, 0], shaded[count, 1], shaded[count, 2] = z, y, x
                    count += 1
    for step in range(1, max_steps):
        lit = 0
        for i in range(count):
            z, y, x = np.int64(shaded[i, 0]), np.int64(shaded[i, 1]), np.int64(shaded[i, 2])
            nearest = min(
                min(steps[max(z - 1, 0), y, x], steps[min(z + 1, depth - 1), y, x]),
                min(steps[z, max(y - 1, 0), x], steps[z, min(y + 1, rows - 1), x]),
                min(steps[z, y, max(x - 1, 0)], steps[z, y, min(x + 1, columns - 1)]),
            )
            if nearest == step - 1 and steps[z, y, x] == DARK:
                steps[z, y, x] = step
                lit += 1
        if not lit:
            break
    return steps
