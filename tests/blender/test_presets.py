import json
from itertools import combinations

import bpy
import numpy as np
import pytest

import scenes
from karst import api
from karst.core.landform import LANDFORMS, RANGES
from karst.core.presets import PRESETS
from karst.operators import preset_items
from karst.scene.settings import presets

XY = np.random.default_rng(0).uniform(-900, 900, (50, 2))


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(presets, "_folder", lambda: tmp_path)


def values_of(terrain):
    settings = terrain.settings
    plants = [
        (plant.name, plant.species, plant.collection and plant.collection.name) for plant in settings.plants
    ]
    return (
        [
            np.array(getattr(settings, name)).tolist()
            for name in sorted(PRESETS["flat"].values.keys() - {"colors", "plants"})
        ],
        settings.materials.colours,
        plants,
    )


def test_each_preset_is_another_landform_with_a_thumbnail_and_applies_over_any_other():
    changing, heights = api.add_terrain("karst", 3), []
    for name in PRESETS:
        fresh = api.add_terrain(name, 3)
        changing.apply_preset(name)
        assert values_of(changing) == values_of(fresh)
        assert fresh.settings.landform == LANDFORMS[name]._replace(seed=3)
        assert bool(fresh.settings.growing) == (name != "flat")
        assert (preset_items.THUMBNAILS / f"{name}.jpg").is_file()
        heights.append(fresh.height(XY))
    assert {*RANGES, "rock_type"} == set(LANDFORMS["flat"]._fields)
    for one, other in combinations(heights, 2):  # they share their rivers, so all rise in the same places
        assert np.std(one - other) > 0.5 * max(one.std(), other.std())


@pytest.mark.parametrize("name", ['Fjörd/../..: 100% "new"', "CON"])
def test_an_own_preset_comes_back_in_another_file(name, tmp_path):
    terrain = api.add_terrain("hills")
    terrain.settings.dune_height, terrain.settings.materials.rock.color = 7.5, (0.5, 0.25, 0.125)
    terrain.add_plants(bpy.data.collections.new("Ferns")).materials = {"moss", "rock"}
    terrain.save_preset(name)
    saved, heights = values_of(terrain), terrain.height(XY)
    with pytest.raises(api.KarstError, match="already"):
        terrain.save_preset(name)
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".json", ".png"]

    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    assert api.add_terrain(name).settings.plants["Ferns"].collection is None
    api.get_terrain().save_preset(name, overwrite=True)
    bpy.data.collections.new("Ferns")
    bpy.ops.karst.add_terrain(preset=name)
    assert values_of(api.get_terrain()) == saved
    np.testing.assert_array_equal(api.get_terrain().height(XY), heights)
    bpy.ops.karst.remove_preset(name=name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "content",
    [
        "",
        "[1]",
        '{"hill_height": NaN}',
        '{"seed": 1}',
        '{"colors": {"rock": [1]}}',
        '{"plants": [{"materials": ["lava"]}]}',
        '{"plants": 3}',
    ],
)
def test_a_damaged_preset_is_named_and_changes_nothing(content):
    terrain = api.add_terrain("dunes")
    before = values_of(terrain)
    presets.path_of("Bad").write_text(content)
    for use in (terrain.apply_preset, api.add_terrain):
        with pytest.raises(api.KarstError, match="'Bad' cannot be read"):
            use("Bad")
    assert values_of(terrain) == before
    assert len(bpy.context.scene.objects) == 1


def test_a_preset_as_an_editor_saves_it_works_and_own_plants_stay():
    presets.path_of("Low").write_text(json.dumps({"hill_height": 5}), encoding="utf-8-sig")
    terrain = api.add_terrain("alpine")
    terrain.add_plants(bpy.data.collections.new("Ferns"))
    terrain.apply_preset("Low")
    assert (terrain.settings.hill_height, terrain.settings.mountain_height) == (5, 0)
    assert [plant.name for plant in terrain.settings.plants] == ["Ferns"]
    for name in ("", " ", "Alpine", "x" * 61, None):
        with pytest.raises(api.KarstError):
            terrain.save_preset(name)


def test_no_model_of_the_users_is_lost_to_a_preset_or_to_removing_its_entry(tmp_path):
    terrain = api.add_terrain("hills")
    plants = terrain.settings.plants
    plants["Broadleaf"].collection.objects.link(bpy.data.objects.new("My Tree", None))
    plants["Bush"].collection = plants["Bush"].collection.copy()
    plants["Grass"].collection.objects[0].data.vertices[0].co.z += 1
    terrain.apply_preset("flat")
    assert plants.keys() == ["Broadleaf", "Bush", "Grass"]
    bpy.ops.karst.remove_plant()
    for _ in range(2):
        scenes.reopen(tmp_path / "kept.blend")
    assert "My Tree" in bpy.data.objects
    assert "Karst Flowers" not in bpy.data.collections


def test_only_the_button_touches_the_world_lights_and_camera():
    scene = bpy.context.scene
    scene.world = world = bpy.data.worlds.new("Mine")
    lamp, camera = scenes.add(bpy.data.lights.new("Mine", "POINT")), scenes.camera((0, 0, 5), (0, 9, 0))
    bpy.ops.karst.add_terrain(preset="dunes")
    assert (scene.world, scene.camera, list(bpy.data.lights)) == (world, camera, [lamp.data])
    for _ in range(2):
        bpy.ops.karst.add_daylight()
    assert [light.type for light in bpy.data.lights] == ["POINT", "SUN", "SUN"]
    assert len(bpy.data.worlds) == 2
    assert world.use_fake_user
    assert camera.location[:] == (0, 0, 5)
    assert scene.camera.location.z > api.get_terrain().height([scene.camera.location[:2]])[0] + 5
