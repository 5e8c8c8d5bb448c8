"""The unlit ground of one field, a column of chunks at a time: its signs, and then its mesh.

Scripts import `ColumnKey` from here, as the manual shows.
"""

import math
from collections.abc import Collection, Iterable, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from .basics.limits import TRUNCATION
from .basics.signs import marked_layers, needed_samples, pack, rock_rows, unpack
from .column_grid import ColumnGrid, ColumnKey, change_margin, with_neighbours
from .creases import sharpen
from .crumbs import CRUMB_CLEARANCE, NO_CRUMBS, find_crumbs
from .field.changes import Box
from .field.field import Field
from .field.field_grid import FieldGrid
from .field.fine_relief import FineRelief
from .generators.generator import Span, Survey
from .mesh.block_materials import block_materials, list_blocks, painted_materials
from .mesh.grid import CHUNK, ChunkMesh
from .mesh.parts import ALL_SAMPLES, WHOLE, Part, SampleBox, chunk_ranges
from .mesh.slopes import sample_limit
from .mesh.stacking import mesh_column
from .mesh.styles import Style
from .shading.materials import Climate

MESH_LIMIT = 2.0  # voxels: further than any corner of a cell that the surface crosses
PROBE_STEP = 4  # voxels between the probes that look for empty chunks
HEIGHT_TOLERANCE = 0.01  # voxels by which a change may miss a chunk, and still count


class Signs(NamedTuple):
    """Which of a column's samples are rock. There is only rock below these, and only air above."""

    heights: list[int]  # the z of every chunk that the surface may pass through, rising
    rock: np.ndarray  # the `rock_rows` from the first of those chunks to the last, with their padding
    crumbs: np.ndarray = NO_CRUMBS  # the x, y and z in those of the samples that count as air, but are rock

    @property
    def bottom(self) -> int:
        """The z of the first chunk's sample 0, which is the second layer of `rock`."""
        return self.heights[0] * CHUNK

    def is_air(self, z: int) -> bool:
        """Return whether all samples at a z are air."""
        layer = z - self.bottom + 1
        return layer >= len(self.rock) or (layer >= 0 and not self.rock[layer].any())


class Outline(NamedTuple):
    """What is kept of a column's `FieldGrid` once that has been freed."""

    extent: Span
    lowest_open: float


class Unlit(NamedTuple):
    """The mesh of a column, or of a part of one, without light."""

    surface: ChunkMesh  # its positions are in voxels, and count from height 0
    attributes: dict[str, np.ndarray]  # as in `Mesh`
    materials: np.ndarray | None  # of each triangle of blocks
    signs: Signs

    def looks_like(self, other: "Unlit") -> bool:
        """Return whether two have the same mesh, paint and materials."""
        return are_equal(self._visible_arrays(), other._visible_arrays())

    def _visible_arrays(self) -> tuple[np.ndarray | None, ...]:
        return (*self.surface, self.attributes.get("paint"), self.materials)


class _DenseChunk(NamedTuple):
    """What is kept of a chunk that had to be sampled whole, such as an edited one."""

    rock: np.ndarray  # its `rock_rows`
    needed: np.ndarray  # words that mark the samples which a mesher reads
    values: np.ndarray  # the densities of those


def are_equal(mine: Iterable, theirs: Iterable) -> bool:
    """Return whether two records hold equal arrays, field by field. Any field may be None."""
    return all(map(np.array_equal, mine, theirs))


class Chunks(ColumnGrid):
    """Meshes the columns of one field, and keeps the surveys and the signs that those are made from.

    Two threads may sample the same column, which only wastes the work.
    """

    def __init__(
        self, field: Field, voxel_size: float, style: Style, climate: Climate, relief: FineRelief | None
    ) -> None:
        super().__init__(voxel_size, style)
        self._field = field
        self._climate = climate
        self._relief = relief if relief and relief.height else None
        self._outlines: dict[ColumnKey, Outline] = {}
        self._signs: dict[ColumnKey, Signs] = {}
        self._dense: dict[ColumnKey, dict[int, _DenseChunk]] = {}  # by column, and then by z
        self._surveys: dict[ColumnKey, Survey] = {}  # only the land changes these
        self._generated: dict[ColumnKey, tuple[range, np.ndarray]] = {}  # and these signs of some chunks
        self._grids: dict[ColumnKey, FieldGrid] = {}

    def field_grid(self, key: ColumnKey) -> FieldGrid:
        """Return the field over a column's grid, which holds its 2D work. It is made on first use."""
        if (grid := self._grids.get(key)) is None:
            self._levels.add(key.level)
            voxel = self.voxel(key.level)
            xs, ys = self.axes(key)
            limit = sample_limit(voxel) if self.style.blocky else MESH_LIMIT * voxel
            if self._relief and key.level < 0:
                limit += 2 * self._relief.height  # its bumps bring ground from further off to the surface
            far_voxel = float(voxel) if self.is_far(key.level) else 0.0
            grid = FieldGrid(self._field, xs, ys, limit, self._surveys.get(key), far_voxel=far_voxel)
            self._outlines[key] = Outline(grid.extent, grid.lowest_open)
            self._grids[key] = grid
            self._surveys[key] = grid.survey
        return grid

    def is_edited(self, key: ColumnKey) -> bool:
        """Return whether the sculpt, a shape or the section box comes near a column, without surveying it."""
        field = self._field
        if not (field.sculpt.pages or field.stack.shapes or field.section):
            return False
        xs, ys = self.axes(key)
        margin = max(MESH_LIMIT * self.voxel(key.level), TRUNCATION)
        is_cut = field.section and field.section.height_span(xs, ys, margin)
        return bool(is_cut or field.sculpt.over(xs, ys) or field.stack.over(xs, ys, margin))

    def outline(self, key: ColumnKey) -> Outline:
        """Return the heights that bound a column's ground."""
        if key not in self._outlines:
            self.field_grid(key)
        return self._outlines[key]

    def survey(self, key: ColumnKey) -> Survey | None:
        """Return a column's survey, if it has been made."""
        return self._surveys.get(key)

    def _heights(self, key: ColumnKey) -> list[int]:
        """Return the z of every chunk of a column that the surface may pass through, rising."""
        voxel = self.voxel(key.level)
        # A chunk's samples reach past it, so each span is widened by a voxel or two.
        below = self.style.offset - 2
        heights: set[int] = set()
        for low, high in self.field_grid(key).crossed_spans if key.level >= 0 else self._fine_spans(key):
            lowest = int((low / voxel + below) // CHUNK)
            highest = int((high / voxel + 1) // CHUNK)
            heights.update(range(lowest, highest + 1))
        return sorted(heights)

    def _fine_spans(self, key: ColumnKey) -> list[Span]:
        """Return the ranges of height that the surface may cross, in a column below level 0.

        Such a column has many low chunks, and on a cliff most are empty. A few probes find those, because a
        density is never more than the distance to the surface.
        """
        grid = self.field_grid(key)
        spacing = PROBE_STEP * self.voxel(key.level)
        clearance = spacing * math.sqrt(3) / 2 + (2 * self._relief.height if self._relief else 0.0)
        if grid.is_edited or clearance >= TRUNCATION:  # sculpted ground may overstate its distance
            return grid.spans
        xs, ys = self.axes(key)
        chosen = np.append(np.arange(0, len(xs) - 1, PROBE_STEP), len(xs) - 1)
        survey = grid.survey.take((chosen[:, None] * len(xs) + chosen).ravel())
        low, high = grid.extent
        zs = np.arange(math.floor(low / spacing), math.ceil(high / spacing) + 1) * spacing
        densities = FieldGrid(self._field, xs[chosen], ys[chosen], TRUNCATION, survey).sample(zs)
        near = zs[abs(densities).min(axis=(1, 2)) <= clearance]
        return [(z - spacing / 2, z + spacing / 2) for z in near.tolist()]

    def _zs(self, key: ColumnKey, first: int, last: int) -> np.ndarray:
        """Return the heights of the samples of the chunks from z = `first` to `last`, in metres."""
        start = first * CHUNK - 1 + self.style.offset
        return np.arange(
            start, start + (last - first) * CHUNK + len(self._offsets), dtype=float
        ) * self.voxel(key.level)

    def signs(self, key: ColumnKey) -> Signs:
        """Return which samples are rock in a column of level 0 or coarser. They are sampled on first use."""
        if (signs := self._signs.get(key)) is None:
            signs = self._signs[key] = self._sample_signs(key, ALL_SAMPLES)
        return signs

    def _sample_signs(self, key: ColumnKey, box: SampleBox) -> Signs:
        """Return the signs of a column's chunks at the heights of a box.

        Below level 0, only those of the listed chunks are right, since light reads none.
        """
        _, _, wanted = chunk_ranges(box)
        heights = [z for z in self._heights(key) if z in wanted] or [0]
        dense = self._dense[key] = self._dense_chunks(key, heights)
        has_gaps = key.level >= 0 and len(heights) <= heights[-1] - heights[0]
        if len(dense) < len(heights) or has_gaps:
            rock = self._generated_signs(key, heights)
            rock = rock.copy() if dense else rock
        else:
            rock = np.zeros((self._layers(heights[-1] - heights[0]).stop, len(self._offsets)), np.int64)
        for z, chunk in dense.items():
            rock[self._layers(z - heights[0])] = chunk.rock
        return self._without_crumbs(key, Signs(heights, rock))

    def _without_crumbs(self, key: ColumnKey, signs: Signs) -> Signs:
        """Return a column's signs without the crumbs of generated, jointed rock."""
        # Rays and the walker meet every block of a blocky style, so all of those must show.
        if not self._field.geology or self.style.blocky or not len(crumbs := find_crumbs(signs.rock)):
            return signs
        first = np.array([key.x * CHUNK, key.y * CHUNK, signs.bottom]) + self._offsets[0]
        crumbs = crumbs[~self._field.is_edited((crumbs + first) * self.voxel(key.level))]
        rock = signs.rock.copy()
        for x, y, z in crumbs.tolist():
            rock[z, y] &= ~(1 << x)
        return Signs(signs.heights, rock, crumbs)

    def _generated_signs(self, key: ColumnKey, heights: list[int]) -> np.ndarray:
        """Return the `rock_rows` of some chunks without any edits. They are kept for the next edit."""
        known, rock = self._generated.get(key, (range(0), None))
        if rock is None or heights[0] not in known or heights[-1] not in known:
            known = range(heights[0], heights[-1] + 1)
            rock = self.field_grid(key).signs(self._zs(key, heights[0], heights[-1]))
            self._generated[key] = known, rock
        first, last = (self._layers(z - known.start) for z in (heights[0], heights[-1]))
        return rock[first.start : last.stop]

    def has_signs(self, key: ColumnKey) -> bool:
        """Return whether a column's signs have been sampled."""
        return key in self._signs

    def _layers(self, number: int) -> slice:
        """Return where a chunk lies in its column's tall grid, in which the lowest has the number 0."""
        return slice(number * CHUNK, number * CHUNK + len(self._offsets))

    def _dense_chunks(self, key: ColumnKey, heights: list[int]) -> dict[int, _DenseChunk]:
        """Return those of a column's chunks that must be sampled whole, by their z."""
        grid = self.field_grid(key)
        relief = self._relief if key.level < 0 else None
        if not (relief or grid.is_dense(-math.inf, math.inf)):
            return {}
        known = self._dense.get(key, {})
        dense = {}
        for z in heights:
            zs = self._zs(key, z, z)
            if z in known:
                dense[z] = known[z]
            elif relief or grid.is_dense(zs[0], zs[-1]):
                samples = grid.sample(zs)
                if relief:
                    voxels = float(self.voxel(key.level)), self._voxel_size
                    relief.add(samples, (*self.axes(key), zs), grid.survey.surface, voxels)
                rock = rock_rows(samples)
                needed = needed_samples(rock, np.full_like(rock, -1), self.style.reads_neighbours)
                dense[z] = _DenseChunk(rock, needed, pack(samples, needed))
        return dense

    def _samples(self, key: ColumnKey, signs: Signs, owned: np.ndarray) -> np.ndarray:
        """Return a column's tall grid. It has only the densities that meshing the `owned` samples reads."""
        heights, rock, crumbs = signs
        samples = np.empty((*rock.shape, rock.shape[1]), np.float32)
        if self.style.blocky and not self.style.sloped:
            return samples
        dense = self._dense[key]
        if len(dense) < len(heights):
            needed = needed_samples(rock, owned, self.style.reads_neighbours)
            layers = slice(*marked_layers(needed))
            zs = self._zs(key, heights[0], heights[-1])
            self.field_grid(key).fill_in(zs[layers], needed[layers], samples[layers])
        for z, chunk in dense.items():
            unpack(chunk.values, chunk.needed, samples[self._layers(z - heights[0])])
        for x, y, z in crumbs.tolist():  # a mesher needs the densities to agree with the signs
            samples[z, y, x] = -CRUMB_CLEARANCE * self.voxel(key.level)
        return samples

    def mesh(self, key: ColumnKey, part: Part = WHOLE) -> Unlit:
        """Return the unlit mesh of a column, as far as it lies in a part of the ground."""
        grid = self.field_grid(key)
        signs = self.signs(key) if key.level >= 0 else self._sample_signs(key, part.box)
        voxel = float(self.voxel(key.level))
        owned = part.words((key.x * CHUNK, key.y * CHUNK, signs.bottom), signs.rock.shape)
        surface, owners = mesh_column(
            self._samples(key, signs, owned), signs.rock, owned, signs.heights, self.style
        )

        offset = self.style.offset
        corner = key.x * CHUNK + offset, key.y * CHUNK + offset, offset  # sample 0 at height 0, in voxels
        attributes = grid.vertex_attributes(corner, voxel, surface.positions)
        if self.style.blocky:
            first = corner[0], corner[1], signs.bottom + offset
            return Unlit(
                surface, attributes, self._triangle_materials(grid, first, voxel, signs.rock, owners), signs
            )
        # Marching cubes keeps its vertices on the grid's lines, and far voxels are larger than the blocks.
        can_sharpen = not (self.style.reads_neighbours or self.is_far(key.level))
        if can_sharpen and "jointed" in attributes:
            sharpen(self._field.geology, corner, voxel, attributes["jointed"], surface)
        if grid.is_painted:
            points = (surface.positions + np.array(corner)) * voxel
            paint = self._field.paint_at(points, grid.sampling.least_half_width)
            if paint.any():
                attributes["paint"] = paint
        return Unlit(surface, attributes, None, signs)

    def _triangle_materials(
        self, grid: FieldGrid, corner: tuple, voxel: float, rock: np.ndarray, owners: np.ndarray
    ) -> np.ndarray:
        """Return the material of each triangle of blocks. `owners` are their blocks' flat sample indices."""
        if not len(owners):
            return np.empty(0, np.uint8)
        places, blocks_above, block_of_triangle = list_blocks(owners, rock)
        attributes = grid.vertex_attributes(corner, voxel, places)
        surface = grid.survey.surface
        slopes = (each.reshape(rock.shape[1], -1) for each in (surface.slope_x, surface.slope_y))
        ground = *slopes, attributes["depth"], attributes["marks"]
        materials = block_materials((places, blocks_above), ground, corner, voxel, self._climate)
        if grid.is_painted:
            centres = (places + np.array(corner)) * voxel
            paint = self._field.paint_at(centres, max(grid.sampling.least_half_width, voxel / 2))
            materials = painted_materials(materials, paint)
        return materials[block_of_triangle]

    def inherit(self, older: "Chunks", boxes: Sequence[Box]) -> None:
        """Take over the work for a field that differs only within `boxes`."""
        self._levels = older._levels
        self._surveys = older._surveys
        self._generated = older._generated
        self._outlines = older._outlines.copy()
        self._signs = older._signs.copy()
        self._dense = older._dense.copy()
        self._grids = older._grids.copy()
        if self._field.land != older._field.land:
            stale = self.columns_near(boxes, self._surveys | self._generated)
            self._generated = {key: signs for key, signs in self._generated.items() if key not in stale}
            self._surveys = {key: survey for key, survey in self._surveys.items() if key not in stale}
        known = self._dense | self._outlines
        for key, indices in self.columns_near(boxes, known).items():
            self._forget_changed(key, [boxes[i] for i in indices])

    def _forget_changed(self, key: ColumnKey, boxes: Sequence[Box]) -> None:
        """Drop a column's grid and signs, and those of its dense chunks that lie at the height of any box."""
        self._grids.pop(key, None)
        self._outlines.pop(key, None)
        self._signs.pop(key, None)
        voxel = self.voxel(key.level)
        margin = change_margin(voxel) / voxel
        # A chunk notices a box if its corner's z, in voxels, is within that box's span.
        spans = []
        for low, high in boxes:
            lowest = low[2] / voxel - self._offsets[-1] - margin
            highest = high[2] / voxel + 1 + margin
            spans.append((lowest - HEIGHT_TOLERANCE, highest + HEIGHT_TOLERANCE))
        # A new dictionary, since the older field shares the one that is there.
        self._dense[key] = {
            z: chunk
            for z, chunk in self._dense.get(key, {}).items()
            if not any(low <= z * CHUNK <= high for low, high in spans)
        }

    def forget_survey(self, key: ColumnKey) -> None:
        """Free a meshed column's survey, which is larger than its mesh. An edited column keeps it."""
        if not self._dense.get(key):
            self._surveys.pop(key, None)
            self._grids.pop(key, None)

    def forget_all_but(self, keys: Collection[ColumnKey]) -> None:
        """Free all columns but these and the near ones' neighbours, which light looks into."""
        # Far columns are lit without their neighbours, and seldom edited, so what they were made from goes.
        finest_far = next(level for level in count(1) if self.is_far(level))
        near = {key for key in keys if key.level < finest_far}
        near = with_neighbours(near | {key.at_least(0) for key in near})
        needed = near.union(keys)
        for cache, kept in (
            (self._outlines, needed),
            (self._signs, needed),
            (self._generated, needed),
            (self._dense, needed),
            (self._surveys, near),
            (self._grids, near),
        ):
            for key in cache.keys() - kept:
                del cache[key]
