"""Moves a body over smooth ground.

It is two spheres, held a step's height above the feet, so it rides over steps and is stopped by walls.
"""

import math

import numpy as np

from ..field.field import Field
from ..queries import rays
from .body import HEIGHT, RADIUS, STEP, UP, Body

STEEPEST = math.radians(50)
LONGEST_MOVE = 0.25  # m between two collision checks

_SPHERES = np.outer([STEP + RADIUS, HEIGHT - RADIUS], UP)
_STAR = np.concatenate([np.zeros((1, 3)), np.eye(3), -np.eye(3)])


def surface(body: Body, ground: Field) -> None:
    """Whoever starts in rock, or is built over, comes up out of it."""
    if ground.density(body.feet + _SPHERES).max() > 0:
        depths = rays.clearance(ground, body.feet + _SPHERES, 1e4)
        body.feet = body.feet + UP * (_SPHERES[:, 2] - depths)[depths <= 0].max(initial=0.0)
        body.velocity[2] = 0


def move(body: Body, ground: Field, seconds: float) -> None:
    moves = math.ceil(np.linalg.norm(body.velocity) * seconds / LONGEST_MOVE) or 1
    for _ in range(moves):
        start = body.feet
        body.feet = start + body.velocity * (seconds / moves)
        if not body.flying:
            _stand(body, ground, start)
        _collide(body, ground, start)


def _probe(ground: Field, points: np.ndarray, step: float) -> tuple[np.ndarray, np.ndarray]:
    """Distances from the rock, and directions away from it. Dividing by the slope undoes understatement."""
    values = ground.density((points[:, None] + step * _STAR).reshape(-1, 3)).reshape(-1, 7).astype(np.float64)
    away = (values[:, 4:] - values[:, 1:4]) / (2 * step) + 1e-9 * UP
    slopes = np.linalg.norm(away, axis=1)
    return -values[:, 0] / slopes.clip(0.5, 1), away / slopes[:, None]


def _floor(body: Body, ground: Field) -> float | None:
    """Its height, if it is within a step up, or when walking, a step down."""
    heights = np.linspace(STEP, -STEP if body.grounded else 0.0, 13)
    values = ground.density(body.feet + np.outer(heights, UP))
    first = int((values > 0).argmax())
    if values[first] <= 0 or first == 0:
        return None
    share = values[first - 1] / (values[first - 1] - values[first])
    return body.feet[2] + heights[first - 1] + share * (heights[first] - heights[first - 1])


def _stand(body: Body, ground: Field, start: np.ndarray) -> None:
    floor = _floor(body, ground)
    if floor is None or (body.velocity[2] > 0 and floor < body.feet[2]):
        body.grounded = False
        return
    # Measured across the whole stance, so that the face of a step does not count as a cliff.
    normal = _probe(ground, np.array([[*body.feet[:2], floor]]), STEP)[1][0]
    if normal[2] >= math.cos(STEEPEST):
        body.feet[2], body.grounded = floor, body.velocity[2] <= 0
        return
    downhill = normal * (1, 1, 0) / np.hypot(*normal[:2]).clip(1e-9)
    climbed = min((body.feet - start) @ downhill, 0.0)
    sunk = floor - body.feet[2]
    body.feet = body.feet + downhill * min(
        max(sunk, 0) * max(normal[2], 0) / np.hypot(*normal[:2]).clip(1e-9), LONGEST_MOVE - climbed
    )
    body.grounded = False


def _collide(body: Body, ground: Field, start: np.ndarray) -> None:
    for _ in range(4):
        distances, normals = _probe(ground, body.feet + _SPHERES, 0.1)
        nearest = distances.argmin()
        if (overlap := RADIUS - distances[nearest]) < 0.01:
            return
        push = normals[nearest] * overlap
        if body.grounded:
            push[2] = max(push[2], 0)
        elif not body.flying and push[2] > 0:
            push[2] = 0  # a wall is no way up
        body.feet = body.feet + push
        if normals[nearest, 2] < -0.3:
            body.velocity[2] = min(body.velocity[2], 0)
    # A gap too small to pass. One can always move towards more room.
    if _probe(ground, start + _SPHERES, 0.1)[0].min() > distances[nearest]:
        body.feet, body.grounded = start, body.grounded or body.velocity[2] < 0
