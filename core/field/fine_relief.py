"""Fine relief, which renders add close to the camera: bumps too small for the terrain's own voxels."""

from typing import NamedTuple

import numpy as np

from ..basics import noise
from ..basics.jit import helper, kernel
from ..basics.scalars import ONE, clamp, f32, higher, i64
from ..generators.surface import Surface

WIDTHS = (1.9, 0.93, 0.45)  # m; the widest has the full height, and the others less in proportion
VOXELS_A_BUMP = 3.5  # the fewest voxels across a bump that show it
GENTLE_SHARE = 0.6  # of the height, which open, level ground gets. Cliffs and caves get all.
JOINTED_SHARE = 0.35  # of the height, which jointed rock gets, since its faces are flat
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
        octaves = [
            each for each, width in enumerate(WIDTHS) if grid_voxel <= width / VOXELS_A_BUMP < terrain_voxel
        ]
        if not octaves:
            return
        bumps = _make_bumps(np.array(octaves, np.int64), float(self.height), axes, ground).reshape(
            values.shape
        )
        for low, high in self._props_near(axes):
            x, y, z = map(_share_beside_prop, axes, low, high)
            bumps *= np.maximum(np.maximum(x, y[:, None]), z[:, None, None])
        values += bumps

    def _props_near(self, axes: noise.Axes) -> np.ndarray:
        """Return the boxes of the props that lessen the bumps anywhere on a grid."""
        corners = np.array([axis[[0, -1]] for axis in axes]).T
        low, high = corners + np.array([[-1], [1]]) * (PROP_MARGIN + PROP_FADE)
        return self.props[((self.props[:, 0] < high) & (self.props[:, 1] > low)).all(axis=1)]


@kernel
def _make_bumps(octaves: np.ndarray, height: float, axes: noise.Axes, ground: Surface) -> np.ndarray:
    """Return some octaves of bumps on a grid, with a row for each z."""
    xs, ys, zs = axes
    bumps = np.zeros((len(zs), len(ys) * len(xs)), f32)
    wave = np.empty(len(ys) * len(xs), f32)
    for octave in octaves:
        width, shift = WIDTHS[octave], OCTAVE_SHIFT * octave
        space = _in_cells(xs, width, shift), _in_cells(ys, width, shift), _in_cells(zs, width, shift)
        sheets = noise.make_sheets(i64(FIRST_SEED + octave), space, i64(noise.VALUE))
        amplitude = f32(height * width / WIDTHS[0] / noise.NOISE3_PEAK)
        for k in range(len(zs)):
            noise.fill_row(sheets, k, False, wave)
            for i in range(len(wave)):
                bumps[k, i] += wave[i] * amplitude
    slopes = wave
    for i in range(len(slopes)):
        slopes[i] = np.sqrt(ground.slope_x[i] * ground.slope_x[i] + ground.slope_y[i] * ground.slope_y[i])
    for k in range(len(zs)):
        for i in range(len(slopes)):
            by_depth = (ground.height[i] - f32(zs[k])) * f32(SHARE_PER_DEPTH)
            bumps[k, i] *= clamp(higher(slopes[i], by_depth), f32(GENTLE_SHARE), ONE)
            bumps[k, i] *= ONE - f32(1 - JOINTED_SHARE) * ground.jointed[i]
    return bumps


@helper
def _in_cells(axis: np.ndarray, width: float, shift: float) -> np.ndarray:
    cells = np.empty(len(axis))
    for i in range(len(axis)):
        cells[i] = axis[i] / width + shift
    return cells


def _share_beside_prop(axis: np.ndarray, low: float, high: float) -> np.ndarray:
    """Return the share of the bumps that is left along one axis, by a prop from `low` to `high`."""
    outside = np.maximum(low - axis, axis - high)
    return ((outside - PROP_MARGIN) / PROP_FADE).clip(0, 1).astype(f32)
