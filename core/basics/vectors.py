"""Vectors for kernels, as tuples of three float64, which need no allocation."""

from typing import TypeAlias

import numpy as np

from .jit import inline

Vector: TypeAlias = tuple[float, float, float]


@inline
def row_of(array: np.ndarray, row: int) -> Vector:
    """Return one row of an (n, 3) array as a vector."""
    return array[row, 0], array[row, 1], array[row, 2]


@inline
def minus(a: Vector, b: Vector) -> Vector:
    """Return the difference a - b."""
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def scaled(a: Vector, factor: float) -> Vector:
    """Return the vector times a number."""
    return a[0] * factor, a[1] * factor, a[2] * factor


@inline
def dot(a: Vector, b: Vector) -> float:
    """Return the dot product."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def cross(a: Vector, b: Vector) -> Vector:
    """Return the cross product."""
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def _nearest_on_segment(point: Vector, end: Vector) -> tuple[float, float]:
    """Return the squared distance to the segment from zero to `end`, and the nearest place's share of it."""
    # The tiny term keeps a segment of no length from dividing by zero.
    share = min(max(dot(point, end) / (dot(end, end) + 1e-300), 0.0), 1.0)
    gap = minus(point, scaled(end, share))
    return dot(gap, gap), share


@inline
def nearest_on_triangle(point: Vector, a: Vector, b: Vector, c: Vector) -> tuple[float, float, float]:
    """Return the squared distance to a triangle, and the weights of `b` and `c` at its nearest point."""
    offset = minus(point, a)
    ab, ac = minus(b, a), minus(c, a)
    normal = cross(ab, ac)
    normal_squared = dot(normal, normal)
    # The weights of the point's projection onto the triangle's plane, times `normal_squared`.
    turned = cross(normal, offset)
    u, v = dot(turned, ac), -dot(turned, ab)
    if normal_squared > 0 and u >= 0 and v >= 0 and u + v <= normal_squared:
        return dot(offset, normal) ** 2 / normal_squared, u / normal_squared, v / normal_squared

    # The projection lies outside, so the nearest point is on an edge.
    to_ab, along_ab = _nearest_on_segment(offset, ab)
    to_ac, along_ac = _nearest_on_segment(offset, ac)
    to_bc, along_bc = _nearest_on_segment(minus(offset, ab), minus(ac, ab))
    if to_bc < min(to_ab, to_ac):
        return to_bc, 1 - along_bc, along_bc
    return (to_ab, along_ab, 0.0) if to_ab < to_ac else (to_ac, 0.0, along_ac)


@inline
def part_of_row(table: np.ndarray, row: int, first: int) -> Vector:
    """Return three numbers of a table's row, from the column `first` on."""
    return table[row, first], table[row, first + 1], table[row, first + 2]


@inline
def set_row(table: np.ndarray, row: int, first: int, vector: Vector) -> None:
    """Write a vector into a table's row, from the column `first` on."""
    table[row, first], table[row, first + 1], table[row, first + 2] = vector


@inline
def unit(a: Vector) -> Vector:
    """Return a vector scaled to a length of 1. One without length points up."""
    length = np.sqrt(dot(a, a))
    if length == 0:
        return 0.0, 0.0, 1.0
    per_length = 1 / length
    return a[0] * per_length, a[1] * per_length, a[2] * per_length
