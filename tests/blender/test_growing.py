"""New generators, settings and attributes can come without moving or outdating what users have saved."""

import json
from collections import namedtuple

import bpy
import numpy as np
import pytest

import toy_generator
from karst import api
from karst.core import landform
from karst.core.plants.species import Species
from karst.core.shading.materials import Climate
from karst.scene.blender.visibility import Placement
from karst.scene.ground import plants
from karst.scene.render import camera_mesh
from karst.scene.settings import presets
from karst.scene.settings.plant_settings import KarstPlant
from karst.scene.settings.terrain_settings import KarstSettings
from karst.scene.stored import setting_stamps, snapshot

POINTS = [(0, 0), (40, 10)]


@pytest.fixture
def toy(monkeypatch):
    toy_generator.install(monkeypatch)
    terrain = api.add_terrain("flat")
    terrain.settings.generator_version = toy_generator.VERSION
    terrain.settings.hill_height = 2
    return terrain


def test_the_generator_version_selects_the_ground(toy):
    np.testing.assert_allclose(toy.height(POINTS), (2, 12), atol=1e-3)
    stamp = snapshot.ground_stamp(toy.object)
    toy.settings.dune_height = 9  # which this generator does not read
    assert snapshot.ground_stamp(toy.object) == stamp
    toy.settings.hill_height = 3
    assert snapshot.ground_stamp(toy.object) != stamp
    toy.settings.generator_version = 1
    assert toy.height(POINTS)[0] == pytest.approx(0, abs=1e-3)


def test_a_saved_preset_keeps_its_generator(toy):
    toy.save_preset("Toy", overwrite=True)
    try:
        saved = json.loads(presets.path_of("Toy").read_text())
        assert "dune_height" not in saved
        again = api.add_terrain("Toy")
        np.testing.assert_allclose(again.height(POINTS), (2, 12), atol=1e-3)
        again.apply_preset("flat")
        assert again.settings.generator_version == 2

        presets.path_of("Toy").write_text(json.dumps(saved | {"generator_version": 100}))
        with pytest.raises(api.KarstError, match="needs generator 100"):
            again.apply_preset("Toy")
        assert again.settings.generator_version == 2
    finally:
        presets.remove("Toy")


def test_presets_leave_a_terrain_of_an_unknown_generator_alone():
    terrain = api.add_terrain("flat")
    terrain.settings.generator_version = 100
    for change in (terrain.apply_preset, terrain.save_preset):
        with pytest.raises(api.KarstError, match="saved by a newer Karst"):
            change("hills")
    assert (terrain.settings.generator_version, terrain.settings.hill_height) == (100, 0)


def test_a_new_attribute_reaches_builds_and_pins(toy):
    (built,) = toy.build(box=((1, 1, -20), (9, 9, 20)))
    for obj in (built, toy.pin(((1, 1, 0), (9, 9, 1)))):
        wetness = [each.value for each in obj.data.attributes["wetness"].data]
        np.testing.assert_allclose(wetness, [vertex.co.y for vertex in obj.data.vertices], atol=1e-4)


def grown(record_type):
    """The same type of record, with one more setting in front."""
    defaults = {"novelty": 0.1} | record_type._field_defaults
    return namedtuple(record_type.__name__, defaults, defaults=defaults.values())


@pytest.mark.parametrize(
    ("owner", "name", "record_type"),
    [
        (KarstSettings, "landform", landform.VERSIONS[2].landform_type),
        (KarstSettings, "climate", Climate),
        (KarstPlant, "species", Species),
    ],
)
def test_a_new_setting_outdates_nothing_until_it_is_changed(monkeypatch, owner, name, record_type):
    terrain = api.add_terrain("hills")
    terrain.settings.style = "BLOCKS"

    def stamps():
        whole = camera_mesh.settings_stamp(Placement(terrain.object), bpy.context.scene)
        return whole, plants.stamp(terrain.object) if name == "species" else snapshot.ground_stamp(
            terrain.object
        )

    before, read, larger = stamps(), getattr(owner, name).fget, grown(record_type)
    monkeypatch.setattr(setting_stamps, "version_of", lambda _: 2)
    for novelty, is_same in ((float(np.float32(0.1)), True), (0.2, False)):  # as Blender stores the default
        monkeypatch.setattr(owner, name, property(lambda self, value=novelty: larger(value, *read(self))))
        assert [old == new for old, new in zip(before, stamps(), strict=True)] == [is_same] * 2


def test_a_new_version_of_the_code_outdates_only_its_own_results(monkeypatch):
    terrain = api.add_terrain("hills").object
    ground, growth = snapshot.ground_stamp(terrain), plants.stamp(terrain)
    monkeypatch.setitem(setting_stamps.CODE_VERSIONS, "plants", 2)
    assert snapshot.ground_stamp(terrain) == ground
    assert plants.stamp(terrain) != growth
    monkeypatch.setitem(setting_stamps.CODE_VERSIONS, "meshes", 2)
    assert snapshot.ground_stamp(terrain) != ground
