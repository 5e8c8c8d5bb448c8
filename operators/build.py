"""Building ordinary objects, with progress and Esc, and rendering them."""

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatVectorProperty

from ..core.errors import KarstError
from .common import NeedsTerrain, active_terrain, reporting

SLICE = 0.1  # s of work between two looks at the keyboard


class KARST_OT_build(NeedsTerrain, bpy.types.Operator):
    """Make ordinary mesh objects of the terrain, which are saved and rendered"""

    bl_idname = "karst.build"
    bl_label = "Build Terrain"
    bl_options = {"REGISTER", "UNDO"}

    region: EnumProperty(
        name="Region",
        description="What to build",
        items=[
            (
                "CAMERA",
                "Camera",
                "What the scene's camera sees at this frame, to the horizon. Replaces the last camera build",
            ),
            (
                "ANIMATION",
                "Camera Path",
                "What the scene's camera sees over the frame range. Replaces the last camera build",
            ),
            ("BOX", "Box", "A box round the 3D cursor"),
        ],
        options={"SKIP_SAVE"},
    )
    size: FloatVectorProperty(
        name="Size",
        description="Size of the box, in metres",
        size=3,
        min=1,
        default=(128, 128, 128),
        subtype="XYZ",
    )
    render: BoolProperty(name="Render", description="Render afterwards", options={"HIDDEN", "SKIP_SAVE"})

    @classmethod
    def description(cls, _context: bpy.types.Context, properties: bpy.types.OperatorProperties) -> str:
        if properties.render:
            return "Build the terrain round the scene's camera, to the horizon, and then render"
        return "Make ordinary mesh objects of the terrain, which are saved and rendered"

    def draw(self, _context: bpy.types.Context) -> None:
        self.layout.use_property_split = True
        self.layout.prop(self, "region")
        if self.region == "BOX":
            self.layout.prop(self, "size")

    def _plan(self, context: bpy.types.Context) -> None:
        scene, self._terrain = context.scene, active_terrain()
        if self.region == "BOX":
            half = self.size * self._terrain.settings.units_per_metre / 2
            self._build = self._terrain.plan_build(
                box=(scene.cursor.location - half, scene.cursor.location + half)
            )
        elif scene.camera is None:
            raise KarstError("The scene has no camera")
        else:
            frames = range(scene.frame_start, scene.frame_end + 1) if self.region == "ANIMATION" else None
            self._build = self._terrain.plan_build(camera=scene.camera, frames=frames)

    def _finish(self, context: bpy.types.Context) -> set[str]:
        objects = self._build.finish(self._terrain.object)
        if not objects:
            raise KarstError("There is no ground in the box")
        hidden = self._terrain.settings.show_live and not bpy.app.background
        for obj in objects if hidden else ():
            obj.hide_set(True)  # they would cover later strokes
        note = ", hidden in the viewport behind the live terrain" if hidden else ""
        self.report(
            {"INFO"}, f"Built {len(objects)} objects in '{objects[0].users_collection[0].name}'{note}"
        )
        if self.region != "BOX":
            from ..scene import staging

            staging.reach_horizon(self._terrain.object, context.scene.camera.data)
        if self.render:
            bpy.ops.render.render("INVOKE_DEFAULT", animation=self.region == "ANIMATION")
        return {"FINISHED"}

    @reporting
    def execute(self, context: bpy.types.Context) -> set[str]:
        self._plan(context)
        self._build.work()
        return self._finish(context)

    @reporting
    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        self._plan(context)
        self._timer = context.window_manager.event_timer_add(0.01, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    @reporting
    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if event.type == "ESC":
            self.cancel(context)
            return {"CANCELLED"}
        if event.type == "TIMER" and self._build.work(SLICE):
            self.cancel(context)
            return self._finish(context)
        context.workspace.status_text_set(f"Building terrain: {self._build.progress:.0%}. Esc cancels")
        return {"RUNNING_MODAL"}

    def cancel(self, context: bpy.types.Context) -> None:
        if timer := getattr(self, "_timer", None):
            context.window_manager.event_timer_remove(timer)
            context.workspace.status_text_set(None)
            self._timer = None
