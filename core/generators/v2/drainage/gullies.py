"""Weathers the valleys' sides on one grid: ribs of rock, the gullies between them, and rounded tops.

Method: rain runs a few cells downhill, shared among the lower neighbours, and cuts where it gathers (after
Schott and others 2024). Each finer grid does that again on what the last one left. Shares change smoothly
with the heights, so nothing jumps while a setting is dragged. Grids are square, float32 and indexed [y, x].
"""

from typing import NamedTuple

import numpy as np

from ....basics.jit import helper
from ....basics.scalars import HALF, ONE, ZERO, clamp, f32, higher, lerp, lower, smoothstep

PASSES = 7  # cells that the rain runs
REACH = PASSES + 4  # cells from a grid's edge within which the result is wrong
RIB_HEIGHT = 1.3  # cells, on the steepest and roughest ground
GULLY_DEPTH = 1.15
SWELL_HEIGHT = 0.75  # cells, for each unit of slope
SMOOTH_ROUNDING = 0.4  # of the ridges where the ground has no roughness


class Weathering(NamedTuple):
    """How strongly each process works, from 0 to about 1."""

    ribs: float
    gullies: float
    rounding: float
    evenness: float = 1.0  # how much of them works even where the ground has no roughness


class Sides(NamedTuple):
    """The ground that is to be weathered. Each array is a flattened grid."""

    heights: np.ndarray  # in cells of this grid
    exposure: np.ndarray  # from 0 on the valleys' floors, which must stay, to 1
    roughness: np.ndarray  # from 0 to 1
    ribs: np.ndarray  # the noise from which those are made
    swells: np.ndarray  # likewise


class Weathered(NamedTuple):
    """What weathering did. Each array is a flattened grid."""

    change: np.ndarray  # of the heights
    slope: np.ndarray  # before it
    flow: np.ndarray  # from 0 to 1 in gullies
    crest: np.ndarray  # from -1 in hollows to 1 on ribs and ridges


@helper
def _neighbours(side: int) -> tuple:
    """Return the steps to a cell's eight neighbours in a flattened grid, the four straight ones first."""
    return -side, -1, 1, side, -side - 1, -side + 1, side - 1, side + 1


@helper
def _shifted(values: np.ndarray, side: int, step: int) -> np.ndarray:
    """Return a view of the cells that lie `step` from each that is not in a grid's first or last row."""
    return values[side + 1 + step : len(values) - side - 1 + step]


@helper
def _slopes_and_bulges(heights: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's slope, which is that of its sides on a crest, and its height over its neighbours."""
    slopes, bulges = np.zeros_like(heights), np.zeros_like(heights)
    here, slope, bulge = _shifted(heights, side, 0), _shifted(slopes, side, 0), _shifted(bulges, side, 0)
    for way, step in enumerate(_neighbours(side)):
        other = _shifted(heights, side, step)
        weight = f32(1 / 6 if way < 4 else 1 / 12)
        for i in range(len(here)):
            fall = here[i] - other[i]
            slope[i] += f32(1.5) * weight * fall * fall
            bulge[i] += weight * fall
    for i in range(len(slope)):
        slope[i] = np.sqrt(slope[i])
    return slopes, bulges


@helper
def _gathered_rain(heights: np.ndarray, side: int) -> np.ndarray:
    """Return how much rain reaches each cell. That is 1 on an even slope."""
    shares = np.zeros((8, len(heights)), f32)
    totals = np.full(len(heights), f32(1e-12))
    here, total = _shifted(heights, side, 0), _shifted(totals, side, 0)
    for way, step in enumerate(_neighbours(side)):
        other, share = _shifted(heights, side, step), _shifted(shares[way], side, 0)
        per_cell = f32(1 if way < 4 else 0.5**0.5)
        for i in range(len(here)):
            fall = higher(here[i] - other[i], ZERO) * per_cell
            share[i] = (fall * fall) * (fall * fall)  # so that most takes the steepest way
            total[i] += share[i]

    rain = f32(1 / (PASSES + 1))
    water, leaving = np.full(len(heights), rain), np.empty_like(heights)
    arriving = _shifted(water, side, 0)
    for _ in range(PASSES):
        for i in range(len(water)):
            leaving[i] = water[i] / totals[i]
            water[i] = rain
        for way, step in enumerate(_neighbours(side)):
            source, share = _shifted(leaving, side, -step), _shifted(shares[way], side, -step)
            for i in range(len(arriving)):
                arriving[i] += source[i] * share[i]
    return water


@helper
def weather(sides: Sides, side: int, strength: Weathering) -> Weathered:
    """Weather a grid that has `side` cells along each edge."""
    heights = sides.heights.copy()
    slopes, bulges = _slopes_and_bulges(heights, side)
    amounts, crests = np.empty_like(heights), np.empty_like(heights)
    for i in range(len(heights)):
        rough = sides.roughness[i]
        amounts[i] = (
            sides.exposure[i]
            * lerp(f32(0.2 * strength.evenness), ONE, rough)
            * smoothstep(0.05, 0.9, slopes[i])
        )
        rib = f32(0.6) - f32(2) * np.sqrt(sides.ribs[i] * sides.ribs[i] + f32(0.003))
        rounding = lerp(f32(SMOOTH_ROUNDING), f32(strength.rounding), rough)
        worn = f32(1.2) * rounding * sides.exposure[i] * higher(bulges[i], ZERO)
        # All slopes have swells, which are too low to hold back water.
        swell = (
            f32(SWELL_HEIGHT)
            * (f32(0.5 * strength.evenness) + rough)
            * lower(slopes[i], f32(0.7))
            * sides.swells[i]
        )
        worn -= f32(strength.ribs) * sides.exposure[i] * swell
        # Ribs from the coarser grid have come out round.
        worn -= f32(strength.ribs) * amounts[i] * f32(1.5) * clamp(bulges[i] - f32(0.03), ZERO, f32(0.1))
        heights[i] += f32(RIB_HEIGHT * strength.ribs) * amounts[i] * rib - worn
        crests[i] = f32(3) * bulges[i] + f32(strength.ribs) * amounts[i] * rib

    flows = _gathered_rain(heights, side)
    for i in range(len(flows)):
        flows[i] = smoothstep(0.5, 2.6, flows[i])
    _, peaks = _slopes_and_bulges(flows, side)
    for i in range(len(heights)):
        # A gully that is one cell wide would show the grid.
        cut = f32(strength.gullies) * amounts[i] * (flows[i] - f32(0.4) * peaks[i] - f32(0.2))
        heights[i] -= f32(GULLY_DEPTH) * cut + sides.heights[i]
        crests[i] = clamp(crests[i] - cut, -ONE, ONE)
        flows[i] *= lower(HALF + amounts[i], ONE) * sides.exposure[i]
    return Weathered(heights, slopes, flows, crests)
