"""The lattice of light nodes, and how far each is from the sky.

A node is air if the rock is more than half a spacing away, so that no roof fits between two air nodes.
An air node with only air nodes above it is open. Light spreads from those, one node for each step.
Nodes are sampled once, in tiles that neighbouring columns share.
"""

import math
from collections.abc import Callable, Sequence
from itertools import chain, compress, product
from typing import NamedTuple

import numpy as np

from ..basics.jit import kernel, quick_kernel
from ..basics.limits import TRUNCATION
from ..basics.scalars import ZERO, clamp, f32
from ..field.changes import Box
from ..field.field import Field
from ..field.field_grid import FieldGrid
from ..generators.generator import Survey

REACH = 16.0  # m that light travels into the shade
TILE = 16  # nodes a side
ROCK, DARK = 255, 254  # in place of a number of steps
_NONE_LIT = np.zeros((0, 0, 0), bool)

SurveyOf = Callable[[tuple[int, int]], Survey]  # for a tile, from work that is done anyway


def node_spacing(voxel: float) -> float:
    """2 m, doubled along with voxels larger than 1 m."""
    return 2.0 * 2 ** max(0, math.floor(math.log2(voxel)))


class NodeTile(NamedTuple):
    bottom: int  # the first node's z. There is only rock below, and only open air above the last.
    steps: np.ndarray  # [z, y, x]: 0 if open, and otherwise DARK or ROCK
    fill: np.ndarray  # [z, y, x]: how much rock is round the node, from 0 to `ROCK`


class Nodes(NamedTuple):
    """A box of the lattice, indexed [z, y, x]."""

    corner: tuple[int, int, int]  # the first node's x, y and z
    spacing: float
    max_steps: int  # light is 1 - steps / max_steps
    steps: np.ndarray


class Fill(NamedTuple):
    """A box of `Tile.fill`."""

    corner: tuple[int, int, int]
    spacing: float
    shares: np.ndarray


class NodeLattice:
    """The nodes of one field. Two threads may sample the same tile, which only wastes the work."""

    def __init__(self, field: Field, spacing: float, survey_of: SurveyOf | None = None) -> None:
        self.field, self.spacing, self._survey_of = field, spacing, survey_of
        self.max_steps = max(1, round(REACH / spacing))
        self.tiles: dict[tuple[int, int], NodeTile] = {}
        self._surveys: dict[tuple[int, int], Survey] = {}

    def changed(self, field: Field, boxes: Sequence[Box], survey_of: SurveyOf | None) -> "NodeLattice":
        """The lattice of a field that differs only within `boxes`."""
        lattice, size = NodeLattice(field, self.spacing, survey_of), TILE * self.spacing
        lows, highs = np.array(boxes).reshape(-1, 2, 3)[..., :2].transpose(1, 0, 2)
        sight = max(self.spacing - TRUNCATION, 0)

        def untouched(held: dict) -> dict:
            corners = np.fromiter(chain.from_iterable(held), np.int64, 2 * len(held)).reshape(-1, 1, 2) * size
            touched = (corners - sight <= highs) & (corners + size - self.spacing + sight >= lows)
            return dict(compress(held.items(), ~touched.all(axis=2).any(axis=1)))

        lattice.tiles = untouched(self.tiles)
        lattice._surveys = self._surveys if field.land == self.field.land else untouched(self._surveys)
        return lattice

    def keep(self, places: set[tuple[int, int]]) -> None:
        self.tiles = {place: tile for place, tile in self.tiles.items() if place in places}
        self._surveys = {place: survey for place, survey in self._surveys.items() if place in places}

    def tile(self, place: tuple[int, int]) -> NodeTile:
        if (tile := self.tiles.get(place)) is None:
            xs, ys = (np.arange(index * TILE, (index + 1) * TILE) * self.spacing for index in place)
            survey = self._survey_of(place) if self._survey_of else self._surveys.get(place)
            patch = FieldGrid(self.field, xs, ys, 0.51 * self.spacing, survey)
            if not self._survey_of:
                self._surveys[place] = patch.survey
            low, high = patch.extent
            bottom = math.floor(low / self.spacing)
            zs = np.arange(bottom, math.ceil(high / self.spacing) + 1) * self.spacing
            lit = self.field.daylit((xs, ys, zs), self.spacing)
            steps, fill = _classify(patch.sample(zs), _NONE_LIT if lit is None else lit, self.spacing)
            tile = self.tiles[place] = NodeTile(bottom, steps, fill)
        return tile

    def _ranges(self, low: Sequence[float], high: Sequence[float], margin: int) -> list[range]:
        return [
            range(math.floor(a / self.spacing) - margin, math.floor(b / self.spacing) + margin + 2)
            for a, b in zip(low, high, strict=True)
        ]

    def tiles_for(self, low: Sequence[float], high: Sequence[float]) -> list[tuple[int, int]]:
        return _places(self._ranges(low, high, self.max_steps - 1))

    def _gathered(self, part: str, ranges: list[range]) -> tuple[tuple[int, int, int], np.ndarray]:
        xs, ys, zs = ranges
        box = np.empty((len(zs), len(ys), len(xs)), np.uint8)
        for place in _places(ranges):
            tile = self.tile(place)
            shift = place[0] * TILE - xs[0], place[1] * TILE - ys[0], tile.bottom - zs[0]
            _paste(getattr(tile, part), shift, box)
        return (xs[0], ys[0], zs[0]), box

    def nodes(self, low: Sequence[float], high: Sequence[float]) -> Nodes:
        """Nodes whose steps are right for every cell that touches the box from `low` to `high`, in metres."""
        corner, steps = self._gathered("steps", self._ranges(low, high, self.max_steps - 1))
        _spread(steps, self.max_steps)
        return Nodes(corner, self.spacing, self.max_steps, steps)

    def fill(self, low: Sequence[float], high: Sequence[float]) -> Fill:
        """For the cells that touch a box, their neighbours, and one more against rounding."""
        corner, shares = self._gathered("fill", self._ranges(low, high, 2))
        return Fill(corner, self.spacing, shares)


def _places(ranges: list[range]) -> list[tuple[int, int]]:
    xs, ys = (range(nodes[0] // TILE, nodes[-1] // TILE + 1) for nodes in ranges[:2])
    return list(product(xs, ys))


@kernel
def _classify(density: np.ndarray, lit: np.ndarray, spacing: float) -> tuple[np.ndarray, np.ndarray]:
    steps, fill = np.empty(density.shape, np.uint8), np.empty(density.shape, np.uint8)
    above = np.zeros(TILE * TILE, np.uint8)
    air_below = np.float32(-spacing / 2)
    for z in range(len(density) - 1, -1, -1):
        values, layer = density[z].reshape(-1), steps[z].reshape(-1)
        for i in range(len(values)):
            air = np.uint8(DARK) if above[i] else np.uint8(0)
            layer[i] = air if values[i] < air_below else np.uint8(ROCK)
        for i in range(TILE * TILE if len(lit) else 0):
            if layer[i] == DARK and lit[z, i // TILE, i % TILE]:
                layer[i] = 0
        above, shares = layer, fill[z].reshape(-1)
        for i in range(len(values)):
            shares[i] = np.int32(clamp(values[i] * f32(ROCK / spacing) + f32(128), ZERO, f32(ROCK)))
    return steps, fill


@quick_kernel
def _paste(tile: np.ndarray, shift: tuple[int, int, int], box: np.ndarray) -> None:
    """Copy the part of a tile that lies in a box. `shift` is where the tile starts in the box."""
    first_x, last_x = max(0, -shift[0]), min(TILE, box.shape[2] - shift[0])
    first_y, last_y = max(0, -shift[1]), min(TILE, box.shape[1] - shift[1])
    for k in range(len(box)):
        z = k - shift[2]
        inside, beyond = 0 <= z < len(tile), np.uint8(ROCK if z < 0 else 0)
        for y in range(first_y, last_y):
            for x in range(first_x, last_x):
                value = tile[np.uint64(z), np.uint64(y), np.uint64(x)] if inside else beyond
                box[k, np.uint64(y + shift[1]), np.uint64(x + shift[0])] = value


@kernel
def _spread(steps: np.ndarray, max_steps: int) -> None:
    """Breadth-first from the open nodes. The box's outermost nodes are left as they are."""
    _, rows, columns = steps.shape
    flat, layer = steps.reshape(-1), rows * columns
    # Few nodes are shaded air, so they look for light, and not the other way round.
    shaded, count = np.empty(steps.size, np.int32), 0
    for z in range(1, len(steps) - 1):
        for y in range(1, rows - 1):
            for at in range(z * layer + y * columns + 1, z * layer + (y + 1) * columns - 1):
                shaded[np.uint64(count)] = at
                count += flat[np.uint64(at)] == DARK
    for step in range(1, max_steps):
        still_dark = 0
        for at in shaded[:count]:
            level = min(flat[at - 1], flat[at + 1], flat[at - columns], flat[at + columns])
            if min(level, flat[at - layer], flat[at + layer]) == step - 1:
                flat[at] = step
            else:
                shaded[still_dark] = at
                still_dark += 1
        if still_dark == count:
            break
        count = still_dark
