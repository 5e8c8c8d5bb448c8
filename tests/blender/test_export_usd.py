"""USD exports, as USD's own library reads them. They need a Blender with USD, such as an official one."""

import importlib
import struct
import zipfile

import bpy
import numpy as np
import pytest

import scenes
from exports import BOX, contents, needs_usd, state
from karst import api
from karst.scene.export import usd

pytestmark = needs_usd
SUFFIXES = [".usda", ".usdc", ".usd", ".usdz"]


@pytest.fixture
def pxr():
    if not bpy.app.binary_path and bpy.app.version < (4, 4):
        pytest.skip("this bpy module has no pxr")
    assert usd.has_library()
    for module in ("Usd", "UsdGeom", "UsdShade", "UsdUtils"):
        importlib.import_module(f"pxr.{module}")
    return importlib.import_module("pxr")


def with_posts():
    """A terrain with one model scattered over it, whose foot is its first point."""
    terrain = scenes.small()
    post = bpy.data.objects.new("Post", bpy.data.meshes.new("Post"))
    post.data.from_pydata([(0, 0, 0), (1, 0, 0), (0, 0, 2)], [], [(0, 1, 2)])
    post.data.materials.append(bpy.data.materials.new("Paint"))
    models = bpy.data.collections.new("Posts")
    models.objects.link(post)
    terrain.add_plants(models).spacing = 2
    return terrain


def meshes_of(pxr, stage):
    prims = stage.Traverse(pxr.Usd.TraverseInstanceProxies())
    return [pxr.UsdGeom.Mesh(prim) for prim in prims if prim.IsA(pxr.UsdGeom.Mesh)]


def shown_in(pxr, stage):
    return [mesh for mesh in meshes_of(pxr, stage) if mesh.ComputeVisibility() != "invisible"]


def world_points(mesh):
    matrix = np.array(mesh.ComputeLocalToWorldTransform(0))
    return np.array(mesh.GetPointsAttr().Get()) @ matrix[:3, :3] + matrix[3, :3]


def in_order(points):
    return np.array(sorted(np.round(points, 3).tolist()))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_one_level_shows_and_the_collider_does_not(pxr, suffix, tmp_path):
    terrain = scenes.small()
    terrain.stroke("dig", [(0, 0, 0)], 3)
    before = state()
    result = terrain.export(tmp_path / f"1 vallée{suffix}", BOX, lods=3, collision=True, texel_density=2)
    assert state() == before
    assert {*result.files, *result.companions} == {path for path in tmp_path.rglob("*") if path.is_file()}
    path = result.files[0].rename(tmp_path / f"a{suffix}")  # on Windows, USD cannot read an accented name
    stage = pxr.Usd.Stage.Open(str(path))
    (ground,) = shown_in(pxr, stage)
    assert ground.GetPrim().GetName().endswith("LOD0")
    (collider,) = (mesh for mesh in meshes_of(pxr, stage) if mesh.GetPath() != ground.GetPath())
    assert collider.GetPrim().GetName().endswith("Collider")
    assert collider.ComputePurpose() == "guide"
    levels = ground.GetPrim().GetParent().GetParent().GetVariantSet("LOD")
    sizes = []
    for name in levels.GetVariantNames():
        levels.SetVariantSelection(name)
        (level,) = shown_in(pxr, stage)
        sizes.append(len(level.GetPointsAttr().Get()))
    assert sizes[0] > sizes[1] > sizes[2]
    _, pictures, missing = pxr.UsdUtils.ComputeAllDependencies(str(path))
    assert not missing
    assert len(pictures) == 9 or suffix == ".usdz"


def test_plants_are_instances_where_other_formats_have_them(pxr, tmp_path):
    terrain = with_posts()
    before = state()
    for suffix in (".usdc", ".blend"):
        terrain.export(tmp_path / f"a{suffix}", BOX, plants=True, textures=False)
    assert state() == before
    stage = pxr.Usd.Stage.Open(str(tmp_path / "a.usdc"))
    posts = [mesh for mesh in shown_in(pxr, stage) if len(mesh.GetPointsAttr().Get()) == 3]
    assert len(stage.GetPrototypes()) == 1
    # In 4.3 the first plant is the model that the others stand for.
    assert sum(not post.GetPrim().IsInstanceProxy() for post in posts) <= (bpy.app.version < (4, 4))
    for post in posts:
        material, _ = pxr.UsdShade.MaterialBindingAPI(post).ComputeBoundMaterial()
        assert material.GetPrim().GetName() == "Paint"
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    expected = scenes.world_positions([obj for obj in bpy.data.objects if "Plant" in obj.name])
    assert len(expected) > 30
    found = np.vstack([world_points(post) for post in posts])
    np.testing.assert_allclose(in_order(found), in_order(expected), atol=2e-3)


def test_a_scene_in_centimetres_gives_metres(tmp_path):
    bpy.context.scene.unit_settings.scale_length = 0.01
    path = tmp_path / "a.usda"
    scenes.small().export(path, np.multiply(BOX, 100), textures=False)
    assert "metersPerUnit = 1\n" in path.read_text()
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.wm.usd_import(filepath=str(path))
    bpy.context.view_layer.update()
    points = scenes.world_positions([obj for obj in bpy.data.objects if obj.type == "MESH"])
    np.testing.assert_allclose(np.ptp(points, axis=0), (16, 12, 0), atol=1e-3)


def test_a_package_comes_back_as_one_level_with_its_pictures(tmp_path):
    path = tmp_path / "a.usdz"
    scenes.small().export(path, BOX, lods=2, collision=True, texel_density=2)
    data = path.read_bytes()
    with zipfile.ZipFile(path) as package:
        assert package.namelist()[0] == "a.usdc"
        for entry in package.infolist():
            name_size, extra_size = struct.unpack_from("<HH", data, entry.header_offset + 26)
            assert (entry.header_offset + 30 + name_size + extra_size) % 64 == 0
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.wm.usd_import(filepath=str(path))
    (ground,) = (obj for obj in bpy.data.objects if obj.type == "MESH")
    nodes = ground.active_material.node_tree.nodes
    assert sum(node.type == "TEX_IMAGE" and node.image.size[0] > 0 for node in nodes) == 3


def test_without_the_library_nothing_covers_the_ground_and_models_are_written_once(tmp_path, monkeypatch):
    monkeypatch.setattr(usd, "has_library", lambda: False)
    path = tmp_path / "a.usda"
    result = with_posts().export(path, BOX, lods=2, collision=True, plants=True, textures=False)
    assert any("left out" in note for note in result.notes)
    assert path.read_text().count("point3f[] points") == 2


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_layer_that_was_cut_short_replaces_nothing(suffix, tmp_path, monkeypatch):
    """Windows has no limit on a file's size to stand in for a full disk."""
    terrain = scenes.small()
    path = tmp_path / f"a{suffix}"
    terrain.export(path, BOX, textures=False)
    before = contents(tmp_path)
    check = usd.completeness.check

    def cut_and_check(layer):
        layer.write_bytes(layer.read_bytes()[:-30])
        check(layer)

    monkeypatch.setattr(usd.completeness, "check", cut_and_check)
    with pytest.raises(api.KarstError, match="in full"):
        terrain.export(path, BOX, textures=False)
    assert contents(tmp_path) == before
