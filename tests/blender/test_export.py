"""Exports, as Blender itself reads them back. `tests/system/test_export.py` has the independent readers."""

import json
import struct
from itertools import islice, product

import bpy
import numpy as np
import pytest

import fields
import scenes
from karst import api
from karst.core.styles import STYLES
from karst.scene import material, sculpt_store

BOX = ((-8, -6, -5), (8, 6, 6))


def read_stl(path):
    """Points and triangles, joined by their places."""
    corners = np.frombuffer(
        path.read_bytes(), [("normal", "3f4"), ("corners", "(3,3)f4"), ("_", "u2")], offset=84
    )
    points, index = np.unique(corners["corners"].reshape(-1, 3) + 0, axis=0, return_inverse=True)
    return points.astype(float), index.reshape(-1, 3)


def volume_of_solid(points, triangles):
    """Fails unless every edge has just one twin, and every point just one fan."""
    after = {
        (a, b): c
        for face in triangles.tolist()
        for a, b, c in (face, face[1:] + face[:1], face[2:] + face[:2])
    }
    assert len(after) == triangles.size
    fans, left = 0, set(after)
    while left:
        a, b = left.pop()
        fans += 1
        while (a, b := after[a, b]) in left:
            left.remove((a, b))
    assert all((b, a) in after for a, b in after)
    assert fans == len(points)
    return np.linalg.det((points - points.mean(axis=0))[triangles]).sum() / 6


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


def state():
    kinds = [
        prop.identifier
        for prop in bpy.data.bl_rna.properties
        if prop.type == "COLLECTION" and prop.identifier != "all_ids"
    ]
    blocks = {kind: sorted(block.name for block in getattr(bpy.data, kind)) for kind in kinds}
    return blocks, bpy.context.selected_objects, bpy.context.object, bpy.context.mode, bpy.context.scene


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("kind", ["noise", "zeros", "lumps"])
def test_solids_are_manifold_and_add_up_to_their_box(style, kind, tmp_path):
    terrain, random = scenes.small(), np.random.default_rng(len(style + kind))
    sculpt_store.save(terrain.object, fields.random_field(1, kind).sculpt)
    terrain.settings.style = style
    for snapped in (lambda box: box, np.round):
        low, middle, high = snapped(
            np.array([random.uniform(*ends, 3) for ends in ((-7, -4), (-2, 2), (4, 6))])
        )
        volumes = []
        for box in ((low, high), (low, (*high[:2], middle[2])), ((*low[:2], middle[2]), high)):
            points, triangles = read_stl(terrain.export(tmp_path / "a.stl", box, solid=True).files[0])
            np.testing.assert_allclose([points.min(axis=0), points.max(axis=0)], box, atol=1e-4)
            volumes.append(volume_of_solid(points, triangles))
        assert volumes[0] == pytest.approx(volumes[1] + volumes[2], rel=2e-3)
    if style == "BLOCKS":
        centres = np.array(list(product(*map(np.arange, low, high)))) + 0.5
        assert volumes[0] == pytest.approx((terrain.density(centres) > 0).sum(), rel=2e-3)


def test_solids_of_plain_rock_a_turned_terrain_and_a_far_box(tmp_path):
    terrain, path = scenes.small(), tmp_path / "a.stl"
    terrain.export(path, ((0, 0, -90), (3, 4, -85)), solid=True)
    assert volume_of_solid(*read_stl(path)) == 60
    terrain.object.rotation_euler.z, terrain.object.scale, terrain.object.location = (
        0.5,
        (-2, 2, 2),
        (1, 2, 3),
    )
    terrain.export(path, BOX, solid=True)
    assert volume_of_solid(*read_stl(path)) == pytest.approx(16 * 12 * 8, rel=1e-3)
    far = np.add(BOX, (4e6, 0, 0))
    with pytest.raises(api.KarstError, match="Center"):
        terrain.export(path, far, solid=True)
    terrain.export(path, far, solid=True, center=True)
    assert volume_of_solid(*read_stl(path)) == pytest.approx(16 * 12 * 8, rel=1e-3)
    terrain.object.rotation_euler.x = 0.1
    with pytest.raises(api.KarstError, match="tilted"):
        terrain.export(path, BOX)


def test_a_print_is_one_piece_in_millimetres_with_its_base(tmp_path):
    terrain = scenes.small()
    for brush, place, radius in (("dig", (0, 0, -14), 4), ("build", (8, 0, 12), 3), ("dig", (-8, 0, 0), 4)):
        terrain.stroke(brush, [place], radius)
    terrain.export(
        tmp_path / "a.stl",
        ((-20, -10, -1e6), (20, 10, 1e6)),
        preset="print",
        width=80,
        base=2,
        exaggeration=1.5,
    )
    points, triangles = read_stl(tmp_path / "a.stl")
    np.testing.assert_allclose(
        [points.min(axis=0), points.max(axis=0)], [(0, 0, 0), (80, 40, 2 + 4 * 3)], atol=0.3
    )
    assert points[points[:, 2] > 0, 2].min() == pytest.approx(2, abs=1e-3)
    pit = 2 / 3 * np.pi * 4**3 * (2 * 2 * 3)
    assert volume_of_solid(points, triangles) == pytest.approx(
        80 * 40 * points[:, 2].max() - pit, abs=0.06 * pit
    )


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
    marks=pytest.mark.skipif(not bpy.app.build_options.usd, reason="no USD in this build"),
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


def test_a_scene_in_centimetres_gives_gltf_in_metres(tmp_path):
    bpy.context.scene.unit_settings.scale_length = 0.01
    gltf, read = gltf_of(
        scenes.small().export(tmp_path / "a.glb", np.multiply(BOX, 100), textures=False).files[0]
    )
    points = read(gltf["meshes"][0]["primitives"][0]["attributes"]["POSITION"])
    np.testing.assert_allclose(np.ptp(points, axis=0), (16, 0, 12), atol=1e-3)
    assert len(points) < 400


def tinted(terrain):
    tree = material.of(terrain.object).node_tree
    link = next(link for link in tree.links if link.from_socket.name == "Color")
    source, target, node = link.from_socket, link.to_socket, tree.nodes.new("ShaderNodeHueSaturation")
    node.inputs["Hue"].default_value = 0.9
    tree.links.new(source, node.inputs["Color"])
    tree.links.new(node.outputs[0], target)


def test_only_a_changed_material_needs_cycles(tmp_path):
    ground = material.of(scenes.small().object)
    ground.name = "Mine"
    scenes.reopen(tmp_path / "a.blend")
    assert material.is_stock(bpy.data.materials["Mine"])
    node = next(node for node in bpy.data.node_groups["Karst Cover"].nodes if node.type == "MAP_RANGE")
    node.inputs["From Max"].default_value += 0.1
    assert not material.is_stock(bpy.data.materials["Mine"])


def with_image(terrain):
    image = bpy.data.images.new("Mine", 6, 6)
    image.pixels = np.tile([[0.8, 0.2, 0.3, 1]] * 3 + [[0.2, 0.3, 0.8, 1]] * 3, (6, 1)).ravel()
    terrain.settings.materials.grass.color_image, terrain.settings.materials.grass.size = image, 9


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
            material.new("Paint", (1, 1, 1)),
        )
        post.data.from_pydata([(0, 0, 0), (1, 0, 0), (0, 0, 2)], [], [(0, 1, 2)])
        post.data.uv_layers.new()
        post.data.materials.append(paint[0])
        image = bpy.data.images.load(str(folder / "albedo.png"))
        paint[1].node(
            "OutputMaterial", paint[1].node("BsdfPrincipled", paint[1].node("TexImage", image=image)[0])[0]
        )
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


def test_a_rerun_skips_only_tiles_that_are_whole_and_current(tmp_path):
    terrain = scenes.small()

    def run(**options):
        return terrain.export(tmp_path / "a.obj", BOX, tile_size=8, texel_density=2, **options)

    assert len(run(part=(2, 3)).files) == 1
    result = run()
    assert (len(result.files), result.skipped) == (4, 1)
    result.files[0].write_bytes(b"cut short")
    result.companions[-1].unlink()
    assert [run().skipped, run().skipped, run(resume=False).skipped, run(simplify=0.1).skipped] == [
        2,
        4,
        0,
        0,
    ]
    for change in (
        lambda: terrain.stroke("dig", [(0, 0, 0)], 2),
        lambda: setattr(terrain.settings.materials.grass, "color", (1, 0, 0)),
        lambda: terrain.add_torch((0, 0, 1)),
        lambda: with_image(terrain),
    ):
        change()
        assert run(simplify=0.1).skipped == 0
    terrain.stroke("dig", [(-8, -6, 0)], 14, shape="box")
    with pytest.raises(api.KarstError, match="no ground"):
        terrain.export(tmp_path / "a.obj", ((-8, -6, -5), (0, 2, 6)), tile_size=8)
    assert not (tmp_path / "a_x0_y0.obj").exists()


def test_a_cancel_or_a_failure_changes_nothing(tmp_path):
    terrain, path = scenes.small(), tmp_path / "a.gltf"
    count = len(list(terrain.plan_export(path, BOX).steps))
    terrain.stroke("paint", [(0, 0, 0)], 3)
    before = state(), contents(tmp_path)
    for done in (0, 1, count // 2, count):
        steps = terrain.plan_export(path, BOX).steps
        assert len(list(islice(steps, done))) == done
        steps.close()
        assert (state(), contents(tmp_path)) == before
    (tmp_path / "a_gltf_orm.png").unlink()
    (tmp_path / "a_gltf_orm.png").mkdir()
    before = state(), contents(tmp_path)
    with pytest.raises(api.KarstError, match="could not be written"):
        terrain.export(path, BOX)
    assert (state(), contents(tmp_path)) == before


def test_bad_requests_are_named_before_any_work(tmp_path):
    terrain, huge = scenes.small(), ((0, 0, -9), (9e5, 9e5, 9))
    (tmp_path / "folder.glb").mkdir()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "open.blend"))
    before = contents(tmp_path)
    for name, box, options, cause in [
        ("a.xyz", BOX, {}, "must end in"),
        ("no/a.glb", BOX, {}, "does not exist"),
        ("folder.glb", BOX, {}, "is a folder"),
        ("open.blend", BOX, {}, "open file"),
        ("a.glb", None, {}, "region box"),
        ("a.glb", ((0, 0, 0), (5, 0, 5)), {}, "empty"),
        ("a.glb", ((0, 0, 0), (5, np.nan, 5)), {}, "finite"),
        ("a.glb", huge, {}, "too large"),
        ("a.glb", huge, {"tile_size": 64}, "too large"),
        ("a.png", huge, {}, "too large"),
        ("a.png", BOX, {"size": (60000, 60000)}, "too large"),
        ("a.glb", ((0, 0, -9), (99, 99, 9)), {"texel_density": 500}, "too large"),
        ("a.stl", ((0, 0, -9e6), (9, 9, 9)), {"solid": True}, "too deep"),
        ("a.glb", BOX, {"voxel_size": 0.001}, "voxel_size"),
        ("a.glb", BOX, {"lods": 2.5}, "whole number"),
        ("a.glb", BOX, {"colour": 1}, "Unknown"),
        ("a.glb", BOX, {"preset": "print"}, ".stl"),
        ("a.stl", BOX, {"water": True}, "does not apply"),
        ("a.glb", BOX, {"part": (1, 2)}, "tile size"),
        ("a.glb", BOX, {"part": (0, 2), "tile_size": 8}, "from 1"),
    ]:
        with pytest.raises(api.KarstError, match=cause):
            terrain.plan_export(tmp_path / name, box, **options)
    with pytest.raises(api.KarstError, match="too long"):
        next(terrain.plan_export(tmp_path / f"{'x' * 300}.glb", BOX).steps)
    for name, solid in (("a.glb", False), ("a.stl", True), ("a.png", False)):
        with pytest.raises(api.KarstError, match="no ground"):
            terrain.export(tmp_path / name, ((0, 0, 50), (9, 9, 60)), solid=solid)
    assert contents(tmp_path) == before


def test_the_operator_keeps_its_settings_for_another_export(tmp_path):
    terrain = scenes.small()
    bpy.context.preferences.filepaths.use_relative_paths = True
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    bpy.ops.karst.add_region()
    terrain.settings.region.scale, terrain.settings.region.location = (8, 6, 5), (0, 0, 0)
    assert not bpy.ops.karst.export_again.poll()
    assert bpy.ops.karst.export(filepath=str(tmp_path / "a.stl"), preset="print", width=32, voxel_size=1) == {
        "FINISHED"
    }
    whole = volume_of_solid(*read_stl(tmp_path / "a.stl"))
    assert whole == pytest.approx(32 * 24 * 3, rel=1e-3)
    terrain.stroke("build", [(0, 0, 0)], 3)
    (tmp_path / "other").mkdir()
    bpy.ops.wm.save_mainfile()
    bpy.ops.wm.open_mainfile(
        filepath=str((tmp_path / "scene.blend").rename(tmp_path / "other" / "scene.blend"))
    )
    assert bpy.ops.karst.export_again() == {"FINISHED"}
    assert volume_of_solid(*read_stl(tmp_path / "other" / "a.stl")) > whole + 300
