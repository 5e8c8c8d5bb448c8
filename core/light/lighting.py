"""Lights the columns of one field: sky, occlusion and torches, each by the method that suits the style."""

import math
from collections.abc import Collection, Iterable, Sequence
from functools import partial

import numpy as np

from ..chunks import FAR_VOXEL, Chunks, ColumnKey
from ..field.changes import Box
from ..field.field import Field
from ..mesh.grid import CHUNK, SAMPLES
from ..mesh.mesh import Light
from . import block_sky, torches
from .nodes import REACH, NodeLattice, SurveyOf, node_spacing
from .occlusion import occlusion
from .rock import has_ceiling, rock_box, rock_words
from .sky import light_margin, sky_light
from .torches import Torch, TorchLight
from .vertices import Vertices, all_open, find_homes, height_range

_EVEN_SAMPLES = np.arange(SAMPLES**2).reshape(SAMPLES, SAMPLES)[1:-1:2, 1:-1:2].ravel()


class Lighting:
    def __init__(self, field: Field, chunks: Chunks, sources: Iterable[Torch]) -> None:
        self._field, self._chunks, self._torches = field, chunks, TorchLight(sources, chunks)
        self._lattices: dict[float, NodeLattice] = {}

    def light_vertices(self, key: ColumnKey, vertices: Vertices) -> Light:
        if not len(vertices.depth):
            return Light.of_open_air(0)
        chunks, style, level = self._chunks, self._chunks.style, max(key.level, 0)
        if key.level < 0:
            vertices = self._at_level_zero(key, vertices)
        bottom, top = height_range(vertices.positions)
        box = self._bounds(
            key, (bottom + style.offset) * vertices.voxel, (top + style.offset) * vertices.voxel
        )
        sky = open_share = all_open(len(vertices.depth))
        if style.blocky:
            sky, open_share = self._block_sky(key, vertices, math.floor(bottom), math.floor(top))
        elif not chunks.is_far(level):
            sky = sky_light(
                self._lattice(level), partial(rock_box, chunks, level, to_sky=True), vertices, box
            )
        elif has_ceiling(chunks, key):  # far samples lie as nodes would, so they need none
            sky = self._block_sky(key, vertices, math.floor(bottom), math.floor(top))[0]
        if self._has_nodes(level):
            open_share = occlusion(self._lattice(level).fill(*box), vertices, style.sloped)
        elif style.sloped:
            open_share = all_open(len(sky))
        return Light(sky, open_share, *self._torches.at(level, vertices, box))

    def _has_nodes(self, level: int) -> bool:
        """Slopes have them for occlusion: counting blocks would darken the steps under a slope."""
        style = self._chunks.style
        return (style.sloped or not style.blocky) and not self._chunks.is_far(level)

    def _at_level_zero(self, key: ColumnKey, vertices: Vertices) -> Vertices:
        """Finer levels add no light of their own, so they show no band where they begin."""
        holder, scale = key.at_least(0), 2.0**key.level
        corner = holder.x * CHUNK, holder.y * CHUNK, 0
        positions = ((vertices.positions + np.array(vertices.corner)) * scale - corner).astype(np.float32)
        low, high = (
            np.floor(end).astype(np.int64) + corner
            for end in (positions.min(axis=0) - 1, positions.max(axis=0) + 3)
        )
        coarse = vertices._replace(
            corner=corner, voxel=vertices.voxel / scale, positions=positions, homes=vertices.homes.copy()
        )
        find_homes(coarse, rock_box(self._chunks, 0, low.tolist(), high.tolist()), tuple(low.tolist()))
        return coarse

    def _block_sky(self, key: ColumnKey, vertices: Vertices, bottom: int, top: int) -> tuple:
        margin = block_sky.MARGIN
        first = vertices.corner[0] - margin, vertices.corner[1] - margin, bottom - margin
        rock = rock_words(self._chunks, key.level, first, top + margin + 2)
        lit = np.zeros_like(rock)
        if self._field.section or self._field.generator.bounds.island_size:
            xs, ys, zs = (
                (np.arange(size, dtype=np.int64) + start + vertices.offset) * vertices.voxel
                for start, size in zip(first, (block_sky.WIDTH, block_sky.WIDTH, len(rock)), strict=True)
            )
            if (daylit := self._field.daylit((xs, ys, zs), vertices.voxel)) is not None:
                lit[:] = np.packbits(daylit, axis=2, bitorder="little").view("<i8")[..., 0]
        return block_sky.block_sky(rock, lit, first, block_sky.max_steps(vertices.voxel), vertices)

    def missing_tiles(self, keys: Iterable[ColumnKey]) -> list[partial]:
        """Jobs that sample the nodes which these columns will need."""
        return [
            partial(lattice.tile, place) for lattice, place in self._tiles(keys) if place not in lattice.tiles
        ]

    def inherit(self, older: "Lighting", boxes: Sequence[Box]) -> None:
        """Take over the work for a field that differs only within `boxes`."""
        self._torches.inherit(older._torches, boxes)
        self._lattices = {
            spacing: lattice.changed(self._field, boxes, self._survey_of(spacing))
            for spacing, lattice in older._lattices.items()
        }

    def differs_in(
        self, older: "Lighting", boxes: Sequence[Box], keys: Collection[ColumnKey]
    ) -> set[ColumnKey]:
        """The columns whose light an edit within `boxes`, or a change of torches, can reach."""
        voxel = self._chunks.voxel(0)
        spacing = node_spacing(max(voxel, FAR_VOXEL))
        reach = light_margin(spacing, voxel) + max(REACH, spacing) + 2 * max(voxel, FAR_VOXEL)
        found = set(self._chunks.near(boxes, keys, reach))
        moved = set(self._torches.torches).symmetric_difference(older._torches.torches)
        for level in {key.level for key in keys} if moved or self._torches.torches else ():
            if changed := [*moved, *self._torches.changed_by(boxes, level)]:
                found.update(
                    self._chunks.near(
                        torches.bounds(changed).tolist(), {key for key in keys if key.level == level}
                    )
                )
        return found

    def forget_all_but(self, keys: Collection[ColumnKey]) -> None:
        if self._torches.torches:
            self._torches.forget_all_but([self._bounds(key, -math.inf, math.inf) for key in keys])
        needed = self._tiles(keys)
        for lattice in self._lattices.values():
            lattice.keep({place for owner, place in needed if owner is lattice})

    def _lattice(self, level: int) -> NodeLattice:
        spacing = node_spacing(self._chunks.voxel(max(level, 0)))
        return self._lattices.get(spacing) or self._lattices.setdefault(
            spacing, NodeLattice(self._field, spacing, self._survey_of(spacing))
        )

    def _survey_of(self, spacing: float) -> SurveyOf | None:
        """At the usual voxel size, a tile is every other sample of a column."""
        chunks = self._chunks
        if chunks.style.blocky or spacing != 2 * chunks.voxel(0):
            return None
        return lambda place: chunks.field_grid(ColumnKey(0, *place)).survey.take(_EVEN_SAMPLES)

    def _tiles(self, keys: Iterable[ColumnKey]) -> set[tuple[NodeLattice, tuple[int, int]]]:
        tiles: set[tuple[NodeLattice, tuple[int, int]]] = set()
        for key in {key.at_least(0) for key in keys if self._has_nodes(key.level)}:
            lattice = self._lattice(key.level)
            low, high = self._bounds(key, 0, 0, light_margin(lattice.spacing, self._chunks.voxel(key.level)))
            tiles.update((lattice, place) for place in lattice.tiles_for(low, high))
        return tiles

    def _bounds(self, key: ColumnKey, bottom: float, top: float, margin: float = 0) -> Box:
        voxel, width = self._chunks.voxel(max(key.level, 0)), self._chunks.width(key.level)
        margin += voxel * (key.level < 0)  # `find_homes` may move a vertex
        low = (key.x * width - voxel - margin, key.y * width - voxel - margin, bottom)
        return low, ((key.x + 1) * width + margin, (key.y + 1) * width + margin, top)
