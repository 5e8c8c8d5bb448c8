import bpy
import numpy as np
import pytest

import scenes
from fields import alpine, entrance
from karst import api
from karst.scene.blender import compiler
from karst.scene.session import live, terrains
from karst.scene.viewport import streaming


def test_flying_refills_a_pool_of_objects():
    scenes.small()
    first = scenes.stream_round((0, 0, 5))
    assert {"light", "sky", "depth"} <= set(first[0].data.attributes.keys())
    count = len(bpy.data.objects)
    for x in range(0, 1001, 100):
        scenes.stream_round((x, 0, 5))
    assert len(bpy.data.objects) == count
    assert scenes.mesh_height(1000, 0) == pytest.approx(0, abs=1e-3)
    assert scenes.mesh_height(0, 0) is None


@pytest.mark.parametrize("way", ["wireframe", "x-ray", "clipping", "clear material"])
def test_a_view_into_the_rock_gets_all_caves(way):
    terrain = scenes.small("alpine", 7, add=scenes.released)
    terrain.settings.use_node_material = way == "clear material"
    viewport = next(area for _, area in live.areas() if area.type == "VIEW_3D").spaces.active

    def hides_caves():
        scenes.stream_round(tuple(np.add(entrance(alpine()), (0, 0, 90))))
        columns = live.streams[terrain.object.session_uid].columns.values()
        return any(column.plug for column in columns if column.key.level == 0)

    assert hides_caves()
    if way == "wireframe":
        viewport.shading.type = "WIREFRAME"
    elif way == "x-ray":
        viewport.shading.show_xray = True
    elif way == "clipping":
        viewport.clip_start = 50
    else:
        terrain.settings.material.node_tree.nodes.new("ShaderNodeBsdfTransparent")
    assert not hides_caves()


def test_undo_and_redo_are_safe_from_what_ticks_have_added():
    """Only the terrain differs between these steps, so Blender keeps all else in place."""
    terrain = scenes.small()
    terrain.settings.use_node_material = terrain.settings.use_water = True
    terrain.settings.water_level, terrain.settings.material = 1, None
    terrain.add_plants("boulder")
    other = scenes.add(bpy.data.meshes.new("Other"))
    for other["step"] in range(5):
        bpy.ops.ed.undo_push()
    undo, redo = bpy.ops.ed.undo, bpy.ops.ed.redo
    for step, action in enumerate((undo, undo, redo, bpy.ops.ed.undo_push, undo, undo, redo, redo)):
        terrain.settings.detail_radius = 2 + step % 2 * 3
        assert all(obj.active_material for obj in scenes.stream_round((0, 0, 5)))
        assert scenes.mesh_height(0, 0) == pytest.approx(1, abs=0.1)
        action()
        bpy.context.view_layer.update()
        bpy.data.user_map()  # follows every pointer
    terrain.settings.material.name = "Mine"
    for bpy.data.objects["Other"]["step"] in (8, 9):
        bpy.ops.ed.undo_push()
    undo()
    assert terrain.settings.material.name == "Mine"


def test_an_idle_tick_touches_nothing():
    scenes.small()
    scenes.stream_round((0, 0, 5))
    bpy.context.view_layer.update()
    updates = []
    bpy.app.handlers.depsgraph_update_post.append(lambda *_: updates.append(1))
    assert not streaming.tick()
    bpy.context.view_layer.update()
    assert not updates


def test_frozen_terrain_stays_but_shows_edits():
    terrain = scenes.small()
    scenes.stream_round((0, 0, 5))
    terrain.settings.freeze = True
    terrain.stroke("dig", [(0, 0, 0)])
    scenes.stream_round((1000, 0, 5))
    assert scenes.mesh_height(0, 0) == pytest.approx(-4, abs=0.2)
    assert scenes.mesh_height(1000, 0) is None


def test_settings_and_moving_update_the_objects():
    terrain = scenes.small(add=scenes.released)
    scenes.stream_round((0, 0, 5))
    terrain.settings.hill_height, terrain.settings.voxel_size, terrain.object.location.z = 20, 1.5, 7
    positions = scenes.world_positions(scenes.stream_round((0, 0, 5)))
    positions = positions[(abs((positions[:, :2] + 24) % 48 - 24) > 1e-3).all(axis=1)]  # not the seams' walls
    np.testing.assert_allclose(positions[:, 2], terrain.height(positions[:, :2]), atol=0.15)
    assert np.ptp(positions[:, 2]) > 5


def test_the_saved_file_holds_no_streamed_data(tmp_path):
    scenes.small().settings.hill_height = 20
    chunk = scenes.stream_round((0, 0, 5))[0]
    chunk.users_collection[0].objects.link(bpy.data.objects.new("Strayed", None))
    scenes.reopen(tmp_path / "terrain.blend")
    assert sorted(obj.name for obj in bpy.context.scene.objects) == ["Strayed", "Terrain"]
    assert not bpy.data.meshes
    assert not bpy.data.collections


@pytest.mark.parametrize("what", ["chunks", "collection", "scene copy"])
def test_the_pool_recovers_from_the_user(what):
    scenes.small()
    chunks = scenes.stream_round((0, 0, 5))
    count = len(chunks)
    if what == "scene copy":
        bpy.ops.scene.new(type="FULL_COPY")
    else:
        bpy.data.batch_remove(chunks[:3] if what == "chunks" else chunks[0].users_collection)
    terrains.rescan()
    assert len(scenes.stream_round((0, 0, 5))) == count
    assert sum(bool(mesh.vertices) for mesh in bpy.data.meshes) == count


@pytest.mark.parametrize("how", ["delete", "hide", "switch off"])
def test_streamed_objects_go_with_their_terrain(how):
    terrain = scenes.small()
    assert scenes.stream_round((0, 0, 5))
    if how == "delete":
        bpy.data.objects.remove(terrain.object)
    elif how == "hide":
        terrain.object.hide_set(True)
    else:
        terrain.settings.show_live = False
    assert not scenes.stream_round((0, 0, 5))
    assert not bpy.data.meshes


def test_the_node_material_view_has_a_far_mesh():
    scenes.small().settings.use_node_material = True
    scenes.stream_round((0, 0, 5))
    assert scenes.mesh_height(3000, 0) == pytest.approx(0, abs=0.1)


def test_the_machine_s_preferences_scale_the_viewport_and_no_render():
    terrain, preferences = (
        api.add_terrain("flat"),
        bpy.context.preferences.addons[compiler.PACKAGE].preferences,
    )
    terrain.settings.detail_radius, terrain.settings.far_radius = 10, 1000
    scenes.camera((0, 0, 50), (0, 90, 0))
    full, stamp = len(scenes.stream_round((0, 0, 5))), terrain.plan_bake().stamp
    for name, value in (("quality", 0.5), ("memory_limit", 128)):
        setattr(preferences, name, value)
        try:
            assert 0 < len(scenes.stream_round((0, 0, 5))) < 0.8 * full
            assert terrain.plan_bake().stamp == stamp
        finally:
            preferences.property_unset(name)


def test_a_newer_format_is_named_and_not_streamed():
    terrain = scenes.small()
    terrain.settings.format_version += 1
    assert not scenes.stream_round((0, 0, 5))
    assert "newer Karst" in live.problems[terrain.object.session_uid]
    with pytest.raises(api.KarstError, match="newer Karst"):
        terrain.stroke("dig", [(0, 0, 0)])
