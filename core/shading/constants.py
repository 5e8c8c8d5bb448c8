"""Constants of light and air that the GLSL and the node material share. Colours are linear.

Every upper-case name here is also defined in the GLSL.
"""

Colour = tuple[float, float, float]

SUN_SKY = (0.6, 1.0)  # the range of sky light over which sunlight fades in, at a cave's mouth
HORIZON = 25.0  # how far a render's haze reaches, in multiples of the far view's radius
VIEW_STOPS = (-11.0, 5.0)  # the range of light, in powers of two, that the view transform's table covers
BOUNCE = 1.6  # how much of the open ground's light is thrown into a cave's mouth
LAMP_REACH = 24.0  # m that the viewport's lamp at the eye shines
TORCH_GAIN = 1.4  # matches the viewport to a render of the torch's lamp
FLAME_GLOW = 0.42  # m, the radius of a torch's flame in the viewport
SHEEN = 0.015  # the share of the light that the ground mirrors
BLOCK_RELIEF = 0.35  # the share of the materials' relief that blocks show; all of it would hide their shape
