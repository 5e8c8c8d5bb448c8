"""Parts of the ground to mesh, given as boxes of samples.

Each face belongs to one sample. So the meshes of two parts that share no sample share no face, and together
they have exactly the faces of the whole.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .grid import CHUNK, Index

SampleBox = tuple[
    Index, Index
]  # its first sample, and the one past its last, counted from the terrain's origin
ENDLESS = 2**40  # samples: further than any ground
ALL_SAMPLES: SampleBox = (-ENDLESS, -ENDLESS, -ENDLESS), (ENDLESS, ENDLESS, ENDLESS)


def samples_covering(low: Sequence[float], high: Sequence[float], voxel: float) -> SampleBox:
    """Return the samples whose faces together cover a box that is given in metres."""
    # A sample's faces may end within the voxel before it, or begin within the one after it.
    west, south, bottom = (math.floor(end / voxel) - 1 for end in low)
    east, north, top = (math.ceil(end / voxel) + 1 for end in high)
    return (west, south, bottom), (east, north, top)


def chunk_ranges(box: SampleBox) -> list[range]:
    """Return, along each axis, the chunks that hold a box's samples."""
    return [range(start // CHUNK, (end - 1) // CHUNK + 1) for start, end in zip(*box, strict=True)]


class Part(NamedTuple):
    """The samples in one box, less those in some others."""

    box: SampleBox = ALL_SAMPLES
    holes: tuple[SampleBox, ...] = ()

    @classmethod
    def between(cls, bottom: int, top: int = ENDLESS) -> "Part":
        """Return the samples whose z is at least `bottom`, and less than `top`."""
        return cls(((-ENDLESS, -ENDLESS, bottom), (ENDLESS, ENDLESS, top)))

    def words(self, corner: Index, shape: tuple[int, ...]) -> np.ndarray:
        """Return words of this [z, y] shape that mark a column's own samples in the part.

        `corner` is the column's lowest sample 0, which has the index 1 along each axis.
        """
        words = np.zeros(shape, np.int64)
        rows, bits = _within_column(self.box, corner)
        words[rows] = bits
        for hole in self.holes:
            rows, bits = _within_column(hole, corner)
            words[rows] &= ~bits
        return words


WHOLE = Part()


def _within_column(box: SampleBox, corner: Index) -> tuple[tuple[slice, slice], int]:
    """Return the rows and the bits of a column's words that lie in a box."""
    (west, south, bottom), (east, north, top) = box
    x, y, z = corner

    def index(offset: int) -> int:
        return min(max(offset, 0), CHUNK) + 1

    rows = slice(max(bottom - z, 0) + 1, max(top - z, 0) + 1), slice(index(south - y), index(north - y))
    return rows, (1 << index(east - x)) - (1 << index(west - x))
