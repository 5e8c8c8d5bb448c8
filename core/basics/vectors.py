"""Vectors for kernels, as tuples of three float64, which need no memory."""

from typing import TypeAlias

import numpy as np

from .jit import inline

Vector: TypeAlias = tuple[float, float, float]


@inline
def row_of(array: np.ndarray, row: int) -> Vector:
    return array[row, 0], array[row, 1], array[row, 2]


@inline
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def scaled(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inline
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def _on_segment(point: Vector, end: Vector) -> tuple[float, float]:
    """The squared distance from a segment that starts at zero, and how far along it is nearest."""
    share = min(max(dot(point, end) / (dot(end, end) + 1e-300), 0.0), 1.0)
    gap = minus(point, scaled(end, share))
    return dot(gap, gap), share


@inline
def on_triangle(point: Vector, a: Vector, b: Vector, c: Vector) -> tuple[float, float, float]:
    """The squared distance from a triangle, and the weights of `b` and `c` where it is nearest."""
    point, b, c = minus(point, a), minus(b, a), minus(c, a)
    normal = cross(b, c)
    size, sides = dot(normal, normal), cross(normal, point)
    u, v = dot(sides, c), -dot(sides, b)
    if size > 0 and u >= 0 and v >= 0 and u + v <= size:
        return dot(point, normal) ** 2 / size, u / size, v / size
    (to_b, u), (to_c, v) = _on_segment(point, b), _on_segment(point, c)
    to_far, w = _on_segment(minus(point, b), minus(c, b))
    if to_far < min(to_b, to_c):
        return to_far, 1 - w, w
    return (to_b, u, 0.0) if to_b < to_c else (to_c, 0.0, v)
