"""Gullies and spurs that run down any slope, without a simulation.

Each octave lays stripes along the slope that the last one left, so they branch. On the last one's crests and
floors the stripes give way to its own value, so spurs stay sharp and gullies unbroken.
"""

from typing import Any, NamedTuple

import numpy as np

from ...basics.jit import inline, kernel
from ...basics.noise import hash_component, lattice_hash, split_coordinate
from ...basics.scalars import HALF, ONE, TWO, Real, ease, f32, lerp
from ..noises import Points, noise_seed, octave_rotation

FINEST = 9.0  # m between stripes; finer octaves are left out
BRANCHING = 3.4  # how far gullies steer finer ones. Their true slope would twist them into knots.

# The rows of the array that `cut_gullies` works in. Its caller fills the first three.
SLOPE_X_ROW, SLOPE_Y_ROW, CREST_ROW = 0, 1, 2
_RISE_ROW, _FLOW_ROW, _STRENGTH_ROW = 3, 4, 5
ROW_COUNT = 6


class GullyShape(NamedTuple):
    """The size and form of a set of gullies."""

    size: float  # m between the widest gullies. Each octave is half as wide as the last.
    depth: float  # m: half of the widest gullies' depth
    gain: float  # each octave is this many times as deep as the last
    octaves: int
    slope: float  # the slope of the ground at which they are half as strong
    rounding: float  # of crests and floors, from 0.1 to 1


class Gullies(NamedTuple):
    """What gullies do to the ground, with one value for each point."""

    rise: np.ndarray  # m to add to the height
    crest: np.ndarray  # from -1 on floors to 1 on spurs
    flow: np.ndarray  # 0 to 1, where water runs


@inline
def _wave(turns: Real) -> Real:
    """Return about sin(2 pi turns), made of parabolas so that it is the same on every processor."""
    t = turns - np.floor(turns + HALF)
    return f32(8) * t * (ONE - TWO * abs(t))


@inline
def _corner_stripes(hashed: Any, phase: Real) -> tuple[Real, Real]:
    """Return the cosine and sine of a phase in turns, shifted at random by a lattice corner's hash."""
    turns = phase + f32(0.3) * hash_component(hashed, 0)
    return _wave(turns + f32(0.25)), _wave(turns)


@inline
def _stripes(seed: Any, x: Any, y: Any, across_x: Real, across_y: Real) -> tuple[Real, Real]:
    """Return the cosine and sine of stripes whose phase grows along `across`, blended from four corners."""
    ix, fx = split_coordinate(x)
    iy, fy = split_coordinate(y)
    phase = fx * across_x + fy * across_y
    cos_a, sin_a = _corner_stripes(lattice_hash(seed, ix, iy, 0), phase)
    cos_b, sin_b = _corner_stripes(lattice_hash(seed, ix + 1, iy, 0), phase - across_x)
    cos_c, sin_c = _corner_stripes(lattice_hash(seed, ix, iy + 1, 0), phase - across_y)
    cos_d, sin_d = _corner_stripes(lattice_hash(seed, ix + 1, iy + 1, 0), phase - across_x - across_y)
    u, v = ease(fx), ease(fy)
    return (
        lerp(lerp(cos_a, cos_b, u), lerp(cos_c, cos_d, u), v),
        lerp(lerp(sin_a, sin_b, u), lerp(sin_c, sin_d, u), v),
    )


@kernel
def cut_gullies(points: Points, purpose: int, shape: GullyShape, rows: np.ndarray) -> Gullies:
    """Do the work of `make_gullies` in `rows`, which is overwritten. Other kernels call this directly."""
    slope_x, slope_y = rows[SLOPE_X_ROW], rows[SLOPE_Y_ROW]
    crest = rows[CREST_ROW]
    rise = rows[_RISE_ROW]
    flow = rows[_FLOW_ROW]
    strength = rows[_STRENGTH_ROW]  # 0 to 1: how far the next octave's stripes replace `crest`
    x, y = points.x, points.y
    size = shape.size
    depth = f32(shape.depth)
    half_strength = f32(shape.slope * shape.slope)  # a squared slope
    for i in range(len(x)):
        slope_squared = slope_x[i] * slope_x[i] + slope_y[i] * slope_y[i]
        rise[i] = 0
        flow[i] = 0
        strength[i] = slope_squared / (slope_squared + half_strength)
    # Stripes widen where the squared slope is small against this, or they would tear where slopes cancel.
    gentle = f32(0.4) * half_strength + f32(0.3) * (depth * f32(BRANCHING / size)) ** 2
    for octave in range(shape.octaves):
        seed = noise_seed(points.seed, purpose + octave)
        c, s = octave_rotation(octave, size)
        cosine, sine = f32(c * size), f32(s * size)
        steering = depth * f32(BRANCHING / size)
        rounding = f32(shape.rounding * shape.rounding)
        stream_share = f32(1 / (1 + 0.3 * octave))  # finer gullies carry less water
        for i in range(len(x)):
            # The stripes run downhill, so their phase grows across the slope.
            per_slope = ONE / np.sqrt(slope_x[i] * slope_x[i] + slope_y[i] * slope_y[i] + gentle)
            across_x, across_y = -slope_y[i] * per_slope, slope_x[i] * per_slope
            u, v = c * x[i] + s * y[i], c * y[i] - s * x[i]
            across_u, across_v = cosine * across_x + sine * across_y, cosine * across_y - sine * across_x
            # `high` is 1 on a spur and -1 on a floor. `side` is 0 on both, and largest halfway between.
            high, side = _stripes(seed, u, v, across_u, across_v)
            boost = f32(1.1) / np.sqrt(high * high + side * side + f32(0.2))  # blending weakened them
            high, side = high * boost, side * boost
            crest[i] = lerp(crest[i], high, strength[i])
            rise[i] += depth * crest[i]

            # Leave the slope and the strength for the next octave, which cuts mostly into this one's sides.
            per_side = ONE / (side * side + rounding)
            turn = steering * strength[i] * side * f32(1.2) / np.sqrt(side * side + f32(0.5))
            slope_x[i], slope_y[i] = slope_x[i] - turn * across_x, slope_y[i] - turn * across_y
            on_side = side * side * per_side
            flow[i] = max(flow[i], -high * (ONE - on_side) * strength[i] * stream_share)
            strength[i] = lerp(strength[i], ONE, f32(0.12)) * lerp(on_side, ONE, f32(0.3))
        size = size * 0.5
        depth = depth * f32(shape.gain)
        if size < FINEST:
            break
    return Gullies(rise, crest, flow)


def make_gullies(
    points: Points, purpose: int, shape: GullyShape, slope: tuple[np.ndarray, np.ndarray], crest: np.ndarray
) -> Gullies:
    """Return gullies that run down `slope`, which is given along x and y. Each octave takes one purpose.

    `crest` is what level ground counts as: -1 for a valley's floor, and 1 for a top.
    """
    rows = np.empty((ROW_COUNT, len(crest)), f32)
    rows[SLOPE_X_ROW], rows[SLOPE_Y_ROW] = slope
    rows[CREST_ROW] = crest
    return cut_gullies(points, purpose, shape, rows)
