"""One stroke with the mouse or pen, and setting a brush's radius or strength by dragging.

The operator ends with the stroke, so each is an undo step, and navigation and autosave work between them.
"""

import bpy
import numpy as np
from bpy.props import EnumProperty

from ..core.basics.errors import KarstError
from ..scene.settings import brush_settings
from ..shaders import cursor
from .common import NeedsTerrain, active_terrain, reporting

PIXELS_PER_RAY = 8.0
PIXELS_PER_DOUBLING, PIXELS_PER_STRENGTH = 120.0, 400.0


def _pen(event: bpy.types.Event) -> np.ndarray:
    return np.array([event.mouse_region_x, event.mouse_region_y, event.pressure])


class KARST_OT_sculpt(NeedsTerrain, bpy.types.Operator):
    """Sculpt the terrain under the cursor"""

    bl_idname = "karst.sculpt"
    bl_label = "Sculpt Terrain"
    # Registered, or Adjust Last Operation would redo an earlier operator and undo this stroke on the way.
    bl_options = {"REGISTER", "UNDO"}

    brush: EnumProperty(
        name="Brush", description="What the stroke does", items=brush_settings.BRUSH_ITEMS, options={"HIDDEN"}
    )
    mode: EnumProperty(
        name="Mode",
        description="How to use the brush",
        items=[
            ("NORMAL", "Normal", "Use the brush as it is"),
            ("INVERT", "Invert", "Do the opposite. Paint and fill erase, and flatten picks its height"),
            ("SMOOTH", "Smooth", "Smooth, at the brush's size"),
        ],
        options={"HIDDEN", "SKIP_SAVE"},
    )

    @reporting
    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        terrain = active_terrain().object
        if bpy.app.is_job_running("RENDER"):
            raise KarstError("Wait for the render to finish")
        from ..scene.edit import editing
        from ..scene.viewport.pointing import PointedStroke, Pointer

        settings, brush = (
            brush_settings.settings_for(context, self.brush),
            brush_settings.read_brush(context, self.brush),
        )
        if self.mode == "INVERT" and self.brush == "flatten":
            if hit := Pointer(terrain).hit(cursor.ray_at(context.region, _pen(event)[:2])):
                settings.plane, settings.height = "HEIGHT", hit.position[2]
                context.area.tag_redraw()
            return {"CANCELLED"}
        if self.mode == "INVERT":
            brush = brush.inverted()
        elif self.mode == "SMOOTH":
            brush = brush_settings.read_brush(context, "smooth")._replace(radius=brush.radius)
        if brush.radius < terrain.karst.sculpt_resolution and not editing.fit_brush(terrain, brush).block:
            self.report({"WARNING"}, "The brush is smaller than the sculpt's Resolution, so it does little")
        self._stroke = PointedStroke(terrain, brush, along_slope=settings.plane == "SLOPE")
        self._button, self._use_pressure, self._is_ramp = (
            event.type,
            settings.use_pressure,
            brush.kind == "ramp",
        )
        self._pen, self._to_next_ray, self._pending = _pen(event), PIXELS_PER_RAY, [_pen(event)]
        cursor.state.stroke_pointer = self._stroke.pointer
        self._apply(context)
        context.workspace.status_text_set("Release to finish the stroke. Esc or right-click cancels it")
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def _trace(self, pen: np.ndarray) -> None:
        """Rays lie evenly along the mouse's path, so that speed and frame rate change nothing."""
        length = float(np.hypot(*(pen - self._pen)[:2]))
        while self._to_next_ray <= length:
            self._pending.append(self._pen + (pen - self._pen) * self._to_next_ray / length)
            self._to_next_ray += PIXELS_PER_RAY
        self._pen, self._to_next_ray = pen, self._to_next_ray - length

    def _apply(self, context: bpy.types.Context) -> None:
        from ..scene.session import live
        from ..scene.viewport import streaming

        pens, self._pending = self._pending[-1 if self._is_ramp else 0 :], []
        if pens:
            hits = [self._stroke.pointer.hit(cursor.ray_at(context.region, pen[:2])) for pen in pens]
            self._stroke.follow(hits, [pen[2] if self._use_pressure else 1.0 for pen in pens])
            if streaming.tick(0):
                live.wake()

    @reporting
    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if event.type == self._button and event.value == "RELEASE":
            # A pen has no pressure left when it lifts.
            self._trace(np.array([*_pen(event)[:2], self._pen[2]]))
            self._pending.append(self._pen)
            self._apply(context)
            return self._finish(context)
        if event.type == "WINDOW_DEACTIVATE":  # the release will never come
            return self._finish(context)
        if event.type in {"ESC", "RIGHTMOUSE"} and event.value == "PRESS" and event.type != self._button:
            self.cancel(context)
            return {"CANCELLED"}
        if event.type in {"MOUSEMOVE", "INBETWEEN_MOUSEMOVE"}:
            self._trace(_pen(event))
        if event.type == "MOUSEMOVE":
            self._apply(context)
        return {"RUNNING_MODAL"}

    def _finish(self, context: bpy.types.Context) -> set[str]:
        self.cancel(context)
        if self._stroke.refusal:
            self.report({"WARNING"}, self._stroke.refusal)
        return {"FINISHED"} if self._stroke.commit() else {"CANCELLED"}

    def cancel(self, context: bpy.types.Context) -> None:
        cursor.state.stroke_pointer = None
        context.workspace.status_text_set(None)
        if hasattr(self, "_stroke"):
            self._stroke.discard()


class KARST_OT_adjust_brush(bpy.types.Operator):
    """Move the mouse sideways to set the brush's radius or strength"""

    bl_idname = "karst.adjust_brush"
    bl_label = "Adjust Terrain Brush"
    bl_options = {"INTERNAL"}

    brush: EnumProperty(name="Brush", description="The brush to adjust", items=brush_settings.BRUSH_ITEMS)
    setting: EnumProperty(
        name="Setting",
        description="What to adjust",
        items=[
            ("radius", "Radius", "The brush's size"),
            ("strength", "Strength", "How much one stroke does"),
        ],
    )

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        self._start, self._key = (
            getattr(brush_settings.settings_for(context, self.brush), self.setting),
            event.type,
        )
        cursor.state.pinned, self._x = (event.mouse_x, event.mouse_y), event.mouse_x
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        settings, moved = brush_settings.settings_for(context, self.brush), event.mouse_x - self._x
        pressed = event.type if event.value == "PRESS" and not event.is_repeat else None
        if pressed in {"ESC", "RIGHTMOUSE"}:
            self.cancel(context)
            return {"CANCELLED"}
        if pressed in {"LEFTMOUSE", "RET", "NUMPAD_ENTER", "SPACE", self._key}:
            self._end(context)
            return {"FINISHED"}
        if self.setting == "radius":
            settings.radius = self._start * 2 ** (moved / PIXELS_PER_DOUBLING)
        else:
            settings.strength = self._start + moved / PIXELS_PER_STRENGTH
        context.area.header_text_set(f"Radius: {settings.radius:.2f} m    Strength: {settings.strength:.2f}")
        return {"RUNNING_MODAL"}

    def cancel(self, context: bpy.types.Context) -> None:
        setattr(brush_settings.settings_for(context, self.brush), self.setting, self._start)
        self._end(context)

    def _end(self, context: bpy.types.Context) -> None:
        cursor.state.pinned = None
        if context.area:
            context.area.header_text_set(None)
            context.area.tag_redraw()
