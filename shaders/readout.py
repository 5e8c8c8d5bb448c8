"""The walk's crosshair and text."""

import blf
import bpy

FONT = 0


def draw(region: bpy.types.Region, lines: list[str]) -> None:
    scale = bpy.context.preferences.system.ui_scale
    blf.size(FONT, 13 * scale)
    blf.color(FONT, 1, 1, 1, 1)
    blf.enable(FONT, blf.SHADOW)
    blf.shadow(FONT, 6, 0, 0, 0, 0.8)
    blf.shadow_offset(FONT, 0, 0)
    for row, line in enumerate(reversed(lines)):
        blf.position(FONT, 72 * scale, (28 + 19 * row) * scale, 0)
        blf.draw(FONT, line)
    blf.size(FONT, 20 * scale)
    width, height = blf.dimensions(FONT, "+")
    blf.position(FONT, (region.width - width) / 2, (region.height - height) / 2, 0)
    blf.draw(FONT, "+")
    blf.disable(FONT, blf.SHADOW)
