"""A stroke: a brush swept along a path that may still be growing."""

import math
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise, product

import numpy as np

from .. import rays, workers
from ..errors import KarstError
from ..field.field import Field
from ..limits import MAX_STROKE_BRICKS, MAX_STROKE_HEIGHT
from . import effects
from .bricks import Brick, BrickKey, Place, Sculpt
from .brush import Brush
from .shapes import Shape, sweep

KEPT_SAMPLES = 30_000_000  # of blocks that the stroke may come back to
RAMP_BANKS = 6  # radii above or below a ramp within which the ground is cut open or filled up to it


class Stroke:
    def __init__(self, field: Field, brush: Brush) -> None:
        self.before, self.brush, self.sculpt = replace(field, section=None), brush, field.sculpt
        self._shape = Shape.of(brush)
        self._segments: dict[Place, list[np.ndarray]] = defaultdict(list)
        self._heights: dict[Place, range] = {}
        self._blocks: dict[Place, effects.Block] = {}
        self._ramp: np.ndarray | None = None

    def extend(self, path: np.ndarray, pressures: np.ndarray | float = 1.0) -> Sculpt:
        """Sweep along (n, 3) points, and return the sculpt so far. A ramp takes its two ends, once."""
        if abs(path[:, 2]).max() > MAX_STROKE_HEIGHT:
            raise _too_high()
        if np.linalg.norm(np.diff(path, axis=0), axis=1).sum() > MAX_STROKE_BRICKS * self.sculpt.brick_size:
            raise _too_large()
        if self.brush.strength > 0:
            path = np.column_stack([path, np.broadcast_to(pressures, len(path))])
            places = self._file(self._segments_of(path))
            keep = sum(len(self._heights[place]) for place in places) * 16_000 < KEPT_SAMPLES
            changed = workers.run(lambda place: self._apply(place, keep=keep), places)
            self.sculpt = self.sculpt.updated(
                {key: brick for bricks in changed for key, brick in bricks.items()}
            )
            while sum(block.reached.size for block in self._blocks.values()) > KEPT_SAMPLES:
                del self._blocks[next(iter(self._blocks))]
        return self.sculpt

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
        return _pairs(path)

    def _file(self, segments: list[np.ndarray]) -> list[Place]:
        """Note each segment with every stack that can see it, and return the stacks that can change."""
        size, (level, upright) = self.sculpt.brick_size, effects.reach(self.brush, self.sculpt.resolution)
        changes = np.array([self._shape.half_width + level] * 2 + [self.brush.radius + upright])
        sees = np.maximum(
            changes,
            self._shape.half_width
            + effects.margin(self.brush, self.sculpt.resolution) * self.sculpt.resolution,
        )
        heights, seen, count = dict(self._heights), [], sum(map(len, self._heights.values()))
        places: dict[Place, None] = {}
        # In short pieces, so that a long diagonal does not claim its whole bounding box.
        for piece in (
            piece
            for segment in segments
            for piece in _pairs(_subdivided(segment, max(size, self.brush.radius)))
        ):
            xs, ys, zs = _bricks_near(piece, changes, size)
            for place in product(xs, ys):
                old = heights.get(place)
                heights[place], places[place] = (
                    range(min(old.start, zs.start), max(old.stop, zs.stop)) if old else zs,
                    None,
                )
                count += len(heights[place]) - len(old or ())
            if count > MAX_STROKE_BRICKS:
                raise _too_large()
            seen.append((piece, _bricks_near(piece, sees, size)))
        self._heights = heights
        for piece, (xs, ys, _) in seen:
            for place in product(xs, ys):
                self._segments[place].append(piece)
        return list(places)

    def _apply(self, place: Place, *, keep: bool) -> dict[BrickKey, Brick]:
        block, segments = self._blocks.pop(place, None), self._segments[place]
        if block is None or block.heights != self._heights[place]:
            block = effects.Block(self.before, self.brush, place, self._heights[place], self._ramp)
        sweep(self._shape, np.array(segments[block.swept :]), (block.xs, block.ys, block.zs), block.reached)
        block.swept = len(segments)
        if keep:
            self._blocks[place] = block
        change = effects.EFFECTS[self.brush.kind](block)
        return {(*place, z): change(self.before.sculpt[(*place, z)], block.part(z)) for z in block.heights}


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


def _bricks_near(segment: np.ndarray, reach: np.ndarray, size: float) -> list[range]:
    low, high = (segment[:, :3].min(axis=0) - reach) / size, (segment[:, :3].max(axis=0) + reach) / size
    return [range(math.floor(a), math.ceil(b)) for a, b in zip(low.tolist(), high.tolist(), strict=True)]
