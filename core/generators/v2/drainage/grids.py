"""The land as tiles of heights and marks, on ever finer grids. Units are those of `reaches`.

Level 0 has the cells of the finest drainage grid, and each higher level halves them. Every level lays out
the valleys afresh, adds the weathering of the coarser levels, and weathers the result once more. So ground
that is seen from afar needs only coarse tiles.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from ....basics import workers
from ....basics.jit import helper, kernel
from ....basics.noise import noise2
from ....basics.scalars import ONE, ZERO, clamp, f32, smoothstep
from ....basics.workers import cached_once
from ...noises import noise_seed, octave_rotation
from . import gullies, network
from .channels import FINEST_CHANNEL, Channels, Rivers, find_channels
from .gullies import Sides, Weathering
from .pieces import Section, make_pieces
from .valleys import WIDEST, valley_heights

WALL_NOISE = 230  # and the next two
ROUGHNESS_NOISE = 234  # and the next
RIB_NOISE = 240  # and one more for each level

FINEST = 5
KEPT_TILES = 500  # of about 110 kB each
TILE = 64  # cells along a tile, which also keeps one more on each side
_MARGIN = gullies.REACH + 1
_SIDE = TILE + 2 * _MARGIN  # cells along the grid that a tile is worked out on
_COARSER_SIDE = _SIDE // 2 + 4
WALL_VARIATION = ((7.0, 0.3), (2.9, 0.24), (1.2, 0.13))  # each noise's size, and its share of the walls
RIB_SIZE = 7.5  # cells of each level
LEVEL_STRENGTHS = (0.0, 0.35, 0.7, 0.9, 0.9, 0.8)  # of the ribs and gullies

# The planes of a tile. The first three pass on to the next level.
WEATHERED, FLOW, CREST, HEIGHT, SLOPE, ASIDE = range(6)
_PASSED_ON = 3


class Shape(NamedTuple):
    """All that the tiles depend on."""

    seed: int
    section: Section
    weathering: Weathering
    rivers: Rivers
    origin: tuple[float, float]  # of the terrain


class Tile(NamedTuple):
    """One square of one level."""

    planes: np.ndarray  # [plane, y, x], with one more cell on each side
    channels: Channels


@helper
def _noise_grid(seed: int, purpose: int, size: float, first: tuple[int, int]) -> np.ndarray:
    """Return a flattened grid of noise that is `size` cells wide. The grid begins at the cell `first`."""
    out = np.empty(_SIDE * _SIDE, f32)
    own_seed = noise_seed(seed, purpose)
    c, s = octave_rotation(purpose % 5, size)
    for j in range(_SIDE):
        row, y = out[j * _SIDE : (j + 1) * _SIDE], first[1] + j + 0.5
        for i in range(_SIDE):
            x = first[0] + i + 0.5
            row[i], _, _ = noise2(own_seed, c * x + s * y, c * y - s * x)
    return out


@helper
def _doubled_rows(coarse: np.ndarray) -> np.ndarray:
    """Return a grid with cubic interpolation between its rows, less two at each end, and transposed."""
    out = np.empty((coarse.shape[1], 2 * (len(coarse) - 4)), f32)
    near, next_to, beyond, behind = f32(111 / 128), f32(29 / 128), f32(-3 / 128), f32(-9 / 128)
    for j in range(len(coarse) - 4):
        a, b, c, d, e = coarse[j], coarse[j + 1], coarse[j + 2], coarse[j + 3], coarse[j + 4]
        for i in range(len(out)):
            out[i, 2 * j] = beyond * a[i] + next_to * b[i] + near * c[i] + behind * d[i]
            out[i, 2 * j + 1] = beyond * e[i] + next_to * d[i] + near * c[i] + behind * b[i]
    return out


@helper
def _doubled(coarse: np.ndarray) -> np.ndarray:
    """Return the flattened grid of the next finer level."""
    return _doubled_rows(_doubled_rows(coarse)).reshape(-1)


@helper
def _wall_factors(seed: int, first: tuple[int, int], cell: float) -> np.ndarray:
    """Return the factors by which the valleys' walls are steeper or gentler, indexed [y, x]."""
    factors = np.ones(_SIDE * _SIDE, f32)
    for octave, (size, share) in enumerate(WALL_VARIATION):
        noise = _noise_grid(seed, WALL_NOISE + octave, size / cell, first)
        for i in range(len(factors)):
            factors[i] += f32(share) * noise[i]
    return factors.reshape(_SIDE, _SIDE)


@kernel
def _make_planes(
    shape: Shape, level: int, first: tuple[int, int], reaches: np.ndarray, coarser: np.ndarray
) -> np.ndarray:
    """Return a tile's planes. Its grid begins at the cell `first`, and `coarser` has what passes on to it."""
    seed, cell = shape.seed, 1 / 2**level
    pieces = make_pieces(seed, shape.section, shape.origin, reaches, (first[0] * cell, first[1] * cell))
    valley_grid, aside_grid = valley_heights(pieces, cell, _wall_factors(seed, first, cell))
    valleys, asides = valley_grid.reshape(-1), aside_grid.reshape(-1)
    earlier, flows, crests = _doubled(coarser[WEATHERED]), _doubled(coarser[FLOW]), _doubled(coarser[CREST])

    heights, exposure = np.empty_like(valleys), np.empty_like(valleys)
    roughness = _noise_grid(seed, ROUGHNESS_NOISE + level // 3, 6.5 / cell, first)
    for i in range(len(valleys)):
        in_cells = asides[i] * f32(1 / cell)
        earlier[i] *= smoothstep(-0.5, 1.5, in_cells)  # so that the floors come out ever more exactly
        heights[i] = (valleys[i] + earlier[i]) * f32(1 / cell)
        exposure[i] = smoothstep(0.0, min(2.5, 1.4 / cell), in_cells)
        # Loose rock smooths the feet of the walls.
        roughness[i] = f32(0.16) + f32(0.9) * smoothstep(-0.15, 0.6, roughness[i] + f32(0.35) * asides[i])
    noise = _noise_grid(seed, RIB_NOISE + level, RIB_SIZE, first)
    ribs, cuts, rounding = shape.weathering
    strength = Weathering(
        ribs * LEVEL_STRENGTHS[level], cuts * LEVEL_STRENGTHS[level], rounding * min(level / 2, 1.0)
    )
    weathered = gullies.weather(Sides(heights, exposure, roughness, noise), _SIDE, strength)

    planes = np.empty((6, TILE + 2, TILE + 2), f32)
    for y in range(TILE + 2):
        for x in range(TILE + 2):
            i = (y + _MARGIN - 1) * _SIDE + x + _MARGIN - 1
            planes[WEATHERED, y, x] = earlier[i] + weathered.change[i] * f32(cell)
            planes[HEIGHT, y, x] = valleys[i] + planes[WEATHERED, y, x]
            planes[FLOW, y, x] = clamp(f32(0.65) * flows[i] + f32(0.45) * weathered.flow[i], ZERO, ONE)
            planes[CREST, y, x] = f32(0.7) * crests[i] + f32(0.5) * weathered.crest[i]
            planes[SLOPE, y, x], planes[ASIDE, y, x] = weathered.slope[i], asides[i]
    return planes


def _coarser_planes(shape: Shape, level: int, first: tuple[int, int]) -> np.ndarray:
    """Return what passes on to a level's grid that begins at the cell `first`, from up to four tiles."""
    out = np.zeros((_PASSED_ON, _COARSER_SIDE, _COARSER_SIDE), f32)
    if level > 1:  # level 0 is not weathered
        parts = list(product(_tiles_along(first[0] // 2 - 2), _tiles_along(first[1] // 2 - 2)))
        tiles = workers.run(lambda part: tile_at(shape, level - 1, part[0][0], part[1][0]), parts)
        for tile, ((_, columns, into_columns), (_, rows, into_rows)) in zip(tiles, parts, strict=True):
            out[:, into_rows, into_columns] = tile.planes[:_PASSED_ON, rows, columns]
    return out


def _tiles_along(start: int) -> list[tuple[int, slice, slice]]:
    """Return the tiles along one side of a coarser grid, and where their cells lie in them and in it."""
    parts = []
    end = start + _COARSER_SIDE
    for tile in range(start // TILE, (end - 1) // TILE + 1):
        low, high = max(start, tile * TILE), min(end, (tile + 1) * TILE)
        parts.append(
            (tile, slice(low - tile * TILE + 1, high - tile * TILE + 1), slice(low - start, high - start))
        )
    return parts


@cached_once(KEPT_TILES)
def tile_at(shape: Shape, level: int, x: int, y: int) -> Tile:
    """Return one tile of the land."""
    cell = 1 / 2**level
    first = x * TILE - _MARGIN, y * TILE - _MARGIN
    west, south = first[0] * cell, first[1] * cell
    square = west, south, west + _SIDE * cell, south + _SIDE * cell
    reaches = network.reaches_near(shape.seed, square, WIDEST)
    planes = _make_planes(shape, level, first, reaches, _coarser_planes(shape, level, first))
    width, least = TILE * cell, FINEST_CHANNEL * cell if level < FINEST else 0.0
    return Tile(planes, find_channels(reaches, (x * width, y * width), width, shape.rivers, least))
