"""A walker's size and state."""

from dataclasses import dataclass, field

import numpy as np

EYE_HEIGHT, HEIGHT, RADIUS, STEP = 1.65, 1.85, 0.4, 0.6  # m
UP = np.array([0.0, 0.0, 1.0])


@dataclass
class Body:
    feet: np.ndarray
    heading: float = 0.0  # radians anticlockwise from +Y
    pitch: float = 0.0
    flying: bool = False
    grounded: bool = False
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(3))
