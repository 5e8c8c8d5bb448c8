"""Sunlight that the air scatters once, for the viewport, which cannot read Blender's Sky Texture.

It is the same model, Nishita's, but for three colours in place of a spectrum. The colours' coefficients are
fitted to pictures of that node. Lengths are in kilometres.
"""

import math
from functools import cache

import numpy as np

DUST, OZONE = 0.3, 2.0  # the node's densities, besides an air density of 1

EARTH, TOP = 6360.0, 6420.0  # the radii of the ground and of the atmosphere
AIR_HEIGHT, DUST_HEIGHT = 8.0, 1.2  # over which each thins by a factor of e
OZONE_PEAK, OZONE_SPREAD = 25.0, 15.0
AIR_SCATTERING = np.array([0.0078, 0.01753, 0.02891])
DUST_SCATTERING = 0.02 * DUST
DUST_EXTINCTION = 1.11 * DUST_SCATTERING
DUST_FORWARDNESS = 0.76  # the mean cosine of the angle by which dust turns light
OZONE_ABSORPTION = np.array([0.00248, 0.00098, 0.0]) * OZONE
SUNLIGHT = np.array([(266, 28, -11), (-73, 163, -16), (17, -27, 180)])  # each of the three colours, as RGB

SIZE = 32  # the rows and the columns of `table`
STEPS = 16  # along a ray
_HEIGHTS, _ANGLES = 48, 160  # the size of the table of optical depths
_LOWEST_SINE = -0.15  # of the sun's elevation, for any of the air to see it


def _densities(radii: np.ndarray) -> np.ndarray:
    """Return the densities of air, dust and ozone, along a new last axis."""
    height = np.maximum(radii - EARTH, -30)
    ozone = np.maximum(1 - abs(height - OZONE_PEAK) / OZONE_SPREAD, 0)
    return np.stack([np.exp(-height / AIR_HEIGHT), np.exp(-height / DUST_HEIGHT), ozone], axis=-1)


def _march(radius: np.ndarray, sine: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the distance, length and radius of each step from a radius to space, at an elevation's sine."""
    radius, sine = radius[..., None], sine[..., None]
    reach = np.sqrt(np.maximum(TOP**2 - radius**2 * (1 - sine**2), 0)) - radius * sine
    ends = reach * np.linspace(0, 1, steps + 1) ** 2  # shorter where the air is thickest
    middles = (ends[..., 1:] + ends[..., :-1]) / 2
    return middles, np.diff(ends), np.sqrt(radius**2 + 2 * radius * sine * middles + middles**2)


@cache
def _sunward_amounts() -> np.ndarray:
    """Return how much air, dust and ozone lie towards the sun, by height and by the sun's elevation."""
    heights = (TOP - EARTH) * np.linspace(0, 1, _HEIGHTS)[:, None] ** 2
    sines = _LOWEST_SINE + (1 - _LOWEST_SINE) * np.linspace(0, 1, _ANGLES) ** 2
    starts, sines = np.broadcast_arrays(EARTH + heights, sines)
    _, lengths, radii = _march(starts, sines, steps=24)
    amounts = (_densities(radii) * lengths[..., None]).sum(axis=-2)
    amounts[radii.min(axis=-1) < EARTH] = 1e4  # the Earth's own shadow
    return amounts


def _towards_sun(radii: np.ndarray, sines: np.ndarray) -> np.ndarray:
    """Return the nearest entries of `_sunward_amounts`."""
    rows = np.sqrt(((radii - EARTH) / (TOP - EARTH)).clip(0, 1)) * (_HEIGHTS - 1)
    columns = np.sqrt(((sines - _LOWEST_SINE) / (1 - _LOWEST_SINE)).clip(0, 1)) * (_ANGLES - 1)
    return _sunward_amounts()[rows.round().astype(np.int64), columns.round().astype(np.int64)]


def radiance(sun_elevation: float, elevations: np.ndarray, bearings: np.ndarray) -> np.ndarray:
    """Return the sky's (n, m, 3) colours at n elevations, and m bearings from the sun. All are in radians."""
    sines = np.sin(elevations)
    distances, lengths, radii = _march(np.full_like(sines, EARTH), sines, STEPS)
    amounts = _densities(radii) * lengths[..., None]
    to_eye = amounts.cumsum(axis=1) - amounts / 2

    sun_sine = math.sin(sun_elevation)
    aligned = sines[:, None] * sun_sine + np.outer(np.cos(elevations), np.cos(bearings)) * math.cos(
        sun_elevation
    )
    local_sines = (EARTH * sun_sine + distances[:, None] * aligned[..., None]) / radii[:, None]
    passed = to_eye[:, None] + _towards_sun(radii[:, None], local_sines)
    clearness = np.exp(-passed @ np.array([AIR_SCATTERING, [DUST_EXTINCTION] * 3, OZONE_ABSORPTION]))
    by_air, by_dust = (np.einsum("nmsc,ns->nmc", clearness, amounts[..., kind]) for kind in (0, 1))

    aligned, g = aligned[..., None], DUST_FORWARDNESS
    air_phase = 3 / (16 * math.pi) * (1 + aligned**2)
    dust_phase = 2 * air_phase * (1 - g * g) / (2 + g * g) / (1 + g * g - 2 * g * aligned) ** 1.5
    scattered = by_air * air_phase * AIR_SCATTERING + by_dust * dust_phase * DUST_SCATTERING
    return np.maximum(scattered @ SUNLIGHT, 0)


def table(sun_elevation: float) -> np.ndarray:
    """Return the sky's (SIZE, SIZE, 3) colours.

    Rows go by the square root of the elevation's sine, and columns by the sine of half the bearing.
    """
    shares = np.linspace(0, 1, SIZE)
    return radiance(sun_elevation, np.arcsin(shares**2), 2 * np.arcsin(shares))
