"""Noise on the grid that a tile is worked out on. Units are those of `reaches`, and grids are flattened."""

from typing import Any, NamedTuple

import numpy as np

from ....basics.jit import helper, inline
from ....basics.noise import noise2
from ....basics.scalars import Real, f32, i64, smoothstep
from ...noises import noise_seed, octave_rotation
from . import gullies

TILE = 64  # cells along a tile
MARGIN = gullies.REACH + 1
SIDE = TILE + 2 * MARGIN  # cells along the grid
LEAST_SAMPLES = 5  # across a noise that is interpolated
MOST_HALVINGS = 3  # of a grid, after which it would begin at an odd cell
DIRECTIONS = (0.966, 0.259), (0.5, 0.866), (-0.259, 0.966), (-0.866, 0.5)  # evenly spread, and off the axes


class Grid(NamedTuple):
    """Where a grid lies, and the seed of its land."""

    seed: int
    first_x: int  # the cell at which it begins
    first_y: int
    cell: float


@inline
def _between(a: Real, b: Real, c: Real, d: Real) -> Real:
    """Return the cubic through four values, a quarter of the way from the third back to the second."""
    return f32(-3 / 128) * a + f32(29 / 128) * b + f32(111 / 128) * c + f32(-9 / 128) * d


@helper
def doubled(coarse: np.ndarray) -> np.ndarray:
    """Return a square grid with cells half as wide, by cubic interpolation. It lacks two on each side."""
    count = len(coarse) - 4
    out, row = np.empty((2 * count, 2 * count), f32), np.empty(len(coarse), f32)
    for j in range(2 * count):
        middle, way = j // 2 + 2, 1 if j % 2 else -1
        a, b, c, d = coarse[middle + 2 * way], coarse[middle + way], coarse[middle], coarse[middle - way]
        for i in range(len(row)):
            row[i] = _between(a[i], b[i], c[i], d[i])
        fine = out[j]
        for i in range(count):
            fine[2 * i] = _between(row[i], row[i + 1], row[i + 2], row[i + 3])
            fine[2 * i + 1] = _between(row[i + 4], row[i + 3], row[i + 2], row[i + 1])
    return out


@helper
def _stretched_noise(
    first: tuple[int, int], side: int, seed: Any, rotation: tuple, stretch: float
) -> np.ndarray:
    """Return a square of noise that is `stretch` times as long in the direction of its `rotation`."""
    out = np.empty((side, side), f32)
    (c, s), shortening = rotation, 1 / stretch
    for j in range(side):
        row, y = out[j], first[1] + j + 0.5
        for i in range(side):
            x = first[0] + i + 0.5
            row[i], _, _ = noise2(seed, shortening * (c * x + s * y), c * y - s * x)
    return out


@helper
def noise_on(grid: Grid, purpose: int, size: float) -> np.ndarray:
    """Return noise that is `size` units wide. It is nearly `octave_values` with rotation `purpose % 5`.

    Wide noise is interpolated from a coarser grid.
    """
    first, side, cells, halvings = (grid.first_x, grid.first_y), i64(SIDE), size / grid.cell, 0
    while cells >= 2 * LEAST_SAMPLES and halvings < MOST_HALVINGS:
        first, side = (first[0] // 2 - 2, first[1] // 2 - 2), side // 2 + 4
        cells, halvings = cells / 2, halvings + 1
    noise = _stretched_noise(
        first, side, noise_seed(grid.seed, purpose), octave_rotation(purpose % 5, cells), 1.0
    )
    for _ in range(halvings):
        noise = doubled(noise)
    return noise.reshape(-1)


@helper
def downhill_noise(grid: Grid, purpose: int, cells: float, stretch: float, heights: np.ndarray) -> np.ndarray:
    """Return noise that is some `cells` wide, and `stretch` times as long down the slopes of some heights.

    It is a mix of noises with fixed directions, in which those that suit a slope count most.
    """
    out, totals = np.zeros_like(heights), np.full(len(heights), f32(1e-30))
    west, east, south, north = heights[SIDE - 1 :], heights[SIDE + 1 :], heights, heights[2 * SIDE :]
    inner, total = out[SIDE:-SIDE], totals[SIDE:-SIDE]
    first = grid.first_x, grid.first_y
    for way, (c, s) in enumerate(DIRECTIONS):
        seed = np.uint32(noise_seed(grid.seed, purpose) + way)
        noise = _stretched_noise(first, i64(SIDE), seed, (c / cells, s / cells), stretch).reshape(-1)[SIDE:]
        for i in range(len(inner)):
            rise = (east[i] - west[i]) * f32(c) + (north[i] - south[i]) * f32(s)
            weight = (rise * rise) * (rise * rise) * (rise * rise)
            inner[i] += weight * noise[i]
            total[i] += weight * weight
    for i in range(len(out)):
        out[i] /= np.sqrt(totals[i])
    return out


@helper
def nearness_to(grid: Grid, place: tuple[float, float], radius: float) -> np.ndarray:
    """Return 1 within half a `radius` of a place, which falls to 0 at that radius."""
    out = np.empty(SIDE * SIDE, f32)
    for j in range(SIDE):
        y = f32((grid.first_y + j + 0.5) * grid.cell - place[1])
        for i in range(SIDE):
            x = f32((grid.first_x + i + 0.5) * grid.cell - place[0])
            out[j * SIDE + i] = smoothstep(radius, radius / 2, np.sqrt(x * x + y * y))
    return out
