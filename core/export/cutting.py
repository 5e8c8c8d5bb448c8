"""Cuts a shell at a plane. Both sides get the very same points on it, so tiles meet exactly."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .shell import Shell

WEST, EAST, SOUTH, NORTH, BOTTOM, TOP = range(6)  # a box's sides, in the order of `planes_of`


class Plane(NamedTuple):
    """One side of a box."""

    axis: int  # which it is square to
    place: int  # along that axis, in steps
    outward: int  # 1 or -1: the direction that leaves the box


def planes_of(low: np.ndarray, high: np.ndarray) -> list[Plane]:
    """Return a box's six planes: west, east, south, north, bottom and top."""
    planes = []
    for axis in range(3):
        planes += [Plane(axis, int(low[axis]), -1), Plane(axis, int(high[axis]), 1)]
    return planes


def cut(shell: Shell, plane: Plane, snap: int, *, keep_flush: bool = False) -> Shell:
    """Return the part of a shell that is on the inner side of a plane.

    Points within `snap` steps of the plane move onto it, as they would leave slivers. A face that lies in the
    plane stays if its rock is inside, or with `keep_flush`.
    """
    axis, place, outward = plane
    beyond = (shell.points[:, axis] - place) * outward
    if not (beyond >= -snap).any():
        return shell
    points = shell.points.copy()
    points[abs(beyond) <= snap, axis] = place
    shell = replace(shell, points=points)
    # For each corner: -1 inside, 0 on the plane and 1 outside.
    sides = (np.sign(points[:, axis] - place) * outward).astype(np.int8)[shell.triangles]
    a, b, c = sides.T
    has_inside = (a < 0) | (b < 0) | (c < 0)
    has_outside = (a > 0) | (b > 0) | (c > 0)
    is_kept = has_inside & ~has_outside
    is_flush = ~has_inside & ~has_outside
    faces_out = shell.faces(is_flush).areas()[:, axis] * outward > 0
    is_kept[is_flush] = keep_flush | faces_out

    is_crossing = has_inside & has_outside
    crossing = shell.faces(is_crossing)
    sides = sides[is_crossing]
    # Turn each face so that its first corner, the tip, is the one alone on its side.
    alone = np.where((sides > 0).sum(axis=1) == 1, sides.argmax(axis=1), sides.argmin(axis=1))
    turned = (alone[:, None] + np.arange(3)) % 3
    tip, left, right = np.take_along_axis(crossing.triangles, turned, axis=1).T
    tip_is_out = sides[np.arange(len(alone)), alone] > 0
    shell, numbers = _with_crossings(shell.faces(is_kept), np.tile(tip, 2), np.append(left, right), plane)
    on_left, on_right = numbers.reshape(2, -1)
    # A tip inside leaves one triangle. A tip outside leaves two, or one if a corner lies on the plane.
    parts = (
        (~tip_is_out, (tip, on_left, on_right)),
        (tip_is_out & (on_left != left), (on_left, left, right)),
        (tip_is_out & (on_right != right), (on_left, right, on_right)),
    )
    triangles = np.concatenate([np.column_stack(corners)[rows] for rows, corners in parts])
    return shell.with_faces(triangles, np.concatenate([crossing.kinds[rows] for rows, _ in parts]))


def _with_crossings(
    shell: Shell, starts: np.ndarray, ends: np.ndarray, plane: Plane
) -> tuple[Shell, np.ndarray]:
    """Return the shell with a point where each edge meets the plane, and those points' numbers.

    An edge that ends on the plane gets the number of its end.
    """
    along = shell.points[:, plane.axis]
    pairs = np.column_stack([starts, ends])
    # Each edge is taken in its rising direction, so that it rounds alike for every face and every tile.
    pairs = np.where((along[starts] < along[ends])[:, None], pairs, pairs[:, ::-1])
    low, high = shell.points[pairs[:, 0]], shell.points[pairs[:, 1]]
    shares = ((plane.place - low[:, plane.axis]) / (high - low)[:, plane.axis])[:, None]
    points = low + np.round((high - low) * shares).astype(np.int64)
    numbers = np.where(along[ends] == plane.place, ends, len(along) + np.arange(len(pairs)))
    return shell.with_points(points, pairs, shares), numbers
