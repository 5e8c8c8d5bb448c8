"""The valleys of a network of streams, as heights on a grid. Units are those of `reaches`.

Method: the ground rises on both sides of each piece of valley, and the lowest of all those walls is the land.
So crests are sharp, and there is a way down to a stream from everywhere. The grid is quartered again and
again, and each quarter keeps only the pieces that can matter in it.
"""

from typing import NamedTuple

import numpy as np

from ....basics.jit import helper, inline
from ....basics.scalars import ONE, ZERO, Real, clamp, f32, higher, lower
from .pieces import BANK_EDGE_FIELD, FIELDS, LENGTH_FIELD, Piece, piece_at

WIDEST = 7.0  # no wall reaches further from its floor
STEEPENS_FROM = 4.0  # from there on it curves up, so that it has ended before that
HIGHEST = 32.0  # which the land would reach where no wall does
FLOOR_SLOPE = 0.02  # of the wall's
STEP_SLOPE = 0.1  # of the wall's, by which a piece's floor is steeper upstream of it
PINCH = 2.0  # the share of its width that a floor loses, for each unit of the factor on its walls
OPEN = 1.5  # from all floors: any more counts as this
CLEAR = 0.4  # from all streams with water: likewise
BANK_PLUNGE = 12.0  # the slope of a bank past its edge
TOE_SLOPE = 0.2  # to which a river cuts a fan back
BANK_SKIRT = 0.4  # past that edge, within which it has dropped out of sight
LARGEST_SQUARE = 32  # cells
FEW_PIECES = 12  # with which a square of eight cells is not quartered
_DEPTHS = 5  # of squares: the whole grid, and then from `LARGEST_SQUARE` down to 4 cells


class Valleys(NamedTuple):
    """The valleys on a grid. Each array is flattened."""

    height: np.ndarray
    aside: np.ndarray  # from the nearest floor, up to `OPEN`
    to_stream: np.ndarray  # the distance from the nearest that holds water, up to `CLEAR`
    fan: np.ndarray  # the height of any fan, which covers the ground where it lies higher


@inline
def _floor_share(factor: Real) -> Real:
    return higher(ONE + f32(PINCH) * (ONE - factor), f32(0.2))


@inline
def _measure(piece: Piece, x: Real, y: Real, factor: Real) -> tuple[Real, Real, Real, Real, Real]:
    """Return a piece's level, its wall's rise and its bank's drop at a point.

    After those come the distances from its floor and from its stream. Where the `factor` on the walls is
    higher, they also push further into the floor.
    """
    x, y = x - piece.x, y - piece.y
    ahead = x * piece.heading_x + y * piece.heading_y
    along = clamp(ahead, ZERO, piece.length)
    across, overshoot = x * piece.heading_y - y * piece.heading_x, ahead - along
    distance = np.sqrt(across * across + overshoot * overshoot)
    floor = (piece.floor + along * piece.widening) * _floor_share(factor)
    aside = higher(distance - floor, ZERO)

    rise = np.sqrt(aside * aside + piece.foot * piece.foot) - piece.foot + f32(FLOOR_SLOPE) * distance
    behind = clamp(-overshoot, ZERO, piece.floor + piece.foot)  # it rises there, to spare the floor above it
    rise += f32(STEP_SLOPE) * behind
    past = higher(aside - f32(STEEPENS_FROM), ZERO)
    level = piece.z - along * piece.gradient
    drop = distance * (piece.bank_slope + piece.bank_curve * distance * distance) + higher(overshoot, ZERO)
    drop = higher(drop, (distance - piece.bank_edge) * f32(BANK_PLUNGE))
    return (
        level + behind * piece.gradient,
        piece.wall * (rise + past * past),
        drop + behind * piece.gradient,
        aside,
        distance,
    )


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
        level, rise, _, aside, _ = _measure(piece, x, y, (least + most) / f32(2))
        widest = piece.floor + higher(piece.widening, ZERO) * piece.length
        spread = radius * (ONE + abs(piece.widening) * _floor_share(least))
        spread += widest * f32(PINCH / 2) * (most - least)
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
        if table[LENGTH_FIELD, i] > 0:  # a fan has no walls and no floor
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
    """Write the `Valleys` in a square: its x, y and size in cells."""
    (west, south, size), (factors, out) = square, grids
    x, y, factor = scratch[0], scratch[1], scratch[2]
    lowest, nearest, banks, to_stream = scratch[3], scratch[4], scratch[5], scratch[6]
    fans, toes = scratch[7], scratch[8]
    for j in range(size):
        for i in range(size):
            n = j * size + i
            x[n], y[n], factor[n] = (
                (west + i + 0.5) * cell,
                (south + j + 0.5) * cell,
                factors[south + j, west + i],
            )
            lowest[n], nearest[n], banks[n], to_stream[n] = HIGHEST, OPEN, -np.inf, CLEAR
            fans[n], toes[n] = -np.inf, np.inf
    for i in range(count):
        piece = piece_at(table, i)
        if piece.length == 0:
            for n in range(size * size):
                level, _, drop, _, _ = _measure(piece, x[n], y[n], factor[n])
                fans[n] = higher(fans[n], level - drop)
            continue
        if_dry = ZERO if piece.bank_edge > 0 else f32(CLEAR)
        for n in range(size * size):
            level, rise, drop, aside, distance = _measure(piece, x[n], y[n], factor[n])
            lowest[n] = lower(lowest[n], level + factor[n] * rise)
            nearest[n], banks[n] = lower(nearest[n], aside), higher(banks[n], level - drop)
            toe = higher(f32(TOE_SLOPE) * distance, (distance - piece.bank_edge) * f32(BANK_PLUNGE))
            toes[n] = lower(toes[n], level + toe)
            to_stream[n] = lower(to_stream[n], distance + if_dry)
    for j in range(size):
        for i in range(size):
            n = j * size + i
            at = (south + j) * len(factors) + west + i
            out.height[at] = higher(lowest[n], banks[n])
            out.fan[at] = lower(fans[n], toes[n])
            out.aside[at], out.to_stream[at] = nearest[n], to_stream[n]


@helper
def valley_heights(pieces: np.ndarray, cell: float, factors: np.ndarray) -> Valleys:
    """Return the valleys on a square grid.

    `factors` has the factor on the walls in each cell, indexed [y, x]. Its side is a multiple of 8.
    """
    side, total = len(factors), pieces.shape[1]
    planes = np.empty((4, side * side), f32)
    out = Valleys(planes[0], planes[1], planes[2], planes[3])
    tables, counts = np.empty((_DEPTHS, FIELDS, total), f32), np.full(_DEPTHS, total)
    scratch = np.empty((9, max(total, 64)), f32)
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
            _fill_square(tables[depth], counts[depth], (west, south, size), cell, (factors, out), scratch)
        else:
            for y in range(south, min(south + size, side), size // 2):
                for x in range(west, min(west + size, side), size // 2):
                    squares.append((x, y, depth + 1))
    return out
