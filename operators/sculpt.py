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

PIXELS_PER_RAY = 8.0  # along the mouse's path
PIXELS_PER_DOUBLING = 120.0  # of the radius, while it is adjusted
PIXELS_PER_STRENGTH = 400.0  # from 0 to 1


def _read_pen(event: bpy.types.Event) -> np.ndarray:
    """Return the x and y of the mouse or pen in the region, and its pressure."""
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

        settings = brush_settings.settings_for(context, self.brush)
        brush = brush_settings.read_brush(context, self.brush)
        pen = _read_pen(event)
        if self.mode == "INVERT" and self.brush == "flatten":  # picks the height, and makes no stroke
            if hit := Pointer(terrain).hit(cursor.ray_at(context.region, pen[:2])):
                settings.plane = "HEIGHT"
                settings.height = hit.position[2]
                context.area.tag_redraw()
            return {"CANCELLED"}
        if self.mode == "INVERT":
            brush = brush.inverted()
        elif self.mode == "SMOOTH":
            brush = brush_settings.read_brush(context, "smooth")._replace(radius=brush.radius)
        if brush.radius < terrain.karst.sculpt_resolution and not editing.fit_brush(terrain, brush).block:
            self.report({"WARNING"}, "The brush is smaller than the sculpt's Resolution, so it does little")
        self._stroke = PointedStroke(terrain, brush, along_slope=settings.plane == "SLOPE")
        self._button = event.type
        self._use_pressure = settings.use_pressure
        self._is_ramp = brush.kind == "ramp"
        self._last_pen = pen
        self._to_next_ray = PIXELS_PER_RAY  # from the last pen
        self._pending = [pen]  # where rays are still to be cast, with their pressures
        cursor.state.stroke_pointer = self._stroke.pointer
        self._sculpt_pending(context)
        context.workspace.status_text_set("Release to finish the stroke. Esc or right-click cancels it")
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def _queue_rays(self, pen: np.ndarray) -> None:
        """Queue rays along the way to the pen. They lie evenly, so speed and frame rate change nothing."""
        length = float(np.hypot(*(pen - self._last_pen)[:2]))
        while self._to_next_ray <= length:
            self._pending.append(self._last_pen + (pen - self._last_pen) * self._to_next_ray / length)
            self._to_next_ray += PIXELS_PER_RAY
        self._last_pen = pen
        self._to_next_ray -= length

    def _sculpt_pending(self, context: bpy.types.Context) -> None:
        """Cast the queued rays, extend the stroke through their hits, and show the result at once."""
        from ..scene.session import live
        from ..scene.viewport import streaming

        pens = self._pending[-1:] if self._is_ramp else self._pending  # a ramp needs only its end
        self._pending = []
        if pens:
            hits = [self._stroke.pointer.hit(cursor.ray_at(context.region, pen[:2])) for pen in pens]
            pressures = [pressure if self._use_pressure else 1.0 for _, _, pressure in pens]
            self._stroke.follow(hits, pressures)
            if streaming.tick(0):
                live.wake()

    @reporting
    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if event.type == self._button and event.value == "RELEASE":
            # A pen has no pressure left when it lifts.
            _, _, pressure = self._last_pen
            self._queue_rays(np.array([event.mouse_region_x, event.mouse_region_y, pressure]))
            self._pending.append(self._last_pen)
            self._sculpt_pending(context)
            return self._finish(context)
        if event.type == "WINDOW_DEACTIVATE":  # the release will never come
            return self._finish(context)
        if event.type in {"ESC", "RIGHTMOUSE"} and event.value == "PRESS" and event.type != self._button:
            self.cancel(context)
            return {"CANCELLED"}
        if event.type in {"MOUSEMOVE", "INBETWEEN_MOUSEMOVE"}:
            self._queue_rays(_read_pen(event))
        if event.type == "MOUSEMOVE":
            self._sculpt_pending(context)
        return {"RUNNING_MODAL"}

    def _finish(self, context: bpy.types.Context) -> set[str]:
        """Store the stroke. One that changed nothing counts as cancelled, and so adds no undo step."""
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
        self._value_before = getattr(brush_settings.settings_for(context, self.brush), self.setting)
        self._key = event.type
        self._start_x = event.mouse_x
        cursor.state.pinned = event.mouse_x, event.mouse_y
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        settings = brush_settings.settings_for(context, self.brush)
        moved = event.mouse_x - self._start_x
        pressed = event.type if event.value == "PRESS" and not event.is_repeat else None
        if pressed in {"ESC", "RIGHTMOUSE"}:
            self.cancel(context)
            return {"CANCELLED"}
        if pressed in {"LEFTMOUSE", "RET", "NUMPAD_ENTER", "SPACE", self._key}:
            self._end(context)
            return {"FINISHED"}
        if self.setting == "radius":
            settings.radius = self._value_before * 2 ** (moved / PIXELS_PER_DOUBLING)
        else:
            settings.strength = self._value_before + moved / PIXELS_PER_STRENGTH
        context.area.header_text_set(f"Radius: {settings.radius:.2f} m    Strength: {settings.strength:.2f}")
        return {"RUNNING_MODAL"}

    def cancel(self, context: bpy.types.Context) -> None:
        setattr(brush_settings.settings_for(context, self.brush), self.setting, self._value_before)
        self._end(context)

    def _end(self, context: bpy.types.Context) -> None:
        """Let the brush's outline follow the mouse again, and clear the header's text."""
        cursor.state.pinned = None
        if context.area:
            context.area.header_text_set(None)
            context.area.tag_redraw()
