"""What one erosion leaves: changes to the height, with masks. `docs/format.md` specifies its bytes."""

import math
import struct
import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..basics.errors import KarstError
from ..basics.jit import inline, kernel
from ..basics.limits import MAX_DISTANCE, MAX_EROSION_CELLS, MAX_HEIGHT
from ..basics.scalars import ONE, ZERO, Real, clamp, f32, higher, i64, lerp
from ..generators.relief import Relief

RISE_STEPS = 128  # in a metre
_HEADER = struct.Struct("<dddII")  # the first cell's x and y, the cell size, and the columns and rows
_RISE_BYTES = 2  # for each cell
_CELL_BYTES = _RISE_BYTES + 3  # with one byte for each mask
_FLOW, _SEDIMENT, _SHARE = range(3)  # the grids of `ErosionPatch.masks`
_BEND = 0.3  # divided by the cell size, this is what fully eroded ground adds to `Relief.unseen_bend`


@dataclass(frozen=True, eq=False)
class ErosionPatch:
    """The change that one erosion makes to a rectangle of the land.

    Grids are indexed [y, x]. The two outermost cells all round are zero.
    """

    corner: tuple[float, float]  # m: the middle of the first cell
    cell: float  # m
    rise: np.ndarray  # int16: the change of height, in `RISE_STEPS` to the metre
    masks: np.ndarray  # uint8, as three grids: flow, sediment, and how far they replace the ground's own

    @property
    def box(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """The low and high corner of the space that it covers, at all heights."""
        x, y = self.corner
        rows, columns = self.rise.shape
        return (x, y, -MAX_HEIGHT), (x + columns * self.cell, y + rows * self.cell, MAX_HEIGHT)

    @property
    def region(self) -> tuple:
        """A key that is equal for patches with the same cells."""
        return self.corner, self.cell, self.rise.shape

    def overlaps(self, box: ArrayLike) -> bool:
        """Return whether a box of a low and a high corner meets it, seen from above."""
        low, high = np.asarray(box)[:, :2]
        own_low, own_high = np.array(self.box)[:, :2]
        return bool((low <= own_high).all() and (high >= own_low).all())

    @cached_property
    def _placement(self) -> tuple[float, float, float]:
        """The corner's x and y, and the cell size."""
        return *self.corner, self.cell

    def add(self, x: np.ndarray, y: np.ndarray, relief: Relief) -> None:
        """Add its heights and marks, in place, to the relief at the points (x[i], y[i])."""
        _add(self._placement, self.rise, self.masks, x, y, relief)

    def encoded(self) -> bytes:
        """Return the bytes that the .blend stores for it."""
        rows, columns = self.rise.shape
        header = _HEADER.pack(*self._placement, columns, rows)
        return header + zlib.compress(self.rise.astype("<i2").tobytes() + self.masks.tobytes(), level=3)

    @classmethod
    def decoded(cls, data: bytes) -> "ErosionPatch":
        """Return the patch that `encoded` stored. Raise `KarstError` if the data is damaged."""
        stream = zlib.decompressobj()
        try:
            x, y, cell, columns, rows = _HEADER.unpack_from(data)
            count = columns * rows
            has_valid_size = 0 < count <= MAX_EROSION_CELLS and cell > 0
            if not (has_valid_size and math.hypot(x, y, cell) < 2 * MAX_DISTANCE):
                raise KarstError("its size or place is impossible")
            raw = stream.decompress(data[_HEADER.size :], _CELL_BYTES * count + 1)
        except (struct.error, zlib.error, TypeError) as error:
            raise KarstError(f"its data does not unpack ({error})") from error
        if not stream.eof or len(raw) != _CELL_BYTES * count:
            raise KarstError("its data has the wrong length")
        rise = np.frombuffer(raw, "<i2", count).reshape(rows, columns).astype(np.int16)
        masks = np.frombuffer(raw, np.uint8, offset=_RISE_BYTES * count).reshape(3, rows, columns).copy()
        return cls((x, y), cell, rise, masks)


@inline
def _spline_weights(t: Real) -> tuple[Real, Real, Real]:
    """Return a quadratic B-spline's weights. They add up to 1, so the volume is that of the cells."""
    half = f32(0.5)
    return half * (ONE - t) * (ONE - t), half + t * (ONE - t), half * t * t


@kernel
def _add(
    placement: tuple[float, float, float],
    rise: np.ndarray,
    masks: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    out: Relief,
) -> None:
    left, bottom, cell = placement
    rows, columns = rise.shape
    for i in range(len(x)):
        u, v = (x[i] - left) / cell - 0.5, (y[i] - bottom) / cell - 0.5
        if not (0 <= u < columns - 2 and 0 <= v < rows - 2):
            continue
        column, row = i64(u), i64(v)
        weights_x = _spline_weights(f32(u - column))
        weights_y = _spline_weights(f32(v - row))
        height = flow = sediment = share = ZERO
        for j in range(3):
            for k in range(3):
                at = (row + j, column + k)
                weight = weights_y[j] * weights_x[k]
                height += weight * f32(rise[at])
                flow += weight * f32(masks[_FLOW][at])
                sediment += weight * f32(masks[_SEDIMENT][at])
                share += weight * f32(masks[_SHARE][at])
        ashore = ONE - clamp(out.sediment[i] * f32(-1.5), ZERO, ONE)  # a generated river keeps its channel
        height = height * f32(1 / RISE_STEPS) * ashore
        share = share * f32(1 / 255) * ashore
        out.height[i] += height
        out.bulk[i] += height
        out.unseen_bend[i] += share * f32(_BEND / cell)
        out.flow[i] = higher(out.flow[i] * (ONE - share), flow * f32(1 / 255))
        out.sediment[i] = lerp(out.sediment[i], sediment * f32(1 / 255), share)
