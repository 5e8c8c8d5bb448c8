"""Pictures that are drawn beside the view, each with a depth buffer of its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import gpu


@lru_cache(maxsize=8)  # a quad view has four sizes, for the backdrop and for the mirror
def _textures(size: tuple[int, int]) -> tuple[gpu.types.GPUTexture, gpu.types.GPUTexture]:
    """Return the colour texture and the depth texture for a picture of this size."""
    colours = gpu.types.GPUTexture(size, format="RGBA16F")
    depths = gpu.types.GPUTexture(size, format="DEPTH_COMPONENT32F")
    return colours, depths


@contextmanager
def drawing(size: tuple[int, int]) -> Iterator[gpu.types.GPUTexture]:
    """Send the block's drawing to a cleared picture, which it is given. There is one for each size."""
    colours, depths = _textures(size)
    with gpu.types.GPUFrameBuffer(color_slots=colours, depth_slot=depths).bind():
        gpu.state.depth_mask_set(True)
        gpu.state.active_framebuffer_get().clear(color=(0, 0, 0, 0), depth=1.0)
        yield colours
