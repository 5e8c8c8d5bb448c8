"""Lights the columns of one field: sky, occlusion and torches, each by the method that suits the style."""

import math
from collections.abc import Callable, Collection, Container, Iterable, Sequence
from functools import partial
from itertools import filterfalse

import numpy as np

from ..basics.arrays import filled
from ..chunks import Chunks
from ..column_grid import FAR_VOXEL, ColumnKey, with_neighbours
from ..field.changes import Box
from ..field.field import Field
from ..generators.generator import Survey
from ..mesh.grid import CHUNK, SAMPLES
from ..mesh.mesh import Light
from ..mesh.parts import ALL_SAMPLES, SampleBox
from . import block_sky, torches
from .nodes import REACH, NodeLattice, SurveyOf, TileKey, node_spacing
from .occlusion import occlusion
from .rock import has_ceiling, paste_flags, rock_box, rock_words
from .sky import light_margin, sky_light
from .torches import Torch, TorchLight
from .vertices import Vertices, assign_air_corners, height_range, vertex_bounds


class Lighting:
    """Lights columns, and keeps the light nodes and the torches' floods that they share."""

    def __init__(self, field: Field, chunks: Chunks, sources: Iterable[Torch]) -> None:
        self._field = field
        self._chunks = chunks
        self.torch_light = TorchLight(sources, chunks)
        self._lattices: dict[float, NodeLattice] = {}  # by their spacing

    def light_vertices(self, key: ColumnKey, vertices: Vertices, *, is_rough: bool) -> Light:
        """Return the light at the vertices of one column.

        With `is_rough`, no daylight comes into a far column's shade from its neighbours. That cannot be seen
        from afar, and spares sampling them.
        """
        if not len(vertices.depth):
            return Light.of_open_air(0)
        chunks = self._chunks
        style = chunks.style
        level = max(key.level, 0)
        if key.level < 0:
            vertices = self._at_level_zero(key, vertices)
        bottom, top = height_range(vertices.positions)
        box = vertex_bounds(vertices)

        sky = openness = filled(1, len(vertices.depth), 1.0)[0]
        cells = range(math.floor(bottom), math.floor(top) + 1)
        is_alone = is_rough and chunks.is_far(level)
        if style.blocky:
            sky, openness = self._block_sky(key, vertices, cells, is_alone=is_alone)
        elif not chunks.is_far(level):
            rock_in = partial(rock_box, chunks, level, with_roof=True)
            sky = sky_light(self.lattice(level), rock_in, vertices, box)
        elif has_ceiling(chunks.signs(key).rock):  # far samples lie as nodes would, so they need none
            sky, _ = self._block_sky(key, vertices, cells, is_alone=is_alone)

        if self._has_nodes(level):
            openness = occlusion(self.lattice(level).fill_in(*box), vertices, style.sloped)
        elif style.sloped:
            openness = filled(1, len(sky), 1.0)[0]

        torch, to_torch = self.torch_light.light_vertices(level, vertices, box)
        return Light(sky, openness, torch, to_torch)

    def _has_nodes(self, level: int) -> bool:
        """Return whether this level's light reads the lattice of nodes.

        Slopes do so for occlusion, since counting blocks would darken the steps under a slope.
        """
        style = self._chunks.style
        return (style.sloped or not style.blocky) and not self._chunks.is_far(level)

    def _at_level_zero(self, key: ColumnKey, vertices: Vertices) -> Vertices:
        """Return the vertices of a finer level as if they belonged to the level 0 column that holds them.

        So finer levels add no light of their own, and show no band where they begin.
        """
        parent = key.at_least(0)
        scale = 2.0**key.level
        corner = parent.x * CHUNK, parent.y * CHUNK, 0
        positions = ((vertices.positions + np.array(vertices.corner)) * scale - corner).astype(np.float32)
        # The samples round all their cells, and one more on each side for those that move.
        low = (np.floor(positions.min(axis=0) - 1).astype(np.int64) + corner).tolist()
        high = (np.floor(positions.max(axis=0) + 3).astype(np.int64) + corner).tolist()
        coarse = vertices._replace(
            corner=corner,
            voxel=vertices.voxel / scale,
            positions=positions,
            air_corners=vertices.air_corners.copy(),
        )
        assign_air_corners(coarse, rock_box(self._chunks, 0, low, high), tuple(low))
        return coarse

    def _block_sky(self, key: ColumnKey, vertices: Vertices, cells: range, *, is_alone: bool) -> tuple:
        """Return sky light and occlusion block by block, for vertices in the cells at some heights."""
        steps = block_sky.max_steps(vertices.voxel)
        rock, first = rock_words(self._chunks, key, cells, block_sky.MARGIN, 0 if is_alone else steps)
        lit = np.zeros_like(rock)
        if self._field.section or self._field.generator.bounds.island_size:
            # A column that is alone has only rock round its own samples.
            skipped, side = (block_sky.MARGIN - 1, SAMPLES) if is_alone else (0, block_sky.WIDTH)
            starts = first[0] + skipped, first[1] + skipped, first[2]
            xs, ys, zs = (
                (np.arange(start, start + size, dtype=np.int64) + vertices.offset) * vertices.voxel
                for start, size in zip(starts, (side, side, len(rock)), strict=True)
            )
            if (daylit := self._field.daylit((xs, ys, zs), vertices.voxel)) is not None:
                paste_flags(daylit, skipped, lit)
        return block_sky.block_sky(rock, lit, first, steps, vertices)

    def jobs(
        self,
        keys: Collection[ColumnKey],
        box: SampleBox = ALL_SAMPLES,
        *,
        coming: Container[ColumnKey] = (),
        hides_caves: bool = False,
    ) -> list[partial]:
        """Return jobs that sample what these columns will share: their signs, and the tiles of nodes.

        Only their samples in the `box` will be lit. The neighbours that are `coming` are sampled too.
        The light of blocks needs no nodes, but hiding their caves does.
        """
        chunks = self._chunks
        near = self._near(keys)
        near |= {key for key in with_neighbours(near) if key in coming}
        jobs: dict[tuple, list[Callable]] = {
            key: [partial(chunks.signs, key)] for key in near if not chunks.has_signs(key)
        }
        with_nodes = [key for key in keys if hides_caves or self._has_nodes(key.level)]
        for lattice, tile in self._needed_tiles(with_nodes, box):
            if tile not in lattice.tiles:
                # A tile that can share a column's survey comes after it, in the same job.
                owner = ColumnKey(0, *tile) if self._shares_surveys(lattice.spacing) else (lattice, tile)
                jobs.setdefault(owner, []).append(partial(lattice.tile, tile))
        return [partial(_call_all, steps) for steps in jobs.values()]

    def _near(self, keys: Collection[ColumnKey]) -> set[ColumnKey]:
        """Return the columns that light these ones, as far as they are not far."""
        levels = set(filterfalse(self._chunks.is_far, {key.level for key in keys}))
        return {key.at_least(0) for key in keys if key.level in levels}

    def _bounds_within(self, key: ColumnKey, box: SampleBox, margin: float) -> Box:
        """Return a rectangle in metres round the vertices of a column's samples in `box`, with a margin."""
        voxel = self._chunks.voxel(key.level)
        (west, south, _), (east, north, _) = box
        x, y = key.x * CHUNK, key.y * CHUNK
        low = (max(x, west) - 1) * voxel - margin, (max(y, south) - 1) * voxel - margin, 0
        high = (min(x + CHUNK, east) + 1) * voxel + margin, (min(y + CHUNK, north) + 1) * voxel + margin, 0
        return low, high

    def inherit(self, older: "Lighting", boxes: Sequence[Box]) -> None:
        """Take over the work for a field that differs only within `boxes`."""
        self.torch_light.inherit(older.torch_light, boxes)
        self._lattices = {
            spacing: lattice.for_changed_field(self._field, boxes, self._survey_of(spacing))
            for spacing, lattice in older._lattices.items()
        }

    def changed_columns(
        self, older: "Lighting", boxes: Sequence[Box], keys: Collection[ColumnKey]
    ) -> set[ColumnKey]:
        """Return the columns among `keys` whose light other torches or an edit within `boxes` can change."""
        voxel = self._chunks.voxel(0)
        coarsest = max(voxel, FAR_VOXEL)  # of the levels that are not far
        spacing = node_spacing(coarsest)
        sky_reach = light_margin(spacing, voxel) + max(REACH, spacing) + 2 * coarsest
        changed = set(self._chunks.columns_near(boxes, keys, sky_reach))

        added_or_removed = set(self.torch_light.torches).symmetric_difference(older.torch_light.torches)
        if added_or_removed or self.torch_light.torches:
            for level in {key.level for key in keys}:
                if changed_torches := [*added_or_removed, *self.torch_light.changed_by(boxes, level)]:
                    lit_boxes = torches.bounds(changed_torches).tolist()
                    at_level = {key for key in keys if key.level == level}
                    changed.update(self._chunks.columns_near(lit_boxes, at_level))
        return changed

    def forget_all_but(self, keys: Collection[ColumnKey]) -> None:
        """Free the floods and the tiles of nodes that none of these columns needs."""
        if self.torch_light.torches:
            self.torch_light.forget_all_but([self.bounds(key, -math.inf, math.inf) for key in keys])
        needed = self._needed_tiles(keys)
        for lattice in self._lattices.values():
            lattice.forget_all_but({tile for owner, tile in needed if owner is lattice})

    def lattice(self, level: int) -> NodeLattice:
        """Return the lattice of nodes that lights a level. It is made on first use."""
        spacing = node_spacing(self._chunks.voxel(max(level, 0)))
        if (lattice := self._lattices.get(spacing)) is None:
            new = NodeLattice(self._field, spacing, self._survey_of(spacing))
            lattice = self._lattices.setdefault(spacing, new)  # another thread may have been quicker
        return lattice

    def _shares_surveys(self, spacing: float) -> bool:
        """Return whether a tile is every other sample of a column, as it is at the usual voxel size."""
        return not self._chunks.style.blocky and spacing == 2 * self._chunks.voxel(0)

    def _survey_of(self, spacing: float) -> SurveyOf | None:
        """Return a function that takes a tile's survey from its column's, or None if their grids differ."""
        chunks = self._chunks
        if not self._shares_surveys(spacing):
            return None

        side = SAMPLES + chunks.style.extra_samples
        even_samples = np.arange(side**2).reshape(side, side)[1:CHUNK:2, 1:CHUNK:2].ravel()  # 0, 2 ... 30

        def survey_of(tile: TileKey) -> Survey | None:
            survey = chunks.survey(ColumnKey(0, *tile))
            return survey.take(even_samples) if survey else None

        return survey_of

    def _needed_tiles(
        self, keys: Collection[ColumnKey], box: SampleBox = ALL_SAMPLES
    ) -> set[tuple[NodeLattice, TileKey]]:
        """Return the tiles of nodes that the light of these columns reads, each with its lattice."""
        tiles: set[tuple[NodeLattice, TileKey]] = set()
        for key in self._near(keys):
            lattice = self.lattice(key.level)
            margin = light_margin(lattice.spacing, self._chunks.voxel(key.level))
            low, high = self._bounds_within(key, box, margin)
            tiles.update((lattice, tile) for tile in lattice.tiles_for(low, high))
        return tiles

    def bounds(self, key: ColumnKey, bottom: float, top: float, margin: float = 0) -> Box:
        """Return a box in metres round a column's vertices, from `bottom` to `top`, widened by `margin`."""
        voxel = self._chunks.voxel(max(key.level, 0))
        width = self._chunks.width(key.level)
        if key.level < 0:
            margin += voxel  # `assign_air_corners` may move a vertex
        # A column's cells start one voxel before its corner.
        low = (key.x * width - voxel - margin, key.y * width - voxel - margin, bottom)
        high = ((key.x + 1) * width + margin, (key.y + 1) * width + margin, top)
        return low, high


def _call_all(steps: list[Callable]) -> None:
    for step in steps:
        step()
