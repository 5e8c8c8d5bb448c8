"""The unlit chunks of one field, each sampled and meshed once."""

import math
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .basics.limits import TRUNCATION
from .field.changes import Box
from .field.field import Field
from .field.field_grid import FieldGrid
from .field.fine_relief import FineRelief
from .generators.generator import Survey
from .generators.surface import normals_of
from .mesh.block_materials import block_materials, painted
from .mesh.blocks import blocks
from .mesh.grid import CHUNK, SAMPLES, ChunkMesh, rock_rows
from .mesh.marching_cubes import marching_cubes
from .mesh.slopes import sample_limit
from .mesh.stacking import Stacked
from .mesh.styles import STYLES, Style
from .mesh.surface_nets import surface_nets
from .shading.cover import ShadedPoint
from .shading.materials import Climate

MESH_LIMIT = 2.0  # voxels: further than any corner of a cell that the surface crosses
FAR_VOXEL = 1.5  # m: past this, levels above 0 are far
_SMOOTH_MESHERS = {STYLES["SMOOTH"]: surface_nets, STYLES["MARCHING_CUBES"]: marching_cubes}


class ColumnKey(NamedTuple):
    level: int  # each level doubles the voxel size
    x: int
    y: int

    def at_least(self, level: int) -> "ColumnKey":
        """Itself, or the column of a coarser level that holds it."""
        up = max(level - self.level, 0)
        return ColumnKey(self.level + up, self.x >> up, self.y >> up)


class ChunkKey(NamedTuple):
    level: int
    x: int
    y: int
    z: int


class Chunk(NamedTuple):
    surface: ChunkMesh
    attributes: dict[str, np.ndarray]  # as in `Mesh`
    materials: np.ndarray | None  # of each triangle of blocks
    rock: np.ndarray  # the signs of its samples, as `rock_rows` gives them

    def looks_like(self, other: "Chunk") -> bool:
        return self is other or are_equal(
            *((*chunk.surface, chunk.attributes.get("paint"), chunk.materials) for chunk in (self, other))
        )


class Layout(NamedTuple):
    heights: list[int]  # the z of every chunk of a column that the surface may pass through, rising
    underground: float  # voxels: any other chunk is rock below this, and air above


def are_equal(mine: Iterable, theirs: Iterable) -> bool:
    """For records of arrays, any of which may be None."""
    return all(map(np.array_equal, mine, theirs))


def _sight(voxel: Any) -> Any:
    """Metres past a change's box from which samples this coarse still see it."""
    return np.maximum(3 * voxel - TRUNCATION, 0)


class Chunks:
    """Two threads may make the same chunk, which only wastes the work."""

    def __init__(
        self, field: Field, voxel_size: float, style: Style, climate: Climate, relief: FineRelief | None
    ) -> None:
        self._relief = relief if relief and relief.height else None
        self._field, self._voxel_size, self.style, self._climate = field, voxel_size, style, climate
        # Where a chunk's samples lie, in voxels.
        self._steps = np.arange(-1, SAMPLES - 1 + style.extra_samples, dtype=np.int64) + style.offset
        self._made: dict[ColumnKey, dict[int, Chunk]] = {}
        self._surveys: dict[ColumnKey, Survey] = {}  # only the land changes these
        self._patches: dict[ColumnKey, FieldGrid] = {}
        self._layouts: dict[ColumnKey, Layout] = {}
        self._levels: set[int] = set()  # of all columns so far

    def voxel(self, level: int) -> float:
        return self._voxel_size * 2**level

    def width(self, level: int) -> float:
        return CHUNK * self.voxel(level)

    def is_far(self, level: int) -> bool:
        """Whether the level leaves out what cannot be seen from afar."""
        return level > 0 and self.voxel(level) > FAR_VOXEL

    def axes(self, key: ColumnKey) -> tuple[np.ndarray, np.ndarray]:
        """Where a column's samples lie, in metres."""
        voxel = self.voxel(key.level)
        return (key.x * CHUNK + self._steps) * voxel, (key.y * CHUNK + self._steps) * voxel

    def field_grid(self, key: ColumnKey) -> FieldGrid:
        if (patch := self._patches.get(key)) is None:
            voxel, field, survey = self.voxel(key.level), self._field, self._surveys.get(key)
            self._levels.add(key.level)
            xs, ys = self.axes(key)
            limit = sample_limit(voxel) if self.style.blocky else MESH_LIMIT * voxel
            limit += 2 * self._relief.height if self._relief and key.level < 0 else 0
            far_voxel = float(voxel) * self.is_far(key.level)
            patch = self._patches[key] = FieldGrid(field, xs, ys, limit, survey, far_voxel=far_voxel)
            self._surveys[key] = patch.survey
        return patch

    def layout(self, key: ColumnKey) -> Layout:
        if (layout := self._layouts.get(key)) is None:
            patch, voxel = self.field_grid(key), self.voxel(key.level)
            below = self.style.offset - 2
            spans = (
                range(int((a / voxel + below) // CHUNK), int((b / voxel + 1) // CHUNK) + 1)
                for a, b in patch.spans
            )
            heights = sorted(set().union(*spans))
            layout = self._layouts[key] = Layout(heights, patch.underground / voxel)
        return layout

    def heights(self, key: ColumnKey) -> list[int]:
        return self.layout(key).heights

    def chunk(self, key: ColumnKey, z: int) -> Chunk:
        made = self._made.setdefault(key, {})
        if z not in made:
            made[z] = self._make(key, z)
        return made[z]

    def sharing(self, chunks: dict[ChunkKey, Chunk], whole: Stacked) -> dict[ChunkKey, Chunk]:
        """The same, but with views of their column's arrays, which then need not be held twice."""
        shared, end = {}, 0
        for key, chunk in chunks.items():
            start, end = end, end + len(chunk.surface.positions)
            surface = chunk.surface._replace(normals=whole.normals[start:end])
            attributes = {name: whole.attributes[name][start:end] for name in chunk.attributes}
            shared[key] = Chunk(surface, attributes, chunk.materials, chunk.rock)
            self._made[ColumnKey(*key[:3])][key.z] = shared[key]
        return shared

    def _make(self, key: ColumnKey, z: int) -> Chunk:
        patch, voxel, offset = self.field_grid(key), float(self.voxel(key.level)), self.style.offset
        corner = key.x * CHUNK + offset, key.y * CHUNK + offset, z * CHUNK + offset
        samples = patch.sample(zs := (z * CHUNK + self._steps) * voxel)
        if self._relief and key.level < 0:
            self._relief.add(samples, (*self.axes(key), zs), patch.survey.surface, (voxel, self._voxel_size))
        rock = rock_rows(samples)
        materials = None
        if self.style.blocky:
            surface, owners = blocks(samples, rock, sloped=self.style.sloped)
            materials = self._materials(patch, corner, voxel, samples, owners)
        else:
            surface = _SMOOTH_MESHERS[self.style](samples, rock)
        attributes = patch.vertex_attributes(corner, voxel, surface.positions)
        if patch.is_painted and not self.style.blocky:
            paint = self._field.paint_at((surface.positions + np.array(corner)) * voxel, patch.sight.grain)
            if paint.any():
                attributes["paint"] = paint
        return Chunk(surface, attributes, materials, rock)

    def _materials(
        self, patch: FieldGrid, corner: tuple, voxel: float, samples: np.ndarray, owners: np.ndarray
    ) -> np.ndarray:
        if not len(owners):
            return np.empty(0, np.uint8)
        unique, owner_of = np.unique(owners, return_inverse=True)
        z, y, x = np.unravel_index(unique, samples.shape)
        places = np.column_stack([x, y, z]).astype(np.float32) - 1
        centres, ground = (places + np.array(corner)) * voxel, patch.survey.surface
        attributes = patch.vertex_attributes(corner, voxel, places)
        depth, marks = attributes["depth"], attributes["marks"]
        depth -= max(voxel - 1, 0)  # a large block is as shallow as a top of one metre would be
        spot = ShadedPoint(centres, normals_of(ground, y * samples.shape[2] + x), depth[:, None], 1.0, marks)
        cover = (samples[z + 1, y, x] > 0) * (1 + (samples[z + 2, y, x] > 0))
        materials = block_materials(spot, cover, self._climate)
        if patch.is_painted:
            materials = painted(materials, self._field.paint_at(centres, max(patch.sight.grain, voxel / 2)))
        return materials[owner_of]

    def inherit(self, older: "Chunks", boxes: Sequence[Box]) -> None:
        """Take over from a field that differs only within `boxes`."""
        self._surveys, self._levels, self._made = older._surveys, older._levels, older._made.copy()
        self._patches, self._layouts = older._patches.copy(), older._layouts.copy()
        if self._field.land != older._field.land:
            stale = self.near(boxes, self._surveys)
            self._surveys = {key: survey for key, survey in self._surveys.items() if key not in stale}
        for key, indices in self.near(boxes, self._made | self._layouts | self._patches).items():
            voxel = self.voxel(key.level)
            sight = _sight(voxel) / voxel
            spans = [
                (boxes[i][0][2] / voxel - self._steps[-1] - sight, boxes[i][1][2] / voxel + 1 + sight)
                for i in indices
            ]
            kept = self._made.get(key, {}).items()
            self._patches.pop(key, None)
            self._layouts.pop(key, None)
            self._made[key] = {
                z: chunk for z, chunk in kept if not any(a - 0.01 <= z * CHUNK <= b + 0.01 for a, b in spans)
            }

    def near(
        self, boxes: Sequence[Box], keys: Collection[ColumnKey], margin: float = 1e-3
    ) -> dict[ColumnKey, list[int]]:
        """The columns with a sample within `margin` of a box, measured level, and which boxes."""
        found: dict[ColumnKey, list[int]] = {}
        if not (boxes and keys):
            return found
        ends = np.array(boxes)[..., :2] + np.array([[-margin], [margin]])
        if candidates := self._candidates(
            ends[:, 0].min(axis=0).tolist(), ends[:, 1].max(axis=0).tolist(), keys
        ):
            places = np.array(candidates, np.int64)[:, None]
            voxels = self._voxel_size * 2.0 ** places[..., :1]
            lows, highs = ((places[..., 1:] * CHUNK + step) * voxels for step in self._steps[[0, -1]])
            lows, highs = lows - _sight(voxels), highs + _sight(voxels)
            for row, box in np.argwhere(((ends[:, 0] <= highs) & (ends[:, 1] >= lows)).all(axis=2)).tolist():
                found.setdefault(candidates[row], []).append(box)
        return found

    def _candidates(
        self, low: list[float], high: list[float], keys: Collection[ColumnKey]
    ) -> list[ColumnKey]:
        """At least those near a rectangle. A stroke's is small, and a view has thousands of keys."""
        found = []
        for level in self._levels:
            width = self.width(level)
            xs, ys = (
                range(math.floor(a / width - 0.17), math.floor(b / width + 0.17) + 1)
                for a, b in zip(low, high, strict=True)
            )
            if len(xs) * len(ys) > len(keys):
                return list(keys)
            found += [ColumnKey(level, x, y) for x in xs for y in ys if (level, x, y) in keys]
        return found

    def forget_all_but(self, keys: Collection[ColumnKey]) -> None:
        """Their neighbours stay too, since light looks into those."""
        lit_as = {*keys, *(key.at_least(0) for key in keys)}
        needed = {(level, x + dx, y + dy) for level, x, y in lit_as for dx in (-1, 0, 1) for dy in (-1, 0, 1)}
        # Far columns are seldom edited, so what they were made from goes.
        near = {key for key in needed if not self.is_far(key[0])}
        for cache, kept in (
            (self._made, needed),
            (self._layouts, needed),
            (self._surveys, near),
            (self._patches, near),
        ):
            for key in cache.keys() - kept:
                del cache[key]
