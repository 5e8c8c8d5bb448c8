"""Materials as plain as every exporter can read."""

from pathlib import Path

import bpy

from ...core.look import Colour
from ..nodes import Socket, Tree
from .scratch import Scratch

GROUND = (0.19, 0.185, 0.16)  # without textures
SPECULAR = 0.2  # as dull as the ground of a render
WATER_OPACITY = 0.8


def plain(
    held: Scratch, name: str, colour: Colour, roughness: float = 0.9, alpha: float = 1.0
) -> bpy.types.Material:
    material = held.new(bpy.data.materials, name)
    material.diffuse_color, material.roughness = (*colour, alpha), roughness
    tree = Tree.of(material)
    tree.node("OutputMaterial", tree.node("BsdfPrincipled", colour, Roughness=roughness, Alpha=alpha)[0])
    if alpha < 1:
        material.surface_render_method = "BLENDED"
    return material


def _texture(held: Scratch, tree: Tree, path: Path, *, is_data: bool) -> Socket:
    image = held.named(bpy.data.images, path.stem, bpy.data.images.load(str(path)))
    image.name, image.colorspace_settings.is_data = path.stem, is_data
    return tree.node("TexImage", image=image, extension="EXTEND")[0]


def ground(
    held: Scratch, name: str, maps: dict[str, Path], *, is_gltf: bool, is_lit: bool
) -> bpy.types.Material:
    """`maps` are a color and a normal picture, and one for roughness or a glTF "orm".

    With `is_lit` it reads the light attribute: only then does the glTF exporter write that as `COLOR_0`.
    """
    material = held.new(bpy.data.materials, name)
    material.diffuse_color, material.use_backface_culling = (*GROUND, 1.0), True
    tree = Tree.of(material)
    seen = {kind: _texture(held, tree, path, is_data=kind != "color") for kind, path in maps.items()}
    inputs = {"Base Color": seen.get("color", GROUND), "Roughness": seen.get("roughness", 0.85)}
    if is_lit and is_gltf:
        light = tree.node("VertexColor", layer_name="light")[0]
        inputs["Base Color"] = tree.mix(inputs["Base Color"], light, 1.0, blend_type="MULTIPLY")
    if "normal" in seen:
        inputs["Normal"] = tree.node("NormalMap", Color=seen["normal"])[0]
    if "orm" in seen:
        occlusion, inputs["Roughness"], _ = tree.node("SeparateColor", seen["orm"])
        if not is_lit:
            settings = held.new(bpy.data.node_groups, "glTF Material Output", "ShaderNodeTree")
            settings.interface.new_socket("Occlusion", socket_type="NodeSocketFloat")
            tree.node("Group", occlusion, node_tree=settings)
    shader = tree.node("BsdfPrincipled", **inputs)[0]
    shader.output.node.inputs["Specular IOR Level"].default_value = SPECULAR
    tree.node("OutputMaterial", shader)
    tree.arrange()
    return material
