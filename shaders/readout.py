"""The walk's crosshair and text."""

import blf
import bpy

FONT = 0  # Blender's default
OUTLINE = 6  # the level of shadow that draws an outline
# In pixels, before the interface's scale.
TEXT_SIZE = 13
CROSSHAIR_SIZE = 20
LINE_HEIGHT = 19
LEFT, BOTTOM = 72, 28  # where the last line starts


def draw(region: bpy.types.Region, lines: list[str]) -> None:
    """Draw lines of text at the bottom left of a region, and a crosshair in its middle."""
    scale = bpy.context.preferences.system.ui_scale
    blf.size(FONT, TEXT_SIZE * scale)
    blf.color(FONT, 1, 1, 1, 1)
    blf.enable(FONT, blf.SHADOW)
    blf.shadow(FONT, OUTLINE, 0, 0, 0, 0.8)
    blf.shadow_offset(FONT, 0, 0)
    for row, line in enumerate(reversed(lines)):
        blf.position(FONT, LEFT * scale, (BOTTOM + LINE_HEIGHT * row) * scale, 0)
        blf.draw(FONT, line)
    blf.size(FONT, CROSSHAIR_SIZE * scale)
    width, height = blf.dimensions(FONT, "+")
    blf.position(FONT, (region.width - width) / 2, (region.height - height) / 2, 0)
    blf.draw(FONT, "+")
    blf.disable(FONT, blf.SHADOW)
