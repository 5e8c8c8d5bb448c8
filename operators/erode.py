"""Eroding the ground in the region box."""

import bpy

from ..core.basics.jobs import Job
from ..scene.ground import region
from .common import NeedsTerrain, active_terrain, reporting
from .sliced import Sliced


class KARST_OT_erode(NeedsTerrain, Sliced, bpy.types.Operator):
    """Let running water and falling rock work on the ground above and below the region box"""

    bl_idname = "karst.erode"
    bl_label = "Erode"
    bl_options = {"UNDO"}

    def plan(self, _context: bpy.types.Context) -> Job:
        self._terrain = terrain = active_terrain()
        return terrain.plan_erosion(
            region.require_corners(terrain.object),
            water=terrain.settings.erosion_water,
            rockfall=terrain.settings.erosion_rockfall,
            talus_angle=terrain.settings.talus_angle,
        )

    def finish(self, _context: bpy.types.Context) -> set[str]:
        self.job.finish(self._terrain.object)
        return {"FINISHED"}


class KARST_OT_remove_erosion(NeedsTerrain, bpy.types.Operator):
    """Take the latest erosion away. Strokes that were made since then stay"""

    bl_idname = "karst.remove_erosion"
    bl_label = "Remove Erosion"
    bl_options = {"UNDO"}

    @reporting
    def execute(self, _context: bpy.types.Context) -> set[str]:
        active_terrain().remove_erosion()
        return {"FINISHED"}
