"""File > Import > Karst Heightmap, and dropping one on the viewport."""

from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntVectorProperty,
    StringProperty,
)

from ..core.basics.jobs import Job
from ..core.basics.limits import MAP_SIZES, MAX_HEIGHT, MAX_MAP_SIDE
from ..core.heightmaps.options import CHOICES
from ..scene.blender import paths
from ..scene.heightmaps import SUFFIXES
from ..scene.session import terrains
from .common import active_terrain, reporting, require_kernels, select_only
from .objects import looked_at
from .sliced import Sliced
from .terrain import frame_terrain, viewport_pointer

_NOT_REMEMBERED = {"SKIP_SAVE"}  # for settings that suit only one file
_ITEMS = {  # the label and the tooltip of each choice that is no plain unit
    "us_feet": ("US Survey Feet", "Feet of 1200/3937 m"),
    "grey": ("Grey", "From black to white. Of a color picture, the red is read"),
    "terrain_rgb": ("Terrain-RGB", "Packed into red, green and blue, as by Mapbox and MapTiler"),
    "terrarium": ("Terrarium", "Packed into red, green and blue, as by Mapzen"),
    "north_first": ("Y0 Is North", "The rows of tiles are counted from the top"),
    "south_first": ("Y0 Is South", "The rows of tiles are counted from the bottom"),
    "uint8": ("8-Bit Unsigned", "Whole numbers from 0 to 255"),
    "uint16": ("16-Bit Unsigned", "Whole numbers from 0 to 65,535"),
    "int16": ("16-Bit Signed", "Whole numbers from -32,768 to 32,767"),
    "float16": ("Half Float", "Fractions in 16 bits"),
    "float32": ("Float", "Fractions in 32 bits"),
    "little": ("Little-Endian", "As on Windows, and as nearly all programs write"),
    "big": ("Big-Endian", "As on old Macs"),
}
_RAW_OPTIONS = ("pixels", "number_type", "byte_order")


def _choice_property(option: str, name: str, description: str) -> Any:
    """Return the property for an option that Karst works out by default."""
    items = [("auto", "Automatic", "What the file says, or else what is likely")]
    for choice in CHOICES[option]:
        label, tooltip = _ITEMS.get(choice, (choice.title(), f"The numbers are in {choice}"))
        items.append((choice, label, tooltip))
    return EnumProperty(name=name, description=description, items=items, options=_NOT_REMEMBERED)


class KARST_OT_import_heightmap(Sliced, bpy.types.Operator):
    """Make a terrain, or a stamp on one, from a heightmap, elevation data or a set of tiles"""

    bl_idname = "karst.import_heightmap"
    bl_label = "Import Heightmap"
    bl_options = {"UNDO"}

    filepath: StringProperty(
        name="File Path", description="The heightmap", subtype="FILE_PATH", options=_NOT_REMEMBERED
    )
    directory: StringProperty(subtype="DIR_PATH", options={"HIDDEN", *_NOT_REMEMBERED})
    files: CollectionProperty(type=bpy.types.OperatorFileListElement, options={"HIDDEN", *_NOT_REMEMBERED})
    filter_glob: StringProperty(default=";".join(f"*{suffix}" for suffix in SUFFIXES), options={"HIDDEN"})
    as_stamp: BoolProperty(
        name="As Stamp",
        description="Add it to the active terrain, as a layer that can be moved",
        options=_NOT_REMEMBERED,
    )
    from_lowest: BoolProperty(
        name="From Lowest Point",
        description="Count the stamp's heights from its lowest point, and not from 0",
        options=_NOT_REMEMBERED,
    )
    size: FloatVectorProperty(
        name="Size (m)",
        description="Width and length, in metres (0 for the file's own, or to keep its shape)",
        size=2,
        min=0,
        max=MAP_SIZES[1],
        precision=0,
        options=_NOT_REMEMBERED,
    )
    height_range: FloatVectorProperty(
        name="Heights (m)",
        description="The heights of black and of white, in metres (both 0 for the file's own)",
        size=2,
        min=-MAX_HEIGHT,
        max=MAX_HEIGHT,
        precision=0,
        options=_NOT_REMEMBERED,
    )
    pixels: IntVectorProperty(
        name="Raw Pixels",
        description="Width and height of a raw file (0 for a square)",
        size=2,
        min=0,
        max=MAX_MAP_SIDE,
        options=_NOT_REMEMBERED,
    )
    number_type: _choice_property("number_type", "Raw Numbers", "The kind of number that a raw file holds")
    byte_order: _choice_property(
        "byte_order", "Raw Byte Order", "The order of the bytes in a raw file's numbers"
    )
    height_unit: _choice_property("height_unit", "Height Unit", "The unit of the file's heights")
    cell_unit: _choice_property("cell_unit", "Cell Unit", "The unit of the file's coordinates")
    encoding: _choice_property("encoding", "Encoding", "How a picture's colors hold its heights")
    tile_order: _choice_property(
        "tile_order", "Tile Order", "Where the first row of tiles named like _x0_y0 lies"
    )
    use_no_data: BoolProperty(
        name="No Data", description="Fill in the cells that have a certain value", options=_NOT_REMEMBERED
    )
    no_data: FloatProperty(
        name="No Data Value",
        description="The value of cells without data, as stored",
        options=_NOT_REMEMBERED,
    )

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.mode == "OBJECT"

    @reporting
    def invoke(self: Any, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        require_kernels()
        self._is_interactive = True
        self._viewport = viewport_pointer(context)
        self._place = looked_at(context) if terrains.active(context) else None
        if self.filepath or self.files:  # they were dropped
            first, *others = self._paths
            title = f"{len(others) + 1} Tiles" if others else bpy.path.basename(first)
            return context.window_manager.invoke_props_dialog(self, title=title, confirm_text="Import")
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        layout.use_property_split = True
        layout.use_property_decorate = False
        if terrains.active(context):
            layout.prop(self, "as_stamp")
        if self.as_stamp:
            layout.prop(self, "from_lowest")
        layout.label(text="Leave 0 to take it from the file", icon="INFO")
        self._draw_pair("size", "Width (m)", "Length")
        self._draw_pair("height_range", "Black (m)", "White")
        if self._is_raw:
            self._draw_pair("pixels", "Pixels X", "Y")
            layout.prop(self, "number_type", text="Numbers")
            layout.prop(self, "byte_order", text="Byte Order")
        header, body = layout.panel("karst_heightmap_overrides", default_closed=True)
        header.label(text="Overrides")
        if body:
            for name in ("height_unit", "cell_unit", "encoding", "tile_order"):
                body.prop(self, name)
            row = body.row(heading="No Data")
            row.prop(self, "use_no_data", text="")
            value = row.row()
            value.active = self.use_no_data
            value.prop(self, "no_data", text="")

    def _draw_pair(self, name: str, *labels: str) -> None:
        """Draw the two numbers of a property, each with a label of its own."""
        column = self.layout.column(align=True)
        for index, label in enumerate(labels):
            column.prop(self, name, index=index, text=label)

    @property
    def _paths(self) -> list[str]:
        chosen = [str(paths.absolute(self.directory) / file.name) for file in self.files if file.name]
        return chosen or [self.filepath]

    @property
    def _is_raw(self) -> bool:
        """Whether any chosen file has no header, or is an archive that may hold such a file."""
        names = [file.name for file in self.files] or [self.filepath]
        from ..core.heightmaps.raw import TYPES_BY_SUFFIX as RAW_KINDS

        return any(name.lower().removesuffix(".gz").endswith((*RAW_KINDS, ".zip")) for name in names)

    def execute(self, context: bpy.types.Context) -> set[str]:
        if hasattr(self, "_is_interactive"):
            return Sliced.invoke(self, context, None)
        return Sliced.execute(self, context)

    def plan(self, _context: bpy.types.Context) -> Job:
        require_kernels()
        from ..scene.heightmaps.importing import Importing

        self._terrain = active_terrain() if self.as_stamp else None
        options = {name: value for name in CHOICES if (value := getattr(self, name)) != "auto"}
        for name in ("size", "height_range", "pixels"):
            pair = getattr(self, name)[:]
            options[name] = pair if any(pair) else None
        options["no_data"] = self.no_data if self.use_no_data else None
        if not self._is_raw:
            options |= dict.fromkeys(_RAW_OPTIONS, None)
        return Importing(self._paths, **options)

    def finish(self, context: bpy.types.Context) -> set[str]:
        if self._terrain:
            terrain = self._terrain.object
            place = getattr(self, "_place", None)
            if place is None:
                place = looked_at(context)
            self.job.as_stamp(terrain, place, from_lowest=self.from_lowest)
            select_only(context, [terrain.karst.stack[terrain.karst.active_layer].object])
        else:
            terrain = self.job.as_terrain(preset=None, seed=0)
            select_only(context, [terrain])
            frame_terrain(terrain.session_uid, getattr(self, "_viewport", 0) or viewport_pointer(context))
        self.report({"INFO"}, ". ".join(self.job.notes))
        return {"FINISHED"}


class KARST_FH_heightmap(bpy.types.FileHandler):
    """Imports the heightmaps that are dropped on a viewport."""

    bl_idname = "KARST_FH_heightmap"
    bl_label = "Karst Heightmap"
    bl_import_operator = "karst.import_heightmap"
    # Text files are seldom heights.
    bl_file_extensions = ";".join(suffix for suffix in SUFFIXES if suffix not in {".txt", ".csv"})

    @classmethod
    def poll_drop(cls, context: bpy.types.Context) -> bool:
        return bool(context.area and context.area.type == "VIEW_3D")
