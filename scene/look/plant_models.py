"""Karst's own trees, grass and boulders, as ordinary collections that are in no scene. Loads no numba."""

import bpy
import numpy as np

from ...core.mesh.join import joined_triangles
from ...core.plants.models import MODELS, Model
from ..blender import meshes, stamps
from ..blender.node_groups import AS_MADE, ROLE, find_by_role, shared_group
from ..blender.nodes import NodeBuilder, Socket
from . import material, material_groups
from .rule_nodes import Nodes

VARIANTS = 3
FINE = "fine"  # an attribute of a model's vertices: whether renders have them, or else the viewport
GRASS, ROCK = "karst_grass", "karst_rock"  # attributes of instances: those colours where they stand
# Each material's colour in Solid shading, and how much light shines through it.
_MATERIALS = {
    "bark": ((0.07, 0.05, 0.035), 0.0),
    "needles": ((0.055, 0.105, 0.042), 0.25),
    "leaves": ((0.095, 0.17, 0.035), 0.35),
    "blades": ((0.13, 0.22, 0.04), 0.4),
    "petals": ((0.8, 0.62, 0.05), 0.3),
    "stone": ((0.27, 0.24, 0.21), 0.0),
}


@shared_group("detail")
def ensure_detail_group() -> bpy.types.NodeTree:
    """Return the modifier's group that keeps a model's fine parts in renders, and else its light ones."""
    sockets = {"Geometry": "Geometry"}
    tree, inputs = NodeBuilder.new_group("Karst Detail", sockets, sockets, "Geometry")
    tree.tree.is_modifier = True
    is_fine = tree.add("GeometryNodeInputNamedAttribute", {"Name": FINE}, data_type="BOOLEAN")["Attribute"]
    is_viewport = tree.add("GeometryNodeIsViewport").output
    unwanted = tree.add(
        "FunctionNodeBooleanMath", {"Boolean": is_fine, "Boolean_001": is_viewport}, operation="XNOR"
    )
    kept = tree.add(
        "GeometryNodeDeleteGeometry", {"Geometry": inputs["Geometry"], "Selection": unwanted.output}
    )
    return tree.finish_group({"Geometry": kept.output})


def _colour(tree: NodeBuilder, name: str) -> Socket:
    """Return the colour of one of `_MATERIALS`, which varies from one plant to the next."""
    if name in {"blades", "stone"}:
        given = tree.attribute(GRASS if name == "blades" else ROCK, "INSTANCER")
        # An attribute that is missing has an alpha of 0.
        ground = tree.mix(tuple(np.divide(_MATERIALS[name][0], 1.5)), given["Color"], given["Alpha"])
        if name == "blades":
            return ground * 1.5
        m = Nodes(tree)
        position = tree.add("TexCoord")["Object"] + tree.add("ObjectInfo")["Random"] * 7
        return ground * m.apply("exp", m.apply("dot", m.boxed("land", position, 2.6) - 0.5, (1.8, 1.2, 0.0)))
    chance = tree.add("ObjectInfo")["Random"]
    colour = np.array(_MATERIALS[name][0])
    if name == "petals":
        return tree.mix(tuple(colour), (0.8, 0.8, 0.8), tree.math("GREATER_THAN", chance, 0.5))
    return tree.mix(tuple(colour * (0.6, 0.7, 0.9)), tuple(colour * (1.75, 1.3, 1.0)), chance * chance)


def _ensure_material(name: str) -> bpy.types.Material:
    """Return one of `_MATERIALS`, and make it if the file has none."""
    if (made := find_by_role(bpy.data.materials, name)) is None:
        solid, through = _MATERIALS[name]
        made, tree = material.new_material(f"Karst {name.title()}", solid)
        colour = _colour(tree, name) * tree.attribute("shade")["Fac"]
        shader = tree.add("BsdfDiffuse", {"Color": colour}).output
        if through:
            translucent = tree.add("BsdfTranslucent", {"Color": colour * (1.7, 1.6, 0.9)}).output
            shader = tree.mix_shaders(shader, translucent, through)
        hazy = tree.call(material_groups.ensure_haze_group(), {"Shader": shader})
        tree.add("OutputMaterial", {"Surface": hazy.output})
        tree.arrange()
        made[ROLE] = name
    return made


def _object(name: str, model: Model) -> bpy.types.Object:
    obj, parts = meshes.new_object(name), model.fine + model.light
    data, names = obj.data, sorted({part.material for part in parts})
    positions, triangles = joined_triangles([(part.positions, part.triangles) for part in parts])
    meshes.set_triangles(data, positions, triangles)
    shades = np.concatenate([np.broadcast_to(part.shade, len(part.positions)) for part in parts])
    meshes.write(data, "shade", shades.astype(np.float32))
    for each in names:
        data.materials.append(_ensure_material(each))
    worn = np.repeat([names.index(part.material) for part in parts], [len(part.triangles) for part in parts])
    data.polygons.foreach_set("material_index", meshes.as_c_ints(worn))
    if "stone" in names:
        data.shade_flat()
    is_fine = np.arange(len(positions)) < sum(len(part.positions) for part in model.fine)
    data.attributes.new(FINE, "BOOLEAN", "POINT").data.foreach_set("value", is_fine)
    obj.modifiers.new("Karst Detail", "NODES").node_group = ensure_detail_group()
    return obj


def _stamp(made: bpy.types.Collection) -> str:
    parts: list[object] = [made.name, len(made.children)]
    for obj in made.objects:
        points = np.empty(3 * len(getattr(obj.data, "vertices", ())), np.float32)
        if len(points):
            obj.data.attributes["position"].data.foreach_get("vector", points)
        parts += [points, obj.matrix_basis, len(obj.modifiers), *(slot.name for slot in obj.material_slots)]
    return stamps.digest(*parts)


def is_stock(made: bpy.types.Collection) -> bool:
    """One that was renamed, copied or edited is the user's."""
    return AS_MADE in made and made[AS_MADE] == _stamp(made)


def ensure_collection(model: str) -> bpy.types.Collection:
    made = next((each for each in bpy.data.collections if each.get(ROLE) == model and is_stock(each)), None)
    if made is None:
        made = bpy.data.collections.new(f"Karst {model.title()}")
        for variant in range(VARIANTS):
            made.objects.link(_object(made.name, MODELS[model](np.random.RandomState(variant))))
        made[ROLE], made[AS_MADE] = model, _stamp(made)
    return made
