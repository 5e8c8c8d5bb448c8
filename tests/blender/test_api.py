import bpy
import numpy as np
import pytest

import scenes
from karst import api
from karst.core.generators.v1.settings import Landform


def test_queries_on_flat_ground():
    terrain = api.add_terrain("flat")
    np.testing.assert_allclose(terrain.density([(0, 0, -1), (5e5, 9, 2)]), [1, -2])
    np.testing.assert_allclose(terrain.height([(3, 4)]), [0], atol=1e-4)
    hit = terrain.raycast((0, 0, 30), (4, 0, -3))
    np.testing.assert_allclose([*hit.position, *hit.normal, hit.distance], [40, 0, 0, 0, 0, 1, 50], atol=1e-3)
    assert terrain.raycast((0, 0, 30), (1, 0, 0.1)) is None
    assert terrain.raycast((0, 0, 30), (0, 0, -1), distance=29) is None
    assert terrain.density(np.empty((0, 3))).shape == terrain.height([]).shape == (0,)


def test_a_handle_survives_renaming_and_names_a_deleted_terrain():
    terrain = api.add_terrain("flat")
    terrain.object.name = "Hills"
    assert api.get_terrain("Hills") == api.get_terrain(terrain.object) == api.get_terrain() == terrain
    bpy.data.objects.remove(terrain.object)
    with pytest.raises(api.KarstError, match="no longer exists"):
        terrain.height([(0, 0)])


def test_a_moved_terrain_works_in_world_coordinates():
    terrain = api.add_terrain("flat")
    terrain.object.location = (100, -50, 20)
    terrain.stroke("dig", [(100, -50, 20)], radius=5)
    np.testing.assert_allclose(terrain.height([(100, -50), (0, 0)]), [15, 20], atol=0.01)
    assert scenes.world_positions(terrain.build(box=((90, -60, 0), (110, -40, 30))))[
        :, 2
    ].min() == pytest.approx(15, abs=0.1)


def test_a_scene_in_centimetres_gets_the_same_ground_at_the_right_size():
    in_metres = api.add_terrain("alpine", 3)
    bpy.context.scene.unit_settings.scale_length = 0.01
    terrain, xy = api.add_terrain("alpine", 3), np.array([(300.0, 200), (-500, 40)])
    np.testing.assert_allclose(terrain.height(xy * 100), in_metres.height(xy) * 100, atol=1)
    terrain.stroke("dig", [(0, 0, 0)], radius=400)
    assert terrain.height([(0, 0)])[0] == pytest.approx(-400, abs=2)
    terrain.build(box=((-500, -500, -500), (500, 500, 500)))
    assert scenes.mesh_height(0, 0) == pytest.approx(-400, abs=15)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda t: api.add_terrain("moon"), "Unknown preset"),
        (lambda t: api.add_terrain(seed=-1), "seed"),
        (lambda t: api.add_terrain(seed=1.5), "seed"),
        (lambda t: api.get_terrain("Nothing"), "not a Karst terrain"),
        (lambda t: t.density([(1, 2)]), "3 numbers"),
        (lambda t: t.density("abc"), "must be numbers"),
        (lambda t: t.height([(np.nan, 0)]), "finite"),
        (lambda t: t.height([(1e30, 0)]), "within"),
        (lambda t: t.raycast((0, 0, 1), (0, 0, 0)), "zero"),
        (lambda t: t.stroke("Dig", [(0, 0, 0)]), "Unknown brush"),
        (lambda t: t.stroke("dig", []), "at least one"),
        (lambda t: t.stroke("dig", [(0, 0, 0)], radius=-1), "radius"),
        (lambda t: t.stroke("dig", [(0, 0, 0)], radius=np.nan), "radius"),
        (lambda t: t.stroke("dig", [(0, 0, 0)], strength=2), "strength"),
        (lambda t: t.stroke("dig", [(0, 0, 1e6)]), "above or below"),
        (lambda t: t.stroke("dig", [(0, 0, 0), (1e7, 0, 0)]), "too large"),
        (lambda t: t.add_torch((0, 0)), "location"),
        (lambda t: t.add_torch((0, 0, 0), color="red"), "color"),
        (lambda t: t.add_torch((0, 0, 0), color=(1, 1)), "color"),
        (lambda t: t.add_torch((0, 0, 0), reach=1000), "reach"),
        (lambda t: t.build(), "either"),
        (lambda t: t.build(box=((0, 0, 0), (0, 1, 1))), "low below high"),
        (lambda t: t.build(box=((0, 0, 0), (1e7, 1e7, 1))), "too large"),
        (lambda t: t.build(camera=t.object), "camera object"),
    ],
)
def test_bad_arguments_name_the_cause_and_change_nothing(call, cause):
    terrain = api.add_terrain("flat")
    with pytest.raises(api.KarstError, match=cause):
        call(terrain)
    assert (len(bpy.data.objects), len(bpy.data.meshes)) == (1, 0)


def test_the_file_holds_every_value_that_shapes_the_ground():
    settings = api.add_terrain("flat").settings
    assert all(
        map(
            settings.is_property_set,
            [*Landform._fields, "format_version", "generator_version", "voxel_size", "snow_line"],
        )
    )


def test_every_control_has_a_tooltip():
    def ours(base):
        return [each for each in base.__subclasses__() if "karst" in each.__module__ and each.is_registered]

    operators = [getattr(bpy.ops.karst, name).get_rna_type() for name in dir(bpy.ops.karst)]
    groups = [each.bl_rna for each in (*ours(bpy.types.PropertyGroup), *ours(bpy.types.AddonPreferences))]
    assert len(groups) > 8
    lacking = [each.name for each in operators if not each.description]
    lacking += [menu.bl_label for menu in ours(bpy.types.Menu) if not menu.bl_description]
    for owner in (*groups, *operators, bpy.types.Object.bl_rna, bpy.types.Light.bl_rna):
        shown = (prop for prop in owner.properties if prop.is_runtime and not prop.is_hidden)
        for prop in shown:
            is_group = prop.type == "POINTER" and prop.fixed_type.base.identifier == "PropertyGroup"
            controls = [] if is_group else [prop, *getattr(prop, "enum_items", ())]
            lacking += [f"{owner.identifier}: {each.identifier}" for each in controls if not each.description]
    assert not lacking
