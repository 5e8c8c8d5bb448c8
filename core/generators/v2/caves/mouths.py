"""The pieces round a cave's mouth: a low shelter under a wall, or a bowl in gentle land.

Neither leaves a thin roof over the way in. The bare numbers are artistic tuning.
"""

from collections.abc import Iterator

from . import pieces
from .entrances import APRON
from .pieces import Piece, both, turned
from .planning import Draw, Plan, Station

WIDEST_WING = 1.8  # half widths of its passage, by which one side of a mouth may be wider than the other
UNDER_A_WALL = 20.0  # m: a longer way in leads into gentle land, which cannot overhang
CLIFF_WEATHERING = 0.4  # since a ledge that juts from the side of a shelter may have nothing behind it


def mouth_pieces(plan: Plan) -> list[Piece]:
    """Return the pieces from the open air to the first whole roof, apart from the passage itself."""
    mouth, inner = plan.stations[:2]
    width, height, length = mouth.half_width, mouth.height, abs(inner.place - mouth.place)
    is_shelter = length <= UNDER_A_WALL and inner.floor > mouth.floor - 0.1 * length

    outside, floors = mouth.place - APRON * mouth.heading, (plan.apron_end, mouth.floor)
    apron = Piece(pieces.PASSAGE, outside, mouth.place, floors, (0.5 * width + 1, width), both(height + 6))

    widths = both(1.2 * width) if is_shelter else (1.3 * width, 1.4 * width + 3)
    heights = (height + 9, height + 2) if is_shelter else both(height + 18)
    door = mouth.towards(inner, max(1 - (0.6 * widths[1] + 3) / length, 0.1))
    recess = Piece(pieces.ROOM, mouth.place, door.place, (mouth.floor, door.floor), widths, heights)

    made = [apron, recess, *_doorway(door, inner, plan.draw), *_wings(plan, recess, is_shelter=is_shelter)]
    weathering = CLIFF_WEATHERING if is_shelter else 1.0
    return [piece._replace(weathering=weathering, is_open=True) for piece in made]


def _doorway(outer: Station, inner: Station, draw: Draw) -> Iterator[Piece]:
    """Yield an open bed and an open joint, which cross in the passage behind a mouth and make it uneven."""
    width, height, floors = outer.half_width, outer.height, (outer.floor, inner.floor)
    ahead = outer.heading * width
    aside = ahead * (1j if draw() < 0.5 else -1j)
    ends = outer.place + (0.7 + 0.6 * draw()) * aside, inner.place + 0.8 * ahead + 0.4 * aside
    low = (0.4 + 0.2 * draw()) * height
    yield Piece(pieces.TUBE, *ends, floors, (1.5 * width, 0.9 * width), (low + 1, low), lift=-1.0)
    ends = outer.place - (0.2 + 0.4 * draw()) * aside, inner.place + 0.4 * ahead - 0.2 * aside
    heights = (1.6 + draw()) * height, 1.15 * height
    yield Piece(pieces.SLOT, *ends, floors, (0.5 * width, 0.3 * width), heights)


def _wings(plan: Plan, recess: Piece, *, is_shelter: bool) -> Iterator[Piece]:
    """Yield the rooms by which a recess runs out to either side, unevenly."""
    mouth, draw = plan.stations[0], plan.draw
    floor, width, height = recess.floors[1], recess.half_widths[1], recess.heights[1]
    for side in (-1, 1):
        wing = turned(mouth.heading, side * (0.9 + 0.7 * draw() if is_shelter else 1.5 + 2 * draw()))
        wing *= mouth.half_width * (1 + WIDEST_WING * draw())
        end_floor = floor + 0.25 * draw() * abs(wing)
        end_width = (0.5 + 0.4 * draw()) * width
        end_height = (1 - is_shelter * 0.5 * draw()) * height
        sizes = (0.95 * width, end_width), (height, end_height)
        yield Piece(pieces.ROOM, recess.end, recess.end + wing, (floor, end_floor), *sizes)
        if is_shelter:  # its front is open too, or a skin of the cliff would hang there
            ends = mouth.place - 0.4 * APRON * mouth.heading + 0.8 * wing, recess.end + 0.8 * wing
            floors = max(end_floor, plan.apron_end), end_floor
            yield Piece(pieces.ROOM, *ends, floors, both(1.2 * end_width), (recess.heights[0], end_height))
