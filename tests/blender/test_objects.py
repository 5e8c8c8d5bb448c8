"""Loose rock, dropping, resting objects, the section box and paint in renders."""

import bmesh
import bpy
import numpy as np
import pytest

import scenes
from karst import api
from karst.scene import sky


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
    sky.add(terrain.object, bpy.context.scene)
    scenes.camera((0, -0.01, 40), (0, 0, 0))
    picture = scenes.rendered("CYCLES", tmp_path)
    assert picture[22:26, 12:16, :3].min() > 0.4
    assert picture[22:26, 48:52, 2].max() < 0.1
