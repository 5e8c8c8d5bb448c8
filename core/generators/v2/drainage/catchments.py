"""Finds the streams that drain a square of land into the larger ones that cross it.

Method: each node of a jittered grid drains to a lower neighbour. Going upstream, the land rises less steeply
the more area drains through it, which is the stream power law (Cordonnier and others 2016). The nodes then
choose again on that land, a few times, until the divides have settled. A node always lies over the one that
it drains to, so no hollow can form. Units are those of `reaches`.

Only +, -, *, / and square roots are used. They round alike everywhere, and one bit could reroute a river.
"""

from typing import Any, NamedTuple

import numpy as np

from ....basics.jit import helper, inline
from ....basics.noise import hash_component, lattice_hash
from ....basics.scalars import f32, i64
from ...noises import noise_seed
from .reaches import (
    LEAST_RIVER,
    REACH,
    falling_length,
    floor_half_width,
    length_of,
    nearest_on_reach,
    unit_vector,
)
from .uplift import hardness_at, steepness_at

NODE_NOISE = 210  # and one more for each level

TILE = 64  # nodes along the square that a solve is for
MARGIN = 18  # further nodes on each side, which may drain into that square
SIDE = TILE + 2 * MARGIN
ROUNDS = 4
JITTER = 0.36  # nodes
# The nodes that must drain through a reach, at each level. On the coarser ones, more would leave stretches
# between the streams that are wider than a margin.
LEAST_STREAMS = 6, 4, 4
GRADIENT = 1.45  # of the steepest land, where nothing else drains through it
STEEPEST_STREAM = 0.55  # in that land
# A stream is calm within so many half widths of a larger valley's floor. A larger stream needs more, since it
# often winds along beside the river that it joins.
CALM_FLOORS, MORE_CALM_FLOORS, MORE_CALM_FROM = 1.15, 5.0, 0.2
FAN_HEIGHT = 0.36  # over a stream's mouth, in the steepest land
FANS_FROM = 0.4  # the half width of the floor that a stream must come onto
# No stream may lie over a larger valley's sides. These are their slope, foot and reach.
SIDE_SLOPE, SIDE_FOOT, SIDE_REACH = 0.7, 1.4, 2.6
_NEIGHBOURS = np.array([-SIDE - 1, -SIDE, -SIDE + 1, -1, 1, SIDE - 1, SIDE, SIDE + 1])
_FAR = 1e9  # the height of a node that has none yet


class Window(NamedTuple):
    """The nodes of one solve."""

    seed: int
    level: int
    spacing: float
    first_x: int  # the first node, counted from the origin
    first_y: int


class _Nodes(NamedTuple):
    """One entry for each node of a window, with x fastest."""

    x: np.ndarray
    y: np.ndarray
    z: np.ndarray
    name: np.ndarray  # random bits
    steepness: np.ndarray
    hardness: np.ndarray  # a factor on its stream's gradient
    ceiling: np.ndarray  # the height of any larger valley's side there
    receiver: np.ndarray  # the node that it drains to: itself for an outlet, and -1 on the window's rim
    drained: np.ndarray  # how many nodes drain through it
    floor: np.ndarray  # the half width of its valley's floor
    calm: np.ndarray  # as in a reach, for those that end at it
    pooled: np.ndarray


@helper
def _make_nodes(window: Window) -> _Nodes:
    size = SIDE * SIDE
    x, y, names = np.empty(size), np.empty(size), np.empty(size, np.uint32)
    receivers = np.full(size, -1, np.int32)
    seed = noise_seed(window.seed, NODE_NOISE + window.level)
    for j in range(SIDE):
        for i in range(SIDE):
            node = j * SIDE + i
            names[node] = lattice_hash(seed, window.first_x + i, window.first_y + j, 0)
            x[node] = (window.first_x + i + 0.5 + JITTER * hash_component(names[node], 0)) * window.spacing
            y[node] = (window.first_y + j + 0.5 + JITTER * hash_component(names[node], 1)) * window.spacing
            if min(i, j) > 0 and max(i, j) < SIDE - 1:
                receivers[node] = 0
    steepness = steepness_at(window.seed, x, y)
    hardness = hardness_at(window.seed, x, y)
    z, ceilings, counts = np.full(size, _FAR), np.full(size, _FAR), np.empty(size, np.int32)
    floors, calm, pooled = np.zeros(size), np.zeros(size), np.zeros(size)
    return _Nodes(x, y, z, names, steepness, hardness, ceilings, receivers, counts, floors, calm, pooled)


@inline
def _make_outlet(nodes: _Nodes, node: int, end: Any, floor: float) -> None:
    """Move a node onto one end of a larger stream's reach, unless it is already on a lower one."""
    if nodes.receiver[node] >= 0 and end.z < nodes.z[node]:
        nodes.x[node], nodes.y[node], nodes.z[node] = end.x, end.y, end.z
        nodes.receiver[node] = node
        nodes.floor[node] = floor + end.lake
        nodes.pooled[node] = 1.2 * end.lake


@helper
def _mark_outlets(window: Window, reaches: np.ndarray, nodes: _Nodes) -> None:
    """Make outlets of the nodes that some reaches, their floors or their lakes cover."""
    for reach in reaches:
        floor = floor_half_width(reach.area)
        steps = i64(2.5 * length_of(reach) / window.spacing) + 1
        for step in range(steps + 1):
            share = step / steps
            end = reach.upper if share < 0.35 else reach.lower  # streams join a river heading downstream
            x = (reach.upper.x + share * (reach.lower.x - reach.upper.x)) / window.spacing - window.first_x
            y = (reach.upper.y + share * (reach.lower.y - reach.upper.y)) / window.spacing - window.first_y
            radius = 0.6 * (floor + end.lake) / window.spacing
            for j in range(max(i64(y - radius), 0), min(i64(y + radius) + 1, SIDE)):
                for i in range(max(i64(x - radius), 0), min(i64(x + radius) + 1, SIDE)):
                    _make_outlet(nodes, j * SIDE + i, end, floor)


@helper
def _set_ceilings(window: Window, reaches: np.ndarray, nodes: _Nodes) -> None:
    """Give the nodes near some reaches the heights of those reaches' valleys."""
    for reach in reaches:
        top, bottom = reach.upper, reach.lower
        floor = floor_half_width(reach.area) + max(top.lake, bottom.lake)
        radius = (floor + SIDE_REACH + length_of(reach) / 2) / window.spacing
        x = (top.x + bottom.x) / 2 / window.spacing - window.first_x
        y = (top.y + bottom.y) / 2 / window.spacing - window.first_y
        for j in range(max(i64(y - radius), 0), min(i64(y + radius) + 1, SIDE)):
            for node in range(j * SIDE + max(i64(x - radius), 0), j * SIDE + min(i64(x + radius) + 1, SIDE)):
                distance, along = nearest_on_reach(reach, nodes.x[node], nodes.y[node])
                aside = max(distance - 0.9 * floor, 0.0)
                if aside < SIDE_REACH:
                    rise = np.sqrt(aside * aside + SIDE_FOOT**2) - SIDE_FOOT + 0.025 * distance
                    height = top.z + along * (bottom.z - top.z) + SIDE_SLOPE * nodes.steepness[node] * rise
                    nodes.ceiling[node] = min(nodes.ceiling[node], height)


@inline
def _is_free(nodes: _Nodes, node: int) -> bool:
    """Return whether a node is neither an outlet nor on the rim."""
    return nodes.receiver[node] >= 0 and nodes.receiver[node] != node


@inline
def _distance(nodes: _Nodes, a: int, b: int) -> float:
    x, y = nodes.x[a] - nodes.x[b], nodes.y[a] - nodes.y[b]
    return np.sqrt(x * x + y * y) + 1e-6


@inline
def _gradient(area: float) -> float:
    """Return the gradient of a stream in the steepest land. It falls as the area to the power of 7/16."""
    root = np.sqrt(area + 1)
    return GRADIENT * np.sqrt(np.sqrt(np.sqrt(root))) / root


@helper
def _first_land(window: Window, nodes: _Nodes, free: np.ndarray) -> None:
    """Give each free node a height over one of its neighbours, by sweeping out from the outlets."""
    rise = window.spacing * _gradient(3 * window.spacing**2)
    for sweep in range(4):
        for node in free if sweep % 2 else free[::-1]:
            cost = rise * nodes.steepness[node] * (1.05 + hash_component(nodes.name[node], 2))
            for way in range(8):
                is_straight = way in (1, 3, 4, 6)
                over = nodes.z[node + _NEIGHBOURS[way]] + (cost if is_straight else 1.4 * cost)
                nodes.z[node] = min(nodes.z[node], over)


@helper
def _preferences(nodes: _Nodes, free: np.ndarray) -> np.ndarray:
    """Return what each free node multiplies its fall to each neighbour by. Chance hides the grid."""
    out = np.empty((len(free), 8), f32)
    for row, node in enumerate(free):
        bits = lattice_hash(nodes.name[node], 0, 0, 0)
        for way in range(8):
            chance = 0.4 + 0.04 * ((bits >> 4 * way) & 15)
            out[row, way] = chance / _distance(nodes, node, node + _NEIGHBOURS[way])
    return out


@helper
def _route(nodes: _Nodes, free: np.ndarray, preferences: np.ndarray) -> np.ndarray:
    """Choose receivers and count what drains through each node. Return the free ones, donors first."""
    donors = np.zeros(len(nodes.z), np.int8)
    for row, node in enumerate(free):
        best, best_way = -np.inf, 0
        for way in range(8):
            pull = (nodes.z[node] - nodes.z[node + _NEIGHBOURS[way]]) * preferences[row, way]
            best_way = way if pull > best else best_way
            best = max(best, pull)
        nodes.receiver[node] = node + _NEIGHBOURS[best_way]
        donors[nodes.receiver[node]] += 1

    nodes.drained[:] = 1
    order = np.empty(len(free), np.int32)
    done = 0
    for source in free:
        node = source
        while donors[node] == 0 and _is_free(nodes, node):
            donors[node] = -1
            order[done] = node
            done += 1
            below = nodes.receiver[node]
            nodes.drained[below] += nodes.drained[node]
            donors[below] -= 1
            node = below
    return order[:done]


@inline
def _calm_below(nodes: _Nodes, node: int) -> float:
    """Return the `calm` of the reach from a node to its receiver."""
    below = nodes.receiver[node]
    floors = CALM_FLOORS + MORE_CALM_FLOORS * min(nodes.floor[node] / MORE_CALM_FROM, 1.0) ** 2
    return max(nodes.calm[below], floors * (nodes.floor[below] - nodes.floor[node]))


@helper
def _raise_land(window: Window, nodes: _Nodes, order: np.ndarray, least_fall: float) -> None:
    """Set each node's height from its receiver's, going upstream. Each lies `least_fall` higher or more."""
    for node in order[::-1]:
        below = nodes.receiver[node]
        area = nodes.drained[node] * window.spacing**2
        length = _distance(nodes, node, below)
        nodes.floor[node] = floor_half_width(area)
        calm, pooled = _calm_below(nodes, node), nodes.pooled[below]
        gradient = nodes.steepness[node] * min(nodes.hardness[node] * _gradient(area), STEEPEST_STREAM)
        fall = falling_length(length, calm, pooled) * gradient
        fall = min(fall, max(nodes.ceiling[node] - nodes.z[below], 0.1 * fall))
        nodes.z[node] = nodes.z[below] + max(fall, least_fall)
        nodes.calm[node], nodes.pooled[node] = max(calm - length, 0.0), max(pooled - length, 0.0)


@inline
def _direction(nodes: _Nodes, node: int) -> tuple[float, float]:
    below = nodes.receiver[node]
    return unit_vector(nodes.x[below] - nodes.x[node], nodes.y[below] - nodes.y[node])


@inline
def _set_end(end: Any, nodes: _Nodes, node: int, donor: int) -> None:
    """Put the end of a reach on a node. The stream there arrives from `donor`, or begins if that is -1."""
    x, y = _direction(nodes, node)
    if donor >= 0:
        from_x, from_y = _direction(nodes, donor)
        x, y = unit_vector(x + from_x, y + from_y)
    end.x, end.y, end.z = nodes.x[node], nodes.y[node], nodes.z[node]
    end.heading_x, end.heading_y = x, y
    end.lake = 0.0


@inline
def _fan_apex(window: Window, nodes: _Nodes, last: int) -> float:
    """Return the height at which the fan of the stream with this last node begins, or NaN if it has none."""
    mouth = nodes.receiver[last]
    is_dry = nodes.drained[last] * window.spacing**2 < LEAST_RIVER  # water would have to cut through it
    has_room = nodes.floor[mouth] > FANS_FROM and not nodes.pooled[mouth]
    return nodes.z[mouth] + FAN_HEIGHT * nodes.steepness[last] if is_dry and has_room else np.nan


@helper
def _own_streams(window: Window, nodes: _Nodes, order: np.ndarray) -> np.ndarray:
    """Return the reaches of the streams whose outlets lie in the window's own square.

    A stream belongs to one tile from its source to its mouth, so it is whole even if tiles disagree.
    """
    is_own = np.zeros(len(nodes.z), np.bool_)
    for j in range(MARGIN, MARGIN + TILE):
        is_own[j * SIDE + MARGIN : j * SIDE + MARGIN + TILE] = True
    main_donors = np.full(len(nodes.z), -1, np.int32)
    streams = np.empty(len(order), np.int32)
    lowest = np.arange(len(nodes.z))  # for each node, the last of its stream before the mouth
    count = 0
    for node in order[::-1]:
        below = nodes.receiver[node]
        lowest[node] = lowest[below] if _is_free(nodes, below) else node
        is_own[node] = is_own[below]
        if main_donors[below] < 0 or nodes.drained[node] > nodes.drained[main_donors[below]]:
            main_donors[below] = node
        if is_own[node] and nodes.drained[node] >= LEAST_STREAMS[window.level]:
            streams[count] = node
            count += 1

    reaches = np.empty(count, REACH)
    for i, node in enumerate(streams[:count]):
        reach, below = reaches[i], nodes.receiver[node]
        _set_end(reach.upper, nodes, node, i64(main_donors[node]))
        _set_end(reach.lower, nodes, below, node)
        if main_donors[below] != node:  # a tributary does not bend to follow its river
            reach.lower.heading_x, reach.lower.heading_y = _direction(nodes, node)
        reach.area = nodes.drained[node] * window.spacing**2
        reach.calm, reach.pooled = _calm_below(nodes, node), nodes.pooled[below]
        reach.name = nodes.name[node]
        reach.fan = _fan_apex(window, nodes, i64(lowest[node]))
    return reaches


@helper
def find_streams(window: Window, larger: np.ndarray) -> np.ndarray:
    """Return the reaches of the streams that join the `larger` ones within a window's own square."""
    nodes = _make_nodes(window)
    _set_ceilings(window, larger, nodes)
    _mark_outlets(window, larger, nodes)
    free = np.empty(len(nodes.z), np.int32)
    count = 0
    for node in range(len(free)):
        free[count] = node
        count += _is_free(nodes, node)
    free = free[:count]
    _first_land(window, nodes, free)
    preferences = _preferences(nodes, free)
    order = free
    for done in range(1, ROUNDS + 1):
        order = _route(nodes, free, preferences)
        # Routing needs some fall everywhere, but in the end a lake is level.
        _raise_land(window, nodes, order, 1e-6 if done < ROUNDS else 0.0)
    return _own_streams(window, nodes, order)
