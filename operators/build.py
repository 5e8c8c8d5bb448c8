"""Building ordinary objects, with progress and Esc, and rendering them."""

from collections.abc import Iterator

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatVectorProperty

from ..core.errors import KarstError
from ..scene import sky
from .common import NeedsTerrain, active_terrain, reporting
from .sliced import SLICE, Sliced


class KARST_OT_build(NeedsTerrain, Sliced, bpy.types.Operator):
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
        return cls.__doc__ or ""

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

    def steps(self, context: bpy.types.Context) -> Iterator[float]:
        self._plan(context)
        return (self._build.progress for _ in iter(lambda: self._build.work(SLICE), True))

    def finish(self, context: bpy.types.Context) -> set[str]:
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


class KARST_OT_add_daylight(NeedsTerrain, bpy.types.Operator):
    """Add a sun, a world and colours that match the viewport. The old world stays in the file"""

    bl_idname = "karst.add_daylight"
    bl_label = "Add Sun and Sky"
    bl_options = {"REGISTER", "UNDO"}

    @reporting
    def execute(self, context: bpy.types.Context) -> set[str]:
        terrain = active_terrain().object
        sky.add(terrain, context.scene)
        return {"FINISHED"}
