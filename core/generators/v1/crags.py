"""The open-air surface in 3D: the height, pushed in and out by noise where it is steep."""

import numpy as np

from ...basics.arrays import filled
from ...basics.jit import helper, inline, kernel, quick_kernel
from ...basics.noise import (
    ALONG_X,
    ALONG_Y,
    ALONG_Z,
    NOISE3_PEAK,
    VALUE,
    Axes,
    clamp_to_peak,
    fill_row,
    make_sheets,
    noise3_points,
    scaled_array,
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
from ..surface import CREST, EAST, FIRST_FAR_PROBE, NORTH, SOUTH, WEST, Stencils, Surface

CRAG_NOISE = 50

CRAG_WIDTH, CRAG_HEIGHT = 26.0, 10.0  # m: the noise's cells, which are flattened so that crags form ledges
CRAG_STEEPEST = 3.0 / CRAG_HEIGHT  # bounds the crag noise's slope per metre
CRAG_BEND = 8 / CRAG_HEIGHT**2  # the allowance for its curvature, per square metre
CRAG_GAIN = 3.5  # multiplies the overhang setting, since the noise seldom passes 0.3
CAUTION = 2.0  # multiplies the bend that far probes find: a cliff along an axis is nearer than they are

# On a grid, the rows of the noise at one height.
_VALUE_ROW, _ALONG_X_ROW, _ALONG_Y_ROW, _ALONG_Z_ROW = 0, 1, 2, 3
# The columns of a vertex's marks.
_FLOW, _SEDIMENT, _CURVATURE = 0, 1, 2


@inline
def marks_of(relief: Relief, i: int) -> tuple[Real, Real, Real]:
    """Return the flow, sediment and curvature of a relief's point, within their ranges."""
    flow, sediment = clamp(relief.flow[i], ZERO, ONE), clamp(relief.sediment[i], -ONE, ONE)
    return flow, sediment, clamp(relief.curvature[i], -ONE, f32(CREST))


@kernel
def _fill_surface(relief: Relief, stencils: Stencils, overhang: float, out: Surface) -> None:
    heights = relief.height
    cliffs = relief.cliff
    steps = stencils.steps
    size = f32(stencils.size)
    gain = f32(CRAG_GAIN * overhang)
    west, east, south, north = steps[WEST], steps[EAST], steps[SOUTH], steps[NORTH]
    for i, at in enumerate(stencils.centres):
        here = heights[at]
        crag = gain * cliffs[at]
        unseen_bend = relief.unseen_bend[at]

        # The near probes give the slope and the bend. A rise is over two stencils.
        rise_x, rise_y = heights[at + east] - heights[at + west], heights[at + north] - heights[at + south]
        bend_x = (heights[at + west] - here) + (heights[at + east] - here)
        bend_y = (heights[at + south] - here) + (heights[at + north] - here)
        bend = np.sqrt(bend_x * bend_x + bend_y * bend_y) / (size * size)

        # The far probes tell how far the ground falls below that slope's plane, and rises above it.
        lowest = highest = ZERO
        for probe in range(FIRST_FAR_PROBE, len(steps)):
            is_east = probe & 1 == 0  # by their order in `PROBES`
            is_north = probe > FIRST_FAR_PROBE + 1
            plane = (rise_x if is_east else -rise_x) + (rise_y if is_north else -rise_y)
            off_plane = heights[at + steps[probe]] - here - plane
            lowest, highest = lower(lowest, off_plane), higher(highest, off_plane)

        cliff_x, cliff_y = cliffs[at + east] - cliffs[at + west], cliffs[at + north] - cliffs[at + south]
        crag_slope = np.sqrt(cliff_x * cliff_x + cliff_y * cliff_y) * gain / (size + size)
        bend_per_offset = f32(CAUTION / 4) / (size * size)
        bend_either_way = unseen_bend + crag * f32(CRAG_BEND)
        out.height[i] = here
        out.crag[i] = crag
        out.bulk[i] = relief.bulk[at]
        out.flank[i] = relief.flank[at]
        out.slope_x[i], out.slope_y[i] = rise_x / (size + size), rise_y / (size + size)
        # On a cliff narrower than the stencil, the steepest part lies between the probes.
        excess_slope = higher(np.sqrt(rise_x * rise_x + rise_y * rise_y) / (size + size) - f32(2.2), ZERO)
        out.spread[i] = (
            excess_slope * f32(0.8)
            + bend * f32(0.7) * size
            + unseen_bend * f32(0.5)
            + crag_slope * f32(NOISE3_PEAK)
        )
        out.bulge[i] = bend_either_way + higher(f32(1.5) * bend, -lowest * bend_per_offset)
        out.hollow[i] = bend_either_way + higher(f32(1.5) * bend, highest * bend_per_offset)
        out.flow[i], out.sediment[i], out.curvature[i] = marks_of(relief, at)


def measure_surface(relief: Relief, stencils: Stencils, overhang: float) -> Surface:
    """Return the surface at the stencils' centres, from the relief at all of their probes."""
    surface = Surface(*filled(len(Surface._fields), len(stencils.centres), 0.0))
    _fill_surface(relief, stencils, float(overhang), surface)
    return surface


@inline
def band_at(surface: Surface, i: int, limit: float) -> tuple[float, float]:
    """Return the heights over point `i` below and above which the surface is further away than `limit`."""
    steepest = np.sqrt(1 + surface.slope_x[i] ** 2 + surface.slope_y[i] ** 2)
    steepest += surface.spread[i] + surface.crag[i] * CRAG_STEEPEST
    reach = surface.crag[i] * NOISE3_PEAK + limit * steepest + 0.01
    return (
        surface.height[i] - surface.recess[i] - reach - 0.5 * surface.bulge[i] * limit * limit,
        surface.height[i] + surface.ledge[i] + reach + 0.5 * surface.hollow[i] * limit * limit,
    )


@quick_kernel
def surface_band(surface: Surface, limit: float) -> tuple[float, float]:
    """Return the heights below and above which the surface is everywhere further away than `limit`."""
    low, high = np.inf, -np.inf
    for i in range(len(surface.height)):
        below, above = band_at(surface, i, limit)
        low, high = min(low, below), max(high, above)
    return low, high


@quick_kernel
def island_band(top: Surface, underside: Surface, limit: float) -> tuple[float, float]:
    """Return the heights below and above which all islands are further away than `limit`.

    `underside` is upside down. Without any island, low is above high.
    """
    low, high = np.inf, -np.inf
    for i in range(len(top.height)):
        _, flipped_below = band_at(underside, i, limit)
        _, above = band_at(top, i, limit)
        below = -flipped_below
        if below < above:
            low, high = min(low, below), max(high, above)
    return low, high


@inline
def depth_at(surface: Surface, i: int, z: Real, noise: Real) -> Real:
    """Return how far the height `z` over point `i` is under the surface. `noise` is the crag noise there."""
    return surface.height[i] - z + surface.crag[i] * clamp_to_peak(noise)


@inline
def distance(surface: Surface, i: int, z: Real, noise: tuple[Real, Real, Real, Real]) -> Real:
    """Return the least distance to the surface from the height `z` over point `i`. It is positive in rock.

    `noise` is the crag noise there, and its derivatives along x, y and z.
    """
    value, dx, dy, dz = noise
    crag = surface.crag[i]
    depth = depth_at(surface, i, z, value)
    gx = surface.slope_x[i] + crag * dx * f32(1 / CRAG_WIDTH)
    gy = surface.slope_y[i] + crag * dy * f32(1 / CRAG_WIDTH)
    gz = crag * dz * f32(1 / CRAG_HEIGHT) - ONE
    bulge, hollow = surface.bulge[i], surface.hollow[i]
    gradient = np.sqrt(gx * gx + gy * gy + gz * gz) + surface.spread[i]
    is_in_rock = f32(depth > ZERO)  # a condition would become a branch, and the loop would not be vectorised
    return distance_bound(depth, gradient, is_in_rock * bulge + (ONE - is_in_rock) * hollow)


@helper
def crag_space(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> Axes:
    """Convert metres to the coordinates of the crags' noise."""
    return scaled_array(x, 1 / CRAG_WIDTH), scaled_array(y, 1 / CRAG_WIDTH), scaled_array(z, 1 / CRAG_HEIGHT)


@helper
def _has_crags(surface: Surface) -> bool:
    for crag in surface.crag:  # noqa: SIM110 (numba has no generators)
        if crag > 0:
            return True
    return False


@inline
def _fill_distances(surface: Surface, z: Real, noise: np.ndarray, bound: Real, row: np.ndarray) -> None:
    """Fill `row` with the distances from the height `z` over every point, cut off at `bound`."""
    for i in range(len(row)):
        here = noise[_VALUE_ROW, i], noise[_ALONG_X_ROW, i], noise[_ALONG_Y_ROW, i], noise[_ALONG_Z_ROW, i]
        row[i] = clamp(distance(surface, i, z, here), -bound, bound)


@kernel
def surface_on_grid(seed: int, surface: Surface, axes: Axes, limit: float, band: tuple) -> np.ndarray:
    """Return the distances to the surface on a grid, cut off at `limit` and indexed [z, y, x].

    `band` is the surface's `surface_band`. Heights outside it are simply filled in.
    """
    xs, ys, zs = axes
    low, high = band
    bound = f32(limit)
    out = np.empty((len(zs), len(ys) * len(xs)), f32)
    noise = np.zeros((4, len(ys) * len(xs)), f32)
    first = last = 0  # the heights inside the band are zs[first:last]
    for k in range(len(zs)):
        if zs[k] < low:
            first += 1
        if zs[k] < high:
            last += 1
        if not low <= zs[k] < high:
            out[k].fill(bound if zs[k] < low else -bound)
    if first < last and _has_crags(surface):
        crag_seed = i64(noise_seed(seed, CRAG_NOISE))
        space = crag_space(xs, ys, zs[first:last])
        values = make_sheets(crag_seed, space, i64(VALUE))
        along_x = make_sheets(crag_seed, space, i64(ALONG_X))
        along_y = make_sheets(crag_seed, space, i64(ALONG_Y))
        for k in range(last - first):
            for row, sheets in enumerate((values, along_x, along_y, values)):
                fill_row(sheets, k, row == _ALONG_Z_ROW, noise[row])
            _fill_distances(surface, f32(zs[first + k]), noise, bound, out[first + k])
    else:
        for k in range(first, last):
            _fill_distances(surface, f32(zs[k]), noise, bound, out[k])
    return out.reshape(len(zs), len(ys), len(xs))


@kernel
def surface_at_points(seed: int, surface: Surface, points: Axes, limit: float) -> np.ndarray:
    """Return the distance to the surface from one height over each of its points, cut off at `limit`."""
    x, y, z = points
    bound = f32(limit)
    crag_seed = i64(noise_seed(seed, CRAG_NOISE))
    u, v, w = crag_space(x, y, z)
    value, dx, dy, dz = [noise3_points(crag_seed, u, v, w, part) for part in range(VALUE, ALONG_Z + 1)]
    out = np.empty(len(z), f32)
    for i in range(len(z)):
        out[i] = clamp(distance(surface, i, f32(z[i]), (value[i], dx[i], dy[i], dz[i])), -bound, bound)
    return out


@inline
def _bilinear(values: np.ndarray, at: int, width: int, u: Real, v: Real) -> Real:
    """Interpolate in the cell of a flattened grid whose first corner is `at`. Rows are `width` long."""
    # Unsigned indices spare numba's checks for negative ones.
    near = lerp(values[np.uint64(at)], values[np.uint64(at + 1)], u)
    far = lerp(values[np.uint64(at + width)], values[np.uint64(at + width + 1)], u)
    return lerp(near, far, v)


@kernel
def depths_and_marks(
    seed: int,
    surface: Surface,
    width: int,
    corner: tuple[float, float, float],
    voxel: float,
    vertices: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each vertex's metres below the surface, and its marks: flow, sediment and curvature.

    `surface` is that of a grid with rows `width` long. `vertices` are in voxels from `corner`, which is in
    voxels too and lies at the grid's second sample.
    """
    n = len(vertices)
    corner_x, corner_y, corner_z = corner
    x, y, z = np.empty(n), np.empty(n), np.empty(n)
    for i in range(n):
        x[i] = (corner_x + np.float64(vertices[i, 0])) * voxel
        y[i] = (corner_y + np.float64(vertices[i, 1])) * voxel
        z[i] = (corner_z + np.float64(vertices[i, 2])) * voxel
    if _has_crags(surface):
        u, v, w = crag_space(x, y, z)
        noise = noise3_points(i64(noise_seed(seed, CRAG_NOISE)), u, v, w, i64(VALUE))
    else:
        noise = np.zeros(n, f32)
    depth = np.empty(n, f32)
    marks = np.empty((n, 3), f32)
    for i in range(n):
        cell_x, cell_y = np.floor(vertices[i, 0]), np.floor(vertices[i, 1])
        at = (int(cell_y) + 1) * width + int(cell_x) + 1
        fx, fy = vertices[i, 0] - cell_x, vertices[i, 1] - cell_y
        height = _bilinear(surface.height, at, width, fx, fy)
        top = height + _bilinear(surface.crag, at, width, fx, fy) * clamp_to_peak(noise[i])
        depth[i] = max(top - f32(z[i]), f32(0))
        # The marks belong to the open surface, so they fade with the distance from it.
        nearness = ONE - smoothstep(3.0, 9.0, abs(top - f32(z[i])) - f32(2 * voxel))
        marks[i, _FLOW] = nearness * _bilinear(surface.flow, at, width, fx, fy)
        marks[i, _SEDIMENT] = nearness * _bilinear(surface.sediment, at, width, fx, fy)
        marks[i, _CURVATURE] = nearness * _bilinear(surface.curvature, at, width, fx, fy)
    return depth, marks
