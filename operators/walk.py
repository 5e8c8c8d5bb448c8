"""Walk and fly.

Blender does not autosave while a modal operator runs, so this one ends now and then and starts again at once.
The walk itself outlives it, and `karst.walk_key` takes the keys that arrive in between.
"""

import time
from typing import TYPE_CHECKING

import bpy
from bpy.props import EnumProperty

from ..scene.session import live, terrains
from ..scene.settings import brush_settings
from ..shaders import cursor, readout
from . import walk_keys
from .common import NeedsTerrain, active_terrain, main_region, reporting

if TYPE_CHECKING:
    from ..scene.viewport.walk import Walk

RADIANS_PER_PIXEL = 0.0025
RADIUS_STEP = 1.15  # the factor by which one key press changes the brush
TRACKPAD_PIXELS = 20  # of scrolling, for one such step
FRAME_INTERVAL = 1 / 120  # s
PAUSE_EVERY = 10.0  # s
PAUSE = 0.02  # s; a waiting autosave tries again every 0.01 s


def _push_undo() -> None:
    """Add an undo step for a change that the walk has just made."""
    bpy.ops.karst.walk_change("INVOKE_DEFAULT", True)


class _Session:
    """A walk and its viewport. It lasts through the restarts of the operator."""

    def __init__(self, context: bpy.types.Context, walk: "Walk") -> None:
        self.walk = walk
        self._region_pointer = context.region.as_pointer()
        self.wants_exit = False
        self._handler = bpy.types.SpaceView3D.draw_handler_add(self._draw, (), "WINDOW", "POST_PIXEL")
        cursor.state.hidden = True

    def _draw(self) -> None:
        if bpy.context.region.as_pointer() == self._region_pointer:
            brush = brush_settings.read_brush(bpy.context, "dig")
            readout.draw(bpy.context.region, self.walk.readout(brush))

    def find_viewport(self) -> dict | None:
        """Return the walk's window, area and region as a context override, or None if they have gone."""
        for window, area in live.areas():
            for region in area.regions:
                if region.as_pointer() == self._region_pointer and area.type == "VIEW_3D":
                    return {"window": window, "area": area, "region": region}
        return None

    def close(self) -> None:
        """Discard any stroke, and give the viewport, the cursor and the status bar back."""
        self.walk.end_stroke(keep=False)
        bpy.types.SpaceView3D.draw_handler_remove(self._handler, "WINDOW")
        cursor.state.hidden = False
        for window in bpy.context.window_manager.windows:
            window.cursor_modal_restore()
        live.show_status(None)
        live.redraw()

    def handle_key(self, context: bpy.types.Context, action: str, event: bpy.types.Event) -> None:
        """Act on the press or the release of an action's key."""
        walk = self.walk
        if event.value == "RELEASE":
            walk.pressed_actions.discard(action)
            if action in {"DIG", "BUILD"}:
                self.finish_stroke()
        elif event.value == "PRESS" and (not event.is_repeat or action in {"LARGER", "SMALLER"}):
            walk.pressed_actions.add(action)
            self._press(context, action, event)

    def finish_stroke(self) -> None:
        """Store any stroke that is being drawn, as an undo step."""
        if self.walk.end_stroke(keep=True):
            _push_undo()

    def _press(self, context: bpy.types.Context, action: str, event: bpy.types.Event) -> None:
        """Do what pressing an action's key does at once. Moving is left to `Walk.step`."""
        walk = self.walk
        override = self.find_viewport()
        assert override
        viewport = override["area"].spaces.active
        if action in {"DIG", "BUILD"} and not walk.is_sculpting:
            brush = brush_settings.read_brush(context, "dig")
            brush = brush._replace(material=brush_settings.settings_for(context, "build").material)
            is_building = (action == "BUILD") != event.ctrl  # Ctrl swaps the two
            walk.begin_stroke(brush.inverted() if is_building else brush)
        elif action in {"LARGER", "SMALLER"}:
            factor = RADIUS_STEP if action == "LARGER" else 1 / RADIUS_STEP
            brush_settings.settings_for(context, "dig").radius *= factor
        elif action == "FLY":
            walk.walker.flying = not walk.walker.flying
        elif action == "WIREFRAME":
            viewport.shading.type = "SOLID" if viewport.shading.type == "WIREFRAME" else "WIREFRAME"
        elif action == "STYLE":
            settings = walk.terrain.karst
            styles = settings.bl_rna.properties["style"].enum_items.keys()
            settings.style = styles[(styles.index(settings.style) + 1) % len(styles)]
            _push_undo()
        elif action == "TORCH" and walk.place_torch(context.workspace.karst_torch):
            _push_undo()
        elif action == "CAMERA":
            walk.place_camera(context.scene, viewport)
            _push_undo()
        elif action == "EXIT":
            self.wants_exit = not (walk.is_sculpting and event.type == "ESC")  # Esc first cancels a stroke
            if event.type == "ESC":
                walk.end_stroke(keep=False)
            self.finish_stroke()


session: _Session | None = None


def end_session() -> None:
    """End the walk, if there is one."""
    global session
    if session:
        session.close()
    session = None


def _resume() -> None:
    """Start the operator again after its pause, or end the walk if that is not possible."""
    if session and (override := session.find_viewport()) and terrains.in_file():
        with bpy.context.temp_override(**override):
            if bpy.ops.karst.walk.poll() and bpy.ops.karst.walk("INVOKE_DEFAULT") == {"RUNNING_MODAL"}:
                return
    end_session()


class KARST_OT_walk(NeedsTerrain, bpy.types.Operator):
    """Walk or fly through the terrain, digging and building as you go"""

    bl_idname = "karst.walk"
    bl_label = "Walk and Fly"
    bl_options = {"GRAB_CURSOR", "BLOCKING"}

    _timer = None

    @reporting
    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        global session
        if session is None:
            terrain = active_terrain().object
            from ..scene.viewport.walk import Walk

            if not (context.area and context.area.type == "VIEW_3D"):
                self.report({"ERROR"}, "Walking needs a 3D viewport")
                return {"CANCELLED"}
            region = main_region(context.area)
            with context.temp_override(region=region):
                session = _Session(context, Walk(terrain, region.data))
        self._mouse: tuple[int, int] | None = None  # grabbing moves the pointer, so the first move is no turn
        self._started = time.perf_counter()
        self._timer = context.window_manager.event_timer_add(FRAME_INTERVAL, window=context.window)
        context.window.cursor_modal_set("NONE")
        context.workspace.status_text_set(walk_keys.help_text(context))
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    @reporting
    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if session is None or session.wants_exit or not (override := session.find_viewport()):
            self.cancel(context)
            return {"FINISHED"}
        walk = session.walk
        if event.type == "TIMER":
            walk.step(override["region"].data)
            override["area"].tag_redraw()
            if time.perf_counter() - self._started > PAUSE_EVERY and not walk.is_sculpting:
                self._stop_timer(context)
                bpy.app.timers.register(_resume, first_interval=PAUSE)
                return {"FINISHED"}
        elif event.type == "MOUSEMOVE":
            if self._mouse:
                last_x, last_y = self._mouse
                turn = RADIANS_PER_PIXEL * context.preferences.inputs.walk_navigation.mouse_speed
                walk.walker.turn((event.mouse_x - last_x) * turn, (event.mouse_y - last_y) * turn)
            self._mouse = event.mouse_x, event.mouse_y
        elif event.type == "TRACKPADPAN":
            steps = (event.mouse_y - event.mouse_prev_y) / TRACKPAD_PIXELS
            brush_settings.settings_for(context, "dig").radius *= RADIUS_STEP**steps
        elif event.type == "WINDOW_DEACTIVATE":  # releases will never come
            walk.pressed_actions.clear()
            session.finish_stroke()
        elif action := walk_keys.action_of(context, event):
            session.handle_key(context, action, event)
        return {"RUNNING_MODAL"}

    def _stop_timer(self, context: bpy.types.Context) -> None:
        if self._timer:
            context.window_manager.event_timer_remove(self._timer)
            self._timer = None

    def cancel(self, context: bpy.types.Context) -> None:
        self._stop_timer(context)
        end_session()


class KARST_OT_walk_change(bpy.types.Operator):
    """The undo step for a change made during a walk"""

    bl_idname = "karst.walk_change"
    bl_label = "Change While Walking"
    # After a bare undo push, Adjust Last Operation would redo an earlier operator and lose the change.
    bl_options = {"REGISTER", "UNDO", "INTERNAL"}

    def invoke(self, _context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        return {"FINISHED"}


class KARST_OT_walk_key(bpy.types.Operator):
    """A key of Walk and Fly"""

    bl_idname = walk_keys.OPERATOR
    bl_label = "Karst Walk Key"
    bl_options = {"INTERNAL"}

    action: EnumProperty(
        name="Action",
        description="What the key does",
        items=[(action, label, label) for action, (label, _) in walk_keys.ACTIONS.items()],
    )

    @classmethod
    def poll(cls, _context: bpy.types.Context) -> bool:
        return bool(session and session.find_viewport())

    @reporting
    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        assert session
        session.handle_key(context, self.action, event)
        return {"FINISHED"}
