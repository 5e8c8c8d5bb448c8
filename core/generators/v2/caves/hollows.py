"""Works out what the pieces of caves make under each point, before any height is known."""

from typing import Any, NamedTuple

import numpy as np

from ....basics.arrays import rectangle_round
from ....basics.jit import helper, inline, kernel
from ....basics.noise import noise2
from ....basics.scalars import ONE, ZERO, Real, clamp, f32, higher, lerp, lower, smoothstep
from ...noises import noise_seed
from ...relief import length, ramp
from ...surface import Surface
from . import pieces
from .pieces import AIR_KINDS, MOUND, PASSAGE, POOL, REACH, SLOT, STONE, TUBE

BAY_NOISE, BUMP_NOISE, RIB_NOISE = 320, 321, 322

Box = tuple[float, float, float, float]  # west, south, east and north
RUN = 12  # pieces, which follow one another through a cave, and so lie close together
FAR = 1e3  # m: stands for no piece
NATURALS = (1.1, 0.6, 0.6, 1.6, 1.8)  # how far each kind of air is weathered
BAY_SIZE, BUMP_SIZE, RIB_SIZE = 17.0, 4.5, 0.8  # m: the widths of the noises
BAY_DEPTH = 3.0  # m by which the first of those moves the wall of a hall
UNDERCUT = 0.6  # of its rounding, by which a wall's curve goes on under the floor
FLARE = 1.6  # m by which a rim in gentle land falls back
FLARE_COVER = 15.0  # m of rock, past which no roof comes near a rim
FREEBOARD = 0.22  # m from a floor down to its water
BANK = 2.5  # m past a stream or a pool over which its water has a level

HOLLOW = np.dtype(
    [
        # Each kind of air is a box with round edges.
        ("inside", f32, AIR_KINDS),  # m from its outline, or -`FAR`
        ("bottom", f32, AIR_KINDS),
        ("roof", f32, AIR_KINDS),
        ("rounding", f32, AIR_KINDS),
        ("floor", f32),
        ("natural", f32),
        ("outward_x", f32),  # the direction away from the middle line, which is shorter near that
        ("outward_y", f32),
        ("aside", f32),  # m from the middle of the nearest aisle
        ("water", f32),  # its level, or NaN
        ("rubble", f32),  # from 0 to 1
        ("ragged", f32),  # noise, centred on 0
        ("top", f32),  # the height of the land
        ("flare", f32),  # m by which the walls fall back at that height
        # The nearest stone. Its other numbers are as in `Piece`.
        ("to_stone", f32),  # m from its middle
        ("radius", f32),
        ("height", f32),
        ("standing", f32),
        ("hanging", f32),
        ("past_others", f32),  # m from the outline of the second nearest
    ]
)

_rounding_of = inline(pieces.rounding_of)


class Hollows(NamedTuple):
    """The caves under some points."""

    slots: np.ndarray  # for each point, its row in the table, or -1 if no cave is near
    table: np.ndarray  # of `HOLLOW`

    def flare_under(self, surface: Surface) -> None:
        """Widen the rims, in place, where the caves meet the surface over the same points."""
        rows = self.slots >= 0
        self.table["top"] = surface.height[rows]
        is_near = self.table["top"] - self.table["roof"].max(axis=1) < FLARE_COVER
        self.table["flare"] = is_near * (
            FLARE * ramp(1.6, 0.7, length(surface.slope_x[rows], surface.slope_y[rows]))
        )


class _Nearest(NamedTuple):
    """A point as one piece sees it."""

    x: Real  # m from the nearest point of its middle line
    y: Real
    distance: Real
    floor: Real  # the piece's own numbers there
    half_width: Real
    height: Real


@inline
def _nearest(piece: Any, x: float, y: float) -> _Nearest:
    run_x, run_y = f32(piece.end_x - piece.x), f32(piece.end_y - piece.y)
    off_x, off_y = f32(x - piece.x), f32(y - piece.y)
    share = clamp((off_x * run_x + off_y * run_y) / (run_x * run_x + run_y * run_y + f32(1e-9)), ZERO, ONE)
    off_x, off_y = off_x - share * run_x, off_y - share * run_y
    return _Nearest(
        off_x,
        off_y,
        np.sqrt(off_x * off_x + off_y * off_y),
        lerp(f32(piece.floor), f32(piece.end_floor), share),
        lerp(f32(piece.half_width), f32(piece.end_half_width), share),
        lerp(f32(piece.height), f32(piece.end_height), share),
    )


@inline
def _box_of(piece: Any) -> Box:
    reach = max(piece.half_width, piece.end_half_width) + REACH
    west, east = min(piece.x, piece.end_x), max(piece.x, piece.end_x)
    south, north = min(piece.y, piece.end_y), max(piece.y, piece.end_y)
    return west - reach, south - reach, east + reach, north + reach


@inline
def _meets(boxes: np.ndarray, row: int, box: Box) -> bool:
    """Return whether one row of some boxes overlaps another box."""
    along_x = (boxes[row, 0] < box[2]) & (boxes[row, 2] > box[0])
    return along_x & (boxes[row, 1] < box[3]) & (boxes[row, 3] > box[1])


@helper
def _pieces_in(all_pieces: np.ndarray, box: Box) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the pieces that reach a box, their own boxes, and a box round each `RUN` of them."""
    chosen, boxes, count = np.empty_like(all_pieces), np.empty((len(all_pieces), 4)), 0
    runs = np.empty((len(all_pieces) // RUN + 1, 4))
    for piece in all_pieces:
        own = _box_of(piece)
        for side in range(4):
            boxes[count, side] = own[side]
        if _meets(boxes, count, box):
            chosen[count] = piece
            for side in range(4):
                known = runs[count // RUN, side] if count % RUN else own[side]
                runs[count // RUN, side] = min(known, own[side]) if side < 2 else max(known, own[side])
            count += 1
    return chosen[:count], boxes, runs[: (count + RUN - 1) // RUN]


@inline
def _blend_air(near: np.ndarray, x: float, y: float, weights: np.ndarray, hollow: Any) -> bool:
    """Fill in a point's air and its smooth floor, and return whether any piece of air reaches it."""
    total = ZERO
    hollow.floor = hollow.natural = hollow.outward_x = hollow.outward_y = ZERO
    hollow.aside = FAR
    for kind in range(AIR_KINDS):
        weights[kind] = hollow.bottom[kind] = hollow.roof[kind] = hollow.rounding[kind] = ZERO
        hollow.inside[kind] = -FAR
    for piece in near:
        kind = piece.kind
        if kind >= AIR_KINDS:
            continue
        at = _nearest(piece, x, y)
        inside = at.half_width - at.distance
        if inside <= -REACH:
            continue
        # The nearest piece counts by far the most, and none counts at the end of its reach.
        off_core = higher(at.distance - higher(at.half_width - f32(3), ZERO), ZERO)
        weight = (lower(inside + f32(REACH), f32(4)) + f32(1e-3)) ** 2 / (off_core * off_core + f32(4)) ** 3
        rounding = f32(_rounding_of(at.half_width, at.height))
        bottom = f32(-UNDERCUT) * rounding
        if kind == TUBE:
            bottom = f32(piece.lift)
            rounding = lower(rounding, (at.height - bottom) * f32(0.5))
        total += weight
        weights[kind] += weight
        hollow.inside[kind] = higher(hollow.inside[kind], inside)
        hollow.bottom[kind] += weight * bottom
        hollow.roof[kind] += weight * at.height
        hollow.rounding[kind] += weight * rounding
        hollow.floor += weight * at.floor
        hollow.natural += weight * f32(NATURALS[kind] * piece.weathering)
        hollow.outward_x += weight * at.x / higher(at.distance, f32(1.5))
        hollow.outward_y += weight * at.y / higher(at.distance, f32(1.5))
        if kind in (PASSAGE, SLOT):
            hollow.aside = lower(hollow.aside, at.distance)
    if total == ZERO:
        return False
    hollow.floor /= total
    hollow.natural /= total
    hollow.outward_x /= total
    hollow.outward_y /= total
    for kind in range(AIR_KINDS):
        if weights[kind] > ZERO:
            hollow.bottom[kind] = hollow.floor + hollow.bottom[kind] / weights[kind]
            hollow.roof[kind] = hollow.floor + hollow.roof[kind] / weights[kind]
            hollow.rounding[kind] /= weights[kind]
        else:
            hollow.roof[kind] = -np.inf
    return True


@inline
def _shape_floor(near: np.ndarray, x: float, y: float, noises: tuple[Real, Real], hollow: Any) -> None:
    """Heap rubble on a point's smooth floor, and sink streams and pools into it."""
    bays, bumps = noises
    heaped = sunk = wet = ZERO
    hollow.water, hollow.rubble, hollow.ragged = np.nan, ZERO, bays + f32(0.6) * bumps
    hollow.top = hollow.flare = ZERO
    for piece in near:
        if AIR_KINDS <= piece.kind < STONE:
            at = _nearest(piece, x, y)
            outside = at.distance - at.half_width * (ONE + f32(0.5) * bays) + f32(0.6) * bumps
            if piece.kind == MOUND:
                share = smoothstep(0.15, -1.1, outside / at.half_width)
                heaped = higher(heaped, at.height * share)
                hollow.rubble = higher(hollow.rubble, smoothstep(0.0, 0.2, share))
            elif outside < BANK:
                shelf = f32(0.8) * at.half_width if piece.kind == POOL else f32(0.8)
                sunk = higher(sunk, at.height * smoothstep(0.0, 1.0, (ONE - outside) / (ONE + shelf)))
                wet = higher(wet, smoothstep(BANK, 0.5, outside))
                hollow.water = hollow.floor - f32(FREEBOARD)
    banks = smoothstep(1.0, 5.0, hollow.aside) * f32(0.8) + f32(0.2)
    rough = (
        banks * (f32(0.35) + f32(0.5) * higher(bumps + bays, f32(-0.7))) * (ONE + f32(0.6) * hollow.rubble)
    )
    hollow.floor += heaped + rough * (ONE - wet) - sunk


@inline
def _find_stones(near: np.ndarray, x: float, y: float, ribs: Real, hollow: Any) -> None:
    """Fill in the two stones whose outlines are nearest to a point."""
    nearest = second = f32(FAR)
    hollow.to_stone, hollow.radius, hollow.height, hollow.standing, hollow.hanging = FAR, ONE, ONE, ZERO, ZERO
    for piece in near:
        if piece.kind == STONE:
            off_x, off_y, radius = f32(x - piece.x), f32(y - piece.y), f32(piece.half_width)
            distance = np.sqrt(off_x * off_x + off_y * off_y)
            gap = distance - radius
            if gap < REACH:
                second = lower(second, higher(gap, nearest))
                if gap < nearest:
                    nearest = gap
                    hollow.to_stone = distance + abs(ribs) * f32(0.3) * lower(distance, ONE)
                    hollow.radius, hollow.height = radius, piece.height
                    hollow.standing, hollow.hanging = piece.standing, piece.hanging
    hollow.past_others = second


@kernel
def _fill(seed: int, all_pieces: np.ndarray, x: np.ndarray, y: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """Write each point's row to `slots`, and return the table."""
    slots.fill(-1)
    in_box, boxes, runs = _pieces_in(all_pieces, rectangle_round(x, y))
    near, table = np.empty_like(in_box), np.empty(len(x) if len(in_box) else 0, HOLLOW)
    weights, filled = np.empty(AIR_KINDS, f32), 0
    for i in range(len(table)):
        point, count = (x[i], y[i], x[i], y[i]), 0
        for run in range(len(runs)):
            if _meets(runs, run, point):
                for row in range(run * RUN, min((run + 1) * RUN, len(in_box))):
                    if _meets(boxes, row, point):
                        near[count] = in_box[row]
                        count += 1
        hollow = table[filled]
        if count and _blend_air(near[:count], x[i], y[i], weights, hollow):
            bays, _, _ = noise2(noise_seed(seed, BAY_NOISE), x[i] / BAY_SIZE, y[i] / BAY_SIZE)
            bumps, _, _ = noise2(noise_seed(seed, BUMP_NOISE), x[i] / BUMP_SIZE, y[i] / BUMP_SIZE)
            ribs, _, _ = noise2(noise_seed(seed, RIB_NOISE), x[i] / RIB_SIZE, y[i] / RIB_SIZE)
            for kind in (pieces.ROOM, pieces.SHAFT):
                hollow.inside[kind] += f32(BAY_DEPTH) * bays * smoothstep(-REACH, -3.0, hollow.inside[kind])
            _shape_floor(near[:count], x[i], y[i], (bays, bumps), hollow)
            _find_stones(near[:count], x[i], y[i], ribs, hollow)
            slots[i] = filled
            filled += 1
    return table[:filled].copy()


def hollows_under(seed: int, all_pieces: np.ndarray, x: np.ndarray, y: np.ndarray) -> Hollows | None:
    """Return the caves that some pieces make under the points (x[i], y[i]), or None if they make none."""
    if not len(all_pieces):
        return None
    slots = np.empty(len(x), np.int32)
    table = _fill(seed, all_pieces, x, y, slots)
    return Hollows(slots, table) if len(table) else None
