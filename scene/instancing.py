"""The Geometry Nodes that put a collection's models on points."""

from typing import TypeAlias

import bpy

from .nodes import ROLE, Socket, Tree
from .stamps import BUILT_FROM

MODELS, LISTED = (
    "karst_models",
    "karst_listed",
)  # properties of a group: its collection, and `listing` of that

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
    if group and group.get(LISTED) == listed:
        return group
    sockets = {"Geometry": "Geometry"}
    tree = (
        Tree(group)
        if group
        else Tree.group(f"Karst Scatter {collection.name}", sockets, sockets, "Geometry")[0]
    )
    tree.tree.nodes.clear()
    points = tree.node("NodeGroupInput")[0]
    models = _gathered(
        tree, "GeometryNodeGeometryToInstance", [_geometry(tree, model) for model in _models(collection)]
    )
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
    return group
