"""Core meshes into Blender objects."""

from collections.abc import Mapping

import bpy
import numpy as np
from mathutils import Matrix

from ...core.basics import workers
from ...core.mesh.attributes import ATTRIBUTES, Attribute
from ...core.mesh.mesh import Mesh
from .space import Space

# Blender shades with this attribute from 4.5. Before that only the material reads it:
# setting custom normals the old way takes ten times as long as all the rest.
NORMAL = "custom_normal"
LIGHT_NAMES = ("light", "sky", "occlusion", "torch")  # the attributes that `relight` writes
ORIGIN = "karst_origin"  # an object property: where the mesh's origin is in the terrain, in metres
BLOCK_SIZE = "karst_block_size"  # another: in metres, or 0 for smooth ground
VIEW_DISTANCE = (
    "karst_view_distance"  # another, in the mesh's units: a high camera's is more than the setting
)
_KINDS = {(): ("FLOAT", "value"), (3,): ("FLOAT_VECTOR", "vector"), (4,): ("FLOAT_COLOR", "color")}
BATCH = 32  # meshes whose edges are held at once

Edges = tuple[np.ndarray, np.ndarray]  # as `numbered_edges` gives them


def new_object(name: str) -> bpy.types.Object:
    return bpy.data.objects.new(name, bpy.data.meshes.new(name))


def as_c_ints(values: np.ndarray) -> np.ndarray:
    """Return whole numbers as the flat buffer that `foreach_set` takes in one piece.

    On Windows `np.int32` is C's long, which Blender reads item by item. Converting keeps that type, as the
    sizes are equal, so it takes a view.
    """
    return np.ascontiguousarray(values, np.intc).ravel().view(np.intc)


def set_triangles(
    data: bpy.types.Mesh, positions: np.ndarray, triangles: np.ndarray, edges: Edges | None = None
) -> None:
    """For an empty mesh. Blender takes twice as long to find its edges."""
    data.vertices.add(len(positions))
    data.loops.add(triangles.size)
    data.polygons.add(len(triangles))
    # Attributes take whole buffers; `vertices.co` and `loops.vertex_index` go item by item.
    write(data, "position", np.asarray(positions, np.float32))
    data.attributes[".corner_vert"].data.foreach_set("value", as_c_ints(triangles))
    # So does this, unless the buffer is unsigned.
    data.polygons.foreach_set("loop_start", np.arange(0, triangles.size, 3, dtype=np.uintc))
    if edges:
        data.edges.add(len(edges[0]))
        for name, values in zip((".edge_verts", ".corner_edge"), edges, strict=True):
            data.attributes[name].data.foreach_set("value", as_c_ints(values))
    data.update(calc_edges=not edges)


def fill(meshes: Mapping[bpy.types.Object, Mesh], space: Space) -> None:
    from ...core.mesh.topology import numbered_edges  # a terrain is added before numba may load

    pairs = list(meshes.items())
    for batch in (pairs[start : start + BATCH] for start in range(0, len(pairs), BATCH)):
        edges = workers.run(
            lambda mesh: numbered_edges(mesh.triangles, len(mesh.positions)), [mesh for _, mesh in batch]
        )
        for (obj, mesh), found in zip(batch, edges, strict=True):
            _fill(obj, mesh, found, space)


def _fill(obj: bpy.types.Object, mesh: Mesh, edges: Edges, space: Space) -> None:
    data = obj.data
    data.clear_geometry()
    if len(mesh.triangles):
        set_triangles(data, mesh.positions * np.float32(space.units_per_metre), mesh.triangles, edges)
        for name, values in mesh.attributes.items():
            _write_attribute(data, ATTRIBUTES[name], values)
        if mesh.materials is None:
            write(data, NORMAL, mesh.normals)
        else:
            _write_blocks(data, mesh.materials)
        relight(obj, mesh)
    obj[ORIGIN], obj[BLOCK_SIZE] = mesh.origin, mesh.block_size
    obj.matrix_world = space.object_matrix(mesh.origin)


def _write_attribute(data: bpy.types.Mesh, attribute: Attribute, values: np.ndarray) -> None:
    """Write one of the table's attributes: whole, or as one of Blender's for each channel."""
    names = attribute.blender_names
    parts = [values] if len(names) == 1 else values.T.copy()
    for name, part in zip(names, parts, strict=True):
        write(data, name, part)


def _write_blocks(data: bpy.types.Mesh, materials: np.ndarray) -> None:
    """Make the faces flat, and paint each with its one material."""
    # `shade_flat` would go face by face.
    data.attributes.new("sharp_face", "BOOLEAN", "FACE").data.foreach_set(
        "value", np.ones(len(materials), bool)
    )
    for index, name in enumerate(ATTRIBUTES["paint"].blender_names):
        write(data, name, (materials == index).astype(np.float32), "FACE")


def relight(obj: bpy.types.Object, mesh: Mesh) -> None:
    """For an object that has the mesh's shape."""
    data, light = obj.data, mesh.light
    for name, values in (("light", light.colours), ("sky", light.sky), ("occlusion", light.occlusion)):
        write(data, name, values)
    if light.torch is not None:
        write(data, "torch", np.column_stack([light.torch, np.ones_like(light.sky)]))
    elif "torch" in data.attributes:
        data.attributes.remove(data.attributes["torch"])
    data.attributes.active_color_name = data.attributes.default_color_name = "light"
    data.update_tag()


def read_triangles(mesh: bpy.types.Mesh) -> tuple[np.ndarray, np.ndarray]:
    """Return a mesh's (n, 3) float32 points, and its faces as (m, 3) int32 triangles."""
    points = np.empty((len(mesh.vertices), 3), np.float32)
    triangles = np.empty((len(mesh.loop_triangles), 3), np.uintc)  # the type that Blender copies at once
    mesh.vertices.foreach_get("co", points.ravel())
    mesh.loop_triangles.foreach_get("vertices", triangles.ravel())
    return points, triangles.astype(np.int32)


def write(data: bpy.types.Mesh, name: str, values: np.ndarray, domain: str = "POINT") -> None:
    kind, key = _KINDS[values.shape[1:]]
    (data.attributes.get(name) or data.attributes.new(name, kind, domain)).data.foreach_set(
        key, values.ravel()
    )


def set_material(obj: bpy.types.Object, material: bpy.types.Material) -> None:
    materials = obj.data.materials
    if not materials:
        materials.append(material)
    elif materials[0] != material:
        materials[0] = material


def remove(objects: list[bpy.types.Object], *others: bpy.types.ID) -> None:
    """Delete objects, with the meshes that nothing else uses."""
    bpy.data.batch_remove([*objects, *(obj.data for obj in objects if obj.data.users == 1), *others])


def attach(obj: bpy.types.Object, terrain: bpy.types.Object) -> None:
    """Make a filled object follow its terrain."""
    obj.parent = terrain
    obj.matrix_basis = Matrix.Translation(np.array(obj[ORIGIN]) * terrain.karst.units_per_metre)
