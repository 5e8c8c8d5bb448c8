import bpy
import numpy as np
import pytest

import scenes
from karst import api

BOX = (-48, -48, -1), (48, 48, 1)
XY = np.random.default_rng(0).uniform(-30, 30, (200, 2))


def hilly():
    terrain = scenes.small()
    terrain.settings.hill_height, terrain.settings.hill_size = 25, 125
    terrain.stroke("raise", [(10, 0, 0)], 20)
    return terrain


def test_an_erosion_undoes_saves_and_reaches_meshes_pins_and_resting_objects(tmp_path):
    terrain = hilly()
    pin, rock = terrain.pin(((-8, -8, 0), (8, 8, 1))), scenes.add(bpy.data.meshes.new("Rock"), (10, 0, 90))
    terrain.drop([rock], resting=True)
    bpy.ops.karst.add_region()
    terrain.settings.region.scale = 48, 48, 1
    before, pinned = terrain.height(XY), scenes.values([pin], "position")
    bpy.ops.ed.undo_push()
    bpy.ops.karst.erode("EXEC_DEFAULT", True)
    after = terrain.height(XY)
    assert abs(after - before).mean() > 0.1
    assert not np.array_equal(scenes.values([pin], "position"), pinned)
    assert rock.location.z == pytest.approx(terrain.height([(10, 0)])[0], abs=0.02)
    assert scenes.values(scenes.stream_round((0, 0, 30)), "erosion")[:, 0].max() > 0.5
    bpy.ops.ed.undo()
    np.testing.assert_array_equal(terrain.height(XY), before)
    bpy.ops.ed.redo()
    scenes.reopen(tmp_path / "eroded.blend")
    np.testing.assert_array_equal(api.get_terrain().height(XY), after)

    same = hilly()
    same.erode(BOX)
    np.testing.assert_array_equal(same.height(XY), after)


def test_a_duplicate_erodes_alone_and_removing_brings_the_ground_back():
    terrain = scenes.small()
    terrain.settings.hill_height = 25
    plain = terrain.height(XY)
    terrain.erode(BOX, water=1)
    once = terrain.height(XY)
    bpy.context.scene.collection.objects.link(copy := terrain.object.copy())
    api.get_terrain(copy).erode(BOX)
    np.testing.assert_array_equal(terrain.height(XY), once)
    api.get_terrain(copy).remove_erosion()
    terrain.remove_erosion()
    np.testing.assert_array_equal(api.get_terrain(copy).height(XY), once)
    np.testing.assert_array_equal(terrain.height(XY), plain)


def test_a_stroke_made_meanwhile_is_not_lost_and_bad_input_changes_nothing():
    terrain = hilly()
    erosion = terrain.plan_erosion(BOX)
    erosion.work(0)
    terrain.stroke("dig", [(0, 0, 0)], 9)
    erosion.work()
    dug = terrain.height(XY)
    for fail, cause in (
        (lambda: erosion.finish(terrain.object), "changed"),
        (lambda: terrain.erode(((0, 0, 0), (1e6, 1e6, 1))), "too large"),
        (lambda: terrain.erode(BOX, water=float("nan")), "water"),
        (lambda: terrain.erode(BOX, cell_size=0), "cell_size"),
        (terrain.remove_erosion, "no erosion"),
    ):
        with pytest.raises(api.KarstError, match=cause):
            fail()
    np.testing.assert_array_equal(terrain.height(XY), dug)


def test_a_damaged_erosion_is_named_and_kept(tmp_path):
    terrain = hilly()
    terrain.erode(BOX)
    store = terrain.settings.erosion_store
    data = store.pop(store["order"])
    store[store["order"]] = data[:-20]
    scenes.reopen(tmp_path / "damaged.blend")
    with pytest.raises(api.KarstError, match="erosion of 'Terrain' is damaged"):
        api.get_terrain().height(XY)
    store = api.get_terrain().settings.erosion_store
    assert store[store["order"]] == data[:-20]
