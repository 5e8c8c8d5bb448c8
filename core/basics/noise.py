"""Gradient noise without tables. Values lie within about -1..1 and are 0 on the lattice.

Coordinates come as float64 and are split into an integer cell and a float32 fraction,
so noise is as fine 1,000 km out as at the origin.

3D noise is interpolated one axis at a time: along x, then y, then z. On a grid, that lets every
stage be shared by all the samples of the next. Points do the same sums in the same order,
so a grid and a point agree to the last bit.
"""

from typing import Any, NamedTuple

import numpy as np

from .jit import helper, inline, kernel
from .scalars import ONE, Real, clamp, ease, f32, i64, lerp

u32 = np.uint32
Axes = tuple[np.ndarray, np.ndarray, np.ndarray]  # x, y and z: of a grid's lines, or of single points

# The `part` that `noise3_*` returns: the value, or its derivative along an axis, per unit of the coordinate.
VALUE, ALONG_X, ALONG_Y, ALONG_Z = -1, 0, 1, 2
NOISE3_PEAK = 0.7  # about one value in 100,000 is larger, and `clamp_to_peak` cuts it off

# The rows of the arrays that pass between the stages on a grid.
_LINE_VALUE, _LINE_SLOPE_Y, _LINE_SLOPE_Z = 0, 1, 2
_PLANE_VALUE, _PLANE_SLOPE_Z = 0, 1


class Weights(NamedTuple):
    """How much the values and the slopes at a cell's two ends count towards a point between them."""

    low_value: Real
    low_slope: Real
    high_value: Real
    high_slope: Real


@helper
def scaled_array(values: np.ndarray, factor: float) -> np.ndarray:
    """Return a new float64 array of the values times `factor`."""
    out = np.empty(len(values))
    for i in range(len(values)):
        out[i] = values[i] * factor
    return out


@inline
def clamp_to_peak(noise: Real) -> Real:
    """Return a value of 3D noise cut off at `NOISE3_PEAK`, so that bounds on the noise always hold."""
    return clamp(noise, f32(-NOISE3_PEAK), f32(NOISE3_PEAK))


@inline
def lattice_hash(seed: Any, x: Any, y: Any, z: Any) -> Any:
    """Return 32 pseudo-random bits for a seed and a point with integer coordinates."""
    # Large odd multipliers carry each bit upwards, and the shifts bring the high bits back down.
    # numba widens the result of each operation, so `u32` cuts it back to 32 bits.
    mixed = u32(u32(u32(x) * u32(0x9E3779B1)) + u32(u32(y) * u32(0x7FEB352D)) + u32(u32(z) * u32(0x68E31DA5)))
    mixed = u32(mixed ^ u32(u32(seed) * u32(0xB5297A4D)))
    mixed = u32(u32(mixed ^ u32(mixed >> u32(15))) * u32(0x2C1B3C6D))
    return u32(u32(mixed ^ u32(mixed >> u32(13))) * u32(0x297A2D39))


@inline
def hash_component(hashed: Any, index: int) -> Real:
    """Return one of the three independent numbers in -1..1 that a hash holds. `index` is 0, 1 or 2."""
    # Each index takes ten bits of its own, counted from the top of the hash.
    bits = np.int32(u32(hashed >> u32(22 - 10 * index)) & u32(1023))
    return f32(bits) * f32(2 / 1023) - ONE


@inline
def split_coordinate(coordinate: Any) -> tuple[Any, Real]:
    """Return a coordinate's lattice cell as an int32, and its place in that cell as a float32 from 0 to 1."""
    cell = np.floor(coordinate)
    return np.int32(cell), f32(coordinate - cell)


@inline
def _ease_slope(t: Real) -> Real:
    """Return the derivative of `ease`."""
    return f32(6) * t * (ONE - t)


@inline
def _corner2(seed: Any, x: Any, y: Any, dx: Real, dy: Real) -> tuple[Real, Real, Real]:
    """Return a lattice corner's contribution at the offset (dx, dy) from it, and its gradient's x and y."""
    hashed = lattice_hash(seed, x, y, 0)
    gx, gy = hash_component(hashed, 0), hash_component(hashed, 1)
    return gx * dx + gy * dy, gx, gy


@inline
def noise2(seed: Any, x: Any, y: Any) -> tuple[Real, Real, Real]:
    """Return 2D noise at a point, and its derivatives along x and y."""
    ix, fx = split_coordinate(x)
    iy, fy = split_coordinate(y)
    a, ax, ay = _corner2(seed, ix, iy, fx, fy)
    b, bx, by = _corner2(seed, ix + 1, iy, fx - ONE, fy)
    c, cx, cy = _corner2(seed, ix, iy + 1, fx, fy - ONE)
    d, dx, dy = _corner2(seed, ix + 1, iy + 1, fx - ONE, fy - ONE)
    u, v = ease(fx), ease(fy)
    near, far = lerp(a, b, u), lerp(c, d, u)
    along_x = lerp(lerp(ax, bx, u), lerp(cx, dx, u), v) + _ease_slope(fx) * lerp(b - a, d - c, v)
    along_y = lerp(lerp(ay, by, u), lerp(cy, dy, u), v) + _ease_slope(fy) * (far - near)
    gain = f32(1.5)  # brings the values to about -1..1
    return gain * lerp(near, far, v), gain * along_x, gain * along_y


@inline
def _weights(t: Real, derivative: bool) -> Weights:
    """Return the weights at the fraction `t` of a cell: for the noise, or else for its derivative."""
    u = ease(t)
    du = _ease_slope(t)
    if derivative:
        return Weights(-du, (ONE - u) - du * t, du, u + du * (t - ONE))
    return Weights(ONE - u, (ONE - u) * t, u, u * (t - ONE))


@inline
def _blend(w: Weights, low: Real, low_slope: Real, high: Real, high_slope: Real) -> Real:
    """Interpolate along one axis, from the values and the slopes at a cell's two ends."""
    return (w.low_value * low + w.low_slope * low_slope) + (w.high_value * high + w.high_slope * high_slope)


@inline
def _carry(w: Weights, low: Real, high: Real) -> Real:
    """Interpolate a slope that a later axis will use."""
    return w.low_value * low + w.high_value * high


@inline
def _along_x(w: Weights, low_hash: Any, high_hash: Any) -> tuple[Real, Real, Real]:
    """Return the value, y slope and z slope at a point of a lattice edge that runs along x."""
    return (
        w.low_slope * hash_component(low_hash, 0) + w.high_slope * hash_component(high_hash, 0),
        _carry(w, hash_component(low_hash, 1), hash_component(high_hash, 1)),
        _carry(w, hash_component(low_hash, 2), hash_component(high_hash, 2)),
    )


@inline
def _along_xy(seed: Any, cell: tuple[Any, Any, Any], wx: Weights, wy: Weights) -> tuple[Real, Real]:
    """Return the value and z slope at a point of a level lattice face."""
    x, y, z = cell
    near, near_dy, near_dz = _along_x(wx, lattice_hash(seed, x, y, z), lattice_hash(seed, x + 1, y, z))
    far, far_dy, far_dz = _along_x(wx, lattice_hash(seed, x, y + 1, z), lattice_hash(seed, x + 1, y + 1, z))
    return _blend(wy, near, near_dy, far, far_dy), _carry(wy, near_dz, far_dz)


@kernel
def noise3_points(seed: int, x: np.ndarray, y: np.ndarray, z: np.ndarray, part: int) -> np.ndarray:
    """Return 3D noise, or the derivative that `part` names, at the points (x[i], y[i], z[i])."""
    out = np.empty(len(x), f32)
    for i in range(len(x)):
        ix, fx = split_coordinate(x[i])
        iy, fy = split_coordinate(y[i])
        iz, fz = split_coordinate(z[i])
        wx, wy = _weights(fx, part == ALONG_X), _weights(fy, part == ALONG_Y)
        low, low_slope = _along_xy(seed, (ix, iy, iz), wx, wy)
        high, high_slope = _along_xy(seed, (ix, iy, np.int32(iz + 1)), wx, wy)
        out[i] = _blend(_weights(fz, part == ALONG_Z), low, low_slope, high, high_slope)
    return out


class Upright(NamedTuple):
    """An upright line through 3D noise. It keeps the work for the cell in which it was last read."""

    seed: int
    cell: tuple[Any, Any, Any]
    wx: Weights
    wy: Weights
    ends: tuple[Real, Real, Real, Real]  # the value and the z slope at the cell's bottom, and at its top


@inline
def upright_at(seed: int, x: float, y: float) -> Upright:
    """Return the upright line through (x, y)."""
    ix, fx = split_coordinate(x)
    iy, fy = split_coordinate(y)
    nowhere = np.int32(2**31 - 1)
    return Upright(seed, (ix, iy, nowhere), _weights(fx, False), _weights(fy, False), (ONE, ONE, ONE, ONE))


@inline
def noise_on_upright(line: Upright, z: float) -> tuple[Real, Upright]:
    """Return the value of `noise3_points` at a height on a line, and the line for the next call."""
    iz, fz = split_coordinate(z)
    seed, (ix, iy, last_z), wx, wy, (low, low_slope, high, high_slope) = line
    if iz != last_z:
        is_next_down = iz + 1 == last_z
        high, high_slope = (
            (low, low_slope) if is_next_down else _along_xy(seed, (ix, iy, np.int32(iz + 1)), wx, wy)
        )
        low, low_slope = _along_xy(seed, (ix, iy, iz), wx, wy)
    ends = low, low_slope, high, high_slope
    return noise_in_cell(ends, fz), Upright(seed, (ix, iy, iz), wx, wy, ends)


@inline
def cell_ends(seed: int, x: float, y: float, cell: Any) -> tuple[Real, Real, Real, Real]:
    """Return what `Upright.ends` holds over (x, y), for the cell whose bottom is at the int32 z `cell`."""
    _, (ix, iy, _), wx, wy, _ = upright_at(seed, x, y)
    low, low_slope = _along_xy(seed, (ix, iy, cell), wx, wy)
    high, high_slope = _along_xy(seed, (ix, iy, np.int32(cell + 1)), wx, wy)
    return low, low_slope, high, high_slope


@inline
def noise_in_cell(ends: tuple[Real, Real, Real, Real], share: Real) -> Real:
    """Return the noise at a share of the way up between some `cell_ends`."""
    low, low_slope, high, high_slope = ends
    return _blend(_weights(share, False), low, low_slope, high, high_slope)


@inline
def _fill_line(seed: int, xs: np.ndarray, cell: tuple[int, int], part: int, line: np.ndarray) -> None:
    """Fill `line`, indexed [row, x], with `_along_x` on the lattice line whose y and z are `cell`."""
    y, z = cell
    for i in range(len(xs)):
        x, fx = split_coordinate(xs[i])
        line[_LINE_VALUE, i], line[_LINE_SLOPE_Y, i], line[_LINE_SLOPE_Z, i] = _along_x(
            _weights(fx, part == ALONG_X), lattice_hash(seed, x, y, z), lattice_hash(seed, x + 1, y, z)
        )


@inline
def _fill_plane(seed: int, axes: tuple, z: int, part: int, lines: np.ndarray, plane: np.ndarray) -> None:
    """Fill `plane`, indexed [row, y, x], with the values and z slopes on the lattice's plane at `z`.

    `lines` is room for two of `_fill_line`'s results.
    """
    xs, ys = axes
    near_y = 0  # the lattice line before the last y
    for j in range(len(ys)):
        cell, fy = split_coordinate(ys[j])
        y = i64(cell)
        if j == 0 or y != near_y:
            for line in range(y + (j > 0 and y == near_y + 1), y + 2):  # the next cell shares a line
                _fill_line(seed, xs, (line, z), part, lines[line & 1])
            near_y = y
        near, far = lines[y & 1], lines[~y & 1]
        w = _weights(fy, part == ALONG_Y)
        for i in range(len(xs)):
            low, low_slope = near[_LINE_VALUE, i], near[_LINE_SLOPE_Y, i]
            high, high_slope = far[_LINE_VALUE, i], far[_LINE_SLOPE_Y, i]
            plane[_PLANE_VALUE, j, i] = _blend(w, low, low_slope, high, high_slope)
        for i in range(len(xs)):
            plane[_PLANE_SLOPE_Z, j, i] = _carry(w, near[_LINE_SLOPE_Z, i], far[_LINE_SLOPE_Z, i])


class Sheets(NamedTuple):
    """A grid's noise, interpolated along x and y. `fill_row` does the last stage, one height at a time."""

    planes: np.ndarray  # (n, 2, len(ys) * len(xs)): values and z slopes on the lattice's level faces
    below: np.ndarray  # for each z, the index of the plane under it. The next plane is over it.
    fractions: np.ndarray  # for each z, how far it is from the plane under it to the next, from 0 to 1


@helper
def make_sheets(seed: int, axes: Axes, part: int) -> Sheets:
    """Return the sheets of a grid's noise. Those made for `VALUE` also serve `ALONG_Z`."""
    xs, ys, zs = axes
    levels = np.empty(2 * len(zs), np.int64)  # each plane's z on the lattice
    count = 0
    below = np.empty(len(zs), np.int64)
    fractions = np.empty(len(zs), f32)
    for k in range(len(zs)):
        cell, fractions[k] = split_coordinate(zs[k])
        # The last two planes are those of the previous z's cell. A new cell may share the upper one.
        if not count or cell != levels[count - 2]:
            if not count or cell != levels[count - 1]:
                levels[count] = cell
                count += 1
            levels[count] = cell + 1
            count += 1
        below[k] = count - 2
    planes = np.empty((count, 2, len(ys), len(xs)), f32)
    lines = np.empty((2, 3, len(xs)), f32)
    for n in range(count):
        _fill_plane(seed, (xs, ys), levels[n], part, lines, planes[n])
    return Sheets(planes.reshape(count, 2, len(ys) * len(xs)), below, fractions)


class NoiseLayer(NamedTuple):
    """Where one height of a grid lies in its `Sheets`."""

    weights: Weights
    below: Any  # the planes under it and over it. They are unsigned, which spares numba's index checks.
    above: Any


@inline
def noise_layer(sheets: Sheets, k: int, along_z: bool) -> NoiseLayer:
    """Return the layer for the noise at the grid's height number `k`, or for its derivative along z."""
    below = sheets.below[k]
    return NoiseLayer(_weights(sheets.fractions[k], along_z), np.uint64(below), np.uint64(below + 1))


@inline
def noise_at(sheets: Sheets, layer: NoiseLayer, i: int) -> Real:
    """Return a layer's noise at the grid's point number `i`."""
    planes = sheets.planes
    low, low_slope = planes[layer.below, _PLANE_VALUE, i], planes[layer.below, _PLANE_SLOPE_Z, i]
    high, high_slope = planes[layer.above, _PLANE_VALUE, i], planes[layer.above, _PLANE_SLOPE_Z, i]
    return _blend(layer.weights, low, low_slope, high, high_slope)


@inline
def fill_row(sheets: Sheets, k: int, along_z: bool, row: np.ndarray) -> None:
    """Fill `row` with the noise of a `noise_layer`."""
    layer = noise_layer(sheets, k, along_z)
    for i in range(len(row)):
        row[i] = noise_at(sheets, layer, i)


@kernel
def noise3_grid(seed: int, xs: np.ndarray, ys: np.ndarray, zs: np.ndarray, part: int) -> np.ndarray:
    """Return 3D noise or a derivative on a grid, as one row of len(ys) * len(xs) values for each z."""
    sheets = make_sheets(seed, (xs, ys, zs), part)
    out = np.empty((len(zs), len(ys) * len(xs)), f32)
    for k in range(len(zs)):
        fill_row(sheets, k, part == ALONG_Z, out[k])
    return out
