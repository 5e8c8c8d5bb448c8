"""A brush's shape, swept along straight segments."""

import math
from typing import NamedTuple

import numpy as np

from ..basics.jit import helper, inline, kernel
from ..basics.limits import TRUNCATION
from ..basics.noise import Axes
from ..basics.scalars import HALF, ONE, ZERO, Real, clamp, f32, higher, lerp, lower
from .brush import SHAPES, SOLID, UPRIGHT, Brush

SPHERE, BOX, CYLINDER = range(3)
OUTSIDE = -1e3  # m: the depth of a sample that no segment has come near
SEARCH_ROUNDS = 14  # each halves the stretch of a segment in which its nearest point lies


class BrushShape(NamedTuple):
    kind: int
    radius: float
    cosine: float
    sine: float
    fade: float  # m over which a soft brush fades out; negative for a solid one
    deepest: float  # m inside or outside a solid brush beyond which all is the same
    upright: bool  # a segment stands for the whole wall between its ends' heights

    @classmethod
    def from_brush(cls, brush: Brush) -> "BrushShape":
        fade = -1.0 if brush.kind in SOLID else max(brush.falloff * brush.radius, 1e-3)
        deepest = TRUNCATION + (0 if brush.strength == 1 and not brush.falloff else float(brush.radius))
        return cls(
            SHAPES.index(brush.shape),
            float(brush.radius),
            math.cos(brush.angle),
            math.sin(brush.angle),
            fade,
            deepest,
            brush.kind in UPRIGHT,
        )

    @property
    def half_width(self) -> float:
        return self.radius * (abs(self.cosine) + abs(self.sine) if self.kind == BOX else 1)

    def half_height(self, aside: float) -> float | None:
        """How far it reaches up and down at a level distance from its centre, if at all."""
        if aside > self.radius * (math.sqrt(2) if self.kind == BOX else 1):
            return None
        return math.sqrt(self.radius**2 - aside**2) if self.kind == SPHERE else self.radius

    def boundary(self, directions: np.ndarray) -> np.ndarray:
        """The points where unit directions from the centre leave the shape."""
        x, y, z = np.moveaxis(directions, -1, 0)
        box = np.maximum(abs(self.cosine * x + self.sine * y), abs(self.cosine * y - self.sine * x))
        extent = (np.ones_like(x), np.maximum(box, abs(z)), np.maximum(np.hypot(x, y), abs(z)))[self.kind]
        return directions * (self.radius / extent)[..., None]


@inline
def _outside_edged(is_box: bool, radius: Real, x: Real, y: Real, z: Real) -> Real:
    """The signed distance from a box or a cylinder."""
    a = (abs(x) if is_box else np.sqrt(x * x + y * y)) - radius
    b, c = (abs(y) - radius if is_box else -radius), abs(z) - radius
    beyond_a, beyond_b, beyond_c = higher(a, ZERO), higher(b, ZERO), higher(c, ZERO)
    beyond = np.sqrt(beyond_a * beyond_a + beyond_b * beyond_b + beyond_c * beyond_c)
    return beyond + lower(higher(higher(a, b), c), ZERO)


@helper
def _sweep_sphere(points: np.ndarray, step: tuple, along: np.ndarray, outside: np.ndarray) -> None:
    dx, dy, dz = step
    per_length = ONE / higher(dx * dx + dy * dy + dz * dz, f32(1e-12))
    for i in range(len(along)):
        t = clamp((points[0, i] * dx + points[1, i] * dy + points[2, i] * dz) * per_length, ZERO, ONE)
        x, y, z = points[0, i] - t * dx, points[1, i] - t * dy, points[2, i] - t * dz
        along[i], outside[i] = t, np.sqrt(x * x + y * y + z * z)


@helper
def _sweep_edged(
    is_box: bool, radius: Real, points: np.ndarray, step: tuple, along: np.ndarray, outside: np.ndarray
) -> None:
    """The distance is convex along the segment, so each round goes the way that it falls."""
    dx, dy, dz = step
    along.fill(HALF)
    stride = f32(0.25)
    for _ in range(SEARCH_ROUNDS if dx or dy or dz else 0):
        for i in range(len(along)):
            t, probe = along[i], f32(0.25) * stride
            x, y, z = points[0, i] - t * dx, points[1, i] - t * dy, points[2, i] - t * dz
            behind = _outside_edged(is_box, radius, x + probe * dx, y + probe * dy, z + probe * dz)
            ahead = _outside_edged(is_box, radius, x - probe * dx, y - probe * dy, z - probe * dz)
            along[i] = clamp(t + stride if ahead < behind else t - stride, ZERO, ONE)
        stride *= f32(0.6)
    for i in range(len(along)):
        x, y, z = points[0, i] - along[i] * dx, points[1, i] - along[i] * dy, points[2, i] - along[i] * dz
        outside[i] = _outside_edged(is_box, radius, x, y, z) + radius


@kernel
def sweep(shape: BrushShape, segments: np.ndarray, axes: Axes, reached: np.ndarray) -> np.ndarray:
    """Raise `reached`, indexed [z, y, x], to what each segment gives. Their ends are x, y, z and pressure.

    For a solid brush that is the depth inside the shape, and for a soft one a weight from 0 to 1.
    Returns which samples rose.
    """
    xs, ys, zs = axes
    risen = np.zeros(reached.shape, np.bool_)
    count, radius, c, s = len(ys) * len(xs), f32(shape.radius), shape.cosine, shape.sine
    points, along, outside = np.empty((3, count), f32), np.empty(count, f32), np.empty(count, f32)
    height = shape.radius + (shape.deepest if shape.fade < 0 else 0)
    for segment in segments:
        start, end = segment[0], segment[1]
        dx, dy = end[0] - start[0], end[1] - start[1]
        step = f32(c * dx + s * dy), f32(c * dy - s * dx), f32(0 if shape.upright else end[2] - start[2])
        for j in range(len(ys)):
            for i in range(len(xs)):
                x, y = xs[i] - start[0], ys[j] - start[1]
                points[0, j * len(xs) + i], points[1, j * len(xs) + i] = c * x + s * y, c * y - s * x
        pressures = f32(start[3]), f32(end[3])
        for k in range(len(zs)):
            if not min(start[2], end[2]) - height <= zs[k] <= max(start[2], end[2]) + height:
                continue
            points[2].fill(zs[k] - (min(max(zs[k], start[2]), end[2]) if shape.upright else start[2]))
            if shape.kind == SPHERE:
                _sweep_sphere(points, step, along, outside)
            else:
                _sweep_edged(shape.kind == BOX, radius, points, step, along, outside)
            if shape.fade < 0:
                _depths(radius, f32(shape.deepest), pressures, along, outside)
            else:
                _weights(radius, f32(1 / shape.fade), pressures, along, outside)
            _raise_to(reached[k].reshape(-1), outside, risen[k].reshape(-1).view(np.uint8))
    return risen


@helper
def _depths(radius: Real, deepest: Real, pressures: tuple, along: np.ndarray, distances: np.ndarray) -> None:
    """Depths past `deepest` change nothing, so they are not reported as changes."""
    for i in range(len(along)):
        depth = radius * lerp(pressures[0], pressures[1], along[i]) - distances[i]
        distances[i] = lower(depth, deepest) if depth > -deepest else f32(OUTSIDE)


@helper
def _weights(
    radius: Real, per_fade: Real, pressures: tuple, along: np.ndarray, distances: np.ndarray
) -> None:
    for i in range(len(along)):
        t = clamp((radius - distances[i]) * per_fade, ZERO, ONE)
        distances[i] = lerp(pressures[0], pressures[1], along[i]) * t * t * (f32(3) - t - t)


@helper
def _raise_to(reached: np.ndarray, values: np.ndarray, risen: np.ndarray) -> None:
    for i in range(len(reached)):
        risen[i] |= np.uint8(values[i] > reached[i])
    for i in range(len(reached)):
        reached[i] = higher(reached[i], values[i])
