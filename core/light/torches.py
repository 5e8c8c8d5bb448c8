"""Coloured light that floods from torches through the air.

A torch floods the samples that the mesh is made from, along the grid's edges, so no rock that has a mesh lets
it through. Its light falls evenly to nothing over its reach. The distance counted is the straight line, plus
the detour: the steps that the flood lost in going round rock. So light is round in the open, and still turns
corners. Each channel of a vertex takes its brightest torch.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..basics.jit import helper, kernel
from ..basics.limits import MAX_TORCH_VOXELS
from ..basics.scalars import ZERO, f32, higher, i64
from ..chunks import Chunks
from ..field.changes import Box
from ..mesh.cube import JOINED_AIR
from ..mesh.grid import Index, corner_of, moved
from .rock import rock_box
from .vertices import Vertices, cell_of

# A sample of a flood holds its detour, or one of these.
UNREACHED = 254
ROCK = 255

CELL_DIAGONAL = 1.75  # voxels: a vertex reads samples this far from it
# These two only keep a division from being by zero.
MIN_DISTANCE = 1 / 1024  # voxels
MIN_WEIGHT = 1e-30
WEIGHT = 3  # the column of the summed directions that follows x, y and z

Vector = tuple[float, float, float]


class Torch(NamedTuple):
    """A point of coloured light."""

    position: Vector  # m
    colour: Vector  # linear, 0 to 1
    reach: float  # m


class Flood(NamedTuple):
    """How one torch's light has spread through a box of samples."""

    first: Index  # the box's first sample
    source: Vector  # the torch, in voxels from there
    reach: float  # voxels
    detours: np.ndarray  # [z, y, x], in steps


def bounds(torches: Sequence[Torch], margin: float = 0.0) -> np.ndarray:
    """Return the low and high corner of what each torch can light, as (n, 2, 3), widened by `margin`."""
    rows = np.array([(*torch.position, torch.reach + margin) for torch in torches]).reshape(-1, 4)
    centres, radii = rows[:, :3], rows[:, 3:]
    return np.stack([centres - radii, centres + radii], axis=1)


class TorchLight:
    """The torches of one field. Two threads may flood the same one, which only wastes the work."""

    def __init__(self, torches: Iterable[Torch], chunks: Chunks) -> None:
        self.torches = sorted(set(torches))  # in one order, so that sums round alike in every build
        self._chunks = chunks
        self._bounds = bounds(self.torches)
        self._floods: dict[tuple[int, Torch], Flood] = {}  # by level and torch

    def touching(self, boxes: Sequence[Box], margin: float = 0.0) -> list[Torch]:
        """Return the torches that reach within `margin` of any box."""
        if not (self.torches and len(boxes)):
            return []
        lows, highs = np.array(boxes).transpose(1, 0, 2)[:, :, None]  # each (boxes, 1, 3)
        torch_lows, torch_highs = self._bounds[:, 0], self._bounds[:, 1]
        overlaps = (torch_lows <= highs + margin) & (torch_highs >= lows - margin)
        is_touching = overlaps.all(axis=2).any(axis=0)  # along every axis, with any box
        return [self.torches[i] for i in np.flatnonzero(is_touching)]

    def changed_by(self, boxes: Sequence[Box], level: int) -> list[Torch]:
        """Return the torches whose flood at this level an edit within `boxes` can change."""
        return self.touching(boxes, 2 * CELL_DIAGONAL * self._chunks.voxel(level))

    def inherit(self, older: "TorchLight", boxes: Sequence[Box]) -> None:
        """Take over the floods of a field that differs only within `boxes`."""
        levels = {level for level, _ in older._floods}
        valid = {level: set(self.torches).difference(self.changed_by(boxes, level)) for level in levels}
        self._floods = {
            (level, torch): flood for (level, torch), flood in older._floods.items() if torch in valid[level]
        }

    def forget_all_but(self, boxes: Sequence[Box]) -> None:
        """Free the floods of the torches that reach none of these boxes."""
        needed = set(self.touching(boxes))
        self._floods = {
            (level, torch): flood for (level, torch), flood in self._floods.items() if torch in needed
        }

    def light_vertices(
        self, level: int, vertices: Vertices, box: Box
    ) -> tuple[np.ndarray, np.ndarray] | tuple[None, None]:
        """Return the torchlight's colour at vertices within `box`, and the direction that it comes from.

        Both are (n, 3), or None if no torch lights any of the vertices.
        """
        if not (torches := self.touching([box])):
            return None, None
        colours = np.zeros((len(vertices.depth), 3), f32)
        directions = np.zeros((len(vertices.depth), 4), f32)
        for torch in torches:
            _add_torch(self._flood(level, torch), torch.colour, vertices, colours, directions)
        if not colours.any():
            return None, None
        return colours, directions[:, :WEIGHT] / np.maximum(directions[:, WEIGHT:], f32(MIN_WEIGHT))

    def _flood(self, level: int, torch: Torch) -> Flood:
        """Return a torch's flood through the samples of one level. It is made on first use."""
        if (flood := self._floods.get((level, torch))) is None:
            voxel = self._chunks.voxel(level)
            reach = min(torch.reach / voxel, float(MAX_TORCH_VOXELS))
            source = [value / voxel - self._chunks.style.offset for value in torch.position]
            # The box has a border that is out of reach, so the flood needs no test for its sides.
            low = [math.floor(value - reach - CELL_DIAGONAL) - 1 for value in source]
            high = [math.ceil(value + reach + CELL_DIAGONAL) + 2 for value in source]
            x, y, z = (value - first for value, first in zip(source, low, strict=True))
            detours = rock_box(self._chunks, level, low, high).view(np.uint8)
            flood = Flood((low[0], low[1], low[2]), (x, y, z), reach, detours)
            _fill_detours(flood)
            self._floods[level, torch] = flood
        return flood


@helper
def _squared_range(flood: Flood, at: Index) -> float:
    """Return the squared distance from the torch to a sample of its box, in voxels."""
    x, y, z = at[0] - flood.source[0], at[1] - flood.source[1], at[2] - flood.source[2]
    return x * x + y * y + z * z


@kernel
def _fill_detours(flood: Flood) -> None:
    """Fill in `flood.detours`, which comes as 1 in rock and 0 in air.

    The search is breadth-first, from the nearest air in the torch's cell. With no air there, all stays dark.
    """
    detours = flood.detours
    flat = detours.reshape(-1)
    air_count = 0
    for i in range(len(flat)):
        air_count += 1 - i64(flat[i])
        flat[i] += UNREACHED  # which turns a 1 into `ROCK`

    cell = i64(flood.source[0]), i64(flood.source[1]), i64(flood.source[2])
    seed = cell
    nearest = np.inf
    for corner in range(8):
        at = corner_of(cell, corner)
        x, y, z = at
        if detours[z, y, x] != ROCK and _squared_range(flood, at) < nearest:
            seed = at
            nearest = _squared_range(flood, at)
    if nearest == np.inf:
        return

    queue = np.empty((air_count, 3), np.int16)
    head, tail = 0, 1
    queue[0, 0], queue[0, 1], queue[0, 2] = seed
    detours[seed[2], seed[1], seed[0]] = 0
    while head < tail:
        here = i64(queue[head, 0]), i64(queue[head, 1]), i64(queue[head, 2])
        head += 1
        for axis in range(3):
            for direction in (-1, 1):
                at = moved(here, axis, direction)
                x, y, z = at
                if detours[np.uint64(z), np.uint64(y), np.uint64(x)] == UNREACHED:
                    # A step back towards the seed undoes an earlier one, and both are lost.
                    turns_back = (here[axis] - seed[axis]) * direction < 0
                    detour = detours[here[2], here[1], here[0]] + 2 * turns_back
                    range_left = flood.reach + CELL_DIAGONAL - detour
                    if range_left > 0 and _squared_range(flood, at) < range_left * range_left:
                        detours[z, y, x] = detour
                        queue[tail, 0], queue[tail, 1], queue[tail, 2] = x, y, z
                        tail += 1


@helper
def _brightness(flood: Flood, cell: Index, air_corner: int, distance: float) -> float:
    """Return a torch's brightness, from 0 to 1, at a vertex that is `distance` voxels from it.

    It is the mean over the air in the vertex's cell that is joined to its air corner.
    """
    case = 0
    for corner in range(8):
        x, y, z = corner_of(cell, corner)
        case |= (flood.detours[z, y, x] == ROCK) << corner
    total = 0.0
    count = 0
    for corner in range(8):
        if JOINED_AIR[case, air_corner] >> corner & 1:
            x, y, z = corner_of(cell, corner)
            total += max(flood.reach - distance - flood.detours[z, y, x], 0.0)
            count += 1
    return total / (max(count, 1) * flood.reach)


@kernel
def _add_torch(
    flood: Flood, colour: Vector, vertices: Vertices, colours: np.ndarray, directions: np.ndarray
) -> None:
    """Add one torch's light to the vertices' `colours`.

    `directions` sums the weighted directions to the torches, and in its last column their weights.
    """
    for i in range(len(colours)):
        # From the vertex to the torch. The whole numbers go first, so that every chunk rounds alike.
        z = flood.source[2] - (vertices.corner[2] - flood.first[2] + np.float64(vertices.positions[i, 2]))
        if abs(z) >= flood.reach:
            continue
        x = flood.source[0] - (vertices.corner[0] - flood.first[0] + np.float64(vertices.positions[i, 0]))
        y = flood.source[1] - (vertices.corner[1] - flood.first[1] + np.float64(vertices.positions[i, 1]))
        if x * x + y * y + z * z >= flood.reach * flood.reach:
            continue
        distance = np.sqrt(x * x + y * y + z * z)
        cell = cell_of(vertices, i, flood.first)
        brightness = f32(_brightness(flood, cell, i64(vertices.air_corners[i]), distance))
        strongest = ZERO  # of its three channels here
        for channel in range(3):
            value = brightness * f32(colour[channel])
            colours[i, channel] = higher(colours[i, channel], value)
            strongest = higher(strongest, value)
        weight = strongest * (strongest * strongest)  # cubed, which favours the brightest torch
        per_length = weight / higher(f32(distance), f32(MIN_DISTANCE))
        for axis, along in enumerate((x, y, z)):
            directions[i, axis] += f32(along) * per_length
        directions[i, WEIGHT] += weight
