"""The start script of `dev.py run`: adds a terrain as the Add menu would."""

import bpy


def add_terrain() -> None:
    """Run the operator that adds a terrain, in the window's 3D viewport."""
    window = bpy.context.window_manager.windows[0]
    area = next(area for area in window.screen.areas if area.type == "VIEW_3D")
    region = next(region for region in area.regions if region.type == "WINDOW")
    with bpy.context.temp_override(window=window, area=area, region=region):
        bpy.ops.karst.add_terrain()


# Start scripts run before the window has its layout.
bpy.app.timers.register(add_terrain, first_interval=0.1)
