"""The record that landforms add to, and the curves that shape its values."""

from typing import NamedTuple

import numpy as np

from ..basics.jit import quick_kernel
from ..basics.scalars import f32, smoothstep


class Relief(NamedTuple):
    """One float32 for each point."""

    height: np.ndarray  # m
    bulk: np.ndarray  # m: the height with its cliffs cut back to slopes, which caves keep under
    unseen_bend: np.ndarray  # per m: of creases too narrow for the surface's stencil
    # These two change slowly.
    cliff: np.ndarray  # how much crags move the ground: 0 to 1 on slopes, and more on walls
    flank: np.ndarray  # 0 to 1, where caves may open
    # These three place materials.
    flow: np.ndarray  # 0 to 1, where water runs
    sediment: np.ndarray  # 0 to 1, where loose stuff lies
    curvature: np.ndarray  # from -1 in hollows to 1 on crests

    @classmethod
    def level(cls, count: int) -> "Relief":
        return cls(*np.zeros((len(cls._fields), count), f32))


@quick_kernel
def _ramp(start: float, end: float, values: np.ndarray) -> np.ndarray:
    out = np.empty_like(values)
    for i in range(len(values)):
        out[i] = smoothstep(start, end, values[i])
    return out


def ramp(start: float, end: float, values: np.ndarray) -> np.ndarray:
    """A smoothstep, which falls if `start` is the larger."""
    return _ramp(float(start), float(end), values)


def mid_ramp(share: np.ndarray) -> np.ndarray:
    """1 halfway up a ramp, and 0 off it. Large crags keep to that: on gentle ground they would come loose."""
    return 4 * share * (1 - share)


def length(x: np.ndarray, y: np.ndarray | float) -> np.ndarray:
    return np.sqrt(x * x + y * y)


def soft_max(a: np.ndarray, b: np.ndarray | float, width: float) -> np.ndarray:
    """The larger, with the crease rounded where the two are within `width`."""
    overlap = np.maximum(width - abs(a - b), 0)
    return np.maximum(a, b) + overlap * overlap * (0.25 / width)
