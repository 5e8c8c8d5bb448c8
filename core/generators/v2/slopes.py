"""The open slopes of the drained land, in metres: their heights, their bare rock and their marks."""

import numpy as np

from ...basics.jit import helper
from ...basics.noise import noise2
from ...basics.scalars import ONE, f32, higher, smoothstep
from ..noises import Points, noise_seed
from ..relief import Relief
from .drainage.sampling import Reading

ROCK_NOISE = 250  # and the next two

FLOODPLAIN = 0.15  # how much of a shore a wide floor counts as, which keeps most woods off it
ROCK_SIZES = (47.0, 20.0, 8.5)  # m
ROCK_HEIGHT = 0.2  # of its size, on bare rock
TURF_SHARE = 0.05  # of that, elsewhere


@helper
def _rock_noise(points: Points, voxel: float) -> np.ndarray:
    """Return creased noise for bare rock, in metres, without what a `voxel` of that size cannot show."""
    seed, x, y = points
    out = np.zeros(len(x), f32)
    for octave, size in enumerate(ROCK_SIZES):
        if size > voxel:
            own_seed = noise_seed(seed, ROCK_NOISE + octave)
            c, s = 0.8 / size, (0.6 - 1.2 * (octave % 2)) / size
            crease = f32((2.0 / size) ** 2)  # never much narrower than the surface's stencil
            for i in range(len(out)):
                value, _, _ = noise2(own_seed, c * x[i] + s * y[i], c * y[i] - s * x[i])
                out[i] += f32(ROCK_HEIGHT * size) * (f32(0.33) - np.sqrt(value * value + crease))
    return out


@helper
def add(rise: float, cell: float, voxel: float, points: Points, land: Reading, out: Relief) -> None:
    """Add the drained land to a relief. One of its units is `cell` metres long, and `rise` metres high."""
    rocks = _rock_noise(points, voxel)
    for i in range(len(rocks)):
        slope, crest, aside = land.slope[i] * f32(rise / cell), land.crest[i], land.aside[i]
        bare = smoothstep(0.6, 1.2, slope + f32(0.35) * crest)
        height = land.height[i] * f32(rise)
        out.height[i] += height + (f32(TURF_SHARE) * smoothstep(-0.1, 0.3, aside) + bare) * rocks[i]
        out.bulk[i] += height
        out.unseen_bend[i] += f32(0.06) + f32(0.25) * slope + f32(0.3) * bare
        out.cliff[i] += f32(0.5) * smoothstep(0.7, 1.3, slope)
        on_floor = ONE - smoothstep(0.0, 0.25, aside)
        out.flow[i] += higher(f32(0.8) * land.flow[i] * smoothstep(0.0, 0.5, slope), f32(0.42) * on_floor)
        is_loose = smoothstep(0.4, 0.6, slope) * smoothstep(1.1, 0.85, slope)
        out.sediment[i] += f32(0.5) * is_loose * smoothstep(0.1, -0.3, crest)
        out.sediment[i] -= f32(FLOODPLAIN) * on_floor * smoothstep(0.2, 0.08, land.slope[i])
        out.curvature[i] += crest
