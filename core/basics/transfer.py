"""Curves that reshape values, for numbers and numpy arrays. Kernels use `scalars`. Loads no numba."""

from typing import TypeVar

import numpy as np

Values = TypeVar("Values", float, np.ndarray)


def ease(share: Values) -> Values:
    """Return the smoothstep of a share from 0 to 1: the same range, with level ends."""
    return share * share * (3 - 2 * share)


def ramp(ends: tuple[float, float], value: float) -> float:
    """Return a smoothstep that rises from 0 to 1 between two ends."""
    start, end = ends
    return ease(min(max((value - start) / (end - start), 0.0), 1.0))


def srgb_to_linear(encoded: np.ndarray) -> np.ndarray:
    """Return the linear values of sRGB ones."""
    return np.where(encoded > 0.04045, ((encoded + 0.055) / 1.055) ** 2.4, encoded / 12.92)


def linear_to_srgb(linear: np.ndarray) -> np.ndarray:
    """Return the sRGB values of linear ones."""
    return np.where(linear > 0.0031308, 1.055 * linear.clip(1e-6) ** (1 / 2.4) - 0.055, 12.92 * linear)
