"""The rock's settings and Natural, with presets, files, bakes and the material."""

import bpy
import numpy as np
import pytest

from karst import api
from karst.scene.settings import presets
from karst.scene.stored import snapshot

WALL = np.stack(np.meshgrid(*[np.arange(-12.0, 12, 0.7)] * 2, [6.0]), axis=-1).reshape(-1, 3)


def densities(terrain):
    return snapshot.read_field(terrain.object).density(WALL)


def test_a_kind_of_rock_brings_its_usual_beds_and_a_preset_keeps_changed_ones():
    settings = api.add_terrain("coast").settings
    settings.rock_type = "SLATE"
    assert (settings.bed_thickness, np.degrees(settings.bed_dip)) == pytest.approx((1.5, 62))
    settings.bed_thickness = 5
    presets.save(settings.id_data, "Thick slate")
    try:
        assert api.add_terrain("Thick slate").settings.landform == settings.landform
    finally:
        presets.path_of("Thick slate").unlink()


def test_a_natural_layer_follows_the_rock_and_reopens_with_a_natural_stroke(tmp_path):
    terrain = api.add_terrain("flat")
    bpy.ops.mesh.primitive_cube_add(size=20)
    layer = terrain.add_shape(bpy.context.object, "add")
    seen = [densities(terrain)]
    layer.natural = 1
    seen.append(densities(terrain))
    terrain.settings.rock_type = "BASALT"
    seen.append(densities(terrain))
    terrain.stroke("build", [(12, 0, 5)], 5, natural=1)
    seen.append(densities(terrain))
    assert len({bytes(each > 0) for each in seen}) == len(seen)

    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "rock.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "rock.blend"))
    terrain = api.get_terrain()
    np.testing.assert_array_equal(densities(terrain), seen[-1])
    built = terrain.build(box=((8, -8, 2), (20, 8, 12)))
    assert all("karst_jointed" in obj.data.attributes for obj in built)
    with pytest.raises(api.KarstError, match="natural"):
        terrain.stroke("dig", [(0, 0, 0)], natural=2)
