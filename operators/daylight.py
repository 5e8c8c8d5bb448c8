"""Adding the sun and the sky, and choosing a mood."""

import bpy
from bpy.props import BoolProperty, EnumProperty

from ..core.air.moods import MOODS
from ..scene.look import world
from .common import NeedsTerrain, active_terrain, reporting


class KARST_OT_add_daylight(NeedsTerrain, bpy.types.Operator):
    """Add a sun, a sky and a camera that match this view. Your own stay in the file"""

    bl_idname = "karst.add_daylight"
    bl_label = "Add Sun, Sky and Camera"
    bl_options = {"REGISTER", "UNDO"}

    camera: BoolProperty(
        name="Camera", description="Add a camera at this view, and make it the scene's", default=True
    )

    @reporting
    def execute(self, context: bpy.types.Context) -> set[str]:
        terrain = active_terrain()
        from ..scene.ground import staging

        viewport = context.space_data if context.area and context.area.type == "VIEW_3D" else None
        terrain.add_daylight()
        is_camera_view = viewport and viewport.region_3d.view_perspective == "CAMERA"
        if self.camera and not is_camera_view:
            staging.add_camera(terrain.object, context.scene, viewport)
        return {"FINISHED"}


class KARST_OT_set_mood(NeedsTerrain, bpy.types.Operator):
    """Set the time of day, the haze, the fog and the clouds together"""

    bl_idname = "karst.set_mood"
    bl_label = "Set Mood"
    bl_options = {"REGISTER", "UNDO"}

    mood: EnumProperty(
        name="Mood",
        description="The time and the weather",
        items=[(name, name.replace("_", " ").title(), mood.description) for name, mood in MOODS.items()],
    )

    @classmethod
    def description(cls, _context: bpy.types.Context, properties: bpy.types.OperatorProperties) -> str:
        return MOODS[properties.mood].description

    @reporting
    def execute(self, context: bpy.types.Context) -> set[str]:
        active_terrain().set_mood(self.mood)
        if not world.is_karsts(context.scene.world):
            self.report({"INFO"}, "Renders keep your own world. For Karst's, press Add Sun, Sky and Camera")
        return {"FINISHED"}
