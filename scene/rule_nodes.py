"""Turns the rules of `core/shading` into nodes, with a group for each rule that has a name."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import bpy
import numpy as np

from ..core.shading import patterns
from ..core.shading.maths import BOX_BLEND, Value
from .nodes import ROLE, Socket, Tree, find, is_vector

_OPERATIONS = {
    "min": "MINIMUM",
    "max": "MAXIMUM",
    "abs": "ABSOLUTE",
    "sin": "SINE",
    "exp": "EXPONENT",
    "sqrt": "SQRT",
    "dot": "DOT_PRODUCT",
    "cross": "CROSS_PRODUCT",
    "normalize": "NORMALIZE",
}


def existing_pattern(name: str) -> bpy.types.Image | None:
    return find(bpy.data.images, name)


def pattern(name: str) -> bpy.types.Image:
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


def _sockets(names: list[str], values: tuple) -> Iterator[tuple[str, Value]]:
    """Records give one for each field."""
    for name, value in zip(names, values, strict=True):
        if hasattr(value, "_fields"):
            yield from ((title(f"{name} {field}"), part) for field, part in value._asdict().items())
        else:
            yield title(name), value


def _kinds(sockets: dict[str, Value]) -> dict[str, str]:
    return {name: "Vector" if is_vector(value) else "Float" for name, value in sockets.items()}


class Nodes:
    def __init__(self, tree: Tree, images: Mapping[str, bpy.types.Image] | None = None) -> None:
        self._tree, self._images = tree, images or {}
        self.pictures: Any = self._images.keys()

    def apply(self, operation: str, *operands: Value) -> Socket:
        return self._tree.math(_OPERATIONS[operation], *operands)

    def ramp(self, start: Value, end: Value, value: Value) -> Socket:
        return self._tree.ramp((start, end), value)

    def mix(self, low: Value, high: Value, share: Value) -> Socket:
        kind = "VECTOR" if is_vector(low) or is_vector(high) else "FLOAT"
        return self._tree.node("Mix", share, low, high, data_type=kind, hide=True)[0]

    def vector(self, x: Value, y: Value, z: Value) -> Socket:
        return self._tree.node("CombineXYZ", x, y, z, hide=True)[0]

    def parts(self, vector: Value) -> tuple[Socket, Socket, Socket]:
        x, y, z = self._tree.node("SeparateXYZ", vector, hide=True)
        return x, y, z

    def flat(self, picture: str, place: Value) -> Socket:
        return self._tree.node("TexImage", place, image=pattern(picture), hide=True)[0]

    def boxed(self, picture: str, position: Value, tiling: Value) -> Socket:
        image = self._images.get(picture) or pattern(picture)
        return self._tree.node(
            "TexImage",
            position / tiling,
            image=image,
            projection="BOX",
            projection_blend=BOX_BLEND,
            hide=True,
        )[0]

    def group(self, name: str, rule: Callable[..., Any], arguments: tuple) -> Any:
        signature = inspect.signature(rule)
        inputs = dict(_sockets(list(signature.parameters)[1:], arguments))
        if (group := find(bpy.data.node_groups, name)) is None:
            tree, sockets = Tree.group(name, _kinds(inputs), {})
            feed = iter(sockets)
            inside = (
                type(value)(*(next(feed) for _ in value)) if hasattr(value, "_fields") else next(feed)
                for value in arguments
            )
            results = {title(field): value for field, value in rule(Nodes(tree), *inside)._asdict().items()}
            for output, kind in _kinds(results).items():
                tree.tree.interface.new_socket(output, in_out="OUTPUT", socket_type=f"NodeSocket{kind}")
            group = tree.finish_group(*results.values())
            group[ROLE] = name
        return signature.return_annotation(*self._tree.node("Group", *inputs.values(), node_tree=group))
