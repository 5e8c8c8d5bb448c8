"""Makes the walls that close the rock under a column's rim.

The rim's edges on one side of the column all lie in one upright plane. That is cut wherever an edge ends,
and between two cuts the rock forms upright strips. Each strip gets two quads: an upper one that is shaded
like the floor above it, and a lower one of buried rock, with the sky light of any ceiling under it.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from ..basics.jit import helper, inline, kernel
from ..basics.scalars import HALF, ONE, Real, f32, lerp
from .attributes import ATTRIBUTES
from .block_materials import ROCK
from .grid import CHUNK
from .mesh import Light, Mesh
from .rim import END, NORTH, SIDE, START, TRIANGLE, WEST, find_rim

LIT_DEPTH = 2.0  # voxels under level ground to which a wall looks like it; on a slope, more
MIN_NORMAL_Z = 0.2  # on ground that is steeper than this, that depth grows no further
OVERLAP = 0.02  # voxels by which a rasteriser should grow each quad

# A strip has eight vertices, so `vertex >> 3` is the strip. The low bits say which of the eight it is.
_RIGHT_BIT = 1  # it is at the strip's second end along the plane
_FOOT_BIT = 2  # it is at the foot of its quad
_LOWER_QUAD_BIT = 4

_CEILING = 4  # a column of `_Strips.floors`
_SKY_ARRAY = 2  # after the positions and the normals
_MOST_ARRAYS = 2 + len(Light._fields) + len(ATTRIBUTES)  # that vertices carry


class _Strips(NamedTuple):
    """Upright strips of rock, each from a floor's edge down to a ceiling's, or to the bottom."""

    floors: np.ndarray  # (n, 5): the floor's edge, as a row of `find_rim`, and its ceiling's vertex or -1
    places: np.ndarray  # (n, 2): where the strip's two ends are along the plane
    shares: np.ndarray  # (n, 2): how far along the floor's edge those are
    tops: np.ndarray  # (n, 2): the height of its top at each end
    bottoms: np.ndarray  # (n, 2): and that of its bottom


@inline
def _on_edge(positions: np.ndarray, edge: np.ndarray, place: Real) -> tuple[Real, Real]:
    """Return how far along an edge a place on its plane is, from 0 to 1, and the edge's height there."""
    a, b = positions[edge[START]], positions[edge[END]]
    along = 1 - edge[SIDE] // 2
    share = (place - a[along]) / (b[along] - a[along])
    return share, a[2] * (ONE - share) + b[2] * share


@inline
def _next_cut(starts: np.ndarray, ends: np.ndarray, place: Real) -> Real:
    """Return the first place after this one at which any edge starts or ends, or infinity."""
    nearest = f32(np.inf)
    for i in range(len(starts)):
        if starts[i] > place:
            nearest = min(nearest, starts[i])
        elif ends[i] > place:
            nearest = min(nearest, ends[i])
    return nearest


@helper
def _add_strips(positions: np.ndarray, edges: np.ndarray, bottom: float, out: _Strips, count: int) -> int:
    """Add the strips under one side's edges to `out`, from row `count` on, and return the new count.

    Strips for which `out` has no room are only counted.
    """
    along = 1 - edges[0, SIDE] // 2
    starts = np.empty(len(edges), f32)
    ends = np.empty(len(edges), f32)
    for i in range(len(edges)):
        starts[i], ends[i] = positions[edges[i, START], along], positions[edges[i, END], along]
    spanning = np.empty(len(edges), np.int64)
    heights = np.empty(len(edges), f32)
    right = f32(-np.inf)
    while right < np.inf:
        left, right = right, _next_cut(starts, ends, right)

        # List the edges that span from `left` to `right`, from the top down, by an insertion sort.
        found = 0
        for i in range(len(edges)):
            if starts[i] <= left < ends[i]:
                _, height = _on_edge(positions, edges[i], (left + right) * HALF)
                at = found
                while at and heights[at - 1] < height:
                    spanning[at] = spanning[at - 1]
                    heights[at] = heights[at - 1]
                    at -= 1
                spanning[at] = i
                heights[at] = height
                found += 1

        # They are floors and ceilings by turns.
        for at in range(0, found, 2):
            if count < len(out.floors):
                floor = edges[spanning[at]]
                has_ceiling = at + 1 < found
                for column in range(4):
                    out.floors[count, column] = floor[column]
                out.floors[count, _CEILING] = edges[spanning[at + 1], START] if has_ceiling else -1
                for end in range(2):
                    place = right if end else left
                    out.places[count, end] = place
                    out.shares[count, end], out.tops[count, end] = _on_edge(positions, floor, place)
                    if has_ceiling:
                        _, ceiling_height = _on_edge(positions, edges[spanning[at + 1]], place)
                        out.bottoms[count, end] = ceiling_height
                    else:
                        out.bottoms[count, end] = bottom
            count += 1
    return count


@helper
def _find_strips(positions: np.ndarray, edges: np.ndarray, bottom: float) -> _Strips:
    """Return the strips under the rim's edges on all sides."""
    room = 0
    count = 3 * len(edges) + 1  # a guess: if there are more, the loop runs again with room for them all
    while count > room:
        room = count
        floors = np.empty((room, _CEILING + 1), np.int64)
        fields = np.empty((4, room, 2), f32)  # the four others
        count = 0
        first = 0
        for end in range(1, len(edges) + 1):
            if end == len(edges) or edges[end, SIDE] != edges[first, SIDE]:
                out = _Strips(floors, fields[0], fields[1], fields[2], fields[3])
                count = _add_strips(positions, edges[first:end], bottom, out, count)
                first = end
    return _Strips(floors[:count], fields[0, :count], fields[1, :count], fields[2, :count], fields[3, :count])


@helper
def _with_wall_rows(arrays: tuple, buried: np.ndarray, floors: np.ndarray, shares: np.ndarray) -> list:
    """Return flat arrays of a mesh's vertex values, each followed by those of each strip's eight vertices.

    The upper quad has the values of the floor's edge. `buried` has a row for each array that counts: its
    number of channels, and the value of the lower quad.
    """
    results = []
    for number in range(len(buried)):
        source = arrays[number]
        channels = int(buried[number, 0])
        target = np.empty(len(source) + 8 * len(floors) * channels, f32)
        for i in range(len(source)):
            target[i] = source[i]
        walls = target[len(source) :]
        walls.fill(buried[number, 1])
        for strip in range(len(floors)):
            a, b = floors[strip, START] * channels, floors[strip, END] * channels
            for end in range(2):
                for i in range(channels):
                    at = (8 * strip + end) * channels + i
                    value = lerp(source[np.uint64(a + i)], source[np.uint64(b + i)], shares[strip, end])
                    walls[np.uint64(at)] = walls[np.uint64(at + _FOOT_BIT * channels)] = value
            # Where levels differ under an overhang or an island, the foot of a wall shows.
            if number == _SKY_ARRAY and floors[strip, _CEILING] >= 0:
                walls[8 * strip + _LOWER_QUAD_BIT : 8 * strip + 8].fill(source[floors[strip, _CEILING]])
        results.append(target)
    return results


@helper
def _make_quads(
    strips: _Strips, positions: np.ndarray, normals: np.ndarray, voxel: float, is_flat: bool
) -> tuple:
    """Place the strips' vertices, and return their overlaps, their triangles and each triangle's quad.

    They are the last rows of `positions` and `normals`. With `is_flat`, as for blocks, normals stay zero.
    """
    count = 8 * len(strips.floors)
    start = len(positions) - count
    overlap = np.zeros((count, 3), f32)
    for vertex in range(count):
        row = start + vertex
        strip = vertex >> 3
        end = vertex & _RIGHT_BIT
        side = strips.floors[strip, SIDE]
        across = side // 2
        along = 1 - across
        top, bottom = strips.tops[strip, end], strips.bottoms[strip, end]
        floor_normal_z = normals[start + 8 * strip + end, 2]
        middle = max(top - LIT_DEPTH * voxel / max(abs(floor_normal_z), MIN_NORMAL_Z), bottom)
        positions[row, across] = positions[strips.floors[strip, START], across]
        positions[row, along] = strips.places[strip, end]
        tier = vertex >> 1 & 3  # from the top down. The quads meet at 1 and 2.
        if tier == 0:
            positions[row, 2] = top
        elif tier == 3:
            positions[row, 2] = bottom
        else:
            positions[row, 2] = middle
        if vertex & _LOWER_QUAD_BIT and not is_flat:
            normals[row, across] = 1 if side & 1 else -1  # out of the column
        overlap[vertex, along] = (1 if end else -1) * OVERLAP * voxel
        overlap[vertex, 2] = (-1 if vertex & _FOOT_BIT else 1) * OVERLAP * voxel

    triangles = np.empty((count // 2, 3), np.int32)
    quads = np.empty(count // 2, np.int64)
    triangle_count = 0
    for quad in range(count // 4):
        first = start + 4 * quad
        side = strips.floors[quad >> 1, SIDE]
        is_flipped = side == WEST or side == NORTH  # so that every wall faces out of the column
        # Each triangle has one of the quad's upright edges, and is left out if that has no height.
        for end in range(2):
            if positions[first + end, 2] > positions[first + end + _FOOT_BIT, 2]:
                a, b, c = (first, first + 3, first + 1) if end else (first, first + 2, first + 3)
                triangles[triangle_count, 0] = a
                triangles[triangle_count, 1] = c if is_flipped else b
                triangles[triangle_count, 2] = b if is_flipped else c
                quads[triangle_count] = quad
                triangle_count += 1
    return overlap, triangles[:triangle_count], quads[:triangle_count]


@kernel
def _add_walls(
    arrays: tuple, buried: np.ndarray, triangles: np.ndarray, sides: tuple, sizes: tuple, is_flat: bool
) -> tuple:
    """Return the results of `_with_wall_rows`, the walls' overlaps, and all triangles.

    Last comes each triangle's source: the old triangle whose material it has, or -1 for buried rock. `arrays`
    begin with the positions and the normals, and `sizes` are the walls' bottom and the voxel's size.
    """
    (bottom, voxel), positions = sizes, arrays[0].reshape(-1, 3)
    edges, kept = find_rim(positions, triangles, sides, f32(CHUNK) * f32(voxel))
    strips = _find_strips(positions, edges, bottom)
    rows = _with_wall_rows(arrays, buried, strips.floors, strips.shares)
    overlap, walls, quads = _make_quads(
        strips, rows[0].reshape(-1, 3), rows[1].reshape(-1, 3), voxel, is_flat
    )
    out, sources = np.empty((len(kept) + len(walls), 3), np.int32), np.empty(len(kept) + len(walls), np.int32)
    count = 0
    for i in range(len(kept)):
        out[count, 0], out[count, 1], out[count, 2] = triangles[i, 0], triangles[i, 1], triangles[i, 2]
        sources[count] = i
        count += kept[i]
    for i in range(len(walls)):
        out[count, 0], out[count, 1], out[count, 2] = walls[i, 0], walls[i, 1], walls[i, 2]
        # Strip s has the upper quad 2s and the lower quad 2s + 1.
        sources[count] = -1 if quads[i] % 2 else strips.floors[quads[i] // 2, TRIANGLE]
        count += 1
    return rows, overlap, out[:count], sources[:count]


@cache
def _buried_rows(names: tuple[str, ...]) -> np.ndarray:
    """Return what `_with_wall_rows` calls `buried`, for the arrays of a mesh that have these names."""
    rows = {"sky": (1, 0.0), "occlusion": (1, 1.0)}
    rows |= {name: (attribute.channels, attribute.buried) for name, attribute in ATTRIBUTES.items()}
    return np.array([rows.get(name, (3, 0.0)) for name in names])  # all others are vectors or colours


def with_walls(mesh: Mesh, sides: tuple[bool, ...], voxel: float, bottom: float) -> Mesh:
    """Return a column's mesh with walls on some of its sides, down to the height `bottom` in metres.

    Its rim must be on those sides' planes already.
    """
    named = {"positions": mesh.positions, "normals": mesh.normals}
    named |= {name: part for name, part in zip(Light._fields, mesh.light, strict=True) if part is not None}
    named |= mesh.attributes
    buried = _buried_rows(tuple(named))
    arrays = [values.ravel() for values in named.values()]
    arrays += arrays[:1] * (_MOST_ARRAYS - len(arrays))  # a tuple of another length would be compiled anew
    sizes = float(bottom), float(voxel)
    rows, overlap, triangles, sources = _add_walls(
        tuple(arrays), buried, mesh.triangles, sides, sizes, bool(mesh.block_size)
    )
    values = {
        name: flat if old.ndim == 1 else flat.reshape(-1, old.shape[1])
        for (name, old), flat in zip(named.items(), rows, strict=True)
    }
    return Mesh(
        mesh.origin,
        values["positions"],
        values["normals"],
        triangles,
        Light(values["sky"], values["occlusion"], values.get("torch"), values.get("to_torch")),
        {name: values[name] for name in mesh.attributes},
        None if mesh.materials is None else np.where(sources < 0, np.uint8(ROCK), mesh.materials[sources]),
        mesh.block_size,
        overlap,
        mesh.relief_map,
    )
