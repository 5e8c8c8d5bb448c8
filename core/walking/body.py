"""A walker's size and state."""

from dataclasses import dataclass, field

import numpy as np

EYE_HEIGHT = 1.65  # m
HEIGHT = 1.85  # m
RADIUS = 0.4  # m
STEP = 0.6  # m: the highest step that it walks up or down
BURIED_REACH = 1e4  # m: how far above a buried body the surface is sought
UP = np.array([0.0, 0.0, 1.0])


@dataclass
class Body:
    """Where a walker is, where it looks and how it moves, in the terrain's metres."""

    feet: np.ndarray
    heading: float = 0.0  # radians anticlockwise from +Y
    pitch: float = 0.0  # radians above the horizon
    flying: bool = False
    grounded: bool = False  # it stands on the ground
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(3))  # m/s
