"""The ground's shading rules, compiled for arrays of points.

Their programs all read one kind of table, with a row for each point.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..basics.jit import kernel
from ..basics.vectors import part_of_row, set_row, unit
from . import constants, cover, ground
from .blocks import block_tone
from .compiling import Compiler, Vector
from .cover import Habitat, Patterns, ShadedPoint
from .geology import SMOOTH_ROCK, Bedding
from .ground import GroundLook
from .materials import MATERIALS, Climate, Materials
from .pictures import Picture
from .program import Program

# The columns of a table. Only a painted one has the last, which are the materials' shares.
FIRST_NORMAL, FIRST_MARK, DEPTH, SKY, PAINT = 3, 6, 9, 10, 11
POSITION, NORMAL, MARKS = slice(0, FIRST_NORMAL), slice(FIRST_NORMAL, FIRST_MARK), slice(FIRST_MARK, DEPTH)


class Values(NamedTuple):
    """A table's columns at the vertices of a mesh. Each is a contiguous (vertices, k) float32 array."""

    position: np.ndarray
    normal: np.ndarray
    marks: np.ndarray
    depth: np.ndarray
    sky: np.ndarray
    paint: np.ndarray  # without any, k is 0


def table_of(points: ShadedPoint, paint: np.ndarray | None = None) -> np.ndarray:
    """Return the table of n points, with any (n, materials) paint. A value may also be one for all points."""
    table = np.empty((len(points.position), PAINT + (0 if paint is None else len(MATERIALS))))
    table[:, POSITION] = points.position
    table[:, NORMAL] = points.normal
    table[:, MARKS] = points.marks
    table[:, DEPTH : DEPTH + 1] = points.depth
    table[:, SKY : SKY + 1] = points.sky
    if paint is not None:
        table[:, PAINT:] = paint
    return table


def table_on_triangles(mesh: Values, triangles: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the table of n points on a mesh, from the (n, 3) corners and weights of each one's triangle.

    Its normals are of length 1, or point up where the mesh's have no length.
    """
    return interpolate(tuple(mesh), np.asarray(triangles, np.int64), np.ascontiguousarray(weights))


@kernel
def interpolate(parts: tuple, triangles: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Do `table_on_triangles`, for the parts of some `Values`."""
    table = np.empty((len(triangles), PAINT + parts[-1].shape[1]))
    first = 0
    for values in parts:
        for i in range(len(table)):
            a, b, c = np.uint64(triangles[i, 0]), np.uint64(triangles[i, 1]), np.uint64(triangles[i, 2])
            for k in range(values.shape[1]):
                blend = weights[i, 0] * values[a, k] + weights[i, 1] * values[b, k]
                table[i, np.uint64(first + k)] = blend + weights[i, 2] * values[c, k]
        first += values.shape[1]
    for i in range(len(table)):
        set_row(table, i, FIRST_NORMAL, unit(part_of_row(table, i, FIRST_NORMAL)))
    return table


def _is_painted(table: np.ndarray) -> bool:
    return table.shape[1] > PAINT


def _read_table(m: Compiler, *, is_painted: bool) -> tuple[ShadedPoint, Materials]:
    """Return a table's point and its paint, as a rule takes them."""
    position, normal, marks = map(m.vector_input, (POSITION, NORMAL, MARKS))
    paint = (m.input(PAINT + index) if is_painted else 0.0 for index in range(len(MATERIALS)))
    return ShadedPoint(position, normal, m.input(DEPTH), m.input(SKY), marks), Materials(*paint)


def _cover(
    m: Compiler, spot: ShadedPoint, paint: Materials, climate: Climate
) -> tuple[Materials, Patterns, Habitat]:
    """Return the materials' shares at a point, and the patterns and the habitat that they come from."""
    patterns = cover.patterns_at(m, cover.bend_position(m, spot.position))
    habitat = cover.habitat_of(m, spot.position, spot.marks, patterns, climate)
    return cover.shares_with_paint(m, cover.cover(m, spot, habitat, climate), paint), patterns, habitat


@lru_cache(maxsize=8)
def _shares_program(climate: Climate, footprint: float, is_painted: bool, is_level: bool) -> Program:
    m = Compiler(footprint)
    spot, paint = _read_table(m, is_painted=is_painted)
    if not is_level:
        m.normal = spot.normal
    shares, _, _ = _cover(m, spot, paint, climate)
    return m.program(*shares)


def shares_at(
    table: np.ndarray, climate: Climate, footprint: float = 0.0, *, is_level: bool = False
) -> np.ndarray:
    """Return the (n, materials) shares at a table's points, which add up to 1.

    Patterns finer than `footprint` metres are averaged. With `is_level`, they lie as on level ground.
    """
    return _shares_program(climate, footprint, _is_painted(table), is_level).run(table)


class Site(NamedTuple):
    """What decides whether a plant grows at n points, and how it looks there."""

    right_ground: np.ndarray  # (n,): the share of the materials that it grows on
    wooded: np.ndarray  # (n,), as in `Habitat`
    grass_tint: np.ndarray  # (n, 3)


@lru_cache(maxsize=64)
def _site_program(climate: Climate, materials: frozenset[str], is_painted: bool) -> Program:
    m = Compiler()
    spot, paint = _read_table(m, is_painted=is_painted)
    m.normal = spot.normal
    shares, patterns, habitat = _cover(m, spot, paint, climate)
    right_ground = sum(getattr(shares, name) for name in sorted(materials))
    return m.program(right_ground, habitat.wooded, ground.grass_tint(m, patterns, habitat, spot.marks))


def sites_at(table: np.ndarray, climate: Climate, materials: frozenset[str] = frozenset()) -> Site:
    """Return how a table's points suit a plant that grows on some materials."""
    outputs = _site_program(climate, materials, _is_painted(table)).run(table)
    return Site(outputs[:, 0], outputs[:, 1], outputs[:, 2:])


class Looks:
    """Gives the ground's colour, normal and roughness, for one state of the Materials panel."""

    def __init__(
        self,
        climate: Climate,
        colours: Materials,
        sizes: Materials,
        pictures: Mapping[str, Picture],
        block_size: float,
        bedding: Bedding = SMOOTH_ROCK,
    ) -> None:
        self.bedding = bedding
        self.climate = climate
        self.block_size = block_size  # m, or 0 for smooth ground
        self.colours = colours
        self.sizes = sizes
        self.pictures = pictures  # the user's images, by names such as "rock_normal"
        self._program = lru_cache(maxsize=2)(self._compile)

    def _compile(self, footprint: float, is_painted: bool) -> Program:
        m = Compiler(footprint, self.pictures)
        spot, paint = _read_table(m, is_painted=is_painted)
        m.normal = spot.normal
        colours, bedding = Materials(*map(Vector, self.colours)), Bedding(*map(Vector, self.bedding))
        look = ground.ground(m, spot, paint, self.climate, colours, self.sizes, bedding, footprint)
        if self.block_size:
            in_blocks = spot.position / self.block_size
            tone = block_tone(m, in_blocks, spot.normal, footprint / self.block_size).tone
            normal = m.apply("normalize", m.mix(spot.normal, look.normal, constants.BLOCK_RELIEF))
            look = GroundLook(look.color * tone, normal, look.roughness)
        return m.program(*look)

    def rows_at(self, table: np.ndarray, footprint: float) -> np.ndarray:
        """Return a row for each of a table's points, with the seven numbers of its `GroundLook`.

        Patterns finer than `footprint` metres are averaged.
        """
        return self._program(footprint, _is_painted(table)).run(table)

    def colours_at(self, table: np.ndarray, footprint: float) -> np.ndarray:
        """Return only the (n, 3) colours of `rows_at`."""
        return self.rows_at(table, footprint)[:, :3]
