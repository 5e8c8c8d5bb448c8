"""A curve's splines as lines of points with their radius, which Blender's own tessellation does not give."""

import bpy
import numpy as np

from ...core.basics.transfer import ease

SPACING = 2.0  # m between the points of a line
FEWEST_STEPS, MOST_STEPS = 8, 256  # between two of the user's control points


def lines_of(curve: bpy.types.Curve, metres_per_unit: float) -> list[np.ndarray]:
    """Return an (n, 4) array of x, y, z and radius for each spline. A loop ends where it began."""
    lines = []
    for spline in curve.splines:
        if spline.point_count_u < 2:
            continue
        sample = _sample_bezier if spline.type == "BEZIER" else _sample_nurbs
        line = sample(spline, SPACING / metres_per_unit)
        if spline.use_cyclic_u:
            line = np.vstack([line[:-1], line[0]])
        lines.append(line)
    return lines


def radius_scale(matrix: np.ndarray) -> float:
    """Return the factor by which a matrix scales a curve's radius.

    It is the one that Apply Scale uses, so applying an object's scale changes no width.
    """
    return float(np.linalg.norm(matrix[:3, :3])) / 3**0.5


def _step_count(length: float, spacing: float) -> int:
    """Return the number of steps into which a piece of curve of this length is divided."""
    return int(np.clip(np.nan_to_num(length / spacing), FEWEST_STEPS, MOST_STEPS))


def _sample_bezier(spline: bpy.types.Spline, spacing: float) -> np.ndarray:
    """Return (n, 4) points with their radius along a Bézier spline, about `spacing` apart."""
    knots = list(spline.bezier_points)
    if spline.use_cyclic_u:
        knots.append(knots[0])
    parts = [np.array([[*knots[0].co, knots[0].radius]])]
    for start, end in zip(knots, knots[1:], strict=False):  # noqa: RUF007
        controls = np.array([start.co, start.handle_right, end.handle_left, end.co], float)
        polygon_length = np.linalg.norm(np.diff(controls, axis=0), axis=1).sum()
        # The point at 0 is left out, as the part before ends with it.
        t = np.linspace(0, 1, _step_count(polygon_length, spacing) + 1)[1:, None]
        bernstein = np.array([1, 3, 3, 1]) * t ** np.arange(4) * (1 - t) ** np.arange(3, -1, -1)
        eased = t if spline.radius_interpolation == "LINEAR" else ease(t)
        radii = start.radius + (end.radius - start.radius) * eased
        parts.append(np.hstack([bernstein @ controls, radii]))
    return np.vstack(parts)


def _sample_nurbs(spline: bpy.types.Spline, spacing: float) -> np.ndarray:
    """Return (n, 4) points with their radius along a NURBS spline. A poly spline counts as one of order 2."""
    # Each row is x, y, z, radius and weight.
    controls = np.array([(*point.co[:3], point.radius, point.co.w) for point in spline.points], float)
    order = 2 if spline.type == "POLY" else min(spline.order_u, len(controls))
    if spline.use_cyclic_u:
        controls = np.vstack([controls, controls[: order - 1]])
    if order == 2:  # straight lines, which need no points in between
        return controls[:, :4]
    knots = _knots(spline, len(controls), order)
    spans = len(controls) - order + 1
    longest = np.linalg.norm(np.diff(controls[:, :3], axis=0), axis=1).max()
    start = knots[order - 1]
    end = knots[len(controls)] - 1e-9  # just inside the last span
    t = np.linspace(start, end, spans * _step_count(longest, spacing) + 1)
    return _de_boor(controls, knots, order, t)


def _knots(spline: bpy.types.Spline, count: int, order: int) -> np.ndarray:
    """Return the knot vector for `count` control points, as the spline's Bézier and Endpoint options ask."""
    knots = np.arange(count + order) - (order - 1.0)
    if spline.use_bezier_u:
        knots = np.ceil(knots / (order - 1)) if spline.use_endpoint_u else np.floor((knots + 1) / (order - 1))
    if spline.use_endpoint_u and not spline.use_cyclic_u:
        knots = knots.clip(knots[order - 1], knots[count])
    return knots


def _de_boor(controls: np.ndarray, knots: np.ndarray, order: int, t: np.ndarray) -> np.ndarray:
    """Return x, y, z and radius at the parameters `t`, by De Boor's algorithm on the weighted points."""
    near = (knots.searchsorted(t, "right") - order)[:, None] + np.arange(order)  # the controls of each span
    weights = controls[:, 4:].clip(1e-6)  # kept above 0 for the final division
    points = np.hstack([controls[:, :4] * weights, weights])[near]
    for step in range(1, order):
        low, high = knots[near[:, step:]], knots[near[:, step:] + order - step]
        share = ((t[:, None] - low) / (high - low))[..., None]
        points = points[:, :-1] * (1 - share) + points[:, 1:] * share
    return points[:, 0, :4] / points[:, 0, 4:]
