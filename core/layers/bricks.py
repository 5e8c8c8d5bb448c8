"""Sparse sculpt storage.

Each sample is a function of the ground beneath it, `clamp(ground + offset, floor, ceiling)`, where `plug`
first closes the ground's caves. Samples come in bricks of 16 cells a side. A brick repeats its neighbours'
border samples, so that it can be interpolated on its own, at any voxel size.

The bricks above one another form a stack, and a square of stacks forms a page.
"""

import math
import operator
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

CELLS = 16  # along a brick's side
SAMPLES = CELLS + 1
STEPS = 2048  # in a metre, or in a full coat of paint: all values are multiples of its inverse
PAGE = 8  # stacks a side. A changed sculpt copies only the pages that changed.
_MAX_STEPS = 32767  # the largest int16, which is what the file holds

BrickKey = tuple[int, int, int]  # x, y and z, in bricks
Place = tuple[int, int]  # the x and y of a stack or of a page


_paint_of = operator.attrgetter(*MATERIALS)


class Brick(NamedTuple):
    """One cube of the sculpt, which is never changed in place.

    Its channels are float32 and indexed [z, y, x]. Each has 17 samples a side, or one if it is uniform.
    """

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
    jointed: np.ndarray  # from 0 to 1: how far the strokes have left weathered rock, whose edges are sharp

    def with_channels(self, **channels: np.ndarray) -> "Brick":
        """Return this brick with some channels replaced.

        They are rounded as the file will hold them, so that reopening moves nothing.
        Whatever is unchanged or blank stays the very same object, so `is` tells what differs.
        """
        changed = {}
        for name, values in channels.items():
            stored = _as_stored(values)
            if not _equal(stored, getattr(self, name)):
                blank = getattr(UNTOUCHED, name)
                changed[name] = blank if _equal(stored, blank) else stored
        if not changed:
            return self
        brick = self._replace(**changed)
        return UNTOUCHED if all(a is b for a, b in zip(brick, UNTOUCHED, strict=True)) else brick

    @property
    def is_painted(self) -> bool:
        """Whether any material is painted in it."""
        return any(map(operator.is_not, _paint_of(self), _paint_of(UNTOUCHED)))

    def has(self, channel: str) -> bool:
        """Return whether the channel of this name differs from an untouched one."""
        return getattr(self, channel) is not getattr(UNTOUCHED, channel)


# The channels that shape the ground, with the values that they have when untouched.
SHAPING_DEFAULTS = {"offset": 0, "floor": -TRUNCATION, "ceiling": TRUNCATION, "plug": -TRUNCATION}
# The other channels: paint, plants and jointing, which lie on the ground and move with it.
COAT_CHANNELS = tuple(name for name in Brick._fields if name not in SHAPING_DEFAULTS)


def uniform(value: float) -> np.ndarray:
    """Return a channel that has one value throughout."""
    return np.full((1, 1, 1), value, f32)


UNTOUCHED = Brick(**{name: uniform(SHAPING_DEFAULTS.get(name, 0)) for name in Brick._fields})


def _as_stored(values: np.ndarray) -> np.ndarray:
    """Return any array of samples as the channel that the file would give back."""
    return _quantised(np.ascontiguousarray(values, f32))


@kernel
def _quantised(values: np.ndarray) -> np.ndarray:
    """Return the values rounded to whole steps, or a single sample if they are then all equal."""
    out = np.empty(values.shape, f32)
    source = values.reshape(-1)
    flat = out.reshape(-1)
    for i in range(len(flat)):
        steps = np.floor(source[i] * f32(STEPS) + HALF)
        flat[i] = clamp(steps, f32(-_MAX_STEPS), f32(_MAX_STEPS)) * f32(1 / STEPS)
    for value in flat:
        if value != flat[0]:
            return out
    return np.full((1, 1, 1), flat[0], f32)


def _equal(a: np.ndarray, b: np.ndarray) -> bool:
    return a.shape == b.shape and bool((a == b).all())


def page_of(key: Place | BrickKey) -> Place:
    """Return the page that holds a stack or a brick."""
    return key[0] // PAGE, key[1] // PAGE


@dataclass(frozen=True, eq=False)
class Sculpt:
    """An immutable set of bricks. A changed copy shares all that did not change."""

    resolution: float = 1.0  # m between samples
    # The bricks by page, then by stack, and then by z.
    pages: Mapping[Place, Mapping[Place, Mapping[int, Brick]]] = field(default_factory=dict)

    @property
    def brick_size(self) -> float:
        """The side of a brick, in metres."""
        return CELLS * self.resolution

    @cached_property
    def boxes(self) -> np.ndarray:
        """The low and high corner of each stack, in metres, as an (n, 2, 3) array."""
        stacks = (item for page in self.pages.values() for item in page.items())
        corners = [(x, y, min(stack), x + 1, y + 1, max(stack) + 1) for (x, y), stack in stacks]
        return np.array(corners).reshape(-1, 2, 3) * self.brick_size

    @cached_property
    def _pages_along_axes(self) -> tuple[set[int], set[int]]:
        """The x of every page, and the y of every page."""
        return {x for x, _ in self.pages}, {y for _, y in self.pages}

    def stack(self, place: Place) -> Mapping[int, Brick]:
        """Return the bricks above one another at an (x, y), by z."""
        return self.pages.get(page_of(place), {}).get(place, {})

    def __iter__(self) -> Iterator[BrickKey]:
        return ((x, y, z) for page in self.pages.values() for (x, y), stack in page.items() for z in stack)

    def __getitem__(self, key: BrickKey) -> Brick:
        return self.stack(key[:2]).get(key[2], UNTOUCHED)

    def updated(self, bricks: Mapping[BrickKey, Brick]) -> "Sculpt":
        """Return this sculpt with some bricks replaced. A brick that is set to `UNTOUCHED` is removed."""
        stacks: dict[Place, dict[int, Brick]] = {}
        for key, brick in bricks.items():
            if brick is not self[key]:
                place, z = key[:2], key[2]
                if place not in stacks:
                    stacks[place] = dict(self.stack(place))
                stacks[place][z] = brick
        if not stacks:
            return self
        pages = {page: dict(self.pages.get(page, {})) for page in set(map(page_of, stacks))}
        for place, stack in stacks.items():
            page = pages[page_of(place)]
            page[place] = {z: brick for z, brick in stack.items() if brick is not UNTOUCHED}
            if not page[place]:
                del page[place]
        return Sculpt(self.resolution, {**self.pages, **pages})

    def differences(self, other: "Sculpt") -> list[BrickKey]:
        """Return the keys of the bricks that are not the very same objects in both sculpts."""
        keys: list[BrickKey] = []
        for page in _differing_keys(self.pages, other.pages):
            for x, y in _differing_keys(self.pages.get(page, {}), other.pages.get(page, {})):
                keys += [(x, y, z) for z in _differing_keys(self.stack((x, y)), other.stack((x, y)))]
        return keys

    def reach(self, axis: np.ndarray) -> range:
        """Return the indices of the bricks that a rising axis passes through."""
        return range(math.floor(axis[0] / self.brick_size), math.floor(axis[-1] / self.brick_size) + 1)

    def over(self, xs: np.ndarray, ys: np.ndarray) -> dict[BrickKey, Brick]:
        """Return the bricks above and below the points of a horizontal grid."""
        if not self.pages:
            return {}
        # A coarse grid passes most bricks by, and reaches far past all of them.
        page_xs, page_ys = self._pages_along_axes
        places = product(self._indices_in_pages(xs, page_xs), self._indices_in_pages(ys, page_ys))
        return {(x, y, z): brick for x, y in places for z, brick in self.stack((x, y)).items()}

    def _indices_in_pages(self, axis: np.ndarray, pages: set[int]) -> set[int]:
        """Return the brick index of each coordinate along one axis, if it falls in one of these pages."""
        size = self.brick_size
        return {index for at in axis.tolist() if (index := math.floor(at / size)) // PAGE in pages}

    def group_points(self, points: np.ndarray) -> Iterator[tuple[tuple, np.ndarray]]:
        """Yield each brick key that (n, 3) points fall in, with the rows of those points.

        For (n, 2) points it yields the places of stacks. An empty sculpt yields nothing.
        """
        if not self.pages or not len(points):
            return
        keys = np.floor(points / self.brick_size).astype(np.int64)
        order = np.lexsort(keys.T)
        keys = keys[order]
        differs_from_next = (keys[1:] != keys[:-1]).any(axis=1)
        starts = [0, *(np.flatnonzero(differs_from_next) + 1).tolist()]
        ends = [*starts[1:], None]
        for key, start, end in zip(keys[starts].tolist(), starts, ends, strict=True):
            yield tuple(key), order[start:end]

    def top(self, xy: np.ndarray) -> np.ndarray:
        """Return the top of the highest brick over each (n, 2) point, or minus infinity without one."""
        tops = np.full(len(xy), -np.inf)
        for place, rows in self.group_points(xy):
            if stack := self.stack(place):
                tops[rows] = (max(stack) + 1) * self.brick_size
        return tops

    def holds(self, points: np.ndarray) -> np.ndarray:
        """Return whether each (n, 3) point lies in a brick."""
        inside = np.zeros(len(points), bool)
        for key, rows in self.group_points(points):
            inside[rows] = self[key] is not UNTOUCHED
        return inside


def _differing_keys(mine: Mapping, theirs: Mapping) -> list:
    """Return the keys that only one mapping has, or whose values are not the very same object."""
    if mine is theirs:
        return []
    changed = [key for key, value in mine.items() if theirs.get(key) is not value]
    return changed + list(theirs.keys() - mine.keys())
