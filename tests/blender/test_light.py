import math

import bpy
import numpy as np
import pytest
from mathutils import Vector

import scenes
from karst.core.mesh.styles import STYLES
from karst.scene.blender import meshes
from karst.scene.look import sky, sun


def torch_light(point):
    """The brightest that the live terrain has within a metre of a point."""
    bpy.context.view_layer.update()
    objects = scenes.stream_round((0, 0, 5))
    near = np.linalg.norm(scenes.world_positions(objects) - point, axis=1) < 1
    return (scenes.values(objects, "light")[near, :3] - 1).max(axis=0)


@pytest.mark.parametrize("style", STYLES)
def test_a_torch_is_moved_recoloured_copied_hidden_deleted_and_undone(style, monkeypatch, tmp_path):
    terrain = scenes.small()
    terrain.settings.style = style
    torch = terrain.add_torch((0, 0, 1), color=(1, 0.5, 0), reach=10)
    assert (torch.type, torch.data.type) == ("LIGHT", "POINT")
    np.testing.assert_allclose(torch_light((0, 0, 0)), (0.9, 0.45, 0), atol=0.03)
    with monkeypatch.context() as patch:
        patch.setattr(meshes, "_fill", None)  # no object gets new geometry
        torch.location.x, torch.data.color = 30, (0, 0, 1)
        assert not torch_light((0, 0, 0)).any()
        np.testing.assert_allclose(torch_light((30, 0, 0)), (0, 0, 0.9), atol=0.03)
        torch.data.energy *= 4
        assert torch.data.karst_reach == pytest.approx(20)
        assert torch_light((15, 0, 0))[2] == pytest.approx(0.27, abs=0.04)
        copy = torch.copy()
        copy.location.x = -30
        bpy.context.scene.collection.objects.link(copy)
        assert torch_light((-30, 0, 0)).any()
        copy.hide_set(True)
        assert not torch_light((-30, 0, 0)).any()
    bpy.ops.ed.undo_push()
    bpy.data.objects.remove(torch)
    bpy.ops.ed.undo_push()
    assert not torch_light((30, 0, 0)).any()
    bpy.ops.ed.undo()
    assert torch_light((30, 0, 0)).any()
    scenes.reopen(tmp_path / "torch.blend")
    assert torch_light((30, 0, 0)).any()


def test_any_point_light_can_be_marked_and_an_animated_one_is_followed():
    scenes.small()
    lamp = scenes.add(bpy.data.lights.new("Lamp", "POINT"), (0, 0, 1))
    lamp.data.energy = 300
    assert not torch_light((0, 0, 0)).any()
    lamp.data.karst_torch = True
    for frame, x in ((1, 0), (9, 40)):
        lamp.location.x = x
        lamp.keyframe_insert("location", frame=frame)
    for frame, x in ((9, 40), (1, 0)):
        bpy.context.scene.frame_set(frame)
        assert torch_light((x, 0, 0)).min() > 0.8
        assert not torch_light((40 - x, 0, 0)).any()


def test_builds_bake_the_torches_that_render_in_the_terrain_s_own_space():
    bpy.context.scene.unit_settings.scale_length = 0.01
    terrain = scenes.small()
    terrain.object.location = (5000, 0, 300)
    terrain.add_torch((6000, 1000, 400))
    terrain.add_torch((6000, 2900, 400)).hide_render = True
    objects = terrain.build(box=((5100, 100, 0), (7900, 3000, 500)))
    ranges = np.linalg.norm(scenes.world_positions(objects) - (6000, 1000, 400), axis=1)
    np.testing.assert_allclose(scenes.values(objects, "torch")[:, 0], (1 - ranges / 1200).clip(0), atol=1e-4)


@pytest.mark.parametrize(
    ("engine", "style"),
    [("CYCLES", "BLOCKS"), pytest.param(scenes.EEVEE, "SMOOTH", marks=pytest.mark.thorough)],
)
def test_renders_light_a_cave_with_a_torch_once(engine, style, tmp_path):
    terrain, camera = scenes.small(), scenes.camera((0, 0, -9), (0, 9, -9))
    terrain.settings.style = style
    terrain.stroke("dig", [(0, 0, -9)], radius=6)
    sky.add_daylight(terrain.object, bpy.context.scene)
    torch, brightness = terrain.add_torch((0, 1, -9)), []
    for marked in (True, False):
        torch.data.karst_torch = marked
        terrain.build(camera=camera)
        brightness.append(scenes.rendered(engine, tmp_path)[..., 0].mean())
    assert brightness[0] > 0.03
    assert brightness[0] == pytest.approx(brightness[1], rel=0.01)


def test_the_time_of_day_moves_the_sun_from_east_to_west_and_into_the_night():
    terrain = scenes.small()
    for hour, (east, up) in ((8, (1, 1)), (15.5, (-1, 1)), (23, (-1, -1)), (2, (1, -1))):
        terrain.settings.time_of_day = hour
        assert terrain.settings.time_of_day == pytest.approx(hour, abs=1e-3)
        assert np.sign(sun.direction(terrain.object))[::2].tolist() == [east, up]
        assert any(sun.palette(terrain.object).sun) == (up > 0)


def test_the_sun_follows_a_lamp_which_keeps_the_user_s_colour():
    terrain = scenes.small()
    lamp = scenes.add(bpy.data.lights.new("Mine", "SUN"), (3, 0, 4), (0, 0, 0))
    lamp.data.color, lamp.data.energy = (1, 0.5, 0.25), 2 * math.pi
    np.testing.assert_allclose(sun.direction(terrain.object), (0.6, 0, 0.8), atol=1e-6)
    np.testing.assert_allclose(sun.palette(terrain.object).sun, (2, 1, 0.5), atol=1e-5)
    sky.add_daylight(terrain.object, bpy.context.scene)
    terrain.settings.time_of_day = 0
    assert (lamp.matrix_basis.to_3x3() @ Vector((0, 0, 1))).z < -0.3
    assert (lamp.location[:], lamp.data.color[:]) == ((3, 0, 4), (1, 0.5, 0.25))
    assert set(bpy.data.lights) == {lamp.data, sun.moon_of(lamp).data}


def test_karst_s_sky_renders_the_look_and_the_night(tmp_path):
    terrain = scenes.small()
    terrain.build(camera=scenes.camera((0, 0, 4), (0, 40, 4)))
    sky.add_daylight(terrain.object, bpy.context.scene)
    terrain.settings.look = "LILAC"
    day = scenes.rendered("CYCLES", tmp_path)[..., :3]
    np.testing.assert_allclose(day[-1, 0] ** (1 / 2.2) * 255, (0xB8, 0xA4, 0xE0), atol=2)
    terrain.settings.time_of_day = 0
    night = scenes.rendered("CYCLES", tmp_path)[..., :3]
    assert 0 < night[:16].mean() < day[:16].mean() / 10
    assert night[-1].mean() < day[-1].mean() / 20
