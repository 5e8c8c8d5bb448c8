"""A picture of the land as water mirrors it.

It is exact for one level: that of the water that fills most of the view. Other water reads it by direction,
which is right for all but near banks.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import gpu
import numpy as np

from ..core.mesh.mesh import Mesh
from . import batches, offscreen

SHRINK = 2  # how many of the view's pixels one of the picture's spans


def main_level(meshes: list[Mesh], eye: np.ndarray) -> float | None:
    """Return the median level of some water as an eye sees it, or None if none is below the eye."""
    if not meshes:
        return None
    centres = np.array([batches.ensure_drawable(mesh).centre for mesh in meshes])
    halves = np.array([batches.ensure_drawable(mesh).half_size for mesh in meshes])
    offsets = eye - centres
    distances = np.linalg.norm(offsets, axis=1) + halves[:, 0]
    seen_sizes = halves[:, 0] * halves[:, 1] * offsets[:, 2].clip(0) / distances**3
    if not seen_sizes.any():
        return None
    order = centres[:, 2].argsort()
    so_far = seen_sizes[order].cumsum()
    return float(centres[order[np.searchsorted(so_far, so_far[-1] / 2)], 2])


def mirrored(to_clip: np.ndarray, level: float, scale: float) -> np.ndarray:
    """Return a view's matrix for the mirror image, with a near plane that cuts off all under the water.

    `level` is in metres from the eye, and `scale` is the world's units in a metre.
    """
    flip = np.diag([1.0, 1.0, -1.0, 1.0])
    flip[2, 3] = 2 * level
    matrix = to_clip @ flip
    matrix[2] = np.array([0, 0, 1, -level]) * scale - matrix[3]
    return matrix


@contextmanager
def drawing() -> Iterator[gpu.types.GPUTexture]:
    """Send the block's drawing to the picture, which it is given. Its alpha is 0 where there is no land."""
    _, _, width, height = gpu.state.viewport_get()
    with offscreen.drawing((width // SHRINK + 2, height // SHRINK + 2)) as colours:
        yield colours
