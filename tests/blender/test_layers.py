"""Objects as layers of a terrain."""

import bmesh
import bpy
import numpy as np
import pytest

import scenes
from karst import api
from karst.scene.session import live
from karst.scene.stored import curves, layer_reading


def cube(location, size=8.0):
    bpy.ops.mesh.primitive_cube_add(size=size, location=location)
    return bpy.context.object


def curve(points, radius=3.0, kind="POLY"):
    obj = scenes.add(bpy.data.curves.new("Curve", "CURVE"))
    obj.data.dimensions, spline = "3D", obj.data.splines.new(kind)
    knots = spline.bezier_points if kind == "BEZIER" else spline.points
    knots.add(len(points) - 1)
    for knot, point, each in zip(knots, points, np.broadcast_to(radius, len(points)), strict=True):
        knot.co, knot.radius = point if kind == "BEZIER" else (*point, 1), each
        if kind == "BEZIER":
            knot.handle_left_type = knot.handle_right_type = "AUTO"
    return obj


def height(terrain, x, y=0.0):
    return round(terrain.height([(x, y)])[0], 1)


def test_a_mesh_follows_its_object_its_edits_and_its_modifiers():
    terrain, obj = scenes.small(), cube((0, 0, 0))
    layer = terrain.add_shape(obj, blend=0)
    assert (height(terrain, 0), obj.hide_render) == (-4, True)
    obj.location.x, layer.mode = 20, "add"
    assert (height(terrain, 0), height(terrain, 20)) == (0, 4)
    obj.modifiers.new("Array", "ARRAY").relative_offset_displace = (2, 0, 0)
    assert (height(terrain, 28), height(terrain, 36)) == (0, 4)
    bpy.ops.object.mode_set(mode="EDIT")
    edited = bmesh.from_edit_mesh(obj.data)
    bmesh.ops.translate(edited, verts=edited.verts, vec=(0, 0, 1))
    bmesh.update_edit_mesh(obj.data)
    assert height(terrain, 36) == 5
    bpy.ops.object.mode_set(mode="OBJECT")
    terrain.object.location = 16, 0, 2
    assert (height(terrain, 36), height(terrain, 20)) == (7, 2)
    layer.use = False
    assert height(terrain, 36) == 2
    layer.use = True
    layer.remove()
    assert (height(terrain, 36), obj.hide_render, obj.display_type) == (2, False, "TEXTURED")


@pytest.mark.parametrize("hide", ["eye", "monitor", "excluded"])
def test_a_hidden_object_still_counts_also_after_reopening(hide, tmp_path):
    terrain, obj = scenes.small(), cube((0, 0, 0))
    obj.modifiers.new("Array", "ARRAY").relative_offset_displace = (2, 0, 0)
    terrain.add_shape(obj, "add")
    if hide == "excluded":
        bpy.context.scene.collection.children.link(home := bpy.data.collections.new("Cutters"))
        bpy.context.scene.collection.objects.unlink(obj)
        home.objects.link(obj)
        bpy.context.view_layer.layer_collection.children[0].exclude = True
    obj.hide_set(True) if hide == "eye" else setattr(obj, "hide_viewport", hide == "monitor")
    assert height(terrain, 16) == 4
    scenes.reopen(tmp_path / "a.blend")
    terrain, obj = api.get_terrain(), bpy.data.objects["Cube"]
    assert height(terrain, 16) == 4
    obj.location.z = 1
    assert height(terrain, 16) == 5
    obj.modifiers[0].count = 3
    assert height(terrain, 32) == 5
    assert len(bpy.data.scenes) == 1


def test_order_deleting_undo_and_saving(tmp_path):
    terrain = scenes.small()
    terrain.stroke("build", [(0, 0, 0)], 8)
    tunnel = terrain.add_shape(curve([(-20, 0, 3), (20, 0, 3)], 2))
    assert [layer.kind for layer in terrain.layers] == ["sculpt", "shape"]
    assert terrain.density([(0, 0, 3)])[0] < -1.9
    terrain.stroke("smooth", [(8, 0, 3)], 4)
    tunnel.move(0)
    assert terrain.density([(0, 0, 3), (6, 0, 3)]).min() > 0.5
    tunnel.move(1)
    plug = terrain.add_shape(cube((0, 0, 3), 5), "add")
    bpy.ops.ed.undo_push()
    states = [terrain.density([(0, 0, 3)])[0] > 0]
    for change in (lambda: plug.move(1), lambda: plug.move(2), bpy.ops.object.delete):
        change()
        bpy.ops.ed.undo_push()
        states.append(terrain.density([(0, 0, 3)])[0] > 0)
    assert states == [True, False, True, False]
    for state in states[-2::-1]:
        bpy.ops.ed.undo()
        assert (terrain.density([(0, 0, 3)])[0] > 0) == state
    places = np.random.default_rng(0).uniform(-10, 10, (500, 3))
    before = terrain.density(places)
    scenes.reopen(tmp_path / "a.blend")
    np.testing.assert_array_equal(api.get_terrain().density(places), before)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("BEZIER", {}),
        ("BEZIER", {"use_cyclic_u": True}),
        ("POLY", {"use_cyclic_u": True}),
        ("NURBS", {}),
        ("NURBS", {"use_endpoint_u": True, "order_u": 5}),
        ("NURBS", {"use_cyclic_u": True}),
        ("NURBS", {"use_endpoint_u": True, "use_bezier_u": True, "order_u": 3}),
        ("CIRCLE", {}),
    ],
)
def test_curves_lie_where_blender_draws_them(kind, settings):
    if kind == "CIRCLE":
        bpy.ops.curve.primitive_nurbs_circle_add(radius=30)
    obj = bpy.context.object or curve(np.random.default_rng(1).uniform(-40, 40, (7, 3)), kind=kind)
    for name, value in (({"order_u": 4} if kind == "NURBS" else {}) | settings).items():
        setattr(obj.data.splines[0], name, value)
    obj.data.splines[0].resolution_u = 256
    drawn = np.array([vertex.co for vertex in obj.to_mesh().vertices])
    (line,) = curves.lines_of(obj.data, 20)
    starts, ways = line[:-1, :3], np.diff(line[:, :3], axis=0)
    along = (((drawn[:, None] - starts) * ways).sum(axis=2) / (ways**2).sum(axis=1)).clip(0, 1)
    assert np.linalg.norm(drawn[:, None] - starts - along[..., None] * ways, axis=2).min(axis=1).max() < 0.05
    assert kind == "POLY" or np.linalg.norm(drawn[:, None] - line[:, :3], axis=2).min(axis=0).max() < 1.5


def select(obj):
    bpy.context.view_layer.update()
    for other in bpy.context.view_layer.objects:
        other.select_set(other == obj)
    bpy.context.view_layer.objects.active = obj


def test_a_curve_keeps_its_width_when_scaled_flat_or_applied_and_follows_its_keys():
    terrain = scenes.small()
    select(obj := curve([(-1, 0, 0), (0, 0, 0.1), (1, 0, 0)], radius=1))
    obj.location.z, obj.scale = 5, (50, 20, 0)
    bpy.context.view_layer.update()
    bpy.ops.karst.add_shape(mode="road")
    across = [(0, y) for y in range(30)]
    before = terrain.height(across)
    assert (before > 4.9).sum() in {3, 4}
    obj.scale.z = 1e-3
    bpy.ops.object.transform_apply(location=False)
    np.testing.assert_allclose(terrain.height(across), before, atol=0.02)
    obj.shape_key_add()
    key = obj.shape_key_add()
    key.data[1].co.z, key.value = 3, 1
    assert height(terrain, 0) > 7.5


def test_a_flat_curve_stays_on_the_ground_that_it_is_laid_on():
    terrain, obj = scenes.small("hills"), curve([(100, 0, 0), (300, 0, 0)])
    obj.data.dimensions = "2D"
    terrain.drape(obj)
    assert obj.data.dimensions == "3D"
    assert obj.data.splines[0].points[1].co.z == pytest.approx(terrain.height([(300, 0)])[0], abs=0.01)


def test_roads_and_rivers_are_painted_cleared_wet_and_exported(tmp_path):
    terrain = scenes.small()
    terrain.add_plants("grass").spacing = 1.5
    terrain.add_shape(curve([(-40, -8, 1), (40, -8, 3)], 3, "BEZIER"), "road")
    terrain.add_shape(curve([(-40, 10, 0), (40, 10, -1)], [3, 5]), "river")
    terrain.add_shape(curve([(-40, 30, 4), (40, 30, 4)], 2), "ridge", material="snow")
    assert [height(terrain, 0, y) for y in (-10.5, -8, -5.5, 30)] == [2, 2, 2, 6]
    terrain.export(
        tmp_path / "a.blend",
        ((-16, -16, -9), (16, 36, 9)),
        water=True,
        plants=True,
        weights=True,
        textures=False,
    )
    with bpy.data.libraries.load(str(tmp_path / "a.blend")) as (source, target):
        target.objects = source.objects
    plants = np.array([obj.location for obj in target.objects if "Plant" in obj.name])
    assert len(plants) > 50
    assert abs(plants[:, 1] + 8).min() > 4
    assert abs(plants[:, 1] - 10).min() > 5
    water = next(obj for obj in target.objects if "Water" in obj.name)
    points = np.array([vertex.co + water.location for vertex in water.data.vertices])
    assert abs(points[:, 1] - 10).max() < 5.5
    np.testing.assert_allclose(points[:, 2], -0.74 - points[:, 0] / 68, atol=0.03)
    built = terrain.build(box=((0, -16, -9), (16, 31, 9)))
    for name, y in (("gravel", -8), ("snow", 30)):
        painted = [obj for obj in built if f"paint_{name}" in obj.data.attributes]
        on_it = abs(scenes.world_positions(painted)[:, 1] - y) < 2
        assert scenes.values(painted, f"paint_{name}")[on_it].min() > 0.95


def test_moving_a_shape_remakes_only_its_ground_and_shows_from_afar():
    terrain, obj = scenes.small(), cube((16, 16, 0))
    terrain.add_shape(obj, "add")
    terrain.add_shape(cube((2000, 0, 0), 150), "add")
    scenes.stream_round((0, 0, 20))
    stream = live.streams[terrain.object.session_uid]
    before, obj.location.x = {key: mesh.shape for key, mesh in stream.meshes.items()}, -16
    scenes.stream_round((0, 0, 20))
    assert {key for key, mesh in stream.meshes.items() if mesh.shape != before[key]} == {
        (0, 0, 0),
        (0, -1, 0),
    }
    assert (scenes.mesh_height(16, 16), scenes.mesh_height(-16, 16)) == pytest.approx((0, 4), abs=0.05)
    assert max(
        mesh.positions[:, 2].max() for key, mesh in stream.meshes.items() if key.level > 1
    ) == pytest.approx(75, abs=4)


def test_a_render_and_a_pin_follow_a_shape(tmp_path):
    terrain, obj = scenes.small(), cube((0, 0, 0))
    terrain.add_shape(obj, "add", material="snow")
    pin = terrain.pin(((-8, -8, 0), (8, 8, 1)))
    scenes.camera((0, -40, 2), (0, 0, 2))
    bpy.context.scene.render.film_transparent = True
    for z in (0, -9):
        obj.location.z = z
        assert scenes.rendered("CYCLES", tmp_path, (32, 24))[13, 16, 3] == (z == 0)
        assert scenes.world_positions([pin])[:, 2].max() == pytest.approx(4 * (z == 0), abs=0.05)


def test_what_cannot_be_a_shape_is_named_and_changes_nothing():
    terrain = scenes.small()
    bpy.ops.mesh.primitive_plane_add()
    for obj, options, cause in (
        (bpy.context.object, {}, "encloses nothing"),
        (scenes.add(bpy.data.meshes.new("Empty")), {}, "no faces"),
        (scenes.add(bpy.data.cameras.new("Camera")), {}, "no mesh and no curve"),
        (terrain.object, {}, "no mesh and no curve"),
        (terrain.pin(((0, 0, 0), (8, 8, 1))), {}, "made from a terrain"),
        (cube((0, 0, 0)), {"mode": "road"}, "no curve"),
        (cube((0, 0, 0), 9000), {}, "m high"),
        (cube((0, 0, 0)), {"blend": 99}, "blend"),
        (cube((0, 0, 0)), {"mode": "melt"}, "mode"),
        (curve([(0, 0, 0), (0, 0, 5)]), {"mode": "road"}, "no length"),
        (bpy.data.objects.new("Unlinked", None), {}, "scene"),
        ("Cube", {}, "not an object"),
    ):
        with pytest.raises(api.KarstError, match=cause):
            terrain.add_shape(obj, **options)
        assert not terrain.layers
    layer = terrain.add_shape(cube((0, 0, 0)))
    layer.object.scale.z = 0
    assert height(terrain, 0) == 0
    assert list(layer_reading.problems(terrain.object).values()) == ["it has a scale of zero"]


def test_a_scene_in_centimetres_and_laying_a_river_on_the_ground():
    bpy.context.scene.unit_settings.scale_length = 0.01
    terrain = scenes.small("hills", 1)
    xs = np.linspace(-20_000, 20_000, 7)
    ground, obj = terrain.height([(x, 0) for x in xs]), curve([(x, 0, 0) for x in xs], 300, "BEZIER")
    layer = terrain.add_shape(obj, "road")
    terrain.drape(obj)
    np.testing.assert_allclose(terrain.height([(x, 250) for x in xs]), ground, atol=3)
    layer.mode = "river"
    terrain.drape(obj)
    assert (
        len(set(np.sign(np.diff([point.co.z for point in obj.data.splines[0].bezier_points]).round())) - {0})
        == 1
    )
