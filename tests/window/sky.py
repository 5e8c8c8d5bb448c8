"""The physical sky in the viewport, beside renders, in a real window."""

import os
import sys
from pathlib import Path

import bpy
import numpy as np

sys.path.insert(0, str(Path(__file__).parent))
import driver as ui
from bl_ext.user_default.karst.scene.session import live

# How far the mean of each of 4 × 3 parts of a picture may differ from Cycles's, on the display's 0 to 1.
TOLERANCE = 0.05


def colour_at(point):
    x, y = ui.pixel_of(point)
    return ui.screen()[y - 3 : y + 3, x - 3 : x + 3].mean(axis=(0, 1))


def parts(pixels):
    rows = np.array_split(pixels, 3)
    return np.array([part.mean(axis=(0, 1)) for row in rows for part in np.array_split(row, 4, axis=1)])


def rendered(engine, folder):
    scene = bpy.context.scene
    scene.render.engine, scene.render.filepath = engine, str(folder / f"{engine}.png")
    bpy.ops.render.render(write_still=True)
    image = bpy.data.images.load(scene.render.filepath)
    pixels = np.reshape(image.pixels[:], (*image.size[:][::-1], 4))[..., :3]
    bpy.data.images.remove(image)
    return pixels


def through_camera():
    camera = bpy.context.scene.camera
    corners = [
        ui.pixel_of(camera.matrix_world @ corner)
        for corner in camera.data.view_frame(scene=bpy.context.scene)
    ]
    (left, low), (right, high) = np.min(corners, axis=0), np.max(corners, axis=0)
    return ui.screen()[low:high, left:right]


def bare_scene(preset, **settings):
    terrain = yield from ui.add_terrain(
        preset, detail_radius=2, show_shadows=True, use_physical_sky=True, **settings
    )
    bpy.data.batch_remove([bpy.data.objects[name] for name in ("Cube", "Light")])
    viewport = ui.viewport()
    viewport.overlay.show_overlays = viewport.show_gizmo = viewport.show_region_toolbar = False
    viewport.show_region_header = False
    return terrain


def the_viewport_and_both_engines_agree(folder):
    terrain = yield from bare_scene("hills", seed=3, far_radius=6000, cave_radius=0)
    scene, camera = bpy.context.scene, bpy.data.objects["Camera"]
    scene.render.resolution_x, scene.render.resolution_y, scene.cycles.use_denoising = 64, 36, False
    scene.cycles.samples, scene.eevee.taa_render_samples, terrain.settings.render_detail = 12, 4, 1
    scene.eevee.shadow_resolution_scale = 0.25  # Software takes a minute to fill a full shadow map.
    camera.location, camera.rotation_euler = (0, 0, 420), (1.5, 0, 1.3)
    camera.data.lens, camera.data.clip_end = 24, 200_000
    ui.viewport().region_3d.view_perspective = "CAMERA"
    engines = ["CYCLES"]
    if "KARST_THOROUGH" in os.environ:  # a minute of compiling, in software
        engines.append("BLENDER_EEVEE" + "_NEXT" * (bpy.app.version < (5, 0)))
    view = scene.view_settings
    for mood, view.view_transform, view.exposure in (
        ("clear_noon", "AgX", 0),
        ("golden_hour", "Standard", -0.5),
        ("misty_morning", "AgX", 0),
        ("overcast", "Standard", 0),
        ("night", "AgX", 1.5),
    ):
        terrain.set_mood(mood)
        yield from ui.settled()
        others = {"viewport": through_camera()} | {engine: rendered(engine, folder) for engine in engines}
        cycles = parts(others.pop("CYCLES"))
        for name, pixels in others.items():
            print(f"{mood}: {name} differs by {abs(parts(pixels) - cycles).max():.3f}")
            np.testing.assert_allclose(parts(pixels), cycles, atol=TOLERANCE, err_msg=f"{mood} {name}")
    assert not live.state.shader_error


def plants_water_caves_and_playback(_folder):
    terrain = yield from bare_scene("flat", time_of_day=12)
    scene, settings = bpy.context.scene, terrain.settings
    scene.view_settings.view_transform = "Standard"

    # The user's own model has the ground's sun, and casts a shadow on it.
    with ui.in_viewport():
        bpy.ops.mesh.primitive_cube_add(size=6)
    block, models = bpy.context.view_layer.objects.active, bpy.data.collections.new("Blocks")
    block.users_collection[0].objects.unlink(block)
    models.objects.link(block)
    settings.use_plants, kind = True, terrain.add_plants(models)
    kind.spacing, kind.distance, kind.min_scale, kind.max_scale, kind.woods = 40, 100, 1, 1, 0
    yield from ui.settled()
    places = live.growths[terrain.object.session_uid].plants[kind.species].plants.positions
    x, y, _ = min(places, key=np.linalg.norm)
    ui.look((x, y + 0.1, 30), (x, y, 0))
    yield from ui.settled()
    top, shaded, sunny = (colour_at((x, y + dy, z)) for dy, z in ((0, 3), (5.5, 0), (-6, 0)))
    assert shaded[1] < 0.7 * sunny[1], (shaded, sunny)
    assert top.min() > 0.9

    # Keys show as the frames change, on plants too.
    for frame, settings.time_of_day in ((1, 12), (9, 23)):
        settings.keyframe_insert("time_of_day", frame=frame)
    scene.frame_set(9)
    yield from ui.settled()
    red, _, blue = colour_at((x, y, 3))
    assert red + 0.05 < blue < 0.7
    scene.frame_set(1)
    settings.use_plants = False

    # Water mirrors a red wall.
    settings.use_water, settings.water_level, settings.waves = True, 4, 0
    settings.materials.rock.color = 0.8, 0, 0
    terrain.stroke("build", [(-30, 60, 8), (30, 60, 8)], 10, shape="box")
    terrain.stroke("paint", [(-30, 50, 10), (30, 50, 10)], 12, material="rock", falloff=0)
    ui.look((0, 0, 6), (0, 50, 4))
    reds = []
    for settings.show_reflections in (True, False):
        yield from ui.settled()
        red, green, _ = colour_at((0, 50, -2))
        reds.append(red - green)
    assert reds[0] > 0.15 > 0 > reds[1], reds

    # Under water, all is tinted and dim.
    settings.water_color = 0, 0, 0.2
    ui.look((0, 0, 1), (0, 30, 1))
    yield from ui.settled()
    red, green, blue = colour_at((0, 30, 0.5))
    assert max(red, green) < 0.5 * blue < 0.4

    # A tunnel's roof has the colour of the ground outside.
    settings.use_water = settings.show_lamp = False
    settings.materials.rock.color, settings.materials.moss.color = (0.5, 0.5, 0.5), (0.5, 0.5, 0.5)
    terrain.stroke("dig", [(0, 45, 3), (0, 66, 3)], 3)
    ui.look((0, 51, 1), (0, 56, 6))
    tints = []
    for settings.materials.grass.color in ((0, 0.6, 0), (0, 0, 0.6)):
        yield from ui.settled()
        _, green, blue = colour_at((0, 56, 6))
        tints.append(green - blue)
    assert tints[0] > 0.1 > -0.1 > tints[1], tints

    # A pillar in it is lit from the opening.
    terrain.stroke("build", [(0, 55, 0), (0, 55, 7)], 1.2)
    sides = []
    for way in (-1, 1):
        ui.look((0, 55 + 4 * way, 3), (0, 55, 3))
        yield from ui.settled()
        sides.append(colour_at((0, 55, 3)).mean())
    assert sides[0] > 1.5 * sides[1], sides
    assert not live.state.shader_error


if __name__ == "__main__":
    ui.main(globals())
