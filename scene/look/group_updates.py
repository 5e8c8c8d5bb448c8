"""Replaces the node groups of earlier releases with current ones, unless the user has edited them.

Links and values carry over by the names of their sockets. An edited group stays as it is, and keeps working
in the materials that use it. Loads no numba.
"""

from collections.abc import Container

import bpy

from ..blender import motion, node_groups
from ..blender.node_groups import ROLE, STRUCTURE, VERSION
from ..blender.stamps import PLAIN_SOCKETS
from . import (
    air_nodes,
    cloud_shadows,
    instancing,
    material,
    material_groups,
    plant_models,
    typed_values,
    world,
)
from .group_stamps import ORIGINAL_STAMPS

# The function that returns the current group for each role.
_MAKERS_BY_ROLE = {
    "air": air_nodes.ensure_haze_group,
    "water": material_groups.ensure_water_group,
    "shading": material_groups.ensure_shading_group,
    "detail": plant_models.ensure_detail_group,
    "sky heading": world.ensure_heading_group,
    "physical sky": world.ensure_physical_group,
    cloud_shadows.SHADOWS_ROLE: cloud_shadows.ensure_group,
    "Karst Sky": world.ensure_painted_group,
}


def update_groups(spared: Container[bpy.types.ID] = ()) -> None:
    """Bring the unedited groups that the open file uses up to date, apart from those that are `spared`."""
    typed_values.adopt_unmarked()
    used = (group for group in bpy.data.node_groups if group.users and group not in spared)
    outdated = {group for group in used if _is_older(group) and _is_unedited(group)}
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
            successor = successors.get(getattr(node, "node_tree", None))
            if successor and tree not in outdated and _can_swap(node, successor):
                _swap_group(node, successor)
    for each in stock_materials:
        material.link_surface(each)
    _remove_replaced(outdated, successors)


def _is_older(group: bpy.types.NodeTree) -> bool:
    """Return whether a group is one that an earlier release of Karst made."""
    return ROLE in group and group.get(VERSION, 1) < node_groups.GROUP_VERSION


def _is_unedited(group: bpy.types.NodeTree | None) -> bool:
    """Return whether a group, and each group in it, is the file's own and exactly as Karst made it."""
    if group is None or group.library or group.override_library:
        return False
    if group.animation_data or group.asset_data or group.use_fake_user:  # the user has taken it over
        return False
    original_stamps = {group[STRUCTURE]} if STRUCTURE in group else ORIGINAL_STAMPS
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
    # A linked or edited one would change the look, or tie the file to a library.
    return {old: new for old, new in successors.items() if _is_unedited(new)}


def _local_trees() -> list[bpy.types.NodeTree]:
    """Return every node tree of the open file itself that can hold a shader group or a geometry group."""
    owners = (*bpy.data.materials, *bpy.data.worlds, *bpy.data.lights)
    trees = [
        *(owner.node_tree for owner in owners if not (owner.library or owner.override_library)),
        *bpy.data.node_groups,
    ]
    return [tree for tree in trees if tree and not (tree.library or tree.override_library)]


def _can_swap(node: bpy.types.Node, group: bpy.types.NodeTree) -> bool:
    """Return whether a node would lose no link and no animation by taking another group."""
    own_path = node.path_from_id()
    if any(path.startswith(own_path) for path in motion.animated_paths(node.id_data)):
        return False  # keyframes and drivers find their sockets by number
    offered = {(item.in_out, item.name) for item in group.interface.items_tree if item.item_type == "SOCKET"}
    needed = {("INPUT", socket.name) for socket in node.inputs if socket.links}
    needed |= {("OUTPUT", socket.name) for socket in node.outputs if socket.links}
    return needed <= offered


def _swap_group(node: bpy.types.Node, group: bpy.types.NodeTree) -> None:
    """Give a node another group, and keep the links and values of the sockets that keep their names."""
    tree = node.id_data
    plain = (socket for socket in node.inputs if socket.type in PLAIN_SOCKETS)
    values = {(socket.name, socket.type): _copied(socket.default_value) for socket in plain}
    sources = [
        (link.from_socket, socket.name, link.is_muted) for socket in node.inputs for link in socket.links
    ]
    targets = [
        (socket.name, link.to_socket, link.is_muted) for socket in node.outputs for link in socket.links
    ]
    # Blender would keep links by the sockets' identifiers, which only count them.
    old_links = [link for socket in (*node.inputs, *node.outputs) for link in socket.links]
    for link in old_links:
        tree.links.remove(link)
    node.node_tree = None
    node.node_tree = group
    for socket in node.inputs:
        if (socket.name, socket.type) in values:
            socket.default_value = values[socket.name, socket.type]
    for source, name, is_muted in sources:
        tree.links.new(source, node.inputs[name]).is_muted = is_muted
    for name, target, is_muted in targets:
        tree.links.new(node.outputs[name], target).is_muted = is_muted


def _copied(value: object) -> object:
    """Return a socket's value in a form that outlives the socket."""
    return value[:] if hasattr(value, "__getitem__") else value


def _swap_in_modifiers(old: bpy.types.NodeTree, new: bpy.types.NodeTree) -> None:
    """Give the file's own objects the new group. Karst's modifiers have no settings to carry over."""
    for obj in bpy.data.objects:
        if not (obj.library or obj.override_library):
            for modifier in obj.modifiers:
                if modifier.type == "NODES" and modifier.node_group == old:
                    modifier.node_group = new


def _remove_replaced(
    outdated: set[bpy.types.NodeTree], successors: dict[bpy.types.NodeTree, bpy.types.NodeTree]
) -> None:
    """Delete the outdated groups that nothing needs any more, and hand their names on."""
    for old, new in successors.items():
        if old.bl_idname == "GeometryNodeTree":
            _swap_in_modifiers(old, new)
    # Deleting a group can leave those inside it unused.
    while unused := [group for group in outdated if not group.users]:
        for group in unused:
            outdated.remove(group)
            name = group.name
            successor = successors.pop(group, None)
            bpy.data.node_groups.remove(group)
            if successor and successor.name.rpartition(".")[0] == name:  # as in "Karst Sky.001"
                successor.name = name
