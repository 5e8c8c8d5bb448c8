"""Gullies and spurs that run down any slope, without a simulation.

Each octave lays stripes along the slope that the last one left, so they branch. On the last one's crests and
floors the stripes give way to its own value, so spurs stay sharp and gullies unbroken.
"""

from typing import Any, NamedTuple

import numpy as np

from ...basics.jit import inline, kernel
from ...basics.noise import hash_component, lattice_hash, split
from ...basics.scalars import HALF, ONE, TWO, Real, ease, f32, lerp
from ..noises import Points, noise_seed, octave_rotation

FINEST = 9.0  # m between stripes
BRANCHING = 3.4  # how far gullies steer finer ones. Their true slope would twist them into knots.


class Cut(NamedTuple):
    size: float  # m between the widest gullies
    depth: float  # m: half of theirs. Each octave is half as wide, and `gain` times as deep.
    gain: float
    octaves: int
    slope: float  # at which they are half as strong
    rounding: float  # of crests and floors, from 0.1 to 1


class Gullies(NamedTuple):
    rise: np.ndarray  # m
    crest: np.ndarray  # from -1 on floors to 1 on spurs
    flow: np.ndarray  # 0 to 1


@inline
def _wave(turns: Real) -> Real:
    """Close to sin(2 pi turns), and the same on every processor."""
    t = turns - np.floor(turns + HALF)
    return f32(8) * t * (ONE - TWO * abs(t))


@inline
def _stripes(hashed: Any, phase: Real) -> tuple[Real, Real]:
    turns = phase + f32(0.3) * hash_component(hashed, 0)
    return _wave(turns + f32(0.25)), _wave(turns)


@inline
def _gully(seed: Any, x: Any, y: Any, across_x: Real, across_y: Real) -> tuple[Real, Real]:
    """Stripes through each lattice corner, blended: their cosine and sine along `across`."""
    (ix, fx), (iy, fy) = split(x), split(y)
    phase = fx * across_x + fy * across_y
    a = _stripes(lattice_hash(seed, ix, iy, 0), phase)
    b = _stripes(lattice_hash(seed, ix + 1, iy, 0), phase - across_x)
    c = _stripes(lattice_hash(seed, ix, iy + 1, 0), phase - across_y)
    d = _stripes(lattice_hash(seed, ix + 1, iy + 1, 0), phase - across_x - across_y)
    u, v = ease(fx), ease(fy)
    return (
        lerp(lerp(a[0], b[0], u), lerp(c[0], d[0], u), v),
        lerp(lerp(a[1], b[1], u), lerp(c[1], d[1], u), v),
    )


@kernel
def cut_gullies(at: Points, purpose: int, cut: Cut, rows: np.ndarray) -> Gullies:
    """Of six `rows`, the first three hold what `gullies` is given."""
    slope_x, slope_y, crest, rise, flow, free = rows[0], rows[1], rows[2], rows[3], rows[4], rows[5]
    x, y, size, depth, level = at.x, at.y, cut.size, f32(cut.depth), f32(cut.slope * cut.slope)
    for i in range(len(x)):
        squared = slope_x[i] * slope_x[i] + slope_y[i] * slope_y[i]
        rise[i], flow[i], free[i] = 0, 0, squared / (squared + level)
    # Stripes widen where the slope is small against this, or they would tear where slopes cancel.
    calm = f32(0.4) * level + f32(0.3) * (depth * f32(BRANCHING / size)) ** 2
    for octave in range(cut.octaves):
        seed, (c, s) = noise_seed(at.seed, purpose + octave), octave_rotation(octave, size)
        cosine, sine, steer = f32(c * size), f32(s * size), depth * f32(BRANCHING / size)
        rounding, stream_share = f32(cut.rounding * cut.rounding), f32(1 / (1 + 0.3 * octave))
        for i in range(len(x)):
            per_slope = ONE / np.sqrt(slope_x[i] * slope_x[i] + slope_y[i] * slope_y[i] + calm)
            ax, ay = -slope_y[i] * per_slope, slope_x[i] * per_slope
            u, v = c * x[i] + s * y[i], c * y[i] - s * x[i]
            high, side = _gully(seed, u, v, cosine * ax + sine * ay, cosine * ay - sine * ax)
            evened = f32(1.1) / np.sqrt(high * high + side * side + f32(0.2))
            high, side = high * evened, side * evened
            crest[i] = lerp(crest[i], high, free[i])
            rise[i] += depth * crest[i]
            per_side = ONE / (side * side + rounding)
            turn = steer * free[i] * side * f32(1.2) / np.sqrt(side * side + f32(0.5))
            slope_x[i], slope_y[i] = slope_x[i] - turn * ax, slope_y[i] - turn * ay
            on_side = side * side * per_side
            flow[i] = max(flow[i], -high * (ONE - on_side) * free[i] * stream_share)
            free[i] = lerp(free[i], ONE, f32(0.12)) * lerp(on_side, ONE, f32(0.3))
        size, depth = size * 0.5, depth * f32(cut.gain)
        if size < FINEST:
            break
    return Gullies(rise, crest, flow)


def gullies(
    at: Points, purpose: int, cut: Cut, slope: tuple[np.ndarray, np.ndarray], crest: np.ndarray
) -> Gullies:
    """`crest` is what level ground counts as: -1 for a valley's floor, and 1 for a top."""
    rows = np.empty((6, len(crest)), f32)
    rows[0], rows[1], rows[2] = *slope, crest
    return cut_gullies(at, purpose, cut, rows)
