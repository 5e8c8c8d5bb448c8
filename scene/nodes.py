"""Builds node trees from formulas, and lays them out from left to right."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any, Union

import bpy
import numpy as np

from . import stamps

ROLE = "karst_role"  # finds our datablocks again, whatever they are renamed to

AS_MADE = "karst_as_made"  # a stamp of one, from before the user could change it

Operand = Union["Socket", float, tuple[float, ...]]


class Socket:
    """A node's output, with arithmetic. Colours count as vectors."""

    def __init__(self, tree: "Tree", output: bpy.types.NodeSocket) -> None:
        self.tree, self.output = tree, output

    def __add__(self, other: Operand) -> "Socket":
        return self.tree.math("ADD", self, other)

    def __radd__(self, other: Operand) -> "Socket":
        return self + other

    def __sub__(self, other: Operand) -> "Socket":
        return self.tree.math("SUBTRACT", self, other)

    def __rsub__(self, other: Operand) -> "Socket":
        return self.tree.math("SUBTRACT", other, self)

    def __mul__(self, other: Operand) -> "Socket":
        return self.tree.math("MULTIPLY", self, other)

    def __rmul__(self, other: Operand) -> "Socket":
        return self * other

    def __truediv__(self, other: Operand) -> "Socket":
        return self.tree.math("DIVIDE", self, other)


def is_vector(operand: Operand) -> bool:
    return (
        operand.output.type in {"VECTOR", "RGBA"}
        if isinstance(operand, Socket)
        else isinstance(operand, tuple)
    )


def find(blocks: bpy.types.bpy_prop_collection, role: str) -> Any:
    return next((block for block in blocks if block.get(ROLE) == role), None)


def images_in(tree: bpy.types.NodeTree | None) -> Iterator[bpy.types.Image]:
    for node in tree.nodes if tree else ():
        yield from filter(None, [getattr(node, "image", None)])
        yield from images_in(getattr(node, "node_tree", None))


def _fingerprint(tree: bpy.types.NodeTree) -> str:
    """Of only what newer Blenders leave as it is."""
    sums = [node for node in tree.nodes if node.type in {"MATH", "VECT_MATH", "MAP_RANGE", "MIX", "COMBXYZ"}]
    values = (
        socket.default_value
        for node in sums
        for socket in node.inputs
        if socket.enabled and not socket.is_linked
    )
    kinds = repr([(getattr(node, "operation", ""), node.mute) for node in tree.nodes])
    return stamps.of(len(tree.links), kinds, np.hstack([0, *values]))


def is_as_made(group: bpy.types.NodeTree | None) -> bool:
    """With the groups in it."""
    return (
        group is not None
        and group.get(AS_MADE, stamp := _fingerprint(group)) == stamp
        and all(is_as_made(node.node_tree) for node in group.nodes if node.type == "GROUP")
    )


def shared(make: Callable[[], bpy.types.NodeTree]) -> Callable[[], bpy.types.NodeTree]:
    """One copy of the group serves the whole file."""

    @wraps(make)
    def find_or_make() -> bpy.types.NodeTree:
        if (group := find(bpy.data.node_groups, make.__name__)) is None:
            group = make()
            group[ROLE] = make.__name__
        return group

    return find_or_make


class Tree:
    def __init__(self, tree: bpy.types.NodeTree) -> None:
        self.tree = tree
        tree.nodes.clear()

    @classmethod
    def of(cls, owner: bpy.types.Material | bpy.types.World) -> "Tree":
        if owner.node_tree is None:  # before Blender 5.0
            owner.use_nodes = True
        return cls(owner.node_tree)

    @classmethod
    def group(
        cls, name: str, inputs: dict[str, str], outputs: dict[str, str], kind: str = "Shader"
    ) -> tuple["Tree", list[Socket]]:
        """A new node group and its inputs. The values are socket types: Float, Vector, Color or Shader."""
        group = bpy.data.node_groups.new(name, f"{kind}NodeTree")
        for direction, sockets in (("INPUT", inputs), ("OUTPUT", outputs)):
            for socket, holds in sockets.items():
                group.interface.new_socket(socket, in_out=direction, socket_type=f"NodeSocket{holds}")
        tree = cls(group)
        return tree, tree.node("NodeGroupInput")[: len(inputs)]

    def finish_group(self, *results: Socket) -> bpy.types.NodeTree:
        self.node("NodeGroupOutput", *results)
        self.arrange()
        self.tree[AS_MADE] = _fingerprint(self.tree)
        return self.tree

    def node(self, kind: str, *inputs: Any, **keywords: Any) -> list[Socket]:
        """Add a node, feed its inputs in order, and return its outputs. Capitalised keywords name inputs."""
        node = self.tree.nodes.new(kind if "Node" in kind else f"ShaderNode{kind}")
        for name in filter(str.islower, keywords):
            setattr(node, name, keywords[name])
        feeds = list(zip((socket for socket in node.inputs if socket.enabled), inputs, strict=False))
        for socket, value in feeds + [
            (node.inputs[name], keywords[name]) for name in filter(str.istitle, keywords)
        ]:
            if isinstance(value, Socket):
                self.tree.links.new(value.output, socket)
            else:
                socket.default_value = _fitted(value, socket)
        return [Socket(self, output) for output in node.outputs if output.enabled]

    def math(self, operation: str, *operands: Operand) -> Socket:
        kind = "VectorMath" if any(map(is_vector, operands)) else "Math"
        return self.node(kind, *operands, operation=operation, hide=True)[0]

    def ramp(self, ends: tuple[Operand, Operand], value: Socket) -> Socket:
        return self.node("MapRange", value, *ends, interpolation_type="SMOOTHSTEP", hide=True)[0]

    def mix(self, low: Operand, high: Operand, share: Operand, **keywords: Any) -> Socket:
        kind = "RGBA" if is_vector(low) or is_vector(high) else "FLOAT"
        return self.node("Mix", share, low, high, data_type=kind, hide=True, **keywords)[0]

    def attribute(self, name: str, kind: str = "GEOMETRY") -> list[Socket]:
        """Its colour, vector, factor and alpha."""
        return self.node("Attribute", attribute_name=name, attribute_type=kind, label=name)

    def arrange(self) -> None:
        """Each node goes one column left of its leftmost reader."""
        readers = defaultdict(list)
        for link in self.tree.links:
            readers[link.from_node.name].append(link.to_node.name)
        columns: dict[str, int] = {}
        for node in reversed(self.tree.nodes):  # a node is always made before those that read it
            columns[node.name] = max((columns[reader] + 1 for reader in readers[node.name]), default=0)
        filled: dict[int, float] = defaultdict(float)
        locations: list[float] = []
        for node in self.tree.nodes:
            column = columns[node.name]
            locations += -240 * column, -filled[column]
            filled[column] += 70 if node.hide else 150 + 22 * (len(node.inputs) + len(node.outputs))
        # One by one, each would update the whole tree.
        self.tree.nodes.foreach_set("location", locations)
        self.tree.nodes.foreach_set("width", [180] * len(columns))
        self.tree.nodes.foreach_set("select", [False] * len(columns))


def _fitted(value: float | tuple[float, ...], socket: bpy.types.NodeSocket) -> float | tuple[float, ...]:
    if socket.type not in {"VECTOR", "RGBA"}:
        return value
    vector = value if isinstance(value, tuple) else (value,) * 3
    return (*vector, 1.0) if socket.type == "RGBA" else vector
