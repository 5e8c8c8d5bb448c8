"""Interpolates the sculpt's bricks, to apply them to the ground and to read their paint."""

from itertools import product

import numpy as np

from ..basics.errors import KarstError
from ..basics.jit import helper, inline, kernel
from ..basics.limits import MAX_REFINED_BRICKS, TRUNCATION
from ..basics.noise import Axes
from ..basics.scalars import ZERO, Real, clamp, f32, higher, i64, lerp, lower
from ..shading.materials import MATERIALS
from .bricks import CELLS, SAMPLES, UNTOUCHED, Brick, BrickKey, Sculpt

Location = tuple[int, Real]  # along one axis: a cell of a brick, and the fraction of the way through it
_UNBOUNDED = 1e6  # a factor that moves a bound past any density


def apply_to_grid(
    bricks: dict[BrickKey, Brick], resolution: float, axes: Axes, values: np.ndarray, uncarved: np.ndarray
) -> None:
    """Turn ground densities, indexed [z, y, x], into sculpted ones, in place. `uncarved` has no caves."""
    for key, brick in bricks.items():
        _apply_to_grid(_shaping_channels(brick), key, resolution, axes, values, uncarved)


def apply_to_points(sculpt: Sculpt, points: np.ndarray, values: np.ndarray, uncarved: np.ndarray) -> None:
    """Turn ground densities at (n, 3) points into sculpted ones, in place. `uncarved` has no caves."""
    for key, rows in sculpt.group_points(points):
        brick = sculpt[key]
        if brick is not UNTOUCHED:
            _apply_to_points(_shaping_channels(brick), sculpt.resolution, points, rows, values, uncarved)


def _shaping_channels(brick: Brick) -> tuple[np.ndarray, ...]:
    return brick.offset, brick.floor, brick.ceiling, brick.plug


def paint_at(sculpt: Sculpt, points: np.ndarray, channels: tuple[str, ...] = tuple(MATERIALS)) -> np.ndarray:
    """Return the painted shares at (n, 3) points, with a column for each of the named channels."""
    shares = np.zeros((len(points), len(channels)), f32)
    for key, rows in sculpt.group_points(points):
        brick = sculpt[key]
        for column, name in enumerate(channels):
            if brick.has(name):
                shares[rows, column] = _read_channel(getattr(brick, name), sculpt.resolution, points, rows)
    return shares


def refined(sculpt: Sculpt, resolution: float) -> Sculpt:
    """Return the same sculpt with its samples at most `resolution` metres apart.

    Only an empty sculpt is made coarser, since any other would lose work.
    """
    if not any(sculpt.pages.values()):
        return sculpt if sculpt.resolution == resolution else Sculpt(resolution)
    if resolution < sculpt.resolution:
        brick_count = len(list(sculpt)) * (sculpt.resolution / resolution) ** 3
        if brick_count > MAX_REFINED_BRICKS:
            raise KarstError(
                f"The sculpt is too large for a resolution of {resolution:g} m. Choose a coarser one"
            )
    while sculpt.resolution > resolution:
        sculpt = _subdivided(sculpt)
    return sculpt


def _subdivided(sculpt: Sculpt) -> Sculpt:
    """Return the sculpt with its samples half as far apart, and so with eight bricks for each one."""
    bricks = {}
    for x, y, z in sculpt:
        channels = {name: _upsampled(values) for name, values in sculpt[x, y, z]._asdict().items()}
        for k, j, i in product((0, 1), repeat=3):
            octant = tuple(slice(half * CELLS, half * CELLS + SAMPLES) for half in (k, j, i))
            parts = {name: values[octant] if values.size > 1 else values for name, values in channels.items()}
            bricks[2 * x + i, 2 * y + j, 2 * z + k] = UNTOUCHED.with_channels(**parts)
    return Sculpt(sculpt.resolution / 2).updated(bricks)


def _upsampled(values: np.ndarray) -> np.ndarray:
    """Return a channel with a new sample halfway between each two. A uniform channel stays as it is."""
    if values.size > 1:
        halves = np.arange(2 * SAMPLES - 1)
        for axis in range(3):
            values = (values.take(halves // 2, axis) + values.take((halves + 1) // 2, axis)) / 2
    return values


@inline
def _locate(position: float) -> Location:
    """Return where a coordinate, given in samples from the origin, lies within its brick."""
    cell = np.floor(position)
    return i64(cell) & (CELLS - 1), f32(position - cell)  # the mask is a remainder, as CELLS is a power of 2


@inline
def _interpolate_layer(channel: np.ndarray, k: int, x: Location, y: Location) -> Real:
    """Interpolate bilinearly within the channel's horizontal layer number `k`."""
    i, u = x
    j, v = y
    near = lerp(channel[k, j, i], channel[k, j, i + 1], u)
    far = lerp(channel[k, j + 1, i], channel[k, j + 1, i + 1], u)
    return lerp(near, far, v)


@inline
def _interpolate(channel: np.ndarray, x: Location, y: Location, z: Location) -> Real:
    if channel.size == 1:
        return channel[0, 0, 0]
    k, w = z
    return lerp(_interpolate_layer(channel, k, x, y), _interpolate_layer(channel, k + 1, x, y), w)


@inline
def _untruncated(bound: Real) -> Real:
    """Return a stored bound as it is meant: plus or minus `TRUNCATION` stands for infinity."""
    return bound * f32(_UNBOUNDED) if abs(bound) >= f32(TRUNCATION) else bound


@inline
def _sculpted_density(
    offset: Real, floor: Real, ceiling: Real, plug: Real, ground: Real, uncarved: Real
) -> Real:
    """Return the ground's density after the sculpt, by the formula in `docs/format.md`."""
    ground = higher(ground, lower(uncarved, _untruncated(plug)))
    moved = clamp(ground, f32(-TRUNCATION), f32(TRUNCATION)) + offset
    return clamp(ground if offset == ZERO else moved, _untruncated(floor), _untruncated(ceiling))


@helper
def _locate_axis(axis: np.ndarray, resolution: float, brick: int) -> tuple[int, np.ndarray, np.ndarray]:
    """Return the index at which a rising axis enters a brick, and the cells and fractions inside it."""
    first = end = 0
    for position in axis:
        owner = i64(np.floor(position / resolution)) // CELLS
        # Adding a condition counts the positions for which it holds.
        first += owner < brick
        end += owner <= brick
    cells = np.empty(end - first, np.int64)
    fractions = np.empty(end - first, f32)
    for i in range(end - first):
        cells[i], fractions[i] = _locate(axis[first + i] / resolution)
    return first, cells, fractions


@helper
def _resample(channel: np.ndarray, along_x: tuple, along_y: tuple, along_z: tuple) -> np.ndarray:
    """Return a channel's values, indexed [z, y, x], on the grid of three results of `_locate_axis`."""
    _, xs, us = along_x
    _, ys, vs = along_y
    _, zs, ws = along_z
    out = np.empty((len(zs), len(ys), len(xs)), f32)
    if channel.size == 1:
        out.fill(channel[0, 0, 0])
        return out
    is_on_samples = us.sum() + vs.sum() + ws.sum() == 0
    for k in range(len(zs)):
        for j in range(len(ys)):
            if is_on_samples:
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
    """Apply one brick's shaping channels to the part of a grid that lies in that brick."""
    along_x = _locate_axis(axes[0], resolution, key[0])
    along_y = _locate_axis(axes[1], resolution, key[1])
    along_z = _locate_axis(axes[2], resolution, key[2])
    first_x, first_y, first_z = along_x[0], along_y[0], along_z[0]
    offsets, floors, ceilings, plugs = channels
    offset = _resample(offsets, along_x, along_y, along_z)
    floor = _resample(floors, along_x, along_y, along_z)
    ceiling = _resample(ceilings, along_x, along_y, along_z)
    plug = _resample(plugs, along_x, along_y, along_z)
    for k in range(offset.shape[0]):
        for j in range(offset.shape[1]):
            for i in range(offset.shape[2]):
                # An unsigned index spares numba the test for one that counts from the end.
                in_grid = (np.uint64(first_z + k), np.uint64(first_y + j), np.uint64(first_x + i))
                here = (k, j, i)
                values[in_grid] = _sculpted_density(
                    offset[here], floor[here], ceiling[here], plug[here], values[in_grid], uncarved[in_grid]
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
    """Apply one brick's shaping channels to the points in `rows`, which all lie in that brick."""
    offsets, floors, ceilings, plugs = channels
    for row in rows:
        x, y, z = _locate_point(points, row, resolution)
        offset = _interpolate(offsets, x, y, z)
        floor = _interpolate(floors, x, y, z)
        ceiling = _interpolate(ceilings, x, y, z)
        plug = _interpolate(plugs, x, y, z)
        values[row] = _sculpted_density(offset, floor, ceiling, plug, values[row], uncarved[row])


@kernel
def _read_channel(channel: np.ndarray, resolution: float, points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return a channel's values at the points in `rows`, which all lie in its brick."""
    values = np.empty(len(rows), f32)
    for i, row in enumerate(rows):
        x, y, z = _locate_point(points, row, resolution)
        values[i] = _interpolate(channel, x, y, z)
    return values
