"""Grows a cave system's passages and halls from an entrance, as a tree that stays under the land."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from .entrances import APRON, Entrance
from .pieces import REACH, turned
from .site import Site

Draw = Callable[[], float]  # gives the next random number from 0 to 1

STEP = 13.0  # m from one station to the next
STEEPEST = 0.25  # the slope of a floor
TURNS = (-0.5, -0.24, 0.0, 0.24, 0.5)  # that are tried at each step, as `turned` takes them
WALL = 5.0  # m of rock between two passages
NEIGHBOURS_SLOPE = 0.4  # the steepest line between the floors of two passages that lie close together
MOST_STATIONS = 48
MAIN_STEPS, BRANCH_STEPS = 20, 8  # at most
BRANCH_TRIES = 9
MOST_HALLS = 3
HALLS_APART = 50.0  # m between their walls
FIRST_HALL_AFTER = 3  # steps
MOUTH_WIDTH = 4.0  # times that of its passage, at most
HALL_SIZES = (1.0, 0.75, 0.55)  # the shares of its full radius at which a hall is tried
LEAST_HALF_WIDTH, LEAST_HEIGHT = 1.9, 4.5  # m, of any passage
_MIDDLE_AND_RING = (0, 1, 1j, -1, -1j, 0.7 + 0.7j, 0.7 - 0.7j, -0.7 + 0.7j, -0.7 - 0.7j)

WIDE, SLOT, KEYHOLE, HALL = range(4)  # the sections. A keyhole is a slot under a round tube.


class Sizes(NamedTuple):
    """How large a terrain's caves are, in metres."""

    passage: float  # half the width of a wide one
    hall: float  # the radius of the largest

    @property
    def passage_height(self) -> float:
        """The usual height of a wide passage."""
        return max(1.2 * self.passage + 1, LEAST_HEIGHT)


def hall_height(radius: float) -> float:
    """Return the height of a hall's dome."""
    return 0.55 * radius + 6


@dataclass(eq=False)
class Station:
    """A point of a cave's middle line, with the passage that leads to it from its parent."""

    place: complex  # x + iy
    floor: float
    heading: complex  # 1 long
    section: int
    half_width: float
    height: float
    parent: "Station | None" = None
    is_in_hall: bool = False

    def towards(self, other: "Station", share: float) -> "Station":
        """Return a station like this one, some share of the way to another."""
        place = self.place + share * (other.place - self.place)
        return replace(self, place=place, floor=self.floor + share * (other.floor - self.floor))

    def way_in(self) -> list["Station"]:
        """Return the stations from the mouth to this one."""
        return [*self.parent.way_in(), self] if self.parent else [self]


@dataclass
class Plan:
    """One system, as far as it has grown."""

    site: Site
    sizes: Sizes
    draw: Draw
    joints: complex  # a direction of the rock's joints. Passages tend to run along or across it.
    stations: list[Station] = field(default_factory=list)
    trend: float = 0.0  # the slope of its floors away from the mouth, where the land allows
    apron_end: float = 0.0  # as in `Entrance`
    _round_mouth: list[Station] = field(default_factory=list)  # the room that the way in takes up

    @property
    def halls(self) -> list[Station]:
        """The middles of its halls, the first on the main way first."""
        return [station for station in self.stations if station.section == HALL]

    def grow(self, entrance: Entrance) -> bool:
        """Lay out the whole system behind an entrance, and return whether that leads to a hall."""
        half_width, height = max(self.sizes.passage, LEAST_HALF_WIDTH), self.sizes.passage_height
        mouth = Station(entrance.place, entrance.floor, entrance.heading, WIDE, half_width, height)
        place = entrance.place + entrance.length * entrance.heading
        floor = entrance.floor + entrance.length * entrance.slope
        wide = MOUTH_WIDTH * half_width
        reach = max(wide + 9, APRON + half_width)
        if not (self.site.holds(mouth.place, reach) and self.site.holds(place, reach)):
            return False
        inner = Station(place, floor, entrance.heading, WIDE, half_width, height, mouth)
        self.stations, self.apron_end = [mouth, inner], entrance.apron_end
        self._round_mouth = [replace(mouth.towards(inner, 0.3 * step), half_width=wide) for step in range(4)]
        self.trend = 0.04 if entrance.slope > 0 else -0.07
        self._tunnel(inner, entrance.heading, WIDE, MAIN_STEPS)
        if not self.halls:
            return False
        for _ in range(BRANCH_TRIES):
            self._branch()
        return True

    def _branch(self) -> None:
        """Try to lead a side passage out of a hall or a passage."""
        choices = self.halls if self.draw() < 0.5 else [s for s in self.stations[3:] if not s.is_in_hall]
        if not choices:
            return
        start = choices[int(self.draw() * len(choices))]
        heading = turned(start.heading, (0.7 + 0.5 * self.draw()) * (1 if self.draw() < 0.5 else -1))
        taken = [station.heading for station in self.stations if station.parent is start]
        if all(abs(heading - other) > 1 for other in taken):
            self._tunnel(start, heading, SLOT if self.draw() < 0.55 else KEYHOLE, BRANCH_STEPS)

    def _tunnel(self, station: Station, heading: complex, section: int, steps: int) -> None:
        """Lead a passage on from a station, with halls on the way, until it is long enough or is stuck."""
        count = len(self.stations)
        for step in range(steps):
            if len(self.stations) >= MOST_STATIONS:
                break
            if station.section == HALL:
                station = self._leave(station, heading, section)
            if not (following := self._step(station, heading, section, TURNS if step else (0.0,))):
                if self.stations[-1].is_in_hall and len(self.stations) > count and station.section != HALL:
                    self.stations.pop()  # a way out of a hall that leads nowhere
                break
            self.stations.append(station := following)
            if step >= FIRST_HALL_AFTER - 1 and (hall := self._hall_behind(station)):
                self.stations.append(station := hall)
            heading = turned(station.heading, 0.6 * (self.draw() - 0.5) * (station.section == HALL))
            if self.draw() < 0.22:
                section = (WIDE, WIDE, SLOT, KEYHOLE)[int(4 * self.draw())]

    def _cross_section(self, section: int) -> tuple[float, float]:
        """Return a half width and a height for a passage."""
        size = 0.75 + 0.5 * self.draw()
        if section == SLOT:
            return LEAST_HALF_WIDTH * (0.4 + 0.8 * size), 1.5 * size * self.sizes.passage_height
        height = size * self.sizes.passage_height + 2.5 * (section == KEYHOLE)
        half_width = self.sizes.passage * (size if section == WIDE else 0.7 * size)
        return max(half_width, LEAST_HALF_WIDTH), max(height, LEAST_HEIGHT)

    def _leave(self, hall: Station, heading: complex, section: int) -> Station:
        """Add a level way from a hall's middle to its wall, and return the station there."""
        place = hall.place + 0.9 * hall.half_width * heading
        half_width, height = self._cross_section(section)
        height = min(height, max(self.site.ceiling(place) - hall.floor, LEAST_HEIGHT))
        self.stations.append(Station(place, hall.floor, heading, section, half_width, height, hall, True))
        return self.stations[-1]

    def _step(self, start: Station, heading: complex, section: int, turns: tuple) -> Station | None:
        """Return the best next station, or None if there is no room for one."""
        half_width, height = self._cross_section(section)
        cover = hall_height(self.sizes.hall) + 3  # over a floor: enough for a hall, and little for a shaft
        options: list[tuple[float, int, Station]] = []
        for turn in turns:
            direction = turned(heading, turn + 0.16 * (self.draw() - 0.5))
            place, luck = start.place + STEP * direction, self.draw()
            if not self.site.holds(place, half_width):
                continue
            ceiling, bottom = self.site.ceiling(place), self.site.bottoms.item(self.site.index(place))
            floor = max(min(start.floor + STEP * self.trend, ceiling - cover), bottom)
            floor = min(max(floor, start.floor - STEP * STEEPEST), start.floor + STEP * STEEPEST)
            station = Station(place, floor, direction, section, half_width, height, start)
            is_covered = floor + height <= min(ceiling, self.site.ceiling(place - STEP / 2 * direction) + 1)
            if is_covered and floor > bottom - STEP * STEEPEST:
                off_joints = abs(((direction / self.joints) ** 2).imag)
                off_cover = ceiling - floor - cover
                outward = abs(place - self.site.middle) / self.site.half_side
                score = luck - 0.5 * off_joints - max(0.035 * off_cover, -0.12 * off_cover) - 3 * outward**2
                options.append((score, len(options), station))
        return next((each for _, _, each in sorted(options, reverse=True) if self._is_clear(each)), None)

    def _hall_behind(self, door: Station) -> Station | None:
        """Return the middle of a hall that a station opens into, or None if none belongs there."""
        halls, full_radius = self.halls, self.sizes.hall * (0.85 + 0.15 * self.draw())
        if len(halls) >= MOST_HALLS or any(
            abs(hall.place - door.place) < hall.half_width + HALLS_APART for hall in halls
        ):
            return None
        is_pressed = len(door.way_in()) > 3 * FIRST_HALL_AFTER  # until then it waits for room for a large one
        for share in HALL_SIZES if is_pressed else HALL_SIZES[:1]:
            radius = max(share * full_radius, 1.4 * self.sizes.passage, 5.0)
            middle, height = door.place + 0.85 * radius * door.heading, hall_height(radius)
            if not self.site.holds(middle, 1.45 * radius):
                continue
            ceiling = min(self.site.ceiling(middle + 0.75 * radius * side) for side in _MIDDLE_AND_RING)
            hall = Station(middle, door.floor, door.heading, HALL, radius, height, door, True)
            if door.floor + height <= ceiling and self._is_clear(hall):
                return hall
        return None

    def _is_clear(self, new: Station) -> bool:
        """Return whether a station keeps its distance from all but those that it is joined to."""
        parent = new.parent
        assert parent
        has_left_mouth = all(each not in self.stations[:3] for each in (parent, parent.parent))
        for other in self.stations + self._round_mouth * has_left_mouth:
            distance = abs(other.place - new.place)
            gap = distance - other.half_width - new.half_width
            if gap >= REACH or other in (parent, parent.parent) or other.parent is parent:
                continue
            if gap < WALL or abs(other.floor - new.floor) > NEIGHBOURS_SLOPE * distance:
                return False
        return True
