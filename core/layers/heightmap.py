"""A grid of heights on the land: as all of it, or as a stamp."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..basics.jit import inline, kernel
from ..basics.limits import MAX_HEIGHT
from ..basics.scalars import ease, i64, smoothstep
from ..generators.relief import Relief
from ..heightmaps.reading import check_rise

WHOLE, ADDED, REPLACING = range(3)  # modes: a map of the whole terrain, and the two kinds of stamp
FEW_MAPS = 4  # With fewer, it is quicker to apply them all than to pick the near ones.
STENCIL_REACH = 8.0  # m round a stamp at which the surface still feels it
_ON_EDGE = 1e-3  # m past an edge, where a whole map has not yet begun to fade
_LEAST_FADE = 1e-3  # m, since distances are divided by a stamp's fade
_WIDE_CELL = 4  # m. From this size on, the surface's own stencil sees the bends between cells.
_VALUE, _SLOPE, _BEND = range(3)  # the parts of a `SplinePoint`

SplinePoint = tuple[float, float, float]  # a value, and its first and second derivative per cell


@dataclass(frozen=True, eq=False)
class Heights:
    """A heightmap's values, which are float32 and indexed [y, x] from the south-west."""

    values: np.ndarray

    @cached_property
    def extremes(self) -> tuple[float, float]:
        """The lowest and the highest value."""
        return float(self.values.min()), float(self.values.max())

    @property
    def lowest(self) -> float:
        """The lowest value."""
        return self.extremes[0]

    @property
    def span(self) -> float:
        """The difference between the highest and the lowest value."""
        low, high = self.extremes
        return high - low

    @cached_property
    def rim(self) -> np.ndarray:
        """The values along all four edges."""
        return np.concatenate([self.values[0], self.values[-1], self.values[:, 0], self.values[:, -1]])

    @cached_property
    def summit(self) -> np.ndarray:
        """The x and y of the highest cell, each from -1 to 1 across the map."""
        row, column = np.unravel_index(self.values.argmax(), self.values.shape)
        rows, columns = self.values.shape
        return 2 * np.array([column, row]) / (np.array([columns, rows]) - 1) - 1


class Placing(NamedTuple):
    """Where a heightmap lies on the land, and how its values become heights."""

    mode: int  # WHOLE, ADDED or REPLACING
    middle: tuple[float, float]  # m
    east: tuple[float, float]  # a unit vector along its rows
    half_size: tuple[float, float]  # m; below 0 if it is mirrored
    gain: float  # a height is this times the value, plus the offset
    offset: float
    blend: float  # m over which it fades: outside the whole terrain's map, and inside a stamp
    outer_level: float = 0.0  # of the endless ground round the whole terrain's map


@dataclass(frozen=True, eq=False)
class MapLayer:
    """A heightmap in its place on the land."""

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
        """Make the map of a whole terrain, centred on the origin, with heights from `low` to `high`.

        Outside its edge it fades into endless ground, at the median height of that edge.
        """
        check_rise(high - low, size)
        gain = (high - low) / (heights.span or 1.0)
        offset = low - gain * heights.lowest
        rim = heights.rim.astype(float) * gain
        rim_level = float(np.median(rim))
        # The fade is wider for a larger map, and for an edge that strays further from the outer level.
        blend = max(0.25 * min(size), 4 * float(abs(rim - rim_level).max()), 64.0)
        half_size = size[0] / 2, size[1] / 2
        east = math.cos(rotation), math.sin(rotation)
        placing = Placing(WHOLE, (0.0, 0.0), east, half_size, gain, offset, blend, rim_level + offset)
        return cls(heights, placing)

    @classmethod
    def stamp(
        cls, heights: Heights, matrix: np.ndarray, mode: int, blend: float, floor: float | None = None
    ) -> "MapLayer":
        """Make a stamp. The matrix places it from -1 to 1 across, and from 0 to 1 high.

        `blend` is a share of its half-width. `floor` is what its lowest cell adds, as a share of its rise.
        """
        x, y, z = matrix[:3, 3].tolist()
        half_width = float(np.hypot(*matrix[:2, 0]))
        half_length = float(np.linalg.det(matrix[:2, :2])) / half_width
        east_x, east_y = (matrix[:2, 0] / half_width).tolist()
        check_rise(matrix[2, 2], (2 * half_width, 2 * half_length))
        rise = float(matrix[2, 2])
        gain = rise / (heights.span or 1.0)
        lowest = z if mode == REPLACING else (floor or 0.0) * rise
        offset = lowest - gain * heights.lowest
        fade = max(blend * min(abs(half_width), abs(half_length)), _LEAST_FADE)
        placing = Placing(mode, (x, y), (east_x, east_y), (half_width, half_length), gain, offset, fade)
        return cls(heights, placing, can_join=floor is not None)

    @property
    def axes(self) -> np.ndarray:
        """The directions along its rows and along its columns, as the rows of a (2, 2) array."""
        cosine, sine = self.placing.east
        return np.array([(cosine, sine), (-sine, cosine)])

    @property
    def is_whole(self) -> bool:
        """Whether it is the map of a whole terrain, and no stamp."""
        return self.placing.mode == WHOLE

    @property
    def rise(self) -> float:
        """The metres from its lowest cell to its highest."""
        return abs(self.placing.gain * self.heights.span)

    @cached_property
    def box(self) -> np.ndarray:
        """The low and high corner round all that it changes, as a (2, 3) array."""
        cosine, sine = np.abs(self.placing.east)
        width, length = np.abs(self.placing.half_size) + self.overlap
        reach = np.array([width * cosine + length * sine, width * sine + length * cosine]) + STENCIL_REACH
        if self.is_whole:
            reach = reach + np.inf
        reach = np.append(reach, MAX_HEIGHT)
        return np.array([-reach, reach]) + np.append(self.placing.middle, 0)

    def covers(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return whether each point (x[i], y[i]) lies within the map's edges, or on them."""
        offsets = np.column_stack([x, y]) - self.placing.middle
        return (abs(offsets @ self.axes.T) < np.abs(self.placing.half_size) + _ON_EDGE).all(axis=1)

    def apply(self, x: np.ndarray, y: np.ndarray, relief: Relief) -> None:
        """Lay the map, in place, on the relief at the points (x[i], y[i])."""
        shares = self.shares(x, y) if self.shares else _OWN_FADE
        _apply(self.heights.values, self.placing, shares, x, y, relief)


class Maps(tuple[MapLayer, ...]):
    """A terrain's heightmaps, in the order in which they are applied."""

    @cached_property
    def _sides(self) -> np.ndarray:
        """The west, south, east and north sides of the maps' boxes, as four rows."""
        return np.array([layer.box[:, :2].ravel() for layer in self]).T.copy()

    def near(self, x: np.ndarray, y: np.ndarray) -> Sequence[MapLayer]:
        """Return the maps that may reach the points (x[i], y[i]), in order."""
        if len(self) < FEW_MAPS or not len(x):
            return self
        west, south, east, north = self._sides
        is_near = (west <= x.max()) & (east >= x.min()) & (south <= y.max()) & (north >= y.min())
        return [self[row] for row in np.flatnonzero(is_near).tolist()]


NO_MAPS = Maps()
_OWN_FADE = np.empty(0)  # stands for the shares of a map that is joined to no other


@inline
def _cubic(a: float, b: float, c: float, d: float, t: float) -> SplinePoint:
    """Interpolate from b to c with a Catmull-Rom spline, which passes through every height."""
    second = 2 * a - 5 * b + 4 * c - d
    third = 3 * (b - c) + d - a
    value = b + t * (c - a + t * (second + t * third)) / 2
    slope = (c - a + t * (2 * second + 3 * t * third)) / 2
    bend = (a - 2 * b + c) * (1 - t) + (b - 2 * c + d) * t
    return value, slope, bend


@inline
def _locate(share: float, count: int, is_whole: bool) -> tuple[int, float]:
    """Return the cell at a share from -1 to 1 of a side, and how far into it that lies.

    Past its edges a whole map is mirrored, which looks like more of the same land. A stamp's slope goes on.
    """
    if abs(share) > 1 and not is_whole:
        past = (abs(share) - 1) / 2 * (count - 1)
        return (count - 2, 1 + past) if share > 0 else (0, -past)
    mirrored = 1 - abs((share + 1) % 4 - 2) / 2  # a triangle wave, which rises from 0 to 1 across the map
    place = mirrored * (count - 1)
    cell = min(i64(place), count - 2)
    return cell, place - cell


@inline
def _along_row(values: np.ndarray, row: int, cell: int, t: float) -> SplinePoint:
    """Interpolate within a cell of one row. Past the row's ends, its slope goes on."""
    b, c = np.float64(values[row, cell]), np.float64(values[row, cell + 1])
    a = values[row, cell - 1] if cell else 2 * b - c
    d = values[row, cell + 2] if cell + 2 < values.shape[1] else 2 * c - b
    return _cubic(a, b, c, d, t)


@inline
def _past_edge(edge: SplinePoint, inner: SplinePoint) -> SplinePoint:
    """Extrapolate to a row past the map's edge, from the row at the edge and the one within."""
    return 2 * edge[_VALUE] - inner[_VALUE], 2 * edge[_SLOPE] - inner[_SLOPE], edge[_BEND]


@kernel
def _apply(
    values: np.ndarray, placing: Placing, shares: np.ndarray, x: np.ndarray, y: np.ndarray, out: Relief
) -> None:
    """Blend a map's heights, and the marks that follow from its slopes, into the relief at some points.

    `shares` has the map's weight at each point. If it is empty, the map fades at its own edge.
    """
    rows, columns = values.shape
    middle_x, middle_y = placing.middle
    cosine, sine = placing.east
    half_width, half_length = placing.half_size
    step_x = 2 * abs(half_width) / (columns - 1)
    step_y = 2 * abs(half_length) / (rows - 1)
    is_whole = placing.mode == WHOLE
    is_joined = len(shares) > 0
    fade_inset = 0.0 if is_whole else 1.0  # a stamp begins to fade one blend's width inside its edge
    for i in range(len(x)):
        out.height[i] += placing.outer_level
        out.bulk[i] += placing.outer_level

        # Find the point along the map's own axes, and how far through the fade it lies, from 0 to 1.
        dx, dy = x[i] - middle_x, y[i] - middle_y
        u, v = dx * cosine + dy * sine, dy * cosine - dx * sine
        past_x = max((abs(u) - abs(half_width)) / placing.blend + fade_inset, 0.0)
        past_y = max((abs(v) - abs(half_length)) / placing.blend + fade_inset, 0.0)
        past = np.sqrt(past_x * past_x + past_y * past_y)
        is_outside = shares[i] == 0 if is_joined else past >= 1
        if is_outside:
            continue

        # Interpolate along four rows, and then across them.
        column, s = _locate(u / half_width, columns, is_whole)
        row, t = _locate(v / half_length, rows, is_whole)
        b = _along_row(values, row, column, s)
        c = _along_row(values, row + 1, column, s)
        a = _along_row(values, row - 1, column, s) if row else _past_edge(b, c)
        d = _along_row(values, row + 2, column, s) if row + 2 < rows else _past_edge(c, b)
        value, slope_y, bend_y = _cubic(a[_VALUE], b[_VALUE], c[_VALUE], d[_VALUE], t)
        slope_x = (b[_SLOPE] + (c[_SLOPE] - b[_SLOPE]) * t) / step_x
        bend_x = (b[_BEND] + (c[_BEND] - b[_BEND]) * t) / step_x
        slope_y = slope_y / step_y
        bend_y = bend_y / step_y
        slope = abs(placing.gain) * np.sqrt(slope_x * slope_x + slope_y * slope_y)

        # The conditions below count as 0 or 1. A stamp that is added keeps all of the ground beneath it.
        share = shares[i] if is_joined else 1 - ease(past)
        kept = 1 - share * (placing.mode != ADDED)
        height = share * (placing.gain * value + placing.offset)
        out.height[i] = out.height[i] * kept + height
        out.bulk[i] = out.bulk[i] * kept + height
        unseen = abs(bend_x) / step_x * (step_x < _WIDE_CELL) + abs(bend_y) / step_y * (step_y < _WIDE_CELL)
        out.unseen_bend[i] = out.unseen_bend[i] * kept + share * abs(placing.gain) * unseen

        # Steep ground gets crags and cave mouths, and crests and hollows get their materials.
        out.cliff[i] = min(out.cliff[i] * kept + share * smoothstep(0.6, 1.3, slope), max(out.cliff[i], 1))
        out.flank[i] = out.flank[i] * kept + share * smoothstep(0.3, 0.7, slope)
        crest = -placing.gain * (bend_x + bend_y) * 1.5
        out.curvature[i] = out.curvature[i] * kept + share * crest / (1 + abs(crest)) * 0.7
        out.flow[i] *= kept
        out.sediment[i] *= kept
