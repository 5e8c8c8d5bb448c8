"""Breaks any density into blocks, along a lattice of beds and joints.

Each block adds a linear function of its own to the density, so it has a flat face, and a step lies between
it and the next. That sum jumps at the joints, and only its sign is kept there: the result is the distance
to the nearest ground of the other sign, in the point's own block or in one of seven round it.
Blocks in a density are the idea of Paris and others, "Modeling rocky scenery using implicit blocks" (2020).
"""

from typing import Any, NamedTuple

import numpy as np

from ..basics.jit import inline
from ..basics.noise import hash_component, lattice_hash
from ..basics.scalars import HALF, ONE, TWO, ZERO, Real, f32, higher, lerp, lower, smoothstep
from ..shading.geology import BED_SHIFT, BED_WAVES, FOLD_HEIGHTS, FOLD_WAVES, JOINT_WAVE, REPEAT, Geology
from .noises import noise_seed

UNSEEN = 0.35  # blocks: the least distance along the beds to one that is not among the eight
BLOCK_NOISE = 290  # and the next

# The most slope that a block's own face has: by its tilt, and by the ground's for each unit of `Face.gain`.
TILT_SLOPE, GROUND_SLOPE = 0.7, 0.9
FURTHEST_V = 0.63  # from a block's middle to its corner
Triple = tuple[Any, Any, Any]


class Place(NamedTuple):
    """A point in a lattice. Each coordinate is split, so that float32 is as fine far from the origin."""

    first_u: Any  # an int32 multiple of `REPEAT`
    first_v: Any
    first_w: Any
    u: Real  # the rest
    v: Real
    w: Real
    stretch_w: Real  # how fast w grows here, against even beds of great blocks


class Bed(NamedTuple):
    """A point as one bed sees it, with the four blocks of that bed whose middles lie round it."""

    number: Any
    v: Real  # from the middle of the lower row
    row: Any  # that row's number
    low_u: Real  # from the middle of that row's first block
    low_block: Any  # that block's number
    high_u: Real  # and likewise in the next row
    high_block: Any
    nearest: Real  # the squared distance from the nearest of the four middles
    own_u: Real  # from that one
    own_v: Real
    own_column: Any  # that block's numbers
    own_row: Any
    stretch_u: Real  # how fast u and v grow here, against even blocks
    stretch_v: Real


class Face(NamedTuple):
    """How the blocks round one point meet the ground."""

    amount: Real  # from 0 to 1
    gain: Real  # multiplies the density, which gives the blocks' own faces a slope of about 1 again
    undercut: Real  # from 0 to 1: how far soft beds recede
    steps: Triple  # what that product gains over one block, along u, v and w


class Side(NamedTuple):
    """What is known of a point before a bed is searched."""

    face: Face
    sign: Real  # 1 in rock, and -1 in air
    density: Real  # without the blocks, times the face's gain
    to_bed: Real  # m


@inline
def fold_at(x: float, y: float) -> Triple:
    """Return how far folding moves the rock over a point, along each axis."""
    return (
        FOLD_HEIGHTS[0] * np.sin(y * FOLD_WAVES[0]),
        FOLD_HEIGHTS[1] * np.sin(x * FOLD_WAVES[1]),
        FOLD_HEIGHTS[2] * np.sin((x + y) * FOLD_WAVES[2]),
    )


@inline
def _zigzag(value: Real, frequency: float) -> Real:
    """Return a triangle wave whose slope is 1 or -1."""
    phase = value * f32(frequency)
    return (abs(phase - np.floor(phase) - HALF) - f32(0.25)) * f32(1 / frequency)


@inline
def _zigzag_slope(value: Real, frequency: float) -> Real:
    return ONE if _fraction(value * f32(frequency)) > HALF else -ONE


@inline
def _split(axis: Triple, x: float, y: float, z: float) -> tuple[Any, Real]:
    along = axis[0] * x + axis[1] * y + axis[2] * z
    first = np.floor(along * (1 / REPEAT)) * REPEAT
    return np.int32(first), f32(along - first)


@inline
def place_in(geology: Geology, x: float, y: float, z: float) -> Place:
    """Return where a folded position lies in a lattice."""
    first_u, u = _split(geology.to_u, x, y, z)
    first_v, v = _split(geology.to_v, x, y, z)
    first_w, w = _split(geology.to_w, x, y, z)
    uneven = f32(BED_WAVES[0][1]) * _zigzag(w, BED_WAVES[0][0])
    uneven += f32(BED_WAVES[1][1]) * _zigzag(w, BED_WAVES[1][0])
    first_bed = np.int32(first_w * np.int32(geology.beds))
    stretch = ONE + f32(BED_WAVES[0][1]) * _zigzag_slope(w, BED_WAVES[0][0])
    stretch += f32(BED_WAVES[1][1]) * _zigzag_slope(w, BED_WAVES[1][0])
    return Place(
        first_u, first_v, first_bed, u, v, (w + uneven) * f32(geology.beds), stretch * f32(geology.beds)
    )


@inline
def _fraction(value: Real) -> Real:
    return value - np.floor(value)


@inline
def _bed_shift(geology: Geology, bed: Any, axis: int) -> Real:
    """Return the share of a block by which a bed's joints are shifted, along u or v."""
    return _fraction(f32(np.int32(bed & REPEAT - 1)) * f32(geology.shift * BED_SHIFT[axis]))


@inline
def bed_at(geology: Geology, place: Place, bed: Real) -> Bed:
    """Return a place as the bed sees it that begins at the whole number `bed` of its w."""
    number = np.int32(place.first_w + np.int32(bed))
    u, v = place.u + _bed_shift(geology, number, 0), place.v + _bed_shift(geology, number, 1)
    stretch_u = ONE + f32(geology.wobble) * _zigzag_slope(u, JOINT_WAVE)
    stretch_v = ONE + f32(geology.wobble) * _zigzag_slope(v, JOINT_WAVE)
    u += f32(geology.wobble) * _zigzag(u, JOINT_WAVE)
    v += f32(geology.wobble) * _zigzag(v, JOINT_WAVE)
    row = np.floor(v)
    v -= row
    low_u = u - _fraction(row * f32(geology.stagger))
    high_u = u - _fraction((row + ONE) * f32(geology.stagger))
    low_block, high_block = np.floor(low_u), np.floor(high_u)
    low_u, high_u = low_u - low_block, high_u - high_block
    low_own, high_own = low_u - np.floor(low_u + HALF), high_u - np.floor(high_u + HALF)
    to_low = low_own * low_own + v * v
    to_high = high_own * high_own + (v - ONE) * (v - ONE)
    is_low = to_low < to_high
    own_u = low_own if is_low else high_own
    own_column = low_block + np.floor(low_u + HALF) if is_low else high_block + np.floor(high_u + HALF)
    return Bed(
        number,
        v,
        np.int32(place.first_v + np.int32(row)),
        low_u,
        np.int32(place.first_u + np.int32(low_block)),
        high_u,
        np.int32(place.first_u + np.int32(high_block)),
        lower(to_low, to_high),
        own_u,
        v if is_low else v - ONE,
        np.int32(place.first_u + np.int32(own_column)),
        np.int32(place.first_v + np.int32(row if is_low else row + ONE)),
        stretch_u,
        stretch_v,
    )


@inline
def weighted_sum(a: Triple, weight_a: Real, b: Triple, weight_b: Real) -> Triple:
    """Return the sum of two vectors, each times its weight, in float32."""
    return (
        f32(a[0]) * weight_a + f32(b[0]) * weight_b,
        f32(a[1]) * weight_a + f32(b[1]) * weight_b,
        f32(a[2]) * weight_a + f32(b[2]) * weight_b,
    )


@inline
def nearest_planes(geology: Geology, place: Place, unit: Real) -> tuple:
    """Return the nearest bedding plane, the nearest joint within a row, and the nearest between two rows.

    Each is a linear function that is 0 on it: its slope over `unit` metres, and its value at the place.
    """
    bed = bed_at(geology, place, np.floor(place.w))
    along_u, along_v = unit * bed.stretch_u, unit * bed.stretch_v
    is_low = bed.own_v == bed.v
    other_u = bed.high_u if is_low else bed.low_u
    other_u, other_v = other_u - np.floor(other_u + HALF), bed.v - ONE if is_low else bed.v
    apart_u, apart_v = TWO * (other_u - bed.own_u), TWO * (other_v - bed.own_v)
    return (
        (
            weighted_sum(geology.to_w, unit * place.stretch_w, geology.to_w, ZERO),
            place.w - np.floor(place.w + HALF),
        ),
        (
            weighted_sum(geology.to_u, along_u, geology.to_v, ZERO),
            bed.own_u - (HALF if bed.own_u > ZERO else -HALF),
        ),
        (
            weighted_sum(geology.to_u, along_u * apart_u, geology.to_v, along_v * apart_v),
            other_u * other_u + other_v * other_v - bed.nearest,
        ),
    )


@inline
def _along(axis: Triple, inward: Triple) -> Real:
    """Return how far one unit along a lattice's axis goes in the direction `inward`."""
    squared = axis[0] * axis[0] + axis[1] * axis[1] + axis[2] * axis[2]
    x, y, z = inward
    return x * f32(axis[0] / squared) + y * f32(axis[1] / squared) + z * f32(axis[2] / squared)


@inline
def face_of(geology: Geology, amount: Real, inward: Triple) -> Face:
    """Return how blocks meet ground whose rock lies in the direction `inward`, which is a unit vector."""
    gain = ONE / (ONE - f32(geology.squaring[1]) * amount)
    along_w = _along(geology.to_w, inward)
    steps = _along(geology.to_u, inward), _along(geology.to_v, inward), along_w * f32(1 / geology.beds)
    # A soft bed recedes only where it is cut across. Elsewhere it would leave the next one hovering.
    x, y, z = geology.to_w
    undercut = smoothstep(0.85, 0.45, abs(along_w) * f32(np.sqrt(x * x + y * y + z * z)))
    return Face(amount, gain, undercut, (steps[0] * gain, steps[1] * gain, steps[2] * gain))


@inline
def _in_group(number: Any, size: int) -> tuple[Any, Real]:
    """Return the number of the group of `size` that a block is in, and how far it is from its middle."""
    group = np.int32(np.floor((f32(np.int32(number)) + HALF) * f32(1 / size)))
    return group, f32(np.int32(number - group * size)) - f32((size - 1) / 2)


@inline
def _moved(geology: Geology, face: Face, numbers: Triple, at: Triple, scale: int) -> tuple[Real, Any]:
    """Return what one block adds `at` some u, v and w from its middle, and its hash.

    `scale` is 1 for a great block, and otherwise 0.
    """
    seed = noise_seed(geology.seed, BLOCK_NOISE + scale)
    (column, row, bed), (u, v, w) = numbers, at
    own = lattice_hash(seed, column, row, bed)
    hardness = hash_component(lattice_hash(seed, 0, 1 << 30, bed), 0)
    stand = f32(geology.push) * hash_component(own, 0) + f32(geology.recess) * face.undercut * hardness
    tilt = hash_component(own, 1) * u + hash_component(own, 2) * v
    tilt += hash_component(np.uint32(own << np.uint32(5)), 1) * w
    inwards = face.steps[0] * u + face.steps[1] * v + face.steps[2] * w
    moved = stand * f32(geology.great_stand if scale else 1) + f32(geology.tilt) * tilt
    return moved - f32(geology.squaring[scale]) * inwards, own


@inline
def _offset(geology: Geology, face: Face, numbers: Triple, at: Triple) -> Real:
    """Return what a block and its great block add to the density, `at` some u, v and w from its middle."""
    column, row, bed = numbers
    great_bed, w = _in_group(bed, geology.beds)
    shift = great_bed * np.int32(geology.shift)
    great_row, v = _in_group(row + shift, geology.blocks)
    great_column, u = _in_group(column + great_row + 2 * shift, geology.blocks)
    # Its face runs on unbroken from block to block, so it goes by the point's place before their shifts.
    u += (
        at[0]
        + _fraction(f32(np.int32(row & REPEAT - 1)) * f32(geology.stagger))
        - _bed_shift(geology, bed, 0)
    )
    v += at[1] - _bed_shift(geology, bed, 1)
    numbers_of_great = great_column, great_row, great_bed
    great, hashed = _moved(geology, face, numbers_of_great, (u, v + HALF * f32(geology.shift), w + at[2]), 1)
    small, _ = _moved(geology, face, numbers, at, 0)
    # Some great blocks are sound, and others are broken up.
    brokenness = smoothstep(-0.7, 0.3, hash_component(np.uint32(hashed << np.uint32(5)), 0))
    return face.amount * (great + small * lerp(f32(geology.soundest), ONE, brokenness))


@inline
def reach_of(geology: Geology, face: Face) -> Real:
    """Return the most that blocks move the ground, in metres."""
    (small, great), (along_u, along_v, along_w) = geology.squaring, face.steps
    across, up = geology.blocks / 2 + 1, geology.beds / 2
    moved = (geology.push + geology.recess) * (1 + geology.great_stand)
    moved += geology.tilt * (1 + FURTHEST_V + 2 * across + up)
    squared = (abs(along_u) + abs(along_v)) * f32(small * FURTHEST_V + great * across)
    squared += abs(along_w) * f32(small * 0.5 + great * up)
    return face.amount * (f32(moved) + squared) / face.gain


@inline
def _to_block(geology: Geology, side: Side, bed: Bed, block: tuple[Any, Any], at: Triple) -> Real:
    """Return the least distance to ground of the other sign in one block."""
    u, v, _ = at
    apart_u, apart_v = u - bed.own_u, v - bed.own_v
    spacing = np.sqrt(apart_u * apart_u + apart_v * apart_v) + f32(1e-9)
    to_joint = (u * u + v * v - bed.nearest) / (TWO * spacing) * f32(geology.width)
    offset = _offset(geology, side.face, (block[0], block[1], bed.number), at)
    to_face = side.sign * (side.density + offset) / (f32(TILT_SLOPE) + f32(GROUND_SLOPE) * side.face.gain)
    return higher(higher(to_joint, side.to_bed), to_face)


@inline
def _to_bed(geology: Geology, side: Side, bed: Bed, w: Real) -> Real:
    """Return the least distance to ground of the other sign in four blocks of a bed, `w` over its middle."""
    low, high, next_row = bed.low_block, bed.high_block, bed.row + 1
    in_low_row = lower(
        _to_block(geology, side, bed, (low, bed.row), (bed.low_u, bed.v, w)),
        _to_block(geology, side, bed, (low + 1, bed.row), (bed.low_u - ONE, bed.v, w)),
    )
    in_high_row = lower(
        _to_block(geology, side, bed, (high, next_row), (bed.high_u, bed.v - ONE, w)),
        _to_block(geology, side, bed, (high + 1, next_row), (bed.high_u - ONE, bed.v - ONE, w)),
    )
    return lower(in_low_row, in_high_row)


@inline
def own_value(geology: Geology, face: Face, place: Place, density: Real) -> Real:
    """Return a value that has the sign of `jointed` and costs far less, but jumps at the joints."""
    floor = np.floor(place.w)
    bed = bed_at(geology, place, floor)
    at = bed.own_u, bed.own_v, place.w - floor - HALF
    return density * face.gain + _offset(geology, face, (bed.own_column, bed.own_row, bed.number), at)


@inline
def jointed(geology: Geology, face: Face, place: Place, density: Real) -> Real:
    """Return the density of ground that is broken into blocks."""
    bed = np.floor(place.w)
    w = place.w - bed - HALF
    sign = ONE if own_value(geology, face, place, density) > ZERO else -ONE
    step = ONE if w > ZERO else -ONE  # to the nearer bed
    in_own_bed = Side(face, sign, density * face.gain, ZERO)
    in_next_bed = Side(face, sign, density * face.gain, (HALF - abs(w)) * f32(geology.thickness))
    distance = lower(
        _to_bed(geology, in_own_bed, bed_at(geology, place, bed), w),
        _to_bed(geology, in_next_bed, bed_at(geology, place, bed + step), w - step),
    )
    unseen = lower(f32(UNSEEN * geology.width), (HALF + abs(w)) * f32(geology.thickness))
    beyond_reach = sign * density - reach_of(geology, face)
    return sign * higher(higher(lower(distance, unseen), beyond_reach), f32(1e-6))
