"""A plateau of level beds, cut into canyons, mesas and buttes, and the fins that arches go through.

A canyon's profile is a function of `way`: how far up its wall a point is, from 0 at the edge of the floor
to 1 on the plateau.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...basics.arrays import Rectangle, grid_points
from ...basics.jit import kernel, quick_kernel
from ...basics.scalars import f32
from ..noises import Cells, Points, find_cells
from ..relief import Relief, length, mid_ramp, ramp, soft_max
from .gullies import GullyShape, make_gullies
from .settings import Landform

COURSE_NOISE = 70  # the river follows its zero line
BAY_NOISE = 74
COARSE_JOINT_NOISE = 80
FINE_JOINT_NOISE = 82
RIVER_EDGE_NOISE = 84
FIN_CELL_NOISE = 86
FIN_BEND_NOISE = 87
FIN_LUMP_NOISE = 89

# From the floor up. For each cliff: the `way` of its middle, its share of the depth, and its width in `way`.
CLIFFS = ((0.2, 0.07, 0.04), (0.45, 0.3, 0.06), (0.56, 0.06, 0.035), (0.86, 0.2, 0.05))
# The slopes of fallen rock under the high cliffs: where each starts and ends, and its share of the depth.
TALUS = ((0.02, 0.46, 0.24), (0.6, 0.87, 0.13))
# These three are in values of the course's noise.
FLOOR_HALF_WIDTH = 0.1
WALL_WIDTH = 0.36
ORIGIN_OFFSET = 0.06  # from the river to the origin, which so lies on its bank
RIVER_DEPTH = 4.0  # m under the floor
FIN_REACH = 3.5  # a fin's heights from its middle, within which it and its mound lie
ARCH_SPACING = 7.5  # arch heights
FIN_CHANCE = 0.5  # for each cell


def _way_up_wall(settings: Landform, points: Points) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray]]:
    """Return each point's `way`, and a smoothed slope of it along x and y to guide the gullies."""
    noise = points.sloped_noise(COURSE_NOISE, settings.canyon_spacing, octaves=3, gain=0.42)
    value = noise.value + ORIGIN_OFFSET
    side = value / length(value, 0.03) * (1 / WALL_WIDTH)  # has the value's sign, with a soft step
    way = (abs(value) - FLOOR_HALF_WIDTH) * (1 / WALL_WIDTH)
    return way, (noise.slope_x * side, noise.slope_y * side)


def add(settings: Landform, points: Points, relief: Relief) -> np.ndarray:
    """Add the plateau and its canyons. Return the share of the hills' height to keep at each point."""
    depth = settings.canyon_depth
    size = settings.canyon_spacing
    way, slope = _way_up_wall(settings, points)
    river_edge = points.noise(RIVER_EDGE_NOISE, 0.03 * size, octaves=2)
    from_river = way + FLOOR_HALF_WIDTH / WALL_WIDTH + 0.02 * river_edge

    # Gullies in `way` push the walls in and out, which makes bays and buttes.
    shape = GullyShape(size=0.17 * size, depth=0.16, gain=0.46, octaves=4, slope=1.6 / size, rounding=0.5)
    bays = make_gullies(points, BAY_NOISE, shape, slope, crest=(way * 2 - 1).clip(-1, 1))
    way += bays.rise * ramp(-0.22, 0.25, way)

    # Joints in the rock make each cliff's edge ragged. The cliffs take the two patterns in turn.
    joints = (
        points.noise(COARSE_JOINT_NOISE, 0.03 * size, octaves=2, gain=0.35),
        points.noise(FINE_JOINT_NOISE, 0.022 * size, octaves=2, gain=0.5),
    )
    height_share = 0.03 * ramp(0.9, 2.0, way)
    for number, (middle, rise, run) in enumerate(CLIFFS):
        ragged = way + (abs(joints[number % 2]) - 0.25) * 0.07
        height_share += rise * ramp(middle - run / 2, middle + run / 2, ragged)
        relief.cliff[:] += 3.5 * rise * mid_ramp(ramp(middle - run * 0.7, middle + run * 0.7, ragged))
        relief.unseen_bend[:] += 8 * depth / size * ramp(0.1, 0.04, abs(ragged - middle))
    for start, end, rise in TALUS:
        up = ((way - start) * (1 / (end - start))).clip(0, 1)
        height_share += rise * up * up
        relief.sediment[:] += ramp(0.15, 0.5, up) * ramp(1.0, 0.92, up)

    relief.height[:] += depth * height_share - RIVER_DEPTH * ramp(0.11, 0.0, from_river)
    relief.bulk[:] += depth * 0.9 * ramp(0.2, 1.7, way)
    relief.cliff[:] += 0.25 * ramp(0.05, 0.25, way) * ramp(1.1, 0.9, way)
    relief.flank[:] += ramp(0.0, 0.3, way)
    relief.flow[:] += ramp(0.13, 0.06, from_river) + bays.flow * ramp(-0.2, 0.1, way) * 0.7
    relief.curvature[:] += bays.crest * 0.5 * ramp(-0.2, 0.2, way)
    relief.unseen_bend[:] += 3 * depth / size * ramp(-0.1, 0.15, way) * ramp(1.2, 1.0, way) + 0.02
    return ramp(0.1, 0.5, from_river)


class Fins(NamedTuple):
    """Thin walls of rock, each with a window through it. Every field has one value for each point."""

    wall: np.ndarray  # m: the wall's height
    mound: np.ndarray  # m: the height of the mound that the wall stands on
    nearness: np.ndarray  # from 0 away from all fins to 1 at one
    aside: np.ndarray  # m from the middle of the window, measured level
    window_radius: np.ndarray  # m


def may_have_fin(settings: Landform, points: Points) -> np.ndarray:
    """Return whether a fin may stand at each point. With canyons, that is near the edge of their floors."""
    if not settings.canyon_depth:
        return np.ones(len(points.x), bool)
    way, _ = _way_up_wall(settings, points)
    return abs(way + 0.05) < 0.14


@kernel
def _find_sites(points: Points, arch_height: float) -> tuple:
    """Return a table of plain `Fins` and their heights, and the sites at which a fin may stand.

    Those are the x and y of their middles, and each point's own site, or -1 if it is near none.
    """
    cells, centres = find_cells(points.seed, FIN_CELL_NOISE, ARCH_SPACING * arch_height, points.x, points.y)
    us, vs, scales, chances = cells[0], cells[1], cells[4], cells[5]
    table, sites = np.zeros((6, len(us)), f32), np.full(len(us), -1, np.int32)
    site_x, site_y = np.empty(len(us)), np.empty(len(us))
    count = 0
    for i in range(len(us)):
        height = f32(arch_height) * (f32(0.7) + f32(0.3) * scales[i])
        table[3, i], table[4, i], table[5, i] = f32(1.5) * height, f32(0.52) * height, height
        if chances[i] < FIN_CHANCE and np.sqrt(us[i] * us[i] + vs[i] * vs[i]) < f32(FIN_REACH) * height:
            site_x[count], site_y[count] = centres[0, i], centres[1, i]
            # Points come row by row, so a site that is listed already is mostly one of the last.
            sites[i] = count
            for site in range(max(count - 8, 0), count):
                if site_x[site] == site_x[count] and site_y[site] == site_y[count]:
                    sites[i] = site
            count += sites[i] == count
    return table, site_x[:count], site_y[:count], sites


@quick_kernel
def sites_near(seed: int, arch_height: float, rectangle: Rectangle) -> np.ndarray:
    """Return the (n, 2) middles of at least those sites of fins that reach into a rectangle."""
    west, south, east, north = rectangle
    size, reach = ARCH_SPACING * arch_height, FIN_REACH * arch_height
    step = size / 2  # so that every cell gets a point
    x, y = grid_points(np.arange(west - size, east + size, step), np.arange(south - size, north + size, step))
    cells, centres = find_cells(seed, FIN_CELL_NOISE, size, x, y)
    sites, count = np.empty((len(x), 2)), 0
    for i in range(len(x)):
        site_x, site_y = sites[count, 0], sites[count, 1] = centres[0, i], centres[1, i]
        is_near = west - reach < site_x < east + reach and south - reach < site_y < north + reach
        count += is_near and cells[5, i] < FIN_CHANCE
    return sites[:count]


def make_fins(settings: Landform, points: Points, may_stand: Callable[[Points], np.ndarray]) -> Fins:
    """Return the fins at some points. `may_stand` says where one may, and `caves` cuts their windows."""
    (*fields, height), site_x, site_y, sites = _find_sites(points, float(settings.arch_height))
    fins = Fins(*fields)
    if len(site_x) and (has_fin := may_stand(Points(points.seed, site_x, site_y))).any():
        rows = np.flatnonzero((sites >= 0) & has_fin[sites])
        near = points.take(rows)
        cells = near.cells(FIN_CELL_NOISE, ARCH_SPACING * settings.arch_height)
        for values, shape in zip(fins, _shape_fins(settings, near, cells, height[rows]), strict=False):
            values[rows] = shape
    return fins


def _shape_fins(settings: Landform, points: Points, cells: Cells, height: np.ndarray) -> tuple:
    """Return the first four fields of `Fins`, at points whose cells all have a fin of that height."""
    turn_u, turn_v, _, _, lean, _ = cells.random

    # The fin's own coordinates, in its heights.
    direction_u, direction_v = turn_u - 0.5, turn_v + 0.01
    per_length = 1 / length(direction_u, direction_v)
    along = (cells.u * direction_u + cells.v * direction_v) * per_length / height
    across = (cells.v * direction_u - cells.u * direction_v) * per_length / height
    across = across + 0.12 * points.noise(FIN_BEND_NOISE, 1.5 * settings.arch_height, octaves=2)

    lumps = points.noise(FIN_LUMP_NOISE, 0.8 * settings.arch_height, octaves=2)
    from_middle = abs(along - (lean - 0.5)) + 0.25 * lumps
    cross_section = ramp(0.36, 0.1, abs(across) - 0.04 * from_middle)
    skyline = 0.55 * ramp(1.35, 1.0, from_middle) + 0.4 * ramp(1.9, 1.6, from_middle)  # two steps at each end
    wall = cross_section * skyline
    wall *= height * (1.05 + 0.14 * lumps - 0.07 * along * along)
    mound = ramp(2.6, 0.3, length(along * 0.8, across * 1.4))

    # The window is a short tunnel across the fin.
    past_tunnel_end = soft_max(abs(across) - 0.6, 0.0, 0.2)
    aside = np.minimum(length(along * 0.8, past_tunnel_end), 1.5) * height
    return wall, 0.16 * height * mound, mound, aside


@quick_kernel
def add_fins(fins: Fins, relief: Relief) -> None:
    """Add the fins and their mounds to a relief, without the windows."""
    for i, nearness in enumerate(fins.nearness):
        if nearness or fins.wall[i]:
            relief.height[i] += fins.wall[i] + fins.mound[i]
            relief.cliff[i] += f32(0.15) * nearness
            relief.sediment[i] += nearness
            relief.unseen_bend[i] += nearness
