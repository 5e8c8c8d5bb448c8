"""What is kept is remade when something that it depends on changes, and only then."""

import gc
import weakref

import bpy
import numpy as np
import pytest

import scenes
from karst import api
from karst.scene.look import sky, world
from karst.scene.session import live
from karst.scene.settings import presets
from karst.scene.stored import snapshot
from karst.scene.viewport import streaming

XS = [(x, 0) for x in range(-60, 61, 4)]


def hide(obj, how):
    if how == "excluded":
        bpy.context.scene.collection.children.link(home := bpy.data.collections.new("Cutters"))
        home.objects.link(obj)
        bpy.context.scene.collection.objects.unlink(obj)
        bpy.context.view_layer.layer_collection.children[home.name].exclude = True
    elif how == "eye":
        obj.hide_set(True)
    else:
        obj.hide_viewport = how == "monitor"


def peak(terrain):
    heights = terrain.height(XS)
    return np.array(XS)[heights > 1, 0].mean()


def wakes_in_idle_ticks():
    for _ in range(3):
        scenes.stream_round((0, 0, 9))
        bpy.context.view_layer.update()
    wakes = 0
    for _ in range(4):
        live.sleep()
        streaming.tick()
        bpy.context.view_layer.update()
        wakes += live.is_awake()
    return wakes


@pytest.mark.parametrize("hidden", ["shown", "eye", "monitor", "excluded"])
@pytest.mark.parametrize("rig", ["constraint", "driver", "parent", "modifier"])
def test_a_rigged_layer_follows_its_target_and_is_the_same_after_reopening(rig, hidden, tmp_path):
    terrain, rock, target = (
        scenes.small(),
        scenes.cube((0, 0, 0), 10),
        scenes.add(bpy.data.meshes.new("Target")),
    )
    terrain.add_shape(rock, "add")
    if rig == "constraint":
        rock.constraints.new("COPY_LOCATION").target = target
    elif rig == "parent":
        rock.parent = scenes.add(bpy.data.meshes.new("Parent"))
        rock.parent.constraints.new("COPY_LOCATION").target = target
        rock.parent.hide_viewport = True
    elif rig == "modifier":
        hook = rock.modifiers.new("Hook", "HOOK")
        hook.object = target
        hook.vertex_indices_set(range(8))
    else:
        driver = rock.driver_add("location", 0).driver
        driver.type, read = "SUM", driver.variables.new().targets[0]
        read.id, read.data_path = target, "location[0]"
    hide(rock, hidden)
    target.hide_viewport = hidden == "monitor"
    for target.location.x in (40, -20):
        assert peak(terrain) == target.location.x
    if hidden == "monitor":
        assert wakes_in_idle_ticks() == 0
    scenes.reopen(tmp_path / "rigged.blend")
    assert peak(api.get_terrain()) == -20


@pytest.mark.parametrize("hidden", ["shown", "monitor"])
def test_a_scaled_curve_gives_the_same_ground_after_reopening(hidden, tmp_path):
    terrain = scenes.small()
    bpy.ops.curve.primitive_bezier_circle_add(location=(0, 0, 3))
    ring = bpy.context.object
    terrain.add_shape(ring, "road").radius = 0.03
    hide(ring, hidden)
    terrain.height(XS)
    ring.scale = 150, 150, 150
    xy = np.random.default_rng(0).uniform(95, 115, (500, 2))
    before = terrain.height(xy)
    assert before.max() > 2.9
    scenes.reopen(tmp_path / "ring.blend")
    np.testing.assert_array_equal(api.get_terrain().height(xy), before)


@pytest.mark.parametrize(
    ("setting", "value"), [("shift_x", 3), ("shift_y", 3), ("ortho_scale", 50), ("sensor_fit", "VERTICAL")]
)
def test_the_mesh_notices_each_setting_of_an_orthographic_camera(setting, value):
    terrain, lens = scenes.small(), scenes.camera((0, 0, 90), (0, 0.01, 0)).data
    lens.type, lens.ortho_scale = "ORTHO", 200
    before = terrain.plan_bake().stamp
    lens.dof.focus_distance = 5
    assert terrain.plan_bake().stamp == before
    setattr(lens, setting, value)
    assert terrain.plan_bake().stamp != before


def test_a_box_build_is_outdated_only_by_changes_that_reach_it():
    terrain = scenes.small()
    scenes.camera((0, 0, 9), (0, 9, 0))
    near, far = (terrain.build(box=((x, 1, -9), (x + 4, 4, -0.5)))[0] for x in (1, 321))
    terrain.stroke("dig", [(900, 0, 0)])
    assert not terrain.plan_bake().outdated
    terrain.stroke("paint", [(324, 4, 0)], material="snow")
    assert terrain.plan_bake().outdated == {(far.name, None)}
    terrain.settings.style = "BLOCKS"
    assert terrain.plan_bake().outdated == {(near.name, None), (far.name, None)}


def test_two_terrains_with_other_looks_and_shared_plants_go_idle():
    first, second = scenes.small(), scenes.small()
    for terrain in (first, second):
        terrain.add_plants("boulder").distance = 20
    sky.add_daylight(first.object, bpy.context.scene)
    second.settings.far_radius, second.settings.clouds, second.settings.look = 1000, 0.9, "LILAC"
    lilac = bpy.context.scene.world[world.HORIZON][:]
    live.notice_lamps()
    assert wakes_in_idle_ticks() == 0
    assert bpy.context.scene.world[world.HORIZON][:] == lilac


@pytest.mark.parametrize("job", ["bake", "box", "erosion"])
def test_finishing_early_twice_or_for_another_terrain_is_refused(job):
    terrain, other, box = scenes.small(), scenes.small(), ((0, 0, -9), (400, 400, 9))
    scenes.camera((0, 0, 9), (0, 9, 0))
    terrain.settings.voxel_size = 1 if job == "box" else 4
    plan = {
        "bake": terrain.plan_bake,
        "box": lambda: terrain.plan_build(box=box),
        "erosion": lambda: terrain.plan_erosion(box, cell_size=8),
    }[job]

    def contents():
        return set(bpy.data.objects.keys()), len(terrain.layers), len(other.layers)

    before, cancelled, work = contents(), plan(), plan()
    cancelled.steps.close()
    cancelled.work()
    for early in (cancelled, work):
        with pytest.raises(api.KarstError, match="not done"):
            early.finish(terrain.object)
    work.work()
    with pytest.raises(api.KarstError, match="planned for"):
        work.finish(other.object)
    assert contents() == before
    work.finish(terrain.object)
    after = contents()
    assert after != before
    with pytest.raises(api.KarstError, match="already"):
        work.finish(terrain.object)
    assert contents() == after


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"plants": [{"model": "Pine"}]}', "no model 'Pine'. Choose from pine"),
        ('{"mountain_height": 9000}', "mountain_height must be from 0 to 2500"),
        ('{"plants": [{"model": "pine", "spacing": -1}]}', "spacing must be from"),
    ],
)
def test_a_preset_with_an_impossible_value_is_refused_and_changes_nothing(text, cause):
    terrain = scenes.small("hills")
    presets.path_of("wrong").write_text(text)
    try:
        with pytest.raises(api.KarstError, match=cause):
            terrain.apply_preset("wrong")
    finally:
        presets.remove("wrong")
    assert (terrain.settings.preset, terrain.settings.hill_height) == ("hills", 105)


def test_a_bake_and_a_render_s_mesh_ignore_what_they_do_not_hold():
    terrain = scenes.small()
    scenes.camera((0, 0, 9), (0, 9, 0))
    settings = terrain.settings
    settings.use_water = True

    def notices(owner, name, value):
        """Whether the bake does, and whether the mesh does."""
        before = terrain.plan_bake()
        setattr(owner, name, value)
        after = terrain.plan_bake()
        return before.stamp != after.stamp, before.mesh_stamp != after.mesh_stamp

    assert notices(settings, "snow_line", 5) == (False, False)
    assert notices(settings, "water_level", 5) == (True, True)
    plant = terrain.add_plants("boulder")
    assert notices(settings, "snow_line", 50) == (True, True)
    assert notices(plant, "spacing", 9) == (True, True)
    assert notices(settings.materials.rock, "color", (1, 0, 0)) == (True, False)
    assert notices(settings, "waves", 1) == (False, False)


@pytest.mark.parametrize("then", ["update", "tick", "add"])
def test_a_deleted_terrain_frees_its_memory_and_spares_the_others(then, tmp_path):
    np.arange(33 * 33).astype("<u2").tofile(tmp_path / "map.r16")
    kept, terrain = scenes.small(), api.import_heightmap(tmp_path / "map.r16", pixels=(33, 33))
    terrain.settings.detail_radius, terrain.settings.far_radius = 40, 500
    for each in (kept, terrain):
        each.stroke("dig", [(0, 0, each.height([(0, 0)])[0])])
    scenes.stream_round((0, 0, 5))
    field, sculpt = snapshot.read_field(terrain.object), snapshot.read_field(kept.object).sculpt
    held = [weakref.ref(field.sculpt), weakref.ref(field.maps[0].heights)]
    del field
    bpy.data.objects.remove(terrain.object)
    {"update": bpy.context.view_layer.update, "tick": streaming.tick, "add": api.add_terrain}[then]()
    gc.collect()
    assert [ref() for ref in held] == [None, None]
    assert snapshot.read_field(kept.object).sculpt is sculpt


def test_moving_a_terrain_remakes_none_of_the_layers_that_it_carries():
    terrain = scenes.small()
    terrain.add_shape(scenes.cube((3.3, 1.7, 0.1)))
    stack = snapshot.read_field(terrain.object).stack
    terrain.object.location = (1234.567, -89.1, 7.7)
    terrain.object.rotation_euler.z = 0.7
    assert snapshot.read_field(terrain.object).stack is stack
