"""Brushes: a sphere swept along a path, taken out of the ground or added to it."""

import math
from collections import defaultdict
from itertools import pairwise, product

import numpy as np

from .. import workers
from ..errors import KarstError
from ..field.field import Field, Patch
from ..jit import kernel
from ..limits import MAX_STROKE_BRICKS
from ..scalars import f32
from .bricks import CELLS, SAMPLES, TRUNCATION, Axes, Brick, BrickKey, Sculpt
from .codec import as_stored

# The sign of the density that each brush leaves inside its shape.
BRUSHES = {"dig": -1.0, "build": 1.0}


def stroke(field: Field, brush: str, path: np.ndarray, radius: float, strength: float) -> Sculpt:
    """The sculpt after one stroke along (n, 3) points. Strength is how much of the radius it bites."""
    sculpt, sign = field.sculpt, BRUSHES[brush]
    if strength == 0 or not len(path):
        return sculpt
    reached = _segments_by_brick(path, radius + TRUNCATION, sculpt.brick_size)

    def apply(key: BrickKey) -> Brick | None:
        x, y, z = ((index * CELLS + np.arange(SAMPLES)) * sculpt.resolution for index in key)
        inside = _depth_in_sweep((x, y, z), np.array(reached[key]), radius)
        if strength < 1:
            before = sign * Patch(field, x, y, radius + TRUNCATION).sample(z)
            inside -= f32(1 - strength) * np.maximum(inside - before, 0)
        return _bounded(sculpt[key], sign, as_stored(sign * inside.clip(-TRUNCATION, TRUNCATION)))

    keys = list(reached)
    changed = {key: brick for key, brick in zip(keys, workers.run(apply, keys), strict=True) if brick}
    return sculpt.updated(changed) if changed else sculpt


def _bounded(brick: Brick, sign: float, bound: np.ndarray) -> Brick | None:
    """Digging lowers both bounds and building raises them. None if neither moves."""
    combine = np.maximum if sign > 0 else np.minimum
    moved = {}
    for name in ("floor", "ceiling"):
        before = getattr(brick, name)
        after = combine(before, bound)
        if (after != before).any():
            moved[name] = as_stored(after)
    return brick._replace(**moved) if moved else None


def _segments_by_brick(path: np.ndarray, reach: float, size: float) -> dict[BrickKey, list[np.ndarray]]:
    """For each brick within `reach` of the path, the segments that come near it."""
    too_large = KarstError(f"The stroke is too large: it would change more than {MAX_STROKE_BRICKS} bricks")
    reached = defaultdict(list)
    for start, end in pairwise(path) if len(path) > 1 else [(path[0], path[0])]:
        # In short pieces, so that a long diagonal does not claim its whole bounding box.
        pieces = math.ceil(np.linalg.norm(end - start) / max(size, reach)) or 1
        if pieces > MAX_STROKE_BRICKS:
            raise too_large
        keys: set[tuple] = set()
        for a, b in pairwise(np.linspace(start, end, pieces + 1)):
            low = np.floor((np.minimum(a, b) - reach) / size).astype(int).tolist()
            high = np.floor((np.maximum(a, b) + reach) / size).astype(int).tolist()
            keys.update(product(*(range(first, last + 1) for first, last in zip(low, high, strict=True))))
            if len(keys) > MAX_STROKE_BRICKS:
                raise too_large
        for key in keys:
            reached[key].append(np.array((start, end)))
        if len(reached) > MAX_STROKE_BRICKS:
            raise too_large
    return reached


@kernel
def _depth_in_sweep(axes: Axes, segments: np.ndarray, radius: float) -> np.ndarray:
    """How far each grid point is inside the swept sphere; negative outside."""
    xs, ys, zs = axes
    depth = np.full((len(zs), len(ys), len(xs)), -np.inf, f32)
    for segment in segments:
        ax, ay, az = segment[0, 0], segment[0, 1], segment[0, 2]
        dx, dy, dz = segment[1, 0] - ax, segment[1, 1] - ay, segment[1, 2] - az
        per_length = 1 / max(dx * dx + dy * dy + dz * dz, 1e-12)
        for k in range(len(zs)):
            for j in range(len(ys)):
                for i in range(len(xs)):
                    x, y, z = xs[i] - ax, ys[j] - ay, zs[k] - az
                    along = min(max((x * dx + y * dy + z * dz) * per_length, 0.0), 1.0)
                    x, y, z = x - along * dx, y - along * dy, z - along * dz
                    depth[k, j, i] = max(depth[k, j, i], f32(radius - np.sqrt(x * x + y * y + z * z)))
    return depth
