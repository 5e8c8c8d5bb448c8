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
from .outlook import Outlook, Station
from .shapes import BrushShape, sweep

KEPT_SAMPLES = 40_000_000  # of blocks that the stroke may come back to
OPEN_DEPTH = 12.0  # m under the 2D height to which crags can put the open surface


class Stroke:
    def __init__(self, field: Field, brush: Brush) -> None:
        brush = brush._replace(radius=float(brush.radius), strength=float(brush.strength))
        # It must not see what lies over the sculpt, or it would copy that into it.
        self.before = replace(field, section=None, stack=field.stack.beneath_sculpt)
        self.brush, self.sculpt = brush, field.sculpt
        self._shape = BrushShape.from_brush(brush)
        # Stacks along a block's side. Wide blocks have less margin to compute.
        self._stacks = 1 if brush.radius < self.sculpt.brick_size else 2
        self._segments: dict[Place, list[np.ndarray]] = defaultdict(list)
        self._heights: dict[Place, range] = {}
        self._blocks: dict[Place, Block] = {}
        self._ramp: np.ndarray | None = None
        self._unfinished: set[Place] = set()
        self._last_station: Station | None = None
        self._stations: dict[Place, list[Station]] = defaultdict(list)

    def extend(self, path: np.ndarray, pressures: np.ndarray | float = 1.0, *, draft: bool = False) -> Sculpt:
        """Sweep along (n, 3) points, and return the sculpt so far. A ramp takes its two ends, once.

        In a draft, a large soft brush in the open leaves what is hidden underground to `finish`.
        """
        if self.brush.plane_point is None:
            self.brush = self.brush._replace(plane_point=tuple(path[0].tolist()))
        self._ramp = path[[0, -1]]
        segments = paths.segments(
            self.before, self.brush, np.column_stack([path, np.broadcast_to(pressures, len(path))])
        )
        if self.brush.strength > 0:
            places = self._file(segments)
            if self.brush.kind in SURFACE:
                places = list(dict.fromkeys(places + self._file_stations(path)))
            shallow = (
                draft and self._stacks > 1 and not self.before.stack.shapes and self.brush.kind not in SOLID
            )
            shallow = shallow and bool((path[:, 2] > self.before.base_height(path[:, :2]) - OPEN_DEPTH).all())
            self._update(places, shallow=shallow)
        return self.sculpt

    def finish(self) -> Sculpt:
        self._update(list(self._unfinished), shallow=False)
        return self.sculpt

    def _update(self, places: list[Place], *, shallow: bool) -> None:
        keep = sum(len(self._heights[place]) for place in places) * self._stacks**2 * 10_000 < KEPT_SAMPLES
        changed = workers.run(lambda place: self._apply(place, keep=keep, shallow=shallow), places)
        self.sculpt = self.sculpt.updated({key: brick for bricks in changed for key, brick in bricks.items()})
        self._unfinished = self._unfinished.union(places) if shallow else self._unfinished.difference(places)
        while sum(block.reached.size for block in self._blocks.values()) > KEPT_SAMPLES:
            del self._blocks[next(iter(self._blocks))]

    def _file(self, segments: list[np.ndarray]) -> list[Place]:
        """Note each segment with every block that can see it, and return the blocks that can change."""
        size, resolution, stacks = self.sculpt.brick_size, self.sculpt.resolution, self._stacks
        level, upright = reach(self.brush, resolution)
        sight = self._shape.half_width + max(level, margin(self.brush, resolution) * resolution)
        heights, seen, count = dict(self._heights), [], sum(map(len, self._heights.values()))
        places: dict[Place, None] = {}
        for piece in segments:
            low, high = piece.min(axis=0).tolist(), piece.max(axis=0).tolist()
            for place, gap in _blocks_near(low, high, sight, stacks * size):
                seen.append((place, piece))
                if (rise := self._shape.half_height(max(gap - level, 0))) is not None:
                    old = heights.get(place)
                    bottom, top = (
                        math.floor((low[2] - rise - upright) / size),
                        math.ceil((high[2] + rise + upright) / size),
                    )
                    heights[place] = (
                        range(min(old.start, bottom), max(old.stop, top)) if old else range(bottom, top)
                    )
                    places[place], count = None, count + len(heights[place]) - len(old or ())
            if count * stacks**2 > MAX_STROKE_BRICKS:
                raise paths.too_large()
        self._heights = heights
        for place, piece in seen:
            self._segments[place].append(piece)
        return list(places)

    def _file_stations(self, path: np.ndarray) -> list[Place]:
        """Note the path's stations with the blocks near them, and return the blocks that must look again."""
        resolution = self.sculpt.resolution
        sight = (margin(self.brush, resolution) + hidden.margin(resolution)) * resolution
        places = []
        for station in Outlook(self.before, self.brush).along(path, self._last_station):
            self._last_station = station
            centre = station.position.tolist()
            width = self._stacks * self.sculpt.brick_size
            for place, _ in _blocks_near(centre, centre, station.extent + sight, width):
                self._stations[place].append(station)
                if place in self._heights and self._stations_in_caves(place):
                    places.append(place)
        return places

    def _stations_in_caves(self, place: Place) -> tuple[Station, ...]:
        """Return the stations near a block, or none while all of them are in the open."""
        stations = self._stations.get(place, [])
        return tuple(stations) if any(station.cave for station in stations) else ()

    def _apply(self, place: Place, *, keep: bool, shallow: bool) -> dict[BrickKey, Brick]:
        block, segments = self._blocks.pop(place, None), self._segments[place]
        if block is None or (block.heights, block.shallow) != (self._heights[place], shallow):
            first = place[0] * self._stacks, place[1] * self._stacks
            block = Block(
                self.before, self.brush, first, self._stacks, self._heights[place], self._ramp, shallow
            )
        if keep:
            self._blocks[place] = block
        unswept = np.reshape(segments[block.swept :], (-1, 2, 4))
        changed = sweep(self._shape, unswept, (block.xs, block.ys, block.zs), block.reached)
        block.swept = len(segments)
        if block.look_from(self._stations_in_caves(place)):
            changed = block.reached > 0
        if not (stale := list(block.bricks_near(changed))):
            return {}
        change = effects.EFFECTS[self.brush.kind](block)
        return {key: change(self.before.sculpt[key], at) for key, at in stale}


def _blocks_near(
    low: list[float], high: list[float], within: float, size: float
) -> Iterator[tuple[Place, float]]:
    """The blocks of `size` m `within` a distance of a rectangle, and how far from it each is."""
    gaps = [
        {
            i: max(i * size - b, a - (i + 1) * size, 0)
            for i in range(math.floor((a - within) / size), math.ceil((b + within) / size))
        }
        for a, b in zip(low[:2], high[:2], strict=True)
    ]
    return (((x, y), math.hypot(gaps[0][x], gaps[1][y])) for x, y in product(*gaps))
