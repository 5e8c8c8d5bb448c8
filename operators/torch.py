"""Placing a torch with a click."""

import bpy
import numpy as np

from ..shaders import cursor
from .common import NeedsTerrain, active_terrain, reporting, select_only


class KARST_OT_place_torch(NeedsTerrain, bpy.types.Operator):
    """Put a torch on the wall or ground under the cursor"""

    bl_idname = "karst.place_torch"
    bl_label = "Place Torch"
    bl_options = {"REGISTER", "UNDO", "INTERNAL"}

    @reporting
    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        terrain = active_terrain().object
        from ..scene.viewport.pointing import place_torch

        ray = cursor.ray_at(context.region, np.array([event.mouse_region_x, event.mouse_region_y]))
        if (torch := place_torch(terrain, ray, context.workspace.karst_torch)) is None:
            return {"CANCELLED"}
        if torch.visible_get():
            select_only(context, [torch])
        else:
            collection = torch.users_collection[0]
            self.report({"WARNING"}, f"The torch is hidden with its collection '{collection.name}'")
        return {"FINISHED"}
