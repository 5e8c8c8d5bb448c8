"""Adding ordinary objects: a box and a pinned region."""

import bpy
from bpy.props import FloatVectorProperty
from mathutils import Vector

from ..core.basics.errors import KarstError
from ..core.basics.jobs import Job
from .common import NeedsTerrain, active_terrain, reporting, select_only
from .sliced import Sliced


class KARST_OT_build(NeedsTerrain, Sliced, bpy.types.Operator):
    """Make ordinary mesh objects of a box round the 3D cursor. They do not follow later changes"""

    bl_idname = "karst.build"
    bl_label = "Build Box"
    bl_options = {"REGISTER", "UNDO"}

    size: FloatVectorProperty(
        name="Size",
        description="Size of the box, in metres",
        size=3,
        min=1,
        default=(128, 128, 128),
        subtype="XYZ",
    )

    def plan(self, context: bpy.types.Context) -> Job:
        self._terrain = active_terrain()
        middle = context.scene.cursor.location
        half = self.size * self._terrain.settings.units_per_metre / 2
        return self._terrain.plan_build(box=(middle - half, middle + half))

    def finish(self, _context: bpy.types.Context) -> set[str]:
        objects = self.job.finish(self._terrain.object)
        if not objects:
            raise KarstError("There is no ground in the box")
        note = ""
        if self._terrain.settings.show_live and not bpy.app.background:
            for obj in objects:
                obj.hide_set(True)  # they would cover later strokes
            note = ", hidden in the viewport behind the live terrain"
        collection = objects[0].users_collection[0]
        self.report({"INFO"}, f"Built {len(objects)} objects in '{collection.name}'{note}")
        return {"FINISHED"}


class KARST_OT_pin(NeedsTerrain, bpy.types.Operator):
    """Keep the ground round the 3D cursor as one mesh that follows changes, for Shrinkwrap and physics"""

    bl_idname = "karst.pin"
    bl_label = "Pin Region"
    bl_options = {"REGISTER", "UNDO"}

    size: FloatVectorProperty(
        name="Size",
        description="Size of the region, in metres",
        size=2,
        min=1,
        default=(64, 64),
        subtype="XYZ",
    )

    @reporting
    def execute(self, context: bpy.types.Context) -> set[str]:
        terrain = active_terrain()
        middle = context.scene.cursor.location
        half = Vector((*self.size, 1)) * terrain.settings.units_per_metre / 2
        select_only(context, [terrain.pin((middle - half, middle + half))])
        return {"FINISHED"}
