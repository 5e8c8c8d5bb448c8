"""Land to the north and sea to the south: cliffed headlands with stacks off them, and beaches between."""

import numpy as np

from ..noises import Points
from ..relief import Relief, length, mid_ramp, ramp
from .gullies import Cut, gullies
from .settings import Landform

SEA_LEVEL = -2.0  # m. The origin is on a beach, this far above it.
SEA_DEPTH = 22.0  # m
COAST_SIZE, BAY_SIZE = 2400.0, 480.0  # m
SWING = 900.0  # m that the coast wanders north and south


def add(land: Landform, at: Points, relief: Relief) -> np.ndarray:
    """Returns the share of other hills that may stand at each point."""
    height, shore = land.cliff_height, at.waves(150, COAST_SIZE, 2, 0.4)
    headland = at.noise(152, BAY_SIZE)
    inland = shore.value * SWING + at.y.clip(-3 * SWING, 3 * SWING).astype(np.float32) + 30  # m, roughly
    slope = shore.slope_x * SWING, shore.slope_y * SWING + 1
    coves = gullies(at, 154, Cut(170.0, 17.0, 0.55, 4, 0.3, 0.6), slope, headland)
    beach = inland + 60 * headland
    # The cliffs wander much further than the sand, so they stand in the sea or behind a beach.
    cliff = inland + 330 * headland - 90 + coves.rise + 24 * at.noise(160, 75.0, 3, 0.4)
    cliff += 15 * (length(at.noise(168, 46.0), 0.1) - 0.3)  # buttresses
    stack = ramp(0.15, 0.68, at.noise(164, 85.0, 2, 0.25)) * ramp(-170.0, -70.0, cliff)
    cliff += (30 - cliff) * stack * ramp(20.0, -40.0, cliff)
    sand = SEA_LEVEL + 4.2 * ramp(-60.0, 120.0, beach) - SEA_DEPTH * ramp(20.0, -420.0, beach) - 0.1
    tall = height * (0.72 + 0.5 * at.noise(166, 380.0))
    run = 8 + 0.25 * height
    wall = 0.1 * ramp(-22.0, 6.0, cliff) + 0.72 * ramp(0.0, run, cliff) + 0.4 * ramp(0.0, 160.0, cliff)
    relief.height[:] += sand + tall * wall
    relief.bulk[:] += sand + tall * 1.2 * ramp(0.0, 60 + 1.5 * height, cliff)
    near = ramp(-45.0, -5.0, cliff) * ramp(90.0, 25.0, cliff)
    relief.cliff[:] += (0.3 * near + 0.9 * mid_ramp(ramp(-0.2 * run, 1.2 * run, cliff))) * min(
        height / 50, 1.0
    )
    relief.flank[:] += ramp(-70.0, -20.0, cliff) * ramp(100.0, 15.0, cliff)
    relief.sediment[:] += ramp(-24.0, -10.0, cliff) * ramp(4.0, 0.0, cliff)
    relief.curvature[:] += coves.crest * 0.5 * near
    relief.unseen_bend[:] += 0.04 * height * near + 0.02
    return ramp(20.0, 260.0, cliff)
