"""Writes the core's meshes into Blender objects."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import bpy
import numpy as np
from mathutils import Matrix

from ...core.basics import workers
from ...core.mesh.attributes import ATTRIBUTES, Attribute
from .space import Space

if TYPE_CHECKING:
    from ...core.mesh.mesh import Mesh

# Blender shades with this attribute from 4.5. Before that only the material reads it:
# setting custom normals the old way takes ten times as long as all the rest.
NORMAL = "custom_normal"
LIGHT_NAMES = ("light", "sky", "occlusion", "torch")  # the attributes that `relight` writes

# Properties of objects, which their material reads.
ORIGIN = "karst_origin"  # where the mesh's origin is in the terrain, in metres
BLOCK_SIZE = "karst_block_size"  # in metres, or 0 for smooth ground
VIEW_DISTANCE = "karst_view_distance"  # in the mesh's units. For a high camera it exceeds the setting.

# By the shape of one value: the type of its attribute, and its key for `foreach_set`.
_KINDS = {(): ("FLOAT", "value"), (3,): ("FLOAT_VECTOR", "vector"), (4,): ("FLOAT_COLOR", "color")}
OPEN_DEPTH = 1.0  # m under which ground counts as the open surface
BATCH = 32  # meshes whose edges are held at once

Edges = tuple[np.ndarray, np.ndarray]  # from `numbered_edges`: each edge's vertices, and each corner's edge


def new_object(name: str) -> bpy.types.Object:
    """Make an object with an empty mesh of its own. It is in no collection."""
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
    """Give an empty mesh its vertices and triangles.

    Without `edges`, Blender finds them itself, which takes twice as long.
    """
    data.vertices.add(len(positions))
    data.loops.add(triangles.size)
    data.polygons.add(len(triangles))
    # Attributes take whole buffers; `vertices.co` and `loops.vertex_index` go item by item.
    write(data, "position", np.asarray(positions, np.float32))
    data.attributes[".corner_vert"].data.foreach_set("value", as_c_ints(triangles))
    # `loop_start` also goes item by item, unless the buffer is unsigned.
    data.polygons.foreach_set("loop_start", np.arange(0, triangles.size, 3, dtype=np.uintc))
    if edges:
        edge_points, corner_edges = edges
        data.edges.add(len(edge_points))
        data.attributes[".edge_verts"].data.foreach_set("value", as_c_ints(edge_points))
        data.attributes[".corner_edge"].data.foreach_set("value", as_c_ints(corner_edges))
    data.update(calc_edges=not edges)


def fill(meshes: Mapping[bpy.types.Object, Mesh], space: Space) -> None:
    """Replace each object's geometry by its mesh, and move the object to that mesh's place in the world."""
    from ...core.mesh.topology import numbered_edges  # a terrain is added before numba may load

    def edges_of(mesh: Mesh) -> Edges:
        return numbered_edges(mesh.triangles, len(mesh.positions))

    pairs = list(meshes.items())
    for start in range(0, len(pairs), BATCH):
        batch = pairs[start : start + BATCH]
        batch_edges = workers.run(edges_of, [mesh for _, mesh in batch])
        for (obj, mesh), edges in zip(batch, batch_edges, strict=True):
            _fill(obj, mesh, edges, space)


def _fill(obj: bpy.types.Object, mesh: Mesh, edges: Edges, space: Space) -> None:
    """Replace one object's geometry, attributes and light, and place it."""
    data = obj.data
    data.clear_geometry()
    if len(mesh.triangles):
        set_triangles(data, mesh.positions * np.float32(space.units_per_metre), mesh.triangles, edges)
        for name, values in _with_jointed_depth(mesh.attributes).items():
            _write_attribute(data, ATTRIBUTES[name], values)
        if mesh.materials is None:
            write(data, NORMAL, mesh.normals)
        else:
            _write_blocks(data, mesh.materials)
        relight(obj, mesh)
    obj[ORIGIN] = mesh.origin
    obj[BLOCK_SIZE] = mesh.block_size
    obj.matrix_world = space.object_matrix(mesh.origin)


def _with_jointed_depth(attributes: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return a mesh's attributes, with the depth of open, jointed rock made negative by how jointed it is.

    The material must read it from there, since it already has as many attributes as EEVEE allows.
    """
    if "jointed" not in attributes:
        return attributes
    depth, jointed = attributes["depth"], attributes["jointed"]
    return attributes | {"depth": np.where((jointed > 0) & (depth < OPEN_DEPTH), -jointed, depth)}


def _write_attribute(data: bpy.types.Mesh, attribute: Attribute, values: np.ndarray) -> None:
    """Write one of the core's `ATTRIBUTES`: as one Blender attribute, or as one for each channel."""
    names = attribute.blender_names
    parts = [values] if len(names) == 1 else values.T.copy()
    for name, part in zip(names, parts, strict=True):
        write(data, name, part)


def shade_flat(data: bpy.types.Mesh) -> None:
    """Make all faces of a new mesh flat. Blender's own `shade_flat` goes face by face."""
    sharp_faces = data.attributes.new("sharp_face", "BOOLEAN", "FACE")
    sharp_faces.data.foreach_set("value", np.ones(len(data.polygons), bool))


def _write_blocks(data: bpy.types.Mesh, materials: np.ndarray) -> None:
    """Make the faces flat, and paint each with its one material."""
    shade_flat(data)
    for index, name in enumerate(ATTRIBUTES["paint"].blender_names):
        write(data, name, (materials == index).astype(np.float32), "FACE")


def relight(obj: bpy.types.Object, mesh: Mesh) -> None:
    """Write a mesh's light attributes to an object that already has that mesh's shape."""
    data = obj.data
    light = mesh.light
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
    """Write (n,) numbers, (n, 3) vectors or (n, 4) colours to an attribute, and add that if it is missing."""
    kind, key = _KINDS[values.shape[1:]]
    attribute = data.attributes.get(name) or data.attributes.new(name, kind, domain)
    attribute.data.foreach_set(key, values.ravel())


def set_material(obj: bpy.types.Object, material: bpy.types.Material) -> None:
    """Put a material in an object's first slot, unless it is there already."""
    materials = obj.data.materials
    if not materials:
        materials.append(material)
    elif materials[0] != material:
        materials[0] = material


def remove(objects: list[bpy.types.Object], *others: bpy.types.ID) -> None:
    """Delete objects, those of their meshes that nothing else uses, and any `others`."""
    bpy.data.batch_remove([*objects, *(obj.data for obj in objects if obj.data.users == 1), *others])


def attach(obj: bpy.types.Object, terrain: bpy.types.Object) -> None:
    """Make an object that `fill` has filled the terrain's child, at its mesh's origin."""
    obj.parent = terrain
    obj.matrix_basis = Matrix.Translation(np.array(obj[ORIGIN]) * terrain.karst.units_per_metre)
