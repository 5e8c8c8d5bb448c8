"""File > Export > Karst Terrain, and doing the last one again."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty

from ..core.basics.jobs import Job
from ..core.export.options import DESCRIPTIONS, FORMATS, PRESETS, ExportOptions, meaningful
from ..scene.blender import paths
from ..scene.ground import region
from ..scene.session import terrains
from ..scene.settings import export_settings
from .common import NeedsTerrain, active_terrain, reporting
from .objects import looked_at
from .sliced import Sliced

SUFFIXES = [suffix for suffix in FORMATS if not suffix.startswith(".usd") or bpy.app.build_options.usd]
# From 4.5, Blender warns of a path that starts with // unless its property says that it takes one.
_PATH_OPTIONS = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()
SECTIONS = {
    "Print": ("width", "base", "exaggeration"),
    "Heightmap": ("size", "height_range", "splat"),
    "Geometry": ("voxel_size", "simplify", "lods", "collision", "solid", "center"),
    "Tiles": ("tile_size", "resume"),
    "Materials": ("textures", "texel_density", "weights"),
    "Include": ("water", "torches", "plants"),
}


class _Exporting(NeedsTerrain, Sliced):
    report: Any

    def start(self, chosen: Any, *, overwrite: bool = False) -> Job:
        self._terrain = terrain = active_terrain()
        box = region.export_box(terrain.object, chosen)
        options = export_settings.options_of(chosen)
        return terrain.plan_export(chosen.filepath, box, overwrite=overwrite, **options)

    def finish(self, _context: bpy.types.Context) -> set[str]:
        result = self.job.result
        self._terrain.settings.export_report = "\n".join([str(result), *result.notes])
        for line in (*result.notes, str(result)):  # the status bar shows the last
            self.report({"INFO"}, line)
        return {"FINISHED"}


def _take_preset(chosen: Any, _context: bpy.types.Context) -> None:
    """In the file browser. A script's own values are set with the preset, and stay."""
    if chosen.is_browsing:
        preset = PRESETS[chosen.preset]
        for name in DESCRIPTIONS:
            setattr(chosen, name, preset.values.get(name, ExportOptions._field_defaults[name]))
        if chosen.preset != "plain":
            chosen.file_format = preset.suffixes[0]


class KARST_OT_export(_Exporting, bpy.types.Operator):
    """Write the terrain in a box as meshes for a game or a print, or as a heightmap"""

    bl_idname = "karst.export"
    bl_label = "Export Terrain"
    bl_options = {"UNDO"}

    __annotations__ = {
        **export_settings.properties(_take_preset),
        "filepath": StringProperty(
            name="File Path", description="Where to export to", subtype="FILE_PATH", options=_PATH_OPTIONS
        ),
        "file_format": EnumProperty(
            name="Format",
            description="The kind of file, which its suffix also sets",
            items=[
                (suffix, f"{FORMATS[suffix].name} ({suffix})", FORMATS[suffix].description)
                for suffix in SUFFIXES
            ],
        ),
        "filter_glob": StringProperty(
            default=";".join(f"*{suffix}" for suffix in SUFFIXES), options={"HIDDEN"}
        ),
        "check_existing": BoolProperty(default=True, options={"HIDDEN"}),
        "overwrite": BoolProperty(
            name="Overwrite",
            description="Replace a .blend even if Karst did not export it",
            options={"HIDDEN", "SKIP_SAVE"},
        ),
        "is_browsing": BoolProperty(options={"HIDDEN", "SKIP_SAVE"}),
    }

    @reporting
    def invoke(self: Any, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        terrain, kept = active_terrain().object, active_terrain().settings.export
        export_settings.copy(kept, self)
        usual = Path(bpy.data.filepath or "terrain").with_suffix(".glb")
        self.filepath = str(paths.absolute(kept.filepath) if kept.filepath else usual)
        if not any(self.box_size):
            self.box_center, self.box_size = region.fit_to_ground(
                terrain, looked_at(context), region.EXPORT_WIDTH
            )
        self._suffix, self.is_browsing = None, True
        self.check(context)
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self: Any, _context: bpy.types.Context) -> bool:
        """The suffix and the format follow whichever of them changed."""
        before = self.filepath
        path = Path(bpy.path.basename(before))  # to pathlib on Windows, //folder/name is a share
        allowed = PRESETS[self.preset].suffixes
        if self.file_format not in allowed:
            self.file_format = allowed[0]
        suffix = path.suffix.lower()
        if suffix in SUFFIXES and suffix in allowed and self._suffix in {None, self.file_format}:
            self.file_format = suffix
        elif path.name:
            self.filepath = before.removesuffix(path.suffix if suffix in FORMATS else "") + self.file_format
        self._suffix = self.file_format
        return self.filepath != before

    def draw(self: Any, context: bpy.types.Context) -> None:
        layout, shown = self.layout, meaningful(self.file_format, self.preset)
        layout.use_property_split, layout.use_property_decorate = True, False
        layout.prop(self, "preset")
        layout.prop(self, "file_format")
        terrain = terrains.active(context)
        if box := terrain and region.find_box(terrain):
            layout.label(text=f"Box: {box.name}", icon="MESH_CUBE")
        elif body := _section(layout, "Box"):
            body.column().prop(self, "box_center")
            body.column().prop(self, "box_size")
        for title, options in SECTIONS.items():
            names = [name for name in options if name in shown and (name, self.preset) != ("solid", "print")]
            if names and (body := _section(layout, title)):
                for name in names:
                    body.column().prop(self, name)

    def execute(self: Any, context: bpy.types.Context) -> set[str]:
        if self.is_browsing:
            was_renamed = self.check(context)
            # The browser warns only of the name that it shows, which is not that of any tile.
            if self.check_existing and not was_renamed and not self.tile_size:
                self.overwrite = True
            self.is_browsing = False
            return Sliced.invoke(self, context, None)
        for name, value in PRESETS[self.preset].values.items():
            if not self.properties.is_property_set(name):
                setattr(self, name, value)
        return Sliced.execute(self, context)

    def plan(self, _context: bpy.types.Context) -> Job:
        return self.start(self, overwrite=self.overwrite)

    def finish(self, context: bpy.types.Context) -> set[str]:
        kept = self._terrain.settings.export
        export_settings.copy(self, kept)
        if region.find_box(self._terrain.object):  # the typed box must not come back if that is deleted
            kept.box_size = 0, 0, 0
        kept.filepath = paths.as_preferred(self.job.request.path)
        return super().finish(context)


def _section(layout: bpy.types.UILayout, title: str) -> bpy.types.UILayout | None:
    header, body = layout.panel(f"karst_export_{title.lower()}")
    header.label(text=title)
    return body


class KARST_OT_export_again(_Exporting, bpy.types.Operator):
    """Export to the same file with the same settings as last time"""

    bl_idname = "karst.export_again"
    bl_label = "Export Again"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("Export the terrain once first")
        return bool((terrain := terrains.active(context)) and terrain.karst.export.filepath)

    def plan(self, _context: bpy.types.Context) -> Job:
        return self.start(active_terrain().settings.export)
