"""The channels of rivers and lakes: their winding courses, and the water that is nearest to a point.

Units are those of `reaches`.
"""

from typing import Any, NamedTuple

import numpy as np

from ....basics.jit import helper, inline, kernel
from ....basics.noise import hash_component, lattice_hash
from ....basics.scalars import i64, lerp
from .reaches import LEAST_RIVER, floor_half_width, halved, length_of

FULL_AREA = 4000.0  # that drains through a river of the full width
DRY_SHARE = 0.4  # of the full width, up to which channels are dry in a desert
FULL_LAKES_FROM = 0.008  # the half width of a river. The lakes of narrower ones have shrunk.
BANK = 0.05  # how far the bank of the smallest stream reaches from the water
SHORE = 0.13  # and that of a lake, as a share of its half width
FALLS_FROM = 0.07  # the least gradient of a stream with waterfalls
FALL_CHANCE = 0.36  # for each reach that is so steep
FALL_LENGTH, FALL_RUN = 0.025, 0.42  # at least: as a share of that half, and of the river's half width
RAPIDS_SLOPE = 0.35  # at its foot
HIGHEST_FALL = 0.14
FINEST_CHANNEL = 0.12  # cells of a coarse grid on each side of its middle: a narrower one is not carved there
SKEWED_REACH = 1.3  # the most times as far as usual that a bank reaches, with the skew of `nearest_on`
BLOCKS = 16  # along a tile. Each has a list of the pieces that come near it.
PIECES_PER_BEND = 4
BENDS = 3  # of a small stream, in each half of a reach
SMALL_STREAM = 500.0  # the area from which the bends are as long as the reaches, and so are part of them

# A straight piece of a channel, from its upper end. Its half widths are at that end.
PIECE = np.dtype(
    [
        (name, np.float64)
        for name in (
            "x",
            "y",
            "z",
            "run_x",
            "run_y",
            "per_run",
            "fall",
            "gradient",
            "half_width",
            "lake",
            "widening",
            "radius",  # from its middle, to the ends of its banks
        )
    ]
)


class Rivers(NamedTuple):
    """The settings of the channels."""

    half_width: float  # of the largest
    drought: float  # from 0, to 1 where only the large ones hold water
    floor: float  # the factor on the width of the valleys' floors, in which they wind


class Channels(NamedTuple):
    """The channels that come near one tile."""

    pieces: np.ndarray
    starts: np.ndarray  # for each block, with x fastest: where its list begins in `lists`
    lists: np.ndarray
    widest: np.ndarray  # [y, x] by block: the largest half width in its list


@inline
def _bend_offset(half: Any, is_upper: bool, share: float, floor: float) -> float:
    """Return how far a stream lies to the left of its course, a share of the way along a half reach."""
    bend = min(i64(share * BENDS), BENDS - 1)
    way = share * BENDS - bend
    hashed = lattice_hash(half.name, 5, bend, 0)
    way += 0.3 * hash_component(hashed, 1) * way * (1 - way)  # bends lean
    length = length_of(half)
    gradient = (half.upper.z - half.lower.z) / length
    most = min(0.6 * floor * floor_half_width(half.area), 0.3 * length / BENDS) / (1 + 6 * gradient)
    most *= max(1 - half.area / SMALL_STREAM, 0.0)
    side = 1 if (bend % 2 == 0) == is_upper else -1
    return side * most * (0.55 + 0.45 * hash_component(hashed, 0)) * 4 * way * (1 - way)


@inline
def _point_on(half: Any, share: float, offset: float) -> tuple[float, float]:
    """Return the point that lies a share of the way along a half reach's curve, and `offset` to its left."""
    upper, lower, length = half.upper, half.lower, length_of(half)
    # This is a cubic Hermite curve, written as its difference from the straight line.
    x, y = lower.x - upper.x, lower.y - upper.y
    leaving, arriving = share * (1 - share) ** 2, share * share * (1 - share)
    off_x = leaving * (length * upper.heading_x - x) - arriving * (length * lower.heading_x - x)
    off_y = leaving * (length * upper.heading_y - y) - arriving * (length * lower.heading_y - y)
    aside = offset / length
    return upper.x + share * x + off_x - aside * y, upper.y + share * y + off_y + aside * x


@inline
def waterfall(half: Any, is_upper: bool) -> float:
    """Return how far a half reach's stream drops at its very start. It then runs on through a gorge."""
    fall = half.upper.z - half.lower.z
    chance = hash_component(lattice_hash(half.name, 7, 0, 0), 0) / 2 + 0.5
    # Other streams join at the ends of a reach, and would hang over the gorge.
    has_room = not (is_upper or half.joins or half.calm) and half.area >= LEAST_RIVER
    has_one = has_room and chance < FALL_CHANCE and fall > FALLS_FROM * length_of(half)
    return min(0.8 * fall, HIGHEST_FALL) if has_one else 0.0


@kernel
def winding_pieces(reaches: np.ndarray, rivers: Rivers) -> np.ndarray:
    """Return the pieces of some reaches' channels, each reach's in order downstream."""
    halves = halved(reaches)
    pieces = np.empty(BENDS * PIECES_PER_BEND * len(halves), PIECE)
    count = 0
    for i, half in enumerate(halves):
        upper, lower = half.upper, half.lower
        steps = PIECES_PER_BEND * (BENDS if half.area < SMALL_STREAM else 1)
        if min(upper.lake, lower.lake) > 0.3:
            steps = 1
        dry = DRY_SHARE * rivers.drought
        width_share = max((np.sqrt(min(half.area / FULL_AREA, 1.0)) - dry) / (1 - dry), 0.0)
        lake_share = min(rivers.half_width * width_share / FULL_LAKES_FROM, 1.0) * (1 - rivers.drought)
        x, y, z = upper.x, upper.y, upper.z
        fall = waterfall(half, i % 2 == 0)
        fall_run = FALL_RUN * rivers.half_width * width_share / length_of(half)
        fall_share = min(max(fall_run, FALL_LENGTH), 0.7 / steps)
        rapids_share = min(2 * fall_share, 1 / steps)
        for step in range(steps):
            share, over_gorge = (step + 1) / steps, 0.0
            if fall and step < 2:  # the fall, and then the rapids in which its foam runs out
                share = fall_share + step * rapids_share
                over_gorge = (1 - step) * min(RAPIDS_SLOPE * rapids_share * length_of(half), 0.25 * fall)
            next_x, next_y = _point_on(half, share, _bend_offset(half, i % 2 == 0, share, rivers.floor))
            next_z = max(lerp(upper.z - fall, lower.z, share), lower.z) + over_gorge
            piece = pieces[count]
            piece.x, piece.y, piece.z = x, y, z
            piece.run_x, piece.run_y, piece.fall = next_x - x, next_y - y, z - next_z
            piece.per_run = 1 / (piece.run_x**2 + piece.run_y**2 + 1e-30)
            piece.gradient = piece.fall * np.sqrt(piece.per_run)
            piece.half_width = rivers.half_width * width_share
            piece.lake = lake_share * lerp(upper.lake, lower.lake, step / steps)
            piece.widening = lake_share * (lower.lake - upper.lake) / steps
            widest = piece.half_width + piece.lake + max(piece.widening, 0.0)
            piece.radius = SKEWED_REACH * (bank_width(piece) + widest) + 0.5 / np.sqrt(piece.per_run)
            x, y, z = next_x, next_y, next_z
            count += 1
    return pieces[:count]


@inline
def bank_width(piece: Any) -> float:
    """Return how far a piece's bank reaches from its water."""
    return BANK + piece.half_width + SHORE * piece.lake


@inline
def may_reach(piece: Any, x: float, y: float) -> bool:
    """Return whether a piece's banks may reach a point. This costs far less than `nearest_on`."""
    x, y = x - piece.x - piece.run_x / 2, y - piece.y - piece.run_y / 2
    return x * x + y * y < piece.radius * piece.radius


@inline
def nearest_on(piece: Any, x: float, y: float, skew: float) -> tuple[float, float]:
    """Return the distance from a point to a piece's middle line, and the share of the way along it there.

    The point counts as further downstream by `skew` times its distance from that line.
    """
    x, y = x - piece.x, y - piece.y
    across = abs(x * piece.run_y - y * piece.run_x) * piece.per_run  # like `ahead`, in lengths of the piece
    ahead = (x * piece.run_x + y * piece.run_y) * piece.per_run + skew * across
    along = min(max(ahead, 0.0), 1.0)
    return np.sqrt((across * across + (ahead - along) ** 2) * (piece.run_x**2 + piece.run_y**2)), along


@helper
def _wet_reaches(reaches: np.ndarray, corner: tuple[float, float], width: float) -> np.ndarray:
    """Return those reaches that hold water and may come near a tile."""
    kept = np.empty_like(reaches)
    count = 0
    for reach in reaches:
        kept[count] = reach
        gap = max(abs(reach.upper.x - corner[0] - width / 2), abs(reach.upper.y - corner[1] - width / 2))
        spread = 1.2 * length_of(reach) + 1.4 * max(reach.upper.lake, reach.lower.lake) + 0.8
        count += reach.area >= LEAST_RIVER and gap < width / 2 + spread
    return kept[:count]


@kernel
def find_channels(
    reaches: np.ndarray, corner: tuple[float, float], width: float, rivers: Rivers, least: float
) -> Channels:
    """Return the channels near a tile that has this lowest corner and width.

    Its lists have only those with a half width of at least `least`.
    """
    pieces = winding_pieces(_wet_reaches(reaches, corner, width), rivers)
    block = width / BLOCKS
    ends = np.zeros(BLOCKS * BLOCKS + 1, np.int32)
    lists = np.empty(0, np.int32)
    widest = np.zeros((BLOCKS, BLOCKS))
    for is_counted in (False, True):  # first count each list's entries, and then write them
        for index, piece in enumerate(pieces):
            lake = piece.lake + max(piece.widening, 0.0)
            if piece.half_width + lake < least:
                continue
            spread = bank_width(piece) + piece.half_width + lake + (abs(piece.run_x) + abs(piece.run_y)) / 2
            x = (piece.x + piece.run_x / 2 - corner[0]) / block
            y = (piece.y + piece.run_y / 2 - corner[1]) / block
            spread /= block
            for j in range(i64(max(y - spread, 0)), min(i64(y + spread + 1), BLOCKS)):
                for i in range(i64(max(x - spread, 0)), min(i64(x + spread + 1), BLOCKS)):
                    if is_counted:
                        lists[ends[j * BLOCKS + i + 1]] = index
                        widest[j, i] = max(widest[j, i], piece.half_width + lake)
                    ends[j * BLOCKS + i + 1] += 1
        if not is_counted:
            total = 0
            for i in range(1, len(ends)):
                ends[i], total = total, total + ends[i]
            lists = np.empty(total, np.int32)
    return Channels(pieces.copy(), ends, lists, widest)
