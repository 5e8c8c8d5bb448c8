"""The largest rivers, which run from the ranges to lakes in the plains. Units are those of `reaches`.

Their heights are a smooth noise, so nothing about them depends on ground that is far away.
"""

from typing import Any

import numpy as np

from ....basics.jit import helper, inline, kernel
from ....basics.noise import hash_component, lattice_hash
from ...noises import noise_seed, octave_rotation, octave_values
from .reaches import REACH, unit_vector
from .uplift import steepness_at

TRUNK_NOISE = 220
BASIN_NOISE = 223

SPACING = 64.0  # between the nodes
TILE = 16  # nodes along a tile
UPSTREAM = 8  # nodes: the area that drains from further up is not counted
_MARGIN = UPSTREAM + 4
_SIDE = TILE + 2 * _MARGIN
RANGE_RISE = 0.8  # of the rivers in the highest ranges, over those in the plains
BASIN_SIZE, BASIN_DEPTH = 1400.0, 3.0
LEAST_TRUNK = 2  # nodes that must drain through one
LAKE_HALF_WIDTH = 11.0  # where rivers end


@helper
def _make_nodes(seed: int, first_x: int, first_y: int) -> tuple:
    """Return the x, y, z and random bits of a tile's nodes and its margin's, and their steepness."""
    x, y, names = np.empty(_SIDE**2), np.empty(_SIDE**2), np.empty(_SIDE**2, np.uint32)
    for node in range(_SIDE**2):
        i, j = first_x + node % _SIDE, first_y + node // _SIDE
        names[node] = lattice_hash(noise_seed(seed, TRUNK_NOISE), i, j, 0)
        x[node] = (i + 0.5 + 0.36 * hash_component(names[node], 0)) * SPACING
        y[node] = (j + 0.5 + 0.36 * hash_component(names[node], 1)) * SPACING
    basins = octave_values(noise_seed(seed, BASIN_NOISE), octave_rotation(3, BASIN_SIZE), x, y)
    steepness = steepness_at(seed, x, y)
    z = np.empty(len(x))
    for node in range(len(z)):
        z[node] = RANGE_RISE * steepness[node] + BASIN_DEPTH * basins[node]
    return (x, y, z, names), steepness


@helper
def _find_receivers(nodes: tuple) -> np.ndarray:
    """Return the neighbour that each node drains to, or the node itself if none is lower."""
    x, y, z, names = nodes
    receivers = np.arange(len(z))
    for j in range(1, _SIDE - 1):
        for i in range(1, _SIDE - 1):
            node, best = j * _SIDE + i, 0.0
            for way in range(9):
                other = node + (way // 3 - 1) * _SIDE + way % 3 - 1
                run = np.sqrt((x[node] - x[other]) ** 2 + (y[node] - y[other]) ** 2) + 1e-6
                chance = 1.4 + 0.6 * hash_component(lattice_hash(names[node], way, 0, 0), 0)
                pull = chance * (z[node] - z[other]) / run
                # A diagonal must lead lower than the two nodes that it passes between, or rivers could cross.
                is_clear = z[other] <= min(z[node + way % 3 - 1], z[node + (way // 3 - 1) * _SIDE])
                if pull > best and is_clear:
                    receivers[node], best = other, pull
    return receivers


@inline
def _set_end(end: Any, nodes: tuple, node: int, receiver: int) -> None:
    """Put the end of a reach on a node, heading for its receiver."""
    x, y, z, _ = nodes
    end.x, end.y, end.z = x[node], y[node], z[node]
    end.heading_x, end.heading_y = unit_vector(x[receiver] - x[node], y[receiver] - y[node])


@kernel
def find_trunks(seed: int, tile_x: int, tile_y: int) -> np.ndarray:
    """Return the reaches that begin in one tile."""
    nodes, steepness = _make_nodes(seed, tile_x * TILE - _MARGIN, tile_y * TILE - _MARGIN)
    names = nodes[3]
    receivers = _find_receivers(nodes)
    counts = np.ones(len(receivers), np.int64)
    for source in range(len(receivers)):
        node = source
        for _ in range(UPSTREAM):
            if receivers[node] != node:
                node = receivers[node]
                counts[node] += 1

    reaches = np.zeros(TILE**2, REACH)
    found = 0
    for own in range(TILE**2):
        node = (own // TILE + _MARGIN) * _SIDE + own % TILE + _MARGIN
        below, reach = receivers[node], reaches[found]
        if counts[node] < LEAST_TRUNK and below != node:
            continue
        found += 1
        _set_end(reach.upper, nodes, node, below)
        _set_end(reach.lower, nodes, below, receivers[below])
        if 2 * counts[node] < counts[below]:  # a tributary does not bend to follow its river
            reach.lower.heading_x, reach.lower.heading_y = reach.upper.heading_x, reach.upper.heading_y
        reach.area = counts[node] * SPACING**2
        reach.name, reach.fan = names[node], np.nan
        if below == node:  # the river ends in a lake
            hashed = lattice_hash(names[node], 9, 0, 0)
            x, y = unit_vector(hash_component(hashed, 0), hash_component(hashed, 1))
            reach.lower.x += 0.45 * SPACING * x
            reach.lower.y += 0.45 * SPACING * y
            reach.lower.lake = LAKE_HALF_WIDTH * max(1 - steepness[node], 0.2)  # narrow among mountains
    return reaches[:found]
