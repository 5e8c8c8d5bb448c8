"""Ambient occlusion for smooth and sloped ground.

A box three node spacings wide is half full of rock round a point of any plane. The fuller it is round a
vertex, the more that lies in a hollow. The nodes are those of the sky light, so neighbouring chunks agree.
"""

import numpy as np

from ..basics.jit import helper, inline, kernel
from ..basics.scalars import HALF, ONE, ZERO, Real, clamp, f32, i64, lerp
from .nodes import FULL, Fill
from .vertices import Vertices, node_coordinate

BOX_NODES = 27  # three along each axis
OPEN_FILL = 0.52  # the share of rock up to which ground counts as open, allowing for the lattice's error
STRENGTH = 2.6  # how fast more rock than that darkens it
DARKEST = 0.35  # the least that a hollow keeps of its light


@inline
def _locate(fill: Fill, vertices: Vertices, i: int, axis: int) -> tuple[int, Real]:
    """Return the node before vertex `i` along an axis, and how far the vertex is from that to the next."""
    position = node_coordinate(vertices, i, axis, fill.spacing)
    cell = np.floor(position)
    return i64(cell) - fill.corner[axis], f32(position - cell)


@helper
def _with_neighbours(sums: np.ndarray, stride: int) -> np.ndarray:
    """Return each value plus those `stride` places before and after it. The ends are left undefined."""
    out = np.empty_like(sums)
    before, here, after = sums[: -2 * stride], sums[stride:-stride], sums[2 * stride :]
    inner = out[stride:-stride]
    for i in range(len(inner)):
        inner[i] = before[i] + here[i] + after[i]
    return out


@inline
def _interpolate(
    values: np.ndarray, at: int, strides: tuple[int, int], fractions: tuple[Real, Real, Real]
) -> Real:
    """Return the trilinear blend of the cell that starts at `at` in a flat array.

    `strides` are those along y and z.
    """
    u, v, w = fractions
    total = ZERO
    for edge in range(4):  # the cell's edges along x
        dy, dz = edge & 1, edge >> 1
        first = np.uint64(at + dy * strides[0] + dz * strides[1])
        weight = (v if dy else ONE - v) * (w if dz else ONE - w)
        total += weight * lerp(f32(values[first]), f32(values[first + np.uint64(1)]), u)
    return total


@kernel
def occlusion(fill: Fill, vertices: Vertices, off_surface: bool) -> np.ndarray:
    """Return the occlusion of each vertex, from `DARKEST` in a deep hollow to 1 in the open.

    With `off_surface`, a vertex is not darker for lying a little under the field's surface.
    """
    shares = fill.shares.reshape(-1)
    row, layer = fill.shares.shape[2], fill.shares[0].size  # the strides along y and z
    # Sum the box round every node, one axis at a time.
    sums = np.empty(len(shares), np.uint16)
    for i in range(len(sums)):
        sums[i] = shares[i]
    for stride in (1, row, layer):
        sums = _with_neighbours(sums, stride)

    result = np.empty(len(vertices.positions), f32)
    for i in range(len(result)):
        x, u = _locate(fill, vertices, i, 0)
        y, v = _locate(fill, vertices, i, 1)
        z, w = _locate(fill, vertices, i, 2)
        at = z * layer + y * row + x
        box_fill = _interpolate(sums, at, (row, layer), (u, v, w)) * f32(1 / (BOX_NODES * FULL))
        if off_surface:
            own_fill = _interpolate(shares, at, (row, layer), (u, v, w)) * f32(1 / FULL)
            box_fill -= (own_fill - HALF) * HALF
        result[i] = clamp(ONE - f32(STRENGTH) * (box_fill - f32(OPEN_FILL)), f32(DARKEST), ONE)
    return result
