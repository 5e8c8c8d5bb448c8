"""Sky light at vertices.

A vertex blends the air nodes round a probe, 3/4 of a node spacing out along its normal. In a crevice
too narrow for air nodes that fails: there are none, or the probe has passed through the far wall and
the few that it finds may be outside. Such a vertex searches the voxels instead, for the nearest air
that is open to the sky or at a lit node.

Every decision depends only on the vertex and the field, never on the chunk, so shared vertices agree.
"""

import math
from typing import NamedTuple

import numpy as np

from ..field.field import Patch
from ..jit import helper, inline, kernel
from ..scalars import ONE, ZERO, Real, f32, i64
from .nodes import ROCK, NodeLattice, Nodes

PROBE = 0.75  # node spacings
SEARCH = 4  # node spacings that a crevice is searched
MAX_SEARCH_STEPS = 16  # voxels; this bounds the cost at small voxel sizes
SURFACE_DEPTH = 0.9  # m: less than any roof that must stop light
SURE, DOUBTFUL, NO_NODES = 0, 1, 2


class Vertices(NamedTuple):
    corner: tuple[int, int, int]  # in voxels
    voxel: float  # m
    positions: np.ndarray  # in voxels from the corner
    normals: np.ndarray
    depth: np.ndarray  # m below the generated surface


def light_margin(spacing: float, voxel: float) -> float:
    """Metres round a vertex within which its light reads nodes."""
    return SEARCH * spacing + voxel


def sky_light(
    lattice: NodeLattice, vertices: Vertices, low: tuple[float, ...], high: tuple[float, ...]
) -> np.ndarray:
    """Light from 0 to 1 for vertices within the box from `low` to `high`, in metres."""
    margin = light_margin(lattice.spacing, vertices.voxel)
    nodes = lattice.nodes(tuple(a - margin for a in low), tuple(b + margin for b in high))
    light, verdict = _read_nodes(nodes, vertices)
    unsure = np.flatnonzero(verdict)
    cells = np.floor(vertices.positions[unsure]).astype(np.int64) + vertices.corner
    centres, doubtful = (cells + 0.5) * vertices.voxel, verdict[unsure] == DOUBTFUL
    # Only sculpting can seal off the generated surface, or bring light far from any lit node.
    searched = lattice.field.sculpt.holds(centres)
    searched |= doubtful & (vertices.depth[unsure] > SURFACE_DEPTH)
    searched[~doubtful] |= _near_lit_node(nodes, centres[~doubtful])
    if searched.any():
        rows, found = unsure[searched], _crevice_light(lattice, nodes, cells[searched], vertices.voxel)
        light[rows] = np.where(doubtful[searched] & (found > 0), light[rows], found)
    return light


def _crevice_light(lattice: NodeLattice, nodes: Nodes, cells: np.ndarray, voxel: float) -> np.ndarray:
    reach = min(MAX_SEARCH_STEPS, math.floor((SEARCH - 0.5) * lattice.spacing / voxel))
    low, high = cells.min(axis=0) - reach, cells.max(axis=0) + reach + 2
    patch = Patch(
        lattice.field, np.arange(low[0], high[0]) * voxel, np.arange(low[1], high[1]) * voxel, voxel / 16
    )
    top = max(high[2], math.ceil(patch.extent[1] / voxel) + 1)
    samples = patch.sample(np.arange(low[2], top) * voxel)
    return _search_voxels(nodes, samples, tuple(low.tolist()), voxel, cells - low, reach)


@inline
def _node_light(nodes: Nodes, steps: int) -> Real:
    return f32(max(nodes.max_steps - i64(steps), 0)) / f32(nodes.max_steps)


@inline
def _probe(nodes: Nodes, vertices: Vertices, i: int, axis: int) -> tuple[int, Real]:
    """A cell of the node box and a fraction."""
    position = (vertices.corner[axis] + np.float64(vertices.positions[i, axis])) * (
        vertices.voxel / nodes.spacing
    )
    position += PROBE * vertices.normals[i, axis]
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


@helper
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
def _light_at_node(nodes: Nodes, x: float, y: float, z: float) -> Real:
    """The light of the air node whose clear ball holds the point, if there is one."""
    x, y, z = x / nodes.spacing, y / nodes.spacing, z / nodes.spacing
    i, j, k = np.floor(x + 0.5), np.floor(y + 0.5), np.floor(z + 0.5)
    steps = nodes.steps[int(k) - nodes.corner[2], int(j) - nodes.corner[1], int(i) - nodes.corner[0]]
    if steps == ROCK or (x - i) ** 2 + (y - j) ** 2 + (z - k) ** 2 > 0.25:
        return ZERO
    return _node_light(nodes, steps)


@helper
def _highest_rock(samples: np.ndarray) -> np.ndarray:
    highest = np.full(samples[0].size, -1, np.int32)
    for z in range(len(samples)):
        layer = samples[z].reshape(-1)
        for i in range(len(layer)):
            highest[i] = np.int32(z) if layer[i] > ZERO else highest[i]
    return highest


@kernel
def _search_voxels(
    nodes: Nodes,
    samples: np.ndarray,
    corner: tuple[int, int, int],
    voxel: float,
    cells: np.ndarray,
    reach: int,
) -> np.ndarray:
    """Breadth-first through air samples from each cell's corners, as the mesh connects them."""
    _, rows, columns = samples.shape
    flat, highest, layer = samples.reshape(-1), _highest_rock(samples), rows * columns
    seen_by, queue = np.full(samples.size, -1, np.int32), np.empty((2 * reach + 2) ** 3, np.int64)
    light = np.zeros(len(cells), f32)
    for i in range(len(cells)):
        head = tail = 0
        for c in range(8):
            at = (
                (cells[i, 2] + (c >> 2)) * layer
                + (cells[i, 1] + (c >> 1 & 1)) * columns
                + cells[i, 0]
                + (c & 1)
            )
            if flat[at] <= ZERO:
                seen_by[at], queue[tail] = i, at
                tail += 1
        for step in range(reach + 1):
            best, end = ZERO, tail
            for at in queue[head:end]:
                x, y, z = at % columns, at // columns % rows, at // layer
                if z > highest[at % layer]:
                    best = ONE
                    break
                point = (corner[0] + x) * voxel, (corner[1] + y) * voxel, (corner[2] + z) * voxel
                best = max(best, _light_at_node(nodes, *point))
                for near in (at - 1, at + 1, at - columns, at + columns, at - layer, at + layer):
                    if step < reach and flat[near] <= ZERO and seen_by[near] != i:
                        seen_by[near], queue[tail] = i, near
                        tail += 1
            if best > 0:
                light[i] = best * f32(1 - (step / (reach + 1)) ** 2)
                break
            head = end
    return light
