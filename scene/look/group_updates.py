"""Replaces the node groups of earlier releases with current ones, unless the user has edited them.

Links and values carry over by the names of their sockets. An edited group stays as it is, and keeps working
in the materials that use it. Loads no numba.
"""

import bpy

from ..blender import node_groups
from ..blender.node_groups import ROLE, STRUCTURE, VERSION
from ..blender.stamps import PLAIN_SOCKETS
from . import instancing, material, material_groups, plant_models, sky

# Groups of version 1 do not hold their own `structure_stamp`. These are the stamps that they were made with.
# A surface with the user's images, or a group of plants, has a stamp of its own, and so is left as it is.
_VERSION_1_STRUCTURES = {
    "6725fd121b788b92b79fcbe1",  # Karst Axes
    "40ac990e5f437590218dbfa2",  # Karst Bent Positions
    "76a9c411b2363f1b743a988c",  # Karst Blend
    "491be1f9a12e9e4f68c8c603",  # Karst Block Tone
    "b1d9d79c6acaf4a9635f57c4",  # Karst Cover
    "38ca053d17831aabe834435e",  # Karst Detail
    "41c788349c72a1ed0c272917",  # Karst Habitat
    "2b9f555e320d6709d51662a6",  # Karst Haze
    "4c268f0f73882f4860fa35ad",  # Karst Normal Map
    "b35f383caa3c7cfd1407e686",  # Karst Paint
    "ad07f171c6f40cd62282300d",  # Karst Patterns
    "e0af2355721b6d5ed8046bc6",  # Karst Relief
    "852a66485ed061c2ee966ecc",  # Karst Shading
    "cc170f81b8be02e417d9a5a2",  # Karst Sky
    "c88b548719558c15d28ec491",  # Karst Strata
    "f8fbcd404fc9c0e019df9b49",  # Karst Surface
    "50847fe342e67b33f8e4eec5",  # Karst Tints
    "24077b6f6234befab12ff18b",  # Karst Water
    "e6358a5b71c228a9dab3320a",  # Karst Water Surface
}
# The function that returns the current group for each role.
_MAKERS_BY_ROLE = {
    "air": material_groups.ensure_haze_group,
    "water": material_groups.ensure_water_group,
    "shading": material_groups.ensure_shading_group,
    "detail": plant_models.ensure_detail_group,
    "Karst Sky": sky.ensure_sky_group,
}


def update_groups() -> None:
    """Bring the open file's unedited groups up to date."""
    outdated = {group for group in bpy.data.node_groups if _is_older(group) and _is_unedited(group)}
    scatter_groups = [group for group in outdated if group[ROLE] == instancing.SCATTER_ROLE]
    for group in scatter_groups:
        outdated.remove(group)
        if group.get(instancing.MODELS):
            instancing.rebuild_group(group)  # in place: each belongs to one collection, and has no settings
    if not outdated:
        return
    stock_materials = [
        each for each in bpy.data.materials if not each.library and material.has_stock_links(each)
    ]
    successors = _make_successors(outdated)
    for tree in _local_trees():
        for node in tree.nodes:
            if tree not in outdated and getattr(node, "node_tree", None) in successors:
                _swap_group(node, successors[node.node_tree])
    for each in stock_materials:
        material.link_surface(each)
    _remove_replaced(outdated, successors)


def _is_older(group: bpy.types.NodeTree) -> bool:
    """Return whether a group is one that an earlier release of Karst made, and is not linked."""
    return ROLE in group and not group.library and group.get(VERSION, 1) < node_groups.GROUP_VERSION


def _is_unedited(group: bpy.types.NodeTree | None) -> bool:
    """Return whether a group, and each group in it, is exactly as Karst made it."""
    if group is None:
        return False
    original_stamps = {group[STRUCTURE]} if STRUCTURE in group else _VERSION_1_STRUCTURES
    inner = (node.node_tree for node in group.nodes if node.type == "GROUP")
    return node_groups.structure_stamp(group) in original_stamps and all(map(_is_unedited, inner))


def _make_successors(outdated: set[bpy.types.NodeTree]) -> dict[bpy.types.NodeTree, bpy.types.NodeTree]:
    """Return the current group for each outdated one that still has a counterpart."""
    successors = {}
    for group in outdated:
        if group[ROLE] == material_groups.SURFACE_ROLE:
            images = dict(group[material_groups.PICTURES])
            if all(images.values()):  # one may have been deleted
                successors[group] = material_groups.ensure_surface_group(images)
        elif group[ROLE] in _MAKERS_BY_ROLE:
            successors[group] = _MAKERS_BY_ROLE[group[ROLE]]()
    # Making those has also made the groups of the single rules inside them.
    for group in outdated - successors.keys():
        if group[ROLE] != material_groups.SURFACE_ROLE and (current := node_groups.find_group(group[ROLE])):
            successors[group] = current
    return successors


def _local_trees() -> list[bpy.types.NodeTree]:
    """Return every node tree of the open file itself that can hold a shader group or a geometry group."""
    owners = (*bpy.data.materials, *bpy.data.worlds, *bpy.data.lights)
    trees = [*(owner.node_tree for owner in owners if not owner.library), *bpy.data.node_groups]
    return [tree for tree in trees if tree and not tree.library]


def _swap_group(node: bpy.types.Node, group: bpy.types.NodeTree) -> None:
    """Give a node another group, and keep the links and values of the sockets that keep their names."""
    tree = node.id_data
    plain = (socket for socket in node.inputs if socket.type in PLAIN_SOCKETS)
    values = {(socket.name, socket.type): _copied(socket.default_value) for socket in plain}
    sources = [(link.from_socket, socket.name) for socket in node.inputs for link in socket.links]
    targets = [(socket.name, link.to_socket) for socket in node.outputs for link in socket.links]
    # Blender would keep links by the sockets' identifiers, which only count them.
    old_links = [link for socket in (*node.inputs, *node.outputs) for link in socket.links]
    for link in old_links:
        tree.links.remove(link)
    node.node_tree = None
    node.node_tree = group
    for socket in node.inputs:
        if (socket.name, socket.type) in values:
            socket.default_value = values[socket.name, socket.type]
    for source, name in sources:
        if name in node.inputs:
            tree.links.new(source, node.inputs[name])
    for name, target in targets:
        if name in node.outputs:
            tree.links.new(node.outputs[name], target)


def _copied(value: object) -> object:
    """Return a socket's value in a form that outlives the socket."""
    return value[:] if hasattr(value, "__getitem__") else value


def _remove_replaced(
    outdated: set[bpy.types.NodeTree], successors: dict[bpy.types.NodeTree, bpy.types.NodeTree]
) -> None:
    """Delete the outdated groups that nothing needs any more, and hand their names on."""
    for old, new in successors.items():
        new.use_fake_user |= old.use_fake_user
        old.use_fake_user = False
        if old.bl_idname == "GeometryNodeTree":
            old.user_remap(new)  # in modifiers
    # Deleting a group can leave those inside it unused.
    while unused := [group for group in outdated if not group.users]:
        for group in unused:
            outdated.remove(group)
            name = group.name
            successor = successors.pop(group, None)
            bpy.data.node_groups.remove(group)
            if successor and successor.name.rpartition(".")[0] == name:  # as in "Karst Sky.001"
                successor.name = name
