import bpy
import numpy as np
import pytest

import scenes
from karst import api
from karst.scene.blender.nodes import NodeBuilder
from karst.scene.look import sky
from karst.scene.render import bakes
from karst.scene.session import live


def contents():
    kinds = ("objects", "meshes", "collections", "scenes")
    return {kind: sorted(getattr(bpy.data, kind).keys()) for kind in kinds}


def spacing_at(point):
    """How far apart the mesh's vertices are there, measured level."""
    _, _, _, face, obj, _ = bpy.context.scene.ray_cast(
        bpy.context.evaluated_depsgraph_get(), (*point, 99), (0, 0, -1)
    )
    corners = np.array([obj.data.vertices[index].co[:2] for index in obj.data.polygons[face].vertices])
    return np.ptp(corners, axis=0).mean()


def real_sky():
    bpy.context.scene.world = bpy.data.worlds.new("Sky")
    tree = NodeBuilder.replacing(bpy.context.scene.world)
    sky = tree.add("Background", {"Color": tree.add("TexSky").output, "Strength": 0.1})
    tree.add("OutputWorld", {"Surface": sky.output})


@pytest.mark.parametrize(
    ("engine", "world"),
    [
        ("CYCLES", "real"),
        pytest.param(scenes.EEVEE, "real", marks=pytest.mark.thorough),
        # The oldest EEVEE is the touchiest about which closures a material has.
        pytest.param(scenes.EEVEE, "karst", marks=[pytest.mark.thorough] * (bpy.app.version >= (5, 0))),
    ],
)
def test_with_no_step_a_render_has_ground_to_the_horizon_and_a_dark_cave_that_a_lamp_lights(
    engine, world, tmp_path
):
    terrain, scene = scenes.small(), bpy.context.scene
    scenes.stream_round((9000, 0, 5))
    terrain.stroke("dig", [(0, 0, -9)], radius=7)
    camera = scenes.camera((0, 0, 4), (0, 40, 4))
    camera.data.clip_end, scene.render.film_transparent = 100, True
    sky.add_daylight(terrain.object, scene)
    if world == "real":
        real_sky()
    before = contents()
    outside = scenes.rendered(engine, tmp_path)
    assert (contents(), camera.data.clip_end) == (before, 100)
    assert outside[:23, :, 3].min() > 0.99
    assert outside[26:, :, 3].max() < 0.01
    red, green, blue, _ = outside[:16].mean(axis=(0, 1))
    assert green > max(red, blue, 0.08)
    camera.location.z = -9
    for tilt in (1.5, 2.6):  # a low sun, and one from below
        bpy.data.objects["Sun"].rotation_euler.x, bpy.data.objects["Sun"].data.energy = tilt, 4
        bpy.data.lights["Sun"].pop("karst_sun", None)
        assert scenes.rendered(engine, tmp_path)[..., :3].mean() < 0.002
    lamp = scenes.add(bpy.data.lights.new("Lamp", "POINT"), (0, 2, -9)).data
    lamp.energy = 3000
    assert scenes.rendered(engine, tmp_path)[..., :3].mean() > 0.1
    assert lamp.transmission_factor == 1


@pytest.mark.parametrize("engine", ["CYCLES", pytest.param(scenes.EEVEE, marks=pytest.mark.thorough)])
@pytest.mark.parametrize(("is_physical", "haze"), [(False, 0.3), (True, 0.75)])
def test_distant_ground_fades_into_any_sky(engine, is_physical, haze, tmp_path):
    terrain, camera = scenes.small(), scenes.camera((0, 0, 300), (0, 3000, 0))
    sky.add_daylight(terrain.object, bpy.context.scene)
    camera.data.lens, terrain.settings.use_physical_sky, terrain.settings.haze = 30, is_physical, haze
    for _ in ("karst", "real"):
        picture = scenes.rendered(engine, tmp_path)[..., :3].mean(axis=1)
        near, far, above = picture[2], picture[24], picture[34]
        assert far[2] > 2.5 * near[2]
        assert 0.3 < far[2] / above[2] < 2
        real_sky()


@pytest.mark.any_version
def test_the_mesh_is_sized_in_pixels_with_real_relief_and_coarser_out_of_view():
    terrain, scene = scenes.small(), bpy.context.scene
    scene.render.resolution_x, scene.render.resolution_y, terrain.settings.relief = 320, 180, 0.15
    camera = scenes.camera((0, 0, 1.7), (0, 20, 0))
    terrain.build(camera=camera)
    assert spacing_at((30, 301)) > 100  # level ground needs no more, until its material displaces it
    tree = terrain.settings.material.node_tree
    displacement = tree.nodes.new("ShaderNodeDisplacement").outputs[0]
    tree.links.new(displacement, tree.get_output_node("CYCLES").inputs["Displacement"])
    terrain.build(camera=camera)
    pixel = 36 / 50 / 320
    assert spacing_at((0.3, 5)) == pytest.approx(0.125, rel=0.3)
    for distance in (43, 301, 1501):
        assert 2 * pixel * distance < spacing_at((0.3 + distance / 9, distance)) <= 8 * pixel * distance
    assert spacing_at((5, -43)) > 1.9 * spacing_at((5, 43))
    assert (
        0.01 < np.std([scenes.mesh_height(x, y) for x in np.arange(-2, 2, 0.3) for y in range(6, 12)]) < 0.1
    )


@pytest.mark.any_version
def test_the_triangle_budget_holds_and_leaves_the_horizon():
    terrain = scenes.small("alpine", add=scenes.released)
    bpy.context.scene.render.resolution_x = bpy.context.scene.render.resolution_y = 8000
    terrain.settings.max_triangles = 1.2
    objects = terrain.build(camera=scenes.camera((0, 0, 30), (0, 200, 0)))
    assert 400_000 < sum(len(obj.data.polygons) for obj in objects) <= 1_200_000
    assert scenes.mesh_height(-3500, 0) is not None


@pytest.mark.any_version
def test_props_keep_their_ground_near_far_and_on_the_move():
    terrain, scene = scenes.small("alpine"), bpy.context.scene
    terrain.settings.cave_radius, terrain.settings.relief = 0, 0.3
    scene.render.resolution_x, scene.render.resolution_y, scene.frame_end = 320, 180, 20
    spots = np.array([(0, 6), (1, 12), (-3, 9), (4, 150), (-1, 16)], float)
    heights, props = terrain.height(spots), []
    for spot, z in zip(spots[:4], heights, strict=False):
        bpy.ops.mesh.primitive_cube_add(size=0.5, location=(*spot, z + 0.25))
        props.append(bpy.context.object)
    props[2].keyframe_insert("location", frame=1)
    props[2].location = (*spots[4], heights[4] + 0.25)
    props[2].keyframe_insert("location", frame=20)
    scenes.camera((0, 0, terrain.height([(0, 0)])[0] + 2), (0, 30, heights[1]))
    terrain.bake()
    bpy.data.batch_remove(props)
    np.testing.assert_allclose([scenes.mesh_height(*spot) for spot in spots], heights, atol=0.015)
    free = np.random.default_rng(0).uniform((1, 6), (3, 10), (60, 2))
    assert abs(terrain.height(free) - [scenes.mesh_height(*spot) for spot in free]).max() > 0.03


def test_one_mesh_serves_the_path_at_any_frame_through_cuts_and_a_farm_s_range(tmp_path):
    terrain, scene = scenes.small(), bpy.context.scene
    terrain.stroke("dig", [(1000, 0, 0), (1000, 1, 0)], radius=2)
    terrain.stroke("dig", [(0, 700, 0), (0, 701, 0)], radius=2)
    rig, second = bpy.data.objects.new("Rig", None), scenes.camera((0, 690, 4), (0, 700, 0))
    camera = scenes.camera((0, 0, 4), (10, 0, 0))
    scene.collection.objects.link(rig)
    camera.parent, second.hide_viewport, scene.frame_end = rig, True, 110
    for frame, x in ((1, 0), (100, 990)):
        rig.location.x = x
        rig.keyframe_insert("location", frame=frame)
    for frame, cut_to in ((1, camera), (101, second)):
        scene.timeline_markers.new("Cut", frame=frame).camera = cut_to
    scenes.reopen(tmp_path / "path.blend")
    scene, terrain = bpy.context.scene, api.get_terrain()
    stamp = terrain.plan_bake().stamp
    scene.frame_start, scene.frame_end = 40, 49
    scene.frame_set(45)
    assert terrain.plan_bake().stamp == stamp
    terrain.bake()
    assert scene.frame_current == 45
    assert [scenes.mesh_height(1000, 0.5), scenes.mesh_height(0, 700.5)] == pytest.approx([-2, -2], abs=0.2)


def test_a_stale_bake_is_named_and_not_rendered_and_baking_again_keeps_the_user_s_material(tmp_path):
    terrain, scene = scenes.small(), bpy.context.scene
    camera, scene.render.film_transparent = scenes.camera((0, 0, 4), (0, 40, 4)), True
    scenes.rendered("CYCLES", tmp_path)
    red = bpy.data.materials.new("Red")
    picture = bpy.data.images.new("Mine", 1, 1)
    picture.pixels = (1, 0, 0, 1)
    scenes.set_shader(red, "Emission", picture)
    for obj in terrain.bake():
        obj.data.materials[0] = red
    assert bakes.seems_current(terrain.object, scene)
    assert scenes.rendered("CYCLES", tmp_path)[30, 32, 3] == 0
    assert not live.render_notes
    camera.rotation_euler.z += 0.1
    bpy.context.view_layer.update()
    assert not bakes.seems_current(terrain.object, scene)
    camera.rotation_euler.z -= 0.1
    terrain.stroke("build", [(0, 20, 5)], radius=4)
    assert not bakes.seems_current(terrain.object, scene)
    np.testing.assert_allclose(scenes.rendered("CYCLES", tmp_path)[30, 32], (1, 0, 0, 1), atol=0.01)
    assert "out of date" in live.render_notes[terrain.object.session_uid][0]
    assert not any(obj.hide_render for obj in bpy.data.objects)
    assert {obj.active_material for obj in terrain.bake()} == {red}
    assert picture.packed_file
    assert bakes.seems_current(terrain.object, scene)


def test_a_current_box_build_renders_in_its_place_and_a_stale_one_gives_way(tmp_path):
    terrain, scene = scenes.small(), bpy.context.scene
    scenes.camera((16, 16, 60), (16, 16.01, 0))
    sky.add_daylight(terrain.object, scene)
    red = bpy.data.materials.new("Red")
    scenes.set_shader(red, "Emission", (1, 0, 0))
    terrain.build(box=((1, 1, -1), (30, 30, 1)))[0].data.materials[0] = red
    picture = scenes.rendered("CYCLES", tmp_path)
    np.testing.assert_allclose(picture[14:34, 22:42, :2], np.full((20, 20, 2), (1, 0)), atol=0.01)
    assert picture[24, 2, 1] > picture[24, 2, 0]
    terrain.stroke("raise", [(16, 16, 0)])
    assert scenes.rendered("CYCLES", tmp_path)[..., 0].max() < 0.5


def test_a_pinned_region_is_one_lasting_mesh_that_follows_edits_and_renders_in_its_place(tmp_path):
    terrain = scenes.small("alpine")
    pin = terrain.pin(((-20, -20, 0), (20, 20, 1)))
    data = pin.data
    assert not data.validate()
    assert len(np.unique(scenes.values([pin], "position"), axis=0)) == len(data.vertices)
    with pytest.raises(api.KarstError, match="already pinned"):
        terrain.pin(((0, 0, 0), (99, 9, 1)))
    bpy.ops.mesh.primitive_plane_add(size=0.1, location=(5, 5, 50))
    wrap = bpy.context.object.modifiers.new("Wrap", "SHRINKWRAP")
    wrap.target, wrap.wrap_method, wrap.use_project_z, wrap.use_negative_direction = (
        pin,
        "PROJECT",
        True,
        True,
    )
    for change in (
        lambda: terrain.stroke("build", [(5, 5, 3)], 5, shape="box"),
        lambda: setattr(terrain.settings, "hill_height", 40),
    ):
        change()
        wrapped = bpy.context.object.evaluated_get(bpy.context.evaluated_depsgraph_get())
        assert wrapped.data.vertices[0].co.z + 50 == pytest.approx(terrain.height([(5, 5)])[0], abs=0.1)
    assert pin.data == data
    terrain.stroke("dig", [(900, 0, 0)])
    scenes.reopen(tmp_path / "pinned.blend")
    pinned = scenes.world_positions([bpy.data.objects["Terrain Pinned"]])
    live_ones = scenes.world_positions(scenes.stream_round((700, 0, 50)))
    assert set(map(tuple, pinned.round(2))) <= set(map(tuple, live_ones.round(2)))
    baked = scenes.world_positions(api.get_terrain().build(camera=scenes.camera((0, -25, 20), (0, 0, 0))))
    assert not (abs(baked[:, :2] + 0.5).max(axis=1) < 31).any()
    assert (abs(baked[:, :2] + 0.5).max(axis=1) < 33).any()


def test_saving_a_baked_copy_leaves_the_open_file_as_it_was(tmp_path):
    terrain = scenes.small()
    scenes.camera((0, 0, 4), (0, 40, 4))
    before = contents()
    assert bpy.ops.karst.save_baked(filepath=str(tmp_path / "farm")) == {"FINISHED"}
    assert (contents(), bpy.data.filepath, terrain.settings.show_live) == (before, "", True)
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "farm.blend"))
    assert scenes.mesh_height(0, 3000) == pytest.approx(0, abs=0.2)
    assert bakes.seems_current(api.get_terrain().object, bpy.context.scene)


def test_a_pin_survives_duplicates_and_a_voxel_size_too_small_for_it(tmp_path):
    terrain = scenes.small()
    terrain.settings.voxel_size, bpy.context.scene.render.film_transparent = 8, True
    pin = terrain.pin(((-200, -200, 0), (200, 200, 1)))
    count, copy = len(pin.data.vertices), pin.copy()
    copy.name, copy.hide_render = "A copy", True
    bpy.context.scene.collection.objects.link(copy)
    scenes.camera((0, 0, 4), (0, 40, 4))
    for terrain.settings.voxel_size, vertices in ((8, count), (0.25, 0), (8, count)):
        assert scenes.rendered("CYCLES", tmp_path)[:23, :, 3].min() > 0.99
        assert len(pin.data.vertices) == vertices
    assert "karst_pinned" not in copy


def test_a_scene_strip_gets_its_terrain(tmp_path):
    scenes.small()
    scenes.camera((0, 0, 4), (0, 40, 4))
    shot, edit = bpy.context.scene, bpy.data.scenes.new("Edit")
    shot.render.engine, shot.render.film_transparent = "CYCLES", True
    shot.cycles.samples, shot.cycles.use_denoising = 1, False
    editor = edit.sequence_editor_create()
    (editor.strips if hasattr(editor, "strips") else editor.sequences).new_scene("Shot", shot, 1, 1)
    edit.render.resolution_x, edit.render.resolution_y, edit.frame_end = 64, 48, 2
    edit.render.filepath, before = str(tmp_path / "cut"), contents()
    bpy.ops.render.render(animation=True, scene="Edit")
    assert contents() == before
    alpha = np.array(bpy.data.images.load(str(tmp_path / "cut0002.png")).pixels[:])[3::4]
    assert alpha.reshape(48, 64)[:22].min() == 1


def test_a_terrain_and_a_sun_that_are_keyframed_to_appear_do(tmp_path):
    terrain, scene = scenes.small(), bpy.context.scene
    scenes.camera((0, 0, 40), (0, 1, 0))
    sky.add_daylight(terrain.object, scene)
    for frame, hour in ((2, 12), (1, 0)):
        terrain.settings.time_of_day, terrain.object.hide_render = hour, frame == 1
        bpy.data.objects["Sun"].keyframe_insert("rotation_euler", frame=frame)
        terrain.object.keyframe_insert("hide_render", frame=frame)
    scene.frame_set(2)
    scene.frame_end, scene.render.film_transparent = 2, True
    noon = scenes.rendered("CYCLES", tmp_path).mean(axis=(0, 1))
    scene.frame_set(1)
    scene.render.filepath = str(tmp_path / "day")
    bpy.ops.render.render(animation=True)
    first, second = (
        np.reshape(bpy.data.images.load(str(tmp_path / f"day000{frame}.exr")).pixels[:], (-1, 4))
        for frame in (1, 2)
    )
    assert first[:, 3].max() == 0
    np.testing.assert_allclose(second.mean(axis=0), noon, rtol=0.03)
    assert noon[1] > 0.1


@pytest.mark.any_version
def test_a_very_high_camera_sees_ground_and_a_tight_budget_never_buries_a_low_one(tmp_path):
    terrain, camera = scenes.small("alpine", 7, scenes.released), scenes.camera((0, -8000, 8000), (0, 0, 0))
    sky.add_daylight(terrain.object, bpy.context.scene)
    assert scenes.rendered("CYCLES", tmp_path)[16:32, :, :3].std(axis=(0, 1)).min() > 0.03
    terrain.settings.max_triangles, terrain.settings.far_radius = 1, 50000
    camera.location = (0, 0, terrain.height([(0, 0)])[0] + 2)
    assert sum(len(obj.data.polygons) for obj in terrain.bake()) <= 1_000_000
    assert scenes.mesh_height(0.3, 0.3) == pytest.approx(camera.location.z - 2, abs=0.3)
