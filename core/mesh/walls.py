"""The walls that close the rock under a column's rim."""

from typing import Any, NamedTuple

import numpy as np

from ..basics.jit import helper, inline, kernel, quick_kernel
from ..basics.scalars import HALF, ONE, Real, f32, lerp
from .attributes import ATTRIBUTES
from .block_materials import ROCK
from .mesh import Light, Mesh

SIDES = ((-1, 0), (1, 0), (0, -1), (0, 1))
LIT_DEPTH = 2.0  # voxels under level ground to which a wall looks like it; on a slope, more
OVERLAP = 0.02  # voxels


class _Strips(NamedTuple):
    """Upright strips of rock, each from a floor's edge down to a ceiling's, or to the bottom."""

    floors: np.ndarray  # (n, 4): the edge's row, as `wall_in` takes it
    places: np.ndarray  # (n, 2): its two ends along the plane
    shares: np.ndarray  # (n, 2): how far along the floor's edge those are
    tops: np.ndarray  # (n, 2)
    lows: np.ndarray  # (n, 2)


@inline
def _on_edge(positions: np.ndarray, edge: np.ndarray, place: Real) -> tuple[Real, Real]:
    """How far along an edge a place is, and its height there."""
    a, b, along = positions[edge[0]], positions[edge[1]], 1 - edge[3] // 2
    share = (place - a[along]) / (b[along] - a[along])
    return share, a[2] * (ONE - share) + b[2] * share


@inline
def _next_cut(starts: np.ndarray, ends: np.ndarray, place: Real) -> Real:
    nearest = f32(np.inf)
    for i in range(len(starts)):
        nearest = min(nearest, starts[i] if starts[i] > place else ends[i] if ends[i] > place else nearest)
    return nearest


@helper
def _add_strips(positions: np.ndarray, edges: np.ndarray, bottom: float, out: _Strips, count: int) -> int:
    """For one side. Between two ends of edges, they are floors and ceilings by turns from the top."""
    starts, ends, along = np.empty(len(edges), f32), np.empty(len(edges), f32), 1 - edges[0, 3] // 2
    for i in range(len(edges)):
        starts[i], ends[i] = positions[edges[i, 0], along], positions[edges[i, 1], along]
    crossing, heights, right = np.empty(len(edges), np.int64), np.empty(len(edges), f32), f32(-np.inf)
    while right < np.inf:
        left, right, found = right, _next_cut(starts, ends, right), 0
        for i in range(len(edges)):
            if starts[i] <= left < ends[i]:
                at, height = found, _on_edge(positions, edges[i], (left + right) * HALF)[1]
                while at and heights[at - 1] < height:
                    crossing[at], heights[at], at = crossing[at - 1], heights[at - 1], at - 1
                crossing[at], heights[at], found = i, height, found + 1
        for at in range(0, found, 2):
            for end in range(2 * (count < len(out.floors))):
                place = out.places[count, end] = right if end else left
                out.shares[count, end], out.tops[count, end] = _on_edge(positions, edges[crossing[at]], place)
                has_ceiling = at + 1 < found
                out.lows[count, end] = (
                    _on_edge(positions, edges[crossing[at + 1]], place)[1] if has_ceiling else bottom
                )
                for part in range(4):
                    out.floors[count, part] = edges[crossing[at], part]
            count += 1
    return count


@kernel
def _strips(positions: np.ndarray, edges: np.ndarray, bottom: float) -> tuple:
    room, count = 0, 3 * len(edges) + 1
    while count > room:
        room, count, first = count, 0, 0
        floors, rows = np.empty((room, 4), np.int64), np.empty((4, room, 2), f32)
        for last in range(1, len(edges) + 1):
            if last == len(edges) or edges[last, 3] != edges[first, 3]:
                out = _Strips(floors, rows[0], rows[1], rows[2], rows[3])
                count, first = _add_strips(positions, edges[first:last], bottom, out, count), last
    return floors[:count], rows[0, :count], rows[1, :count], rows[2, :count], rows[3, :count]


@quick_kernel
def _spread(values: np.ndarray, floors: np.ndarray, shares: np.ndarray, buried: float) -> np.ndarray:
    """With each strip's eight vertices: its floor's values on the upper quad, and `buried` on the lower."""
    result = np.empty((len(values) + 8 * len(floors), values.shape[1]), f32)
    source, flat = values.reshape(-1), result.reshape(-1)
    for i in range(len(source)):
        flat[i] = source[i]
    for row in range(8 * len(floors)):
        a, b, share = floors[row >> 3, 0], floors[row >> 3, 1], shares[row >> 3, row & 1]
        for i in range(values.shape[1]):
            result[len(values) + row, i] = buried if row & 4 else lerp(values[a, i], values[b, i], share)
    return result


@quick_kernel
def _quads(strips: _Strips, positions: np.ndarray, normals: np.ndarray, voxel: float, is_flat: bool) -> tuple:
    """Places the last vertices. Returns their overlaps, the triangles, and each triangle's quad."""
    count = 8 * len(strips.floors)
    start, overlap = len(positions) - count, np.zeros((count, 3), f32)
    for row in range(count):
        strip, end, step, side = row >> 3, row & 1, row >> 1 & 3, strips.floors[row >> 3, 3]
        top, low, axis, at = strips.tops[strip, end], strips.lows[strip, end], side // 2, start + row
        middle = max(top - LIT_DEPTH * voxel / max(abs(normals[start + 8 * strip + end, 2]), 0.2), low)
        positions[at, axis] = positions[strips.floors[strip, 0], axis]
        positions[at, 1 - axis] = strips.places[strip, end]
        positions[at, 2] = top if step == 0 else low if step == 3 else middle
        if row & 4 and not is_flat:
            normals[at, axis] = 2 * (side & 1) - 1
        overlap[row, 1 - axis] = (2 * end - 1) * OVERLAP * voxel
        overlap[row, 2] = (1 - (row & 2)) * OVERLAP * voxel
    triangles, quads, made = np.empty((count // 2, 3), np.int32), np.empty(count // 2, np.int64), 0
    for quad in range(count // 4):
        first, is_turned = start + 4 * quad, strips.floors[quad >> 1, 3] in (0, 3)
        for end in range(2):
            a, b, c = (first, first + 3, first + 1) if end else (first, first + 2, first + 3)
            triangles[made, 0], triangles[made, 1], triangles[made, 2] = (a, c, b) if is_turned else (a, b, c)
            quads[made] = quad
            made += positions[first + end, 2] > positions[first + end + 2, 2]
    return overlap, triangles[:made], quads[:made]


def wall_in(mesh: Mesh, edges: np.ndarray, kept: np.ndarray, bottom: float, voxel: float) -> Mesh:
    """With walls, and of its own triangles only those that are `kept`.

    `edges` are rows of two vertices in their order along the plane, their triangle and the side, by side.
    """
    strips, light = _Strips(*_strips(mesh.positions, edges, float(bottom))), mesh.light

    def spread(values: Any, buried: float = 0.0) -> Any:
        if values is None:
            return None
        rows = _spread(values.reshape(len(values), -1), strips.floors, strips.shares, buried)
        return rows.reshape(-1, *values.shape[1:])

    positions, normals, materials = spread(mesh.positions), spread(mesh.normals), mesh.materials
    overlap, triangles, quads = _quads(strips, positions, normals, float(voxel), bool(mesh.block_size))
    if materials is not None:
        of_floors = materials[strips.floors[quads // 2, 2]]
        materials = np.concatenate([materials[kept], np.where(quads % 2, np.uint8(ROCK), of_floors)])
    return Mesh(
        mesh.origin,
        positions,
        normals,
        np.concatenate([mesh.triangles if kept.all() else mesh.triangles.compress(kept, axis=0), triangles]),
        Light(spread(light.sky), spread(light.occlusion, 1.0), spread(light.torch), spread(light.to_torch)),
        {name: spread(values, ATTRIBUTES[name].buried) for name, values in mesh.attributes.items()},
        materials,
        mesh.block_size,
        overlap,
    )
