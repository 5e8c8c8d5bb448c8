"""Walking and flying, against the ground itself, so that ground without a mesh is as solid as any."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..queries.block_ground import BlockGround, Solid
from . import on_blocks, on_field
from .body import EYE_HEIGHT, UP, Body

WALK_SPEED = 4.5  # m/s
RUN_SPEED = 9.0  # m/s
FLY_SPEED = 15.0  # m/s
FAST_FLY_SPEED = 60.0  # m/s
JUMP_SPEED = 5.0  # m/s
FASTEST_FALL = 55.0  # m/s
GRAVITY = 9.81  # m/s²
STEEPEST_PITCH = 1.55  # radians, just short of straight up or down
LONGEST_TIME_STEP = 0.05  # s


class Controls(NamedTuple):
    """What the user is pressing. Each direction runs from -1 to 1."""

    forward: float = 0.0
    right: float = 0.0
    up: float = 0.0  # counts only in flight
    fast: bool = False
    jump: bool = False


class Walker(Body):
    """A body that the user steers."""

    @property
    def eye(self) -> np.ndarray:
        """The position of its eye."""
        return self.feet + EYE_HEIGHT * UP

    @property
    def forward(self) -> np.ndarray:
        """The unit vector along which it looks."""
        horizontal = math.cos(self.pitch)
        x, y = -math.sin(self.heading) * horizontal, math.cos(self.heading) * horizontal
        return np.array([x, y, math.sin(self.pitch)])

    def turn(self, right: float, up: float) -> None:
        """Turn the view by two angles, in radians."""
        self.heading = self.heading - right
        self.pitch = min(max(self.pitch + up, -STEEPEST_PITCH), STEEPEST_PITCH)

    def advance(self, ground: Solid, controls: Controls, seconds: float) -> None:
        """Move as the controls ask for one step of time, which is cut to `LONGEST_TIME_STEP`."""
        seconds = min(seconds, LONGEST_TIME_STEP)
        physics: Any = on_blocks if isinstance(ground, BlockGround) else on_field
        physics.free_from_rock(self, ground)
        self._steer(controls, seconds)
        physics.move(self, ground, seconds)

    def _steer(self, controls: Controls, seconds: float) -> None:
        """Set the velocity from the controls and, on foot, from gravity."""
        right = np.array([math.cos(self.heading), math.sin(self.heading), 0.0])
        if self.flying:
            wish = controls.forward * self.forward + controls.right * right + controls.up * UP
            speed = FAST_FLY_SPEED if controls.fast else FLY_SPEED
            self.velocity = wish / max(np.linalg.norm(wish), 1) * speed
            self.grounded = False
            return
        wish = controls.forward * np.cross(UP, right) + controls.right * right
        speed = RUN_SPEED if controls.fast else WALK_SPEED
        self.velocity[:2] = wish[:2] / max(np.linalg.norm(wish), 1) * speed
        if self.grounded and controls.jump:
            # Half of this step's gravity is given back, so that a jump is the same at any frame rate.
            self.velocity[2] = JUMP_SPEED + GRAVITY * seconds / 2
            self.grounded = False
        self.velocity[2] = 0.0 if self.grounded else max(self.velocity[2] - GRAVITY * seconds, -FASTEST_FALL)
