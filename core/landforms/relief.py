"""The record that landforms add to, and the noises that they are made from."""

from typing import Any, NamedTuple

import numpy as np

from ..jit import brief, helper, inline, kernel
from ..noise import hash_component, lattice_hash, noise2, split
from ..scalars import HALF, f32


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


class Waves(NamedTuple):
    value: np.ndarray
    slope_x: np.ndarray  # per m
    slope_y: np.ndarray


class Sites(NamedTuple):
    """For each point, the square cell that it is in."""

    u: np.ndarray  # m from the cell's middle, along the grid's own axes
    v: np.ndarray
    middle_x: np.ndarray
    middle_y: np.ndarray
    random: np.ndarray  # six rows from 0 to 1, alike all over the cell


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


@kernel
def _waves(
    seed: int, purpose: int, size: float, octaves: int, gain: float, x: np.ndarray, y: np.ndarray
) -> np.ndarray:
    total, share = np.zeros(3 * len(x), f32), f32(1)
    for octave in range(octaves):
        noise = octave_at(stream(seed, purpose + octave), turned(octave, size), x, y).reshape(-1)
        for i in range(len(total)):
            total[i] += share * noise[i]
        size, share = size * 0.43, share * f32(gain)
    return total.reshape(3, len(x))


@kernel
def _sites(seed: int, purpose: int, size: float, x: np.ndarray, y: np.ndarray) -> tuple:
    rows, middles = np.empty((8, len(x)), f32), np.empty((2, len(x)))
    (c, s), own = turned(purpose % 5, size), stream(seed, purpose)
    for i in range(len(x)):
        (cell_u, u), (cell_v, v) = split(c * x[i] + s * y[i]), split(c * y[i] - s * x[i])
        rows[0, i], rows[1, i] = (u - HALF) * f32(size), (v - HALF) * f32(size)
        middles[0, i] = (c * (cell_u + 0.5) - s * (cell_v + 0.5)) * size * size
        middles[1, i] = (s * (cell_u + 0.5) + c * (cell_v + 0.5)) * size * size
        for row in range(6):
            rows[2 + row, i] = HALF + HALF * hash_component(
                lattice_hash(own, cell_u, cell_v, row // 3), row % 3
            )
    return rows, middles


class Points(NamedTuple):
    """Where a landform is wanted, and its seed. Each `purpose` gives other noise, and takes one an octave."""

    seed: int
    x: np.ndarray
    y: np.ndarray

    def waves(self, purpose: int, size: float, octaves: int = 1, gain: float = 0.43) -> Waves:
        """Noise of about -1 to 1, and 0 at the origin. Each octave is 0.43 times as wide as the last."""
        return Waves(*_waves(self.seed, purpose, float(size), octaves, gain, self.x, self.y))

    def noise(self, purpose: int, size: float, octaves: int = 1, gain: float = 0.43) -> np.ndarray:
        return self.waves(purpose, size, octaves, gain).value

    def sites(self, purpose: int, size: float) -> Sites:
        rows, middles = _sites(self.seed, purpose, float(size), self.x, self.y)
        return Sites(rows[0], rows[1], middles[0], middles[1], rows[2:])

    def at_middles(self, sites: Sites) -> "Points":
        return Points(self.seed, sites.middle_x, sites.middle_y)

    def warped(self, purpose: int, size: float, reach: float, octaves: int = 1) -> "Points":
        x, y = (reach * self.noise(purpose + 4 * axis, size, octaves) for axis in (0, 1))
        return Points(self.seed, self.x + x, self.y + y)


@brief
def _ramp(start: float, end: float, values: np.ndarray) -> np.ndarray:
    out = np.empty_like(values)
    for i in range(len(values)):
        t = min(max((values[i] - f32(start)) * f32(1 / (end - start)), f32(0)), f32(1))
        out[i] = t * t * (f32(3) - f32(2) * t)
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
