"""Ridged ranges, cut by gullies, with bare crags on top and scree at their feet.

The massif is their large shape, before gullies and crags. It is an array of three rows: the share of the full
height, and a smoothed slope of that along x and y, which guides the gullies.
"""

from functools import lru_cache

import numpy as np

from ...basics.jit import helper, kernel
from ...basics.noise import noise2
from ...basics.scalars import ONE, ZERO, clamp, ease, f32, higher, i64, smoothstep
from ..noises import Points, noise_seed, octave_at, octave_rotation
from ..relief import Relief
from .gullies import CREST_ROW, ROW_COUNT, SLOPE_X_ROW, SLOPE_Y_ROW, Gullies, GullyShape, cut_gullies
from .settings import Landform

RIDGE_NOISE = 10
UPLIFT_NOISE = 20  # where ranges stand at all
GULLY_NOISE = 30
ROCK_NOISE = 36

RIDGE_OCTAVES = 3
ROCK_OCTAVES = 3
ROCK_SIZE = 0.075  # of the mountain size, for the widest octave
GULLY_SIZE = 0.18  # of the mountain size, for the widest octave
GULLY_GAIN = 0.52  # this and the next two are as in `GullyShape`
GULLY_OCTAVES = 6
GULLY_ROUNDING = 0.3
CREASES = 0.2  # per m: the unseen bend of rugged ground


@helper
def _add_ridges(points: Points, size: float, massif: np.ndarray) -> None:
    """Multiply a massif by ridges, whose crests lie along the zero lines of noise.

    As factors, finer ridges only reshape what the first ones raised.
    """
    height, slope_x, slope_y = massif[0], massif[1], massif[2]
    influence = f32(0.98)
    for octave in range(RIDGE_OCTAVES):
        seed = noise_seed(points.seed, RIDGE_NOISE + octave)
        noise = octave_at(seed, octave_rotation(octave, size), points.x, points.y)
        value, value_dx, value_dy = noise[0], noise[1], noise[2]
        for i in range(len(height)):
            fold = np.sqrt(value[i] * value[i] + f32(0.0003))  # the absolute value, with a rounded tip
            ridge = higher(f32(1.08) - f32(1.3) * fold, ZERO)
            factor = ONE - influence + influence * ridge * ridge
            # The guiding slope turns over a crest more slowly than the ground, or gullies would tear there.
            side = value[i] / np.sqrt(value[i] * value[i] + f32(0.02 * 3**octave))
            rise = f32(-2.6) * influence * ridge * side * height[i]  # the height's derivative by the noise
            slope_x[i] = slope_x[i] * factor + rise * value_dx[i]
            slope_y[i] = slope_y[i] * factor + rise * value_dy[i]
            height[i] *= factor
        size = size * 0.47
        influence = influence * f32(0.5)


@kernel
def _make_massif(points: Points, size: float) -> np.ndarray:
    """Return the massif at some points. Its slopes are per mountain size."""
    massif = np.zeros((3, len(points.x)), f32)
    height, slope_x, slope_y = massif[0], massif[1], massif[2]
    height[:] = ONE
    _add_ridges(points, size, massif)
    noise = octave_at(
        noise_seed(points.seed, UPLIFT_NOISE), octave_rotation(3, 1.1 * size), points.x, points.y
    )
    value, value_dx, value_dy = noise[0], noise[1], noise[2]
    for i in range(len(height)):
        uplift = clamp(f32(0.62) + f32(0.7) * value[i], ZERO, ONE)
        share = ease(uplift)
        rise = f32(0.7 * 6) * uplift * (ONE - uplift) * height[i]  # the derivative of `pointed` by the noise
        pointed = height[i] * share
        # Where crests cross they would make needles, so the top is pressed down, and its slopes with it.
        slope_factor = f32(size) * (f32(1.2) - f32(0.45) * pointed * pointed)
        slope_x[i] = slope_factor * (share * slope_x[i] + rise * value_dx[i])
        slope_y[i] = slope_factor * (share * slope_y[i] + rise * value_dy[i])
        height[i] = pointed * (f32(1.2) - f32(0.15) * pointed * pointed)
    return massif


@helper
def _rock_noise(points: Points, size: float) -> np.ndarray:
    """Return creased noise for bare rock, in metres for a slope of 1."""
    out = np.zeros(len(points.x), f32)
    for octave in range(ROCK_OCTAVES):
        seed = noise_seed(points.seed, ROCK_NOISE + octave)
        c, s = octave_rotation(octave + 1, size)
        crease = f32(max(0.004, (3.0 / size) ** 2))  # never much narrower than the surface's stencil
        for i in range(len(out)):
            value, _, _ = noise2(seed, c * points.x[i] + s * points.y[i], c * points.y[i] - s * points.x[i])
            out[i] += f32(0.5 * size) * (f32(0.3) - np.sqrt(value * value + crease))
        size *= 0.43
    return out


@helper
def _add_to_relief(
    points: Points, extent: tuple[float, float], massif: np.ndarray, gullies: Gullies, out: Relief
) -> None:
    """Add a massif, its gullies and its rocks to a relief. `extent` is the mountains' height and size."""
    full_height, size = extent
    shares, slope_x, slope_y = massif[0], massif[1], massif[2]
    rocks = _rock_noise(points, ROCK_SIZE * size)
    steepness = f32(full_height / size)
    for i in range(len(rocks)):
        share = shares[i]
        slope = np.sqrt(slope_x[i] * slope_x[i] + slope_y[i] * slope_y[i])
        rugged = smoothstep(-0.06, 0.26, share)  # gullies fade out on the valleys' floors
        bare = smoothstep(0.15, 0.7, share + f32(0.1) * slope)  # rock shows where it is high or steep
        bulk = f32(full_height) * share + rugged * gullies.rise[i]
        out.height[i] += bulk + f32(1.25) * min(steepness, f32(0.4)) * bare * rocks[i]
        out.bulk[i] += bulk
        out.unseen_bend[i] += (
            f32(CREASES) * rugged * (ONE + f32(600 / size)) * (f32(0.6) + f32(0.9) * bare * slope)
        )
        low = ONE - smoothstep(0.25, 0.5, share)  # higher up, snow on ledges would stripe the peaks
        out.flank[i] += smoothstep(0.5, 1.3, slope) * (ONE - smoothstep(0.12, 0.3, share))
        out.cliff[i] += smoothstep(0.25, 0.62, slope * steepness) * (f32(0.25) + f32(0.75) * low)
        out.flow[i] += gullies.flow[i] * smoothstep(0.0, 0.1, share)
        out.curvature[i] += gullies.crest[i] * rugged
        scree_belt = smoothstep(0.1, 0.3, share) * (ONE - smoothstep(0.45, 0.7, share))
        out.sediment[i] += scree_belt * (ONE - smoothstep(-0.8, 0.3, gullies.crest[i]))


@kernel
def _add_shifted(
    points: Points, shift: tuple[float, float], extent: tuple[float, float], relief: Relief
) -> None:
    """Add the mountains that stand `shift` metres from the points. `extent` is their height and size."""
    height, size = extent
    shift_x, shift_y = shift
    steepness = height / size
    x, y = np.empty(len(points.x)), np.empty(len(points.x))
    rows = np.empty((ROW_COUNT, len(points.x)), f32)
    for i in range(len(x)):
        x[i], y[i] = points.x[i] + shift_x, points.y[i] + shift_y
    points = Points(points.seed, x, y)
    massif = _make_massif(points, size)
    shares, slope_x, slope_y = massif[0], massif[1], massif[2]
    for i in range(len(x)):
        rows[SLOPE_X_ROW, i], rows[SLOPE_Y_ROW, i] = slope_x[i] * f32(steepness), slope_y[i] * f32(steepness)
        rows[CREST_ROW, i] = clamp(shares[i] * f32(3) - f32(0.7), -ONE, f32(0.25))
    depth = 0.36 * min(steepness, 0.45) * GULLY_SIZE * size
    shape = GullyShape(GULLY_SIZE * size, depth, GULLY_GAIN, GULLY_OCTAVES, 0.55 * steepness, GULLY_ROUNDING)
    gullies = cut_gullies(points, i64(GULLY_NOISE), shape, rows)
    _add_to_relief(points, (height, size), massif, gullies, relief)


def add(settings: Landform, points: Points, relief: Relief) -> None:
    """Add the mountains to a relief, shifted so that the origin lies in a valley."""
    x, y = _find_valley(settings.seed)
    size = float(settings.mountain_size)
    _add_shifted(points, (x * size, y * size), (float(settings.mountain_height), size), relief)


@lru_cache(maxsize=64)
def _find_valley(seed: int) -> tuple[float, float]:
    """Return the x and y, in mountain sizes, of a valley's floor that has a peak in sight.

    The origin, where the user's scene stands, goes there. Only the seed picks the place, so that the ground
    changes smoothly while another setting is dragged.
    """
    places = (np.indices((48, 48)).reshape(2, -1).T - 23.5) * 0.19  # a grid, centred on zero
    compass = np.array([(1, 0), (0.7, 0.7), (0, 1), (-0.7, 0.7), (-1, 0), (-0.7, -0.7), (0, -1), (0.7, -0.7)])
    rings = np.concatenate([0.025 * compass, 0.15 * compass])  # an inner and an outer one round each place
    x, y = (places[:, None] + rings).reshape(-1, 2).T.copy()
    heights, _, _ = _make_massif(Points(seed, x, y), 1.0)
    inner, outer = heights.reshape(len(places), 2, -1).transpose(1, 0, 2)
    # The best place has high ground on its outer ring, and low, level ground on its inner one.
    best = np.argmax(2 * outer.max(axis=1) - 6 * inner.max(axis=1) - 14 * np.ptp(inner, axis=1))
    return float(places[best, 0]), float(places[best, 1])
