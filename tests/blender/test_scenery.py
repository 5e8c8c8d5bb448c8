"""Water and plants, in the viewport's objects, in renders and in bakes."""

import bpy
import numpy as np
import pytest

import scenes
from karst import api
from karst.scene.ground import staging


def instances():
    depsgraph = bpy.context.evaluated_depsgraph_get()
    found = [each.matrix_world.copy() for each in depsgraph.object_instances if each.is_instance]
    return np.array(sorted(np.array(found).reshape(-1, 16).tolist(), key=lambda row: row[3::4])).reshape(
        -1, 4, 4
    )


def posts(terrain, colour=(1, 0, 0)):
    """The user's own collection: a glowing post of 2 m."""
    bpy.ops.mesh.primitive_cube_add(size=1, location=(500, 0, 0))
    post, collection = bpy.context.object, bpy.data.collections.new("Posts")
    for vertex in post.data.vertices:
        vertex.co.z = vertex.co.z * 2 + 1
    post.data.materials.append(glow := bpy.data.materials.new("Glow"))
    scenes.set_shader(glow, "Emission", colour)
    bpy.context.collection.objects.unlink(post)
    collection.objects.link(post)
    plant = terrain.add_plants(collection)
    plant.spacing, plant.distance = 3, 20
    return plant


def shown_places(eye=(0, 0, 2)):
    scenes.stream_round(eye)
    return instances()[:, :3, 3]


def count_near(places, x, y, radius):
    return (np.hypot(places[:, 0] - x, places[:, 1] - y) < radius).sum()


def test_instances_stand_on_the_ground_and_follow_strokes_the_brush_and_undo(tmp_path):
    terrain = scenes.small()
    plant = posts(terrain)
    terrain.object.location = 3, 0, 7
    first = shown_places((0, 0, 9))
    assert len(first) > 200
    np.testing.assert_allclose(first[:, 2], 7, atol=0.01)
    bpy.ops.ed.undo_push()
    terrain.stroke("raise", [(8, 0, 7)], 14, 0.5)
    terrain.stroke("plants", [(-6, 0, 7)], 6, falloff=0)
    plant.lean = 1
    bpy.ops.ed.undo_push()
    now = shown_places((0, 0, 9))
    assert count_near(now, -6, 0, 5) == 0 < count_near(first, -6, 0, 5)
    assert now[:, 2].max() > 9
    np.testing.assert_allclose(now[:, 2], terrain.height(now[:, :2]), atol=0.1)
    for matrix in instances()[now[:, 2] > 7.5]:
        normal = terrain.raycast(matrix[:3, 3] + (0, 0, 5), (0, 0, -1)).normal
        assert matrix[:3, 2] @ normal > 0.99 * np.linalg.norm(matrix[:3, 2])
    bpy.ops.ed.undo()
    np.testing.assert_allclose(shown_places((0, 0, 9)), first, atol=1e-4)

    terrain.settings.use_plants = False
    assert not len(shown_places())
    terrain.settings.use_plants = True
    shown_places()
    scenes.reopen(tmp_path / "plants.blend")
    assert [obj.name for obj in bpy.context.scene.objects] == ["Terrain"]
    np.testing.assert_allclose(shown_places((0, 0, 9)), first, atol=1e-4)


def test_keep_clear_objects_clear_their_footprint_and_follow_moves():
    terrain = scenes.small()
    posts(terrain).spacing = 1
    first = shown_places()
    bpy.ops.mesh.primitive_cylinder_add(radius=5, depth=4, location=(0, 0, 2))
    house = bpy.context.object
    bpy.ops.karst.keep_clear()
    now = shown_places()
    assert count_near(now, 0, 0, 5.9) == 0
    assert count_near(first, 0, 0, 12) - count_near(now, 0, 0, 12) == pytest.approx(
        count_near(first, 0, 0, 6), abs=3
    )
    for vertex in house.data.vertices:
        vertex.co.xy *= 2
    assert count_near(shown_places(), 0, 0, 10.8) == 0
    for height in (60, -30):
        house.location.z = height
        assert len(shown_places()) == len(first)
    bpy.ops.object.empty_add(type="CUBE", radius=3, location=(9, 0, 0))
    bpy.ops.karst.keep_clear()
    assert count_near(shown_places(), 9, 0, 3.9) == 0
    bpy.ops.karst.keep_clear(remove=True)
    assert len(shown_places()) == len(first)
    bpy.ops.karst.keep_clear()
    bpy.ops.object.delete()
    assert len(shown_places()) == len(first)


def test_a_model_keeps_its_rotation_scale_and_children():
    terrain = scenes.small()
    plant = posts(terrain)
    plant.min_scale = plant.max_scale = 1
    (trunk,) = plant.collection.objects
    trunk.rotation_euler.x, trunk.scale = np.pi / 2, (0.5, 0.5, 0.5)
    count = len(shown_places())
    np.testing.assert_allclose(instances()[:, 2, :3], np.tile((0, 0.5, 0), (count, 1)), atol=1e-4)
    crown, hidden = trunk.copy(), trunk.copy()
    crown.parent, crown.location, hidden.hide_render = trunk, (0, 8, 0), True
    for obj in (crown, hidden):
        plant.collection.objects.link(obj)
    plant.collection.objects.link(terrain.object)
    places = shown_places()
    assert len(places) == 2 * count
    np.testing.assert_allclose(np.sort(places[:, 2]), np.repeat([0, 4], count), atol=0.01)
    assert len(np.unique(places[:, :2].round(2), axis=0)) < 1.02 * count


@pytest.mark.any_version
def test_karsts_own_models_keep_their_size_in_a_centimetre_scene():
    bpy.context.scene.unit_settings.scale_length = 0.01
    terrain = scenes.small()
    plant = terrain.add_plants("boulder")
    plant.min_scale = plant.max_scale = 1
    plant.distance = 30
    scenes.stream_round((0, 0, 200))
    np.testing.assert_allclose(np.linalg.norm(instances()[:, :3, 0], axis=1), 100, rtol=1e-4)
    assert 6000 < np.linalg.norm(instances()[:, :2, 3], axis=1).max() < 12_000


def lake_and_posts():
    terrain = scenes.small()
    settings = terrain.settings
    settings.far_radius, settings.use_water, settings.water_level, settings.water_color = (
        1000,
        True,
        -1,
        (0, 0, 0.5),
    )
    terrain.stroke("lower", [(-12, 0, 0)], 20, 1.0)
    posts(terrain)
    camera = scenes.camera((0, 0, 12), (0, 0, 0))
    camera.data.type, camera.data.ortho_scale, camera.rotation_euler = "ORTHO", 48, (0, 0, 0)
    scenes.add(bpy.data.lights.new("Sun", "SUN")).data.energy = 3
    bpy.data.objects["Sun"].rotation_euler.x = 0.9
    return terrain


def has_lake_and_posts(picture):
    is_red = picture[..., 0] > 0.5 + picture[..., 1]
    deep, shore = picture[22:26, 14:18, :3].mean(axis=(0, 1)), picture[22:26, 56:, :3]
    return (
        (deep[2] > 0.2 > deep[1])
        and is_red[:, 44:].sum() > 10
        and not is_red[16:32, 8:24].any()
        and np.median(shore[..., 2]) < 0.1
    )


def test_renders_and_bakes_have_water_and_plants(tmp_path):
    terrain = lake_and_posts()
    picture = scenes.rendered("CYCLES", tmp_path)
    assert has_lake_and_posts(picture)
    assert len(bpy.context.scene.objects) == 3
    assert all("light" in obj.data.attributes for obj in terrain.bake())
    terrain.settings.plants[0].seed += 1
    assert not np.allclose(scenes.rendered("CYCLES", tmp_path), picture, atol=0.3)
    terrain.settings.plants[0].seed -= 1
    terrain.settings.format_version = 0  # as if Karst were not there
    scenes.reopen(tmp_path / "baked.blend")
    np.testing.assert_allclose(scenes.rendered("CYCLES", tmp_path), picture, atol=0.05)


@pytest.mark.any_version
def test_eevee_has_water_and_plants(tmp_path):
    lake_and_posts()
    assert has_lake_and_posts(scenes.rendered(scenes.EEVEE, tmp_path))


def test_bad_plants_are_refused():
    terrain = scenes.small()
    bpy.data.collections.new("Home").objects.link(terrain.object)
    for models in ("oak", None, terrain.object, bpy.data.collections["Home"]):
        with pytest.raises(api.KarstError):
            terrain.add_plants(models)
    assert not terrain.settings.plants


def test_a_camera_takes_a_view_that_has_not_been_drawn_yet():
    terrain = api.add_terrain("hills", 3)
    (area,) = (area for area in bpy.context.screen.areas if area.type == "VIEW_3D")
    staging.frame_viewport(terrain.object, area.spaces.active)
    from_view = staging.add_camera(terrain.object, bpy.context.scene, area.spaces.active)
    from_land = staging.add_camera(terrain.object, bpy.context.scene)
    np.testing.assert_allclose(from_view.matrix_basis, from_land.matrix_basis, atol=1e-3)
