"""Sparse sculpt storage.

Each sample is a function of the ground beneath it, `clamp(ground + offset, floor, ceiling)`, where `plug`
first closes the ground's caves. Samples come in bricks of 16 cells a side. A brick repeats its neighbours'
border samples, so that it can be interpolated on its own, at any voxel size.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from ..basics.jit import kernel
from ..basics.limits import TRUNCATION
from ..basics.scalars import HALF, clamp, f32
from ..shading.materials import MATERIALS

CELLS = 16
SAMPLES = CELLS + 1
STEPS = 2048  # in a metre, or in a full coat of paint: all values are multiples of its inverse
PAGE = 8  # stacks a side. A changed sculpt copies only the pages that changed.

BrickKey = tuple[int, int, int]
Place = tuple[int, int]


class Brick(NamedTuple):
    """Float32 channels indexed [z, y, x]: 17 samples a side, or one if uniform. Never changed in place."""

    offset: np.ndarray
    floor: np.ndarray
    ceiling: np.ndarray
    plug: np.ndarray
    # Paint: each material's share. What they leave is placed by the rules.
    soil: np.ndarray
    grass: np.ndarray
    rock: np.ndarray
    snow: np.ndarray
    sand: np.ndarray
    gravel: np.ndarray
    moss: np.ndarray
    clay: np.ndarray
    plants: np.ndarray  # added to their natural density of 1

    def with_channels(self, **channels: np.ndarray) -> "Brick":
        """Rounded as the file will hold them, so that reopening moves nothing.

        Whatever is unchanged or blank stays the very same object, so `is` tells what differs.
        """
        changed = {}
        for name, values in channels.items():
            stored, before, blank = _as_stored(values), getattr(self, name), getattr(UNTOUCHED, name)
            if not _equal(stored, before):
                changed[name] = blank if _equal(stored, blank) else stored
        if not changed:
            return self
        brick = self._replace(**changed)
        return UNTOUCHED if all(a is b for a, b in zip(brick, UNTOUCHED, strict=True)) else brick

    @property
    def is_painted(self) -> bool:
        return any(map(self.has, MATERIALS))

    def has(self, channel: str) -> bool:
        return getattr(self, channel) is not getattr(UNTOUCHED, channel)


SHAPING = {"offset": 0, "floor": -TRUNCATION, "ceiling": TRUNCATION, "plug": -TRUNCATION}  # when untouched
COATS = tuple(
    name for name in Brick._fields if name not in SHAPING
)  # all that lies on the ground, and moves with it


def uniform(value: float) -> np.ndarray:
    return np.full((1, 1, 1), value, f32)


UNTOUCHED = Brick(**{name: uniform(SHAPING.get(name, 0)) for name in Brick._fields})


def _as_stored(values: np.ndarray) -> np.ndarray:
    return _rounded(np.ascontiguousarray(values, f32))


@kernel
def _rounded(values: np.ndarray) -> np.ndarray:
    out = np.empty(values.shape, f32)
    source, flat = values.reshape(-1), out.reshape(-1)
    for i in range(len(flat)):
        flat[i] = clamp(np.floor(source[i] * f32(STEPS) + HALF), f32(-32767), f32(32767)) * f32(1 / STEPS)
    for value in flat:
        if value != flat[0]:
            return out
    return np.full((1, 1, 1), flat[0], f32)


def _equal(a: np.ndarray, b: np.ndarray) -> bool:
    return a.shape == b.shape and bool((a == b).all())


def page_of(key: Place | BrickKey) -> Place:
    return key[0] // PAGE, key[1] // PAGE


@dataclass(frozen=True, eq=False)
class Sculpt:
    """An immutable set of bricks. A changed copy shares all that did not change."""

    resolution: float = 1.0  # m between samples
    pages: Mapping[Place, Mapping[Place, Mapping[int, Brick]]] = field(default_factory=dict)

    @property
    def brick_size(self) -> float:
        return CELLS * self.resolution

    @cached_property
    def boxes(self) -> np.ndarray:
        """(n, 2, 3): the low and high corner of each stack, in metres."""
        stacks = (item for page in self.pages.values() for item in page.items())
        ends = [(x, y, min(stack), x + 1, y + 1, max(stack) + 1) for (x, y), stack in stacks]
        return np.array(ends).reshape(-1, 2, 3) * self.brick_size

    @cached_property
    def _pages_along_axes(self) -> tuple[set[int], set[int]]:
        return {x for x, _ in self.pages}, {y for _, y in self.pages}

    def stack(self, place: Place) -> Mapping[int, Brick]:
        """The bricks above one another at an (x, y), by z."""
        return self.pages.get(page_of(place), {}).get(place, {})

    def __iter__(self) -> Iterator[BrickKey]:
        return ((x, y, z) for page in self.pages.values() for (x, y), stack in page.items() for z in stack)

    def __getitem__(self, key: BrickKey) -> Brick:
        return self.stack(key[:2]).get(key[2], UNTOUCHED)

    def updated(self, bricks: Mapping[BrickKey, Brick]) -> "Sculpt":
        stacks: dict[Place, dict[int, Brick]] = {}
        for key, brick in bricks.items():
            if brick is not self[key]:
                stacks.setdefault(key[:2], dict(self.stack(key[:2])))[key[2]] = brick
        if not stacks:
            return self
        pages = {page: dict(self.pages.get(page, {})) for page in set(map(page_of, stacks))}
        for place, stack in stacks.items():
            pages[page_of(place)][place] = {z: brick for z, brick in stack.items() if brick is not UNTOUCHED}
        kept = {
            page: {place: stack for place, stack in held.items() if stack} for page, held in pages.items()
        }
        return Sculpt(self.resolution, {**self.pages, **kept})

    def differences(self, other: "Sculpt") -> list[BrickKey]:
        """The bricks that are not the very same objects in both."""
        return [
            (*place, z)
            for page in _differing(self.pages, other.pages)
            for place in _differing(self.pages.get(page, {}), other.pages.get(page, {}))
            for z in _differing(self.stack(place), other.stack(place))
        ]

    def reach(self, axis: np.ndarray) -> range:
        """The bricks along a rising axis."""
        return range(math.floor(axis[0] / self.brick_size), math.floor(axis[-1] / self.brick_size) + 1)

    def over(self, xs: np.ndarray, ys: np.ndarray) -> dict[BrickKey, Brick]:
        """The bricks above and below the points of a level grid."""
        if not self.pages:
            return {}
        # A coarse grid passes most bricks by, and reaches far past all of them.
        size, (across, along) = self.brick_size, self._pages_along_axes
        columns, rows = (
            {index for at in axis.tolist() if (index := math.floor(at / size)) // PAGE in pages}
            for axis, pages in ((xs, across), (ys, along))
        )
        places = product(columns, rows)
        return {(x, y, z): brick for x, y in places for z, brick in self.stack((x, y)).items()}

    def grouped(self, points: np.ndarray) -> Iterator[tuple[tuple, np.ndarray]]:
        """Each key that (n, 3) or (n, 2) points fall in, with the rows of those points."""
        if not self.pages or not len(points):
            return
        keys = np.floor(points / self.brick_size).astype(np.int64)
        order = np.lexsort(keys.T)
        keys = keys[order]
        starts = [0, *(np.flatnonzero((keys[1:] != keys[:-1]).any(axis=1)) + 1).tolist()]
        for key, start, end in zip(keys[starts].tolist(), starts, [*starts[1:], None], strict=True):
            yield tuple(key), order[start:end]

    def top(self, xy: np.ndarray) -> np.ndarray:
        """The top of the highest brick over each (n, 2) point, or minus infinity."""
        tops = np.full(len(xy), -np.inf)
        for place, rows in self.grouped(xy):
            if stack := self.stack(place):
                tops[rows] = (max(stack) + 1) * self.brick_size
        return tops

    def holds(self, points: np.ndarray) -> np.ndarray:
        """Whether each (n, 3) point lies in a brick."""
        inside = np.zeros(len(points), bool)
        for key, rows in self.grouped(points):
            inside[rows] = self[key] is not UNTOUCHED
        return inside


def _differing(mine: Mapping, theirs: Mapping) -> list:
    if mine is theirs:
        return []
    return [key for key, value in mine.items() if theirs.get(key) is not value] + list(
        theirs.keys() - mine.keys()
    )
