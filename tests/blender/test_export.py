"""Exports, as Blender itself reads them back. `tests/system/test_export.py` has the independent readers."""

import json
import struct

import bpy
import numpy as np
import pytest

import scenes
from exports import BOX, needs_usd, state, with_image
from karst.scene.look import material


def gltf_of(path):
    """Its JSON, and a function that reads an accessor of floats."""
    data = path.read_bytes()
    (length,) = struct.unpack_from("<I", data, 12)
    gltf = json.loads(data[20 : 20 + length])

    def read(index):
        accessor = gltf["accessors"][index]
        view = gltf["bufferViews"][accessor["bufferView"]]
        assert accessor["componentType"] == 5126
        values = np.frombuffer(data, "<f4", view["byteLength"] // 4, 28 + length + view.get("byteOffset", 0))
        return values.reshape(accessor["count"], -1)

    return gltf, read


def cellar():
    terrain = scenes.small()
    terrain.stroke("dig", [(-4, 0, -8), (4, 0, -8)], 3)
    terrain.add_torch((-5, 0, -8), (1, 0.5, 0), 5)
    return terrain, ((-9, -6, -14), (9, 6, 3))


def test_gltf_has_the_light_in_color_0_and_game_presets_elsewhere(tmp_path):
    terrain, box = cellar()
    built = terrain.build(box=box)
    expected = dict(
        zip(
            map(tuple, scenes.world_positions(built).astype(float).round(3)),
            scenes.values(built, "light")[:, :3],
            strict=True,
        )
    )
    for options in ({}, {"textures": False}, {"preset": "godot", "simplify": 0, "weights": True}):
        gltf, read = gltf_of(terrain.export(tmp_path / "a.glb", box, **options).files[0])
        node = next(node for node in gltf["nodes"] if node["name"] in {"a", "a_x0_y0"})
        (channels,) = (each["attributes"] for each in gltf["meshes"][node["mesh"]]["primitives"])
        places = (read(channels["POSITION"]) + np.array(node["translation"]))[:, [0, 2, 1]] * (1, -1, 1)
        if "preset" in options:
            assert "COLOR_0" not in channels
            assert "occlusionTexture" in gltf["materials"][0]
            light = np.hstack([read(channels[f"TEXCOORD_{number}"]) for number in (2, 3)])[:, :3]
            weights = np.hstack([read(channels[f"TEXCOORD_{number}"]) for number in range(4, 8)])
            np.testing.assert_allclose(weights.sum(axis=1), 1, atol=1e-4)
            assert (
                weights[places[:, 2] > -1].mean(axis=0).argmax(),
                weights[places[:, 2] < -5].mean(axis=0).argmax(),
            ) == (1, 2)
            assert {"a_x0_y0_Collider-colonly", "a_x0_y0_Torch0"} < {node["name"] for node in gltf["nodes"]}
        else:
            assert [name for name in channels if name.startswith("COLOR")] == ["COLOR_0"]
            light = read(channels["COLOR_0"])
        pairs = np.array(
            [
                (seen, expected[key])
                for seen, key in zip(light, map(tuple, places.round(3)), strict=True)
                if key in expected
            ]
        )
        assert len(pairs) > 300
        assert np.ptp(pairs[:, 0], axis=0).min() > 0.9
        np.testing.assert_allclose(pairs[:, 0].clip(0, 1), pairs[:, 1].clip(0, 1), atol=1e-3)


def test_unity_and_unreal_get_their_names_even_where_the_scene_has_them(tmp_path):
    terrain, box = cellar()
    mine = scenes.add(bpy.data.meshes.new("Terrain_LOD0"))
    for preset in ("unity", "unreal"):
        terrain.export(tmp_path / "Terrain.fbx", box, preset=preset, tile_size=0, lods=2)
        (tmp_path / "Terrain.fbx").rename(tmp_path / f"{preset}.fbx")
    assert (terrain.object.name, mine.name, mine.data.name) == ("Terrain", "Terrain_LOD0", "Terrain_LOD0")
    assert b"LodGroup" in (tmp_path / "unreal.fbx").read_bytes()
    for preset, collider in (("unity", "Terrain_Collider"), ("unreal", "UCX_Terrain_LOD0_00")):
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        bpy.ops.import_scene.fbx(filepath=str(tmp_path / f"{preset}.fbx"))
        fine, coarse = (bpy.data.objects[f"Terrain_LOD{number}"] for number in range(2))
        assert len(coarse.data.polygons) < len(fine.data.polygons)
        assert bpy.data.objects[collider].data.polygons
        assert not fine.data.color_attributes
        assert (
            len(
                [
                    node
                    for node in fine.active_material.node_tree.nodes
                    if node.type == "TEX_IMAGE" and node.image.size[0]
                ]
            )
            == 3
        )
        assert bpy.data.objects["Terrain_Torch0"].matrix_world.translation[:] == pytest.approx(
            (-5, 0, -8), abs=1e-4
        )


def import_blend(filepath):
    with bpy.data.libraries.load(filepath) as (source, target):
        target.objects = source.objects
    for obj in target.objects:
        bpy.context.scene.collection.objects.link(obj)


USD = pytest.param(
    ".usdc",
    "wm.usd_import",
    marks=needs_usd,
)


@pytest.mark.parametrize(
    ("suffix", "reader"),
    [
        (".GLB", "import_scene.gltf"),
        (".gltf", "import_scene.gltf"),
        (".fbx", "import_scene.fbx"),
        (".obj", "wm.obj_import"),
        (".ply", "wm.ply_import"),
        (".stl", "wm.stl_import"),
        (".blend", None),
        USD,
    ],
)
def test_each_format_comes_back_in_its_box_and_leaves_the_scene_alone(suffix, reader, tmp_path):
    terrain, cube = scenes.small(), scenes.add(bpy.data.meshes.new("Mine"))
    terrain.stroke("dig", [(0, 0, 0)], 3)
    cube.select_set(True)
    bpy.context.view_layer.objects.active = cube
    bpy.ops.object.mode_set(mode="EDIT")
    before, path = state(), tmp_path / "first" / f"vallée #1 {{x}} $(y){suffix}"
    if suffix == ".usdc":  # Blender's importer fails on accented names
        path = path.with_name(path.name.replace("é", "e"))
    path.parent.mkdir()
    result = terrain.export(path, BOX)
    assert state() == before
    assert {*result.files, *result.companions} == {each for each in tmp_path.rglob("*") if each.is_file()}
    path = path.parent.rename(tmp_path / "moved") / path.name
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    (getattr(getattr(bpy.ops, reader.split(".")[0]), reader.split(".")[1]) if reader else import_blend)(
        filepath=str(path)
    )
    bpy.context.view_layer.update()
    points = scenes.world_positions([obj for obj in bpy.data.objects if obj.type == "MESH"])
    np.testing.assert_allclose(
        [points.min(axis=0)[:2], points.max(axis=0)[:2]], np.array(BOX)[:, :2], atol=1e-4
    )
    assert points[:, 2].min() == pytest.approx(-3, abs=0.2)
    assert len([image for image in bpy.data.images if image.size[0]]) == (
        0 if suffix in {".ply", ".stl"} else 3
    )


@pytest.mark.any_version
def test_a_blend_shows_only_the_finest_level(tmp_path):
    scenes.small().export(tmp_path / "a.blend", BOX, lods=3, collision=True, textures=False)
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    meshes = [obj for obj in bpy.data.objects if obj.type == "MESH"]
    assert len(meshes) == 4
    assert [obj.name for obj in meshes if not (obj.hide_render and obj.hide_viewport)] == ["a_LOD0"]


def test_a_scene_in_centimetres_gives_gltf_in_metres(tmp_path):
    bpy.context.scene.unit_settings.scale_length = 0.01
    gltf, read = gltf_of(
        scenes.small().export(tmp_path / "a.glb", np.multiply(BOX, 100), textures=False).files[0]
    )
    points = read(gltf["meshes"][0]["primitives"][0]["attributes"]["POSITION"])
    np.testing.assert_allclose(np.ptp(points, axis=0), (16, 0, 12), atol=1e-3)
    assert len(points) < 400


def tinted(terrain):
    tree = material.ensure_material(terrain.object).node_tree
    link = next(link for link in tree.links if link.from_socket.name == "Color")
    source, target, node = link.from_socket, link.to_socket, tree.nodes.new("ShaderNodeHueSaturation")
    node.inputs["Hue"].default_value = 0.9
    tree.links.new(source, node.inputs["Color"])
    tree.links.new(node.outputs[0], target)


def test_only_a_changed_material_needs_cycles(tmp_path):
    ground = material.ensure_material(scenes.small().object)
    ground.name = "Mine"
    scenes.reopen(tmp_path / "a.blend")
    assert material.is_stock(bpy.data.materials["Mine"])
    node = next(node for node in bpy.data.node_groups["Karst Cover"].nodes if node.type == "MAP_RANGE")
    node.inputs["From Max"].default_value += 0.1
    assert not material.is_stock(bpy.data.materials["Mine"])


@pytest.mark.parametrize(
    "change",
    [None, *(pytest.param(each, marks=pytest.mark.any_version) for each in (tinted, with_image, "BLOCKS"))],
)
def test_a_reimported_glb_renders_like_the_original(change, tmp_path):
    terrain, box = scenes.small(), ((-16, -16, -8), (16, 16, 12))
    terrain.stroke("build", [(-4, 2, 0), (5, 3, 2)], 4)
    terrain.stroke("paint", [(-6, -6, 0)], 4, material="sand")
    if change == "BLOCKS":
        terrain.settings.style = change
    elif change:
        change(terrain)
    scenes.camera((0, -9, 21), (0, 0, 0))
    scenes.add(bpy.data.lights.new("Sun", "SUN"), (0, 0, 0), (1, 0.3, -0.6)).data.energy = 4
    before = state()
    terrain.export(tmp_path / "a.glb", box, simplify=0.03)
    assert state() == before
    built, terrain.object.hide_render = terrain.build(box=box), True
    original = scenes.rendered("CYCLES", tmp_path)[..., :3]
    bpy.data.batch_remove(built)
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "a.glb"))
    imported = scenes.rendered("CYCLES", tmp_path)[..., :3]
    without_noise = (imported - original).reshape(12, 4, 16, 4, 3).mean(axis=(1, 3))
    assert abs(without_noise).mean() < 0.12 * original.mean()
    assert (
        np.corrcoef(*(each[:12, 40:, 1].ravel() for each in (original, imported)))[0, 1] > 0.6
    )  # fine relief


def test_a_model_s_image_keeps_its_kind_when_its_path_is_relative(tmp_path):
    """To pathlib on Windows, //textures/bark.jpg is a network share, which has no suffix."""
    terrain = scenes.small()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    source = tmp_path / "textures" / "bark.jpg"
    painted = bpy.data.images.new("Painted", 4, 4)
    painted.file_format = "JPEG"
    painted.save(filepath=str(source))
    image = bpy.data.images.load(str(source))
    image.filepath = "//textures/bark.jpg"
    bark = bpy.data.materials.new("Bark")
    scenes.set_shader(bark, "BsdfPrincipled", image)
    post = bpy.data.objects.new("Post", bpy.data.meshes.new("Post"))
    post.data.from_pydata([(0, 0, 0), (1, 0, 0), (0, 0, 2)], [], [(0, 1, 2)])
    post.data.uv_layers.new()
    post.data.materials.append(bark)
    models = bpy.data.collections.new("Posts")
    models.objects.link(post)
    terrain.add_plants(models).spacing = 2
    (copy,) = terrain.export("//a.fbx", BOX, plants=True, textures=False).companions
    assert (copy.suffix, copy.read_bytes()) == (".jpg", source.read_bytes())


def test_water_and_plants_go_along_once_each(tmp_path):
    terrain, model = scenes.small(), bpy.data.collections.new("Posts")
    post = bpy.data.objects.new("Post", bpy.data.meshes.new("Post"))
    post.data.from_pydata([(0, 0, 0), (1, 0, 0), (0, 0, 2)], [], [(0, 1, 2)])
    model.objects.link(post)
    terrain.add_plants(model).spacing, terrain.add_plants("pine").spacing = 3, 8
    terrain.settings.plants[1].woods = 0
    terrain.stroke("dig", [(0, 0, 0)], 5)
    terrain.settings.use_water, terrain.settings.water_level = True, -2
    before, found, box = state(), [], ((-16, -16, -9), (16, 16, 9))
    for size in (0, 16):
        nodes = []
        for path in terrain.export(
            tmp_path / "a.glb", box, tile_size=size, water=True, plants=True, textures=False
        ).files:
            gltf = gltf_of(path)[0]
            nodes += gltf["nodes"]
            assert len(gltf["meshes"]) <= 6
        assert len([node for node in nodes if node["name"].endswith("Water")]) == (4 if size else 1)
        found.append(np.array(sorted(node["translation"] for node in nodes if "Plant" in node["name"])))
    assert state() == before
    assert len(found[0]) > 60
    np.testing.assert_allclose(*found, atol=1e-4)
    np.testing.assert_allclose(found[0][:, 1], terrain.height(found[0][:, [0, 2]] * (1, -1)), atol=0.3)


@pytest.mark.parametrize("suffix", [".gltf", ".fbx", ".blend"])
def test_models_keep_their_images_and_replace_none(suffix, tmp_path):
    terrain, models, colours = scenes.small(), bpy.data.collections.new("Posts"), np.eye(3).tolist()
    for folder, colour in zip((tmp_path, tmp_path / "a", tmp_path / "b"), colours, strict=True):
        image = bpy.data.images.new("albedo", 2, 2)
        image.pixels = [*colour, 1] * 4
        image.save(filepath=str(folder / "albedo.png"))
        bpy.data.images.remove(image)
        post, paint = (
            bpy.data.objects.new("Post", bpy.data.meshes.new("Post")),
            material.new_material("Paint", (1, 1, 1)),
        )
        post.data.from_pydata([(0, 0, 0), (1, 0, 0), (0, 0, 2)], [], [(0, 1, 2)])
        post.data.uv_layers.new()
        post.data.materials.append(paint[0])
        image = bpy.data.images.load(str(folder / "albedo.png"))
        scenes.set_shader(paint[0], "BsdfPrincipled", image)
        models.objects.link(post)
    terrain.add_plants(models).spacing, source = 2, (tmp_path / "albedo.png").read_bytes()
    options = {"plants": True, "textures": False, "tile_size": 16}
    for skipped, change in ((0, None), (1, None), (0, "uv"), (0, "paint")):
        post.data.uv_layers[0].uv[0].vector.x += 0.1 * (change == "uv")
        if change == "paint":
            image.pixels = [1, 1, 0, 1] * 4
        before, result = state(), terrain.export(tmp_path / f"t{suffix}", BOX, **options)
        assert (result.skipped, state()) == (skipped, before)
    assert (tmp_path / "albedo.png").read_bytes() == source
    for path in list(tmp_path.rglob("albedo.png")):
        path.unlink()
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    {".gltf": bpy.ops.import_scene.gltf, ".fbx": bpy.ops.import_scene.fbx, ".blend": import_blend}[suffix](
        filepath=str(result.files[0])
    )
    assert {image.pixels[:3] for image in bpy.data.images} == {(1, 0, 0), (0, 1, 0), (1, 1, 0)}
