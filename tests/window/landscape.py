"""Materials, water, plants, erosion and their panels, in a real window."""

import sys
from pathlib import Path

import bpy
import numpy as np

sys.path.insert(0, str(Path(__file__).parent))
import driver as ui
from bl_ext.user_default.karst.core.shading.constants import SHEEN
from bl_ext.user_default.karst.core.shading.cover import ShadedPoint
from bl_ext.user_default.karst.core.shading.materials import MATERIALS
from bl_ext.user_default.karst.core.shading.points import Looks, table_of
from bl_ext.user_default.karst.scene.look import sun
from bl_ext.user_default.karst.ui import landscape_panels


def seen_at(points):
    """Linear colours."""
    x, y = np.array([ui.pixel_of(point) for point in points]).T
    shown = ui.screen()[y, x]
    return np.where(shown > 0.04045, ((shown + 0.055) / 1.055) ** 2.4, shown / 12.92)


def find_a_cave_and_light_its_blocks(_folder):
    """A key runs it. A torch then lights the models that stand in the hall."""
    terrain = yield from ui.add_terrain("karst", seed=3, detail_radius=2, far_radius=300, show_lamp=False)
    cave = terrain.caves()[0]
    ui.look(cave.route[0] + (0, 0, 60), cave.route[0] + (0, 9, 0))
    keymap = bpy.context.window_manager.keyconfigs.addon.keymaps.new("3D View", space_type="VIEW_3D")
    keymap.keymap_items.new("karst.find_cave", "F6", "PRESS")
    yield from ui.frames()
    for view in cave.views[:2]:
        yield from ui.tap("F6")
        assert (ui.viewport().region_3d.view_location - view.target).length < 0.01
    settings = terrain.settings
    settings.plants.clear()
    settings.use_physical_sky = True  # without it, Blender lights the models
    settings.use_plants, kind = True, terrain.add_plants("block")
    kind.min_scale = kind.max_scale = 2
    yield from ui.settled()
    places = ui.live.growths[terrain.object.session_uid].plants[kind.species].plants.positions
    place = min(places, key=lambda each: np.linalg.norm(each - cave.route[-1]))
    ui.look(place + np.array([0, 0.1, 5]), place)
    yield from ui.settled()
    (dark,) = seen_at([place])
    terrain.add_torch(place + np.array([0, 2, 4]), (0, 0, 1), 12)
    yield from ui.settled()
    (lit,) = seen_at([place])
    assert lit[2] > 5 * dark[2], (dark, lit)


def far_ground_is_shaded_by_its_maps(_folder):
    """From above, brightness follows slopes that are finer than the mesh, and is not a texel off."""
    from bl_ext.user_default.karst import api

    yield from ui.until(ui.compiler.ready_now, seconds=240)
    bpy.data.batch_remove(list(bpy.data.objects))
    terrain = api.add_terrain("alpine", 7)
    settings = terrain.settings
    settings.plants.clear()
    settings.show_shadows = settings.use_water = settings.use_physical_sky = False
    settings.overhang = settings.cave_radius = 0
    settings.snow_line, settings.detail_radius, settings.far_radius = 9000, 2, 6000
    for name in MATERIALS:
        getattr(settings.materials, name).color = (0.2, 0.2, 0.2)
    ui.viewport().clip_end, ui.viewport().overlay.show_overlays = 20_000, False
    # Over the roughest ground nearby, since a smooth slope looks the same when it is shifted.
    places = np.random.default_rng(1).uniform(-3000, 3000, (20, 1, 2))
    samples = places + np.random.default_rng(2).uniform((-500, -250), (500, 250), (200, 2))
    before, here, after = (
        terrain.height(samples.reshape(-1, 2) + np.array([x, 0])).reshape(20, -1) for x in (-8, 0, 8)
    )
    roughest = abs(before - 2 * here + after).mean(axis=1).argmax()
    eye = np.append(places[roughest], here[roughest].mean() + 1400)
    ui.look(eye, eye - (0, -0.01, 3))
    yield from ui.settled()

    (stream,) = ui.live.streams.values()
    field, columns = stream.pipeline.field, stream.columns
    xy = eye[:2] + np.random.default_rng(0).uniform((-500, -250), (500, 250), (3000, 2))
    shown = [[key for key in columns if (key.x, key.y) == tuple(at // 2 ** (5 + key.level))] for at in xy]
    texels = np.array([2.0 ** (key.level - 1) for (key,) in shown])[:, None]
    xy, texels = xy[texels[:, 0] >= 4], texels[texels[:, 0] >= 4]
    assert len(xy) > 1000
    brightness = seen_at(np.column_stack([xy, field.base_height(xy)]))[:, 1]

    def sunlight(shift, width=1.0):
        at = xy + texels * shift
        steps = np.eye(2)[:, None] * texels * width / 2
        falls = [
            (field.base_height(at - step) - field.base_height(at + step)) / texels[:, 0] / width
            for step in steps
        ]
        normals = np.column_stack([*falls, np.ones(len(at))])
        return (normals @ sun.direction(terrain.object)).clip(0) / np.linalg.norm(normals, axis=1)

    shifts = (0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)
    likenesses = [np.corrcoef(sunlight(shift), brightness)[0, 1] for shift in shifts]
    assert np.argmax(likenesses) == 0, likenesses
    fine, coarse = sunlight((0, 0)), sunlight((0, 0), 4.0)
    (by_fine, by_coarse, _), *_ = np.linalg.lstsq(
        np.column_stack([fine, coarse, fine**0]), brightness, rcond=None
    )
    assert by_fine > by_coarse / 2


def assert_the_viewport_follows_the_rules(terrain):
    settings = terrain.settings
    for index, name in enumerate(MATERIALS):
        terrain.stroke(
            "paint", [(index * 6 - 21, y, 0) for y in (-10, 10)], 2.9, falloff=0, material=name, shape="box"
        )
    settings.show_lamp = False
    settings.materials.snow.color = settings.materials.sand.color = (0.2, 0.3, 0.4)  # white would clip
    ui.look((0, -0.01, 42), (0, 0, 0))
    yield from ui.settled()
    palette, random = sun.palette(terrain.object), np.random.default_rng(0)
    for index, name in enumerate(MATERIALS):
        points, up = (
            random.uniform((-1.5, -9, 0), (1.5, 9, 0), (400, 3)) + np.array([index * 6 - 21, 0, 0]),
            np.tile((0.0, 0, 1), (400, 1)),
        )
        looks = Looks(settings.climate, settings.materials.colours, settings.materials.sizes, {}, 0.0)
        table = table_of(ShadedPoint(points, up, 0.0, 1.0, 0.0), np.eye(len(MATERIALS))[index])
        colour, normal, _ = np.hsplit(looks.rows_at(table, 0.0), [3, 6])
        expected = colour * (
            (normal @ sun.direction(terrain.object)).clip(0)[:, None] * palette.sun + palette.sky_light
        )
        expected += SHEEN * (0.4 * np.array(palette.sun) + palette.sky_light)
        seen = seen_at(points)
        np.testing.assert_allclose(
            seen.mean(axis=0), expected.mean(axis=0), rtol=0.15, atol=0.012, err_msg=name
        )
        assert name not in {"grass", "rock", "moss"} or np.corrcoef(seen[:, 1], expected[:, 1])[0, 1] > 0.4, (
            name
        )

    image = settings.materials.rock.color_image = bpy.data.images.new("Red", 8, 8)
    image.generated_color = 0.5, 0, 0, 1
    yield from ui.settled()
    red, green, _ = seen_at([(-9, 0, 0)])[0]
    assert red > 3 * green, (red, green)


def instance_places():
    return np.array(
        [
            each.matrix_world.translation[:]
            for each in bpy.context.evaluated_depsgraph_get().object_instances
            if each.is_instance
        ]
    )


def materials_water_plants_and_erosion(_folder):
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    terrain = yield from ui.add_terrain("flat", detail_radius=2)
    settings = terrain.settings
    ui.viewport().overlay.show_overlays = False
    yield from assert_the_viewport_follows_the_rules(terrain)

    terrain.stroke("dig", [(0, 40, 0)], 10)
    settings.use_water, settings.water_level, settings.water_color, settings.waves = True, -1, (0, 0, 0.4), 0
    ui.look((0, 39.99, 42), (0, 40, 0))
    yield from ui.settled()
    deep, land = seen_at([(0, 40, -1), (14, 40, 0)])
    assert deep[2] > 0.2 > deep[1]
    assert land[1] > land[2]

    settings.use_plants, stones = True, terrain.add_plants("boulder")
    stones.spacing, stones.distance, stones.max_scale = 2, 12, 0.6
    ui.look((0, 66, 8), (0, 72, 0))
    ui.use_tool("plants")
    ui.push_undo()
    yield from ui.settled()
    before = instance_places()
    yield from ui.drag([ui.pixel_of((x, 72, 0)) for x in (-1, 0, 1)])
    yield from ui.settled()
    assert (
        np.linalg.norm(instance_places() - (0, 72, 0), axis=1).min()
        > 6
        > 3
        > np.linalg.norm(before - (0, 72, 0), axis=1).min()
    )
    yield from ui.tap("Z", ctrl=True)
    yield from ui.settled()
    assert len(instance_places()) == len(before)

    terrain.settings.hill_height, terrain.settings.use_plants = 20, False
    with ui.in_viewport():
        bpy.ops.karst.add_region()
    xy = np.random.default_rng(0).uniform(-15, 15, (50, 2)) + terrain.settings.region.location[:2]
    plain = terrain.height(xy)
    for half, key in ((900, "ESC"), (40, None)):
        terrain.settings.region.scale = half, half, 10
        ui.push_undo()
        with ui.in_viewport():
            assert bpy.ops.karst.erode("INVOKE_DEFAULT", True) == {"RUNNING_MODAL"}
        yield from ui.tap(key) if key else ()
        yield from ui.until(lambda: not ui.window().modal_operators)
        assert np.array_equal(terrain.height(xy), plain) == bool(key)
    yield from ui.tap("Z", ctrl=True)
    np.testing.assert_array_equal(terrain.height(xy), plain)

    with ui.in_viewport():
        bpy.ops.karst.add_daylight()
    eye = ui.viewport().region_3d.view_matrix.inverted()
    np.testing.assert_allclose(bpy.context.scene.camera.matrix_basis, eye, atol=1e-3)
    yield from every_panel_draws(terrain)


def every_panel_draws(terrain):
    """A mistake in one prints a traceback, which fails the test."""
    terrain.settings.show_live = False
    with ui.in_viewport():
        terrain.object.karst_preset = "dunes"
    assert (terrain.object.karst_preset, terrain.settings.sand) == ("dunes", 1)
    for name in ["KARST_PT_terrain", *dir(landscape_panels)]:
        if name.startswith("KARST_PT_"):
            with ui.in_viewport():
                bpy.ops.wm.call_panel(name=name)
            yield from ui.frames()
            yield from ui.tap("ESC")


if __name__ == "__main__":
    ui.main(globals())
