"""The open-air surface: the 2D height, pushed in and out by 3D noise where it is steep."""

from typing import NamedTuple

import numpy as np

from ..jit import helper, inline, kernel
from ..landform import Landform
from ..scalars import ONE, Real, clamp, distance_bound, f32, smoothstep
from .heights import relief_at, stream
from .noise import ALONG_Z, NOISE3_PEAK, VALUE, Axes, noise3_grid, noise3_points, scaled

CRAG_WIDTH, CRAG_HEIGHT = 21.0, 9.0  # m; flattened, so that crags form ledges
CRAG_STEEPEST = 2.6 / CRAG_HEIGHT  # bounds the crag noise's slope per metre
SLOPE_STEP = 0.25  # m


class Surface(NamedTuple):
    """What is known of each (x, y) before z is."""

    height: np.ndarray
    slope_x: np.ndarray
    slope_y: np.ndarray
    crag: np.ndarray  # m by which the 3D noise moves the ground
    curvature: np.ndarray  # bounds how fast the slope changes, per metre
    ruggedness: np.ndarray


@kernel
def survey_surface(land: Landform, home: tuple[float, float], x: np.ndarray, y: np.ndarray) -> Surface:
    n = len(x)
    probe_x, probe_y = np.empty(3 * n), np.empty(3 * n)
    for i in range(n):
        probe_x[i], probe_x[n + i], probe_x[2 * n + i] = x[i], x[i] + SLOPE_STEP, x[i]
        probe_y[i], probe_y[n + i], probe_y[2 * n + i] = y[i], y[i], y[i] + SLOPE_STEP
    relief = relief_at(land, home, probe_x, probe_y)
    height, rugged = relief.height, relief.ruggedness
    rows = np.empty((4, n), f32)
    hills_bend = f32(0.004 * land.hill_height)
    gullies_bend = f32(700 * land.mountain_height / land.mountain_size**2)
    for i in range(n):
        rows[0, i] = (height[n + i] - height[i]) / f32(SLOPE_STEP)
        rows[1, i] = (height[2 * n + i] - height[i]) / f32(SLOPE_STEP)
        guide = np.sqrt(relief.slope_x[i] * relief.slope_x[i] + relief.slope_y[i] * relief.slope_y[i])
        rows[2, i] = f32(land.overhang) * smoothstep(0.45, 1.5, guide)
        crags_bend = f32(land.overhang) * rugged[i] * f32(7 / CRAG_HEIGHT**2)
        rows[3, i] = hills_bend + gullies_bend * (f32(0.15) + rugged[i]) + crags_bend
    return Surface(height[:n], rows[0], rows[1], rows[2], rows[3], rugged[:n])


@kernel
def surface_band(surface: Surface, limit: float) -> tuple[float, float]:
    """Below and above these heights the surface is further away than `limit`."""
    low, high = np.inf, -np.inf
    for i in range(len(surface.height)):
        steepest = np.sqrt(1 + surface.slope_x[i] ** 2 + surface.slope_y[i] ** 2)
        steepest += surface.crag[i] * CRAG_STEEPEST
        reach = surface.crag[i] * NOISE3_PEAK + limit * (steepest + 0.5 * surface.curvature[i] * limit)
        low, high = min(low, surface.height[i] - reach), max(high, surface.height[i] + reach)
    return low - 0.01, high + 0.01


@inline
def _distance(surface: Surface, i: int, z: Real, noise: tuple[Real, Real, Real, Real]) -> Real:
    crag = surface.crag[i]
    depth = surface.height[i] - z + crag * noise[0]
    gx = surface.slope_x[i] + crag * noise[1] * f32(1 / CRAG_WIDTH)
    gy = surface.slope_y[i] + crag * noise[2] * f32(1 / CRAG_WIDTH)
    gz = crag * noise[3] * f32(1 / CRAG_HEIGHT) - ONE
    return distance_bound(depth, np.sqrt(gx * gx + gy * gy + gz * gz), surface.curvature[i])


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
        crag_seed, (u, v, w) = np.int64(stream(seed, 50)), _crag_space(*axes)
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
    crag_seed, (u, v, w) = np.int64(stream(seed, 50)), _crag_space(*points)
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
    seed: int, surface: Surface, width: int, corner: tuple[int, int, int], voxel: float, vertices: np.ndarray
) -> np.ndarray:
    """Metres below the generated surface. `vertices` are in voxels from `corner`, the survey's second sample."""
    n = len(vertices)
    x, y, z = np.empty(n), np.empty(n), np.empty(n)
    for i in range(n):
        x[i] = (corner[0] + np.float64(vertices[i, 0])) * voxel
        y[i] = (corner[1] + np.float64(vertices[i, 1])) * voxel
        z[i] = (corner[2] + np.float64(vertices[i, 2])) * voxel
    if _has_crags(surface):
        u, v, w = _crag_space(x, y, z)
        noise = noise3_points(np.int64(stream(seed, 50)), u, v, w, np.int64(VALUE))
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
        top = (
            _bilinear(surface.height, at, width, fx, fy)
            + _bilinear(surface.crag, at, width, fx, fy) * noise[i]
        )
        depth[i] = max(top - f32(z[i]), f32(0))
    return depth
