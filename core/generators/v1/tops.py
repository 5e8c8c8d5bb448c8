"""The topmost open ground as a height, with its crags, for far ground and for quick queries."""

import numpy as np

from ...basics.jit import inline, kernel
from ...basics.noise import NOISE3_PEAK, Upright, clamp_to_peak, noise_on_upright, upright_at
from ...basics.scalars import ONE, ZERO, Real, f32, higher, i64, lerp
from ..noises import noise_seed
from ..relief import Relief
from .crags import CRAG_GAIN, CRAG_HEIGHT, CRAG_NOISE, CRAG_STEEPEST, CRAG_WIDTH, marks_of

REFINEMENTS = 3  # steps of false position that place the ground within the last step


@inline
def _depth(line: Upright, ground: tuple[Real, Real], rise: Real) -> tuple[Real, Upright]:
    """Return how far a point is under the ground, and `line` moved to it.

    `ground` is the height and the crag there, and the point is `rise` metres over that height.
    """
    height, crag = ground
    noise, line = noise_on_upright(line, (np.float64(height) + rise) * (1 / CRAG_HEIGHT))
    return crag * clamp_to_peak(noise) - rise, line


@inline
def _search(line: Upright, ground: tuple[Real, Real], least_step: Real) -> tuple[Real, Real]:
    """Return how far the topmost rock is over the height in `ground`, and the metres of air under that."""
    _, crag = ground
    reach = crag * f32(NOISE3_PEAK) + f32(0.01)
    per_depth = ONE / (ONE + crag * f32(CRAG_STEEPEST))  # a step of this times the depth passes no rock
    air = rock = reach
    in_rock, line = _depth(line, ground, rock)
    in_air = in_rock
    while in_rock <= 0:
        air, in_air = rock, in_rock
        rock -= higher(-in_air * per_depth, least_step)
        in_rock, line = _depth(line, ground, rock)
    below, depth_below = rock, in_rock

    for _ in range(REFINEMENTS):
        guess = lerp(air, rock, in_air / (in_air - in_rock))
        depth, line = _depth(line, ground, guess)
        air, in_air = (air, in_air) if depth > 0 else (guess, depth)
        rock, in_rock = (guess, depth) if depth > 0 else (rock, in_rock)

    gap = ZERO
    while crag * f32(CRAG_STEEPEST) > ONE and below > -reach:  # gentler crags have no overhangs
        step = higher(abs(depth_below) * per_depth, least_step)
        below -= step
        depth_below, line = _depth(line, ground, below)
        gap += step if depth_below < 0 else ZERO
    return lerp(air, rock, in_air / (in_air - in_rock)), gap


@kernel
def topmost(seed: int, relief: Relief, points: tuple, overhang: float, least_step: float) -> tuple:
    """Return the topmost open ground over the points (x[i], y[i]), whose relief is given.

    The results are its heights, its (3, n) marks, and the most air that is under any of it, in metres.
    A ledge that is thinner than `least_step` may be missed.
    """
    x, y = points
    heights = np.empty(len(x), f32)
    marks = np.empty((3, len(x)), f32)
    for i in range(len(x)):
        heights[i] = relief.height[i]
        marks[0, i], marks[1, i], marks[2, i] = marks_of(relief, i)
    crag_seed = i64(noise_seed(seed, CRAG_NOISE))
    most_air = ZERO
    for i in range(len(x)):
        crag = f32(CRAG_GAIN * overhang) * relief.cliff[i]
        if crag > 0:
            line = upright_at(crag_seed, x[i] * (1 / CRAG_WIDTH), y[i] * (1 / CRAG_WIDTH))
            rise, air = _search(line, (heights[i], crag), f32(least_step))
            heights[i] += rise
            most_air = higher(most_air, air)
    return heights, marks, most_air
