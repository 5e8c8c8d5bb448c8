"""A terrain takes its objects along, and leaves them in place and as they were."""

from pathlib import Path

import bpy
import numpy as np
import pytest

import scenes
from karst import api
from karst.scene.blender import motion
from karst.scene.look import torches

SAMPLES = Path(__file__).parent / "samples"


def cube(location=(0, 0, 0)):
    bpy.ops.mesh.primitive_cube_add(size=8, location=location)
    return bpy.context.object


def place_of(name):
    bpy.context.view_layer.update()
    return tuple(round(value, 3) for value in bpy.data.objects[name].matrix_world.translation)


def looks_of(name):
    obj = bpy.data.objects[name]
    return obj.hide_render, obj.display_type


def test_layers_torches_and_boxes_move_with_the_terrain():
    terrain = scenes.small()
    terrain.object.location = 30, 0, 0
    bpy.ops.karst.add_shape(mode="road")
    terrain.add_shape(cube((30, 40, 0)), "add")
    bpy.ops.karst.add_region()
    bpy.ops.karst.add_section()
    torch = terrain.add_torch((31.1, 2.2, 3.3))
    lit = torches.read_torches(terrain.object, render=True, still=True)
    assert next(iter(lit)).position == pytest.approx((1.1, 2.2, 3.3), abs=1e-5)
    names = [obj.name for obj in bpy.data.objects if obj.users_scene]
    places = np.array([place_of(name) for name in names])
    terrain.object.location = 530, 7, 2
    assert torches.read_torches(terrain.object, render=True, still=True) == lit
    assert not motion.can_move(torch)
    np.testing.assert_allclose([place_of(name) for name in names], np.add(places, (500, 7, 2)), atol=2e-3)
    assert len(names) == 6
    assert terrain.height([(530, 47)])[0] == pytest.approx(6, abs=0.05)


def test_an_object_keeps_its_own_parent_and_a_shared_one_stays_with_the_first_terrain():
    first, second = scenes.small(), scenes.small()
    house, cellar, shared = cube(), cube(), cube((5, 0, 0))
    cellar.parent = house
    first.add_shape(cellar).remove()
    assert cellar.parent == house
    layers = [first.add_shape(shared), second.add_shape(shared)]
    first.object.location.x = 10
    layers[0].remove()
    assert (shared.parent, place_of(shared.name), shared.hide_render) == (second.object, (15, 0, 0), True)
    layers[1].remove()
    assert (shared.parent, place_of(shared.name), shared.hide_render) == (None, (15, 0, 0), False)
    assert set(shared.keys()) <= {"karst"}


@pytest.mark.parametrize("how", ["data", "operator", "operator, with a pin"])
def test_deleting_a_moved_terrain_gives_its_objects_back_in_place_and_undoes(how):
    terrain = scenes.small()
    terrain.add_shape(cube((0, 0, 3)), "add")
    terrain.add_torch((1, 2, 3))
    if "pin" in how:
        terrain.pin(((0, 0, 0), (8, 8, 1)))
    terrain.object.location.x = 100
    bpy.ops.object.select_all(action="DESELECT")
    terrain.object.select_set(True)
    bpy.ops.ed.undo_push()
    if how == "data":
        bpy.data.objects.remove(terrain.object)
        bpy.ops.ed.undo_push()
    else:
        bpy.ops.object.delete("EXEC_DEFAULT", True)
    cube((0, 0, 50))
    bpy.ops.ed.undo_push()
    given_back, taken = (False, "TEXTURED"), (True, "WIRE")
    undo, redo = bpy.ops.ed.undo, bpy.ops.ed.redo
    for step, looks in ((None, given_back), (undo, given_back), (undo, taken), (redo, given_back)):
        if step:
            step()
        assert (place_of("Cube"), place_of("Torch")) == ((100, 0, 3), (101, 2, 3))
        assert looks_of("Cube") == looks
        assert bool(bpy.data.objects["Cube"].parent) == (looks == taken)


def test_choosing_another_object_for_a_layer_gives_the_first_back():
    layer = scenes.small().add_shape(cube())
    layer.object = cube((9, 0, 0))
    bpy.context.view_layer.update()
    assert (looks_of("Cube"), looks_of("Cube.001")) == ((False, "TEXTURED"), (True, "WIRE"))


def test_a_file_of_format_1_carries_its_objects():
    bpy.ops.wm.open_mainfile(filepath=str(SAMPLES / "format-1.blend"))
    terrain = api.get_terrain("Alpine")
    points = np.random.default_rng(0).uniform(-40, 40, (2000, 3)) * (1, 1, 0.2)
    before = terrain.density(points)
    terrain.object.location.x = 256
    np.testing.assert_allclose(terrain.density(np.add(points, (256, 0, 0))), before, atol=2e-3)


@pytest.mark.parametrize("with_terrain", [False, True])
def test_a_duplicate_of_a_layer_s_object_renders_unless_it_is_a_layer_too(with_terrain):
    terrain, cube = scenes.small(), scenes.cube((3, 0, 0))
    terrain.add_shape(cube)
    for obj in bpy.context.scene.objects:
        obj.select_set(obj == cube or with_terrain)
    bpy.ops.object.duplicate()
    bpy.context.view_layer.update()
    (copy,) = (obj for obj in bpy.context.selected_objects if obj.type == "MESH")
    assert (cube.hide_render, cube.display_type) == (True, "WIRE")
    assert (copy.hide_render, copy.display_type == "WIRE", bool(copy.parent)) == (with_terrain,) * 3
