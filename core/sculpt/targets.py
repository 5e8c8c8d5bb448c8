"""The densities that each blending brush moves the ground towards."""

from collections.abc import Callable

import numpy as np

from ..basics import noise
from ..basics.limits import TRUNCATION
from ..basics.scalars import f32
from . import filters
from .block import Block, blur_reach, bump_width

ROUGHNESS = 0.8  # the bumps' height against their width
OCTAVE_RATIO = 2.3  # of the large bumps' width to the small ones'
NARROWEST_OCTAVE = 1.9  # samples
NOISE_OFFSET = 0.37  # noise cells by which the samples are moved off the noise's own lattice


def _plane(block: Block) -> np.ndarray:
    """Return each sample's depth under the plane to flatten to."""
    assert block.brush.plane_point
    x, y, z = block.brush.plane_point
    nx, ny, nz = block.brush.plane_normal
    horizontal = nx * (x - block.xs) + ny * (y - block.ys[:, None])
    vertical = nz * (z - block.zs[:, None, None])
    return horizontal.astype(f32) + vertical.astype(f32)


def _ramp(block: Block) -> np.ndarray:
    """Return each sample's depth under the ramp, which is level across and has a flat landing at each end."""
    assert block.ramp_ends is not None
    start, end = block.ramp_ends
    x, y, z = start
    dx, dy, dz = end - start
    squared_run = max(dx * dx + dy * dy, 1e-9)
    along = ((dx * (block.xs - x) + dy * (block.ys[:, None] - y)) / squared_run).clip(0, 1)
    cosine = np.sqrt(squared_run / (squared_run + dz * dz))  # of the slope; it turns heights into distances
    return ((z + dz * along - block.zs[:, None, None]) * cosine).astype(f32)


def _smoothed(block: Block) -> np.ndarray:
    """Return the blurred ground, without the caves that are hidden from the stroke."""
    return filters.blurred(block.visible, blur_reach(block.brush, block.resolution))


def _bumpy(block: Block) -> np.ndarray:
    """Return the smoothed ground with two octaves of bumps on it.

    The bumps replace earlier ones. Piled on those, they would turn the ground to sponge.
    """
    large = bump_width(block.brush, block.resolution)
    small = max(large / OCTAVE_RATIO, NARROWEST_OCTAVE * block.resolution)
    bumps = np.zeros_like(block.before)
    for octave, width in enumerate((large, small)):
        xs, ys, zs = (axis / width + NOISE_OFFSET for axis in (block.xs, block.ys, block.zs))
        values = noise.noise3_grid(octave, xs, ys, zs, noise.VALUE).reshape(bumps.shape)
        bumps += values * f32(ROUGHNESS * width)
    smooth = _smoothed(block)
    # The bumps lose their wide part, which blurring would not take away again.
    bumps -= filters.blurred(bumps, blur_reach(block.brush, block.resolution))
    fade = 1 - np.square(np.square(smooth / f32(TRUNCATION)))  # 0 where the densities are cut off
    return smooth + bumps * fade


TARGETS: dict[str, Callable[[Block], np.ndarray]] = {
    "smooth": _smoothed,
    "roughen": _bumpy,
    "flatten": _plane,
    "ramp": _ramp,
    "restore": Block.sample_unsculpted,
}
