"""Turns the rules of `core/shading` into nodes, with a group for each rule that has a name."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import bpy
import numpy as np

from ...core.shading import patterns
from ...core.shading.maths import BOX_BLEND, Value
from ..blender.node_groups import ROLE, find_by_role, find_group
from ..blender.nodes import NodeBuilder, Socket, is_vector

_OPERATIONS = {
    "min": "MINIMUM",
    "max": "MAXIMUM",
    "abs": "ABSOLUTE",
    "floor": "FLOOR",
    "fract": "FRACTION",
    "greater": "GREATER_THAN",
    "sin": "SINE",
    "exp": "EXPONENT",
    "sqrt": "SQRT",
    "dot": "DOT_PRODUCT",
    "cross": "CROSS_PRODUCT",
    "normalize": "NORMALIZE",
}


def existing_pattern(name: str) -> bpy.types.Image | None:
    return find_by_role(bpy.data.images, name)


def ensure_pattern(name: str) -> bpy.types.Image:
    if (image := existing_pattern(name)) is None:
        image = bpy.data.images.new(f"Karst {name.title()}", patterns.SIZE, patterns.SIZE, is_data=True)
        image[ROLE] = name
        image.pixels.foreach_set(
            np.pad(patterns.paint(name), ((0, 0), (0, 0), (0, 1)), constant_values=1).ravel()
        )
        image.pack()
    return image


def title(name: str) -> str:
    return name.replace("_", " ").title()


def _by_socket(values: dict[str, Any]) -> dict[str, Value]:
    """Return named values by the names of their sockets. A record has one socket for each of its fields."""
    sockets: dict[str, Value] = {}
    for name, value in values.items():
        if hasattr(value, "_fields"):
            sockets |= {title(f"{name} {field}"): part for field, part in value._asdict().items()}
        else:
            sockets[title(name)] = value
    return sockets


def _socket_types(sockets: dict[str, Value]) -> dict[str, str]:
    return {name: "Vector" if is_vector(value) else "Float" for name, value in sockets.items()}


class Nodes:
    def __init__(self, tree: NodeBuilder, images: Mapping[str, bpy.types.Image] | None = None) -> None:
        self._tree, self._images = tree, images or {}
        self.pictures: Any = self._images.keys()

    def apply(self, operation: str, *operands: Value) -> Socket:
        if operation == "random":
            (cell,) = operands
            return self._tree.add("TexWhiteNoise", {"Vector": cell})["Value"]
        return self._tree.math(_OPERATIONS[operation], *operands)

    def ramp(self, start: Value, end: Value, value: Value) -> Socket:
        return self._tree.ramp((start, end), value)

    def mix(self, low: Value, high: Value, share: Value) -> Socket:
        kind = "VECTOR" if is_vector(low) or is_vector(high) else "FLOAT"
        return self._tree.mix(low, high, share, data_type=kind)

    def vector(self, x: Value, y: Value, z: Value) -> Socket:
        return self._tree.add("CombineXYZ", {"X": x, "Y": y, "Z": z}, hide=True).output

    def parts(self, vector: Value) -> tuple[Socket, Socket, Socket]:
        node = self._tree.add("SeparateXYZ", {"Vector": vector}, hide=True)
        return node["X"], node["Y"], node["Z"]

    def flat(self, picture: str, place: Value) -> Socket:
        return self._tree.add("TexImage", {"Vector": place}, image=ensure_pattern(picture), hide=True)[
            "Color"
        ]

    def boxed(self, picture: str, position: Value, tiling: Value) -> Socket:
        image = self._images.get(picture) or ensure_pattern(picture)
        inputs = {"Vector": position / tiling}
        node = self._tree.add(
            "TexImage", inputs, image=image, projection="BOX", projection_blend=BOX_BLEND, hide=True
        )
        return node["Color"]

    def group(self, name: str, rule: Callable[..., Any], arguments: tuple) -> Any:
        signature = inspect.signature(rule)
        _, *parameters = signature.parameters  # the first takes this object
        named = dict(zip(parameters, arguments, strict=True))
        node = self._tree.call(find_group(name) or _make_group(name, rule, named), _by_socket(named))
        result_type = signature.return_annotation
        return result_type(*(node[title(field)] for field in result_type._fields))


def _make_group(name: str, rule: Callable[..., Any], arguments: dict[str, Any]) -> bpy.types.NodeTree:
    """Make the group for a rule. Its sockets have the types of these arguments."""
    tree, inputs = NodeBuilder.new_group(name, _socket_types(_by_socket(arguments)), {})
    inside = []
    for parameter, value in arguments.items():
        if hasattr(value, "_fields"):
            inside.append(type(value)(*(inputs[title(f"{parameter} {field}")] for field in value._fields)))
        else:
            inside.append(inputs[title(parameter)])
    results = _by_socket(rule(Nodes(tree), *inside)._asdict())
    for output, kind in _socket_types(results).items():
        tree.tree.interface.new_socket(output, in_out="OUTPUT", socket_type=f"NodeSocket{kind}")
    group = tree.finish_group(results)
    group[ROLE] = name
    return group
