"""Dunes: a long windward back, a sharp winding brink, and a slip face as steep as sand can lie."""

import numpy as np

from ..noises import Points
from ..relief import Relief, ramp, soft_max
from .settings import Landform

WIND = 0.6, 0.8
# Rows of dunes that ride on one another: wavelength and height in dune heights, and turn from the wind.
ROWS = ((7.0, 1.15, 0.0), (5.2, 0.8, 0.7), (1.5, 0.17, -0.3))
BRINK = 0.72  # of a wavelength


def _row(at: Points, purpose: int, wavelength: float, turn: float) -> tuple[np.ndarray, np.ndarray]:
    """The share of the height, and of the way through the wave."""
    along = at.x * ((WIND[0] - turn * WIND[1]) / wavelength) + at.y * (
        (WIND[1] + turn * WIND[0]) / wavelength
    )
    along += 0.8 * at.noise(purpose, 2.3 * wavelength, 2, 0.45) + 0.12
    way = (along - np.floor(along)).astype(np.float32)
    back = ramp(0.0, BRINK * 1.6, way) * 1.46
    face = (1 - way) * (1 / (1 - BRINK))
    face = np.where(face < 0.2, face * face * 2.5, face - 0.1) * (1 / 0.9)
    tall = ramp(-0.9, 0.4, at.noise(purpose + 2, 1.3 * wavelength))
    return -soft_max(-back, -face, 7.0 / wavelength) * tall, way


def add(land: Landform, at: Points, relief: Relief) -> None:
    height = land.dune_height
    first, second, small = (
        _row(at, 130 + 4 * number, wavelength * max(height, 4.0), turn)[0] * (share * height)
        for number, (wavelength, share, turn) in enumerate(ROWS)
    )
    rise = soft_max(first, second, 0.1 * height)
    rise += small * ramp(0.6 * height, 0.0, rise)
    relief.height[:] += rise
    relief.bulk[:] += rise
    relief.curvature[:] += ramp(0.0, 0.7 * height, rise) * 1.4 - 0.7
    relief.flow[:] += ramp(0.1 * height, 0.06 * height, rise) * 0.6
    relief.unseen_bend[:] += 0.25
