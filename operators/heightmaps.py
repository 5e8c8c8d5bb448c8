"""File > Import > Karst Heightmap, and dropping one on the viewport."""

from collections.abc import Iterator
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatVectorProperty, IntVectorProperty, StringProperty

from ..core.heightmaps.raw import KINDS as RAW_KINDS
from ..core.limits import MAP_SIZES, MAX_HEIGHT, MAX_MAP_SIDE
from ..scene import terrains
from ..scene.heightmaps import SUFFIXES
from .common import active_terrain, reporting, require_kernels, select_only
from .objects import looked_at
from .sliced import Sliced
from .terrain import frame, viewport_pointer

_ONCE = {"SKIP_SAVE"}  # the next file has its own


class KARST_OT_import_heightmap(Sliced, bpy.types.Operator):
    """Make a terrain, or a stamp on one, from a heightmap or elevation data"""

    bl_idname = "karst.import_heightmap"
    bl_label = "Import Heightmap"
    bl_options = {"UNDO"}

    filepath: StringProperty(
        name="File Path", description="The heightmap", subtype="FILE_PATH", options=_ONCE
    )
    filter_glob: StringProperty(default=";".join(f"*{suffix}" for suffix in SUFFIXES), options={"HIDDEN"})
    as_stamp: BoolProperty(
        name="As Stamp",
        description="Add it to the active terrain, as a layer that can be moved",
        options=_ONCE,
    )
    size: FloatVectorProperty(
        name="Size (m)",
        description="Width and length, in metres (0 for the file's own, or to keep its shape)",
        size=2,
        min=0,
        max=MAP_SIZES[1],
        precision=0,
        options=_ONCE,
    )
    height_range: FloatVectorProperty(
        name="Heights (m)",
        description="The heights of black and of white, in metres (both 0 for the file's own)",
        size=2,
        min=-MAX_HEIGHT,
        max=MAX_HEIGHT,
        precision=0,
        options=_ONCE,
    )
    pixels: IntVectorProperty(
        name="Raw Pixels",
        description="Width and height of a raw file (0 for a square)",
        size=2,
        min=0,
        max=MAX_MAP_SIDE,
        options=_ONCE,
    )
    byte_order: EnumProperty(
        name="Raw Byte Order",
        description="How a raw file holds its numbers",
        items=[
            ("auto", "Automatic", "Whichever looks like land"),
            ("little", "Little-Endian", "As on Windows, and as nearly all programs write"),
            ("big", "Big-Endian", "As on old Macs"),
        ],
        options=_ONCE,
    )

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.mode == "OBJECT"

    @reporting
    def invoke(self: Any, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        require_kernels()
        self._is_asking, self._viewport = True, viewport_pointer(context)
        self._place = looked_at(context) if terrains.active(context) else None
        if self.filepath:  # it was dropped
            return context.window_manager.invoke_props_dialog(
                self, title=bpy.path.basename(self.filepath), confirm_text="Import"
            )
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        if terrains.active(context):
            layout.prop(self, "as_stamp")
        layout.label(text="Leave 0 to take it from the file", icon="INFO")
        self._draw_pair("size", "Width (m)", "Length")
        self._draw_pair("height_range", "Black (m)", "White")
        if self._is_raw:
            self._draw_pair("pixels", "Pixels X", "Y")
            layout.prop(self, "byte_order", text="Byte Order")

    def _draw_pair(self, name: str, *labels: str) -> None:
        column = self.layout.column(align=True)
        for index, label in enumerate(labels):
            column.prop(self, name, index=index, text=label)

    @property
    def _is_raw(self) -> bool:
        return self.filepath.lower().endswith(tuple(RAW_KINDS))

    def execute(self, context: bpy.types.Context) -> set[str]:
        return (
            Sliced.invoke(self, context, None)
            if hasattr(self, "_is_asking")
            else Sliced.execute(self, context)
        )

    def steps(self, _context: bpy.types.Context) -> Iterator[float]:
        require_kernels()
        from ..scene.heightmaps.importing import Importing

        self._terrain = active_terrain() if self.as_stamp else None
        self._importing = Importing(
            self.filepath,
            self.size[:] if any(self.size) else None,
            self.height_range[:] if any(self.height_range) else None,
            self.pixels[:] if any(self.pixels) and self._is_raw else None,
            self.byte_order if self.byte_order != "auto" and self._is_raw else None,
        )
        return self._importing.steps

    def finish(self, context: bpy.types.Context) -> set[str]:
        if self._terrain:
            terrain, place = self._terrain.object, getattr(self, "_place", None)
            self._importing.as_stamp(terrain, looked_at(context) if place is None else place)
            select_only(context, [terrain.karst.stack[terrain.karst.active_layer].object])
        else:
            select_only(context, [terrain := self._importing.as_terrain(None, 0)])
            frame(terrain.session_uid, getattr(self, "_viewport", 0) or viewport_pointer(context))
        self.report({"INFO"}, ". ".join(self._importing.notes))
        return {"FINISHED"}


class KARST_FH_heightmap(bpy.types.FileHandler):
    bl_idname = "KARST_FH_heightmap"
    bl_label = "Karst Heightmap"
    bl_import_operator = "karst.import_heightmap"
    # Text files are seldom heights.
    bl_file_extensions = ";".join(suffix for suffix in SUFFIXES if suffix not in {".txt", ".csv"})

    @classmethod
    def poll_drop(cls, context: bpy.types.Context) -> bool:
        return bool(context.area and context.area.type == "VIEW_3D")
