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
from ....basics.scalars import ONE, ZERO, clamp, f32, higher, lerp, lower, smoothstep
from ....basics.workers import cached_once
from . import glaciers, gullies, network
from .channels import FINEST_CHANNEL, Channels, Rivers, find_channels
from .gullies import Sides, Weathering
from .noise_grids import MARGIN, SIDE, TILE, Grid, doubled, downhill_noise, nearness_to, noise_on
from .pieces import CLEARING, Section, make_pieces
from .valleys import WIDEST, valley_heights

WALL_NOISE = 230  # and the next three
SWELL_NOISE = 238
RIB_NOISE = 240  # and one more for each level

FINEST = 5
ALL_CHANNELS_FROM = 3  # the level from which a tile lists even its narrowest channels
KEPT_TILES = 500  # of about 110 kB each
_COARSER_SIDE = SIDE // 2 + 4
WALL_VARIATION = (7.0, 0.3), (2.9, 0.24), (1.3, 0.14), (0.6, 0.05)  # each noise's size, and its share
CLEARING_FACTOR = 0.9  # the most by which the walls round the origin are multiplied
RIB_SIZE, SWELL_SIZE = 6.5, 5.0  # cells of each level
# For each level: the strength of its ribs and gullies, and how many times as long as wide the ribs are.
LEVEL_STRENGTHS = (0.0, 0.35, 0.75, 0.8, 0.8, 0.8)
RIB_STRETCHES = (1.0, 3.5, 3.2, 2.4, 1.7, 1.4)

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
def _wall_factors(grid: Grid, clearing: np.ndarray) -> np.ndarray:
    """Return the factors by which the valleys' walls are steeper or gentler, indexed [y, x]."""
    factors = np.ones(SIDE * SIDE, f32)
    for octave, (size, share) in enumerate(WALL_VARIATION):
        noise = noise_on(grid, WALL_NOISE + octave, size)
        for i in range(len(factors)):
            factors[i] += f32(share) * noise[i]
    for i in range(len(factors)):
        factors[i] = lerp(factors[i], lower(factors[i], f32(CLEARING_FACTOR)), clearing[i])
    return factors.reshape(SIDE, SIDE)


@kernel
def _make_planes(
    shape: Shape, level: int, first: tuple[int, int], reaches: np.ndarray, coarser: np.ndarray
) -> np.ndarray:
    """Return a tile's planes. Its grid begins at the cell `first`, and `coarser` has what passes on to it."""
    cell, ice = 1 / 2**level, shape.section.ice
    grid = Grid(shape.seed, first[0], first[1], cell)
    pieces = make_pieces(shape.seed, shape.section, shape.origin, reaches, (first[0] * cell, first[1] * cell))
    clearing = nearness_to(grid, shape.origin, CLEARING / 2)
    bare = valley_heights(pieces, cell, _wall_factors(grid, clearing))
    valleys, asides, _, fans = bare
    altitudes = glaciers.altitudes_of(grid, valleys) if ice else np.zeros_like(valleys)
    if ice:
        glaciers.add_rubble(grid, ice, clearing, altitudes, bare)
        glaciers.add_scarps(grid, ice, altitudes, bare)
    scoured = glaciers.scour(grid, ice, altitudes, bare) if ice else np.zeros_like(valleys)
    earlier, flows, crests = [doubled(plane).reshape(-1) for plane in coarser]

    heights, exposure = np.empty_like(valleys), np.empty_like(valleys)
    for i in range(len(valleys)):
        asides[i] = clamp((valleys[i] - fans[i]) / f32(0.5), ZERO, asides[i])  # a fan counts as a floor
        valleys[i] = higher(valleys[i], fans[i])
        in_cells = asides[i] * f32(1 / cell)
        earlier[i] *= smoothstep(-0.5, 1.5, in_cells)  # so that the floors come out ever more exactly
        heights[i] = (valleys[i] + earlier[i]) * f32(1 / cell)
        exposure[i] = smoothstep(0.0, min(2.5, 1.4 / cell), in_cells)
    sides = Sides(
        heights,
        exposure,
        glaciers.roughness_of(grid, ice, (altitudes, scoured), asides),
        downhill_noise(grid, RIB_NOISE + level, RIB_SIZE, RIB_STRETCHES[level], heights),
        noise_on(grid, SWELL_NOISE, SWELL_SIZE * cell),
    )
    ribs, cuts, rounding, evenness = shape.weathering
    strength = Weathering(
        ribs * LEVEL_STRENGTHS[level], cuts * LEVEL_STRENGTHS[level], rounding * min(level / 2, 1.0), evenness
    )
    weathered = gullies.weather(sides, SIDE, strength)

    planes = np.empty((6, TILE + 2, TILE + 2), f32)
    for y in range(TILE + 2):
        for x in range(TILE + 2):
            i = (y + MARGIN - 1) * SIDE + x + MARGIN - 1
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
        tiles = workers.run_shared(lambda part: tile_at(shape, level - 1, part[0][0], part[1][0]), parts)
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
    first = x * TILE - MARGIN, y * TILE - MARGIN
    west, south = first[0] * cell, first[1] * cell
    square = west, south, west + SIDE * cell, south + SIDE * cell
    reaches = network.reaches_near(shape.seed, square, WIDEST)
    planes = _make_planes(shape, level, first, reaches, _coarser_planes(shape, level, first))
    width, least = TILE * cell, FINEST_CHANNEL * cell if level < ALL_CHANNELS_FROM else 0.0
    return Tile(planes, find_channels(reaches, (x * width, y * width), width, shape.rivers, least))
