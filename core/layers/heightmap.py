"""A grid of heights on the land: as all of it, or as a stamp."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..basics.jit import inline, kernel
from ..basics.limits import MAX_HEIGHT
from ..basics.scalars import i64, smoothstep
from ..generators.relief import Relief
from ..heightmaps.reading import check_rise

WHOLE, ADDED, REPLACING = range(3)
FEW = 4  # maps are quicker to ask than to choose from
STENCIL_REACH = 8.0  # m round a stamp at which the surface still feels it


@dataclass(frozen=True, eq=False)
class Heights:
    """Float32, indexed [y, x] from the south-west."""

    values: np.ndarray

    @cached_property
    def ends(self) -> tuple[float, float]:
        return float(self.values.min()), float(self.values.max())

    @property
    def span(self) -> float:
        return self.ends[1] - self.ends[0]

    @cached_property
    def rim(self) -> np.ndarray:
        return np.concatenate([self.values[0], self.values[-1], self.values[:, 0], self.values[:, -1]])

    @cached_property
    def summit(self) -> np.ndarray:
        """From -1 to 1 along x and y."""
        place = np.unravel_index(self.values.argmax(), self.values.shape)
        return 2 * np.array(place[::-1]) / (np.array(self.values.shape[::-1]) - 1) - 1


class Placing(NamedTuple):
    mode: int
    middle: tuple[float, float]
    east: tuple[float, float]  # a unit vector along its rows
    half: tuple[float, float]  # m; below 0 if it is mirrored
    gain: float  # a height is this times the value, plus the offset
    offset: float
    blend: float  # m: outside the whole terrain's map, and inside a stamp
    outer_level: float = 0.0  # of the endless ground round the whole terrain's map


@dataclass(frozen=True, eq=False)
class MapLayer:
    heights: Heights
    placing: Placing
    can_join: bool = False  # Stamps of format 1 keep their own edges.
    # For a stamp that is joined to others: its share at points x and y, in place of its own fade.
    shares: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None
    overlap: float = 0.0  # m by which it then reaches into its neighbours

    @classmethod
    def whole(
        cls, heights: Heights, size: tuple[float, float], low: float, high: float, rotation: float = 0.0
    ) -> "MapLayer":
        check_rise(high - low, size)
        gain = (high - low) / (heights.span or 1.0)
        offset, rim = low - gain * heights.ends[0], heights.rim.astype(float) * gain
        level = float(np.median(rim))
        blend = max(0.25 * min(size), 4 * float(abs(rim - level).max()), 64.0)
        half, east = (size[0] / 2, size[1] / 2), (math.cos(rotation), math.sin(rotation))
        return cls(heights, Placing(WHOLE, (0.0, 0.0), east, half, gain, offset, blend, level + offset))

    @classmethod
    def stamp(
        cls, heights: Heights, matrix: np.ndarray, mode: int, blend: float, floor: float | None = None
    ) -> "MapLayer":
        """Make a stamp. The matrix places it from -1 to 1 across, and from 0 to 1 high.

        `blend` is a share of its half-width. `floor` is what its lowest cell adds, as a share of its rise.
        """
        (x, y, z), width = matrix[:3, 3].tolist(), float(np.hypot(*matrix[:2, 0]))
        east = (matrix[:2, 0] / width).tolist()
        half = width, float(np.linalg.det(matrix[:2, :2])) / width
        check_rise(matrix[2, 2], (2 * half[0], 2 * half[1]))
        gain = float(matrix[2, 2]) / (heights.span or 1.0)
        lowest = z if mode == REPLACING else (floor or 0.0) * float(matrix[2, 2])
        offset, inside = lowest - gain * heights.ends[0], max(blend * min(map(abs, half)), 1e-3)
        placing = Placing(mode, (x, y), (east[0], east[1]), half, gain, offset, inside)
        return cls(heights, placing, can_join=floor is not None)

    @property
    def axes(self) -> np.ndarray:
        """The directions along its rows and along its columns, as the rows of a (2, 2) array."""
        cosine, sine = self.placing.east
        return np.array([(cosine, sine), (-sine, cosine)])

    @property
    def is_whole(self) -> bool:
        return self.placing.mode == WHOLE

    @property
    def rise(self) -> float:
        return abs(self.placing.gain * self.heights.span)

    @cached_property
    def box(self) -> np.ndarray:
        """(2, 3), round all that it changes."""
        (cosine, sine), (width, length) = np.abs(self.placing.east), np.abs(self.placing.half) + self.overlap
        reach = np.array([width * cosine + length * sine, width * sine + length * cosine]) + STENCIL_REACH
        reach = np.append(reach + (np.inf if self.is_whole else 0), MAX_HEIGHT)
        return np.array([-reach, reach]) + np.append(self.placing.middle, 0)

    def apply(self, x: np.ndarray, y: np.ndarray, relief: Relief) -> None:
        _apply(
            self.heights.values, self.placing, self.shares(x, y) if self.shares else _OWN_FADE, x, y, relief
        )


class Maps(tuple[MapLayer, ...]):
    """In their order."""

    @cached_property
    def _sides(self) -> np.ndarray:
        return np.array([layer.box[:, :2].ravel() for layer in self]).T.copy()

    def near(self, x: np.ndarray, y: np.ndarray) -> Sequence[MapLayer]:
        if len(self) < FEW or not len(x):
            return self
        west, south, east, north = self._sides
        is_near = (west <= x.max()) & (east >= x.min()) & (south <= y.max()) & (north >= y.min())
        return [self[row] for row in np.flatnonzero(is_near).tolist()]


NO_MAPS = Maps()
_OWN_FADE = np.empty(0)


@inline
def _cubic(a: float, b: float, c: float, d: float, t: float) -> tuple[float, float, float]:
    """Catmull-Rom from b to c, so that it passes through every height: its value, slope and bend."""
    second, third = 2 * a - 5 * b + 4 * c - d, 3 * (b - c) + d - a
    bend = (a - 2 * b + c) * (1 - t) + (b - 2 * c + d) * t
    return (
        b + t * (c - a + t * (second + t * third)) / 2,
        (c - a + t * (2 * second + 3 * t * third)) / 2,
        bend,
    )


@inline
def _cell(share: float, count: int, is_whole: bool) -> tuple[int, float]:
    """Return the cell at a share from -1 to 1 of a side, and how far into it that lies.

    Past its edges a whole map is mirrored, which looks like more of the same land. A stamp's slope goes on.
    """
    if abs(share) > 1 and not is_whole:
        past = (abs(share) - 1) / 2 * (count - 1)
        return (count - 2, 1 + past) if share > 0 else (0, -past)
    place = (1 - abs((share + 1) % 4 - 2) / 2) * (count - 1)
    cell = min(i64(place), count - 2)
    return cell, place - cell


@inline
def _along_row(values: np.ndarray, row: int, cell: int, t: float) -> tuple[float, float, float]:
    b, c = np.float64(values[row, cell]), np.float64(values[row, cell + 1])
    a = values[row, cell - 1] if cell else 2 * b - c
    return _cubic(a, b, c, values[row, cell + 2] if cell + 2 < values.shape[1] else 2 * c - b, t)


@inline
def _beyond(a: tuple[float, float, float], b: tuple[float, float, float]) -> tuple[float, float, float]:
    return 2 * a[0] - b[0], 2 * a[1] - b[1], a[2]


@kernel
def _apply(
    values: np.ndarray, at: Placing, shares: np.ndarray, x: np.ndarray, y: np.ndarray, out: Relief
) -> None:
    rows, columns = values.shape
    step_x, step_y = 2 * abs(at.half[0]) / (columns - 1), 2 * abs(at.half[1]) / (rows - 1)
    for i in range(len(x)):
        dx, dy = x[i] - at.middle[0], y[i] - at.middle[1]
        u, v = dx * at.east[0] + dy * at.east[1], dy * at.east[0] - dx * at.east[1]
        past_x, past_y = (abs(u) - abs(at.half[0])) / at.blend, (abs(v) - abs(at.half[1])) / at.blend
        past_x, past_y = max(past_x + (at.mode != WHOLE), 0.0), max(past_y + (at.mode != WHOLE), 0.0)
        out.height[i] += at.outer_level
        out.bulk[i] += at.outer_level
        past = np.sqrt(past_x * past_x + past_y * past_y)
        if shares[i] == 0 if len(shares) else past >= 1:
            continue
        column, s = _cell(u / at.half[0], columns, at.mode == WHOLE)
        row, t = _cell(v / at.half[1], rows, at.mode == WHOLE)
        b, c = _along_row(values, row, column, s), _along_row(values, row + 1, column, s)
        a = _along_row(values, row - 1, column, s) if row else _beyond(b, c)
        d = _along_row(values, row + 2, column, s) if row + 2 < rows else _beyond(c, b)
        value, slope_y, bend_y = _cubic(a[0], b[0], c[0], d[0], t)
        slope_x, bend_x = (b[1] + (c[1] - b[1]) * t) / step_x, (b[2] + (c[2] - b[2]) * t) / step_x
        slope_y, bend_y = slope_y / step_y, bend_y / step_y
        slope = abs(at.gain) * np.sqrt(slope_x * slope_x + slope_y * slope_y)
        share = shares[i] if len(shares) else 1 - past * past * (3 - 2 * past)
        height, kept = share * (at.gain * value + at.offset), 1 - share * (at.mode != ADDED)
        out.height[i], out.bulk[i] = out.height[i] * kept + height, out.bulk[i] * kept + height
        # The surface's own stencil sees the bends between cells that are wider than it.
        unseen = abs(bend_x) / step_x * (step_x < 4) + abs(bend_y) / step_y * (step_y < 4)
        out.unseen_bend[i] = out.unseen_bend[i] * kept + share * abs(at.gain) * unseen
        out.cliff[i] = min(out.cliff[i] * kept + share * smoothstep(0.6, 1.3, slope), max(out.cliff[i], 1))
        out.flank[i] = out.flank[i] * kept + share * smoothstep(0.3, 0.7, slope)
        crest = -at.gain * (bend_x + bend_y) * 1.5
        out.curvature[i] = out.curvature[i] * kept + share * crest / (1 + abs(crest)) * 0.7
        out.flow[i] *= kept
        out.sediment[i] *= kept
