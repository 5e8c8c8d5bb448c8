"""UVs for any ground, caves and overhangs too.

A chart grows from one triangle over those that face the same way, and is projected flat along that way. It
takes none that would cover a texel twice. The charts are then fitted into the picture, the largest first.
"""

import math
from typing import NamedTuple

import numpy as np

from ..basics.jit import inline, kernel
from ..basics.scalars import i64
from ..basics.vectors import dot, on_triangle, row_of
from ..mesh.topology import twins_of
from .shell import unit

GUTTER = 2.5  # texels round a chart that continue it
CELL = 4  # texels: the grid that charts are packed on
LEAST_FACING, LEAST_FACE_FACING = 0.7, 0.35  # cosines, of a triangle's smooth normal and its true one
WINDOW = 4096  # texels that a chart may grow across


class Atlas(NamedTuple):
    texels: np.ndarray  # (m, 3, 2): where each corner is in the picture
    ups: np.ndarray  # (m, 3): the way in which the picture's y rises
    size: tuple[int, int]  # width and height

    @property
    def uvs(self) -> np.ndarray:
        return self.texels / self.size

    def owners(self, rows: range) -> np.ndarray:
        """For those rows of the picture, the triangle nearest to each texel, or -1 past the gutters."""
        owners = np.full((len(rows), self.size[0]), -1, np.int32)
        _rasterise(self.texels, rows.start, owners)
        return owners


def unwrapped(points: np.ndarray, triangles: np.ndarray, normals: np.ndarray) -> Atlas:
    """`points` are in texels, and `normals` are (m, 3) smooth ones."""
    corners = points[triangles]
    areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    sizes, faces = np.linalg.norm(areas, axis=1), unit(areas)
    faces[sizes == 0] = normals[sizes == 0]
    normals = np.where((normals * faces).sum(axis=1, keepdims=True) > LEAST_FACING, normals, faces)
    # Each triangle's axes, should it start a chart. Open ground shares the one from above.
    ways = np.where(np.minimum(normals, faces)[:, 2:] > 0.8, (0.0, 0.0, 1.0), normals)
    ups = unit(np.cross(ways, np.where(abs(ways[:, :1]) < 0.75, (1.0, 0.0, 0.0), (0.0, 1.0, 0.0))))
    axes = np.stack([np.cross(ups, ways), ups, ways], axis=1)
    window = min(2 * math.ceil(np.linalg.norm(np.ptp(points, axis=0))) + 2, WINDOW)
    seeds = np.full(len(triangles), -1, np.int64)
    texels = np.empty((len(triangles), 3, 2))
    _grow(
        _Ground(corners, normals, faces, axes, twins_of(triangles) // 3),
        np.argsort(-sizes * (1 + 1e6 * (ways[:, 2] == 1)), kind="stable"),
        np.zeros((window, window), np.int32),
        seeds,
        texels,
    )
    return Atlas(texels, ups[seeds], _pack(texels, np.unique(seeds, return_inverse=True)[1]))


class _Ground(NamedTuple):
    corners: np.ndarray  # (m, 3, 3)
    normals: np.ndarray
    faces: np.ndarray
    axes: np.ndarray  # (m, 3, 3)
    neighbours: np.ndarray  # (3m,), or -1


@inline
def _span(texels: np.ndarray, row: int, axis: int) -> tuple[float, float]:
    a, b, c = texels[row, 0, axis], texels[row, 1, axis], texels[row, 2, axis]
    return min(a, b, c), max(a, b, c)


@inline
def _inside(texels: np.ndarray, row: int, x: float, y: float) -> float:
    """How far a point is within the nearest of a triangle's three lines, or a little less."""
    least = np.inf
    for corner in range(3):
        ax, ay = texels[row, corner, 0], texels[row, corner, 1]
        dx, dy = texels[row, (corner + 1) % 3, 0] - ax, texels[row, (corner + 1) % 3, 1] - ay
        least = min(least, (dx * (y - ay) - dy * (x - ax)) / (abs(dx) + abs(dy) + 1e-30))
    return least


@kernel
def _grow(
    ground: _Ground, order: np.ndarray, taken: np.ndarray, seeds: np.ndarray, texels: np.ndarray
) -> None:
    """Gives each triangle the seed of its chart, and its corners' places in that."""
    queue, side = np.empty(3 * len(order) + 1, np.int64), len(taken)
    for seed in order:
        axes, done, queue[0], queued = ground.axes[seed], 0, seed, i64(seeds[seed] < 0)
        while done < queued:
            row, done = queue[done], done + 1
            fits = dot(row_of(ground.normals, row), row_of(axes, 2)) > LEAST_FACING
            if (
                seeds[row] >= 0
                or not fits
                or dot(row_of(ground.faces, row), row_of(axes, 2)) < LEAST_FACE_FACING
            ):
                continue
            for corner in range(3):
                for axis in range(2):
                    origin = np.floor(dot(row_of(ground.corners[seed], 0), row_of(axes, axis))) - side // 2
                    origin += 0.0013 + 0.0016 * axis  # so that no texel's middle lies just on an edge
                    texels[row, corner, axis] = (
                        dot(row_of(ground.corners[row], corner), row_of(axes, axis)) - origin
                    )
            (left, right), (low, high) = _span(texels, row, 0), _span(texels, row, 1)
            fits = row == seed or (min(left, low) >= 0 and max(right, high) < side)
            for is_marking in range(2):
                for y in range(max(i64(low), 0), min(i64(high) + 1, side) if fits else 0):
                    for x in range(max(i64(left), 0), min(i64(right) + 1, side)):
                        if (is_marking or taken[y, x] == seed + 1) and _inside(
                            texels, row, x + 0.5, y + 0.5
                        ) > 1e-6:
                            taken[y, x], fits = seed + 1, is_marking == 1
            if fits:
                seeds[row] = seed
                for edge in range(3 * row, 3 * row + 3):
                    queue[queued] = ground.neighbours[edge]
                    queued += queue[queued] >= 0


def _pack(texels: np.ndarray, charts: np.ndarray) -> tuple[int, int]:
    """Moves the charts by whole texels. Returns the picture's size."""
    lows, highs = texels.min(axis=1) - GUTTER, texels.max(axis=1) + GUTTER
    order = np.argsort(charts, kind="stable")
    firsts = np.flatnonzero(np.diff(charts[order], prepend=-1))
    corners = np.floor(np.minimum.reduceat(lows[order], firsts))
    cells = np.hstack([(ends - corners[charts]) // CELL for ends in (lows, highs)]).astype(np.int64)
    sizes = np.maximum.reduceat(cells[order, 2:], firsts) + 1
    starts = np.append(0, sizes[:, 0].cumsum())
    outlines = np.tile(np.array([2**30, 0], np.int64), (starts[-1], 1))
    _outline(cells, starts[charts], outlines)
    width = max(int(sizes[:, 0].max()), math.ceil(1.15 * math.sqrt(np.diff(outlines).clip(0).sum())))
    # Charts of about one size go on from where the last of them found room.
    classes = np.unique(np.round(np.log2(sizes) * 3).astype(int) @ (1, 256), return_inverse=True)[1]
    order, places, height = np.argsort(-sizes.sum(axis=1), kind="stable"), np.empty_like(sizes), 2 * width
    while not _fit(
        outlines, starts, order, classes, np.empty((height + sizes[:, 1].max(), width), np.int32), places
    ):
        height *= 2
    texels += (places * CELL - corners)[charts, None]
    width, height = (places + sizes).max(axis=0).tolist()
    return width * CELL, height * CELL


@kernel
def _outline(cells: np.ndarray, starts: np.ndarray, outlines: np.ndarray) -> None:
    """For each column of each chart: its lowest cell, and the one past its highest."""
    for row in range(len(cells)):
        for at in range(starts[row] + cells[row, 0], starts[row] + cells[row, 2] + 1):
            outlines[at, 0] = min(outlines[at, 0], cells[row, 1])
            outlines[at, 1] = max(outlines[at, 1], cells[row, 3] + 1)


@kernel
def _fit(
    outlines: np.ndarray,
    starts: np.ndarray,
    order: np.ndarray,
    classes: np.ndarray,
    room: np.ndarray,
    places: np.ndarray,
) -> bool:
    """Puts each chart in the lowest gap that takes it. `room` counts the free cells from each one upwards."""
    first_rows = np.zeros(len(order), np.int64)
    for y in range(len(room)):
        room[y] = len(room) - y
    for chart in order:
        outline, x, y = outlines[starts[chart] : starts[chart + 1]], 0, first_rows[classes[chart]]
        column = blocked = fitting = top = 0
        for column in range(len(outline)):
            top = max(top, outline[column, 1])
        while fitting < len(outline):
            if y + top > len(room):
                return False
            column = blocked + fitting - len(outline) * (blocked + fitting >= len(outline))
            fitting += 1
            if room[y + outline[column, 0], x + column] < outline[column, 1] - outline[column, 0]:
                blocked, fitting = column, 0  # the likeliest to be blocked at the next place too
                x, y = (x + 1, y) if x + len(outline) < room.shape[1] else (0, y + 1)
        places[chart, 0], places[chart, 1], first_rows[classes[chart]] = x, y, y
        for column in range(len(outline)):
            low, at = y + outline[column, 0], y + outline[column, 1] - 1
            while at >= 0 and room[at, x + column]:
                room[at, x + column], at = max(low - at, 0), at - 1
    return True


@kernel
def _rasterise(texels: np.ndarray, first_row: int, owners: np.ndarray) -> None:
    height, width = owners.shape
    distances = np.full(owners.shape, GUTTER**2, np.float32)
    for row in range(len(texels)):
        (left, right), (low, high) = _span(texels, row, 0), _span(texels, row, 1)
        a, b = (texels[row, 0, 0], texels[row, 0, 1], 0.0), (texels[row, 1, 0], texels[row, 1, 1], 0.0)
        c = texels[row, 2, 0], texels[row, 2, 1], 0.0
        for y in range(
            max(i64(low - GUTTER) - first_row, 0), min(i64(high + GUTTER) + 1 - first_row, height)
        ):
            for x in range(max(i64(left - GUTTER), 0), min(i64(right + GUTTER) + 1, width)):
                if distances[y, x] > 0 and _inside(texels, row, x + 0.5, y + first_row + 0.5) > -GUTTER:
                    distance = on_triangle((x + 0.5, y + first_row + 0.5, 0.0), a, b, c)[0]
                    if distance < distances[y, x]:
                        distances[y, x], owners[y, x] = distance, row
