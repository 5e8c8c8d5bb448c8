"""The ground past the view's Clip End, drawn with a depth buffer of its own and laid behind everything."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

from . import programs

OVERLAP = 0.8  # it starts at this share of the Clip End, which is known only roughly from a float32 matrix
WHOLE_VIEW = {"position": [(-1, -1), (3, -1), (-1, 3)]}


def projection_beyond(projection: np.ndarray, depth: float) -> np.ndarray:
    """The same view from its far plane on, for `depth` world units."""
    beyond, (scale, shift) = projection.copy(), projection[2, 2:]
    if projection[3, 2]:  # perspective
        near = OVERLAP * shift / min(scale + 1, -1e-12)
        beyond[2, 2:] = -(2 * near + depth) / depth, -2 * near * (near + depth) / depth
    else:
        near = (shift - 1) / scale - 1e-3 * depth
        beyond[2, 2:] = -2 / depth, -(2 * near + depth) / depth
    return beyond


@lru_cache(maxsize=4)  # a quad view has as many sizes
def _textures(size: tuple[int, int]) -> tuple[gpu.types.GPUTexture, gpu.types.GPUTexture]:
    return gpu.types.GPUTexture(size, format="RGBA16F"), gpu.types.GPUTexture(
        size, format="DEPTH_COMPONENT32F"
    )


@contextmanager
def drawing() -> Iterator[None]:
    colours, depths = _textures(tuple(gpu.state.viewport_get()[2:]))
    with gpu.types.GPUFrameBuffer(color_slots=colours, depth_slot=depths).bind():
        gpu.state.depth_mask_set(True)
        gpu.state.active_framebuffer_get().clear(color=(0, 0, 0, 0), depth=1.0)
        yield
    shader = programs.backdrop()
    shader.bind()
    shader.uniform_sampler("picture", colours)
    gpu.state.depth_mask_set(False)
    gpu.state.face_culling_set("NONE")
    batch_for_shader(shader, "TRIS", WHOLE_VIEW).draw(shader)
