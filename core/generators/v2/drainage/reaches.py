"""Reaches: the curved stretches that streams are made of, and how each is halved into finer ones.

Lengths and heights are in cells of the finest drainage grid, and areas in square cells. Halving depends on
nothing but the reach itself, so every tile that halves it gets the same result.
"""

from typing import Any

import numpy as np

from ....basics.jit import helper, inline
from ....basics.noise import hash_component, lattice_hash

# One end of a reach: its place, the stream's direction there, and the half width of any lake.
END = np.dtype([(name, np.float64) for name in ("x", "y", "z", "heading_x", "heading_y", "lake")])
REACH = np.dtype(
    [
        ("upper", END),
        ("lower", END),
        ("area", np.float64),  # that drains through it
        ("calm", np.float64),  # the length at its lower end that crosses the floor of a larger valley
        ("pooled", np.float64),  # and that which crosses a lake
        ("fan", np.float64),  # the height at which its stream's fan begins, which may be NaN or lie elsewhere
        ("name", np.uint32),  # random bits, from which its halves draw theirs
        ("joins", np.uint32),  # 1 if it ends at a confluence with a stream of its own level, or else 0
    ]
)

LEAST_RIVER = 20.0  # the area that must drain through a reach for it to hold water
FLOOR_PER_ROOT_AREA = 0.012
WIDEST_FLOOR = 2.2  # on each side of a river
CALM_GRADIENT = 0.1  # of a stream's own, where it crosses another's floor
BOW = 0.17  # the most that a reach's middle lies to one side, as a share of its length
JOINING_BOW = 0.3  # of that, at a confluence, where two reaches could otherwise cross
UNEVENNESS = 0.55  # the most by which one half of a reach is steeper than the whole, as a share


@inline
def floor_half_width(area: float) -> float:
    """Return how far the floor of a valley reaches on each side of its river."""
    return min(FLOOR_PER_ROOT_AREA * np.sqrt(area), WIDEST_FLOOR)


@inline
def falling_length(length: float, calm: float, pooled: float) -> float:
    """Return how much of a stretch counts towards its fall, if its lower end is calm or in a lake."""
    in_lake = min(pooled, length)
    on_floor = max(min(calm, length), in_lake)
    return length - on_floor + CALM_GRADIENT * (on_floor - in_lake)


@inline
def unit_vector(x: float, y: float) -> tuple[float, float]:
    """Return a vector scaled to a length of 1. A zero vector stays zero."""
    scale = 1 / np.sqrt(x * x + y * y + 1e-30)
    return x * scale, y * scale


@inline
def length_of(reach: Any) -> float:
    """Return the straight distance between a reach's ends."""
    x, y = reach.lower.x - reach.upper.x, reach.lower.y - reach.upper.y
    return np.sqrt(x * x + y * y)


@inline
def nearest_on_reach(reach: Any, x: float, y: float) -> tuple[float, float]:
    """Return a point's distance from the line between a reach's ends, and the share of the way along it."""
    top, bottom = reach.upper, reach.lower
    run_x, run_y, x, y = bottom.x - top.x, bottom.y - top.y, x - top.x, y - top.y
    along = min(max((x * run_x + y * run_y) / (run_x * run_x + run_y * run_y + 1e-30), 0.0), 1.0)
    return np.sqrt((x - along * run_x) ** 2 + (y - along * run_y) ** 2), along


@inline
def _place_middle(reach: Any, middle: Any) -> None:
    """Set the x, y and heading of a reach's middle: on a smooth curve between its ends, bowed at random."""
    upper, lower = reach.upper, reach.lower
    length = length_of(reach)
    along_x, along_y = unit_vector(lower.x - upper.x, lower.y - upper.y)
    hashed = lattice_hash(reach.name, 0, 0, 0)
    freedom = length / (length + 3 * floor_half_width(reach.area))  # a wide valley has no tight bends
    freedom *= JOINING_BOW if reach.joins else 1.0
    bow = BOW * freedom * hash_component(hashed, 0)
    twist = 2 * BOW * freedom * hash_component(hashed, 1)
    middle.x = (upper.x + lower.x) / 2 + length * ((upper.heading_x - lower.heading_x) / 8 - bow * along_y)
    middle.y = (upper.y + lower.y) / 2 + length * ((upper.heading_y - lower.heading_y) / 8 + bow * along_x)
    middle.heading_x, middle.heading_y = unit_vector(
        1.5 * along_x - (upper.heading_x + lower.heading_x) / 4 - twist * along_y,
        1.5 * along_y - (upper.heading_y + lower.heading_y) / 4 + twist * along_x,
    )


@helper
def halved(reaches: np.ndarray) -> np.ndarray:
    """Return the halves of some reaches, each upper one before its lower one."""
    halves = np.empty(2 * len(reaches), REACH)
    for i in range(len(reaches)):
        reach = halves[2 * i] = halves[2 * i + 1] = reaches[i]
        first, second = halves[2 * i], halves[2 * i + 1]
        middle = first.lower
        _place_middle(reach, middle)
        half = length_of(reach) / 2
        first.calm, first.pooled = max(reach.calm - half, 0.0), max(reach.pooled - half, 0.0)
        first.name, second.name = lattice_hash(reach.name, 1, 0, 0), lattice_hash(reach.name, 2, 0, 0)
        first.joins = 0

        hashed = lattice_hash(reach.name, 3, 0, 0)
        uneven = UNEVENNESS * hash_component(hashed, 0)
        upper_fall = falling_length(half, first.calm, first.pooled) * (1 + uneven) + 1e-9
        lower_fall = falling_length(half, second.calm, second.pooled) * (1 - uneven)
        fall = reach.upper.z - reach.lower.z
        middle.z = min(reach.lower.z + fall * lower_fall / (upper_fall + lower_fall), reach.upper.z)
        if fall == 0:  # a lake is level
            widths = reach.upper.lake**2 + reach.lower.lake**2
            middle.lake = np.sqrt(widths / 2) * (1 + 0.25 * hash_component(hashed, 1))
        else:
            middle.lake = 0.0
        second.upper = middle
    return halves
