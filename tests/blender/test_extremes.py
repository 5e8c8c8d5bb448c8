"""Every setting at both ends of its range, and numbers that are none."""

import math

import bpy
import numpy as np
import pytest

import scenes
from karst import api
from karst.core.generators.v1.settings import Landform
from karst.scene.session import live
from karst.scene.stored import layer_reading

pytestmark = [pytest.mark.any_version, pytest.mark.filterwarnings("error::RuntimeWarning")]
WILD = [math.nan, math.inf, -math.inf, 1e300, -1e300, 10**400]
BOX = ((4, 4, 4), (20, 20, 20))


def furnished(folder):
    """A terrain with one of each thing that has settings."""
    np.add.outer(np.arange(9), np.arange(9) ** 2).astype("<f4").tofile(folder / "slope.r32")
    terrain = api.import_heightmap(folder / "slope.r32", size=40, height_range=(0, 9))
    terrain.settings.plants.clear()
    terrain.add_plants("grass")
    terrain.add_heightmap(folder / "slope.r32", size=9, height_range=(0, 3), location=(9, 9, 0))
    bpy.ops.curve.primitive_bezier_curve_add(radius=9, location=(9, 9, 3))
    terrain.add_shape(bpy.context.object, "river")
    settings = terrain.settings
    settings.detail_radius, settings.far_radius, settings.voxel_size = 2, 1000, 8
    settings.use_water, settings.viewport_plants = True, 200
    return terrain


def numbers_of(terrain):
    settings = terrain.settings
    for owner in (settings, settings.materials.rock, settings.plants[0], *settings.stack):
        for prop in owner.bl_rna.properties:
            if prop.is_runtime and prop.type in {"INT", "FLOAT"} and not prop.is_hidden:
                yield owner, prop


def assign(owner, prop, value):
    setattr(owner, prop.identifier, [value] * prop.array_length if prop.is_array else value)


def assert_sound(objects):
    meshes = [obj for obj in objects if obj.data.polygons]
    assert meshes
    for name in ("position", "light", "sky", "depth"):
        assert np.isfinite(scenes.values(meshes, name)).all(), name


def assert_ground_at(terrain, xy):
    (height,) = terrain.height([xy])
    above, below = terrain.density([(*xy, height + 0.05), (*xy, height - 0.05)])
    assert above < 0 < below
    assert_sound(terrain.build(box=((*xy, height - 0.5), (xy[0] + 1, xy[1] + 1, height + 0.5))))


@pytest.mark.parametrize("end", ["hard_min", "hard_max"])
@pytest.mark.parametrize("others", ["hard_min", "hard_max"])
def test_each_landform_setting_at_an_end_with_all_others_at_one(end, others):
    terrain = api.add_terrain("flat")
    props = [terrain.settings.bl_rna.properties[name] for name in Landform._fields]
    for chosen in props[:1] if end == others else props:
        for prop in props:
            assign(terrain.settings, prop, getattr(prop, end if prop == chosen else others))
        assert_ground_at(terrain, (305.0, -712.0))


@pytest.mark.parametrize("streamed", [False, pytest.param(True, marks=pytest.mark.thorough)])
def test_each_other_setting_at_both_ends(streamed, tmp_path):
    terrain = furnished(tmp_path)
    scenes.camera((0, -30, 40), (9, 9, 0))
    bpy.context.scene.render.resolution_percentage = 2
    terrain.settings.use_node_material = True  # so that every level has objects
    for owner, prop in numbers_of(terrain):
        if owner == terrain.settings and prop.identifier in Landform._fields:
            continue
        before = np.array(getattr(owner, prop.identifier)).tolist()
        for value in (prop.hard_min, prop.hard_max):
            print(prop.identifier, value)
            assign(owner, prop, value)
            if streamed:
                assert_sound(scenes.stream_round((9, 9, 30)))
                assert_sound(terrain.bake())
            else:
                assert np.isfinite(terrain.height([(9, 9)])).all()
                terrain.plan_bake()
        setattr(owner, prop.identifier, before)


def test_a_map_that_would_be_all_walls_is_refused_or_left_out(tmp_path):
    terrain = furnished(tmp_path)
    with pytest.raises(api.KarstError, match="more than its width"):
        api.import_heightmap(tmp_path / "slope.r32", size=40, height_range=(0, 50_000))
    terrain.layers[0].high = terrain.layers[1].object.scale.z = 20_000
    assert abs(terrain.height([(0, 0), (9, 9)])).max() < 20
    assert len(layer_reading.problems(terrain.object)) == 2


def test_a_setting_that_is_no_number_is_named(tmp_path):
    terrain = furnished(tmp_path)
    for owner, prop in numbers_of(terrain):
        if prop.type == "FLOAT":
            before = np.array(getattr(owner, prop.identifier)).tolist()
            assign(owner, prop, math.nan)
            if np.isnan(getattr(owner, prop.identifier)).any():
                with pytest.raises(api.KarstError, match=prop.name.partition(" (")[0]):
                    terrain.height([(0, 0)])
                assert not scenes.stream_round((0, 0, 30))
                assert live.problems
            setattr(owner, prop.identifier, before)
    assert_sound(scenes.stream_round((0, 0, 30)))


@pytest.mark.parametrize("name", ["location", "scale", "rotation_euler"])
def test_an_object_that_is_nowhere_is_named_or_left_out(name, tmp_path):
    terrain = furnished(tmp_path)
    for obj in (terrain.add_torch((0, 0, 9)), *(layer.object for layer in terrain.layers if layer.object)):
        setattr(obj, name, (math.nan, 1, 1))
    bpy.context.view_layer.update()
    assert_sound(scenes.stream_round((0, 0, 30)))
    setattr(terrain.object, name, (math.nan, 1, 1))
    with pytest.raises(api.KarstError, match="not a number"):
        terrain.height([(0, 0)])


def wild_calls(terrain, folder, x):
    picture, point, box = folder / "slope.r32", (0, x, 0), ((0, 0, 0), (9, x, 9))
    curve = terrain.layers[-1].object
    yield lambda: api.add_terrain(seed=x)
    yield lambda: terrain.density([point])
    yield lambda: terrain.height([(x, 0)])
    yield lambda: terrain.raycast(point, (0, 0, 1))
    yield lambda: terrain.raycast((0, 0, 0), (0, 0, 1), x)
    yield lambda: terrain.stroke("dig", [point])
    for name in ("radius", "strength", "falloff", "angle", "pressure", "height", "density"):
        yield lambda name=name: terrain.stroke("flatten", [(0, 0, 0)], **{name: x})
    yield lambda: terrain.add_torch(point)
    yield lambda: terrain.add_torch((0, 0, 0), point)
    yield lambda: terrain.add_torch((0, 0, 0), reach=x)
    yield lambda: terrain.add_shape(curve, blend=x)
    yield lambda: terrain.layers[-1].move(x)
    yield lambda: terrain.add_heightmap(picture, location=point)
    for options in ({"size": x}, {"height_range": (0, x)}, {"pixels": (9, x)}, {"seed": x}):
        yield lambda options=options: api.import_heightmap(picture, **options)
    for call in (terrain.erode, terrain.pin, lambda box: terrain.build(box=box)):
        yield lambda call=call: call(box)
    for name in ("water", "rockfall", "talus_angle", "cell_size"):
        yield lambda name=name: terrain.erode(BOX, **{name: x})
    yield lambda: terrain.build(camera=bpy.context.scene.camera, frames=[x])
    yield lambda: terrain.export(folder / "a.glb", box)
    yield lambda: terrain.export(folder / "a.glb", BOX, part=(1, x))
    for prop in terrain.settings.export.bl_rna.properties:
        for suffix in (".glb", ".stl", ".png") if prop.type in {"INT", "FLOAT"} else ():
            value = [x] * prop.array_length if prop.is_array else x
            yield lambda a=f"a{suffix}", b={prop.identifier: value}: terrain.export(folder / a, BOX, **b)


@pytest.mark.parametrize("wild", WILD, ids=lambda value: str(value)[:6])
def test_wild_arguments_are_refused_and_change_nothing(wild, tmp_path):
    terrain = furnished(tmp_path)
    scenes.camera((0, -30, 40), (9, 9, 0))

    def everything():
        return bpy.data.objects.keys(), bpy.data.meshes.keys(), terrain.layers, sorted(tmp_path.iterdir())

    before = everything()
    for call in wild_calls(terrain, tmp_path, wild):
        with pytest.raises(api.KarstError):
            call()
        assert everything() == before
