import bpy
import numpy as np
import pytest

import maps
import references
import scenes
from karst import api
from karst.core.shading.materials import MATERIALS
from karst.scene.look import material

SIZE, WIDTH = (96, 32), 48.0


def from_above(terrain):
    camera = scenes.camera((0, 0, 50), (0, 0, 0))
    camera.data.type, camera.data.ortho_scale, camera.rotation_euler = "ORTHO", WIDTH, (0, 0, 0)
    bpy.context.scene.cycles.filter_width = 0.01
    terrain.settings.far_radius = 1000


def surface_output(terrain, folder, name="Color"):
    """What Karst Surface gives, unlit."""
    tree = material.ensure_material(terrain.object).node_tree
    for node in tree.nodes:
        if node.type == "OUTPUT_MATERIAL":
            tree.links.new(tree.nodes[material.SURFACE].outputs[name], node.inputs[0])
    return scenes.rendered("CYCLES", folder, SIZE)[..., :3]


def picture_file(folder, name, colour):
    image = bpy.data.images.new(name, 4, 4)
    image.pixels[:] = [*colour, 1] * 16
    image.save(filepath=str(folder / name))
    bpy.data.images.remove(image)
    return folder / name


def test_the_node_material_follows_the_rules_for_every_material(tmp_path):
    terrain = scenes.small()
    terrain.settings.greenery, terrain.settings.sand, terrain.settings.materials.moss.color = (
        0.45,
        0.4,
        (0.5, 0.1, 0.3),
    )
    for index, name in enumerate(MATERIALS):
        terrain.stroke(
            "paint", [(index * 5 - 22, y, 0) for y in (-12, 12)], 2.4, falloff=0, material=name, shape="box"
        )
    from_above(terrain)
    x, y = ((np.arange(count) + 0.5 - count / 2) * WIDTH / SIZE[0] for count in SIZE)
    xy = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    stripe = np.round((xy[:, 0] + 22) / 5).astype(int)
    materials = np.array([*MATERIALS, "none", "none"])[stripe]
    inside = (abs(xy[:, 0] + 22 - stripe * 5) < 1) | (xy[:, 0] > 18)
    expected = references.ground_colour(
        xy, materials, terrain.settings.climate, terrain.settings.materials.colours
    )
    error = abs(surface_output(terrain, tmp_path).reshape(-1, 3) / expected - 1).max(axis=1)
    for name in set(materials):  # a pixel is a little wider than a pebble's edge
        assert np.percentile(error[inside & (materials == name)], 90) < 0.04, name
    roughness = surface_output(terrain, tmp_path, "Roughness").reshape(-1, 3)[:, 0]
    for name, each in MATERIALS.items():
        np.testing.assert_allclose(roughness[inside & (materials == name)], each.roughness, atol=0.01)


def test_the_material_is_a_few_named_groups_that_do_not_overlap():
    terrain = api.add_terrain("coast")
    assert len(terrain.settings.material.node_tree.nodes) < 8
    assert {"Karst Cover", "Karst Paint", "Karst Strata", "Karst Relief", "Karst Water"} < set(
        bpy.data.node_groups.keys()
    )
    api.add_terrain("canyon")
    for group in bpy.data.node_groups:
        assert group.name.startswith("Karst ")
        assert "." not in group.name
        assert len({node.location[:] for node in group.nodes}) == len(group.nodes)
        assert all(
            link.from_node.location.x < link.to_node.location.x and link.is_valid for link in group.links
        )


@pytest.mark.parametrize(
    ("normal_name", "green"), [("Meadow_nor_gl_1k.png", 1), ("MeadowNormalDirectX.PNG", -1)]
)
def test_a_material_takes_the_users_images_and_gives_them_back(normal_name, green, tmp_path):
    terrain = scenes.small()
    from_above(terrain)
    files = [
        picture_file(tmp_path, "rough_meadow_diff_1k.png", (1, 0, 0)),
        picture_file(tmp_path, "Meadow ROUGHNESS é.png", (0.2, 0.2, 0.2)),
        picture_file(tmp_path, normal_name, (0.5, 0.8, 0.9)),
        picture_file(tmp_path, "colour_meadow_ao.png", (0, 0, 1)),
    ]
    assert terrain.load_images("grass", files) == ["color", "normal", "roughness"]
    red, *others = surface_output(terrain, tmp_path).mean(axis=(0, 1))
    assert red > 0.6 > 0.02 > max(others)
    assert surface_output(terrain, tmp_path, "Roughness").mean() == pytest.approx(0.2, abs=0.02)
    # Seen from above, a box projection's V runs along +X.
    assert (surface_output(terrain, tmp_path, "Normal")[..., 0].mean() > 0.4) == (green > 0)

    (tmp_path / "notes_color.png").write_text("no image")
    for paths in ([tmp_path / "notes_color.png"], [tmp_path / "gone.png"], files[3:], 5):
        count = len(bpy.data.images)
        with pytest.raises(api.KarstError):
            terrain.load_images("grass", paths)
        assert len(bpy.data.images) == count
    terrain.settings.materials.grass.color_image = None
    assert surface_output(terrain, tmp_path).mean(axis=(0, 1)).argmax() == 1


@pytest.mark.parametrize(
    ("names", "kinds"),
    [
        (["rough_rock.png"], ["color"]),
        (["rough_rock.png", "rough_rock_normal.png"], ["color", "normal"]),
        (["a_normal_dx.png", "a_normal_gl.png"], ["normal"]),
        (["Rock030_1K-PNG_Displacement.png", "Rock030_1K-PNG_AmbientOcclusion.png"], ["height"]),
    ],
)
def test_images_are_told_apart_and_a_colour_stays_one(names, kinds, tmp_path):
    terrain = scenes.small()
    assert terrain.load_images("rock", [picture_file(tmp_path, name, (1, 0, 0)) for name in names]) == kinds
    materials = terrain.settings.materials
    assert not any(image.packed_file for image in materials.images.values())
    materials.sand.height_image = materials.rock.color_image
    assert all(
        image.colorspace_settings.is_data == ("color" not in name)
        for name, image in materials.images.items()
        if "rock" in name
    )


def test_images_load_from_paths_that_are_relative_to_the_blend(tmp_path):
    terrain = scenes.small()
    (tmp_path / "textures").mkdir()
    file = picture_file(tmp_path / "textures", "rock_color.png", (1, 0, 0))
    with pytest.raises(api.KarstError, match="has not been saved"):
        terrain.load_images("rock", ["//textures/rock_color.png"])
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    assert terrain.load_images("rock", ["//textures/rock_color.png"]) == ["color"]
    assert file.samefile(bpy.path.abspath(terrain.settings.materials.rock.color_image.filepath))
    # A file that was saved on Windows has backslashes.
    assert terrain.load_images("sand", ["//textures\\rock_color.png"]) == ["color"]


def test_heights_in_a_colours_alpha_do_not_darken_it(tmp_path):
    terrain = scenes.small()
    from_above(terrain)
    colours = []
    for name, pixel in (("a_albedo.png", (200, 90, 30)), ("b_alb_ht.png", (200, 90, 30, 40))):
        terrain.load_images("grass", [maps.png(tmp_path / name, np.full((4, 4, len(pixel)), pixel), 8)])
        colours.append(surface_output(terrain, tmp_path).mean(axis=(0, 1)))
    np.testing.assert_allclose(*colours, atol=0.005)
