"""A stroke: a brush swept along a path that may still be growing."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, product

import numpy as np

from .. import rays, workers
from ..errors import KarstError
from ..field.field import Field
from ..limits import MAX_STROKE_BRICKS, MAX_STROKE_HEIGHT
from . import effects
from .bricks import Brick, BrickKey, Place, Sculpt
from .brush import SOLID, Brush
from .shapes import Shape, sweep

KEPT_SAMPLES = 40_000_000  # of blocks that the stroke may come back to
TALLEST_WALL = 8  # radii
_COMPASS = 0.3 * np.array([(0, 0), (3, 0), (2, 2), (0, 3), (-2, 2), (-3, 0), (-2, -2), (0, -3), (2, -2)])
OPEN_DEPTH = 12.0  # m under the 2D height to which crags can put the open surface
RAMP_BANKS = 6  # radii above or below a ramp within which the ground is cut open or filled up to it


class Stroke:
    def __init__(self, field: Field, brush: Brush) -> None:
        brush = brush._replace(radius=float(brush.radius), strength=float(brush.strength))
        self.before, self.brush, self.sculpt = replace(field, section=None), brush, field.sculpt
        self._shape = Shape.of(brush)
        self._stacks = (
            1 if brush.radius < self.sculpt.brick_size else 2
        )  # a side; wide blocks have less margin
        self._segments: dict[Place, list[np.ndarray]] = defaultdict(list)
        self._heights: dict[Place, range] = {}
        self._blocks: dict[Place, effects.Block] = {}
        self._ramp: np.ndarray | None = None
        self._unfinished: set[Place] = set()

    def extend(self, path: np.ndarray, pressures: np.ndarray | float = 1.0, *, draft: bool = False) -> Sculpt:
        """Sweep along (n, 3) points, and return the sculpt so far. A ramp takes its two ends, once.

        In a draft, a large soft brush in the open leaves what is hidden underground to `finish`.
        """
        if abs(path[:, 2]).max() > MAX_STROKE_HEIGHT:
            raise _too_high()
        if np.linalg.norm(np.diff(path, axis=0), axis=1).sum() > MAX_STROKE_BRICKS * self.sculpt.brick_size:
            raise _too_large()
        if self.brush.strength > 0:
            path = np.column_stack([path, np.broadcast_to(pressures, len(path))])
            places = self._file(self._segments_of(path))
            shallow = draft and self._stacks > 1 and self.brush.kind not in SOLID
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

    def _segments_of(self, path: np.ndarray) -> list[np.ndarray]:
        """Flatten and ramp sweep their new surface, and from there to the old one."""
        if self.brush.kind == "ramp":
            if math.dist(path[0, :2], path[-1, :2]) < 0.01:
                raise KarstError("A ramp needs two points that are not above one another")
            self._ramp, path = path[[0, -1], :3], path[[0, -1]]
            on_ramp = _subdivided(path, self.brush.radius / 3)
            on_ground = on_ramp.copy()
            on_ground[:, 2] -= np.nan_to_num(
                rays.clearance(self.before, on_ramp[:, :3], RAMP_BANKS * self.brush.radius),
                posinf=0,
                neginf=0,
            )
            return [path, *np.stack([on_ramp, on_ground], axis=1)]
        if self.brush.kind == "flatten":
            point, normal = (
                self.brush.plane_point or tuple(path[0, :3].tolist()),
                np.array([*self.brush.plane_normal, 0]),
            )
            self.brush = self.brush._replace(plane_point=point)
            on_ground = _subdivided(path, self.brush.radius / 3)
            on_plane = on_ground - ((on_ground[:, :3] - point) @ normal[:3])[:, None] * normal
            if abs(on_plane[:, 2]).max() > MAX_STROKE_HEIGHT:
                raise _too_high()
            return [*_pairs(on_plane), *np.stack([on_plane, on_ground], axis=1)]
        return self._walls(path) if self._shape.upright else _pairs(path)

    def _walls(self, path: np.ndarray) -> list[np.ndarray]:
        """Segments from their lowest to their highest ground. In caves and mid-air they keep their height."""
        radius, path = self.brush.radius, _subdivided(path, max(self.sculpt.brick_size, self.brush.radius))
        around = (path[:, None, :2] + _COMPASS * radius).reshape(-1, 2)
        rises = rays.ground_height(self.before, around).reshape(len(path), -1) - path[:, 2:3]
        rises = rises.clip(-TALLEST_WALL * radius, TALLEST_WALL * radius) * (abs(rises[:, :1]) < radius / 2)
        ends = np.column_stack(
            [path, path[:, 2] + rises.min(axis=1, initial=0), path[:, 2] + rises.max(axis=1, initial=0)]
        )
        walls = np.array(_pairs(ends))
        walls[:, 0, 2], walls[:, 1, 2] = walls[:, :, 4].min(axis=1), walls[:, :, 5].max(axis=1)
        return list(walls[..., :4])

    def _file(self, segments: list[np.ndarray]) -> list[Place]:
        """Note each segment with every block that can see it, and return the blocks that can change."""
        size, resolution, stacks = self.sculpt.brick_size, self.sculpt.resolution, self._stacks
        level, upright = effects.reach(self.brush, resolution)
        sight = self._shape.half_width + max(level, effects.margin(self.brush, resolution) * resolution)
        heights, seen, count = dict(self._heights), [], sum(map(len, self._heights.values()))
        places: dict[Place, None] = {}
        # In short pieces, so that a long diagonal does not claim its whole bounding box.
        longest = math.inf if self._shape.upright else max(size, self.brush.radius)
        for piece in (piece for segment in segments for piece in _pairs(_subdivided(segment, longest))):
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
                raise _too_large()
        self._heights = heights
        for place, piece in seen:
            self._segments[place].append(piece)
        return list(places)

    def _apply(self, place: Place, *, keep: bool, shallow: bool) -> dict[BrickKey, Brick]:
        block, segments = self._blocks.pop(place, None), self._segments[place]
        if block is None or (block.heights, block.shallow) != (self._heights[place], shallow):
            first = place[0] * self._stacks, place[1] * self._stacks
            block = effects.Block(
                self.before, self.brush, first, self._stacks, self._heights[place], self._ramp, shallow
            )
        if keep:
            self._blocks[place] = block
        changed = sweep(
            self._shape, np.array(segments[block.swept :]), (block.xs, block.ys, block.zs), block.reached
        )
        block.swept = len(segments)
        if not (stale := list(block.bricks_near(changed))):
            return {}
        change = effects.EFFECTS[self.brush.kind](block)
        return {key: change(self.before.sculpt[key], at) for key, at in stale}


def _too_high() -> KarstError:
    return KarstError(f"A stroke must be within {MAX_STROKE_HEIGHT:g} m above or below the terrain's origin")


def _too_large() -> KarstError:
    return KarstError(f"The stroke is too large: it would change more than {MAX_STROKE_BRICKS} bricks")


def _pairs(path: np.ndarray) -> list[np.ndarray]:
    return [path[index : index + 2] for index in range(len(path) - 1)] or [path[[0, 0]]]


def _subdivided(path: np.ndarray, longest: float) -> np.ndarray:
    parts = [path[:1]]
    for start, end in pairwise(path):
        pieces = math.ceil(math.dist(start[:3], end[:3]) / max(longest, 0.1)) or 1
        if pieces > 10 * MAX_STROKE_BRICKS:
            raise _too_large()
        parts.append(start + (end - start) * (np.arange(1, pieces + 1) / pieces)[:, None])
    return np.concatenate(parts)


def _blocks_near(
    low: list[float], high: list[float], reach: float, size: float
) -> Iterator[tuple[Place, float]]:
    """The blocks of `size` m within `reach` of a rectangle along both axes, and how far from it each is."""
    gaps = [
        {
            i: max(i * size - b, a - (i + 1) * size, 0)
            for i in range(math.floor((a - reach) / size), math.ceil((b + reach) / size))
        }
        for a, b in zip(low[:2], high[:2], strict=True)
    ]
    return (((x, y), math.hypot(gaps[0][x], gaps[1][y])) for x, y in product(*gaps))
