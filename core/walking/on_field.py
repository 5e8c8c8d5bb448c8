"""Moves a body over smooth ground.

It is two spheres, held a step's height above the feet, so it rides over steps and is stopped by walls.
"""

import math

import numpy as np

from ..field.field import Field
from ..queries import rays
from .body import BURIED_REACH, HEIGHT, RADIUS, STEP, UP, Body

STEEPEST = math.radians(50)  # the steepest slope that it can stand on
LONGEST_MOVE = 0.25  # m between two collision checks
MOST_PUSHES = 4  # out of the rock, after one move
ALLOWED_OVERLAP = 0.01  # m by which a sphere may stay in the rock
PROBE_STEP = 0.1  # m over which the slope at a sphere's centre is taken
CEILING_NORMAL = -0.3  # Rock whose normal has a lower z than this ends a jump.
FLOOR_SAMPLES = 13  # on the vertical line along which the floor is sought

_SPHERES = np.outer([STEP + RADIUS, HEIGHT - RADIUS], UP)  # their centres, from the feet
_STENCIL = np.concatenate([np.zeros((1, 3)), np.eye(3), -np.eye(3)])  # a point and its six neighbours


def free_from_rock(body: Body, ground: Field) -> None:
    """Lift a body that starts in rock, or is built over, up to the surface."""
    if ground.density(body.feet + _SPHERES).max() > 0:
        gaps = rays.clearance(ground, body.feet + _SPHERES, BURIED_REACH)
        lifts = (_SPHERES[:, 2] - gaps)[gaps <= 0]  # from the feet to the surface over each buried sphere
        body.feet = body.feet + UP * lifts.max(initial=0.0)
        body.velocity[2] = 0


def move(body: Body, ground: Field, seconds: float) -> None:
    """Move a body at its velocity for some time, as far as the ground lets it."""
    moves = math.ceil(np.linalg.norm(body.velocity) * seconds / LONGEST_MOVE) or 1
    for _ in range(moves):
        start = body.feet
        body.feet = start + body.velocity * (seconds / moves)
        if not body.flying:
            _stand(body, ground, start)
        _collide(body, ground, start)


def _probe(ground: Field, points: np.ndarray, step: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the distances of (n, 3) points from the rock, and unit directions away from it.

    The density understates the distance, and dividing by its slope makes up for that.
    """
    probes = (points[:, None] + step * _STENCIL).reshape(-1, 3)
    values = ground.density(probes).reshape(-1, len(_STENCIL)).astype(np.float64)
    centre, ahead, behind = values[:, 0], values[:, 1:4], values[:, 4:]
    away = (behind - ahead) / (2 * step) + 1e-9 * UP  # where the density is even, away is up
    slopes = np.linalg.norm(away, axis=1)
    return -centre / slopes.clip(0.5, 1), away / slopes[:, None]


def _floor_height(body: Body, ground: Field) -> float | None:
    """Return the floor's height if it is within a step up or, for a body on the ground, a step down."""
    heights = np.linspace(STEP, -STEP if body.grounded else 0.0, FLOOR_SAMPLES)
    values = ground.density(body.feet + np.outer(heights, UP))
    first = int((values > 0).argmax())  # the highest sample in rock
    if values[first] <= 0 or first == 0:
        return None
    share = values[first - 1] / (values[first - 1] - values[first])
    return body.feet[2] + heights[first - 1] + share * (heights[first] - heights[first - 1])


def _stand(body: Body, ground: Field, start: np.ndarray) -> None:
    """Put a body that has moved from `start` on the floor, or slide it off a floor that is too steep."""
    floor = _floor_height(body, ground)
    if floor is None or (body.velocity[2] > 0 and floor < body.feet[2]):
        body.grounded = False
        return
    # Measured across the whole stance, so that the face of a step does not count as a cliff.
    _, (normal,) = _probe(ground, np.array([[*body.feet[:2], floor]]), STEP)
    if normal[2] >= math.cos(STEEPEST):
        body.feet[2] = floor
        body.grounded = body.velocity[2] <= 0
        return
    tilt = np.hypot(*normal[:2]).clip(1e-9)  # the sine of the slope
    downhill = normal * (1, 1, 0) / tilt
    moved_uphill = -min((body.feet - start) @ downhill, 0.0)
    sunk = max(floor - body.feet[2], 0)
    slide = sunk * max(normal[2], 0) / tilt  # the way downhill that brings the feet out of the slope
    body.feet = body.feet + downhill * min(slide, LONGEST_MOVE + moved_uphill)
    body.grounded = False


def _collide(body: Body, ground: Field, start: np.ndarray) -> None:
    """Push a body's spheres out of the rock. If they do not fit, it may go back to `start`."""
    for _ in range(MOST_PUSHES):
        distances, normals = _probe(ground, body.feet + _SPHERES, PROBE_STEP)
        nearest = distances.argmin()
        overlap = RADIUS - distances[nearest]
        if overlap < ALLOWED_OVERLAP:
            return
        push = normals[nearest] * overlap
        if body.grounded:
            push[2] = max(push[2], 0)
        elif not body.flying and push[2] > 0:
            push[2] = 0  # a wall is no way up
        body.feet = body.feet + push
        if normals[nearest, 2] < CEILING_NORMAL:
            body.velocity[2] = min(body.velocity[2], 0)
    # The gap is too small to pass. The move is undone, unless it leads towards more room.
    distances_at_start, _ = _probe(ground, start + _SPHERES, PROBE_STEP)
    if distances_at_start.min() > distances[nearest]:
        body.feet = start
        body.grounded = body.grounded or body.velocity[2] < 0
