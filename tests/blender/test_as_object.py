"""A terrain's holdout, visibility, pass index and light group reach all of its ground, water and plants."""

import addon_utils
import bpy
import numpy as np
import pytest

import scenes
from karst import api
from karst.scene.blender import compiler
from karst.scene.blender.nodes import NodeBuilder
from karst.scene.ground import bake_lookup
from karst.scene.look import inheriting
from karst.scene.render import bakes

SIZE = (32, 24)


def shore(form):
    """Ground, water and boulders fill the view."""
    terrain = scenes.sunlit()
    terrain.settings.use_water = True
    terrain.stroke("dig", [(4, 0, 0)], 6)
    terrain.add_plants("boulder").spacing = 2
    scenes.camera((0, -4, 30), (0, 0, 0))
    if form != "live":
        terrain.pin(((-8, -8, 0), (-4, -4, 1)))
        terrain.build(box=((-8, 1, -9), (-4, 4, 9)))
    if form == "baked":
        terrain.bake()
    return terrain


def cover(folder):
    return scenes.rendered("CYCLES", folder, SIZE)[..., 3].mean()


@pytest.mark.parametrize("form", ["live", "pinned", "baked"])
def test_holdout_shadow_catcher_and_camera_visibility_reach_all_that_renders(form, tmp_path):
    terrain = shore(form).object
    for name in ("is_holdout", "is_shadow_catcher", "visible_camera"):
        setattr(terrain, name, not getattr(terrain, name))
        assert cover(tmp_path) < 0.02, name
        setattr(terrain, name, not getattr(terrain, name))
    assert cover(tmp_path) > 0.99


@pytest.mark.parametrize("form", ["live", "baked"])
def test_the_pass_index_and_light_group_reach_all_that_renders(form, tmp_path):
    terrain, groups = shore(form).object, set()
    terrain.pass_index, terrain.lightgroup = 5, "Land"
    bpy.context.view_layer.material_override = index = bpy.data.materials.new("Index")
    tree = NodeBuilder.replacing(index)
    shown = tree.add("ObjectInfo")["Object Index"]
    tree.add("OutputMaterial", {"Surface": tree.add("Emission", {"Color": shown}).output})
    bpy.app.handlers.render_pre.append(
        lambda scene, *_: groups.update(obj.lightgroup for obj in scene.objects if obj.type == "MESH")
    )
    np.testing.assert_allclose(scenes.rendered("CYCLES", tmp_path, SIZE)[..., 0], 5, atol=1e-3)
    assert groups == {"Land"}


def test_the_live_ground_and_plants_take_every_setting():
    terrain = shore("live").object
    scenes.stream_round((0, 0, 9))
    changed = {name: not value for name, value in inheriting.DEFAULTS.items() if isinstance(value, bool)}
    changed |= {"pass_index": 3, "lightgroup": "Land", "hide_render": False}
    for name, value in changed.items():
        setattr(terrain, name, value)
    scenes.stream_round((70, 0, 9))
    objects = [obj for obj in bpy.data.objects if obj.is_runtime_data]
    assert any(obj.modifiers for obj in objects)
    assert all(getattr(obj, name) == value for obj in objects for name, value in changed.items())


def test_a_bake_and_a_pin_hide_with_their_terrain_by_keyframes_and_without_karst(tmp_path):
    terrain = scenes.sunlit()
    scenes.camera((0, -4, 30), (0, 0, 0))
    terrain.pin(((-8, -8, 0), (-4, -4, 1)))
    terrain.bake()
    terrain.object.hide_render = True
    assert cover(tmp_path) == 0
    scenes.keyed(terrain.object, "hide_render", {1: True, 2: False})
    scenes.keyed(terrain.object, "is_holdout", {2: False, 3: True})
    bpy.context.scene.frame_set(1)
    assert [frame[..., 3].mean().round(2) for frame in scenes.animation(tmp_path)] == [0, 1, 0]
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "farm.blend"))
    terrain.stroke("dig", [(0, 0, 0)], 9)  # the bake is then out of date, and its drivers must not show it
    bpy.context.scene.frame_set(2)
    stale = scenes.rendered("CYCLES", tmp_path, SIZE)
    bakes.remove(terrain.object)
    np.testing.assert_allclose(stale, scenes.rendered("CYCLES", tmp_path, SIZE), atol=1e-3)
    addon_utils.disable(compiler.PACKAGE)
    try:
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "farm.blend"))
        assert [frame[..., 3].mean().round(2) for frame in scenes.animation(tmp_path)] == [0, 1, 0]
    finally:
        addon_utils.enable(compiler.PACKAGE)


def test_what_the_user_sets_on_a_bake_outlasts_baking_again_until_the_terrain_s_own_changes(tmp_path):
    terrain = shore("baked")
    for obj in bake_lookup.objects_in(bake_lookup.find_bake(terrain.object)):
        obj.pass_index = 7 if obj.name == "Terrain Water" else 2
    bpy.context.scene.camera.location.x += 1
    terrain.bake()
    scenes.reopen(tmp_path / "baked.blend")
    terrain = api.get_terrain().object
    objects = bake_lookup.objects_in(bake_lookup.find_bake(terrain))
    assert {obj.name: obj.pass_index for obj in objects if obj.pass_index != 2} == {"Terrain Water": 7}
    terrain.pass_index = 9
    cover(tmp_path)
    assert {obj.pass_index for obj in objects} == {9}


def test_a_box_build_moves_with_its_terrain_and_stays_where_it_is_without_it(tmp_path):
    terrain = scenes.sunlit()
    terrain.object.location = 100, 0, 5
    (built,) = terrain.build(box=((101, 1, 6), (104, 4, 9))) or terrain.build(
        box=((101, 1, 4), (104, 4, 4.5))
    )
    before = scenes.world_positions([built])
    terrain.object.location.z = -30
    bpy.context.view_layer.update()
    np.testing.assert_allclose(scenes.world_positions([built]), before - (0, 0, 35), atol=1e-4)
    bpy.data.objects.remove(terrain.object)
    bpy.context.view_layer.update()
    np.testing.assert_allclose(scenes.world_positions([built]), before - (0, 0, 35), atol=1e-4)
