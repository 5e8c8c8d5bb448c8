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
from ....basics.scalars import f32, i64, smoothstep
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
JITTER = 0.3  # nodes
OUTLETS_WITHIN = 0.66  # nodes from a larger stream. That leaves no gap for another to slip across it.
# The nodes that must drain through a reach, at each level. On the coarser ones, more would leave stretches
# between the streams that are wider than a margin.
LEAST_STREAMS, MORE_IN_HARD_ROCK = (3, 4, 4), (4, 0, 0)
GRADIENT = 1.45  # of the steepest land, where nothing else drains through it
STEEPEST_STREAM = 0.55  # in that land
CALM_FLOORS = 1.15  # A stream is calm within so many half widths of a larger valley's floor.
FAN_HEIGHT = 0.3  # over a stream's mouth, in the steepest land
FANS_FROM = 0.4  # the half width of the floor that a stream must come onto
# No stream may lie over a larger valley's sides. These are their slope, foot and reach.
SIDE_SLOPE, SIDE_FOOT, SIDE_REACH = 0.8, 0.7, 2.6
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
def _side_height(reach: Any, steepness: float, distance: float, along: float) -> float:
    """Return how high the side of a reach's valley is at a distance from it, or `_FAR` past its reach."""
    top, bottom = reach.upper, reach.lower
    aside = max(distance - 0.9 * (floor_half_width(reach.area) + max(top.lake, bottom.lake)), 0.0)
    rise = np.sqrt(aside * aside + SIDE_FOOT**2) - SIDE_FOOT + 0.025 * distance
    return top.z + along * (bottom.z - top.z) + SIDE_SLOPE * steepness * rise if aside < SIDE_REACH else _FAR


@helper
def _meet_larger_streams(window: Window, reaches: np.ndarray, nodes: _Nodes) -> None:
    """Make outlets of the nodes that lie close to some reaches, and give the others near them a ceiling."""
    nearest, distances = np.full(len(nodes.z), -1, np.int32), np.full(len(nodes.z), _FAR)
    for index, reach in enumerate(reaches):
        top, bottom = reach.upper, reach.lower
        floor = floor_half_width(reach.area) + max(top.lake, bottom.lake)
        covered = OUTLETS_WITHIN * window.spacing + 0.6 * floor
        radius = (max(floor + SIDE_REACH, covered) + length_of(reach) / 2) / window.spacing
        x = (top.x + bottom.x) / 2 / window.spacing - window.first_x
        y = (top.y + bottom.y) / 2 / window.spacing - window.first_y
        for j in range(max(i64(y - radius), 0), min(i64(y + radius) + 1, SIDE)):
            for node in range(j * SIDE + max(i64(x - radius), 0), j * SIDE + min(i64(x + radius) + 1, SIDE)):
                distance, along = nearest_on_reach(reach, nodes.x[node], nodes.y[node])
                side = _side_height(reach, nodes.steepness[node], distance, along)
                nodes.ceiling[node] = min(nodes.ceiling[node], side)
                if distance < min(covered, distances[node]):
                    nearest[node], distances[node] = index, distance
    for node in range(len(nearest)):
        if nearest[node] >= 0 and nodes.receiver[node] >= 0:
            _make_outlet(nodes, node, reaches[nearest[node]])


@inline
def _make_outlet(nodes: _Nodes, node: int, reach: Any) -> None:
    """Move a node onto one end of a larger stream's reach."""
    _, along = nearest_on_reach(reach, nodes.x[node], nodes.y[node])
    end = reach.upper if along < 0.4 else reach.lower  # streams join a river heading downstream
    nodes.x[node], nodes.y[node], nodes.z[node] = end.x, end.y, end.z
    nodes.receiver[node] = node
    nodes.floor[node] = floor_half_width(reach.area) + end.lake
    nodes.pooled[node] = 1.2 * end.lake


@inline
def _neighbour(node: int, way: int) -> Any:
    return np.uint32(node + _NEIGHBOURS[way])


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
                over = nodes.z[_neighbour(node, way)] + (cost if is_straight else 1.4 * cost)
                nodes.z[node] = min(nodes.z[node], over)


@helper
def _preferences(nodes: _Nodes, free: np.ndarray) -> np.ndarray:
    """Return what each free node multiplies its fall to each neighbour by. Chance hides the grid."""
    out = np.empty((len(free), 8), f32)
    for row, node in enumerate(free):
        bits = lattice_hash(nodes.name[node], 0, 0, 0)
        for way in range(8):
            chance = 0.4 + 0.04 * ((bits >> 4 * way) & 15)
            out[row, way] = chance / _distance(nodes, node, _neighbour(node, way))
    return out


@helper
def _outlets_beside(nodes: _Nodes, free: np.ndarray) -> np.ndarray:
    """Return the nearest outlet among each free node's neighbours, or -1.

    Such a node always drains there. Otherwise a stream could run beside a larger one, at another height.
    """
    outlets = np.full(len(free), -1, np.int32)
    for row, node in enumerate(free):
        least = _FAR
        for step in _NEIGHBOURS:
            other = node + step
            if nodes.receiver[other] == other and _distance(nodes, node, other) < least:
                outlets[row], least = other, _distance(nodes, node, other)
    return outlets


@helper
def _uncross(nodes: _Nodes, free: np.ndarray) -> None:
    """Where two diagonal ways cross, turn the one that leads less low aside, to the end of the other."""
    for node in free:
        below = nodes.receiver[node]
        up = SIDE if below > node else -SIDE
        sideways = below - node - up
        if abs(sideways) == 1:
            for start, end in ((node + up, node + sideways), (node + sideways, node + up)):
                if nodes.receiver[start] == end and nodes.z[end] < min(nodes.z[below], nodes.z[node]):
                    nodes.receiver[node] = end


@helper
def _route(nodes: _Nodes, free: np.ndarray, preferences: np.ndarray, outlets: np.ndarray) -> np.ndarray:
    """Choose receivers and count what drains through each node. Return the free ones, donors first."""
    for row, node in enumerate(free):
        best, best_way = -np.inf, 0
        for way in range(8):
            pull = (nodes.z[node] - nodes.z[_neighbour(node, way)]) * preferences[row, way]
            best_way = way if pull > best else best_way
            best = max(best, pull)
        nodes.receiver[node] = node + _NEIGHBOURS[best_way] if outlets[row] < 0 else outlets[row]
    _uncross(nodes, free)
    donors = np.zeros(len(nodes.z), np.int8)
    for node in free:
        donors[nodes.receiver[node]] += 1

    nodes.drained[:] = 1
    order = np.empty(len(free), np.uint32)
    done = 0
    for source in free:
        node = i64(source)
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
    return max(nodes.calm[below], CALM_FLOORS * (nodes.floor[below] - nodes.floor[node]))


@helper
def _valleys_by_drained(window: Window, most: int) -> np.ndarray:
    """Return rows of the floors' half widths and of the gradients, by the nodes that drain through."""
    table = np.empty((2, most + 1))
    for count in range(most + 1):
        area = count * window.spacing**2
        table[0, count], table[1, count] = floor_half_width(area), _gradient(area)
    return table


@helper
def _raise_land(nodes: _Nodes, order: np.ndarray, by_drained: np.ndarray, least_fall: float) -> None:
    """Set each node's height from its receiver's, going upstream. Each lies `least_fall` higher or more."""
    for node in order[::-1]:
        below: Any = np.uint32(nodes.receiver[node])
        length = _distance(nodes, node, below)
        drained = np.uint32(nodes.drained[node])
        nodes.floor[node], usual_gradient = by_drained[0, drained], by_drained[1, drained]
        calm, pooled = _calm_below(nodes, node), nodes.pooled[below]
        gradient = nodes.steepness[node] * min(nodes.hardness[node] * usual_gradient, STEEPEST_STREAM)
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
def _arrival(nodes: _Nodes, tributary: int, river: int) -> tuple[float, float]:
    """Return the heading in which a tributary meets its river. One that runs alike turns across it."""
    (x, y), (river_x, river_y) = _direction(nodes, tributary), _direction(nodes, river)
    turn = max(x * river_x + y * river_y, 0.0) * (1.2 if river_x * y > river_y * x else -1.2)
    return unit_vector(x - turn * river_y, y + turn * river_x)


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
    streams, tributaries = np.empty(len(order), np.int32), np.zeros(len(nodes.z), np.int8)
    lowest = np.arange(len(nodes.z))  # for each node, the last of its stream before the mouth
    count = 0
    for node in order[::-1]:
        below = nodes.receiver[node]
        lowest[node] = lowest[below] if _is_free(nodes, below) else node
        is_own[node] = is_own[below]
        if main_donors[below] < 0 or nodes.drained[node] > nodes.drained[main_donors[below]]:
            main_donors[below] = node
        is_hard = smoothstep(0.8, 1.3, f32(nodes.hardness[lowest[node]]))  # the same all along a stream
        least = LEAST_STREAMS[window.level] + is_hard * MORE_IN_HARD_ROCK[window.level]
        if is_own[node] and nodes.drained[node] >= least:
            streams[count] = node
            tributaries[below] += 1
            count += 1

    reaches = np.empty(count, REACH)
    for i, node in enumerate(streams[:count]):
        reach, below = reaches[i], nodes.receiver[node]
        _set_end(reach.upper, nodes, node, i64(main_donors[node]))
        _set_end(reach.lower, nodes, below, node)
        if main_donors[below] != node:
            reach.lower.heading_x, reach.lower.heading_y = _arrival(nodes, node, i64(main_donors[below]))
        reach.joins = tributaries[below] > 1
        reach.area = nodes.drained[node] * window.spacing**2
        reach.calm, reach.pooled = _calm_below(nodes, node), nodes.pooled[below]
        reach.name = nodes.name[node]
        reach.fan = _fan_apex(window, nodes, i64(lowest[node]))
    return reaches


@helper
def find_streams(window: Window, larger: np.ndarray) -> np.ndarray:
    """Return the reaches of the streams that join the `larger` ones within a window's own square."""
    nodes = _make_nodes(window)
    _meet_larger_streams(window, larger, nodes)
    free = np.empty(len(nodes.z), np.uint32)  # unsigned numbers index sooner
    count = 0
    for node in range(len(free)):
        free[count] = node
        count += _is_free(nodes, node)
    free = free[:count]
    _first_land(window, nodes, free)
    preferences, outlets = _preferences(nodes, free), _outlets_beside(nodes, free)
    order = free
    for done in range(1, ROUNDS + 1):
        order = _route(nodes, free, preferences, outlets)
        # Routing needs some fall everywhere, but in the end a lake is level.
        _raise_land(
            nodes, order, _valleys_by_drained(window, nodes.drained.max()), 1e-6 if done < ROUNDS else 0.0
        )
    return _own_streams(window, nodes, order)
