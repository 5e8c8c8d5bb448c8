"""Far ground without voxels: a column's land as heights, its mesh, and the map of its fine relief."""

from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from .basics.arrays import filled, value_range
from .basics.jit import kernel
from .basics.scalars import HALF, ONE, ZERO, clamp, f32, smoothstep
from .column_grid import ColumnKey
from .field.field import Field
from .field.land import Land
from .generators.surface import CREST
from .mesh.grid import CHUNK
from .mesh.heightfield import Tolerance, mesh_heights
from .mesh.mesh import Light, Mesh, ReliefMap

# In voxels, from a vertex to the land. A map shades those within the first in full, and none past the second.
MAPPED_WITHIN, MAPPED_UP_TO = 0.5, 1.0


class Shading(Enum):
    """How far ground gets its normals and marks."""

    BY_MAP = auto()  # from a map of its relief, which Karst's own shader can read
    BY_IMAGE = auto()  # likewise for the node material, which reads it only on ground without voxels
    BY_VERTICES = auto()  # from a mesh that is dense enough for them
    BY_FINE_VERTICES = auto()  # likewise, but as sharp as by a map
    BY_GRID = auto()  # from a vertex at every voxel, which a material that displaces the ground needs
    DRAFT = auto()  # roughly, for a column that is about to be split


# For each: the cells along a column, and the tolerance of its mesh. That is in voxels, which are 5 to 10
# pixels wide. Errors are seldom over a third of it.
_DETAIL = {
    Shading.BY_MAP: (2 * CHUNK, Tolerance(most=0.9, least=0.1, sideways=3.0)),
    Shading.BY_IMAGE: (2 * CHUNK, Tolerance(most=0.6, least=0.06, sideways=2.0)),
    Shading.BY_VERTICES: (CHUNK, Tolerance(most=0.6, least=0.06, sideways=2.0, normal=0.2, mark=0.5)),
    Shading.BY_FINE_VERTICES: (
        2 * CHUNK,
        Tolerance(most=0.6, least=0.06, sideways=2.0, normal=0.3, mark=0.7),
    ),
    Shading.BY_GRID: (CHUNK, Tolerance(most=0.0, least=0.0, sideways=0.0)),
    Shading.DRAFT: (CHUNK, Tolerance(most=0.9, least=0.1, sideways=3.0)),
}


@dataclass(frozen=True, eq=False)
class LandTile:
    """What a far column keeps of its land: the ground without any shapes and sculpt."""

    land: Land  # that it was made from
    heights: np.ndarray  # [y, x], with one more cell all round
    spacing: float  # m
    shading: Shading
    relief_map: ReliefMap | None
    is_plain: bool  # the heights are all that can be seen of the generated ground, but for any islands
    has_islands: bool

    @property
    def span(self) -> tuple[float, float]:
        """The least and the greatest of its heights."""
        return value_range(self.heights.ravel())

    @property
    def at_voxels(self) -> np.ndarray:
        """The heights at the corners of the column's voxels."""
        step = (len(self.heights) - 3) // CHUNK
        return self.heights[1:-1:step, 1:-1:step]


def make_land(field: Field, key: ColumnKey, voxel: float, shading: Shading) -> tuple[LandTile, Mesh]:
    """Return the land of a far column, and a mesh of it without walls."""
    has_map = shading in {Shading.BY_MAP, Shading.BY_IMAGE}
    cells, in_voxels = _DETAIL[shading]
    spacing = voxel * CHUNK / cells
    offsets = np.arange(-1.0, cells + 2)
    xs, ys = (key.x * cells + offsets) * spacing, (key.y * cells + offsets) * spacing
    land = field.land.seen_from_afar(2 * voxel if shading == Shading.DRAFT else voxel)
    heights, marks, is_plain, has_islands = land.generator.far_land(land.relief, xs, ys, voxel)
    relief_map = ReliefMap(_paint_map(heights, marks, spacing), spacing) if has_map else None
    tolerance = in_voxels._replace(
        most=in_voxels.most * voxel, least=in_voxels.least * voxel, sideways=in_voxels.sideways * voxel
    )
    positions, normals, vertex_marks, triangles = mesh_heights(heights, marks, spacing, tolerance)
    light, (depth,) = Light(*filled(2, len(positions), 1.0)), filled(1, len(positions), 0.0)
    attributes = {"depth": depth, "marks": vertex_marks}
    if shading == Shading.BY_MAP:
        attributes["mapped"] = light.sky
    origin = key.x * CHUNK * voxel, key.y * CHUNK * voxel, 0.0
    mesh = Mesh(origin, positions, normals, triangles, light, attributes, relief_map=relief_map)
    return LandTile(field.land, heights, spacing, shading, relief_map, is_plain, has_islands), mesh


def with_map(mesh: Mesh, tile: LandTile, field: Field, voxel: float, *, is_edited: bool) -> Mesh:
    """Return a mesh of voxels in which the land's map, if any, shades what lies on that land."""
    if tile.shading != Shading.BY_MAP or not len(mesh.positions):
        return mesh
    vertices = mesh.positions, mesh.normals, mesh.attributes["marks"]
    mapped = _shares_on_land(vertices, tile.heights, tile.spacing, voxel)
    if is_edited:
        mapped[field.is_edited(mesh.positions + np.array(mesh.origin))] = 0
    return replace(mesh, attributes=mesh.attributes | {"mapped": mapped}, relief_map=tile.relief_map)


@kernel
def _paint_map(heights: np.ndarray, marks: np.ndarray, spacing: float) -> np.ndarray:
    """Return `ReliefMap.texels`, with a texel for each cell between some heights and marks."""
    side = len(heights) - 1
    texels = np.empty((2, side, side, 3), np.int8)
    per_step = f32(0.5 / spacing)
    rows = np.empty(6 * side, f32)  # one for each channel, so that the sums are vectorised
    for y in range(side):
        near, far = heights[y], heights[y + 1]
        for x in range(side):
            a, b, c, d = near[x], near[x + 1], far[x], far[x + 1]
            fall_x, fall_y = (a - b + (c - d)) * per_step, (a - c + (b - d)) * per_step
            up = f32(127) / np.sqrt(fall_x * fall_x + fall_y * fall_y + ONE)
            rows[x], rows[side + x], rows[2 * side + x] = fall_x * up, fall_y * up, up
        for mark in range(3):
            near, far, row = marks[mark, y], marks[mark, y + 1], rows[(3 + mark) * side :]
            for x in range(side):
                row[x] = (near[x] + near[x + 1] + far[x] + far[x + 1]) * f32(127 / 4)
        for picture in range(2):
            values, out = rows[3 * picture * side :].reshape(-1, side), texels[picture, y].reshape(-1)
            for x in range(side):
                for channel in range(3):
                    out[3 * x + channel] = np.int32(np.floor(values[channel, x] + HALF))
    return texels


@kernel
def _shares_on_land(vertices: tuple, heights: np.ndarray, spacing: float, voxel: float) -> np.ndarray:
    """Return how far each vertex is part of the open land, from 0 to 1, and not of a cave or an island."""
    positions, normals, marks = vertices
    shares = np.empty(len(positions), f32)
    last = f32(len(heights) - 2)
    for i in range(len(positions)):
        x = int(clamp(positions[i, 0] / f32(spacing) + f32(1.5), ONE, last))
        y = int(clamp(positions[i, 1] / f32(spacing) + f32(1.5), ONE, last))
        rise_x, rise_y = heights[y, x + 1] - heights[y, x - 1], heights[y + 1, x] - heights[y - 1, x]
        steepness = np.sqrt(ONE + (rise_x * rise_x + rise_y * rise_y) * f32(0.25 / spacing**2))
        gap = abs(positions[i, 2] - heights[y, x]) / (steepness * f32(voxel))  # along the land's normal
        is_outcrop = marks[i, 2] > f32(CREST)  # the bare rock round a cave's mouth, which the map lacks
        nearness = ONE - smoothstep(MAPPED_WITHIN, MAPPED_UP_TO, gap)
        shares[i] = ZERO if is_outcrop else nearness * smoothstep(0.1, 0.3, normals[i, 2])
    return shares
