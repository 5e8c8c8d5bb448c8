"""Adding a terrain, and going to its first view or to its caves."""

from functools import partial

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty

from ..core.basics.errors import KarstError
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


def _viewport_at(area_pointer: int) -> bpy.types.SpaceView3D | None:
    """Return the viewport with a `viewport_pointer`, if it still exists."""
    areas = (area for _, area in live.areas() if area.as_pointer() == area_pointer)
    return next((area.spaces.active for area in areas if area.type == "VIEW_3D"), None)


def frame_terrain(uid: int, area_pointer: int) -> None:
    """Move a viewport to a good view of a terrain, if both still exist."""
    from ..scene.ground import staging

    if (viewport := _viewport_at(area_pointer)) and (terrain := terrains.find(uid)):
        staging.frame_viewport(terrain, viewport)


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


class KARST_OT_find_cave(NeedsTerrain, bpy.types.Operator):
    """Go to the nearest cave's mouth. Use it again to go on to its halls, and then to the next cave"""

    bl_idname = "karst.find_cave"
    bl_label = "Find a Cave"

    @reporting
    def execute(self, context: bpy.types.Context) -> set[str]:
        from ..scene.ground import staging

        if not (viewport := _viewport_at(viewport_pointer(context))):
            raise KarstError("Finding a cave needs a 3D Viewport")
        kind = staging.go_to_next_cave(active_terrain().object, viewport)
        self.report({"INFO"}, "A cave's mouth" if kind == "mouth" else "A hall. A torch will light it")
        return {"FINISHED"}
