"""Sparse sculpt storage.

Each sample is a function of the ground beneath it: `clamp(gain * ground + offset, floor, ceiling)`.
Samples come in bricks of 16 cells a side. A brick repeats its neighbours' border samples, so that it can be
interpolated on its own, at any voxel size.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..jit import helper, inline, kernel
from ..scalars import Real, clamp, f32, i64, lerp

CELLS = 16
SAMPLES = CELLS + 1
TRUNCATION = 4.0  # m. A bound this large stands for "this far or further".

BrickKey = tuple[int, int, int]
Axes = tuple[np.ndarray, np.ndarray, np.ndarray]


class Brick(NamedTuple):
    """Float32 channels indexed [z, y, x]: 17 samples a side, or one if uniform. Never changed in place."""

    gain: np.ndarray
    offset: np.ndarray
    floor: np.ndarray
    ceiling: np.ndarray


def uniform(value: float) -> np.ndarray:
    return np.full((1, 1, 1), value, f32)


UNTOUCHED = Brick(uniform(1), uniform(0), uniform(-TRUNCATION), uniform(TRUNCATION))


@dataclass(frozen=True, eq=False)
class Sculpt:
    """An immutable set of bricks. A changed copy shares all that did not change."""

    resolution: float = 1.0  # m between samples
    stacks: Mapping[tuple[int, int], Mapping[int, Brick]] = field(default_factory=dict)  # by (x, y), then z

    @property
    def brick_size(self) -> float:
        return CELLS * self.resolution

    def __iter__(self) -> Iterator[BrickKey]:
        return ((x, y, z) for (x, y), stack in self.stacks.items() for z in stack)

    def __getitem__(self, key: BrickKey) -> Brick:
        return self.stacks.get(key[:2], {}).get(key[2], UNTOUCHED)

    def updated(self, bricks: Mapping[BrickKey, Brick]) -> "Sculpt":
        changed = {key[:2]: dict(self.stacks.get(key[:2], {})) for key in bricks}
        for (x, y, z), brick in bricks.items():
            changed[x, y][z] = brick
        return Sculpt(self.resolution, {**self.stacks, **changed})

    def differences(self, other: "Sculpt") -> list[BrickKey]:
        """The bricks that are not the very same objects in both."""
        if other is self:
            return []
        keys = []
        for place in self.stacks.keys() | other.stacks.keys():
            mine, theirs = self.stacks.get(place, {}), other.stacks.get(place, {})
            if mine is not theirs:
                keys += [(*place, z) for z in mine.keys() | theirs.keys() if mine.get(z) is not theirs.get(z)]
        return keys

    def _reach(self, axis: np.ndarray) -> range:
        return range(
            math.floor(axis[0] / self.resolution) // CELLS,
            math.floor(axis[-1] / self.resolution) // CELLS + 1,
        )

    def _over(self, xs: np.ndarray, ys: np.ndarray) -> Iterator[tuple[BrickKey, Brick]]:
        if self.stacks:
            for x in self._reach(xs):
                for y in self._reach(ys):
                    yield from (((x, y, z), brick) for z, brick in self.stacks.get((x, y), {}).items())

    def spans(self, xs: np.ndarray, ys: np.ndarray) -> list[tuple[float, float]]:
        """The ranges of height that hold bricks, over a level grid."""
        return [
            (z * self.brick_size, (z + 1) * self.brick_size)
            for z in {key[2] for key, _ in self._over(xs, ys)}
        ]

    def top(self, xy: np.ndarray) -> np.ndarray:
        """The top of the highest brick over each (n, 2) point, or minus infinity."""
        tops = np.full(len(xy), -np.inf)
        for place, rows in self._grouped(xy):
            if place in self.stacks:
                tops[rows] = (max(self.stacks[place]) + 1) * self.brick_size
        return tops

    def holds(self, points: np.ndarray) -> np.ndarray:
        """Whether each (n, 3) point lies in a brick."""
        inside = np.zeros(len(points), bool)
        for key, rows in self._grouped(points):
            inside[rows] = self[key] is not UNTOUCHED
        return inside

    def _grouped(self, points: np.ndarray) -> Iterator[tuple[tuple, np.ndarray]]:
        if not self.stacks or not len(points):
            return
        keys = np.floor(points / self.resolution).astype(np.int64) // CELLS
        order = np.lexsort(keys.T)
        ends = np.flatnonzero(np.diff(keys[order], axis=0).any(axis=1)) + 1
        for rows in np.split(order, ends):
            yield tuple(keys[rows[0]].tolist()), rows

    def apply_to_grid(self, axes: Axes, limit: float, values: np.ndarray) -> None:
        """Turn ground densities, indexed [z, y, x], into sculpted ones."""
        heights = self._reach(axes[2])
        for key, brick in self._over(axes[0], axes[1]):
            if key[2] in heights:
                _apply_to_grid(brick, key, self.resolution, axes, limit, values)

    def apply_to_points(self, points: np.ndarray, limit: float, values: np.ndarray) -> None:
        for key, rows in self._grouped(points):
            if (brick := self[key]) is not UNTOUCHED:
                values[rows] = _apply_to_points(brick, points[rows] / self.resolution, limit, values[rows])


@inline
def _locate(position: float) -> tuple[int, Real]:
    """A position in samples, as a cell of its brick and a fraction."""
    cell = np.floor(position)
    return i64(cell) & (CELLS - 1), f32(position - cell)


@inline
def _interpolate(channel: np.ndarray, x: tuple[int, Real], y: tuple[int, Real], z: tuple[int, Real]) -> Real:
    if channel.size == 1:
        return channel[0, 0, 0]
    (i, u), (j, v), (k, w) = x, y, z
    low = lerp(
        lerp(channel[k, j, i], channel[k, j, i + 1], u),
        lerp(channel[k, j + 1, i], channel[k, j + 1, i + 1], u),
        v,
    )
    k += 1
    high = lerp(
        lerp(channel[k, j, i], channel[k, j, i + 1], u),
        lerp(channel[k, j + 1, i], channel[k, j + 1, i + 1], u),
        v,
    )
    return lerp(low, high, w)


@inline
def _untruncated(bound: Real) -> Real:
    return bound * f32(np.inf) if abs(bound) >= f32(TRUNCATION) else bound


@inline
def _sculpted(
    brick: Brick, x: tuple[int, Real], y: tuple[int, Real], z: tuple[int, Real], ground: Real
) -> Real:
    value = _interpolate(brick.gain, x, y, z) * ground + _interpolate(brick.offset, x, y, z)
    floor, ceiling = _interpolate(brick.floor, x, y, z), _interpolate(brick.ceiling, x, y, z)
    return clamp(value, _untruncated(floor), _untruncated(ceiling))


@helper
def _inside(axis: np.ndarray, resolution: float, brick: int) -> tuple[int, int]:
    """The part of a rising axis that lies in a brick."""
    first = last = 0
    for position in axis:
        owner = i64(np.floor(position / resolution)) // CELLS
        first += owner < brick
        last += owner <= brick
    return first, last


@kernel
def _apply_to_grid(
    brick: Brick, key: BrickKey, resolution: float, axes: Axes, limit: float, values: np.ndarray
) -> None:
    xs, ys, zs = axes
    first_x, last_x = _inside(xs, resolution, key[0])
    first_y, last_y = _inside(ys, resolution, key[1])
    first_z, last_z = _inside(zs, resolution, key[2])
    for k in range(first_z, last_z):
        z = _locate(zs[k] / resolution)
        for j in range(first_y, last_y):
            y = _locate(ys[j] / resolution)
            for i in range(first_x, last_x):
                value = _sculpted(brick, _locate(xs[i] / resolution), y, z, values[k, j, i])
                values[k, j, i] = clamp(value, f32(-limit), f32(limit))


@kernel
def _apply_to_points(brick: Brick, positions: np.ndarray, limit: float, ground: np.ndarray) -> np.ndarray:
    out = np.empty_like(ground)
    for i in range(len(ground)):
        x, y, z = _locate(positions[i, 0]), _locate(positions[i, 1]), _locate(positions[i, 2])
        out[i] = clamp(_sculpted(brick, x, y, z, ground[i]), f32(-limit), f32(limit))
    return out
