"""The land's rivers, as scripts, renders, files and exports meet them."""

from pathlib import Path

import bpy
import numpy as np
import pytest

import scenes
from karst import api
from karst.scene.look import sky
from karst.scene.render import bakes

BOX = (-400, -400, 0), (400, 400, 1)


def with_river(preset="hills", seed=3):
    """A terrain without plants, and the point of its widest river that is nearest to the origin."""
    terrain = api.add_terrain(preset, seed)
    terrain.settings.plants.clear()
    terrain.settings.detail_radius, terrain.settings.far_radius = 2, 1000
    line = max(terrain.rivers(BOX), key=lambda each: each[:, 3].max())
    return terrain, line[np.hypot(*line[:, :2].T).argmin()]


def test_rivers_and_the_waters_height_agree_also_on_a_moved_turned_and_scaled_terrain():
    terrain, spot = with_river()
    assert np.isnan(terrain.water_height([(0, 0)])).all()
    assert terrain.water_height(np.empty((0, 2))).shape == (0,)
    terrain.object.location, terrain.object.scale, terrain.object.rotation_euler.z = (50, 0, 70), (2, 2, 2), 1
    lines = terrain.rivers(BOX)
    points = np.vstack(lines)
    np.testing.assert_allclose(terrain.water_height(points[:, :2]), points[:, 2], atol=0.5)
    assert (terrain.height(points[:, :2]) < points[:, 2]).all()
    assert all((np.diff(line[:, 2]) <= 1e-9).all() for line in lines)
    assert points[:, 3].max() == pytest.approx(2 * spot[3], rel=0.5)


def test_a_river_curve_and_the_sea_count_too_and_bad_input_is_refused():
    terrain = scenes.small()
    curve = bpy.data.curves.new("River", "CURVE")
    curve.dimensions = "3D"
    spline = curve.splines.new("POLY")
    spline.points.add(1)
    for point, place in zip(spline.points, [(0, -50, -3, 1), (0, 50, -1, 1)], strict=True):
        point.co, point.radius = place, 5
    obj = bpy.data.objects.new("River", curve)
    bpy.context.scene.collection.objects.link(obj)
    terrain.add_shape(obj, "river")
    (line,) = terrain.rivers(BOX)
    np.testing.assert_allclose(line[[0, -1]], [(0, 50, -1.3, 10), (0, -50, -3.3, 10)], atol=0.01)
    np.testing.assert_allclose(terrain.water_height([(0, 0), (30, 0)]), [-2.3, np.nan], atol=0.01)
    terrain.settings.use_water, terrain.settings.water_level = True, 4
    np.testing.assert_allclose(terrain.water_height([(0, 0), (30, 0)]), 4)
    assert terrain.rivers(BOX) == []
    with pytest.raises(api.KarstError, match="50 km"):
        terrain.rivers(((0, 0, 0), (60_000, 1, 1)))
    with pytest.raises(api.KarstError, match="points"):
        terrain.water_height([(0, 0, 0)])


@pytest.mark.parametrize("style", ["SMOOTH", "MARCHING_CUBES", "BLOCKS", "SLOPES"])
def test_a_bake_has_the_river_at_its_level_over_its_bed_in_every_style(style):
    terrain, (x, y, level, _) = with_river()
    terrain.settings.style = style
    bpy.context.scene.render.resolution_x, bpy.context.scene.render.resolution_y = 64, 48
    scenes.camera((x, y - 30, level + 20), (x, y, level))
    terrain.bake()
    water = scenes.world_positions([bpy.data.objects["Terrain Water"]])
    assert water[np.hypot(water[:, 0] - x, water[:, 1] - y).argmin(), 2] == pytest.approx(level, abs=0.3)
    assert terrain.height([(x, y)])[0] < level


@pytest.mark.parametrize("engine", ["CYCLES", pytest.param(scenes.EEVEE, marks=pytest.mark.thorough)])
def test_a_baked_river_flows_and_a_frame_is_the_same_each_time(engine, tmp_path):
    terrain, (x, y, level, _) = with_river()
    scene = bpy.context.scene
    scene.render.resolution_x, scene.render.resolution_y = 64, 48
    sky.add_daylight(terrain.object, scene)
    scenes.camera((x, y - 4, level + 1), (x, y, level))
    terrain.bake()
    pictures = []
    for frame in (1, 12, 1):
        scene.frame_set(frame)
        pictures.append(scenes.rendered(engine, tmp_path)[:20, :, :3])
    assert bakes.seems_current(terrain.object, scene)
    first, later, again = pictures
    assert abs(later - first).mean() > 0.03 * first.mean()
    assert abs(again - first).mean() < 0.002 * first.mean()


def test_an_export_has_the_rivers_sloping_surface(tmp_path):
    terrain, spot = with_river()
    terrain.export(tmp_path / "a.glb", (spot[:3] - 24, spot[:3] + 24), water=True, textures=False)
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "a.glb"))
    bpy.context.view_layer.update()
    water = scenes.world_positions([obj for obj in bpy.context.selected_objects if "Water" in obj.name])
    assert abs(water[:, 2] - spot[2]).max() < 1.5


def test_a_heightmap_that_replaces_the_ground_takes_its_river_away(tmp_path):
    terrain, (x, y, level, _) = with_river()
    np.zeros((16, 16), np.float32).tofile(tmp_path / "level.r32")
    terrain.add_heightmap(tmp_path / "level.r32", size=300, location=(x, y, level - 1), mode="replace")
    assert terrain.height([(x, y)])[0] < level
    assert np.isnan(terrain.water_height([(x, y)])).all()


@pytest.mark.parametrize(("mode", "over_water"), [("river", 0), ("road", 1.5)])
def test_a_curve_that_is_laid_across_a_river_stays_off_its_bed(mode, over_water):
    terrain, (x, y, level, _) = with_river()
    curve = bpy.data.curves.new("Curve", "CURVE")
    spline = curve.splines.new("POLY")
    spline.points.add(1)
    spline.points[1].co = x, y, 0, 1
    obj = bpy.data.objects.new("Curve", curve)
    bpy.context.scene.collection.objects.link(obj)
    terrain.add_shape(obj, mode)
    terrain.drape(obj)
    assert spline.points[1].co.z == pytest.approx(level + over_water, abs=0.05)


def test_an_erosion_leaves_a_river_in_its_bed():
    terrain, (x, y, level, _) = with_river()
    before = terrain.height([(x, y)])
    terrain.erode(((x - 100, y - 100, 0), (x + 100, y + 100, 1)), water=1.0)
    np.testing.assert_allclose(terrain.height([(x, y)]), before, atol=1e-3)
    assert terrain.water_height([(x, y)])[0] == pytest.approx(level, abs=0.3)


def test_a_released_terrain_moves_to_the_new_land_in_one_undo_step(tmp_path):
    bpy.ops.wm.open_mainfile(filepath=str(Path(__file__).with_name("samples") / "format-1.blend"))
    terrain, xy = api.get_terrain("Alpine"), [(500, 300), (-700, 200)]
    terrain.object.karst.use_water = True
    bpy.context.view_layer.objects.active = terrain.object
    before, layers = terrain.height(xy), [layer.name for layer in terrain.layers]
    bpy.ops.ed.undo_push()
    assert bpy.ops.karst.update_generator("EXEC_DEFAULT", True) == {"FINISHED"}
    assert (terrain.settings.generator_version, terrain.settings.use_water) == (2, False)
    assert terrain.rivers(BOX)
    assert abs(terrain.height(xy) - before).min() > 1
    assert [layer.name for layer in terrain.layers] == layers
    with pytest.raises(RuntimeError, match="already has"):
        bpy.ops.karst.update_generator()
    bpy.ops.ed.undo()
    assert terrain.settings.generator_version == 1
    np.testing.assert_array_equal(terrain.height(xy), before)
