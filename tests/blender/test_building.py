import bpy
import numpy as np
import pytest
from mathutils import Vector

import scenes
from karst import api
from karst.scene import sky as karst_sky
from karst.scene.nodes import Tree


def test_a_box_gives_valid_saved_objects_on_the_surface(tmp_path):
    terrain = api.add_terrain("alpine", 7)
    objects = terrain.build(box=((-64, 200, -30), (0, 264, 200)))
    positions = scenes.world_positions(objects)
    assert (positions.min(axis=0)[:2] <= (-64, 200)).all()
    assert (positions.max(axis=0)[:2] >= (0, 264)).all()
    assert np.percentile(abs(terrain.density(positions)), 99) < 0.15
    assert not any(obj.data.validate() for obj in objects)
    assert objects[0].data.color_attributes.active_color.name == "light"
    np.testing.assert_array_equal(
        scenes.values(objects, "light")[:, 0],
        scenes.values(objects, "sky") * scenes.values(objects, "occlusion"),
    )
    assert scenes.values(objects, "sky")[scenes.values(objects, "depth") > 45].max() < 0.5
    count = len(objects)
    scenes.reopen(tmp_path / "built.blend")
    assert sum(obj.type == "MESH" for obj in bpy.context.scene.objects) == count


def test_a_box_of_air_builds_nothing():
    assert api.add_terrain("flat").build(box=((0, 0, 100), (9, 9, 109))) == []


@pytest.mark.parametrize("height", [3, 400])
def test_a_camera_build_leaves_no_gap_up_to_the_horizon(height):
    terrain = api.add_terrain("alpine", 1)
    terrain.settings.detail_radius = 5
    eye = Vector((150, 100, terrain.height([(150, 100)])[0] + height))
    terrain.build(camera=scenes.camera(eye, (300, 300, 0)))
    depsgraph, random = bpy.context.evaluated_depsgraph_get(), np.random.default_rng(0)
    xy = np.concatenate([random.normal((200, 200), 170, (3000, 2)), random.uniform(-2500, 2500, (300, 2))])
    for target in np.column_stack([xy, terrain.height(xy) - 30]):
        direction = (Vector(target) - eye).normalized()
        hit, _, normal, *_ = bpy.context.scene.ray_cast(depsgraph, eye, direction)
        assert hit
        assert normal.dot(direction) < 0.05


def test_a_camera_build_follows_the_path_and_replaces_the_last():
    terrain, camera = scenes.small(), scenes.camera((0, 0, 5), (9, 0, 5))
    terrain.stroke("dig", [(400, 0, 0)])
    terrain.build(camera=camera)
    for frame in (1, 11):
        camera.location.x = (frame - 1) * 40
        camera.keyframe_insert("location", frame=frame)
    objects = terrain.build(camera=camera, frames=range(1, 12))
    assert set(objects) == {obj for obj in bpy.data.objects if obj.type == "MESH"}
    assert scenes.mesh_height(400, 0) == pytest.approx(-4, abs=0.2)
    assert bpy.context.scene.frame_current == 1


@pytest.mark.parametrize("engine", ["CYCLES", scenes.EEVEE])
@pytest.mark.parametrize("sky", ["karst", "white"])
def test_renders_show_lit_ground_and_a_dark_cave_that_a_lamp_lights(engine, sky, tmp_path):
    terrain, scene = scenes.small(), bpy.context.scene
    terrain.stroke("dig", [(0, 0, -9)], radius=7)
    camera = scenes.camera((0, 0, 4), (0, 40, 4))
    terrain.build(camera=camera)
    karst_sky.add(terrain.object, scene)
    if sky == "white":  # changed after the build, as a user might
        scene.world = bpy.data.worlds.new("White")
        tree = Tree.of(scene.world)
        tree.node("OutputWorld", tree.node("Background", (1, 1, 1))[0])
    scene.render.film_transparent = True
    outside = scenes.rendered(engine, tmp_path)
    assert outside[:23, :, 3].min() > 0.99
    assert outside[26:, :, 3].max() < 0.01
    red, green, blue, _ = outside[:16].mean(axis=(0, 1))
    assert green > max(red, blue, 0.08)
    camera.location.z = -9
    assert scenes.rendered(engine, tmp_path)[..., :3].mean() < 0.002
    scenes.add(bpy.data.lights.new("Lamp", "POINT"), (0, 2, -9)).data.energy = 3000
    assert scenes.rendered(engine, tmp_path)[..., :3].mean() > 0.1
