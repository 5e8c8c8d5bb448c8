"""The Geometry Nodes that put a collection's models on points."""

from typing import TypeAlias

import bpy

from . import live
from .nodes import ROLE, Socket, Tree
from .stamps import BUILT_FROM

MODELS, LISTED = (
    "karst_models",
    "karst_listed",
)  # properties of a group: its collection, and `listing` of that
IS_REALIZED = "karst_realized"  # another: whether its models take their pass index from the terrain
MODIFIER = "Karst Plants"

Model: TypeAlias = list[bpy.types.Object] | bpy.types.Collection  # an object and its children, or a child


def _models(collection: bpy.types.Collection) -> list[Model]:
    families: dict[bpy.types.Object, list[bpy.types.Object]] = {}
    members = {obj for obj in collection.objects if not obj.karst.format_version and BUILT_FROM not in obj}
    for obj in sorted(members, key=lambda obj: obj.name):
        root = obj
        while root.parent in members:
            root = root.parent
        if not (obj.hide_render or root.hide_render):
            families.setdefault(root, [root]).extend([obj] if obj != root else [])
    children = [
        child
        for child in collection.children
        if not (
            child.hide_render
            or BUILT_FROM in child
            or any(obj.karst.format_version for obj in child.all_objects)
        )
    ]
    return [*families.values(), *children]


def listing(collection: bpy.types.Collection) -> str:
    return repr(
        [
            [obj.name for obj in model] if isinstance(model, list) else model.name
            for model in _models(collection)
        ]
    )


def _geometry(tree: Tree, model: Model) -> Socket:
    """As it looks in the scene, but at the origin."""
    if not isinstance(model, list):
        return tree.node("GeometryNodeCollectionInfo", model)[0]
    members = [
        {each.output.name: each for each in tree.node("GeometryNodeObjectInfo", obj, True)} for obj in model
    ]
    return _gathered(
        tree,
        "GeometryNodeJoinGeometry",
        [
            tree.node(
                "GeometryNodeTransform",
                member["Geometry"],
                Translation=member["Location"] - members[0]["Location"],
                Rotation=member["Rotation"],
                Scale=member["Scale"],
            )[0]
            for member in members
        ],
    )


def _gathered(tree: Tree, kind: str, parts: list[Socket]) -> Socket:
    (result,) = tree.node(kind)
    for part in parts:
        tree.tree.links.new(part.output, result.output.node.inputs[0])
    return result


def group_for(collection: bpy.types.Collection) -> bpy.types.NodeTree:
    """Collection Info alone would either drop the objects' rotation and scale or keep their places, and would
    part children from their parents."""
    group, listed = (
        next(
            (each for each in bpy.data.node_groups if each.get(MODELS) == collection and not each.library),
            None,
        ),
        listing(collection),
    )
    # Blender gives an instanced object its own pass index, and instanced geometry that of its instancer.
    is_realized = any(
        terrain.pass_index and any(plant.collection == collection for plant in terrain.karst.plants)
        for terrain in live.terrains()
    )
    if group and group.get(LISTED) == listed and group.get(IS_REALIZED, False) == is_realized:
        return group
    sockets = {"Geometry": "Geometry"}
    tree = (
        Tree(group)
        if group
        else Tree.group(f"Karst Scatter {collection.name}", sockets, sockets, "Geometry")[0]
    )
    tree.tree.nodes.clear()
    points = tree.node("NodeGroupInput")[0]
    parts = [_geometry(tree, model) for model in _models(collection)]
    if is_realized:
        parts = [tree.node("GeometryNodeRealizeInstances", part)[0] for part in parts]
    models = _gathered(tree, "GeometryNodeGeometryToInstance", parts)
    model, rotation, scale = (
        tree.node("GeometryNodeInputNamedAttribute", name, data_type=kind)[0]
        for name, kind in (("model", "FLOAT"), ("rotation", "FLOAT_VECTOR"), ("scale", "FLOAT"))
    )
    picking = {"Pick Instance": True, "Instance Index": model}
    group = tree.finish_group(
        *tree.node(
            "GeometryNodeInstanceOnPoints", points, Instance=models, Rotation=rotation, Scale=scale, **picking
        )
    )
    group[ROLE], group[MODELS], group[LISTED], group.is_modifier = "instancing", collection, listed, True
    group[IS_REALIZED] = is_realized
    return group


def models_of(obj: bpy.types.Object) -> bpy.types.Collection | None:
    """Return the collection that an object of plants scatters, or None for any other object."""
    modifier = obj.modifiers.get(MODIFIER)
    return modifier.node_group.get(MODELS) if modifier and modifier.node_group else None


def update_group_of(obj: bpy.types.Object) -> None:
    """Bring the nodes of an object of plants up to date."""
    if (models := models_of(obj)) and not obj.library:
        obj.modifiers[MODIFIER].node_group = group_for(models)
