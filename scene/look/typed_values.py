"""Writes settings into nodes, but never over a value that the user has typed there. Loads no numba.

Each node remembers what Karst last wrote. An input that holds anything else is the user's, until it is given
the setting's value again.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import bpy
import numpy as np

from ..blender.node_groups import ROLE
from ..blender.stamps import PLAIN_SOCKETS

WRITTEN = "karst_written"  # a node's property: what Karst last wrote, by the name of the input or setting


def _rounded(value: Any) -> Any:
    """Return a number or a sequence as Blender stores it, in a form that can be compared."""
    return np.array(value, np.float32).tolist()


def _current(owner: bpy.types.bpy_struct, name: str) -> Any:
    value = getattr(owner, name)
    return value if isinstance(value, int | float) else list(value)


def free_inputs(node: bpy.types.Node) -> list[bpy.types.NodeSocket]:
    """Return a node's inputs that hold plain values, and have no link."""
    return [
        each for each in node.inputs if each.enabled and each.type in PLAIN_SOCKETS and not each.is_linked
    ]


def karst_nodes(tree: bpy.types.NodeTree | None) -> list[bpy.types.Node]:
    """Return the nodes of a tree that run Karst's groups."""
    nodes = tree.nodes if tree else ()
    return [node for node in nodes if node.type == "GROUP" and node.node_tree and ROLE in node.node_tree]


def _last_written(node: bpy.types.Node) -> dict[str, Any]:
    """Return what Karst wrote into a node. A group's other inputs count with their first values."""
    written = node[WRITTEN].to_dict() if WRITTEN in node else {}
    if node.type == "GROUP" and len(written) < len(node.inputs):
        for item in node.node_tree.interface.items_tree:
            if item.name not in written and hasattr(item, "default_value") and item.in_out == "INPUT":
                written[item.name] = _current(item, "default_value")
    return written


def write(node: bpy.types.Node, values: Mapping[str, Any]) -> None:
    """Write those of some values that a node has a free input or a setting for, by their names."""
    places = {each.name: (each, "default_value") for each in free_inputs(node) if each.name in values}
    places |= {name: (node, name) for name in values.keys() & node.bl_rna.properties.keys()}
    before = _last_written(node)
    written = dict(before)
    for name, (owner, setting) in places.items():
        current, value = _current(owner, setting), _rounded(values[name])
        # Writing an equal value would still restart a rendered viewport.
        if current != value and current == written.get(name, current):
            setattr(owner, setting, value)
            current = _current(owner, setting)
            written[name] = current
        elif current == value:
            written[name] = current
    if written != before:
        node[WRITTEN] = written


def has_typed_values(node: bpy.types.Node) -> bool:
    """Return whether any of a group node's inputs holds a value of the user's."""
    written = _last_written(node)
    return any(_current(each, "default_value") != written[each.name] for each in free_inputs(node))


def adopt(node: bpy.types.Node, names: Iterable[str]) -> None:
    """Count the present values of some of a node's inputs or settings as written by Karst."""
    written = _last_written(node)
    inputs = {each.name: each for each in free_inputs(node)}
    for name in names:
        written[name] = _current(inputs[name], "default_value") if name in inputs else _current(node, name)
    node[WRITTEN] = written


def adopt_unmarked() -> None:
    """Adopt all values in the nodes of an earlier release, which wrote over whatever was typed."""
    for owner in (*bpy.data.materials, *bpy.data.worlds):
        for node in karst_nodes(owner.node_tree):
            if WRITTEN not in node:
                adopt(node, (each.name for each in free_inputs(node)))
