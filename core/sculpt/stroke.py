"""A stroke: a brush swept along a path that may still be growing."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from ..basics import workers
from ..basics.limits import MAX_STROKE_BRICKS
from ..field.field import Field
from ..layers.bricks import Brick, BrickKey, Place, Sculpt
from . import effects, hidden, paths
from .block import Block, margin, reach
from .brush import SOLID, SURFACE, Brush
from .outlook import Station, StationFinder
from .shapes import BrushShape, sweep

KEPT_SAMPLES = 40_000_000  # in the blocks that are kept in case the stroke comes back to them
SAMPLES_PER_BRICK = 10_000  # roughly, with its share of a block's margin
OPEN_DEPTH = 12.0  # m under the 2D height to which crags can put the open surface


class Stroke:
    """One stroke of a brush on a field. Call `extend` with each new stretch of its path, and then `finish`.

    It works in square blocks of samples, and a `Place` here counts those blocks along x and y.
    """

    def __init__(self, field: Field, brush: Brush) -> None:
        self.brush = brush._replace(radius=float(brush.radius), strength=float(brush.strength))
        # It must not see what lies over the sculpt, or it would copy that into it.
        self.before = replace(field, section=None, stack=field.stack.beneath_sculpt)
        self.sculpt = field.sculpt  # with the stroke so far
        self._shape = BrushShape.from_brush(self.brush)
        # Wide blocks have less margin to compute.
        self._stacks_per_side = 1 if self.brush.radius < self.sculpt.brick_size else 2
        self._block_width = self._stacks_per_side * self.sculpt.brick_size  # m
        self._segments: dict[Place, list[np.ndarray]] = defaultdict(list)
        self._heights: dict[Place, range] = {}  # the z of the bricks that the stroke reaches
        self._blocks: dict[Place, Block] = {}  # the least recently used first
        self._ramp_ends: np.ndarray | None = None
        self._unfinished: set[Place] = set()  # where a draft has left out the underground
        self._last_station: Station | None = None
        self._stations: dict[Place, list[Station]] = defaultdict(list)

    def extend(self, path: np.ndarray, pressures: np.ndarray | float = 1.0, *, draft: bool = False) -> Sculpt:
        """Sweep along (n, 3) points, and return the sculpt so far. A ramp takes its two ends, once.

        In a draft, a large soft brush in the open leaves what is hidden underground to `finish`.
        """
        if self.brush.plane_point is None:
            self.brush = self.brush._replace(plane_point=tuple(path[0].tolist()))
        self._ramp_ends = path[[0, -1]]
        with_pressures = np.column_stack([path, np.broadcast_to(pressures, len(path))])
        segments = paths.segments(self.before, self.brush, with_pressures)
        if self.brush.strength > 0:
            places = self._add_segments(segments)
            if self.brush.kind in SURFACE:
                places = list(dict.fromkeys(places + self._add_stations(path)))
            self._update(places, shallow=draft and self._can_postpone_underground(path))
        return self.sculpt

    def finish(self) -> Sculpt:
        """Do what the drafts left out, and return the final sculpt."""
        self._update(list(self._unfinished), shallow=False)
        return self.sculpt

    def _can_postpone_underground(self, path: np.ndarray) -> bool:
        """Return whether the brush is large and soft, and the path in the open, on ground without shapes."""
        if self._stacks_per_side == 1 or self.before.stack.shapes or self.brush.kind in SOLID:
            return False
        return bool((path[:, 2] > self.before.base_height(path[:, :2]) - OPEN_DEPTH).all())

    def _update(self, places: list[Place], *, shallow: bool) -> None:
        """Bring `sculpt` up to date in the blocks at some places."""
        brick_count = sum(len(self._heights[place]) for place in places) * self._stacks_per_side**2
        keep = brick_count * SAMPLES_PER_BRICK < KEPT_SAMPLES
        changed = workers.run(lambda place: self._sweep_block(place, keep=keep, shallow=shallow), places)
        self.sculpt = self.sculpt.updated({key: brick for bricks in changed for key, brick in bricks.items()})
        self._unfinished = self._unfinished.union(places) if shallow else self._unfinished.difference(places)
        while sum(block.reached.size for block in self._blocks.values()) > KEPT_SAMPLES:
            oldest = next(iter(self._blocks))
            del self._blocks[oldest]

    def _add_segments(self, segments: list[np.ndarray]) -> list[Place]:
        """Give each segment to every block whose samples it reaches, and return the blocks that can change.

        If the stroke would grow too large, this raises before it stores anything.
        """
        size = self.sculpt.brick_size
        resolution = self.sculpt.resolution
        horizontal_reach, vertical_reach = reach(self.brush, resolution)
        within = self._shape.half_width + max(horizontal_reach, margin(self.brush, resolution) * resolution)
        heights = dict(self._heights)
        layer_count = sum(map(len, heights.values()))  # of bricks, in all blocks together
        nearby = []
        places: dict[Place, None] = {}  # a set that keeps its order
        for segment in segments:
            low, high = segment.min(axis=0).tolist(), segment.max(axis=0).tolist()
            for place, gap in _blocks_near(low, high, within, self._block_width):
                nearby.append((place, segment))
                half_height = self._shape.half_height(max(gap - horizontal_reach, 0))
                if half_height is None:
                    continue
                bottom = math.floor((low[2] - half_height - vertical_reach) / size)
                top = math.ceil((high[2] + half_height + vertical_reach) / size)
                if old := heights.get(place):
                    bottom, top = min(old.start, bottom), max(old.stop, top)
                    layer_count -= len(old)
                heights[place] = range(bottom, top)
                layer_count += len(heights[place])
                places[place] = None
            if layer_count * self._stacks_per_side**2 > MAX_STROKE_BRICKS:
                raise paths.too_large_error()
        self._heights = heights
        for place, segment in nearby:
            self._segments[place].append(segment)
        return list(places)

    def _add_stations(self, path: np.ndarray) -> list[Place]:
        """Give the path's stations to the blocks near them, and return the blocks that must look again."""
        resolution = self.sculpt.resolution
        block_margin = (margin(self.brush, resolution) + hidden.margin(resolution)) * resolution
        places = []
        for station in StationFinder(self.before, self.brush).along(path, self._last_station):
            self._last_station = station
            centre = station.position.tolist()
            for place, _ in _blocks_near(centre, centre, station.extent + block_margin, self._block_width):
                self._stations[place].append(station)
                if place in self._heights and self._stations_in_caves(place):
                    places.append(place)
        return places

    def _stations_in_caves(self, place: Place) -> tuple[Station, ...]:
        """Return the stations near a block, or none while all of them are in the open."""
        stations = self._stations.get(place, [])
        return tuple(stations) if any(station.cave for station in stations) else ()

    def _sweep_block(self, place: Place, *, keep: bool, shallow: bool) -> dict[BrickKey, Brick]:
        """Sweep a block's new segments, and return the bricks that they affect. `keep` saves the block."""
        block = self._blocks.pop(place, None)
        heights = self._heights[place]
        if block is None or block.shallow != shallow or not block.covers(heights):
            x, y = place
            if shallow:  # with room for what the stroke is likely to reach next, since a new block is slow
                spare = math.ceil(self.brush.radius / self.sculpt.brick_size)
                heights = range(heights.start - spare, heights.stop + spare)
            stacks = self._stacks_per_side
            first_stack = x * stacks, y * stacks
            block = Block(self.before, self.brush, first_stack, stacks, heights, self._ramp_ends, shallow)
        if keep:
            self._blocks[place] = block
        segments = self._segments[place]
        unswept = np.reshape(segments[block.swept_segments :], (-1, 2, 4))
        changed = sweep(self._shape, unswept, (block.xs, block.ys, block.zs), block.reached)
        block.swept_segments = len(segments)
        if block.update_stations(self._stations_in_caves(place)):
            changed = block.reached > 0
        stale = list(block.bricks_near(changed))
        if not stale:
            return {}
        change = effects.EFFECTS[self.brush.kind](block)
        return {key: change(self.before.sculpt[key], at) for key, at in stale}


def _blocks_near(
    low: list[float], high: list[float], within: float, size: float
) -> Iterator[tuple[Place, float]]:
    """Yield the blocks of `size` m that lie `within` a distance of a rectangle along x and y.

    Each comes with its level distance from the rectangle.
    """
    x_gaps = _gaps_along_axis(low[0], high[0], within, size)
    y_gaps = _gaps_along_axis(low[1], high[1], within, size)
    for x, y in product(x_gaps, y_gaps):
        yield (x, y), math.hypot(x_gaps[x], y_gaps[y])


def _gaps_along_axis(low: float, high: float, within: float, size: float) -> dict[int, float]:
    """Return how far each block that is `within` reach lies from a stretch of one axis, by its index."""
    indices = range(math.floor((low - within) / size), math.ceil((high + within) / size))
    return {index: max(index * size - high, low - (index + 1) * size, 0) for index in indices}
