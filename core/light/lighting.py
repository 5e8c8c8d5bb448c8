"""Lights the columns of one field: sky, occlusion and torches, each by the method that suits the style."""

import math
from collections.abc import Collection, Iterable, Sequence
from functools import partial

import numpy as np

from ..changes import Box
from ..chunks import Chunks, ColumnKey
from ..field.field import Field
from ..mesh.mesh import Light
from . import block_sky, torches
from .nodes import NodeLattice, node_spacing
from .occlusion import occlusion
from .sky import light_margin, sky_light
from .torches import Torch, TorchLight
from .vertices import Vertices


class Lighting:
    def __init__(self, field: Field, chunks: Chunks, sources: Iterable[Torch]) -> None:
        self._field, self._chunks, self._torches = field, chunks, TorchLight(sources, chunks)
        self._lattices: dict[float, NodeLattice] = {}

    def of(self, key: ColumnKey, vertices: Vertices) -> Light:
        if not len(vertices.depth):
            return Light.of_open_air(0)
        style, lattice, heights = self._chunks.style, self._lattice(key.level), vertices.positions[:, 2]
        bottom, top = float(heights.min()), float(heights.max())
        box = self._bounds(
            key, (bottom + style.offset) * vertices.voxel, (top + style.offset) * vertices.voxel
        )
        if style.blocky:
            sky, open_share = self._block_sky(key, vertices, math.floor(bottom), math.floor(top))
        else:
            sky = sky_light(lattice, partial(self._chunks.rock, key.level, to_sky=True), vertices, box)
        if style.sloped or not style.blocky:  # counting blocks would darken the steps under a smooth slope
            open_share = occlusion(lattice.fill(*box), vertices, style.sloped)
        return Light(sky, open_share, *self._torches.at(key.level, vertices, box))

    def _block_sky(self, key: ColumnKey, vertices: Vertices, bottom: int, top: int) -> tuple:
        margin = block_sky.MARGIN
        first = vertices.corner[0] - margin, vertices.corner[1] - margin, bottom - margin
        rock = self._chunks.rock_words(key.level, first, top + margin + 2)
        lit = np.zeros_like(rock)
        if section := self._field.section:  # it is there to show things, even under a mountain
            xs, ys, zs = (
                (np.arange(size) + start + vertices.offset) * vertices.voxel
                for start, size in zip(first, (block_sky.WIDTH, block_sky.WIDTH, len(rock)), strict=True)
            )
            if section.span(xs, ys, 0):
                inside = section.outside(xs, ys[:, None], zs[:, None, None]) < 0
                lit[:] = np.packbits(inside, axis=2, bitorder="little").view("<i8")[..., 0]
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
            spacing: lattice.changed(self._field, boxes) for spacing, lattice in older._lattices.items()
        }

    def differs_in(
        self, older: "Lighting", boxes: Sequence[Box], keys: Sequence[ColumnKey]
    ) -> set[ColumnKey]:
        """The columns whose light an edit within `boxes`, or a change of torches, can reach."""
        level = max((key.level for key in keys), default=0)
        lattice, voxel = self._lattice(level), self._chunks.voxel(level)
        reach = light_margin(lattice.spacing, voxel) + lattice.max_steps * lattice.spacing + voxel
        changed = set(self._torches.torches).symmetric_difference(older._torches.torches)
        changed.update(self._torches.changed_by(boxes, level))
        lit = torches.bounds(list(changed)).tolist()
        return {*self._chunks.near(boxes, keys, reach), *self._chunks.near(lit, keys)}

    def forget_all_but(self, keys: Collection[ColumnKey]) -> None:
        self._torches.forget_all_but([self._bounds(key, -math.inf, math.inf) for key in keys])
        needed = self._tiles(keys)
        for lattice in self._lattices.values():
            lattice.keep({place for owner, place in needed if owner is lattice})

    def _lattice(self, level: int) -> NodeLattice:
        spacing = node_spacing(self._chunks.voxel(level))
        return self._lattices.get(spacing) or self._lattices.setdefault(
            spacing, NodeLattice(self._field, spacing)
        )

    def _tiles(self, keys: Iterable[ColumnKey]) -> set[tuple[NodeLattice, tuple[int, int]]]:
        tiles: set[tuple[NodeLattice, tuple[int, int]]] = set()
        style = self._chunks.style
        for key in () if style.blocky and not style.sloped else keys:
            lattice = self._lattice(key.level)
            low, high = self._bounds(key, 0, 0, light_margin(lattice.spacing, self._chunks.voxel(key.level)))
            tiles.update((lattice, place) for place in lattice.tiles_for(low, high))
        return tiles

    def _bounds(self, key: ColumnKey, bottom: float, top: float, margin: float = 0) -> Box:
        voxel, width = self._chunks.voxel(key.level), self._chunks.width(key.level)
        low = (key.x * width - voxel - margin, key.y * width - voxel - margin, bottom)
        return low, ((key.x + 1) * width + margin, (key.y + 1) * width + margin, top)
