"""Erodes a rectangle of a field, from wide valleys down to rills, and blends the result in at its edge."""

import math
from dataclasses import replace

import numpy as np

from ..basics.errors import KarstError
from ..basics.jobs import Steps, between
from ..basics.limits import EROSION_CELL_SIZES, MAX_EROSION_CELLS
from ..basics.scalars import f32
from ..field.field import Field
from ..generators.relief import ramp
from ..layers.erosion_patch import RISE_STEPS, ErosionPatch
from . import sculpted
from .simulation import Grid, Weather, weathered

STAGES = ((8, 50), (4, 40), (2, 30), (1, 20))  # cells merged along a side, and steps
USUAL_SIDE, LEAST_SIDE = 1024, 32  # cells
BLEND = 0.16  # of the shorter side
STREAM = 3.0, 26.0  # m a side: catchments over which the flow mask rises
COVERED = 0.15, 1.2  # m of loose stuff over which the sediment mask rises
SPARED = 6.0  # m round arches and bridges
ROWS_AT_ONCE = 64


class NothingToErodeError(KarstError):
    """Erosion spares all of the region."""


def _enlarged(values: np.ndarray, times: int) -> np.ndarray:
    """Smoothly, and with the same mean."""
    for _ in range(int(math.log2(times))):
        for _axis in range(2):
            padded = np.pad(values, ((1, 1), (0, 0)), "edge")
            halves = [0.75 * values + 0.25 * beside for beside in (padded[:-2], padded[2:])]
            values = np.stack(halves, axis=1).reshape(-1, values.shape[1]).T
    return values


def _merged(values: np.ndarray, times: int) -> np.ndarray:
    return values.reshape(len(values) // times, times, -1, times).mean(axis=(1, 3))


def _spread(marks: np.ndarray, reach: int) -> np.ndarray:
    """The mean over a square, twice."""
    values, width = marks.astype(float), 2 * reach + 1
    for _ in range(4):
        sums = np.pad(values, ((reach + 1, reach), (0, 0))).cumsum(axis=0)
        values = (sums[width:] - sums[:-width]).T / width
    return np.maximum(values, marks)


def _balanced(rise: np.ndarray, exposure: np.ndarray) -> np.ndarray:
    """What the water still carries is laid evenly over the region. At its edge it would make a dam."""
    return rise - exposure * (rise.sum() / exposure.sum())


def _mask(ends: tuple[float, float], values: np.ndarray) -> np.ndarray:
    return ramp(*ends, values.astype(f32).ravel()).reshape(values.shape)


class Erosion:
    """The erosion of one rectangle of a field."""

    def __init__(
        self, field: Field, low: np.ndarray, high: np.ndarray, weather: Weather, cell: float | None = None
    ) -> None:
        self.field = field
        self.weather = weather
        size = (high - low)[:2]
        self._cell = cell or max(math.sqrt(size.prod()) / USUAL_SIDE, 1.0)
        counts = np.round(size / self._cell / STAGES[0][0]).astype(int) * STAGES[0][0]
        if self._cell > EROSION_CELL_SIZES[1] or math.prod(counts.tolist()) > MAX_EROSION_CELLS:
            raise KarstError(
                f"The region is too large: erosion takes up to {MAX_EROSION_CELLS:,} cells, of up to "
                f"{EROSION_CELL_SIZES[1]:g} m. Choose a smaller region or larger cells"
            )
        if counts.min() < LEAST_SIDE:
            raise KarstError(
                f"The region must be at least {LEAST_SIDE} cells wide: {LEAST_SIDE * self._cell:g} m"
            )
        self._xs, self._ys = (
            middle + (np.arange(count) - (count - 1) / 2) * self._cell
            for middle, count in zip((low + high)[:2] / 2, counts, strict=True)
        )

    def _exposure(self) -> np.ndarray:
        width = max(BLEND * min(len(self._xs), len(self._ys)), 4)
        across, along = (
            _mask((2, 2 + width), np.minimum(np.arange(len(axis)), np.arange(len(axis))[::-1]))
            for axis in (self._xs, self._ys)
        )
        return along[:, None] * across

    def steps(self) -> Steps[Field]:
        """Carry it out, and return the eroded field."""
        xs, ys, exposure = self._xs, self._ys, self._exposure()
        before = np.empty(exposure.shape)
        bridges = np.empty(exposure.shape, bool)
        for row in range(0, len(ys), ROWS_AT_ONCE):
            xy = np.stack(np.meshgrid(xs, ys[row : row + ROWS_AT_ONCE]), axis=-1)
            before[row : row + ROWS_AT_ONCE] = self.field.base_height(xy.reshape(-1, 2)).reshape(xy.shape[:2])
            is_bridge = self.field.generator.is_bridge(*xy.reshape(-1, 2).T.copy())
            bridges[row : row + ROWS_AT_ONCE] = is_bridge.reshape(xy.shape[:2])
            yield 0.05 * row / len(ys)
        yield from between(0.05, 0.1, sculpted.add_heights(self.field, xs, ys, before, bridges))
        if bridges.any():  # a height cannot wear a bridge without digging up the ground beneath it
            exposure *= 1 - _mask((0, 0.12), _spread(bridges, math.ceil(SPARED / self._cell)))
        if not exposure.any():
            raise NothingToErodeError("The region has only arches, bridges and roofs, which erosion spares")

        rise, loose = np.zeros_like(before), np.zeros_like(before)
        done, total = 0.0, sum(steps / times**2 for times, steps in STAGES)
        for times, steps in STAGES:
            start = _merged(before + rise, times)
            grid = Grid.from_heights(self._cell * times, start, _merged(exposure, times))
            grid.loose[:] = _merged(loose, times)
            for _ in weathered(grid, self.weather, steps):
                done += 1 / times**2
                yield 0.1 + 0.8 * done / total
            rise += _enlarged(grid.height - start, times)
            loose = _enlarged(grid.loose, times)

        catchment = np.sqrt(grid.flow / STAGES[-1][1]) * self._cell * (self.weather.water > 0)
        masks = np.array([_mask(STREAM, catchment) * exposure, _mask(COVERED, loose), exposure])
        patch = ErosionPatch(
            (float(xs[0]), float(ys[0])),
            float(self._cell),
            np.round(_balanced(rise * exposure, exposure) * RISE_STEPS).clip(-32767, 32767).astype(np.int16),
            np.round(masks * (exposure > 0) * 255).astype(np.uint8),
        )
        sculpt = yield from between(0.9, 1, sculpted.Carrying(self.field, patch).steps())
        return replace(self.field, sculpt=sculpt, erosions=(*self.field.erosions, patch))
