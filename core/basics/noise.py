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

# What `noise3_*` returns: the value, or its derivative along an axis, per unit of the coordinate.
VALUE, ALONG_X, ALONG_Y, ALONG_Z = -1, 0, 1, 2
NOISE3_PEAK = 0.7  # about one value in 100,000 is larger, and `capped` cuts it


class Weights(NamedTuple):
    """How much the values and the slopes at a cell's two ends count towards a point between them."""

    low_value: Real
    low_slope: Real
    high_value: Real
    high_slope: Real


@helper
def scaled(values: np.ndarray, factor: float) -> np.ndarray:
    out = np.empty(len(values))
    for i in range(len(values)):
        out[i] = values[i] * factor
    return out


@inline
def capped(noise: Real) -> Real:
    return clamp(noise, f32(-NOISE3_PEAK), f32(NOISE3_PEAK))


@inline
def lattice_hash(seed: Any, x: Any, y: Any, z: Any) -> Any:
    mixed = u32(u32(x) * u32(0x9E3779B1) + u32(y) * u32(0x7FEB352D) + u32(z) * u32(0x68E31DA5))
    mixed = u32(mixed ^ u32(u32(seed) * u32(0xB5297A4D)))
    mixed = u32(u32(mixed ^ u32(mixed >> u32(15))) * u32(0x2C1B3C6D))
    return u32(u32(mixed ^ u32(mixed >> u32(13))) * u32(0x297A2D39))


@inline
def hash_component(hashed: Any, index: int) -> Real:
    """One of three independent numbers in -1..1."""
    bits = np.int32(u32(hashed >> u32(22 - 10 * index)) & u32(1023))
    return f32(bits) * f32(2 / 1023) - ONE


@inline
def split(coordinate: Any) -> tuple[Any, Real]:
    cell = np.floor(coordinate)
    return np.int32(cell), f32(coordinate - cell)


@inline
def _ease_slope(t: Real) -> Real:
    return f32(6) * t * (ONE - t)


@inline
def _corner2(seed: Any, x: Any, y: Any, dx: Real, dy: Real) -> tuple[Real, Real, Real]:
    hashed = lattice_hash(seed, x, y, 0)
    gx, gy = hash_component(hashed, 0), hash_component(hashed, 1)
    return gx * dx + gy * dy, gx, gy


@inline
def noise2(seed: Any, x: Any, y: Any) -> tuple[Real, Real, Real]:
    """2D noise and its two derivatives."""
    (ix, fx), (iy, fy) = split(x), split(y)
    a, ax, ay = _corner2(seed, ix, iy, fx, fy)
    b, bx, by = _corner2(seed, ix + 1, iy, fx - ONE, fy)
    c, cx, cy = _corner2(seed, ix, iy + 1, fx, fy - ONE)
    d, dx, dy = _corner2(seed, ix + 1, iy + 1, fx - ONE, fy - ONE)
    u, v = ease(fx), ease(fy)
    near, far = lerp(a, b, u), lerp(c, d, u)
    along_x = lerp(lerp(ax, bx, u), lerp(cx, dx, u), v) + _ease_slope(fx) * lerp(b - a, d - c, v)
    along_y = lerp(lerp(ay, by, u), lerp(cy, dy, u), v) + _ease_slope(fy) * (far - near)
    gain = f32(1.5)
    return gain * lerp(near, far, v), gain * along_x, gain * along_y


@inline
def _weights(t: Real, derivative: bool) -> Weights:
    u, du = ease(t), _ease_slope(t)
    if derivative:
        return Weights(-du, (ONE - u) - du * t, du, u + du * (t - ONE))
    return Weights(ONE - u, (ONE - u) * t, u, u * (t - ONE))


@inline
def _blend(w: Weights, low: Real, low_slope: Real, high: Real, high_slope: Real) -> Real:
    return (w.low_value * low + w.low_slope * low_slope) + (w.high_value * high + w.high_slope * high_slope)


@inline
def _carry(w: Weights, low: Real, high: Real) -> Real:
    """Interpolate a slope that a later axis will use."""
    return w.low_value * low + w.high_value * high


@inline
def _along_x(w: Weights, low_hash: Any, high_hash: Any) -> tuple[Real, Real, Real]:
    """The value, y slope and z slope at a point of a lattice edge."""
    return (
        w.low_slope * hash_component(low_hash, 0) + w.high_slope * hash_component(high_hash, 0),
        _carry(w, hash_component(low_hash, 1), hash_component(high_hash, 1)),
        _carry(w, hash_component(low_hash, 2), hash_component(high_hash, 2)),
    )


@inline
def _along_xy(seed: Any, cell: tuple[Any, Any, Any], wx: Weights, wy: Weights) -> tuple[Real, Real]:
    """The value and z slope at a point of a level lattice face."""
    x, y, z = cell
    near = _along_x(wx, lattice_hash(seed, x, y, z), lattice_hash(seed, x + 1, y, z))
    far = _along_x(wx, lattice_hash(seed, x, y + 1, z), lattice_hash(seed, x + 1, y + 1, z))
    return _blend(wy, near[0], near[1], far[0], far[1]), _carry(wy, near[2], far[2])


@kernel
def noise3_points(seed: int, x: np.ndarray, y: np.ndarray, z: np.ndarray, part: int) -> np.ndarray:
    """3D noise at the points (x[i], y[i], z[i])."""
    out = np.empty(len(x), f32)
    for i in range(len(x)):
        (ix, fx), (iy, fy), (iz, fz) = split(x[i]), split(y[i]), split(z[i])
        wx, wy = _weights(fx, part == ALONG_X), _weights(fy, part == ALONG_Y)
        low, low_slope = _along_xy(seed, (ix, iy, iz), wx, wy)
        high, high_slope = _along_xy(seed, (ix, iy, np.int32(iz + 1)), wx, wy)
        out[i] = _blend(_weights(fz, part == ALONG_Z), low, low_slope, high, high_slope)
    return out


@helper
def _fill_line(seed: int, xs: np.ndarray, cell: tuple[int, int], part: int, line: np.ndarray) -> None:
    y, z = cell
    for i in range(len(xs)):
        x, fx = split(xs[i])
        line[0, i], line[1, i], line[2, i] = _along_x(
            _weights(fx, part == ALONG_X), lattice_hash(seed, x, y, z), lattice_hash(seed, x + 1, y, z)
        )


@helper
def _fill_plane(seed: int, xs: np.ndarray, ys: np.ndarray, z: int, part: int, plane: np.ndarray) -> None:
    near, far = np.empty((3, len(xs)), f32), np.empty((3, len(xs)), f32)
    filled = 0
    for j in range(len(ys)):
        cell, fy = split(ys[j])
        y = i64(cell)
        if j == 0 or y != filled:
            if j > 0 and y == filled + 1:
                near, far = far, near
            else:
                _fill_line(seed, xs, (y, z), part, near)
            _fill_line(seed, xs, (y + 1, z), part, far)
            filled = y
        w = _weights(fy, part == ALONG_Y)
        for i in range(len(xs)):
            plane[0, j, i] = _blend(w, near[0, i], near[1, i], far[0, i], far[1, i])
        for i in range(len(xs)):
            plane[1, j, i] = _carry(w, near[2, i], far[2, i])


class Sheets(NamedTuple):
    """A grid's noise before its last stage, along z, which is then made one height at a time."""

    planes: np.ndarray  # (n, 2, len(ys) * len(xs)): values and z slopes on the lattice's level faces
    below: np.ndarray  # for each z, the plane under it. The next one is over it.
    fractions: np.ndarray


@helper
def sheets_of(seed: int, axes: Axes, part: int) -> Sheets:
    """Those of `VALUE` also serve `ALONG_Z`."""
    xs, ys, zs = axes
    levels, count = np.empty(2 * len(zs), np.int64), 0
    below, fractions = np.empty(len(zs), np.int64), np.empty(len(zs), f32)
    for k in range(len(zs)):
        cell, fractions[k] = split(zs[k])
        if not count or cell != levels[count - 2]:
            count += not count or cell != levels[count - 1]
            levels[count - 1], levels[count], count = cell, cell + 1, count + 1
        below[k] = count - 2
    planes = np.empty((count, 2, len(ys), len(xs)), f32)
    for n in range(count):
        _fill_plane(seed, xs, ys, levels[n], part, planes[n])
    return Sheets(planes.reshape(count, 2, len(ys) * len(xs)), below, fractions)


@inline
def fill_row(sheets: Sheets, k: int, along_z: bool, row: np.ndarray) -> None:
    """The noise at the grid's height number `k`."""
    w = _weights(sheets.fractions[k], along_z)
    low, high = sheets.planes[sheets.below[k]], sheets.planes[sheets.below[k] + 1]
    for i in range(len(row)):
        row[i] = _blend(w, low[0, i], low[1, i], high[0, i], high[1, i])


@kernel
def noise3_grid(seed: int, xs: np.ndarray, ys: np.ndarray, zs: np.ndarray, part: int) -> np.ndarray:
    """3D noise on a grid, as one row of len(ys) * len(xs) values for each z."""
    sheets, out = sheets_of(seed, (xs, ys, zs), part), np.empty((len(zs), len(ys) * len(xs)), f32)
    for k in range(len(zs)):
        fill_row(sheets, k, part == ALONG_Z, out[k])
    return out
