import bpy
import numpy as np
import pytest

import scenes
from karst import api


def test_a_box_gives_valid_saved_objects_on_the_surface(tmp_path):
    terrain = scenes.released("alpine", 7)
    objects = terrain.build(box=((-704, -280, -30), (-640, -216, 250)))
    positions = scenes.world_positions(objects)
    assert (positions.min(axis=0)[:2] <= (-704, -280)).all()
    assert (positions.max(axis=0)[:2] >= (-640, -216)).all()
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
