"""Applying, saving and removing presets."""

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty

from ..core.basics.errors import KarstError
from ..scene.blender import compiler
from ..scene.settings import presets
from . import preset_items
from .common import NeedsTerrain, active_terrain, editable_terrain, reporting
from .terrain import frame_terrain, viewport_pointer


class KARST_OT_apply_preset(NeedsTerrain, bpy.types.Operator):
    """Switch to this landscape. The seed, sculpted changes, and your own images and plants stay"""

    bl_idname = "karst.apply_preset"
    bl_label = "Apply Preset"
    bl_options = {"REGISTER", "UNDO"}

    preset: EnumProperty(name="Preset", description="The kind of landscape", items=preset_items.items)
    move_view: BoolProperty(name="Move View", description="Go to a view of the new landscape", default=True)

    @reporting
    def execute(self, context: bpy.types.Context) -> set[str]:
        terrain = editable_terrain(context)
        presets.apply(terrain, self.preset)
        if missing := [plant.name for plant in terrain.karst.plants if not plant.collection]:
            self.report({"WARNING"}, f"This file has no collection for: {', '.join(missing)}")
        if self.move_view and compiler.state.ready and not bpy.app.background:
            frame_terrain(terrain.session_uid, viewport_pointer(context))
        return {"FINISHED"}


class KARST_OT_update_generator(NeedsTerrain, bpy.types.Operator):
    """Make this terrain anew, as land that rivers drain. Sculpted changes and layers stay where they are"""

    bl_idname = "karst.update_generator"
    bl_label = "Update to Land with Rivers"
    bl_options = {"REGISTER", "UNDO"}

    @reporting
    def execute(self, context: bpy.types.Context) -> set[str]:
        presets.update_generator(editable_terrain(context))
        return {"FINISHED"}


class KARST_OT_save_preset(NeedsTerrain, bpy.types.Operator):
    """Keep this landscape's settings as a preset of your own, for all files"""

    bl_idname = "karst.save_preset"
    bl_label = "Save Preset"

    name: StringProperty(name="Name", description="What to call the preset", default="My Landscape")
    overwrite: BoolProperty(
        name="Overwrite", description="Replace a preset of that name", options={"SKIP_SAVE"}
    )

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        return context.window_manager.invoke_props_dialog(self, confirm_text="Save")

    @reporting
    def execute(self, _context: bpy.types.Context) -> set[str]:
        active_terrain().save_preset(self.name, overwrite=self.overwrite)
        active_terrain().settings.preset = self.name.strip()
        self.report({"INFO"}, f"Saved the preset '{self.name.strip()}'")
        return {"FINISHED"}


class KARST_OT_remove_preset(bpy.types.Operator):
    """Delete this preset of your own. Terrains that were made from it stay as they are"""

    bl_idname = "karst.remove_preset"
    bl_label = "Delete Preset"
    bl_options = {"INTERNAL"}

    name: StringProperty(name="Name", description="The preset to delete")

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        return context.window_manager.invoke_confirm(
            self, event, title=f"Delete '{self.name}'?", confirm_text="Delete"
        )

    @reporting
    def execute(self, _context: bpy.types.Context) -> set[str]:
        if self.name not in presets.saved_names():
            raise KarstError(f"You have no preset '{self.name}'")
        presets.remove(self.name)
        return {"FINISHED"}
