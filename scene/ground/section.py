"""The section box: an ordinary empty, moved, turned and scaled like any other."""

import bpy
import numpy as np

from ...core.field.section import Section
from ..blender.space import Space, placement_of
from ..session import carrying

HALF_SIZE = 24.0  # m: half the width of a new box, which is twice as high as it is wide


def read_section(terrain: bpy.types.Object) -> Section | None:
    """Return a terrain's section box in its own space, or None if that is missing, hidden or degenerate."""
    box = terrain.karst.section
    if box is None or not box.visible_get():
        return None
    space = Space(terrain)
    matrix = np.array(placement_of(box))
    half_edges = np.linalg.solve(space.linear, matrix[:3, :3] * box.empty_display_size).T  # one in each row
    half_size = np.linalg.norm(half_edges, axis=1)
    if not (np.isfinite(matrix).all() and half_size.all()):
        return None
    x_axis, y_axis, z_axis = map(tuple, (half_edges / half_size[:, None]).tolist())
    centre = space.to_terrain(matrix[:3, 3])
    return Section(tuple(centre.tolist()), (x_axis, y_axis, z_axis), tuple(half_size.tolist()))


def add_box(terrain: bpy.types.Object, ground_point: np.ndarray) -> bpy.types.Object:
    """Add a section box that opens the ground at a world point, and make it the terrain's."""
    box = bpy.data.objects.new(f"{terrain.name} Section", None)
    box.empty_display_type = "CUBE"
    box.hide_render = True
    box.location = ground_point
    box.scale = np.array([1, 1, 2]) * HALF_SIZE * Space(terrain).scale
    bpy.context.collection.objects.link(box)
    carrying.carry(terrain, box)
    terrain.karst.section = box
    return box
