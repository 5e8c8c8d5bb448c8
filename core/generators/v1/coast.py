"""Land to the north and sea to the south: cliffed headlands with stacks off them, and beaches between."""

import numpy as np

from ..noises import Points
from ..relief import Relief, length, mid_ramp, ramp
from .gullies import GullyShape, make_gullies
from .settings import Landform

SHORE_NOISE = 150
HEADLAND_NOISE = 152
COVE_NOISE = 154
CLIFF_EDGE_NOISE = 160
STACK_NOISE = 164
CLIFF_HEIGHT_NOISE = 166
BUTTRESS_NOISE = 168

SEA_LEVEL = -2.0  # m. The origin is on a beach, this far above it.
SEA_DEPTH = 22.0  # m
COAST_SIZE = 2400.0  # m: the width of the coast's large bends
BAY_SIZE = 480.0  # m: the width of bays and headlands
SWING = 900.0  # m that the coast wanders north and south
COVES = GullyShape(size=170.0, depth=17.0, gain=0.55, octaves=4, slope=0.3, rounding=0.6)


def add(settings: Landform, points: Points, relief: Relief) -> np.ndarray:
    """Add the sea bed, beaches and cliffs. Return the share of the hills' height to keep at each point."""
    height = settings.cliff_height
    shore = points.sloped_noise(SHORE_NOISE, COAST_SIZE, octaves=2, gain=0.4)
    headland = points.noise(HEADLAND_NOISE, BAY_SIZE)

    # `inland`, `beach` and `cliff` are rough distances in metres, positive on land: from the coast's mean
    # line, from the line of the sand, and from the foot of the cliffs.
    inland = shore.value * SWING + points.y.clip(-3 * SWING, 3 * SWING).astype(np.float32) + 30
    inland_slope = shore.slope_x * SWING, shore.slope_y * SWING + 1
    coves = make_gullies(points, COVE_NOISE, COVES, inland_slope, crest=headland)
    beach = inland + 60 * headland
    # The cliffs wander much further than the sand, so they stand in the sea or behind a beach.
    ragged_edge = points.noise(CLIFF_EDGE_NOISE, 75.0, octaves=3, gain=0.4)
    cliff = inland + 330 * headland - 90 + coves.rise + 24 * ragged_edge
    cliff += 15 * (length(points.noise(BUTTRESS_NOISE, 46.0), 0.1) - 0.3)
    # A stack is a patch off the shore that counts as lying behind the cliffs' foot.
    stack_noise = points.noise(STACK_NOISE, 85.0, octaves=2, gain=0.25)
    stack = ramp(0.15, 0.68, stack_noise) * ramp(-170.0, -70.0, cliff)
    cliff += (30 - cliff) * stack * ramp(20.0, -40.0, cliff)

    sand = SEA_LEVEL + 4.2 * ramp(-60.0, 120.0, beach) - SEA_DEPTH * ramp(20.0, -420.0, beach) - 0.1
    local_height = height * (0.72 + 0.5 * points.noise(CLIFF_HEIGHT_NOISE, 380.0))
    run = 8 + 0.25 * height  # m from the foot of the face to its top, measured level
    # The rubble at the foot, the face, and the slope behind it.
    profile = 0.1 * ramp(-22.0, 6.0, cliff) + 0.72 * ramp(0.0, run, cliff) + 0.4 * ramp(0.0, 160.0, cliff)
    relief.height[:] += sand + local_height * profile
    relief.bulk[:] += sand + local_height * 1.2 * ramp(0.0, 60 + 1.5 * height, cliff)

    near_cliff = ramp(-45.0, -5.0, cliff) * ramp(90.0, 25.0, cliff)
    on_face = mid_ramp(ramp(-0.2 * run, 1.2 * run, cliff))
    relief.cliff[:] += (0.3 * near_cliff + 0.9 * on_face) * min(height / 50, 1.0)
    relief.flank[:] += ramp(-70.0, -20.0, cliff) * ramp(100.0, 15.0, cliff)
    relief.sediment[:] += ramp(-24.0, -10.0, cliff) * ramp(4.0, 0.0, cliff)
    relief.curvature[:] += coves.crest * 0.5 * near_cliff
    relief.unseen_bend[:] += 0.04 * height * near_cliff + 0.02
    return ramp(20.0, 260.0, cliff)
