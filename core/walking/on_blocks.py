"""Moves a body over blocks and slopes.

It is an upright box, narrow enough for a gap of one block, and moves along one axis at a time,
so it slides along walls.
"""

import math
from itertools import product

import numpy as np

from ..queries import rays
from ..queries.block_ground import BlockGround
from .body import BURIED_REACH, HEIGHT, STEP, UP, Body

HALF_WIDTH = 0.3  # m
LONGEST_MOVE = 0.5  # m between two collision checks; less than the body is wide
SKIN = 1e-3  # m: the gap that it keeps from walls, and the tolerance for touching a floor or a ceiling


def _footprint(ground: BlockGround, feet: np.ndarray) -> np.ndarray:
    """Return points across the body's square, so close together that no block fits between them."""
    across = np.linspace(-HALF_WIDTH, HALF_WIDTH, math.floor(2 * HALF_WIDTH / ground.size) + 2)
    return feet + np.array([(x, y, 0.0) for x, y in product(across, across)])


def _floor_and_ceiling(ground: BlockGround, feet: np.ndarray) -> tuple[float, float] | None:
    """Return the floor's and the ceiling's heights, or None if the body does not fit there.

    They are seen from a step above the feet.
    """
    in_rock, below, above = ground.spans(_footprint(ground, feet + STEP * UP), HEIGHT + SKIN)
    floor = feet[2] + STEP - below.min()
    ceiling = feet[2] + STEP + above.min()
    return None if in_rock.any() or ceiling - floor < HEIGHT else (floor, ceiling)


def free_from_rock(body: Body, ground: BlockGround) -> None:
    """Move a body that starts in rock, or is built over, to the middle of its block, or else upwards."""
    while _floor_and_ceiling(ground, body.feet) is None:
        x, y = (np.floor(body.feet[:2] / ground.size) + 0.5) * ground.size
        middle = np.array([x, y, body.feet[2]])
        if _floor_and_ceiling(ground, middle):
            body.feet = middle
        else:
            depth = -rays.clearance(ground, (body.feet + STEP * UP)[None], BURIED_REACH)[0]
            body.feet = body.feet + UP * max(depth, STEP / 2)
            body.velocity[2] = 0


def move(body: Body, ground: BlockGround, seconds: float) -> None:
    """Move a body at its velocity for some time, as far as the blocks let it."""
    moves = math.ceil(abs(body.velocity).max() * seconds / LONGEST_MOVE) or 1
    for _ in range(moves):
        step = body.velocity * (seconds / moves)
        for axis in np.flatnonzero(step[:2]).tolist():
            _move_horizontally(body, ground, axis, step[axis])
        _move_vertically(body, ground, step[2])


def _move_horizontally(body: Body, ground: BlockGround, axis: int, step: float) -> None:
    """Move along x or y by the whole step, or else up to the side of the next block."""
    sign = math.copysign(1, step)
    front = sign * body.feet[axis] + HALF_WIDTH  # measured in the direction of the step
    to_wall = sign * (-front % ground.size - SKIN)
    distances = [step]
    if abs(to_wall) < abs(step):
        distances.append(to_wall)
    for distance in distances:
        feet = body.feet + np.eye(3)[axis] * distance
        is_forwards = distance * step > 0
        if is_forwards and (room := _floor_and_ceiling(ground, feet)):
            floor, ceiling = room
            has_headroom = ceiling - HEIGHT >= feet[2] - SKIN
            # In the air there is no stepping up, or a jump would clear a step more than its height.
            can_reach_floor = body.grounded or body.flying or floor <= feet[2] + abs(step)
            if has_headroom and can_reach_floor:
                follows_floor = body.grounded and floor > feet[2] - STEP
                feet[2] = floor if follows_floor else max(floor, feet[2])
                body.feet = feet
                return


def _move_vertically(body: Body, ground: BlockGround, step: float) -> None:
    """Move up or down by the step, and stop at the floor or the ceiling."""
    if room := _floor_and_ceiling(ground, body.feet):
        floor, ceiling = room
        wanted = body.feet[2] + step
        body.feet = np.array([*body.feet[:2], max(min(wanted, ceiling - HEIGHT), floor)])
        body.grounded = not body.flying and wanted <= floor + SKIN and step <= 0
        if abs(body.feet[2] - wanted) > SKIN:
            body.velocity[2] = 0
