"""Loose rock, dropping, resting objects, the section box and paint in renders."""

import bmesh
import bpy
import numpy as np
import pytest

import scenes
from karst import api
from karst.scene.edit import loose
from karst.scene.ground import following
from karst.scene.look import sky


def cube(location, size=2):
    bpy.ops.mesh.primitive_cube_add(location=location, size=size)
    return bpy.context.object


def with_a_cut_pillar():
    terrain = scenes.small()
    terrain.stroke("build", [(0, 0, 0), (0, 0, 16)], 3)
    terrain.stroke("dig", [(0, 0, 6)], 5, shape="box")
    return terrain


def test_loose_rock_is_removed():
    terrain = with_a_cut_pillar()
    assert bpy.ops.karst.loose_pieces(action="REMOVE") == {"FINISHED"}
    assert terrain.height([(0, 0)])[0] == pytest.approx(1, abs=0.05)
    assert terrain.remove_loose() == 0


def test_a_loose_speck_is_removed_and_becomes_no_object(monkeypatch):
    monkeypatch.setattr(loose, "SPECK_SAMPLES", 8)  # the smallest brush leaves four samples
    terrain = scenes.small()
    terrain.stroke("build", [(0, 0, 9)], 0.6)
    assert terrain.density([(0, 0, 9)])[0] > 0
    assert bpy.ops.karst.loose_pieces(action="OBJECTS") == {"FINISHED"}
    assert terrain.density([(0, 0, 9)])[0] < 0
    assert list(bpy.data.objects) == [terrain.object]


def test_loose_rock_becomes_a_rigid_body_that_lands():
    terrain = with_a_cut_pillar()
    (rock,) = terrain.detach_loose(rigid_body=True)
    shape = bmesh.new()
    shape.from_mesh(rock.data)
    assert all(edge.is_manifold for edge in shape.edges)
    assert rock.rigid_body.mass == pytest.approx(2600 * shape.calc_volume(signed=True), rel=1e-3)
    assert 13 < rock.location.z < 16
    assert terrain.height([(0, 0)])[0] < 2
    for frame in range(1, 100):
        bpy.context.scene.frame_set(frame)
    assert 1 < rock.matrix_world.translation.z < 6


def test_drop_seats_undersides_on_hills_in_caves_and_from_below():
    terrain = scenes.small()
    terrain.stroke("build", [(0, 0, 0)], 3)
    terrain.stroke("dig", [(30, 0, -20)], 6, shape="box")
    on_hill, in_cave, buried = cube((0, 0, 40), 10), cube((30, 0, -18)), cube((-30, 0, -9))
    child, marker = cube((0, 0, 9)), bpy.data.objects.new("Marker", None)
    child.parent, marker.location = buried, (50, 0, 7)
    bpy.context.collection.objects.link(marker)
    bpy.ops.object.select_all(action="SELECT")
    assert bpy.ops.karst.drop() == {"FINISHED"}
    heights = [obj.location.z for obj in (on_hill, in_cave, buried, child, marker, terrain.object)]
    np.testing.assert_allclose(heights, [8, -25, 1, 9, 0, 0], atol=0.02)


def test_drop_seats_instances_families_and_text_by_their_geometry():
    terrain, asset = scenes.small(), bpy.data.collections.new("Asset")
    asset.objects.link(cube((0, 0, 0)).copy())
    instance, holder = bpy.data.objects.new("Instance", None), bpy.data.objects.new("Holder", None)
    instance.instance_type, instance.instance_collection = "COLLECTION", asset
    cube((0, 0, -2)).parent = holder
    bpy.ops.object.text_add(location=(0, 9, 9))
    text = bpy.context.object
    text.data.extrude = 0.5
    for obj in (instance, holder):
        obj.location.z = 20
        bpy.context.collection.objects.link(obj)
    terrain.drop([instance, holder, text])
    np.testing.assert_allclose([obj.location.z for obj in (instance, holder, text)], [1, 3, 0.5], atol=0.01)


def test_a_rock_that_rolls_down_a_mountain_stays_on_the_ground():
    terrain = scenes.small("alpine")
    terrain.stroke("build", [(-170, -260, terrain.height([(-170, -260)])[0] + 15)])
    (rock,) = terrain.detach_loose(rigid_body=True)
    for frame in range(1, 251):
        bpy.context.scene.frame_set(frame)
    assert terrain.density([rock.matrix_world.translation])[0] < -1


def test_resting_objects_follow_the_ground_in_the_same_undo_step():
    terrain = scenes.small()
    resting, sunk, plain = cube((0, 0, 9)), cube((4, 0, 0.5)), cube((-4, 0, 9))
    terrain.drop([resting], resting=True)
    terrain.drop([plain])
    sunk.karst_resting = True
    resting.hide_set(True)
    names = [obj.name for obj in (resting, sunk, plain)]
    bpy.ops.ed.undo_push()
    terrain.stroke("dig", [(0, 0, 0)], 8, shape="box")
    bpy.ops.ed.undo_push()
    np.testing.assert_allclose(
        [bpy.data.objects[name].location.z for name in names], [-7, -7.5, 1], atol=0.02
    )
    bpy.ops.ed.undo()
    np.testing.assert_allclose([bpy.data.objects[name].location.z for name in names], [1, 0.5, 1], atol=0.02)
    assert terrain.height([(0, 0)])[0] == pytest.approx(0, abs=0.01)


def marker(location):
    return scenes.add(bpy.data.meshes.new("Marker"), location)


def above_ground(terrain, obj):
    bpy.context.view_layer.update()
    x, y, z = obj.matrix_world.translation
    return z - terrain.height([(x, y)])[0]


def test_resting_objects_follow_settings_and_stay_sunk_as_far():
    terrain = scenes.small("hills")
    resting, sunk, plain = marker((200, 200, 99)), marker((-90, 40, 99)), marker((0, 50, 99))
    terrain.drop([resting, sunk], resting=True)
    sunk.location.z -= 0.4
    heights = {resting.location.z}
    for setting, value in (("seed", 5), ("mountain_height", 600), ("cave_radius", 4), ("seed", 6)):
        setattr(terrain.settings, setting, value)
        heights.add(resting.location.z)
        assert above_ground(terrain, resting) == pytest.approx(0, abs=0.02)
        assert above_ground(terrain, sunk) == pytest.approx(-0.4, abs=0.02)
    assert len(heights) >= 4
    assert plain.location.z == 99
    terrain.settings.style = "BLOCKS"
    assert resting.location.z == pytest.approx(round(resting.location.z), abs=0.02)


def test_resting_objects_follow_a_moved_terrain_and_layers_when_saved_or_shown(tmp_path):
    terrain = scenes.small()
    rock, child = cube((0, 0, 9)), cube((9, 0, 9))
    child.parent = terrain.object
    terrain.drop([rock, child], resting=True)
    terrain.object.location.z = 7
    terrain.object.name = "Renamed"
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "moved.blend"))
    assert (rock.location.z, child.location.z) == pytest.approx((8, 1), abs=0.02)
    block = cube((0, 0, 7), 8)
    block.karst_resting = True
    terrain.add_shape(block, "add")
    scenes.stream_round((0, 0, 20))
    assert (rock.location.z, block.location.z) == pytest.approx((12, 7), abs=0.02)


def test_a_resting_object_is_in_the_same_place_whichever_frames_came_before():
    terrain, scene = scenes.small(), bpy.context.scene
    rock, block = marker((0, 0, 9)), cube((0, 0, -9), 8)
    terrain.add_shape(block, "add")
    for frame, z in ((1, -9), (2, 0), (3, 3), (4, 9)):
        block.location.z = z
        block.keyframe_insert("location", frame=frame)
    scene.frame_set(1)
    terrain.drop([rock], resting=True)
    for frame in (1, 2, 3, 4, 3, 1, 4, 2):
        scene.frame_set(frame)
        following.refresh(terrain.object)
        assert rock.location.z == pytest.approx({1: 0, 2: 4, 3: 7, 4: 0}[frame], abs=0.02)


def test_an_object_in_a_cave_stays_in_it():
    terrain = scenes.small()
    terrain.stroke("dig", [(0, 0, -40)], 5, shape="box")
    rock = cube((0, 0, -40))
    terrain.drop([rock], resting=True)
    terrain.settings.hill_height = 20
    terrain.settings.seed = 3
    assert rock.location.z == pytest.approx(-44, abs=0.02)
    terrain.object.location.z = -12
    following.refresh(terrain.object)
    assert above_ground(terrain, rock) < -20
    assert rock.location.z == pytest.approx(-56, abs=0.02)


def test_undo_redo_and_reopening_move_a_resting_object_only_once(tmp_path):
    terrain = scenes.small("hills")
    terrain.drop([marker((200, 200, 99))], resting=True)
    bpy.data.objects["Marker"].location.z -= 0.5
    for seed in (1, 2, 3):
        terrain.settings.seed = seed
        bpy.ops.ed.undo_push()
    for step in (
        bpy.ops.ed.undo,
        bpy.ops.ed.undo,
        bpy.ops.ed.redo,
        lambda: scenes.reopen(tmp_path / "a.blend"),
    ):
        step()
        terrain = api.get_terrain()
        following.refresh(terrain.object)
        assert above_ground(terrain, bpy.data.objects["Marker"]) == pytest.approx(-0.5, abs=0.02)
    scenes.reopen(tmp_path / "a.blend")
    api.get_terrain().settings.seed = 9
    assert above_ground(api.get_terrain(), bpy.data.objects["Marker"]) == pytest.approx(-0.5, abs=0.02)


def test_an_object_follows_only_the_terrain_that_it_rests_on():
    lower, upper = scenes.small(), scenes.small()
    upper.object.location.z = 100
    rock = marker((200, 200, 50))
    lower.drop([rock], resting=True)
    upper.settings.dune_height = 20
    assert rock.location.z == pytest.approx(0, abs=0.01)
    lower.settings.dune_height = 20
    assert abs(rock.location.z) > 0.5
    assert above_ground(lower, rock) == pytest.approx(0, abs=0.02)


def test_the_section_box_cuts_only_the_viewport():
    terrain = scenes.small()
    scenes.stream_round((0, 0, 5))
    bpy.ops.karst.add_section()
    box = terrain.settings.section
    for x, hidden, expected in ((0, False, [-48, 0]), (30, False, [0, -48]), (30, True, [0, 0])):
        box.location.x, box.hide_viewport = x, hidden
        bpy.context.view_layer.update()
        scenes.stream_round((0, 0, 5))
        np.testing.assert_allclose(
            [scenes.mesh_height(-5, 0), scenes.mesh_height(35, 0)], expected, atol=0.01
        )
    box.hide_viewport = False
    assert terrain.height([(35, 0)])[0] == pytest.approx(0, abs=0.01)
    assert scenes.world_positions(terrain.build(box=((0, -9, -60), (40, 9, 9))))[:, 2].min() > -0.01


def test_paint_shows_in_a_render(tmp_path):
    terrain = api.add_terrain("flat")
    terrain.stroke("paint", [(-8, 0, 0)], 8, material="snow")
    terrain.build(box=((-40, -40, -1), (40, 40, 1)))
    sky.add_daylight(terrain.object, bpy.context.scene)
    scenes.camera((0, -0.01, 40), (0, 0, 0))
    picture = scenes.rendered("CYCLES", tmp_path)
    assert picture[22:26, 12:16, :3].min() > 0.4
    assert picture[22:26, 48:52, 2].max() < 0.1
