"""The far view: one mesh of rings round a centre, from the 2D height alone."""

from collections.abc import Collection
from functools import cache

import numpy as np

from ..field.field import Field
from ..jit import kernel
from .mesh import Light, Mesh

POINTS = 256  # on each ring
FAR_RINGS, FAR_START = 128, 150.0  # each a constant factor beyond the last, from this many metres
FILL_RINGS = 38  # evenly spaced from the centre; they stand in for chunks that have yet to arrive
SINK = 1.0  # m, so that chunks win where both are drawn
TUCK = 4.0  # m more, at least, where a plain mesh ends under the chunks
GRID = 64.0  # m. The centre snaps to it, so the mesh never swims.


def snapped_centre(x: float, y: float) -> tuple[float, float]:
    return round(x / GRID) * GRID, round(y / GRID) * GRID


@cache
def _layout(radius: float) -> np.ndarray:
    """(rings, points, 2), outermost first: the order in which to draw them without a depth test."""
    fill = np.linspace(0, FAR_START, FILL_RINGS, endpoint=False)
    radii = np.concatenate([fill, np.geomspace(FAR_START, radius, FAR_RINGS)])[::-1]
    angles = np.arange(POINTS) * (2 * np.pi / POINTS)
    return radii[:, None, None] * np.column_stack([np.cos(angles), np.sin(angles)])


def far_rings(field: Field, centre: tuple[float, float], radius: float) -> Mesh:
    layout = _layout(radius)
    positions = np.empty((*layout.shape[:2], 3), np.float32)
    positions[..., :2] = layout
    positions[..., 2] = field.base_height(layout.reshape(-1, 2) + centre).reshape(layout.shape[:2]) - SINK
    count = positions.size // 3
    light, depth = Light.of_open_air(count), np.zeros(count, np.float32)
    return Mesh(
        (*centre, 0.0), positions.reshape(-1, 3), _normals(positions), _triangles(positions), light, depth
    )


def without_covered(rings: Mesh, covered: Collection[tuple[int, int]], width: float) -> Mesh:
    """The rings less their faces over `covered` columns of `width` m.

    Faces that cross the border stay, with their inner ends lowered under the chunks,
    so that no line of sight passes between the two.
    """
    if not covered:
        return rings
    places = np.array(list(covered))
    low = places.min(axis=0) - 1
    mask = np.zeros(places.max(axis=0) - low + 2, bool)
    mask[tuple((places - low).T)] = True

    def over_chunks(xy: np.ndarray) -> np.ndarray:
        cells = np.floor((xy + np.array(rings.origin[:2])) / width).astype(int) - low
        return mask[tuple(cells.clip(0, np.array(mask.shape) - 1).T)]

    # A vertex counts only if it is well inside: chunks end up to a voxel short of their column's edge,
    # and a face must not be dropped where it bridges a notch in the covered ground.
    xy = rings.positions[:, :2]
    slack = np.maximum(np.hypot(*xy.T) * 0.02, width / 16)[:, None]
    probes = np.array([over_chunks(xy + 3 * slack * (sx, sy)) for sx in (-1, 1) for sy in (-1, 1)])
    inside, beside = probes.min(axis=0), probes.max(axis=0)
    used, triangles = np.unique(rings.triangles[~inside[rings.triangles].all(axis=1)], return_inverse=True)
    positions = rings.positions[used]
    positions[beside[used], 2] += 0.9 * SINK  # or the chunks' edge would cast a line of shadow
    positions[inside[used], 2] -= TUCK + 2 * slack[used][inside[used], 0]
    triangles = triangles.reshape(-1, 3).astype(np.int32)
    return Mesh(
        rings.origin,
        positions,
        rings.normals[used],
        triangles,
        Light.of_open_air(len(used)),
        rings.depth[used],
    )


@kernel
def _normals(grid: np.ndarray) -> np.ndarray:
    rings = len(grid)
    normals = np.empty((rings * POINTS, 3), np.float32)
    for ring in range(rings):
        row = min(ring, rings - 2)  # the centre has no extent, so it borrows the next ring's
        for point in range(POINTS):
            outer, inner = grid[max(row - 1, 0), point], grid[row + 1, point]
            ahead, behind = grid[row, (point + 1) % POINTS], grid[row, point - 1]
            ax, ay, az = outer[0] - inner[0], outer[1] - inner[1], outer[2] - inner[2]
            bx, by, bz = ahead[0] - behind[0], ahead[1] - behind[1], ahead[2] - behind[2]
            x, y, z = ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx
            length, at = np.sqrt(x * x + y * y + z * z), ring * POINTS + point
            normals[at, 0], normals[at, 1], normals[at, 2] = x / length, y / length, z / length
    return normals


@kernel
def _triangles(grid: np.ndarray) -> np.ndarray:
    rings, height = len(grid), grid.reshape(-1, 3)[:, 2]
    triangles = np.empty(((2 * rings - 3) * POINTS, 3), np.int32)
    at = 0
    for ring in range(rings - 1):
        for point in range(POINTS):
            a, b = ring * POINTS + point, ring * POINTS + (point + 1) % POINTS
            c, d = b + POINTS, a + POINTS
            if ring == rings - 2:
                c = (rings - 1) * POINTS  # a fan round the centre
            else:
                # Both diagonals are equally long from above, so the heights say which is shorter.
                if abs(height[a] - height[c]) > abs(height[b] - height[d]):
                    a, b, c, d = b, c, d, a
                triangles[at, 0], triangles[at, 1], triangles[at, 2] = a, c, d
                at += 1
            triangles[at, 0], triangles[at, 1], triangles[at, 2] = a, b, c
            at += 1
    return triangles
