"""The region box, and eroding the ground in it."""

from collections.abc import Iterator

import bpy

from ..scene import region, terrains
from .common import NeedsTerrain, active_terrain, reporting, select_only
from .objects import looked_at
from .sliced import Sliced


class KARST_OT_add_region(NeedsTerrain, bpy.types.Operator):
    """Add a box round the ground that you look at. Move and scale it to choose a region"""

    bl_idname = "karst.add_region"
    bl_label = "Add Region Box"
    bl_options = {"REGISTER", "UNDO"}

    @reporting
    def execute(self, context: bpy.types.Context) -> set[str]:
        terrain = active_terrain().object
        terrains.check_editable(terrain)
        select_only(context, [region.add(terrain, looked_at(context))])
        return {"FINISHED"}


class KARST_OT_erode(NeedsTerrain, Sliced, bpy.types.Operator):
    """Let running water and falling rock work on the ground above and below the region box"""

    bl_idname = "karst.erode"
    bl_label = "Erode"
    bl_options = {"UNDO"}

    def steps(self, _context: bpy.types.Context) -> Iterator[float]:
        self._terrain = terrain = active_terrain()
        self._eroding = terrain.plan_erosion(
            region.box_of(terrain.object),
            water=terrain.settings.erosion_water,
            rockfall=terrain.settings.erosion_rockfall,
            talus_angle=terrain.settings.talus_angle,
        )
        return self._eroding.steps

    def finish(self, _context: bpy.types.Context) -> set[str]:
        self._eroding.finish(self._terrain.object)
        return {"FINISHED"}


class KARST_OT_remove_erosion(NeedsTerrain, bpy.types.Operator):
    """Take the latest erosion off the generated ground. Sculpted ground keeps its eroded shape"""

    bl_idname = "karst.remove_erosion"
    bl_label = "Remove Erosion"
    bl_options = {"UNDO"}

    @reporting
    def execute(self, _context: bpy.types.Context) -> set[str]:
        active_terrain().remove_erosion()
        return {"FINISHED"}
