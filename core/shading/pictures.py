"""Repeating pictures with mipmaps, for the compiled shading rules."""

import math
from functools import cache

import numpy as np

from . import patterns


class Picture:
    """A repeating picture with its mipmaps. Each level is half as wide as the one before."""

    def __init__(self, texels: np.ndarray) -> None:
        """Make the levels from (n, n, 3) linear values, where n is a power of two."""
        self._levels = [np.ascontiguousarray(texels, np.float32)]

    def level(self, number: int) -> np.ndarray:
        """Return the texels of a level. Level 0 is the picture itself, and others are made on first use."""
        levels = self._levels
        while len(levels) <= number:
            half = len(levels[-1]) // 2
            levels = [*levels, levels[-1].reshape(half, 2, half, 2, 3).mean(axis=(1, 3))]
            self._levels = levels  # replaced whole, since other threads may be reading it
        return levels[number]

    def level_for(self, share: float) -> int:
        """Return the number of the level in which one texel is about this share of the picture's width."""
        size = len(self._levels[0])
        return round(math.log2(min(max(share * size, 1), size)))


@cache
def own_picture(name: str) -> Picture:
    """Return one of Karst's own pictures."""
    return Picture(patterns.paint(name))
