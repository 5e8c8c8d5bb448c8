"""The sea: level water, and only where open water can reach.

Air at the water's level is wet if no rock is above it, or if it is joined to such air at that level. So sea
caves have water, and sealed caves none. The join is followed for `REACH` metres, where the water fades out.
Through dug ground, `flooding` follows it all the way.
"""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from ..basics.arrays import has_any
from ..basics.jit import kernel, quick_kernel
from ..basics.limits import TRUNCATION
from ..basics.scalars import ONE, ZERO, clamp, f32, lower
from ..basics.vectors import set_row
from ..chunks import Chunks, are_equal
from ..column_grid import ColumnKey
from ..field.changes import Box
from ..field.field import Field
from ..field.field_grid import FieldGrid
from ..light.nodes import REACH as LIGHT_REACH
from ..mesh.grid import CHUNK
from ..mesh.mesh import Light, Mesh
from .cells import at_any_corner, triangulate
from .flooding import Flood

REACH = 60.0  # m from open water
FADE = 8.0  # m at the end of that reach, over which the water fades out
# Metres under the level at which the bed is sought, from the deepest up.
SOUNDINGS = np.array([18, 14, 11, 8, 6, 4.5, 3, 2, 1, 0.5, 0])
LOWERED = 0.02  # m that the water lies under its level. Ground at the very same height would flicker.
SHORE_HEIGHT = 0.5  # m: unedited land that is less than this above the water is no roof
MIN_ROOF_STEP = 0.5  # m between the samples that look for a roof over edited ground
DEPTH_PROBES = 64  # that look for rock between a point and the surface
DRY = 30_000  # in place of a number of steps
_CORNERS = slice(1, CHUNK + 2)  # a column's samples that are the corners of its cells
_ALL_OPEN, _ALL_DRY = (np.full((CHUNK + 1, CHUNK + 1), steps, np.int32) for steps in (0, DRY))


class Slice(NamedTuple):
    """The corners of a column's cells at the water's level, indexed [y, x]."""

    depth: np.ndarray  # m down to the bed, and less than 0 in rock
    is_open: np.ndarray  # whether it is air with no rock above it


class Sea:
    """Makes the level water of one field's columns, and keeps the slices that it is made from."""

    def __init__(
        self,
        field: Field,
        chunks: Chunks,
        water_level: float | None,
        flood: Callable[[ColumnKey], Flood | None],
    ) -> None:
        """`flood` gives the water that has flowed into a column's dug ground."""
        self._field = field
        self._chunks = chunks
        self._water_level = water_level
        self._flood = flood
        self._slices: dict[ColumnKey, Slice | None] = {}

    def mesh(self, key: ColumnKey, bed: np.ndarray | None) -> Mesh | None:
        """Return the flat surface at the water's level, or None if no cell of the column is wet."""
        assert self._water_level is not None
        own = self._slice(key) if bed is None else _slice_over(bed, self._water_level - LOWERED)
        if own is None:
            return None
        steps = self._steps_from_open(key, own)
        fed_steps = steps
        if (flood := self._flood(key)) and (is_fed := flood.level == self._water_level).any():
            # What is fed through dug ground shows in full, and so does the rock's edge beside it.
            fed_steps = np.minimum(steps, _flood(is_fed, is_fed, 0))
        voxel = self._chunks.voxel(key.level)
        sizes = float(voxel), float(self._chunks.style.offset), float(self._water_level - LOWERED)
        (positions, normals), (sky, opacity, depth), triangles = _surface(own.depth, steps, fed_steps, sizes)
        if not len(triangles):
            return None
        return Mesh(
            origin=(key.x * CHUNK * voxel, key.y * CHUNK * voxel, 0.0),
            positions=positions,
            normals=normals,
            triangles=triangles,
            light=Light(sky, opacity),  # water's occlusion is how much of it shows
            attributes={"depth": depth},
        )

    def holds(self, point: np.ndarray) -> bool:
        """Return whether a point lies under the sea's surface, with no rock between the two."""
        if self._water_level is None or point[2] >= self._water_level:
            return False
        heights = np.linspace(point[2], self._water_level - LOWERED, DEPTH_PROBES)
        if self._field.density(np.column_stack([np.tile(point[:2], (DEPTH_PROBES, 1)), heights])).max() > 0:
            return False
        corners = np.round(point[:2] / self._chunks.voxel(0) - self._chunks.style.offset).astype(np.int64)
        column, (x, y) = np.divmod(corners, CHUNK)
        key = ColumnKey(0, *column.tolist())
        own = self._slice(key)
        return bool(own and self._steps_from_open(key, own)[y, x] < DRY)

    def _slice(self, key: ColumnKey) -> Slice | None:
        """Return a column's slice, or None if it is all rock there. It is sampled on first use."""
        if key not in self._slices:
            self._slices[key] = self._sample_slice(key)
        return self._slices[key]

    def _sample_slice(self, key: ColumnKey) -> Slice | None:
        assert self._water_level is not None
        height = self._water_level - LOWERED
        lowest_air, _ = self._chunks.outline(key).extent
        if height < lowest_air:
            return None

        voxel = self._chunks.voxel(key.level)
        xs, ys = self._chunks.axes(key)
        survey = self._chunks.field_grid(key).survey.without_islands()
        far_voxel = voxel if self._chunks.is_far(key.level) else 0.0
        grid = FieldGrid(self._field, xs, ys, max(TRUNCATION, 2 * voxel), survey, far_voxel=far_voxel)
        if grid.sample(np.array([height]))[0, _CORNERS, _CORNERS].min() >= 0:
            return None

        densities = grid.sample(height - SOUNDINGS)[:, _CORNERS, _CORNERS]
        depth = _depths(np.ascontiguousarray(densities), SOUNDINGS)
        if grid.is_edited:
            _, highest_rock = grid.extent
            above = np.arange(height, max(highest_rock, height + 1), max(voxel / 2, MIN_ROOF_STEP))
            has_no_roof = grid.sample(above).max(axis=0) <= 0
        else:
            has_no_roof = survey.surface.height.reshape(len(ys), len(xs)) < height + SHORE_HEIGHT
        return Slice(depth, has_no_roof[_CORNERS, _CORNERS] & (depth > 0))

    def _steps_from_open(self, key: ColumnKey, own: Slice) -> np.ndarray:
        """Return the voxels from open water to each corner of a column's slice, or `DRY`.

        A corner in rock gets those of a wet corner beside it.
        """
        # Far columns follow no joins, and one whose air is all open has none to follow.
        if self._chunks.is_far(key.level) or (own.is_open == (own.depth > 0)).all():
            return _ALL_OPEN if has_any(own.is_open.ravel()) else _ALL_DRY

        # Flood a square of columns that has this one in its middle.
        radius = math.ceil(REACH / self._chunks.width(key.level))  # in columns
        side = (2 * radius + 1) * CHUNK + 1
        is_air = np.zeros((side, side), bool)
        is_open = np.zeros((side, side), bool)
        for y, x in product(range(2 * radius + 1), repeat=2):
            if other := self._slice(ColumnKey(key.level, key.x + x - radius, key.y + y - radius)):
                at = _corners_of(y), _corners_of(x)
                is_air[at] = other.depth > 0
                is_open[at] = other.is_open
        steps = _flood(is_air, is_open, math.floor(REACH / self._chunks.voxel(key.level)))
        return steps[_corners_of(radius), _corners_of(radius)].copy()

    def inherit(self, older: "Sea", boxes: Sequence[Box]) -> None:
        """Take over the slices of a field that differs only within `boxes`, if the water level is equal."""
        if older._water_level == self._water_level:
            self._slices = older._slices.copy()
            for key in self._stale_slices(older, boxes):
                del self._slices[key]

    def _stale_slices(self, older: "Sea", boxes: Sequence[Box]) -> Iterator[ColumnKey]:
        """Yield the columns whose slice in `older` an edit within `boxes` can change.

        An edit at any height can roof a slice that has air. One that is all rock stays so, unless the edit
        comes near the water's level.
        """
        height = self._water_level or 0.0
        for key, indices in self._chunks.columns_near(boxes, older._slices).items():
            margin = TRUNCATION + 3 * self._chunks.voxel(key.level)
            near = (boxes[i] for i in indices)
            if older._slices[key] or any(low[2] - margin < height < high[2] + margin for low, high in near):
                yield key

    def changed_columns(
        self, older: "Sea", boxes: Sequence[Box], keys: Collection[ColumnKey]
    ) -> set[ColumnKey]:
        """Return the columns among `keys` whose water an edit within `boxes`, or a new level, can change."""
        if older._water_level != self._water_level:
            return set(keys)
        stale = self._stale_slices(older, boxes)
        if all(_is_same_slice(self._slice(key), older._slices[key]) for key in stale):
            return set()
        return set(self._chunks.columns_near(boxes, keys, REACH))

    def forget_all_but(self, keys: Collection[ColumnKey]) -> None:
        """Free the slices that none of these columns needs.

        The neighbours that a column's water was made from stay, so that an edit there is noticed.
        """
        kept = {key.at_least(0) for key in keys}
        wet = [key for key in kept if self._slices.get(key) and not self._chunks.is_far(key.level)]
        radius = math.ceil(REACH / self._chunks.width(0))  # in columns
        shifts = list(product(range(-radius, radius + 1), repeat=2))
        kept.update(ColumnKey(level, x + dx, y + dy) for level, x, y in wet for dx, dy in shifts)
        self._slices = {key: own for key, own in self._slices.items() if key in kept}


def _slice_over(bed: np.ndarray, height: float) -> Slice:
    """Return the slice at a height over open ground, whose heights are given."""
    return Slice(*_depths_over(np.ascontiguousarray(bed), float(height)))


@quick_kernel
def _depths_over(bed: np.ndarray, height: float) -> tuple[np.ndarray, np.ndarray]:
    depth, is_open = np.empty_like(bed), np.empty(bed.shape, np.bool_)
    for y in range(len(bed)):
        for x in range(len(bed)):
            depth[y, x] = lower(f32(height) - bed[y, x], f32(SOUNDINGS[0]))
            is_open[y, x] = depth[y, x] > 0
    return depth, is_open


@quick_kernel
def _surface(depths: np.ndarray, steps: np.ndarray, fed_steps: np.ndarray, sizes: tuple) -> tuple:
    """Return the sea's positions and normals, its sky light, opacity and depth, and its triangles.

    `sizes` are the voxel, the offset of the samples in voxels, and the height of the water.
    """
    voxel, offset, height = sizes
    is_wet, is_open_sea = np.empty(depths.shape, np.bool_), True
    for y in range(CHUNK + 1):
        for x in range(CHUNK + 1):
            is_wet[y, x] = (fed_steps[y, x] < DRY) & (depths[y, x] > 0)
            is_open_sea &= (depths[y, x] >= SOUNDINGS[0]) & (steps[y, x] == 0)
    # Water that is deep and open everywhere needs only one quad.
    used, triangles = triangulate(at_any_corner(is_wet), CHUNK if is_open_sea else 1)
    vectors, values = np.zeros((2, len(used), 3), f32), np.empty((3, len(used)), f32)
    for n, corner in enumerate(used):
        y, x = divmod(corner, CHUNK + 1)
        set_row(vectors[0], n, 0, ((x + offset) * voxel, (y + offset) * voxel, height))
        vectors[1, n, 2] = ONE
        values[0, n] = clamp(ONE - f32(steps[y, x] * voxel / LIGHT_REACH), ZERO, ONE)
        values[1, n] = clamp(f32((REACH - fed_steps[y, x] * voxel) / FADE), ZERO, ONE)
        values[2, n] = depths[y, x]
    return vectors, values, triangles


def _is_same_slice(a: Slice | None, b: Slice | None) -> bool:
    if a is None or b is None:
        return a is b
    return are_equal(a, b)


def _corners_of(column: int) -> slice:
    """Return where a column's corners lie along one axis of a square of columns. Neighbours share a row."""
    return slice(column * CHUNK, (column + 1) * CHUNK + 1)


@kernel
def _depths(samples: np.ndarray, soundings: np.ndarray) -> np.ndarray:
    """Return the metres down to the bed at each [y, x], from the densities at each of the `soundings`.

    It is at most the deepest sounding. Where the water's level is in rock, it is minus the density there.
    """
    depths = np.empty(samples.shape[1:], f32)
    top = len(soundings) - 1
    for y in range(samples.shape[1]):
        for x in range(samples.shape[2]):
            at_level = samples[top, y, x]
            depths[y, x] = -at_level if at_level >= 0 else soundings[0]
            if at_level < 0:
                for k in range(top - 1, -1, -1):
                    if samples[k, y, x] >= 0:  # the bed lies between this sounding and the one above
                        share = samples[k + 1, y, x] / (samples[k + 1, y, x] - samples[k, y, x])
                        depths[y, x] = soundings[k + 1] + (soundings[k] - soundings[k + 1]) * share
                        break
    return depths


@kernel
def _flood(is_air: np.ndarray, is_open: np.ndarray, max_steps: int) -> np.ndarray:
    """Return the steps to each corner from the open ones, through the air and along the axes, or `DRY`.

    Rock takes the steps of the first air round it that the flood reaches, also diagonally.
    """
    side = len(is_air)
    steps = np.full(is_air.shape, DRY, np.int32)
    queue = np.empty((is_air.size, 2), np.int32)
    head = tail = 0
    for y in range(side):
        for x in range(side):
            if is_open[y, x]:
                steps[y, x] = 0
                queue[tail, 0], queue[tail, 1] = y, x
                tail += 1
    while head < tail:
        y, x = queue[head, 0], queue[head, 1]
        head += 1
        for j in range(max(y - 1, 0), min(y + 2, side)):
            for i in range(max(x - 1, 0), min(x + 2, side)):
                if steps[j, i] == DRY and not is_air[j, i]:
                    steps[j, i] = steps[y, x]
                elif steps[j, i] == DRY and (j == y or i == x) and steps[y, x] < max_steps:
                    steps[j, i] = steps[y, x] + 1
                    queue[tail, 0], queue[tail, 1] = j, i
                    tail += 1
    return steps
