"""Tunnels, ridges, roads and rivers along curves.

A tunnel is a tube. The others are earthworks, which have a cross-section, or profile. A point is tested
against the profile at each of its feet. A foot is a place where, seen from above, the curve is nearer to the
point than just before and after. So a road is level across at any gradient, and both legs of a hairpin count.

On a bend, the feet of all the points in a wedge are the same corner, so a steep curve's banks have steps.
A mitred curve has none: its segments meet along the lines that halve its corners, as in a picture frame.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..basics.errors import KarstError
from ..basics.jit import inline, kernel
from ..basics.limits import MAX_CURVE_SEGMENTS
from ..generators import weathering
from ..generators.relief import ramp
from .shape import Sampling, Shape, smooth_union

TUNNEL, RIDGE, ROAD, RIVER = range(4)
LONGEST_SEGMENT = 16.0  # m
SHORTEST_SEGMENT = 1e-4  # m. A point this close to the one before is dropped.
RUN_SEGMENTS = 16  # the most segments that share a box
RUN_LENGTH = 24.0  # m of curve that share a box
CUT_SLOPE = 1.1  # of a cutting's sides
FILL_SLOPE = 0.7  # of an embankment's sides
BED_SLOPE = 0.6  # of a river bed's sides
DECK = 2.0  # m of rock under a road that no bank of its own cuts away
LEVEE = 1.5  # m of level ground beside a river
FREEBOARD = 0.15  # of a river's depth: how far its water lies under the curve
FOOTING = 16.0  # m under the generated ground that banks fill
HEADROOM = 64.0  # m over the generated ground that banks cut
VERGE = 3.5  # m beside a road or a river where nothing grows
FAR_OUTSIDE = -1e9  # m: the depth of a point within a solid that is not there
SHARPEST_MITRE = 0.6  # the cosine of the sharpest turn that is mitred
_STEEPEST_TAPER = 0.99  # the most that a tube's radius counts as growing in a metre; 1 would divide by zero
_FOOT_SLACK = 1e-9  # keeps rounding from losing a foot that lies on the end of a segment
_CENTRE_BIAS = 1e-3  # of feet that are equally near, it picks the one with the nearest centre line
_FILL, _CUT, _DECK, _ASIDE, _LEVEL, _RADIUS = range(6)  # columns, in the order of the fields of `Banks`


class Track(NamedTuple):
    """A curve as n straight segments, in m runs of neighbours that share a box."""

    ends: np.ndarray  # (n, 2, 4): x, y, z and radius at each segment's start and end
    before: np.ndarray  # (n, 2): the x and y of the heading at the end of the segment before, or else zero
    # (n, 2, 2): the heading at each one's start and end. Along the segment, it measures the segment's length.
    headings: np.ndarray
    is_last: np.ndarray  # (n,): whether it ends an open line
    runs: np.ndarray  # (m + 1,): the first segment of each run, and then n
    boxes: np.ndarray  # (m, 2, 3)


class Profile(NamedTuple):
    """The settings of an earthwork's cross-section."""

    kind: int  # RIDGE, ROAD or RIVER
    bank: float  # m beside its edge at which a bank has become a wall
    depth: float  # of a river, as a share of its radius
    least_half_width: float  # m, as in `Sampling`


class Banks(NamedTuple):
    """An earthwork as some points see it, with an entry for each point."""

    # How far the point is inside each of three solids, in metres.
    fill: np.ndarray  # the embankment or the ridge, which is added
    cut: np.ndarray  # the cutting or the river's bed, which is then taken away
    deck: np.ndarray  # the slab under a road, which is added last
    # These describe its nearest foot.
    aside: np.ndarray  # m by which the point lies past the edge
    level: np.ndarray  # the curve's height
    radius: np.ndarray


def _segments(line: np.ndarray, kind: int, is_mitred: bool) -> tuple[np.ndarray, ...]:
    """Cut one line into short segments, and return the first four fields of their `Track`."""
    is_loop = np.array_equal(line[0], line[-1])
    axes = 3 if kind == TUNNEL else 2  # only a tunnel can run straight up
    gaps = np.linalg.norm(np.diff(line[:, :axes], axis=0), axis=1)
    line = _subdivided(line[np.append(True, gaps > SHORTEST_SEGMENT)])
    ends = np.stack([line[:-1], line[1:]], axis=1)
    runs = ends[:, 1, :2] - ends[:, 0, :2]
    headings = _mitred_headings(runs, is_loop) if is_mitred else np.stack([runs, runs], axis=1)
    before = np.roll(headings[:, 1], 1, axis=0)
    is_last = np.zeros(len(line) - 1, bool)
    if not is_loop:
        before[:1] = 0
        is_last[-1:] = True
    return ends, before, headings, is_last


def _mitred_headings(runs: np.ndarray, is_loop: bool) -> np.ndarray:
    """Return the `headings` of a line's segments, turned halfway to the next at each gentle corner."""
    lengths = np.linalg.norm(runs, axis=1, keepdims=True)
    own = runs / lengths
    headings = []
    for shift, end in ((1, slice(0, 1)), (-1, slice(-1, None))):
        other = np.roll(own, shift, axis=0)
        if not is_loop:
            other[end] = own[end]
        halfway = own + np.where((own * other).sum(axis=1, keepdims=True) > SHARPEST_MITRE, other, 0.0)
        headings.append(halfway * lengths / (halfway * own).sum(axis=1, keepdims=True))
    return np.stack(headings, axis=1)


def _subdivided(line: np.ndarray) -> np.ndarray:
    """Return an (n, 4) line with points put in, so that no segment is longer than `LONGEST_SEGMENT`."""
    lengths = np.linalg.norm(np.diff(line[:, :3], axis=0), axis=1)
    counts = np.ceil(lengths / LONGEST_SEGMENT)
    if counts.sum() > MAX_CURVE_SEGMENTS:
        raise KarstError("it is too long")
    old_indices = np.arange(len(line))
    # Where each new point lies, as a fractional index among the old ones.
    places = np.interp(np.arange(counts.sum() + 1), np.append(0, counts.cumsum()), old_indices)
    return np.column_stack([np.interp(places, old_indices, column) for column in line.T])


def _make_track(lines: Sequence[np.ndarray], kind: int, margin: float, *, is_mitred: bool = False) -> Track:
    """Make the track of some lines. Its boxes reach `margin` past the radius, and for a tunnel also in z."""
    parts = [_segments(line, kind, is_mitred) for line in lines if len(line) > 1]
    if not any(len(ends) for ends, *_ in parts):
        raise KarstError("it has no length")
    ends, before, headings, is_last = map(np.concatenate, zip(*parts, strict=True))
    if len(ends) > MAX_CURVE_SEGMENTS:
        raise KarstError("it is too long")
    # A short step counts as longer, which limits a run's segments. A long leap always begins a new run.
    steps = np.linalg.norm(np.diff(ends[:, 0, :3], axis=0, prepend=np.inf), axis=1)
    travelled = steps.clip(RUN_LENGTH / RUN_SEGMENTS, RUN_LENGTH).cumsum()
    runs = np.flatnonzero(np.diff(travelled // RUN_LENGTH, prepend=-1))
    centres, radii = ends[..., :3], ends[..., 3:]
    reach = radii + margin * np.array([1, 1, 1 if kind == TUNNEL else 0])
    lows = (centres - reach).min(axis=1)
    highs = (centres + reach).max(axis=1)
    boxes = np.stack([np.minimum.reduceat(lows, runs), np.maximum.reduceat(highs, runs)], axis=1)
    return Track(ends, before, headings, is_last, np.append(runs, len(ends)), boxes)


def curve_shape(
    lines: Sequence[np.ndarray],
    kind: int,
    *,
    blend: float,
    material: int | None,
    bank: float,
    depth: float,
    is_mitred: bool = False,
) -> Shape:
    """Make a tunnel, ridge, road or river along some lines, which are (n, 4): x, y, z and radius.

    `bank` and `depth` are as in `Profile`.
    """
    if kind == TUNNEL:
        track = _make_track(lines, kind, blend)
        return Tunnel(track.boxes, adds=False, blend=blend, material=material, track=track)
    track = _make_track(lines, kind, bank + blend + LEVEE, is_mitred=is_mitred)
    profile = Profile(kind, float(bank), float(depth), least_half_width=0.0)
    return Earthwork(track.boxes, adds=True, blend=blend, material=material, track=track, profile=profile)


def _runs_near(track: Track, points: np.ndarray, margin: float) -> np.ndarray:
    """Return the runs that come within `margin` of the rectangle round the points, seen from above."""
    low = points[:, :2].min(axis=0, initial=np.inf)
    high = points[:, :2].max(axis=0, initial=-np.inf)
    overlaps = (track.boxes[:, 0, :2] - margin <= high) & (track.boxes[:, 1, :2] + margin >= low)
    return np.flatnonzero(overlaps.all(axis=1))


@dataclass(frozen=True, eq=False)
class Tunnel(Shape):
    """A round tube along a curve, which is cut out of the ground."""

    track: Track

    def inside(self, points: np.ndarray, reach: float) -> np.ndarray:
        runs = _runs_near(self.track, points, reach)
        return _depths_in_tube(self.track, runs, np.ascontiguousarray(points, float), float(reach))


@dataclass(frozen=True, eq=False)
class Earthwork(Shape):
    """A ridge, a road or a river, with the banks that join it to the ground."""

    track: Track
    profile: Profile

    is_upright = True

    @property
    def is_river(self) -> bool:
        return self.profile.kind == RIVER

    def banks(self, points: np.ndarray, sampling: Sampling) -> Banks:
        """Measure (n, 3) points against the earthwork. A point whose z is NaN is judged from above."""
        runs = _runs_near(self.track, points, sampling.margin)
        profile = self.profile._replace(least_half_width=float(sampling.least_half_width))
        points = np.ascontiguousarray(points, float)
        return Banks(*_measure_banks(self.track, runs, points, profile, float(sampling.margin)).T)

    def inside(self, points: np.ndarray, reach: float) -> np.ndarray:
        return self.banks(points, Sampling(reach)).fill.clip(-reach, reach)

    def apply(
        self, points: np.ndarray, values: np.ndarray, heights: np.ndarray, sampling: Sampling
    ) -> np.ndarray:
        banks = self.banks(points, sampling)
        reach = sampling.limit + self.blend
        z = points[:, 2]
        fill_bottom = np.minimum(heights - FOOTING, banks.level - banks.radius - DECK)
        fill = self._weathered_inside(points, reach, sampling.geology) if self.natural else banks.fill
        fill = np.minimum(fill, z - fill_bottom)
        cut_top = np.maximum(heights, banks.level) + HEADROOM
        cut = np.minimum(banks.cut, cut_top - z)
        # The road itself is not rounded, so it lies just where the curve does.
        blend = self.blend if self.profile.kind == RIDGE else (banks.aside / 2).clip(0, self.blend)
        values = smooth_union(values, fill, blend, reach)
        values = -smooth_union(-values, cut, blend, reach)  # to cut rock is to add air
        return smooth_union(values, banks.deck, 0.0, reach)

    def paint_share(self, points: np.ndarray, least_half_width: float) -> np.ndarray:
        banks = self.banks(points, Sampling(least_half_width=least_half_width))
        if self.profile.kind == RIDGE:
            # The material fades out between these distances from the ridge's surface.
            moved = weathering.REACH * self.natural
            near = 0.6 + least_half_width / 2 + moved
            far = 1.5 + least_half_width + self.blend / 2 + moved
            return ramp(far, near, abs(banks.fill).astype(np.float32))
        bed_depth = self.profile.depth * banks.radius if self.is_river else 0.0
        is_at_its_level = abs(points[:, 2] - banks.level) < DECK + least_half_width + bed_depth
        shares = ramp(0.7, -0.3, banks.aside.astype(np.float32))  # it fades out across the edge
        shares[~is_at_its_level] = 0
        return shares

    def clears_plants(self, points: np.ndarray) -> np.ndarray:
        if self.profile.kind == RIDGE:
            return super().clears_plants(points)
        banks = self.banks(points, Sampling())
        is_at_its_level = abs(points[:, 2] - banks.level) < 2 * VERGE + self.profile.depth * banks.radius
        return (banks.aside < VERGE) & is_at_its_level

    def water(self, xy: np.ndarray, least_half_width: float) -> tuple[np.ndarray, np.ndarray]:
        """Return a river's water level at (n, 2) points, and its depth, which is below 0 on land."""
        points = np.column_stack([xy, np.full(len(xy), np.nan)])
        limit = 3 * least_half_width + 4  # m: how far past its boxes the water still has a level
        banks = self.banks(points, Sampling(limit, least_half_width))
        freeboard = self._freeboard(banks.radius)
        bed_depth = np.minimum(self.profile.depth * banks.radius, -banks.aside * BED_SLOPE)
        return banks.level - freeboard, bed_depth - freeboard

    def water_lines(self) -> list[np.ndarray]:
        """Return a river's lines as (n, 4): x, y, level and width. Each starts at its higher end."""
        ends = self.track.ends
        breaks = np.flatnonzero((ends[:-1, 1] != ends[1:, 0]).any(axis=1)) + 1
        lines = []
        for segments in np.split(ends, breaks):
            x, y, z, radius = np.vstack([segments[:, 0], segments[-1, 1]]).T
            line = np.column_stack([x, y, z - self._freeboard(radius), 2 * radius])
            lines.append(line if z[0] >= z[-1] else line[::-1])
        return lines

    def _freeboard(self, radius: np.ndarray) -> np.ndarray:
        """Return how far a river's water lies under its curve."""
        return FREEBOARD * np.minimum(self.profile.depth * radius, radius * BED_SLOPE)


@inline
def _is_near(track: Track, run: int, x: float, y: float, margin: float) -> bool:
    """Return whether a point is within `margin` of a run's box, seen from above."""
    boxes = track.boxes
    outside = max(boxes[run, 0, 0] - x, x - boxes[run, 1, 0], boxes[run, 0, 1] - y, y - boxes[run, 1, 1])
    return outside <= margin


@kernel
def _depths_in_tube(track: Track, runs: np.ndarray, points: np.ndarray, reach: float) -> np.ndarray:
    """Return how far inside the track's tube each point is, and no less than minus `reach`.

    Each segment is a sphere that is swept from one end to the other while its radius changes.
    """
    ends = track.ends
    out = np.full(len(points), -reach)
    for i in range(len(points)):
        for run in runs:
            if not _is_near(track, run, points[i, 0], points[i, 1], reach):
                continue
            for segment in range(track.runs[run], track.runs[run + 1]):
                # The point and the segment's end, both from the segment's start.
                x = points[i, 0] - ends[segment, 0, 0]
                y = points[i, 1] - ends[segment, 0, 1]
                z = points[i, 2] - ends[segment, 0, 2]
                dx = ends[segment, 1, 0] - ends[segment, 0, 0]
                dy = ends[segment, 1, 1] - ends[segment, 0, 1]
                dz = ends[segment, 1, 2] - ends[segment, 0, 2]
                start_radius = ends[segment, 0, 3]
                widening = ends[segment, 1, 3] - start_radius
                length = np.sqrt(dx * dx + dy * dy + dz * dz)
                along = (x * dx + y * dy + z * dz) / length
                aside = np.sqrt(max(x * x + y * y + z * z - along * along, 0.0))
                # The sphere that holds the point most deeply lies towards the wider end.
                sine = min(max(widening / length, -_STEEPEST_TAPER), _STEEPEST_TAPER)
                centre = min(max(along + aside * sine / np.sqrt(1 - sine * sine), 0.0), length)
                radius = start_radius + widening * centre / length
                out[i] = max(out[i], radius - np.sqrt(aside * aside + (along - centre) ** 2))
    return out


@inline
def _depth_in_trough(rise: float, aside: float, slope: float, bank: float) -> float:
    """Return how far a point is inside the space over a level floor with banks.

    The point is `rise` above the floor and `aside` past its edge. The banks rise at `slope`, then three times
    as steeply, and `bank` from the edge they are walls. Upside down, this is an embankment.
    """
    gentle = (rise - slope * aside) / np.sqrt(1 + slope * slope)
    steep = (rise - slope * (3 * aside - bank)) / np.sqrt(1 + 9 * slope * slope)
    return min(rise, gentle, steep, bank - aside)


@inline
def _depths_in_profile(
    profile: Profile, rise: float, away: float, radius: float
) -> tuple[float, float, float]:
    """Return the fill, cut and deck of `Banks`, for a point `away` from a foot and `rise` above it."""
    aside = away - radius
    bank = profile.bank
    if profile.kind == RIDGE:
        # A round crest runs out into flanks at 45 degrees, which steepen to a slope of 3 and end in walls.
        crest = radius - (np.sqrt(away * away + rise * rise) if rise > away else (away + rise) * np.sqrt(0.5))
        steep = (bank - rise - 3 * aside + radius) / np.sqrt(10)
        return min(crest, steep, bank - aside), FAR_OUTSIDE, FAR_OUTSIDE
    if profile.kind == ROAD:
        embankment = _depth_in_trough(-rise, aside, FILL_SLOPE, bank)
        cutting = _depth_in_trough(rise, aside, CUT_SLOPE, bank)
        deck = min(-rise, -aside, rise + DECK)
        return embankment, cutting, deck
    depth = profile.depth * radius
    levee = _depth_in_trough(-rise, aside - LEVEE, FILL_SLOPE, bank)
    bed = _depth_in_trough(rise + depth, aside + depth / BED_SLOPE, BED_SLOPE, bank + 2 * depth / BED_SLOPE)
    return levee, min(bed, bank - aside), FAR_OUTSIDE


@kernel
def _measure_banks(
    track: Track, runs: np.ndarray, points: np.ndarray, profile: Profile, margin: float
) -> np.ndarray:
    """Return a row with the fields of `Banks` for each point. One whose z is NaN is judged from above."""
    ends = track.ends
    out = np.zeros((len(points), 6))
    furthest = profile.bank + LEVEE + margin
    for i in range(len(points)):
        out[i, _FILL] = FAR_OUTSIDE
        out[i, _CUT] = FAR_OUTSIDE
        out[i, _DECK] = FAR_OUTSIDE
        out[i, _ASIDE] = -FAR_OUTSIDE
        least_distance = np.inf
        for run in runs:
            if not _is_near(track, run, points[i, 0], points[i, 1], margin):
                continue
            for segment in range(track.runs[run], track.runs[run + 1]):
                # The point and the segment's end, both from the segment's start.
                x = points[i, 0] - ends[segment, 0, 0]
                y = points[i, 1] - ends[segment, 0, 1]
                dx = ends[segment, 1, 0] - ends[segment, 0, 0]
                dy = ends[segment, 1, 1] - ends[segment, 0, 1]
                start_x, start_y = track.headings[segment, 0, 0], track.headings[segment, 0, 1]
                end_x, end_y = track.headings[segment, 1, 0], track.headings[segment, 1, 1]
                # How far the point is past the start, and how far apart the ends are there, times the length.
                along = x * start_x + y * start_y
                span = dx * end_x + dy * end_y + x * (start_x - end_x) + y * (start_y - end_y)
                if along < 0 and x * track.before[segment, 0] + y * track.before[segment, 1] < -_FOOT_SLACK:
                    continue  # the foot is on an earlier segment
                if along > span + _FOOT_SLACK and not track.is_last[segment]:
                    continue  # the foot is on a later segment
                share = min(max(along / max(span, _FOOT_SLACK), 0.0), 1.0)
                away = np.sqrt((x - share * dx) ** 2 + (y - share * dy) ** 2)
                start_radius = ends[segment, 0, 3]
                widening = ends[segment, 1, 3] - start_radius
                radius = max(start_radius + share * widening, profile.least_half_width)
                aside = away - radius
                if aside > furthest:
                    continue
                climb = ends[segment, 1, 2] - ends[segment, 0, 2]
                level = ends[segment, 0, 2] + share * climb
                rise = 0.0 if np.isnan(points[i, 2]) else points[i, 2] - level
                # The cosine of the gradient scales the depths, so that no distance is overstated.
                squared_length = dx * dx + dy * dy
                squared_run = squared_length * min(max(span / squared_length, 0.25), 1.0) ** 2
                cosine = np.sqrt(squared_run / (squared_run + climb * climb))
                for column, inside in enumerate(_depths_in_profile(profile, rise, away, radius)):
                    out[i, column] = max(out[i, column], inside * cosine)
                # This squared distance only ranks the feet.
                distance = max(aside, 0.0) ** 2 + rise * rise + _CENTRE_BIAS * away
                if distance < least_distance:
                    least_distance = distance
                    out[i, _ASIDE] = aside
                    out[i, _LEVEL] = level
                    out[i, _RADIUS] = radius
    return out
