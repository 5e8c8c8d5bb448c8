"""Coloured light that floods from torches through the air.

A torch floods the samples that the mesh is made from, along the grid's edges, so no rock that has a mesh lets
it through. Its light falls evenly to nothing over its reach. The distance counted is the straight line, plus
the steps that the flood lost in going round rock: so light is round in the open, and still turns corners.
Each channel of a vertex takes its brightest torch.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..basics.jit import helper, kernel
from ..basics.limits import MAX_TORCH_VOXELS
from ..basics.scalars import ONE, ZERO, f32, higher, i64
from ..chunks import Chunks
from ..field.changes import Box
from ..mesh.cube import AIR
from ..mesh.grid import Index, corner_of, moved
from .rock import rock_box
from .vertices import Vertices, cell_of

ROCK, UNREACHED = 255, 254  # in place of a detour
CELL_DIAGONAL = 1.75  # voxels: a vertex reads samples this far from it

Vector = tuple[float, float, float]


class Torch(NamedTuple):
    position: Vector  # m
    colour: Vector  # linear, 0 to 1
    reach: float  # m


class Flood(NamedTuple):
    first: Index  # the box's first sample
    source: Vector  # in voxels from there
    reach: float  # voxels
    detours: np.ndarray  # [z, y, x], in steps


def bounds(torches: Sequence[Torch], margin: float = 0.0) -> np.ndarray:
    """(n, 2, 3): the low and high corner of what each can light."""
    rows = np.array([(*torch.position, torch.reach + margin) for torch in torches]).reshape(-1, 4)
    return np.stack([rows[:, :3] - rows[:, 3:], rows[:, :3] + rows[:, 3:]], axis=1)


class TorchLight:
    """The torches of one field. Two threads may flood the same one, which only wastes the work."""

    def __init__(self, torches: Iterable[Torch], chunks: Chunks) -> None:
        self.torches = sorted(set(torches))  # in one order, so that sums round alike in every build
        self._chunks, self._bounds = chunks, bounds(self.torches)
        self._floods: dict[tuple[int, Torch], Flood] = {}

    def touching(self, boxes: Sequence[Box], margin: float = 0.0) -> list[Torch]:
        """The torches that reach within `margin` of any box."""
        if not (self.torches and len(boxes)):
            return []
        lows, highs = np.array(boxes).transpose(1, 0, 2)[:, :, None]
        near = (self._bounds[:, 0] <= highs + margin) & (self._bounds[:, 1] >= lows - margin)
        return [self.torches[i] for i in np.flatnonzero(near.all(axis=2).any(axis=0))]

    def changed_by(self, boxes: Sequence[Box], level: int) -> list[Torch]:
        return self.touching(boxes, 2 * CELL_DIAGONAL * self._chunks.voxel(level))

    def inherit(self, older: "TorchLight", boxes: Sequence[Box]) -> None:
        """Take over the floods of a field that differs only within `boxes`."""
        levels = {level for level, _ in older._floods}
        valid = {level: set(self.torches).difference(self.changed_by(boxes, level)) for level in levels}
        self._floods = {key: flood for key, flood in older._floods.items() if key[1] in valid[key[0]]}

    def forget_all_but(self, boxes: Sequence[Box]) -> None:
        needed = set(self.touching(boxes))
        self._floods = {key: flood for key, flood in self._floods.items() if key[1] in needed}

    def at(
        self, level: int, vertices: Vertices, box: Box
    ) -> tuple[np.ndarray, np.ndarray] | tuple[None, None]:
        """The colour at vertices within a box, and the way towards it."""
        if not (torches := self.touching([box])):
            return None, None
        colours, headings = np.zeros((len(vertices.depth), 3), f32), np.zeros((len(vertices.depth), 4), f32)
        for torch in torches:
            _shine(self._flood(level, torch), torch.colour, vertices, colours, headings)
        if not colours.any():
            return None, None
        return colours, headings[:, :3] / np.maximum(headings[:, 3:], f32(1e-30))

    def _flood(self, level: int, torch: Torch) -> Flood:
        if (flood := self._floods.get((level, torch))) is None:
            voxel = self._chunks.voxel(level)
            reach = min(torch.reach / voxel, float(MAX_TORCH_VOXELS))
            source = [value / voxel - self._chunks.style.offset for value in torch.position]
            low = [math.floor(value - reach - CELL_DIAGONAL) - 1 for value in source]
            high = [math.ceil(value + reach + CELL_DIAGONAL) + 2 for value in source]
            x, y, z = (value - first for value, first in zip(source, low, strict=True))
            detours = rock_box(self._chunks, level, low, high).view(np.uint8)
            flood = Flood((low[0], low[1], low[2]), (x, y, z), reach, detours)
            _flood(flood)
            self._floods[level, torch] = flood
        return flood


@helper
def _squared_range(flood: Flood, at: Index) -> float:
    x, y, z = at[0] - flood.source[0], at[1] - flood.source[1], at[2] - flood.source[2]
    return x * x + y * y + z * z


@kernel
def _flood(flood: Flood) -> None:
    """Breadth-first from the nearest air in the torch's cell. `detours` comes as 1 in rock, 0 in air."""
    detours, cell = flood.detours, (i64(flood.source[0]), i64(flood.source[1]), i64(flood.source[2]))
    flat, air = detours.reshape(-1), 0
    for i in range(len(flat)):
        air += 1 - i64(flat[i])
        flat[i] += UNREACHED
    seed, nearest = cell, np.inf
    for corner in range(8):
        x, y, z = at = corner_of(cell, corner)
        if detours[z, y, x] != ROCK and _squared_range(flood, at) < nearest:
            seed, nearest = at, _squared_range(flood, at)
    if nearest == np.inf:
        return
    queue, head, tail = np.empty((air, 3), np.int16), 0, 1
    queue[0, 0], queue[0, 1], queue[0, 2] = seed
    detours[seed[2], seed[1], seed[0]] = 0
    while head < tail:
        here = i64(queue[head, 0]), i64(queue[head, 1]), i64(queue[head, 2])
        head += 1
        for axis in range(3):
            for way in (-1, 1):
                x, y, z = at = moved(here, axis, way)
                if detours[np.uint64(z), np.uint64(y), np.uint64(x)] == UNREACHED:
                    # A step back towards the seed undoes an earlier one, and both are lost.
                    detour = detours[here[2], here[1], here[0]] + 2 * ((here[axis] - seed[axis]) * way < 0)
                    left = flood.reach + CELL_DIAGONAL - detour
                    if left > 0 and _squared_range(flood, at) < left * left:
                        detours[z, y, x], queue[tail, 0], queue[tail, 1], queue[tail, 2] = detour, x, y, z
                        tail += 1


@helper
def _level(flood: Flood, cell: Index, home: int, distance: float) -> float:
    """The mean over the air in a cell that is joined to `home`."""
    case = 0
    for corner in range(8):
        x, y, z = corner_of(cell, corner)
        case |= (flood.detours[z, y, x] == ROCK) << corner
    total, count = 0.0, 0
    for corner in range(8):
        if AIR[case, home] >> corner & 1:
            x, y, z = corner_of(cell, corner)
            total, count = total + max(flood.reach - distance - flood.detours[z, y, x], 0.0), count + 1
    return total / (max(count, 1) * flood.reach)


@kernel
def _shine(
    flood: Flood, colour: Vector, vertices: Vertices, colours: np.ndarray, headings: np.ndarray
) -> None:
    """Add one torch. `headings` sums directions, and in its last column their weights."""
    for i in range(len(colours)):
        # The whole numbers first, so that every chunk rounds alike.
        z = flood.source[2] - (vertices.corner[2] - flood.first[2] + np.float64(vertices.positions[i, 2]))
        if abs(z) >= flood.reach:
            continue
        x = flood.source[0] - (vertices.corner[0] - flood.first[0] + np.float64(vertices.positions[i, 0]))
        y = flood.source[1] - (vertices.corner[1] - flood.first[1] + np.float64(vertices.positions[i, 1]))
        if x * x + y * y + z * z >= flood.reach * flood.reach:
            continue
        distance = np.sqrt(x * x + y * y + z * z)
        level = f32(_level(flood, cell_of(vertices, i, flood.first), i64(vertices.homes[i]), distance))
        weight = ZERO
        for channel in range(3):
            colours[i, channel] = higher(colours[i, channel], level * f32(colour[channel]))
            weight = higher(weight, level * f32(colour[channel]))
        weight *= weight * weight
        per_length = weight / higher(f32(distance), ONE / f32(1024))
        for axis, along in enumerate((x, y, z)):
            headings[i, axis] += f32(along) * per_length
        headings[i, 3] += weight
