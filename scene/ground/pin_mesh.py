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
from ..blender.mesh_arrays import Choices
from ..blender.space import Space

Place = tuple[int, int]

COLUMN = ".karst_column"  # a face attribute: the number of the column that made the face
COUNTS = "karst_counts"  # a mesh property: its vertices and faces, as Karst left them
PUT_ASIDE = "karst_put_aside"  # an object property: the mesh with the user's data, while the pin is empty
WELD = 2**-13  # m within which two vertices are the same
# The attributes that Karst gives a pin.
_GROUND = {*meshes.LIGHT_NAMES, meshes.NORMAL, COLUMN}
_GROUND.update(name for attribute in ATTRIBUTES.values() for name in attribute.blender_names)


def _users_attributes(pin: bpy.types.Object) -> list[str]:
    """Return the names of the attributes that Karst did not make."""
    made = {*_GROUND, *mesh_arrays.TOPOLOGY}
    if pin.get(meshes.BLOCK_SIZE):
        made.add("sharp_face")
    return [name for name in mesh_arrays.names(pin.data) if name not in made]


def _has_users_data(pin: bpy.types.Object) -> bool:
    return bool(pin.data.polygons and (pin.vertex_groups or _users_attributes(pin)))


def can_patch(pin: bpy.types.Object) -> bool:
    """Return whether the mesh still has the faces that Karst gave it, and knows their columns."""
    data = pin.data
    is_whole = list(data.get(COUNTS, ())) == [len(data.vertices), len(data.polygons)]
    return is_whole and mesh_arrays.is_triangles(data) and COLUMN in data.attributes


def empty(pin: bpy.types.Object) -> None:
    """Clear the mesh. The user's data comes back with the next `refill`."""
    if _has_users_data(pin):
        pin[PUT_ASIDE] = pin.data.copy()
    pin.data.clear_geometry()


def refill(
    pin: bpy.types.Object, terrain: bpy.types.Object, ends: Rectangle, made: Mapping[Place, Mesh]
) -> None:
    """Replace all of the mesh by these columns of the rectangle."""
    if not any(len(mesh.triangles) for mesh in made.values()):
        empty(pin)
        return
    old_origin = np.array(pin.get(meshes.ORIGIN, (0, 0, 0)))
    with _users_mesh(pin):
        choices, names = Choices.read(pin), _users_attributes(pin)
        old = mesh_arrays.read(pin, _GROUND) if _has_users_data(pin) else None
    origin = made[min(made)].origin
    _fill(pin, terrain, ends, made, origin)
    if old:
        old["position"][:] += (old_origin - origin) * terrain.karst.units_per_metre
        new = mesh_arrays.read(pin)
        names = [name for name in names if name not in new.attributes]
        splicing.carry_over(old, np.arange(old.counts["FACE"]), new, names)
        mesh_arrays.write(pin, new)
        choices.restore(pin)
    pin.data[COUNTS] = len(pin.data.vertices), len(pin.data.polygons)


@contextmanager
def _users_mesh(pin: bpy.types.Object) -> Iterator[None]:
    """Give the pin the mesh that was put aside for a while, if there is one, and then discard that."""
    data, aside = pin.data, pin.get(PUT_ASIDE)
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
    pin: bpy.types.Object, terrain: bpy.types.Object, ends: Rectangle, made: Mapping[Place, Mesh]
) -> None:
    """Replace these columns of the rectangle, in a mesh for which `can_patch` holds."""
    choices, names = Choices.read(pin), _users_attributes(pin)
    whole = mesh_arrays.read(pin)
    faces, beside = _faces_in_and_beside(whole[COLUMN].ravel(), ends, made)
    _fill(pin, terrain, ends, made, tuple(pin[meshes.ORIGIN]))
    part = mesh_arrays.read(pin)
    splicing.carry_over(whole, faces, part, names)
    splicing.splice(whole, faces, beside, part, WELD * terrain.karst.units_per_metre)
    mesh_arrays.write(pin, whole)
    choices.restore(pin)
    pin.data[COUNTS] = len(pin.data.vertices), len(pin.data.polygons)


def _number(ends: Rectangle, place: Place) -> int:
    """Return a column's number. The ring of columns round the rectangle has numbers too."""
    x0, y0, _, y1 = ends
    return (place[0] - x0 + 1) * (y1 - y0 + 2) + place[1] - y0 + 1


def _faces_in_and_beside(
    columns: np.ndarray, ends: Rectangle, places: Collection[Place]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the faces of some columns, and those of the columns that touch them."""
    inside = [_number(ends, place) for place in places]
    steps = list(product((-1, 0, 1), repeat=2))
    around = [_number(ends, (x + dx, y + dy)) for x, y in places for dx, dy in steps]
    candidates = np.flatnonzero((columns >= min(around)) & (columns <= max(around)))
    near = candidates[np.isin(columns[candidates], around)]
    is_inside = np.isin(columns[near], inside)
    return near[is_inside], near[~is_inside]


def _fill(
    pin: bpy.types.Object,
    terrain: bpy.types.Object,
    ends: Rectangle,
    made: Mapping[Place, Mesh],
    origin: tuple[float, float, float],
) -> None:
    """Fill the mesh with these columns alone."""
    meshes.fill({pin: welded(joined(list(made.values()), origin))}, Space(terrain))
    meshes.attach(pin, terrain)
    numbers = np.array([_number(ends, place) for place in made], np.intc)
    columns = np.repeat(numbers, [len(mesh.triangles) for mesh in made.values()])
    pin.data.attributes.new(COLUMN, "INT", "FACE").data.foreach_set("value", columns)
