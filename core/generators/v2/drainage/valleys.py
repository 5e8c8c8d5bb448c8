"""The valleys of a network of streams, as heights on a grid. Units are those of `reaches`.

Method: the ground rises on both sides of each piece of valley, and the lowest of all those walls is the land.
So crests are sharp, and there is a way down to a stream from everywhere. The grid is quartered again and
again, and each quarter keeps only the pieces that can matter in it.
"""

from typing import NamedTuple

import numpy as np

from ....basics.jit import helper, inline
from ....basics.scalars import ONE, ZERO, Real, clamp, f32, higher, lower
from .pieces import BANK_EDGE_FIELD, FIELDS, Piece, piece_at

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
_MOST_CELLS = 64  # in a square that is not quartered
# The rows of its cells' values begin at fixed places in one array, so the compiler sees that none overlap.
_X, _Y, _FACTOR, _WALL, _ASIDE, _TO_STREAM, _BANK, _FAN, _TOE = range(0, 9 * _MOST_CELLS, _MOST_CELLS)


class Valleys(NamedTuple):
    """The valleys on a grid. Each array is flattened."""

    height: np.ndarray
    aside: np.ndarray  # from the nearest floor, up to `OPEN`
    to_stream: np.ndarray  # the distance from the nearest that holds water, up to `CLEAR`
    fan: np.ndarray  # the height of any fan, which covers the ground where it lies higher


class _Bounds(NamedTuple):
    """What some pieces can do within a circle, with one entry for each."""

    lowest: np.ndarray  # height of its wall
    highest: np.ndarray
    nearest: np.ndarray  # distance from its floor
    furthest: np.ndarray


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
def _bound(table: np.ndarray, count: int, circle: tuple, factors: tuple, out: _Bounds) -> None:
    """Work out the `_Bounds` of a table's first pieces within a circle.

    `factors` are the least and the most factor on the walls there.
    """
    (x, y, radius), (least, most) = circle, factors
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
        least_rise = higher(higher(rise - change, own_rise - f32(1.25) * piece.wall * spread), ZERO)
        has_walls = piece.length > 0  # unlike a fan
        out.lowest[i] = level - fall + least * least_rise
        out.highest[i] = level + fall + most * (rise + change) if has_walls else f32(np.inf)
        out.nearest[i] = aside - spread
        out.furthest[i] = aside + spread if has_walls else f32(np.inf)


@inline
def _has_bank(table: np.ndarray, bounds: _Bounds, i: int) -> bool:
    """Return whether a piece's bank or fan may reach the circle of some bounds."""
    return bounds.nearest[i] < table[BANK_EDGE_FIELD, i] + f32(BANK_SKIRT)


@inline
def _has_wall(bounds: _Bounds, i: int, height: Real, aside: Real) -> bool:
    """Return whether a piece's wall may lie under a height, or its floor within a distance `aside`."""
    return (bounds.nearest[i] <= aside) | ((bounds.lowest[i] <= height) & (bounds.nearest[i] < WIDEST))


@inline
def _choose(table: np.ndarray, count: int, bounds: _Bounds, chosen: np.ndarray) -> int:
    """List the pieces that may matter within the circle of some bounds, and return how many they are."""
    height, aside = f32(np.inf), f32(OPEN)
    for i in range(count):
        height, aside = lower(height, bounds.highest[i]), lower(aside, bounds.furthest[i])
    found = 0
    for i in range(count):
        chosen[found] = i
        found += _has_bank(table, bounds, i) | _has_wall(bounds, i, height, aside)
    return found


@inline
def _add_piece(piece: Piece, cells: np.ndarray, count: int, with_bank: bool) -> None:
    """Let a piece shape some cells, whose values are in the rows that begin at `_X` and the others."""
    if piece.length == 0:
        for n in range(count):
            level, _, drop, _, _ = _measure(piece, cells[_X + n], cells[_Y + n], cells[_FACTOR + n])
            cells[_FAN + n] = higher(cells[_FAN + n], level - drop)
        return
    for n in range(count):
        factor = cells[_FACTOR + n]
        level, rise, drop, aside, distance = _measure(piece, cells[_X + n], cells[_Y + n], factor)
        cells[_WALL + n] = lower(cells[_WALL + n], level + factor * rise)
        cells[_ASIDE + n] = lower(cells[_ASIDE + n], aside)
        if with_bank:
            toe = higher(f32(TOE_SLOPE) * distance, (distance - piece.bank_edge) * f32(BANK_PLUNGE))
            cells[_BANK + n] = higher(cells[_BANK + n], level - drop)
            cells[_TOE + n] = lower(cells[_TOE + n], level + toe)
            cells[_TO_STREAM + n] = lower(cells[_TO_STREAM + n], distance)


@helper
def _add_pieces(
    table: np.ndarray, chosen: np.ndarray, bounds: _Bounds, cells: np.ndarray, count: int
) -> None:
    """Let the chosen pieces shape some cells. Those that run through them come first, and rule others out."""
    for i in chosen:
        if _has_bank(table, bounds, i):
            _add_piece(piece_at(table, i), cells, count, True)
        elif bounds.nearest[i] <= 0:
            _add_piece(piece_at(table, i), cells, count, False)
    height, aside = f32(-np.inf), ZERO
    for n in range(count):
        height, aside = higher(height, cells[_WALL + n]), higher(aside, cells[_ASIDE + n])
    for i in chosen:
        if (bounds.nearest[i] > 0) & _has_wall(bounds, i, height, aside) & ~_has_bank(table, bounds, i):
            _add_piece(piece_at(table, i), cells, count, False)


@inline
def _clear_cells(square: tuple, cell: float, factors: np.ndarray, cells: np.ndarray) -> None:
    """Set up the cells of a square, which is its x, y and size in cells, as land without any valley."""
    west, south, size = square
    for j in range(size):
        for i in range(size):
            n = j * size + i
            cells[_X + n], cells[_Y + n] = (west + i + 0.5) * cell, (south + j + 0.5) * cell
            cells[_FACTOR + n] = factors[south + j, west + i]
    for n in range(size * size):
        cells[_WALL + n], cells[_ASIDE + n], cells[_TO_STREAM + n] = HIGHEST, OPEN, CLEAR
        cells[_BANK + n], cells[_FAN + n], cells[_TOE + n] = -np.inf, -np.inf, np.inf


@inline
def _write_cells(square: tuple, side: int, cells: np.ndarray, out: Valleys) -> None:
    """Write the cells of a square into a grid that has `side` cells along each edge."""
    west, south, size = square
    for j in range(size):
        for i in range(size):
            n, at = j * size + i, np.uint64((south + j) * side + west + i)
            out.height[at] = higher(cells[_WALL + n], cells[_BANK + n])
            out.fan[at] = lower(cells[_FAN + n], cells[_TOE + n])
            out.aside[at], out.to_stream[at] = cells[_ASIDE + n], cells[_TO_STREAM + n]


@helper
def valley_heights(pieces: np.ndarray, cell: float, factors: np.ndarray) -> Valleys:
    """Return the valleys on a square grid.

    `factors` has the factor on the walls in each cell, indexed [y, x]. Its side is a multiple of 8.
    """
    side, total = len(factors), pieces.shape[1]
    planes, rows = np.empty((4, side * side), f32), np.empty((4, total), f32)
    out, bounds = (
        Valleys(planes[0], planes[1], planes[2], planes[3]),
        _Bounds(rows[0], rows[1], rows[2], rows[3]),
    )
    tables, counts = np.empty((_DEPTHS, FIELDS, total), f32), np.full(_DEPTHS, total)
    chosen, cells = np.empty(total + 1, np.uint32), np.empty(_TOE + _MOST_CELLS, f32)
    squares = [(x, y, 1) for x in range(0, side, LARGEST_SQUARE) for y in range(0, side, LARGEST_SQUARE)]
    while squares:  # depth first, so the table of a square's parent is still there
        west, south, depth = squares.pop()
        size = LARGEST_SQUARE >> (depth - 1)
        least, most = f32(np.inf), ZERO
        for j in range(south, min(south + size, side)):
            for factor in factors[j, west : west + size]:
                least, most = lower(least, factor), higher(most, factor)
        circle = f32((west + size / 2) * cell), f32((south + size / 2) * cell), f32(0.71 * (size - 1) * cell)
        table = pieces if depth == 1 else tables[depth - 1]
        _bound(table, counts[depth - 1], circle, (least, most), bounds)
        count = counts[depth] = _choose(table, counts[depth - 1], bounds, chosen)
        if size == 4 or (size == 8 and count <= FEW_PIECES):
            _clear_cells((west, south, size), cell, factors, cells)
            _add_pieces(table, chosen[:count], bounds, cells, size * size)
            _write_cells((west, south, size), side, cells, out)
            continue
        for field in range(FIELDS):
            for n in range(count):
                tables[depth, field, n] = table[field, chosen[n]]
        for y in range(south, min(south + size, side), size // 2):
            for x in range(west, min(west + size, side), size // 2):
                squares.append((x, y, depth + 1))
    return out
