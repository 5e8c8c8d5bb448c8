"""What is known of the open-air surface over some points, and the stencils that measure it."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..basics.jit import quick_kernel
from ..basics.scalars import f32

STENCIL = 2.0  # m to the four neighbours that give the height's slope and bend
# The offsets at which the relief is probed, in units of `STENCIL`: the point itself, its four neighbours,
# and four diagonal ones further off, which see a cliff coming.
PROBES = np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1), (-2, -2), (2, -2), (-2, 2), (2, 2)], np.int64)
WEST, EAST, SOUTH, NORTH = 1, 2, 3, 4  # the neighbours' indices in `PROBES`
FIRST_FAR_PROBE = 5
_NO_STEPS = np.zeros(FIRST_FAR_PROBE, np.int64)
CREST = 0.75  # the most curvature that open ground has. More marks the bare rock round a cave's mouth.


class Surface(NamedTuple):
    """The open-air surface over some points: all that is known of each (x, y) before z is."""

    height: np.ndarray  # m
    slope_x: np.ndarray
    slope_y: np.ndarray
    spread: np.ndarray  # how much steeper it may be close by
    crag: np.ndarray  # m by which the 3D noise moves the ground
    jointed: np.ndarray  # from 0 to 1: how far the rock is broken into blocks
    ledge: np.ndarray  # the most that those lift the ground, in metres
    recess: np.ndarray  # and the most that they lower it
    # Where it is jointed, its profile along the line of the steepest slope.
    uphill_x: np.ndarray  # that line's unit direction
    uphill_y: np.ndarray
    far_below: np.ndarray  # the heights over this point at the far probes' distance downhill,
    below: np.ndarray  # at the near ones',
    above: np.ndarray  # and likewise uphill
    far_above: np.ndarray
    # These two bound how fast the slope changes, per metre.
    bulge: np.ndarray  # downwards, which matters for points in rock
    hollow: np.ndarray  # upwards, which matters for points in the air
    # As in `Relief`.
    bulk: np.ndarray
    flank: np.ndarray
    flow: np.ndarray
    sediment: np.ndarray
    curvature: np.ndarray


class Stencils(NamedTuple):
    """The places at which a relief is probed, to measure its slope and bend round some points."""

    x: np.ndarray  # of every probe
    y: np.ndarray
    centres: np.ndarray  # each point's own index in `x` and `y`
    steps: np.ndarray  # what to add to that index to reach each of `PROBES`
    size: float  # m from a point to its four neighbours

    @classmethod
    def of_points(cls, x: np.ndarray, y: np.ndarray, reach: int = 2) -> "Stencils":
        """Return stencils round the points (x[i], y[i]). A `reach` of 1 leaves out the four far probes."""
        probes = PROBES[: 1 + 4 * reach]
        probe_x = (x[:, None] + probes[:, 0] * STENCIL).ravel()
        probe_y = (y[:, None] + probes[:, 1] * STENCIL).ravel()
        centres = np.arange(0, len(probe_x), len(probes), dtype=np.int64)
        return cls(probe_x, probe_y, centres, np.arange(len(probes), dtype=np.int64), STENCIL)

    @classmethod
    def without_probes(cls, x: np.ndarray, y: np.ndarray) -> "Stencils":
        """Return stencils that see only the points themselves, to which all ground seems level."""
        return cls(x, y, np.arange(len(x), dtype=np.int64), _NO_STEPS, STENCIL)

    @classmethod
    def of_grid(
        cls, xs: np.ndarray, ys: np.ndarray, per_stencil: int, size: float, reach: int = 2
    ) -> "Stencils":
        """Return stencils round a grid's samples. The probes fall on the grid too, so neighbours share them.

        `per_stencil` of the grid's steps make one stencil of `size` metres. `reach` is as in `of_points`.
        """
        margin = reach * per_stencil
        first = float(xs[0]), float(ys[0])
        x, y, centres = _padded_grid(first, (len(ys), len(xs)), margin, size / per_stencil)
        row_length = len(xs) + 2 * margin
        return cls(x, y, centres, _grid_steps(per_stencil, row_length, reach), size)

    def thinned(self, side: int, step: int) -> "Stencils":
        """Return the stencils of every `step`th sample of a square grid that has `side` samples a side."""
        return self._replace(centres=self.centres.reshape(side, side)[::step, ::step].ravel())


@lru_cache(maxsize=64)
def _grid_steps(per_stencil: int, row_length: int, reach: int) -> np.ndarray:
    """Return the `Stencils.steps` on a grid."""
    return PROBES[: 1 + 4 * reach].dot((per_stencil, per_stencil * row_length))


@quick_kernel
def _padded_grid(first: tuple[float, float], shape: tuple[int, int], margin: int, spacing: float) -> tuple:
    """Return the x and y of a grid with `margin` more samples on each side, and the inner ones' indices."""
    first_x, first_y = first
    inner_rows, inner_columns = shape
    rows, columns = inner_rows + 2 * margin, inner_columns + 2 * margin
    probes = np.empty((2, rows * columns))
    centres = np.empty(inner_rows * inner_columns, np.int64)
    for j in range(rows):
        for i in range(columns):
            probes[0, j * columns + i] = first_x + (i - margin) * spacing
            probes[1, j * columns + i] = first_y + (j - margin) * spacing
    for j in range(inner_rows):
        for i in range(inner_columns):
            centres[j * inner_columns + i] = (j + margin) * columns + i + margin
    return probes[0], probes[1], centres


def normals_of(surface: Surface, rows: np.ndarray) -> np.ndarray:
    """Return the surface's unit normals at the points numbered `rows`, as (n, 3). They leave out crags."""
    normals = np.column_stack([-surface.slope_x[rows], -surface.slope_y[rows], np.ones(len(rows), f32)])
    return normals / np.linalg.norm(normals, axis=1, keepdims=True)
