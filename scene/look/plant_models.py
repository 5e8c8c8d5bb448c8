"""Karst's own trees, grass and boulders, as ordinary collections that are in no scene. Loads no numba."""

from functools import cache
from typing import NamedTuple

import bpy
import numpy as np

from ...core.mesh.join import joined_triangles
from ...core.plants.model_parts import Model
from ...core.plants.models import MODELS
from ...core.shading.constants import SHEEN
from ...core.shading.ground import CALCITE_ROUGHNESS, CALCITE_TINT
from ..blender import meshes, stamps
from ..blender.node_groups import AS_MADE, ROLE, find_by_role, shared_group
from ..blender.nodes import NodeBuilder, Socket
from . import air_nodes, material, material_groups
from .rule_nodes import Nodes

VARIANTS = 3  # models in each collection
FINE = "fine"  # an attribute of a model's vertices: True for the fine form, and False for the light one
# Attributes of instances: the colours of the ground's grass and rock where they stand.
GRASS = "karst_grass"
ROCK = "karst_rock"
SHELTER = "karst_shelter"  # and the share of the sky's light that does not reach there
MODEL_GAIN = 1.5  # the colours of blades and stone in `_MATERIALS` count as this many times the ground's


class _Look(NamedTuple):
    """How one of the models' materials looks."""

    colour: tuple[float, float, float]  # in Solid shading, and the base of its colour in renders
    translucency: float  # how much light shines through it
    is_in_caves: bool = False  # EEVEE must be told that it is dark there


_MATERIALS = {
    "bark": _Look((0.07, 0.05, 0.035), 0.0),
    "needles": _Look((0.055, 0.105, 0.042), 0.25),
    "leaves": _Look((0.095, 0.17, 0.035), 0.35),
    "blades": _Look((0.13, 0.22, 0.04), 0.4),
    "petals": _Look((0.8, 0.62, 0.05), 0.3),
    "stone": _Look((0.27, 0.24, 0.21), 0.0),
    "rubble": _Look((0.27, 0.24, 0.21), 0.0, is_in_caves=True),
    "calcite": _Look((0.42, 0.31, 0.2), 0.0, is_in_caves=True),
    "fronds": _Look((0.07, 0.16, 0.03), 0.35, is_in_caves=True),
}


@shared_group("detail")
def ensure_detail_group() -> bpy.types.NodeTree:
    """Return the modifier's group that keeps a model's fine form in renders, and its light one elsewhere."""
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


def _ground_colour(tree: NodeBuilder, attribute: str, look: _Look) -> Socket:
    """Return the ground's colour from an instance's attribute, or one that suits `look` if it has none."""
    ground = tree.attribute(attribute, "INSTANCER")
    fallback = tuple(np.divide(look.colour, MODEL_GAIN))
    return tree.mix(fallback, ground["Color"], ground["Alpha"])  # a missing attribute has an alpha of 0


def _stone_colour(tree: NodeBuilder) -> Socket:
    """Return the colour of the ground's rock, with a pattern that differs from one stone to the next."""
    rock = _ground_colour(tree, ROCK, _MATERIALS["stone"])
    m = Nodes(tree)
    position = tree.add("TexCoord")["Object"] + tree.add("ObjectInfo")["Random"] * 7
    patterns = m.boxed("land", position, 2.6) - 0.5
    return rock * m.apply("exp", m.apply("dot", patterns, (1.8, 1.2, 0.0)))


def _colour(tree: NodeBuilder, name: str) -> Socket:
    """Return the colour of one of `_MATERIALS`, which varies from one plant to the next."""
    if name == "blades":
        return _ground_colour(tree, GRASS, _MATERIALS[name]) * MODEL_GAIN
    if name in ("stone", "rubble"):
        return _stone_colour(tree)
    if name == "calcite":
        return _stone_colour(tree) * CALCITE_TINT
    random = tree.add("ObjectInfo")["Random"]
    colour = np.array(_MATERIALS[name].colour)
    if name == "petals":  # half of the patches are white
        return tree.mix(tuple(colour), (0.8, 0.8, 0.8), tree.math("GREATER_THAN", random, 0.5))
    dark = tuple(colour * (0.6, 0.7, 0.9))
    bright = tuple(colour * (1.75, 1.3, 1.0))
    return tree.mix(dark, bright, random * random)


def _ensure_material(name: str) -> bpy.types.Material:
    """Return one of `_MATERIALS`, and make it if the file has none."""
    if (existing := find_by_role(bpy.data.materials, name)) is not None:
        return existing
    look = _MATERIALS[name]
    new, tree = material.new_material(f"Karst {name.title()}", look.colour)
    colour = _colour(tree, name) * tree.attribute("shade")["Fac"]
    shader = tree.add("BsdfDiffuse", {"Color": colour}).output
    if look.translucency:
        translucent = tree.add("BsdfTranslucent", {"Color": colour * (1.7, 1.6, 0.9)}).output
        shader = tree.mix_shaders(shader, translucent, look.translucency)
    normal = tree.add("NewGeometry")["Normal"]
    if name == "calcite":
        shader = tree.mix_shaders(shader, tree.glossy((1.0, 1.0, 1.0), CALCITE_ROUGHNESS, normal), 2 * SHEEN)
    shaders = {"ALL": shader}
    if look.is_in_caves:
        openness = tree.math("POWER", 1 - tree.attribute(SHELTER, "INSTANCER")["Fac"], 1.5)
        light = material_groups.sheltered_light(tree, normal, openness, ((0.0, 0.0, 0.0), 0.0))
        shaders["EEVEE"] = tree.add("Emission", {"Color": colour * light}).output
    for target, unhazed in shaders.items():
        for_haze = {"Shader": unhazed, "Use Plain Color": 1.0, "Plain Color": colour, "Normal": normal}
        hazy = tree.call(air_nodes.ensure_haze_group(), for_haze)
        tree.add("OutputMaterial", {"Surface": hazy.output}, target=target)
    tree.arrange()
    new[ROLE] = name
    return new


def solid_look(solid: bpy.types.Material, rock: tuple) -> tuple[float, ...]:
    """Return a material's plain colour, 1 if it takes the grass's instead, and how translucent it is."""
    name = solid.get(ROLE, "")
    if name not in _MATERIALS:
        return (*solid.diffuse_color[:3], 0.0, 0.0)
    calcite = tuple(np.multiply(rock, CALCITE_TINT).tolist())
    from_ground = {"blades": (MODEL_GAIN,) * 3, "stone": rock, "rubble": rock, "calcite": calcite}
    colour = from_ground.get(name, solid.diffuse_color[:3])
    return (*colour, float(name == "blades"), _MATERIALS[name].translucency)


@cache
def _shape(model: str, variant: int) -> Model:
    """Return one variant of a model. It is kept, since each change in Adjust Last Operation asks again."""
    return MODELS[model](np.random.RandomState(variant))


def _make_object(name: str, model: Model) -> bpy.types.Object:
    """Make an object whose mesh has both forms of a model, and whose modifier keeps one of them."""
    obj = meshes.new_object(name)
    mesh = obj.data
    parts = model.fine + model.light
    positions, triangles = joined_triangles([(part.positions, part.triangles) for part in parts])
    meshes.set_triangles(mesh, positions, triangles)
    shades = np.concatenate([np.broadcast_to(part.shade, len(part.positions)) for part in parts])
    meshes.write(mesh, "shade", shades.astype(np.float32))

    material_names = sorted({part.material for part in parts})
    for material_name in material_names:
        mesh.materials.append(_ensure_material(material_name))
    slots = [material_names.index(part.material) for part in parts]
    triangle_slots = np.repeat(slots, [len(part.triangles) for part in parts])
    mesh.attributes.new("material_index", "INT", "FACE").data.foreach_set(
        "value", meshes.as_c_ints(triangle_slots)
    )
    if {"stone", "rubble"} & set(material_names):
        meshes.shade_flat(mesh)

    is_fine = np.arange(len(positions)) < sum(len(part.positions) for part in model.fine)
    mesh.attributes.new(FINE, "BOOLEAN", "POINT").data.foreach_set("value", is_fine)
    obj.modifiers.new("Karst Detail", "NODES").node_group = ensure_detail_group()
    return obj


def _stamp(collection: bpy.types.Collection) -> str:
    """Return a stamp of a collection's name and its objects' vertices, transforms and materials."""
    parts: list[object] = [collection.name, len(collection.children)]
    for obj in collection.objects:
        points = np.empty(3 * len(getattr(obj.data, "vertices", ())), np.float32)
        if len(points):
            obj.data.attributes["position"].data.foreach_get("vector", points)
        parts += [points, obj.matrix_basis, len(obj.modifiers), *(slot.name for slot in obj.material_slots)]
    return stamps.digest(*parts)


def is_stock(collection: bpy.types.Collection) -> bool:
    """Return whether a collection is as Karst made it. A renamed, copied or edited one is the user's."""
    return AS_MADE in collection and collection[AS_MADE] == _stamp(collection)


def ensure_collection(model: str) -> bpy.types.Collection:
    """Return the stock collection with the variants of one of `MODELS`, and make it if the file has none."""
    for collection in bpy.data.collections:
        if collection.get(ROLE) == model and is_stock(collection):
            return collection
    collection = bpy.data.collections.new(f"Karst {model.title()}")
    for variant in range(VARIANTS):
        collection.objects.link(_make_object(collection.name, _shape(model, variant)))
    collection[ROLE] = model
    collection[AS_MADE] = _stamp(collection)
    return collection
