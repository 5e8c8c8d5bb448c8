"""Far ground in renders and bakes takes its fine relief from an image."""

import bpy
import numpy as np
import pytest

import scenes
from karst import api
from karst.core.export import png
from karst.scene.blender.nodes import NodeBuilder
from karst.scene.look import material, relief_images
from karst.scene.render import bakes

SIZE = 96, 96


def from_above():
    """Mountains that are all far ground, seen straight down over 2,400 m."""
    terrain = scenes.small("alpine", 11, scenes.released)
    terrain.settings.far_radius, terrain.settings.cave_radius, terrain.settings.overhang = 2000, 0, 0
    camera = scenes.camera((700, -300, 3000), (700, -300, 0))
    camera.data.type, camera.data.ortho_scale, camera.rotation_euler = "ORTHO", 2400, (0, 0, 0)
    terrain.settings.render_detail = 1.5
    bpy.context.scene.render.resolution_x, bpy.context.scene.render.resolution_y = SIZE
    bpy.context.scene.render.filter_size = bpy.context.scene.cycles.filter_width = 0.01
    return terrain


def show_normals(terrain):
    """Make the ground glow with the normal that the shading rules are given."""
    group = terrain.settings.material.node_tree.nodes[material.SURFACE].node_tree
    socket = next(node.inputs["Spot Normal"] for node in group.nodes if "Spot Normal" in node.inputs)
    output = next(node for node in group.nodes if node.type == "GROUP_OUTPUT")
    group.links.new(socket.links[0].from_socket, output.inputs["Color"])
    tree = NodeBuilder.replacing(terrain.settings.material)
    surface = tree.call(group, {"Units Per Metre": terrain.settings.units_per_metre})
    glow = tree.add("Emission", {"Color": surface["Color"] * 0.5 + 0.5})
    tree.add("OutputMaterial", {"Surface": glow.output})


def relief_data():
    groups = [group.name for group in bpy.data.node_groups if group.get("karst_role") == "surface"]
    return sum(relief_images.NUMBER in image for image in bpy.data.images), len(groups)


@pytest.mark.parametrize("engine", ["CYCLES", pytest.param(scenes.EEVEE, marks=pytest.mark.thorough)])
def test_a_reopened_bake_has_the_normals_of_the_land_from_its_image(engine, tmp_path):
    terrain = from_above()
    mapped = [obj for obj in terrain.bake() if relief_images.OFFSET in obj]
    assert len(mapped) > 1
    for obj in mapped:  # so that only the image can give them
        obj.data.attributes.remove(obj.data.attributes["custom_normal"])
    width, _ = relief_images.in_use(terrain.settings.material).size
    step = 1 / (max(obj[relief_images.SCALE][0] for obj in mapped) * width)  # m between texels
    show_normals(terrain)
    terrain.settings.format_version = 0  # as on a farm, only the bake is left to render
    axis = (np.arange(SIZE[0]) + 0.5) * 2400 / SIZE[0] - 1200
    x, y = np.meshgrid(axis + 700, axis - 300)
    scenes.reopen(tmp_path / "baked.blend")
    found = scenes.rendered(engine, tmp_path, SIZE)[..., :3] * 2 - 1

    reference = scenes.small("alpine", 11, scenes.released)
    reference.settings.cave_radius = reference.settings.overhang = 0

    def error(shift):
        def height(dx, dy):
            return reference.height(np.column_stack([x.ravel() + dx + shift, y.ravel() + dy]))

        falls = height(-step, 0) - height(step, 0), height(0, -step) - height(0, step)
        normals = np.column_stack([*falls, np.full(x.size, 2 * step)])
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        return np.linalg.norm(found.reshape(-1, 3) - normals, axis=1).mean()

    assert error(0) < 0.12
    assert error(0) < min(error(-4), error(4))


def test_a_render_equals_its_bake_and_each_cleans_up_after_itself(tmp_path):
    terrain = from_above()
    scenes.add(bpy.data.lights.new("Sun", "SUN"), (0, 0, 0), (1, 0, -1))
    fresh = scenes.rendered("CYCLES", tmp_path, SIZE)
    assert relief_data() == (0, 1)
    terrain.bake()
    np.testing.assert_allclose(scenes.rendered("CYCLES", tmp_path, SIZE), fresh, atol=1e-3)
    terrain.settings.seed += 1
    terrain.bake()
    of_bake = relief_images.in_use(terrain.settings.material)
    assert of_bake.packed_file
    assert relief_data() == (1, 2)

    terrain.settings.seed -= 1  # so the render needs an image of its own, while the bake keeps its one
    np.testing.assert_allclose(scenes.rendered("CYCLES", tmp_path, SIZE), fresh, atol=1e-3)
    group = terrain.settings.material.node_tree.nodes[material.SURFACE].node_tree
    assert dict(group["karst_pictures"]) == {"relief": of_bake}
    assert relief_data() == (1, 2)
    bakes.remove(terrain.object)
    assert relief_data() == (0, 1)


@pytest.mark.parametrize("change", ["group", "material", "object", "override"])
def test_ground_that_the_image_cannot_shade_has_its_relief_on_vertices(change):
    terrain = from_above()
    ground = terrain.bake()
    few = sum(len(obj.data.polygons) for obj in ground)
    group = terrain.settings.material.node_tree.nodes[material.SURFACE].node_tree
    if change == "group":
        next(node for node in group.nodes if node.type == "MATH").operation = "SINE"
    elif change == "material":
        terrain.settings.material = bpy.data.materials.new("Own")
    elif change == "object":
        ground[0].active_material = bpy.data.materials.new("Own")
    else:
        bpy.context.view_layer.material_override = bpy.data.materials.new("Clay")
    ground = terrain.bake()
    assert not any(relief_images.OFFSET in obj for obj in ground)
    assert sum(len(obj.data.polygons) for obj in ground) > 1.2 * few
    if change == "group":
        assert terrain.settings.material.node_tree.nodes[material.SURFACE].node_tree == group


def test_a_duplicate_keeps_the_originals_image_out_of_its_own_bake():
    terrain = from_above()
    terrain.bake()
    first = relief_images.in_use(terrain.settings.material)
    copy = terrain.object.copy()
    bpy.context.collection.objects.link(copy)
    other = api.get_terrain(copy.name)
    other.settings.seed += 1
    other.bake()
    assert relief_images.in_use(terrain.settings.material) == first
    assert relief_images.in_use(other.settings.material) not in {first, None}


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("shape", [(1, 1), (256, 3), (601, 37)])
def test_blender_reads_back_the_bytes_of_an_encoded_png(shape, channels, tmp_path):
    texels = np.random.default_rng(0).integers(1, 256, (*shape, channels), np.uint8)
    (tmp_path / "a.png").write_bytes(png.encode(texels))
    image = bpy.data.images.load(str(tmp_path / "a.png"))
    image.colorspace_settings.is_data = True
    found = np.round(np.array(image.pixels[:]) * 255).reshape(*shape, 4)
    np.testing.assert_array_equal(found[..., :channels], texels)
