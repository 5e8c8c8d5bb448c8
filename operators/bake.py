"""Baking, with progress and Esc. Also lets Esc cancel a render that waits for its terrain."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, StringProperty

from ..core.basics.errors import KarstError
from ..core.basics.jobs import Job, in_turn
from ..scene.blender import visibility
from ..scene.blender.paths import writable_blend
from ..scene.ground import bake_lookup
from ..scene.render import rendering
from ..scene.session import terrains
from .common import NeedsTerrain, active_terrain, reporting, require_kernels
from .sliced import Sliced


class _Baking(NeedsTerrain, Sliced):
    """A base for operators that bake every terrain that renders."""

    report: Any

    def plan(self, context: bpy.types.Context) -> Job:
        require_kernels()
        from .. import api
        from ..scene.render.bakes import Bake

        rendered = visibility.rendered_objects(context.scene)
        handles = [api.get_terrain(terrain) for terrain in terrains.in_file() if terrain in rendered]
        if not handles:
            raise KarstError("No terrain is shown in renders")
        self._bakes = {terrain: Bake(terrain.object, context.scene) for terrain in handles}
        return Job(in_turn(list(self._bakes.values())))

    def store_bakes(self) -> str:
        """Put the finished bakes into the file, report their warnings, and return their size in words."""
        objects = []
        for terrain, bake in self._bakes.items():
            objects += bake.finish(terrain.object)
        for bake in self._bakes.values():
            if bake.warning:
                self.report({"WARNING"}, bake.warning)
        triangles = sum(len(obj.data.polygons) for obj in objects)
        return f"{triangles:,} triangles in {len(objects)} objects"


class KARST_OT_bake(_Baking, bpy.types.Operator):
    """Keep the render's mesh in the file as ordinary objects, so that it renders without Karst"""

    bl_idname = "karst.bake"
    bl_label = "Bake Terrain"
    bl_options = {"REGISTER", "UNDO"}

    def finish(self, _context: bpy.types.Context) -> set[str]:
        self.report({"INFO"}, f"Baked {self.store_bakes()}")
        return {"FINISHED"}


class KARST_OT_save_baked(_Baking, bpy.types.Operator):
    """Save a copy of this file with the terrain baked, for a render farm without Karst"""

    bl_idname = "karst.save_baked"
    bl_label = "Save Baked Copy"
    bl_options = {"UNDO"}

    filepath: StringProperty(name="File Path", description="Where to save the copy", subtype="FILE_PATH")
    filter_blender: BoolProperty(default=True, options={"HIDDEN"})
    filter_folder: BoolProperty(default=True, options={"HIDDEN"})
    check_existing: BoolProperty(default=True, options={"HIDDEN"})

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        open_file = Path(bpy.data.filepath or "untitled.blend")
        self.filepath = self.filepath or str(open_file.with_stem(f"{open_file.stem}_baked"))
        self._is_browsing = True
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: bpy.types.Context) -> set[str]:
        if getattr(self, "_is_browsing", False):  # the file browser calls this, so there is a window
            return Sliced.invoke(self, context, None)
        return Sliced.execute(self, context)

    def plan(self, context: bpy.types.Context) -> Job:
        self._path = writable_blend(Path(bpy.path.abspath(bpy.path.ensure_ext(self.filepath, ".blend"))))
        if self._path == Path(bpy.data.filepath):
            raise KarstError("The copy needs another name than the open file")
        return super().plan(context)

    def finish(self, _context: bpy.types.Context) -> set[str]:
        from ..scene.render import bakes

        unbaked = [terrain.object for terrain in self._bakes if bake_lookup.find_bake(terrain.object) is None]
        summary = self.store_bakes()
        try:
            bakes.save_copy([terrain.object for terrain in self._bakes], self._path)
        except RuntimeError as error:
            raise KarstError(str(error).strip()) from error
        finally:
            for terrain in unbaked:
                bakes.remove(terrain)
        self.report({"INFO"}, f"Saved '{self._path.name}' with {summary}")
        return {"FINISHED"}


class KARST_OT_remove_bake(NeedsTerrain, bpy.types.Operator):
    """Delete the baked objects. Renders do not need them while Karst is installed"""

    bl_idname = "karst.remove_bake"
    bl_label = "Remove Bake"
    bl_options = {"REGISTER", "UNDO"}

    @reporting
    def execute(self, _context: bpy.types.Context) -> set[str]:
        terrain = active_terrain().object
        from ..scene.render import bakes

        bakes.remove(terrain)
        return {"FINISHED"}


class KARST_OT_watch_render(bpy.types.Operator):
    """Let Esc cancel a render that waits for its terrain, and hold other input back meanwhile"""

    bl_idname = "karst.watch_render"
    bl_label = "Make Terrain for the Render"
    bl_options = {"INTERNAL"}

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        self._timer = context.window_manager.event_timer_add(0.1, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if event.type == "ESC":
            rendering.abandon()
        if rendering.state.request:
            # Undo would wait for the render to stop, which is waiting for its terrain.
            is_harmless = event.type.startswith(("TIMER", "WHEEL", "TRACKPAD", "MIDDLEMOUSE", "MOUSEMOVE"))
            return {"PASS_THROUGH" if is_harmless or event.value == "RELEASE" else "RUNNING_MODAL"}
        self.cancel(context)
        return {"CANCELLED", "PASS_THROUGH"}

    def cancel(self, context: bpy.types.Context) -> None:
        context.window_manager.event_timer_remove(self._timer)
