"""How blocks are told apart: by a shade for each, and by darker edges."""

from typing import NamedTuple

from .maths import Maths, Value, group

SHADE_RANGE = 0.22  # how much blocks differ from one another
EDGE_DARKNESS = 0.3  # the share of the colour that an edge takes away
EDGE_WIDTH = 0.06  # of a block
INSET = 0.02  # blocks behind a face, where a point is surely inside its own block
# A face lies across x or y if its normal has more than this along that axis.
SQUARE_ON = 0.9
# It is a top or a slope if its normal has more than this along z.
LEANING = 0.1


class BlockLook(NamedTuple):
    """What being part of a block does to the ground's colour."""

    tone: Value  # what the colour is multiplied by


@group("Karst Block Tone")
def block_tone(m: Maths, position: Value, normal: Value, pixel: Value) -> BlockLook:
    """Return a block's tone at a point. `position` and `pixel`, a pixel's width, are in blocks."""
    from_middle = m.parts(m.apply("abs", m.apply("fract", position) - 0.5))
    facing = m.parts(m.apply("abs", normal))
    # Along the axis that it faces, a face has no edges. Nor has a slope at the height of a layer.
    # Adding 1 puts such an edge out of reach.
    x, y, z = (
        0.5 - offset + m.apply("greater", along, limit)
        for offset, along, limit in zip(from_middle, facing, (SQUARE_ON, SQUARE_ON, LEANING), strict=True)
    )
    from_edge = m.apply("min", x, m.apply("min", y, z))
    # An edge that is narrower than a pixel spreads out and fades.
    edge = (1 - m.ramp(0.0, pixel + EDGE_WIDTH, from_edge)) / (pixel / EDGE_WIDTH + 1)

    # A slope crosses layers, so the shade of a top does not depend on its height.
    _, _, upward = m.parts(normal)
    counted_axes = m.vector(1.0, 1.0, 1 - m.apply("greater", upward, LEANING))
    block = m.apply("floor", (position - normal * INSET) * counted_axes)
    shade = m.apply("random", block)
    return BlockLook(((shade - 0.5) * SHADE_RANGE + 1) * (1 - edge * EDGE_DARKNESS))
