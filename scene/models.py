"""Karst's own trees, grass and boulders, as ordinary collections that are in no scene. Loads no numba."""

import bpy
import numpy as np

from ..core.plants.models import MODELS, Model
from . import material, material_groups, meshes, stamps
from .nodes import AS_MADE, ROLE, Socket, Tree, find, shared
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


@shared
def detail() -> bpy.types.NodeTree:
    tree, (geometry,) = Tree.group(
        "Karst Detail", {"Geometry": "Geometry"}, {"Geometry": "Geometry"}, "Geometry"
    )
    is_fine = tree.node("GeometryNodeInputNamedAttribute", FINE, data_type="BOOLEAN")[0]
    unwanted = tree.node(
        "FunctionNodeBooleanMath", is_fine, tree.node("GeometryNodeIsViewport")[0], operation="XNOR"
    )[0]
    tree.tree.is_modifier = True
    return tree.finish_group(tree.node("GeometryNodeDeleteGeometry", geometry, unwanted)[0])


def _colour(tree: Tree, name: str) -> Socket:
    if name in {"blades", "stone"}:
        given, _, _, is_given = tree.attribute(GRASS if name == "blades" else ROCK, "INSTANCER")
        ground = tree.mix(tuple(np.divide(_MATERIALS[name][0], 1.5)), given, is_given)
        if name == "blades":
            return ground * 1.5
        m, position = Nodes(tree), tree.node("TexCoord")[3] + tree.node("ObjectInfo")[5] * 7
        return ground * m.apply("exp", m.apply("dot", m.boxed("land", position, 2.6) - 0.5, (1.8, 1.2, 0.0)))
    chance, colour = tree.node("ObjectInfo")[5], np.array(_MATERIALS[name][0])
    if name == "petals":
        return tree.mix(tuple(colour), (0.8, 0.8, 0.8), tree.math("GREATER_THAN", chance, 0.5))
    return tree.mix(tuple(colour * (0.6, 0.7, 0.9)), tuple(colour * (1.75, 1.3, 1.0)), chance * chance)


def _material(name: str) -> bpy.types.Material:
    if (made := find(bpy.data.materials, name)) is None:
        solid, through = _MATERIALS[name]
        made, tree = material.new(f"Karst {name.title()}", solid)
        colour = _colour(tree, name) * tree.attribute("shade")[2]
        shader = tree.node("BsdfDiffuse", colour)[0]
        if through:
            shader = tree.node(
                "MixShader", through, shader, tree.node("BsdfTranslucent", colour * (1.7, 1.6, 0.9))[0]
            )[0]
        tree.node("OutputMaterial", tree.node("Group", shader, node_tree=material_groups.air())[0])
        tree.arrange()
        made[ROLE] = name
    return made


def _object(name: str, model: Model) -> bpy.types.Object:
    obj, parts = meshes.new_object(name), model.fine + model.light
    data, names = obj.data, sorted({part.material for part in parts})
    starts = np.cumsum([0, *(len(part.positions) for part in parts)])
    triangles = np.concatenate([part.triangles + start for part, start in zip(parts, starts, strict=False)])
    meshes.set_triangles(data, np.concatenate([part.positions for part in parts]), triangles)
    shades = np.concatenate([np.broadcast_to(part.shade, len(part.positions)) for part in parts])
    meshes.write(data, "shade", shades.astype(np.float32))
    for each in names:
        data.materials.append(_material(each))
    worn = np.repeat([names.index(part.material) for part in parts], [len(part.triangles) for part in parts])
    data.polygons.foreach_set("material_index", meshes.as_c_ints(worn))
    if "stone" in names:
        data.shade_flat()
    is_fine = np.arange(starts[-1]) < starts[len(model.fine)]
    data.attributes.new(FINE, "BOOLEAN", "POINT").data.foreach_set("value", is_fine)
    obj.modifiers.new("Karst Detail", "NODES").node_group = detail()
    return obj


def _stamp(made: bpy.types.Collection) -> str:
    parts: list[object] = [made.name, len(made.children)]
    for obj in made.objects:
        points = np.empty(3 * len(getattr(obj.data, "vertices", ())), np.float32)
        if len(points):
            obj.data.attributes["position"].data.foreach_get("vector", points)
        parts += [points, obj.matrix_basis, len(obj.modifiers), *(slot.name for slot in obj.material_slots)]
    return stamps.of(*parts)


def is_stock(made: bpy.types.Collection) -> bool:
    """One that was renamed, copied or edited is the user's."""
    return AS_MADE in made and made[AS_MADE] == _stamp(made)


def collection(model: str) -> bpy.types.Collection:
    made = next((each for each in bpy.data.collections if each.get(ROLE) == model and is_stock(each)), None)
    if made is None:
        made = bpy.data.collections.new(f"Karst {model.title()}")
        for variant in range(VARIANTS):
            made.objects.link(_object(made.name, MODELS[model](np.random.RandomState(variant))))
        made[ROLE], made[AS_MADE] = model, _stamp(made)
    return made
