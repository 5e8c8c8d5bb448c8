"""The tops of the crags, for far ground.

Generator 1 searches each point with steps of its own. Here all points take the same steps through one cell of
the noise at a time, so the search is vectorised.
"""

import numpy as np

from ...basics.jit import inline, kernel
from ...basics.noise import NOISE3_PEAK, cell_ends, clamp_to_peak, noise_in_cell
from ...basics.scalars import ONE, ZERO, Real, f32, higher, i64, lerp, lower
from ..noises import noise_seed
from ..relief import Relief
from ..v1.crags import CRAG_GAIN, CRAG_HEIGHT, CRAG_NOISE, CRAG_STEEPEST, CRAG_WIDTH, marks_of

STEPS = 4  # through one cell. A ledge that is thinner than one may be missed.
REFINEMENTS = 2  # steps of false position that place the ground within the last step


@inline
def _depth(ends: tuple, bottom: Real, crag: Real, share: Real) -> Real:
    """Return the depth under the crags at a share of the way up a cell, whose `bottom` is over the land."""
    return crag * clamp_to_peak(noise_in_cell(ends, share)) - (bottom + share * f32(CRAG_HEIGHT))


@inline
def _search_cell(ends: tuple, bottom: Real, crag: Real, was_rock: bool) -> tuple[Real, Real]:
    """Return how far the top of the rock in a cell is over the land, and the metres of air under any rock.

    The first is minus infinity without such a top. `was_rock` says that rock lies over the cell.
    """
    air, in_air = ONE, lower(_depth(ends, bottom, crag, ONE), ZERO)  # rounding may have made it rock
    rock, in_rock = ZERO, ONE
    is_found, gap = False, ZERO
    for step in range(STEPS):
        share = f32(1 - (step + 1) / STEPS)
        depth = _depth(ends, bottom, crag, share)
        is_rock = depth > ZERO
        gap += f32(CRAG_HEIGHT / STEPS) if (is_found | was_rock) & ~is_rock else ZERO
        rock, in_rock = (rock, in_rock) if is_found else (share, depth)
        is_found |= is_rock
        air, in_air = (air, in_air) if is_found else (share, depth)
    for _ in range(REFINEMENTS):
        guess = lerp(air, rock, in_air / (in_air - in_rock))
        depth = _depth(ends, bottom, crag, guess)
        air, in_air = (air, in_air) if depth > ZERO else (guess, depth)
        rock, in_rock = (guess, depth) if depth > ZERO else (rock, in_rock)
    top = bottom + lerp(air, rock, in_air / (in_air - in_rock)) * f32(CRAG_HEIGHT)
    return top if is_found & ~was_rock else f32(-np.inf), gap


@kernel
def topmost(seed: int, relief: Relief, points: tuple, overhang: float) -> tuple:
    """Return the results of `tops.topmost`, for steps of `CRAG_HEIGHT / STEPS`."""
    total, crag_seed = len(relief.height), i64(noise_seed(seed, CRAG_NOISE))
    heights, marks = relief.height.copy(), np.empty((3, total), f32)
    flows, sediments, curvatures = marks[0], marks[1], marks[2]
    rows, count = np.empty(total, np.uint32), 0  # the points whose search goes on
    for i in range(total):
        flows[i], sediments[i], curvatures[i] = marks_of(relief, i)
    for i in range(total if overhang else 0):
        rows[count] = i
        count += relief.cliff[i] > 0

    places, cells, values = np.empty((2, count)), np.empty(count, np.int32), np.zeros((6, count), f32)
    x, y = places[0], places[1]
    bottoms, crags, tops, gaps, new_tops, new_gaps = (
        values[0],
        values[1],
        values[2],
        values[3],
        values[4],
        values[5],
    )
    for n, i in enumerate(rows[:count]):
        x[n], y[n] = points[0][i] * (1 / CRAG_WIDTH), points[1][i] * (1 / CRAG_WIDTH)
        crags[n], tops[n] = f32(CRAG_GAIN * overhang) * relief.cliff[i], -np.inf
        cells[n] = np.floor((heights[i] + crags[n] * NOISE3_PEAK + 0.01) * (1 / CRAG_HEIGHT))
        bottoms[n] = cells[n] * CRAG_HEIGHT - heights[i]

    most_air = ZERO
    while count:
        for n in range(count):
            ends = cell_ends(crag_seed, x[n], y[n], cells[n])
            new_tops[n], new_gaps[n] = _search_cell(ends, bottoms[n], crags[n], tops[n] > f32(-np.inf))
        left = 0
        for n in range(count):
            top, gap, crag, bottom = higher(tops[n], new_tops[n]), gaps[n] + new_gaps[n], crags[n], bottoms[n]
            heights[rows[n]], most_air = relief.height[rows[n]] + top, higher(most_air, gap)
            rows[left], x[left], y[left], cells[left] = rows[n], x[n], y[n], cells[n] - 1
            bottoms[left], crags[left], tops[left], gaps[left] = bottom - f32(CRAG_HEIGHT), crag, top, gap
            may_overhang = (crag * f32(CRAG_STEEPEST) > ONE) & (bottom > -crag * f32(NOISE3_PEAK))
            left += may_overhang | (top == f32(-np.inf))
        count = left
    return heights, marks, most_air
