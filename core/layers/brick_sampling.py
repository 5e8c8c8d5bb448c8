"""Reads bricks between their samples."""

from itertools import product

import numpy as np

from ..basics.errors import KarstError
from ..basics.jit import helper, inline, kernel
from ..basics.limits import MAX_REFINED_BRICKS, TRUNCATION
from ..basics.noise import Axes
from ..basics.scalars import ZERO, Real, clamp, f32, higher, i64, lerp, lower
from ..shading.materials import MATERIALS
from .bricks import CELLS, SAMPLES, UNTOUCHED, Brick, BrickKey, Sculpt

Location = tuple[int, Real]  # along one axis: a cell of a brick, and a fraction


def apply_to_grid(
    bricks: dict[BrickKey, Brick], resolution: float, axes: Axes, values: np.ndarray, uncarved: np.ndarray
) -> None:
    """Turn ground densities, indexed [z, y, x], into sculpted ones. `uncarved` has no caves."""
    for key, brick in bricks.items():
        _apply_to_grid(brick[:4], key, resolution, axes, values, uncarved)


def apply_to_points(sculpt: Sculpt, points: np.ndarray, values: np.ndarray, uncarved: np.ndarray) -> None:
    for key, rows in sculpt.grouped(points):
        if (brick := sculpt[key]) is not UNTOUCHED:
            _apply_to_points(brick[:4], sculpt.resolution, points, rows, values, uncarved)


def paint_at(sculpt: Sculpt, points: np.ndarray, coats: tuple[str, ...] = tuple(MATERIALS)) -> np.ndarray:
    """(n, coats) shares."""
    shares = np.zeros((len(points), len(coats)), f32)
    for key, rows in sculpt.grouped(points):
        brick = sculpt[key]
        for column, name in enumerate(coats):
            if brick.has(name):
                shares[rows, column] = _read(getattr(brick, name), sculpt.resolution, points, rows)
    return shares


def refined(sculpt: Sculpt, resolution: float) -> Sculpt:
    """The same sculpt with samples at most `resolution` apart. Making it coarser would lose work."""
    if not any(sculpt.pages.values()):
        return sculpt if sculpt.resolution == resolution else Sculpt(resolution)
    if (
        resolution < sculpt.resolution
        and len(list(sculpt)) * (sculpt.resolution / resolution) ** 3 > MAX_REFINED_BRICKS
    ):
        raise KarstError(
            f"The sculpt is too large for a resolution of {resolution:g} m. Choose a coarser one"
        )
    while sculpt.resolution > resolution:
        bricks = {}
        for x, y, z in sculpt:
            channels = {name: _doubled(values) for name, values in sculpt[x, y, z]._asdict().items()}
            for k, j, i in product((0, 1), repeat=3):
                eighth = tuple(slice(half * CELLS, half * CELLS + SAMPLES) for half in (k, j, i))
                parts = {
                    name: values[eighth] if values.size > 1 else values for name, values in channels.items()
                }
                bricks[2 * x + i, 2 * y + j, 2 * z + k] = UNTOUCHED.with_channels(**parts)
        sculpt = Sculpt(sculpt.resolution / 2).updated(bricks)
    return sculpt


def _doubled(values: np.ndarray) -> np.ndarray:
    for axis in range(3 if values.size > 1 else 0):
        halves = np.arange(2 * SAMPLES - 1)
        values = (values.take(halves // 2, axis) + values.take((halves + 1) // 2, axis)) / 2
    return values


@inline
def _locate(position: float) -> Location:
    cell = np.floor(position)
    return i64(cell) & (CELLS - 1), f32(position - cell)


@inline
def _on_level(channel: np.ndarray, k: int, x: Location, y: Location) -> Real:
    (i, u), (j, v) = x, y
    near = lerp(channel[k, j, i], channel[k, j, i + 1], u)
    return lerp(near, lerp(channel[k, j + 1, i], channel[k, j + 1, i + 1], u), v)


@inline
def _interpolate(channel: np.ndarray, x: Location, y: Location, z: Location) -> Real:
    if channel.size == 1:
        return channel[0, 0, 0]
    return lerp(_on_level(channel, z[0], x, y), _on_level(channel, z[0] + 1, x, y), z[1])


@inline
def _untruncated(bound: Real) -> Real:
    return bound * f32(1e6) if abs(bound) >= f32(TRUNCATION) else bound


@inline
def _sculpted(offset: Real, floor: Real, ceiling: Real, plug: Real, ground: Real, uncarved: Real) -> Real:
    ground = higher(ground, lower(uncarved, _untruncated(plug)))
    moved = clamp(ground, f32(-TRUNCATION), f32(TRUNCATION)) + offset
    return clamp(ground if offset == ZERO else moved, _untruncated(floor), _untruncated(ceiling))


@helper
def _locate_axis(axis: np.ndarray, resolution: float, brick: int) -> tuple[int, np.ndarray, np.ndarray]:
    """Where a rising axis enters a brick, and the cells and fractions of the part inside."""
    first = last = 0
    for position in axis:
        owner = i64(np.floor(position / resolution)) // CELLS
        first += owner < brick
        last += owner <= brick
    cells, fractions = np.empty(last - first, np.int64), np.empty(last - first, f32)
    for i in range(last - first):
        cells[i], fractions[i] = _locate(axis[first + i] / resolution)
    return first, cells, fractions


@helper
def _resample(channel: np.ndarray, along_x: tuple, along_y: tuple, along_z: tuple) -> np.ndarray:
    (_, xs, us), (_, ys, vs), (_, zs, ws) = along_x, along_y, along_z
    out = np.empty((len(zs), len(ys), len(xs)), f32)
    if channel.size == 1:
        out.fill(channel[0, 0, 0])
        return out
    on_samples = us.sum() + vs.sum() + ws.sum() == 0
    for k in range(len(zs)):
        for j in range(len(ys)):
            if on_samples:
                for i in range(len(xs)):
                    out[k, j, i] = channel[zs[k], ys[j], xs[i]]
            else:
                for i in range(len(xs)):
                    out[k, j, i] = _interpolate(channel, (xs[i], us[i]), (ys[j], vs[j]), (zs[k], ws[k]))
    return out


@kernel
def _apply_to_grid(
    channels: tuple, key: BrickKey, resolution: float, axes: Axes, values: np.ndarray, uncarved: np.ndarray
) -> None:
    x, y = _locate_axis(axes[0], resolution, key[0]), _locate_axis(axes[1], resolution, key[1])
    z = _locate_axis(axes[2], resolution, key[2])
    offset, floor = _resample(channels[0], x, y, z), _resample(channels[1], x, y, z)
    ceiling, plug = _resample(channels[2], x, y, z), _resample(channels[3], x, y, z)
    for k in range(offset.shape[0]):
        for j in range(offset.shape[1]):
            for i in range(offset.shape[2]):
                at, here = (np.uint64(z[0] + k), np.uint64(y[0] + j), np.uint64(x[0] + i)), (k, j, i)
                values[at] = _sculpted(
                    offset[here], floor[here], ceiling[here], plug[here], values[at], uncarved[at]
                )


@inline
def _locate_point(points: np.ndarray, row: int, resolution: float) -> tuple[Location, Location, Location]:
    return (
        _locate(points[row, 0] / resolution),
        _locate(points[row, 1] / resolution),
        _locate(points[row, 2] / resolution),
    )


@kernel
def _apply_to_points(
    channels: tuple,
    resolution: float,
    points: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    uncarved: np.ndarray,
) -> None:
    offsets, floors, ceilings, plugs = channels
    for row in rows:
        x, y, z = _locate_point(points, row, resolution)
        offset, floor = _interpolate(offsets, x, y, z), _interpolate(floors, x, y, z)
        ceiling, plug = _interpolate(ceilings, x, y, z), _interpolate(plugs, x, y, z)
        values[row] = _sculpted(offset, floor, ceiling, plug, values[row], uncarved[row])


@kernel
def _read(channel: np.ndarray, resolution: float, points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    values = np.empty(len(rows), f32)
    for i, row in enumerate(rows):
        x, y, z = _locate_point(points, row, resolution)
        values[i] = _interpolate(channel, x, y, z)
    return values
