"""Water that need not be level, such as a river's, on the corners of a column's cells."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..basics.arrays import filled, grid_points
from ..basics.jit import helper, kernel, quick_kernel
from ..basics.noise import noise2
from ..basics.scalars import f32, i64, smoothstep
from ..basics.vectors import part_of_row, set_row, unit
from ..field.field import Field
from ..layers.curve_shapes import Earthwork
from ..layers.shape import Shape
from ..mesh.grid import CHUNK
from ..mesh.mesh import Light, Mesh
from .cells import at_any_corner, triangulate

MARGIN = 4  # corners round a column's own that its current and its foam depend on
OUT_OF_REACH = -1e6  # m: a river layer gives a depth of this or less where its water has no level
UNDER_BANK = -0.5  # m: the depth of a dry corner that borrows a level
POOL_FALL = 1.7  # m: about how far rapids fall from one pool to the next
RAPIDS = 0.05, 0.35  # the slopes between which water turns white
_LEVEL, _DEPTH, _NORMAL, _MARKS, _SKY = 0, 1, 2, 5, 8  # where each begins in the row of a corner
_OPEN_SKY = np.ones((CHUNK + 1 + 2 * MARGIN,) * 2)


class SlopingWater(NamedTuple):
    """One body of water. Its arrays are indexed [y, x], and its level is NaN where it has none."""

    level: np.ndarray  # m
    depth: np.ndarray  # m, and negative under the banks
    sky: np.ndarray = _OPEN_SKY  # its sky light


def river_layers(shapes: Iterable[Shape]) -> list[Earthwork]:
    """Return the rivers among some shapes."""
    return [shape for shape in shapes if isinstance(shape, Earthwork) and shape.is_river]


def waters_over(
    field: Field, xs: np.ndarray, ys: np.ndarray, far_voxel: float, grain: float
) -> list[SlopingWater]:
    """Return each river layer and the generated water that come near a grid.

    A river layer counts as at least `grain` wide on each side. Generated rivers that are too narrow for the
    grid are left out, as is the relief that a `far_voxel` cannot show.
    """
    step = xs[1] - xs[0]
    x, y = grid_points(xs, ys)
    waters = []
    for river in river_layers(near.shape for near in field.stack.over(xs, ys, 2 * step)):
        level, depth = river.water(np.column_stack([x, y]), grain)
        waters.append((np.where(depth > OUT_OF_REACH, level, np.nan), depth))
    if generated := field.land.seen_from_afar(far_voxel).water(x, y, step):
        waters.append(generated)
    return [
        SlopingWater(*(values.astype(np.float64).reshape(len(ys), len(xs)) for values in each))
        for each in waters
    ]


@helper
def _borrow_levels(level: np.ndarray, depth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return levels and depths in which corners without water have the level of a wet neighbour.

    The water then reaches its banks on any grid.
    """
    levels, depths = level.copy(), depth.copy()
    for y in range(1, len(level) - 1):
        for x in range(1, len(level) - 1):
            if np.isnan(level[y, x]):
                depths[y, x] = UNDER_BANK
                for j in range(y - 1, y + 2):
                    for i in range(x - 1, x + 2):
                        if depth[j, i] > 0 and not np.isnan(level[j, i]) and not level[j, i] > levels[y, x]:
                            levels[y, x] = level[j, i]
    return levels, depths


@helper
def _fall(before: float, here: float, after: float) -> float:
    """Return how far the water falls in one step along an axis. A neighbour may lack a level."""
    if np.isnan(before):
        return 0.0 if np.isnan(after) else here - after
    return before - here if np.isnan(after) else (before - after) / 2


@helper
def _pool_share(level: float, voxel: float) -> float:
    """Return how much of their white rapids lose at this level, where a pool lies between two steps."""
    steps, _, _ = noise2(np.uint32(1), level / POOL_FALL, 0.4)
    return 0.85 * smoothstep(-0.15, 0.25, steps) / max(voxel / 2, 1.0)  # a coarse grid cannot show them


@kernel
def _keep_deepest(
    level: np.ndarray, depth: np.ndarray, sky: np.ndarray, voxel: float, rows: np.ndarray
) -> None:
    """Describe one water in the row of each of a column's corners at which it is the deepest so far."""
    levels, depths = _borrow_levels(level, depth)
    for n, row in enumerate(rows):
        y, x = n // (CHUNK + 1) + MARGIN, n % (CHUNK + 1) + MARGIN
        here = levels[y, x]
        if np.isnan(here) or f32(depths[y, x]) <= row[_DEPTH]:
            continue
        row[_LEVEL], row[_DEPTH], row[_SKY] = here, depths[y, x], sky[y, x]
        fall_x = _fall(levels[y, x - 1], here, levels[y, x + 1]) / voxel
        fall_y = _fall(levels[y - 1, x], here, levels[y + 1, x]) / voxel
        slope = np.sqrt(fall_x * fall_x + fall_y * fall_y)
        up = 1 / np.sqrt(1 + slope * slope)
        set_row(rows, n, _NORMAL, (fall_x * up, fall_y * up, up))
        speed = min(0.3 + 1.3 * np.sqrt(slope), 1.0) / (slope + 2e-4)
        # Water also boils at the foot of a fall.
        drop = 0.0
        for j in range(1 - MARGIN, MARGIN):
            for i in range(1 - MARGIN, MARGIN):
                if depth[y + j, x + i] > 0 and level[y + j, x + i] > here:
                    drop = max(drop, (level[y + j, x + i] - here) / voxel - 0.25 * np.sqrt(i * i + j * j))
        white = max(smoothstep(RAPIDS[0], RAPIDS[1], f32(slope)), smoothstep(0.0, 0.8, f32(drop)))
        white *= 1 - _pool_share(here, voxel) * smoothstep(1.0, 0.6, f32(max(slope, drop)))
        set_row(rows, n, _MARKS, (fall_x * speed, fall_y * speed, white))


@quick_kernel
def _surface(table: np.ndarray, voxel: float, sea_level: float, lift: float) -> tuple:
    """Return the positions, normals and marks of `water_mesh`, its light and its depth, and its triangles."""
    flags = np.empty((3, CHUNK + 1, CHUNK + 1), np.bool_)
    for n, row in enumerate(table):
        y, x = divmod(n, CHUNK + 1)
        flags[0, y, x], flags[1, y, x], flags[2, y, x] = (
            row[_DEPTH] > 0,
            row[_LEVEL] > f32(sea_level),
            np.isnan(row[_LEVEL]),
        )
    is_wet, is_over_sea, lacks_level = [at_any_corner(each) for each in flags]
    for y in range(CHUNK):
        for x in range(CHUNK):
            is_wet[y, x] &= is_over_sea[y, x] and not lacks_level[y, x]
    used, triangles = triangulate(is_wet, i64(1))
    vectors, values = np.empty((3, len(used), 3), f32), np.empty((3, len(used)), f32)
    for n, corner in enumerate(used):
        (y, x), row = divmod(corner, CHUNK + 1), table[corner]
        # Deep water needs no lift, and so meets that of other levels of detail without a step.
        height = row[_LEVEL] + max(lift - max(row[_DEPTH], 0.0), 0.0)
        set_row(vectors[0], n, 0, (x * voxel, y * voxel, height))
        set_row(vectors[1], n, 0, part_of_row(table, corner, _NORMAL))
        set_row(vectors[2], n, 0, part_of_row(table, corner, _MARKS))
        values[0, n], values[1, n], values[2, n] = row[_SKY], 1, row[_DEPTH]
    return vectors, values, triangles


def water_mesh(
    waters: list[SlopingWater],
    origin: tuple[float, float, float],
    voxel: float,
    sea_level: float,
    lift: float,
) -> Mesh | None:
    """Return one surface for the deepest water at each corner, or None if none shows above the sea.

    The waters have a `MARGIN`. In the shallows, the surface lies up to `lift` metres over their level.
    """
    table = filled((CHUNK + 1) ** 2, _SKY + 1, np.nan)
    for water in waters:
        _keep_deepest(water.level, water.depth, np.asarray(water.sky, float), float(voxel), table)
    (positions, normals, marks), (sky, opacity, depth), triangles = _surface(
        table, float(voxel), float(sea_level), float(lift)
    )
    if not len(triangles):
        return None
    return Mesh(origin, positions, normals, triangles, Light(sky, opacity), {"depth": depth, "marks": marks})


@quick_kernel
def _ribbon_quads(stretches: np.ndarray, origin: tuple, sea_level: float, lift: float) -> tuple:
    """Return the positions, normals, marks and triangles of `ribbon_mesh`."""
    vertices = np.empty((3, 4 * len(stretches), 3), f32)
    triangles = np.empty((2 * len(stretches), 3), np.int32)
    positions, normals, marks = vertices[0], vertices[1], vertices[2]
    count = 0
    for ends in stretches:
        if ends[0, 2] <= sea_level:
            continue
        run_x, run_y = ends[1, 0] - ends[0, 0], ends[1, 1] - ends[0, 1]
        length = np.sqrt(run_x * run_x + run_y * run_y)
        heading_x, heading_y, slope = run_x / length, run_y / length, (ends[0, 2] - ends[1, 2]) / length
        white = min(max((slope - RAPIDS[0]) / (RAPIDS[1] - RAPIDS[0]), 0.0), 1.0)
        for corner, (end, side) in enumerate(((0, -0.5), (1, -0.5), (1, 0.5), (0, 0.5))):
            row, to_left = 4 * count + corner, side * ends[end, 3]
            x, y = (
                ends[end, 0] - origin[0] - heading_y * to_left,
                ends[end, 1] - origin[1] + heading_x * to_left,
            )
            set_row(positions, row, 0, (x, y, ends[end, 2] - origin[2] + lift))
            set_row(normals, row, 0, unit((heading_x * slope, heading_y * slope, 1.0)))
            set_row(marks, row, 0, (0.5 * heading_x, 0.5 * heading_y, white))
        for half in range(2):
            set_row(triangles, 2 * count + half, 0, (4 * count, 4 * count + half + 1, 4 * count + half + 2))
        count += 1
    return positions[: 4 * count], normals[: 4 * count], marks[: 4 * count], triangles[: 2 * count]


def ribbon_mesh(
    stretches: np.ndarray, origin: tuple[float, float, float], sea_level: float, lift: float
) -> Mesh | None:
    """Return a quad for each of some (n, 2, 4) stretches of stream that lies over the sea, or else None.

    Each of a stretch's ends is its x, y, level and width. The quads lie `lift` metres over that level.
    """
    positions, normals, marks, triangles = _ribbon_quads(stretches, origin, float(sea_level), float(lift))
    if not len(triangles):
        return None
    sky, opacity, depth = filled(3, len(positions), 1.0)
    return Mesh(origin, positions, normals, triangles, Light(sky, opacity), {"depth": depth, "marks": marks})
