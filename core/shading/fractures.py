"""The shading rule for the beds and joints of `geology.py`: each block's tone, its cracks and its chips.

The bare numbers in the rules are artistic tuning.
"""

from typing import NamedTuple

from .cover import Patterns, cave_share
from .geology import BED_SHIFT, BED_WAVES, FOLD_HEIGHTS, FOLD_WAVES, JOINT_WAVE, REPEAT, Bedding
from .maths import Maths, Value, group

INSET = 0.3  # m
CHIPS = 4  # along a small block. They are too small for the mesh.


class Block(NamedTuple):
    """The block that a point is in."""

    random: Value  # a vector of three numbers from -1 to 1
    to_joint: Value  # about how far off its nearest upright side is, in blocks


class Fractures(NamedTuple):
    """What the beds and joints do to the rock."""

    tint: Value
    tilt: Value
    level: Value  # across the beds. It rises by 1 each time that they repeat.


class Share(NamedTuple):
    """The result of a rule that gives only a share, from 0 to 1."""

    share: Value


@group("Karst Cave Wall")
def broken_wall(m: Maths, marks: Value, normal: Value, style: Value) -> Share:
    """Return how far a point is on a cave's jointed wall or roof, and not on its floor or on dripstone."""
    flow, _, _ = m.parts(marks)
    _, _, up = m.parts(normal)
    jointing, _, _ = m.parts(style)
    is_bare = cave_share(m, flow) * (1 - m.ramp(0.35, 0.6, 0 - flow))
    return Share(is_bare * (1 - m.ramp(0.6, 0.85, up)) * jointing)


def _zigzag(m: Maths, value: Value, frequency: float) -> Value:
    """Return a triangle wave whose slope is 1 or -1."""
    return (m.apply("abs", m.apply("fract", value * frequency) - 0.5) - 0.25) * (1 / frequency)


def lattice_place(m: Maths, position: Value, bedding: Bedding) -> Value:
    """Return a position's u, v and w among the small blocks, before each bed shifts its joints."""
    x, y, _ = m.parts(position)
    folded = position + m.apply("sin", m.vector(y, x, x + y) * FOLD_WAVES) * FOLD_HEIGHTS
    u, v, even = (m.apply("dot", folded, axis) for axis in (bedding.to_u, bedding.to_v, bedding.to_w))
    w = even
    for frequency, slope in BED_WAVES:
        w = w + _zigzag(m, even, frequency) * slope
    beds, _, _ = m.parts(bedding.layout)
    return m.vector(u, v, w * beds)


@group("Karst Rock Block")
def block_at(m: Maths, place: Value, layout: Value, wobble: Value) -> Block:
    """Return the block at a `lattice_place`."""
    beds, stagger, shift = m.parts(layout)
    _, _, bed = m.parts(m.apply("floor", place))
    shifted = place + m.apply("fract", m.vector(*BED_SHIFT, 0.0) * (bed * shift))
    u, v, _ = m.parts(shifted + _zigzag(m, shifted, JOINT_WAVE) * wobble)

    # The nearest middle is in one of two rows.
    rows = m.apply("floor", v) + (0.0, 1.0, 0.0)  # noqa: RUF005
    along = u - m.apply("fract", rows * stagger)
    columns = m.apply("floor", along + 0.5)
    off_u, off_v = along - columns, v - rows
    to_low, to_high, _ = m.parts(off_u * off_u + off_v * off_v)
    own = m.mix((0.0, 1.0, 0.0), (1.0, 0.0, 0.0), m.apply("greater", to_high, to_low))
    column, row, own_u = (m.apply("dot", each, own) for each in (columns, rows, off_u))
    to_joint = m.apply("min", m.apply("abs", to_high - to_low) * 0.47, 0.5 - m.apply("abs", own_u))

    # Small numbers keep the sines alike in every back end.
    numbers = m.apply("fract", (m.vector(column, row, bed) + 0.5) / m.vector(REPEAT, REPEAT, beds * REPEAT))
    mixed = m.apply("sin", m.apply("dot", numbers, (37.1, 61.7, 109.3)))
    return Block(m.apply("sin", mixed * (11.0, 17.0, 29.0) + numbers * 23), to_joint)


@group("Karst Fractures")
def fractures(
    m: Maths, position: Value, normal: Value, patterns: Patterns, bedding: Bedding, pixel: Value
) -> Fractures:
    """Return the look of the beds and joints. What is finer than `pixel` metres fades out."""
    jointing, wobble, block_size = m.parts(bedding.style)
    beds, _, _ = m.parts(bedding.layout)
    # Many faces are joints themselves, so it reads the block behind them.
    place = lattice_place(m, position - normal * INSET, bedding)
    _, _, w = m.parts(place)
    blur = pixel / (block_size + 1e-3)  # in blocks
    rough, _, weathered = m.parts(patterns.fine * 0.5 + patterns.coarse)

    def crack(distance: Value, width: Value) -> Value:
        return (1 - m.ramp(0.0, 1.0, distance / (width + blur))) * (width / (width + blur))

    # Joints gape in some places, and are hairlines in others.
    block = block_at(m, place, bedding.layout, wobble)
    gape = m.ramp(-0.05, 0.3, weathered + rough * 0.7)
    to_bed = 0.5 - m.apply("abs", m.apply("fract", w) - 0.5)
    dark = m.apply("max", crack(block.to_joint, gape * 0.025 + 1e-4), crack(to_bed, gape * 0.035 + 0.006))

    ragged = (patterns.fine * 0.5 + patterns.coarse * 2.2) * (1.0, 1.0, 0.6)
    chip = block_at(m, place * CHIPS + ragged, bedding.layout, wobble)
    near, far = (1 - m.ramp(0.15 * size, 0.7 * size, blur) for size in (1 / CHIPS, 1.0))
    dark = m.apply("max", dark, crack(chip.to_joint * (1 / CHIPS), gape * 0.004 + 1e-5) * 0.7)
    tone = m.apply("dot", block.random * far + chip.random * (near * 0.9), (0.1, 0.0, 0.0))
    rust = m.vector(0.045, 0.0, -0.06) * (m.apply("dot", block.random, (0.0, 1.0, 0.0)) * far)
    tint = (rust + 1) * (m.apply("exp", tone) * (1 - dark * 0.75))
    tilt = chip.random * (near * 0.26) + block.random * (far * 0.08)
    return Fractures(m.mix((1.0, 1.0, 1.0), tint, jointing), tilt * jointing, w / (beds * REPEAT))
