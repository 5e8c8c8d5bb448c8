"""Turns the rules of `core/shading` into nodes, with a group for each rule that has a name."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import bpy
import numpy as np

from ...core.air.weather import Air
from ...core.shading import patterns
from ...core.shading.maths import BOX_BLEND, Value
from ..blender.node_groups import ROLE, find_by_role, find_group
from ..blender.nodes import Node, NodeBuilder, Socket, is_vector
from . import air

# The Math or Vector Math operation for each name that `Maths.apply` takes.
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
    """Return the file's image of one of Karst's own pictures, or None if it has none."""
    return find_by_role(bpy.data.images, name)


def ensure_pattern(name: str) -> bpy.types.Image:
    """Return the image of one of Karst's own pictures, and make and pack it if the file has none."""
    if (image := existing_pattern(name)) is None:
        image = bpy.data.images.new(f"Karst {name.title()}", patterns.SIZE, patterns.SIZE, is_data=True)
        image[ROLE] = name
        with_alpha = np.pad(patterns.paint(name), ((0, 0), (0, 0), (0, 1)), constant_values=1)
        image.pixels.foreach_set(with_alpha.ravel())
        image.pack()
    return image


def title(name: str) -> str:
    """Return the socket name for a Python name, such as "Snow Line" for "snow_line"."""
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
    """The `AirMaths` back end that adds nodes to a tree. `images` are the user's pictures, by name."""

    samples = 8  # Each of a pixel's samples takes other ones, so few are enough.

    def __init__(self, tree: NodeBuilder, images: Mapping[str, bpy.types.Image] | None = None) -> None:
        self._tree = tree
        self._images = images or {}
        self.pictures: Any = self._images.keys()
        self._stored: dict[str, Node] = {}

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
        node = self._tree.add("TexImage", {"Vector": place}, image=ensure_pattern(picture), hide=True)
        return node["Color"]

    def boxed(self, picture: str, position: Value, tiling: Value) -> Socket:
        image = self._images.get(picture) or ensure_pattern(picture)
        inputs = {"Vector": position / tiling}
        node = self._tree.add(
            "TexImage", inputs, image=image, projection="BOX", projection_blend=BOX_BLEND, hide=True
        )
        return node["Color"]

    def stored(self, name: str) -> Node:
        """Return the node that reads one of the values that the scene holds for the air."""
        if name not in self._stored:
            self._stored[name] = self._tree.attribute(air.path_of(name), "VIEW_LAYER")
            self._stored[name].node.label = title(name)
        return self._stored[name]

    def air(self, name: str) -> Socket:
        return self.stored(name)["Vector" if is_vector(getattr(Air(), name)) else "Fac"]

    def seconds(self) -> Socket:
        return self.stored(air.SECONDS)["Fac"]

    def sharp(self, picture: str, place: Value) -> Socket:
        # EEVEE reads no mipmaps for cubic interpolation.
        image = ensure_pattern(picture)
        return self._tree.add("TexImage", {"Vector": place}, image=image, interpolation="Cubic", hide=True)[
            "Color"
        ]

    def repeat(self, step: Callable[[Any], Any], start: Any) -> Any:
        for _ in range(self.samples):
            start = step(start)
        return start

    def only_if(self, need: Value, work: Callable[[], Any], otherwise: Any) -> Any:
        return work()

    def group(self, name: str, rule: Callable[..., Any], arguments: tuple) -> Any:
        signature = inspect.signature(rule)
        _, *parameters = signature.parameters  # the first takes this object
        by_parameter = dict(zip(parameters, arguments, strict=True))
        group = find_group(name) or _make_group(name, rule, by_parameter)
        node = self._tree.call(group, _by_socket(by_parameter))
        result_type = signature.return_annotation
        return result_type(*(node[title(field)] for field in result_type._fields))


def _make_group(name: str, rule: Callable[..., Any], arguments: dict[str, Any]) -> bpy.types.NodeTree:
    """Make the group for a rule. Its sockets have the types of these arguments."""
    tree, inputs = NodeBuilder.new_group(name, _socket_types(_by_socket(arguments)), {})
    inner_arguments = []  # the same arguments, as the group's own inputs
    for parameter, value in arguments.items():
        if hasattr(value, "_fields"):
            fields = [inputs[title(f"{parameter} {field}")] for field in value._fields]
            inner_arguments.append(type(value)(*fields))
        else:
            inner_arguments.append(inputs[title(parameter)])
    results = _by_socket(rule(Nodes(tree), *inner_arguments)._asdict())
    for output, kind in _socket_types(results).items():
        tree.tree.interface.new_socket(output, in_out="OUTPUT", socket_type=f"NodeSocket{kind}")
    group = tree.finish_group(results)
    group[ROLE] = name
    return group
