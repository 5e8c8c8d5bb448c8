"""The water of rivers, on a column's own grid."""

import numpy as np

from ..mesh.grid import CHUNK
from ..mesh.mesh import Light, Mesh
from ..scalars import f32
from .curves import RIVER, Earthwork
from .stack import Stack


def river_water(
    stack: Stack, corner: tuple[float, float], voxel: float, grain: float, sea: float
) -> Mesh | None:
    """None where it would lie under the `sea`, a height."""
    steps = np.arange(CHUNK + 1) * voxel
    rivers = [
        near.shape
        for near in stack.over(corner[0] + steps, corner[1] + steps, 2 * voxel)
        if isinstance(near.shape, Earthwork) and near.shape.profile.kind == RIVER
    ]
    if not rivers:
        return None
    places = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    levels, depths = np.array([river.water(places + corner, grain) for river in rivers]).transpose(1, 0, 2)
    level, depth = levels[depths.argmax(axis=0), np.arange(len(places))], depths.max(axis=0)
    first = (np.arange(CHUNK)[:, None] * (CHUNK + 1) + np.arange(CHUNK)).reshape(-1, 1)
    cells = first + np.array([0, 1, CHUNK + 2, 0, CHUNK + 2, CHUNK + 1])
    is_wet = (
        (depth[cells] > 0).any(axis=1) & (level[cells] > sea).any(axis=1) & (depth[cells] > -1e6).all(axis=1)
    )
    if not is_wet.any():
        return None
    used, triangles = np.unique(cells[is_wet].ravel(), return_inverse=True)
    return Mesh(
        (*corner, 0.0),
        np.column_stack([places[used], level[used]]).astype(f32),
        np.tile(np.eye(3, dtype=f32)[2], (len(used), 1)),
        triangles.astype(np.int32).reshape(-1, 3),
        Light.of_open_air(len(used)),
        depth[used].astype(f32),
    )
