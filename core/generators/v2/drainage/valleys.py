"""The valleys of a network of streams, as heights on a grid. Units are those of `reaches`.

Method: the ground rises on both sides of each reach, and the lowest of all those walls is the land. So
crests are sharp, and there is a way down to a stream from everywhere. The grid is quartered again and again,
and each quarter keeps only the pieces of valley that can matter in it.
"""

from typing import NamedTuple

import numpy as np

from ....basics.jit import helper, inline
from ....basics.scalars import ONE, ZERO, Real, clamp, f32, higher, lower, smoothstep
from ...noises import noise_seed, octave_at, octave_rotation
from .reaches import LEAST_RIVER, floor_half_width, halved, length_of
from .uplift import steepness_at

WIDTH_NOISE = 225

BASIN_SIZE = 11.0  # of the noise that widens and narrows the floors
CIRQUES_UP_TO = 24.0  # the area that drains through one
WIDEST = 7.0  # no wall reaches further from its floor
STEEPENS_FROM = 4.0  # from there on it curves up, so that it has ended before that
HIGHEST = 24.0  # which the land would reach where no wall does
FLOOR_SLOPE = 0.02  # of the wall's
STEP_SLOPE = 0.2  # of the wall's, at which a piece's floor rises upstream
OPEN = 1.5  # from all floors: any more counts as this
LAKE_FLOOR = 0.6  # of a lake's width. The rest cuts into the valley's sides.
# Where a deeper valley cuts under a river, a bank carries it: a fan, where it comes onto a wide floor.
BANK_SLOPE, BANK_CURVE = 0.02, 0.4
BANK_WIDTH = 1.3  # within which that bank has dropped out of sight
LARGEST_SQUARE = 32  # cells
FEW_PIECES = 12  # with which a square of eight cells is not quartered
_DEPTHS = 5  # of squares: the whole grid, and then from `LARGEST_SQUARE` down to 4 cells


class Section(NamedTuple):
    """The shape of the valleys, across their streams."""

    wall: float  # the slope of their sides, in the steepest land
    trough: float  # from 0 for a V to about 1 for a glacier's U
    floor: float  # a factor on the width of their floors


class _Piece(NamedTuple):
    """A straight piece of a valley. A table of them has a row for each field, and a column for each."""

    x: Real  # of its upper end, from the grid's corner
    y: Real
    z: Real
    heading_x: Real
    heading_y: Real
    length: Real
    gradient: Real
    floor: Real  # its half width at the upper end
    widening: Real  # of that, in each unit of length
    foot: Real  # the width of the curve in which the wall leaves the floor
    wall: Real  # its slope
    bank: Real  # 0 for a river, and far below that for a dry stream, which needs none


_FIELDS = len(_Piece._fields)


@inline
def _piece_at(table: np.ndarray, i: int) -> _Piece:
    return _Piece(
        table[0, i], table[1, i], table[2, i], table[3, i], table[4, i], table[5, i],
        table[6, i], table[7, i], table[8, i], table[9, i], table[10, i], table[11, i],
    )  # fmt: skip


@helper
def make_pieces(seed: int, section: Section, reaches: np.ndarray, corner: tuple[float, float]) -> np.ndarray:
    """Return the table of the pieces of some reaches' valleys, for a grid with this corner."""
    halves = halved(reaches)
    x, y = np.empty(len(halves)), np.empty(len(halves))
    for i, half in enumerate(halves):
        x[i], y[i] = half.upper.x, half.upper.y
    steepness = steepness_at(seed, x, y)
    widths = octave_at(noise_seed(seed, WIDTH_NOISE), octave_rotation(1, BASIN_SIZE), x, y)[0]
    table = np.empty((_FIELDS, len(halves)), f32)
    for i, half in enumerate(halves):
        top, bottom, length = half.upper, half.lower, length_of(half) + 1e-9
        floor = floor_half_width(half.area) * (0.8 + 0.55 * widths[i])  # basins and narrows take turns
        # High up, ice has scooped the heads of some streams into cirques.
        is_head = smoothstep(CIRQUES_UP_TO, CIRQUES_UP_TO / 2, f32(half.area))
        cirque = (
            min(section.trough, 1.0) ** 2
            * is_head
            * smoothstep(0.6, 0.9, steepness[i] + f32(0.5) * widths[i])
        )
        piece = _Piece(
            x=top.x - corner[0],
            y=top.y - corner[1],
            z=top.z,
            heading_x=(bottom.x - top.x) / length,
            heading_y=(bottom.y - top.y) / length,
            length=length,
            gradient=(top.z - bottom.z) / length,
            floor=section.floor * floor + 0.3 * cirque + LAKE_FLOOR * top.lake,
            widening=LAKE_FLOOR * (bottom.lake - top.lake) / length,
            foot=0.03 + section.trough * (0.2 + 0.9 * np.sqrt(floor)) + 0.45 * cirque,
            wall=section.wall * steepness[i] * (1 + 0.4 * cirque),
            bank=0.0 if half.area >= LEAST_RIVER else -1e4,
        )
        for field, value in enumerate(piece):
            table[field, i] = value
    return table


@inline
def _measure(piece: _Piece, x: Real, y: Real) -> tuple[Real, Real, Real, Real]:
    """Return a piece's level, its wall's rise, its bank's height and its floor's distance, at a point."""
    x, y = x - piece.x, y - piece.y
    ahead = x * piece.heading_x + y * piece.heading_y
    along = clamp(ahead, ZERO, piece.length)
    across, overshoot = x * piece.heading_y - y * piece.heading_x, ahead - along
    distance = np.sqrt(across * across + overshoot * overshoot)
    aside = higher(distance - (piece.floor + along * piece.widening), ZERO)

    rise = np.sqrt(aside * aside + piece.foot * piece.foot) - piece.foot + f32(FLOOR_SLOPE) * distance
    rise += f32(STEP_SLOPE) * clamp(-overshoot, ZERO, piece.floor + piece.foot)  # spares the floor above it
    past = higher(aside - f32(STEEPENS_FROM), ZERO)
    level = piece.z - along * piece.gradient
    drop = distance * (f32(BANK_SLOPE) + f32(BANK_CURVE) * distance) + higher(overshoot, ZERO)
    drop = higher(drop, (distance - f32(BANK_WIDTH / 2)) * f32(8))
    return level, piece.wall * (rise + past * past), level - drop + piece.bank, aside


@helper
def _cull(
    table: np.ndarray, count: int, circle: tuple, factors: tuple, kept: np.ndarray, scratch: np.ndarray
) -> int:
    """Copy the pieces that may matter within a circle to the table `kept`, and return how many they are.

    `factors` are the least and the most factor on the walls there.
    """
    (x, y, radius), (least, most) = circle, factors
    lows, highs, asides, reaches = scratch[0], scratch[1], scratch[2], scratch[3]
    for i in range(count):
        piece = _piece_at(table, i)
        level, rise, _, aside = _measure(piece, x, y)
        spread = radius * (ONE + abs(piece.widening))
        past = higher(aside + spread - f32(STEEPENS_FROM), ZERO)
        change = piece.wall * spread * (f32(1 + FLOOR_SLOPE + STEP_SLOPE) + f32(2) * past)
        fall = piece.gradient * lower(radius, piece.length)
        own_rise = rise - piece.wall * higher(aside - f32(STEEPENS_FROM), ZERO) ** 2  # without its curving up
        lows[i] = (
            level
            - fall
            + least * higher(higher(rise - change, own_rise - f32(1.25) * piece.wall * spread), ZERO)
        )
        highs[i] = level + fall + most * (rise + change)
        asides[i] = aside - spread
        reaches[i] = aside + spread
    lowest, nearest = f32(np.inf), f32(OPEN)
    for i in range(count):
        lowest, nearest = lower(lowest, highs[i]), lower(nearest, reaches[i])
    found = 0
    for i in range(count):
        is_bank = table[_FIELDS - 1, i] == 0 and asides[i] < BANK_WIDTH
        if asides[i] <= nearest or is_bank or (lows[i] <= lowest and asides[i] < WIDEST):
            for field in range(_FIELDS):
                kept[field, found] = table[field, i]
            found += 1
    return found


@helper
def _fill_square(
    table: np.ndarray, count: int, square: tuple, cell: float, grids: tuple, scratch: np.ndarray
) -> None:
    """Write the heights and the distances from the floors in a square: its x, y and size in cells."""
    (west, south, size), (factors, heights, asides) = square, grids
    x, y, factor, lowest, nearest, banks = (
        scratch[0],
        scratch[1],
        scratch[2],
        scratch[3],
        scratch[4],
        scratch[5],
    )
    for j in range(size):
        for i in range(size):
            n = j * size + i
            x[n], y[n], factor[n] = (
                (west + i + 0.5) * cell,
                (south + j + 0.5) * cell,
                factors[south + j, west + i],
            )
            lowest[n], nearest[n], banks[n] = HIGHEST, OPEN, -np.inf
    for i in range(count):
        piece = _piece_at(table, i)
        for n in range(size * size):
            level, rise, bank, aside = _measure(piece, x[n], y[n])
            lowest[n] = lower(lowest[n], level + factor[n] * rise)
            nearest[n], banks[n] = lower(nearest[n], aside), higher(banks[n], bank)
    for j in range(size):
        for i in range(size):
            n = j * size + i
            heights[south + j, west + i], asides[south + j, west + i] = (
                higher(lowest[n], banks[n]),
                nearest[n],
            )


@helper
def valley_heights(pieces: np.ndarray, cell: float, factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the heights on a square grid, and the distances from the floors, both indexed [y, x].

    `factors` has the factor on the walls in each cell. A side must have a multiple of 8 cells.
    """
    side, total = len(factors), pieces.shape[1]
    heights, asides = np.empty((side, side), f32), np.empty((side, side), f32)
    tables, counts = np.empty((_DEPTHS, _FIELDS, total), f32), np.full(_DEPTHS, total)
    scratch = np.empty((6, max(total, 64)), f32)
    squares = [(x, y, 1) for x in range(0, side, LARGEST_SQUARE) for y in range(0, side, LARGEST_SQUARE)]
    while squares:  # depth first, so the table of a square's parent is still there
        west, south, depth = squares.pop()
        size = LARGEST_SQUARE >> (depth - 1)
        least, most = f32(np.inf), ZERO
        for j in range(south, min(south + size, side)):
            for i in range(west, min(west + size, side)):
                least, most = lower(least, factors[j, i]), higher(most, factors[j, i])
        circle = f32((west + size / 2) * cell), f32((south + size / 2) * cell), f32(0.71 * (size - 1) * cell)
        table = pieces if depth == 1 else tables[depth - 1]
        counts[depth] = _cull(table, counts[depth - 1], circle, (least, most), tables[depth], scratch)
        if size == 4 or (size == 8 and counts[depth] <= FEW_PIECES):
            _fill_square(
                tables[depth], counts[depth], (west, south, size), cell, (factors, heights, asides), scratch
            )
        else:
            for y in range(south, min(south + size, side), size // 2):
                for x in range(west, min(west + size, side), size // 2):
                    squares.append((x, y, depth + 1))
    return heights, asides
