"""The water's surface: level, and only where open water can reach.

Air at the water's level is wet if no rock is above it, or if it is joined to such air at that level. So sea
caves have water, and sealed caves none. The join is followed for `REACH` metres, where the water fades out.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from .basics.jit import kernel
from .basics.limits import TRUNCATION
from .basics.scalars import f32
from .chunks import Chunks, ColumnKey, are_equal
from .field.changes import Box
from .field.field import Field
from .field.field_grid import LEAST_HALF_WIDTH, FieldGrid
from .layers.rivers import OUT_OF_REACH, SlopingWater, river_waters, water_mesh
from .light.nodes import REACH as LIGHT_REACH
from .mesh.grid import CHUNK
from .mesh.join import joined
from .mesh.mesh import Light, Mesh

REACH, FADE = 60.0, 8.0  # m
SOUNDINGS = np.array(
    [18, 14, 11, 8, 6, 4.5, 3, 2, 1, 0.5, 0]
)  # m under the level, at which the bed is sought
LOWERED = 0.02  # m. Level ground at the very same height would flicker through it.
DRY = 30_000  # in place of a number of steps
_CORNERS = slice(1, CHUNK + 2)  # a column's samples that are the corners of its cells


class Slice(NamedTuple):
    """A column at the water's level, indexed [y, x]."""

    depth: np.ndarray  # m down to the bed, and less than 0 in rock
    is_open: np.ndarray


class Water:
    def __init__(self, field: Field, chunks: Chunks, level: float | None) -> None:
        self._chunks, self._level = chunks, level
        # An island is no roof, and a section box lets no water in.
        self._field = replace(field.without(islands=True), section=None)
        self._slices: dict[ColumnKey, Slice | None] = {}

    def mesh(self, key: ColumnKey, older: Mesh | None = None) -> Mesh | None:
        """With the rivers. `older` itself, if it is the same."""
        voxel, sea = self._chunks.voxel(key.level), -math.inf if self._level is None else self._level
        corner, grain = (key.x * CHUNK * voxel, key.y * CHUNK * voxel), LEAST_HALF_WIDTH * voxel
        offsets = np.arange(CHUNK + 1) * voxel
        xs, ys = corner[0] + offsets, corner[1] + offsets
        waters = river_waters(self._field.stack, xs, ys, grain if self._chunks.is_far(key.level) else 0.0)
        if (levels := self._field.generator.water_levels(xs, ys)) is not None:
            waters.append(self._generated_water(xs, ys, levels.ravel()))
        rivers = water_mesh(waters, corner, voxel, sea)
        if not (parts := [part for part in (self._level_mesh(key), rivers) if part]):
            return None
        mesh = joined(parts) if len(parts) > 1 else parts[0]
        records = (
            (each.positions, each.triangles, each.depth, *each.light) for each in (mesh, older or mesh)
        )
        return older if older and are_equal(*records) else mesh

    def _generated_water(self, xs: np.ndarray, ys: np.ndarray, levels: np.ndarray) -> SlopingWater:
        """Return the generator's own rivers and lakes, with their depth over the land."""
        bed = self._field.relief(*(values.ravel() for values in np.meshgrid(xs, ys))).height
        return SlopingWater(np.nan_to_num(levels), np.nan_to_num(levels - bed, nan=OUT_OF_REACH))

    def _level_mesh(self, key: ColumnKey) -> Mesh | None:
        if self._level is None or (own := self._slice(key)) is None:
            return None
        steps, voxel = self._steps(key, own), self._chunks.voxel(key.level)
        is_wet = (steps < DRY) & (own.depth > 0)
        cells = is_wet[:-1, :-1] | is_wet[1:, :-1] | is_wet[:-1, 1:] | is_wet[1:, 1:]
        if not cells.any():
            return None
        stride = CHUNK if own.depth.min() >= SOUNDINGS[0] and not steps.any() else 1
        y, x = np.nonzero(cells[::stride, ::stride])
        first, row = (y * (CHUNK + 1) + x) * stride, (CHUNK + 1) * stride
        corners = first[:, None] + np.array([0, stride, row + stride, 0, row + stride, row])
        used, triangles = np.unique(corners.ravel(), return_inverse=True)
        y, x = np.divmod(used, CHUNK + 1)
        positions = (np.column_stack([x, y, 0 * x]) + self._chunks.style.offset).astype(f32) * f32(voxel)
        positions[:, 2], inside = self._level - LOWERED, steps.ravel()[used].astype(f32) * f32(voxel)
        return Mesh(
            (key.x * CHUNK * voxel, key.y * CHUNK * voxel, 0.0),
            positions,
            np.tile(np.eye(3, dtype=f32)[2], (len(used), 1)),
            triangles.astype(np.int32).reshape(-1, 3),
            # Its occlusion is how much of it shows.
            Light((1 - inside / LIGHT_REACH).clip(0, 1), ((REACH - inside) / FADE).clip(0, 1)),
            {"depth": own.depth.ravel()[used]},
        )

    def _slice(self, key: ColumnKey) -> Slice | None:
        """None if it is all rock."""
        if key not in self._slices:
            self._slices[key] = self._cut(key)
        return self._slices[key]

    def _cut(self, key: ColumnKey) -> Slice | None:
        assert self._level is not None
        level, voxel, (xs, ys) = self._level - LOWERED, self._chunks.voxel(key.level), self._chunks.axes(key)
        survey = replace(self._chunks.field_grid(key).survey, islands=())
        if level < self._chunks.field_grid(key).extent[0]:
            return None
        patch = FieldGrid(
            self._field,
            xs,
            ys,
            max(TRUNCATION, 2 * voxel),
            survey,
            far_voxel=voxel * self._chunks.is_far(key.level),
        )
        if patch.sample(np.array([level]))[0, _CORNERS, _CORNERS].min() >= 0:
            return None
        depth = _depths(
            np.ascontiguousarray(patch.sample(level - SOUNDINGS)[:, _CORNERS, _CORNERS]), SOUNDINGS
        )
        if patch.is_edited:
            above = np.arange(level, max(patch.extent[1], level + 1), max(voxel / 2, 0.5))
            is_open = patch.sample(above).max(axis=0) <= 0
        else:
            is_open = survey.surface.height.reshape(len(ys), len(xs)) < level + 0.5
        return Slice(depth, is_open[_CORNERS, _CORNERS] & (depth > 0))

    def _steps(self, key: ColumnKey, own: Slice) -> np.ndarray:
        """Voxels from open water to each corner, or to the wet corner beside one in rock."""
        if self._chunks.is_far(key.level) or (own.is_open == (own.depth > 0)).all():
            return np.full(own.depth.shape, 0 if own.is_open.any() else DRY)
        around = math.ceil(REACH / self._chunks.width(key.level))
        is_air, is_open = np.zeros((2, *[(2 * around + 1) * CHUNK + 1] * 2), bool)
        for y, x in product(range(2 * around + 1), repeat=2):
            if other := self._slice(ColumnKey(key.level, key.x + x - around, key.y + y - around)):
                at = slice(y * CHUNK, (y + 1) * CHUNK + 1), slice(x * CHUNK, (x + 1) * CHUNK + 1)
                is_air[at], is_open[at] = other.depth > 0, other.is_open
        middle = slice(around * CHUNK, (around + 1) * CHUNK + 1)
        return _flood(is_air, is_open, math.floor(REACH / self._chunks.voxel(key.level)))[middle, middle]

    def inherit(self, older: "Water", boxes: Sequence[Box]) -> None:
        if older._level == self._level:
            self._slices = older._slices.copy()
            for key in self._stale(older, boxes):
                del self._slices[key]

    def _stale(self, older: "Water", boxes: Sequence[Box]) -> Iterator[ColumnKey]:
        """What is all rock at the level stays so, unless an edit comes near that."""
        for key, indices in self._chunks.near(boxes, older._slices).items():
            sight, level = TRUNCATION + 3 * self._chunks.voxel(key.level), self._level or 0.0
            if older._slices[key] or any(
                boxes[i][0][2] - sight < level < boxes[i][1][2] + sight for i in indices
            ):
                yield key

    def differs_in(self, older: "Water", boxes: Sequence[Box], keys: Collection[ColumnKey]) -> set[ColumnKey]:
        """The columns whose water an edit within `boxes`, or a new level, can change."""
        if older._level != self._level:
            return set(keys)
        touched = self._stale(older, boxes)
        if all(are_equal(self._slice(key) or [None], older._slices[key] or [None]) for key in touched):
            return set()
        return set(self._chunks.near(boxes, keys, REACH))

    def forget_all_but(self, keys: Collection[ColumnKey]) -> None:
        """What a column's water was made from stays, so that an edit there is noticed."""
        around = math.ceil(REACH / self._chunks.width(0))
        kept = {ColumnKey(*key).at_least(0) for key in keys}
        wet = [key for key in kept if self._slices.get(key) and not self._chunks.is_far(key.level)]
        steps = list(product(range(-around, around + 1), repeat=2))
        kept.update(ColumnKey(level, x + dx, y + dy) for level, x, y in wet for dx, dy in steps)
        self._slices = {key: held for key, held in self._slices.items() if key in kept}


@kernel
def _depths(samples: np.ndarray, soundings: np.ndarray) -> np.ndarray:
    depths, top = np.empty(samples.shape[1:], f32), len(soundings) - 1
    for y in range(samples.shape[1]):
        for x in range(samples.shape[2]):
            depths[y, x] = -samples[top, y, x] if samples[top, y, x] >= 0 else soundings[0]
            for k in range(top - 1 if samples[top, y, x] < 0 else -1, -1, -1):
                if samples[k, y, x] >= 0:
                    share = samples[k + 1, y, x] / (samples[k + 1, y, x] - samples[k, y, x])
                    depths[y, x] = soundings[k + 1] + (soundings[k] - soundings[k + 1]) * share
                    break
    return depths


@kernel
def _flood(is_air: np.ndarray, is_open: np.ndarray, most: int) -> np.ndarray:
    """Steps from the open cells through the air, along the axes. Rock takes those of the air round it."""
    side, steps = len(is_air), np.full(is_air.shape, DRY, np.int32)
    queue, count, done = np.empty((is_air.size, 2), np.int32), 0, 0
    for y in range(side):
        for x in range(side):
            if is_open[y, x]:
                steps[y, x], queue[count, 0], queue[count, 1], count = 0, y, x, count + 1
    while done < count:
        y, x, done = queue[done, 0], queue[done, 1], done + 1
        for j in range(max(y - 1, 0), min(y + 2, side)):
            for i in range(max(x - 1, 0), min(x + 2, side)):
                if steps[j, i] == DRY and not is_air[j, i]:
                    steps[j, i] = steps[y, x]
                elif steps[j, i] == DRY and (j == y or i == x) and steps[y, x] < most:
                    steps[j, i], queue[count, 0], queue[count, 1], count = steps[y, x] + 1, j, i, count + 1
    return steps
