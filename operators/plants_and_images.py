"""The user's images, the list of plants, and the objects that they keep clear of."""

import bpy
from bpy.props import BoolProperty, CollectionProperty, EnumProperty, StringProperty

from ..core.basics.errors import KarstError
from ..core.presets import PLANTS, stock_plant
from ..scene.blender import paths, space
from ..scene.session import live
from ..scene.settings import presets
from .common import NeedsTerrain, active_terrain, editable_terrain, reporting


class KARST_OT_load_images(NeedsTerrain, bpy.types.Operator):
    """Give this material your own PBR images. Select them all at once: their names tell them apart"""

    bl_idname = "karst.load_images"
    bl_label = "Load Images"
    bl_options = {"UNDO"}

    directory: StringProperty(subtype="DIR_PATH", options={"HIDDEN"})
    files: CollectionProperty(type=bpy.types.OperatorFileListElement, options={"HIDDEN", "SKIP_SAVE"})
    filter_image: BoolProperty(default=True, options={"HIDDEN"})
    filter_folder: BoolProperty(default=True, options={"HIDDEN"})

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    @reporting
    def execute(self, _context: bpy.types.Context) -> set[str]:
        terrain = active_terrain()
        material = terrain.settings.materials.active
        folder = paths.absolute(self.directory)
        loaded = terrain.load_images(material, [folder / file.name for file in self.files])
        self.report({"INFO"}, f"Loaded for {material}: {'. '.join(loaded.notes)}")
        return {"FINISHED"}


class KARST_OT_add_plant(NeedsTerrain, bpy.types.Operator):
    """Add a kind of plant or rock to scatter"""

    bl_idname = "karst.add_plant"
    bl_label = "Add Plant"
    bl_options = {"UNDO"}

    model: EnumProperty(
        name="Model",
        description="What to scatter",
        items=[
            ("own", "Your Collection", "A collection that you then choose"),
            *((name, name.title(), f"Karst's own {name}") for name in PLANTS),
        ],
    )

    @reporting
    def execute(self, context: bpy.types.Context) -> set[str]:
        values = stock_plant(self.model) if self.model in PLANTS else {"name": "Plant"}
        presets.add_plant(editable_terrain(context), values)
        return {"FINISHED"}


class KARST_OT_remove_plant(NeedsTerrain, bpy.types.Operator):
    """Stop scattering the selected kind. A collection of your own stays in the file"""

    bl_idname = "karst.remove_plant"
    bl_label = "Remove Plant"
    bl_options = {"UNDO"}

    @reporting
    def execute(self, context: bpy.types.Context) -> set[str]:
        settings = editable_terrain(context).karst
        if not 0 <= settings.active_plant < len(settings.plants):
            raise KarstError("No plant is selected")
        presets.remove_plant(settings.id_data, settings.active_plant)
        settings.active_plant = max(settings.active_plant - 1, 0)
        live.wake()
        return {"FINISHED"}


class KARST_OT_keep_clear(NeedsTerrain, bpy.types.Operator):
    """Add the selected objects to the Keep Clear collection, so that nothing grows in or under them"""

    bl_idname = "karst.keep_clear"
    bl_label = "Keep Clear of Selected"
    bl_options = {"REGISTER", "UNDO"}

    remove: BoolProperty(name="Remove", description="Take them out of it again", options={"SKIP_SAVE"})

    @classmethod
    def description(cls, _context: bpy.types.Context, properties: bpy.types.OperatorProperties) -> str:
        return "Let plants grow under the selected objects again" if properties.remove else ""

    @reporting
    def execute(self, context: bpy.types.Context) -> set[str]:
        terrain = editable_terrain(context)
        objects = [obj for obj in context.selected_objects if not space.is_terrain(obj)]
        if not objects:
            raise KarstError("Select the objects to keep clear")
        if terrain.karst.keep_clear is None:
            terrain.karst.keep_clear = bpy.data.collections.new(f"{terrain.name} Keep Clear")
        members = terrain.karst.keep_clear.objects
        for obj in objects:
            if not self.remove and obj not in members.values():
                members.link(obj)
            elif self.remove and obj in members.values():
                members.unlink(obj)
                if not obj.users_scene:  # the collection was its only home
                    context.scene.collection.objects.link(obj)
        live.wake()
        return {"FINISHED"}
