"""Walking and flying, against the field itself, so that ground without a mesh is as solid as any.

The body is two spheres, held a step's height above the feet, so it rides over steps and is stopped by walls.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from . import rays
from .field.field import Field

EYE_HEIGHT, HEIGHT, RADIUS, STEP = 1.65, 1.85, 0.4, 0.6  # m
STEEPEST = math.radians(50)
WALK_SPEED, RUN_SPEED, FLY_SPEED, FAST_FLY_SPEED = 4.5, 9.0, 15.0, 60.0  # m/s
GRAVITY, JUMP_SPEED, FASTEST_FALL = 9.81, 5.0, 55.0
LONGEST_TIME_STEP = 0.05  # s
LONGEST_MOVE = 0.25  # m between two collision checks

UP = np.array([0.0, 0.0, 1.0])
_SPHERES = np.outer([STEP + RADIUS, HEIGHT - RADIUS], UP)
_STAR = np.concatenate([np.zeros((1, 3)), np.eye(3), -np.eye(3)])


class Controls(NamedTuple):
    forward: float = 0.0
    right: float = 0.0
    up: float = 0.0
    fast: bool = False
    jump: bool = False


def _probe(ground: Field, points: np.ndarray, step: float) -> tuple[np.ndarray, np.ndarray]:
    """Distances from the rock, and directions away from it. Dividing by the slope undoes understatement."""
    values = ground.density((points[:, None] + step * _STAR).reshape(-1, 3)).reshape(-1, 7).astype(np.float64)
    away = (values[:, 4:] - values[:, 1:4]) / (2 * step) + 1e-9 * UP
    slopes = np.linalg.norm(away, axis=1)
    return -values[:, 0] / slopes.clip(0.5, 1), away / slopes[:, None]


@dataclass
class Walker:
    feet: np.ndarray
    heading: float = 0.0  # radians anticlockwise from +Y
    pitch: float = 0.0
    flying: bool = False
    grounded: bool = False
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(3))

    @property
    def eye(self) -> np.ndarray:
        return self.feet + EYE_HEIGHT * UP

    @property
    def forward(self) -> np.ndarray:
        level = math.cos(self.pitch)
        return np.array(
            [-math.sin(self.heading) * level, math.cos(self.heading) * level, math.sin(self.pitch)]
        )

    def turn(self, right: float, up: float) -> None:
        self.heading, self.pitch = self.heading - right, min(max(self.pitch + up, -1.55), 1.55)

    def advance(self, ground: Field, controls: Controls, seconds: float) -> None:
        seconds = min(seconds, LONGEST_TIME_STEP)
        self._surface(ground)
        self._steer(controls, seconds)
        moves = math.ceil(np.linalg.norm(self.velocity) * seconds / LONGEST_MOVE) or 1
        for _ in range(moves):
            start = self.feet
            self.feet = start + self.velocity * (seconds / moves)
            if not self.flying:
                self._stand(ground, start)
            self._collide(ground, start)

    def _surface(self, ground: Field) -> None:
        """Whoever starts in rock, or is built over, comes up out of it."""
        if ground.density(self.feet + _SPHERES).max() > 0:
            depths = rays.clearance(ground, self.feet + _SPHERES, 1e4)
            self.feet = self.feet + UP * (_SPHERES[:, 2] - depths)[depths <= 0].max(initial=0.0)
            self.velocity[2] = 0

    def _steer(self, controls: Controls, seconds: float) -> None:
        right = np.array([math.cos(self.heading), math.sin(self.heading), 0.0])
        if self.flying:
            wish = controls.forward * self.forward + controls.right * right + controls.up * UP
            self.velocity = (
                wish / max(np.linalg.norm(wish), 1) * (FAST_FLY_SPEED if controls.fast else FLY_SPEED)
            )
            self.grounded = False
            return
        wish = controls.forward * np.cross(UP, right) + controls.right * right
        self.velocity[:2] = (
            wish[:2] / max(np.linalg.norm(wish), 1) * (RUN_SPEED if controls.fast else WALK_SPEED)
        )
        if self.grounded and controls.jump:
            self.velocity[2], self.grounded = JUMP_SPEED + GRAVITY * seconds / 2, False
        self.velocity[2] = 0.0 if self.grounded else max(self.velocity[2] - GRAVITY * seconds, -FASTEST_FALL)

    def _floor(self, ground: Field) -> float | None:
        """Its height, if it is within a step up, or when walking, a step down."""
        heights = np.linspace(STEP, -STEP if self.grounded else 0.0, 13)
        values = ground.density(self.feet + np.outer(heights, UP))
        first = int((values > 0).argmax())
        if values[first] <= 0 or first == 0:
            return None
        share = values[first - 1] / (values[first - 1] - values[first])
        return self.feet[2] + heights[first - 1] + share * (heights[first] - heights[first - 1])

    def _stand(self, ground: Field, start: np.ndarray) -> None:
        floor = self._floor(ground)
        if floor is None or (self.velocity[2] > 0 and floor < self.feet[2]):
            self.grounded = False
            return
        # Measured across the whole stance, so that the face of a step does not count as a cliff.
        normal = _probe(ground, np.array([[*self.feet[:2], floor]]), STEP)[1][0]
        if normal[2] >= math.cos(STEEPEST):
            self.feet[2], self.grounded = floor, self.velocity[2] <= 0
            return
        downhill = normal * (1, 1, 0) / np.hypot(*normal[:2]).clip(1e-9)
        climbed = min((self.feet - start) @ downhill, 0.0)
        sunk = floor - self.feet[2]
        self.feet = self.feet + downhill * min(
            max(sunk, 0) * max(normal[2], 0) / np.hypot(*normal[:2]).clip(1e-9), LONGEST_MOVE - climbed
        )
        self.grounded = False

    def _collide(self, ground: Field, start: np.ndarray) -> None:
        for _ in range(4):
            distances, normals = _probe(ground, self.feet + _SPHERES, 0.1)
            nearest = distances.argmin()
            if (overlap := RADIUS - distances[nearest]) < 0.01:
                return
            push = normals[nearest] * overlap
            if self.grounded:
                push[2] = max(push[2], 0)
            elif not self.flying and push[2] > 0:
                push[2] = 0  # a wall is no way up
            self.feet = self.feet + push
            if normals[nearest, 2] < -0.3:
                self.velocity[2] = min(self.velocity[2], 0)
        # A gap too small to pass. One can always move towards more room.
        if _probe(ground, start + _SPHERES, 0.1)[0].min() > distances[nearest]:
            self.feet, self.grounded = start, self.grounded or self.velocity[2] < 0
