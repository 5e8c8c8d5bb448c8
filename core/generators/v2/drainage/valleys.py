"""The valleys of a network of streams, as heights on a grid. Units are those of `reaches`.

Method: the ground rises on both sides of each piece of valley, and the lowest of all those walls is the land.
So crests are sharp, and there is a way down to a stream from everywhere. The grid is quartered again and
again, and each quarter keeps only the pieces that can matter in it.
"""

import numpy as np

from ....basics.jit import helper, inline
from ....basics.scalars import ONE, ZERO, Real, clamp, f32, higher, lower
from .pieces import BANK_EDGE_FIELD, FIELDS, Piece, piece_at

WIDEST = 7.0  # no wall reaches further from its floor
STEEPENS_FROM = 4.0  # from there on it curves up, so that it has ended before that
HIGHEST = 32.0  # which the land would reach where no wall does
FLOOR_SLOPE = 0.02  # of the wall's
STEP_SLOPE = 0.1  # of the wall's, by which a piece's floor is steeper upstream of it
OPEN = 1.5  # from all floors: any more counts as this
BANK_PLUNGE = 12.0  # the slope of a bank past its edge
BANK_SKIRT = 0.4  # past that edge, within which it has dropped out of sight
LARGEST_SQUARE = 32  # cells
FEW_PIECES = 12  # with which a square of eight cells is not quartered
_DEPTHS = 5  # of squares: the whole grid, and then from `LARGEST_SQUARE` down to 4 cells


@inline
def _measure(piece: Piece, x: Real, y: Real) -> tuple[Real, Real, Real, Real]:
    """Return a piece's level, its wall's rise, its bank's height and its floor's distance, at a point."""
    x, y = x - piece.x, y - piece.y
    ahead = x * piece.heading_x + y * piece.heading_y
    along = clamp(ahead, ZERO, piece.length)
    across, overshoot = x * piece.heading_y - y * piece.heading_x, ahead - along
    distance = np.sqrt(across * across + overshoot * overshoot)
    aside = higher(distance - (piece.floor + along * piece.widening), ZERO)

    rise = np.sqrt(aside * aside + piece.foot * piece.foot) - piece.foot + f32(FLOOR_SLOPE) * distance
    behind = clamp(-overshoot, ZERO, piece.floor + piece.foot)  # it rises there, to spare the floor above it
    rise += f32(STEP_SLOPE) * behind
    past = higher(aside - f32(STEEPENS_FROM), ZERO)
    level = piece.z - along * piece.gradient
    drop = distance * (piece.bank_slope + piece.bank_curve * distance) + higher(overshoot, ZERO)
    drop = higher(drop, (distance - piece.bank_edge) * f32(BANK_PLUNGE))
    return level + behind * piece.gradient, piece.wall * (rise + past * past), level - drop, aside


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
        piece = piece_at(table, i)
        level, rise, _, aside = _measure(piece, x, y)
        spread = radius * (ONE + abs(piece.widening))
        past = higher(aside + spread - f32(STEEPENS_FROM), ZERO)
        change = piece.wall * spread * (f32(1 + FLOOR_SLOPE + STEP_SLOPE) + f32(2) * past)
        fall = piece.gradient * radius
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
        is_bank = asides[i] < table[BANK_EDGE_FIELD, i] + BANK_SKIRT
        if asides[i] <= nearest or is_bank or (lows[i] <= lowest and asides[i] < WIDEST):
            for field in range(FIELDS):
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
        piece = piece_at(table, i)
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
    tables, counts = np.empty((_DEPTHS, FIELDS, total), f32), np.full(_DEPTHS, total)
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
