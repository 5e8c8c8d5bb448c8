"""The open-air surface: the 2D height, pushed in and out by 3D noise where it is steep."""

from typing import NamedTuple

import numpy as np

from ..jit import helper, inline, kernel
from ..landform import Landform
from ..scalars import ONE, Real, clamp, distance_bound, f32, i64
from .heights import Home, Relief, relief_at, stream
from .noise import ALONG_Z, NOISE3_PEAK, VALUE, Axes, capped, noise3_grid, noise3_points, scaled

CRAG_WIDTH, CRAG_HEIGHT = 26.0, 10.0  # m; flattened, so that crags form ledges
CRAG_STEEPEST = 3.0 / CRAG_HEIGHT  # bounds the crag noise's slope per metre
CRAG_GAIN = 3.5  # the noise seldom passes 0.3
MOUNTAINS_BEND = 560.0  # what the stencil can miss, for mountains as high as they are wide, and 1 m wide
STENCIL = 2.0  # m to the four neighbours that give the height's slope and bend


class Surface(NamedTuple):
    """What is known of each (x, y) before z is."""

    height: np.ndarray
    slope_x: np.ndarray
    slope_y: np.ndarray
    spread: np.ndarray  # how much steeper it may be close by
    crag: np.ndarray  # m by which the 3D noise moves the ground
    curvature: np.ndarray  # bounds how fast the slope changes, per metre
    flank: np.ndarray


@helper
def _from_stencils(
    land: Landform, relief: Relief, centres: np.ndarray, steps: tuple[int, int], stencil: float
) -> Surface:
    """The neighbours of `relief`'s entry at `centres[i]` lie `steps` entries and `stencil` metres away."""
    rows = np.empty((7, len(centres)), f32)
    surface, heights = Surface(rows[0], rows[1], rows[2], rows[3], rows[4], rows[5], rows[6]), relief.height
    hills_bend = f32(0.003 * land.hill_height)
    steepness = land.mountain_height / land.mountain_size
    mountains_bend = f32(MOUNTAINS_BEND * steepness / land.mountain_size)
    for i, at in enumerate(centres):
        here = heights[at]
        west, east = heights[at - steps[0]] - here, heights[at + steps[0]] - here
        south, north = heights[at - steps[1]] - here, heights[at + steps[1]] - here
        bend = np.sqrt((west + east) * (west + east) + (south + north) * (south + north)) * f32(
            1 / stencil**2
        )
        crag = f32(CRAG_GAIN * land.overhang) * relief.cliff[at]
        cliff_x = relief.cliff[at + steps[0]] - relief.cliff[at - steps[0]]
        cliff_y = relief.cliff[at + steps[1]] - relief.cliff[at - steps[1]]
        crag_slope = np.sqrt(cliff_x * cliff_x + cliff_y * cliff_y) * f32(
            CRAG_GAIN * land.overhang / (2 * stencil)
        )
        unseen_bend = hills_bend + mountains_bend * relief.ruggedness[at]
        surface.height[i], surface.crag[i], surface.flank[i] = here, crag, relief.flank[at]
        surface.slope_x[i] = (east - west) * f32(0.5 / stencil)
        surface.slope_y[i] = (north - south) * f32(0.5 / stencil)
        surface.spread[i] = bend * f32(0.7 * stencil) + unseen_bend * f32(0.5) + crag_slope * f32(NOISE3_PEAK)
        surface.curvature[i] = f32(1.5) * bend + unseen_bend + crag * f32(8 / CRAG_HEIGHT**2)
    return surface


@kernel
def survey_points(land: Landform, home: Home, x: np.ndarray, y: np.ndarray) -> Surface:
    probes, centres = np.empty((2, 5 * len(x))), np.empty(len(x), np.int64)
    for i in range(len(x)):
        at = centres[i] = 5 * i + 2
        for step in range(-2, 3):
            probes[0, at + step] = x[i] + (STENCIL * step if abs(step) == 1 else 0.0)
            probes[1, at + step] = y[i] + (STENCIL * step / 2 if abs(step) == 2 else 0.0)
    return _from_stencils(land, relief_at(land, home, probes[0], probes[1]), centres, (1, 2), STENCIL)


@kernel
def survey_grid(
    land: Landform,
    home: Home,
    first: tuple[float, float],
    shape: tuple[int, int],
    per_stencil: int,
    stencil: float,
) -> Surface:
    """The same for a grid (rows, columns) whose stencils fall on its samples, which shares the heights."""
    rows, columns = shape[0] + 2 * per_stencil, shape[1] + 2 * per_stencil
    probes, centres = np.empty((2, rows * columns)), np.empty(shape[0] * shape[1], np.int64)
    for j in range(rows):
        for i in range(columns):
            probes[0, j * columns + i] = first[0] + (i - per_stencil) * (stencil / per_stencil)
            probes[1, j * columns + i] = first[1] + (j - per_stencil) * (stencil / per_stencil)
    for j in range(shape[0]):
        for i in range(shape[1]):
            centres[j * shape[1] + i] = (j + per_stencil) * columns + i + per_stencil
    relief = relief_at(land, home, probes[0], probes[1])
    return _from_stencils(land, relief, centres, (per_stencil, per_stencil * columns), stencil)


@kernel
def surface_band(surface: Surface, limit: float) -> tuple[float, float]:
    """Below and above these heights the surface is further away than `limit`."""
    low, high = np.inf, -np.inf
    for i in range(len(surface.height)):
        steepest = np.sqrt(1 + surface.slope_x[i] ** 2 + surface.slope_y[i] ** 2)
        steepest += surface.spread[i] + surface.crag[i] * CRAG_STEEPEST
        reach = surface.crag[i] * NOISE3_PEAK + limit * (steepest + 0.5 * surface.curvature[i] * limit)
        low, high = min(low, surface.height[i] - reach), max(high, surface.height[i] + reach)
    return low - 0.01, high + 0.01


@inline
def _distance(surface: Surface, i: int, z: Real, noise: tuple[Real, Real, Real, Real]) -> Real:
    crag = surface.crag[i]
    depth = surface.height[i] - z + crag * capped(noise[0])
    gx = surface.slope_x[i] + crag * noise[1] * f32(1 / CRAG_WIDTH)
    gy = surface.slope_y[i] + crag * noise[2] * f32(1 / CRAG_WIDTH)
    gz = crag * noise[3] * f32(1 / CRAG_HEIGHT) - ONE
    return distance_bound(
        depth, np.sqrt(gx * gx + gy * gy + gz * gz) + surface.spread[i], surface.curvature[i]
    )


@helper
def _crag_space(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> Axes:
    return scaled(x, 1 / CRAG_WIDTH), scaled(y, 1 / CRAG_WIDTH), scaled(z, 1 / CRAG_HEIGHT)


@helper
def _has_crags(surface: Surface) -> bool:
    for crag in surface.crag:  # noqa: SIM110 (numba has no generators)
        if crag > 0:
            return True
    return False


@kernel
def surface_on_grid(seed: int, surface: Surface, axes: Axes, limit: float, out: np.ndarray) -> None:
    """Fill `out`, one row for each z, with the distance to the surface, cut off at `limit`."""
    zs, bound, count = axes[2], f32(limit), out.shape[1]
    if _has_crags(surface):
        crag_seed, (u, v, w) = i64(stream(seed, 50)), _crag_space(*axes)
        value, dx, dy, dz = [noise3_grid(crag_seed, u, v, w, part) for part in range(VALUE, ALONG_Z + 1)]
    else:
        value = dx = dy = dz = np.zeros(out.shape, f32)
    for k in range(len(zs)):
        z, row = f32(zs[k]), out[k]
        for i in range(count):
            row[i] = clamp(
                _distance(surface, i, z, (value[k, i], dx[k, i], dy[k, i], dz[k, i])), -bound, bound
            )


@kernel
def surface_at_points(seed: int, surface: Surface, points: Axes, limit: float) -> np.ndarray:
    z, bound = points[2], f32(limit)
    crag_seed, (u, v, w) = i64(stream(seed, 50)), _crag_space(*points)
    value, dx, dy, dz = [noise3_points(crag_seed, u, v, w, part) for part in range(VALUE, ALONG_Z + 1)]
    out = np.empty(len(z), f32)
    for i in range(len(z)):
        out[i] = clamp(_distance(surface, i, f32(z[i]), (value[i], dx[i], dy[i], dz[i])), -bound, bound)
    return out


@inline
def _bilinear(values: np.ndarray, at: int, width: int, u: Real, v: Real) -> Real:
    near = values[at] + (values[at + 1] - values[at]) * u
    far = values[at + width] + (values[at + width + 1] - values[at + width]) * u
    return near + (far - near) * v


@kernel
def depth_of_vertices(
    seed: int,
    surface: Surface,
    width: int,
    corner: tuple[float, float, float],
    voxel: float,
    vertices: np.ndarray,
) -> np.ndarray:
    """Metres below the generated surface. `vertices` are voxels from `corner`, the second sample."""
    n = len(vertices)
    x, y, z = np.empty(n), np.empty(n), np.empty(n)
    for i in range(n):
        x[i] = (corner[0] + np.float64(vertices[i, 0])) * voxel
        y[i] = (corner[1] + np.float64(vertices[i, 1])) * voxel
        z[i] = (corner[2] + np.float64(vertices[i, 2])) * voxel
    if _has_crags(surface):
        u, v, w = _crag_space(x, y, z)
        noise = noise3_points(i64(stream(seed, 50)), u, v, w, i64(VALUE))
    else:
        noise = np.zeros(n, f32)
    depth = np.empty(n, f32)
    for i in range(n):
        cell_x, cell_y = np.floor(vertices[i, 0]), np.floor(vertices[i, 1])
        at, fx, fy = (
            (int(cell_y) + 1) * width + int(cell_x) + 1,
            vertices[i, 0] - cell_x,
            vertices[i, 1] - cell_y,
        )
        top = _bilinear(surface.height, at, width, fx, fy) + _bilinear(
            surface.crag, at, width, fx, fy
        ) * capped(noise[i])
        depth[i] = max(top - f32(z[i]), f32(0))
    return depth
