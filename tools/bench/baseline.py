"""The unlit Geometry Nodes terrain that Karst is measured against: Volume Cube, then Volume to Mesh."""

from typing import Any

import bpy


def add(low: tuple[int, int, int], high: tuple[int, int, int]) -> bpy.types.Object:
    """Six octaves of 2D noise for height, two of 3D for overhangs, and two 3D noises crossed into tunnels."""
    tree = bpy.data.node_groups.new("Baseline", "GeometryNodeTree")
    tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")

    def node(kind: str, inputs: dict, **properties: str) -> Any:
        added = tree.nodes.new(kind)
        for name, value in properties.items():
            setattr(added, name, value)
        for name, value in inputs.items():
            if isinstance(value, bpy.types.NodeSocket):
                tree.links.new(value, added.inputs[name])
            else:
                added.inputs[name].default_value = value
        return added.outputs

    def math(operation: str, *operands: Any) -> Any:
        return node("ShaderNodeMath", dict(enumerate(operands)), operation=operation)[0]

    position = node("GeometryNodeInputPosition", {})[0]

    def noise(dimensions: str, size: float, octaves: int, shift: float = 0) -> Any:
        moved = node("ShaderNodeVectorMath", {0: position, 1: (shift,) * 3}, operation="ADD")[0]
        inputs = {"Vector": moved, "Scale": 1 / size, "Detail": octaves - 1}
        return math("SUBTRACT", node("ShaderNodeTexNoise", inputs, noise_dimensions=dimensions)[0], 0.5)

    height = math("MULTIPLY_ADD", noise("2D", 200, 6), 100, (low[2] + high[2]) / 2 + 20)
    ground = math("SUBTRACT", height, node("ShaderNodeSeparateXYZ", {0: position})[2])
    ground = math("MULTIPLY_ADD", noise("3D", 30, 2), 16, ground)
    off_axis = math(
        "MAXIMUM", math("ABSOLUTE", noise("3D", 60, 1, 311)), math("ABSOLUTE", noise("3D", 60, 1, 977))
    )
    density = math("MINIMUM", ground, math("MULTIPLY_ADD", off_axis, 100, -3))
    resolution = {f"Resolution {axis}": b - a + 1 for axis, a, b in zip("XYZ", low, high, strict=True)}
    volume = node(
        "GeometryNodeVolumeCube", {"Density": density, "Background": -1, "Min": low, "Max": high} | resolution
    )
    node("NodeGroupOutput", {0: node("GeometryNodeVolumeToMesh", {"Volume": volume[0], "Threshold": 0})[0]})

    obj = bpy.data.objects.new("Baseline", bpy.data.meshes.new("Baseline"))
    obj.modifiers.new("Baseline", "NODES").node_group = tree
    bpy.context.scene.collection.objects.link(obj)
    return obj
