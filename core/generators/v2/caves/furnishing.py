"""Turns a plan into pieces, and adds streams, pools, rubble and shafts.

The bare numbers are artistic tuning.
"""

import math
from collections.abc import Iterator

from . import pieces
from .mouths import mouth_pieces
from .pieces import OVER_SHAFT, SHAFT_TAPER, Piece, both, turned
from .planning import HALL, KEYHOLE, LEAST_HALF_WIDTH, SLOT, WIDE, Plan, Station

SEEN_STATIONS = 4  # from the mouth, whose passages may be seen from outside
STREAM_SLOPE = 0.13  # the steepest floor that has a stream
STREAM_DEPTH, POOL_DEPTH = 0.6, 1.7  # m under the floor
MOUND_SLOPE = 0.27  # its height over its radius
LONGEST_SHAFT = 3.0  # radii of its hall, from the floor to the open air
SHAFT_RISE = 17.6  # m by which the land may rise across the nine points of the site round a shaft


def furnish(plan: Plan) -> list[Piece]:
    """Return all of a system's pieces but its dripstone."""
    made = mouth_pieces(plan)
    for number, station in enumerate(plan.stations[1:], 1):
        made += (piece._replace(is_open=number < SEEN_STATIONS) for piece in _passage(station, plan.trend))
        if station.section == HALL:
            made += _hall(plan, station)
    return made


def _passage(station: Station, trend: float) -> Iterator[Piece]:
    """Yield the passage that leads to a station, and its stream."""
    parent = station.parent
    assert parent
    # A passage keeps its own section into a hall and out of it.
    last = parent if station.section == HALL else station
    first = parent if parent.section == last.section else last
    line = parent.place, station.place, (parent.floor, station.floor)
    widths, heights = (first.half_width, last.half_width), (first.height, last.height)
    if last.section == KEYHOLE:
        yield Piece(pieces.SLOT, *line, both(LEAST_HALF_WIDTH), heights)
        yield Piece(pieces.TUBE, *line, widths, heights, lift=0.4 * min(heights))
    else:
        yield Piece(pieces.SLOT if last.section == SLOT else pieces.PASSAGE, *line, widths, heights)
    slope = (station.floor - parent.floor) / abs(station.place - parent.place)
    follows_trend = 0 <= math.copysign(1, trend) * slope < STREAM_SLOPE  # so that all streams run one way
    if follows_trend and last.section == WIDE and not station.is_in_hall:
        stream_widths = 0.28 * widths[0], 0.28 * widths[1]
        yield Piece(pieces.STREAM, *line, stream_widths, both(STREAM_DEPTH))


def _hall(plan: Plan, hall: Station) -> Iterator[Piece]:
    """Yield a hall's dome, the heap that has fallen from it, and perhaps a pool and a shaft."""
    site, draw, radius, floors = plan.site, plan.draw, hall.half_width, both(hall.floor)
    stretch = 0.2 * radius * turned(hall.heading, draw() - 0.5)
    side = turned(hall.heading, (0.35 + 0.4 * draw()) * (1 if draw() < 0.5 else -1))
    heap, pool = hall.place + 0.45 * radius * side, hall.place - 0.55 * radius * turned(side, 0.3 * draw())
    row, column = site.index(heap)
    round_shaft = site.heights[row - 1 : row + 2, column - 1 : column + 2]
    lowest, highest = float(round_shaft.min()), float(round_shaft.max())
    has_shaft = highest - hall.floor < LONGEST_SHAFT * radius and highest - lowest < SHAFT_RISE
    has_shaft = has_shaft and bool(site.may_open[row, column]) and (hall is plan.halls[0] or draw() < 0.5)
    ends = hall.place - stretch, hall.place + stretch
    yield Piece(pieces.ROOM, *ends, floors, both(0.88 * radius), both(hall.height), is_open=has_shaft)
    spread = 0.62 * radius
    yield Piece(pieces.MOUND, heap, heap, floors, both(spread), both(MOUND_SLOPE * spread), is_open=has_shaft)
    if has_shaft:
        depth = highest - hall.floor
        widths, heights = both(0.4 * radius + SHAFT_TAPER * depth), both(depth + OVER_SHAFT)
        yield Piece(
            pieces.SHAFT, heap - 0.5 * stretch, heap + 0.5 * stretch, floors, widths, heights, is_open=True
        )
    if draw() < 0.75:
        along = 0.15j * (pool - hall.place)
        depths = both(min(POOL_DEPTH, 0.12 * radius))
        yield Piece(pieces.POOL, pool - along, pool + along, floors, both(0.3 * radius), depths)
