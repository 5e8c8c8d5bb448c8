"""One stroke with the mouse.

The operator ends with the stroke, so that each is an undo step and autosave can run.
"""

import bpy
import numpy as np
from bpy.props import BoolProperty, EnumProperty
from bpy_extras import view3d_utils

from .common import NeedsTerrain, active_terrain, reporting

PIXELS_PER_RAY = 12


class KARST_OT_sculpt(NeedsTerrain, bpy.types.Operator):
    """Dig or build under the cursor"""

    bl_idname = "karst.sculpt"
    bl_label = "Sculpt Terrain"
    bl_options = {"UNDO"}

    brush: EnumProperty(
        name="Brush",
        description="What the stroke does",
        items=[("dig", "Dig", "Take ground away"), ("build", "Build", "Add ground")],
    )
    invert: BoolProperty(name="Invert", description="Do the opposite of the brush", options={"SKIP_SAVE"})

    @reporting
    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        terrain = active_terrain()
        from ..scene.stroke import Stroke

        settings = getattr(context.workspace.karst_brushes, self.brush)
        brush = {"dig": "build", "build": "dig"}[self.brush] if self.invert else self.brush
        self._stroke = Stroke(terrain.object, brush, settings.radius, settings.strength)
        self._button, self._mouse = event.type, np.array([event.mouse_region_x, event.mouse_region_y])
        self._follow(context, event)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def _follow(self, context: bpy.types.Context, event: bpy.types.Event) -> None:
        from ..scene import streaming

        start, self._mouse = self._mouse, np.array([event.mouse_region_x, event.mouse_region_y])
        for pixel in np.linspace(
            start, self._mouse, int(np.linalg.norm(self._mouse - start) / PIXELS_PER_RAY) + 2
        )[1:]:
            view = context.region, context.region_data, pixel
            self._stroke.aim(
                np.array(view3d_utils.region_2d_to_origin_3d(*view)),
                np.array(view3d_utils.region_2d_to_vector_3d(*view)),
            )
        streaming.tick()

    @reporting
    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if event.type == "ESC":
            self.cancel(context)
            return {"CANCELLED"}
        if event.type == "MOUSEMOVE":
            self._follow(context, event)
        elif event.type == self._button and event.value == "RELEASE":
            return {"FINISHED"} if self._stroke.commit() else {"CANCELLED"}
        return {"RUNNING_MODAL"}

    def cancel(self, _context: bpy.types.Context) -> None:
        if hasattr(self, "_stroke"):
            self._stroke.discard()
