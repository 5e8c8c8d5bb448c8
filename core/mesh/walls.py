"""The wall that closes the rock under a column's rim, on one of its sides."""

from typing import NamedTuple

import numpy as np

from ..jit import helper, kernel
from ..scalars import HALF, ONE, Real, f32, lerp
from .block_materials import ROCK
from .mesh import Light, Mesh

SIDES = ((-1, 0), (1, 0), (0, -1), (0, 1))
LIT_DEPTH = 2.0  # voxels under level ground to which a wall looks like it; on a slope, more
BURIED = 100.0  # m: the depth that the rest of a wall is given
OVERLAP = 0.02  # voxels


class _Strips(NamedTuple):
    """Upright strips of rock, each from a floor's edge down to a ceiling's, or to the bottom."""

    edges: np.ndarray  # the floor's
    places: np.ndarray  # (n, 2): its two ends along the plane
    shares: np.ndarray  # (n, 2): how far along the floor's edge those are
    tops: np.ndarray  # (n, 2)
    lows: np.ndarray  # (n, 2)


@helper
def _on_edge(positions: np.ndarray, edge: np.ndarray, along: int, place: Real) -> tuple[Real, Real]:
    """How far along an edge a place is, and its height there."""
    a, b = positions[edge[0]], positions[edge[1]]
    share = (place - a[along]) / (b[along] - a[along])
    return share, a[2] * (ONE - share) + b[2] * share


@kernel
def _strips(positions: np.ndarray, edges: np.ndarray, along: int, cuts: np.ndarray, bottom: float) -> _Strips:
    """Between two cuts, the edges are floors and ceilings by turns from the top."""
    starts, ends, most = np.empty(len(edges), f32), np.empty(len(edges), f32), 0
    for i in range(len(edges)):
        starts[i], ends[i] = positions[edges[i, 0], along], positions[edges[i, 1], along]
        for cut in cuts:
            most += starts[i] <= cut < ends[i]
    floors, rows, count = np.empty(most, np.int64), np.empty((4, most, 2), f32), 0
    crossing, heights = np.empty(len(edges), np.int64), np.empty(len(edges), f32)
    for cut in range(len(cuts) - 1):
        found = 0
        for i in range(len(edges)):
            if starts[i] <= cuts[cut] < ends[i]:
                at, height = (
                    found,
                    _on_edge(positions, edges[i], along, (cuts[cut] + cuts[cut + 1]) * HALF)[1],
                )
                while at and heights[at - 1] < height:
                    crossing[at], heights[at], at = crossing[at - 1], heights[at - 1], at - 1
                crossing[at], heights[at], found = i, height, found + 1
        for at in range(0, found, 2):
            for end in range(2):
                place = rows[0, count, end] = cuts[cut + end]
                rows[1, count, end], rows[2, count, end] = _on_edge(
                    positions, edges[crossing[at]], along, place
                )
                rows[3, count, end] = (
                    _on_edge(positions, edges[crossing[at + 1]], along, place)[1]
                    if at + 1 < found
                    else bottom
                )
            floors[count], count = crossing[at], count + 1
    return _Strips(floors[:count], rows[0, :count], rows[1, :count], rows[2, :count], rows[3, :count])


@kernel
def _spread(values: np.ndarray, edges: np.ndarray, strips: _Strips, buried: np.ndarray) -> np.ndarray:
    """For each strip's eight vertices: its floor's values on the upper quad, and `buried` on the lower."""
    result = np.empty((8 * len(strips.edges), len(buried)), f32)
    for row in range(len(result)):
        edge, share = edges[strips.edges[row >> 3]], strips.shares[row >> 3, row & 1]
        for i in range(len(buried)):
            result[row, i] = buried[i] if row & 4 else lerp(values[edge[0], i], values[edge[1], i], share)
    return result


@kernel
def _quads(strips: _Strips, normals: np.ndarray, side: int, plane: Real, voxel: float) -> tuple:
    """Positions, overlaps, triangles, and each triangle's quad. A strip has an upper and a lower one."""
    count, axis = 8 * len(strips.edges), side // 2
    positions, overlap = np.empty((count, 3), f32), np.zeros((count, 3), f32)
    for row in range(count):
        strip, end, step = row >> 3, row & 1, row >> 1 & 3
        top, low = strips.tops[strip, end], strips.lows[strip, end]
        middle = max(top - LIT_DEPTH * voxel / max(abs(normals[8 * strip + end, 2]), 0.2), low)
        positions[row, axis], positions[row, 1 - axis] = plane, strips.places[strip, end]
        positions[row, 2] = top if step == 0 else low if step == 3 else middle
        overlap[row, 1 - axis], overlap[row, 2] = (
            (2 * end - 1) * OVERLAP * voxel,
            (1 - (row & 2)) * OVERLAP * voxel,
        )
    triangles, quads, made = np.empty((count // 2, 3), np.int32), np.empty(count // 2, np.int64), 0
    for first in range(0, count, 4):
        for end in range(2):
            a, b, c = (first, first + 3, first + 1) if end else (first, first + 2, first + 3)
            triangles[made, 0], triangles[made, 1], triangles[made, 2] = (
                (a, b, c) if side in (1, 2) else (a, c, b)
            )
            quads[made] = first // 4
            made += positions[first + end, 2] > positions[first + end + 2, 2]
    return positions, overlap, triangles[:made], quads[:made]


def wall(mesh: Mesh, edges: np.ndarray, side: int, bottom: float, voxel: float) -> Mesh:
    """`edges` are rows of two vertices, in their order along the plane, and their triangle."""
    along, light = 1 - side // 2, mesh.light
    strips = _strips(
        mesh.positions, edges, along, np.unique(mesh.positions[edges[:, :2], along]), float(bottom)
    )

    def spread(values: np.ndarray, *buried: float) -> np.ndarray:
        rows = _spread(values.reshape(len(values), -1), edges, strips, np.array(buried, f32))
        return rows.reshape(-1, *values.shape[1:])

    normals = spread(mesh.normals, *((0, 0) if mesh.block_size else SIDES[side]), 0)
    positions, overlap, triangles, quads = _quads(
        strips, normals, side, mesh.positions[edges[0, 0], side // 2], float(voxel)
    )
    materials = None
    if mesh.materials is not None:
        materials = np.where(quads % 2, np.uint8(ROCK), mesh.materials[edges[strips.edges[quads // 2], 2]])
    torch = (None if values is None else spread(values, 0, 0, 0) for values in (light.torch, light.to_torch))
    marks, paint = (
        None if values is None else spread(values, *[0] * values.shape[1])
        for values in (mesh.marks, mesh.paint)
    )
    return Mesh(
        mesh.origin,
        positions,
        normals,
        triangles,
        Light(spread(light.sky, 0), spread(light.occlusion, 1), *torch),
        spread(mesh.depth, BURIED),
        marks,
        paint,
        materials=materials,
        block_size=mesh.block_size,
        overlap=overlap,
    )
