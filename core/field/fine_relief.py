"""Fine relief, which renders add close to the camera: bumps too small for the terrain's own voxels."""

from typing import NamedTuple

import numpy as np

from ..basics import noise
from ..basics.scalars import f32
from ..generators.surface import Surface

WIDTHS = (1.9, 0.93, 0.45)  # m; the widest has the full height, and the others less in proportion
VOXELS_A_BUMP = 3.5
GENTLE = 0.6  # the share that open, level ground gets. Cliffs and caves get all.
CALM, CALMING = 0.15, 0.6  # m round a prop where there is none, and over which it comes back


class FineRelief(NamedTuple):
    height: float  # m
    props: np.ndarray  # (n, 2, 3) boxes, in which the ground must stay where it is

    def add(self, values: np.ndarray, axes: noise.Axes, ground: Surface, voxels: tuple[float, float]) -> None:
        """To densities indexed [z, y, x]: the bumps that the first voxel size shows and the second not."""
        (xs, ys, zs), bumps = axes, np.zeros_like(values)
        for octave, width in enumerate(WIDTHS):
            if voxels[0] <= width / VOXELS_A_BUMP < voxels[1]:
                u, v, w = (axis / width + 0.31 * octave for axis in axes)
                wave = noise.noise3_grid(7 + octave, u, v, w, noise.VALUE).reshape(values.shape)
                bumps += wave * f32(self.height * width / WIDTHS[0] / noise.NOISE3_PEAK)
        slope = np.hypot(ground.slope_x, ground.slope_y).reshape(values.shape[1:])
        depth = ground.height.reshape(slope.shape) - zs.astype(f32)[:, None, None]
        bumps *= np.maximum(slope, depth * f32(0.3)).clip(GENTLE, 1)
        ends = np.array([axis[[0, -1]] for axis in axes]).T + np.array([[-1], [1]]) * (CALM + CALMING)
        for low, high in self.props[
            ((self.props[:, 0] < ends[1]) & (self.props[:, 1] > ends[0])).all(axis=1)
        ]:
            x, y, z = (
                ((np.maximum(a - axis, axis - b) - CALM) / CALMING).clip(0, 1).astype(f32)
                for axis, a, b in zip((xs, ys, zs), low, high, strict=True)
            )
            bumps *= np.maximum(np.maximum(x, y[:, None]), z[:, None, None])
        values += bumps
