"""Finding caves, from a script and with the operator, and what stands in them."""

import bpy
import numpy as np
import pytest

import scenes
from karst import api
from karst.scene.ground import staging
from karst.scene.session import live


def viewport():
    return next(area for _, area in live.areas() if area.type == "VIEW_3D").spaces.active


def test_caves_are_in_the_world_and_the_same_after_reopening(tmp_path):
    terrain = api.add_terrain("karst", 3)
    caves = terrain.caves()
    gaps = [np.linalg.norm(cave.route[0]) for cave in caves]
    assert len(caves) > 3
    assert gaps == sorted(gaps)
    assert [view.kind for view in caves[0].views[:2]] == ["mouth", "hall"]
    assert len(terrain.caves(caves[2].route[0], distance=10)) == 1

    terrain.object.location, terrain.object.rotation_euler.z, terrain.object.scale = (5, 6, 7), 1.0, (2, 2, 2)
    scenes.reopen(tmp_path / "a.blend")
    terrain = api.get_terrain()
    matrix, moved = np.array(terrain.object.matrix_world), terrain.caves()[0]
    np.testing.assert_allclose(moved.route, caves[0].route @ matrix[:3, :3].T + matrix[:3, 3], atol=0.01)
    assert (terrain.density([view.eye for view in moved.views]) < 0).all()
    with pytest.raises(api.KarstError, match="distance"):
        terrain.caves(distance=1e5)
    assert api.add_terrain("hills").caves() == []


def test_find_a_cave_goes_to_a_mouth_and_then_to_its_hall():
    terrain = api.add_terrain("coast", 4)
    terrain.object.location = 300, 0, 50
    view = viewport().region_3d
    view.view_location, view.view_distance = terrain.object.location, 0
    for expected in terrain.caves()[0].views[:2]:
        assert bpy.ops.karst.find_cave() == {"FINISHED"}
        assert (staging._eye_of(view) - expected.eye).length < 0.01
        assert (view.view_location - expected.target).length < 0.01
    terrain.settings.cave_radius = 0
    with pytest.raises(RuntimeError, match="Cave Radius"):
        bpy.ops.karst.find_cave()


@pytest.mark.any_version
@pytest.mark.parametrize("style", ["SMOOTH", "MARCHING_CUBES", "BLOCKS", "SLOPES"])
def test_a_hall_has_a_dark_floor_and_roof_in_every_style(style):
    terrain = api.add_terrain("karst", 3)
    terrain.settings.style = style
    middle = terrain.caves()[0].route[-1]
    built = terrain.build(box=(middle - (6, 6, 4), middle + np.array([6, 6, 30])))
    heights = scenes.world_positions(built)[:, 2] - middle[2]
    assert (abs(heights) < 4).any()
    assert (heights > 10).any()
