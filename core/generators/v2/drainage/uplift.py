"""Where the land is raised into ranges, and where it lies in plains. Lengths are in drainage cells."""

import numpy as np

from ....basics.jit import helper
from ....basics.scalars import f32, smoothstep
from ...noises import noise_seed, octave_rotation, octave_values

RANGE_NOISE = 200  # and the next two
HARDNESS_NOISE = 205
HARDNESS_SIZE = 37.0
RANGE_SIZES = (390.0, 150.0, 50.0)
PLAIN = 0.11  # the steepness of plains, where that of the highest ranges is 1


@helper
def steepness_at(seed: int, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return how steep the land is at each point, from `PLAIN` to about 1."""
    belts = octave_values(noise_seed(seed, RANGE_NOISE), octave_rotation(0, RANGE_SIZES[0]), x, y)
    massifs = octave_values(noise_seed(seed, RANGE_NOISE + 1), octave_rotation(1, RANGE_SIZES[1]), x, y)
    peaks = octave_values(noise_seed(seed, RANGE_NOISE + 2), octave_rotation(2, RANGE_SIZES[2]), x, y)
    out = np.empty(len(x), f32)
    for i in range(len(x)):
        # Ranges follow the zero lines of the widest noise, so they are long, and they join.
        from_belt = np.sqrt(belts[i] * belts[i] + f32(0.004))
        raised = smoothstep(-0.55, 0.0, f32(0.35) * massifs[i] - from_belt)
        out[i] = f32(PLAIN) + f32(1 - PLAIN) * raised * (f32(0.95) + f32(0.5) * peaks[i])
    return out


@helper
def hardness_at(seed: int, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return how hard the rock is at each point: about 1. Streams cut less deeply into harder rock."""
    out = octave_values(noise_seed(seed, HARDNESS_NOISE), octave_rotation(4, HARDNESS_SIZE), x, y)
    for i in range(len(x)):
        out[i] = max(1 + 0.7 * out[i], 0.45)
    return out
