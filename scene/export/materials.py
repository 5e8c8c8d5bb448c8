"""Materials as plain as every exporter can read."""

from pathlib import Path

import bpy

from ...core.shading.constants import Colour
from ..blender.nodes import NodeBuilder, Socket
from .scratch import Scratch

GROUND = (0.19, 0.185, 0.16)  # without textures
SPECULAR = 0.2  # as dull as the ground of a render
WATER_OPACITY = 0.8


def plain(
    held: Scratch, name: str, colour: Colour, roughness: float = 0.9, alpha: float = 1.0
) -> bpy.types.Material:
    material = held.new(bpy.data.materials, name)
    material.diffuse_color, material.roughness = (*colour, alpha), roughness
    tree = NodeBuilder.replacing(material)
    shader = tree.add("BsdfPrincipled", {"Base Color": colour, "Roughness": roughness, "Alpha": alpha})
    tree.add("OutputMaterial", {"Surface": shader.output})
    if alpha < 1:
        material.surface_render_method = "BLENDED"
    return material


def _texture(held: Scratch, tree: NodeBuilder, path: Path, *, is_data: bool) -> Socket:
    image = held.named(bpy.data.images, path.stem, bpy.data.images.load(str(path)))
    image.name, image.colorspace_settings.is_data = path.stem, is_data
    return tree.add("TexImage", image=image, extension="EXTEND")["Color"]


def ground(
    held: Scratch, name: str, maps: dict[str, Path], *, is_gltf: bool, is_lit: bool
) -> bpy.types.Material:
    """`maps` are a color and a normal picture, and one for roughness or a glTF "orm".

    With `is_lit` it reads the light attribute: only then does the glTF exporter write that as `COLOR_0`.
    """
    material = held.new(bpy.data.materials, name)
    material.diffuse_color, material.use_backface_culling = (*GROUND, 1.0), True
    tree = NodeBuilder.replacing(material)
    seen = {kind: _texture(held, tree, path, is_data=kind != "color") for kind, path in maps.items()}
    inputs = {"Base Color": seen.get("color", GROUND), "Roughness": seen.get("roughness", 0.85)}
    if is_lit and is_gltf:
        light = tree.add("VertexColor", layer_name="light")["Color"]
        inputs["Base Color"] = tree.mix(inputs["Base Color"], light, 1.0, blend_type="MULTIPLY")
    if "normal" in seen:
        inputs["Normal"] = tree.add("NormalMap", {"Color": seen["normal"]}).output
    if "orm" in seen:
        channels = tree.add("SeparateColor", {"Color": seen["orm"]})
        inputs["Roughness"] = channels["Green"]
        if not is_lit:
            settings = held.new(bpy.data.node_groups, "glTF Material Output", "ShaderNodeTree")
            settings.interface.new_socket("Occlusion", socket_type="NodeSocketFloat")
            tree.call(settings, {"Occlusion": channels["Red"]})
    shader = tree.add("BsdfPrincipled", inputs | {"Specular IOR Level": SPECULAR})
    tree.add("OutputMaterial", {"Surface": shader.output})
    tree.arrange()
    return material
