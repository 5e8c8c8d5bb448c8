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

from ..basics.jit import in_groups, inline, kernel, quick_kernel
from ..basics.limits import TRUNCATION
from ..basics.scalars import ZERO, clamp, f32
from ..field.changes import Box
from ..field.field import Field
from ..field.field_grid import FieldGrid
from ..generators.generator import Survey

REACH = 16.0  # m that light travels into the shade
TILE = 16  # nodes a side
PASTED_AT_ONCE = 9  # tiles: those that the light of one column usually reads
SAMPLE_LIMIT = 0.51  # spacings: just past the half that tells air from rock

# A node holds its number of steps from the open, or one of these.
OPEN = 0
DARK = 254  # air that no light has reached
ROCK = 255

# A node's fill is 0 in air, like `OPEN`, and `FULL` in rock, like `ROCK`. `_paste` relies on that.
HALF_FULL = 128  # on the surface
FULL = ROCK

_NONE_LIT = np.zeros((0, 0, 0), bool)

TileKey = tuple[int, int]  # a tile's x and y, counted in tiles
SurveyOf = Callable[[TileKey], Survey | None]  # gives a tile's survey, if other work has made one


def node_spacing(voxel: float) -> float:
    """Return the metres between nodes: 2, doubled along with voxels larger than 1 m."""
    return 2.0 * 2 ** max(0, math.floor(math.log2(voxel)))


class NodeTile(NamedTuple):
    """The nodes of one tile, before any light has spread."""

    bottom: int  # the first node's z. There is only rock below, and only open air above the last.
    steps: np.ndarray  # [z, y, x]: `OPEN`, `DARK` or `ROCK`
    fill: np.ndarray  # [z, y, x]: how much rock is round the node, from 0 to `FULL`


class Nodes(NamedTuple):
    """A box of the lattice, in which the light has spread."""

    corner: tuple[int, int, int]  # the first node's x, y and z
    spacing: float  # m
    max_steps: int  # light is 1 - steps / max_steps
    steps: np.ndarray  # [z, y, x]


class Fill(NamedTuple):
    """A box of the lattice, with how much rock is round each node."""

    corner: tuple[int, int, int]  # the first node's x, y and z
    spacing: float  # m
    shares: np.ndarray  # as `NodeTile.fill`


class NodeLattice:
    """The nodes of one field. Two threads may sample the same tile, which only wastes the work."""

    def __init__(self, field: Field, spacing: float, survey_of: SurveyOf | None = None) -> None:
        self.field = field
        self.spacing = spacing
        self.max_steps = max(1, round(REACH / spacing))
        self.tiles: dict[TileKey, NodeTile] = {}
        self._survey_of = survey_of
        self._surveys: dict[TileKey, Survey] = {}  # those that `survey_of` did not give

    def for_changed_field(
        self, field: Field, boxes: Sequence[Box], survey_of: SurveyOf | None
    ) -> "NodeLattice":
        """Return the lattice of a field that differs only within `boxes`, with the tiles that stay valid."""
        size = TILE * self.spacing
        lows, highs = np.array(boxes).reshape(-1, 2, 3)[..., :2].transpose(1, 0, 2)  # each (boxes, 2)
        margin = max(self.spacing - TRUNCATION, 0)  # coarse nodes notice a change from outside its box

        def untouched(by_tile: dict) -> dict:
            """Return the entries of the tiles that no box comes near."""
            keys = np.fromiter(chain.from_iterable(by_tile), np.int64, 2 * len(by_tile))
            corners = keys.reshape(-1, 1, 2) * size
            overlaps = (corners - margin <= highs) & (corners + size - self.spacing + margin >= lows)
            is_touched = overlaps.all(axis=2).any(axis=1)  # along both axes, with any box
            return dict(compress(by_tile.items(), ~is_touched))

        lattice = NodeLattice(field, self.spacing, survey_of)
        lattice.tiles = untouched(self.tiles)
        lattice._surveys = self._surveys if field.land == self.field.land else untouched(self._surveys)
        return lattice

    def forget_all_but(self, keys: set[TileKey]) -> None:
        """Free all other tiles."""
        self.tiles = {key: tile for key, tile in self.tiles.items() if key in keys}
        self._surveys = {key: survey for key, survey in self._surveys.items() if key in keys}

    def tile(self, key: TileKey) -> NodeTile:
        """Return a tile. It is sampled on first use."""
        if (tile := self.tiles.get(key)) is None:
            tile = self.tiles[key] = self._sample_tile(key)
        return tile

    def _sample_tile(self, key: TileKey) -> NodeTile:
        xs, ys = (np.arange(index * TILE, (index + 1) * TILE) * self.spacing for index in key)
        shared = self._survey_of(key) if self._survey_of else None
        grid = FieldGrid(
            self.field, xs, ys, SAMPLE_LIMIT * self.spacing, shared or self._surveys.get(key), is_rough=True
        )
        if not shared:
            self._surveys[key] = grid.survey
        low, high = grid.extent
        bottom = math.floor(low / self.spacing)
        zs = np.arange(bottom, math.ceil(high / self.spacing) + 1) * self.spacing
        lit = self.field.daylit((xs, ys, zs), self.spacing)
        steps, fill = _classify(grid.sample(zs), _NONE_LIT if lit is None else lit, self.spacing)
        return NodeTile(bottom, steps, fill)

    def _ranges(self, low: Sequence[float], high: Sequence[float], margin: int) -> list[range]:
        """Return, along each axis, the nodes of the cells that touch a box, and `margin` more each way."""
        return [
            range(math.floor(a / self.spacing) - margin, math.floor(b / self.spacing) + margin + 2)
            for a, b in zip(low, high, strict=True)
        ]

    def tiles_for(self, low: Sequence[float], high: Sequence[float]) -> list[TileKey]:
        """Return the tiles that `nodes_in` reads for the same box."""
        return _tiles_holding(self._ranges(low, high, self.max_steps - 1))

    def _gather(self, part: str, ranges: list[range]) -> tuple[tuple[int, int, int], np.ndarray]:
        """Return the first node of a box, and a [z, y, x] copy of the tiles' field `part` in that box."""
        xs, ys, zs = ranges
        box = np.empty((len(zs), len(ys), len(xs)), np.uint8)
        keys = _tiles_holding(ranges)
        tiles = list(map(self.tile, keys))
        shifts = [
            (x * TILE - xs[0], y * TILE - ys[0], tile.bottom - zs[0])
            for (x, y), tile in zip(keys, tiles, strict=True)
        ]
        for arrays, corners in in_groups([getattr(tile, part) for tile in tiles], shifts, PASTED_AT_ONCE):
            _paste_all(arrays, corners, box)
        return (xs[0], ys[0], zs[0]), box

    def nodes_in(self, low: Sequence[float], high: Sequence[float], *, is_exact: bool = True) -> Nodes:
        """Return nodes whose steps are right for every cell that touches a box, which is given in metres.

        Without `is_exact`, no light comes in from outside the box.
        """
        corner, steps = self._gather("steps", self._ranges(low, high, self.max_steps - 1 if is_exact else 0))
        _spread(steps, self.max_steps)
        return Nodes(corner, self.spacing, self.max_steps, steps)

    def fill_in(self, low: Sequence[float], high: Sequence[float]) -> Fill:
        """Return the fill for the cells that touch a box, their neighbours, and one more against rounding."""
        corner, shares = self._gather("fill", self._ranges(low, high, 2))
        return Fill(corner, self.spacing, shares)


def _tiles_holding(ranges: list[range]) -> list[TileKey]:
    """Return the tiles that hold a box of nodes, which is given as a range along each axis."""
    xs, ys = (range(nodes[0] // TILE, nodes[-1] // TILE + 1) for nodes in ranges[:2])
    return list(product(xs, ys))


@quick_kernel
def _classify(density: np.ndarray, lit: np.ndarray, spacing: float) -> tuple[np.ndarray, np.ndarray]:
    """Return a tile's `steps` and `fill`, from its densities.

    `lit` marks the nodes whose air is open whatever is above it. It may be empty.
    """
    steps = np.empty(density.shape, np.uint8)
    fill = np.empty(density.shape, np.uint8)
    above = np.zeros(TILE * TILE, np.uint8)  # all open
    air_density = np.float32(-spacing / 2)  # air has less than this
    for z in range(len(density) - 1, -1, -1):
        values = density[z].reshape(-1)
        layer = steps[z].reshape(-1)
        for i in range(len(values)):
            if_air = np.uint8(DARK) if above[i] else np.uint8(OPEN)
            layer[i] = if_air if values[i] < air_density else np.uint8(ROCK)
        if len(lit):
            for i in range(TILE * TILE):
                if layer[i] == DARK and lit[z, i // TILE, i % TILE]:
                    layer[i] = OPEN
        above = layer
        shares = fill[z].reshape(-1)
        for i in range(len(values)):
            shares[i] = np.int32(clamp(values[i] * f32(FULL / spacing) + f32(HALF_FULL), ZERO, f32(FULL)))
    return steps, fill


@quick_kernel
def _paste_all(tiles: tuple, shifts: np.ndarray, box: np.ndarray) -> None:
    """Copy tiles into a box, in which they start at their `shifts`."""
    for i in range(len(shifts)):
        _paste(tiles[i], (shifts[i, 0], shifts[i, 1], shifts[i, 2]), box)


@inline
def _paste(tile: np.ndarray, shift: tuple[int, int, int], box: np.ndarray) -> None:
    """Copy the part of a tile that lies in a box, with rock below it and open air above.

    `shift` is where the tile starts in the box.
    """
    first_x, end_x = max(0, -shift[0]), min(TILE, box.shape[2] - shift[0])
    first_y, end_y = max(0, -shift[1]), min(TILE, box.shape[1] - shift[1])
    for box_z in range(len(box)):
        z = box_z - shift[2]
        is_inside = 0 <= z < len(tile)
        beyond = np.uint8(ROCK if z < 0 else OPEN)
        for y in range(first_y, end_y):
            for x in range(first_x, end_x):
                value = tile[np.uint64(z), np.uint64(y), np.uint64(x)] if is_inside else beyond
                box[box_z, np.uint64(y + shift[1]), np.uint64(x + shift[0])] = value


@kernel
def _spread(steps: np.ndarray, max_steps: int) -> None:
    """Give each dark node its number of steps from an open one, if that is less than `max_steps`.

    The search is breadth-first. The box's outermost nodes are left as they are.
    """
    _, rows, columns = steps.shape
    flat = steps.reshape(-1)
    layer = rows * columns
    # Few nodes are shaded air, so they look for light, and not the other way round.
    shaded = np.empty(steps.size, np.int32)
    count = 0
    for z in range(1, len(steps) - 1):
        for y in range(1, rows - 1):
            for at in range(z * layer + y * columns + 1, z * layer + (y + 1) * columns - 1):
                shaded[np.uint64(count)] = at
                count += flat[np.uint64(at)] == DARK  # otherwise the next overwrites it, without a branch
    for step in range(1, max_steps):
        still_dark = 0
        for at in shaded[:count]:
            fewest_beside = min(flat[at - 1], flat[at + 1], flat[at - columns], flat[at + columns])
            if min(fewest_beside, flat[at - layer], flat[at + layer]) == step - 1:
                flat[at] = step
            else:
                shaded[still_dark] = at
                still_dark += 1
        if still_dark == count:
            break
        count = still_dark


@quick_kernel
def lowest_shade(nodes: Nodes) -> float:
    """Return the height of the lowest node that has light but is not open, in metres, or else infinity."""
    for z in range(len(nodes.steps)):
        layer = nodes.steps[z].reshape(-1)
        is_found = False
        for i in range(len(layer)):
            is_found |= (layer[i] != OPEN) & (layer[i] < DARK)
        if is_found:
            return (nodes.corner[2] + z) * nodes.spacing
    return np.inf


@quick_kernel
def lowest_open(nodes: Nodes, border: int) -> float:
    """Return the height of the lowest open node, or infinity. `border` nodes on each side do not count."""
    _, rows, columns = nodes.steps.shape
    for z in range(len(nodes.steps)):
        for y in range(border, rows - border):
            is_found = False
            for x in range(border, columns - border):
                is_found |= nodes.steps[z, y, np.uint64(x)] == OPEN
            if is_found:
                return (nodes.corner[2] + z) * nodes.spacing
    return np.inf
