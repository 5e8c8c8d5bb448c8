"""The physical sky in renders, its animation, and what it leaves alone."""

import math
from pathlib import Path

import bpy
import numpy as np
import pytest
from mathutils import Vector

import scenes
from karst import api
from karst.core.air import scattering, solar
from karst.core.air.moods import MOODS
from karst.scene.blender import motion
from karst.scene.blender.nodes import NodeBuilder
from karst.scene.look import air, cloud_shadows, material, sun, typed_values, world
from karst.scene.render import bakes
from karst.scene.session import live
from karst.scene.viewport import plant_instances, view_transform

SAMPLES = Path(__file__).with_name("samples")
SMALL = (32, 24)


def daylit(eye=(0, 0, 30), target=(0, 100, 30)):
    terrain = scenes.small()
    terrain.settings.render_detail = 4
    terrain.add_daylight()
    scenes.camera(eye, target)
    return terrain


def picture(folder, size=SMALL):
    return scenes.rendered("CYCLES", folder, size)[..., :3]


def test_the_viewport_s_scattered_light_is_within_a_tenth_of_the_sky_texture_s(tmp_path):
    scenes.small().add_daylight()
    bpy.data.objects.remove(bpy.data.objects["Terrain"])
    tree, lens = bpy.context.scene.world.node_tree, scenes.camera((0, 0, 0), (0, 1, 0)).data
    texture = tree.nodes[world.SKY_TEXTURE]
    tree.links.remove(texture.inputs["Vector"].links[0])
    tree.links.new(texture.outputs[0], tree.get_output_node("CYCLES").inputs["Surface"])
    lens.type, lens.panorama_type, bpy.context.scene.cycles.filter_width = "PANO", "EQUIRECTANGULAR", 0.01
    lens.latitude_min, lens.longitude_min = 0, 0
    elevations, bearings = np.radians(np.arange(15) * 6 + 3), np.radians(np.arange(20) * 9 + 4.5)
    for texture.sun_elevation in (0.8, 0.12, 0.0):  # none of which it was fitted to
        real = picture(tmp_path, (20, 15))
        errors = scattering.radiance(texture.sun_elevation, elevations, bearings) - real
        assert np.percentile(abs(errors) / real.mean(axis=2, keepdims=True), 95) < 0.1


@pytest.mark.any_version
def test_each_mood_has_its_light(tmp_path):
    terrain, skies, grounds = daylit(), {}, {}
    for mood in MOODS:
        assert bpy.ops.karst.set_mood(mood=mood) == {"FINISHED"}
        terrain.settings.north = math.radians(180 if mood == "clear_noon" else -90)  # the view is to the west
        pixels = picture(tmp_path)
        skies[mood], grounds[mood] = pixels[14:].mean(axis=(0, 1)), pixels[:4].mean(axis=(0, 1))
    assert skies["clear_noon"][2] > 1.2 * skies["clear_noon"][0]
    assert min(skies["golden_hour"][0] / skies["golden_hour"][2], skies["dusk"][0] / skies["dusk"][2]) > 1
    assert np.ptp(skies["overcast"]) < 0.3 * skies["overcast"].mean()
    assert grounds["misty_morning"][2] > 2 * grounds["clear_noon"][2]
    assert 0.02 < grounds["night"][1] / grounds["clear_noon"][1] < 0.15
    with pytest.raises(api.KarstError, match="golden_hour"):
        terrain.set_mood("gloomy")
    assert (len(bpy.data.worlds), len(bpy.data.lights)) == (1, 2)


@pytest.mark.any_version
def test_haze_ignores_the_view_distance_leaves_a_horizon_and_can_be_switched_off(tmp_path):
    terrain, scene = daylit((0, 0, 3000), (0, 5000, 3000)), bpy.context.scene
    terrain.settings.far_radius, scene.camera.data.lens = 20000, 24
    rows = picture(tmp_path).mean(axis=(1, 2))
    assert rows[12] > 1.3 * rows[9] > 1.5 * rows[0]

    scene.camera.rotation_euler, scene.camera.location.z = (0, 0, 0), 1000
    blues = []
    for terrain.settings.haze, terrain.settings.far_radius in (
        (0, 9000),
        (0.6, 9000),
        (0.6, 20000),
        (1, 9000),
    ):
        blues.append(picture(tmp_path)[..., 2].mean())
    assert blues[0] < 0.7 * blues[1] < 0.5 * blues[3]
    assert blues[1] == pytest.approx(blues[2], rel=0.02)

    # Without lamps and a world's light, only the haze's own glow would show.
    terrain.settings.use_haze, terrain.settings.fog, terrain.settings.cloud_height = False, 1, 200
    terrain.settings.clouds = 0.8
    scene.world.cycles_visibility.diffuse = scene.world.cycles_visibility.glossy = False
    bpy.data.objects["Sun"].hide_render = True
    assert picture(tmp_path).max() == 0
    terrain.settings.use_haze = True
    assert picture(tmp_path).min() > 0.1


@pytest.mark.any_version
def test_the_air_moves_with_its_terrain(tmp_path):
    terrain, scene = daylit((0, 0, 200), (0, 900, 200)), bpy.context.scene
    terrain.settings.fog, terrain.settings.clouds = 0.5, 0.5
    before = picture(tmp_path, (64, 48))
    scene.camera.parent = bpy.data.objects["Sun"].parent = terrain.object
    terrain.object.location, terrain.object.rotation_euler.z = (500, -900, 700), 2
    after = picture(tmp_path, (64, 48))
    assert abs(after - before).mean() < 0.05 * before.mean()


@pytest.mark.parametrize("engine", ["CYCLES", pytest.param(scenes.EEVEE, marks=pytest.mark.thorough)])
def test_clouds_cast_shadows_that_drift(engine, tmp_path):
    terrain, scene = daylit((0, 0, 1500), (0, 0.1, 0)), bpy.context.scene
    settings, scene.camera.data.lens = terrain.settings, 8
    settings.use_haze, settings.far_radius, settings.wind_speed = False, 9000, 0
    clear = scenes.rendered(engine, tmp_path, SMALL)[..., 1]
    settings.clouds, settings.wind_speed, shares = 0.6, 1500 * 36 / 8 / 32 * 4, []  # four pixels a second
    for frame in (1, 25):
        scene.frame_set(frame)
        shares.append(scenes.rendered(engine, tmp_path, SMALL)[..., 1] / clear)
    assert np.percentile(shares[0], 10) < 0.5 < 0.9 < np.percentile(shares[0], 90)
    assert np.corrcoef(shares[0][:, :-4].ravel(), shares[1][:, 4:].ravel())[0, 1] > 0.8


@pytest.mark.any_version
def test_a_camera_under_water_sees_it_but_not_from_a_sealed_room(tmp_path):
    terrain = daylit((0, 0, 1), (0, 20, -9))
    terrain.stroke("dig", [(0, 0, -14)], 4)
    terrain.settings.water_color, terrain.settings.use_water = (0, 0.02, 0.2), True
    dry = picture(tmp_path).mean(axis=(0, 1))
    terrain.settings.water_level = 3
    red, green, blue = picture(tmp_path).mean(axis=(0, 1))
    assert blue > red
    assert green < 0.6 * dry[1]
    bpy.context.scene.camera.location.z = -14
    assert picture(tmp_path).max() < 0.002


@pytest.mark.parametrize("way", ["keys", "hidden", "driver", "lamp"])
def test_an_animated_sun_brings_the_night_to_each_frame_as_to_a_still(way, tmp_path):
    terrain, scene = daylit(), bpy.context.scene
    settings, hours, lamp = terrain.settings, {1: 12, 2: 17, 3: 22}, bpy.data.objects["Sun"]
    scene.frame_end, stills, turns = 3, [], {}
    for frame, settings.time_of_day in hours.items():
        stills.append(picture(tmp_path))
        turns[frame] = lamp.rotation_euler.copy()
    if way == "lamp":
        scenes.keyed(lamp, "rotation_euler", turns)
    elif way == "driver":
        settings.driver_add("time_of_day").driver.expression = "7 + 5 * frame"
    else:
        scenes.keyed(settings, "time_of_day", hours)
    terrain.object.hide_viewport = way == "hidden"
    np.testing.assert_allclose(np.array(scenes.animation(tmp_path))[..., :3], stills, rtol=0.05, atol=0.003)
    assert stills[2].mean() < stills[0].mean() / 8
    if way != "hidden":  # scrubbing shows it too
        scene.frame_set(3)
        assert lamp.data.energy == 0 < bpy.data.lights["Moon"].energy
        assert (lamp.matrix_basis.to_3x3() @ Vector((0, 0, 1))).z < -0.5


@pytest.mark.any_version
def test_clouds_go_as_far_as_an_animated_wind_has_blown(tmp_path):
    terrain, scene = daylit(), bpy.context.scene
    terrain.settings.driver_add("wind_speed").driver.expression = "max(48 - frame, 0)"
    for frame, metres in ((24, 36), (48, 48), (200, 48)):
        scene.frame_set(frame)
        picture(tmp_path, (4, 4))
        values = air.stored(scene)
        assert values["wind"][0] * frame / 24 + values["drift"][0] == pytest.approx(metres, rel=0.001)


@pytest.mark.any_version
@pytest.mark.parametrize("is_hidden", [False, True])
def test_keyed_snow_needs_no_new_mesh_but_keyed_water_does(is_hidden, tmp_path):
    terrain, scene = daylit((0, 0, 30), (0, 0.1, 0)), bpy.context.scene
    settings, scene.frame_end, terrain.object.hide_viewport = terrain.settings, 2, is_hidden
    terrain.add_plants("boulder")
    scenes.keyed(settings, "snow_line", {1: 500, 2: -500})
    scene.render.resolution_x, scene.render.resolution_y = SMALL
    job = terrain.plan_bake()
    job.run()
    job.finish(terrain.object)
    summer, winter = scenes.animation(tmp_path)
    assert winter[..., 2].mean() > 5 * summer[..., 2].mean()
    assert not job.warning
    assert not live.render_notes

    settings.use_water, settings.water_color = True, (0.5, 0, 0)
    scenes.keyed(settings, "water_level", {1: -9, 2: 9})
    assert "water level" in terrain.plan_bake().warning
    low, high = scenes.animation(tmp_path)
    assert low[..., 0].mean() < low[..., 1].mean() < high[..., 0].mean()
    assert high[..., 0].mean() > 3 * high[..., 1].mean()


def test_a_bake_s_keys_are_in_the_saved_file_only(tmp_path):
    terrain, scene = daylit(), bpy.context.scene
    scene.frame_end = 3
    scenes.keyed(terrain.settings, "time_of_day", {1: 12, 3: 22})
    scenes.keyed(scene, "gravity", {1: (0, 0, -1), 3: (0, 0, -2)})
    terrain.bake()

    def animation():
        blocks = (
            *bpy.data.scenes,
            *bpy.data.objects,
            *bpy.data.lights,
            *(each.node_tree for each in bpy.data.worlds),
        )
        return len(bpy.data.actions), [motion.animated_paths(each) for each in blocks if each.animation_data]

    before = animation()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "baked.blend"))
    assert animation() == before
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "baked.blend"))
    assert animation() == before
    assert bakes.seems_current(api.get_terrain().object, bpy.context.scene)


def test_a_value_that_is_typed_into_a_node_stays_until_it_is_the_setting_s_again(tmp_path):
    terrain = daylit()

    def sockets():
        nodes = api.get_terrain().settings.material.node_tree.nodes
        amount = next(node.inputs["Haze Amount"] for node in nodes if "Haze Amount" in node.inputs)
        texture = bpy.context.scene.world.node_tree.nodes[world.SKY_TEXTURE]
        return amount, nodes[material.SURFACE].inputs["Snow Line"], texture

    amount, snow, texture = sockets()
    amount.default_value, snow.default_value, texture.sun_elevation = 0, 77, 1
    terrain.settings.snow_line, terrain.settings.time_of_day = 300, 16
    scenes.reopen(tmp_path / "typed.blend")
    picture(tmp_path, (4, 4))
    (amount, snow, texture), terrain = sockets(), api.get_terrain()
    assert (amount.default_value, snow.default_value, texture.sun_elevation) == (0, 77, 1)
    assert not material.follows_settings(terrain.settings.material)  # so exports take the material's look
    snow.default_value = 300
    for terrain.settings.snow_line in (300, 400):
        material.refresh(terrain.object)
    assert snow.default_value == 400


def test_a_mood_leaves_the_user_s_world_and_view_transform_and_its_haze_still_works(tmp_path):
    terrain, scene = scenes.small(), bpy.context.scene
    scenes.camera((0, 0, 1000), (0, 0.1, 0))
    scene.world = own = bpy.data.worlds.new("Mine")
    scenes.set_shader(own, "Background", (0.5, 0, 0))
    terrain.set_mood("golden_hour")
    reds = []
    for terrain.settings.haze in (0, 1):
        reds.append(picture(tmp_path)[..., 0].mean())
    assert reds[1] > 3 * reds[0]
    assert (scene.world, list(own.keys()), len(own.node_tree.nodes)) == (own, [], 2)
    terrain.add_daylight()
    assert (own.use_fake_user, scene.view_settings.view_transform) == (True, "AgX")


def test_a_released_file_keeps_its_painted_sky_until_it_is_asked_for_the_new_one(tmp_path):
    bpy.ops.wm.open_mainfile(filepath=str(SAMPLES / "format-1-groups.blend"))
    terrain, scene = api.get_terrain(), bpy.context.scene
    old = scene.world
    zenith = old.node_tree.nodes[world.SKY].inputs["Zenith"]
    zenith.default_value = 1, 0, 0
    typed_values.adopt(zenith.node, ["Zenith"])  # as if it had been saved so
    scenes.camera((0, 0, 30), (0, 100, 30))
    picture(tmp_path, (4, 4))
    assert zenith.default_value[:] == (1, 0, 0)
    assert (scene.world, air.stored(scene)["is_physical"], cloud_shadows.find(scene)) == (old, 0, None)
    assert old[world.WORLD_LIGHT][:] == pytest.approx((0.22, 0.31, 0.5))
    terrain.settings.use_physical_sky = True
    assert world.has_physical_sky(scene.world)
    assert all((old.use_fake_user, cloud_shadows.find(scene), sun.moon_of(sun.lamp_of(terrain.object))))


def test_the_haze_group_needs_no_input_but_the_user_s_shader(tmp_path):
    daylit((0, 0, 30), (0, 100, 30)).settings.haze = 1
    own = bpy.data.materials.new("Mine")
    scenes.cube((0, 3000, 30), 3000).data.materials.append(own)
    tree = NodeBuilder.replacing(own)
    black = tree.add("Emission", {"Color": (0, 0, 0)}).output
    tree.add(
        "OutputMaterial", {"Surface": tree.call(bpy.data.node_groups["Karst Haze"], {"Shader": black}).output}
    )
    assert picture(tmp_path)[16].min() > 0.2


def test_the_clock_reads_a_lamp_that_is_turned_by_hand():
    terrain = daylit()
    lamp = bpy.data.objects["Sun"]
    lamp.rotation_euler = Vector(solar.towards_sun(solar.Site(), 15.25)).to_track_quat("Z", "Y").to_euler()
    bpy.context.view_layer.update()
    assert terrain.settings.time_of_day == pytest.approx(15.25, abs=0.01)
    terrain.settings.latitude = -0.8
    assert sun.direction(terrain.object)[1] > 0


def test_the_view_transform_s_table_follows_the_scene():
    scene, middle = bpy.context.scene, 18  # a quarter of white
    view = scene.view_settings
    view.view_transform = "Standard"
    view_transform.update(scene)
    assert view_transform.table_of(scene) is None
    view.use_curve_mapping = True
    view.curve_mapping.curves[0].points[1].location = 1, 0.5
    assert view_transform.update(scene)
    red, green, _ = view_transform.table_of(scene).colours[middle, middle, middle]
    np.testing.assert_allclose((red, green), (0.3886, 0.5371), atol=0.003)
    view.use_curve_mapping, view.view_transform = False, "AgX"
    assert (view_transform.update(scene), view_transform.update(scene)) == (True, False)
    assert 0.7 < view_transform.table_of(scene).colours[22, 22, 22, 0] < 0.85  # of white
    assert (len(bpy.data.scenes), [each.name for each in bpy.data.images if each.name.startswith(".")]) == (
        1,
        [],
    )


def test_the_shader_s_plants_are_just_where_blender_s_are():
    terrain = scenes.small()
    kind = terrain.add_plants("pine")
    kind.woods, kind.distance, kind.lean, kind.spacing = 0, 12, 0.5, 9
    terrain.stroke("raise", [(0, 0, 0)], 12)
    scenes.stream_round((0, 0, 5))
    expected = [
        np.array([each.matrix_world @ vertex.co for vertex in each.object.data.vertices]).max(axis=0)
        for each in bpy.context.evaluated_depsgraph_get().object_instances
        if each.is_instance and each.object.type == "MESH"
    ]
    grown = live.growths[terrain.object.session_uid].plants[kind.species].plants
    models = plant_instances.read_models(kind.collection, (1, 1, 1))
    found = [
        (each.model.positions @ rows[:3, :3].T + rows[:3, 3] + each.origin).max(axis=0)
        for each in plant_instances.place(terrain.object, kind, grown, models, np.array([7.2, 0, 0]))
        for rows in each.rows
    ]
    assert len(found) > 5
    np.testing.assert_allclose(np.sort(found, axis=0), np.sort(expected, axis=0), atol=1e-3)


def test_the_user_s_sun_keeps_its_colour_and_gets_a_moon():
    terrain = scenes.small()
    lamp = bpy.data.objects.new("Mine", bpy.data.lights.new("Mine", "SUN"))
    bpy.context.scene.collection.objects.link(lamp)
    lamp.data.color, lamp.data.energy = (1, 0, 0), 2
    terrain.set_mood("night")
    assert sun.moon_of(lamp).data.energy > 0
    assert (lamp.data.color[:], lamp.data.energy) == ((1, 0, 0), 2)
