"""The open-air surface in 3D: the height, pushed in and out by noise where it is steep."""

import numpy as np

from ...basics.jit import helper, inline, kernel, quick_kernel
from ...basics.noise import (
    ALONG_X,
    ALONG_Y,
    ALONG_Z,
    NOISE3_PEAK,
    VALUE,
    Axes,
    capped,
    fill_row,
    noise3_points,
    scaled,
    sheets_of,
)
from ...basics.scalars import (
    ONE,
    ZERO,
    Real,
    clamp,
    distance_bound,
    f32,
    higher,
    i64,
    lerp,
    lower,
    smoothstep,
)
from ..noises import noise_seed
from ..relief import Relief
from ..surface import CREST, Stencils, Surface

CRAG_WIDTH, CRAG_HEIGHT = 26.0, 10.0  # m; flattened, so that crags form ledges
CRAG_STEEPEST = 3.0 / CRAG_HEIGHT  # bounds the crag noise's slope per metre
CRAG_GAIN = 3.5  # the noise seldom passes 0.3
CAUTION = 2.0  # a cliff along an axis is nearer than the probe that finds it


@kernel
def _from_stencils(relief: Relief, stencils: Stencils, overhang: float, out: Surface) -> None:
    heights, cliffs, steps, size = relief.height, relief.cliff, stencils.steps, f32(stencils.size)
    gain, west, east, south, north = f32(CRAG_GAIN * overhang), steps[1], steps[2], steps[3], steps[4]
    for i, at in enumerate(stencils.centres):
        here, crag, unseen = heights[at], gain * cliffs[at], relief.unseen_bend[at]
        rise_x, rise_y = heights[at + east] - heights[at + west], heights[at + north] - heights[at + south]
        bend_x = (heights[at + west] - here) + (heights[at + east] - here)
        bend_y = (heights[at + south] - here) + (heights[at + north] - here)
        bend = np.sqrt(bend_x * bend_x + bend_y * bend_y) / (size * size)
        lowest = highest = ZERO
        for probe in range(5, len(steps)):
            plane = (rise_x if probe & 1 == 0 else -rise_x) + (rise_y if probe > 6 else -rise_y)
            off_plane = heights[at + steps[probe]] - here - plane
            lowest, highest = lower(lowest, off_plane), higher(highest, off_plane)
        cliff_x, cliff_y = cliffs[at + east] - cliffs[at + west], cliffs[at + north] - cliffs[at + south]
        crag_slope = np.sqrt(cliff_x * cliff_x + cliff_y * cliff_y) * gain / (size + size)
        per_metre_off = f32(CAUTION / 4) / (size * size)
        either_way = unseen + crag * f32(8 / CRAG_HEIGHT**2)
        out.height[i], out.crag[i], out.bulk[i], out.flank[i] = here, crag, relief.bulk[at], relief.flank[at]
        out.slope_x[i], out.slope_y[i] = rise_x / (size + size), rise_y / (size + size)
        # On a cliff narrower than the stencil, the steepest part lies between the probes.
        cliff_top = higher(np.sqrt(rise_x * rise_x + rise_y * rise_y) / (size + size) - f32(2.2), ZERO)
        out.spread[i] = (
            cliff_top * f32(0.8) + bend * f32(0.7) * size + unseen * f32(0.5) + crag_slope * f32(NOISE3_PEAK)
        )
        out.bulge[i] = either_way + higher(f32(1.5) * bend, -lowest * per_metre_off)
        out.hollow[i] = either_way + higher(f32(1.5) * bend, highest * per_metre_off)
        out.flow[i], out.sediment[i] = (
            clamp(relief.flow[at], ZERO, ONE),
            clamp(relief.sediment[at], ZERO, ONE),
        )
        out.curvature[i] = clamp(relief.curvature[at], -ONE, f32(CREST))


def surveyed(relief: Relief, stencils: Stencils, overhang: float) -> Surface:
    surface = Surface(*np.empty((len(Surface._fields), len(stencils.centres)), f32))
    _from_stencils(relief, stencils, float(overhang), surface)
    return surface


@inline
def _band(surface: Surface, i: int, limit: float) -> tuple[float, float]:
    steepest = np.sqrt(1 + surface.slope_x[i] ** 2 + surface.slope_y[i] ** 2)
    steepest += surface.spread[i] + surface.crag[i] * CRAG_STEEPEST
    reach = surface.crag[i] * NOISE3_PEAK + limit * steepest + 0.01
    return (
        surface.height[i] - reach - 0.5 * surface.bulge[i] * limit * limit,
        surface.height[i] + reach + 0.5 * surface.hollow[i] * limit * limit,
    )


@quick_kernel
def surface_band(surface: Surface, limit: float) -> tuple[float, float]:
    """Below and above these heights the surface is further away than `limit`."""
    low, high = np.inf, -np.inf
    for i in range(len(surface.height)):
        below, above = _band(surface, i, limit)
        low, high = min(low, below), max(high, above)
    return low, high


@quick_kernel
def island_band(top: Surface, under: Surface, limit: float) -> tuple[float, float]:
    """The same for what lies between a surface and one upside down. Without any, low is above high."""
    low, high = np.inf, -np.inf
    for i in range(len(top.height)):
        below, above = -_band(under, i, limit)[1], _band(top, i, limit)[1]
        if below < above:
            low, high = min(low, below), max(high, above)
    return low, high


@inline
def _distance(surface: Surface, i: int, z: Real, noise: tuple[Real, Real, Real, Real]) -> Real:
    crag = surface.crag[i]
    depth = surface.height[i] - z + crag * capped(noise[0])
    gx = surface.slope_x[i] + crag * noise[1] * f32(1 / CRAG_WIDTH)
    gy = surface.slope_y[i] + crag * noise[2] * f32(1 / CRAG_WIDTH)
    gz = crag * noise[3] * f32(1 / CRAG_HEIGHT) - ONE
    bulge, hollow = surface.bulge[i], surface.hollow[i]
    gradient = np.sqrt(gx * gx + gy * gy + gz * gz) + surface.spread[i]
    return distance_bound(depth, gradient, bulge if depth > ZERO else hollow)


@helper
def _crag_space(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> Axes:
    return scaled(x, 1 / CRAG_WIDTH), scaled(y, 1 / CRAG_WIDTH), scaled(z, 1 / CRAG_HEIGHT)


@helper
def _has_crags(surface: Surface) -> bool:
    for crag in surface.crag:  # noqa: SIM110 (numba has no generators)
        if crag > 0:
            return True
    return False


@inline
def _fill_distances(surface: Surface, z: Real, noise: np.ndarray, bound: Real, row: np.ndarray) -> None:
    for i in range(len(row)):
        here = noise[0, i], noise[1, i], noise[2, i], noise[3, i]
        row[i] = clamp(_distance(surface, i, z, here), -bound, bound)


@kernel
def surface_on_grid(seed: int, surface: Surface, axes: Axes, limit: float, band: tuple) -> np.ndarray:
    """The distance to the surface, cut off at `limit` and indexed [z, y, x]. `band` is its `surface_band`."""
    (xs, ys, zs), bound = axes, f32(limit)
    out, noise = np.empty((len(zs), len(ys) * len(xs)), f32), np.zeros((4, len(ys) * len(xs)), f32)
    first = last = 0
    for k in range(len(zs)):
        first, last = first + (zs[k] < band[0]), last + (zs[k] < band[1])
        if not band[0] <= zs[k] < band[1]:
            out[k].fill(bound if zs[k] < band[0] else -bound)
    if first < last and _has_crags(surface):
        crag_seed, space = i64(noise_seed(seed, 50)), _crag_space(xs, ys, zs[first:last])
        plain = sheets_of(crag_seed, space, i64(VALUE))
        across, along = sheets_of(crag_seed, space, i64(ALONG_X)), sheets_of(crag_seed, space, i64(ALONG_Y))
        for k in range(last - first):
            for part, sheets in enumerate((plain, across, along, plain)):
                fill_row(sheets, k, part == 3, noise[part])
            _fill_distances(surface, f32(zs[first + k]), noise, bound, out[first + k])
    else:
        for k in range(first, last):
            _fill_distances(surface, f32(zs[k]), noise, bound, out[k])
    return out.reshape(len(zs), len(ys), len(xs))


@kernel
def surface_at_points(seed: int, surface: Surface, points: Axes, limit: float) -> np.ndarray:
    z, bound = points[2], f32(limit)
    crag_seed, (u, v, w) = i64(noise_seed(seed, 50)), _crag_space(*points)
    value, dx, dy, dz = [noise3_points(crag_seed, u, v, w, part) for part in range(VALUE, ALONG_Z + 1)]
    out = np.empty(len(z), f32)
    for i in range(len(z)):
        out[i] = clamp(_distance(surface, i, f32(z[i]), (value[i], dx[i], dy[i], dz[i])), -bound, bound)
    return out


@inline
def _bilinear(values: np.ndarray, at: int, width: int, u: Real, v: Real) -> Real:
    near = lerp(values[np.uint64(at)], values[np.uint64(at + 1)], u)
    return lerp(near, lerp(values[np.uint64(at + width)], values[np.uint64(at + width + 1)], u), v)


@kernel
def at_vertices(
    seed: int,
    surface: Surface,
    width: int,
    corner: tuple[float, float, float],
    voxel: float,
    vertices: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Metres below the surface, and its marks. `vertices` are voxels from `corner`, the second sample."""
    n = len(vertices)
    x, y, z = np.empty(n), np.empty(n), np.empty(n)
    for i in range(n):
        x[i] = (corner[0] + np.float64(vertices[i, 0])) * voxel
        y[i] = (corner[1] + np.float64(vertices[i, 1])) * voxel
        z[i] = (corner[2] + np.float64(vertices[i, 2])) * voxel
    if _has_crags(surface):
        u, v, w = _crag_space(x, y, z)
        noise = noise3_points(i64(noise_seed(seed, 50)), u, v, w, i64(VALUE))
    else:
        noise = np.zeros(n, f32)
    depth, marks = np.empty(n, f32), np.empty((n, 3), f32)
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
        near = ONE - smoothstep(3.0, 9.0, abs(top - f32(z[i])) - f32(2 * voxel))
        marks[i, 0] = near * _bilinear(surface.flow, at, width, fx, fy)
        marks[i, 1] = near * _bilinear(surface.sediment, at, width, fx, fy)
        marks[i, 2] = near * _bilinear(surface.curvature, at, width, fx, fy)
    return depth, marks
