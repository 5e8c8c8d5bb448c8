"""UVs for any ground, caves and overhangs too.

A chart grows from one triangle, its seed, over those that face the same direction, and is projected flat
along that direction. It takes no triangle that would cover a texel twice. The charts are then packed into the
picture, the largest first.
"""

import math
from typing import NamedTuple

import numpy as np

from ..basics.jit import inline, kernel
from ..basics.scalars import i64
from ..basics.vectors import dot, nearest_on_triangle, row_of
from ..mesh.topology import twins_of
from .shell import unit

GUTTER = 2.5  # texels round a chart that continue it
CELL = 4  # texels: the grid that charts are packed on
MIN_SMOOTH_FACING = 0.7  # the cosine between a chart's direction and a triangle's smooth normal
MIN_FACE_FACING = 0.35  # and between that direction and the triangle's true normal
OPEN_GROUND = 0.8  # ground whose normals have a larger z is projected from straight above
OPEN_GROUND_PRIORITY = 1 + 1e6  # multiplies its triangles' areas, so that they are the first seeds
MAX_CHART_SIZE = 4096  # texels that a chart may grow across
MIN_INSET = 1e-6  # texels: how far inside a triangle a texel's middle must be to count as covered
SPARE_WIDTH = 1.15  # the picture's width, over that of a square which the charts would just fill
CLASSES_PER_DOUBLING = 3  # of a chart's width or height, when charts are sorted into classes of size
# A chart's outline has a row for each column of its cells: the lowest cell, and the one past the highest.
BOTTOM, TOP = 0, 1


class Atlas(NamedTuple):
    """Where a mesh's triangles lie in its textures."""

    texels: np.ndarray  # (m, 3, 2): where each corner is in the picture
    ups: np.ndarray  # (m, 3): the direction in which the picture's y rises
    size: tuple[int, int]  # width and height
    rows: np.ndarray  # (m, 2) int32: the first and the last row that each triangle's gutter may reach

    @property
    def uvs(self) -> np.ndarray:
        """(m, 3, 2): the corners' places, from 0 to 1."""
        return self.texels / self.size

    def owners(self, rows: range) -> np.ndarray:
        """Return the triangle nearest to each texel in those rows of the picture, or -1 past the gutters."""
        width, _ = self.size
        owners = np.full((len(rows), width), -1, np.int32)
        _rasterise(self.texels, self.rows, rows.start, owners)
        return owners


class _Ground(NamedTuple):
    """What growing charts needs to know of each triangle."""

    corners: np.ndarray  # (m, 3, 3)
    smooth_normals: np.ndarray  # (m, 3)
    face_normals: np.ndarray  # (m, 3)
    axes: np.ndarray  # (m, 3, 3): the x, y and direction of the chart that it would start
    neighbours: np.ndarray  # (3m,): the triangle across each edge, or -1


def make_atlas(points: np.ndarray, triangles: np.ndarray, normals: np.ndarray) -> Atlas:
    """Return a mesh's atlas. `points` are in texels, and `normals` are the triangles' (m, 3) smooth ones."""
    corners = points[triangles]
    crosses = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    sizes = np.linalg.norm(crosses, axis=1)
    face_normals = unit(crosses)
    face_normals[sizes == 0] = normals[sizes == 0]
    # A triangle must fit the chart that it starts, so a smooth normal that strays too far is replaced.
    cosines = (normals * face_normals).sum(axis=1, keepdims=True)
    normals = np.where(cosines > MIN_SMOOTH_FACING, normals, face_normals)

    # Each triangle's axes, should it start a chart. Open ground shares those from above.
    is_open = np.minimum(normals, face_normals)[:, 2:] > OPEN_GROUND
    directions = np.where(is_open, (0.0, 0.0, 1.0), normals)
    is_clear_of_x = abs(directions[:, :1]) < 0.75  # a cross product needs an axis that is not parallel
    ups = unit(np.cross(directions, np.where(is_clear_of_x, (1.0, 0.0, 0.0), (0.0, 1.0, 0.0))))
    axes = np.stack([np.cross(ups, directions), ups, directions], axis=1)
    ground = _Ground(corners, normals, face_normals, axes, twins_of(triangles) // 3)

    priorities = np.where(directions[:, 2] == 1, OPEN_GROUND_PRIORITY, 1.0)
    order = np.argsort(-sizes * priorities, kind="stable")
    diagonal = np.linalg.norm(np.ptp(points, axis=0))
    window = min(2 * math.ceil(diagonal) + 2, MAX_CHART_SIZE)
    seeds = np.full(len(triangles), -1, np.int64)
    texels = np.empty((len(triangles), 3, 2))
    _grow_charts(ground, order, np.zeros((window, window), np.int32), seeds, texels)
    _, charts = np.unique(seeds, return_inverse=True)
    size = _pack_charts(texels, charts)
    lows, highs = _rectangles(texels)
    return Atlas(texels, ups[seeds], size, np.column_stack([lows[:, 1], highs[:, 1]]).astype(np.int32))


def _rectangles(texels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the (m, 2) low and high corners of the rectangles round the triangles and their gutters."""
    a, b, c = texels.transpose(1, 0, 2)  # a reduction along so short an axis is far slower
    return np.minimum(np.minimum(a, b), c) - GUTTER, np.maximum(np.maximum(a, b), c) + GUTTER


@inline
def _span(texels: np.ndarray, triangle: int, axis: int) -> tuple[float, float]:
    """Return a triangle's lowest and highest coordinates along one of the picture's axes."""
    a, b, c = texels[triangle, 0, axis], texels[triangle, 1, axis], texels[triangle, 2, axis]
    return min(a, b, c), max(a, b, c)


@inline
def _inset(texels: np.ndarray, triangle: int, x: float, y: float) -> float:
    """Return how far a point is within the nearest of a triangle's three lines, or a little less."""
    least = np.inf
    for corner in range(3):
        following = (corner + 1) % 3
        ax, ay = texels[triangle, corner, 0], texels[triangle, corner, 1]
        dx, dy = texels[triangle, following, 0] - ax, texels[triangle, following, 1] - ay
        least = min(least, (dx * (y - ay) - dy * (x - ax)) / (abs(dx) + abs(dy) + 1e-30))
    return least


@kernel
def _grow_charts(
    ground: _Ground, order: np.ndarray, covered: np.ndarray, seeds: np.ndarray, texels: np.ndarray
) -> None:
    """Fill `seeds` with the seed of each triangle's chart, and `texels` with its corners' places in that.

    Triangles are tried as seeds in `order`. `covered` is a square window of zeros, with the seed in its
    middle. A chart marks its texels there with a number of its own, so the window needs no clearing.
    """
    queue = np.empty(3 * len(order) + 1, np.int64)
    window = len(covered)
    for seed in order:
        if seeds[seed] >= 0:
            continue
        axes = ground.axes[seed]
        direction = row_of(axes, 2)
        seed_corner = row_of(ground.corners[seed], 0)
        mark = seed + 1
        queue[0] = seed
        queued = 1
        done = 0
        while done < queued:
            triangle = queue[done]
            done += 1
            if seeds[triangle] >= 0:
                continue
            is_facing = dot(row_of(ground.smooth_normals, triangle), direction) > MIN_SMOOTH_FACING
            if not is_facing or dot(row_of(ground.face_normals, triangle), direction) < MIN_FACE_FACING:
                continue
            for corner in range(3):
                point = row_of(ground.corners[triangle], corner)
                for axis in range(2):
                    origin = np.floor(dot(seed_corner, row_of(axes, axis))) - window // 2
                    origin += 0.0013 + 0.0016 * axis  # so that no texel's middle lies just on an edge
                    texels[triangle, corner, axis] = dot(point, row_of(axes, axis)) - origin
            left, right = _span(texels, triangle, 0)
            low, high = _span(texels, triangle, 1)
            fits = triangle == seed or (min(left, low) >= 0 and max(right, high) < window)
            # The first pass looks for a texel that the chart already covers. The second marks the triangle's.
            for is_marking in range(2):
                if not fits:
                    break
                for y in range(max(i64(low), 0), min(i64(high) + 1, window)):
                    for x in range(max(i64(left), 0), min(i64(right) + 1, window)):
                        if is_marking == 0 and covered[y, x] != mark:
                            continue
                        if _inset(texels, triangle, x + 0.5, y + 0.5) > MIN_INSET:
                            covered[y, x] = mark
                            fits = is_marking == 1
            if fits:
                seeds[triangle] = seed
                for edge in range(3 * triangle, 3 * triangle + 3):
                    queue[queued] = ground.neighbours[edge]
                    queued += queue[queued] >= 0  # where there is no neighbour, the next overwrites it


def _pack_charts(texels: np.ndarray, charts: np.ndarray) -> tuple[int, int]:
    """Move the charts apart by whole texels, and return the picture's size. `charts` has each triangle's."""
    lows, highs = _rectangles(texels)
    by_chart = np.argsort(charts, kind="stable")
    firsts = np.flatnonzero(np.diff(charts[by_chart], prepend=-1))
    origins = np.floor(np.minimum.reduceat(lows[by_chart], firsts))
    # Each triangle's left, bottom, right and top cell, counted from its chart's origin.
    cells = np.hstack([(ends - origins[charts]) // CELL for ends in (lows, highs)]).astype(np.int64)
    sizes = np.maximum.reduceat(cells[by_chart, 2:], firsts) + 1
    starts = np.append(0, sizes[:, 0].cumsum())  # of the charts' outlines, which lie end to end
    empty_column = np.array([2**30, 0], np.int64)  # any cell lowers its bottom and raises its top
    outlines = np.tile(empty_column, (starts[-1], 1))
    _trace_outlines(cells, starts[charts], outlines)
    places = _find_places(outlines, starts, sizes)
    texels += (places * CELL - origins)[charts, None]
    width, height = (places + sizes).max(axis=0).tolist()
    return width * CELL, height * CELL


@kernel
def _trace_outlines(cells: np.ndarray, starts: np.ndarray, outlines: np.ndarray) -> None:
    """Widen the outlines to hold each triangle's cells. `starts` has the first row of each one's outline."""
    for triangle in range(len(cells)):
        left, right = cells[triangle, 0], cells[triangle, 2]
        bottom, top = cells[triangle, 1], cells[triangle, 3]
        for column in range(starts[triangle] + left, starts[triangle] + right + 1):
            outlines[column, BOTTOM] = min(outlines[column, BOTTOM], bottom)
            outlines[column, TOP] = max(outlines[column, TOP], top + 1)


def _find_places(outlines: np.ndarray, starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the cell for each chart's origin, in a picture that is about square. `sizes` are in cells."""
    widest, tallest = sizes.max(axis=0)
    area = np.diff(outlines).clip(0).sum()
    width = max(int(widest), math.ceil(SPARE_WIDTH * math.sqrt(area)))
    # Charts of about one size go on from where the last of them found room.
    rough_sizes = np.round(np.log2(sizes) * CLASSES_PER_DOUBLING).astype(int)
    _, classes = np.unique(rough_sizes @ (1, 256), return_inverse=True)  # width and height as one number
    order = np.argsort(-sizes.sum(axis=1), kind="stable")
    places = np.empty_like(sizes)
    height = 2 * width
    while True:
        room = np.empty((height + tallest, width), np.int32)
        if _place_charts(outlines, starts, order, classes, room, places):
            return places
        height *= 2


@kernel
def _place_charts(
    outlines: np.ndarray,
    starts: np.ndarray,
    order: np.ndarray,
    classes: np.ndarray,
    room: np.ndarray,
    places: np.ndarray,
) -> bool:
    """Fill `places` with the lowest gap that takes each chart. Return False if `room` is not high enough.

    `room` is the picture's cells, indexed [y, x]. Each comes to count the free cells from itself upwards.
    """
    first_rows = np.zeros(len(order), np.int64)  # where the search starts, for each class of size
    for y in range(len(room)):
        room[y] = len(room) - y
    for chart in order:
        outline = outlines[starts[chart] : starts[chart + 1]]
        width = len(outline)
        height = 0
        for column in range(width):
            height = max(height, outline[column, TOP])
        x, y = 0, first_rows[classes[chart]]
        blocked = 0  # the column that last met another chart, and so is the likeliest to do so again
        fitting = 0  # how many columns are known to fit at this place
        while fitting < width:
            if y + height > len(room):
                return False
            column = blocked + fitting - width * (blocked + fitting >= width)  # modulo the width
            fitting += 1
            if room[y + outline[column, BOTTOM], x + column] < outline[column, TOP] - outline[column, BOTTOM]:
                blocked = column
                fitting = 0
                if x + width < room.shape[1]:
                    x += 1
                else:
                    x, y = 0, y + 1
        places[chart, 0], places[chart, 1] = x, y
        first_rows[classes[chart]] = y
        # The chart's cells have no room left, and the free ones under it have room only up to its bottom.
        for column in range(width):
            bottom = y + outline[column, BOTTOM]
            row = y + outline[column, TOP] - 1
            while row >= 0 and room[row, x + column]:
                room[row, x + column] = max(bottom - row, 0)
                row -= 1
    return True


@inline
def _texels_round(
    texels: np.ndarray, triangle: int, margin: float, first_row: int, shape: tuple
) -> tuple[range, range]:
    """Return the rows and the columns of a band that lie within a margin of a triangle's rectangle."""
    low, high = _span(texels, triangle, 1)
    left, right = _span(texels, triangle, 0)
    rows = range(max(i64(low - margin) - first_row, 0), min(i64(high + margin) + 1 - first_row, shape[0]))
    return rows, range(max(i64(left - margin), 0), min(i64(right + margin) + 1, shape[1]))


@kernel
def _rasterise(texels: np.ndarray, spans: np.ndarray, first_row: int, owners: np.ndarray) -> None:
    """Fill a band of the picture with the triangle nearest to each texel, where one is within the gutter."""
    near = np.empty(len(texels), np.int32)
    count = 0
    for triangle in range(len(texels)):
        near[count] = triangle
        count += (spans[triangle, 1] >= first_row) & (spans[triangle, 0] < first_row + len(owners))

    # Most texels lie in a triangle. Only the others then need their distances.
    distances = np.full(owners.shape, GUTTER**2, np.float32)  # squared
    for triangle in near[:count]:
        rows, columns = _texels_round(texels, triangle, 0.0, first_row, owners.shape)
        ax, ay = texels[triangle, 0, 0] - 0.5, texels[triangle, 0, 1] - 0.5 - first_row
        bx, by = texels[triangle, 1, 0] - 0.5, texels[triangle, 1, 1] - 0.5 - first_row
        cx, cy = texels[triangle, 2, 0] - 0.5, texels[triangle, 2, 1] - 0.5 - first_row
        for y in rows:
            for x in columns:
                is_inside = (ax - x) * (by - y) > (ay - y) * (bx - x)
                is_inside &= (bx - x) * (cy - y) > (by - y) * (cx - x)
                is_inside &= (cx - x) * (ay - y) > (cy - y) * (ax - x)
                here = np.uint64(y), np.uint64(x)
                if is_inside and owners[here] < 0:
                    distances[here] = 0
                    owners[here] = triangle
    for triangle in near[:count]:
        rows, columns = _texels_round(texels, triangle, GUTTER, first_row, owners.shape)
        a = texels[triangle, 0, 0], texels[triangle, 0, 1], 0.0
        b = texels[triangle, 1, 0], texels[triangle, 1, 1], 0.0
        c = texels[triangle, 2, 0], texels[triangle, 2, 1], 0.0
        for y in rows:
            middle_y = y + first_row + 0.5
            for x in columns:
                here = np.uint64(y), np.uint64(x)
                least = distances[here]
                if least > 0 and max(-_inset(texels, triangle, x + 0.5, middle_y), 0.0) ** 2 < least:
                    distance, _, _ = nearest_on_triangle((x + 0.5, middle_y, 0.0), a, b, c)
                    if distance < least:
                        distances[here] = distance
                        owners[here] = triangle
