"""The ground past the view's Clip End, drawn with a depth buffer of its own and laid behind everything."""

from collections.abc import Iterator
from contextlib import contextmanager

import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

from . import offscreen, programs

# The backdrop starts at this share of the Clip End, which is known only roughly from a float32 matrix.
OVERLAP = 0.8
WHOLE_VIEW = {"position": [(-1, -1), (3, -1), (-1, 3)]}  # one triangle that covers all of clip space


def projection_beyond(projection: np.ndarray, depth: float) -> np.ndarray:
    """Return the projection of the same view that starts just before its far plane, and is `depth` deep.

    `depth` is in world units.
    """
    beyond = projection.copy()
    scale, shift = projection[2, 2:]  # these turn a depth in the view into clip z
    is_perspective = projection[3, 2] != 0
    if is_perspective:
        # Rounding can make the divisor 0, if the far plane is very far.
        near = OVERLAP * shift / min(scale + 1, -1e-12)
        beyond[2, 2:] = -(2 * near + depth) / depth, -2 * near * (near + depth) / depth
    else:
        near = (shift - 1) / scale - 1e-3 * depth  # the far plane, less a little overlap
        beyond[2, 2:] = -2 / depth, -(2 * near + depth) / depth
    return beyond


@contextmanager
def drawing() -> Iterator[None]:
    """Send the block's drawing to the backdrop, and then lay that on the view's far plane."""
    _, _, width, height = gpu.state.viewport_get()
    with offscreen.drawing((width, height)) as colours:
        yield
    shader = programs.backdrop_shader()
    shader.bind()
    shader.uniform_sampler("picture", colours)
    gpu.state.depth_mask_set(False)
    gpu.state.face_culling_set("NONE")
    batch_for_shader(shader, "TRIS", WHOLE_VIEW).draw(shader)
