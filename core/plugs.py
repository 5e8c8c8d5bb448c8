"""The blocks of buried rock that stand in for hidden caves, so that no tunnel ends in a hole."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from .mesh.attributes import BURIED
from .mesh.block_materials import ROCK
from .mesh.mesh import Light, Mesh


@cache
def _cube() -> tuple[np.ndarray, np.ndarray]:
    """Return the (6, 4, 3) corners of a unit cube's faces, anticlockwise from outside, and their normals."""
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    corners, normals = [], []
    for axis in range(3):
        for end in (0, 1):
            face = np.column_stack([np.full(4, end), square if end else square[::-1]])
            corners.append(np.roll(face, axis, axis=1))
            normals.append(np.roll((2 * end - 1, 0, 0), axis))
    return np.array(corners), np.array(normals, np.float32)


def plug_mesh(boxes: Sequence, block_size: float = 0.0) -> Mesh:
    """Return one mesh of unlit rock for some boxes, each a low and a high corner in metres."""
    lows, highs = np.array(boxes).transpose(1, 0, 2)[:, :, None, None]
    x, y, _ = lows[0].ravel().round().tolist()
    corners, normals = _cube()
    positions = (lows + corners * (highs - lows) - np.array([x, y, 0])).reshape(-1, 3).astype(np.float32)
    count = len(positions)
    triangles = (np.arange(0, count, 4)[:, None] + (0, 1, 2, 0, 2, 3)).reshape(-1, 3).astype(np.int32)
    return Mesh(
        (x, y, 0.0),
        positions,
        np.tile(normals.repeat(4, axis=0), (len(lows), 1)) * (not block_size),  # blocks have no normals
        triangles,
        Light(sky=np.zeros(count, np.float32), occlusion=np.ones(count, np.float32)),
        {"depth": np.full(count, BURIED, np.float32)},
        np.full(len(triangles), ROCK, np.uint8) if block_size else None,
        block_size,
    )
