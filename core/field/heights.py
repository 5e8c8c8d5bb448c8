"""The 2D height: rolling valleys, ridged mountain ranges, and gullies that run down their slopes.

Each stage is one loop over all points, so that it vectorises. Stages hand on the slope so far,
which steers the gullies; it is a guide only, not the exact derivative.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..jit import helper, inline, kernel
from ..landform import Landform
from ..scalars import HALF, ONE, TWO, ZERO, Real, clamp, f32, higher, lerp, smoothstep
from .noise import fade, hash_component, lattice_hash, noise2, split

HILL_SIZE = 260.0  # m
RIDGE_OCTAVES, GULLY_OCTAVES, HILL_OCTAVES = 3, 4, 5
FINEST_GULLY = 15.0  # m
BRANCHING = 3.6  # how far gullies steer finer ones. Their true slope, 2 pi, would twist them into knots.
ROCK_OCTAVES, ROCK_SIZE = 3, 0.13
GULLY_SIZE = 0.22  # of the mountain size, for the widest gullies


Home = tuple[float, float, float]  # where the origin is among the mountains, in their sizes, and its height


class Relief(NamedTuple):
    height: np.ndarray  # m
    slope_x: np.ndarray
    slope_y: np.ndarray
    # These three run from 0 to 1 and change slowly.
    ruggedness: np.ndarray  # on mountains
    flank: np.ndarray  # on a mountain's steep lower sides
    cliff: np.ndarray  # where the mountainside as a whole is steep, below the peaks


@inline
def stream(seed: int, purpose: int) -> Any:
    """A seed of its own for each use of noise, so that neighbouring seeds share nothing."""
    return lattice_hash(seed, purpose, 0x51, 0x17)


@inline
def turned(octave: int, size: float) -> tuple[float, float]:
    """Cosine and sine over size. Each octave is turned against the last, which hides the lattice."""
    cosine, sine = 1.0, 0.0
    for _ in range(octave + 1):
        cosine, sine = 0.8 * cosine - 0.6 * sine, 0.6 * cosine + 0.8 * sine
    return cosine / size, sine / size


@helper
def octave_at(seed: Any, turn: tuple[float, float], x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Rows: the value, and its slopes per metre."""
    c, s = turn
    out = np.empty((3, len(x)), f32)
    value, slope_x, slope_y = out[0], out[1], out[2]
    for i in range(len(x)):
        value[i], du, dv = noise2(seed, c * x[i] + s * y[i], c * y[i] - s * x[i])
        slope_x[i] = f32(c) * du - f32(s) * dv
        slope_y[i] = f32(s) * du + f32(c) * dv
    return out


@helper
def _add_ridges(land: Landform, x: np.ndarray, y: np.ndarray, relief: Relief) -> None:
    """Crests lie along the zero lines of noise. Finer ridges only reshape what the first ones raised."""
    height, slope_x, slope_y = relief[:3]
    height[:] = ONE
    size, influence = land.mountain_size, f32(0.97)
    for octave in range(RIDGE_OCTAVES):
        noise = octave_at(stream(land.seed, 10 + octave), turned(octave, size), x, y)
        for i in range(len(x)):
            fold = np.sqrt(noise[0, i] * noise[0, i] + f32(0.004))
            ridge = higher(f32(1.1) - f32(1.3) * fold, ZERO)
            factor = ONE - influence + influence * ridge * ridge
            # The guide turns over a crest more slowly than the ground, or gullies would tear there.
            side = noise[0, i] / np.sqrt(noise[0, i] * noise[0, i] + f32(0.03))
            rise = f32(-2.6) * influence * ridge * side * height[i]
            slope_x[i] = slope_x[i] * factor + rise * noise[1, i]
            slope_y[i] = slope_y[i] * factor + rise * noise[2, i]
            height[i] *= factor
        size, influence = size * 0.47, influence * f32(0.56)


@helper
def _gather_into_ranges(land: Landform, x: np.ndarray, y: np.ndarray, relief: Relief) -> None:
    height, slope_x, slope_y, ruggedness, flank, cliff = relief
    noise = octave_at(stream(land.seed, 20), turned(3, 1.1 * land.mountain_size), x, y)
    metres = f32(land.mountain_height)
    for i in range(len(x)):
        lift = clamp(f32(0.6) + f32(0.85) * noise[0, i], ZERO, ONE)
        share = fade(lift)
        rise = f32(0.85 * 6) * lift * (ONE - lift) * height[i]
        slope_x[i] = metres * (share * slope_x[i] + rise * noise[1, i])
        slope_y[i] = metres * (share * slope_y[i] + rise * noise[2, i])
        ruggedness[i] = smoothstep(0.0, 0.3, share * height[i])
        slope = np.sqrt(slope_x[i] * slope_x[i] + slope_y[i] * slope_y[i]) * f32(land.mountain_size) / metres
        flank[i] = smoothstep(0.6, 1.8, slope) * (ONE - smoothstep(0.25, 0.55, share * height[i]))
        cliff[i] = smoothstep(0.3, 1.15, slope * metres / f32(land.mountain_size))
        cliff[i] *= ONE - f32(0.85) * smoothstep(
            0.25, 0.5, share * height[i]
        )  # snow on ledges would stripe the peaks
        height[i] *= metres * share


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
    u, v = fade(fx), fade(fy)
    return (
        lerp(lerp(a[0], b[0], u), lerp(c[0], d[0], u), v),
        lerp(lerp(a[1], b[1], u), lerp(c[1], d[1], u), v),
    )


@helper
def _cut_gullies(land: Landform, x: np.ndarray, y: np.ndarray, relief: Relief) -> None:
    """Each octave runs down the slope that the last one left, so gullies branch."""
    height, slope_x, slope_y, ruggedness = relief[:4]
    size = GULLY_SIZE * land.mountain_size
    steepness = land.mountain_height / land.mountain_size
    # Gullies fade out where the slope is small against this. High crests turn fastest, so they need the most.
    level = np.empty(len(x), f32)
    for i in range(len(x)):
        share = height[i] * f32(1 / land.mountain_height)
        level[i] = f32(steepness) * (f32(0.85) + f32(4.5) * share * share)
    for octave in range(GULLY_OCTAVES):
        seed, (c, s) = stream(land.seed, 30 + octave), turned(octave, size)
        amplitude = f32(0.52 * min(steepness, 0.42) * size)
        for i in range(len(x)):
            per_slope = ONE / np.sqrt(slope_x[i] * slope_x[i] + slope_y[i] * slope_y[i] + level[i] * level[i])
            ax, ay = -slope_y[i] * per_slope, slope_x[i] * per_slope
            cosine, sine = _gully(
                seed,
                c * x[i] + s * y[i],
                c * y[i] - s * x[i],
                f32(c * size) * ax + f32(s * size) * ay,
                f32(c * size) * ay - f32(s * size) * ax,
            )
            depth = amplitude * ruggedness[i] * (ax * ax + ay * ay)
            height[i] += depth * cosine
            slope_x[i] -= depth * sine * ax * f32(BRANCHING / size)
            slope_y[i] -= depth * sine * ay * f32(BRANCHING / size)
        size *= 0.5
        if size < FINEST_GULLY:
            break


@helper
def _break_into_rock(land: Landform, x: np.ndarray, y: np.ndarray, relief: Relief) -> None:
    """Creased noise on high and steep ground, for jagged crests and buttresses."""
    height, slope_x, slope_y = relief[:3]
    steepness = land.mountain_height / land.mountain_size
    bareness = np.empty(len(x), f32)
    for i in range(len(x)):
        slope = np.sqrt(slope_x[i] * slope_x[i] + slope_y[i] * slope_y[i]) * f32(1 / steepness)
        bareness[i] = smoothstep(0.4, 2.6, slope * HALF + height[i] * f32(3 / land.mountain_height))
    size = ROCK_SIZE * land.mountain_size
    for octave in range(ROCK_OCTAVES):
        seed, (c, s) = stream(land.seed, 36 + octave), turned(octave + 1, size)
        amplitude = f32(0.6 * min(steepness, 0.42) * size)
        crease = f32(max(0.015, (4.0 / size) ** 2))  # never much narrower than the surface's stencil
        for i in range(len(x)):
            value = noise2(seed, c * x[i] + s * y[i], c * y[i] - s * x[i])[0]
            height[i] += amplitude * bareness[i] * (f32(0.35) - np.sqrt(value * value + crease))
        size *= 0.43


@helper
def _add_hills(land: Landform, x: np.ndarray, y: np.ndarray, relief: Relief) -> None:
    height = relief.height
    size, amplitude = HILL_SIZE, f32(land.hill_height)
    for octave in range(HILL_OCTAVES):
        seed, (c, s) = stream(land.seed, 40 + octave), turned(octave, size)
        for i in range(len(x)):
            height[i] += amplitude * noise2(seed, c * x[i] + s * y[i], c * y[i] - s * x[i])[0]
        size, amplitude = size * 0.38, amplitude * f32(0.39)


@kernel
def relief_at(land: Landform, home: Home, x: np.ndarray, y: np.ndarray) -> Relief:
    """The ground's height at the points (x[i], y[i]), before overhangs, caves and edits."""
    rows = np.zeros((6, len(x)), f32)
    relief = Relief(rows[0], rows[1], rows[2], rows[3], rows[4], rows[5])
    if land.mountain_height > 0:
        range_x, range_y = np.empty_like(x), np.empty_like(y)
        for i in range(len(x)):
            range_x[i] = x[i] + home[0] * land.mountain_size
            range_y[i] = y[i] + home[1] * land.mountain_size
        _add_ridges(land, range_x, range_y, relief)
        _gather_into_ranges(land, range_x, range_y, relief)
        _cut_gullies(land, range_x, range_y, relief)
        _break_into_rock(land, range_x, range_y, relief)
        for i in range(len(x)):
            rows[0, i] -= f32(home[2])
    if land.hill_height > 0:
        _add_hills(land, x, y, relief)
    return relief


@lru_cache(maxsize=64)
def find_home(land: Landform) -> Home:
    """The origin, where the user's scene stands, becomes a valley floor at height 0 with a peak in sight.

    Only the seed picks the place, so that the ground changes smoothly while another setting is dragged.
    """
    x, y = _valley(land.seed)
    return x, y, float(relief_at(land, (x, y, 0.0), np.zeros(1), np.zeros(1)).height[0])


@lru_cache(maxsize=64)
def _valley(seed: int) -> tuple[float, float]:
    land = Landform(seed, mountain_height=300.0, mountain_size=700.0)
    places = (np.indices((24, 24)).reshape(2, -1).T - 11.5) * 0.43
    compass = np.array([(1, 0), (0.7, 0.7), (0, 1), (-0.7, 0.7), (-1, 0), (-0.7, -0.7), (0, -1), (0.7, -0.7)])
    offsets = np.concatenate([0.05 * compass, 0.3 * compass])
    x, y = (places[:, None] + offsets).reshape(-1, 2).T.copy() * land.mountain_size
    heights = relief_at(land, (0.0, 0.0, 0.0), x, y).height.reshape(len(places), 2, -1)
    near, around = heights[:, 0], heights[:, 1]
    best = np.argmax(
        around.max(axis=1) + around.mean(axis=1) - 8 * near.max(axis=1) - 5 * np.ptp(near, axis=1)
    )
    return float(places[best, 0]), float(places[best, 1])
