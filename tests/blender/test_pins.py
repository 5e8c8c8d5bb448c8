"""Pins are remade only where the ground has changed, and keep what the user has added to them."""

import bpy
import numpy as np
import pytest

import scenes
from karst import api
from karst.scene.blender import mesh_arrays
from karst.scene.ground import builds, following, pins
from karst.scene.session import live

BOX = (-95, -95, 0), (95, 95, 1)  # 36 columns
SMALL_BOX = (-9, -9, 0), (9, 9, 1)


@pytest.fixture
def remade(monkeypatch):
    """The columns that have been meshed."""
    keys, column_meshes = [], builds.column_meshes

    def counting(pipeline, wanted, *rest):
        keys.extend(wanted)
        return column_meshes(pipeline, wanted, *rest)

    monkeypatch.setattr(builds, "column_meshes", counting)
    return keys


def faces_of(pin):
    """Each face's corners with their light, in an order that does not depend on the mesh's."""
    arrays = mesh_arrays.read(pin)
    rows = np.hstack([arrays["position"], arrays["light"], arrays["depth"]])[arrays.triangles]
    rows = rows.reshape(len(rows), -1)
    return rows[np.lexsort(rows.round(2).T)], arrays.counts


def assert_fresh(pin):
    assert not pin.data.validate()
    patched, counts = faces_of(pin)
    del pin["karst_made_from"]
    following.refresh(pin.parent)
    fresh, fresh_counts = faces_of(pin)
    assert counts == fresh_counts
    np.testing.assert_allclose(patched, fresh, atol=1e-3)


@pytest.mark.parametrize("style", ["SMOOTH", "MARCHING_CUBES", "BLOCKS"])
def test_strokes_remake_their_own_part_and_give_the_mesh_of_a_fresh_pin(style, remade):
    terrain = scenes.small("alpine", 7)
    terrain.settings.style = style
    pin = terrain.pin(BOX)
    at = np.array([(70, 66, terrain.height([(70, 66)])[0])])
    counts = [len(pin.data.vertices)]
    for brush, radius in (("dig", 6), ("paint", 3), ("restore", 9)):
        remade.clear()
        terrain.stroke(brush, at, radius)
        assert 0 < len(remade) <= 9
        counts.append(len(pin.data.vertices))
    assert counts[0] < counts[1] > counts[3]
    terrain.stroke("paint", at, 3, material="snow")
    assert scenes.values([pin], "paint_snow").max() > 0.9
    assert_fresh(pin)


def test_layers_and_torches_remake_their_own_part(remade):
    terrain = scenes.small()
    pin = terrain.pin(BOX)
    bpy.ops.mesh.primitive_cube_add(location=(70, 70, 0), size=6)
    layer = terrain.add_shape(bpy.context.object, "add")
    torch = terrain.add_torch((-70, -64, 2))
    following.refresh(terrain.object)
    for obj, most in ((layer.object, 9), (torch, 4)):
        remade.clear()
        obj.location.x += 5
        following.refresh(terrain.object)
        assert 0 < len(remade) <= most
    assert scenes.values([pin], "torch")[:, 0].max() > 0.5
    assert_fresh(pin)


def test_the_first_stroke_after_undo_or_reopening_remakes_only_its_part(remade, tmp_path):
    terrain = scenes.small()
    name = terrain.pin(BOX).name
    bpy.ops.ed.undo_push()
    terrain.stroke("dig", [(-80, -80, 0)], 3)
    bpy.ops.ed.undo_push()
    for disturb in (bpy.ops.ed.undo, lambda: scenes.reopen(tmp_path / "pinned.blend")):
        disturb()
        remade.clear()
        api.get_terrain().stroke("raise", [(80, 80, 0)], 3)
        assert 0 < len(remade) <= 4
    assert_fresh(bpy.data.objects[name])


def dress(pin):
    """Add data of every domain that tells where it is."""
    data, places = pin.data, scenes.world_positions([pin])
    pin.vertex_groups.new(name="Unused")
    trees = pin.vertex_groups.new(name="Trees")
    trees.add(np.flatnonzero(places[:, 0] > 0).tolist(), 0.75, "REPLACE")
    trees.lock_weight = True
    arrays = mesh_arrays.read(pin)
    for name in ("First", "Map"):
        data.uv_layers.new(name=name).uv.foreach_set("vector", places[arrays.triangles][..., :2].ravel())
    data.uv_layers.active_index = 1
    data.attributes.new("north", "FLOAT", "POINT").data.foreach_set("value", places[:, 1].copy())
    data.materials.append(bpy.data.materials.new("Path"))
    data.polygons.foreach_set(
        "material_index", (places[arrays.triangles][..., 0].mean(axis=1) > 0).astype(np.intc)
    )
    data.edges.foreach_set("use_seam", (places[arrays[".edge_verts"]][..., 1] > 20).all(axis=1))


def assert_dressed(pin, within):
    data, places, arrays = pin.data, scenes.world_positions([pin]), mesh_arrays.read(pin)
    assert pin.vertex_groups.keys() == ["Unused", "Trees"]
    assert (pin.vertex_groups.active.name, pin.vertex_groups.active.lock_weight) == ("Trees", True)
    weights = arrays.groups["Trees"].weights.ravel()
    assert (weights[places[:, 0] > within] == 0.75).all()
    assert np.isnan(weights[places[:, 0] < -within]).all()
    assert (data.uv_layers.keys(), data.uv_layers.active.name) == (["First", "Map"], "Map")
    np.testing.assert_allclose(arrays["Map"], places[arrays.triangles.ravel(), :2], atol=within)
    np.testing.assert_allclose(arrays["north"].ravel(), places[:, 1], atol=within)
    assert data.materials[1].name == "Path"
    east, slots = places[arrays.triangles][..., 0].mean(axis=1), arrays["material_index"].ravel()
    np.testing.assert_array_equal(slots[abs(east) > within + 2], east[abs(east) > within + 2] > 0)
    assert any(edge.use_seam for edge in data.edges)
    return places, arrays


@pytest.mark.parametrize("box", [SMALL_BOX, BOX])
def test_a_stroke_keeps_vertex_groups_uv_maps_attributes_and_materials(box):
    terrain = scenes.small()
    pin = terrain.pin(box)
    dress(pin)
    seams = sum(edge.use_seam for edge in pin.data.edges)
    for brush in ("dig", "restore"):
        terrain.stroke(brush, [(0, 0, 0)], 5)
        places, arrays = assert_dressed(pin, 2.0)
    untouched = np.linalg.norm(places, axis=1) > 8
    np.testing.assert_array_equal(arrays["north"][untouched, 0], places[untouched, 1])
    assert sum(edge.use_seam for edge in pin.data.edges) == seams


def test_whole_refills_keep_the_users_data_even_through_an_empty_pin():
    terrain = scenes.small()
    terrain.settings.voxel_size = 8
    pin = terrain.pin(((-200, -200, 0), (200, 200, 1)))
    dress(pin)
    terrain.settings.hill_height = 30
    assert np.ptp(assert_dressed(pin, 4.0)[0][:, 2]) > 5
    meshes = len(bpy.data.meshes)
    terrain.settings.voxel_size = 0.25
    assert not pin.data.vertices
    terrain.settings.voxel_size = 4
    assert_dressed(pin, 10.0)
    assert len(bpy.data.meshes) == meshes


def test_a_pin_that_the_user_has_cut_up_is_refilled_whole():
    terrain = scenes.small()
    pin = terrain.pin(SMALL_BOX)
    dress(pin)
    count = len(pin.data.polygons)
    bpy.context.view_layer.objects.active = pin
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.mesh.tris_convert_to_quads()
    bpy.ops.object.mode_set(mode="OBJECT")
    assert len(pin.data.polygons) < count
    terrain.stroke("dig", [(0, 0, 0)], 2)
    assert_dressed(pin, 2.0)
    assert_fresh(pin)


def test_nothing_is_remembered_of_a_deleted_terrain():
    terrain = scenes.small()
    terrain.pin(SMALL_BOX)
    terrain.drop([scenes.add(bpy.data.meshes.new("Rock"))], resting=True)
    assert pins._sources
    assert live.grounds
    with bpy.context.temp_override(selected_objects=[terrain.object]):
        bpy.ops.object.delete()
    bpy.context.view_layer.update()
    assert (pins._sources, live.grounds) == ({}, {})


def test_a_pin_holds_no_light_of_a_torch_that_moves():
    terrain = scenes.small()
    torch = terrain.add_torch((5, 5, 2))
    pin = terrain.pin(((1, 1, 0), (9, 9, 1)))
    assert "torch" in pin.data.attributes
    torch.keyframe_insert("location")
    terrain.stroke("dig", [(5, 5, 0)], 2)
    assert not any(max(each.color[:3]) for each in getattr(pin.data.attributes.get("torch"), "data", ()))
