"""The panels that shape and dress the landscape: landforms, erosion, materials, water and plants."""

import bpy

from ..core.shading.materials import MAPS
from ..scene.stored import erosion_entries
from . import tools
from .sidebar import SettingsPanel, draw_properties, draw_region, settings_of

# A landform's first setting switches it on, and the others then show.
LANDFORMS = (
    ("mountain_height", "mountain_size"),
    ("hill_height", "hill_size"),
    ("canyon_depth", "canyon_spacing"),
    ("arch_height",),
    ("tower_height", "tower_spacing"),
    ("sinkhole_depth",),
    ("dune_height",),
    ("cliff_height",),
    ("island_size", "island_altitude"),
    ("overhang",),
    ("cave_radius", "cave_spacing", "cave_depth", "chamber_radius", "dripstone"),
)


class KARST_PT_landscape(SettingsPanel, bpy.types.Panel):
    bl_label = "Landscape"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        settings = settings_of(context)
        for names in (names for names in LANDFORMS if getattr(settings, names[0])):
            draw_properties(self.layout, settings, *names)
        self.layout.prop(settings, "voxel_size")
        header, body = self.layout.panel("karst_landforms", default_closed=True)
        header.label(text="All Landforms")
        if body:
            draw_properties(body, settings, *(names[0] for names in LANDFORMS))


class KARST_PT_erosion(SettingsPanel, bpy.types.Panel):
    bl_label = "Erosion"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.layout, settings_of(context)
        has_box = draw_region(layout, settings)
        draw_properties(layout, settings, "erosion_water", "erosion_rockfall", "talus_angle")
        row = layout.row()
        row.enabled = has_box
        row.operator("karst.erode", icon="MOD_OCEAN")
        if count := len(erosion_entries.all_entries(settings.id_data)):
            layout.operator("karst.remove_erosion", text=f"Remove Erosion {count}", icon="X")


class KARST_PT_materials(SettingsPanel, bpy.types.Panel):
    bl_label = "Materials"
    bl_options = {"DEFAULT_CLOSED"}
    groups = (("snow_line", "greenery", "woods", "moss", "sand", "strata"),)

    def draw(self, context: bpy.types.Context) -> None:
        super().draw(context)
        box, materials = self.layout.box(), settings_of(context).materials
        material, row = getattr(materials, materials.active), box.row(align=True)
        row.prop(materials, "active", text="")
        row.prop(material, "color", text="")
        box.operator("karst.load_images", text="Load Images...", icon="FILE_IMAGE")
        column = box.column(align=True)
        for kind in MAPS:
            column.prop(material, f"{kind}_image")
        box.prop(material, "size")


class KARST_PT_water(SettingsPanel, bpy.types.Panel):
    bl_label = "Water"
    bl_options = {"DEFAULT_CLOSED"}
    groups = (("water_level", "beach_height"), ("water_color",), ("water_clarity", "waves"))

    def draw_header(self, context: bpy.types.Context) -> None:
        self.layout.prop(settings_of(context), "use_water", text="")

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.active = settings_of(context).has_water
        super().draw(context)


class KARST_UL_plants(bpy.types.UIList):
    def draw_item(
        self,
        _context: bpy.types.Context,
        layout: bpy.types.UILayout,
        _owner: object,
        plant: bpy.types.PropertyGroup,
        _icon: int,
        _active_owner: object,
        _active_name: str,
    ) -> None:
        layout.prop(
            plant, "name", text="", emboss=False, icon="OUTLINER_COLLECTION" if plant.collection else "ERROR"
        )
        layout.prop(plant, "use", text="")


class KARST_PT_plants(SettingsPanel, bpy.types.Panel):
    bl_label = "Plants and Rocks"
    bl_options = {"DEFAULT_CLOSED"}

    def draw_header(self, context: bpy.types.Context) -> None:
        self.layout.prop(settings_of(context), "use_plants", text="")

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.layout, settings_of(context)
        layout.active, row = settings.use_plants, layout.row()
        row.template_list("KARST_UL_plants", "", settings, "plants", settings, "active_plant", rows=3)
        column = row.column(align=True)
        column.operator_menu_enum("karst.add_plant", "model", text="", icon="ADD")
        column.operator("karst.remove_plant", text="", icon="REMOVE")
        if 0 <= settings.active_plant < len(settings.plants):
            plant = settings.plants[settings.active_plant]
            layout.prop(plant, "collection", text="")
            draw_properties(layout, plant, "spacing", "distance", "min_scale", "max_scale")
            grid = layout.grid_flow(row_major=True, columns=4, even_columns=True, align=True)
            grid.prop(plant, "materials")
            draw_properties(layout, plant, "woods", "max_slope", "min_sky", "lean", "seed")
            layout.prop(plant, "underwater")
        layout.separator()
        row, brushing = layout.row(), tools.active_brush(context) == "plants"
        row.enabled = context.mode == "OBJECT"
        row.operator("wm.tool_set_by_id", text="Plants Brush", icon="BRUSH_DATA", depress=brushing).name = (
            tools.PREFIX + "plants"
        )
        column = layout.column(align=True)
        row = column.row(align=True)
        row.operator("karst.keep_clear", icon="SELECT_SUBTRACT")
        row.operator("karst.keep_clear", text="", icon="X").remove = True
        if settings.keep_clear:
            column.prop(settings, "keep_clear", text="")
            column.prop(settings, "clear_margin")
        layout.prop(settings, "viewport_plants")
