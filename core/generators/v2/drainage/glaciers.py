"""What ice adds to the valleys that it has filled: rubble, scarps, bowls, scoured rock and smooth slopes.

Each function takes an `amount` of glaciation, from 0 to about 1. Units are those of `reaches`.
"""

import numpy as np

from ....basics.jit import helper
from ....basics.noise import noise2
from ....basics.scalars import ONE, clamp, f32, smoothstep
from ...noises import noise_seed
from .noise_grids import Grid, noise_on
from .trunks import BASIN_DEPTH, BASIN_NOISE, BASIN_SIZE
from .valleys import CLEAR, Valleys

ROUGHNESS_NOISE = 234  # and the next
KNOLL_NOISE = 236  # and the next
FOLD_NOISE = 246  # and the next two
SCOUR_NOISE = 340  # and one more for each of `KNOBS`

KNOLL_SIZE, KNOLL_HEIGHT = 1.5, 0.1
SHEET_DEPTH = 0.16
FOLD_SIZE, FOLD_HEIGHT = 45.0, 9.0
BED_THICKNESS, SCARP_HEIGHT = 2.9, 0.38
SCARP_PATCH_SIZE = 13.0  # of the noise that says where the beds stand out
SCOUR_SIZE, BOWL_BEND = 14.0, 0.5
KNOBS = (2.1, 0.25), (0.9, 0.085), (0.4, 0.03)  # the size and the height of each noise
ROUGHNESS_SIZE = 9.5
TRIMLINE = 4.0  # over the trunk rivers: how high the ice stood


@helper
def altitudes_of(grid: Grid, heights: np.ndarray) -> np.ndarray:
    """Return about how far some heights lie over the trunk rivers round them."""
    out = noise_on(grid, BASIN_NOISE, BASIN_SIZE)
    for i in range(len(out)):
        out[i] = heights[i] - f32(BASIN_DEPTH) * out[i]
    return out


@helper
def add_rubble(
    grid: Grid, amount: float, clearing: np.ndarray, altitudes: np.ndarray, valleys: Valleys
) -> None:
    """Add knolls, and a sheet that the streams have cut into. Where `clearing` is 1, there is no knoll."""
    wide = noise_on(grid, KNOLL_NOISE, KNOLL_SIZE)
    narrow = noise_on(grid, KNOLL_NOISE + 1, 0.37 * KNOLL_SIZE)
    heights, asides, to_stream, _ = valleys
    for i in range(len(heights)):
        room = smoothstep(0.1, CLEAR, to_stream[i]) * (ONE - clearing[i] * clearing[i])
        knoll = smoothstep(-0.05, 1.1, wide[i] + f32(0.45) * narrow[i])
        sheet = asides[i] / (asides[i] + f32(0.2)) * smoothstep(0.9, -0.5, wide[i])
        sheet *= f32(0.2) + f32(0.8) * smoothstep(0.8, 3.0, altitudes[i])  # a plain's streams are no trenches
        heights[i] += f32(amount) * (f32(KNOLL_HEIGHT) * room * knoll + f32(SHEET_DEPTH) * sheet)


@helper
def add_scarps(grid: Grid, amount: float, altitudes: np.ndarray, valleys: Valleys) -> None:
    """Add the edges of hard beds of rock. Those are folded, and so cross the slopes at all angles."""
    folds, patches = noise_on(grid, FOLD_NOISE, FOLD_SIZE), noise_on(grid, FOLD_NOISE + 1, SCARP_PATCH_SIZE)
    seed = noise_seed(grid.seed, FOLD_NOISE + 2)
    heights, asides, _, _ = valleys
    for i in range(len(heights)):
        bed, _, _ = noise2(seed, (heights[i] + FOLD_HEIGHT * folds[i]) / BED_THICKNESS, 0.7 * patches[i])
        step = bed / np.sqrt(bed * bed + f32(0.012)) - f32(1.5) * bed
        share = smoothstep(-0.3, 0.3, patches[i]) * smoothstep(0.0, 0.6, asides[i])
        share *= smoothstep(1.0, 2.5, altitudes[i])  # on a plain, a step would hold back water
        heights[i] += f32(SCARP_HEIGHT * amount) * share * step


@helper
def scour(grid: Grid, amount: float, altitudes: np.ndarray, valleys: Valleys) -> np.ndarray:
    """Add bowls and knobs where the ice has scoured the rock, and return how far it has, from 0 to 1."""
    scoured, (heights, asides, to_stream, _) = noise_on(grid, SCOUR_NOISE, SCOUR_SIZE), valleys
    for i in range(len(scoured)):
        share = f32(amount) * smoothstep(-0.1, 0.25, scoured[i]) * smoothstep(2.0, 4.5, altitudes[i])
        # The valleys' heads are bowls there, with gentle floors and steep rims.
        heights[i] += f32(BOWL_BEND) * share * asides[i] * (asides[i] - ONE)
        scoured[i] = share * smoothstep(1.3, 0.6, asides[i])
    for octave, (size, height) in enumerate(KNOBS):
        if size > grid.cell:
            knobs = noise_on(grid, SCOUR_NOISE + 1 + octave, size)
            for i in range(len(knobs)):
                room = smoothstep(0.0, 0.35 * size, asides[i]) * smoothstep(0.1, CLEAR, to_stream[i])
                knob = knobs[i] / np.sqrt(knobs[i] * knobs[i] + f32(0.045))  # with a flat top and steep sides
                heights[i] += f32(height) * scoured[i] * room * knob
    return scoured


@helper
def roughness_of(grid: Grid, amount: float, ground: tuple, asides: np.ndarray) -> np.ndarray:
    """Return how rough the ground is, from 0 to 1. It is smoother where the ice lay, and at walls' feet.

    `ground` has the altitudes, and how far it is scoured.
    """
    altitudes, scoured = ground
    is_fine = grid.cell < 0.1  # so that small forms are not always rough where large ones are
    out = noise_on(grid, ROUGHNESS_NOISE + is_fine, ROUGHNESS_SIZE)
    for i in range(len(out)):
        over_ice = clamp((altitudes[i] - f32(TRIMLINE)) / f32(11), -ONE, ONE)
        out[i] = smoothstep(-0.3, 0.6, out[i] + f32(0.1) * asides[i] + f32(amount) * over_ice)
        out[i] *= ONE - f32(0.6) * scoured[i]
    return out
