"""Core meshes into Blender objects."""

import bpy
import numpy as np

from ..core.look import LAYERS
from ..core.mesh.mesh import Mesh
from .space import Space

# Blender shades with this attribute from 4.5. Before that only the material reads it:
# setting custom normals the old way takes ten times as long as all the rest.
NORMAL = "custom_normal"
PAINT = "paint_"  # and a layer's name. Only painted meshes have these attributes.
ORIGIN = "karst_origin"  # an object property: where the mesh's origin is in the terrain, in metres


def new_object(name: str) -> bpy.types.Object:
    return bpy.data.objects.new(name, bpy.data.meshes.new(name))


def fill(obj: bpy.types.Object, mesh: Mesh, space: Space) -> None:
    data = obj.data
    data.clear_geometry()
    if len(mesh.triangles):
        data.vertices.add(len(mesh.positions))
        data.loops.add(mesh.triangles.size)
        data.polygons.add(len(mesh.triangles))
        # Attributes take whole buffers; `vertices.co` and `loops.vertex_index` go item by item.
        attributes = data.attributes
        attributes["position"].data.foreach_set(
            "vector", mesh.positions.ravel() * np.float32(space.units_per_metre)
        )
        attributes[".corner_vert"].data.foreach_set("value", mesh.triangles.ravel())
        data.polygons.foreach_set("loop_start", np.arange(0, mesh.triangles.size, 3, dtype=np.int32))
        data.update(calc_edges=True)
        attributes.new(NORMAL, "FLOAT_VECTOR", "POINT").data.foreach_set("vector", mesh.normals.ravel())
        attributes.new("light", "FLOAT_COLOR", "POINT").data.foreach_set("color", mesh.light.ravel())
        attributes.new("sky", "FLOAT", "POINT").data.foreach_set("value", mesh.sky)
        attributes.new("depth", "FLOAT", "POINT").data.foreach_set("value", mesh.depth)
        if mesh.paint is not None:
            for name, shares in zip(LAYERS, mesh.paint.T.copy(), strict=True):
                attributes.new(f"{PAINT}{name}", "FLOAT", "POINT").data.foreach_set("value", shares)
        attributes.active_color_name = attributes.default_color_name = "light"
    obj[ORIGIN] = mesh.origin
    obj.matrix_world = space.object_matrix(mesh.origin)


def set_material(obj: bpy.types.Object, material: bpy.types.Material) -> None:
    materials = obj.data.materials
    if not materials:
        materials.append(material)
    elif materials[0] != material:
        materials[0] = material


def remove(objects: list[bpy.types.Object], *others: bpy.types.ID) -> None:
    """Delete objects, with the meshes that nothing else uses."""
    bpy.data.batch_remove([*objects, *(obj.data for obj in objects if obj.data.users == 1), *others])
