"""Turns a plan into pieces, and adds streams, pools, rubble and shafts."""

import math
from collections.abc import Iterator
from dataclasses import replace

from . import pieces
from .entrances import APRON
from .pieces import OVER_SHAFT, SHAFT_TAPER, Piece, both, turned
from .planning import HALL, KEYHOLE, LEAST_HALF_WIDTH, SLOT, WIDE, Draw, Plan, Station

WIDEST_WING = 1.8  # half widths of its passage, by which one side of a mouth may be wider than the other
UNDER_A_WALL = 20.0  # m: a longer way in leads into gentle land, which cannot overhang
CLIFF_WEATHERING = 0.4
SEEN_STATIONS = 4  # from the mouth, whose passages may be seen from outside
STREAM_SLOPE = 0.13  # the steepest floor that has a stream
STREAM_DEPTH, POOL_DEPTH = 0.6, 1.7  # m under the floor
MOUND_SLOPE = 0.27  # its height over its radius
LONGEST_SHAFT = 3.0  # radii of its hall, from the floor to the open air
SHAFT_SLOPE = 0.8  # the steepest land that a shaft opens in


def furnish(plan: Plan) -> list[Piece]:
    """Return all of a system's pieces but its dripstone."""
    # In a cliff, a ledge that juts from the side of a mouth may have nothing behind it.
    weathering = CLIFF_WEATHERING if _is_under_wall(*plan.stations[:2]) else 1.0
    mouth = _mouth(plan.stations[0], plan.stations[1], plan.apron_end, plan.draw)
    made = [piece._replace(weathering=weathering, is_open=True) for piece in mouth]
    for number, station in enumerate(plan.stations[1:], 1):
        made += (piece._replace(is_open=number < SEEN_STATIONS) for piece in _passage(station, plan.trend))
        if station.section == HALL:
            made += _hall(plan, station)
    return made


def _is_under_wall(mouth: Station, inner: Station) -> bool:
    """Return whether a way in is short and level, and so no sinkhole."""
    length = abs(inner.place - mouth.place)
    return length <= UNDER_A_WALL and inner.floor > mouth.floor - 0.1 * length


def _mouth(mouth: Station, inner: Station, apron_end: float, draw: Draw) -> Iterator[Piece]:
    """Yield the apron in front of a mouth, and the recess or the sinkhole that it lies in."""
    run = inner.place - mouth.place
    width, height = mouth.half_width, mouth.height
    outside, floors = mouth.place - APRON * mouth.heading, (apron_end, mouth.floor)
    yield Piece(
        pieces.PASSAGE,
        outside,
        mouth.place,
        floors,
        (0.5 * width + 1, width),
        both(height + 6),
    )
    # No thin roof is left over the way in: the rock ends in a wall, which overhangs.
    is_roofed = _is_under_wall(mouth, inner)
    widths = (1.2 * width, 1.2 * width) if is_roofed else (1.3 * width, 1.4 * width + 3)
    heights = (height + 9, height + 2) if is_roofed else (height + 18, height + 18)
    share = max(1 - (0.6 * widths[1] + 3) / abs(run), 0.1)
    end, floor = mouth.place + share * run, mouth.floor + share * (inner.floor - mouth.floor)
    yield Piece(pieces.ROOM, mouth.place, end, (mouth.floor, floor), widths, heights)
    yield from _doorway(replace(mouth, place=end, floor=floor), inner, draw)
    # It runs out to either side, unevenly: as a low shelter under a wall, and otherwise as a bowl.
    for side in (-1, 1):
        wing = turned(mouth.heading, side * (0.9 + 0.7 * draw() if is_roofed else 1.5 + 2 * draw()))
        wing *= width * (1 + WIDEST_WING * draw())
        floors = floor, floor + 0.25 * draw() * abs(wing)
        end_width, end_height = (0.5 + 0.4 * draw()) * widths[1], (1 - is_roofed * 0.5 * draw()) * heights[1]
        sizes = (0.95 * widths[1], end_width), (heights[1], end_height)
        yield Piece(pieces.ROOM, end, end + wing, floors, *sizes)
        if is_roofed:  # its front is open too, or a skin of the cliff would hang there
            front = mouth.place - 0.4 * APRON * mouth.heading + 0.8 * wing
            floors, sizes = (
                (max(floors[1], apron_end), floors[1]),
                (both(1.2 * end_width), (heights[0], end_height)),
            )
            yield Piece(pieces.ROOM, front, end + 0.8 * wing, floors, *sizes)


def _doorway(outer: Station, inner: Station, draw: Draw) -> Iterator[Piece]:
    """Yield an open bed and an open joint, which cross in the passage behind a mouth and make it uneven."""
    width, height, floors = outer.half_width, outer.height, (outer.floor, inner.floor)
    ahead, aside = outer.heading * width, outer.heading * width * (1j if draw() < 0.5 else -1j)
    ends = outer.place + (0.7 + 0.6 * draw()) * aside, inner.place + 0.8 * ahead + 0.4 * aside
    low = (0.4 + 0.2 * draw()) * height
    yield Piece(pieces.TUBE, *ends, floors, (1.5 * width, 0.9 * width), (low + 1, low), lift=-1.0)
    ends = outer.place - (0.2 + 0.4 * draw()) * aside, inner.place + 0.4 * ahead - 0.2 * aside
    yield Piece(
        pieces.SLOT, *ends, floors, (0.5 * width, 0.3 * width), ((1.6 + draw()) * height, 1.15 * height)
    )


def _passage(station: Station, trend: float) -> Iterator[Piece]:
    """Yield the passage that leads to a station, and its stream."""
    parent = station.parent
    assert parent
    # A passage keeps its own section into a hall and out of it.
    first = station if parent.section == HALL or parent.section != station.section != HALL else parent
    last = parent if station.section == HALL else station
    line = parent.place, station.place, (parent.floor, station.floor)
    widths, heights = (first.half_width, last.half_width), (first.height, last.height)
    if last.section == KEYHOLE:
        yield Piece(pieces.SLOT, *line, both(LEAST_HALF_WIDTH), heights)
        yield Piece(pieces.TUBE, *line, widths, heights, lift=0.4 * min(heights))
    else:
        yield Piece(pieces.SLOT if last.section == SLOT else pieces.PASSAGE, *line, widths, heights)
    slope = (station.floor - parent.floor) / abs(station.place - parent.place)
    if (
        last.section == WIDE
        and not station.is_in_hall
        and 0 <= math.copysign(1, trend) * slope < STREAM_SLOPE
    ):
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
    has_shaft = highest - hall.floor < LONGEST_SHAFT * radius and highest - lowest < 22 * SHAFT_SLOPE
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
