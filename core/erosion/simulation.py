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
MOST_POWER = 0.25  # the most of a drop's excess that a stream cuts in a step
DEPOSITION = 0.5  # the share of a drop's shortfall that a stream fills in a step
PIT_OVERFILL = 0.008  # cells by which sediment may fill a pit past its rim
SLIDE_SHARE = 0.35  # of the drop past the talus angle: the most that slides in a step
STABLE_STEPS = 4096  # in a metre: the drop at the talus angle is rounded to these
_VISITED = 255  # in place of a count of neighbours, which is 8 at most
_AROUND = ((-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (1, -1), (-1, 1), (1, 1))  # the diagonals come last


class Weather(NamedTuple):
    """The settings of an erosion."""

    water: float = 0.5  # 0 to 1
    rockfall: float = 0.5  # 0 to 1
    talus_angle: float = math.radians(36)


class Grid(NamedTuple):
    """The simulation's state, in metres and indexed [y, x]. The outermost cells only receive."""

    cell: float
    height: np.ndarray  # float64
    exposure: np.ndarray  # how fully erosion acts, from 0 to 1
    loose: np.ndarray  # how much of the height is sediment and scree
    load: np.ndarray  # float64: what still hangs in the water of a pit
    flow: np.ndarray  # cells that have drained through, summed over the steps

    @classmethod
    def from_heights(cls, cell: float, height: np.ndarray, exposure: np.ndarray) -> "Grid":
        """Return a grid of bare rock, over which no water has run yet."""
        loose, flow = np.zeros((2, *height.shape), f32)
        load = np.zeros(height.shape)
        return cls(float(cell), height.astype(np.float64), exposure.astype(f32), loose, load, flow)


@kernel
def choose_receivers(height: np.ndarray, step: int, rows: tuple[int, int], receivers: np.ndarray) -> None:
    """Fill a range of rows of `receivers` with the flat index of the cell that each cell drains to.

    A pit drains to itself. Any other cell draws a lower neighbour, weighted by the fourth power of its slope.
    """
    columns = height.shape[1]
    first_row, end_row = rows
    total = np.empty(columns - 2, f32)  # the weights of the neighbours so far
    chosen = np.empty(columns - 2, np.int32)  # the receiver's index, less the cell's own
    for y in range(first_row, end_row):
        total[:] = 0
        chosen[:] = 0
        here = height[y, 1:]
        for side in range(8):
            dx, dy = _AROUND[side]
            there = height[y + dy, 1 + dx :]
            per_squared_length = f32(1 if side < 4 else 0.5)
            for x in range(columns - 2):
                drop = higher(f32(here[x] - there[x]), ZERO)
                squared_slope = drop * drop * per_squared_length
                weight = squared_slope * squared_slope
                total[x] += weight
                # The hash's top 24 bits give a number from 0 to 1, which a float32 holds exactly.
                draw = f32(np.int32(lattice_hash(step, x, y, side) >> np.uint32(8))) * f32(2.0**-24)
                # Each neighbour replaces the choice with a chance of its share of the weights so far.
                chosen[x] = np.int32(dy * columns + dx) if draw * total[x] < weight else chosen[x]
        for x in range(columns - 2):
            receivers[y, x + 1] = y * columns + x + 1 + chosen[x]


@helper
def _room_in_pit(height: np.ndarray, at: int, shape: tuple[int, int]) -> float:
    """Return how many metres a pit can fill before it spills, or 0 at the grid's edge. `height` is flat."""
    rows, columns = shape
    y, x = divmod(at, columns)
    if not (0 < x < columns - 1 and 0 < y < rows - 1):
        return 0.0
    rim = np.inf
    for dx, dy in _AROUND:
        rim = min(rim, height[at + dy * columns + dx])
    return max(rim - height[at], 0.0)


@kernel
def run_off(grid: Grid, receivers: np.ndarray, strength: float) -> None:
    """Let one step's water run down the grid, cutting the ground and dropping its load.

    Each cell is visited after all that drain into it.
    """
    height = grid.height.reshape(-1)
    load = grid.load.reshape(-1)
    loose = grid.loose.reshape(-1)
    flow = grid.flow.reshape(-1)
    exposure = grid.exposure.reshape(-1)
    receiver = receivers.reshape(-1)
    waiting = np.zeros(len(receiver), np.uint8)  # how many neighbours have yet to drain into each cell
    water = np.ones(len(receiver), f32)  # how many cells drain through each
    for at in range(len(receiver)):
        waiting[receiver[at]] += receiver[at] != at  # a pit does not wait for itself
    rate = INCISION * strength
    widest = f32(CATCHMENT / grid.cell)
    for start in range(len(receiver)):
        at = start
        while waiting[at] == 0:
            below = receiver[at]
            waiting[at] = _VISITED
            flow[at] += water[at]
            if below == at:
                room = _room_in_pit(height, at, grid.height.shape) + PIT_OVERFILL * grid.cell
                change = min(load[at], room) * exposure[at]
            else:
                drop = max(height[at] - height[below], 0.0)
                # The drop at which the stream can just carry its load.
                graded = min(load[at] / (water[at] * rate * CAPACITY + 1e-9), STEEPEST_FAN * grid.cell)
                catchment_side = min(np.sqrt(water[at]), widest)
                power = min(rate * catchment_side * water[at] / (water[at] + f32(RILL)), MOST_POWER)
                share = DEPOSITION if drop < graded else power
                change = min((graded - drop) * share, load[at]) * exposure[at]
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
    """Let rock slide where the ground is steeper than the talus angle.

    It moves between each cell and two of its neighbours: along the axes in even steps, and else diagonally.
    """
    height = grid.height
    loose = grid.loose
    rows, columns = height.shape
    is_diagonal = step & 1
    stable_drop = np.tan(weather.talus_angle) * grid.cell * (np.sqrt(2.0) if is_diagonal else 1.0)
    stable_drop = np.round(stable_drop * STABLE_STEPS) / STABLE_STEPS
    breakable = WEATHERING * weather.rockfall * grid.cell  # m of solid rock
    directions = ((1, 1), (-1, 1)) if is_diagonal else ((1, 0), (0, 1))
    for dx, dy in directions:
        for y in range(rows - dy):
            for x in range(max(-dx, 0), columns - max(dx, 0)):
                drop = height[y, x] - height[y + dy, x + dx]
                if abs(drop) > stable_drop:
                    high, low = ((y, x), (y + dy, x + dx)) if drop > 0 else ((y + dy, x + dx), (y, x))
                    moved = min(SLIDE_SHARE * (abs(drop) - stable_drop), loose[high] + breakable)
                    moved *= min(grid.exposure[high], grid.exposure[low])
                    height[high] -= moved
                    height[low] += moved
                    loose[high] = max(loose[high] - moved, 0.0)
                    loose[low] = loose[low] + moved


def erode_grid(grid: Grid, weather: Weather, steps: int) -> Iterator[None]:
    """Erode the grid in place for some steps, and yield after each."""
    receivers = np.arange(grid.height.size, dtype=np.int32).reshape(grid.height.shape)
    # Each thread takes a band of rows. The outermost cells stay their own receivers.
    edges = np.linspace(1, len(receivers) - 1, workers.THREADS + 1).astype(int).tolist()
    bands = list(pairwise(edges))
    for step in range(steps):
        workers.run(
            lambda rows, step=step: choose_receivers(grid.height, step, rows, receivers),  # type: ignore[misc]
            bands,
        )
        run_off(grid, receivers, float(weather.water))
        slide(grid, step, Weather(*map(float, weather)))  # whole numbers would compile it once more
        yield
