"""The Geometry Nodes that put a collection's models on points."""

from typing import TypeAlias

import bpy

from ..blender.node_groups import ROLE
from ..blender.nodes import NodeBuilder, Socket
from ..blender.stamps import BUILT_FROM
from ..session import terrains

MODELS, LISTED = (
    "karst_models",
    "karst_listed",
)  # properties of a group: its collection, and `listing` of that
IS_REALIZED = "karst_realized"  # another: whether its models take their pass index from the terrain
MODIFIER = "Karst Plants"
SCATTER_ROLE = "instancing"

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


def _geometry(tree: NodeBuilder, model: Model) -> Socket:
    """Return a model as it looks in the scene, but at the origin."""
    if not isinstance(model, list):
        return tree.add("GeometryNodeCollectionInfo", {"Collection": model}).output
    members = [tree.add("GeometryNodeObjectInfo", {"Object": obj, "As Instance": True}) for obj in model]
    root = members[0]
    parts = []
    for member in members:
        inputs = {name: member[name] for name in ("Geometry", "Rotation", "Scale")}
        inputs["Translation"] = member["Location"] - root["Location"]
        parts.append(tree.add("GeometryNodeTransform", inputs).output)
    return _gathered(tree, "GeometryNodeJoinGeometry", parts)


def _gathered(tree: NodeBuilder, kind: str, parts: list[Socket]) -> Socket:
    """Add a node whose one input takes many geometries, and return its output."""
    node = tree.add(kind)
    for part in parts:
        tree.feed(node.node.inputs["Geometry"], part)
    return node.output


def ensure_group(collection: bpy.types.Collection) -> bpy.types.NodeTree:
    """Return the group that scatters a collection, and make or rebuild it if need be."""
    groups = (each for each in bpy.data.node_groups if each.get(MODELS) == collection and not each.library)
    group = next(groups, None)
    listed = listing(collection)
    # Blender gives an instanced object its own pass index, and instanced geometry that of its instancer.
    is_realized = any(
        terrain.pass_index and any(plant.collection == collection for plant in terrain.karst.plants)
        for terrain in terrains.in_file()
    )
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
    parts = [_geometry(tree, model) for model in _models(group[MODELS])]
    if group.get(IS_REALIZED):
        parts = [tree.add("GeometryNodeRealizeInstances", {"Geometry": part}).output for part in parts]

    def attribute(name: str, kind: str) -> Socket:
        return tree.add("GeometryNodeInputNamedAttribute", {"Name": name}, data_type=kind)["Attribute"]

    inputs = {
        "Points": points,
        "Instance": _gathered(tree, "GeometryNodeGeometryToInstance", parts),
        "Pick Instance": True,
        "Instance Index": attribute("model", "FLOAT"),
        "Rotation": attribute("rotation", "FLOAT_VECTOR"),
        "Scale": attribute("scale", "FLOAT"),
    }
    tree.finish_group({"Geometry": tree.add("GeometryNodeInstanceOnPoints", inputs).output})


def models_of(obj: bpy.types.Object) -> bpy.types.Collection | None:
    """Return the collection that an object of plants scatters, or None for any other object."""
    modifier = obj.modifiers.get(MODIFIER)
    return modifier.node_group.get(MODELS) if modifier and modifier.node_group else None


def update_group_of(obj: bpy.types.Object) -> None:
    """Bring the nodes of an object of plants up to date."""
    if (models := models_of(obj)) and not obj.library:
        obj.modifiers[MODIFIER].node_group = ensure_group(models)
