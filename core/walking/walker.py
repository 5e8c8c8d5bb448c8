"""Walking and flying, against the ground itself, so that ground without a mesh is as solid as any."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..queries.block_ground import BlockGround, Solid
from . import on_blocks, on_field
from .body import EYE_HEIGHT, UP, Body

WALK_SPEED, RUN_SPEED, FLY_SPEED, FAST_FLY_SPEED = 4.5, 9.0, 15.0, 60.0  # m/s
GRAVITY, JUMP_SPEED, FASTEST_FALL = 9.81, 5.0, 55.0
LONGEST_TIME_STEP = 0.05  # s


class Controls(NamedTuple):
    forward: float = 0.0
    right: float = 0.0
    up: float = 0.0
    fast: bool = False
    jump: bool = False


class Walker(Body):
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

    def advance(self, ground: Solid, controls: Controls, seconds: float) -> None:
        seconds = min(seconds, LONGEST_TIME_STEP)
        way: Any = on_blocks if isinstance(ground, BlockGround) else on_field
        way.surface(self, ground)
        self._steer(controls, seconds)
        way.move(self, ground, seconds)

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
