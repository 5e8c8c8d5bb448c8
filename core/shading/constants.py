"""Figures of light and air that the GLSL and the node material share. Colours are linear."""

Colour = tuple[float, float, float]

SUN_SKY = (0.6, 1.0)  # the sky light over which the sun comes into a cave
FOG = (0.25, 0.95)  # of the far view's radius: where it begins and ends
HAZE = 0.6  # the air's thickness over that radius
HORIZON = 25.0  # of that radius: how far a render's haze reaches
LAMP_REACH = 24.0  # m
TORCH_GAIN = 1.4  # matches the viewport to a render of the torch's lamp
FLAME_GLOW = 0.42  # m, its radius in the viewport
SHEEN = 0.015  # the share of the light that the ground mirrors
BLOCK_RELIEF = 0.35  # of the materials' relief; all of it would hide the blocks' shape
