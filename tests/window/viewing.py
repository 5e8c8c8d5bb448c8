"""What a user does in a real window. `tests/system/test_window.py` starts one Blender for each scenario."""

import sys
from pathlib import Path

import bpy
import numpy as np

sys.path.insert(0, str(Path(__file__).parent))
import driver as ui
from bl_ext.user_default.karst.core.presets import PRESETS
from bl_ext.user_default.karst.core.sculpt.brush import KINDS
from bl_ext.user_default.karst.scene.blender import compiler
from bl_ext.user_default.karst.scene.session import live

GARISH = (1.0, 0.0, 1.0)


def garish(pixels):
    return (pixels[..., 0] > pixels[..., 1] + 0.35) & (pixels[..., 2] > pixels[..., 1] + 0.35)


def round_pixel(pixel, reach=4):
    return ui.screen()[pixel[1] - reach : pixel[1] + reach, pixel[0] - reach : pixel[0] + reach]


def garish_background(terrain):
    gradients = bpy.context.preferences.themes[0].view_3d.space.gradients
    gradients.background_type, gradients.high_gradient = "SINGLE_COLOR", GARISH
    terrain.settings.show_sky = ui.viewport().overlay.show_extras = False


def assert_ground_up_to_the_horizon():
    """The eye looks level from above the valleys, so all below the picture's middle is ground."""
    pixels = garish(ui.picture())
    assert pixels[-70].any(), "the background should show above the mountains"
    assert not pixels[: len(pixels) // 2 - 14].any()


def add_fly_dig_undo_save_reopen(folder):
    terrain = yield from ui.add_terrain("alpine", detail_radius=3, woods=0, river_width=0, far_radius=4500)
    from bl_ext.user_default.karst import api

    eye = ui.viewport().region_3d.view_matrix.inverted().translation
    assert terrain.height([eye[:2]])[0] < eye.z
    garish_background(terrain)

    # In a cave it is dark, but for the lamp at the eye.
    depths = np.random.default_rng(0).uniform((-80, -80, -60), (80, 80, -30), (20000, 3))
    inside = depths[terrain.density(depths).argmin()]
    ui.look(inside, inside + np.array([1, 0, 0]))
    yield from ui.settled()
    assert 0.01 < ui.picture()[50:-100, 80:-80].mean() < 0.25

    # A kilometre away: no hole even before the chunks arrive.
    xy = np.array([(1000 * np.cos(angle), 1000 * np.sin(angle)) for angle in np.arange(0, 6.2, 0.2)])
    x, y = xy[terrain.height(xy).argmin()]
    ground = terrain.height([(x, y)])[0]
    terrain.settings.freeze = True
    ui.look((x, y, ground + 40), (x + 30, y, ground + 40))
    yield from ui.settled()
    assert_ground_up_to_the_horizon()
    terrain.settings.freeze = False
    yield from ui.settled()
    assert_ground_up_to_the_horizon()
    assert ui.picture()[40:100].mean() > 0.2

    spots = np.array([(x, y - 5), (x, y), (x, y + 5)])
    before = terrain.height(spots)
    ui.look((x - 12, y, ground + 24), (x, y, ground))
    ui.use_tool("dig")
    ui.push_undo()
    yield from ui.settled()
    pixels = [ui.pixel_of((*spot, z)) for spot, z in zip(spots, before, strict=True)]
    grass = round_pixel(pixels[1], 12).mean(axis=(0, 1))
    assert grass[1] > grass[0] + 0.04
    yield from ui.drag(pixels)

    def assert_dug(depth):
        yield from ui.settled()
        np.testing.assert_allclose(api.get_terrain().height(spots), before - depth, atol=0.3)
        assert abs(ui.mesh_height(x, y) - (before[1] - depth)) < 0.4
        colour = round_pixel(pixels[1], 12).mean(axis=(0, 1))
        assert (colour[1] > colour[0] + 0.04) == (depth == 0), "grass, or the bare inside of the hole"

    yield from assert_dug(4)
    yield from ui.tap("Z", ctrl=True)
    yield from assert_dug(0)
    yield from ui.tap("Z", ctrl=True, shift=True)
    yield from assert_dug(4)
    with ui.in_viewport():
        bpy.ops.wm.save_as_mainfile(filepath=str(folder / "dug.blend"))
        bpy.ops.wm.open_mainfile(filepath=str(folder / "dug.blend"))
    yield from assert_dug(4)


def shading_occlusion_snapping_and_idleness(_folder):
    terrain = yield from ui.add_terrain("flat", detail_radius=2)
    bpy.context.preferences.system.viewport_aa = "8"  # its jitter is what would z-fight
    terrain.stroke("build", [(4, -4, 0)], radius=3)
    cube = bpy.data.objects["Cube"]
    cube.location, cube.active_material.diffuse_color = (-3, 0, 0), (*GARISH, 1)
    shader = cube.active_material.node_tree.nodes["Principled BSDF"]
    shader.inputs["Base Color"].default_value = (*GARISH, 1)
    bpy.context.scene.view_settings.view_transform = "Standard"
    bpy.context.scene.eevee.taa_samples = 2
    # Blender's own copy of the ground turns garish, so any z-fighting shows.
    terrain.settings.material = cube.active_material
    ui.look((0, -18, 6), (0, 0, 0))
    for shading in ("SOLID", "MATERIAL"):
        ui.viewport().shading.type = shading
        yield from ui.settled()
        yield from ui.until(lambda: garish(round_pixel(ui.pixel_of((-3, -1, 0.5)))).all())
        assert not garish(round_pixel(ui.pixel_of((-3, -1, -0.6)))).any(), "the buried half of the cube"
        # Not along the mound's skyline, where anti-aliasing blends Blender's copy with what is behind.
        stray = garish(ui.screen())[
            ui.region().y : ui.pixel_of((4, -7, 0))[1], ui.centre()[0] : ui.region().width
        ]
        assert not stray.any()
        assert not garish(round_pixel(ui.pixel_of((4, -6.5, 1.6)), 25)).any()
    ui.viewport().shading.type, terrain.settings.use_node_material = "SOLID", True
    yield from ui.settled()
    assert garish(round_pixel(ui.pixel_of((0, -5, 0)))).all()
    terrain.settings.use_node_material = False
    yield from ui.settled()

    top = ui.pixel_of((4, -5.8, 2.4))
    yield from ui.drag([top], "RIGHTMOUSE", shift=True)
    np.testing.assert_allclose(bpy.context.scene.cursor.location, (4, -5.8, 2.4), atol=0.3)

    tools = bpy.context.scene.tool_settings
    tools.use_snap, tools.snap_elements = True, {"FACE"}
    terrain.object.select_set(False)
    cube.select_set(True)
    yield from ui.tap("G")
    yield from ui.drag([top, (top[0] + 1, top[1]), top])
    assert np.linalg.norm(np.array(cube.location) - (4, -5.8, 2.4)) < 2

    yield from ui.settled()
    draws = []
    bpy.types.SpaceView3D.draw_handler_add(lambda: draws.append(1), (), "WINDOW", "POST_PIXEL")
    yield from ui.frames(3)
    draws.clear()
    yield 1.0
    assert not draws
    assert not live.is_awake()


def sharp_edges_hide_blenders_copy(_folder):
    """Far from the origin too, and up to the skyline."""
    terrain = yield from ui.add_terrain("flat", detail_radius=1, far_radius=500, style="SLOPES")
    bpy.context.preferences.system.viewport_aa = "8"
    terrain.settings.material = bpy.data.materials.new("Garish")
    terrain.settings.material.diffuse_color = (*GARISH, 1)
    ui.viewport().overlay.show_overlays = ui.viewport().show_gizmo = False
    ui.viewport().shading.light = "FLAT"
    for x, projection in ((0, "PERSP"), (0, "ORTHO"), (50_000, "PERSP")):
        terrain.stroke("build", [(x - 3, 0, 0), (x - 3, 0, 4), (x + 4, 2, 3)], radius=2)
        ui.look((x, -15, 6), (x, 0, 2))
        ui.viewport().region_3d.view_perspective = projection
        yield from ui.settled()
        assert not garish(ui.picture()).any(), (x, projection, garish(ui.picture()).sum())
    terrain.settings.use_node_material = True
    yield from ui.settled()
    assert garish(ui.picture()).mean() > 0.3, "Blender's copy would have shown"


def a_shader_does_not_compile(_folder):
    from bl_ext.user_default.karst.shaders import programs

    programs.rules.water_function = lambda: "this is not GLSL"
    terrain = yield from ui.add_terrain("flat", detail_radius=1, far_radius=500, use_water=False)
    terrain.settings.material = bpy.data.materials.new("Garish")
    terrain.settings.material.diffuse_color = (*GARISH, 1)
    ui.viewport().overlay.show_overlays = False  # their lines take on the colour of Blender's copy
    ui.viewport().shading.light = "FLAT"
    terrain.stroke("dig", [(0, 0, 0)], radius=4)
    ui.look((0, -18, 12), (0, 0, 0))
    yield from ui.settled()
    assert not garish(ui.picture()).any()

    terrain.settings.use_water, terrain.settings.water_level = True, -1
    yield from ui.until(lambda: live.state.shader_error)
    yield from ui.settled()
    assert "water" in live.state.shader_error
    assert garish(round_pixel(ui.pixel_of((0, -7, 0)))).all()
    ui.look((0, -18, 12), (30, 120, 0))
    yield from ui.settled()
    assert garish(round_pixel(ui.pixel_of((30, 120, 0)), 2)).all(), "the far ground has objects too"
    yield from assert_the_panel_shows_a_problem()


def flight_shows_no_background_below_the_skyline(_folder):
    """At 60 m/s, frame by frame, while the streaming is still behind. Sky would show through an arch."""
    terrain = yield from ui.add_terrain("alpine", detail_radius=3, overhang=0, cave_radius=0, far_radius=4500)
    garish_background(terrain)
    ui.viewport().overlay.show_overlays = ui.viewport().show_gizmo = False
    ui.viewport().show_region_toolbar = ui.viewport().show_region_header = False
    ys = np.arange(100, 280, 60 * 0.25)
    heights = np.max(
        [terrain.height(np.column_stack([ys * 0 - 100, ys + ahead])) for ahead in (0, 20)], axis=0
    )
    for index, (y, z) in enumerate(zip(ys, heights + 25, strict=True)):
        terrain.settings.style = ("SMOOTH", "BLOCKS", "MARCHING_CUBES", "SLOPES")[index * 4 // len(ys)]
        ui.viewport().clip_end = (11000, 100)[index % 2]  # past it, the ground is a backdrop
        ui.look((-100, y, z), (-105, y + 30, z - 2))
        yield from ui.until(
            lambda: any(not key.level for stream in live.streams.values() for key in stream.columns)
        )
        yield from ui.frames(2)
        pixels = garish(ui.picture())[3:-3, 3:-3]
        # The sky is what joins the picture's top or sides.
        sky, grown = None, pixels.copy()
        grown[:-1, 1:-1] = False
        while not np.array_equal(sky, grown):
            sky, padded = grown, np.pad(grown, 1)
            grown = pixels & np.any(
                [np.roll(padded, (i, j), (0, 1))[1:-1, 1:-1] for i in (-1, 0, 1) for j in (-1, 0, 1)], axis=0
            )
        assert not (pixels & ~sky).any(), np.argwhere(pixels & ~sky)
        assert not pixels[: len(pixels) // 2].any()
    assert sky.any()


def first_use(_folder):
    """With an empty kernel cache, Blender's own process never compiles, and so never freezes."""
    assert "numba" not in sys.modules
    yield from ui.shrink_viewport()
    with ui.in_viewport():
        bpy.ops.karst.add_terrain()
    settings = bpy.context.scene.objects["Terrain"].karst
    settings.detail_radius, settings.far_radius, settings.viewport_plants = 2, 2000, 300
    settings.show_shadows, bpy.context.scene.render.resolution_percentage = False, 10
    shares = set()
    while not compiler.compile_in_background():
        assert "numba" not in sys.modules
        shares.add(compiler.state.progress)
        yield 0.1
    assert len(shares) > 3
    from numba.core import event

    with event.install_recorder("numba:compile") as compiles:
        yield from ui.until(lambda: live.streams)
        yield from ui.settled()
        assert ui.viewport().clip_end > 2000
        ui.use_tool("dig")
        yield from ui.drag([(ui.centre()[0], ui.region().y + 30)])
        bpy.ops.karst.bake()
        from bl_ext.user_default.karst import api

        terrain = api.get_terrain()
        for brush in KINDS:
            terrain.stroke(brush, [(0, 0, 0), (5, 0, 1)], 3, 0.9, shape="box")
        terrain.stroke("build", [(0, 0, 40)])
        terrain.drop(terrain.detach_loose())
        terrain.add_torch((0, 0, 5))
        for terrain.settings.style in ("MARCHING_CUBES", "BLOCKS", "SLOPES"):
            terrain.stroke("dig", [terrain.raycast((3, 3, 90), (0, 0.1, -1)).position], 0.5)
            terrain.build(box=((0, 0, -9), (9, 9, 9)))
        terrain.erode(((-20, -20, 0), (20, 20, 1)))
        terrain.settings.style = "SMOOTH"
        for preset in PRESETS:
            with ui.in_viewport():
                bpy.ops.karst.apply_preset(preset=preset)
            terrain.build(box=((0, 0, -9), (9, 9, 9)))
    assert bpy.context.scene.objects["Terrain"].karst.sculpt_store
    compiled = {(record.data["dispatcher"], str(record.data["args"])) for _, record in compiles.buffer}
    assert not compiled, compiled


def broken_numba(_folder):
    with ui.in_viewport():
        bpy.ops.karst.add_terrain()
    yield from ui.until(lambda: compiler.state.error and not live.is_awake())
    assert "llvmlite" in compiler.state.error
    yield from assert_the_panel_shows_a_problem()


def assert_the_panel_shows_a_problem():
    ui.viewport().show_region_ui = True
    yield from ui.frames(3)
    sidebar = next(region for region in ui.area().regions if region.type == "UI")
    sidebar.active_panel_category = "Karst"
    yield from ui.frames(3)
    panel = ui.screen()[sidebar.y : sidebar.y + sidebar.height, sidebar.x : sidebar.x + sidebar.width]
    is_red = (panel[..., 0] > panel[..., 1] + 0.2) & (panel[..., 0] > panel[..., 2] + 0.2)
    assert is_red.sum() > 300, "the panel shows the cause in red"


if __name__ == "__main__":
    ui.main(globals())
