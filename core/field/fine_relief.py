"""Fine relief, which renders add close to the camera: bumps too small for the terrain's own voxels."""

from typing import NamedTuple

import numpy as np

from ..basics import noise
from ..basics.scalars import f32
from ..generators.surface import Surface

WIDTHS = (1.9, 0.93, 0.45)  # m; the widest has the full height, and the others less in proportion
VOXELS_A_BUMP = 3.5  # the fewest voxels across a bump that show it
GENTLE_SHARE = 0.6  # of the height, which open, level ground gets. Cliffs and caves get all.
SHARE_PER_DEPTH = 0.3  # of the height, for each metre under the open surface
PROP_MARGIN = 0.15  # m round a prop where there are no bumps
PROP_FADE = 0.6  # m past that, over which they come back
FIRST_SEED = 7  # of the widest octave's noise
OCTAVE_SHIFT = 0.31  # noise cells by which each octave is moved against the one before


class FineRelief(NamedTuple):
    """The bumps of a render, and the places that are kept free of them."""

    height: float  # m
    props: np.ndarray  # (n, 2, 3) boxes, in which the ground must stay where it is

    def add(self, values: np.ndarray, axes: noise.Axes, ground: Surface, voxels: tuple[float, float]) -> None:
        """Add bumps, in place, to densities indexed [z, y, x].

        `voxels` are the grid's voxel size and the terrain's own. Only the bumps that the first can show and
        the second cannot are added.
        """
        grid_voxel, terrain_voxel = voxels
        bumps = np.zeros_like(values)
        for octave, width in enumerate(WIDTHS):
            if grid_voxel <= width / VOXELS_A_BUMP < terrain_voxel:
                u, v, w = (axis / width + OCTAVE_SHIFT * octave for axis in axes)
                wave = noise.noise3_grid(FIRST_SEED + octave, u, v, w, noise.VALUE).reshape(values.shape)
                bumps += wave * f32(self.height * width / WIDTHS[0] / noise.NOISE3_PEAK)
        _, _, zs = axes
        slope = np.hypot(ground.slope_x, ground.slope_y).reshape(values.shape[1:])
        depth = ground.height.reshape(slope.shape) - zs.astype(f32)[:, None, None]
        bumps *= np.maximum(slope, depth * f32(SHARE_PER_DEPTH)).clip(GENTLE_SHARE, 1)
        for low, high in self._props_near(axes):
            x, y, z = map(_share_beside_prop, axes, low, high)
            bumps *= np.maximum(np.maximum(x, y[:, None]), z[:, None, None])
        values += bumps

    def _props_near(self, axes: noise.Axes) -> np.ndarray:
        """Return the boxes of the props that lessen the bumps anywhere on a grid."""
        corners = np.array([axis[[0, -1]] for axis in axes]).T
        low, high = corners + np.array([[-1], [1]]) * (PROP_MARGIN + PROP_FADE)
        return self.props[((self.props[:, 0] < high) & (self.props[:, 1] > low)).all(axis=1)]


def _share_beside_prop(axis: np.ndarray, low: float, high: float) -> np.ndarray:
    """Return the share of the bumps that is left along one axis, by a prop from `low` to `high`."""
    outside = np.maximum(low - axis, axis - high)
    return ((outside - PROP_MARGIN) / PROP_FADE).clip(0, 1).astype(f32)
