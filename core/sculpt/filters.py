"""Operations on a block of densities, indexed [z, y, x], for the soft brushes."""

import numpy as np

from ..basics.jit import helper, kernel
from ..basics.limits import TRUNCATION
from ..basics.scalars import HALF, ONE, ZERO, clamp, f32, higher, lerp, lower
from ..layers.bricks import SAMPLES, STEPS

STRIP = 2048  # samples that go through all of a filter's taps together, while they are in the cache
NOTICEABLE = f32(0.5 / STEPS)  # m


@kernel
def blurred(values: np.ndarray, reach: int) -> np.ndarray:
    """A tent filter. Samples within `reach` of the block's sides come out wrong."""
    source = values.reshape(-1)
    for stride in (1, values.shape[2], values.shape[2] * values.shape[1]):
        out = np.zeros(len(source), f32)
        for start in range(reach * stride, len(source) - reach * stride, STRIP):
            strip = out[start : min(start + STRIP, len(source) - reach * stride)]
            for tap in range(-reach, reach + 1):
                share, shifted = f32(reach + 1 - abs(tap)), source[start + tap * stride :]
                for i in range(len(strip)):
                    strip[i] += share * shifted[i]
            for i in range(len(strip)):
                strip[i] /= f32((reach + 1) ** 2)
        source = out
    return source.reshape(values.shape)


@kernel
def lifted(values: np.ndarray, weights: np.ndarray, lift: float) -> np.ndarray:
    """Each sample moved along z by `lift` times its weight, in samples. What is pushed into is covered."""
    depth, count = len(values), values[0].size
    source, weight, out = values.reshape(depth, count), weights.reshape(depth, count), values.copy()
    moved, distance = out.reshape(depth, count), f32(abs(lift))
    first, way = (0, 1) if lift > 0 else (depth - 1, -1)
    filled = np.zeros(count, np.int32)
    for n in range(depth - 1):  # counted the way that the ground moves
        a, b = first + way * n, first + way * (n + 1)
        for i in range(count):
            start, end = distance * weight[a, i], ONE + distance * weight[b, i]  # from n, whatever the block
            while f32(filled[i] - n) < end and filled[i] < depth:
                t = (f32(filled[i] - n) - start) / (end - start)
                moved[first + way * filled[i], i] = lerp(source[a, i], source[b, i], t)
                filled[i] += 1
    return out


@kernel
def squared_distances(marked: np.ndarray, reach: int) -> np.ndarray:
    """To the nearest marked sample, in samples. Those within `reach` of the block's sides come out wrong."""
    flat, source = marked.reshape(-1), np.empty(marked.size, np.uint16)
    for i in range(len(flat)):
        source[i] = 0 if flat[i] else 10_000
    for stride in (1, marked.shape[2], marked.shape[2] * marked.shape[1]):
        out = source.copy()
        for start in range(reach * stride, len(source) - reach * stride, STRIP):
            strip = out[start : min(start + STRIP, len(source) - reach * stride)]
            for tap in range(1, reach + 1):
                _take_nearer(
                    strip,
                    source[start - tap * stride :],
                    source[start + tap * stride :],
                    np.uint16(tap * tap),
                )
        source = out
    return source.reshape(marked.shape)


@helper
def _take_nearer(out: np.ndarray, behind: np.ndarray, ahead: np.ndarray, cost: np.uint16) -> None:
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
    marks, is_free, was_start = reached.reshape(-1), free.reshape(-1), start.reshape(-1)
    moves = -1, 1, -width, width, -width * length, width * length
    queue, count = np.empty(len(marks), np.int32), 0
    for i in range(len(marks)):
        if is_free[i]:
            for move in moves:
                if was_start[i + move]:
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
        marks[i] = True
    return reached


@kernel
def levelled(values: np.ndarray, weights: np.ndarray, resolution: float) -> np.ndarray:
    """The same surface, with a slope near 1 again where the brush has been."""
    source, weight = values.reshape(-1), weights.reshape(-1)
    out, row, layer = source.copy(), values.shape[2], values.shape[2] * values.shape[1]
    inner, here, share = out[layer:-layer], source[layer:], weight[layer:]
    east, west, north, south = (
        source[layer + 1 :],
        source[layer - 1 :],
        source[layer + row :],
        source[layer - row :],
    )
    above = source[2 * layer :]
    for i in range(len(inner)):
        dx, dy, dz = east[i] - west[i], north[i] - south[i], above[i] - source[i]
        slope = np.sqrt(dx * dx + dy * dy + dz * dz) * f32(0.5 / resolution)
        # Only a little is made steeper at a time, and only near the surface, where the slope means something.
        gentle = lerp(ONE, higher(slope, f32(0.8)), share[i] * clamp(f32(2) - abs(here[i]), ZERO, ONE) * HALF)
        levelled = clamp(here[i] / higher(slope, gentle), f32(-TRUNCATION), f32(TRUNCATION))
        inner[i] = levelled if share[i] > ZERO else here[i]
    return out.reshape(values.shape)


@kernel
def capped(
    values: np.ndarray, weights: np.ndarray, to_rock: np.ndarray, to_air: np.ndarray, resolution: float
) -> np.ndarray:
    """No density may be larger than the distance to the nearest sample on the other side.

    Under the brush it may not be much smaller either, or after many strokes light would take air for rock.
    """
    out = np.empty(values.shape, f32)
    source, weight, flat = values.reshape(-1), weights.reshape(-1), out.reshape(-1)
    rock, air = to_rock.reshape(-1), to_air.reshape(-1)
    for i in range(len(flat)):
        samples = np.sqrt(f32(np.uint16(rock[i] + air[i])))
        least = (samples - f32(1.1)) * f32(resolution) if (samples > f32(1.8)) & (weight[i] > ZERO) else ZERO
        size = lower(clamp(abs(source[i]), least, samples * f32(resolution)), f32(TRUNCATION))
        flat[i] = size if source[i] > ZERO else -size
    return out


def as_distances(values: np.ndarray, weights: np.ndarray, resolution: float) -> np.ndarray:
    """A brush distorts densities, but light, walking and rays rely on their being distances."""
    reach, rock = round(TRUNCATION / resolution) + 1, values > 0
    return capped(
        levelled(values, weights, resolution),
        weights,
        squared_distances(rock, reach),
        squared_distances(~rock, reach),
        resolution,
    )


@helper
def _widen(marks: np.ndarray, stride: int) -> np.ndarray:
    out = marks.copy()
    inner, ahead = out[stride:-stride], marks[2 * stride :]
    for i in range(len(inner)):
        inner[i] |= marks[i] | ahead[i]
    return out


@kernel
def bounds(old: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The floor and ceiling that turn `old` into `new`.

    Each reaches one sample further than it must. Otherwise the old ground would show through between samples.
    """
    before, after, marks = old.reshape(-1), new.reshape(-1), np.empty(old.size, np.uint8)
    for i in range(len(marks)):
        marks[i] = (
            np.uint8(after[i] - before[i] > NOTICEABLE) | np.uint8(before[i] - after[i] > NOTICEABLE) << 1
        )
    marks = _widen(_widen(_widen(marks, 1), old.shape[2]), old.shape[2] * old.shape[1])
    floor, ceiling = np.empty(old.size, f32), np.empty(old.size, f32)
    for i in range(len(marks)):
        floor[i] = after[i] if marks[i] & 1 else f32(-TRUNCATION)
        ceiling[i] = after[i] if marks[i] & 2 else f32(TRUNCATION)
    return floor.reshape(old.shape), ceiling.reshape(old.shape)


@kernel
def blended(old: np.ndarray, target: np.ndarray, weights: np.ndarray) -> np.ndarray:
    out = np.empty(old.shape, f32)
    a, b, shares, flat = old.reshape(-1), target.reshape(-1), weights.reshape(-1), out.reshape(-1)
    for i in range(len(flat)):
        flat[i] = lerp(a[i], b[i], shares[i])
    return out


@kernel
def shifts(old: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The change wherever `old` is not cut off, and `old` with that change made."""
    shift, shifted = np.empty(old.size, f32), np.empty(old.size, f32)
    before, after = old.reshape(-1), new.reshape(-1)
    for i in range(len(shift)):
        shifted[i] = after[i] if abs(before[i]) < f32(TRUNCATION) else before[i]
        shift[i] = shifted[i] - before[i]
    return shift.reshape(old.shape), shifted.reshape(old.shape)


@kernel
def narrowed(
    bound: np.ndarray, at_least: np.ndarray, at_most: np.ndarray, start: tuple[int, int, int]
) -> tuple[np.ndarray, bool]:
    """A brick's channel clamped by the part of two blocks from `start`, and whether that changed it."""
    out, changes = np.empty((SAMPLES, SAMPLES, SAMPLES), f32), 0
    before = bound if bound.size > 1 else np.full(out.shape, bound[0, 0, 0], f32)
    for z in range(SAMPLES):
        for y in range(SAMPLES):
            for x in range(SAMPLES):
                at = np.uint64(start[0] + z), np.uint64(start[1] + y), np.uint64(start[2] + x)
                out[z, y, x] = clamp(before[z, y, x], at_least[at], at_most[at])
                changes += out[z, y, x] != before[z, y, x]
    return out, changes > 0


@kernel
def marked_layers(marked: np.ndarray, y: int, x: int, side: int) -> np.ndarray:
    """For each z, whether a square of samples holds a mark."""
    layers, marks = np.zeros(len(marked), np.bool_), marked.view(np.uint8)
    for z in range(len(marked)):
        for row in range(y, y + side):
            found = np.uint8(0)
            for mark in marks[z, row, x : x + side]:
                found |= mark
            if found:
                layers[z] = True
                break
    return layers
