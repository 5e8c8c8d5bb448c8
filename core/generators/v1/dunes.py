"""Dunes: a long windward back, a sharp winding brink, and a slip face as steep as sand can lie."""

import numpy as np

from ..noises import Points
from ..relief import Relief, ramp, soft_max
from .settings import Landform

FIRST_ROW_NOISE = 130
PURPOSES_PER_ROW = 4  # two octaves that bend a row's crests, one that varies their height, and a spare

WIND_X, WIND_Y = 0.6, 0.8  # the direction in which it blows
# Rows of dunes that ride on one another: wavelength and height in dune heights, and turn from the wind.
ROWS = ((7.0, 1.15, 0.0), (5.2, 0.8, 0.7), (1.5, 0.17, -0.3))
BRINK = 0.72  # the share of a wavelength at which the back ends and the slip face begins


def _row_profile(points: Points, purpose: int, wavelength: float, turn: float) -> np.ndarray:
    """Return one row's height at each point, as a share of its full height."""
    waves_per_x = (WIND_X - turn * WIND_Y) / wavelength
    waves_per_y = (WIND_Y + turn * WIND_X) / wavelength
    downwind = points.x * waves_per_x + points.y * waves_per_y  # in wavelengths
    downwind += 0.8 * points.noise(purpose, 2.3 * wavelength, octaves=2, gain=0.45) + 0.12
    phase = (downwind - np.floor(downwind)).astype(np.float32)
    back = ramp(0.0, BRINK * 1.6, phase) * 1.46
    face = (1 - phase) * (1 / (1 - BRINK))
    face = np.where(face < 0.2, face * face * 2.5, face - 0.1) * (1 / 0.9)  # curves out at its foot
    local_height = ramp(-0.9, 0.4, points.noise(purpose + 2, 1.3 * wavelength))
    lower_of_both = -soft_max(-back, -face, 7.0 / wavelength)
    return lower_of_both * local_height


def add(settings: Landform, points: Points, relief: Relief) -> None:
    """Add the dunes to a relief: two large rows that cross, and a small one in the hollows between."""
    height = settings.dune_height
    rows = []
    for number, (wavelength, share, turn) in enumerate(ROWS):
        purpose = FIRST_ROW_NOISE + PURPOSES_PER_ROW * number
        rows.append(_row_profile(points, purpose, wavelength * max(height, 4.0), turn) * (share * height))
    first, second, small = rows
    rise = soft_max(first, second, 0.1 * height)
    rise += small * ramp(0.6 * height, 0.0, rise)
    relief.height[:] += rise
    relief.bulk[:] += rise
    relief.curvature[:] += ramp(0.0, 0.7 * height, rise) * 1.4 - 0.7
    relief.flow[:] += ramp(0.1 * height, 0.06 * height, rise) * 0.6
    relief.unseen_bend[:] += 0.25
