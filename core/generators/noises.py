"""The 2D noises that landforms are made from: fractal noise, and a grid of cells with random values.

Every use of noise has a `purpose`: a number that is hashed with the seed, so that no two uses look alike.
Fractal noise takes one purpose for each octave, counting up from the one that it is given.
"""

from typing import Any, NamedTuple

import numpy as np

from ..basics.jit import helper, inline, kernel
from ..basics.noise import hash_component, lattice_hash, noise2, split_coordinate
from ..basics.scalars import HALF, f32

OCTAVE_WIDTH = 0.43  # each octave of fractal noise is this many times as wide as the last
GAIN = 0.43  # and by default this many times as high
RANDOM_ROWS = 6  # random numbers in each cell
_PURPOSES_PER_WARP_AXIS = 4  # room for the octaves of the shift along x, before those along y


class SlopedNoise(NamedTuple):
    """Noise and its slopes, with one float32 for each point."""

    value: np.ndarray
    slope_x: np.ndarray  # per m
    slope_y: np.ndarray


class Cells(NamedTuple):
    """For each point, the square cell that it is in. The cells' grid is turned against x and y."""

    u: np.ndarray  # m from the cell's centre, along the grid's own axes
    v: np.ndarray
    centre_x: np.ndarray
    centre_y: np.ndarray
    random: np.ndarray  # `RANDOM_ROWS` rows of numbers from 0 to 1, which are the same all over a cell


@inline
def noise_seed(seed: int, purpose: int) -> Any:
    """Return a seed of its own for one use of noise, so that neighbouring seeds share nothing."""
    return lattice_hash(seed, purpose, 0x51, 0x17)  # the last two only fill the hash's other coordinates


@inline
def octave_rotation(octave: int, size: float) -> tuple[float, float]:
    """Return the cosine and the sine of an octave's rotation, each divided by `size`.

    With these as c and s, the point (x, y) lies at (c * x + s * y, c * y - s * x) on the octave's lattice.
    Each octave is turned by about 37 degrees against the last, which hides the lattice.
    """
    cosine, sine = 1.0, 0.0
    for _ in range(octave + 1):
        cosine, sine = 0.8 * cosine - 0.6 * sine, 0.6 * cosine + 0.8 * sine
    return cosine / size, sine / size


@helper
def octave_at(seed: Any, rotation: tuple[float, float], x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return one octave of noise as three rows: its value, and its slopes per metre along x and y."""
    c, s = rotation
    out = np.empty((3, len(x)), f32)
    value, slope_x, slope_y = out[0], out[1], out[2]
    for i in range(len(x)):
        value[i], du, dv = noise2(seed, c * x[i] + s * y[i], c * y[i] - s * x[i])
        slope_x[i] = f32(c) * du - f32(s) * dv
        slope_y[i] = f32(s) * du + f32(c) * dv
    return out


@helper
def octave_values(seed: Any, rotation: tuple[float, float], x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return only the values of `octave_at`, which takes less time."""
    c, s = rotation
    out = np.empty(len(x), f32)
    for i in range(len(x)):
        out[i], _, _ = noise2(seed, c * x[i] + s * y[i], c * y[i] - s * x[i])
    return out


@helper
def separate_noises(points: "Points", purpose: int, sizes: tuple, scale: float) -> np.ndarray:
    """Return a row of noise for each of some sizes, which `scale` multiplies. Each takes one purpose."""
    rows = np.empty((len(sizes), len(points.x)), f32)
    for row, size in enumerate(sizes):
        seed = noise_seed(points.seed, purpose + row)
        values = octave_values(seed, octave_rotation(row, size * scale), points.x, points.y)
        for i in range(len(points.x)):
            rows[row, i] = values[i]
    return rows


@helper
def points_over(points: "Points", values: np.ndarray, least: float) -> tuple[np.ndarray, "Points"]:
    """Return the rows at which some values are over `least`, and their points."""
    rows, x, y = np.empty(len(values), np.uint32), np.empty(len(values)), np.empty(len(values))
    count = 0
    for i in range(len(values)):
        rows[count], x[count], y[count] = i, points.x[i], points.y[i]
        count += values[i] > least
    return rows[:count], Points(points.seed, x[:count], y[:count])


@kernel
def _fractal_noise(
    seed: int, purpose: int, size: float, octaves: int, gain: float, x: np.ndarray, y: np.ndarray
) -> np.ndarray:
    """Return the sum of several octaves, in the three rows of `octave_at`."""
    total = np.zeros(3 * len(x), f32)
    amplitude = f32(1)
    for octave in range(octaves):
        noise = octave_at(noise_seed(seed, purpose + octave), octave_rotation(octave, size), x, y).reshape(-1)
        for i in range(len(total)):
            total[i] += amplitude * noise[i]
        size = size * OCTAVE_WIDTH
        amplitude = amplitude * f32(gain)
    return total.reshape(3, len(x))


@kernel
def fractal_values(points: "Points", purpose: int, size: float, octaves: int, gain: float) -> np.ndarray:
    """Return only the values of `_fractal_noise`."""
    seed, x, y = points
    total = np.zeros(len(x), f32)
    amplitude = f32(1)
    for octave in range(octaves):
        noise = octave_values(noise_seed(seed, purpose + octave), octave_rotation(octave, size), x, y)
        for i in range(len(total)):
            total[i] += amplitude * noise[i]
        size = size * OCTAVE_WIDTH
        amplitude = amplitude * f32(gain)
    return total


@kernel
def warp(points: "Points", purpose: int, size: float, reach: float, octaves: int) -> "Points":
    """Do `Points.warped`."""
    shifts_x = fractal_values(points, purpose, size, octaves, GAIN)
    shifts_y = fractal_values(points, purpose + _PURPOSES_PER_WARP_AXIS, size, octaves, GAIN)
    x, y = np.empty(len(shifts_x)), np.empty(len(shifts_x))
    for i in range(len(x)):
        x[i], y[i] = points.x[i] + f32(reach) * shifts_x[i], points.y[i] + f32(reach) * shifts_y[i]
    return Points(points.seed, x, y)


@kernel
def find_cells(seed: int, purpose: int, size: float, x: np.ndarray, y: np.ndarray) -> tuple:
    """Return the parts of `Cells` in two arrays: u, v and the random rows, and then the centres' x and y."""
    rows = np.empty((2 + RANDOM_ROWS, len(x)), f32)
    centres = np.empty((2, len(x)))
    c, s = octave_rotation(purpose % 5, size)  # the purpose picks one of five rotations
    cell_seed = noise_seed(seed, purpose)
    for i in range(len(x)):
        cell_u, u = split_coordinate(c * x[i] + s * y[i])
        cell_v, v = split_coordinate(c * y[i] - s * x[i])
        rows[0, i], rows[1, i] = (u - HALF) * f32(size), (v - HALF) * f32(size)
        centres[0, i] = (c * (cell_u + 0.5) - s * (cell_v + 0.5)) * size * size
        centres[1, i] = (s * (cell_u + 0.5) + c * (cell_v + 0.5)) * size * size
        for row in range(RANDOM_ROWS):
            hashed = lattice_hash(cell_seed, cell_u, cell_v, row // 3)  # each hash holds three numbers
            rows[2 + row, i] = HALF + HALF * hash_component(hashed, row % 3)
    return rows, centres


class Points(NamedTuple):
    """The points (x[i], y[i]) at which a landform is wanted, and the terrain's seed."""

    seed: int
    x: np.ndarray
    y: np.ndarray

    def sloped_noise(self, purpose: int, size: float, octaves: int = 1, gain: float = GAIN) -> SlopedNoise:
        """Return fractal noise and its slopes. It runs from about -1 to 1, and is 0 at the origin.

        The first octave is `size` metres wide. Each further one is `gain` times as high as the last.
        """
        return SlopedNoise(*_fractal_noise(self.seed, purpose, float(size), octaves, gain, self.x, self.y))

    def noise(self, purpose: int, size: float, octaves: int = 1, gain: float = GAIN) -> np.ndarray:
        """Return only the values of `sloped_noise`."""
        return fractal_values(self, purpose, float(size), octaves, gain)

    def cells(self, purpose: int, size: float) -> Cells:
        """Return each point's cell, in a grid of squares that are `size` metres wide."""
        rows, (centre_x, centre_y) = find_cells(self.seed, purpose, float(size), self.x, self.y)
        return Cells(u=rows[0], v=rows[1], centre_x=centre_x, centre_y=centre_y, random=rows[2:])

    def take(self, rows: np.ndarray) -> "Points":
        """Return the points with these indices."""
        return Points(self.seed, self.x[rows], self.y[rows])

    def at_centres(self, cells: Cells) -> "Points":
        """Return the points moved to the centres of their cells."""
        return Points(self.seed, cells.centre_x, cells.centre_y)

    def warped(self, purpose: int, size: float, reach: float, octaves: int = 1) -> "Points":
        """Return the points moved by noise, by up to about `reach` metres. This takes eight purposes."""
        return warp(self, purpose, float(size), float(reach), octaves)
