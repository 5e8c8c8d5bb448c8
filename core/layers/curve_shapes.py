"""Tunnels, ridges, roads and rivers along curves.

All but tunnels are a profile round each foot of a point: a place where, seen from above, the curve is nearer
than just before and after. So a road is level across at any gradient, and the legs of a hairpin both count.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..basics.errors import KarstError
from ..basics.jit import inline, kernel
from ..basics.limits import MAX_CURVE_SEGMENTS
from ..generators.relief import ramp
from .shape import Shape, Sight, united

TUNNEL, RIDGE, ROAD, RIVER = range(4)
LONGEST, RUN, RUN_LENGTH = 16.0, 16, 24.0  # m of a segment; segments and metres that share a box
CUT_SLOPE, FILL_SLOPE, BED_SLOPE = 1.1, 0.7, 0.6
DECK = 2.0  # m of rock under a road that no bank of its own cuts away
LEVEE = 1.5  # m of level ground beside a river
FREEBOARD = 0.15  # of a river's depth: how far its water lies under the curve
FOOTING, HEADROOM = 16.0, 64.0  # m under the generated ground that banks fill, and over it that they cut
VERGE = 3.5  # m beside a road or a river where nothing grows
NOTHING = -1e9


class Track(NamedTuple):
    ends: np.ndarray  # (n, 2, 4): x, y, z and radius
    before: np.ndarray  # (n, 2): the level way of the segment before, or zero
    is_last: np.ndarray  # (n,)
    runs: np.ndarray  # (m + 1,): the first segment in each box
    boxes: np.ndarray  # (m, 2, 3)


class Profile(NamedTuple):
    kind: int
    bank: float  # m beside its edge at which a bank has become a wall
    depth: float  # of a river, as a share of its radius
    grain: float


class Banks(NamedTuple):
    """For each point: how far within these three it is, and what its nearest foot is like."""

    fill: np.ndarray
    cut: np.ndarray
    deck: np.ndarray
    aside: np.ndarray  # m past the edge
    level: np.ndarray  # the curve's height
    radius: np.ndarray


def _segments(line: np.ndarray, kind: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    axes, is_loop = 3 if kind == TUNNEL else 2, np.array_equal(line[0], line[-1])
    line = line[np.append(True, np.linalg.norm(np.diff(line[:, :axes], axis=0), axis=1) > 1e-4)]
    counts = np.ceil(np.linalg.norm(np.diff(line[:, :3], axis=0), axis=1) / LONGEST)
    if counts.sum() > MAX_CURVE_SEGMENTS:
        raise KarstError("it is too long")
    places = np.interp(np.arange(counts.sum() + 1), np.append(0, counts.cumsum()), np.arange(len(line)))
    line = np.column_stack([np.interp(places, np.arange(len(line)), column) for column in line.T])
    ends, is_last = np.stack([line[:-1], line[1:]], axis=1), np.zeros(len(line) - 1, bool)
    before = np.roll(ends[:, 1, :2] - ends[:, 0, :2], 1, axis=0)
    if not is_loop:
        before[:1], is_last[-1:] = 0, True
    return ends, before, is_last


def _track(lines: Sequence[np.ndarray], kind: int, margin: float) -> Track:
    parts = [_segments(line, kind) for line in lines if len(line) > 1]
    if not sum(len(part[0]) for part in parts):
        raise KarstError("it has no length")
    ends, before, is_last = map(np.concatenate, zip(*parts, strict=True))
    if len(ends) > MAX_CURVE_SEGMENTS:
        raise KarstError("it is too long")
    travelled = np.linalg.norm(np.diff(ends[:, 0, :3], axis=0, prepend=np.inf), axis=1).clip(
        RUN_LENGTH / RUN, RUN_LENGTH
    )
    runs = np.flatnonzero(np.diff(travelled.cumsum() // RUN_LENGTH, prepend=-1))
    reach = ends[..., 3:] + margin * np.array([1, 1, kind == TUNNEL])
    lows, highs = (ends[..., :3] - reach).min(axis=1), (ends[..., :3] + reach).max(axis=1)
    boxes = np.stack([np.minimum.reduceat(lows, runs), np.maximum.reduceat(highs, runs)], axis=1)
    return Track(ends, before, is_last, np.append(runs, len(ends)), boxes)


def curve_shape(
    lines: Sequence[np.ndarray], kind: int, *, blend: float, material: int | None, bank: float, depth: float
) -> Shape:
    """`lines` are (n, 4): x, y, z and radius."""
    if kind == TUNNEL:
        track = _track(lines, kind, blend)
        return Tunnel(track.boxes, False, blend, material, track)
    track = _track(lines, kind, bank + blend + LEVEE)
    return Earthwork(track.boxes, True, blend, material, track, Profile(kind, float(bank), float(depth), 0.0))


def _runs_near(track: Track, points: np.ndarray, margin: float) -> np.ndarray:
    low, high = points[:, :2].min(axis=0, initial=np.inf), points[:, :2].max(axis=0, initial=-np.inf)
    return np.flatnonzero(
        ((track.boxes[:, 0, :2] - margin <= high) & (track.boxes[:, 1, :2] + margin >= low)).all(axis=1)
    )


@dataclass(frozen=True, eq=False)
class Tunnel(Shape):
    track: Track

    def inside(self, points: np.ndarray, reach: float) -> np.ndarray:
        runs = _runs_near(self.track, points, reach)
        return _in_tube(self.track, runs, np.ascontiguousarray(points, float), float(reach))


@dataclass(frozen=True, eq=False)
class Earthwork(Shape):
    track: Track
    profile: Profile

    is_upright = True

    def banks(self, points: np.ndarray, sight: Sight) -> Banks:
        runs, profile = (
            _runs_near(self.track, points, sight.margin),
            self.profile._replace(grain=float(sight.grain)),
        )
        return Banks(
            *_banks(self.track, runs, np.ascontiguousarray(points, float), profile, float(sight.margin)).T
        )

    def apply(self, points: np.ndarray, values: np.ndarray, heights: np.ndarray, sight: Sight) -> np.ndarray:
        banks, reach, z = self.banks(points, sight), sight.limit + self.blend, points[:, 2]
        fill = np.minimum(banks.fill, z - np.minimum(heights - FOOTING, banks.level - banks.radius - DECK))
        cut = np.minimum(banks.cut, np.maximum(heights, banks.level) + HEADROOM - z)
        # The road itself is not rounded, so it lies just where the curve does.
        blend = self.blend if self.profile.kind == RIDGE else (banks.aside / 2).clip(0, self.blend)
        return united(-united(-united(values, fill, blend, reach), cut, blend, reach), banks.deck, 0.0, reach)

    def coat(self, points: np.ndarray, grain: float) -> np.ndarray:
        banks = self.banks(points, Sight(grain=grain))
        if self.profile.kind == RIDGE:
            return ramp(1.5 + grain + self.blend / 2, 0.6 + grain / 2, abs(banks.fill).astype(np.float32))
        on_it = abs(points[:, 2] - banks.level) < DECK + grain + self.profile.depth * banks.radius * (
            self.profile.kind == RIVER
        )
        return ramp(0.7, -0.3, banks.aside.astype(np.float32)) * on_it

    def clears(self, points: np.ndarray) -> np.ndarray:
        banks = self.banks(points, Sight())
        is_near = abs(points[:, 2] - banks.level) < 2 * VERGE + self.profile.depth * banks.radius
        return (banks.aside < VERGE) & is_near & (self.profile.kind != RIDGE)

    def water(self, xy: np.ndarray, grain: float) -> tuple[np.ndarray, np.ndarray]:
        """A river's level at (n, 2) points, and its depth, which is below 0 on land."""
        banks = self.banks(np.column_stack([xy, np.full(len(xy), np.nan)]), Sight(3 * grain + 4, grain))
        deepest = self.profile.depth * banks.radius
        freeboard = FREEBOARD * np.minimum(deepest, banks.radius * BED_SLOPE)
        return banks.level - freeboard, np.minimum(deepest, -banks.aside * BED_SLOPE) - freeboard


@inline
def _is_near(track: Track, run: int, x: float, y: float, margin: float) -> bool:
    boxes = track.boxes
    return (
        max(boxes[run, 0, 0] - x, x - boxes[run, 1, 0], boxes[run, 0, 1] - y, y - boxes[run, 1, 1]) <= margin
    )


@kernel
def _in_tube(track: Track, runs: np.ndarray, points: np.ndarray, reach: float) -> np.ndarray:
    ends, out = track.ends, np.full(len(points), -reach)
    for i in range(len(points)):
        for run in runs:
            if not _is_near(track, run, points[i, 0], points[i, 1], reach):
                continue
            for at in range(track.runs[run], track.runs[run + 1]):
                x, y, z = (
                    points[i, 0] - ends[at, 0, 0],
                    points[i, 1] - ends[at, 0, 1],
                    points[i, 2] - ends[at, 0, 2],
                )
                dx, dy = ends[at, 1, 0] - ends[at, 0, 0], ends[at, 1, 1] - ends[at, 0, 1]
                dz, widening = ends[at, 1, 2] - ends[at, 0, 2], ends[at, 1, 3] - ends[at, 0, 3]
                length = np.sqrt(dx * dx + dy * dy + dz * dz)
                along, sine = (x * dx + y * dy + z * dz) / length, min(max(widening / length, -0.99), 0.99)
                aside = np.sqrt(max(x * x + y * y + z * z - along * along, 0.0))
                nearest = min(max(along + aside * sine / np.sqrt(1 - sine * sine), 0.0), length)
                radius = ends[at, 0, 3] + widening * nearest / length
                out[i] = max(out[i], radius - np.sqrt(aside * aside + (along - nearest) ** 2))
    return out


@inline
def _over_bank(rise: float, aside: float, slope: float, bank: float) -> float:
    """How far within the space over a floor whose sides rise at `slope`, then steeply, and then straight."""
    gentle = (rise - slope * aside) / np.sqrt(1 + slope * slope)
    steep = (rise - slope * (3 * aside - bank)) / np.sqrt(1 + 9 * slope * slope)
    return min(rise, gentle, steep, bank - aside)


@inline
def _profile(profile: Profile, rise: float, away: float, radius: float) -> tuple[float, float, float]:
    """Fill, cut and deck, at a point `away` from a foot and `rise` above it."""
    aside, bank = away - radius, profile.bank
    if profile.kind == RIDGE:
        crest = radius - (np.sqrt(away * away + rise * rise) if rise > away else (away + rise) * np.sqrt(0.5))
        return min(crest, (bank - rise - 3 * aside + radius) / np.sqrt(10), bank - aside), NOTHING, NOTHING
    if profile.kind == ROAD:
        deck = min(-rise, -aside, rise + DECK)
        return _over_bank(-rise, aside, FILL_SLOPE, bank), _over_bank(rise, aside, CUT_SLOPE, bank), deck
    depth = profile.depth * radius
    bed = _over_bank(rise + depth, aside + depth / BED_SLOPE, BED_SLOPE, bank + 2 * depth / BED_SLOPE)
    return _over_bank(-rise, aside - LEVEE, FILL_SLOPE, bank), min(bed, bank - aside), NOTHING


@kernel
def _banks(track: Track, runs: np.ndarray, points: np.ndarray, profile: Profile, margin: float) -> np.ndarray:
    """A row of `Banks` for each point. One whose z is NaN is judged from above."""
    ends, out = track.ends, np.zeros((len(points), 6))
    furthest = profile.bank + LEVEE + margin
    for i in range(len(points)):
        out[i, 0], out[i, 1], out[i, 2], out[i, 3], least = NOTHING, NOTHING, NOTHING, -NOTHING, np.inf
        for run in runs:
            if not _is_near(track, run, points[i, 0], points[i, 1], margin):
                continue
            for at in range(track.runs[run], track.runs[run + 1]):
                x, y = points[i, 0] - ends[at, 0, 0], points[i, 1] - ends[at, 0, 1]
                dx, dy = ends[at, 1, 0] - ends[at, 0, 0], ends[at, 1, 1] - ends[at, 0, 1]
                along, squared = x * dx + y * dy, dx * dx + dy * dy
                if (along < 0 and x * track.before[at, 0] + y * track.before[at, 1] < -1e-9) or (
                    along > squared + 1e-9 and not track.is_last[at]
                ):
                    continue
                share, climb = min(max(along / squared, 0.0), 1.0), ends[at, 1, 2] - ends[at, 0, 2]
                away = np.sqrt((x - share * dx) ** 2 + (y - share * dy) ** 2)
                radius = max(ends[at, 0, 3] + share * (ends[at, 1, 3] - ends[at, 0, 3]), profile.grain)
                if away - radius > furthest:
                    continue
                level = ends[at, 0, 2] + share * climb
                rise = 0.0 if np.isnan(points[i, 2]) else points[i, 2] - level
                upright = np.sqrt(squared / (squared + climb * climb))  # so that no distance is overstated
                for column, inside in enumerate(_profile(profile, rise, away, radius)):
                    out[i, column] = max(out[i, column], inside * upright)
                distance = max(away - radius, 0.0) ** 2 + rise * rise + 1e-3 * away
                if distance < least:
                    least, out[i, 3], out[i, 4], out[i, 5] = distance, away - radius, level, radius
    return out
