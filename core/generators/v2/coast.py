"""Where the sea has drowned the land: cliffs round the spurs, stacks off them, and coves between.

The sea floods the valleys, so every river ends in it. Cliffs only ever raise the ground between the streams.
"""

import numpy as np

from ...basics.jit import helper, inline
from ...basics.scalars import ONE, ZERO, clamp, f32, smoothstep
from ..noises import Points, separate_noises
from ..relief import Relief
from ..v1.coast import SEA_LEVEL
from .drainage.sampling import Reading

COAST_NOISE = 280  # and the next four

SIZES = (900.0, 130.0, 48.0, 19.0, 75.0)  # m, of the noises
CLEARING = 35.0  # m round the origin that are a gentle beach, without any cliff
FADED = 2.5  # cliff heights over the sea at which the land is its own again
FOOT = -3.0  # m over the sea at which the land meets the foot of a cliff


@inline
def may_reach(height: float, points: Points, relief: Relief) -> bool:
    """Return whether cliffs of this height may change any of a relief's points."""
    is_reached = False
    for i in range(len(points.x)):
        is_by_origin = (abs(points.x[i]) < 3 * CLEARING) & (abs(points.y[i]) < 3 * CLEARING)
        is_reached |= is_by_origin | (relief.bulk[i] < SEA_LEVEL + FADED * height)
    return is_reached


@helper
def add(height: float, steepening: float, points: Points, land: Reading, relief: Relief) -> None:
    """Add cliffs of up to `height` metres to a relief. `steepening` multiplies the land's own slopes."""
    _, x, y = points
    noises = separate_noises(points, COAST_NOISE, SIZES, 1.0)
    exposures, bays, buttresses, joints, stacks = noises[0], noises[1], noises[2], noises[3], noises[4]
    run = f32(8 + 0.22 * height)  # m from the foot of a face to its top, measured level
    for i in range(len(x)):
        from_origin = f32(np.sqrt(x[i] * x[i] + y[i] * y[i]))
        levelled = f32(0.75) * smoothstep(3 * CLEARING, 0.0, from_origin) * relief.bulk[i]
        relief.height[i] -= levelled
        relief.bulk[i] -= levelled
        above = relief.bulk[i] - f32(SEA_LEVEL + FOOT)
        # About how many metres inland of the cliffs' foot the point is.
        inland = above / (f32(0.12) + f32(0.5 * steepening) * land.slope[i])
        inland += f32(26) * bays[i] + f32(20) * (f32(0.3) - abs(buttresses[i])) + f32(5) * joints[i]
        stack = smoothstep(0.3, 0.7, stacks[i]) * smoothstep(-130.0, -50.0, inland)
        inland += (f32(26) - inland) * stack * smoothstep(20.0, -30.0, inland)

        headland = smoothstep(
            0.05, 0.9, land.aside[i] * (ONE + f32(0.6) * bays[i] + f32(0.2) * stacks[i])
        ) * smoothstep(-0.65, 0.25, exposures[i])
        headland *= smoothstep(CLEARING, 4 * CLEARING, from_origin)
        fading = ONE - clamp(
            above / f32(FADED * height), ZERO, ONE
        )  # slowly enough for the land to go on rising
        local_height = f32(height) * headland * fading
        face = smoothstep(0.0, 1.0, inland / run)
        relief.height[i] += local_height * (f32(0.07) * smoothstep(-18.0, 5.0, inland) + f32(0.93) * face)
        relief.bulk[i] += local_height * smoothstep(0.0, 1.0, inland / f32(60 + 1.5 * height))

        is_high = smoothstep(3.0, 40.0, local_height)
        near = smoothstep(-45.0, -5.0, inland) * smoothstep(90.0, 25.0, inland) * is_high
        on_face = smoothstep(0.75, 0.15, abs(inland / run - f32(0.5)))
        relief.cliff[i] += f32(0.25) * near + f32(0.85) * on_face * is_high
        relief.sediment[i] += smoothstep(-22.0, -10.0, inland) * smoothstep(4.0, 0.0, inland) * is_high
        relief.unseen_bend[i] += (
            f32(0.04) * local_height * smoothstep(-45.0, -5.0, inland) * smoothstep(120.0, 50.0, inland)
        )
