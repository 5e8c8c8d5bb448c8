"""Short names for what a saved mesh was made from, which tell whether it is out of date. Loads no numba."""

import hashlib
from collections.abc import Container

import bpy
import numpy as np

BUILT_FROM = "karst_terrain"  # a property of built collections and objects: their terrain
MADE_FROM = "karst_made_from"  # and their stamp
PLAIN_SOCKETS = {"VALUE", "INT", "BOOLEAN", "VECTOR", "RGBA"}  # kinds of socket


def digest(*parts: object) -> str:
    """Numbers are rounded, so that a farm's processors agree with the artist's."""
    digest = hashlib.blake2b(digest_size=12)
    for part in parts:
        digest.update(
            part.encode() if isinstance(part, str) else (np.round(np.asarray(part, float), 3) + 0).tobytes()
        )
        digest.update(b"|")
    return digest.hexdigest()


def digest_settings(owner: bpy.types.bpy_struct, skipped: Container[str] = ()) -> str:
    """Of what can be set on it directly. Datablocks count by name."""
    names = (prop.identifier for prop in owner.bl_rna.properties if not prop.is_readonly)
    values = (getattr(owner, name) for name in names if name not in skipped)
    plain = (
        getattr(value, "name", "") if isinstance(value, bpy.types.bpy_struct) else value for value in values
    )
    return digest(
        *(
            repr(sorted(value)) if isinstance(value, set) else value if value is not None else ""
            for value in plain
        )
    )


def digest_nodes(tree: bpy.types.NodeTree | None) -> str:
    """Of what a node tree computes, wherever its nodes lie in the editor."""
    layout, parts = bpy.types.Node.bl_rna.properties.keys(), []
    for node in tree.nodes if tree else ():
        parts += [digest_settings(node, layout), node.mute, digest_nodes(getattr(node, "node_tree", None))]
        parts += [
            socket.default_value for socket in (*node.inputs, *node.outputs) if socket.type in PLAIN_SOCKETS
        ]
        parts += [
            (stop.position, *stop.color)
            for stop in getattr(getattr(node, "color_ramp", None), "elements", ())
        ]
    for link in tree.links if tree else ():
        parts += [link.from_socket.path_from_id(), link.to_socket.path_from_id()]
    return digest(*parts)
