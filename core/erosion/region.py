"""Erodes a rectangle of a field, from wide valleys down to rills, and blends the result in at its edge."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..basics.errors import KarstError
from ..basics.jobs import Steps, between
from ..basics.limits import EROSION_CELL_SIZES, MAX_EROSION_CELLS
from ..basics.scalars import f32
from ..field.field import Field
from ..generators.relief import ramp
from ..layers.erosion_patch import RISE_STEPS, ErosionPatch
from . import sculpted
from .simulation import Grid, Weather, erode_grid


class Stage(NamedTuple):
    """One pass of the simulation over the whole region."""

    scale: int  # how many final cells make the side of one of its cells
    steps: int


STAGES = (Stage(8, 50), Stage(4, 40), Stage(2, 30), Stage(1, 20))
USUAL_SIDE = 1024  # cells along a square region, unless a cell size is given
LEAST_SIDE = 32  # cells
BLEND = 0.16  # the share of the shorter side over which erosion fades in from the edge
STILL_BORDER = 2  # cells all round that stay as they are
STREAM_CATCHMENTS = 3.0, 26.0  # m a side: catchments over which the flow mask rises
SEDIMENT_DEPTHS = 0.15, 1.2  # m of loose rock over which the sediment mask rises
SPARED = 6.0  # m round arches and bridges
BRIDGE_SHARES = 0, 0.12  # shares of bridge round a cell over which erosion fades out
MOST_RISE = 32767  # in `RISE_STEPS`: what an int16 holds
ROWS_AT_ONCE = 64


class NothingToErodeError(KarstError):
    """Erosion spares all of the region."""


def _upsampled(values: np.ndarray, scale: int) -> np.ndarray:
    """Return a smooth grid with the same mean and `scale` times as many cells a side, a power of two."""
    for _ in range(int(math.log2(scale))):
        for _axis in range(2):  # each round doubles the rows, and transposes
            padded = np.pad(values, ((1, 1), (0, 0)), "edge")
            halves = [0.75 * values + 0.25 * beside for beside in (padded[:-2], padded[2:])]
            values = np.stack(halves, axis=1).reshape(-1, values.shape[1]).T
    return values


def _downsampled(values: np.ndarray, scale: int) -> np.ndarray:
    """Return the mean of each square of `scale` cells a side."""
    return values.reshape(len(values) // scale, scale, -1, scale).mean(axis=(1, 3))


def _feathered(mask: np.ndarray, reach: int) -> np.ndarray:
    """Return 1 on a mask, and round it its mean over a square of cells within `reach`, taken twice."""
    values = mask.astype(float)
    width = 2 * reach + 1
    for _ in range(4):  # each round averages along one axis, and transposes
        sums = np.pad(values, ((reach + 1, reach), (0, 0))).cumsum(axis=0)
        values = (sums[width:] - sums[:-width]).T / width
    return np.maximum(values, mask)


def _balanced(rise: np.ndarray, exposure: np.ndarray) -> np.ndarray:
    """Return the change in height, shifted so that it adds up to nothing.

    So what the water still carries is laid evenly over the region. At its edge it would make a dam.
    """
    return rise - exposure * (rise.sum() / exposure.sum())


def _mask(ends: tuple[float, float], values: np.ndarray) -> np.ndarray:
    """Return a smoothstep of the values, from 0 at the first of `ends` to 1 at the second."""
    return ramp(*ends, values.astype(f32).ravel()).reshape(values.shape)


class Erosion:
    """The erosion of one rectangle of a field, on cells of `cell` m. Its grids are indexed [y, x]."""

    def __init__(
        self, field: Field, low: np.ndarray, high: np.ndarray, weather: Weather, cell: float | None = None
    ) -> None:
        self.field = field
        self.weather = weather
        size = (high - low)[:2]
        self._cell = cell or max(math.sqrt(size.prod()) / USUAL_SIDE, 1.0)
        coarsest = STAGES[0].scale
        counts = np.round(size / self._cell / coarsest).astype(int) * coarsest
        _, largest_cell = EROSION_CELL_SIZES
        if self._cell > largest_cell or math.prod(counts.tolist()) > MAX_EROSION_CELLS:
            raise KarstError(
                f"The region is too large: erosion takes up to {MAX_EROSION_CELLS:,} cells, of up to "
                f"{largest_cell:g} m. Choose a smaller region or larger cells"
            )
        if counts.min() < LEAST_SIDE:
            raise KarstError(
                f"The region must be at least {LEAST_SIDE} cells wide: {LEAST_SIDE * self._cell:g} m"
            )
        self._xs, self._ys = (
            middle + (np.arange(count) - (count - 1) / 2) * self._cell
            for middle, count in zip((low + high)[:2] / 2, counts, strict=True)
        )

    def steps(self) -> Steps[Field]:
        """Carry it out, and return the eroded field. Yields the share that is done."""
        heights, bridges = yield from self._survey()
        exposure = self._exposure(bridges)
        if not exposure.any():
            raise NothingToErodeError("The region has only arches, bridges and roofs, which erosion spares")
        rise, loose, flow = yield from self._simulate(heights, exposure)
        patch = self._make_patch(rise, loose, flow, exposure)
        sculpt = yield from between(0.9, 1, sculpted.moved_sculpt(self.field, patch))
        return replace(self.field, sculpt=sculpt, erosions=(*self.field.erosions, patch))

    def _survey(self) -> Steps[tuple[np.ndarray, np.ndarray]]:
        """Return each cell's height with the sculpt, and whether it is a bridge. Progress runs to 0.1."""
        xs, ys = self._xs, self._ys
        heights = np.empty((len(ys), len(xs)))
        bridges = np.empty(heights.shape, bool)
        for row in range(0, len(ys), ROWS_AT_ONCE):
            rows = slice(row, row + ROWS_AT_ONCE)
            xy = np.stack(np.meshgrid(xs, ys[rows]), axis=-1).reshape(-1, 2)
            heights[rows] = self.field.base_height(xy).reshape(-1, len(xs))
            bridges[rows] = self.field.generator.is_bridge(*xy.T.copy()).reshape(-1, len(xs))
            yield 0.05 * row / len(ys)
        yield from between(0.05, 0.1, sculpted.add_heights(self.field, xs, ys, heights, bridges))
        return heights, bridges

    def _exposure(self, bridges: np.ndarray) -> np.ndarray:
        """Return how fully erosion acts on each cell: 0 at the region's edge and on bridges, and up to 1."""
        width = max(BLEND * min(len(self._xs), len(self._ys)), 4)  # cells

        def fade(count: int) -> np.ndarray:
            from_edge = np.minimum(np.arange(count), np.arange(count)[::-1])
            return _mask((STILL_BORDER, STILL_BORDER + width), from_edge)

        exposure = fade(len(self._ys))[:, None] * fade(len(self._xs))
        if bridges.any():  # a height cannot wear a bridge without digging up the ground beneath it
            exposure *= 1 - _mask(BRIDGE_SHARES, _feathered(bridges, math.ceil(SPARED / self._cell)))
        return exposure

    def _simulate(
        self, heights: np.ndarray, exposure: np.ndarray
    ) -> Steps[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Run all stages, and return the change in height, the depth of loose rock, and the flow.

        The flow is how many cells drain through each in a step of the last stage, on average.
        Progress runs from 0.1 to 0.9.
        """
        rise = np.zeros_like(heights)
        loose = np.zeros_like(heights)
        total = sum(steps / scale**2 for scale, steps in STAGES)  # a step costs as much as it has cells
        done = 0.0
        for scale, steps in STAGES:
            start = _downsampled(heights + rise, scale)
            grid = Grid.from_heights(self._cell * scale, start, _downsampled(exposure, scale))
            grid.loose[:] = _downsampled(loose, scale)
            for _ in erode_grid(grid, self.weather, steps):
                done += 1 / scale**2
                yield 0.1 + 0.8 * done / total
            rise += _upsampled(grid.height - start, scale)
            loose = _upsampled(grid.loose, scale)
        return rise, loose, grid.flow / STAGES[-1].steps

    def _make_patch(
        self, rise: np.ndarray, loose: np.ndarray, flow: np.ndarray, exposure: np.ndarray
    ) -> ErosionPatch:
        """Return the simulation's results as the whole numbers that a patch stores."""
        catchment = np.sqrt(flow) * self._cell if self.weather.water > 0 else np.zeros_like(flow)  # m a side
        flow_mask = _mask(STREAM_CATCHMENTS, catchment) * exposure
        masks = np.array([flow_mask, _mask(SEDIMENT_DEPTHS, loose), exposure])
        masks[:, exposure <= 0] = 0
        rise_steps = np.round(_balanced(rise * exposure, exposure) * RISE_STEPS)
        return ErosionPatch(
            (float(self._xs[0]), float(self._ys[0])),
            float(self._cell),
            rise_steps.clip(-MOST_RISE, MOST_RISE).astype(np.int16),
            np.round(masks * 255).astype(np.uint8),
        )
