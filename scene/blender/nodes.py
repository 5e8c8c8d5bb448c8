"""Builds node trees from formulas, and lays them out from left to right."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, Union

import bpy

from . import node_groups

Operand = Union["Socket", float, tuple[float, ...]]

# The layout that `NodeBuilder.arrange` gives, in the node editor's units.
_COLUMN_SPACING = 240
_NODE_WIDTH = 180
_COLLAPSED_HEIGHT = 70  # of a collapsed node, with the gap under it
_OPEN_HEIGHT = 150  # of any other node, with the gap but without its sockets
_SOCKET_HEIGHT = 22


class Socket:
    """A node's output. Arithmetic on it adds Math nodes, for which colours count as vectors."""

    def __init__(self, tree: "NodeBuilder", output: bpy.types.NodeSocket) -> None:
        self.tree = tree
        self.output = output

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
    """Return whether an operand is a vector or a colour, rather than one number."""
    if isinstance(operand, Socket):
        return operand.output.type in {"VECTOR", "RGBA"}
    return isinstance(operand, tuple)


def images_in(tree: bpy.types.NodeTree | None) -> Iterator[bpy.types.Image]:
    """Yield the images that a tree's nodes use, including those within its groups."""
    if not tree:
        return
    for node in tree.nodes:
        if image := getattr(node, "image", None):
            yield image
        yield from images_in(getattr(node, "node_tree", None))


class Node:
    """A node that was just added. Index it by the name of an output."""

    def __init__(self, builder: "NodeBuilder", node: bpy.types.Node) -> None:
        self.builder = builder
        self.node = node

    def __getitem__(self, name: str) -> Socket:
        return Socket(self.builder, find_socket(self.node.outputs, name))

    @property
    def outputs(self) -> dict[str, Socket]:
        """All of its outputs, by name."""
        shown = (output for output in self.node.outputs if output.enabled and output.name)
        return {output.name: Socket(self.builder, output) for output in shown}

    @property
    def output(self) -> Socket:
        """Its only output."""
        (output,) = self.outputs.values()
        return output


def find_socket(sockets: bpy.types.bpy_prop_collection, name: str) -> bpy.types.NodeSocket:
    """Return the enabled socket with this name or identifier. Sockets of one name differ in identifier."""
    for socket in sockets:
        if socket.enabled and name in (socket.identifier, socket.name):
            return socket
    raise KeyError(f"There is no socket {name!r} among {[socket.name for socket in sockets]}")


class NodeBuilder:
    """Empties a node tree, and then adds nodes to it. Sockets are reached by name, never by index."""

    def __init__(self, tree: bpy.types.NodeTree) -> None:
        self.tree = tree
        tree.nodes.clear()

    @classmethod
    def replacing(cls, owner: bpy.types.Material | bpy.types.World) -> "NodeBuilder":
        """Return a builder that replaces all nodes of a material or a world."""
        if owner.node_tree is None:  # before Blender 5.0
            owner.use_nodes = True
        return cls(owner.node_tree)

    @classmethod
    def new_group(
        cls, name: str, inputs: dict[str, str], outputs: dict[str, str], kind: str = "Shader"
    ) -> tuple["NodeBuilder", dict[str, Socket]]:
        """Make a node group, and return its builder and its inputs by name.

        The values of `inputs` and `outputs` are types of socket, such as Float, Vector, Color or Shader.
        """
        group = bpy.data.node_groups.new(name, f"{kind}NodeTree")
        for direction, sockets in (("INPUT", inputs), ("OUTPUT", outputs)):
            for socket, data_type in sockets.items():
                group.interface.new_socket(socket, in_out=direction, socket_type=f"NodeSocket{data_type}")
        builder = cls(group)
        return builder, builder.add("NodeGroupInput").outputs

    def finish_group(self, results: Mapping[str, Socket]) -> bpy.types.NodeTree:
        """Link the group's outputs, lay its nodes out, and return it."""
        self.add("NodeGroupOutput", results)
        self.arrange()
        node_groups.mark_as_made(self.tree)
        return self.tree

    def add(self, kind: str, inputs: Mapping[str, Any] | None = None, **settings: Any) -> Node:
        """Add a node with these settings, and give its named inputs links or values.

        A `kind` without "Node" in it is a shader node's, as in "TexImage".
        """
        node = self.tree.nodes.new(kind if "Node" in kind else f"ShaderNode{kind}")
        for name, value in settings.items():
            setattr(node, name, value)
        for name, value in (inputs or {}).items():
            self.feed(find_socket(node.inputs, name), value)
        return Node(self, node)

    def feed(self, socket: bpy.types.NodeSocket, value: Any) -> None:
        """Link an input to a `Socket`, or give it a plain value."""
        if isinstance(value, Socket):
            self.tree.links.new(value.output, socket)
        else:
            socket.default_value = _value_for(value, socket)

    def call(
        self, group: bpy.types.NodeTree, inputs: Mapping[str, Any] | None = None, **settings: Any
    ) -> Node:
        """Add a node that runs a shader group."""
        return self.add("Group", inputs, node_tree=group, **settings)

    def math(self, operation: str, *operands: Operand) -> Socket:
        """Add a Math node, or a Vector Math node if any operand is a vector."""
        if any(map(is_vector, operands)):
            kind, names = "VectorMath", ("Vector", "Vector_001")
        else:
            kind, names = "Math", ("Value", "Value_001")
        inputs = dict(zip(names, operands, strict=False))
        if kind == "Math" and operation == "FRACTION":  # the two nodes name it differently
            operation = "FRACT"
        return self.add(kind, inputs, operation=operation, hide=True).output

    def ramp(self, ends: tuple[Operand, Operand], value: Socket) -> Socket:
        """Add a smoothstep that rises from 0 to 1 between two ends."""
        start, end = ends
        inputs = {"Value": value, "From Min": start, "From Max": end}
        return self.add("MapRange", inputs, interpolation_type="SMOOTHSTEP", hide=True).output

    def mix(self, low: Operand, high: Operand, share: Operand, **settings: Any) -> Socket:
        """Add a blend from `low` to `high`. Vectors are mixed as colours, unless `data_type` is given."""
        settings.setdefault("data_type", "RGBA" if is_vector(low) or is_vector(high) else "FLOAT")
        return self.add("Mix", {"Factor": share, "A": low, "B": high}, hide=True, **settings).output

    def mix_shaders(self, low: Socket, high: Socket, share: Operand) -> Socket:
        """Add a blend from one shader to another."""
        return self.add("MixShader", {"Fac": share, "Shader": low, "Shader_001": high}).output

    def glossy(self, colour: Operand, roughness: Operand, normal: Socket) -> Socket:
        """Add a shader that mirrors."""
        return self.add("BsdfAnisotropic", {"Color": colour, "Roughness": roughness, "Normal": normal}).output

    def attribute(self, name: str, kind: str = "GEOMETRY") -> Node:
        """Add a node that reads an attribute as Color, Vector, Fac and Alpha."""
        return self.add("Attribute", attribute_name=name, attribute_type=kind, label=name)

    def arrange(self) -> None:
        """Lay the nodes out in columns. Each goes one column left of the leftmost node that reads it."""
        readers = defaultdict(list)
        for link in self.tree.links:
            readers[link.from_node.name].append(link.to_node.name)
        columns: dict[str, int] = {}
        for node in reversed(self.tree.nodes):  # a node is always made before those that read it
            columns[node.name] = max((columns[reader] + 1 for reader in readers[node.name]), default=0)
        heights: dict[int, float] = defaultdict(float)  # of each column so far
        locations: list[float] = []
        for node in self.tree.nodes:
            column = columns[node.name]
            locations += -_COLUMN_SPACING * column, -heights[column]
            if node.hide:
                heights[column] += _COLLAPSED_HEIGHT
            else:
                heights[column] += _OPEN_HEIGHT + _SOCKET_HEIGHT * (len(node.inputs) + len(node.outputs))
        # Setting these node by node would update the whole tree each time.
        self.tree.nodes.foreach_set("location", locations)
        self.tree.nodes.foreach_set("width", [_NODE_WIDTH] * len(columns))
        self.tree.nodes.foreach_set("select", [False] * len(columns))


def _value_for(value: float | tuple[float, ...], socket: bpy.types.NodeSocket) -> float | tuple[float, ...]:
    """Return a value in the form that a socket takes: a number, a vector, or a colour with its alpha."""
    if socket.type not in {"VECTOR", "RGBA"}:
        return value
    vector = value if isinstance(value, tuple) else (value,) * 3
    return (*vector, 1.0) if socket.type == "RGBA" else vector
