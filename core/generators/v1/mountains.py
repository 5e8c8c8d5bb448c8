"""Ridged ranges, cut by gullies, with bare crags on top and scree at their feet."""

from functools import lru_cache

import numpy as np

from ...basics.jit import helper, kernel
from ...basics.noise import noise2
from ...basics.scalars import ONE, ZERO, clamp, ease, f32, higher, i64, smoothstep
from ..noises import Points, noise_seed, octave_at, octave_rotation
from ..relief import Relief
from .gullies import Cut, Gullies, cut_gullies
from .settings import Landform

RIDGE_OCTAVES, ROCK_OCTAVES = 3, 3
GULLY_SIZE, ROCK_SIZE = 0.18, 0.075  # of the mountain size, for the widest
CREASES = 0.2  # per m: the unseen bend of rugged ground


@helper
def _add_ridges(at: Points, size: float, rows: np.ndarray) -> None:
    """Crests lie along the zero lines of noise. Finer ridges only reshape what the first ones raised."""
    height, slope_x, slope_y, influence = rows[0], rows[1], rows[2], f32(0.98)
    for octave in range(RIDGE_OCTAVES):
        noise = octave_at(noise_seed(at.seed, 10 + octave), octave_rotation(octave, size), at.x, at.y)
        for i in range(len(height)):
            fold = np.sqrt(noise[0, i] * noise[0, i] + f32(0.0003))
            ridge = higher(f32(1.08) - f32(1.3) * fold, ZERO)
            factor = ONE - influence + influence * ridge * ridge
            # The guide turns over a crest more slowly than the ground, or gullies would tear there.
            side = noise[0, i] / np.sqrt(noise[0, i] * noise[0, i] + f32(0.02 * 3**octave))
            rise = f32(-2.6) * influence * ridge * side * height[i]
            slope_x[i] = slope_x[i] * factor + rise * noise[1, i]
            slope_y[i] = slope_y[i] * factor + rise * noise[2, i]
            height[i] *= factor
        size, influence = size * 0.47, influence * f32(0.5)


@kernel
def _massif(at: Points, size: float) -> np.ndarray:
    """Rows: the share of the full height, and a guide to its slopes per mountain size."""
    rows = np.zeros((3, len(at.x)), f32)
    height, slope_x, slope_y = rows[0], rows[1], rows[2]
    height[:] = ONE
    _add_ridges(at, size, rows)
    noise = octave_at(noise_seed(at.seed, 20), octave_rotation(3, 1.1 * size), at.x, at.y)
    for i in range(len(height)):
        lift = clamp(f32(0.62) + f32(0.7) * noise[0, i], ZERO, ONE)
        share, rise = ease(lift), f32(0.7 * 6) * lift * (ONE - lift) * height[i]
        pointed = height[i] * share
        # Where crests cross they would make needles, so the top is pressed down.
        eased = f32(size) * (f32(1.2) - f32(0.45) * pointed * pointed)
        slope_x[i] = eased * (share * slope_x[i] + rise * noise[1, i])
        slope_y[i] = eased * (share * slope_y[i] + rise * noise[2, i])
        height[i] = pointed * (f32(1.2) - f32(0.15) * pointed * pointed)
    return rows


@helper
def _crags(at: Points, size: float) -> np.ndarray:
    """Creased noise, in metres for a slope of 1."""
    out = np.zeros(len(at.x), f32)
    for octave in range(ROCK_OCTAVES):
        seed, (c, s) = noise_seed(at.seed, 36 + octave), octave_rotation(octave + 1, size)
        crease = f32(max(0.004, (3.0 / size) ** 2))  # never much narrower than the surface's stencil
        for i in range(len(out)):
            value = noise2(seed, c * at.x[i] + s * at.y[i], c * at.y[i] - s * at.x[i])[0]
            out[i] += f32(0.5 * size) * (f32(0.3) - np.sqrt(value * value + crease))
        size *= 0.43
    return out


@helper
def _finish(at: Points, extent: tuple[float, float], massif: np.ndarray, cut: Gullies, out: Relief) -> None:
    (metres, size), crags = extent, _crags(at, ROCK_SIZE * extent[1])
    steepness = f32(metres / size)
    for i in range(len(crags)):
        share, slope = massif[0, i], np.sqrt(massif[1, i] * massif[1, i] + massif[2, i] * massif[2, i])
        rugged, bare = smoothstep(-0.06, 0.26, share), smoothstep(0.15, 0.7, share + f32(0.1) * slope)
        bulk = f32(metres) * share + rugged * cut.rise[i]
        out.height[i] += bulk + f32(1.25) * min(steepness, f32(0.4)) * bare * crags[i]
        out.bulk[i] += bulk
        out.unseen_bend[i] += (
            f32(CREASES) * rugged * (ONE + f32(600 / size)) * (f32(0.6) + f32(0.9) * bare * slope)
        )
        low = ONE - smoothstep(0.25, 0.5, share)  # higher up, snow on ledges would stripe the peaks
        out.flank[i] += smoothstep(0.5, 1.3, slope) * (ONE - smoothstep(0.12, 0.3, share))
        out.cliff[i] += smoothstep(0.25, 0.62, slope * steepness) * (f32(0.25) + f32(0.75) * low)
        out.flow[i] += cut.flow[i] * smoothstep(0.0, 0.1, share)
        out.curvature[i] += cut.crest[i] * rugged
        fan = smoothstep(0.1, 0.3, share) * (ONE - smoothstep(0.45, 0.7, share))
        out.sediment[i] += fan * (ONE - smoothstep(-0.8, 0.3, cut.crest[i]))


@kernel
def _add(at: Points, shift: tuple[float, float], extent: tuple[float, float], relief: Relief) -> None:
    (height, size), steepness = extent, extent[0] / extent[1]
    x, y, rows = np.empty(len(at.x)), np.empty(len(at.x)), np.empty((6, len(at.x)), f32)
    for i in range(len(x)):
        x[i], y[i] = at.x[i] + shift[0], at.y[i] + shift[1]
    at = Points(at.seed, x, y)
    massif = _massif(at, size)
    for i in range(len(x)):
        rows[0, i], rows[1, i] = massif[1, i] * f32(steepness), massif[2, i] * f32(steepness)
        rows[2, i] = clamp(massif[0, i] * f32(3) - f32(0.7), -ONE, f32(0.25))
    depth = 0.36 * min(steepness, 0.45) * GULLY_SIZE * size
    cut = cut_gullies(at, i64(30), Cut(GULLY_SIZE * size, depth, 0.52, 6, 0.55 * steepness, 0.3), rows)
    _finish(at, (height, size), massif, cut, relief)


def add(land: Landform, at: Points, relief: Relief) -> None:
    (x, y), size = _valley(land.seed), float(land.mountain_size)
    _add(at, (x * size, y * size), (float(land.mountain_height), size), relief)


@lru_cache(maxsize=64)
def _valley(seed: int) -> tuple[float, float]:
    """A floor with a peak in sight, in mountain sizes. The origin, where the user's scene stands, goes there.

    Only the seed picks the place, so that the ground changes smoothly while another setting is dragged.
    """
    places = (np.indices((48, 48)).reshape(2, -1).T - 23.5) * 0.19
    compass = np.array([(1, 0), (0.7, 0.7), (0, 1), (-0.7, 0.7), (-1, 0), (-0.7, -0.7), (0, -1), (0.7, -0.7)])
    x, y = (places[:, None] + np.concatenate([0.025 * compass, 0.15 * compass])).reshape(-1, 2).T.copy()
    near, around = _massif(Points(seed, x, y), 1.0)[0].reshape(len(places), 2, -1).transpose(1, 0, 2)
    best = np.argmax(2 * around.max(axis=1) - 6 * near.max(axis=1) - 14 * np.ptp(near, axis=1))
    return float(places[best, 0]), float(places[best, 1])
