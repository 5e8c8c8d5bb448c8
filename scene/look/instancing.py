"""The Geometry Nodes that put a collection's models on points."""

from typing import TypeAlias

import bpy
from mathutils import Matrix

from ..blender.node_groups import ROLE, store_structure
from ..blender.nodes import NodeBuilder, Socket
from ..blender.space import is_terrain
from ..blender.stamps import BUILT_FROM
from ..session import terrains

# Properties of a group that scatters a collection.
MODELS = "karst_models"  # the collection
LISTED = "karst_listed"  # the `listing` of that collection when the nodes were made
IS_REALIZED = "karst_realized"  # whether the models are realized, to take their pass index from the terrain

MODIFIER = "Karst Plants"  # the name of the modifier that runs such a group
SCATTER_ROLE = "instancing"

# A model is either an object followed by its descendants, or a child collection.
Model: TypeAlias = list[bpy.types.Object] | bpy.types.Collection


def _models(collection: bpy.types.Collection) -> list[Model]:
    """Return a collection's models, without terrains, what is built from them, and what renders hide."""
    families: dict[bpy.types.Object, list[bpy.types.Object]] = {}
    members = {obj for obj in collection.objects if not is_terrain(obj) and BUILT_FROM not in obj}
    for obj in sorted(members, key=lambda obj: obj.name):
        root = obj
        while root.parent in members:
            root = root.parent
        if obj.hide_render or root.hide_render:
            continue
        family = families.setdefault(root, [root])
        if obj != root:
            family.append(obj)
    children = [
        child
        for child in collection.children
        if not (child.hide_render or BUILT_FROM in child or any(map(is_terrain, child.all_objects)))
    ]
    return [*families.values(), *children]


def listing(collection: bpy.types.Collection) -> str:
    """Return a text that names a collection's models, for noticing when they change."""
    names = []
    for model in _models(collection):
        names.append([obj.name for obj in model] if isinstance(model, list) else model.name)
    return repr(names)


def _add_model(tree: NodeBuilder, model: Model) -> Socket:
    """Add the nodes for a model as it looks in the scene, but at the origin, and return its geometry.

    An object's own origin goes there, and a collection's Instance Offset.
    """
    if isinstance(model, bpy.types.Collection):
        return tree.add("GeometryNodeCollectionInfo", {"Collection": model}).output
    members = [tree.add("GeometryNodeObjectInfo", {"Object": obj, "As Instance": True}) for obj in model]
    root = members[0]
    parts = []
    for member in members:
        inputs = {name: member[name] for name in ("Geometry", "Rotation", "Scale")}
        inputs["Translation"] = member["Location"] - root["Location"]
        parts.append(tree.add("GeometryNodeTransform", inputs).output)
    return _add_multi_input(tree, "GeometryNodeJoinGeometry", parts)


def placed_members(
    collection: bpy.types.Collection, depsgraph: bpy.types.Depsgraph
) -> list[list[tuple[bpy.types.Object, Matrix]]]:
    """Return each model's evaluated objects, with the matrices that `_add_model` gives them.

    They are in the order of their numbers, which is that of Blender's sockets with several links: last first.
    """
    models = []
    for model in reversed(_models(collection)):
        objects = (
            model if isinstance(model, list) else [obj for obj in model.all_objects if not obj.hide_render]
        )
        members = [obj.evaluated_get(depsgraph) for obj in objects]
        origin = members[0].matrix_world.translation if isinstance(model, list) else model.instance_offset
        models.append([(obj, Matrix.Translation(-origin) @ obj.matrix_world) for obj in members])
    return models


def _add_multi_input(tree: NodeBuilder, kind: str, parts: list[Socket]) -> Socket:
    """Add a node whose one input takes many geometries, and return its output."""
    node = tree.add(kind)
    for part in parts:
        tree.feed(node.node.inputs["Geometry"], part)
    return node.output


def _scatters(terrain: bpy.types.Object, collection: bpy.types.Collection) -> bool:
    """Return whether any of a terrain's kinds of plant has its models in this collection."""
    return any(plant.collection == collection for plant in terrain.karst.plants)


def ensure_group(collection: bpy.types.Collection) -> bpy.types.NodeTree:
    """Return the group that scatters a collection, and make or rebuild it if need be."""
    groups = (each for each in bpy.data.node_groups if each.get(MODELS) == collection and not each.library)
    group = next(groups, None)
    listed = listing(collection)
    # Blender gives an instanced object its own pass index, and instanced geometry that of its instancer.
    is_realized = any(terrain.pass_index and _scatters(terrain, collection) for terrain in terrains.in_file())
    if group and group.get(LISTED) == listed and group.get(IS_REALIZED, False) == is_realized:
        return group
    if group is None:
        sockets = {"Geometry": "Geometry"}
        builder, _ = NodeBuilder.new_group(f"Karst Scatter {collection.name}", sockets, sockets, "Geometry")
        group = builder.tree
        group.is_modifier = True
        group[ROLE] = SCATTER_ROLE
        group[MODELS] = collection
    group[LISTED] = listed
    group[IS_REALIZED] = is_realized
    rebuild_group(group)
    return group


def rebuild_group(group: bpy.types.NodeTree) -> None:
    """Replace the nodes of a group that scatters a collection.

    Collection Info alone would either drop the objects' rotation and scale or keep their places, and would
    part children from their parents.
    """
    tree = NodeBuilder(group)
    points = tree.add("NodeGroupInput")["Geometry"]
    parts = [_add_model(tree, model) for model in _models(group[MODELS])]
    if group.get(IS_REALIZED):
        parts = [tree.add("GeometryNodeRealizeInstances", {"Geometry": part}).output for part in parts]

    def attribute(name: str, kind: str) -> Socket:
        return tree.add("GeometryNodeInputNamedAttribute", {"Name": name}, data_type=kind)["Attribute"]

    inputs = {
        "Points": points,
        "Instance": _add_multi_input(tree, "GeometryNodeGeometryToInstance", parts),
        "Pick Instance": True,
        "Instance Index": attribute("model", "FLOAT"),
        "Rotation": attribute("rotation", "FLOAT_VECTOR"),
        "Scale": attribute("scale", "FLOAT"),
    }
    tree.finish_group({"Geometry": tree.add("GeometryNodeInstanceOnPoints", inputs).output})
    store_structure(group)


def models_of(obj: bpy.types.Object) -> bpy.types.Collection | None:
    """Return the collection that an object of plants scatters, or None for any other object."""
    modifier = obj.modifiers.get(MODIFIER)
    return modifier.node_group.get(MODELS) if modifier and modifier.node_group else None


def update_group_of(obj: bpy.types.Object) -> None:
    """Bring the nodes of an object of plants up to date."""
    if (models := models_of(obj)) and not obj.library:
        obj.modifiers[MODIFIER].node_group = ensure_group(models)
