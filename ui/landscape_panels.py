"""The panels of the landscape: its landforms, erosion, materials, water and plants."""

import bpy

from ..core.landform import VERSIONS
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
    ("river_width",),
    ("overhang",),
    ("jointing", "rock_type", "bed_thickness", "bed_dip", "dip_direction", "block_size"),
    ("cave_radius", "cave_spacing", "cave_depth", "chamber_radius", "dripstone"),
)


def _landforms_of(generator_version: int) -> list[list[str]]:
    """Return `LANDFORMS` with only the settings that one generator reads."""
    known = VERSIONS[generator_version].landform_type._fields if generator_version in VERSIONS else ()
    return [[name for name in names if name in known] for names in LANDFORMS if names[0] in known]


class KARST_PT_landscape(SettingsPanel, bpy.types.Panel):
    """The settings of the landforms that are in use, and a list of all."""

    bl_label = "Landscape"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        settings = settings_of(context)
        if settings.generator_version < max(VERSIONS):
            self.layout.operator("karst.update_generator", icon="FILE_REFRESH")
        landforms = _landforms_of(settings.generator_version)
        for switch, *others in landforms:
            if getattr(settings, switch):
                draw_properties(self.layout, settings, switch, *others)
        self.layout.prop(settings, "voxel_size")
        header, body = self.layout.panel("karst_landforms", default_closed=True)
        header.label(text="All Landforms")
        if body:
            draw_properties(body, settings, *(switch for switch, *_ in landforms))


class KARST_PT_erosion(SettingsPanel, bpy.types.Panel):
    """The region box, the weather, and the buttons that add and remove an erosion."""

    bl_label = "Erosion"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        settings = settings_of(context)
        has_box = draw_region(layout, settings)
        draw_properties(layout, settings, "erosion_water", "erosion_rockfall", "talus_angle")
        row = layout.row()
        row.enabled = has_box
        row.operator("karst.erode", icon="MOD_OCEAN")
        if count := len(erosion_entries.all_entries(settings.id_data)):
            layout.operator("karst.remove_erosion", text=f"Remove Erosion {count}", icon="X")


class KARST_PT_materials(SettingsPanel, bpy.types.Panel):
    """Where the materials lie, and the colour and images of one of them."""

    bl_label = "Materials"
    bl_options = {"DEFAULT_CLOSED"}
    groups = (
        ("snow_line", "snow_drift"),
        ("greenery", "woods", "moss", "sand", "strata"),
    )

    def draw(self, context: bpy.types.Context) -> None:
        super().draw(context)
        materials = settings_of(context).materials
        material = getattr(materials, materials.active)
        box = self.layout.box()
        row = box.row(align=True)
        row.prop(materials, "active", text="")
        row.prop(material, "color", text="")
        box.operator("karst.load_images", text="Load Images...", icon="FILE_IMAGE")
        column = box.column(align=True)
        for kind in MAPS:
            column.prop(material, f"{kind}_image")
        box.prop(material, "size")


class KARST_PT_water(SettingsPanel, bpy.types.Panel):
    """The level and the look of the water."""

    bl_label = "Water"
    bl_options = {"DEFAULT_CLOSED"}
    groups = (("water_level", "beach_height"), ("water_color",), ("water_clarity", "waves"))

    def draw_header(self, context: bpy.types.Context) -> None:
        self.layout.prop(settings_of(context), "use_water", text="")

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.active = settings_of(context).has_water
        super().draw(context)


class KARST_UL_plants(bpy.types.UIList):
    """A row for each kind of plant."""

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
        icon = "OUTLINER_COLLECTION" if plant.collection else "ERROR"
        layout.prop(plant, "name", text="", emboss=False, icon=icon)
        layout.prop(plant, "use", text="")


class KARST_PT_plants(SettingsPanel, bpy.types.Panel):
    """The kinds of plant, the settings of the active one, and what they keep clear of."""

    bl_label = "Plants and Rocks"
    bl_options = {"DEFAULT_CLOSED"}

    def draw_header(self, context: bpy.types.Context) -> None:
        self.layout.prop(settings_of(context), "use_plants", text="")

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        settings = settings_of(context)
        layout.active = settings.use_plants
        row = layout.row()
        row.template_list("KARST_UL_plants", "", settings, "plants", settings, "active_plant", rows=3)
        column = row.column(align=True)
        column.operator_menu_enum("karst.add_plant", "model", text="", icon="ADD")
        column.operator("karst.remove_plant", text="", icon="REMOVE")
        if 0 <= settings.active_plant < len(settings.plants):
            _draw_plant(layout, settings.plants[settings.active_plant])
        layout.separator()
        tools.draw_tool_button(context, layout, "plants", text="Plants Brush", icon="BRUSH_DATA")
        column = layout.column(align=True)
        row = column.row(align=True)
        row.operator("karst.keep_clear", icon="SELECT_SUBTRACT")
        row.operator("karst.keep_clear", text="", icon="X").remove = True
        if settings.keep_clear:
            column.prop(settings, "keep_clear", text="")
            column.prop(settings, "clear_margin")
        layout.prop(settings, "viewport_plants")


def _draw_plant(layout: bpy.types.UILayout, plant: bpy.types.PropertyGroup) -> None:
    layout.prop(plant, "collection", text="")
    draw_properties(layout, plant, "spacing", "distance", "min_scale", "max_scale")
    grid = layout.grid_flow(row_major=True, columns=4, even_columns=True, align=True)
    grid.prop(plant, "materials")
    draw_properties(layout, plant, "woods", "max_slope", "min_sky", "lean", "seed")
    layout.prop(plant, "habitat")
    row = layout.row()
    row.active = plant.habitat != "SHORE"
    row.prop(plant, "underwater")
