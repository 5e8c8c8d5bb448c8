"""Noise on the grid that a tile is worked out on. Units are those of `reaches`, and grids are flattened."""

from typing import Any, NamedTuple

import numpy as np

from ....basics.jit import helper
from ....basics.noise import noise2
from ....basics.scalars import f32, smoothstep
from ...noises import noise_seed, octave_rotation
from . import gullies

TILE = 64  # cells along a tile
MARGIN = gullies.REACH + 1
SIDE = TILE + 2 * MARGIN  # cells along the grid
DIRECTIONS = (0.966, 0.259), (0.5, 0.866), (-0.259, 0.966), (-0.866, 0.5)  # evenly spread, and off the axes


class Grid(NamedTuple):
    """Where a grid lies, and the seed of its land."""

    seed: int
    first_x: int  # the cell at which it begins
    first_y: int
    cell: float


@helper
def _stretched_noise(grid: Grid, seed: Any, rotation: tuple, stretch: float) -> np.ndarray:
    """Return noise that is `stretch` times as long in the direction of its `rotation`."""
    out = np.empty(SIDE * SIDE, f32)
    (c, s), shortening = rotation, 1 / stretch
    for j in range(SIDE):
        row, y = out[j * SIDE : (j + 1) * SIDE], grid.first_y + j + 0.5
        for i in range(SIDE):
            x = grid.first_x + i + 0.5
            row[i], _, _ = noise2(seed, shortening * (c * x + s * y), c * y - s * x)
    return out


@helper
def noise_on(grid: Grid, purpose: int, size: float) -> np.ndarray:
    """Return noise that is `size` units wide. It equals `octave_values` with rotation `purpose % 5`."""
    rotation = octave_rotation(purpose % 5, size / grid.cell)
    return _stretched_noise(grid, noise_seed(grid.seed, purpose), rotation, 1.0)


@helper
def downhill_noise(grid: Grid, purpose: int, cells: float, stretch: float, heights: np.ndarray) -> np.ndarray:
    """Return noise that is some `cells` wide, and `stretch` times as long down the slopes of some heights.

    It is a mix of noises with fixed directions, in which those that suit a slope count most.
    """
    out, totals = np.zeros_like(heights), np.full(len(heights), f32(1e-30))
    west, east, south, north = heights[SIDE - 1 :], heights[SIDE + 1 :], heights, heights[2 * SIDE :]
    inner, total = out[SIDE:-SIDE], totals[SIDE:-SIDE]
    for way, (c, s) in enumerate(DIRECTIONS):
        seed = np.uint32(noise_seed(grid.seed, purpose) + way)
        noise = _stretched_noise(grid, seed, (c / cells, s / cells), stretch)[SIDE:]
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
