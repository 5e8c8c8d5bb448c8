"""The densities that each blending brush moves the ground towards."""

from collections.abc import Callable

import numpy as np

from ..basics import noise
from ..basics.limits import TRUNCATION
from ..basics.scalars import f32
from . import filters
from .block import Block, blur_reach, bump_width

ROUGHNESS = 0.8  # the bumps' height against their width


def _plane(block: Block) -> np.ndarray:
    assert block.brush.plane_point
    (x, y, z), (nx, ny, nz) = block.brush.plane_point, block.brush.plane_normal
    level = nx * (x - block.xs) + ny * (y - block.ys[:, None])
    return level.astype(f32) + (nz * (z - block.zs[:, None, None])).astype(f32)


def _slope(block: Block) -> np.ndarray:
    """Level across, and with a level landing at each end."""
    assert block.ramp is not None
    start, (dx, dy, dz) = block.ramp[0], block.ramp[1] - block.ramp[0]
    run = max(dx * dx + dy * dy, 1e-9)
    along = ((dx * (block.xs - start[0]) + dy * (block.ys[:, None] - start[1])) / run).clip(0, 1)
    return ((start[2] + dz * along - block.zs[:, None, None]) * np.sqrt(run / (run + dz * dz))).astype(f32)


def _smoothed(block: Block) -> np.ndarray:
    return filters.blurred(block.visible, blur_reach(block.brush, block.resolution))


def _bumpy(block: Block) -> np.ndarray:
    """The bumps replace earlier ones. Piled on those, they would turn the ground to sponge."""
    width, bumps = bump_width(block.brush, block.resolution), np.zeros_like(block.before)
    for octave, size in enumerate((width, max(width / 2.3, 1.9 * block.resolution))):
        xs, ys, zs = (axis / size + 0.37 for axis in (block.xs, block.ys, block.zs))
        bumps += noise.noise3_grid(octave, xs, ys, zs, noise.VALUE).reshape(bumps.shape) * f32(
            ROUGHNESS * size
        )
    even = _smoothed(block)
    # Without their wide part, which blurring would not take away again.
    bumps -= filters.blurred(bumps, blur_reach(block.brush, block.resolution))
    return even + bumps * (1 - np.square(np.square(even / f32(TRUNCATION))))


TARGETS: dict[str, Callable[[Block], np.ndarray]] = {
    "smooth": _smoothed,
    "roughen": _bumpy,
    "flatten": _plane,
    "ramp": _slope,
    "restore": Block.generated,
}
