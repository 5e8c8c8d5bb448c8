"""Adding a terrain, and going to its first view."""

from functools import partial

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty

from ..scene.blender import compiler
from ..scene.session import live, terrains
from ..scene.settings import creating
from . import preset_items
from .common import NeedsTerrain, active_terrain, reporting, select_only


def viewport_pointer(context: bpy.types.Context) -> int:
    """Return the address of the viewport under the mouse, or else of the largest, or 0 if there is none.

    Unlike the area itself, its address is safe to keep after the area has closed.
    """
    viewports = [area for _, area in live.areas() if area.type == "VIEW_3D"]
    if context.area in viewports:
        return context.area.as_pointer()
    largest = max(viewports, key=lambda area: area.width * area.height, default=None)
    return largest.as_pointer() if largest else 0


def frame_terrain(uid: int, area_pointer: int) -> None:
    """Move a viewport to a good view of a terrain, if both still exist."""
    from ..scene.ground import staging

    for _, area in live.areas():
        if area.as_pointer() == area_pointer and area.type == "VIEW_3D" and (terrain := terrains.find(uid)):
            staging.frame_viewport(terrain, area.spaces.active)


class KARST_OT_add_terrain(bpy.types.Operator):
    """Add an endless terrain with caves"""

    bl_idname = "karst.add_terrain"
    bl_label = "Karst Terrain"
    bl_options = {"REGISTER", "UNDO"}

    preset: EnumProperty(name="Preset", description="The kind of landscape", items=preset_items.items)
    seed: IntProperty(name="Seed", description="Each number gives another landscape", min=0)
    move_view: BoolProperty(name="Move View", description="Go to a view of the terrain", default=True)

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.mode == "OBJECT"

    @reporting
    def execute(self, context: bpy.types.Context) -> set[str]:
        from ..scene.look import group_library, material

        with group_library.at_hand():
            terrain = creating.create_terrain(self.preset, self.seed)
            material.ensure_material(terrain)  # at once, so that it is part of this undo step
        select_only(context, [terrain])
        if not bpy.app.background and not compiler.ready_now():
            if self.move_view:
                live.state.when_ready.append(
                    partial(frame_terrain, terrain.session_uid, viewport_pointer(context))
                )
            if compiler.state.error:
                self.report({"WARNING"}, compiler.state.error)
            else:
                self.report({"INFO"}, "The terrain appears when Karst has compiled")
            return {"FINISHED"}
        if self.move_view:
            frame_terrain(terrain.session_uid, viewport_pointer(context))
        return {"FINISHED"}


class KARST_OT_first_view(NeedsTerrain, bpy.types.Operator):
    """Go to a good view of the landscape near its origin"""

    bl_idname = "karst.first_view"
    bl_label = "Find a View"

    @reporting
    def execute(self, context: bpy.types.Context) -> set[str]:
        frame_terrain(active_terrain().object.session_uid, viewport_pointer(context))
        return {"FINISHED"}
