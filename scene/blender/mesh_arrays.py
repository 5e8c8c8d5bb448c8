"""A Blender mesh of triangles as arrays, with all of its attributes and vertex groups."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, field
from typing import NamedTuple

import bpy
import numpy as np

# Blender's own attributes for how a mesh is joined up.
EDGE_POINTS = ".edge_verts"  # the two vertices of each edge
CORNER_POINTS = ".corner_vert"  # the vertex at each corner of a face
CORNER_EDGES = ".corner_edge"  # the edge from each corner to the next
TOPOLOGY = "position", EDGE_POINTS, CORNER_POINTS, CORNER_EDGES
# For each type of attribute: its key for `foreach_get`, the numbers in one value, and their type.
# Blender copies a buffer whole only if its type is exactly C's own.
_TYPES = {
    "BOOLEAN": ("value", 1, np.bool_),
    "INT8": ("value", 1, np.intc),
    "INT": ("value", 1, np.intc),
    "INT16_2D": ("value", 2, np.intc),
    "INT32_2D": ("value", 2, np.intc),
    "FLOAT": ("value", 1, np.float32),
    "FLOAT2": ("vector", 2, np.float32),
    "FLOAT_VECTOR": ("vector", 3, np.float32),
    "FLOAT4": ("vector", 4, np.float32),
    "FLOAT_COLOR": ("color", 4, np.float32),
    "BYTE_COLOR": ("color", 4, np.float32),
    "QUATERNION": ("value", 4, np.float32),
    "FLOAT4X4": ("value", 16, np.float32),
    "STRING": ("value", 1, object),
}
_SELECTION = ".select_", ".uv_select_", ".vs.", ".es."  # how selection attributes' names begin


class Attribute(NamedTuple):
    """The values of one attribute, with Blender's names for its domain and its type."""

    domain: str
    data_type: str
    values: np.ndarray  # a row for each vertex, edge, face or corner

    def blank(self, count: int) -> "Attribute":
        """Return an attribute of the same kind, with `count` default values.

        They are what a material reads where the attribute is missing: zeros, or opaque black.
        """
        values = np.zeros((count, self.values.shape[1]), self.values.dtype)
        if self.data_type.endswith("COLOR"):
            values[:, 3] = 1
        return self._replace(values=values)


class VertexGroup(NamedTuple):
    """The weights of one vertex group, and whether the user has locked them."""

    is_locked: bool
    weights: np.ndarray  # (vertices, 1), and NaN for those that are not in it


@dataclass
class MeshArrays:
    """A mesh's attributes and vertex groups, by name. Indexing it gives an attribute's values."""

    attributes: dict[str, Attribute]
    groups: dict[str, VertexGroup] = field(default_factory=dict)

    def __getitem__(self, name: str) -> np.ndarray:
        return self.attributes[name].values

    @property
    def triangles(self) -> np.ndarray:
        """The vertices of each face, as a (faces, 3) array."""
        return self[CORNER_POINTS].reshape(-1, 3)

    @property
    def counts(self) -> dict[str, int]:
        """How many elements each domain has."""
        corners = len(self[CORNER_POINTS])
        points = len(self["position"])
        edges = len(self[EDGE_POINTS])
        return {"POINT": points, "EDGE": edges, "FACE": corners // 3, "CORNER": corners}


class ActiveItems(NamedTuple):
    """The vertex group, UV maps and colours that are active, which Blender forgets when a mesh is cleared."""

    group: int
    uv_map: str | None
    rendered_uv_map: str | None
    colour: str
    rendered_colour: str

    @classmethod
    def read(cls, obj: bpy.types.Object) -> "ActiveItems":
        """Return what is active on an object."""
        uv_maps = obj.data.uv_layers
        attributes = obj.data.attributes
        return cls(
            obj.vertex_groups.active_index,
            uv_maps.active.name if uv_maps.active else None,
            next((uv_map.name for uv_map in uv_maps if uv_map.active_render), None),
            attributes.active_color_name,
            attributes.default_color_name,
        )

    def restore(self, obj: bpy.types.Object) -> None:
        """Make these items active again, as far as they still exist."""
        uv_maps = obj.data.uv_layers
        attributes = obj.data.attributes
        if 0 <= self.group < len(obj.vertex_groups):
            obj.vertex_groups.active_index = self.group
        if self.uv_map and self.uv_map in uv_maps:
            uv_maps.active = uv_maps[self.uv_map]
        if self.rendered_uv_map and self.rendered_uv_map in uv_maps:
            uv_maps[self.rendered_uv_map].active_render = True
        attributes.active_color_name = self.colour if self.colour in attributes else "light"
        attributes.default_color_name = (
            self.rendered_colour if self.rendered_colour in attributes else "light"
        )


def attribute_names(data: bpy.types.Mesh) -> list[str]:
    """Return the names of a mesh's attributes, apart from its selection and those of unknown types."""
    return [
        attribute.name
        for attribute in data.attributes
        if attribute.data_type in _TYPES and not attribute.name.startswith(_SELECTION)
    ]


def is_triangles(data: bpy.types.Mesh) -> bool:
    """Return whether a mesh has faces, and all of them are triangles."""
    return len(data.loops) == 3 * len(data.polygons) > 0


def read(obj: bpy.types.Object, skipped: Container[str] = ()) -> MeshArrays:
    """Return the arrays of an object that has faces. Faces that are not triangles are split into them."""
    data = obj.data
    names = [name for name in attribute_names(data) if name not in skipped]
    attributes = {name: _read_attribute(data.attributes[name]) for name in names}
    if not is_triangles(data):
        # For each corner and face of the triangles, the row of the original that it comes from.
        rows = {
            "CORNER": np.empty(3 * len(data.loop_triangles), np.intc),
            "FACE": np.empty(len(data.loop_triangles), np.intc),
        }
        data.loop_triangles.foreach_get("loops", rows["CORNER"])
        data.loop_triangles.foreach_get("polygon_index", rows["FACE"])
        for name, attribute in attributes.items():
            if attribute.domain in rows:
                attributes[name] = attribute._replace(values=attribute.values[rows[attribute.domain]])
    return MeshArrays(attributes, _read_groups(obj))


def _read_attribute(attribute: bpy.types.Attribute) -> Attribute:
    key, width, number_type = _TYPES[attribute.data_type]
    values: np.ndarray = np.empty((len(attribute.data), width), number_type)
    if number_type is object:
        values[:, 0] = [item.value for item in attribute.data]
    else:
        attribute.data.foreach_get(key, values.ravel())
    return Attribute(attribute.domain, attribute.data_type, values)


def _read_groups(obj: bpy.types.Object) -> dict[str, VertexGroup]:
    """Return an object's vertex groups by name. It loops, since Blender gives weights only one by one."""
    if not obj.vertex_groups:
        return {}
    weights = [np.full((len(obj.data.vertices), 1), np.nan, np.float32) for _ in obj.vertex_groups]
    for index, vertex in enumerate(obj.data.vertices):
        for member in vertex.groups[:]:
            if member.group < len(weights):
                weights[member.group][index] = member.weight
    return {group.name: VertexGroup(group.lock_weight, weights[group.index]) for group in obj.vertex_groups}


def write(obj: bpy.types.Object, arrays: MeshArrays) -> None:
    """Replace an object's geometry, attributes and vertex groups. Its materials stay."""
    data = obj.data
    counts = arrays.counts
    data.clear_geometry()
    data.vertices.add(counts["POINT"])
    data.edges.add(counts["EDGE"])
    data.loops.add(counts["CORNER"])
    data.polygons.add(counts["FACE"])
    data.polygons.foreach_set("loop_start", np.arange(0, counts["CORNER"], 3, dtype=np.uintc))
    for name, (domain, data_type, values) in arrays.attributes.items():
        attribute = data.attributes.get(name) or data.attributes.new(name, data_type, domain)
        if values.dtype == object:
            for row in np.flatnonzero(values[:, 0]).tolist():
                attribute.data[row].value = values[row, 0]
        else:
            key, _, _ = _TYPES[data_type]
            attribute.data.foreach_set(key, values.ravel())
    for name, group in arrays.groups.items():
        _write_group(obj.vertex_groups.get(name) or obj.vertex_groups.new(name=name), group)
    data.update()


def _write_group(target: bpy.types.VertexGroup, group: VertexGroup) -> None:
    """Give Blender's group these weights, in one call for all the vertices that share a weight."""
    members = np.flatnonzero(~np.isnan(group.weights))
    by_weight = defaultdict(list)
    for vertex, weight in zip(members.tolist(), group.weights[members, 0].tolist(), strict=True):
        by_weight[weight].append(vertex)
    for weight, vertices in by_weight.items():
        target.add(vertices, weight, "REPLACE")
    target.lock_weight = group.is_locked
