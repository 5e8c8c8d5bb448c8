"""What is known of the open-air surface over some points, and the stencils that measure it."""

from typing import NamedTuple

import numpy as np

from ..basics.jit import quick_kernel
from ..basics.scalars import f32

STENCIL = 2.0  # m to the four neighbours that give the height's slope and bend
# In stencils: the point, those four, and four further off that see a cliff coming.
PROBES = np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1), (-2, -2), (2, -2), (-2, 2), (2, 2)], np.int64)
CREST = 0.75  # the most curvature that open ground has. More marks the bare rock round a cave's mouth.


class Surface(NamedTuple):
    """What is known of each (x, y) before z is."""

    height: np.ndarray
    slope_x: np.ndarray
    slope_y: np.ndarray
    spread: np.ndarray  # how much steeper it may be close by
    crag: np.ndarray  # m by which the 3D noise moves the ground
    # These bound how fast the slope changes, per metre: downwards, as rock sees it, and upwards, as air does.
    bulge: np.ndarray
    hollow: np.ndarray
    # As in `Relief`.
    bulk: np.ndarray
    flank: np.ndarray
    flow: np.ndarray
    sediment: np.ndarray
    curvature: np.ndarray


class Stencils(NamedTuple):
    """Where a relief was probed for some points."""

    x: np.ndarray
    y: np.ndarray
    centres: np.ndarray  # each point's own entry
    steps: np.ndarray  # from that to each of `PROBES`
    size: float  # m

    @classmethod
    def of_points(cls, x: np.ndarray, y: np.ndarray, reach: int = 2) -> "Stencils":
        """A `reach` of 1 leaves out the far four probes."""
        probes = PROBES[: 1 + 4 * reach]
        x, y = ((axis[:, None] + probes[:, index] * STENCIL).ravel() for index, axis in enumerate((x, y)))
        firsts = np.arange(0, len(x), len(probes), dtype=np.int64)
        return cls(x, y, firsts, np.arange(len(probes), dtype=np.int64), STENCIL)

    @classmethod
    def of_grid(
        cls, xs: np.ndarray, ys: np.ndarray, per_stencil: int, size: float, reach: int = 2
    ) -> "Stencils":
        """Its stencils fall on its own samples, which shares them."""
        margin = reach * per_stencil
        x, y, centres = _grid((float(xs[0]), float(ys[0])), (len(ys), len(xs)), margin, size / per_stencil)
        steps = PROBES.dot((per_stencil, per_stencil * (len(xs) + 2 * margin)))
        return cls(x, y, centres, steps[: 1 + 4 * reach], size)


@quick_kernel
def _grid(first: tuple[float, float], shape: tuple[int, int], margin: int, spacing: float) -> tuple:
    rows, columns = shape[0] + 2 * margin, shape[1] + 2 * margin
    probes, centres = np.empty((2, rows * columns)), np.empty(shape[0] * shape[1], np.int64)
    for j in range(rows):
        for i in range(columns):
            probes[0, j * columns + i] = first[0] + (i - margin) * spacing
            probes[1, j * columns + i] = first[1] + (j - margin) * spacing
    for j in range(shape[0]):
        for i in range(shape[1]):
            centres[j * shape[1] + i] = (j + margin) * columns + i + margin
    return probes[0], probes[1], centres


def normals_of(surface: Surface, rows: np.ndarray) -> np.ndarray:
    """(n, 3), without crags."""
    normals = np.column_stack([-surface.slope_x[rows], -surface.slope_y[rows], np.ones(len(rows), f32)])
    return normals / np.linalg.norm(normals, axis=1, keepdims=True)
