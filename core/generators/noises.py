"""The 2D noises that landforms are made from: fractal noise, and a grid of cells with random values."""

from typing import Any, NamedTuple

import numpy as np

from ..basics.jit import helper, inline, kernel
from ..basics.noise import hash_component, lattice_hash, noise2, split
from ..basics.scalars import HALF, f32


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
def noise_seed(seed: int, purpose: int) -> Any:
    """A seed of its own for each use of noise, so that neighbouring seeds share nothing."""
    return lattice_hash(seed, purpose, 0x51, 0x17)


@inline
def octave_rotation(octave: int, size: float) -> tuple[float, float]:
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
        noise = octave_at(noise_seed(seed, purpose + octave), octave_rotation(octave, size), x, y).reshape(-1)
        for i in range(len(total)):
            total[i] += share * noise[i]
        size, share = size * 0.43, share * f32(gain)
    return total.reshape(3, len(x))


@kernel
def _sites(seed: int, purpose: int, size: float, x: np.ndarray, y: np.ndarray) -> tuple:
    rows, middles = np.empty((8, len(x)), f32), np.empty((2, len(x)))
    (c, s), own = octave_rotation(purpose % 5, size), noise_seed(seed, purpose)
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
