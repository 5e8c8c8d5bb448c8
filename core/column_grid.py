"""Where the columns of each level of detail lie, and where their samples do."""

import math
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .basics.limits import TRUNCATION
from .field.changes import Box
from .mesh.grid import CHUNK, SAMPLES
from .mesh.styles import Style

FAR_VOXEL = 1.5  # m: past this, levels above 0 are far
COLUMN_OVERHANG = 6 / CHUNK  # widths: at most how far outside a column its samples can notice a change


class ColumnKey(NamedTuple):
    """Which column of chunks is meant. Its x and y count the columns of its own level."""

    level: int  # each level doubles the voxel size
    x: int
    y: int

    def at_least(self, level: int) -> "ColumnKey":
        """Return the column of `level` that holds this one, or this one if it is no finer than that."""
        up = level - self.level
        return ColumnKey(level, self.x >> up, self.y >> up) if up > 0 else self


def with_neighbours(keys: Iterable[ColumnKey]) -> set[ColumnKey]:
    """Return the columns, and the eight round each on its own level."""
    places = {(level, x + dx, y) for level, x, y in keys for dx in (-1, 0, 1)}
    places = {(level, x, y + dy) for level, x, y in places for dy in (-1, 0, 1)}
    return set(map(ColumnKey._make, places))


def change_margin(voxel: Any) -> Any:
    """Return the metres past a change's box from which samples this coarse still notice it."""
    return np.maximum(3 * voxel - TRUNCATION, 0)


class ColumnGrid:
    """The columns for one size of voxel and one style."""

    def __init__(self, voxel_size: float, style: Style) -> None:
        self.style = style
        self._voxel_size = voxel_size
        # Where a chunk's samples lie along each axis, in voxels from its corner.
        self._offsets = np.arange(-1, SAMPLES - 1 + style.extra_samples, dtype=np.int64) + style.offset
        self._levels: set[int] = set()  # of all columns so far

    def voxel(self, level: int) -> float:
        """Return the size of a voxel at this level, in metres."""
        return self._voxel_size * 2**level

    def width(self, level: int) -> float:
        """Return the width of a column at this level, in metres."""
        return CHUNK * self.voxel(level)

    def is_far(self, level: int) -> bool:
        """Return whether the level leaves out what cannot be seen from afar."""
        return level > 0 and self.voxel(level) > FAR_VOXEL

    def axes(self, key: ColumnKey) -> tuple[np.ndarray, np.ndarray]:
        """Return where a column's samples lie along x and along y, in metres."""
        voxel = self.voxel(key.level)
        return (key.x * CHUNK + self._offsets) * voxel, (key.y * CHUNK + self._offsets) * voxel

    def columns_near(
        self, boxes: Sequence[Box], keys: Collection[ColumnKey], margin: float = 1e-3
    ) -> dict[ColumnKey, list[int]]:
        """Return the columns among `keys` with a sample within `margin` metres of a box, seen from above.

        Each comes with the indices of those boxes.
        """
        found: dict[ColumnKey, list[int]] = {}
        if not (boxes and keys):
            return found
        rectangles = np.array(boxes)[..., :2] + np.array([[-margin], [margin]])
        box_lows, box_highs = rectangles[:, 0], rectangles[:, 1]
        candidates = self._candidates(box_lows.min(axis=0).tolist(), box_highs.max(axis=0).tolist(), keys)
        if not candidates:
            return found
        rows = np.array(candidates, np.int64)[:, None]
        levels, places = rows[..., :1], rows[..., 1:]
        voxels = self._voxel_size * 2.0**levels
        lows = (places * CHUNK + self._offsets[0]) * voxels - change_margin(voxels)
        highs = (places * CHUNK + self._offsets[-1]) * voxels + change_margin(voxels)
        overlaps = ((box_lows <= highs) & (box_highs >= lows)).all(axis=2)  # [candidate, box]
        for row, box in np.argwhere(overlaps).tolist():
            found.setdefault(candidates[row], []).append(box)
        return found

    def _candidates(
        self, low: list[float], high: list[float], keys: Collection[ColumnKey]
    ) -> list[ColumnKey]:
        """Return the columns among `keys` that are near a rectangle, and perhaps others.

        This spares testing them all: a stroke's rectangle is small, and a view has thousands of keys.
        """
        found = []
        for level in self._levels:
            width = self.width(level)
            xs, ys = (
                range(math.floor(a / width - COLUMN_OVERHANG), math.floor(b / width + COLUMN_OVERHANG) + 1)
                for a, b in zip(low, high, strict=True)
            )
            if len(xs) * len(ys) > len(keys):
                return list(keys)
            found += [ColumnKey(level, x, y) for x in xs for y in ys if (level, x, y) in keys]
        return found
