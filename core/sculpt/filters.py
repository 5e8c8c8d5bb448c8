"""Operations on a block of densities, indexed [z, y, x], for the soft brushes."""

import numpy as np

from ..basics.jit import helper, kernel
from ..basics.limits import TRUNCATION
from ..basics.scalars import HALF, ONE, ZERO, clamp, f32, higher, lerp, lower
from ..layers.bricks import SAMPLES, STEPS

STRIP = 2048  # samples that go through all of a filter's taps together, while they are in the cache
NOTICEABLE = f32(0.5 / STEPS)  # m: half of the smallest step that a brick stores
FAR_SQUARED = 10_000  # stands for the squared distance where no mark is within reach
PAST_DIAGONAL = 1.8  # samples: just over a cell's diagonal, so two that are further apart share no cell
DISTANCE_SLACK = 1.1  # samples by which a density under the brush may fall short of its distance
GENTLEST_SLOPE = 0.8  # a gentler slope is steepened no more than this one


@kernel
def blurred(values: np.ndarray, reach: int) -> np.ndarray:
    """Return the values under a tent filter. Samples within `reach` of the block's sides come out wrong."""
    source = values.reshape(-1)
    for stride in (1, values.shape[2], values.shape[2] * values.shape[1]):  # along x, y and z
        out = np.zeros(len(source), f32)
        for start in range(reach * stride, len(source) - reach * stride, STRIP):
            strip = out[start : min(start + STRIP, len(source) - reach * stride)]
            for tap in range(-reach, reach + 1):
                weight = f32(reach + 1 - abs(tap))
                shifted = source[start + tap * stride :]
                for i in range(len(strip)):
                    strip[i] += weight * shifted[i]
            for i in range(len(strip)):
                strip[i] /= f32((reach + 1) ** 2)  # the sum of the weights
        source = out
    return source.reshape(values.shape)


@kernel
def lifted(values: np.ndarray, weights: np.ndarray, lift: float) -> np.ndarray:
    """Return the values, each moved along z by `lift` samples times its weight.

    Moved values cover those that they are pushed into.
    """
    depth = len(values)
    columns = values[0].size
    source = values.reshape(depth, columns)
    weight = weights.reshape(depth, columns)
    out = values.copy()
    moved = out.reshape(depth, columns)
    distance = f32(abs(lift))
    first, direction = (0, 1) if lift > 0 else (depth - 1, -1)
    written = np.zeros(columns, np.int32)  # how many samples of each column have their new value
    for n in range(depth - 1):  # counted in the direction that the ground moves
        behind, ahead = first + direction * n, first + direction * (n + 1)
        for i in range(columns):
            # Where the two samples land. It is measured from n, so that it rounds alike in any block.
            start, end = distance * weight[behind, i], ONE + distance * weight[ahead, i]
            while f32(written[i] - n) < end and written[i] < depth:
                t = (f32(written[i] - n) - start) / (end - start)
                moved[first + direction * written[i], i] = lerp(source[behind, i], source[ahead, i], t)
                written[i] += 1
    return out


@kernel
def squared_distances(marked: np.ndarray, reach: int) -> np.ndarray:
    """Return each sample's squared distance to the nearest marked one, in samples.

    It looks `reach` samples along each axis. Samples within `reach` of the block's sides come out wrong.
    """
    flat = marked.reshape(-1)
    source = np.empty(marked.size, np.uint16)
    for i in range(len(flat)):
        source[i] = 0 if flat[i] else FAR_SQUARED
    for stride in (1, marked.shape[2], marked.shape[2] * marked.shape[1]):  # along x, y and z
        out = source.copy()
        for start in range(reach * stride, len(source) - reach * stride, STRIP):
            strip = out[start : min(start + STRIP, len(source) - reach * stride)]
            for tap in range(1, reach + 1):
                behind, ahead = source[start - tap * stride :], source[start + tap * stride :]
                _take_nearer(strip, behind, ahead, np.uint16(tap * tap))
        source = out
    return source.reshape(marked.shape)


@helper
def _take_nearer(out: np.ndarray, behind: np.ndarray, ahead: np.ndarray, cost: np.uint16) -> None:
    """Lower each squared distance in `out` to that of either neighbour plus `cost`, where that is less."""
    for i in range(len(out)):
        out[i] = min(out[i], np.uint16(min(behind[i], ahead[i]) + cost))


@kernel
def spread(start: np.ndarray, passable: np.ndarray, steps: int) -> np.ndarray:
    """Return `start`, and the passable samples that `steps` moves along the axes reach from it.

    It does not spread into the samples on the block's sides.
    """
    _, length, width = start.shape
    reached = start.copy()
    free = passable & ~start
    free[0] = free[-1] = False
    free[:, 0] = free[:, -1] = False
    free[:, :, 0] = free[:, :, -1] = False
    is_reached = reached.reshape(-1)
    is_free = free.reshape(-1)
    is_start = start.reshape(-1)
    moves = -1, 1, -width, width, -width * length, width * length
    queue = np.empty(len(is_reached), np.int32)
    count = 0
    # The first step tries every free sample, and the others only the neighbours of the last step's.
    for i in range(len(is_reached)):
        if is_free[i]:
            for move in moves:
                if is_start[i + move]:
                    is_free[i] = False
                    queue[count] = i
                    count += 1
                    break
    done = 0
    for _ in range(steps - 1):
        front = queue[done:count]
        done = count
        for i in front:
            for move in moves:
                if is_free[i + move]:
                    is_free[i + move] = False
                    queue[count] = i + move
                    count += 1
    for i in queue[:count]:
        is_reached[i] = True
    return reached


@kernel
def with_unit_slope(values: np.ndarray, weights: np.ndarray, resolution: float) -> np.ndarray:
    """Return densities with the same surface, but a slope near 1 again where the brush has been."""
    source = values.reshape(-1)
    out = source.copy()
    row = values.shape[2]
    layer = values.shape[2] * values.shape[1]
    # Index i of each of these views belongs to one sample or its neighbour, from the second layer on.
    inner = out[layer:-layer]
    weight = weights.reshape(-1)[layer:]
    here = source[layer:]
    east, west = source[layer + 1 :], source[layer - 1 :]
    north, south = source[layer + row :], source[layer - row :]
    above, below = source[2 * layer :], source
    for i in range(len(inner)):
        dx, dy, dz = east[i] - west[i], north[i] - south[i], above[i] - below[i]
        slope = np.sqrt(dx * dx + dy * dy + dz * dz) * f32(0.5 / resolution)
        # Only a little is made steeper at a time, and only near the surface, where the slope means something.
        nearness = clamp(f32(2) - abs(here[i]), ZERO, ONE)
        least_divisor = lerp(ONE, higher(slope, f32(GENTLEST_SLOPE)), weight[i] * nearness * HALF)
        scaled = clamp(here[i] / higher(slope, least_divisor), f32(-TRUNCATION), f32(TRUNCATION))
        inner[i] = scaled if weight[i] > ZERO else here[i]
    return out.reshape(values.shape)


@kernel
def clamped_to_distances(
    values: np.ndarray, weights: np.ndarray, to_rock: np.ndarray, to_air: np.ndarray, resolution: float
) -> np.ndarray:
    """Return densities that are no larger than the distance to the nearest sample across the surface.

    Under the brush they are not much smaller either, or after many strokes light would take air for rock.
    `to_rock` and `to_air` are from `squared_distances`.
    """
    out = np.empty(values.shape, f32)
    source = values.reshape(-1)
    weight = weights.reshape(-1)
    flat = out.reshape(-1)
    rock, air = to_rock.reshape(-1), to_air.reshape(-1)
    for i in range(len(flat)):
        samples = np.sqrt(f32(np.uint16(rock[i] + air[i])))  # one of the two is 0
        has_least = (samples > f32(PAST_DIAGONAL)) & (weight[i] > ZERO)
        least = (samples - f32(DISTANCE_SLACK)) * f32(resolution) if has_least else ZERO
        size = lower(clamp(abs(source[i]), least, samples * f32(resolution)), f32(TRUNCATION))
        flat[i] = size if source[i] > ZERO else -size
    return out


def as_distances(values: np.ndarray, weights: np.ndarray, resolution: float) -> np.ndarray:
    """Return densities with the same surface that are close to distances again.

    A brush distorts densities, but light, walking and rays rely on their being distances.
    """
    reach = round(TRUNCATION / resolution) + 1
    rock = values > 0
    return clamped_to_distances(
        with_unit_slope(values, weights, resolution),
        weights,
        squared_distances(rock, reach),
        squared_distances(~rock, reach),
        resolution,
    )


@helper
def _dilated(marks: np.ndarray, stride: int) -> np.ndarray:
    """Return flat marks in which each also has the bits of its two neighbours `stride` away."""
    out = marks.copy()
    inner = out[stride:-stride]
    ahead = marks[2 * stride :]
    for i in range(len(inner)):
        inner[i] |= marks[i] | ahead[i]
    return out


@kernel
def bounds(old: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the floor and the ceiling that turn `old` into `new`.

    Each reaches one sample further than it must. Otherwise the old ground would show through between samples.
    """
    before, after = old.reshape(-1), new.reshape(-1)
    marks = np.empty(old.size, np.uint8)  # bit 0 where the density rose, and bit 1 where it fell
    for i in range(len(marks)):
        rose = np.uint8(after[i] - before[i] > NOTICEABLE)
        fell = np.uint8(before[i] - after[i] > NOTICEABLE)
        marks[i] = rose | fell << 1
    marks = _dilated(_dilated(_dilated(marks, 1), old.shape[2]), old.shape[2] * old.shape[1])
    floor, ceiling = np.empty(old.size, f32), np.empty(old.size, f32)
    for i in range(len(marks)):
        floor[i] = after[i] if marks[i] & 1 else f32(-TRUNCATION)
        ceiling[i] = after[i] if marks[i] & 2 else f32(TRUNCATION)
    return floor.reshape(old.shape), ceiling.reshape(old.shape)


@kernel
def blended(old: np.ndarray, target: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return each sample of `old`, moved towards `target` by its weight."""
    out = np.empty(old.shape, f32)
    starts, ends = old.reshape(-1), target.reshape(-1)
    weight = weights.reshape(-1)
    flat = out.reshape(-1)
    for i in range(len(flat)):
        flat[i] = lerp(starts[i], ends[i], weight[i])
    return out


@kernel
def shifts(old: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the change from `old` to `new` wherever `old` is not cut off, and `old` with that change."""
    shift, shifted = np.empty(old.size, f32), np.empty(old.size, f32)
    before, after = old.reshape(-1), new.reshape(-1)
    for i in range(len(shift)):
        shifted[i] = after[i] if abs(before[i]) < f32(TRUNCATION) else before[i]
        shift[i] = shifted[i] - before[i]
    return shift.reshape(old.shape), shifted.reshape(old.shape)


@kernel
def clamped_channel(
    channel: np.ndarray, at_least: np.ndarray, at_most: np.ndarray, start: tuple[int, int, int]
) -> tuple[np.ndarray, bool]:
    """Return a brick's channel clamped between two arrays of the block, and whether that changed it.

    `start` is the z, y and x of the brick's first sample in the block.
    """
    out = np.empty((SAMPLES, SAMPLES, SAMPLES), f32)
    changes = 0
    before = channel if channel.size > 1 else np.full(out.shape, channel[0, 0, 0], f32)
    for z in range(SAMPLES):
        for y in range(SAMPLES):
            for x in range(SAMPLES):
                # Unsigned indices spare numba its check for negative ones.
                at = np.uint64(start[0] + z), np.uint64(start[1] + y), np.uint64(start[2] + x)
                out[z, y, x] = clamp(before[z, y, x], at_least[at], at_most[at])
                changes += out[z, y, x] != before[z, y, x]  # counts without a branch
    return out, changes > 0


@kernel
def marked_layers(marked: np.ndarray, y: int, x: int, side: int) -> np.ndarray:
    """Return for each z whether there is a mark in the square of `side` samples that starts at (x, y)."""
    layers = np.zeros(len(marked), np.bool_)
    marks = marked.view(np.uint8)
    for z in range(len(marked)):
        for row in range(y, y + side):
            found = np.uint8(0)
            for mark in marks[z, row, x : x + side]:
                found |= mark
            if found:
                layers[z] = True
                break
    return layers
