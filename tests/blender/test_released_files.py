"""Files that a released Karst saved open whole. The files in `samples` must never change."""

import json
import shutil
from pathlib import Path

import bpy
import numpy as np
import pytest

import scenes
import stored_settings
from karst import api
from karst.scene.render import bakes
from karst.scene.session import live
from karst.scene.settings import presets
from karst.scene.stored import snapshot

SAMPLES = Path(__file__).with_name("samples")


def test_a_file_of_format_1_opens_with_the_same_ground_and_edits():
    bpy.ops.wm.open_mainfile(filepath=str(SAMPLES / "format-1.blend"))
    for name, expected in json.loads((SAMPLES / "format-1.json").read_text()).items():
        terrain, points = api.get_terrain(name), np.array(expected["points"])
        field = snapshot.read_field(terrain.object)
        np.testing.assert_allclose(terrain.density(points), expected["density"], atol=2e-3)
        np.testing.assert_allclose(field.paint_at(points).argmax(axis=1), expected["paint"])
        np.testing.assert_allclose(field.plants_at(points)[:, 0], expected["plants"], atol=2e-3)
        assert [layer.name for layer in terrain.layers if layer.kind != "erosion"] == expected["layers"]
        assert sum(layer.kind == "erosion" for layer in terrain.layers) == len(field.erosions)
        found = stored_settings.flattened(terrain.settings)
        if expected["layers"]:
            active = terrain.layers[found["active_layer"]]
            assert active.name == expected["layers"][expected["settings"]["active_layer"]]
        # Each erosion has become a layer, and duplicates that shared a store of erosions have one each.
        found["last_layer_number"] -= len(terrain.layers) - len(expected["layers"])
        if found.get("erosion_store"):
            found["erosion_store"] = found["erosion_store"].removesuffix(".001")
        for setting in expected["settings"].keys() - {"format_version", "active_layer"}:
            assert found[setting] == expected["settings"][setting], setting
    assert api.get_terrain("Alpine").build(box=((0, 0, -9), (9, 9, 9)))[0].active_material
    assert bpy.data.objects["Torch"].data.karst_reach == pytest.approx(9)


def test_a_pin_a_box_build_and_a_bake_of_format_1_are_still_current(tmp_path):
    expected = json.loads((SAMPLES / "format-1-shot.json").read_text())["shot"]
    bpy.ops.wm.open_mainfile(filepath=str(SAMPLES / "format-1-shot.blend"))
    terrain, scene = api.get_terrain(), bpy.context.scene
    np.testing.assert_allclose(terrain.height(expected["points"]), expected["heights"], atol=1e-3)
    assert bakes.seems_current(terrain.object, scene)
    scene.render.film_transparent = True
    assert scenes.rendered("CYCLES", tmp_path, (32, 24))[..., 3].min() > 0.99
    assert not live.render_notes  # which would name whatever was out of date
    meshes = {obj.name: len(obj.data.vertices) for obj in scene.objects if obj.type == "MESH"}
    assert meshes == expected["vertices"]
    assert {vertex.groups[0].weight for vertex in scene.objects["Terrain Pinned"].data.vertices} == {0.5}


def test_a_preset_of_format_1_gives_the_same_settings_and_ground():
    expected = json.loads((SAMPLES / "format-1-shot.json").read_text())["preset"]
    shutil.copy(SAMPLES / "format-1-preset.json", presets.path_of("Format 1"))
    try:
        terrain = api.add_terrain("Format 1", 3)
    finally:
        presets.remove("Format 1")
    np.testing.assert_allclose(terrain.height(expected["points"]), expected["heights"], atol=1e-3)
    found = stored_settings.flattened(terrain.settings)
    for name in expected["settings"].keys() - {"preset", "format_version"}:
        assert found[name] == expected["settings"][name], name


def test_a_new_stroke_keeps_the_sculpt_of_format_1_through_undo_and_saving(tmp_path):
    expected = json.loads((SAMPLES / "format-1.json").read_text())["Alpine"]
    bpy.ops.wm.open_mainfile(filepath=str(SAMPLES / "format-1.blend"))
    bpy.ops.ed.undo_push()
    high_up = (20.0, 20.0, 400.0)  # in a page that already has bricks

    def check(*, is_built):
        terrain = api.get_terrain("Alpine")
        np.testing.assert_allclose(terrain.density(expected["points"]), expected["density"], atol=2e-3)
        assert (terrain.density([high_up])[0] > 0) == is_built

    api.get_terrain("Alpine").stroke("build", [high_up], 3.0)
    bpy.ops.ed.undo_push()
    check(is_built=True)
    bpy.ops.ed.undo()
    check(is_built=False)
    bpy.ops.ed.redo()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "stroked.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "stroked.blend"))
    check(is_built=True)
