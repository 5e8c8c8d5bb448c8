"""Water that need not be level, such as a river's, on the corners of a column's cells."""

from typing import NamedTuple

import numpy as np

from ..basics.scalars import f32
from ..mesh.grid import CHUNK
from ..mesh.mesh import Light, Mesh
from .curve_shapes import RIVER, Earthwork
from .shape_stack import ShapeStack

OUT_OF_REACH = -1e6  # m: a depth of this or less marks a corner at which the water has no level


class SlopingWater(NamedTuple):
    """One body of water, with an entry for each corner and x fastest."""

    level: np.ndarray  # m
    depth: np.ndarray  # m, and negative under the banks


def river_waters(
    stack: ShapeStack, xs: np.ndarray, ys: np.ndarray, least_half_width: float
) -> list[SlopingWater]:
    """Return the water of each river layer that comes near a grid. `least_half_width` is as in `Sampling`."""
    voxel = xs[1] - xs[0]
    shapes = (near.shape for near in stack.over(xs, ys, 2 * voxel))
    rivers = [shape for shape in shapes if isinstance(shape, Earthwork) and shape.profile.kind == RIVER]
    if not rivers:
        return []
    places = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
    return [SlopingWater(*river.water(places, least_half_width)) for river in rivers]


def water_mesh(
    waters: list[SlopingWater], corner: tuple[float, float], voxel: float, sea_level: float
) -> Mesh | None:
    """Return one surface for the deepest water at each corner, or None if none shows above the sea."""
    if not waters:
        return None
    levels, depths = np.array(waters).transpose(1, 0, 2)
    depth = depths.max(axis=0)
    level = levels[depths.argmax(axis=0), np.arange(len(depth))]
    first_corners = (np.arange(CHUNK)[:, None] * (CHUNK + 1) + np.arange(CHUNK)).reshape(-1, 1)
    cells = first_corners + np.array([0, 1, CHUNK + 2, 0, CHUNK + 2, CHUNK + 1])  # two triangles each
    is_wet = (depth[cells] > 0).any(axis=1) & (level[cells] > sea_level).any(axis=1)
    is_wet &= (depth[cells] > OUT_OF_REACH).all(axis=1)
    if not is_wet.any():
        return None
    used, triangles = np.unique(cells[is_wet].ravel(), return_inverse=True)
    y, x = np.divmod(used, CHUNK + 1)
    positions = np.column_stack([x * voxel, y * voxel, level[used]]).astype(f32)
    normals = np.tile(np.array([0, 0, 1], f32), (len(used), 1))
    return Mesh(
        (*corner, 0.0),
        positions,
        normals,
        triangles.astype(np.int32).reshape(-1, 3),
        Light.of_open_air(len(used)),
        {"depth": depth[used].astype(f32)},
    )
