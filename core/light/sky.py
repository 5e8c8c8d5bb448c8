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
from ..mesh.cube import JOINED_AIR
from ..mesh.grid import corner_of
from .nodes import ROCK, NodeLattice, Nodes
from .vertices import Vertices, cell_of, node_coordinate

PROBE = 0.75  # node spacings from a vertex to its probe
TRUSTED_AIR = 0.5  # the weight that air nodes must have round a probe for their light to need no proof
SEARCH = 4  # node spacings that a crevice is searched
MAX_SEARCH_STEPS = 16  # voxels; this bounds the cost at small voxel sizes
SURFACE_DEPTH = 0.9  # m: less than any roof that must stop light
_NEIGHBOURS = ((-1, 0, 0), (1, 0, 0), (0, -1, 0), (0, 1, 0), (0, 0, -1), (0, 0, 1))

# Why the nodes leave a vertex's light unsure.
FEW_NODES = 0  # it has light, but perhaps from beyond a wall
NO_NODES = 1

# The columns of a row for such a vertex. The search needs all, and `_read_nodes` gives the first two.
VERTEX = 0
REASON = 1
AIR_CORNER = 2
CELL = 3  # the first of three: x, y and z, in samples from the terrain's origin

RockIn = Callable[
    [list[int], list[int]], np.ndarray
]  # gives the rock in a box of voxels, with a roof for all over it


def light_margin(spacing: float, voxel: float) -> float:
    """Return the metres round a vertex within which its light reads nodes."""
    return SEARCH * spacing + voxel


def sky_light(lattice: NodeLattice, rock_in: RockIn, vertices: Vertices, box: Box) -> np.ndarray:
    """Return the sky light, from 0 to 1, at vertices that all lie within `box`."""
    low, high = box
    margin = light_margin(lattice.spacing, vertices.voxel)
    nodes = lattice.nodes_in(tuple(a - margin for a in low), tuple(b + margin for b in high))
    light, unsure, centres, needs_search = _read_nodes(nodes, vertices)
    if len(unsure):
        # Only edits can seal off the generated surface, or bring light far from any lit node.
        needs_search = needs_search | lattice.field.is_edited(centres)
        _search_crevices(nodes, rock_in, vertices, unsure, needs_search, light)
    return light


def _search_crevices(
    nodes: Nodes,
    rock_in: RockIn,
    vertices: Vertices,
    unsure: np.ndarray,
    needs_search: np.ndarray,
    light: np.ndarray,
) -> None:
    """Correct `light` for those `unsure` vertices that need a search through the voxels."""
    # In voxels. Half a spacing is left for the node that is nearest to the last voxel.
    reach = min(MAX_SEARCH_STEPS, math.floor((SEARCH - 0.5) * nodes.spacing / vertices.voxel))
    searches, low, high = _list_searches(vertices, unsure, needs_search, reach)
    if len(searches):
        _search_voxels(nodes, rock_in(list(low), list(high)), low, vertices.voxel, searches, reach, light)


@quick_kernel
def _list_searches(vertices: Vertices, unsure: np.ndarray, needs_search: np.ndarray, reach: int) -> tuple:
    """Return a whole row for each vertex that needs a search, and the box of samples that those can reach."""
    searches = np.empty((len(unsure), CELL + 3), np.int64)
    box = np.empty((2, 3), np.int64)  # its low and high corner
    count = 0
    for row in range(len(unsure)):
        if needs_search[row]:
            i = unsure[row, VERTEX]
            searches[count, VERTEX] = i
            searches[count, REASON] = unsure[row, REASON]
            searches[count, AIR_CORNER] = vertices.air_corners[i]
            cell = cell_of(vertices, i, (0, 0, 0))
            for axis in range(3):
                searches[count, CELL + axis] = cell[axis]
                low, high = cell[axis] - reach, cell[axis] + reach + 2
                box[0, axis] = min(box[0, axis], low) if count else low
                box[1, axis] = max(box[1, axis], high) if count else high
            count += 1
    return searches[:count], (box[0, 0], box[0, 1], box[0, 2]), (box[1, 0], box[1, 1], box[1, 2])


@inline
def _node_light(nodes: Nodes, steps: int) -> Real:
    """Return the light, from 0 to 1, of a node that is this many steps from the open."""
    return f32(max(nodes.max_steps - i64(steps), 0)) / f32(nodes.max_steps)


@inline
def _probe(nodes: Nodes, vertices: Vertices, i: int, axis: int) -> tuple[int, Real]:
    """Return the node before vertex `i`'s probe along an axis, and how far the probe is towards the next."""
    position = node_coordinate(vertices, i, axis, nodes.spacing) + PROBE * vertices.normals[i, axis]
    cell = np.floor(position)
    return i64(cell) - nodes.corner[axis], f32(position - cell)


@kernel
def _read_nodes(nodes: Nodes, vertices: Vertices) -> tuple:
    """Return the light that each vertex gets from the nodes, and three arrays about the unsure vertices.

    These are their `VERTEX` and `REASON`, their cells' centres in metres, and whether each needs a search
    even where the ground is not edited.
    """
    steps = nodes.steps.reshape(-1)
    _, rows, columns = nodes.steps.shape
    light_of = np.zeros(256, f32)  # for every byte that a node can hold
    for step in range(nodes.max_steps):
        light_of[step] = _node_light(nodes, step)

    count = len(vertices.positions)
    light = np.zeros(count, f32)
    unsure = np.empty((count, 2), np.int64)
    unsure_count = 0
    for i in range(count):
        x, u = _probe(nodes, vertices, i, 0)
        y, v = _probe(nodes, vertices, i, 1)
        z, w = _probe(nodes, vertices, i, 2)
        total = air_weight = ZERO
        for corner in range(8):
            dx, dy, dz = corner & 1, corner >> 1 & 1, corner >> 2
            at = np.uint64(((z + dz) * rows + y + dy) * columns + x + dx)
            weight = (u if dx else ONE - u) * (v if dy else ONE - v) * (w if dz else ONE - w)
            air_weight += weight if steps[at] != ROCK else ZERO
            total += weight * light_of[steps[at]]
        if total > 0:
            light[i] = total / air_weight
        if air_weight == 0 or (total > 0 and air_weight < TRUSTED_AIR):
            unsure[unsure_count, VERTEX] = i
            unsure[unsure_count, REASON] = FEW_NODES if air_weight else NO_NODES
            unsure_count += 1

    centres = np.empty((unsure_count, 3))
    needs_search = np.empty(unsure_count, np.bool_)
    for row in range(unsure_count):
        vertex = unsure[row, VERTEX]
        for axis, index in enumerate(cell_of(vertices, vertex, (0, 0, 0))):
            centres[row, axis] = (index + 0.5) * vertices.voxel
        if unsure[row, REASON] == FEW_NODES:
            needs_search[row] = vertices.depth[vertex] > SURFACE_DEPTH
        else:
            needs_search[row] = _is_near_lit_node(nodes, centres[row])
    return light, unsure[:unsure_count], centres, needs_search


@inline
def _is_near_lit_node(nodes: Nodes, point: np.ndarray) -> bool:
    """Return whether any node has light within `SEARCH` spacings of a point, along each axis."""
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
    """Return, for `count` samples along an axis, the nearest node and its squared distance in spacings."""
    indices = np.empty(count, np.int64)
    squares = np.empty(count)
    for i in range(count):
        position = (first + i) * voxel / nodes.spacing
        nearest = np.floor(position + 0.5)
        indices[i] = i64(nearest) - nodes.corner[axis]
        squares[i] = (position - nearest) ** 2
    return indices, squares


@helper
def _highest_rock(rock: np.ndarray) -> np.ndarray:
    """Return the z of the highest rock at each [y, x] of a box, or -1 where it has none."""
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
    first: tuple[int, int, int],
    voxel: float,
    searches: np.ndarray,
    reach: int,
    light: np.ndarray,
) -> None:
    """Search from each vertex in `searches` for the nearest light, and correct `light` by what it finds.

    The search is breadth-first, through air samples as the mesh joins them, for up to `reach` steps.
    `rock` is a box that starts at the sample `first`. A vertex with `FEW_NODES` only seeks proof: it keeps
    its light if it finds any.
    """
    node_x, squared_x = _nearest_nodes(nodes, 0, first[0], rock.shape[2], voxel)
    node_y, squared_y = _nearest_nodes(nodes, 1, first[1], rock.shape[1], voxel)
    node_z, squared_z = _nearest_nodes(nodes, 2, first[2], rock.shape[0], voxel)
    highest = _highest_rock(rock)
    steps = nodes.steps
    found = np.zeros(len(searches), f32)
    queue = np.empty(((2 * reach + 2) ** 3, 3), np.int64)
    for i in range(len(searches)):
        cell = (
            searches[i, CELL] - first[0],
            searches[i, CELL + 1] - first[1],
            searches[i, CELL + 2] - first[2],
        )
        air_corner = searches[i, AIR_CORNER]
        x, y, z = corner_of(cell, air_corner)
        if z > highest[y, x]:  # the commonest case: its own air is open
            found[i] = ONE
            continue

        # Start from the air in its cell that is joined to its own.
        case = 0
        for corner in range(8):
            x, y, z = corner_of(cell, corner)
            case |= rock[z, y, x] << corner
        head = tail = 0
        for corner in range(8):
            if JOINED_AIR[case, air_corner] >> corner & 1:
                x, y, z = corner_of(cell, corner)
                tail = _visit(rock, queue, tail, x, y, z)

        for step in range(reach + 1):
            end = tail  # the samples from `head` to here are `step` steps away
            fewest_steps = nodes.max_steps  # from the open, of any of them
            for n in range(head, end):
                x, y, z = queue[n, 0], queue[n, 1], queue[n, 2]
                if z > highest[y, x]:
                    fewest_steps = 0
                elif squared_x[x] + squared_y[y] + squared_z[z] <= 0.25:
                    # An air node has no rock within half a spacing, so its light is this sample's too.
                    fewest_steps = min(fewest_steps, i64(steps[node_z[z], node_y[y], node_x[x]]))
            if fewest_steps < nodes.max_steps:
                fade = f32(1 - (step / (reach + 1)) ** 2)
                found[i] = _node_light(nodes, fewest_steps) * fade
                break
            if step < reach:
                for n in range(head, end):
                    for dx, dy, dz in _NEIGHBOURS:
                        tail = _visit(rock, queue, tail, queue[n, 0] + dx, queue[n, 1] + dy, queue[n, 2] + dz)
            head = end

        # `_visit` has marked these samples as rock, and the next search needs them as air again.
        for n in range(tail):
            rock[queue[n, 2], queue[n, 1], queue[n, 0]] = False

    for i in range(len(searches)):
        if searches[i, REASON] == NO_NODES or found[i] == 0:
            light[searches[i, VERTEX]] = found[i]


@inline
def _visit(blocked: np.ndarray, queue: np.ndarray, tail: int, x: int, y: int, z: int) -> int:
    """Queue a sample unless it is blocked, and block it. Return the queue's new length."""
    was_free = not blocked[z, y, x]
    blocked[z, y, x] = True
    queue[tail, 0], queue[tail, 1], queue[tail, 2] = x, y, z
    return tail + was_free  # otherwise the next overwrites it, which spares a branch
