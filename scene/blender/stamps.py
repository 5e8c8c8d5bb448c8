"""Stamps: hashes of what a saved mesh was made from, which tell whether it is out of date. Loads no numba."""

import hashlib
from collections.abc import Container

import bpy
import numpy as np

# Properties of built collections and objects.
BUILT_FROM = "karst_terrain"  # their terrain
MADE_FROM = "karst_made_from"  # their stamp

PLAIN_SOCKETS = {"VALUE", "INT", "BOOLEAN", "VECTOR", "RGBA"}  # the types of socket that hold only numbers


def digest(*parts: object) -> str:
    """Return a stamp of some texts, numbers and arrays.

    Numbers are rounded to three decimals, so that a render farm's processors agree with the artist's.
    """
    hasher = hashlib.blake2b(digest_size=12)
    for part in parts:
        if isinstance(part, str):
            hasher.update(part.encode())
        else:
            rounded = np.round(np.asarray(part, float), 3) + 0  # adding 0 turns -0.0 into 0.0
            hasher.update(rounded.tobytes())
        hasher.update(b"|")
    return hasher.hexdigest()


def digest_settings(owner: bpy.types.bpy_struct, skipped: Container[str] = ()) -> str:
    """Return a stamp of the properties that can be set directly on some Blender data."""
    names = (prop.identifier for prop in owner.bl_rna.properties if not prop.is_readonly)
    return digest(*(_as_part(getattr(owner, name)) for name in names if name not in skipped))


def _as_part(value: object) -> object:
    """Return a property's value in a form that `digest` takes. Datablocks count by name."""
    if isinstance(value, bpy.types.bpy_struct):
        value = getattr(value, "name", "")
    if isinstance(value, set):
        return repr(sorted(value))
    return "" if value is None else value


def digest_nodes(tree: bpy.types.NodeTree | None) -> str:
    """Return a stamp of what a node tree computes, wherever its nodes lie in the editor."""
    if not tree:
        return digest()
    layout = bpy.types.Node.bl_rna.properties.keys()  # what every node has, such as its location
    parts = []
    for node in tree.nodes:
        parts += [digest_settings(node, layout), node.mute, digest_nodes(getattr(node, "node_tree", None))]
        sockets = (*node.inputs, *node.outputs)
        parts += [socket.default_value for socket in sockets if socket.type in PLAIN_SOCKETS]
        ramp = getattr(node, "color_ramp", None)
        parts += [(stop.position, *stop.color) for stop in getattr(ramp, "elements", ())]
    for link in tree.links:
        parts += [link.from_socket.path_from_id(), link.to_socket.path_from_id()]
    return digest(*parts)
