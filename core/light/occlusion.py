"""Ambient occlusion for smooth and sloped ground.

A box three node spacings wide is half full of rock round a point of any plane. The fuller it is round a
vertex, the more that lies in a hollow. The nodes are those of the sky light, so neighbouring chunks agree.
"""

import numpy as np

from ..jit import inline, kernel
from ..scalars import HALF, ONE, ZERO, Real, clamp, f32, i64, lerp
from .nodes import Fill
from .vertices import Vertices, in_nodes

LEVEL = 0.52  # the fill up to which ground counts as open, allowing for the lattice's error
STRENGTH = 2.6
DARKEST = 0.35


@inline
def _place(fill: Fill, vertices: Vertices, i: int, axis: int) -> tuple[int, Real]:
    """The first of four nodes, and how far the vertex is from the second to the third."""
    position = in_nodes(vertices, i, axis, fill.spacing)
    cell = np.floor(position)
    return i64(cell) - 1 - fill.corner[axis], f32(position - cell)


@inline
def _weights(tap: int, t: Real) -> tuple[Real, Real]:
    """A node's weight in the wide box, and in the blend of the nearest two."""
    wide = ONE - t if tap == 0 else t if tap == 3 else ONE
    return wide, ONE - t if tap == 1 else t if tap == 2 else ZERO


@kernel
def occlusion(fill: Fill, vertices: Vertices, off_surface: bool) -> np.ndarray:
    """With `off_surface`, a vertex is not darker for lying a little under the field's surface."""
    result, shares = np.empty(len(vertices.positions), f32), fill.shares.reshape(-1)
    _, rows, columns = fill.shares.shape
    for i in range(len(result)):
        (x, u), (y, v) = _place(fill, vertices, i, 0), _place(fill, vertices, i, 1)
        z, w = _place(fill, vertices, i, 2)
        wide = near = ZERO
        for k in range(4):
            for j in range(4):
                at = ((z + k) * rows + y + j) * columns + x
                a, b = f32(shares[np.uint64(at)]), f32(shares[np.uint64(at + 1)])
                c, d = f32(shares[np.uint64(at + 2)]), f32(shares[np.uint64(at + 3)])
                (wide_y, near_y), (wide_z, near_z) = _weights(j, v), _weights(k, w)
                wide += wide_y * wide_z * (lerp(a, d, u) + b + c)
                if off_surface:
                    near += near_y * near_z * lerp(b, c, u)
        full = wide * f32(1 / (27 * 255))
        if off_surface:
            full -= (near * f32(1 / 255) - HALF) * HALF
        result[i] = clamp(ONE - f32(STRENGTH) * (full - f32(LEVEL)), f32(DARKEST), ONE)
    return result
