"""The unlit Geometry Nodes terrains that Karst is measured against."""

from typing import Any

import bpy

Corner = tuple[int, ...]


class _Tree:
    """Builds a group of Geometry Nodes."""

    def __init__(self) -> None:
        self._tree = bpy.data.node_groups.new("Baseline", "GeometryNodeTree")
        self._tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
        self.position = self.node("GeometryNodeInputPosition", {})[0]

    def node(self, kind: str, inputs: dict, **properties: str) -> Any:
        """Add a node, and return its outputs."""
        added = self._tree.nodes.new(kind)
        for name, value in properties.items():
            setattr(added, name, value)
        for name, value in inputs.items():
            if isinstance(value, bpy.types.NodeSocket):
                self._tree.links.new(value, added.inputs[name])
            else:
                added.inputs[name].default_value = value
        return added.outputs

    def math(self, operation: str, *operands: Any) -> Any:
        return self.node("ShaderNodeMath", dict(enumerate(operands)), operation=operation)[0]

    def noise(self, dimensions: str, size: float, octaves: int, shift: float = 0) -> Any:
        """Return noise that is centred on 0."""
        moved = self.node("ShaderNodeVectorMath", {0: self.position, 1: (shift,) * 3}, operation="ADD")[0]
        inputs = {"Vector": moved, "Scale": 1 / size, "Detail": octaves - 1}
        return self.math(
            "SUBTRACT", self.node("ShaderNodeTexNoise", inputs, noise_dimensions=dimensions)[0], 0.5
        )

    def height(self, low: Corner, high: Corner) -> Any:
        """Return the ground's height in a box, from six octaves of 2D noise."""
        return self.math("MULTIPLY_ADD", self.noise("2D", 200, 6), 100, (low[2] + high[2]) / 2 + 20)

    def as_object(self, geometry: Any) -> bpy.types.Object:
        """Add an object that shows this geometry."""
        self.node("NodeGroupOutput", {0: geometry})
        obj = bpy.data.objects.new("Baseline", bpy.data.meshes.new("Baseline"))
        obj.modifiers.new("Baseline", "NODES").node_group = self._tree
        bpy.context.scene.collection.objects.link(obj)
        return obj


def with_caves(low: Corner, high: Corner) -> bpy.types.Object:
    """Add a Volume Cube with overhangs from 3D noise, and two more crossed into tunnels, as a mesh."""
    tree = _Tree()
    ground = tree.math(
        "SUBTRACT", tree.height(low, high), tree.node("ShaderNodeSeparateXYZ", {0: tree.position})[2]
    )
    ground = tree.math("MULTIPLY_ADD", tree.noise("3D", 30, 2), 16, ground)
    off_axis = tree.math(
        "MAXIMUM", *(tree.math("ABSOLUTE", tree.noise("3D", 60, 1, shift)) for shift in (311, 977))
    )
    density = tree.math("MINIMUM", ground, tree.math("MULTIPLY_ADD", off_axis, 100, -3))
    resolution = {f"Resolution {axis}": b - a + 1 for axis, a, b in zip("XYZ", low, high, strict=True)}
    inputs = {"Density": density, "Background": -1, "Min": low, "Max": high} | resolution
    volume = tree.node("GeometryNodeVolumeCube", inputs)[0]
    return tree.as_object(tree.node("GeometryNodeVolumeToMesh", {"Volume": volume, "Threshold": 0})[0])


def without_caves(low: Corner, high: Corner) -> bpy.types.Object:
    """Add a displaced grid that has gone through Mesh to SDF Grid and Grid to Mesh."""
    tree = _Tree()
    width, depth = high[0] - low[0], high[1] - low[1]
    sizes = {"Size X": width, "Size Y": depth, "Vertices X": width + 1, "Vertices Y": depth + 1}
    offset = tree.node("ShaderNodeCombineXYZ", {"Z": tree.height(low, high)})[0]
    grid = tree.node("GeometryNodeMeshGrid", sizes)[0]
    hills = tree.node("GeometryNodeSetPosition", {"Geometry": grid, "Offset": offset})[0]
    field = tree.node("GeometryNodeMeshToSDFGrid", {"Mesh": hills, "Voxel Size": 1.0, "Band Width": 3})[0]
    return tree.as_object(tree.node("GeometryNodeGridToMesh", {"Grid": field, "Threshold": 1.0})[0])
