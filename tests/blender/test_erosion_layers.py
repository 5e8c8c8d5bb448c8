"""Erosions as layers: hiding, removing, running again, and those of format 1."""

import gc
import json
import shutil
import weakref
from pathlib import Path

import bpy
import numpy as np
import pytest

import scenes
from karst import api
from karst.core.erosion import layers
from karst.scene.session import live, watch
from karst.scene.stored import erosions, snapshot
from karst.scene.viewport import streaming

pytestmark = pytest.mark.any_version

BOX = (-48, -48, -1), (48, 48, 1)
XY = np.random.default_rng(0).uniform(-40, 40, (600, 2))
SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture
def reruns(monkeypatch):
    """Gets an item for each erosion that is run again."""
    started, run_again = [], layers._run_again
    monkeypatch.setattr(layers, "_run_again", lambda *inputs: started.append(1) or run_again(*inputs))
    return started


def sculpted(seed=0):
    terrain = scenes.small(seed=seed)
    terrain.settings.hill_height, terrain.settings.hill_size = 25, 125
    terrain.stroke("build", [(0, 0, 0)], 16)
    return terrain


def assert_ground(terrain, heights):
    np.testing.assert_array_equal(terrain.height(XY), heights)


def stamp_on(terrain, folder, location):
    y, x = np.indices((17, 17)) - 8
    np.exp(-(x**2 + y**2) / 30).astype("<f4").tofile(folder / "hill.r32")
    return terrain.add_heightmap(folder / "hill.r32", size=30, height_range=(0, 12), location=location)


def test_hiding_and_removing_give_back_exactly_the_sculpted_ground(tmp_path, reruns):
    terrain = sculpted()
    plain = terrain.height(XY)
    terrain.erode(BOX)
    eroded, stamp = terrain.height(XY), snapshot.ground_stamp(terrain.object)
    assert abs(eroded - plain)[np.hypot(*XY.T) < 15].max() > 1
    assert [layer.kind for layer in terrain.layers] == ["erosion", "sculpt"]
    terrain.layers[0].use = False
    assert_ground(terrain, plain)
    assert snapshot.ground_stamp(terrain.object) != stamp
    terrain.stroke("dig", [(200, 0, 0)])  # stores the sculpt without the erosion
    scenes.reopen(tmp_path / "hidden.blend")
    terrain = api.get_terrain()
    assert_ground(terrain, plain)
    terrain.layers[0].use = True
    assert_ground(terrain, eroded)
    terrain.layers[0].remove()
    assert_ground(terrain, plain)
    assert not any(isinstance(value, bytes) for value in terrain.settings.erosion_store.values())
    assert not reruns


@pytest.mark.parametrize("resolution", [1, 0.5])
def test_later_strokes_stay_where_they_are_and_start_no_rerun(resolution, reruns):
    terrain, never_eroded = sculpted(), sculpted()
    terrain.erode(BOX)
    for each in (terrain, never_eroded):
        each.settings.sculpt_resolution = resolution
        each.stroke("dig", [(8, 0, 40), (8, 0, -30)], 4)
        each.stroke("build", [(-10, 0, 22)], 5)
    marks = [(8, 0), (-10, 0)]
    np.testing.assert_allclose(terrain.height(marks), [-34, 27], atol=0.1)
    assert not reruns
    terrain.settings.seed = 3
    np.testing.assert_allclose(terrain.height(marks), [-34, 27], atol=0.1)
    terrain.settings.seed = 0
    terrain.remove_erosion()
    np.testing.assert_allclose(terrain.height(XY), never_eroded.height(XY), atol=0.1)


def test_a_rerun_is_what_eroding_the_new_land_gives_and_is_saved(tmp_path, reruns):
    terrain, fresh = sculpted(), sculpted(seed=5)
    for each in (terrain, fresh):
        each.erode(BOX, water=0.8)
        each.erode(((-16, -16, 0), (48, 48, 1)))
    first, expected = terrain.height(XY), fresh.height(XY)
    bpy.ops.ed.undo_push()
    terrain.settings.seed = 5
    bpy.ops.ed.undo_push()
    assert_ground(terrain, expected)
    bpy.ops.ed.undo()
    assert_ground(terrain, first)
    bpy.ops.ed.redo()
    assert_ground(terrain, expected)
    scenes.reopen(tmp_path / "rerun.blend")
    terrain = api.get_terrain("Terrain")
    assert_ground(terrain, expected)
    terrain.stroke("dig", [(200, 0, 0)])
    assert_ground(terrain, expected)
    assert len(reruns) == 2


def test_an_erosion_follows_the_one_under_it_and_its_own_settings():
    terrain, fresh = sculpted(), sculpted()
    plain = terrain.height(XY)
    terrain.erode(BOX, water=1)
    terrain.erode(BOX)
    fresh.erode(BOX, rockfall=1)
    terrain.layers[0].use = False
    terrain.layers[1].rockfall = 1
    assert_ground(terrain, fresh.height(XY))
    terrain.layers[0].remove()
    assert_ground(terrain, fresh.height(XY))
    terrain.remove_erosion()
    assert_ground(terrain, plain)


def test_only_a_change_of_its_own_land_starts_a_rerun_and_level_land_stays_level(tmp_path, reruns):
    terrain = scenes.small("hills")
    near = stamp_on(terrain, tmp_path, (10.3, 0, 0))
    terrain.erode(BOX)
    stamp_on(terrain, tmp_path, (300, 0, 0))
    assert [layer.kind for layer in terrain.layers] == ["stamp", "stamp", "erosion", "sculpt"]
    terrain.settings.cave_radius, terrain.settings.tower_spacing = 3, 333
    terrain.object.location = 1234.567, 8.9, 0
    terrain.height(XY)
    assert not reruns
    near.object.location.x += 1
    terrain.height(XY)
    assert len(reruns) == 1
    near.remove()
    terrain.apply_preset("flat")
    assert not snapshot.read_field(terrain.object).base_height(XY).any()
    with pytest.raises(api.KarstError, match="erosions lie between"):
        terrain.layers[1].move(0)


def test_the_viewport_reruns_in_slices_and_starts_again_when_the_land_changes(monkeypatch, reruns):
    terrain, fresh = sculpted(), sculpted(seed=2)
    fresh.settings.show_live = False
    for each in (terrain, fresh):
        each.erode(BOX)
    scenes.stream_round((0, 0, 30))
    monkeypatch.setattr(streaming, "LOADING_BUDGET", 0.0)
    terrain.settings.seed = 1
    with watch.drawing():
        snapshot.read_field(terrain.object)
    assert not reruns
    while not reruns:
        assert streaming.tick(1e-3)
    assert 0 <= erosions.progress(terrain.object) < 1
    terrain.settings.seed = 2
    scenes.stream_round((0, 0, 30))
    assert erosions.progress(terrain.object) is None
    assert not live.state.busy
    assert scenes.mesh_height(20, 9) == pytest.approx(fresh.height([(20, 9)])[0], abs=0.2)
    assert_ground(terrain, fresh.height(XY))


def test_a_linked_terrain_reruns_what_its_file_did_not_keep(tmp_path):
    terrain, fresh = sculpted(), sculpted(seed=4)
    for each in (terrain, fresh):
        each.erode(BOX)
    expected = fresh.height(XY)
    terrain.settings.seed = 4
    bpy.data.libraries.write(str(tmp_path / "library.blend"), {terrain.object})
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.wm.link(directory=f"{tmp_path}/library.blend/Object/", filename="Terrain")
    assert_ground(api.get_terrain(), expected)
    scenes.reopen(tmp_path / "user.blend")
    assert_ground(api.get_terrain(), expected)


def test_finishing_early_is_refused_and_changes_nothing():
    terrain = sculpted()
    plain, erosion = terrain.height(XY), terrain.plan_erosion(BOX)
    erosion.work(0)
    with pytest.raises(api.KarstError, match="not done"):
        erosion.finish(terrain.object)
    assert_ground(terrain, plain)
    assert not terrain.layers
    erosion.work()
    erosion.finish(terrain.object)
    assert terrain.layers[0].name == "Erosion"


def test_a_deleted_terrain_frees_its_erosions():
    terrain = sculpted()
    terrain.erode(BOX)
    patch = weakref.ref(snapshot.read_field(terrain.object).erosions[0])
    bpy.data.objects.remove(terrain.object)
    bpy.context.view_layer.update()
    gc.collect()
    assert patch() is None


@pytest.mark.parametrize("how", ["open", "append", "link"])
def test_an_erosion_of_format_1_keeps_its_ground_until_its_land_changes(how, tmp_path, reruns):
    path = shutil.copy(SAMPLES / "format-1.blend", tmp_path)
    if how == "open":
        bpy.ops.wm.open_mainfile(filepath=path)
    else:
        getattr(bpy.ops.wm, how)(directory=f"{path}/Object/", filename="Alpine")
    terrain = api.get_terrain("Alpine")
    seed, expected = 7, json.loads((SAMPLES / "format-1.json").read_text())["Alpine"]
    if how != "link":
        assert [layer.kind for layer in terrain.layers][:3] == ["stamp", "erosion", "sculpt"]
        terrain.settings.seed = seed + 1  # before anything has read the ground
        scenes.reopen(tmp_path / "upgraded.blend")
        terrain = api.get_terrain("Alpine")
        changed = snapshot.read_field(terrain.object).erosions[0]
        terrain.settings.seed = seed
        kept = snapshot.read_field(terrain.object).erosions[0]
        assert changed.region == kept.region
        assert abs(changed.rise - kept.rise).max() > 10
    np.testing.assert_allclose(terrain.density(expected["points"]), expected["density"], atol=2e-3)
    assert len(reruns) == (how != "link")
