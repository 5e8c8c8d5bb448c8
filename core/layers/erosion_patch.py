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
from ..basics.scalars import ONE, ZERO, Real, f32, higher, i64, lerp
from ..generators.relief import Relief

RISE_STEPS = 128  # in a metre
_HEADER = struct.Struct("<dddII")  # the first cell's x and y, the cell size, and the columns and rows
_CELL_BYTES = 5


@dataclass(frozen=True, eq=False)
class ErosionPatch:
    """Grids are indexed [y, x]. The two outermost cells all round are zero."""

    corner: tuple[float, float]  # m
    cell: float  # m
    rise: np.ndarray  # int16
    masks: np.ndarray  # uint8, as three grids: flow, sediment, and how far they replace the ground's own

    @property
    def box(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        (x, y), (rows, columns) = self.corner, self.rise.shape
        return (x, y, -MAX_HEIGHT), (x + columns * self.cell, y + rows * self.cell, MAX_HEIGHT)

    @property
    def region(self) -> tuple:
        """Return what is equal for patches with the same cells."""
        return self.corner, self.cell, self.rise.shape

    def overlaps(self, box: ArrayLike) -> bool:
        """Return whether a box of a low and a high corner meets it, seen from above."""
        low, high = np.asarray(box)[:, :2]
        own_low, own_high = np.array(self.box)[:, :2]
        return bool((low <= own_high).all() and (high >= own_low).all())

    @cached_property
    def _ends(self) -> tuple[float, float, float]:
        return *self.corner, self.cell

    def add(self, x: np.ndarray, y: np.ndarray, relief: Relief) -> None:
        _add(self._ends, self.rise, self.masks, x, y, relief)

    def encoded(self) -> bytes:
        header = _HEADER.pack(*self._ends, *self.rise.shape[::-1])
        return header + zlib.compress(self.rise.astype("<i2").tobytes() + self.masks.tobytes(), 3)

    @classmethod
    def decoded(cls, data: bytes) -> "ErosionPatch":
        try:
            x, y, cell, columns, rows = _HEADER.unpack_from(data)
            count, stream = columns * rows, zlib.decompressobj()
            if not (
                0 < count <= MAX_EROSION_CELLS and cell > 0 and math.hypot(x, y, cell) < 2 * MAX_DISTANCE
            ):
                raise KarstError("its size or place is impossible")
            raw = stream.decompress(data[_HEADER.size :], _CELL_BYTES * count + 1)
        except (struct.error, zlib.error, TypeError) as error:
            raise KarstError(f"its data does not unpack ({error})") from error
        if not stream.eof or len(raw) != _CELL_BYTES * count:
            raise KarstError("its data has the wrong length")
        rise = np.frombuffer(raw, "<i2", count).reshape(rows, columns).astype(np.int16)
        return cls(
            (x, y),
            cell,
            rise,
            np.frombuffer(raw, np.uint8, offset=2 * count).reshape(3, rows, columns).copy(),
        )


@inline
def _spline(t: Real) -> tuple[Real, Real, Real]:
    """A quadratic B-spline's weights. They add up to 1, so the volume is that of the cells."""
    half = f32(0.5)
    return half * (ONE - t) * (ONE - t), half + t * (ONE - t), half * t * t


@kernel
def _add(
    ends: tuple[float, float, float],
    rise: np.ndarray,
    masks: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    out: Relief,
) -> None:
    (left, bottom, cell), (rows, columns) = ends, rise.shape
    for i in range(len(x)):
        u, v = (x[i] - left) / cell - 0.5, (y[i] - bottom) / cell - 0.5
        if not (0 <= u < columns - 2 and 0 <= v < rows - 2):
            continue
        column, row = i64(u), i64(v)
        across, along = _spline(f32(u - column)), _spline(f32(v - row))
        height = flow = sediment = share = ZERO
        for j in range(3):
            for k in range(3):
                at, weight = (row + j, column + k), along[j] * across[k]
                height += weight * f32(rise[at])
                flow += weight * f32(masks[0][at])
                sediment += weight * f32(masks[1][at])
                share += weight * f32(masks[2][at])
        height, share = height * f32(1 / RISE_STEPS), share * f32(1 / 255)
        out.height[i] += height
        out.bulk[i] += height
        out.unseen_bend[i] += share * f32(0.3 / cell)
        out.flow[i] = higher(out.flow[i] * (ONE - share), flow * f32(1 / 255))
        out.sediment[i] = lerp(out.sediment[i], sediment * f32(1 / 255), share)
