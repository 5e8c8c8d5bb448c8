"""Interpolates the sculpt's bricks, to apply them to the ground and to read their paint."""

from itertools import product
from typing import NamedTuple

import numpy as np

from ..basics.errors import KarstError
from ..basics.jit import helper, in_groups, inline, kernel
from ..basics.limits import MAX_REFINED_BRICKS, TRUNCATION
from ..basics.noise import Axes
from ..basics.scalars import ZERO, Real, clamp, f32, higher, i64, lerp, lower
from ..shading.materials import MATERIALS
from .bricks import CELLS, SAMPLES, UNTOUCHED, Brick, BrickKey, Sculpt

Location = tuple[int, Real]  # along one axis: a cell of a brick, and the fraction of the way through it
BRICKS_AT_ONCE = 8  # in one call of a kernel
_UNBOUNDED = 1e6  # a factor that moves a bound past any density


def apply_to_grid(
    bricks: dict[BrickKey, Brick], resolution: float, axes: Axes, values: np.ndarray, uncarved: np.ndarray
) -> None:
    """Turn ground densities, indexed [z, y, x], into sculpted ones, in place. `uncarved` has no caves."""
    channels = [channel for brick in bricks.values() for channel in _shaping_channels(brick)]
    for group, keys in in_groups(channels, list(bricks), 4 * BRICKS_AT_ONCE):
        _apply_to_grid(group, keys, resolution, axes, values, uncarved)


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


class _GridAxis(NamedTuple):
    """Where the positions along one axis of a grid lie in the bricks."""

    bricks: np.ndarray
    cells: np.ndarray  # within the brick
    fractions: np.ndarray
    is_dense: bool  # they are the bricks' own samples, one after another


@helper
def _locate_axis(axis: np.ndarray, resolution: float) -> _GridAxis:
    bricks, cells = np.empty(len(axis), np.int64), np.empty(len(axis), np.int64)
    fractions = np.empty(len(axis), f32)
    is_dense = True
    for i, position in enumerate(axis):
        bricks[i] = i64(np.floor(position / resolution)) // CELLS
        cells[i], fractions[i] = _locate(position / resolution)
        is_dense &= fractions[i] == 0 and position == axis[0] + i * resolution
    return _GridAxis(bricks, cells, fractions, is_dense)


@inline
def _stretch_in(axis: _GridAxis, brick: int) -> tuple[int, int]:
    """Return the index at which a rising axis enters a brick, and the one at which it has left it."""
    first = end = 0
    for owner in axis.bricks:
        # Adding a condition counts the positions for which it holds.
        first += owner < brick
        end += owner <= brick
    return first, end


@inline
def _read_row(
    channel: np.ndarray, along_x: _GridAxis, first: int, y: Location, z: Location, out: np.ndarray
) -> None:
    """Fill `out` with a channel's values along a row of a grid, from the index `first` on."""
    if channel.size == 1:
        for i in range(len(out)):
            out[i] = channel[0, 0, 0]
    elif along_x.is_dense and y[1] == 0 and z[1] == 0:
        row = channel[z[0], y[0], along_x.cells[first] :]
        for i in range(len(out)):
            out[i] = row[i]
    else:
        for i in range(len(out)):
            out[i] = _interpolate(channel, (along_x.cells[first + i], along_x.fractions[first + i]), y, z)


@kernel
def _apply_to_grid(
    channels: tuple, keys: np.ndarray, resolution: float, axes: Axes, values: np.ndarray, uncarved: np.ndarray
) -> None:
    """Apply some bricks to the parts of a grid that lie in them. Each has four of the `channels`."""
    along_x = _locate_axis(axes[0], resolution)
    along_y = _locate_axis(axes[1], resolution)
    along_z = _locate_axis(axes[2], resolution)
    room = np.empty((6, len(axes[0]) * len(axes[1])), f32)
    for number in range(len(keys)):
        stretches = (
            _stretch_in(along_x, keys[number, 0]),
            _stretch_in(along_y, keys[number, 1]),
            _stretch_in(along_z, keys[number, 2]),
        )
        at = 4 * number
        own = channels[at], channels[at + 1], channels[at + 2], channels[at + 3]
        _apply_brick(own, stretches, (along_x, along_y, along_z), room, values, uncarved)


@inline
def _apply_brick(
    channels: tuple, stretches: tuple, axes: tuple, room: np.ndarray, values: np.ndarray, uncarved: np.ndarray
) -> None:
    """Apply one brick to its `stretches` of a grid, a layer at a time.

    The four channels and the two densities of that layer are put side by side in `room`, to be vectorised.
    """
    along_x, along_y, along_z = axes
    (first_x, end_x), (first_y, end_y), (first_z, end_z) = stretches
    width = end_x - first_x
    count = width * (end_y - first_y)
    for k in range(first_z, end_z if count else first_z):
        z = along_z.cells[k], along_z.fractions[k]
        for j in range(first_y, end_y):
            start = (j - first_y) * width
            for number in range(4):
                y = along_y.cells[j], along_y.fractions[j]
                _read_row(channels[number], along_x, first_x, y, z, room[number, start : start + width])
            for i in range(width):
                here = np.uint64(k), np.uint64(j), np.uint64(first_x + i)
                room[4, np.uint64(start + i)], room[5, np.uint64(start + i)] = values[here], uncarved[here]
        ground = room[4]
        for i in range(count):
            ground[i] = _sculpted_density(
                room[0, i], room[1, i], room[2, i], room[3, i], ground[i], room[5, i]
            )
        for j in range(first_y, end_y):
            for i in range(width):
                values[k, j, np.uint64(first_x + i)] = ground[np.uint64((j - first_y) * width + i)]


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
