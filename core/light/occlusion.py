"""Ambient occlusion for smooth and sloped ground.

A box three node spacings wide is half full of rock round a point of any plane. The fuller it is round a
vertex, the more that lies in a hollow. The nodes are those of the sky light, so neighbouring chunks agree.
"""

import numpy as np

from ..basics.jit import helper, inline, kernel
from ..basics.scalars import HALF, ONE, ZERO, Real, clamp, f32, i64, lerp
from .nodes import Fill
from .vertices import Vertices, in_nodes

LEVEL = 0.52  # the fill up to which ground counts as open, allowing for the lattice's error
STRENGTH = 2.6
DARKEST = 0.35


@inline
def _place(fill: Fill, vertices: Vertices, i: int, axis: int) -> tuple[int, Real]:
    """The node before a vertex, and how far it is from that to the next."""
    position = in_nodes(vertices, i, axis, fill.spacing)
    cell = np.floor(position)
    return i64(cell) - fill.corner[axis], f32(position - cell)


@helper
def _with_neighbours(sums: np.ndarray, step: int) -> np.ndarray:
    """Each added to those `step` before and after it. The ends are left undefined."""
    out = np.empty_like(sums)
    before, here, after, inner = sums[: -2 * step], sums[step:-step], sums[2 * step :], out[step:-step]
    for i in range(len(inner)):
        inner[i] = before[i] + here[i] + after[i]
    return out


@inline
def _between(values: np.ndarray, at: int, steps: tuple[int, int], shares: tuple[Real, Real, Real]) -> Real:
    total, (u, v, w) = ZERO, shares
    for corner in range(4):
        first = np.uint64(at + (corner & 1) * steps[0] + (corner >> 1) * steps[1])
        weight = (v if corner & 1 else ONE - v) * (w if corner >> 1 else ONE - w)
        total += weight * lerp(f32(values[first]), f32(values[first + np.uint64(1)]), u)
    return total


@kernel
def occlusion(fill: Fill, vertices: Vertices, off_surface: bool) -> np.ndarray:
    """With `off_surface`, a vertex is not darker for lying a little under the field's surface."""
    result, shares = np.empty(len(vertices.positions), f32), fill.shares.reshape(-1)
    row, layer, sums = fill.shares.shape[2], fill.shares[0].size, np.empty(len(shares), np.uint16)
    for i in range(len(sums)):
        sums[i] = shares[i]
    for step in (1, row, layer):
        sums = _with_neighbours(sums, step)
    for i in range(len(result)):
        (x, u), (y, v) = _place(fill, vertices, i, 0), _place(fill, vertices, i, 1)
        z, w = _place(fill, vertices, i, 2)
        at = z * layer + y * row + x
        full = _between(sums, at, (row, layer), (u, v, w)) * f32(1 / (27 * 255))
        if off_surface:
            full -= (_between(shares, at, (row, layer), (u, v, w)) * f32(1 / 255) - HALF) * HALF
        result[i] = clamp(ONE - f32(STRENGTH) * (full - f32(LEVEL)), f32(DARKEST), ONE)
    return result
