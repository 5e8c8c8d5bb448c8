"""Fills a pin's mesh, wholly or in some columns, and keeps what the user has added to it."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from itertools import product

import bpy
import numpy as np

from ...core.detail.levels import Rectangle
from ...core.mesh.attributes import ATTRIBUTES
from ...core.mesh.join import joined, welded
from ...core.mesh.mesh import Mesh
from ..blender import mesh_arrays, meshes, splicing
from ..blender.mesh_arrays import ActiveItems
from ..blender.space import Space

Place = tuple[int, int]  # a column's x and y at level 0
ColumnMeshes = Mapping[Place, Mesh]

COLUMN = ".karst_column"  # a face attribute: the number of the column that made the face
COUNTS = "karst_counts"  # a mesh property: how many vertices and faces Karst left it with
PUT_ASIDE = "karst_put_aside"  # an object property: the mesh with the user's data, while the pin is empty
WELD = 2**-13  # m within which two vertices are the same
# The attributes that Karst gives a pin.
_KARST_ATTRIBUTES = {*meshes.LIGHT_NAMES, meshes.NORMAL, COLUMN}
_KARST_ATTRIBUTES.update(name for attribute in ATTRIBUTES.values() for name in attribute.blender_names)


def _users_attributes(pin: bpy.types.Object) -> list[str]:
    """Return the names of the attributes that Karst did not make."""
    ours = {*_KARST_ATTRIBUTES, *mesh_arrays.TOPOLOGY}
    if pin.get(meshes.BLOCK_SIZE):
        ours.add("sharp_face")
    return [name for name in mesh_arrays.attribute_names(pin.data) if name not in ours]


def _has_users_data(pin: bpy.types.Object) -> bool:
    """Return whether a pin has faces, and any vertex groups or attributes of the user's."""
    return bool(pin.data.polygons and (pin.vertex_groups or _users_attributes(pin)))


def can_patch(pin: bpy.types.Object) -> bool:
    """Return whether the mesh still has the faces that Karst gave it, and knows their columns."""
    data = pin.data
    is_whole = list(data.get(COUNTS, ())) == [len(data.vertices), len(data.polygons)]
    return is_whole and mesh_arrays.is_triangles(data) and COLUMN in data.attributes


def clear(pin: bpy.types.Object) -> None:
    """Clear a pin's mesh. The user's data is put aside, and comes back with the next `refill`."""
    if _has_users_data(pin):
        pin[PUT_ASIDE] = pin.data.copy()
    pin.data.clear_geometry()


def refill(
    pin: bpy.types.Object, terrain: bpy.types.Object, rectangle: Rectangle, column_meshes: ColumnMeshes
) -> None:
    """Replace all of a pin's mesh by these columns of its rectangle, and carry the user's data over."""
    if not any(len(mesh.triangles) for mesh in column_meshes.values()):
        clear(pin)
        return
    old_origin = np.array(pin.get(meshes.ORIGIN, (0, 0, 0)))
    with _users_mesh(pin):
        active = ActiveItems.read(pin)
        names = _users_attributes(pin)
        old = mesh_arrays.read(pin, _KARST_ATTRIBUTES) if _has_users_data(pin) else None
    origin = column_meshes[min(column_meshes)].origin
    _fill(pin, terrain, rectangle, column_meshes, origin)
    if old:
        old["position"][:] += (old_origin - origin) * terrain.karst.units_per_metre
        new = mesh_arrays.read(pin)
        names = [name for name in names if name not in new.attributes]
        splicing.carry_over(old, np.arange(old.counts["FACE"]), new, names)
        mesh_arrays.write(pin, new)
        active.restore(pin)
    pin.data[COUNTS] = len(pin.data.vertices), len(pin.data.polygons)


@contextmanager
def _users_mesh(pin: bpy.types.Object) -> Iterator[None]:
    """Within the block, give the pin the mesh that was put aside, if any. Afterwards, discard that mesh."""
    data = pin.data
    aside = pin.get(PUT_ASIDE)
    if not isinstance(aside, bpy.types.Mesh):
        yield
        return
    pin.data = aside  # only an object gives access to vertex groups
    try:
        yield
    finally:
        pin.data = data
    del pin[PUT_ASIDE]
    if not aside.users:
        bpy.data.meshes.remove(aside)


def patch(
    pin: bpy.types.Object, terrain: bpy.types.Object, rectangle: Rectangle, column_meshes: ColumnMeshes
) -> None:
    """Replace these columns of the rectangle, in a mesh for which `can_patch` holds."""
    active = ActiveItems.read(pin)
    names = _users_attributes(pin)
    whole = mesh_arrays.read(pin)
    faces, beside = _faces_in_and_beside(whole[COLUMN].ravel(), rectangle, column_meshes)
    _fill(pin, terrain, rectangle, column_meshes, tuple(pin[meshes.ORIGIN]))
    part = mesh_arrays.read(pin)
    splicing.carry_over(whole, faces, part, names)
    splicing.splice(whole, faces, beside, part, WELD * terrain.karst.units_per_metre)
    mesh_arrays.write(pin, whole)
    active.restore(pin)
    pin.data[COUNTS] = len(pin.data.vertices), len(pin.data.polygons)


def _column_number(rectangle: Rectangle, place: Place) -> int:
    """Return a column's value in the `COLUMN` attribute. The ring round the rectangle has numbers too."""
    x0, y0, _, y1 = rectangle
    x, y = place
    stride = y1 - y0 + 2
    return (x - x0 + 1) * stride + y - y0 + 1


def _faces_in_and_beside(
    columns: np.ndarray, rectangle: Rectangle, places: Collection[Place]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the faces of some columns, and those of the columns that touch them.

    `columns` has the number of each face's column.
    """
    inside = [_column_number(rectangle, place) for place in places]
    steps = list(product((-1, 0, 1), repeat=2))
    around = [_column_number(rectangle, (x + dx, y + dy)) for x, y in places for dx, dy in steps]
    # A quick test of the range first leaves far fewer faces for `isin`.
    candidates = np.flatnonzero((columns >= min(around)) & (columns <= max(around)))
    near = candidates[np.isin(columns[candidates], around)]
    is_inside = np.isin(columns[near], inside)
    return near[is_inside], near[~is_inside]


def _fill(
    pin: bpy.types.Object,
    terrain: bpy.types.Object,
    rectangle: Rectangle,
    column_meshes: ColumnMeshes,
    origin: tuple[float, float, float],
) -> None:
    """Fill a pin's mesh with these columns alone, and note each face's column."""
    whole = welded(joined(list(column_meshes.values()), origin))
    meshes.fill({pin: whole}, Space(terrain))
    meshes.attach(pin, terrain)
    numbers = np.array([_column_number(rectangle, place) for place in column_meshes], np.intc)
    columns = np.repeat(numbers, [len(mesh.triangles) for mesh in column_meshes.values()])
    pin.data.attributes.new(COLUMN, "INT", "FACE").data.foreach_set("value", columns)
