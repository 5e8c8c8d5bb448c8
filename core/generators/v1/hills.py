"""Rolling ground. High hills have soft, branching dales."""

import numpy as np

from ...basics.jit import quick_kernel
from ..noises import Points
from ..relief import Relief, length, ramp
from .gullies import Cut, gullies
from .settings import Landform

GULLIED = 12.0, 40.0  # m of height over which dales appear


def add(land: Landform, at: Points, relief: Relief, share: np.ndarray | float = 1.0) -> None:
    height, size = land.hill_height, land.hill_size
    rise = at.noise(40, size, 5, 0.36) * height
    if height > GULLIED[0] and not land.dune_height:
        strength = min((height - GULLIED[0]) / (GULLIED[1] - GULLIED[0]), 1.0)
        wide, steepness = at.waves(40, size, 2, 0.36), height / size
        slope = wide.slope_x * height, wide.slope_y * height
        cut = Cut(0.3 * size, 0.09 * height * strength, 0.38, 4, 0.5 * steepness, 0.55)
        dales = gullies(at, 46, cut, slope, (wide.value * 1.5).clip(-0.6, 0.0))
        rise += dales.rise
        relief.flow[:] += dales.flow * (0.8 * strength) * share
        relief.curvature[:] += dales.crest * (0.7 * strength) * share
        relief.flank[:] += ramp(0.2, 0.5, length(*slope)) * share
        relief.unseen_bend[:] += 0.5 * steepness * strength
    _raise(relief, rise * share if isinstance(share, np.ndarray) else rise, 200 * height / size**2)


@quick_kernel
def _raise(relief: Relief, rise: np.ndarray, bend: float) -> None:
    for i in range(len(rise)):
        relief.height[i] += rise[i]
        relief.bulk[i] += rise[i]
        relief.unseen_bend[i] += np.float32(bend)
