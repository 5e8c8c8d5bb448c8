"""Operators that involve other objects: loose rock, dropping to the ground, and the section box."""

import bpy
import numpy as np
from bpy.props import BoolProperty, EnumProperty

from ..core.basics.jobs import Job
from ..scene.blender.space import is_terrain
from ..shaders import cursor
from .common import NeedsTerrain, active_terrain, main_region, reporting, select_only
from .sliced import Sliced


class KARST_OT_loose_pieces(NeedsTerrain, Sliced, bpy.types.Operator):
    """Find rock that sculpting has cut loose, and remove it or turn it into objects"""

    bl_idname = "karst.loose_pieces"
    bl_label = "Loose Pieces"
    bl_options = {"REGISTER", "UNDO"}

    action: EnumProperty(
        name="Action",
        description="What to do with the pieces",
        items=[
            ("REMOVE", "Remove", "Remove rock that no longer touches the ground"),
            (
                "OBJECTS",
                "To Objects",
                "Turn loose rock into closed meshes, with origins at their centres of mass",
            ),
            (
                "PHYSICS",
                "To Rigid Bodies",
                "Turn loose rock into rigid bodies, with ground for them to land on",
            ),
        ],
    )

    def plan(self, _context: bpy.types.Context) -> Job:
        self._terrain = active_terrain()
        from ..scene.edit import loose

        return loose.plan_search(self._terrain.object)

    def finish(self, context: bpy.types.Context) -> set[str]:
        from ..scene.edit import loose

        if not (found := self.job.result):
            self.report({"INFO"}, "No rock is loose")
            return {"CANCELLED"}
        if self.action == "REMOVE":
            loose.remove(self._terrain.object, found)
            self.report({"INFO"}, f"Removed {len(found)} loose piece(s)")
        else:
            rocks = loose.detach(self._terrain.object, found, rigid_body=self.action == "PHYSICS")
            if rocks:  # specks are removed, and become no objects
                select_only(context, rocks)
            self.report({"INFO"}, f"Detached {len(found)} loose piece(s)")
        return {"FINISHED"}


class KARST_OT_drop(NeedsTerrain, bpy.types.Operator):
    """Seat the selected objects on the ground beneath them"""

    bl_idname = "karst.drop"
    bl_label = "Drop to Ground"
    bl_options = {"REGISTER", "UNDO"}

    by_origin: BoolProperty(
        name="By Origin", description="Put the origin on the ground, as suits trees, and not the underside"
    )
    rest: BoolProperty(
        name="Keep Resting", description="Mark the objects to follow the ground when it changes"
    )

    @reporting
    def execute(self, context: bpy.types.Context) -> set[str]:
        terrain = active_terrain()
        # Only a terrain has a format version.
        objects = [obj for obj in context.selected_editable_objects if not is_terrain(obj)]
        if not objects:
            self.report({"ERROR"}, "Select the objects to drop")
            return {"CANCELLED"}
        terrain.drop(objects, resting=self.rest or None, by_origin=self.by_origin)
        return {"FINISHED"}


def looked_at(context: bpy.types.Context) -> np.ndarray:
    """Return the point of the ground in the middle of the view, or else the 3D cursor's place."""
    if context.area and context.area.type == "VIEW_3D":
        region = main_region(context.area)
        middle = np.array([region.width, region.height]) / 2
        if hit := active_terrain().raycast(*cursor.ray_at(region, middle)):
            return np.array(hit.position)
    return np.array(context.scene.cursor.location)


class KARST_OT_add_section(NeedsTerrain, bpy.types.Operator):
    """Add a box that cuts the viewport's terrain away while it is visible, to sculpt underground"""

    bl_idname = "karst.add_section"
    bl_label = "Add Section Box"
    bl_options = {"REGISTER", "UNDO"}

    @reporting
    def execute(self, context: bpy.types.Context) -> set[str]:
        terrain = active_terrain()
        from ..scene.ground import section
        from ..scene.session import terrains

        terrains.check_editable(terrain.object)
        select_only(context, [section.add_box(terrain.object, looked_at(context))])
        return {"FINISHED"}
