"""Turns reaches into straight pieces of valley, with their terraces and fans. Units are those of `reaches`.

The lowest of all pieces' walls is the land, unless a piece's bank lies higher. So a floodplain is a narrow
piece that lies lower than its valley's own, and a fan is a bank without any length.
"""

from typing import Any, NamedTuple

import numpy as np

from ....basics.jit import helper, inline
from ....basics.noise import hash_component, lattice_hash
from ....basics.scalars import Real, f32, lerp, smoothstep
from ...noises import noise_seed, octave_rotation, octave_values
from .channels import waterfall
from .reaches import LEAST_RIVER, floor_half_width, halved, length_of
from .uplift import hardness_at, steepness_at

WIDTH_NOISE = 225
TERRACE_NOISE = 226

BASIN_SIZE = 11.0  # of the noise that widens and narrows the floors
CIRQUES_UP_TO = 24.0  # the area that drains through one
LAKE_FLOOR = 0.6  # of a lake's width. The rest cuts into the valley's sides.
TERRACE_SIZE = 6.0  # of the noise that raises and lowers the terraces
TERRACE_HEIGHT = 0.06  # at most, in the steepest land
TERRACES_FROM = 0.2  # the half width of a floor
CLEARING = 3.0  # round the terrain's origin, in which the terraces run out and the floor is wide
CLEARING_WIDTH = 1.1  # the least factor on the width of the floor there
FLOOR_FALL = 0.025  # the most that a river falls in the half width of its floor
GORGE_WALL = 1.1  # its slope
FAN_SLOPE, FAN_EDGE = 0.25, 2.0  # in the steepest land, and its greatest radius
# Where a deeper valley cuts under a river, a bank carries it.
BANK_SLOPE, BANK_CURVE, BANK_EDGE = 0.02, 0.9, 0.9
NO_BANK = -1e3


class Section(NamedTuple):
    """The shape of the valleys, across their streams."""

    wall: float  # the slope of their sides, in the steepest land
    trough: float  # from 0 for a V to about 1 for a glacier's U
    floor: float  # a factor on the width of their floors
    ice: float = 0.0  # from 0 to 1: how much `glaciers` add


class Piece(NamedTuple):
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
    bank_edge: Real  # the distance past which its bank plunges, or else `NO_BANK`
    bank_slope: Real
    bank_curve: Real  # by which that slope grows, with the square of the distance


FIELDS = len(Piece._fields)
_X, _Y, _Z, _HEADING_X, _HEADING_Y, _LENGTH, _GRADIENT, _FLOOR, _WIDENING, _FOOT, _WALL = range(11)
BANK_EDGE_FIELD, _BANK_SLOPE, _BANK_CURVE = range(11, FIELDS)


@inline
def piece_at(table: np.ndarray, i: int) -> Piece:
    """Return one column of a table."""
    return Piece(
        table[0, i], table[1, i], table[2, i], table[3, i], table[4, i], table[5, i], table[6, i],
        table[7, i], table[8, i], table[9, i], table[10, i], table[11, i], table[12, i], table[13, i],
    )  # fmt: skip


@helper
def _floor_of(half: Any, width: float, clear: float) -> float:
    """Return the half width of a half reach's floor. The noise `width` and a clearing make it wider."""
    usual = floor_half_width(half.area)
    floor = usual * max(0.85 + 0.85 * width, 0.2)  # basins and narrows take turns
    gradient = (half.upper.z - half.lower.z) / (length_of(half) + 1e-9)
    floor /= 1 + floor * gradient / FLOOR_FALL  # a steep river runs in a gorge
    return max(floor, lerp(floor, CLEARING_WIDTH * usual, clear))


@helper
def _write_valley(
    out: np.ndarray,
    half: Any,
    section: Section,
    steepness: float,
    hardness: float,
    width: float,
    floor: float,
) -> None:
    """Write a half reach's valley, but for its x and y. Cirques lie where the noise `width` is high."""
    top, bottom, length = half.upper, half.lower, length_of(half) + 1e-9
    # High up, ice has scooped the heads of some streams into cirques.
    is_head = smoothstep(CIRQUES_UP_TO, CIRQUES_UP_TO / 2, f32(half.area)) * smoothstep(
        4.0, 7.0, f32(half.area)
    )
    cirque = min(section.trough, 1.0) ** 2 * is_head * smoothstep(0.6, 0.9, f32(steepness + 0.5 * width))
    out[_Z], out[_LENGTH], out[_GRADIENT] = top.z, length, (top.z - bottom.z) / length
    out[_HEADING_X], out[_HEADING_Y] = (bottom.x - top.x) / length, (bottom.y - top.y) / length
    out[_FLOOR] = section.floor * floor + 0.04 * cirque + LAKE_FLOOR * top.lake
    out[_WIDENING] = LAKE_FLOOR * (bottom.lake - top.lake) / length
    out[_FOOT] = (
        0.03 + section.trough * 0.6 * np.sqrt(floor) * smoothstep(3.0, 40.0, f32(half.area)) + 0.8 * cirque
    )
    out[_WALL] = section.wall * steepness * (0.65 + 0.35 * hardness) * (1 + 0.45 * cirque)
    out[BANK_EDGE_FIELD] = BANK_EDGE if half.area >= LEAST_RIVER else NO_BANK
    out[_BANK_SLOPE], out[_BANK_CURVE] = BANK_SLOPE, BANK_CURVE


@helper
def _cut_floodplain(valley: np.ndarray, out: np.ndarray, half: Any, terrace_height: float) -> None:
    """Raise a valley's floor into a terrace, and turn its copy `out` into the floodplain in that."""
    valley[_Z] += terrace_height
    valley[BANK_EDGE_FIELD] = NO_BANK
    # Old meanders have cut bays into the terrace, on one side or the other.
    hashed = lattice_hash(half.name, 8, 0, 0)
    floor = valley[_FLOOR] - LAKE_FLOOR * half.upper.lake
    aside = 0.2 * floor * hash_component(hashed, 0)
    out[_FLOOR] -= floor * (0.42 + 0.2 * hash_component(hashed, 1))
    out[_X] -= aside * out[_HEADING_Y]
    out[_Y] += aside * out[_HEADING_X]
    out[_FOOT] = 0.06


@helper
def _cut_gorge(valley: np.ndarray, out: np.ndarray, fall: float) -> None:
    """Turn the copy `out` of a valley's piece into the gorge under a waterfall at its upper end."""
    valley[BANK_EDGE_FIELD] = NO_BANK
    setback = min(fall / GORGE_WALL, out[_LENGTH] / 3)  # so that the gorge's head spares the lip
    out[_GRADIENT] -= fall / out[_LENGTH]
    out[_X] += setback * out[_HEADING_X]
    out[_Y] += setback * out[_HEADING_Y]
    out[_Z] -= fall + setback * out[_GRADIENT]
    out[_LENGTH] -= setback
    out[_FLOOR], out[_FOOT], out[_WALL] = 0.02, 0.02, GORGE_WALL


@helper
def _lay_fan(out: np.ndarray, apex: float, steepness: float) -> None:
    """Turn the copy of a valley's piece into a fan, which spreads from where the stream is at `apex`."""
    to_apex = (out[_Z] - apex) / out[_GRADIENT]
    out[_X] += to_apex * out[_HEADING_X]
    out[_Y] += to_apex * out[_HEADING_Y]
    out[_Z] = apex
    # A bank is cut off ahead of its piece, and a fan upstream.
    out[_HEADING_X], out[_HEADING_Y] = -out[_HEADING_X], -out[_HEADING_Y]
    out[_LENGTH] = out[_GRADIENT] = out[_FLOOR] = out[_WIDENING] = 0.0
    out[BANK_EDGE_FIELD], out[_BANK_SLOPE], out[_BANK_CURVE] = FAN_EDGE, FAN_SLOPE * steepness, 0.0


@helper
def make_pieces(
    seed: int, section: Section, origin: tuple[float, float], reaches: np.ndarray, corner: tuple[float, float]
) -> np.ndarray:
    """Return the table of the pieces of some reaches, for a grid with this corner."""
    halves = halved(reaches)
    x, y = np.empty(len(halves)), np.empty(len(halves))
    for i, half in enumerate(halves):
        x[i], y[i] = half.upper.x, half.upper.y
    steepness, hardness = steepness_at(seed, x, y), hardness_at(seed, x, y)
    widths = octave_values(noise_seed(seed, WIDTH_NOISE), octave_rotation(1, BASIN_SIZE), x, y)
    terraces = octave_values(noise_seed(seed, TERRACE_NOISE), octave_rotation(2, TERRACE_SIZE), x, y)
    rows = np.empty((2 * len(halves), FIELDS))
    count = 0
    for i, half in enumerate(halves):
        valley, extra = rows[count], rows[count + 1]
        valley[_X], valley[_Y] = x[i] - corner[0], y[i] - corner[1]
        from_origin = f32(np.sqrt((x[i] - origin[0]) ** 2 + (y[i] - origin[1]) ** 2))
        clear = smoothstep(CLEARING, CLEARING / 2, from_origin)
        floor = _floor_of(half, widths[i], clear)
        _write_valley(valley, half, section, steepness[i], hardness[i], widths[i], floor)
        for field in range(FIELDS):
            extra[field] = valley[field]
        fall = waterfall(half, i % 2 == 0)
        if fall > 0:
            _cut_gorge(valley, extra, fall)
            count += 1
        elif floor > TERRACES_FROM:
            share = smoothstep(0.0, 0.8, terraces[i]) * (1 - clear)
            share *= smoothstep(TERRACES_FROM, 3 * TERRACES_FROM, f32(floor))
            _cut_floodplain(valley, extra, half, TERRACE_HEIGHT * steepness[i] * share)
            count += 1
        elif half.lower.z < half.fan <= half.upper.z:
            _lay_fan(extra, half.fan, steepness[i])
            count += 1
        count += 1
    table = np.empty((FIELDS, count), f32)
    for i in range(count):
        for field in range(FIELDS):
            table[field, i] = rows[i, field]
    return table
