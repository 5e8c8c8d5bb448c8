"""What the sky, the air and the clouds add to a render's time."""

from functools import partial

import bpy
from bl_ext.user_default.karst import api

import places
import timing


def bench_weather() -> None:
    """Render one baked view under a painted sky, and under the physical one without clouds and with them."""
    bpy.ops.wm.read_homefile(use_empty=True)
    terrain, scene = api.add_terrain("alpine", seed=places.SEED), bpy.context.scene
    bpy.ops.karst.add_daylight()
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 24, False
    scene.render.resolution_x, scene.render.resolution_y = 320, 180
    terrain.bake()

    def render(is_physical: bool, clouds: float) -> None:
        terrain.settings.use_physical_sky, terrain.settings.clouds = is_physical, clouds
        bpy.ops.render.render()

    clear, cloudy = timing.best_of(2, partial(render, True, 0.0), partial(render, True, 0.5))
    terrain.settings.use_physical_sky = False
    terrain.bake()
    (painted,) = timing.best_of(2, partial(render, False, 0.5))
    timing.row("A Cycles render under the physical sky, without clouds", clear, "The painted sky", painted)
    timing.row("The same with half of the sky clouded", cloudy, "Without clouds", clear)
