"""The record that landforms add to, and the curves that shape its values."""

from typing import NamedTuple

import numpy as np

from ..basics.arrays import filled
from ..basics.jit import quick_kernel
from ..basics.scalars import smoothstep


class Relief(NamedTuple):
    """The open ground's height and what else landforms say of it, with one float32 for each point."""

    height: np.ndarray  # m
    bulk: np.ndarray  # m: the height with its cliffs cut back to slopes, which caves stay under
    unseen_bend: np.ndarray  # per m: the curvature of creases too narrow for the surface's stencil to see
    # These two change slowly from point to point.
    cliff: np.ndarray  # how much crags move the ground: 0 to 1 on slopes, and more on walls
    flank: np.ndarray  # 0 to 1, where generator 1's caves may open
    # These three are the marks, which place materials.
    flow: np.ndarray  # 0 to 1, where water runs
    sediment: np.ndarray  # 0 to 1, where loose material lies, and down to -1 on a river's or a lake's shore
    curvature: np.ndarray  # from -1 in hollows to 1 on crests

    @classmethod
    def level(cls, count: int) -> "Relief":
        """Return a new relief of level ground at height 0, for `count` points."""
        return cls(*filled(len(cls._fields), count, 0.0))


@quick_kernel
def _ramp(start: float, end: float, values: np.ndarray) -> np.ndarray:
    out = np.empty_like(values)
    for i in range(len(values)):
        out[i] = smoothstep(start, end, values[i])
    return out


def ramp(start: float, end: float, values: np.ndarray) -> np.ndarray:
    """Return a smoothstep that is 0 at `start` and 1 at `end`. So it falls if `start` is the larger."""
    return _ramp(float(start), float(end), values)


def mid_ramp(share: np.ndarray) -> np.ndarray:
    """Return 1 where a `ramp` is halfway up, and 0 where it is level.

    Large crags keep to that part of a cliff, since on gentle ground they would come loose.
    """
    return 4 * share * (1 - share)


def length(x: np.ndarray, y: np.ndarray | float) -> np.ndarray:
    """Return the lengths of the vectors (x, y)."""
    return np.sqrt(x * x + y * y)


def soft_max(a: np.ndarray, b: np.ndarray | float, width: float) -> np.ndarray:
    """Return the larger of `a` and `b`, with the crease rounded where the two are within `width`."""
    overlap = np.maximum(width - abs(a - b), 0)
    return np.maximum(a, b) + overlap * overlap * (0.25 / width)
