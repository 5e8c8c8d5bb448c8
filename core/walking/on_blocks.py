"""Moves a body over blocks and slopes.

It is an upright box, narrow enough for a gap of one block, and moves along one axis at a time,
so it slides along walls.
"""

import math
from itertools import product

import numpy as np

from ..queries import rays
from ..queries.block_ground import BlockGround
from .body import HEIGHT, STEP, UP, Body

HALF_WIDTH = 0.3  # m
LONGEST_MOVE = 0.5  # m between two collision checks; less than the body is wide
SKIN = 1e-3  # m


def _footprint(ground: BlockGround, feet: np.ndarray) -> np.ndarray:
    """Points close enough together that no block fits between them."""
    across = np.linspace(-HALF_WIDTH, HALF_WIDTH, math.floor(2 * HALF_WIDTH / ground.size) + 2)
    return feet + np.array([(x, y, 0.0) for x, y in product(across, across)])


def _room(ground: BlockGround, feet: np.ndarray) -> tuple[float, float] | None:
    """The floor and the ceiling, seen from a step above the feet. None if the body does not fit."""
    in_rock, below, above = ground.spans(_footprint(ground, feet + STEP * UP), HEIGHT + SKIN)
    floor, ceiling = feet[2] + STEP - below.min(), feet[2] + STEP + above.min()
    return None if in_rock.any() or ceiling - floor < HEIGHT else (floor, ceiling)


def surface(body: Body, ground: BlockGround) -> None:
    """Whoever starts in rock, or is built over, moves to the middle of their block, or else comes up."""
    while _room(ground, body.feet) is None:
        middle = np.array([*(np.floor(body.feet[:2] / ground.size) + 0.5) * ground.size, body.feet[2]])
        if _room(ground, middle):
            body.feet = middle
        else:
            depth = -rays.clearance(ground, (body.feet + STEP * UP)[None], 1e4)[0]
            body.feet, body.velocity[2] = body.feet + UP * max(depth, STEP / 2), 0


def move(body: Body, ground: BlockGround, seconds: float) -> None:
    moves = math.ceil(abs(body.velocity).max() * seconds / LONGEST_MOVE) or 1
    for _ in range(moves):
        step = body.velocity * (seconds / moves)
        for axis in np.flatnonzero(step[:2]).tolist():
            _move_level(body, ground, axis, step[axis])
        _move_upright(body, ground, step[2])


def _move_level(body: Body, ground: BlockGround, axis: int, step: float) -> None:
    """The whole way, or else up to the side of the next block."""
    way = math.copysign(1, step)
    to_wall = way * (-(way * body.feet[axis] + HALF_WIDTH) % ground.size - SKIN)
    for distance in (step, to_wall) if abs(to_wall) < abs(step) else (step,):
        feet = body.feet + np.eye(3)[axis] * distance
        if distance * step > 0 and (room := _room(ground, feet)):
            floor, ceiling = room
            # In the air there is no stepping up, or a jump would clear a step more than its height.
            if ceiling - HEIGHT >= feet[2] - SKIN and (
                body.grounded or body.flying or floor <= feet[2] + abs(step)
            ):
                feet[2] = floor if body.grounded and floor > feet[2] - STEP else max(floor, feet[2])
                body.feet = feet
                return


def _move_upright(body: Body, ground: BlockGround, step: float) -> None:
    if room := _room(ground, body.feet):
        floor, ceiling = room
        wanted = body.feet[2] + step
        body.feet = np.array([*body.feet[:2], max(min(wanted, ceiling - HEIGHT), floor)])
        body.grounded = not body.flying and wanted <= floor + SKIN and step <= 0
        if abs(body.feet[2] - wanted) > SKIN:
            body.velocity[2] = 0
