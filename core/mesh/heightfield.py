"""Meshes a square of heights with few triangles: small ones where the ground bends, and large ones elsewhere.

Method: the square is cut along a diagonal. A right triangle is halved through the middle of its longest side
for as long as that leaves too large an error. The triangle across that side is always halved with it, so the
mesh has no cracks. This is known as a right-triangulated irregular network.

Seams: the outline on each side is chosen from that side's own heights, so two squares agree on it.

An error is a share of what is allowed, so the middle of a side is needed if its error is over 1.
"""

import math
from typing import NamedTuple

import numpy as np

from ..basics.jit import helper, inline, kernel
from ..basics.scalars import HALF, ONE, ZERO, Real, clamp, f32

_TINY = 1e-20  # m, added to each error, so that a tolerance of 0 keeps every point
_STACK_SIZE = 64  # triangles that can wait. Each halving adds one.

Point = tuple[int, int]  # x and y, in cells


class Tolerance(NamedTuple):
    """How far a mesh may be from its heights. The first three are in metres."""

    most: float  # up or down
    least: float  # which is allowed even on level ground
    sideways: float  # that a contour line may move, which keeps shores and snow lines in place
    normal: float = math.inf  # by which a part of a normal may be off, unless a map carries those
    mark: float = math.inf  # and a mark


class _Grid(NamedTuple):
    """The corners of a square's cells, indexed [y, x]."""

    heights: np.ndarray
    per_tolerance: np.ndarray  # 1 over the metres by which each height may be off
    shading: np.ndarray  # [y, x, channel]: the normal, and then the marks
    shading_weights: tuple[Real, Real]  # 1 over the tolerance of the normal, and of the marks


@helper
def _measure(heights: np.ndarray, marks: np.ndarray, spacing: float, tolerance: Tolerance) -> _Grid:
    """Return the grid within the margin of some heights and marks."""
    side = len(heights) - 2
    grid = _Grid(
        np.empty((side, side), f32),
        np.empty((side, side), f32),
        np.empty((side, side, 6), f32),
        (f32(1 / tolerance.normal), f32(1 / tolerance.mark)),
    )
    per_step = f32(0.5 / spacing)
    for y in range(side):
        for x in range(side):
            slope_x = (heights[y + 1, x + 2] - heights[y + 1, x]) * per_step
            slope_y = (heights[y + 2, x + 1] - heights[y, x + 1]) * per_step
            squared = slope_x * slope_x + slope_y * slope_y
            up = ONE / np.sqrt(squared + ONE)
            allowed = np.sqrt(squared) * f32(tolerance.sideways)
            # What shows is the distance along the normal, so steep ground may be further off.
            grid.per_tolerance[y, x] = up / clamp(allowed, f32(tolerance.least), f32(tolerance.most))
            grid.heights[y, x] = heights[y + 1, x + 1]
            grid.shading[y, x, 0], grid.shading[y, x, 1] = -slope_x * up, -slope_y * up
            grid.shading[y, x, 2] = up
            for mark in range(3):
                grid.shading[y, x, 3 + mark] = marks[mark, y + 1, x + 1]
    return grid


@inline
def _own_error(grid: _Grid, x: int, y: int, dx: int, dy: int) -> Real:
    """Return the error at (x, y) of a straight line between the points (dx, dy) before and after it."""
    here = np.uint64(y), np.uint64(x)
    before, after = (np.uint64(y - dy), np.uint64(x - dx)), (np.uint64(y + dy), np.uint64(x + dx))
    on_line = (grid.heights[before] + grid.heights[after]) * HALF
    error = (abs(grid.heights[here] - on_line) + f32(_TINY)) * grid.per_tolerance[here]
    per_normal, per_mark = grid.shading_weights
    if per_normal:
        for channel in range(6):
            on_line = (grid.shading[before][channel] + grid.shading[after][channel]) * HALF
            weight = per_normal if channel < 3 else per_mark
            error = max(error, abs(grid.shading[here][channel] - on_line) * weight)
    return error


@inline
def _settle_side(grid: _Grid, errors: np.ndarray, start: Point, along: Point) -> None:
    """Choose the points of one side's outline, mark them as needed, and move the others onto that outline."""
    cells = len(errors) - 1
    step = 1
    while step < cells:
        dx, dy = along[0] * step, along[1] * step
        for at in range(step, cells, 2 * step):
            x, y = start[0] + along[0] * at, start[1] + along[1] * at
            finer = max(errors[y - dy // 2, x - dx // 2], errors[y + dy // 2, x + dx // 2])
            errors[y, x] = _own_error(grid, x, y, dx, dy) + finer
        step *= 2
    while step > 1:
        step //= 2
        dx, dy = along[0] * step, along[1] * step
        for at in range(step, cells, 2 * step):
            x, y = start[0] + along[0] * at, start[1] + along[1] * at
            if errors[y, x] <= ONE:
                grid.heights[y, x] = (grid.heights[y - dy, x - dx] + grid.heights[y + dy, x + dx]) * HALF


@helper
def _find_errors(grid: _Grid) -> np.ndarray:
    """Return, for each point, the error of leaving it out, together with all finer points that need it."""
    cells = len(grid.heights) - 1
    errors = np.zeros((cells + 1, cells + 1), f32)
    for edge in (0, cells):
        _settle_side(grid, errors, (0, edge), (1, 0))
        _settle_side(grid, errors, (edge, 0), (0, 1))
    step = 1
    while step < cells:
        # The middles of the sides of squares that are two steps wide. Each is needed by four smaller squares.
        half = step // 2
        for y in range(0, cells + 1, step):
            is_upright = (y // step) & 1
            for x in range(0 if is_upright else step, cells + 1, 2 * step):
                finer = ZERO
                if half:
                    for corner in range(4):
                        i, j = x + (half if corner & 1 else -half), y + (half if corner >> 1 else -half)
                        if 0 <= i <= cells and 0 <= j <= cells:
                            finer = max(finer, errors[j, i])
                own = _own_error(grid, x, y, 0 if is_upright else step, step if is_upright else 0)
                errors[y, x] = max(errors[y, x], own + finer)
        # The middles of those squares. Their diagonals lean one way and the other, like a chessboard.
        for y in range(step, cells, 2 * step):
            for x in range(step, cells, 2 * step):
                leans_back = (x // (2 * step) + y // (2 * step)) & 1
                finer = max(
                    errors[y, x - step], errors[y, x + step], errors[y - step, x], errors[y + step, x]
                )
                errors[y, x] = _own_error(grid, x, y, step, -step if leans_back else step) + finer
        step *= 2
    return errors


@helper
def _halve(errors: np.ndarray) -> np.ndarray:
    """Return the corners of all triangles, as flat indices of points. They run anticlockwise from above."""
    side = len(errors)
    flat = errors.reshape(-1)
    last = side * side - 1
    corners = np.empty(6 * (side - 1) ** 2, np.int32)
    count = 0
    # A triangle is the two ends of its longest side, and then its right angle.
    stack = np.empty((_STACK_SIZE, 3), np.int64)
    stack[0, 0], stack[0, 1], stack[0, 2] = 0, last, last - side + 1
    stack[1, 0], stack[1, 1], stack[1, 2] = last, 0, side - 1
    waiting = 2
    while waiting:
        waiting -= 1
        a, b, c = stack[waiting, 0], stack[waiting, 1], stack[waiting, 2]
        middle = (a + b) // 2
        is_smallest = abs(a - c) == 1 or abs(b - c) == 1
        if not is_smallest and flat[middle] > ONE:
            stack[waiting, 0], stack[waiting, 1], stack[waiting, 2] = c, a, middle
            stack[waiting + 1, 0], stack[waiting + 1, 1], stack[waiting + 1, 2] = b, c, middle
            waiting += 2
        else:
            corners[count], corners[count + 1], corners[count + 2] = a, b, c
            count += 3
    return corners[:count]


@kernel
def mesh_heights(
    heights: np.ndarray, marks: np.ndarray, spacing: float, tolerance: Tolerance
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the positions, normals, marks and triangles of a square, in metres from its corner.

    `heights` are indexed [y, x], and `marks` [mark, y, x]. They are those of the corners of a power of two
    of cells, each `spacing` metres wide, and of one more cell all round.
    """
    grid = _measure(heights, marks, spacing, tolerance)
    corners = _halve(_find_errors(grid))
    side = len(grid.heights)
    vertex_of = np.full(side * side, -1, np.int32)
    points = np.empty(side * side, np.int32)
    triangles = np.empty(len(corners), np.int32)
    count = 0
    for at, point in enumerate(corners):
        if vertex_of[point] < 0:
            vertex_of[point] = count
            points[count] = point
            count += 1
        triangles[at] = vertex_of[point]

    positions, normals = np.empty((count, 3), f32), np.empty((count, 3), f32)
    vertex_marks = np.empty((count, 3), f32)
    for i in range(count):
        y, x = divmod(points[i], side)
        positions[i, 0], positions[i, 1] = f32(x) * f32(spacing), f32(y) * f32(spacing)
        positions[i, 2] = grid.heights[y, x]
        for axis in range(3):
            normals[i, axis], vertex_marks[i, axis] = grid.shading[y, x, axis], grid.shading[y, x, 3 + axis]
    return positions, normals, vertex_marks, triangles.reshape(-1, 3)
