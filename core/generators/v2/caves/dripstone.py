"""Places a system's columns, stalactites, stalagmites and flowstone, in clusters.

The bare numbers are artistic tuning.
"""

import math

from . import pieces
from .pieces import AISLE_HALF_WIDTH, Piece, both, rounding_of, turned
from .planning import HALL, WIDE, Draw, Station

CLEARANCES = {pieces.STONE: 0.25, pieces.SHAFT: 1.5}  # m from a stone to these. A stalactite needs a roof.


def with_dripstone(bare: list[Piece], stations: list[Station], longest: float, draw: Draw) -> list[Piece]:
    """Return a system's pieces with stones round some stations. `longest` is its longest stalactite."""
    made = list(bare)
    for station in stations if longest else ():
        for _ in range(_cluster_count(station, draw)):
            _add_cluster(station, longest, draw, made)
    return made


def _cluster_count(station: Station, draw: Draw) -> int:
    """Return how many clusters of dripstone to try round a station."""
    if station.section == HALL:
        return 2 + int(station.half_width / 6 * (0.6 + draw()))
    return int(station.section == WIDE and not station.is_in_hall and draw() < 0.45)


def _add_cluster(station: Station, longest: float, draw: Draw, made: list[Piece]) -> None:
    """Add the stones under one drip. The first is the largest: a column, or flowstone on the wall."""
    half_width = station.half_width
    is_hall = station.section == HALL
    side = turned(station.heading, (0.4 + 1.8 * draw() if is_hall else 1) * (1 if draw() < 0.5 else -1))
    is_flowstone = draw() < 0.35
    middle = station.place + side * half_width * (0.92 if is_flowstone else 0.5 + 0.25 * draw())
    near = [piece for piece in made if _gap(piece, middle) < 16 + piece.half_widths[0]]
    largest = min(0.7 + 0.17 * longest, 0.3 * half_width)
    for number in range(10 if is_hall else 5):
        size = 1.0 if not number else 0.25 + 0.6 * draw() ** 2
        spread = (2.5 + 1.3 * largest) * (number > 0)
        place = middle + spread * complex(2 * draw() - 1, 2 * draw() - 1)
        roof = _roof_over(station, place)
        radius = max(size * largest, 0.55)
        standing = min(size * longest * (0.3 + 0.6 * draw()), 0.5 * roof)
        hanging = min(size * longest * draw() + 1, 0.42 * roof)
        if not number and is_flowstone:
            radius, standing, hanging = min(2.4 * largest, 0.5 * half_width), 0.7 * station.height, 0.0
        elif not number and roof < 2.5 * longest:
            standing = hanging = 0.8 * roof
        if _has_room(place, radius, near):
            stone = Piece(pieces.STONE, place, place, both(station.floor), both(radius), both(roof))
            near.append(stone._replace(standing=standing, hanging=hanging))
            made.append(near[-1])


def _roof_over(station: Station, place: complex) -> float:
    """Return about how high the roof is over the floor, at a place near a station."""
    rounding = rounding_of(station.half_width, station.height)
    into_curve = min(max(abs(place - station.place) - station.half_width + rounding, 0), 0.9 * rounding)
    return station.height - rounding + math.sqrt(rounding * rounding - into_curve * into_curve)


def _gap(piece: Piece, place: complex) -> float:
    """Return the metres from a piece's middle line to a place."""
    run, offset = piece.end - piece.start, place - piece.start
    share = min(max((offset / run).real, 0), 1) if run else 0
    return abs(offset - share * run)


def _has_room(place: complex, radius: float, near: list[Piece]) -> bool:
    """Return whether a stone keeps clear of the aisles, the shafts and the other stones."""
    for piece in near:
        if piece.kind in (pieces.PASSAGE, pieces.SLOT):
            clearance = AISLE_HALF_WIDTH
        elif piece.kind in CLEARANCES:
            clearance = piece.half_widths[0] + CLEARANCES[piece.kind]
        else:
            continue
        if _gap(piece, place) < radius + clearance:
            return False
    return True
