"""A curve's splines as lines of points with their radius, which Blender's own tessellation does not give."""

import bpy
import numpy as np

from ...core.basics.transfer import ease

SPACING, MOST_STEPS = 2.0, 256  # m between points, and points between two of the user's


def lines_of(curve: bpy.types.Curve, metres_per_unit: float) -> list[np.ndarray]:
    """(n, 4) each: x, y, z and radius. A loop ends where it began."""
    lines = []
    for spline in (each for each in curve.splines if each.point_count_u > 1):
        line = (_bezier if spline.type == "BEZIER" else _nurbs)(spline, SPACING / metres_per_unit)
        lines.append(np.vstack([line[:-1], line[0]]) if spline.use_cyclic_u else line)
    return lines


def radius_scale(matrix: np.ndarray) -> float:
    """What Apply Scale multiplies the points' radius by, so that it changes no width."""
    return float(np.linalg.norm(matrix[:3, :3])) / 3**0.5


def _steps(length: float, spacing: float) -> int:
    return int(np.clip(np.nan_to_num(length / spacing), 8, MOST_STEPS))


def _bezier(spline: bpy.types.Spline, spacing: float) -> np.ndarray:
    knots = [*spline.bezier_points, *spline.bezier_points[: int(spline.use_cyclic_u)]]
    parts = [np.array([[*knots[0].co, knots[0].radius]])]
    for start, end in zip(knots, knots[1:], strict=False):  # noqa: RUF007
        controls = np.array([start.co, start.handle_right, end.handle_left, end.co], float)
        t = np.linspace(0, 1, _steps(np.linalg.norm(np.diff(controls, axis=0), axis=1).sum(), spacing) + 1)[
            1:, None
        ]
        weights = np.array([1, 3, 3, 1]) * t ** np.arange(4) * (1 - t) ** np.arange(3, -1, -1)
        eased = t if spline.radius_interpolation == "LINEAR" else ease(t)
        parts.append(np.hstack([weights @ controls, start.radius + (end.radius - start.radius) * eased]))
    return np.vstack(parts)


def _nurbs(spline: bpy.types.Spline, spacing: float) -> np.ndarray:
    """A poly spline is one of the second order."""
    rows = np.array([(*point.co[:3], point.radius, point.co[3]) for point in spline.points], float)
    order = 2 if spline.type == "POLY" else min(spline.order_u, len(rows))
    rows = np.vstack([rows, rows[: (order - 1) * spline.use_cyclic_u]])
    if order == 2:
        return rows[:, :4]
    spans = len(rows) - order + 1
    knots = np.arange(len(rows) + order) - (order - 1.0)
    if spline.use_bezier_u:
        knots = np.ceil(knots / (order - 1)) if spline.use_endpoint_u else np.floor((knots + 1) / (order - 1))
    if spline.use_endpoint_u and not spline.use_cyclic_u:
        knots = knots.clip(knots[order - 1], knots[len(rows)])
    longest = np.linalg.norm(np.diff(rows[:, :3], axis=0), axis=1).max()
    at = np.linspace(knots[order - 1], knots[len(rows)] - 1e-9, spans * _steps(longest, spacing) + 1)
    # De Boor's scheme, on weighted points.
    near = (knots.searchsorted(at, "right") - order)[:, None] + np.arange(order)
    weights = rows[:, 4:].clip(1e-6)
    points = np.hstack([rows[:, :4] * weights, weights])[near]
    for step in range(1, order):
        low, high = knots[near[:, step:]], knots[near[:, step:] + order - step]
        share = ((at[:, None] - low) / (high - low))[..., None]
        points = points[:, :-1] * (1 - share) + points[:, 1:] * share
    return points[:, 0, :4] / points[:, 0, 4:]
