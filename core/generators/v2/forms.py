"""The settings that kernels need to turn the drained land into metres."""

from typing import NamedTuple


class Forms(NamedTuple):
    """The sizes of the landforms. All but the last are in metres, and a height of 0 leaves one out."""

    cell: float  # along one of the land's own units
    rise: float  # and up one
    canyon_depth: float
    cliff_height: float
    tower_height: float
    tower_spacing: float
    wetness: float  # from 0 without any rivers, to 1 once the largest hold water. Channels fade in with it.
