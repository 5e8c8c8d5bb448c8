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

from ..changes import Box
from ..jit import helper, inline, kernel
from ..mesh.cube import AIR
from ..mesh.grid import corner_of
from ..scalars import ONE, ZERO, Real, f32, i64
from .nodes import ROCK, NodeLattice, Nodes
from .vertices import Vertices, in_nodes

PROBE = 0.75  # node spacings
SEARCH = 4  # node spacings that a crevice is searched
MAX_SEARCH_STEPS = 16  # voxels; this bounds the cost at small voxel sizes
SURFACE_DEPTH = 0.9  # m: less than any roof that must stop light
_SIDES = ((-1, 0, 0), (1, 0, 0), (0, -1, 0), (0, 1, 0), (0, 0, -1), (0, 0, 1))
SURE, DOUBTFUL, NO_NODES = 0, 1, 2


RockIn = Callable[[list[int], list[int]], np.ndarray]  # the rock in a box of voxels, and all the way up


def light_margin(spacing: float, voxel: float) -> float:
    """Metres round a vertex within which its light reads nodes."""
    return SEARCH * spacing + voxel


def sky_light(lattice: NodeLattice, rock_in: RockIn, vertices: Vertices, box: Box) -> np.ndarray:
    """Light from 0 to 1 for vertices within a box."""
    low, high = box
    margin = light_margin(lattice.spacing, vertices.voxel)
    nodes = lattice.nodes(tuple(a - margin for a in low), tuple(b + margin for b in high))
    light, verdict = _read_nodes(nodes, vertices)
    unsure = np.flatnonzero(verdict)
    cells = np.floor(vertices.positions[unsure]).astype(np.int64) + vertices.corner
    centres, doubtful = (cells + 0.5) * vertices.voxel, verdict[unsure] == DOUBTFUL
    # Only edits can seal off the generated surface, or bring light far from any lit node.
    searched = lattice.field.is_edited(centres)
    searched |= doubtful & (vertices.depth[unsure] > SURFACE_DEPTH)
    searched[~doubtful] |= _near_lit_node(nodes, centres[~doubtful])
    if searched.any():
        rows = unsure[searched]
        found = _crevice_light(nodes, rock_in, cells[searched], vertices.homes[rows], vertices.voxel)
        light[rows] = np.where(doubtful[searched] & (found > 0), light[rows], found)
    return light


def _crevice_light(
    nodes: Nodes, rock_in: RockIn, cells: np.ndarray, homes: np.ndarray, voxel: float
) -> np.ndarray:
    reach = min(MAX_SEARCH_STEPS, math.floor((SEARCH - 0.5) * nodes.spacing / voxel))
    low, high = (cells.min(axis=0) - reach).tolist(), (cells.max(axis=0) + reach + 2).tolist()
    return _search_voxels(
        nodes, rock_in(low, high), tuple(low), voxel, np.column_stack([cells - low, homes]), reach
    )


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
def _read_nodes(nodes: Nodes, vertices: Vertices) -> tuple[np.ndarray, np.ndarray]:
    count = len(vertices.positions)
    light, verdict = np.zeros(count, f32), np.zeros(count, np.uint8)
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
        if air == 0:
            verdict[i] = NO_NODES
        elif total > 0:
            light[i] = total / air
            if air < 0.5:
                verdict[i] = DOUBTFUL
    return light, verdict


@inline
def _any_lit(nodes: Nodes, x: int, y: int, z: int) -> bool:
    for k in range(z + SEARCH, z - SEARCH, -1):
        for j in range(y - SEARCH + 1, y + SEARCH + 1):
            for i in range(x - SEARCH + 1, x + SEARCH + 1):
                if nodes.steps[k, j, i] < nodes.max_steps:
                    return True
    return False


@kernel
def _near_lit_node(nodes: Nodes, points: np.ndarray) -> np.ndarray:
    near = np.empty(len(points), np.bool_)
    for i in range(len(points)):
        x = i64(np.floor(points[i, 0] / nodes.spacing)) - nodes.corner[0]
        y = i64(np.floor(points[i, 1] / nodes.spacing)) - nodes.corner[1]
        z = i64(np.floor(points[i, 2] / nodes.spacing)) - nodes.corner[2]
        near[i] = _any_lit(nodes, x, y, z)
    return near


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
    nodes: Nodes, rock: np.ndarray, corner: tuple[int, int, int], voxel: float, cells: np.ndarray, reach: int
) -> np.ndarray:
    """Breadth-first through air samples, as the mesh joins them. A row of `cells` is x, y, z and a home."""
    node_x, off_x = _nearest_nodes(nodes, 0, corner[0], rock.shape[2], voxel)
    node_y, off_y = _nearest_nodes(nodes, 1, corner[1], rock.shape[1], voxel)
    node_z, off_z = _nearest_nodes(nodes, 2, corner[2], rock.shape[0], voxel)
    highest, steps, light = _highest_rock(rock), nodes.steps, np.zeros(len(cells), f32)
    queue = np.empty(((2 * reach + 2) ** 3, 3), np.int64)
    for i in range(len(cells)):
        head = tail = case = 0
        cell, home = (cells[i, 0], cells[i, 1], cells[i, 2]), cells[i, 3]
        x, y, z = corner_of(cell, home)
        if z > highest[y, x]:  # the commonest case: its own air is open
            light[i] = ONE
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
                light[i] = _node_light(nodes, fewest) * f32(1 - (step / (reach + 1)) ** 2)
                break
            for n in range(head, end if step < reach else head):
                for dx, dy, dz in _SIDES:
                    tail = _visit(rock, queue, tail, queue[n, 0] + dx, queue[n, 1] + dy, queue[n, 2] + dz)
            head = end
        for n in range(tail):
            rock[queue[n, 2], queue[n, 1], queue[n, 0]] = False
    return light


@inline
def _visit(closed: np.ndarray, queue: np.ndarray, tail: int, x: int, y: int, z: int) -> int:
    """Queue a sample unless it is closed, and close it. Returns the queue's new length."""
    was_open = not closed[z, y, x]
    closed[z, y, x], queue[tail, 0], queue[tail, 1], queue[tail, 2] = True, x, y, z
    return tail + was_open
