"""The region box: adding it, and dragging one of its sides."""

import bpy
import numpy as np
from bpy.props import IntProperty
from mathutils import Vector, geometry

from ..scene.ground import region
from ..scene.session import terrains
from ..shaders import cursor
from .common import NeedsTerrain, active_terrain, reporting, select_only
from .objects import looked_at

LEAST_SIZE = 1  # world units between opposite sides


class KARST_OT_add_region(NeedsTerrain, bpy.types.Operator):
    """Add a box round the ground that you look at. Move it and drag its sides to choose a region"""

    bl_idname = "karst.add_region"
    bl_label = "Add Region Box"
    bl_options = {"REGISTER", "UNDO"}

    @reporting
    def execute(self, context: bpy.types.Context) -> set[str]:
        terrain = active_terrain().object
        terrains.check_editable(terrain)
        select_only(context, [region.add_box(terrain, looked_at(context))])
        return {"FINISHED"}


class KARST_OT_drag_region(bpy.types.Operator):
    """Move this side of the box. Ctrl snaps to whole units"""

    bl_idname = "karst.drag_region"
    bl_label = "Resize Region"
    bl_options = {"UNDO", "INTERNAL", "BLOCKING"}

    side: IntProperty(name="Side", description="West, east, south, north, bottom or top", min=0, max=5)

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(context.region_data and region.active_box(context))

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        box = context.object
        self._ends = region.ends_of(box)
        self._matrix_before = box.matrix_basis.copy()
        self._mouse_at_start = self._mouse_along_axis(context, event)
        if self._mouse_at_start is None:
            return {"CANCELLED"}
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def _mouse_along_axis(self, context: bpy.types.Context, event: bpy.types.Event) -> float | None:
        """Return how far along the side's axis the mouse points, or None if it points along that axis."""
        axis = self.side // 2
        middle = Vector(self._ends.mean(axis=0))
        along = Vector()
        along[axis] = 1
        mouse = np.array([event.mouse_region_x, event.mouse_region_y])
        eye, direction = map(Vector, cursor.ray_at(context.region, mouse))
        nearest = geometry.intersect_line_line(middle, middle + along, eye, eye + direction)
        if nearest is None:
            return None
        on_axis, _on_ray = nearest
        return on_axis[axis]

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if event.type in {"ESC", "RIGHTMOUSE"}:
            context.object.matrix_basis = self._matrix_before
            return {"CANCELLED"}
        if event.type == "LEFTMOUSE" and event.value == "RELEASE":
            return {"FINISHED"}
        if event.type == "MOUSEMOVE" and (mouse := self._mouse_along_axis(context, event)) is not None:
            axis, end = divmod(self.side, 2)  # the end is 0 for the low side, and 1 for the high one
            ends = self._ends.copy()
            low, high = ends[:, axis]
            place = ends[end, axis] + mouse - self._mouse_at_start
            if event.ctrl:
                place = round(place)
            ends[end, axis] = max(place, low + LEAST_SIZE) if end else min(place, high - LEAST_SIZE)
            region.set_ends(context.object, ends)
        return {"RUNNING_MODAL"}
