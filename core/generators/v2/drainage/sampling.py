"""Reads the drained land at points: between its tiles' cells, and from the channels that are near."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ....basics.arrays import filled
from ....basics.jit import helper, inline, kernel, quick_kernel
from ....basics.noise import noise2
from ....basics.scalars import HALF, ZERO, Real, f32, i64
from ....basics.workers import run_shared
from ...noises import noise_seed
from .channels import BANK, BLOCKS, Channels, bank_width, may_reach, nearest_on
from .grids import ASIDE, CREST, FLOW, HEIGHT, SLOPE, Shape, Tile, tile_at
from .network import Square
from .noise_grids import TILE

SHORE_NOISE = 253  # and the next two
LIP_NOISE = 258

LIP_SIZE = 0.03  # It must not follow a setting, or the noise would race far from its own origin.
MOST_SKEW = 0.4
_BLOCK = np.uint64(TILE // BLOCKS)  # cells. Unsigned numbers divide and index sooner.


class Frame(NamedTuple):
    """Where the terrain lies in the land. The origin is in the land's own units, which `reaches` explains."""

    cell: float  # m in one of those units
    origin_x: float
    origin_y: float
    origin_z: float


class Reading(NamedTuple):
    """The drained land at some points, in its own units, with one float32 for each point."""

    height: np.ndarray  # over the origin
    slope: np.ndarray
    aside: np.ndarray  # from the nearest valley's floor, up to `valleys.OPEN`
    flow: np.ndarray  # from 0 to 1 in gullies
    crest: np.ndarray  # from -1 in hollows to 1 on ribs and ridges
    # The rest are of the nearest channel, and count only where it has some influence.
    influence: np.ndarray  # from 1 up to its edge, to 0 where its banks end
    level: np.ndarray  # of its valley's floor, over the origin
    gradient: np.ndarray
    outside: np.ndarray  # from its edge, and less than 0 within it
    half_width: np.ndarray
    widest: np.ndarray  # the half width of the widest that reaches the point, such as the river that it joins


@helper
def reading_in(table: np.ndarray) -> Reading:
    """Return a table that has a row for each field as a `Reading`."""
    return Reading(
        table[0], table[1], table[2], table[3], table[4], table[5],
        table[6], table[7], table[8], table[9], table[10],
    )  # fmt: skip


@inline
def _spline_weights(offset: Real) -> tuple[Real, Real, Real]:
    """Return the weights of three cells, for a point that is `offset` from the middle of the second.

    This is a quadratic B-spline, which has no creases and never overshoots.
    """
    before, after = HALF - offset, HALF + offset
    return HALF * before * before, f32(0.75) - offset * offset, HALF * after * after


@inline
def _read_column(planes: np.ndarray, at: int, along_y: tuple) -> tuple[Real, Real, Real, Real, Real]:
    """Return the weighted sums of three cells along y, for the planes that a `Reading` begins with."""
    return (
        _weighted(planes, HEIGHT, at, along_y),
        _weighted(planes, SLOPE, at, along_y),
        _weighted(planes, ASIDE, at, along_y),
        _weighted(planes, FLOW, at, along_y),
        _weighted(planes, CREST, at, along_y),
    )


@inline
def _weighted(planes: np.ndarray, plane: int, at: int, along_y: tuple) -> Real:
    first, row = np.uint64(plane * (TILE + 2) ** 2 + at), np.uint64(TILE + 2)
    return (
        along_y[0] * planes[first] + along_y[1] * planes[first + row] + along_y[2] * planes[first + row + row]
    )


@inline
def _shore_noise(seed: int, x: float, y: float) -> tuple[float, float]:
    """Return how far a lake's shore lies back, as a share of its width: by wide bays, and by small coves."""
    bays, _, _ = noise2(noise_seed(seed, SHORE_NOISE), x / 5.5, y / 5.5)
    coves, _, _ = noise2(noise_seed(seed, SHORE_NOISE + 1), 0.6 * x + 0.8 * y, 0.6 * y - 0.8 * x)
    points, _, _ = noise2(noise_seed(seed, SHORE_NOISE + 2), 3.3 * y, 3.3 * x)
    return max(0.17 + 0.3 * bays, 0.0), max(0.15 + 0.2 * coves + 0.07 * points, 0.0)


@inline
def _first_reaching(channels: Channels, block: int, x: float, y: float) -> int:
    """Return the first entry of a block's list whose piece may reach a point, or else the list's end."""
    entry, end = i64(channels.starts[block]), channels.starts[block + 1]
    while entry < end and not may_reach(channels.pieces[channels.lists[entry]], x, y):
        entry += 1
    return entry


@inline
def _read_channels(seed: int, channels: Channels, entries: range, place: tuple, out: Reading, n: int) -> None:
    """Write the nearest channel among some entries to the point `n`. `place` is its x, y and base."""
    x, y, base = place
    # This makes the lips of falls and rapids ragged, which would otherwise look like weirs.
    skew, _, _ = noise2(noise_seed(seed, LIP_NOISE), x / LIP_SIZE, y / LIP_SIZE)
    level = gradient = half_width = widest = total = influence = 0.0
    outside = np.inf
    bays = coves = np.nan  # until a lake needs them
    for entry in entries:
        piece = channels.pieces[channels.lists[entry]]
        if not may_reach(piece, x, y):
            continue
        distance, along = nearest_on(piece, x, y, MOST_SKEW * skew)
        own_width = piece.half_width
        if piece.lake or piece.widening:
            if np.isnan(bays):
                # The seed seems to depend on the piece, or the compiler would do this for every point.
                bays, coves = _shore_noise(seed + (piece.radius < 0), x, y)
            lake = piece.lake + along * piece.widening
            own_width += lake - bays * lake - coves * min(lake, 1.5)
        if distance - own_width < bank_width(piece):
            nearness = min(1 - (distance - own_width) / bank_width(piece), 1.0)
            # Where channels meet, the level passes smoothly from one to the other.
            share = (distance / (own_width + 0.1 * BANK)) ** 2
            weight = nearness * nearness / (share * share + 0.001)
            level += weight * (piece.z - along * piece.fall - base)
            gradient += weight * piece.gradient
            half_width += weight * own_width
            widest = max(widest, nearness * own_width)
            total += weight
            outside, influence = min(outside, distance - own_width), max(influence, nearness)
    if total:
        out.level[n], out.gradient[n], out.half_width[n] = level / total, gradient / total, half_width / total
        out.outside[n], out.influence[n], out.widest[n] = outside, influence, widest


@kernel
def _read_tile(
    tile: Tile, place: tuple, frame: Frame, points: tuple, rows: np.ndarray, table: np.ndarray
) -> None:
    """Write the `Reading` of those `rows` of some points that lie on one tile, into a table of its fields.

    `place` is the seed, and the tile's level, x and y. `points` has their x and y, in metres.
    """
    seed, level, tile_x, tile_y = place
    planes, per_cell, per_metre = tile.planes.reshape(-1), 2.0**level, 1 / frame.cell
    out = reading_in(table)
    xs, ys = points
    # The points of a grid's row share their sums along y, for three columns of cells at a time.
    last_v, last_i = -1.0, -1
    along_y = _spline_weights(ZERO)
    left = middle = right = _read_column(planes, 0, along_y)
    for n in rows:
        x, y = xs[n] * per_metre + frame.origin_x, ys[n] * per_metre + frame.origin_y
        u, v = x * per_cell - tile_x * TILE, y * per_cell - tile_y * TILE
        i, j = min(i64(u), TILE - 1), min(i64(v), TILE - 1)
        at = j * (TILE + 2) + i
        if v == last_v and i == last_i + 1:
            left, middle, right = middle, right, _read_column(planes, at + 2, along_y)
        elif v != last_v or i != last_i:
            along_y = _spline_weights(f32(v - j - 0.5))
            left, middle = _read_column(planes, at, along_y), _read_column(planes, at + 1, along_y)
            right = _read_column(planes, at + 2, along_y)
        last_v, last_i = v, i
        a, b, c = _spline_weights(f32(u - i - 0.5))
        out.height[n] = a * left[0] + b * middle[0] + c * right[0] - frame.origin_z
        out.slope[n] = a * left[1] + b * middle[1] + c * right[1]
        out.aside[n] = a * left[2] + b * middle[2] + c * right[2]
        out.flow[n] = a * left[3] + b * middle[3] + c * right[3]
        out.crest[n] = a * left[4] + b * middle[4] + c * right[4]
        block = i64(np.uint64(j) // _BLOCK * np.uint64(BLOCKS) + np.uint64(i) // _BLOCK)
        first, end = _first_reaching(tile.channels, block, x, y), i64(tile.channels.starts[block + 1])
        if first < end:
            _read_channels(seed, tile.channels, range(first, end), (x, y, frame.origin_z), out, n)


@quick_kernel
def _group_by_tile(level: int, frame: Frame, xs: np.ndarray, ys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sort points by their tiles. Return each tile's x and y and the range of its points, and their order."""
    per_tile, per_metre = 2.0**level / TILE, 1 / frame.cell
    tiles = np.empty((len(xs), 4), np.int64)
    slots = np.empty(len(xs), np.int32)
    table = np.full(2 * len(xs) + 1, -1, np.int32)  # a hash table of indices into `tiles`
    count, slot = 0, -1
    for n in range(len(xs)):
        x = i64(np.floor((xs[n] * per_metre + frame.origin_x) * per_tile))
        y = i64(np.floor((ys[n] * per_metre + frame.origin_y) * per_tile))
        if slot < 0 or tiles[slot, 0] != x or tiles[slot, 1] != y:
            entry = (x * 7919 + y * 104_729) % len(table)
            while table[entry] >= 0 and (tiles[table[entry], 0] != x or tiles[table[entry], 1] != y):
                entry = (entry + 1) % len(table)
            if table[entry] < 0:
                table[entry] = count
                tiles[count, 0], tiles[count, 1], tiles[count, 3] = x, y, 0
                count += 1
            slot = table[entry]
        slots[n] = slot
        tiles[slot, 3] += 1
    total = 0
    for slot in range(count):
        tiles[slot, 2], tiles[slot, 3], total = total, total, total + tiles[slot, 3]
    order = np.empty(len(xs), np.uint32)
    for n in range(len(xs)):
        order[tiles[slots[n], 3]] = n
        tiles[slots[n], 3] += 1
    return tiles[:count], order


def read_land(shape: Shape, frame: Frame, level: int, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return one level of the land at the points (x[i], y[i]), with a row for each field of a `Reading`."""
    tiles, order = _group_by_tile(level, frame, x, y)
    table = filled(len(Reading._fields), len(x), 0.0)

    def read(group: list[int]) -> None:
        tile_x, tile_y, start, end = group
        tile = tile_at(shape, level, tile_x, tile_y)
        _read_tile(tile, (shape.seed, level, tile_x, tile_y), frame, (x, y), order[start:end], table)

    run_shared(read, tiles.tolist())
    return table


def tiles_over(
    shape: Shape, frame: Frame, level: int, square: Square
) -> Iterator[tuple[Tile, Square, Square]]:
    """Yield the tiles under a square that is in metres.

    Each comes with its part of the square, in the land's own units and then as shares of the tile.
    """
    width = TILE / 2**level
    west, east = square[0] / frame.cell + frame.origin_x, square[2] / frame.cell + frame.origin_x
    south, north = square[1] / frame.cell + frame.origin_y, square[3] / frame.cell + frame.origin_y
    for y in range(math.floor(south / width), math.floor(north / width) + 1):
        for x in range(math.floor(west / width), math.floor(east / width) + 1):
            left, bottom = max(west, x * width), max(south, y * width)
            right, top = min(east, (x + 1) * width), min(north, (y + 1) * width)
            shares = left / width - x, bottom / width - y, right / width - x, top / width - y
            yield tile_at(shape, level, x, y), (left, bottom, right, top), shares


def widest_channel(shape: Shape, frame: Frame, level: int, square: Square) -> float:
    """Return at least the largest half width of the channels that reach a square. Both are in metres."""
    widest = 0.0
    for tile, _, shares in tiles_over(shape, frame, level, square):
        widest = max(widest, _greatest_in(tile.channels.widest, shares))
    return widest * frame.cell


@quick_kernel
def _greatest_in(by_block: np.ndarray, shares: Square) -> float:
    """Return the greatest value of those blocks of a tile that meet a square, which is in shares of it."""
    west, south, east, north = shares
    greatest = 0.0
    for j in range(i64(south * BLOCKS), min(i64(north * BLOCKS) + 1, BLOCKS)):
        for i in range(i64(west * BLOCKS), min(i64(east * BLOCKS) + 1, BLOCKS)):
            greatest = max(greatest, by_block[j, i])
    return greatest
