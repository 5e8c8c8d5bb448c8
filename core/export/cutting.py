"""Cuts a shell at a plane. Both sides get the very same points on it, so tiles meet exactly."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .shell import Shell


class Plane(NamedTuple):
    axis: int
    place: int
    outward: int  # 1 or -1


def planes_of(low: np.ndarray, high: np.ndarray) -> list[Plane]:
    """West, east, south, north, bottom and top."""
    return [Plane(axis, int(end[axis]), out) for axis in range(3) for end, out in ((low, -1), (high, 1))]


def cut(shell: Shell, plane: Plane, snap: int, *, keep_flush: bool = False) -> Shell:
    """What is inside. Points within `snap` of the plane move onto it, as they would leave slivers.

    A face in the plane stays if its rock is inside, or with `keep_flush`.
    """
    axis, place, outward = plane
    points = shell.points.copy()
    points[abs(points[:, axis] - place) <= snap, axis] = place
    shell = replace(shell, points=points)
    sides = (np.sign(points[:, axis] - place) * outward).astype(np.int8)[shell.triangles]
    a, b, c = sides.T
    inside, outside = (a < 0) | (b < 0) | (c < 0), (a > 0) | (b > 0) | (c > 0)
    kept, flush = inside & ~outside, ~inside & ~outside
    kept[flush] = keep_flush | (shell.faces(flush).areas()[:, axis] * outward > 0)

    crossing, sides = shell.faces(inside & outside), sides[inside & outside]
    # Turn each face so that its first corner is the one alone on its side.
    alone = np.where((sides > 0).sum(axis=1) == 1, sides.argmax(axis=1), sides.argmin(axis=1))
    turned = (alone[:, None] + np.arange(3)) % 3
    tip, left, right = np.take_along_axis(crossing.triangles, turned, axis=1).T
    tip_is_out = sides[np.arange(len(alone)), alone] > 0
    shell, on_left = _crossings(shell.faces(kept), tip, left, plane)
    shell, on_right = _crossings(shell, tip, right, plane)
    for rows, corners in (
        (~tip_is_out, (tip, on_left, on_right)),
        (tip_is_out & (on_left != left), (on_left, left, right)),
        (tip_is_out & (on_right != right), (on_left, right, on_right)),
    ):
        shell = shell.with_faces(np.column_stack(corners)[rows], crossing.kinds[rows])
    return shell


def _crossings(shell: Shell, starts: np.ndarray, ends: np.ndarray, plane: Plane) -> tuple[Shell, np.ndarray]:
    """A point on the plane for each edge: its end, if that lies there."""
    along = shell.points[:, plane.axis]
    pairs = np.column_stack([starts, ends])
    pairs = np.where((along[starts] < along[ends])[:, None], pairs, pairs[:, ::-1])  # rounds the same for all
    low, high = shell.points[pairs[:, 0]], shell.points[pairs[:, 1]]
    shares = ((plane.place - low[:, plane.axis]) / (high - low)[:, plane.axis])[:, None]
    points = low + np.round((high - low) * shares).astype(np.int64)
    numbers = np.where(along[ends] == plane.place, ends, len(along) + np.arange(len(pairs)))
    return shell.with_points(points, pairs, shares), numbers
