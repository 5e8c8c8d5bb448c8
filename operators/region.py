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
        self._ends, self._before = region.ends_of(box), box.matrix_basis.copy()
        self._grabbed = self._pointed(context, event)
        if self._grabbed is None:
            return {"CANCELLED"}
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def _pointed(self, context: bpy.types.Context, event: bpy.types.Event) -> float | None:
        """How far along the side's axis the mouse is."""
        axis, middle = self.side // 2, Vector(self._ends.mean(axis=0))
        along = Vector([index == axis for index in range(3)])
        eye, way = map(
            Vector, cursor.ray_at(context.region, np.array([event.mouse_region_x, event.mouse_region_y]))
        )
        nearest = geometry.intersect_line_line(middle, middle + along, eye, eye + way)
        return nearest and nearest[0][axis]

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if event.type in {"ESC", "RIGHTMOUSE"}:
            context.object.matrix_basis = self._before
            return {"CANCELLED"}
        if event.type == "LEFTMOUSE" and event.value == "RELEASE":
            return {"FINISHED"}
        if event.type == "MOUSEMOVE" and (pointed := self._pointed(context, event)) is not None:
            (axis, end), ends = divmod(self.side, 2), self._ends.copy()
            place = ends[end, axis] + pointed - self._grabbed
            place = round(place) if event.ctrl else place
            ends[end, axis] = max(place, ends[0, axis] + 1) if end else min(place, ends[1, axis] - 1)
            region.set_ends(context.object, ends)
        return {"RUNNING_MODAL"}
