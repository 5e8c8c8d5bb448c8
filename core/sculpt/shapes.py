"""A brush's shape, swept along straight segments."""

import math
from typing import NamedTuple

import numpy as np

from ..basics.jit import helper, inline, kernel
from ..basics.limits import TRUNCATION
from ..basics.noise import Axes
from ..basics.scalars import HALF, ONE, ZERO, Real, clamp, f32, higher, lerp, lower
from .brush import SHAPES, SOLID, UPRIGHT, Brush

SPHERE, BOX, CYLINDER = range(3)  # in the order of `SHAPES`
OUTSIDE = -1e3  # m: the depth of a sample that no segment has come near
SHORTEST_FADE = 1e-3  # m: even a soft brush without falloff needs one, to divide by
ROUNDING = 0.1  # m that a bound is widened by, against rounding
SEARCH_ROUNDS = 14  # steps along a segment towards its nearest point
STRIDE_RATIO = 0.6  # of each such step to the one before


class BrushShape(NamedTuple):
    """A brush's geometry, as plain numbers for the kernels."""

    kind: int  # SPHERE, BOX or CYLINDER
    radius: float
    cosine: float  # of the brush's angle
    sine: float
    fade: float  # m over which a soft brush fades out; negative for a solid one
    depth_limit: float  # m inside or outside a solid brush beyond which all is the same
    upright: bool  # a segment stands for the whole wall between its ends' heights

    @classmethod
    def from_brush(cls, brush: Brush) -> "BrushShape":
        """Return the shape of a brush."""
        fade = -1.0 if brush.kind in SOLID else max(brush.falloff * brush.radius, SHORTEST_FADE)
        is_hard = brush.strength == 1 and not (brush.falloff or brush.weathering)
        return cls(
            kind=SHAPES.index(brush.shape),
            radius=float(brush.radius),
            cosine=math.cos(brush.angle),
            sine=math.sin(brush.angle),
            fade=fade,
            depth_limit=TRUNCATION if is_hard else TRUNCATION + float(brush.radius),
            upright=brush.kind in UPRIGHT,
        )

    @property
    def half_width(self) -> float:
        """How many metres it reaches from its centre along x and y."""
        return self.radius * (abs(self.cosine) + abs(self.sine) if self.kind == BOX else 1)

    def half_height(self, aside: float) -> float | None:
        """Return how far it reaches up and down at `aside` m beside its centre, or None if that misses it."""
        if aside > self.radius * (math.sqrt(2) if self.kind == BOX else 1):
            return None
        return math.sqrt(self.radius**2 - aside**2) if self.kind == SPHERE else self.radius

    def boundary(self, directions: np.ndarray) -> np.ndarray:
        """Return the points where unit directions from the centre leave the shape, relative to the centre."""
        x, y, z = np.moveaxis(directions, -1, 0)
        if self.kind == BOX:
            sideways = np.maximum(abs(self.cosine * x + self.sine * y), abs(self.cosine * y - self.sine * x))
            norms = np.maximum(sideways, abs(z))
        elif self.kind == CYLINDER:
            norms = np.maximum(np.hypot(x, y), abs(z))
        else:
            norms = np.ones_like(x)
        return directions * (self.radius / norms)[..., None]


@inline
def _box_or_cylinder_distance(is_box: bool, radius: Real, x: Real, y: Real, z: Real) -> Real:
    """Return the signed distance from a box or a cylinder round the origin, which is negative inside."""
    # How far the point is past each pair of faces. A cylinder has its round side in place of two pairs.
    a = (abs(x) if is_box else np.sqrt(x * x + y * y)) - radius
    b = abs(y) - radius if is_box else -radius
    c = abs(z) - radius
    beyond_a, beyond_b, beyond_c = higher(a, ZERO), higher(b, ZERO), higher(c, ZERO)
    beyond = np.sqrt(beyond_a * beyond_a + beyond_b * beyond_b + beyond_c * beyond_c)
    return beyond + lower(higher(higher(a, b), c), ZERO)


@helper
def _sweep_sphere(points: np.ndarray, step: tuple, along: np.ndarray, distances: np.ndarray) -> None:
    """Measure (3, n) points against the segment from the origin to `step`.

    `along` gets the share of the segment at which it passes nearest, and `distances` how near that is.
    """
    dx, dy, dz = step
    per_squared_length = ONE / higher(dx * dx + dy * dy + dz * dz, f32(1e-12))  # a dab has no length
    for i in range(len(along)):
        t = clamp((points[0, i] * dx + points[1, i] * dy + points[2, i] * dz) * per_squared_length, ZERO, ONE)
        x, y, z = points[0, i] - t * dx, points[1, i] - t * dy, points[2, i] - t * dz
        along[i] = t
        distances[i] = np.sqrt(x * x + y * y + z * z)


@helper
def _sweep_box_or_cylinder(
    is_box: bool, radius: Real, points: np.ndarray, step: tuple, along: np.ndarray, distances: np.ndarray
) -> None:
    """Fill `along` and `distances` as `_sweep_sphere` does, so that the shape's surface lies at `radius`.

    The distance is convex along the segment, so each round of the search goes the way that it falls.
    """
    dx, dy, dz = step
    along.fill(HALF)
    stride = f32(0.25)
    rounds = SEARCH_ROUNDS if dx or dy or dz else 0
    for _ in range(rounds):
        for i in range(len(along)):
            t = along[i]
            probe = f32(0.25) * stride
            x, y, z = points[0, i] - t * dx, points[1, i] - t * dy, points[2, i] - t * dz
            behind = _box_or_cylinder_distance(is_box, radius, x + probe * dx, y + probe * dy, z + probe * dz)
            ahead = _box_or_cylinder_distance(is_box, radius, x - probe * dx, y - probe * dy, z - probe * dz)
            along[i] = clamp(t + stride if ahead < behind else t - stride, ZERO, ONE)
        stride *= f32(STRIDE_RATIO)
    for i in range(len(along)):
        x, y, z = points[0, i] - along[i] * dx, points[1, i] - along[i] * dy, points[2, i] - along[i] * dz
        distances[i] = _box_or_cylinder_distance(is_box, radius, x, y, z) + radius


@kernel
def sweep(shape: BrushShape, segments: np.ndarray, axes: Axes, reached: np.ndarray) -> np.ndarray:
    """Raise `reached`, indexed [z, y, x], to what each segment gives, and return which samples rose.

    For a solid brush that is the depth inside the shape, and for a soft one a weight from 0 to 1.
    The segments' ends are x, y, z and pressure.
    """
    xs, ys, zs = axes
    risen = np.zeros(reached.shape, np.bool_)
    radius = f32(shape.radius)
    cosine, sine = shape.cosine, shape.sine
    is_solid = shape.fade < 0
    height = shape.radius + (shape.depth_limit if is_solid else 0)
    # These hold one layer of samples. Its points are from the segment's start, along the brush's own axes.
    count = len(ys) * len(xs)
    points = np.empty((3, count), f32)
    along = np.empty(count, f32)
    values = np.empty(count, f32)  # first distances, and then depths or weights
    for segment in segments:
        start, end = segment[0], segment[1]
        dx, dy = end[0] - start[0], end[1] - start[1]
        dz = f32(0 if shape.upright else end[2] - start[2])
        # How far the segment passes from the grid, seen from above, at least.
        gap_x = max(min(start[0], end[0]) - xs[-1], xs[0] - max(start[0], end[0]), 0.0)
        gap_y = max(min(start[1], end[1]) - ys[-1], ys[0] - max(start[1], end[1]), 0.0)
        spare = height * height - gap_x * gap_x - gap_y * gap_y
        half_height = np.sqrt(max(spare, 0.0)) + ROUNDING if shape.kind == SPHERE else height
        step = f32(cosine * dx + sine * dy), f32(cosine * dy - sine * dx), dz
        for j in range(len(ys)):
            for i in range(len(xs)):
                x, y = xs[i] - start[0], ys[j] - start[1]
                points[0, j * len(xs) + i] = cosine * x + sine * y
                points[1, j * len(xs) + i] = cosine * y - sine * x
        pressures = f32(start[3]), f32(end[3])
        for k in range(len(zs)):
            if not min(start[2], end[2]) - half_height <= zs[k] <= max(start[2], end[2]) + half_height:
                continue
            # A wall is measured from its own nearest height.
            start_z = min(max(zs[k], start[2]), end[2]) if shape.upright else start[2]
            points[2].fill(zs[k] - start_z)
            if shape.kind == SPHERE:
                _sweep_sphere(points, step, along, values)
            else:
                _sweep_box_or_cylinder(shape.kind == BOX, radius, points, step, along, values)
            if is_solid:
                _convert_to_depths(radius, f32(shape.depth_limit), pressures, along, values)
            else:
                _convert_to_weights(radius, f32(1 / shape.fade), pressures, along, values)
            _raise_to(reached[k].reshape(-1), values, risen[k].reshape(-1).view(np.uint8))
    return risen


@helper
def _convert_to_depths(
    radius: Real, limit: Real, pressures: tuple, along: np.ndarray, distances: np.ndarray
) -> None:
    """Replace distances by depths inside a solid shape, whose size follows the pressure.

    Depths past `limit` change nothing, so they are cut off, and do not count as changes.
    """
    for i in range(len(along)):
        depth = radius * lerp(pressures[0], pressures[1], along[i]) - distances[i]
        distances[i] = lower(depth, limit) if depth > -limit else f32(OUTSIDE)


@helper
def _convert_to_weights(
    radius: Real, per_fade: Real, pressures: tuple, along: np.ndarray, distances: np.ndarray
) -> None:
    """Replace distances by a soft brush's weights: the pressure, times a smoothstep in from the rim."""
    for i in range(len(along)):
        t = clamp((radius - distances[i]) * per_fade, ZERO, ONE)
        # Not `ease`, which rounds differently, and would change the bits of a script's strokes.
        distances[i] = lerp(pressures[0], pressures[1], along[i]) * t * t * (f32(3) - t - t)


@helper
def _raise_to(reached: np.ndarray, values: np.ndarray, risen: np.ndarray) -> None:
    """Raise `reached` to `values` where those are higher, and mark these samples in `risen`."""
    for i in range(len(reached)):
        risen[i] |= np.uint8(values[i] > reached[i])
    for i in range(len(reached)):
        reached[i] = higher(reached[i], values[i])
