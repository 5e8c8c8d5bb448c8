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
from .generators.generator import Span, Survey
from .mesh.block_materials import block_materials, list_blocks, painted_materials
from .mesh.blocks import blocks
from .mesh.grid import CHUNK, SAMPLES, ChunkMesh, rock_rows
from .mesh.marching_cubes import marching_cubes
from .mesh.slopes import sample_limit
from .mesh.stacking import Stacked, lift, part_above
from .mesh.styles import STYLES, Style
from .mesh.surface_nets import surface_nets
from .shading.materials import Climate

MESH_LIMIT = 2.0  # voxels: further than any corner of a cell that the surface crosses
FAR_VOXEL = 1.5  # m: past this, levels above 0 are far
UNMESHED_KEPT = 128  # chunks of samples, at 0.16 MB each
PROBE_STEP = 4  # voxels between the probes that look for empty chunks
HEIGHT_TOLERANCE = 0.01  # voxels by which a change may miss a chunk, and still count
COLUMN_OVERHANG = 6 / CHUNK  # widths: at most how far outside a column its samples can notice a change
_SMOOTH_MESHERS = {STYLES["SMOOTH"]: surface_nets, STYLES["MARCHING_CUBES"]: marching_cubes}


class ColumnKey(NamedTuple):
    """Which column of chunks is meant. Its x and y count the columns of its own level."""

    level: int  # each level doubles the voxel size
    x: int
    y: int

    def at_least(self, level: int) -> "ColumnKey":
        """Return the column of `level` that holds this one, or this one if it is no finer than that."""
        up = max(level - self.level, 0)
        return ColumnKey(self.level + up, self.x >> up, self.y >> up)


class ChunkKey(NamedTuple):
    """Which chunk is meant: its column's key, and its z in chunks."""

    level: int
    x: int
    y: int
    z: int


class Chunk(NamedTuple):
    """One meshed chunk, without light."""

    surface: ChunkMesh  # its positions count from height 0, and its triangles' corners from `first_vertex`
    attributes: dict[str, np.ndarray]  # as in `Mesh`
    materials: np.ndarray | None  # of each triangle of blocks
    rock: np.ndarray  # the signs of its samples, as `rock_rows` gives them
    floor: int | None  # it has only what reaches over this z, in voxels from its corner. None for all.
    first_vertex: int = 0  # where it starts in the arrays that it shares with its column

    def looks_like(self, other: "Chunk") -> bool:
        """Return whether two chunks have the same mesh, paint and materials."""
        return self is other or are_equal(self._visible_arrays(), other._visible_arrays())

    def _visible_arrays(self) -> tuple[np.ndarray | None, ...]:
        surface = self.surface._replace(triangles=self.surface.triangles - self.first_vertex)
        return (*surface, self.attributes.get("paint"), self.materials)


class Layout(NamedTuple):
    """Which of a column's chunks need a mesh, and what the others hold."""

    heights: list[int]  # the z of every chunk of a column that the surface may pass through, rising
    underground: float  # voxels: any other chunk is rock below this, and air above


def are_equal(mine: Iterable, theirs: Iterable) -> bool:
    """Return whether two records hold equal arrays, field by field. Any field may be None."""
    return all(map(np.array_equal, mine, theirs))


def _change_margin(voxel: Any) -> Any:
    """Return the metres past a change's box from which samples this coarse still notice it."""
    return np.maximum(3 * voxel - TRUNCATION, 0)


class Chunks:
    """Makes the chunks of one field, and keeps them with the work that a column's chunks share.

    Two threads may make the same chunk, which only wastes the work.
    """

    def __init__(
        self, field: Field, voxel_size: float, style: Style, climate: Climate, relief: FineRelief | None
    ) -> None:
        self.style = style
        self._field = field
        self._voxel_size = voxel_size
        self._climate = climate
        self._relief = relief if relief and relief.height else None
        # Where a chunk's samples lie along each axis, in voxels from its corner.
        self._offsets = np.arange(-1, SAMPLES - 1 + style.extra_samples, dtype=np.int64) + style.offset
        self._chunks: dict[ColumnKey, dict[int, Chunk]] = {}  # by column, and then by z
        self._rock: dict[ColumnKey, dict[int, np.ndarray]] = {}  # likewise, and also of unmeshed chunks
        # The latest samples that only the light has asked for, since most of those chunks are meshed soon.
        self._unmeshed: dict[tuple[ColumnKey, int], np.ndarray] = {}
        self._surveys: dict[ColumnKey, Survey] = {}  # only the land changes these
        self._grids: dict[ColumnKey, FieldGrid] = {}
        self._layouts: dict[ColumnKey, Layout] = {}
        self._levels: set[int] = set()  # of all columns so far

    def voxel(self, level: int) -> float:
        """Return the size of a voxel at this level, in metres."""
        return self._voxel_size * 2**level

    def width(self, level: int) -> float:
        """Return the width of a column at this level, in metres."""
        return CHUNK * self.voxel(level)

    def is_far(self, level: int) -> bool:
        """Return whether the level leaves out what cannot be seen from afar."""
        return level > 0 and self.voxel(level) > FAR_VOXEL

    def axes(self, key: ColumnKey) -> tuple[np.ndarray, np.ndarray]:
        """Return where a column's samples lie along x and along y, in metres."""
        voxel = self.voxel(key.level)
        return (key.x * CHUNK + self._offsets) * voxel, (key.y * CHUNK + self._offsets) * voxel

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

    def layout(self, key: ColumnKey) -> Layout:
        """Return which of a column's chunks need a mesh. It is worked out on first use."""
        if (layout := self._layouts.get(key)) is None:
            grid = self.field_grid(key)
            voxel = self.voxel(key.level)
            # A chunk's samples reach past it, so each span is widened by a voxel or two.
            below = self.style.offset - 2
            heights: set[int] = set()
            for low, high in grid.crossed_spans if key.level >= 0 else self._fine_spans(key):
                lowest = int((low / voxel + below) // CHUNK)
                highest = int((high / voxel + 1) // CHUNK)
                heights.update(range(lowest, highest + 1))
            layout = self._layouts[key] = Layout(sorted(heights), grid.underground / voxel)
        return layout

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

    def heights(self, key: ColumnKey) -> list[int]:
        """Return the z of every chunk of a column that the surface may pass through, rising."""
        return self.layout(key).heights

    def chunk(self, key: ColumnKey, z: int, floor: int | None = None) -> Chunk:
        """Return one of a column's chunks, or its part over a `floor` in voxels. It is made on first use."""
        own_floor = None if floor is None or floor < z * CHUNK - 1 else floor - z * CHUNK
        by_height = self._chunks.setdefault(key, {})
        chunk = by_height.get(z)
        if chunk is None or chunk.floor != own_floor:
            chunk = by_height[z] = self._make(key, z, own_floor)
            self._rock.setdefault(key, {})[z] = chunk.rock
        return chunk

    def rock(self, key: ColumnKey, z: int) -> np.ndarray:
        """Return the `rock_rows` of a chunk. It is sampled on first use, but not meshed."""
        by_height = self._rock.setdefault(key, {})
        if z not in by_height:
            samples = self._sample(key, z)
            by_height[z] = rock_rows(samples)
            self._unmeshed[key, z] = samples
            for oldest in list(self._unmeshed)[:-UNMESHED_KEPT]:
                self._unmeshed.pop(oldest, None)
        return by_height[z]

    def share_arrays(self, chunks: dict[ChunkKey, Chunk], stacked: Stacked) -> dict[ChunkKey, Chunk]:
        """Replace a column's chunks by ones that view its `stacked` arrays, and return those.

        Then no array is held twice.
        """
        shared = {}
        start = first_face = 0
        for key, chunk in chunks.items():
            end = start + len(chunk.surface.positions)
            faces = slice(first_face, first_face + len(chunk.surface.triangles))
            own = slice(start, end)
            surface = ChunkMesh(
                stacked.positions[own],
                stacked.normals[own],
                stacked.triangles[faces],
                stacked.air_corners[own],
            )
            attributes = {name: stacked.attributes[name][start:end] for name in chunk.attributes}
            shared[key] = Chunk(surface, attributes, chunk.materials, chunk.rock, chunk.floor, start)
            self._chunks[ColumnKey(key.level, key.x, key.y)][key.z] = shared[key]
            start, first_face = end, faces.stop
        return shared

    def _sample(self, key: ColumnKey, z: int) -> np.ndarray:
        """Return one chunk's densities."""
        grid = self.field_grid(key)
        voxel = float(self.voxel(key.level))
        zs = (z * CHUNK + self._offsets) * voxel
        samples = grid.sample(zs)
        if self._relief and key.level < 0:
            self._relief.add(samples, (*self.axes(key), zs), grid.survey.surface, (voxel, self._voxel_size))
        return samples

    def _make(self, key: ColumnKey, z: int, floor: int | None) -> Chunk:
        """Sample and mesh one chunk. `floor` is as in `Chunk`."""
        grid = self.field_grid(key)
        voxel = float(self.voxel(key.level))
        offset = self.style.offset
        corner = key.x * CHUNK + offset, key.y * CHUNK + offset, z * CHUNK + offset  # sample 0, in voxels
        samples = self._unmeshed.pop((key, z), None)
        if samples is None:
            samples = self._sample(key, z)
        rock = rock_rows(samples)
        owners = materials = None
        if self.style.blocky:
            surface, owners = blocks(samples, rock, sloped=self.style.sloped)
        else:
            surface = _SMOOTH_MESHERS[self.style](samples, rock)
        if floor is not None:
            surface, kept = part_above(surface, float(floor - offset))
            owners = None if owners is None else owners[kept]
        if owners is not None:
            materials = self._triangle_materials(grid, corner, voxel, samples, owners)

        attributes = grid.vertex_attributes(corner, voxel, surface.positions)
        if grid.is_painted and not self.style.blocky:
            paint = self._field.paint_at(
                (surface.positions + np.array(corner)) * voxel, grid.sampling.least_half_width
            )
            if paint.any():
                attributes["paint"] = paint
        lift(surface.positions, z * CHUNK)
        return Chunk(surface, attributes, materials, rock, floor)

    def _triangle_materials(
        self, grid: FieldGrid, corner: tuple, voxel: float, samples: np.ndarray, owners: np.ndarray
    ) -> np.ndarray:
        """Return the material of each triangle of blocks. `owners` are their blocks' flat sample indices."""
        if not len(owners):
            return np.empty(0, np.uint8)
        places, blocks_above, block_of_triangle = list_blocks(owners, samples)
        attributes = grid.vertex_attributes(corner, voxel, places)
        surface = grid.survey.surface
        slopes = (each.reshape(samples.shape[1:]) for each in (surface.slope_x, surface.slope_y))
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
        self._chunks = older._chunks.copy()
        self._rock = older._rock.copy()
        self._grids = older._grids.copy()
        self._layouts = older._layouts.copy()
        if self._field.land != older._field.land:
            stale = self.columns_near(boxes, self._surveys)
            self._surveys = {key: survey for key, survey in self._surveys.items() if key not in stale}
        known = self._rock | self._layouts | self._grids
        for key, indices in self.columns_near(boxes, known).items():
            self._forget_changed(key, [boxes[i] for i in indices])

    def _forget_changed(self, key: ColumnKey, boxes: Sequence[Box]) -> None:
        """Drop a column's grid and layout, and those of its chunks that lie at the height of any box."""
        self._grids.pop(key, None)
        self._layouts.pop(key, None)
        voxel = self.voxel(key.level)
        margin = _change_margin(voxel) / voxel
        # A chunk notices a box if its corner's z, in voxels, is within that box's span.
        spans = []
        for low, high in boxes:
            lowest = low[2] / voxel - self._offsets[-1] - margin
            highest = high[2] / voxel + 1 + margin
            spans.append((lowest - HEIGHT_TOLERANCE, highest + HEIGHT_TOLERANCE))
        stale = [z for z in self._rock.get(key, ()) if any(low <= z * CHUNK <= high for low, high in spans)]
        # New dictionaries, since the older field shares those that are there.
        self._chunks[key] = {z: chunk for z, chunk in self._chunks.get(key, {}).items() if z not in stale}
        self._rock[key] = {z: rock for z, rock in self._rock.get(key, {}).items() if z not in stale}

    def columns_near(
        self, boxes: Sequence[Box], keys: Collection[ColumnKey], margin: float = 1e-3
    ) -> dict[ColumnKey, list[int]]:
        """Return the columns among `keys` with a sample within `margin` metres of a box, seen from above.

        Each comes with the indices of those boxes.
        """
        found: dict[ColumnKey, list[int]] = {}
        if not (boxes and keys):
            return found
        rectangles = np.array(boxes)[..., :2] + np.array([[-margin], [margin]])
        box_lows, box_highs = rectangles[:, 0], rectangles[:, 1]
        candidates = self._candidates(box_lows.min(axis=0).tolist(), box_highs.max(axis=0).tolist(), keys)
        if not candidates:
            return found
        rows = np.array(candidates, np.int64)[:, None]
        levels, places = rows[..., :1], rows[..., 1:]
        voxels = self._voxel_size * 2.0**levels
        lows = (places * CHUNK + self._offsets[0]) * voxels - _change_margin(voxels)
        highs = (places * CHUNK + self._offsets[-1]) * voxels + _change_margin(voxels)
        overlaps = ((box_lows <= highs) & (box_highs >= lows)).all(axis=2)  # [candidate, box]
        for row, box in np.argwhere(overlaps).tolist():
            found.setdefault(candidates[row], []).append(box)
        return found

    def _candidates(
        self, low: list[float], high: list[float], keys: Collection[ColumnKey]
    ) -> list[ColumnKey]:
        """Return the columns among `keys` that are near a rectangle, and perhaps others.

        This spares testing them all: a stroke's rectangle is small, and a view has thousands of keys.
        """
        found = []
        for level in self._levels:
            width = self.width(level)
            xs, ys = (
                range(math.floor(a / width - COLUMN_OVERHANG), math.floor(b / width + COLUMN_OVERHANG) + 1)
                for a, b in zip(low, high, strict=True)
            )
            if len(xs) * len(ys) > len(keys):
                return list(keys)
            found += [ColumnKey(level, x, y) for x in xs for y in ys if (level, x, y) in keys]
        return found

    def forget_all_but(self, keys: Collection[ColumnKey]) -> None:
        """Free all columns but these and their neighbours, which stay because light looks into them."""
        lit = {*keys, *(key.at_least(0) for key in keys)}  # finer levels are lit from level 0
        needed = {(level, x + dx, y + dy) for level, x, y in lit for dx in (-1, 0, 1) for dy in (-1, 0, 1)}
        self._unmeshed = {place: samples for place, samples in self._unmeshed.items() if place[0] in needed}
        # Far columns are seldom edited, so what they were made from goes.
        near = {(level, x, y) for level, x, y in needed if not self.is_far(level)}
        for cache, kept in (
            (self._chunks, needed),
            (self._rock, needed),
            (self._layouts, needed),
            (self._surveys, near),
            (self._grids, near),
        ):
            for key in cache.keys() - kept:
                del cache[key]
