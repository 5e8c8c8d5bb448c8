"""Running water and falling rock on a grid of heights.

In each step every cell drains to one lower neighbour, drawn by slope, so that streams do not follow the grid.
A stream's load sets the slope that can just carry it. Where the ground is steeper the stream cuts, by its
power, and where it is gentler it drops its load. Then rock that is steeper than the talus angle slides.
Nothing leaves the grid.
"""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..basics import workers
from ..basics.jit import helper, kernel
from ..basics.noise import lattice_hash
from ..basics.scalars import ZERO, f32, higher

INCISION = 0.012  # m in a step at full strength, for a slope of 1 and each metre of the catchment's side
RILL = 12.0  # cells that must drain together before a stream cuts at half its power
CAPACITY = 12.0  # how much a stream can carry, against what it cuts
STEEPEST_FAN = 0.16  # the slope to which sediment can build up
WEATHERING = 0.016  # cells of solid rock that can break off in a step
CATCHMENT = 160.0  # m a side: larger streams cut no faster, or rivers would saw through everything
_AROUND = ((-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (1, -1), (-1, 1), (1, 1))


class Weather(NamedTuple):
    water: float = 0.5  # 0 to 1
    rockfall: float = 0.5  # 0 to 1
    talus_angle: float = math.radians(36)


class Grid(NamedTuple):
    """Indexed [y, x], in metres. The outermost cells only receive."""

    cell: float
    height: np.ndarray  # float64
    exposure: np.ndarray  # 0 to 1
    loose: np.ndarray  # of the height
    load: np.ndarray  # float64: what still hangs in the water of a pit
    flow: np.ndarray  # cells that have drained through, summed over the steps

    @classmethod
    def from_heights(cls, cell: float, height: np.ndarray, exposure: np.ndarray) -> "Grid":
        loose, flow = np.zeros((2, *height.shape), f32)
        return cls(
            float(cell), height.astype(np.float64), exposure.astype(f32), loose, np.zeros(height.shape), flow
        )


@kernel
def receivers_of(height: np.ndarray, step: int, rows: tuple[int, int], receivers: np.ndarray) -> None:
    """For some rows: the flat index of the cell that each drains to. A pit's is its own."""
    columns = height.shape[1]
    total, chosen = np.empty(columns - 2, f32), np.empty(columns - 2, np.int32)
    for y in range(rows[0], rows[1]):
        total[:], chosen[:], here = 0, 0, height[y, 1:]
        for side in range(8):
            dx, dy = _AROUND[side]
            there, per_length = height[y + dy, 1 + dx :], f32(1 if side < 4 else 0.5)
            for x in range(columns - 2):
                drop = higher(f32(here[x] - there[x]), ZERO)
                weight = (drop * drop * per_length) * (drop * drop * per_length)
                total[x] += weight
                draw = f32(np.int32(lattice_hash(step, x, y, side) >> np.uint32(8))) * f32(2.0**-24)
                chosen[x] = np.int32(dy * columns + dx) if draw * total[x] < weight else chosen[x]
        for x in range(columns - 2):
            receivers[y, x + 1] = y * columns + x + 1 + chosen[x]


@helper
def _room_in_pit(height: np.ndarray, at: int, shape: tuple[int, int]) -> float:
    """Until it spills. At the grid's edge there is none."""
    y, x = divmod(at, shape[1])
    if not (0 < x < shape[1] - 1 and 0 < y < shape[0] - 1):
        return 0.0
    rim = np.inf
    for dx, dy in _AROUND:
        rim = min(rim, height[at + dy * shape[1] + dx])
    return max(rim - height[at], 0.0)


@kernel
def run_off(grid: Grid, receivers: np.ndarray, strength: float) -> None:
    """Visits each cell after all that drain into it."""
    height, load, loose = grid.height.reshape(-1), grid.load.reshape(-1), grid.loose.reshape(-1)
    flow, exposure, to = grid.flow.reshape(-1), grid.exposure.reshape(-1), receivers.reshape(-1)
    waiting, water = np.zeros(len(to), np.uint8), np.ones(len(to), f32)
    for at in range(len(to)):
        waiting[to[at]] += to[at] != at
    rate, widest = INCISION * strength, f32(CATCHMENT / grid.cell)
    for start in range(len(to)):
        at = start
        while waiting[at] == 0:
            below, waiting[at] = to[at], 255
            flow[at] += water[at]
            if below == at:
                change = (
                    min(load[at], _room_in_pit(height, at, grid.height.shape) + 0.008 * grid.cell)
                    * exposure[at]
                )
            else:
                drop = max(height[at] - height[below], 0.0)
                graded = min(load[at] / (water[at] * rate * CAPACITY + 1e-9), STEEPEST_FAN * grid.cell)
                power = min(
                    rate * min(np.sqrt(water[at]), widest) * water[at] / (water[at] + f32(RILL)), 0.25
                )
                change = min((graded - drop) * (0.5 if drop < graded else power), load[at]) * exposure[at]
            height[at] += change
            load[at] -= change
            loose[at] = max(loose[at] + change, 0.0)
            if below != at:
                load[below] += load[at]
                load[at] = 0
                water[below] += water[at]
                waiting[below] -= 1
                at = below


@kernel
def slide(grid: Grid, step: int, weather: Weather) -> None:
    """Between each cell and two of its neighbours: along the axes and the diagonals by turns."""
    height, loose, (rows, columns) = grid.height, grid.loose, grid.height.shape
    stable = np.tan(weather.talus_angle) * grid.cell * (np.sqrt(2.0) if step & 1 else 1.0)
    stable, breaks = np.round(stable * 4096) / 4096, WEATHERING * weather.rockfall * grid.cell
    for dx, dy in ((1, 1), (-1, 1)) if step & 1 else ((1, 0), (0, 1)):
        for y in range(rows - dy):
            for x in range(max(-dx, 0), columns - max(dx, 0)):
                drop = height[y, x] - height[y + dy, x + dx]
                if abs(drop) > stable:
                    high, low = ((y, x), (y + dy, x + dx)) if drop > 0 else ((y + dy, x + dx), (y, x))
                    moved = min(0.35 * (abs(drop) - stable), loose[high] + breaks)
                    moved *= min(grid.exposure[high], grid.exposure[low])
                    height[high] -= moved
                    height[low] += moved
                    loose[high], loose[low] = max(loose[high] - moved, 0.0), loose[low] + moved


def weathered(grid: Grid, weather: Weather, steps: int) -> Iterator[None]:
    """Yields after each step."""
    receivers = np.arange(grid.height.size, dtype=np.int32).reshape(grid.height.shape)
    edges = np.linspace(1, len(receivers) - 1, workers.THREADS + 1).astype(int).tolist()
    for step in range(steps):
        workers.run(
            lambda rows, step=step: receivers_of(grid.height, step, rows, receivers),  # type: ignore[misc]
            list(pairwise(edges)),
        )
        run_off(grid, receivers, float(weather.water))
        slide(grid, step, Weather(*map(float, weather)))
        yield
