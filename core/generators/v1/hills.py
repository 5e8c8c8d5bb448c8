"""Rolling ground. High hills have soft, branching dales."""

import numpy as np

from ...basics.jit import quick_kernel
from ..noises import Points
from ..relief import Relief, length, ramp
from .gullies import GullyShape, make_gullies
from .settings import Landform

HILL_NOISE = 40
DALE_NOISE = 46

HILL_GAIN = 0.36  # each octave is this many times as high as the last
DALES_BEGIN, DALES_FULL = 12.0, 40.0  # m of hill height between which dales fade in


def add(settings: Landform, points: Points, relief: Relief, share: np.ndarray | float = 1.0) -> None:
    """Add the hills to a relief. `share` is how much of their height to keep at each point, or just 1.0."""
    height = settings.hill_height
    size = settings.hill_size
    rise = points.noise(HILL_NOISE, size, octaves=5, gain=HILL_GAIN) * height
    if height > DALES_BEGIN and not settings.dune_height:
        strength = min((height - DALES_BEGIN) / (DALES_FULL - DALES_BEGIN), 1.0)
        steepness = height / size
        broad = points.sloped_noise(HILL_NOISE, size, octaves=2, gain=HILL_GAIN)  # the same hills, smoother
        slope = broad.slope_x * height, broad.slope_y * height
        shape = GullyShape(
            size=0.3 * size,
            depth=0.09 * height * strength,
            gain=0.38,
            octaves=4,
            slope=0.5 * steepness,
            rounding=0.55,
        )
        dales = make_gullies(points, DALE_NOISE, shape, slope, crest=(broad.value * 1.5).clip(-0.6, 0.0))
        rise += dales.rise
        relief.flow[:] += dales.flow * (0.8 * strength) * share
        relief.curvature[:] += dales.crest * (0.7 * strength) * share
        relief.flank[:] += ramp(0.2, 0.5, length(*slope)) * share
        relief.unseen_bend[:] += 0.5 * steepness * strength
    if isinstance(share, np.ndarray):
        rise = rise * share
    _raise(relief, rise, 200 * height / size**2)


@quick_kernel
def _raise(relief: Relief, rise: np.ndarray, bend: float) -> None:
    """Add `rise` to a relief's height and bulk, and `bend` to its unseen bend."""
    for i in range(len(rise)):
        relief.height[i] += rise[i]
        relief.bulk[i] += rise[i]
        relief.unseen_bend[i] += np.float32(bend)
