"""Finds Karst's own node groups in a file, and tells their version and whether the user has edited them."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any

import bpy
import numpy as np

from . import stamps

# Raise this whenever a group's nodes or sockets change. `look/group_updates.py` then renews older files.
GROUP_VERSION = 7

# Properties of Karst's datablocks.
ROLE = "karst_role"  # what it is for, by which it is found whatever the user renames it to
VERSION = "karst_version"  # of a node group; those of version 1 lack it
AS_MADE = "karst_as_made"  # a stamp of its main values, from before the user could change it
STRUCTURE = "karst_structure"  # a node group's `structure_stamp`, from the same time

_ARITHMETIC_NODES = {"MATH", "VECT_MATH", "MAP_RANGE", "MIX", "COMBXYZ"}
# The settings that decide what the nodes in Karst's groups compute.
_NODE_SETTINGS = (
    *("operation", "use_clamp", "data_type", "blend_type", "clamp_result", "interpolation_type"),
    *("clamp", "clamp_factor", "factor_mode", "label"),
    *("attribute_name", "attribute_type", "vector_type", "convert_from", "convert_to", "distribution"),
    *("projection", "projection_blend", "interpolation", "extension", "noise_dimensions", "domain", "mode"),
)

MakeGroup = Callable[[], bpy.types.NodeTree]


def find_by_role(blocks: Iterable[bpy.types.ID], role: str) -> Any:
    """Return the first of some datablocks that has this role, or None."""
    return next((block for block in blocks if block.get(ROLE) == role), None)


def is_current(group: bpy.types.NodeTree) -> bool:
    """Return whether a group was made for this release's sockets and rules."""
    return group.get(VERSION, 1) == GROUP_VERSION


def find_group(role: str) -> bpy.types.NodeTree | None:
    """Return the file's current group with this role, if it has one."""
    return find_by_role(filter(is_current, bpy.data.node_groups), role)


def shared_group(role: str) -> Callable[[MakeGroup], MakeGroup]:
    """Decorate a function that makes a group, so that it makes one only if the file has none."""

    def decorate(make: MakeGroup) -> MakeGroup:
        @wraps(make)
        def find_or_make() -> bpy.types.NodeTree:
            if (group := find_group(role)) is None:
                group = make()
                group[ROLE] = role
            return group

        return find_or_make

    return decorate


def mark_as_made(group: bpy.types.NodeTree) -> None:
    """Note on a finished group its version, and what it is like before any edit."""
    group[VERSION] = GROUP_VERSION
    group[AS_MADE] = _arithmetic_stamp(group)


def store_structure(group: bpy.types.NodeTree) -> None:
    """Note the stamp of a finished group whose nodes depend on the file, so that edits can be told later."""
    group[STRUCTURE] = structure_stamp(group)


def is_as_made(group: bpy.types.NodeTree | None) -> bool:
    """Return whether a group, and each group in it, still has the nodes and numbers that it was given."""
    if group is None:
        return False
    if AS_MADE in group and group[AS_MADE] != _arithmetic_stamp(group):
        return False
    return all(is_as_made(node.node_tree) for node in group.nodes if node.type == "GROUP")


def _unlinked_inputs(node: bpy.types.Node) -> list[bpy.types.NodeSocket]:
    """Return the inputs whose own values take effect: enabled, unlinked, and holding plain numbers."""
    inputs = (socket for socket in node.inputs if socket.enabled and not socket.is_linked)
    return [socket for socket in inputs if socket.type in stamps.PLAIN_SOCKETS]


def _arithmetic_stamp(group: bpy.types.NodeTree) -> str:
    """Return a stamp of a group's operations and their numbers, which newer Blenders leave as they are.

    Saved files hold this stamp, so the way it is worked out must never change.
    """
    nodes = [node for node in group.nodes if node.type in _ARITHMETIC_NODES]
    values = [socket.default_value for node in nodes for socket in _unlinked_inputs(node)]
    operations = repr([(getattr(node, "operation", ""), node.mute) for node in group.nodes])
    return stamps.digest(len(group.links), operations, np.hstack([0, *values]))


def structure_stamp(group: bpy.types.NodeTree) -> str:
    """Return a stamp of every socket, node, setting, value and link of a group, but not of its layout.

    A newer Blender may convert a node, and so change the stamp. At worst the group then counts as edited.
    """
    numbers = {node: number for number, node in enumerate(group.nodes)}
    parts: list[object] = [item.name for item in group.interface.items_tree]
    for node in group.nodes:
        blocks = filter(None, (getattr(node, "image", None), getattr(node, "node_tree", None)))
        block_names = [block.get(ROLE, block.name) for block in blocks]
        settings = [getattr(node, name, None) for name in _NODE_SETTINGS]
        parts.append(repr([node.bl_idname, node.mute, settings, block_names]))
        # Zeros are left out, since newer Blenders add inputs that are 0.
        for socket in _unlinked_inputs(node):
            if np.any(socket.default_value):
                parts += [socket.identifier, socket.default_value]
    links = []
    for link in group.links:
        if not link.is_muted:
            start = numbers[link.from_node], link.from_socket.identifier
            end = numbers[link.to_node], link.to_socket.identifier
            links.append((*start, *end))
    return stamps.digest(*parts, repr(sorted(links)))
