"""Bakes a material that the user has changed or replaced, which only Cycles can evaluate."""

from collections.abc import Sequence

import bpy
import numpy as np

from ...core.basics.errors import KarstError
from ...core.export.atlas import Atlas
from ...core.mesh.join import joined
from ...core.mesh.mesh import Mesh
from ..blender import meshes
from ..blender.nodes import NodeBuilder
from ..blender.space import Space
from ..look import material
from .scratch import Scratch, scratch_data

SAMPLES = 2
MARGIN = 4  # texels by which Cycles continues each chart
# The channels of the result that each of Cycles' passes fills.
_PASSES = {"DIFFUSE": slice(0, 3), "NORMAL": slice(3, 6), "ROUGHNESS": slice(6, 7)}
_CHANNELS = 7


def is_needed(terrain: bpy.types.Object) -> bool:
    """Return whether only Cycles can bake a terrain's material. If so, and Cycles is off, raise an error."""
    if terrain.karst.material is None or material.follows_settings(terrain.karst.material):
        return False
    if "cycles" not in bpy.context.preferences.addons:
        raise KarstError(
            f"Enable Cycles in the Preferences to bake the material '{terrain.karst.material.name}'"
        )
    return True


def bake(
    terrain: bpy.types.Object,
    ground: Sequence[Mesh],
    points: np.ndarray,
    triangles: np.ndarray,
    atlas: Atlas,
    reach: float,
) -> np.ndarray:
    """Bake the terrain's material from the full `ground` onto a mesh, and return [y, x, channel] values.

    The channels are the colour, the normal and the roughness. `points` are in the terrain's metres, and each
    texel shows the ground within `reach` metres of it.
    """
    space = Space(terrain)
    origin = tuple(points[0].round())
    width, height = atlas.size
    result = np.empty((height, width, _CHANNELS), np.float32)
    with scratch_data() as scratch:
        scene = _make_cycles_scene(scratch)
        bakeable = _make_bakeable(scratch, terrain.karst.material)
        source = scratch.track(meshes.new_object("Karst"))
        target = scratch.track(meshes.new_object("Karst"))
        scratch.datablocks += [source.data, target.data]
        meshes.fill({source: joined(ground)}, space)
        meshes.set_material(source, bakeable)
        meshes.set_triangles(target.data, (points - origin) * space.units_per_metre, triangles)
        target.matrix_world = space.object_matrix(origin)
        image = _add_target_image(scratch, target, atlas)
        for obj in (source, target):
            scene.collection.objects.link(obj)
        layer = scene.view_layers[0]
        layer.update()

        selection = {"active_object": target, "object": target, "selected_objects": [source, target]}
        pixels = np.empty((height, width, 4), np.float32)
        for bake_type, channels in _PASSES.items():
            with bpy.context.temp_override(scene=scene, view_layer=layer, **selection):
                bpy.ops.object.bake(
                    type=bake_type,
                    pass_filter={"COLOR"},
                    normal_space="OBJECT",
                    use_selected_to_active=True,
                    cage_extrusion=reach * space.units_per_metre,
                    margin=MARGIN,
                    margin_type="EXTEND",
                )
            image.pixels.foreach_get(pixels.ravel())
            result[..., channels] = pixels[..., : channels.stop - channels.start]
    normal = _PASSES["NORMAL"]
    result[..., normal] = result[..., normal] * 2 - 1  # Cycles stores it from 0 to 1
    return result


def _make_cycles_scene(scratch: Scratch) -> bpy.types.Scene:
    """Return an empty, temporary scene that is set up for a quick bake."""
    scene = scratch.track(bpy.data.scenes.new("Karst"))
    scene.render.engine = "CYCLES"
    scene.cycles.samples = SAMPLES
    scene.cycles.use_denoising = False
    return scene


def _make_bakeable(scratch: Scratch, original: bpy.types.Material) -> bpy.types.Material:
    """Return a temporary copy of a material without haze, and without metal, which has no diffuse colour."""
    copy = scratch.track(original.copy())
    material.clear_haze(copy)
    if not copy.node_tree:
        return copy
    for node in copy.node_tree.nodes:
        if node.type == "BSDF_PRINCIPLED":
            for link in node.inputs["Metallic"].links:
                copy.node_tree.links.remove(link)
            node.inputs["Metallic"].default_value = 0
    return copy


def _add_target_image(scratch: Scratch, target: bpy.types.Object, atlas: Atlas) -> bpy.types.Image:
    """Give an object the atlas's UVs and an image for Cycles to bake into, and return that image."""
    target.data.uv_layers.new().uv.foreach_set("vector", atlas.uvs.astype(np.float32).ravel())
    image = scratch.track(bpy.data.images.new("Karst", *atlas.size, float_buffer=True, is_data=True))
    meshes.set_material(target, scratch.track(bpy.data.materials.new("Karst")))
    builder = NodeBuilder.replacing(target.data.materials[0])
    builder.tree.nodes.active = builder.add("TexImage", image=image).node  # Cycles bakes into the active node
    return image
