"""Finds where a stroke is drawn: in the open, or in caves. That tells which air it works in.

The path is looked at only at stations, which are points a short way apart.
"""

import math
from typing import NamedTuple

import numpy as np

from ..basics.limits import TRUNCATION
from ..basics.noise import Axes
from ..field.field import Field
from ..field.field_grid import FieldGrid
from . import filters, paths
from .brush import Brush
from .shapes import BrushShape

HEADROOM = 48.0  # m. Air with no rock this far above it is in the open, also under an arch or an island.
SPACING = 0.25  # radii between two stations
CAVE_SAMPLES = 32  # from a station to the edge of its cave's grid. A larger brush gets a coarser grid.


class Cave(NamedTuple):
    """The air that is joined to a point, on a grid round it."""

    first: np.ndarray  # the x, y and z of the first sample, in steps
    step: float  # m
    air: np.ndarray  # indexed [z, y, x]. Its outermost samples are all false.

    def contains(self, axes: Axes) -> np.ndarray:
        """Return whether each sample of another grid lies in the cave, indexed [z, y, x]."""
        x, y, z = self._nearest_indices(axes)
        return self.air[z][:, y][:, :, x]

    def roof_heights(self, axes: Axes) -> np.ndarray:
        """Return the height of its highest air in each column of a grid, or minus infinity."""
        heights = (self.first[2] + np.arange(len(self.air))) * self.step
        highest = heights[::-1][self.air[::-1].argmax(axis=0)]
        highest[~self.air.any(axis=0)] = -np.inf
        x, y, _ = self._nearest_indices(axes)
        return highest[y][:, x]

    def _nearest_indices(self, axes: Axes) -> list[np.ndarray]:
        """Return the index of the cave's nearest sample for each x, y and z of another grid."""
        return [
            (np.floor(axis / self.step + 0.5) - first).clip(0, len(self.air) - 1).astype(np.int64)
            for axis, first in zip(axes, self.first, strict=True)
        ]


class Station(NamedTuple):
    """A point of the path, which stands for the stretch round it."""

    position: np.ndarray
    reach: float  # m within which the brush acts from that stretch
    cave: Cave | None  # None in the open

    @property
    def extent(self) -> float:
        """The distance in metres, along each axis, within which it affects what is hidden."""
        half_cave = self.cave.step * len(self.cave.air) / 2 if self.cave else 0.0
        return max(self.reach, half_cave)

    def reached_columns(self, axes: Axes) -> np.ndarray:
        """Return whether it reaches each column of a grid, indexed [y, x]."""
        xs, ys, _ = axes
        return np.hypot(xs - self.position[0], ys[:, None] - self.position[1]) <= self.reach


class StationFinder:
    """Finds the stations of one brush's path."""

    def __init__(self, field: Field, brush: Brush) -> None:
        self._field = field
        self._brush = brush
        self._resolution = field.sculpt.resolution
        self._spacing = max(SPACING * brush.radius, self._resolution)

    def along(self, path: np.ndarray, previous: Station | None) -> list[Station]:
        """Return the stations of an (n, 3) path that goes on from the `previous` station."""
        ends = path[[0, -1]]
        is_ramp = self._brush.kind == "ramp"
        chosen: list[np.ndarray] = []
        last = previous.position if previous else None
        for point in paths.subdivided(ends if is_ramp else path, self._spacing / 2):
            if last is None or math.dist(point, last) >= self._spacing:
                chosen.append(point)
                last = point
        if is_ramp and any(map(self._is_open, ends)):
            # It is an open cutting all the way, whatever caves it passes.
            cutting = [Station(point, self._reach(), cave=None) for point in chosen]
            return cutting + [self._make_station(end) for end in ends]
        return [self._make_station(point) for point in chosen]

    def _reach(self) -> float:
        """Return the metres round a station within which the brush acts from that stretch of the path."""
        corner = math.sqrt(2) if self._brush.shape == "box" else 1.0
        return corner * self._brush.radius + self._spacing + 2 * self._resolution

    def _make_station(self, point: np.ndarray) -> Station:
        cave = None if self._is_open(point) else self._cave_at(point)
        reach = self._reach()
        if cave:  # flatten also acts between the path and its plane
            reach += self._distance_to_plane(point)
        return Station(point, reach, cave)

    def _distance_to_plane(self, point: np.ndarray) -> float:
        """Return how far a point is from the plane to flatten to, or 0 for other brushes."""
        if self._brush.kind != "flatten" or not self._brush.plane_point:
            return 0.0
        return abs(float(np.dot(point - self._brush.plane_point, self._brush.plane_normal)))

    def _is_open(self, point: np.ndarray) -> bool:
        """Return whether there is only air for `HEADROOM` metres above a point."""
        rises = np.arange(self._resolution, HEADROOM, self._resolution)
        above = point + rises[:, None] * (0, 0, 1)
        # One survey serves all the points, since they share their x and y.
        survey = self._field.survey(point[:1].copy(), point[1:2].copy())
        densities = self._field.surveyed_density(above, survey.take(np.zeros(len(above), np.int64)))
        return bool((densities <= 0).all())

    def _cave_at(self, point: np.ndarray) -> Cave | None:
        """Return the cave that the nearest air belongs to, or None if that air is in the open."""
        half_width = BrushShape.from_brush(self._brush).half_width
        reach = half_width + self._spacing + self._distance_to_plane(point)
        step = self._resolution * math.ceil(reach / self._resolution / CAVE_SAMPLES)
        half = math.ceil(reach / step) + 2
        first = np.round(point / step) - half
        xs, ys, zs = ((start + np.arange(2 * half + 1)) * step for start in first)
        air = FieldGrid(self._field, xs, ys, TRUNCATION).sample(zs) <= 0
        if not air.any():
            return None
        squares = (xs - point[0]) ** 2 + (ys[:, None] - point[1]) ** 2 + (zs[:, None, None] - point[2]) ** 2
        z, y, x = np.unravel_index(np.where(air, squares, np.inf).argmin(), air.shape)
        is_buried = squares[z, y, x] > 3 * step**2  # the nearest air is further than a cell's diagonal
        if is_buried and self._is_open(np.array([xs[x], ys[y], zs[z]])):
            return None
        start = np.zeros_like(air)
        start[z, y, x] = True
        # Steps go along the axes, so it takes more of them to reach as far along a diagonal.
        diagonal = math.sqrt(3) if self._brush.shape == "sphere" else 3
        joined = filters.spread(start, air, math.ceil(diagonal * reach / step))
        return Cave(first - 1, step, np.pad(joined, 1))
