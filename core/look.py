"""The figures that the GLSL and the node material share.

Colours are linear. A ramp is the two ends of a smoothstep.
"""

from typing import NamedTuple

Colour = tuple[float, float, float]


class Layer(NamedTuple):
    """A material. Its pattern, one channel of the texture, runs from the dark colour to the light one."""

    dark: Colour
    light: Colour
    dry: Colour  # a tint over wide patches
    relief: float  # from the pattern's 0 to its 1, as a share of its tiling


# In the order of the texture's channels, and from the bottom up.
LAYERS = {
    "soil": Layer((0.05, 0.042, 0.02), (0.18, 0.15, 0.08), (1.1, 1.05, 1.15), 0.009),
    "grass": Layer((0.035, 0.075, 0.014), (0.13, 0.21, 0.04), (1.6, 1.15, 1.15), 0.004),
    "rock": Layer((0.07, 0.068, 0.07), (0.31, 0.3, 0.29), (1.15, 1.02, 0.86), 0.03),
    "snow": Layer((0.66, 0.7, 0.78), (0.86, 0.87, 0.89), (1.0, 1.0, 1.0), 0.006),
}

FINE_TILING, COARSE_TILING, PATCH_TILING = 4.0, 27.0, 216.0  # m; the last is a multiple of the others

RAMPS = {
    "grass_up": (0.7, 0.85),
    "grass_depth": (0.5, 2.0),
    "rock_up": (0.45, 0.7),
    "rock_depth": (3.0, 6.0),
    "snow_height": (0.0, 15.0),  # above the snow line
    "snow_up": (0.55, 0.75),
    "sun_sky": (0.6, 1.0),
    "fog": (0.25, 0.95),  # of the far view's radius
    "contrast": (0.15, 0.85),  # of a pattern
    "dry": (0.4, 0.85),  # of the wide pattern
}

# How far the patterns shift the slope and the snow line, so that borders are ragged.
RAGGED_UP, RAGGED_SNOW = 0.7, 70.0
WIDE_TONE = 0.45  # how much the wide pattern lightens and darkens the layers
HAZE = 0.6  # the air's thickness over the far view's radius
HORIZON = 25.0  # of that radius: how far a render's haze reaches
LAMP_REACH = 24.0  # m
TORCH_GAIN = 1.4  # matches the viewport to a render of the torch's lamp
FLAME_GLOW = 0.42  # m, its radius in the viewport
SNOW_LINE = 105.0  # m, by default
BLOCK_TONE, BLOCK_EDGE = 0.22, 0.3  # how much blocks differ from one another, and darken at their edges
BLOCK_EDGE_WIDTH = 0.06  # of a block
BLOCK_RELIEF = 0.35  # of the layers' relief; all of it would hide the blocks' shape
