"""The chunks of a column, one after another in the same arrays."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..jit import brief, inline
from ..scalars import f32
from .grid import CHUNK


class Stacked(NamedTuple):
    positions: np.ndarray  # as in `Surface`, but from height 0
    normals: np.ndarray
    triangles: np.ndarray
    homes: np.ndarray
    depth: np.ndarray
    marks: np.ndarray


def stack_chunks(by_height: Mapping[int, tuple]) -> Stacked:
    """Each has the arrays of `Stacked`. With numpy, threads would wait for each other at every copy."""
    vertices, faces = (sum(len(part[index]) for part in by_height.values()) for index in (0, 2))
    positions, normals, marks = (np.empty((vertices, 3), f32) for _ in range(3))
    triangles, homes = np.empty((faces, 3), np.int32), np.empty(vertices, np.uint8)
    out, starts = (positions, normals, triangles, homes, np.empty(vertices, f32), marks), (0, 0)
    for z, part in by_height.items():
        starts = _append(part, z * CHUNK, out, starts)
    return Stacked(*out)


@inline
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for i in range(source.size):
        target.flat[i] = source.flat[i]


@brief
def _append(part: tuple, rise: int, out: tuple, starts: tuple[int, int]) -> tuple[int, int]:
    vertex, face = starts
    positions, triangles = out[0][vertex:], out[2][face:]
    _copy(part[0], positions)
    _copy(part[1], out[1][vertex:])
    _copy(part[3], out[3][vertex:])
    _copy(part[4], out[4][vertex:])
    _copy(part[5], out[5][vertex:])
    for i in range(len(part[0])):
        positions[i, 2] += f32(rise)
    for i in range(part[2].size):
        triangles.flat[i] = part[2].flat[i] + vertex
    return vertex + len(part[0]), face + len(part[2])
