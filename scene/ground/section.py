"""The section box: an ordinary empty, moved, turned and scaled like any other."""

import bpy
import numpy as np

from ...core.field.section import Section
from ..blender.space import Space, placement_of
from ..session import carrying

HALF_SIZE = 24.0  # m


def read_section(terrain: bpy.types.Object) -> Section | None:
    box = terrain.karst.section
    if box is None or not box.visible_get():
        return None
    space, matrix = Space(terrain), np.array(placement_of(box))
    edges = np.linalg.solve(space.linear, matrix[:3, :3] * box.empty_display_size).T
    half_size = np.linalg.norm(edges, axis=1)
    if not (np.isfinite(matrix).all() and half_size.all()):
        return None
    x, y, z = map(tuple, (edges / half_size[:, None]).tolist())
    return Section(tuple(space.to_terrain(matrix[:3, 3]).tolist()), (x, y, z), tuple(half_size.tolist()))


def add_box(terrain: bpy.types.Object, ground_point: np.ndarray) -> bpy.types.Object:
    """A box that opens the ground at a world point."""
    box, scale = bpy.data.objects.new(f"{terrain.name} Section", None), Space(terrain).scale
    box.empty_display_type, box.hide_render = "CUBE", True
    box.location, box.scale = ground_point, np.array([1, 1, 2]) * HALF_SIZE * scale
    bpy.context.collection.objects.link(box)
    carrying.carry(terrain, box)
    terrain.karst.section = box
    return box
