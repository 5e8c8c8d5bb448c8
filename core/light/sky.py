"""Sky light at the vertices of smooth ground.

A vertex blends the air nodes round a probe, 3/4 of a node spacing out along its normal. In a crevice
too narrow for air nodes that fails: there are none, or the probe has passed through the far wall and
the few that it finds may be outside. Such a vertex searches the voxels instead, for the nearest air
that is open to the sky or at a lit node.

Every decision depends only on the vertex and the field, never on the chunk, so shared vertices agree.
"""

import math
from collections.abc import Callable

import numpy as np

from ..basics.jit import helper, inline, kernel, quick_kernel
from ..basics.scalars import ONE, ZERO, Real, f32, i64
from ..field.changes import Box
from ..mesh.cube import AIR
from ..mesh.grid import corner_of
from .nodes import ROCK, NodeLattice, Nodes
from .vertices import Vertices, cell_of, in_nodes

PROBE = 0.75  # node spacings
SEARCH = 4  # node spacings that a crevice is searched
MAX_SEARCH_STEPS = 16  # voxels; this bounds the cost at small voxel sizes
SURFACE_DEPTH = 0.9  # m: less than any roof that must stop light
_SIDES = ((-1, 0, 0), (1, 0, 0), (0, -1, 0), (0, 1, 0), (0, 0, -1), (0, 0, 1))
DOUBTFUL, NO_NODES = 0, 1


RockIn = Callable[[list[int], list[int]], np.ndarray]  # the rock in a box of voxels, and all the way up


def light_margin(spacing: float, voxel: float) -> float:
    """Metres round a vertex within which its light reads nodes."""
    return SEARCH * spacing + voxel


def sky_light(lattice: NodeLattice, rock_in: RockIn, vertices: Vertices, box: Box) -> np.ndarray:
    """Light from 0 to 1 for vertices within a box."""
    low, high = box
    margin = light_margin(lattice.spacing, vertices.voxel)
    nodes = lattice.nodes(tuple(a - margin for a in low), tuple(b + margin for b in high))
    light, unsure, centres, searched = _read_nodes(nodes, vertices)
    if len(unsure):
        # Only edits can seal off the generated surface, or bring light far from any lit node.
        _search_crevices(
            nodes, rock_in, vertices, (unsure, searched | lattice.field.is_edited(centres)), light
        )
    return light


def _search_crevices(
    nodes: Nodes, rock_in: RockIn, vertices: Vertices, chosen: tuple, light: np.ndarray
) -> None:
    reach = min(MAX_SEARCH_STEPS, math.floor((SEARCH - 0.5) * nodes.spacing / vertices.voxel))
    cells, low, high = _cells_of(vertices, chosen[0], chosen[1], reach)
    if len(cells):
        _search_voxels(nodes, rock_in(list(low), list(high)), low, vertices.voxel, cells, reach, light)


@quick_kernel
def _cells_of(vertices: Vertices, unsure: np.ndarray, searched: np.ndarray, reach: int) -> tuple:
    """Rows as `_search_voxels` takes them, and the box that it needs."""
    cells, count, ends = np.empty((len(unsure), 6), np.int64), 0, np.empty((2, 3), np.int64)
    for n in range(len(unsure)):
        i, cell = unsure[n, 0], cell_of(vertices, unsure[n, 0], (0, 0, 0))
        for axis in range(3 * searched[n]):
            cells[count, axis] = cell[axis]
            ends[0, axis] = min(ends[0, axis], cell[axis] - reach) if count else cell[axis] - reach
            ends[1, axis] = max(ends[1, axis], cell[axis] + reach + 2) if count else cell[axis] + reach + 2
        cells[count, 3], cells[count, 4], cells[count, 5] = vertices.homes[i], i, unsure[n, 1]
        count += searched[n]
    return cells[:count], (ends[0, 0], ends[0, 1], ends[0, 2]), (ends[1, 0], ends[1, 1], ends[1, 2])


@inline
def _node_light(nodes: Nodes, steps: int) -> Real:
    return f32(max(nodes.max_steps - i64(steps), 0)) / f32(nodes.max_steps)


@inline
def _probe(nodes: Nodes, vertices: Vertices, i: int, axis: int) -> tuple[int, Real]:
    """A cell of the node box and a fraction."""
    position = in_nodes(vertices, i, axis, nodes.spacing) + PROBE * vertices.normals[i, axis]
    cell = np.floor(position)
    return i64(cell) - nodes.corner[axis], f32(position - cell)


@kernel
def _read_nodes(nodes: Nodes, vertices: Vertices) -> tuple:
    """The light; rows of each unsure vertex and its verdict; their cells' centres; and which to search."""
    count = len(vertices.positions)
    light, unsure, found = np.zeros(count, f32), np.empty((count, 2), np.int64), 0
    steps = nodes.steps.reshape(-1)
    _, rows, columns = nodes.steps.shape
    light_of = np.zeros(256, f32)
    for step in range(nodes.max_steps):
        light_of[step] = _node_light(nodes, step)
    for i in range(count):
        (x, u), (y, v), (z, w) = (
            _probe(nodes, vertices, i, 0),
            _probe(nodes, vertices, i, 1),
            _probe(nodes, vertices, i, 2),
        )
        total = air = ZERO
        for corner in range(8):
            dx, dy, dz = corner & 1, corner >> 1 & 1, corner >> 2
            at = np.uint64(((z + dz) * rows + y + dy) * columns + x + dx)
            weight = (u if dx else ONE - u) * (v if dy else ONE - v) * (w if dz else ONE - w)
            air += weight if steps[at] != ROCK else ZERO
            total += weight * light_of[steps[at]]
        if total > 0:
            light[i] = total / air
        if air == 0 or (total > 0 and air < 0.5):
            unsure[found, 0], unsure[found, 1], found = i, DOUBTFUL if air else NO_NODES, found + 1
    centres, searched = np.empty((found, 3)), np.empty(found, np.bool_)
    for n in range(found):
        for axis, index in enumerate(cell_of(vertices, unsure[n, 0], (0, 0, 0))):
            centres[n, axis] = (index + 0.5) * vertices.voxel
        is_deep = vertices.depth[unsure[n, 0]] > SURFACE_DEPTH
        searched[n] = is_deep if unsure[n, 1] == DOUBTFUL else _is_near_lit_node(nodes, centres[n])
    return light, unsure[:found], centres, searched


@inline
def _is_near_lit_node(nodes: Nodes, point: np.ndarray) -> bool:
    x = i64(np.floor(point[0] / nodes.spacing)) - nodes.corner[0]
    y = i64(np.floor(point[1] / nodes.spacing)) - nodes.corner[1]
    z = i64(np.floor(point[2] / nodes.spacing)) - nodes.corner[2]
    for k in range(z + SEARCH, z - SEARCH, -1):
        for j in range(y - SEARCH + 1, y + SEARCH + 1):
            is_lit = False
            for i in range(2 * SEARCH):
                is_lit |= nodes.steps[k, j, np.uint64(x - SEARCH + 1 + i)] < nodes.max_steps
            if is_lit:
                return True
    return False


@helper
def _nearest_nodes(
    nodes: Nodes, axis: int, first: int, count: int, voxel: float
) -> tuple[np.ndarray, np.ndarray]:
    """For voxels along an axis: the nearest node's index, and the squared distance to it in spacings."""
    indices, squares = np.empty(count, np.int64), np.empty(count)
    for i in range(count):
        position = (first + i) * voxel / nodes.spacing
        nearest = np.floor(position + 0.5)
        indices[i], squares[i] = i64(nearest) - nodes.corner[axis], (position - nearest) ** 2
    return indices, squares


@helper
def _highest_rock(rock: np.ndarray) -> np.ndarray:
    highest = np.full(rock[0].size, -1, np.int16)
    for z in range(len(rock)):
        layer = rock[z].reshape(-1).view(np.uint8)
        for i in range(len(layer)):
            highest[i] = np.int16(z) if layer[i] else highest[i]
    return highest.reshape(rock.shape[1:])


@kernel
def _search_voxels(
    nodes: Nodes,
    rock: np.ndarray,
    corner: tuple[int, int, int],
    voxel: float,
    cells: np.ndarray,
    reach: int,
    light: np.ndarray,
) -> None:
    """Breadth-first through air samples, as the mesh joins them.

    A row of `cells` is x, y, z, a home, the vertex and its verdict. A doubtful one only seeks proof.
    """
    node_x, off_x = _nearest_nodes(nodes, 0, corner[0], rock.shape[2], voxel)
    node_y, off_y = _nearest_nodes(nodes, 1, corner[1], rock.shape[1], voxel)
    node_z, off_z = _nearest_nodes(nodes, 2, corner[2], rock.shape[0], voxel)
    highest, steps, found = _highest_rock(rock), nodes.steps, np.zeros(len(cells), f32)
    queue = np.empty(((2 * reach + 2) ** 3, 3), np.int64)
    for i in range(len(cells)):
        head = tail = case = 0
        cell, home = (cells[i, 0] - corner[0], cells[i, 1] - corner[1], cells[i, 2] - corner[2]), cells[i, 3]
        x, y, z = corner_of(cell, home)
        if z > highest[y, x]:  # the commonest case: its own air is open
            found[i] = ONE
            continue
        for c in range(8):
            x, y, z = corner_of(cell, c)
            case |= rock[z, y, x] << c
        for c in range(8):
            if AIR[case, home] >> c & 1:
                x, y, z = corner_of(cell, c)
                tail = _visit(rock, queue, tail, x, y, z)
        for step in range(reach + 1):
            fewest, end = nodes.max_steps, tail
            for n in range(head, end):
                x, y, z = queue[n, 0], queue[n, 1], queue[n, 2]
                if z > highest[y, x]:
                    fewest = 0
                elif off_x[x] + off_y[y] + off_z[z] <= 0.25:  # an air node has no rock this near
                    fewest = min(fewest, i64(steps[node_z[z], node_y[y], node_x[x]]))
            if fewest < nodes.max_steps:
                found[i] = _node_light(nodes, fewest) * f32(1 - (step / (reach + 1)) ** 2)
                break
            for n in range(head, end if step < reach else head):
                for dx, dy, dz in _SIDES:
                    tail = _visit(rock, queue, tail, queue[n, 0] + dx, queue[n, 1] + dy, queue[n, 2] + dz)
            head = end
        for n in range(tail):
            rock[queue[n, 2], queue[n, 1], queue[n, 0]] = False
    for i in range(len(cells)):
        if cells[i, 5] == NO_NODES or found[i] == 0:
            light[cells[i, 4]] = found[i]


@inline
def _visit(closed: np.ndarray, queue: np.ndarray, tail: int, x: int, y: int, z: int) -> int:
    """Queue a sample unless it is closed, and close it. Returns the queue's new length."""
    was_open = not closed[z, y, x]
    closed[z, y, x], queue[tail, 0], queue[tail, 1], queue[tail, 2] = True, x, y, z
    return tail + was_open
