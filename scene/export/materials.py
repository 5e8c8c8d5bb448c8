"""Materials that are plain enough for every exporter to read."""

from pathlib import Path

import bpy

from ...core.shading.constants import Colour
from ..blender.nodes import NodeBuilder, Socket
from .scratch import Scratch

GROUND_COLOUR = (0.19, 0.185, 0.16)  # without textures
GROUND_ROUGHNESS = 0.85  # likewise
SPECULAR = 0.2  # as dull as the ground of a render
WATER_OPACITY = 0.8


def make_plain(
    scratch: Scratch, name: str, colour: Colour, roughness: float = 0.9, alpha: float = 1.0
) -> bpy.types.Material:
    """Return a temporary material of one colour."""
    material = scratch.new(bpy.data.materials, name)
    material.diffuse_color = (*colour, alpha)
    material.roughness = roughness
    tree = NodeBuilder.replacing(material)
    shader = tree.add("BsdfPrincipled", {"Base Color": colour, "Roughness": roughness, "Alpha": alpha})
    tree.add("OutputMaterial", {"Surface": shader.output})
    if alpha < 1:
        material.surface_render_method = "BLENDED"
    return material


def _add_texture(scratch: Scratch, tree: NodeBuilder, path: Path, *, is_data: bool) -> Socket:
    """Load a picture, add a node that reads it, and return that node's colour."""
    image = scratch.track_as(bpy.data.images, path.stem, bpy.data.images.load(str(path)))
    image.name = path.stem
    image.colorspace_settings.is_data = is_data
    return tree.add("TexImage", image=image, extension="EXTEND")["Color"]


def make_ground(
    scratch: Scratch, name: str, maps: dict[str, Path], *, is_gltf: bool, is_lit: bool
) -> bpy.types.Material:
    """Return a temporary material for the ground.

    `maps` is empty, or has the files for "color", "normal", and either "roughness" or glTF's "orm". With
    `is_lit` it reads the light attribute: only then does the glTF exporter write that as `COLOR_0`.
    """
    material = scratch.new(bpy.data.materials, name)
    material.diffuse_color = (*GROUND_COLOUR, 1.0)
    material.use_backface_culling = True
    tree = NodeBuilder.replacing(material)
    textures = {
        kind: _add_texture(scratch, tree, path, is_data=kind != "color") for kind, path in maps.items()
    }
    inputs = {
        "Base Color": textures.get("color", GROUND_COLOUR),
        "Roughness": textures.get("roughness", GROUND_ROUGHNESS),
    }
    if is_lit and is_gltf:
        light = tree.add("VertexColor", layer_name="light")["Color"]
        inputs["Base Color"] = tree.mix(inputs["Base Color"], light, 1.0, blend_type="MULTIPLY")
    if "normal" in textures:
        inputs["Normal"] = tree.add("NormalMap", {"Color": textures["normal"]}).output
    if "orm" in textures:
        channels = tree.add("SeparateColor", {"Color": textures["orm"]})
        inputs["Roughness"] = channels["Green"]
        # The glTF exporter copies the file only if it reads both. Otherwise it encodes the picture again.
        inputs["Metallic"] = channels["Blue"] * 0.0
        if not is_lit:  # the glTF exporter takes occlusion from a group of this name
            gltf_output = scratch.new(bpy.data.node_groups, "glTF Material Output", "ShaderNodeTree")
            gltf_output.interface.new_socket("Occlusion", socket_type="NodeSocketFloat")
            tree.call(gltf_output, {"Occlusion": channels["Red"]})
    shader = tree.add("BsdfPrincipled", inputs | {"Specular IOR Level": SPECULAR})
    tree.add("OutputMaterial", {"Surface": shader.output})
    tree.arrange()
    return material
